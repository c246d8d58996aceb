//! Writes typed rows as YTsaurus does: a map and a `;` for each.

use super::{Parser, Style, Writer, decimal, validate};
use crate::formats::display::write_scalar;
use crate::formats::output::Notation;
use crate::formats::view::{Cell, Field, View};
use crate::types::calendar::{Kind, Width};

pub struct Rows(pub Style);

impl Notation for Rows {
    fn row(&self, fields: &[Field], row: usize, _before: u64, out: &mut Vec<u8>) {
        write_fields(fields, row, &mut Writer::for_rows(out, self.0));
        out.push(b';');
        out.extend((self.0 != Style::Binary).then_some(b'\n'));
    }
}

fn write_fields(fields: &[Field], row: usize, writer: &mut Writer<'_>) {
    writer.begin_map();
    for field in fields {
        writer.key(field.name.as_bytes());
        write_value(&field.view, row, writer);
    }
    writer.end_map();
}

fn write_value(view: &View, row: usize, writer: &mut Writer<'_>) {
    match view.get(row) {
        Cell::Null | Cell::Void => writer.entity(),
        Cell::Bool(value) => writer.bool(value),
        Cell::Signed(value) => writer.int64(value),
        Cell::Unsigned(value) => writer.uint64(value),
        Cell::Float(value) => writer.double(value.into()),
        Cell::Double(value) => writer.double(value),
        Cell::Decimal {
            value, precision, ..
        } => writer.string(decimal::encode(value, precision, &mut [0; 16])),
        Cell::Time(count, ty) => match (ty.kind, ty.width) {
            (Kind::Utc, Width::Narrow) => writer.uint64(count as u64),
            (Kind::Utc | Kind::Interval, _) => writer.int64(count as i64),
            (Kind::Zoned, _) => {
                let mut text = Vec::with_capacity(64);
                write_scalar(&Cell::Time(count, ty), &mut text);
                writer.string(&text);
            }
        },
        Cell::Yson(yson) => {
            if validate(yson).is_err() || writer.copy(&mut Parser::new(yson)).is_err() {
                writer.string(yson);
            }
        }
        Cell::Text(bytes) | Cell::Json(bytes) | Cell::Uuid(bytes) => writer.string(bytes),
        Cell::Opaque(ty) => writer.string(ty.as_bytes()),
        Cell::Just(inner) if inner.is_nullable() => write_list([(inner, row)], writer),
        Cell::Just(inner) => write_value(inner, row, writer),
        Cell::List(items, range) => write_list(range.map(|item| (items, item)), writer),
        Cell::Tuple(items) => write_list(items.iter().map(|item| (item, row)), writer),
        Cell::Struct(fields) => write_fields(fields, row, writer),
        Cell::Dict {
            keys,
            payloads,
            entries,
        } => {
            writer.begin_list();
            for entry in entries {
                writer.item();
                write_list([(keys, entry), (payloads, entry)], writer);
            }
            writer.end_list();
        }
        Cell::Variant { index, name, value } => {
            writer.begin_list();
            writer.item();
            match name {
                Some(name) => writer.string(name.as_bytes()),
                None => writer.int64(index.into()),
            }
            writer.item();
            write_value(value, row, writer);
            writer.end_list();
        }
    }
}

fn write_list<'a>(items: impl IntoIterator<Item = (&'a View, usize)>, writer: &mut Writer<'_>) {
    writer.begin_list();
    for (view, row) in items {
        writer.item();
        write_value(view, row, writer);
    }
    writer.end_list();
}
