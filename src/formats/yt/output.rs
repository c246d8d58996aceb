//! Writes the rows of any number of tables to one pipe, with control records between them.

use std::io::Write;

use super::dsv::{self, Fields, Missing};
use super::{Format, Kind, json};
use crate::columns::{Batch, Bitmap};
use crate::formats::json::Strings;
use crate::formats::output::{self, Format as QueryFormat, RowSink};
use crate::formats::view::{Field, View};
use crate::formats::yson::{JsonSpelling, Modes, Parser, Style, Token, Writer, write_json};
use crate::formats::{Encoder, arrow};
use crate::types::Member;
use crate::{Diagnostic, Result, bail};

/// Which control records are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Controls {
    pub table_index: bool,
    pub range_index: bool,
    pub row_index: bool,
    pub key_switch: bool,
}

/// The columns of one table: each one's position among all, and whether it is sparse.
pub type Layout = Vec<(usize, bool)>;

/// Where each row of a batch comes from.
#[derive(Clone, Copy)]
pub struct Origins<'a> {
    pub tables: &'a [u32],
    pub ranges: &'a [u32],
    pub rows: &'a [u64],
    /// The rows whose key differs from that of the row before.
    pub new_keys: Option<&'a Bitmap>,
}

pub struct RowWriter(Target);

enum Target {
    Records(Box<Records>, RowSink),
    /// A format with one list of columns and no control records.
    Document(Box<dyn Encoder>),
}

struct Records {
    format: Format,
    controls: Controls,
    columns: Vec<Member>,
    /// By table.
    layouts: Vec<Vec<Shown>>,
    /// The table, range and number of the last row written.
    last: Option<(u32, u32, u64)>,
}

struct Shown {
    name: String,
    /// Nothing for a column that the format lists and the table lacks.
    column: Option<usize>,
    omits_null: bool,
    /// The name as the format spells it before the value.
    key: Vec<u8>,
}

impl RowWriter {
    pub fn new(
        format: &Format,
        controls: Controls,
        columns: &[Member],
        layouts: &[Layout],
        out: Box<dyn Write + Send>,
    ) -> Result<Self> {
        let is_dsv = matches!(format.kind, Kind::Dsv(_));
        let is_refused = Controls {
            table_index: controls.table_index && !is_dsv,
            ..controls
        } != Controls::default();
        if is_refused && !format.has_control_records() {
            bail!("only yson, json and jsonl have control records");
        }
        let document = |encoder| match layouts.iter().all(|layout| layout.len() == columns.len()) {
            true => Ok(Self(Target::Document(encoder))),
            false => Err(Diagnostic::invalid(
                "the tables have different columns, which this format cannot hold",
            )),
        };
        match format.kind {
            Kind::Arrow(texts) => return document(arrow::stream_writer(out, columns, texts)?),
            Kind::Query(own) if own != QueryFormat::Jsonl => {
                return document(output::encoder(own, out, columns));
            }
            _ => {}
        }
        let layouts = layouts.iter().map(|layout| format.shown(columns, layout));
        let records = Records {
            format: format.clone(),
            controls,
            columns: columns.to_vec(),
            layouts: layouts.collect::<Result<_>>()?,
            last: None,
        };
        let mut sink = RowSink::new(out);
        sink.put(&format.header())?;
        Ok(Self(Target::Records(records.into(), sink)))
    }

    pub fn write(&mut self, batch: &Batch, origins: Origins<'_>) -> Result<()> {
        match &mut self.0 {
            Target::Document(encoder) => encoder.write(batch),
            Target::Records(records, sink) => {
                sink.write(batch, &records.columns, |fields, row, place, out| {
                    records.write_controls(origins, place, out);
                    let record = records.write_row(origins.tables[place], fields, row, out);
                    record.map_err(|error| {
                        error.context(format_args!("row #{}", origins.rows[place]))
                    })
                })?;
                records.last = batch
                    .rows
                    .checked_sub(1)
                    .map(|last| origins.at(last))
                    .or(records.last);
                Ok(())
            }
        }
    }

