//! Reads times from text, by a pattern.

use super::fields::Fields;
use super::pattern::{self, Pattern, Piece};
use super::resource::resources;
use super::{MONTHS, operand};
use crate::columns::Column;
use crate::functions::{Call, Function, Term, builtins, term};
use crate::plan::Expr;
use crate::types::Type;
use crate::types::calendar::{Moment, Width, Zone};
use crate::types::text::Scanner;
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Makes a function that reads a time by a pattern of `DateTime::Format`, or gives NULL. Parts
    /// left out are those of 1970-01-01 00:00:00 GMT, and `%z` converts the time to GMT.
    "DateTime::Parse" = term("pattern", |call| parse(call, Width::Narrow));
    example "DateTime::MakeDate(DateTime::Parse('%d %B %Y')('06 may 2024'))" => "2024-05-06";
    example "DateTime::MakeTimestamp(DateTime::Parse('%H:%M:%S%z')('07:08:09.5+02:00'))" => "1970-01-01T05:08:09.500000Z";

    /// Like `DateTime::Parse`, for the wide types: a year has one to six digits and may be negative.
    "DateTime::Parse64" = term("pattern", |call| parse(call, Width::Wide));
    example "DateTime::MakeDate32(DateTime::Parse64('%d.%m.%Y')('15.03.-44'))" => "-44-03-15";
};

fn parse(call: &mut Call<'_>, width: Width) -> Result<Term> {
    let pattern = Pattern::of(call, compile)?;
    Ok(call.function("text", move |call| {
        Expr::lift(&[operand(call, 0, Type::String)?], |text| {
            let run = move |pieces: &[Piece], texts: &Column| {
                let texts = texts.bytes();
                Ok(resources(texts.len(), width, |row| {
                    read(pieces, texts.value(row), width)
                }))
            };
            Ok(pattern.apply(call, text[0].clone(), width.resource().optional(), run))
        })
    }))
}

fn compile(text: &[u8]) -> Result<Vec<Piece>> {
    let pieces = pattern::compile(text)?;
    if pieces.contains(&Piece::Offset) && pieces.contains(&Piece::ZoneName) {
        bail!("a pattern to parse by cannot have both %z and %Z");
    }
    Ok(pieces)
}

fn read(pieces: &[Piece], text: &[u8], width: Width) -> Option<Moment> {
    let (mut text, mut fields) = (Scanner(text), Fields::new());
    for &piece in pieces {
        match piece {
            Piece::Literal(byte) => _ = text.any_of(&[byte])?,
            Piece::Year => fields.date.year = year(&mut text, width)? as i32,
            Piece::Month => fields.date.month = text.two_digits()?,
            Piece::ShortMonthName => fields.date.month = text.short_name(MONTHS)?,
            Piece::MonthName => fields.date.month = text.name(&MONTHS)?,
            Piece::Day => fields.date.day = text.two_digits()?,
            Piece::Clock(part) => fields.clock[part] = text.two_digits()?,
            Piece::Second => {
                fields.clock[2] = text.two_digits()?;
                fields.microsecond = text.any_of(b".").map_or(0, |_| text.fraction());
            }
            Piece::Offset => fields.offset_minutes = offset(&mut text)?,
            Piece::ZoneName => {
                let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_-+".contains(byte);
                fields.zone = Zone::named(text.take_while(in_name))?;
            }
        }
    }
    fields.moment().filter(|_| text.0.is_empty())
}

fn year(text: &mut Scanner<'_>, width: Width) -> Option<i64> {
    match width {
        Width::Narrow => text.number(4..=4),
        Width::Wide => Some(text.any_of(b"-").map_or(1, |_| -1) * text.number(1..=6)?),
    }
}

/// `Z`, `+03`, `+0300` or `+03:00`, in minutes.
fn offset(text: &mut Scanner<'_>) -> Option<i64> {
    if text.any_of(b"Z").is_some() {
        return Some(0);
    }
    let (sign, hours) = (text.sign()?, text.two_digits()?);
    let minutes = text.attempt(|text| {
        text.any_of(b":");
        text.two_digits()
    });
    let minutes = minutes.unwrap_or(0);
    (hours < 24 && minutes < 60).then(|| sign * (i64::from(hours) * 60 + i64::from(minutes)))
}
