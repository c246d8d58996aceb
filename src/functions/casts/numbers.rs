//! Casts among Bool, numbers, decimals, dates, intervals and DateTime resources.
//! A failure is NULL.

use polars_compute::cast::{CastOptionsImpl, cast};

use super::Mode;
use crate::columns::{Column, Layout};
use crate::functions::elementwise::{map, test, with_float, zip};
use crate::types::Type;
use crate::types::calendar::{Moment, Temporal, Zone, pack, unpack};
use crate::types::conversion::{Cast, cast_between, count_range};
use crate::types::decimal;

pub(super) fn recast(column: &Column, from: &Type, to: &Type, mode: Mode) -> Column {
    let layout = Layout::of(to);
    let checked = mode != Mode::Wrapping && cast_between(from, to) == Some(Cast::MayFail);
    match (from, to) {
        (_, Type::Resource(_)) => match Temporal::of(from) {
            Some(time) => map(&wrapped(column, &layout), |value| {
                Moment::of(value, time).to_resource()
            }),
            None => column.clone(),
        },
        (&Type::Decimal { scale, .. }, _) => from_decimal(column, scale, to),
        (_, Type::Decimal { .. }) => from_decimal(&wrapped(column, &layout), 0, to),
        (Type::Float | Type::Double, _) if !to.is_float() => from_float(column, to),
        _ => {
            let mut numbers = if from.is_zoned() {
                counts(column)
            } else {
                column.clone()
            };
            if let (Some(from), Some(to)) = (Temporal::of(from), Temporal::of(to)) {
                numbers = map(&counts(&numbers), |count| from.unit.convert(count, to.unit));
            }
            if checked {
                numbers = within_range(&numbers, to);
            }
            match (from.is_zoned(), to.is_zoned()) {
                (_, false) => wrapped(&numbers, &layout),
                (false, true) => map(&counts(&numbers), |count| pack(count, Zone::GMT)),
                (true, true) => {
                    let rezone = |count, old| pack(count, unpack(old).1);
                    zip(numbers.values(), column.values(), rezone).masked(numbers.validity())
                }
            }
        }
    }
}

/// Changes the form of numbers or Bools as Rust's `as` does, keeping the NULLs.
pub fn wrapped(column: &Column, to: &Layout) -> Column {
    let options = CastOptionsImpl {
        wrapped: true,
        partial: false,
    };
    let array = cast(column.array(), &to.to_arrow(), options);
    Column::from_array(array.expect("every form of number casts to every other"))
}

/// The counts in a column of dates, times or intervals as `i64`, without their zones.
pub fn counts(column: &Column) -> Column {
    match column.layout() {
        Layout::I128 => map(column, |value| unpack(value).0),
        _ => wrapped(column, &Layout::I64),
    }
}

/// Makes NULL the integers that are no value of `to`.
fn within_range(column: &Column, to: &Type) -> Column {
    let Some((low, high)) = count_range(to).map(|range| range.into_inner()) else {
        return column.clone();
    };
    let fits = match column.layout() {
        Layout::I128 => test(column.values(), |value: i128| (low..=high).contains(&value)),
        Layout::U64 => test(column.values(), |value: u64| value <= high as u64),
        _ => {
            let (low, high) = (low as i64, i64::try_from(high).unwrap_or(i64::MAX));
            test(counts(column).values(), |value: i64| {
                (low <= value) & (value <= high)
            })
        }
    };
    column.masked(Some(&fits))
}

fn from_float(column: &Column, to: &Type) -> Column {
    let fits = match count_range(to) {
        None => {
            with_float!(column.layout(), T => test(column.values(), |value: T| !value.is_nan()))
        }
        Some(range) => {
            // The largest 64-bit integers round up to a float that is out of range.
            let (low, high) = (*range.start() as f64, *range.end() as f64);
            let high = if high as i128 > *range.end() {
                high.next_down()
            } else {
                high
            };
            let doubles = wrapped(column, &Layout::F64);
            test(doubles.values(), |value: f64| {
                (low <= value) & (value <= high)
            })
        }
    };
    wrapped(column, &Layout::of(to)).masked(Some(&fits))
}

fn from_decimal(column: &Column, from_scale: u8, to: &Type) -> Column {
    match *to {
        Type::Decimal { precision, scale } => map(column, |value| {
            decimal::bound(decimal::rescale(value, from_scale, scale), precision)
        }),
        Type::Float | Type::Double => {
            let one = decimal::power_of_ten(from_scale) as f64;
            let doubles = map(column, |value| match value {
                decimal::NAN => f64::NAN,
                _ if decimal::is_finite(value) => value as f64 / one,
                _ => value as f64 * f64::INFINITY,
            });
            wrapped(&doubles, &Layout::of(to))
        }
        _ => {
            let rounded = map(column, |value| decimal::rescale(value, from_scale, 0));
            wrapped(&within_range(&rounded, to), &Layout::of(to))
        }
    }
}
