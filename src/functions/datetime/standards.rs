//! Reads times in the formats of mail, ISO 8601, HTTP and certificates. Results are in GMT.

use super::fields::Fields;
use super::resource::resources;
use super::{MONTHS, WEEKDAYS, operand};
use crate::Result;
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::Expr;
use crate::types::Type;
use crate::types::calendar::{MICROS_PER_SECOND, Width};
use crate::types::text::Scanner;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Reads the date of a mail header, or gives NULL.
    "DateTime::ParseRfc822" = scalar("text", |call| parse(call, rfc822));
    example "DateTime::MakeDatetime(DateTime::ParseRfc822('Mon, 6 May 2024 07:08 PDT'))" => "2024-05-06T14:08:00Z";

    /// Reads an ISO 8601 date with an optional time and offset, or gives NULL.
    "DateTime::ParseIso8601" = scalar("text", |call| parse(call, iso8601));
    example "DateTime::MakeTimestamp(DateTime::ParseIso8601('2024-05-06 07:08:09.5+02'))" => "2024-05-06T05:08:09.500000Z";
    example "DateTime::MakeDatetime(DateTime::ParseIso8601('20240506T0708'))" => "2024-05-06T07:08:00Z";

    /// Reads any of the three date formats of HTTP, or gives NULL.
    "DateTime::ParseHttp" = scalar("text", |call| parse(call, http));
    example "DateTime::MakeDatetime(DateTime::ParseHttp('Mon, 06 May 2024 07:08:09 GMT'))" => "2024-05-06T07:08:09Z";

    /// Reads the validity time of an X.509 certificate, or gives NULL.
    "DateTime::ParseX509" = scalar("text", |call| parse(call, x509));
    example "DateTime::MakeDatetime(DateTime::ParseX509('240506070809Z'))" => "2024-05-06T07:08:09Z";
};

