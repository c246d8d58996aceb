//! Plain JSON: one object a row, alone on a line or inside an array.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::IgnoredAny;

use super::Notation;
use crate::Result;
use crate::formats::display::write_scalar;
use crate::formats::text::simd::Lanes;
use crate::formats::view::{Cell, Field, View, write_separated};
use crate::formats::yson::{self, JsonSpelling, Token};
use crate::types::{Member, decimal, text};

pub struct Lines {
    /// Each column's name in quotes, and a colon.
    keys: Vec<Vec<u8>>,
}

impl Lines {
    pub fn new(columns: &[Member]) -> Self {
        let key = |column: &Member| {
            let mut key = Vec::new();
            write_key(&column.name, &mut key);
            key
        };
        let keys = columns.iter().map(key).collect();
        Self { keys }
    }

    fn write_row(&self, fields: &[Field], row: usize, out: &mut Vec<u8>) {
        write_object(self.keys.iter().zip(fields), out, |(key, field), out| {
            out.extend_from_slice(key);
            write_value(&field.view, row, out);
        });
    }
}

impl Notation for Lines {
    fn row(&self, fields: &[Field], row: usize, _before: u64, out: &mut Vec<u8>) {
        self.write_row(fields, row, out);
        out.push(b'\n');
    }
}

pub struct Array(pub Lines);

impl Notation for Array {
    fn row(&self, fields: &[Field], row: usize, before: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(if before == 0 { b"[\n" } else { b",\n" });
        self.0.write_row(fields, row, out);
    }

    fn footer(&self, rows: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(if rows == 0 { b"[]\n" } else { b"\n]\n" });
    }
}

pub fn write_value(view: &View, row: usize, out: &mut Vec<u8>) {
    match view.plain(row) {
        Cell::Null | Cell::Void => out.extend_from_slice(b"null"),
        Cell::Text(text) => write_bytes(text, out),
        Cell::Json(json) => embed_json(json, out),
        Cell::Yson(yson) => write_yson(yson, Plain, out),
        Cell::Opaque(ty) => write_string(ty, out),
        Cell::List(items, range) => write_array(range, out, |at, out| write_value(items, at, out)),
        Cell::Tuple(items) => write_array(items, out, |item, out| write_value(item, row, out)),
        Cell::Struct(fields) => write_object(fields, out, |field, out| {
            write_key(&field.name, out);
            write_value(&field.view, row, out);
        }),
        Cell::Dict {
            keys,
            payloads,
            entries,
        } => write_dict(keys, payloads, entries, out),
        Cell::Variant { index, name, value } => match name {
            Some(name) if value.is_void() => write_string(name, out),
            Some(name) => write_object([name], out, |name, out| {
                write_key(name, out);
                write_value(value, row, out);
            }),
            None => {
                out.push(b'[');
                text::write_integer(index.into(), out);
                out.push(b',');
                write_value(value, row, out);
                out.push(b']');
            }
        },
        scalar => write_number_or_text(&scalar, out),
    }
}

/// A set is an array, a dictionary with text keys an object, and any other an array of pairs.
fn write_dict(keys: &View, payloads: &View, entries: Range<usize>, out: &mut Vec<u8>) {
    let name = |entry| match keys.plain(entry) {
        Cell::Text(key) => str::from_utf8(key).ok(),
        _ => None,
    };
    if payloads.is_void() && !keys.is_void() {
        write_array(entries, out, |entry, out| write_value(keys, entry, out));
    } else if (keys.is_text() || keys.is_void()) && entries.clone().all(|at| name(at).is_some()) {
        write_object(entries, out, |entry, out| {
            write_key(name(entry).unwrap_or_default(), out);
            write_value(payloads, entry, out);
        });
    } else {
        write_array(entries, out, |entry, out| {
            write_array([keys, payloads], out, |part, out| {
                write_value(part, entry, out);
            });
        });
    }
}

