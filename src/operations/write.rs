//! Replaces a table with the rows of an input.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::formats::delimited::{self, Separator};
use crate::formats::file::{self, EXACTLY, Format, Text};
use crate::formats::{Encoder, Location, Table, copy, json, yson};
use crate::storage::{TablePath, Tree, WriteMode};
use crate::types::Member;
use crate::{Diagnostic, Result, interrupt};

#[derive(Clone, Copy, Debug)]
pub enum InputFormat {
    Delimited(Separator),
    Json,
    Yson,
}

/// Writes in one transaction, and returns its warning if it has one.
///
/// Without `columns`, the types are inferred from all the rows.
pub fn write(
    tree: &Tree,
    path: &TablePath,
    format: InputFormat,
    columns: Option<&[Member]>,
    input: &mut dyn Read,
) -> Result<Option<Diagnostic>> {
    let replace = |columns: &[Member], fill: &mut dyn FnMut(&mut dyn Encoder) -> Result<()>| {
        let mut transaction = tree.begin()?;
        let planned = transaction.plan_write(path, WriteMode::Truncate, columns)?;
        let mut encoder = planned.start()?;
        fill(&mut *encoder)?;
        encoder.finish()?;
        // Ctrl-C also stops the program that feeds us, which looks like the end of the rows.
        interrupt::check()?;
        transaction.commit()
    };
    if let Some(columns) = columns {
        return replace(columns, &mut |out| format.stream(input, columns, out));
    }
    let spool = spool(input)?;
    let table = format.open(spool.path());
    let table = table.map_err(|error| renamed(&error, spool.path()))?;
    if table.columns().is_empty() {
        let error = Diagnostic::invalid("the input has no columns");
        return Err(error.hint("give them with --schema to write a table without rows"));
    }
    replace(table.columns(), &mut |out| copy(table.clone(), out))
}

impl InputFormat {
    fn stream(self, input: &mut dyn Read, columns: &[Member], out: &mut dyn Encoder) -> Result<()> {
        match self {
            Self::Delimited(separator) => delimited::stream(input, separator, columns, out),
            Self::Json => json::stream(input, columns, out),
            Self::Yson => yson::stream(input, columns, out),
        }
    }

    fn open(self, path: &Path) -> Result<Arc<dyn Table>> {
        let text = match self {
            Self::Delimited(separator) => Text::Delimited(separator),
            Self::Json => Text::Json,
            Self::Yson => Text::Yson,
        };
        file::open(&Location::new(path), Format::plain(text), &EXACTLY)
    }
}

/// Copies the input to a file, since inference reads it twice.
fn spool(input: &mut dyn Read) -> Result<tempfile::NamedTempFile> {
    let spool = tempfile::NamedTempFile::new();
    let copied = spool.and_then(|mut file| std::io::copy(input, &mut file).map(|_| file));
    interrupt::check()?;
    copied.map_err(|error| {
        Diagnostic::io(std::env::temp_dir(), error).context("cannot keep a copy of the input")
    })
}

/// The same error about the input rather than about its copy.
fn renamed(error: &Diagnostic, spool: &Path) -> Diagnostic {
    let Some(rest) = error.message().strip_prefix(&*spool.to_string_lossy()) else {
        return error.clone();
    };
    let renamed = Diagnostic::invalid(format!("the input{rest}"));
    error.hints().iter().fold(renamed, Diagnostic::hint)
}
