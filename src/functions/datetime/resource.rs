//! The TM resource: splitting a date or time into one, and making one from it.

use super::map_values;
use crate::columns::Column;
use crate::functions::rows::{Cursor, Output, collect};
use crate::functions::{Call, Function, builtins, expected, scalar};
use crate::plan::{Expr, Kernel};
use crate::types::calendar::{Kind, Moment, Temporal, Unit, Width};
use crate::types::{Type, text};
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Takes a date or time apart into the resource that the other functions of the module work
    /// on. They do this by themselves when they are given a date or time.
    "DateTime::Split" = scalar("time", |call| with_time(call, |_, time| Ok(time.split())));
    example "DateTime::GetHour(DateTime::Split(TzDatetime('2024-05-06T07:08:09,Asia/Tokyo')))" => "7";

    /// Makes a Date from the UTC day of a time.
    "DateTime::MakeDate" = scalar("time", |call| make(call, Type::Date));
    example "DateTime::MakeDate(TzDatetime('2024-05-06T07:08:09,Asia/Tokyo'))" => "2024-05-05";

    /// Makes a Datetime, in UTC.
    "DateTime::MakeDatetime" = scalar("time", |call| make(call, Type::Datetime));
    example "DateTime::MakeDatetime(Timestamp('2024-05-06T07:08:09.5Z'))" => "2024-05-06T07:08:09Z";

    /// Makes a Timestamp, in UTC.
    "DateTime::MakeTimestamp" = scalar("time", |call| make(call, Type::Timestamp));
    example "DateTime::MakeTimestamp(TzDate('2024-05-06,Asia/Tokyo'))" => "2024-05-05T15:00:00Z";

    /// Makes a TzDate from the local day of a time. Fails if that day began before 1970 in UTC.
    "DateTime::MakeTzDate" = scalar("time", |call| make(call, Type::TzDate));
    example "DateTime::MakeTzDate(TzDatetime('2024-05-06T07:08:09,Asia/Tokyo'))" => "2024-05-06,Asia/Tokyo";

    /// Makes a TzDatetime, keeping the zone.
    "DateTime::MakeTzDatetime" = scalar("time", |call| make(call, Type::TzDatetime));
    example "DateTime::MakeTzDatetime(Date('2024-05-06'))" => "2024-05-06T00:00:00,GMT";

    /// Makes a TzTimestamp, keeping the zone.
    "DateTime::MakeTzTimestamp" = scalar("time", |call| make(call, Type::TzTimestamp));
    example "DateTime::MakeTzTimestamp(TzDate('2024-05-06,Asia/Tokyo'))" => "2024-05-06T00:00:00,Asia/Tokyo";

    /// Makes a Date32 from the UTC day of a time.
    "DateTime::MakeDate32" = scalar("time", |call| make(call, Type::Date32));
    example "DateTime::MakeDate32(Datetime64('1815-06-18T11:00:00Z'))" => "1815-06-18";

    /// Makes a Datetime64, in UTC.
    "DateTime::MakeDatetime64" = scalar("time", |call| make(call, Type::Datetime64));
    example "DateTime::MakeDatetime64(Date32('-44-03-15'))" => "-44-03-15T00:00:00Z";

    /// Makes a Timestamp64, in UTC.
    "DateTime::MakeTimestamp64" = scalar("time", |call| make(call, Type::Timestamp64));
    example "DateTime::MakeTimestamp64(Date('2024-05-06'))" => "2024-05-06T00:00:00Z";

    /// Makes a TzDate32 from the local day of a time.
    "DateTime::MakeTzDate32" = scalar("time", |call| make(call, Type::TzDate32));
    example "DateTime::MakeTzDate32(TzDatetime64('1964-10-10T02:00:00,Asia/Tokyo'))" => "1964-10-10,Asia/Tokyo";

    /// Makes a TzDatetime64, keeping the zone.
    "DateTime::MakeTzDatetime64" = scalar("time", |call| make(call, Type::TzDatetime64));
    example "DateTime::MakeTzDatetime64(TzDate32('1964-10-10,Asia/Tokyo'))" => "1964-10-10T00:00:00,Asia/Tokyo";

    /// Makes a TzTimestamp64, keeping the zone.
    "DateTime::MakeTzTimestamp64" = scalar("time", |call| make(call, Type::TzTimestamp64));
    example "DateTime::MakeTzTimestamp64(Date32('1815-06-18'))" => "1815-06-18T00:00:00,GMT";

    /// Widens a TM resource to TM64.
    "DateTime::Convert" = scalar("time", |call| {
        with_time(call, |_, time| Ok(time.split().relabel(Width::Wide.resource())))
    });
    example "DateTime::GetYear(DateTime::ShiftYears(DateTime::Convert(Date('2024-05-06')), 100))" => "2124";
};

/// An argument that is a date, a time or a TM resource, and is not NULL.
pub(super) struct Time {
    pub value: Expr,
    pub width: Width,
    /// None for a resource.
    pub temporal: Option<Temporal>,
}

