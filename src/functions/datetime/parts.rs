//! The functions that read one part of a date or time.

use super::resource::{Time, with_time};
use super::{MONTHS, WEEKDAYS, name_of};
use crate::Result;
use crate::columns::Column;
use crate::functions::rows::{Output, collect};
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::{Expr, Kernel};
use crate::types::Type;
use crate::types::calendar::{Date, Kind, Moment, Temporal, Unit, Width, Zone};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the year: a Uint16, or an Int32 for the wide types, which have no year 0.
    "DateTime::GetYear" = scalar("time", year);
    example "DateTime::GetYear(Date('2024-05-06'))" => "2024";
    example "DateTime::GetYear(Date32('-44-03-15'))" => "-44";

    /// Gives the day of the year, from 1.
    "DateTime::GetDayOfYear" = scalar("time", |call| of_date(call, Date::day_of_year));
    example "DateTime::GetDayOfYear(Date('2024-12-31'))" => "366";

    /// Gives the month, from 1.
    "DateTime::GetMonth" = scalar("time", |call| of_date(call, |date| date.month));
    example "DateTime::GetMonth(Timestamp('2024-05-06T07:08:09Z'))" => "5";

    /// Gives the month's English name.
    "DateTime::GetMonthName" = scalar("time", |call| of_date(call, |date| name_of(date.month, &MONTHS)));
    example "DateTime::GetMonthName(Date('2024-02-06'))" => "February";

    /// Gives the week of the year. Week 1 starts on the 1st of January, and the others on Mondays.
    "DateTime::GetWeekOfYear" = scalar("time", |call| of_date(call, Date::week_of_year));
    example "DateTime::GetWeekOfYear(Date('2023-01-02'))" => "2";

    /// Gives the ISO 8601 week. Week 1 is the one with the year's first Thursday.
    "DateTime::GetWeekOfYearIso8601" = scalar("time", |call| of_date(call, Date::iso_week));
    example "DateTime::GetWeekOfYearIso8601(Date('2023-01-01'))" => "52";

    /// Gives the day of the month, from 1.
    "DateTime::GetDayOfMonth" = scalar("time", |call| of_date(call, |date| date.day));
    example "DateTime::GetDayOfMonth(TzDate('2024-05-06,Asia/Tokyo'))" => "6";

    /// Gives the day of the week, from 1 for Monday to 7 for Sunday.
    "DateTime::GetDayOfWeek" = scalar("time", |call| of_date(call, Date::day_of_week));
    example "DateTime::GetDayOfWeek(Date('2024-05-05'))" => "7";

    /// Gives the English name of the day of the week.
    "DateTime::GetDayOfWeekName" = scalar("time", |call| of_date(call, |date| name_of(date.day_of_week(), &WEEKDAYS)));
    example "DateTime::GetDayOfWeekName(Date('2024-05-06'))" => "Monday";

    /// Gives the hour, from 0 to 23.
    "DateTime::GetHour" = scalar("time", |call| of_moment(call, |moment| moment.clock()[0]));
    example "DateTime::GetHour(Datetime('2024-05-06T07:08:09Z'))" => "7";

    /// Gives the minute of the hour.
    "DateTime::GetMinute" = scalar("time", |call| of_moment(call, |moment| moment.clock()[1]));
    example "DateTime::GetMinute(Datetime('2024-05-06T07:08:09Z'))" => "8";

    /// Gives the second of the minute.
    "DateTime::GetSecond" = scalar("time", |call| of_moment(call, |moment| moment.clock()[2]));
    example "DateTime::GetSecond(Datetime64('1924-05-06T07:08:09Z'))" => "9";

    /// Gives the fraction of the second, in whole milliseconds.
    "DateTime::GetMillisecondOfSecond" = scalar("time", |call| of_moment(call, |moment| moment.microsecond() / 1000));
    example "DateTime::GetMillisecondOfSecond(Timestamp('2024-05-06T07:08:09.0129Z'))" => "12";

    /// Gives the fraction of the second, in microseconds.
    "DateTime::GetMicrosecondOfSecond" = scalar("time", |call| of_moment(call, Moment::microsecond));
    example "DateTime::GetMicrosecondOfSecond(Timestamp('2024-05-06T07:08:09.0129Z'))" => "12900";

    /// Gives the number of the zone, which is 0 for GMT and for types without a zone.
    "DateTime::GetTimezoneId" = scalar("time", |call| of_moment(call, |moment| moment.zone.id()));
    example "DateTime::GetTimezoneId(TzDate('2024-05-06,Europe/Moscow'))" => "1";

    /// Gives the IANA name of the zone, which is GMT for types without one.
    "DateTime::GetTimezoneName" = scalar("time", |call| of_moment(call, |moment| moment.zone.name().as_bytes()));
    example "DateTime::GetTimezoneName(TzDate('2024-05-06,Asia/Tokyo'))" => "Asia/Tokyo";

    /// Gives the time since local midnight, as an interval.
    "DateTime::TimeOfDay" = scalar("time", time_of_day);
    example "DateTime::TimeOfDay(Datetime('2024-05-06T07:08:09Z'))" => "PT7H8M9S";
};

