//! The first and last moments of the period that a time is in.

use super::operand;
use super::resource::with_time;
use crate::Result;
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::Expr;
use crate::types::Type;
use crate::types::calendar::{Date, Kind, MICROS_PER_DAY, Moment, Temporal, Unit, days_in_month};

const LAST_MICROSECOND: i64 = MICROS_PER_DAY - 1;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the first moment of the year in the value's zone, or NULL if that is out of range.
    "DateTime::StartOfYear" = scalar("time", |call| bound(call, 0, |days| first_day(days, 12)));
    example "DateTime::MakeDate(DateTime::StartOfYear(Date('2024-05-06')))" => "2024-01-01";

    /// Gives the first moment of the quarter in the value's zone, or NULL if that is out of range.
    "DateTime::StartOfQuarter" = scalar("time", |call| bound(call, 0, |days| first_day(days, 3)));
    example "DateTime::MakeDate(DateTime::StartOfQuarter(Date('2024-06-30')))" => "2024-04-01";

    /// Gives the first moment of the month in the value's zone, or NULL if that is out of range.
    "DateTime::StartOfMonth" = scalar("time", |call| bound(call, 0, |days| first_day(days, 1)));
    example "DateTime::MakeDate(DateTime::StartOfMonth(Date('2024-05-06')))" => "2024-05-01";

    /// Gives the first moment of the week's Monday, or NULL if that is out of range.
    "DateTime::StartOfWeek" = scalar("time", |call| bound(call, 0, |days| weekday(days, 1)));
    example "DateTime::MakeDate(DateTime::StartOfWeek(Date('2024-05-05')))" => "2024-04-29";
    example "DateTime::MakeDate(DateTime::StartOfWeek(Date('1970-01-03')))" => "NULL";

    /// Gives the first moment of the day in the value's zone, or NULL if that is out of range.
    "DateTime::StartOfDay" = scalar("time", |call| bound(call, 0, |days| days));
    example "DateTime::MakeDatetime(DateTime::StartOfDay(TzDatetime('2024-05-06T07:08:09,Asia/Tokyo')))" => "2024-05-05T15:00:00Z";

    /// Rounds the time of day down to a multiple of an interval. A day or more gives midnight, and
    /// zero changes nothing.
    "DateTime::StartOf" = scalar("time, step", |call| round(call, |_| 0));
    example "DateTime::MakeDatetime(DateTime::StartOf(Datetime('2024-05-06T07:38:09Z'), Interval('PT15M')))" => "2024-05-06T07:30:00Z";

    /// Gives the last microsecond of the year in the value's zone, or NULL if that is out of range.
    "DateTime::EndOfYear" = scalar("time", |call| bound(call, LAST_MICROSECOND, |days| last_day(days, 12)));
    example "DateTime::MakeTimestamp(DateTime::EndOfYear(Date('2024-05-06')))" => "2024-12-31T23:59:59.999999Z";

    /// Gives the last microsecond of the quarter, or NULL if that is out of range.
    "DateTime::EndOfQuarter" = scalar("time", |call| bound(call, LAST_MICROSECOND, |days| last_day(days, 3)));
    example "DateTime::MakeDate(DateTime::EndOfQuarter(Date('2024-04-01')))" => "2024-06-30";

    /// Gives the last microsecond of the month, or NULL if that is out of range.
    "DateTime::EndOfMonth" = scalar("time", |call| bound(call, LAST_MICROSECOND, |days| last_day(days, 1)));
    example "DateTime::MakeDate(DateTime::EndOfMonth(Date('2024-02-06')))" => "2024-02-29";

    /// Gives the last microsecond of the week's Sunday, or NULL if that is out of range.
    "DateTime::EndOfWeek" = scalar("time", |call| bound(call, LAST_MICROSECOND, |days| weekday(days, 7)));
    example "DateTime::MakeDate(DateTime::EndOfWeek(Date('2024-05-06')))" => "2024-05-12";

    /// Gives the last microsecond of the day in the value's zone, or NULL if that is out of range.
    "DateTime::EndOfDay" = scalar("time", |call| bound(call, LAST_MICROSECOND, |days| days));
    example "DateTime::MakeDatetime(DateTime::EndOfDay(Date('2024-05-06')))" => "2024-05-06T23:59:59Z";

    /// Gives the last microsecond of the step that `DateTime::StartOf` gives the first of, or NULL
    /// if that is past midnight.
    "DateTime::EndOf" = scalar("time, step", |call| round(call, |step| step - 1));
    example "DateTime::MakeDatetime(DateTime::EndOf(Datetime('2024-05-06T07:38:09Z'), Interval('PT15M')))" => "2024-05-06T07:44:59Z";
};

/// Moves to a time of day on the day that `day` picks. Days count from 1970.
fn bound(
    call: &mut Call<'_>,
    time_of_day: i64,
    day: impl Fn(i32) -> i32 + Send + Sync + 'static,
) -> Result<Expr> {
    with_time(call, |call, time| {
        let amount = Expr::integer(Type::Int64, time_of_day);
        Ok(time.change(call, amount, move |moment, time_of_day| {
            let day = day(Unit::Day.floor(moment.local) as i32);
            Moment::on_day(day, time_of_day, moment.zone)
        }))
    })
}

/// The first day of a period of some months, which divide the year.
#[inline]
fn first_day(days: i32, months: u8) -> i32 {
    let date = Date::from_days(days);
    let (month, day) = ((date.month - 1) / months * months + 1, 1);
    Date { month, day, ..date }.to_days()
}

#[inline]
fn last_day(days: i32, months: u8) -> i32 {
    let date = Date::from_days(days);
    let month = date.month.next_multiple_of(months);
    let day = days_in_month(date.year, month);
    Date { month, day, ..date }.to_days()
}

/// The given day of the same week, from 1 for Monday.
#[inline]
fn weekday(days: i32, wanted: i32) -> i32 {
    days + wanted - i32::from(Date::from_days(days).day_of_week())
}

/// Finds the step of the day that a time is in, and moves `into` it by some microseconds.
fn round(call: &mut Call<'_>, into: impl Fn(i64) -> i64 + Send + Sync + 'static) -> Result<Expr> {
    with_time(call, |call, time| {
        let (kind, unit, width) = (Kind::Interval, Unit::Microsecond, time.width);
        let step = operand(call, 1, Temporal { kind, unit, width }.to_type())?;
        Expr::lift(&[step], |step| {
            Ok(
                time.change(call, step[0].relabel(Type::Int64), move |moment, step| {
                    let step = step.saturating_abs().clamp(1, MICROS_PER_DAY);
                    let now = moment.time_of_day();
                    let then = now / step * step + into(step);
                    let local = moment.local.checked_add(then - now)?;
                    (then < MICROS_PER_DAY).then_some(Moment { local, ..moment })
                }),
            )
        })
    })
}
