//! The weight of rows, as YTsaurus counts it.

use super::view::{Cell, Field, View};
use super::yson::{self, Modes, Style, Writer};
use crate::columns::{Batch, Column};
use crate::types::{Member, Type};

/// No scalar but a string takes more bytes than this in YSON, with the punctuation around it.
const LONGEST_SCALAR: u64 = 96;

/// For each row, one, plus 8 for a number, 1 for a Bool, the bytes of a string and the binary
/// YSON of a container.
pub fn row_weights(batch: &Batch, columns: &[Member]) -> impl Iterator<Item = u64> + use<> {
    let (fields, mut scratch) = (Field::of_batch(batch, columns), Vec::new());
    (0..batch.rows).map(move |row| {
        let weights = fields.iter().map(|f| weight(&f.view, row, &mut scratch));
        1 + weights.sum::<usize>() as u64
    })
}

/// The position and weight of the first row that weighs more than `limit`.
pub fn first_heavier(batch: &Batch, columns: &[Member], limit: u64) -> Option<(usize, u64)> {
    const FEW_ROWS: usize = 64;
    let bounds = batch.columns.iter().zip(columns);
    let bound: u64 = bounds.map(|(c, member)| bound(c, &member.ty, 1)).sum();
    if bound < limit {
        return None;
    }
    if batch.rows <= FEW_ROWS {
        let mut weights = row_weights(batch, columns).enumerate();
        return weights.find(|&(_, weight)| weight > limit);
    }
    let half = batch.rows / 2;
    first_heavier(&batch.slice(0, half), columns, limit).or_else(|| {
        let (row, weight) = first_heavier(&batch.slice(half, batch.rows - half), columns, limit)?;
        Some((half + row, weight))
    })
}

fn weight(view: &View, row: usize, scratch: &mut Vec<u8>) -> usize {
    match view.plain(row) {
        Cell::Null | Cell::Void => 0,
        Cell::Bool(_) => 1,
        Cell::Signed(_) | Cell::Unsigned(_) | Cell::Float(_) | Cell::Double(_) => 8,
        Cell::Time(..) => 8,
        Cell::Decimal { precision, .. } => yson::decimal_bytes(precision),
        Cell::Text(bytes) | Cell::Json(bytes) | Cell::Uuid(bytes) => bytes.len(),
        _ => {
            scratch.clear();
            let mut writer = Writer::for_rows(scratch, Style::Binary);
            Modes::default().write_value(view, row, &mut writer);
            scratch.len()
        }
    }
}

/// A weight that no `count` values of the column together exceed.
fn bound(column: &Column, ty: &Type, count: u64) -> u64 {
    let longest = || u64::from(column.bytes().len_iter().max().unwrap_or(0));
    let fields = |types: Vec<&Type>, skipped| {
        let fields = column.fields().into_iter().skip(skipped).zip(types);
        let bounds = fields.map(|(field, ty)| bound(&field, ty, 1));
        bounds.fold(0, u64::saturating_add)
    };
    let names = |ty: &Type| match ty {
        Type::Struct(members) => members.iter().map(|m| m.name.len() as u64).sum(),
        _ => 0,
    };
    let inside = match ty.untagged() {
        Type::String | Type::Utf8 | Type::Json | Type::JsonDocument => longest(),
        // The text `1.;` takes ten bytes in binary.
        Type::Yson => 4 * longest(),
        Type::Optional(inner) => bound(&column.clone().unwrapped(inner), inner, 1),
        ty @ (Type::Tuple(_) | Type::Struct(_)) => fields(ty.parts(), 0).saturating_add(names(ty)),
        Type::Variant(cases) => fields(cases.parts(), 1).saturating_add(names(cases)),
        ty @ (Type::List(_) | Type::Dict(..)) => {
            let (lists, entry) = (column.lists(), Type::tuple(ty.parts().into_iter().cloned()));
            let most = lists.ranges().map(|range| range.len()).max().unwrap_or(0);
            bound(lists.items(), ty.item().unwrap_or(&entry), most as u64)
        }
        _ => 0,
    };
    inside.saturating_add(LONGEST_SCALAR).saturating_mul(count)
}
