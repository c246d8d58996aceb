//! Arithmetic on dates, times and intervals. A result outside its type's range is NULL.

use super::arithmetic::Arithmetic;
use crate::columns::{Column, Layout};
use crate::functions::casts::{counts, wrapped};
use crate::functions::elementwise::{map, strict, strict_kernel, zip, zip_checked};
use crate::plan::Expr;
use crate::types::calendar::{Kind, Temporal, Unit, pack, unpack};

pub(super) fn apply(op: Arithmetic, left: &Expr, right: &Expr) -> Option<Expr> {
    let temporal = |value: &Expr| Temporal::of(value.ty().required());
    let is_integer = |value: &Expr| value.ty().required().is_integer();
    let (left, right) = match op {
        Arithmetic::Add if temporal(left)?.is_interval() => (right, left),
        Arithmetic::Multiply if is_integer(left) => (right, left),
        _ => (left, right),
    };
    let (a, args) = (temporal(left)?, [left.clone(), right.clone()]);
    let kernel = |ty| strict_kernel(op.symbol(), args, ty).cheap();
    match (op, temporal(right)) {
        (Arithmetic::Add | Arithmetic::Subtract, Some(b)) if b.is_interval() => {
            let result = if a.is_interval() {
                a.with_width(a.width.max(b.width))
            } else {
                a
            };
            let sign = if op == Arithmetic::Add { 1 } else { -1 };
            let run = strict(move |args| shift(&args[0], &args[1], sign, result));
            Some(kernel(result.to_type().optional()).run(run))
        }
        (Arithmetic::Subtract, Some(b)) if !a.is_interval() => {
            let result = a.with_kind(Kind::Interval).with_width(a.width.max(b.width));
            Some(kernel(result.to_type()).run(strict(move |args| {
                let (end, start) = (micros(&args[0], a.unit), micros(&args[1], b.unit));
                zip(end.values(), start.values(), i64::wrapping_sub)
            })))
        }
        (Arithmetic::Multiply | Arithmetic::Divide, None)
            if a.is_interval() && is_integer(right) =>
        {
            Some(kernel(a.to_type().optional()).run(strict(move |args| {
                let factors = wrapped(&args[1], &Layout::I128);
                zip_checked(args[0].values(), factors.values(), |length: i64, factor| {
                    a.checked(match op {
                        Arithmetic::Multiply => i128::from(length).checked_mul(factor)?,
                        _ => i128::from(length).checked_div(factor)?,
                    })
                })
            })))
        }
        _ => None,
    }
}

fn micros(column: &Column, unit: Unit) -> Column {
    match unit {
        Unit::Microsecond => counts(column),
        _ => map(&counts(column), |count: i64| {
            count.wrapping_mul(unit.micros())
        }),
    }
}

/// Moves values by intervals, rounding towards the past and keeping their zones.
fn shift(values: &Column, intervals: &Column, sign: i64, ty: Temporal) -> Column {
    let range = ty.with_unit(Unit::Microsecond).range();
    let moved = zip_checked(
        micros(values, ty.unit).values(),
        intervals.values(),
        |start: i64, length: i64| {
            let end = start.checked_add(length.wrapping_mul(sign))?;
            range.contains(&end).then(|| ty.unit.floor(end))
        },
    );
    if ty.kind != Kind::Zoned {
        return wrapped(&moved, &values.layout());
    }
    zip(moved.values(), values.values(), |count, old| {
        pack(count, unpack(old).1)
    })
    .masked(moved.validity())
}
