//! The text of every data type, as CAST to and from String has it.
//!
//! Writers append to a buffer and parsers read a whole slice; neither allocates.

mod number;
mod scanner;
mod time;

pub use number::{
    integer_range, parse_double, parse_float, parse_integer, write_double, write_float,
    write_integer, write_padded,
};
pub use scanner::Scanner;
pub use time::{parse_temporal, write_date, write_interval, write_temporal};
use uuid::Uuid;

use super::calendar::Temporal;
use super::{Type, decimal};

/// The writer for a type whose column form is an integer: integers, Decimal, dates and intervals.
pub fn integer_writer(
    ty: &Type,
) -> Option<impl Fn(i128, &mut Vec<u8>) + Copy + Send + Sync + use<>> {
    let notation = Notation::of(ty)?;
    Some(move |value, out: &mut Vec<u8>| match notation {
        Notation::Integer { .. } => write_integer(value, out),
        Notation::Decimal { scale, .. } => decimal::write(value, scale, out),
        Notation::Temporal(ty) => write_temporal(value, ty, out),
    })
}

/// The parser for a type whose column form is an integer. It checks the type's range.
pub fn integer_parser(
    ty: &Type,
) -> Option<impl Fn(&[u8]) -> Option<i128> + Copy + Send + Sync + use<>> {
    let notation = Notation::of(ty)?;
    Some(move |text: &[u8]| match notation {
        Notation::Integer { min: 0, .. } if text.starts_with(b"-") => None,
        Notation::Integer { min, max } => parse_integer(text).filter(|n| (min..=max).contains(n)),
        Notation::Decimal { precision, scale } => decimal::parse(text, precision, scale),
        Notation::Temporal(ty) => parse_temporal(text, ty),
    })
}

#[derive(Clone, Copy)]
enum Notation {
    Integer { min: i128, max: i128 },
    Decimal { precision: u8, scale: u8 },
    Temporal(Temporal),
}

impl Notation {
    fn of(ty: &Type) -> Option<Self> {
        if let &Type::Decimal { precision, scale } = ty {
            return Some(Self::Decimal { precision, scale });
        }
        if let Some(range) = integer_range(ty) {
            let (min, max) = range.into_inner();
            return Some(Self::Integer { min, max });
        }
        Temporal::of(ty).map(Self::Temporal)
    }
}

pub fn write_bool(value: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if value { b"true" } else { b"false" });
}

/// Reads `true` or `false`, in any case.
pub fn parse_bool(text: &[u8]) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case(b"true");
    (is_true || text.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

/// Writes a Uuid from the 16 bytes that YQL holds, whose first three groups are little-endian.
/// Any other length writes nothing.
pub fn write_uuid(bytes: &[u8], out: &mut Vec<u8>) {
    if let Ok(uuid) = Uuid::from_slice_le(bytes) {
        let mut buffer = Uuid::encode_buffer();
        out.extend_from_slice(uuid.hyphenated().encode_lower(&mut buffer).as_bytes());
    }
}

/// Reads the form with four hyphens into the bytes that YQL holds.
pub fn parse_uuid(text: &[u8]) -> Option<[u8; 16]> {
    let uuid = Uuid::try_parse_ascii(text).ok()?;
    (text.len() == uuid::fmt::Hyphenated::LENGTH).then(|| uuid.to_bytes_le())
}

/// Takes off a leading `+` or `-`, giving 1 or -1.
#[inline]
pub(super) fn split_sign(text: &[u8]) -> (i8, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] => (1, rest),
        _ => (1, text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reprinted(ty: &str, text: &str) -> Option<String> {
        let ty = Type::named(ty).unwrap();
        let value = integer_parser(&ty).unwrap()(text.as_bytes())?;
        let mut out = Vec::new();
        integer_writer(&ty).unwrap()(value, &mut out);
        String::from_utf8(out).ok()
    }

    #[test]
    fn canonical_text_comes_back_unchanged() {
        let cases = [
            ("Int64", "-9223372036854775808"),
            ("Uint64", "18446744073709551615"),
            ("Date", "2105-12-31"),
            ("Date32", "-144169-01-01"),
            ("Date32", "1-01-01"),
            ("Datetime64", "-1-12-31T23:59:59Z"),
            ("Timestamp", "2020-02-29T01:02:03.000400Z"),
            ("Timestamp64", "148107-12-31T23:59:59.999999Z"),
            ("TzDate", "2020-06-01,Asia/Tokyo"),
            ("TzDate32", "1900-06-01,America/Lima"),
            ("TzDatetime", "1969-12-31T20:00:00,America/Lima"),
            ("TzTimestamp64", "1950-01-01T00:00:00.500000,Europe/Paris"),
            ("Interval", "-P1DT2H3M4.05S"),
            ("Interval", "PT0S"),
            ("Interval64", "P106751616DT23H59M59.999999S"),
        ];
        for (ty, text) in cases {
            assert_eq!(reprinted(ty, text).as_deref(), Some(text));
        }
    }

    #[test]
    fn other_spellings_are_normalised_or_refused() {
        let cases = [
            ("Int8", "+007", Some("7")),
            ("Int8", "128", None),
            ("Uint8", "-0", None),
            ("Int32", "1 ", None),
            ("Date", "2020-1-2", Some("2020-01-02")),
            ("Date", "2021-02-29", None),
            ("Date", "2106-01-01", None),
            ("Datetime", "2020-01-01T00:00:00", None),
            ("Datetime", "2020-01-01T00:00:00.5Z", None),
            (
                "Timestamp",
                "2020-01-01T00:00:00.12345678+01:30",
                Some("2019-12-31T22:30:00.123456Z"),
            ),
            ("TzDate", "1970-01-01,Asia/Tokyo", None),
            ("TzDate", "2020-01-01,Mars", None),
            ("Interval", "P1W2DT90M", Some("P9DT1H30M")),
            ("Interval", "P1M", None),
            ("Interval", "PT1S1M", None),
            ("Interval", "P49673D", None),
        ];
        for (ty, text, expected) in cases {
            assert_eq!(reprinted(ty, text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_uuid_starts_little_endian() {
        let text = b"00112233-4455-6677-8899-aabbccddeeff";
        let bytes = parse_uuid(text).unwrap();
        assert_eq!(hex::encode(bytes), "33221100554477668899aabbccddeeff");
        let mut out = Vec::new();
        write_uuid(&bytes, &mut out);
        assert_eq!(out, text);
    }
}
