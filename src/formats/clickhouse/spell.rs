//! Writes values as ClickHouse's text formats do.

use std::io::Write;

use super::types::{WireColumn, WireType, is_named, to_ticks};
use crate::formats::display::write_scalar;
use crate::formats::view::{Cell, View};
use crate::types::calendar::{Temporal, Unit};
use crate::types::decimal::power_of_ten;
use crate::types::{Type, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// TabSeparated.
    Escaped,
    Raw,
    Csv,
    Json,
    /// As a literal, which is how values look inside an array.
    Quoted,
}

/// Each byte that is written as a backslash and a letter, and that letter.
pub(super) const ESCAPES: [(u8, u8); 8] = [
    (b'\t', b't'),
    (b'\n', b'n'),
    (b'\r', b'r'),
    (0, b'0'),
    (8, b'b'),
    (12, b'f'),
    (b'\\', b'\\'),
    (b'\'', b'\''),
];

impl Style {
    pub(super) fn separator(self) -> u8 {
        if self == Self::Csv { b',' } else { b'\t' }
    }

    #[inline]
    pub(super) fn write_text(self, text: &[u8], out: &mut Vec<u8>) {
        // Without an early exit the loop compiles to vector instructions.
        let is_plain = || {
            !text.iter().fold(false, |found, &byte| {
                found | (byte <= b'\r') | (byte == b'\\') | (byte == b'\'')
            })
        };
        if self == Self::Raw || (self == Self::Escaped && is_plain()) {
            return out.extend_from_slice(text);
        }
        self.quote(out);
        for &byte in text {
            match (self, byte, ESCAPES.iter().find(|escape| escape.0 == byte)) {
                (Self::Csv, b'"', _) => out.extend_from_slice(b"\"\""),
                (Self::Json, b'"' | b'/', _) => out.extend([b'\\', byte]),
                (Self::Json, 0..8 | 11 | 14..32, _) => _ = write!(out, "\\u{byte:04X}"),
                (Self::Csv, ..) | (Self::Json, b'\'', _) | (_, _, None) => out.push(byte),
                (_, _, Some((_, letter))) => out.extend([b'\\', *letter]),
            }
        }
        self.quote(out);
    }

    fn quote(self, out: &mut Vec<u8>) {
        match self {
            Self::Csv | Self::Json => out.push(b'"'),
            Self::Quoted => out.push(b'\''),
            Self::Escaped | Self::Raw => {}
        }
    }
}

/// Gives nothing for a NULL that the type does not allow, or a string that is too long for it.
#[inline]
pub fn spell(
    ty: &WireType,
    view: &View,
    row: usize,
    style: Style,
    out: &mut Vec<u8>,
) -> Option<()> {
    match (ty, view.plain(row)) {
        (WireType::Plain(_), Cell::Text(text) | Cell::Json(text)) => style.write_text(text, out),
        (_, cell @ (Cell::Bool(_) | Cell::Signed(_) | Cell::Unsigned(_))) => {
            write_scalar(&cell, out)
        }
        (_, cell) => return spell_other(ty, cell, view, row, style, out),
    }
    Some(())
}

fn spell_other(
    ty: &WireType,
    cell: Cell<'_>,
    view: &View,
    row: usize,
    style: Style,
    out: &mut Vec<u8>,
) -> Option<()> {
    let start = out.len();
    match (ty, cell) {
        (WireType::Nullable(_), Cell::Null) => out.extend_from_slice(match style {
            Style::Json => b"null",
            Style::Quoted => b"NULL",
            _ => b"\\N",
        }),
        (_, Cell::Null) => return None,
        (WireType::Nullable(inner), _) => return spell(inner, view, row, style, out),
        (WireType::FixedString(length), Cell::Text(text)) => {
            style.write_text(&padded(text, *length)?, out)
        }
        (_, Cell::Float(value)) if style == Style::Json && !value.is_finite() => {
            out.extend_from_slice(b"null")
        }
        (_, Cell::Double(value)) if style == Style::Json && !value.is_finite() => {
            out.extend_from_slice(b"null")
        }
        (_, cell @ (Cell::Float(_) | Cell::Double(_) | Cell::Decimal { .. })) => {
            write_scalar(&cell, out);
            memchr::memchr(b'+', &out[start..]).map(|at| out.remove(start + at));
        }
        (_, Cell::Time(count, time)) => {
            style.quote(out);
            write_time(ty, count, time, out);
            style.quote(out);
        }
        (WireType::Plain(_), cell) => {
            let mut text = Vec::new();
            write_scalar(&cell, &mut text);
            style.write_text(&text, out);
        }
        (WireType::Tuple(elements), cell) if style == Style::Csv => {
            separated(tuple_parts(elements, cell)?, out, |(own, view), out| {
                spell(&own.ty, view, row, style, out)
            })?;
        }
        (_, cell) if style == Style::Csv => {
            let mut text = Vec::new();
            spell_container(ty, cell, row, Style::Quoted, &mut text)?;
            style.write_text(&text, out);
        }
        (_, cell) => {
            return spell_container(
                ty,
                cell,
                row,
                if style == Style::Json {
                    style
                } else {
                    Style::Quoted
                },
                out,
            );
        }
    }
    Some(())
}

