//! Spells values for people, close to how a script would write them.

use std::fmt::Write;

use super::view::{Cell, View, write_separated};
use super::yson;
use crate::columns::Column;
use crate::types::{Type, decimal, text};

/// One value: a string bare, but quoted inside a container. Bytes that are not UTF-8 are `\xNN`.
pub fn cell(column: &Column, ty: &Type, row: usize) -> String {
    let mut out = Vec::new();
    write_bare(&View::new(&column.slice(row, 1), ty), 0, &mut out);
    escape(&out, |_| false)
}

/// Like [`cell`], but on one line, safe for a terminal, and with the text `NULL` in quotes.
pub fn line(view: &View, row: usize) -> String {
    if let Cell::Text(b"NULL") = view.plain(row) {
        return "\"NULL\"".into();
    }
    let mut out = Vec::new();
    write_bare(view, row, &mut out);
    escape(&out, is_control)
}

/// Spells out the characters that would move a terminal's cursor or reorder a line.
pub fn escape_controls(text: &str) -> String {
    escape(text.as_bytes(), is_control)
}

/// Appends a scalar as CAST to String gives it, and YSON as text. Containers append nothing.
#[inline]
pub fn write_scalar(cell: &Cell<'_>, out: &mut Vec<u8>) {
    match *cell {
        Cell::Bool(value) => text::write_bool(value, out),
        Cell::Signed(value) => text::write_integer(value.into(), out),
        Cell::Unsigned(value) => text::write_integer(value.into(), out),
        Cell::Float(value) => text::write_float(value, out),
        Cell::Double(value) => text::write_double(value, out),
        Cell::Decimal { value, scale, .. } => decimal::write(value, scale, out),
        Cell::Time(value, ty) => text::write_temporal(value, ty, out),
        Cell::Uuid(bytes) => text::write_uuid(bytes, out),
        Cell::Yson(bytes) if yson::restyle(bytes, yson::Style::Text, out).is_ok() => {}
        Cell::Text(bytes) | Cell::Json(bytes) | Cell::Yson(bytes) => out.extend_from_slice(bytes),
        Cell::Opaque(ty) => out.extend_from_slice(ty.as_bytes()),
        _ => {}
    }
}

fn write_bare(view: &View, row: usize, out: &mut Vec<u8>) {
    match view.plain(row) {
        Cell::Text(text) => out.extend_from_slice(text),
        _ => write_nested(view, row, out),
    }
}

fn write_nested(view: &View, row: usize, out: &mut Vec<u8>) {
    match view.plain(row) {
        Cell::Null => out.extend_from_slice(b"NULL"),
        Cell::Void => out.extend_from_slice(b"Void"),
        Cell::Text(text) => {
            let escaped = escape(text, |c| matches!(c, '"' | '\\') || is_control(c));
            out.extend_from_slice(format!("\"{escaped}\"").as_bytes());
        }
        Cell::List(items, range) => write_group(["[", "]"], range, out, |item, out| {
            write_nested(items, item, out);
        }),
        Cell::Tuple(items) => write_group(["(", ")"], items, out, |item, out| {
            write_nested(item, row, out);
        }),
        Cell::Struct(fields) => write_group(["<|", "|>"], fields, out, |field, out| {
            out.extend_from_slice(field.name.as_bytes());
            out.extend_from_slice(b": ");
            write_nested(&field.view, row, out);
        }),
        Cell::Dict {
            keys,
            payloads,
            entries,
        } => write_group(["{", "}"], entries, out, |entry, out| {
            write_nested(keys, entry, out);
            if !payloads.is_void() {
                out.extend_from_slice(b": ");
                write_nested(payloads, entry, out);
            }
        }),
        Cell::Variant { index, name, value } => {
            match name {
                Some(name) => out.extend_from_slice(name.as_bytes()),
                None => text::write_integer(index.into(), out),
            }
            if name.is_none() || !value.is_void() {
                out.push(b'(');
                write_nested(value, row, out);
                out.push(b')');
            }
        }
        scalar => write_scalar(&scalar, out),
    }
}

fn write_group<T>(
    [opening, closing]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl FnMut(T, &mut Vec<u8>),
) {
    out.extend_from_slice(opening.as_bytes());
    write_separated(items, b", ", out, write);
    out.extend_from_slice(closing.as_bytes());
}

fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Escapes the chosen characters, and the bytes that are not UTF-8, as a YQL literal would.
fn escape(bytes: &[u8], is_chosen: impl Fn(char) -> bool) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if !is_chosen(character) => text.push(character),
                '\n' | '\r' | '\t' | '"' | '\\' => text.extend(character.escape_default()),
                ..='\x7F' => _ = write!(text, "\\x{:02X}", u32::from(character)),
                _ => _ = write!(text, "\\u{:04X}", u32::from(character)),
            }
        }
        for byte in chunk.invalid() {
            _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}
