//! Converts between times or intervals and plain counts of days, seconds and the like.

use super::{map_values, operand};
use crate::columns::{Column, Layout, with_native};
use crate::functions::rows::collect;
use crate::functions::{Call, Function, builtins, expected, scalar};
use crate::plan::Expr;
use crate::types::Type::{
    self, Int32, Int64, Interval, Interval64, Timestamp, Timestamp64, Uint32, Uint64,
};
use crate::types::calendar::{
    Kind, MICROS_PER_DAY as DAY, MICROS_PER_HOUR as HOUR, MICROS_PER_MINUTE as MINUTE,
    MICROS_PER_SECOND as SECOND, Temporal, Width, unpack,
};
use crate::{Diagnostic, Result};

const MILLISECOND: i64 = 1000;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the Timestamp at a Uint32 of seconds since 1970, or NULL if it is out of range.
    "DateTime::FromSeconds" = scalar("seconds", |call| from_count(call, Uint32, SECOND, Timestamp));
    example "DateTime::FromSeconds(1700000000)" => "2023-11-14T22:13:20Z";

    /// Gives the Timestamp at a Uint64 of milliseconds since 1970, or NULL if it is out of range.
    "DateTime::FromMilliseconds" = scalar("milliseconds", |call| from_count(call, Uint64, MILLISECOND, Timestamp));
    example "DateTime::FromMilliseconds(1500)" => "1970-01-01T00:00:01.500000Z";

    /// Gives the Timestamp at a Uint64 of microseconds since 1970, or NULL if it is out of range.
    "DateTime::FromMicroseconds" = scalar("microseconds", |call| from_count(call, Uint64, 1, Timestamp));
    example "DateTime::FromMicroseconds(9000000000000000)" => "NULL";

    /// Gives the Timestamp64 at an Int64 of seconds since 1970, or NULL if it is out of range.
    "DateTime::FromSeconds64" = scalar("seconds", |call| from_count(call, Int64, SECOND, Timestamp64));
    example "DateTime::FromSeconds64(-1)" => "1969-12-31T23:59:59Z";

    /// Gives the Timestamp64 at an Int64 of milliseconds since 1970, or NULL if it is out of range.
    "DateTime::FromMilliseconds64" = scalar("milliseconds", |call| from_count(call, Int64, MILLISECOND, Timestamp64));
    example "DateTime::FromMilliseconds64(-1)" => "1969-12-31T23:59:59.999000Z";

    /// Gives the Timestamp64 at an Int64 of microseconds since 1970, or NULL if it is out of range.
    "DateTime::FromMicroseconds64" = scalar("microseconds", |call| from_count(call, Int64, 1, Timestamp64));
    example "DateTime::FromMicroseconds64(-1)" => "1969-12-31T23:59:59.999999Z";

    /// Gives an Interval of some days, or NULL if it is too long.
    "DateTime::IntervalFromDays" = scalar("days", |call| from_count(call, Int32, DAY, Interval));
    example "DateTime::IntervalFromDays(-3)" => "-P3D";

    /// Gives an Interval of some hours, or NULL if it is too long.
    "DateTime::IntervalFromHours" = scalar("hours", |call| from_count(call, Int32, HOUR, Interval));
    example "DateTime::IntervalFromHours(30)" => "P1DT6H";

    /// Gives an Interval of some minutes, or NULL if it is too long.
    "DateTime::IntervalFromMinutes" = scalar("minutes", |call| from_count(call, Int32, MINUTE, Interval));
    example "DateTime::IntervalFromMinutes(90)" => "PT1H30M";

    /// Gives an Interval of some seconds, or NULL if it is too long.
    "DateTime::IntervalFromSeconds" = scalar("seconds", |call| from_count(call, Int64, SECOND, Interval));
    example "DateTime::IntervalFromSeconds(61)" => "PT1M1S";

    /// Gives an Interval of some milliseconds, or NULL if it is too long.
    "DateTime::IntervalFromMilliseconds" = scalar("milliseconds", |call| from_count(call, Int64, MILLISECOND, Interval));
    example "DateTime::IntervalFromMilliseconds(250)" => "PT0.25S";

    /// Gives an Interval of some microseconds, or NULL if it is too long.
    "DateTime::IntervalFromMicroseconds" = scalar("microseconds", |call| from_count(call, Int64, 1, Interval));
    example "DateTime::IntervalFromMicroseconds(250)" => "PT0.00025S";

    /// Gives an Interval64 of some days, or NULL if it is too long.
    "DateTime::Interval64FromDays" = scalar("days", |call| from_count(call, Int32, DAY, Interval64));
    example "DateTime::Interval64FromDays(1000000)" => "P1000000D";

    /// Gives an Interval64 of some hours, or NULL if it is too long.
    "DateTime::Interval64FromHours" = scalar("hours", |call| from_count(call, Int64, HOUR, Interval64));
    example "DateTime::Interval64FromHours(2400000)" => "P100000D";

    /// Gives an Interval64 of some minutes, or NULL if it is too long.
    "DateTime::Interval64FromMinutes" = scalar("minutes", |call| from_count(call, Int64, MINUTE, Interval64));
    example "DateTime::Interval64FromMinutes(-90)" => "-PT1H30M";

    /// Gives an Interval64 of some seconds, or NULL if it is too long.
    "DateTime::Interval64FromSeconds" = scalar("seconds", |call| from_count(call, Int64, SECOND, Interval64));
    example "DateTime::Interval64FromSeconds(10000000000000)" => "NULL";

    /// Gives an Interval64 of some milliseconds, or NULL if it is too long.
    "DateTime::Interval64FromMilliseconds" = scalar("milliseconds", |call| from_count(call, Int64, MILLISECOND, Interval64));
    example "DateTime::Interval64FromMilliseconds(1500)" => "PT1.5S";

    /// Gives an Interval64 of some microseconds, or NULL if it is too long.
    "DateTime::Interval64FromMicroseconds" = scalar("microseconds", |call| from_count(call, Int64, 1, Interval64));
    example "DateTime::Interval64FromMicroseconds(1)" => "PT0.000001S";

    /// Counts the whole days in an interval.
    "DateTime::ToDays" = scalar("interval", to_count::<DAY>);
    example "DateTime::ToDays(Interval('-PT47H'))" => "-1";

    /// Counts the whole hours in an interval.
    "DateTime::ToHours" = scalar("interval", to_count::<HOUR>);
    example "DateTime::ToHours(Interval('P1W'))" => "168";

    /// Counts the whole minutes in an interval.
    "DateTime::ToMinutes" = scalar("interval", to_count::<MINUTE>);
    example "DateTime::ToMinutes(Interval64('PT1H59S'))" => "60";

    /// Counts the whole seconds in an interval, or from 1970 to a time. For an Interval the result
    /// is an Int32, and one longer than 68 years fails.
    "DateTime::ToSeconds" = scalar("time", to_count::<SECOND>);
    example "DateTime::ToSeconds(TzDatetime('1970-01-02T09:00:00,Asia/Tokyo'))" => "86400";
    example "DateTime::ToSeconds(Interval('-PT2M'))" => "-120";

    /// Counts the whole milliseconds in an interval, or from 1970 to a time.
    "DateTime::ToMilliseconds" = scalar("time", to_count::<MILLISECOND>);
    example "DateTime::ToMilliseconds(Date32('1969-12-31'))" => "-86400000";

    /// Counts the microseconds in an interval, or from 1970 to a time.
    "DateTime::ToMicroseconds" = scalar("time", to_count::<1>);
    example "DateTime::ToMicroseconds(Timestamp('1970-01-01T00:00:01.5Z'))" => "1500000";
};

