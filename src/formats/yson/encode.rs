//! Writes typed rows as YTsaurus does: a map and a `;` for each.

use super::{Options, Parser, Style, Writer, decimal, validate};
use crate::Result;
use crate::columns::{BytesBuilder, Column};
use crate::formats::display::write_scalar;
use crate::formats::output::Notation;
use crate::formats::view::{Cell, Field, View};
use crate::types::Type;
use crate::types::calendar::{Kind, Width};

pub struct Rows(pub Style);

/// How the types that YSON lacks are spelled. The default is each one's first form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    positional: bool,
    named_dicts: bool,
    text_times: bool,
    text_decimals: bool,
    text_uuids: bool,
}

impl Notation for Rows {
    fn row(&self, fields: &[Field], row: usize, _before: u64, out: &mut Vec<u8>) {
        Modes::default().write_fields(fields, row, &mut Writer::for_rows(out, self.0));
        self.0.end_row(out);
    }
}

/// Turns a column of any type into one of `Yson?`.
pub fn to_nodes(column: &Column, ty: &Type) -> Column {
    let (view, mut nodes, mut node) = (View::new(column, ty), BytesBuilder::new(), Vec::new());
    for row in 0..column.len() {
        node.clear();
        Modes::default().write_value(&view, row, &mut Writer::new(&mut node, Style::Text));
        nodes.push((node != b"#").then_some(&node));
    }
    Column::from_bytes(nodes.freeze())
}

impl Modes {
    /// Takes them from the attributes of a format.
    pub fn read(options: &mut Options) -> Result<Self> {
        let mut is_second =
            |name, [first, second]: [_; 2]| options.choice(name, &[(first, false), (second, true)]);
        Ok(Self {
            positional: is_second("complex_type_mode", ["named", "positional"])?,
            named_dicts: is_second("string_keyed_dict_mode", ["positional", "named"])?,
            text_times: is_second("time_mode", ["binary", "text"])?,
            text_decimals: is_second("decimal_mode", ["binary", "text"])?,
            text_uuids: is_second("uuid_mode", ["binary", "text_yql"])?,
        })
    }

    pub fn write_value(self, view: &View, row: usize, writer: &mut Writer<'_>) {
        match view.get(row) {
            Cell::Null | Cell::Void => writer.entity(),
            Cell::Bool(value) => writer.bool(value),
            Cell::Signed(value) => writer.int64(value),
            Cell::Unsigned(value) => writer.uint64(value),
            Cell::Float(value) => writer.double(value.into()),
            Cell::Double(value) => writer.double(value),
            Cell::Text(bytes) | Cell::Json(bytes) => writer.string(bytes),
            Cell::Just(inner) if inner.is_nullable() => self.write_list([(inner, row)], writer),
            Cell::Just(inner) => self.write_value(inner, row, writer),
            cell @ Cell::Decimal { .. } if self.text_decimals => write_as_text(&cell, writer),
            Cell::Decimal {
                value, precision, ..
            } => writer.string(decimal::encode(value, precision, &mut [0; 16])),
            cell @ Cell::Time(count, ty) => match (ty.kind, ty.width) {
                (Kind::Utc, _) if self.text_times => write_as_text(&cell, writer),
                (Kind::Utc, Width::Narrow) => writer.uint64(count as u64),
                (Kind::Utc | Kind::Interval, _) => writer.int64(count as i64),
                (Kind::Zoned, _) => write_as_text(&cell, writer),
            },
            Cell::Yson(yson) => {
                if validate(yson).is_err() || writer.copy(&mut Parser::new(yson)).is_err() {
                    writer.string(yson);
                }
            }
            cell @ Cell::Uuid(_) if self.text_uuids => write_as_text(&cell, writer),
            Cell::Uuid(bytes) => writer.string(bytes),
            Cell::Opaque(ty) => writer.string(ty.as_bytes()),
            Cell::List(items, range) => self.write_list(range.map(|item| (items, item)), writer),
            Cell::Tuple(items) => self.write_list(items.iter().map(|item| (item, row)), writer),
            Cell::Struct(fields) if self.positional => {
                self.write_list(fields.iter().map(|field| (&field.view, row)), writer);
            }
            Cell::Struct(fields) => self.write_fields(fields, row, writer),
            Cell::Dict {
                keys,
                payloads,
                entries,
            } if self.named_dicts && keys.is_text() => {
                writer.begin_map();
                for entry in entries {
                    if let Cell::Text(key) = keys.get(entry) {
                        writer.key(key);
                        self.write_value(payloads, entry, writer);
                    }
                }
                writer.end_map();
            }
            Cell::Dict {
                keys,
                payloads,
                entries,
            } => {
                writer.begin_list();
                for entry in entries {
                    writer.item();
                    self.write_list([(keys, entry), (payloads, entry)], writer);
                }
                writer.end_list();
            }
            Cell::Variant { index, name, value } => {
                writer.begin_list();
                writer.item();
                match name.filter(|_| !self.positional) {
                    Some(name) => writer.string(name.as_bytes()),
                    None => writer.int64(index.into()),
                }
                writer.item();
                self.write_value(value, row, writer);
                writer.end_list();
            }
        }
    }

    fn write_fields(self, fields: &[Field], row: usize, writer: &mut Writer<'_>) {
        writer.begin_map();
        for field in fields {
            writer.key(field.name.as_bytes());
            self.write_value(&field.view, row, writer);
        }
        writer.end_map();
    }

    fn write_list<'a>(
        self,
        items: impl IntoIterator<Item = (&'a View, usize)>,
        writer: &mut Writer<'_>,
    ) {
        writer.begin_list();
        for (view, row) in items {
            writer.item();
            self.write_value(view, row, writer);
        }
        writer.end_list();
    }
}

fn write_as_text(cell: &Cell<'_>, writer: &mut Writer<'_>) {
    let mut text = Vec::with_capacity(64);
    write_scalar(cell, &mut text);
    writer.string(&text);
}
