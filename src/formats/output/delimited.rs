//! CSV and TSV, which differ only in the separator.

use super::{Notation, json};
use crate::formats::display::write_scalar;
use crate::formats::text::simd::Lanes;
use crate::formats::view::{Cell, Field, write_separated};
use crate::types::Member;
use crate::types::calendar::Kind;

/// NULL is an empty cell, and the empty string is `""`.
pub struct Delimited<const SEPARATOR: u8>;

impl<const SEPARATOR: u8> Notation for Delimited<SEPARATOR> {
    fn header(&self, columns: &[Member], out: &mut Vec<u8>) {
        write_separated(columns, &[SEPARATOR], out, |column, out| {
            // A reader looks for the separator, and for a byte order mark, in this line.
            match column.name.contains([',', '\t', ';', '|', '\u{FEFF}']) {
                true => write_quoted(column.name.as_bytes(), out),
                false => Self::write_text(column.name.as_bytes(), out),
            }
        });
        out.push(b'\n');
    }

    #[inline]
    fn row(&self, fields: &[Field], row: usize, _before: u64, out: &mut Vec<u8>) {
        write_separated(fields, &[SEPARATOR], out, |field, out| {
            let (start, cell) = (out.len(), field.view.plain(row));
            match cell {
                Cell::Null | Cell::Void => return,
                // A reader would look for another separator in the rows of one column.
                Cell::Text(text)
                    if fields.len() == 1 && text.iter().any(|byte| b",\t;|".contains(byte)) =>
                {
                    return write_quoted(text, out);
                }
                Cell::Text(text) | Cell::Json(text) => return Self::write_text(text, out),
                Cell::Variant {
                    name: Some(name),
                    value,
                    ..
                } if value.is_void() => return Self::write_text(name.as_bytes(), out),
                Cell::List(..)
                | Cell::Dict { .. }
                | Cell::Tuple(_)
                | Cell::Struct(_)
                | Cell::Variant { .. } => json::write_value(&field.view, row, out),
                Cell::Yson(_) | Cell::Opaque(_) => write_scalar(&cell, out),
                Cell::Time(_, ty) if ty.kind == Kind::Zoned => write_scalar(&cell, out),
                _ => return write_scalar(&cell, out),
            }
            if Self::needs_quotes(&out[start..]) {
                quote_in_place(out, start);
            }
        });
        out.push(b'\n');
    }
}

impl<const SEPARATOR: u8> Delimited<SEPARATOR> {
    #[inline]
    fn write_text(text: &[u8], out: &mut Vec<u8>) {
        match Self::needs_quotes(text) {
            true => write_quoted(text, out),
            false => out.extend_from_slice(text),
        }
    }

    #[inline]
    fn needs_quotes(text: &[u8]) -> bool {
        let special = |next: Lanes| {
            next.equal_to(SEPARATOR)
                | next.equal_to(b'"')
                | next.equal_to(b'\n')
                | next.equal_to(b'\r')
        };
        text.is_empty() || Lanes::any(text, special)
    }
}

fn write_quoted(text: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(text);
    quote_in_place(out, start);
}

/// Puts quotes around the bytes from `start` on, and doubles those among them.
fn quote_in_place(out: &mut Vec<u8>, start: usize) {
    let mut end = out.len();
    let mut shift = 1 + memchr::memchr_iter(b'"', &out[start..]).count();
    out.resize(end + shift + 1, b'"');
    while shift > 1
        && let Some(quote) = memchr::memrchr(b'"', &out[start..end])
    {
        out.copy_within(start + quote..end, start + quote + shift);
        (end, shift) = (start + quote, shift - 1);
        out[end + shift] = b'"';
    }
    out.copy_within(start..end, start + 1);
    out[start] = b'"';
}
