//! Reads the Arrow forms of times and decimals, refusing any value that would change.

use polars_arrow::array::{Array, FixedSizeBinaryArray, PrimitiveArray};
use polars_arrow::datatypes::{ArrowDataType as Arrow, IntervalUnit, TimeUnit};
use polars_arrow::types::{days_ms, i256, months_days_ns};

use super::import::{mismatch, view};
use super::{INT96, MONTHS_DAYS_MILLIS, is_extension};
use crate::columns::{Bitmap, Column, Layout, Native};
use crate::types::calendar::{MICROS_PER_DAY, Temporal};
use crate::types::{Type, decimal};
use crate::{Diagnostic, Result, bail};

const NANOS_PER_MILLI: i128 = 1_000_000;
const NANOS_PER_DAY: i128 = MICROS_PER_DAY as i128 * 1000;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

/// How an Arrow type counts time.
#[derive(Clone, Copy)]
pub struct Clock {
    /// The narrow YQL type for it. A time of day is the interval since midnight.
    pub temporal: Temporal,
    /// The length of one count.
    pub nanos: i64,
}

impl Clock {
    pub fn of(dtype: &Arrow) -> Option<Self> {
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        };
        let (ty, nanos) = match dtype.to_storage() {
            Arrow::Date32 => (Type::Date, NANOS_PER_DAY as i64),
            Arrow::Date64 => (Type::Date, nanos(&TimeUnit::Millisecond)),
            Arrow::Timestamp(unit, _) => (Type::Timestamp, nanos(unit)),
            Arrow::Duration(unit) | Arrow::Time32(unit) | Arrow::Time64(unit) => {
                (Type::Interval, nanos(unit))
            }
            Arrow::Interval(IntervalUnit::DayTime | IntervalUnit::MonthDayNano) => {
                (Type::Interval, 1)
            }
            Arrow::FixedSizeBinary(12) if is_extension(dtype, INT96) => (Type::Timestamp, 1),
            Arrow::FixedSizeBinary(12) if is_extension(dtype, MONTHS_DAYS_MILLIS) => {
                (Type::Interval, 1)
            }
            _ => return None,
        };
        let temporal = Temporal::of(&ty)?;
        Some(Self { temporal, nanos })
    }

    pub fn is_narrow(self, count: i64) -> bool {
        let unit = i128::from(self.temporal.unit.micros()) * 1000;
        let count = (i128::from(count) * i128::from(self.nanos)).div_euclid(unit);
        self.temporal.checked(count).is_some()
    }
}

/// Reads times as `ty`, which is a type without a zone, or Int64 for nanoseconds.
pub fn times(array: &dyn Array, ty: &Type, valid: Option<&Bitmap>) -> Result<Column> {
    let clock = Clock::of(array.dtype()).ok_or_else(mismatch)?;
    let (unit, range) = match Temporal::of(ty) {
        Some(temporal) => (temporal.unit.micros() * 1000, temporal.range()),
        None => (1, i64::MIN..=i64::MAX),
    };
    let (first, last, is_days) = (*range.start(), *range.end(), Layout::of(ty) == Layout::I32);
    if clock.nanos == unit {
        if let Ok(days) = view::<PrimitiveArray<i32>>(array)
            && is_days
            && all_within(days.values(), first as i32, last as i32)
        {
            return Ok(retyped(days));
        }
        if let Ok(counts) = view::<PrimitiveArray<i64>>(array)
            && all_within(counts.values(), first, last)
        {
            return Ok(retyped(counts));
        }
    }
    let count = |nanos: Option<i128>| {
        let Some(nanos) = nanos else {
            bail!("it holds an interval of months, which have no fixed length");
        };
        let count = match i64::try_from(nanos) {
            Ok(short) => i128::from(short / unit),
            Err(_) => nanos / i128::from(unit),
        };
        if count * i128::from(unit) != nanos {
            let error = Diagnostic::invalid(format!("it holds a time that is finer than {ty}"));
            return Err(match clock.nanos {
                1 => error.hint("`WITH COLUMNS Struct<name:Int64?>` reads it as nanoseconds"),
                _ => error,
            });
        }
        let count = i64::try_from(count).ok().filter(|n| range.contains(n));
        count
            .ok_or_else(|| Diagnostic::invalid(format!("it holds a time beyond the range of {ty}")))
    };
    let counts = convert_valid(nanoseconds(array, clock)?, valid, count)?;
    Ok(match is_days {
        true => Column::from_vec(counts.into_iter().map(|days| days as i32).collect()),
        false => Column::from_vec(counts),
    })
}