fn spell_container(
    ty: &WireType,
    cell: Cell<'_>,
    row: usize,
    style: Style,
    out: &mut Vec<u8>,
) -> Option<()> {
    let brackets = match (ty, style) {
        (WireType::Map(_), _) => b"{}",
        (WireType::Tuple(elements), Style::Json) if is_named(elements) => b"{}",
        (WireType::Tuple(_), Style::Quoted) => b"()",
        _ => b"[]",
    };
    out.push(brackets[0]);
    match (ty, cell) {
        (WireType::Array(item), Cell::List(items, range)) => {
            separated(range, out, |at, out| spell(item, items, at, style, out))?
        }
        (
            WireType::Map(parts),
            Cell::Dict {
                keys,
                payloads,
                entries,
            },
        ) => separated(entries, out, |at, out| {
            let start = out.len();
            spell(&parts[0], keys, at, style, out)?;
            if style == Style::Json && out[start] != b'"' {
                out.insert(start, b'"');
                out.push(b'"');
            }
            out.push(b':');
            spell(&parts[1], payloads, at, style, out)
        })?,
        (WireType::Tuple(elements), cell) => {
            separated(tuple_parts(elements, cell)?, out, |(own, view), out| {
                if brackets == b"{}" {
                    style.write_text(own.name.as_bytes(), out);
                    out.push(b':');
                }
                spell(&own.ty, view, row, style, out)
            })?
        }
        _ => return None,
    }
    out.push(brackets[1]);
    Some(())
}

/// The elements in ClickHouse's order, which is not that of a struct's members.
pub(super) fn tuple_parts<'a>(
    elements: &'a [WireColumn],
    cell: Cell<'a>,
) -> Option<Vec<(&'a WireColumn, &'a View)>> {
    match cell {
        Cell::Tuple(items) => Some(elements.iter().zip(items).collect()),
        Cell::Struct(fields) => elements
            .iter()
            .map(|own| {
                Some((
                    own,
                    &fields.iter().find(|field| *field.name == *own.name)?.view,
                ))
            })
            .collect(),
        _ => None,
    }
}

pub(super) fn padded(text: &[u8], length: usize) -> Option<Vec<u8>> {
    Some([text, &vec![0; length.checked_sub(text.len())?]].concat())
}

fn separated<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    items.into_iter().enumerate().try_for_each(|(turn, item)| {
        out.extend((turn > 0).then_some(b','));
        write(item, out)
    })
}

fn write_time(ty: &WireType, count: i128, time: Temporal, out: &mut Vec<u8>) {
    if time.unit == Unit::Day && matches!(ty, WireType::Plain(_)) {
        return text::write_temporal(count, time, out);
    }
    let (digits, start) = (
        if let WireType::DateTime64(digits) = ty {
            *digits
        } else {
            0
        },
        out.len(),
    );
    let (ticks, per_second) = (to_ticks(count, time.unit, digits), power_of_ten(digits));
    text::write_temporal(
        ticks.div_euclid(per_second),
        Temporal::of(&Type::Datetime64).unwrap_or(time),
        out,
    );
    out.pop();
    out[start..]
        .iter_mut()
        .filter(|byte| **byte == b'T')
        .for_each(|byte| *byte = b' ');
    if digits > 0 {
        _ = write!(
            out,
            ".{:01$}",
            ticks.rem_euclid(per_second),
            usize::from(digits)
        );
    }
}