/// JSON has no NaN or infinity, so those are strings like the dates.
#[inline]
fn write_number_or_text(scalar: &Cell<'_>, out: &mut Vec<u8>) {
    let is_bare = match *scalar {
        Cell::Bool(_) | Cell::Signed(_) | Cell::Unsigned(_) => true,
        Cell::Float(value) => value.is_finite(),
        Cell::Double(value) => value.is_finite(),
        Cell::Decimal { value, .. } => decimal::is_finite(value),
        _ => false,
    };
    match is_bare {
        true => write_scalar(scalar, out),
        false => write_quoted_scalar(scalar, out),
    }
}

/// For a scalar whose text needs no escapes.
pub fn write_quoted_scalar(scalar: &Cell<'_>, out: &mut Vec<u8>) {
    out.push(b'"');
    write_scalar(scalar, out);
    out.push(b'"');
}

fn embed_json(json: &[u8], out: &mut Vec<u8>) {
    let text = simdutf8::basic::from_utf8(json);
    if !text.is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok()) {
        return write_bytes(json, out);
    }
    // In valid JSON a line break can only be white space.
    out.extend(json.iter().filter(|byte| !matches!(byte, b'\n' | b'\r')));
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_string_or_base64(bytes, [r#"{"$base64":""#, r#""}"#], out);
}

/// Writes a string if the bytes are UTF-8, or else their base64 between two pieces of text.
#[inline]
pub fn write_string_or_base64(bytes: &[u8], [opening, closing]: [&str; 2], out: &mut Vec<u8>) {
    if write_plain_string(bytes, out) {
        return;
    }
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        write_string(text, out);
    } else {
        for part in [opening, &BASE64_STANDARD.encode(bytes), closing] {
            out.extend_from_slice(part.as_bytes());
        }
    }
}

/// Writes the bytes as a string if they are ASCII and need no escapes, and says whether it did.
#[inline]
pub fn write_plain_string(bytes: &[u8], out: &mut Vec<u8>) -> bool {
    let special = |next: Lanes| {
        next.at_most(0x1f) | next.equal_to(b'"') | next.equal_to(b'\\') | next.not_ascii()
    };
    let is_plain = !Lanes::any(bytes, special);
    if is_plain {
        out.push(b'"');
        out.extend_from_slice(bytes);
        out.push(b'"');
    }
    is_plain
}

pub fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("writing a string to memory cannot fail");
}

pub fn write_key(name: &str, out: &mut Vec<u8>) {
    write_string(name, out);
    out.push(b':');
}

pub fn write_array<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl FnMut(T, &mut Vec<u8>),
) {
    out.push(b'[');
    write_separated(items, b",", out, write);
    out.push(b']');
}

fn write_object<T>(
    members: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl FnMut(T, &mut Vec<u8>),
) {
    out.push(b'{');
    write_separated(members, b",", out, write);
    out.push(b'}');
}

/// Bytes that are not YSON are written as a YSON string.
pub fn write_yson(yson: &[u8], spelling: impl JsonSpelling, out: &mut Vec<u8>) {
    let start = out.len();
    if yson::write_json(yson, spelling, out).is_err() {
        out.truncate(start);
        spelling.write_scalar(&Token::String(yson.into()), out).ok();
    }
}

/// Spells the scalars of YSON as any others.
#[derive(Clone, Copy)]
pub struct Plain;

impl JsonSpelling for Plain {
    /// A key's own leading `$` is doubled, which leaves `$base64:` free for one that is not UTF-8.
    fn write_key(self, key: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match str::from_utf8(key) {
            Ok(key) if key.starts_with('$') => write_key(&format!("${key}"), out),
            Ok(key) => write_key(key, out),
            Err(_) => write_key(&format!("$base64:{}", BASE64_STANDARD.encode(key)), out),
        }
        Ok(())
    }

    fn write_scalar(self, scalar: &Token<'_>, out: &mut Vec<u8>) -> Result<()> {
        match scalar.to_cell() {
            Some(Cell::Text(text)) => write_bytes(text, out),
            Some(cell) => write_number_or_text(&cell, out),
            None => out.extend_from_slice(b"null"),
        }
        Ok(())
    }
}
