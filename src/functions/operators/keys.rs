//! Keys for hashing and sorting: columns in which equal values have equal bits.

use super::compare::{compare_columns, result_type};
use super::outcomes::{Operand, Outcome, outcomes};
use super::unknown;
use crate::columns::{Bitmap, Column, Layout};
use crate::functions::casts::{Mode, coerce, recast};
use crate::functions::elementwise::{map, test, with_float};
use crate::plan::{Comparison, Expr, Kernel};
use crate::types::Type;
use crate::types::calendar::{Zone, pack, unpack};
use crate::types::conversion::{Cast, Relation, cast_between, key_type};
use crate::{Result, bail};

/// Brings two values to one column form in which they have equal bits just where `==` is true.
/// A value that can equal nothing, or that holds a NULL or NaN, becomes NULL.
pub fn equality_keys(left: &Expr, right: &Expr) -> Result<(Expr, Expr)> {
    result_type(left.ty(), right.ty(), Relation::Equality)?;
    match key_type(left.ty(), right.ty()) {
        Some(ty) => Ok((equality_key(left, &ty)?, equality_key(right, &ty)?)),
        None => Ok((unknown(), unknown())),
    }
}

fn equality_key(value: &Expr, ty: &Type) -> Result<Expr> {
    let (from, to) = (value.ty().clone(), ty.clone());
    let item = from.required();
    if item.is_data() && !has_nan(ty) && cast_between(item, ty) == Some(Cast::Succeeds) {
        return coerce(
            value,
            &if from.is_optional() {
                to.optional()
            } else {
                to
            },
        );
    }
    if *item == to && !has_nan(ty) && !ty.contains(&mut has_spare_bits) {
        return Ok(value.clone());
    }
    let kernel = Kernel::new("Key", [value.clone()], to.clone().optional()).detail(());
    Ok(kernel.run(move |input| key_column(&input.args[0], &from, &to)))
}

/// What [`equality_keys`] computes, given the [`key_type`] of both sides.
pub(super) fn key_column(column: &Column, from: &Type, to: &Type) -> Column {
    let keys = canonical(&recast(column, from, to, Mode::Exact).or_null(), to);
    if !has_nan(to) {
        return keys;
    }
    if !to.is_data() {
        return keys.masked(Some(&compared_with_itself(&keys, to, Outcome::Equal)));
    }
    let keys = keys.masked(Some(&compare_columns(Comparison::Equal, &keys, &keys)));
    match keys.layout() {
        Layout::I128 => keys,
        // Adding zero turns -0 into 0.
        float => with_float!(float, T => map(&keys, |value: T| value + 0.0)),
    }
}

/// The rows whose value has this outcome when tested for equality with itself.
pub(super) fn compared_with_itself(column: &Column, ty: &Type, wanted: Outcome) -> Bitmap {
    let operand = Operand::whole(column, ty, column.len());
    test(
        &outcomes(Relation::Equality, &operand, &operand),
        |outcome| outcome == wanted,
    )
}

fn has_nan(ty: &Type) -> bool {
    ty.contains(&mut |part| part.is_float() || matches!(part, Type::Decimal { .. }))
}

/// Whether equal values of this type, apart from its parts, can differ in their columns.
fn has_spare_bits(ty: &Type) -> bool {
    ty.is_zoned() || matches!(ty, Type::Variant(_))
}

/// The value, under its own type, in the form that `KeySet` and `sort_keys` need.
pub fn grouping_key(value: &Expr) -> Result<Expr> {
    let ty = value.ty().clone();
    check_key(&ty)?;
    if !ty.contains(&mut has_spare_bits) {
        return Ok(value.clone());
    }
    let kernel = Kernel::new("GroupingKey", [value.clone()], ty.clone()).detail(());
    Ok(kernel.run(move |input| canonical(&input.args[0], &ty)))
}

pub fn check_key(ty: &Type) -> Result<()> {
    use Type::*;
    if ty.contains(&mut |part| {
        matches!(
            part,
            Json | JsonDocument | Yson | Resource(_) | Callable(_) | Stream(_)
        )
    }) {
        bail!("a value of type {ty} cannot be compared, so it cannot be a key");
    }
    Ok(())
}

/// Clears what equality ignores: time zones, and the alternatives that a variant does not hold.
pub fn canonical(column: &Column, ty: &Type) -> Column {
    if !ty.contains(&mut has_spare_bits) {
        return column.clone();
    }
    let fields = |column: &Column, types: Vec<&Type>| {
        let fields = column.fields().into_iter().zip(types);
        Column::from_fields(
            column.len(),
            fields.map(|(field, ty)| canonical(&field, ty)).collect(),
        )
    };
    let cleared = match ty {
        Type::Optional(inner) if inner.is_nullable() => fields(column, ty.parts()),
        Type::Optional(inner) | Type::Tagged(inner, _) => canonical(column, inner),
        Type::Tuple(_) | Type::Struct(_) => fields(column, ty.parts()),
        Type::List(item) | Type::Stream(item) => {
            let lists = column.lists();
            lists.with_items(canonical(lists.items(), item))
        }
        Type::Dict(..) => {
            let dicts = column.lists();
            dicts.with_items(fields(dicts.items(), ty.parts()))
        }
        Type::Variant(underlying) => {
            let mut parts = vec![column.field(0)];
            for (index, ty) in underlying.parts().into_iter().enumerate() {
                let chosen = test(parts[0].values(), |chosen: u32| chosen as usize == index);
                parts.push(canonical(&column.field(index + 1), ty).masked(Some(&chosen)));
            }
            Column::from_fields(column.len(), parts)
        }
        _ => map(column, |value| pack(unpack(value).0, Zone::GMT)),
    };
    cleared.masked(column.validity())
}
