//! Writes rows as text, for results and for exported files.

mod delimited;
mod json;
mod listing;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod yql_json;

use std::io::Write;

pub use json::{
    write_key as write_json_key, write_plain_string as write_plain_json_string,
    write_string as write_json_string, write_value as write_json,
};
pub use stream::{RowSink, Sink};
pub use table::{
    STANDARD_WIDTH, Screen, Shown, count_of, glimpse, is_numeric, preview, terminal_width,
};

use super::Encoder;
use super::delimited::Separator;
use super::file::Text;
use super::yson::{self, Style};
use crate::types::Member;
pub(super) use stream::Notation;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Vertical,
    Markdown,
    Csv,
    Tsv,
    Json,
    Jsonl,
    #[value(alias = "<format=text>yson")]
    Yson,
    #[value(name = "<format=binary>yson", hide = true)]
    BinaryYson,
    #[value(name = "<format=pretty>yson", hide = true)]
    PrettyYson,
    YqlJson,
}

impl Format {
    /// Whether titles and blank lines may stand between results.
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Table | Self::Vertical | Self::Markdown)
    }
}

/// Starts a document with every row in it. Nothing is written before the first row or the end.
///
/// A large batch is encoded on rayon's pool, so a task of that pool must not write one while it
/// holds a lock that other tasks take.
pub fn encoder(format: Format, out: Box<dyn Write + Send>, columns: &[Member]) -> Box<dyn Encoder> {
    match format {
        Format::Table => table::blocks(out, columns),
        Format::Vertical => stream::encoder(listing::Vertical::new(columns), out, columns),
        Format::Markdown => stream::encoder(listing::Markdown, out, columns),
        Format::Csv => stream::encoder(delimited::Delimited::<b','>, out, columns),
        Format::Tsv => stream::encoder(delimited::Delimited::<b'\t'>, out, columns),
        Format::Json => stream::encoder(json::Array(json::Lines::new(columns)), out, columns),
        Format::Jsonl => stream::encoder(json::Lines::new(columns), out, columns),
        Format::Yson => stream::encoder(yson::Rows(Style::Text), out, columns),
        Format::BinaryYson => stream::encoder(yson::Rows(Style::Binary), out, columns),
        Format::PrettyYson => stream::encoder(yson::Rows(Style::Pretty), out, columns),
        Format::YqlJson => stream::encoder(yql_json::YqlJson, out, columns),
    }
}

/// Goes on with a file that has its header and `rows` rows. The document stays open unless the
/// encoder is finished.
pub(super) fn continuation(
    text: Text,
    out: Box<dyn Write + Send>,
    columns: &[Member],
    rows: u64,
) -> Box<dyn Encoder> {
    use stream::continuation;
    match text {
        Text::Delimited(Separator::Comma) => {
            continuation(delimited::Delimited::<b','>, out, columns, rows)
        }
        Text::Delimited(Separator::Tab) => {
            continuation(delimited::Delimited::<b'\t'>, out, columns, rows)
        }
        Text::Json => continuation(json::Array(json::Lines::new(columns)), out, columns, rows),
        Text::JsonLines => continuation(json::Lines::new(columns), out, columns, rows),
        Text::Yson => continuation(yson::Rows(Style::Text), out, columns, rows),
    }
}
