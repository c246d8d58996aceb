//! The literals of the data types, such as `Date("2020-01-31")`.

use bstr::ByteSlice;

use crate::columns::Column;
use crate::functions::casts::{Mode, recast};
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::Expr;
use crate::types::decimal::MAX_PRECISION;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Reads a Bool or a number from text that is known before the query runs. Unlike CAST, it
    /// refuses text that is no such value, and its result is not Optional.
    "Bool" | "Int8" | "Int16" | "Int32" | "Int64" | "Uint8" | "Uint16" | "Uint32" | "Uint64"
        | "Float" | "Double" = scalar("text", of_named_type);
    example "Int8('-12')" => "-12";
    example "Double('inf')" => "inf";

    /// Reads a Decimal with `precision` digits, of which `scale` come after the point.
    "Decimal" = scalar("text, precision, scale", decimal);
    example "Decimal('2.675', 5, 2)" => "2.68";

    /// Makes a string, document or Uuid from text that is known before the query runs, and
    /// refuses text that is not valid for the type.
    "String" | "Bytes" | "Utf8" | "Text" | "Json" | "JsonDocument" | "Yson" | "Uuid" = scalar("text", of_named_type);
    example "Json('[1, 2]')" => "[1, 2]";

    /// Reads a date or a time in UTC, in ISO 8601 form. The types with a number in their name
    /// reach outside the years 1970 to 2105.
    "Date" | "Datetime" | "Timestamp" | "Date32" | "Datetime64" | "Timestamp64" = scalar("text", of_named_type);
    example "Datetime('2024-02-29T08:30:00Z')" => "2024-02-29T08:30:00Z";

    /// Reads a local date or time, followed by a comma and the name of its time zone.
    "TzDate" | "TzDatetime" | "TzTimestamp" | "TzDate32" | "TzDatetime64" | "TzTimestamp64" = scalar("text", of_named_type);
    example "TzDate('2024-02-29,Asia/Tokyo')" => "2024-02-29,Asia/Tokyo";

    /// Reads an ISO 8601 duration whose largest unit is the week.
    "Interval" | "Interval64" = scalar("text", of_named_type);
    example "Interval('PT90M')" => "PT1H30M";
};

fn of_named_type(call: &mut Call<'_>) -> Result<Expr> {
    let ty = Type::named(call.name).ok_or_else(|| Diagnostic::bug("a literal names no type"))?;
    literal(call, ty)
}

fn decimal(call: &mut Call<'_>) -> Result<Expr> {
    let (precision, scale) = (call.integer(1)?, call.integer(2)?);
    if !(1..=MAX_PRECISION.into()).contains(&precision) || !(0..=precision).contains(&scale) {
        bail!(
            "the precision must be from 1 to {MAX_PRECISION}, and the scale from 0 to the precision"
        );
    }
    literal(
        call,
        Type::Decimal {
            precision: precision as u8,
            scale: scale as u8,
        },
    )
}

fn literal(call: &mut Call<'_>, ty: Type) -> Result<Expr> {
    let use_cast =
        |error: Diagnostic| error.hint(format!("to convert a value, write CAST(value AS {ty})"));
    let text = call.value(0)?;
    if !text.ty().required().is_text() || !text.is_closed() {
        return Err(use_cast(Diagnostic::invalid(
            "expected a string that is known before the query runs",
        )));
    }
    let text = call.constant(&text)?;
    let Value::Bytes(bytes) = &text else {
        bail!("the text is NULL");
    };
    match recast(
        &Column::from_values(&Type::String, [&text]),
        &Type::String,
        &ty,
        Mode::Checked,
    )
    .or_null()
    .value(0)
    {
        Value::Null => {
            let error = Diagnostic::invalid(format!("{:?} is not a valid {ty}", bytes.as_bstr()));
            Err(advice(&ty).into_iter().fold(error, Diagnostic::hint))
        }
        value => Ok(Expr::constant(ty, value)),
    }
}

fn advice(ty: &Type) -> Option<&'static str> {
    Some(match ty {
        Type::Date => "write it as 2024-01-31, in the years 1970 to 2105; Date32 takes other years",
        Type::Datetime | Type::Timestamp => {
            "write it as 2024-01-31T12:30:00Z, in the years 1970 to 2105"
        }
        Type::Interval | Type::Interval64 => {
            "write it as P1DT2H30M; months and years have no fixed length"
        }
        _ if ty.is_zoned() => {
            "end it with a comma and a zone, as in 2024-01-31T12:30:00,Europe/Paris"
        }
        _ => return None,
    })
}
