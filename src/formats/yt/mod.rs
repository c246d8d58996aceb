//! Rows in pipes as YTsaurus has them: formats with attributes, control records and schemas.

mod dsv;
mod input;
mod json;
mod output;
mod rows;
pub mod schema;

pub use input::{Outputs, Reader};

pub use output::{Controls, Layout, Origins, RowWriter};
pub use rows::{Conversions, RowType, Rows};

use super::json::Strings;
use super::output::Format as QueryFormat;
use super::yson::{Modes, Node, Options, Style};
use crate::{Diagnostic, Result};

const NAMES: &[&str] = &[
    "yson",
    "json",
    "jsonl",
    "dsv",
    "schemaful_dsv",
    "arrow",
    "csv",
    "tsv",
];

/// A format with its attributes, such as `<format=text>yson`.
#[derive(Clone, Debug)]
pub struct Format {
    kind: Kind,
    modes: Modes,
    skips_nulls: bool,
    /// The format's own `enable_table_index`.
    table_index: Option<bool>,
    pub conversions: Conversions,
}

#[derive(Clone, Debug)]
enum Kind {
    Yson(Style),
    Json(json::Dialect),
    Dsv(dsv::Dialect),
    Arrow(super::arrow::Texts),
    /// One that queries print.
    Query(QueryFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    Json,
    WithHeader,
}

impl Default for Format {
    fn default() -> Self {
        Self::plain(Kind::Query(QueryFormat::Jsonl))
    }
}

impl Format {
    pub fn parse(text: &str) -> Result<Self> {
        let node = Node::parse(text.as_bytes()).map_err(Diagnostic::from);
        node.and_then(Self::of)
            .map_err(|error| error.context(format_args!("the format `{text}`")))
    }

    pub fn of(node: Node) -> Result<Self> {
        let (attributes, name) = node.split();
        let name = name.into_string()?;
        Options::read(Node::Map(attributes), |options| {
            let kind = Kind::read(&name, options)?;
            if let Kind::Arrow(_) | Kind::Query(_) = kind {
                return Ok(Self::plain(kind));
            }
            Ok(Self {
                modes: Modes::read(options)?,
                skips_nulls: !matches!(kind, Kind::Dsv(_)) && options.is_on("skip_null_values")?,
                table_index: options.flag("enable_table_index")?,
                conversions: Conversions::read(options)?,
                kind,
            })
        })
    }

    /// Whether rows say which table they are from. `wanted` is what the spec states, if anything,
    /// and `usual` what holds otherwise.
    pub fn shows_table_index(&self, wanted: Option<bool>, usual: bool) -> bool {
        match self.kind {
            Kind::Dsv(_) => self.table_index == Some(true) && wanted.unwrap_or(usual),
            _ if self.table_index == Some(false) => false,
            _ => wanted
                .or(self.table_index)
                .unwrap_or(usual && self.has_control_records()),
        }
    }

    /// Whether the types of a table without a schema are guessed from its text, so that all of it
    /// has to be seen at once.
    pub fn guessed_from_lines(&self) -> Option<Lines> {
        match self.kind {
            Kind::Query(QueryFormat::Jsonl) => Some(Lines::Json),
            Kind::Query(QueryFormat::Csv | QueryFormat::Tsv) => Some(Lines::WithHeader),
            _ => None,
        }
    }

    /// Whether all rows that are read for one table come with the same columns.
    pub fn has_one_row_type(&self) -> bool {
        matches!(self.kind, Kind::Arrow(_) | Kind::Query(_))
    }

    /// One value, such as an attribute, and a line break after any text.
    pub fn spell(&self, node: &Node) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        match self.kind {
            Kind::Yson(Style::Binary) => return Ok(node.to_yson(Style::Binary)),
            Kind::Yson(style) => text = node.to_yson(style),
            _ => super::yson::write_json(
                &node.to_yson(Style::Binary),
                self.json_dialect()?,
                &mut text,
            )?,
        }
        text.push(b'\n');
        Ok(text)
    }

    /// Reads one value.
    pub fn value(&self, text: &[u8]) -> Result<Node> {
        if let Kind::Yson(_) = self.kind {
            return Ok(Node::parse(text)?);
        }
        let mut yson = Vec::new();
        super::json::convert_rows(text, self.json_dialect()?.strings, &mut yson)
            .map_err(|(_, fault)| fault.into_error())?;
        Ok(Node::parse(yson.trim_suffix(b";"))?)
    }

    fn json_dialect(&self) -> Result<json::Dialect> {
        match self.kind {
            Kind::Json(dialect) => Ok(dialect),
            Kind::Query(QueryFormat::Jsonl) => Ok(json::Dialect::of(Strings::Utf8)),
            _ => Err(Diagnostic::invalid(
                "a single value takes the format yson, json or jsonl",
            )),
        }
    }

    fn has_control_records(&self) -> bool {
        matches!(
            self.kind,
            Kind::Yson(_) | Kind::Json(_) | Kind::Query(QueryFormat::Jsonl)
        )
    }

    fn plain(kind: Kind) -> Self {
        Self {
            kind,
            modes: Modes::default(),
            skips_nulls: false,
            table_index: None,
            conversions: Conversions::default(),
        }
    }
}

impl Kind {
    fn read(name: &str, options: &mut Options) -> Result<Self> {
        use super::arrow::Texts;
        let styles = [
            ("binary", Style::Binary),
            ("text", Style::Text),
            ("pretty", Style::Pretty),
        ];
        Ok(match name {
            "yson" => Self::Yson(options.choice("format", &styles)?),
            "json" => Self::Json(json::Dialect::read(options)?),
            "dsv" => Self::Dsv(dsv::Dialect::named(options)?),
            "schemaful_dsv" => Self::Dsv(dsv::Dialect::positional(options)?),
            "arrow" => Self::Arrow(options.choice(
                "strings",
                &[("text", Texts::Utf8IfPossible), ("binary", Texts::Binary)],
            )?),
            "skiff" | "yamr" | "yamred_dsv" | "protobuf" | "web_json" => {
                return Err(Diagnostic::unsupported(name));
            }
            _ => Self::Query(clap::ValueEnum::from_str(name, false).map_err(|_| {
                Diagnostic::invalid("there is no such format").suggest(name, NAMES)
            })?),
        })
    }
}
