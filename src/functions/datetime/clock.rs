//! The current time, and adding or removing a time zone.

use super::{map_values, operand};
use crate::Result;
use crate::columns::Column;
use crate::functions::{Call, Function, builtins, expected, scalar};
use crate::plan::Expr;
use crate::types::Type;
use crate::types::calendar::{Kind, Temporal, Unit, Width, Zone, pack, unpack};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the UTC date on which the script started. Arguments do not change it.
    "CurrentUtcDate" = scalar("dependencies...", |call| Ok(now(call, Unit::Day)));
    example "CurrentUtcDate() > Date('2020-01-01')" => "true";

    /// Gives the second in which the script started. Arguments do not change it.
    "CurrentUtcDatetime" = scalar("dependencies...", |call| Ok(now(call, Unit::Second)));
    example "CurrentUtcDatetime() >= CurrentUtcDate()" => "true";

    /// Gives the microsecond in which the script started. Arguments do not change it.
    "CurrentUtcTimestamp" = scalar("dependencies...", |call| Ok(now(call, Unit::Microsecond)));
    example "CurrentUtcTimestamp() == CurrentUtcTimestamp()" => "true";

    /// Gives `AddTimezone(CurrentUtcDate(), zone)`.
    "CurrentTzDate" = scalar("zone, dependencies...", |call| now_in_zone(call, Unit::Day));
    example "DateTime::GetTimezoneName(CurrentTzDate('Asia/Tokyo'))" => "Asia/Tokyo";

    /// Gives the second in which the script started, in a zone.
    "CurrentTzDatetime" = scalar("zone, dependencies...", |call| now_in_zone(call, Unit::Second));
    example "RemoveTimezone(CurrentTzDatetime('Asia/Tokyo')) == CurrentUtcDatetime()" => "true";

    /// Gives the microsecond in which the script started, in a zone.
    "CurrentTzTimestamp" = scalar("zone, dependencies...", |call| now_in_zone(call, Unit::Microsecond));
    example "RemoveTimezone(CurrentTzTimestamp('Asia/Tokyo')) == CurrentUtcTimestamp()" => "true";

    /// Attaches a zone to a UTC date or time, which stays the same instant. The result is Optional,
    /// and NULL for an unknown zone.
    "AddTimezone" = scalar("time, zone", |call| {
        let time = call.value(0)?;
        add_timezone(call, time, 1)
    });
    example "AddTimezone(Datetime('2024-05-06T07:08:09Z'), 'Asia/Tokyo')" => "2024-05-06T16:08:09,Asia/Tokyo";

    /// Drops the zone of a date or time, leaving it in UTC.
    "RemoveTimezone" = scalar("time", remove_timezone);
    example "RemoveTimezone(TzDatetime('2024-05-06T07:08:09,Asia/Tokyo'))" => "2024-05-05T22:08:09Z";
};

fn now(call: &mut Call<'_>, unit: Unit) -> Expr {
    let (kind, width) = (Kind::Utc, Width::Narrow);
    Expr::integer(
        Temporal { kind, unit, width }.to_type(),
        unit.floor(call.cx.run().now),
    )
}

fn now_in_zone(call: &mut Call<'_>, unit: Unit) -> Result<Expr> {
    let time = now(call, unit);
    add_timezone(call, time, 0)
}

fn add_timezone(call: &mut Call<'_>, time: Expr, zone_index: usize) -> Result<Expr> {
    let name = operand(call, zone_index, Type::String)?;
    Expr::lift(&[time, name], |values| {
        let ty = temporal(&values[0], Kind::Utc, "a date or time without a zone")?;
        let result = ty.with_kind(Kind::Zoned).to_type().optional();
        Ok(call
            .kernel(values.to_vec(), result)
            .broadcasting()
            .run(|input| {
                let counts = map_values(&input.args[0], |count| count as i64);
                let names = input.args[1].bytes().values_iter();
                let zones: Vec<_> = names.map(Zone::named).collect();
                let rows = counts
                    .iter()
                    .cycle()
                    .zip(zones.iter().cycle())
                    .take(input.rows);
                Column::from_options(rows.map(|(&count, &zone)| Some(pack(count, zone?))))
            }))
    })
}

fn remove_timezone(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |time| {
        let ty = temporal(&time[0], Kind::Zoned, "a date or time with a zone")?;
        let kernel = call.kernel(time.to_vec(), ty.with_kind(Kind::Utc).to_type());
        Ok(kernel.cheap().run(move |input| {
            let counts = input.args[0]
                .values::<i128>()
                .iter()
                .map(|&value| unpack(value).0);
            match ty.unit {
                Unit::Day => Column::from_vec(counts.map(|days| days as i32).collect()),
                _ => Column::from_vec(counts.collect()),
            }
        }))
    })
}

fn temporal(value: &Expr, kind: Kind, description: &str) -> Result<Temporal> {
    let ty = Temporal::of(value.ty()).filter(|ty| ty.kind == kind);
    ty.ok_or_else(|| expected(description, value.ty()))
}