fn from_count(call: &mut Call<'_>, count: Type, micros_each: i64, result: Type) -> Result<Expr> {
    let ty = Temporal::of(&result).ok_or_else(|| expected("a time type", &result))?;
    Expr::lift(&[operand(call, 0, count)?], |count| {
        let kernel = call.kernel(count.to_vec(), result.optional());
        Ok(kernel.run_lambdas(move |input| {
            let column = &input.args[0];
            match column.layout() {
                Layout::I32 => scale_up(column.values::<i32>(), micros_each, ty),
                Layout::U32 => scale_up(column.values::<u32>(), micros_each, ty),
                Layout::U64 => scale_up(column.values::<u64>(), micros_each, ty),
                _ => scale_up(column.values::<i64>(), micros_each, ty),
            }
        }))
    })
}

fn scale_up(counts: &[impl Copy + Into<i128>], micros_each: i64, ty: Temporal) -> Result<Column> {
    collect(counts.len(), |row| {
        ty.checked(counts[row].into() * i128::from(micros_each))
    })
}

/// Counts units of `MICROS` microseconds, rounding towards zero.
fn to_count<const MICROS: i64>(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |value| {
        let found = value[0].ty();
        let ty = match Temporal::of(found) {
            Some(ty) if ty.is_interval() || MICROS <= SECOND => ty,
            _ if MICROS <= SECOND => return Err(expected("a date, a time or an interval", found)),
            _ => return Err(expected("an interval", found)),
        };
        let micros = call
            .kernel(value.to_vec(), Int64)
            .cheap()
            .run(move |input| {
                let count = |value| {
                    if ty.kind == Kind::Zoned {
                        unpack(value).0
                    } else {
                        value as i64
                    }
                };
                let micros_each = ty.unit.micros();
                Column::from_vec(map_values(&input.args[0], |value| {
                    count(value).wrapping_mul(micros_each)
                }))
            });
        let result = count_type(ty, MICROS);
        let layout = Layout::of(&result);
        let kernel = call.kernel([micros], result);
        if (MICROS, &layout) == (SECOND, &Layout::I32) {
            return Ok(kernel.try_run(|input| {
                let micros = input.args[0].values::<i64>();
                collect(micros.len(), |row| narrow_seconds(micros[row]))
            }));
        }
        Ok(kernel.run(move |input| {
            let counts = input.args[0].values::<i64>().iter().map(|micros| micros / MICROS);
            with_native!(&layout, T => Column::from_vec(counts.map(|count| count as T).collect()), _ => input.args[0].clone())
        }))
    })
}

fn count_type(ty: Temporal, micros_each: i64) -> Type {
    match (ty.width, ty.kind, micros_each) {
        (_, _, DAY) | (Width::Narrow, Kind::Interval, SECOND..) => Int32,
        (Width::Wide, ..) | (_, Kind::Interval, _) => Int64,
        (_, _, SECOND) => Uint32,
        _ => Uint64,
    }
}

fn narrow_seconds(micros: i64) -> Result<i32> {
    let seconds = micros / SECOND;
    i32::try_from(seconds).map_err(|_| {
        Diagnostic::invalid(format!(
            "DateTime::ToSeconds: {seconds} seconds do not fit an Int32"
        ))
        .hint("cast the interval to Interval64 to get an Int64")
    })
}