/// Each value's length, if it has one.
fn nanoseconds(
    array: &dyn Array,
    clock: Clock,
) -> Result<Box<dyn Iterator<Item = Option<i128>> + '_>> {
    let scaled = move |count: i64| Some(i128::from(count) * i128::from(clock.nanos));
    let span = |months: i128, days: i128, nanos: i128| {
        (months == 0).then_some(days * NANOS_PER_DAY + nanos)
    };
    Ok(if let Ok(counts) = view::<PrimitiveArray<i64>>(array) {
        Box::new(counts.values_iter().map(move |&count| scaled(count)))
    } else if let Ok(counts) = view::<PrimitiveArray<i32>>(array) {
        Box::new(counts.values_iter().map(move |&count| scaled(count.into())))
    } else if let Ok(spans) = view::<PrimitiveArray<days_ms>>(array) {
        Box::new(
            spans
                .values_iter()
                .map(move |s| span(0, s.0.into(), i128::from(s.1) * NANOS_PER_MILLI)),
        )
    } else if let Ok(spans) = view::<PrimitiveArray<months_days_ns>>(array) {
        Box::new(
            spans
                .values_iter()
                .map(move |s| span(s.0.into(), s.1.into(), s.2.into())),
        )
    } else {
        let is_instant = is_extension(array.dtype(), INT96);
        Box::new(
            view::<FixedSizeBinaryArray>(array)?
                .values_iter()
                .map(move |bytes| {
                    let [a, b, c] =
                        bytemuck::pod_read_unaligned::<[u32; 3]>(bytes).map(u32::from_le);
                    match is_instant {
                        true => {
                            let nanos = (u64::from(b) << 32 | u64::from(a)) as i64;
                            span(0, i128::from(c as i32) - JULIAN_DAY_OF_1970, nanos.into())
                        }
                        false => span(a.into(), b.into(), i128::from(c) * NANOS_PER_MILLI),
                    }
                }),
        )
    })
}

/// Reads decimals of the array's own scale. The first numbers past its precision stand for the
/// infinities and NaN.
pub fn decimals(array: &dyn Array, precision: u8, valid: Option<&Bitmap>) -> Result<Column> {
    let limit = decimal::power_of_ten(precision);
    let numbers: Box<dyn Iterator<Item = i128>> =
        if let Ok(numbers) = view::<PrimitiveArray<i128>>(array) {
            if all_within(numbers.values(), 1 - limit, limit - 1) {
                return Ok(retyped(numbers));
            }
            Box::new(numbers.values_iter().copied())
        } else if let Ok(numbers) = view::<PrimitiveArray<i64>>(array) {
            Box::new(numbers.values_iter().map(|&number| number.into()))
        } else if let Ok(numbers) = view::<PrimitiveArray<i32>>(array) {
            Box::new(numbers.values_iter().map(|&number| number.into()))
        } else {
            let numbers = view::<PrimitiveArray<i256>>(array)?.values_iter();
            Box::new(numbers.map(|number| number.0.try_into().unwrap_or(i128::MAX)))
        };
    let has_specials =
        matches!(array.dtype(), Arrow::Decimal(own, _) if *own == usize::from(precision));
    let number = |number: i128| match number {
        _ if -limit < number && number < limit => Ok(number),
        _ if has_specials && number == -limit => Ok(-decimal::INFINITY),
        _ if has_specials && number == limit => Ok(decimal::INFINITY),
        _ if has_specials && number == limit + 1 => Ok(decimal::NAN),
        _ => bail!("it holds a decimal of more than {precision} digits"),
    };
    convert_valid(numbers, valid, number).map(Column::from_vec)
}

/// The same numbers without a logical type.
pub fn retyped<T: Native>(numbers: &PrimitiveArray<T>) -> Column {
    Column::from_array(numbers.clone().to(T::PRIMITIVE.into()).boxed())
}

fn all_within<T: Ord + Copy>(values: &[T], first: T, last: T) -> bool {
    // Without an early exit the loop compiles to vector instructions.
    (values.iter()).fold(true, |all, &value| all & (first <= value) & (value <= last))
}

fn convert_valid<T, R: Default>(
    values: impl Iterator<Item = T>,
    valid: Option<&Bitmap>,
    convert: impl Fn(T) -> Result<R>,
) -> Result<Vec<R>> {
    let converted = values.enumerate().map(|(row, value)| match valid {
        Some(valid) if !valid.get_bit(row) => Ok(R::default()),
        _ => convert(value),
    });
    converted.collect()
}
