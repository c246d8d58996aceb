//! The functions that replace parts of a time, or move it by months.

use super::resource::{moments, resources, with_time};
use super::{operand, setting};
use crate::columns::Column;
use crate::functions::rows::{Cursor, per_row};
use crate::functions::{Call, Function, builtins, convert, scalar};
use crate::plan::{Expr, Input};
use crate::types::calendar::{Date, MICROS_PER_SECOND, Moment, Width, Zone, time_of_day};
use crate::types::{Type, Value};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Replaces the parts that are given and not NULL, by position or as `15 AS Hour`. A new zone
    /// keeps the wall clock. The result is NULL if there is no such time or zone.
    "DateTime::Update" = scalar("time, Year?, Month?, Day?, Hour?, Minute?, Second?, Microsecond?, Timezone?", update);
    example "DateTime::MakeDatetime(DateTime::Update(Date('2024-05-06'), NULL, 7, 15 AS Hour))" => "2024-07-06T15:00:00Z";
    example "DateTime::MakeDatetime(DateTime::Update(Date('2024-05-06'), 'Asia/Tokyo' AS Timezone))" => "2024-05-05T15:00:00Z";
    example "DateTime::MakeDate(DateTime::Update(Date('2024-02-29'), 2023))" => "NULL";

    /// Adds years, ending on the last day of a month that is too short. Out of range is NULL.
    "DateTime::ShiftYears" = scalar("time, years", |call| shift(call, 12));
    example "DateTime::MakeDate(DateTime::ShiftYears(Date('2024-02-29'), -1))" => "2023-02-28";

    /// Adds quarters, ending on the last day of a month that is too short. Out of range is NULL.
    "DateTime::ShiftQuarters" = scalar("time, quarters", |call| shift(call, 3));
    example "DateTime::MakeDate(DateTime::ShiftQuarters(Date('2024-08-31'), 1))" => "2024-11-30";

    /// Adds months, ending on the last day of a month that is too short. Out of range is NULL.
    "DateTime::ShiftMonths" = scalar("time, months", |call| shift(call, 1));
    example "DateTime::MakeDate(DateTime::ShiftMonths(Date('2023-12-31'), 2))" => "2024-02-29";
};

fn shift(call: &mut Call<'_>, months_each: i64) -> Result<Expr> {
    with_time(call, |call, time| {
        Expr::lift(&[operand(call, 1, Type::Int32)?], |count| {
            Ok(time.change(
                call,
                convert(&count[0], &Type::Int64)?,
                move |moment, count| {
                    let date = moment.date().add_months(count.checked_mul(months_each)?)?;
                    Moment::new(date, moment.time_of_day(), moment.zone)
                },
            ))
        })
    })
}

fn update(call: &mut Call<'_>) -> Result<Expr> {
    with_time(call, |call, time| {
        let width = time.width;
        let year = match width {
            Width::Narrow => setting(call, 1, "Year", Type::Uint16)?,
            Width::Wide => setting(call, 1, "Year", Type::Int32)?,
        };
        let mut args = vec![time.split(), convert(&year, &Type::Int32.optional())?];
        for name in ["Month", "Day", "Hour", "Minute", "Second"] {
            args.push(setting(call, args.len(), name, Type::Uint8)?);
        }
        args.push(setting(call, args.len(), "Microsecond", Type::Uint32)?);
        args.push(zone_id(call, args.len())?);
        let kernel = call.kernel(args, width.resource().optional());
        Ok(kernel
            .broadcasting()
            .run(move |input| replace_parts(input, width)))
    })
}

/// The new zone as a Uint16?, from its name or its `TimezoneId`.
fn zone_id(call: &mut Call<'_>, index: usize) -> Result<Expr> {
    let positional = call.optional_value(index)?;
    if positional.is_some_and(|zone| zone.ty().required().is_integer()) {
        return setting(call, index, "TimezoneId", Type::Uint16);
    }
    let name = setting(call, index, "Timezone", Type::String)?;
    let id = setting(call, usize::MAX, "TimezoneId", Type::Uint16)?;
    let left_out = |value: &Expr| value.as_constant() == Some(&Value::Null);
    if left_out(&name) {
        return Ok(id);
    }
    if !left_out(&id) {
        bail!("give either Timezone or TimezoneId, not both");
    }
    Ok(call.kernel([name], id.ty().clone()).run_lambdas(|input| {
        per_row!(input, (name: Option<&[u8]>) -> Option<u16> {
            name.map(|name| Zone::named(name).map_or(u16::MAX, Zone::id))
        })
    }))
}

fn replace_parts(input: &Input<'_>, width: Width) -> Column {
    let moments = moments(&input.args[0]);
    let year = Cursor::<Option<i32>>::new(input.args.get(1));
    let [month, day, hour, minute, second] =
        [2, 3, 4, 5, 6].map(|index| Cursor::<Option<u8>>::new(input.args.get(index)));
    let microsecond = Cursor::<Option<u32>>::new(input.args.get(7));
    let zone = Cursor::<Option<u16>>::new(input.args.get(8));
    resources(input.rows, width, |row| {
        let old = moments(row);
        let (date, clock) = (old.date(), old.clock());
        let part = |new: &Cursor<'_, Option<u8>>, old| new.get(row).unwrap_or(old);
        let year = year.get(row).unwrap_or(date.year);
        let date = Date::new(year, part(&month, date.month), part(&day, date.day))?;
        let time = time_of_day([
            part(&hour, clock[0]),
            part(&minute, clock[1]),
            part(&second, clock[2]),
        ])?;
        let fraction = i64::from(microsecond.get(row).unwrap_or(old.microsecond()));
        let zone = zone.get(row).map_or(Some(old.zone), Zone::from_id)?;
        Moment::new(date, time + fraction, zone).filter(|_| fraction < MICROS_PER_SECOND)
    })
}
