//! Tables that are one plain file: which format a name means, and how to read, write and extend it.

mod storable;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use storable::{DEEPEST_TYPE, check_storable};

use super::delimited::{self, Separator};
use super::{
    Compression, Encoder, FileHints, Inference, Location, ReadOptions, Table, arrow, copy, json,
    parquet, xlsx, yson,
};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Parquet,
    Arrow,
    Xlsx,
    Text(Text, Compression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    Delimited(Separator),
    JsonLines,
    Json,
    Yson,
}

const EXTENSIONS: [(&str, Format); 8] = [
    ("parquet", Format::Parquet),
    ("arrow", Format::Arrow),
    ("xlsx", Format::Xlsx),
    ("csv", Format::plain(Text::Delimited(Separator::Comma))),
    ("tsv", Format::plain(Text::Delimited(Separator::Tab))),
    ("jsonl", Format::plain(Text::JsonLines)),
    ("json", Format::plain(Text::Json)),
    ("yson", Format::plain(Text::Yson)),
];
const COMPRESSIONS: [(&str, Compression); 3] = [
    (".gz", Compression::Gzip),
    (".zst", Compression::Zstd),
    ("", Compression::None),
];

impl Format {
    pub const KNOWN: &str = "a table's file ends in .parquet, .arrow, .csv, .tsv, .jsonl, .json, \
        .yson or .xlsx, and a text file may add .gz or .zst";

    pub const fn plain(text: Text) -> Self {
        Self::Text(text, Compression::None)
    }

    /// Takes the extension off a file's name, if it is that of a table.
    pub fn split(name: &str) -> Option<(&str, Self)> {
        let strip =
            |&(suffix, compression): &(&str, _)| Some((name.strip_suffix(suffix)?, compression));
        let (name, compression) = COMPRESSIONS.iter().find_map(strip)?;
        let (stem, extension) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty())?;
        match EXTENSIONS
            .iter()
            .find(|known| known.0.eq_ignore_ascii_case(extension))?
            .1
        {
            Self::Text(text, _) => Some((stem, Self::Text(text, compression))),
            binary => (compression == Compression::None).then_some((stem, binary)),
        }
    }

    /// Whether a file states its types and the number of its rows.
    pub fn has_schema(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }

    /// Whether a file that was written can be continued with more rows.
    pub fn can_grow(self) -> bool {
        self != Self::Xlsx
    }

    /// The columns that rows added to a file must have: none where each row names its own.
    pub fn fixed_columns(self, file: &Location) -> Result<Vec<Member>> {
        match self {
            Self::Text(Text::Delimited(separator), _) => {
                delimited::columns_to_extend(file, separator)
            }
            Self::Text(..) => Ok(Vec::new()),
            Self::Xlsx => Err(Diagnostic::unsupported("adding rows to a workbook")
                .hint("INSERT INTO ... WITH TRUNCATE replaces the file, with all its sheets")),
            _ => Ok(open(file, self, &EXACTLY)?.columns().to_vec()),
        }
    }

    /// Whether rows that were made for `columns` can follow those of a file with `fixed` ones.
    pub fn accepts(self, fixed: &[Member], columns: &[Member]) -> bool {
        let same_names = || {
            fixed
                .iter()
                .map(|c| &c.name)
                .eq(columns.iter().map(|c| &c.name))
        };
        fixed.is_empty()
            || if self.has_schema() {
                fixed == columns
            } else {
                same_names()
            }
    }

    /// The columns to write `given` ones as, in a file that has `existing` ones. Text has no
    /// types of its own, so there they keep theirs.
    pub fn columns_to_append(self, existing: &[Member], given: &[Member]) -> Result<Vec<Member>> {
        let Self::Text(text, _) = self else {
            return Ok(existing.to_vec());
        };
        check_storable(given)?;
        if !matches!(text, Text::Delimited(_)) {
            return Ok(given.to_vec());
        }
        let mut given: indexmap::IndexMap<_, _> =
            given.iter().map(|c| (&c.name, c.ty.clone())).collect();
        let column = |Member { name, .. }: &Member| {
            let ty = given
                .swap_remove(name)
                .unwrap_or_else(|| Type::String.optional());
            Member::new(name.clone(), ty)
        };
        let columns = existing.iter().map(column).collect();
        if let Some((name, _)) = given.first() {
            bail!("its header has no column `{name}`");
        }
        Ok(columns)
    }
}

/// The extension, without the first dot.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plain, compression) = match *self {
            Self::Text(text, compression) => (Self::plain(text), compression),
            binary => (binary, Compression::None),
        };
        let extension = EXTENSIONS.iter().find(|known| known.1 == plain);
        let suffix = COMPRESSIONS.iter().find(|known| known.1 == compression);
        write!(
            f,
            "{}{}",
            extension.ok_or(fmt::Error)?.0,
            suffix.ok_or(fmt::Error)?.0
        )
    }
}

/// Reads a file with the types that hold for all of it.
pub const EXACTLY: ReadOptions = ReadOptions {
    inference: Inference::Full,
    declared: Vec::new(),
    hints: FileHints::NONE,
};

pub fn open(file: &Location, format: Format, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    match format {
        Format::Parquet => parquet::open(file, options),
        Format::Arrow => arrow::open(file, options),
        Format::Xlsx => xlsx::open(file, options),
        Format::Text(Text::Delimited(separator), _) => delimited::open(file, separator, options),
        Format::Text(Text::Json | Text::JsonLines, _) => json::open(file, options),
        Format::Text(Text::Yson, _) => yson::open(file, options),
    }
}

/// Starts a file that does not exist yet.
pub fn create(path: &Path, format: Format, columns: &[Member]) -> Result<Box<dyn Encoder>> {
    Ok(match format {
        Format::Parquet => Box::new(parquet::Writer::create(path, columns)?),
        Format::Arrow => Box::new(arrow::Writer::create(path, columns)?),
        Format::Xlsx => xlsx::create(path, columns)?,
        Format::Text(text, compression) => text::create(path, text, compression, columns)?,
    })
}

/// Writes a new file with the rows of `start`, which has the same format, and then of `tables`.
pub fn assemble(
    path: &Path,
    format: Format,
    columns: &[Member],
    start: Option<&Location>,
    tables: &[Arc<dyn Table>],
) -> Result<()> {
    if let Format::Text(text, compression) = format {
        return text::assemble(path, (text, compression), columns, start, tables);
    }
    let start = start.map(|file| open(file, format, &EXACTLY)).transpose()?;
    let mut out = create(path, format, columns)?;
    for table in start.iter().chain(tables) {
        if table.columns() != columns {
            bail!("the file's columns changed while the script was running");
        }
        copy(table.clone(), &mut *out)?;
    }
    out.finish()
}