fn year(call: &mut Call<'_>) -> Result<Expr> {
    with_time(call, |call, time| {
        Ok(match time.width {
            Width::Narrow => read_date(call, &time, |date| date.year as u16),
            Width::Wide => read_date(call, &time, |date| date.year),
        })
    })
}

fn time_of_day(call: &mut Call<'_>) -> Result<Expr> {
    with_time(call, |call, time| {
        let (kind, unit, width) = (Kind::Interval, Unit::Microsecond, time.width);
        let micros = read_moment(call, &time, Moment::time_of_day);
        Ok(micros.relabel(Temporal { kind, unit, width }.to_type()))
    })
}

fn of_date<T: Output>(
    call: &mut Call<'_>,
    part: impl Fn(Date) -> T + Send + Sync + 'static,
) -> Result<Expr> {
    with_time(call, |call, time| Ok(read_date(call, &time, part)))
}

fn of_moment<T: Output>(
    call: &mut Call<'_>,
    part: impl Fn(Moment) -> T + Send + Sync + 'static,
) -> Result<Expr> {
    with_time(call, |call, time| Ok(read_moment(call, &time, part)))
}

fn read_date<T: Output>(
    call: &mut Call<'_>,
    time: &Time,
    part: impl Fn(Date) -> T + Send + Sync + 'static,
) -> Expr {
    let kernel = call.kernel([local_days(time)], T::ty());
    kernel.run_lambdas(move |input| {
        let days = input.args[0].values::<i32>();
        collect(days.len(), |row| part(Date::from_days(days[row])))
    })
}

/// Reads a Datetime or Timestamp where it lies, without splitting it first.
fn read_moment<T: Output>(
    call: &mut Call<'_>,
    time: &Time,
    part: impl Fn(Moment) -> T + Send + Sync + 'static,
) -> Expr {
    let Some(unit) = utc_unit(time).filter(|&unit| unit != Unit::Day) else {
        return time.read(call, part);
    };
    let kernel = call.kernel([time.value.clone()], T::ty());
    kernel.run_lambdas(move |input| {
        let (counts, micros) = (input.args[0].values::<i64>(), unit.micros());
        collect(counts.len(), |row| {
            part(Moment::at(counts[row].wrapping_mul(micros), Zone::GMT))
        })
    })
}

/// The days from 1970 to the local date. Several parts of one value share this.
fn local_days(time: &Time) -> Expr {
    let kernel = |value| Kernel::new("DateTime::Split", [value], Type::Int32);
    match utc_unit(time) {
        Some(Unit::Day) => time.value.relabel(Type::Int32),
        Some(unit) => kernel(time.value.clone()).detail(unit).run(move |input| {
            let counts = input.args[0].values::<i64>().iter();
            Column::from_vec(
                counts
                    .map(|&count| unit.convert(count, Unit::Day) as i32)
                    .collect(),
            )
        }),
        None => kernel(time.split()).run(|input| {
            let days = |&value| Unit::Day.floor(Moment::from_resource(value).local) as i32;
            Column::from_vec(input.args[0].values::<i128>().iter().map(days).collect())
        }),
    }
}

/// The unit of a value that has no zone.
fn utc_unit(time: &Time) -> Option<Unit> {
    time.temporal
        .filter(|ty| ty.kind == Kind::Utc)
        .map(|ty| ty.unit)
}