    /// Whether nobody reads any more.
    pub fn is_satisfied(&self) -> bool {
        match &self.0 {
            Target::Document(encoder) => encoder.is_satisfied(),
            Target::Records(_, sink) => sink.is_closed(),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.0 {
            Target::Document(encoder) => encoder.finish(),
            Target::Records(_, sink) => sink.finish(),
        }
    }
}

impl Origins<'_> {
    fn at(&self, row: usize) -> (u32, u32, u64) {
        (self.tables[row], self.ranges[row], self.rows[row])
    }
}

impl Format {
    fn shown(&self, columns: &[Member], layout: &Layout) -> Result<Vec<Shown>> {
        let name_of = |at: usize| columns[at].name.to_string();
        let listed: Vec<_> = match &self.kind {
            Kind::Dsv(dsv::Dialect {
                fields: Fields::Positional { columns: names, .. },
                ..
            }) => {
                let place = |name: &String| {
                    layout
                        .iter()
                        .map(|own| own.0)
                        .find(|&at| *columns[at].name == **name)
                };
                names
                    .iter()
                    .map(|name| (name.clone(), place(name), false))
                    .collect()
            }
            _ => layout
                .iter()
                .map(|&(at, is_sparse)| (name_of(at), Some(at), is_sparse))
                .collect(),
        };
        let shown = |(name, column, is_sparse): (String, _, bool)| {
            let mut key = Vec::new();
            match &self.kind {
                Kind::Json(dialect) => dialect.write_key(name.as_bytes(), &mut key)?,
                Kind::Query(_) => output::write_json_key(&name, &mut key),
                Kind::Dsv(dialect) if let Fields::Named { separator, .. } = dialect.fields => {
                    dialect.write_text(name.as_bytes(), Some(separator), &mut key);
                    key.push(separator);
                }
                _ => {}
            }
            let omits_null = is_sparse || self.skips_nulls;
            Ok(Shown {
                name,
                column,
                omits_null,
                key,
            })
        };
        listed.into_iter().map(shown).collect()
    }

    fn header(&self) -> Vec<u8> {
        let mut header = Vec::new();
        if let Kind::Dsv(dialect) = &self.kind
            && let Fields::Positional {
                columns,
                has_header: true,
                ..
            } = &dialect.fields
        {
            crate::formats::view::write_separated(
                columns,
                &[dialect.field_separator],
                &mut header,
                |name, out| dialect.write_text(name.as_bytes(), None, out),
            );
            header.push(dialect.record_separator);
        }
        header
    }
}