impl Time {
    pub fn of(value: &Expr) -> Result<Self> {
        let temporal = Temporal::of(value.ty()).filter(|ty| !ty.is_interval());
        let width = temporal
            .or(Temporal::of_resource(value.ty()))
            .map(|ty| ty.width);
        Ok(Self {
            value: value.clone(),
            width: width.ok_or_else(|| expected("a date or a time", value.ty()))?,
            temporal,
        })
    }

    /// The value as a resource.
    pub fn split(&self) -> Expr {
        let Some(ty) = self.temporal else {
            return self.value.clone();
        };
        let kernel = Kernel::new("DateTime::Split", [self.value.clone()], ty.width.resource());
        kernel.detail(ty).run(move |input| {
            Column::from_vec(map_values(&input.args[0], |value| {
                Moment::of(value, ty).to_resource()
            }))
        })
    }

    /// Computes a value from each moment.
    pub fn read<T: Output>(
        &self,
        call: &mut Call<'_>,
        read: impl Fn(Moment) -> T + Send + Sync + 'static,
    ) -> Expr {
        call.kernel([self.split()], T::ty())
            .run_lambdas(move |input| {
                let values = input.args[0].values::<i128>();
                collect(values.len(), |row| read(Moment::from_resource(values[row])))
            })
    }

    /// Turns each moment into another, given an Int64 amount. The result is an Optional resource.
    pub fn change(
        &self,
        call: &mut Call<'_>,
        amount: Expr,
        change: impl Fn(Moment, i64) -> Option<Moment> + Send + Sync + 'static,
    ) -> Expr {
        let width = self.width;
        let kernel = call.kernel([self.split(), amount], width.resource().optional());
        kernel.broadcasting().run(move |input| {
            let (moments, amounts) = (
                moments(&input.args[0]),
                Cursor::<i64>::new(input.args.get(1)),
            );
            resources(input.rows, width, |row| {
                change(moments(row), amounts.get(row))
            })
        })
    }
}

/// Runs a rule on the call's first argument, passing NULL on.
pub(super) fn with_time(
    call: &mut Call<'_>,
    rule: impl FnOnce(&mut Call<'_>, Time) -> Result<Expr>,
) -> Result<Expr> {
    let mut value = call.value(0)?;
    if *value.ty() == Type::Null {
        value = call.value_as(0, &Width::Narrow.resource().optional())?;
    }
    Expr::lift(&[value], |present| rule(call, Time::of(&present[0])?))
}

/// Reads a column of resources, whose one row may stand for all.
pub(super) fn moments(column: &Column) -> impl Fn(usize) -> Moment {
    let values = column.values::<i128>();
    move |row| Moment::from_resource(values[row.min(values.len() - 1)])
}

/// Builds a column of Optional resources. A moment outside the range of the width becomes NULL.
#[inline]
pub(super) fn resources(
    rows: usize,
    width: Width,
    mut moment: impl FnMut(usize) -> Option<Moment>,
) -> Column {
    let (kind, unit) = (Kind::Utc, Unit::Microsecond);
    let range = Temporal { kind, unit, width }.range();
    let in_range = |moment: &Moment| range.contains(&moment.utc());
    Column::from_options((0..rows).map(|row| moment(row).filter(in_range).map(Moment::to_resource)))
}

fn make(call: &mut Call<'_>, result: Type) -> Result<Expr> {
    let ty = Temporal::of(&result).ok_or_else(|| expected("a date type", &result))?;
    with_time(call, |call, time| {
        if time.width > ty.width {
            let wide = ty.with_width(Width::Wide).to_type();
            let error = expected("a date or time from 1970 to 2105", time.value.ty());
            return Err(error.hint(format!("DateTime::Make{wide} takes the wide types")));
        }
        let made = match (ty.kind, ty.unit) {
            (Kind::Zoned, Unit::Day) => {
                call.kernel([time.split()], result.clone())
                    .try_run(move |input| {
                        let values = input.args[0].values::<i128>().iter();
                        let dates =
                            values.map(|&value| zoned_date(Moment::from_resource(value), ty));
                        Ok(Column::from_vec(dates.collect::<Result<_>>()?))
                    })
            }
            (Kind::Zoned, unit) => call
                .kernel([time.split()], result.clone())
                .run(move |input| {
                    Column::from_vec(map_values(&input.args[0], |value| {
                        Moment::from_resource(value).to_zoned(unit)
                    }))
                }),
            (_, Unit::Day) => time.read(call, |moment| Unit::Day.floor(moment.utc()) as i32),
            (_, unit) => time.read(call, move |moment| unit.floor(moment.utc())),
        };
        Ok(made.relabel(result))
    })
}

/// A moment in range can be in a day that began out of range.
fn zoned_date(moment: Moment, ty: Temporal) -> Result<i128> {
    moment.to_value(ty).ok_or_else(|| {
        let mut date = Vec::new();
        text::write_date(moment.date(), &mut date);
        let (date, zone) = (date.escape_ascii(), moment.zone.name());
        Diagnostic::invalid(format!(
            "{date} in {zone} starts outside the range of {}",
            ty.to_type()
        ))
    })
}
