//! The window functions that give the value on another row.

use std::ops::Range;

use super::{Nulls, Over, each_row, function};
use crate::columns::{NO_ROW, set_before};
use crate::functions::Call;
use crate::plan::{Expr, Fingerprint};
use crate::{Result, bail};

/// LAG or LEAD, which look towards the start of the partition if `sign` is negative.
pub fn shifted(call: &mut Call<'_>, over: &mut Over<'_>, sign: i64) -> Result<Expr> {
    let value = call.value(0)?.or_null();
    let offset = if call.args.len() > 1 {
        call.integer(1)?
    } else {
        1
    };
    let offset = sign * offset.clamp(i32::MIN.into(), i32::MAX.into()) as i64;
    let values = function(call, vec![value.clone()], move |input| {
        Ok(input.args[0].take(&each_row(input, |row, partition| {
            let other = u32::try_from(i64::from(row) + offset).ok();
            other
                .filter(|other| partition.contains(other))
                .unwrap_or(NO_ROW)
        })))
    });
    Ok(over.column(values, value.ty().clone()))
}

#[derive(Clone, Copy)]
pub enum Place {
    First,
    Last,
    /// With this many rows before it.
    After(usize),
}

impl Place {
    fn within(self, mut frame: Range<u32>) -> u32 {
        let row = match self {
            Self::First => frame.next(),
            Self::Last => frame.next_back(),
            Self::After(rows) => frame.nth(rows),
        };
        row.unwrap_or(NO_ROW)
    }
}

pub fn nth(call: &mut Call<'_>, over: &mut Over<'_>) -> Result<Expr> {
    let number @ 1.. = call.integer(1)? else {
        bail!("rows are numbered from 1");
    };
    pick(
        call,
        over,
        Place::After((number - 1).min(u32::MAX.into()) as usize),
    )
}

pub fn pick(call: &mut Call<'_>, over: &mut Over<'_>, place: Place) -> Result<Expr> {
    let value = call.value(0)?;
    let nulls = over.nulls.take().unwrap_or(Nulls::Respect);
    let mut values = function(call, vec![value.or_null()], move |input| {
        let (values, frames) = (&input.args[0], input.frames.iter().cloned());
        let Some(present) = values.validity().filter(|_| nulls == Nulls::Ignore) else {
            return Ok(values.take(&frames.map(|frame| place.within(frame)).collect::<Vec<_>>()));
        };
        let before = set_before(present);
        let frames = frames.map(|frame| before[frame.start as usize]..before[frame.end as usize]);
        let rows: Vec<_> = frames.map(|frame| place.within(frame)).collect();
        Ok(values.filter(present).take(&rows))
    });
    (values.frame, values.detail) = (Some(over.frame), Fingerprint::of((values.detail, nulls)));
    let found = over.column(values, value.or_null().ty().clone());
    let always_found = over.frame.holds_current_row() && !matches!(place, Place::After(_));
    Ok(match always_found && !value.ty().is_optional() {
        true => found.assume_present(),
        false => found,
    })
}
