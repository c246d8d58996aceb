//! Reads one sheet of an Excel workbook as a table, and writes a table as a workbook.
//!
//! A sheet is turned into delimited text, so that titles, names and types are found as for CSV.

mod formats;
mod package;
mod sheet;
mod writer;

use std::sync::Arc;

pub use writer::create;

use super::{Location, Note, ReadOptions, Table, delimited};
use crate::{Diagnostic, Result, bail};
use package::Package;

/// The limits of a sheet.
const MOST_ROWS: usize = 1 << 20;
const MOST_COLUMNS: usize = 1 << 14;

/// The serial number of 1970-01-01, in the usual count from the end of 1899.
const EPOCH_SERIAL: i64 = 25_569;

/// Serial numbers before this are off by one, since Excel counts a 29 February 1900.
const MARCH_1900_SERIAL: i64 = 61;

/// The serial number of the first day of the year 10000.
const END_SERIAL: i64 = 2_958_466;

pub fn open(file: &Location, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    let path = file.path().display();
    let (text, mut notes) = read(file, options).map_err(|error| match error.kind() {
        crate::syntax::Kind::Invalid => error.context(&path),
        _ => error,
    })?;
    for note in &mut notes {
        if let Note::Doubt(_, warning) = note {
            *warning = warning.clone().context(&path);
        }
    }
    delimited::open_sheet(file, text, notes, options)
}

fn read(file: &Location, options: &ReadOptions) -> Result<(Vec<u8>, Vec<Note>)> {
    let (file, stamp) = file.open()?;
    if stamp.size == 0 {
        return Ok(Default::default());
    }
    let mut package = Package::new(file)?;
    let workbook = package.workbook()?;
    let visible = || workbook.sheets.iter().filter(|sheet| sheet.is_visible);
    let others = |name: &str| {
        let others = visible().filter(|sheet| sheet.name != name);
        Vec::from_iter(others.map(|sheet| format!("'{}'", sheet.name))).join(", ")
    };
    let sheet = match &options.hints.sheet {
        Some(name) => match workbook.sheets.iter().find(|sheet| sheet.name == *name) {
            Some(sheet) => sheet,
            None => bail!("there is no sheet '{name}', only {}", others(name)),
        },
        None => (visible().next()).ok_or_else(|| Diagnostic::invalid("no sheet is visible"))?,
    };
    let (text, mut notes) = sheet::to_text(&mut package, &workbook, sheet)?;
    let (name, others) = (&sheet.name, others(&sheet.name));
    notes.push(match options.hints.sheet.is_some() || others.is_empty() {
        true => Note::Fact(format!("the sheet is '{name}'")),
        false => {
            let warning = Diagnostic::warning(format!("read the sheet '{name}', not {others}"));
            Note::Doubt(
                None,
                warning.hint("WITH sheet = '...' names the one to read"),
            )
        }
    });
    Ok((text, notes))
}