type Format = fn(&mut Scanner<'_>, &mut Fields) -> Option<()>;

fn parse(call: &mut Call<'_>, format: Format) -> Result<Expr> {
    Expr::lift(&[operand(call, 0, Type::String)?], |text| {
        let kernel = call.kernel(text.to_vec(), Width::Narrow.resource().optional());
        Ok(kernel.run(move |input| {
            let texts = input.args[0].bytes();
            resources(input.rows, Width::Narrow, |row| {
                let (mut text, mut fields) = (Scanner(texts.value(row)), Fields::new());
                format(&mut text, &mut fields).filter(|()| text.0.is_empty())?;
                // A leap second counts as the start of the next minute.
                if fields.clock[2] == 60 {
                    fields.clock[2] = 59;
                    fields.microsecond += MICROS_PER_SECOND;
                }
                fields.moment()
            })
        }))
    })
}

fn rfc822(text: &mut Scanner<'_>, fields: &mut Fields) -> Option<()> {
    let blanks = |text: &mut Scanner<'_>| text.take_while(u8::is_ascii_whitespace).first().copied();
    blanks(text);
    if text.short_name(WEEKDAYS).is_some() {
        text.any_of(b",")?;
        blanks(text);
    }
    fields.date.day = text.number(1..=2)? as u8;
    blanks(text)?;
    fields.date.month = text.short_name(MONTHS)?;
    blanks(text)?;
    fields.date.year = full_year(text.number(4..=4).or_else(|| text.number(2..=2))?, 60);
    blanks(text)?;
    fields.clock[0] = text.two_digits()?;
    fields.clock[1] = after(text, b":")?;
    fields.clock[2] = after(text, b":").unwrap_or(0);
    blanks(text)?;
    fields.offset_minutes = match text.sign() {
        Some(sign) => sign * (i64::from(text.two_digits()?) * 60 + i64::from(text.two_digits()?)),
        None => 60 * mail_zone_hours(text.take_while(u8::is_ascii_alphabetic))?,
    };
    blanks(text);
    Some(())
}

fn mail_zone_hours(name: &[u8]) -> Option<i64> {
    match *name {
        [b'U', b'T'] | [b'G', b'M', b'T'] => Some(0),
        [coast, season @ (b'S' | b'D'), b'T'] => {
            let west = b"ECMP".iter().position(|&known| known == coast)?;
            Some(i64::from(season == b'D') - 5 - west as i64)
        }
        [letter] => {
            let military = b"YXWVUTSRQPONZABCDEFGHIKLM".iter();
            let mut zones = military.zip(-12..);
            zones.find_map(|(known, hours)| known.eq_ignore_ascii_case(&letter).then_some(hours))
        }
        _ => None,
    }
}

fn iso8601(text: &mut Scanner<'_>, fields: &mut Fields) -> Option<()> {
    fields.date.year = text.number(4..=4)? as i32;
    let dash: &[u8] = if text.0.starts_with(b"-") { b"-" } else { b"" };
    (fields.date.month, fields.date.day) = (after(text, dash)?, after(text, dash)?);
    if text.any_of(b"Tt ").is_none() {
        return Some(());
    }
    fields.clock[0] = text.two_digits()?;
    let colon: &[u8] = if text.0.starts_with(b":") { b":" } else { b"" };
    fields.clock[1] = after(text, colon)?;
    if let Some(second) = after(text, colon) {
        fields.clock[2] = second;
        if !colon.is_empty() {
            fields.microsecond = text.point_and_fraction()?;
        }
    }
    if text.0.is_empty() || text.any_of(b"Zz").is_some() {
        return Some(());
    }
    text.any_of(b" \t");
    let (sign, hours) = (text.sign()?, text.two_digits()?);
    text.any_of(b":");
    let minutes = text.two_digits().unwrap_or(0);
    fields.offset_minutes = sign * (i64::from(hours) * 60 + i64::from(minutes));
    Some(())
}

fn http(text: &mut Scanner<'_>, fields: &mut Fields) -> Option<()> {
    let (separator, year_digits) = match text.name(&WEEKDAYS) {
        Some(_) => (b"-", 2),
        None => text.short_name(WEEKDAYS).map(|_| (b" ", 4))?,
    };
    if year_digits == 4 && text.any_of(b" ").is_some() {
        return asctime(text, fields);
    }
    fields.date.day = after(text, b", ")?;
    text.word(separator)?;
    fields.date.month = text.short_name(MONTHS)?;
    text.word(separator)?;
    fields.date.year = full_year(text.number(year_digits..=year_digits)?, 60);
    fields.clock = http_clock(text)?;
    text.word(b" GMT")
}

/// What follows the weekday in `Mon May  6 07:08:09 2024`.
fn asctime(text: &mut Scanner<'_>, fields: &mut Fields) -> Option<()> {
    fields.date.month = text.short_name(MONTHS)?;
    fields.date.day = match text.word(b"  ") {
        Some(()) => text.number(1..=1)? as u8,
        None => after(text, b" ")?,
    };
    fields.clock = http_clock(text)?;
    text.word(b" ")?;
    fields.date.year = text.number(4..=4)? as i32;
    Some(())
}

fn http_clock(text: &mut Scanner<'_>) -> Option<[u8; 3]> {
    Some([after(text, b" ")?, after(text, b":")?, after(text, b":")?])
}

fn x509(text: &mut Scanner<'_>, fields: &mut Fields) -> Option<()> {
    fields.date.year = match text.0.len() {
        13 => full_year(text.number(2..=2)?, 50),
        _ => text.number(4..=4)? as i32,
    };
    (fields.date.month, fields.date.day) = (text.two_digits()?, text.two_digits()?);
    fields.clock = [text.two_digits()?, text.two_digits()?, text.two_digits()?];
    text.any_of(b"Z").map(drop)
}

/// Takes a separator and two digits, or nothing.
fn after(text: &mut Scanner<'_>, separator: &[u8]) -> Option<u8> {
    text.attempt(|text| text.word(separator).and_then(|()| text.two_digits()))
}

/// Completes a year of two digits, of which `first_of_1900s` is the earliest.
fn full_year(year: i64, first_of_1900s: i64) -> i32 {
    let century = match year {
        100.. => 0,
        _ if year >= first_of_1900s => 1900,
        _ => 2000,
    };
    (century + year) as i32
}