impl Records {
    #[inline]
    fn write_controls(&self, origins: Origins<'_>, row: usize, out: &mut Vec<u8>) {
        let controls = self.controls;
        if controls == Controls::default() || matches!(self.format.kind, Kind::Dsv(_)) {
            return;
        }
        let (table, range, number) = origins.at(row);
        let last = row
            .checked_sub(1)
            .map(|before| origins.at(before))
            .or(self.last);
        let is_new_table = last.is_none_or(|last| last.0 != table);
        let is_new_range = is_new_table || last.is_some_and(|last| last.1 != range);
        let is_new_key = last.is_some() && origins.new_keys.is_some_and(|new| new.get_bit(row));
        let has_jumped = is_new_range || last.is_some_and(|last| last.2 + 1 != number);
        let records = [
            (
                controls.key_switch && is_new_key,
                "key_switch",
                Token::Bool(true),
            ),
            (
                controls.table_index && is_new_table,
                "table_index",
                Token::Int64(table.into()),
            ),
            (
                controls.range_index && is_new_range,
                "range_index",
                Token::Int64(range.into()),
            ),
            (
                controls.row_index && has_jumped,
                "row_index",
                Token::Int64(number as i64),
            ),
        ];
        for (_, name, value) in records.iter().filter(|record| record.0) {
            if let Kind::Yson(style) = self.format.kind {
                let mut writer = Writer::for_rows(out, style);
                writer.begin_attributes();
                writer.key(name.as_bytes());
                writer.scalar(value);
                writer.end_attributes();
                writer.entity();
                style.end_row(out);
            } else {
                out.extend_from_slice(br#"{"$attributes":{"#);
                output::write_json_key(name, out);
                json::Dialect::of(Strings::Utf8)
                    .write_scalar(value, out)
                    .ok();
                out.extend_from_slice(b"},\"$value\":null}\n");
            }
        }
    }

    #[inline]
    fn write_row(&self, table: u32, fields: &[Field], row: usize, out: &mut Vec<u8>) -> Result<()> {
        let (layout, modes) = (&self.layouts[table as usize], self.format.modes);
        let present = layout.iter().filter_map(|shown| {
            let view = &fields[shown.column?].view;
            (!(shown.omits_null && view.is_null(row))).then_some((shown, view))
        });
        match &self.format.kind {
            Kind::Dsv(dialect) => return self.write_dsv(dialect, table, fields, row, out),
            &Kind::Yson(style) => {
                let mut writer = Writer::for_rows(out, style);
                writer.begin_map();
                for (shown, view) in present {
                    writer.key(shown.name.as_bytes());
                    modes.write_value(view, row, &mut writer);
                }
                writer.end_map();
                style.end_row(out);
            }
            kind => {
                out.push(b'{');
                for (turn, (shown, view)) in present.enumerate() {
                    out.extend((turn > 0).then_some(b','));
                    out.extend_from_slice(&shown.key);
                    match (kind, view.token(row)) {
                        (Kind::Json(dialect), Some(scalar)) => dialect.write_scalar(&scalar, out),
                        (Kind::Json(dialect), None) => {
                            write_json(&as_yson(modes, view, row), *dialect, out)
                        }
                        _ => {
                            output::write_json(view, row, out);
                            Ok(())
                        }
                    }
                    .map_err(shown.blame())?;
                }
                out.extend_from_slice(b"}\n");
            }
        }
        Ok(())
    }

    fn write_dsv(
        &self,
        dialect: &dsv::Dialect,
        table: u32,
        fields: &[Field],
        row: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let (start, table_index) = (out.len(), self.controls.table_index.then_some(table));
        let mut count = 0;
        let mut begin_field = |text: &[u8], out: &mut Vec<u8>| {
            out.extend((count > 0).then_some(dialect.field_separator));
            out.extend_from_slice(text);
            count += 1;
        };
        match (&dialect.fields, table_index) {
            (
                Fields::Named {
                    line_prefix: Some(prefix),
                    ..
                },
                _,
            ) => begin_field(prefix.as_bytes(), out),
            (Fields::Positional { .. }, Some(index)) => {
                begin_field(index.to_string().as_bytes(), out)
            }
            _ => {}
        }
        for shown in &self.layouts[table as usize] {
            let yson;
            let scalar = match shown.column.map(|at| &fields[at].view) {
                None => Token::Entity,
                Some(view) if let Some(scalar) = view.token(row) => scalar,
                Some(view) => {
                    yson = as_yson(self.format.modes, view, row);
                    Parser::new(&yson).start_bare()?
                }
            };
            match (&scalar, &dialect.fields) {
                (Token::Entity, Fields::Named { .. }) => {}
                (Token::Entity, Fields::Positional { missing, .. }) => match missing {
                    Missing::Sentinel(sentinel) => begin_field(sentinel.as_bytes(), out),
                    Missing::SkipRow => {
                        out.truncate(start);
                        return Ok(());
                    }
                    Missing::Fail => {
                        let error = Diagnostic::invalid(format!("`{}` has no value", shown.name));
                        return Err(error.hint(
                            "the format's missing_value_mode may be skip_row or print_sentinel",
                        ));
                    }
                },
                _ => {
                    begin_field(&shown.key, out);
                    dialect.write_scalar(&scalar, out).map_err(shown.blame())?;
                }
            }
        }
        if let (
            Fields::Named {
                separator,
                table_index_column,
                ..
            },
            Some(index),
        ) = (&dialect.fields, table_index)
        {
            begin_field(
                format!("{table_index_column}{}{index}", char::from(*separator)).as_bytes(),
                out,
            );
        }
        out.push(dialect.record_separator);
        Ok(())
    }
}

impl Shown {
    fn blame(&self) -> impl Fn(Diagnostic) -> Diagnostic {
        |error| error.context(format_args!("column `{}`", self.name))
    }
}

fn as_yson(modes: Modes, view: &View, row: usize) -> Vec<u8> {
    let mut yson = Vec::new();
    modes.write_value(view, row, &mut Writer::new(&mut yson, Style::Binary));
    yson
}
