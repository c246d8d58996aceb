//! Turns the cells of a sheet into lines with commas, where quotes mark the cells of text.

use std::io::Write;

use super::formats::{NumberFormat, unescape};
use super::package::{Attributes, MOST_BYTES, Package, Sheet, Step, Workbook, damaged};
use super::{END_SERIAL, EPOCH_SERIAL, MARCH_1900_SERIAL, MOST_COLUMNS, MOST_ROWS};
use crate::formats::Note;
use crate::formats::output::count_of;
use crate::types::text::{write_double, write_padded};
use crate::{Diagnostic, Result, bail};

const MILLIS_PER_DAY: i64 = 86_400_000;

/// How many days later the count of old Macs starts.
const DAYS_TO_1904: i64 = 1462;

#[derive(Default)]
struct Cells {
    /// The cells of each row from its first value to its last, with commas between them.
    text: Vec<u8>,
    rows: Vec<Row>,
    /// Where the current cell is. Rows count from 1, and columns from 0.
    row: usize,
    column: Option<usize>,
    kind: String,
    style: usize,
    has_formula: bool,
    has_value: bool,
    uncomputed: u64,
}

struct Row {
    number: usize,
    columns: std::ops::Range<usize>,
    text: std::ops::Range<usize>,
}

pub fn to_text(
    package: &mut Package,
    workbook: &Workbook,
    sheet: &Sheet,
) -> Result<(Vec<u8>, Vec<Note>)> {
    let mut cells = Cells::default();
    package.walk(&sheet.part, |step| {
        match step {
            Step::Open("row", row) => {
                let number = row.get("r").and_then(|number| number.parse().ok());
                (cells.row, cells.column) = (number.unwrap_or(cells.row + 1), None);
                check_size(cells.row > MOST_ROWS)?;
            }
            Step::Open("c", cell) => cells.open(&cell)?,
            Step::Open("f", _) => cells.has_formula = true,
            Step::Open("v" | "is", _) => cells.has_value = true,
            Step::Close("c", value) => {
                cells.close(value, workbook)?;
                value.clear();
            }
            _ => {}
        }
        Ok(())
    })?;
    let uncomputed = (cells.uncomputed > 0).then(|| {
        let count = count_of(cells.uncomputed, "formula");
        let warning = Diagnostic::warning(format!("read {count} without a saved result as NULL"));
        Note::Doubt(
            None,
            warning.hint("a spreadsheet computes them when it saves the file"),
        )
    });
    Ok((cells.into_lines()?, Vec::from_iter(uncomputed)))
}

impl Cells {
    fn open(&mut self, cell: &Attributes) -> Result<()> {
        let stated = cell.get("r").map(|place| {
            let letters = place.bytes().take_while(u8::is_ascii_uppercase).take(4);
            letters.fold(0, |number, letter| number * 26 + usize::from(letter - b'@'))
        });
        let next = self.column.map_or(0, |column| column + 1);
        let column = stated.map_or(next, |number| number.saturating_sub(1));
        if column < next || self.rows.last().is_some_and(|last| last.number > self.row) {
            return Err(damaged("its cells are out of order"));
        }
        self.column = Some(column);
        self.kind = cell.get("t").unwrap_or_default();
        self.style = cell.get("s").and_then(|s| s.parse().ok()).unwrap_or(0);
        (self.has_formula, self.has_value) = (false, false);
        check_size(column >= MOST_COLUMNS || self.text.len() > MOST_BYTES)
    }

    fn close(&mut self, value: &str, workbook: &Workbook) -> Result<()> {
        let is_text = matches!(&*self.kind, "str" | "inlineStr");
        // A formula that gives "" is how a sheet leaves a cell blank.
        let is_blank = value.is_empty() && (self.has_formula || !self.has_value || !is_text);
        self.uncomputed += u64::from(is_blank && self.has_formula && !(is_text && self.has_value));
        let keeps_row = self.kind == "str" && !self.has_formula;
        if is_blank && !keeps_row {
            return Ok(());
        }
        let (column, start) = (self.column.unwrap_or(0), self.text.len());
        match self.rows.last_mut().filter(|row| row.number == self.row) {
            Some(row) if column < row.columns.end => return Err(damaged("a row occurs twice")),
            Some(row) => {
                let commas = column + 1 - std::mem::replace(&mut row.columns.end, column + 1);
                self.text.resize(start + commas, b',');
            }
            None => self.rows.push(Row {
                number: self.row,
                columns: column..column + 1,
                text: start..start,
            }),
        }
        let out = &mut self.text;
        match &*self.kind {
            _ if is_blank => {}
            "s" => {
                let text = value
                    .parse()
                    .ok()
                    .and_then(|at: usize| workbook.strings.get(at));
                write_text(
                    text.ok_or_else(|| damaged("a cell's text is missing"))?,
                    out,
                );
            }
            "b" => out.extend(if value == "0" { &b"false"[..] } else { b"true" }),
            // An error such as #N/A, or a date in ISO form.
            "e" | "d" if !value.contains([',', '"', '\n', '\r']) => out.extend(value.as_bytes()),
            "" | "n" => {
                let format = workbook.formats.get(self.style).copied();
                write_number(value.trim(), format, workbook, out)?;
            }
            _ => write_text(&unescape(value), out),
        }
        if let Some(row) = self.rows.last_mut() {
            row.text.end = self.text.len();
        }
        Ok(())
    }

    /// Pads the rows to the columns that are in use, and keeps each on the line of its number.
    fn into_lines(self) -> Result<Vec<u8>> {
        let columns = || self.rows.iter().map(|row| &row.columns);
        let first = columns().map(|used| used.start).min().unwrap_or(0);
        let end = columns().map(|used| used.end).max().unwrap_or(0);
        check_size(self.text.len() + self.rows.len() * (end - first) > MOST_BYTES)?;
        let (mut out, mut lines) = (Vec::new(), 0);
        for row in &self.rows {
            // Below the header of a single column, a blank line would be a NULL.
            if end - first > 1 || lines == 0 {
                out.resize(out.len() + row.number.saturating_sub(lines + 1), b'\n');
            }
            lines = row.number;
            out.resize(out.len() + row.columns.start - first, b',');
            out.extend_from_slice(&self.text[row.text.clone()]);
            out.resize(out.len() + end - row.columns.end, b',');
            out.push(b'\n');
        }
        Ok(out)
    }
}

fn check_size(is_too_large: bool) -> Result<()> {
    if is_too_large {
        let size = MOST_BYTES >> 30;
        bail!("a sheet is limited to {MOST_ROWS} rows, {MOST_COLUMNS} columns and {size} GiB");
    }
    Ok(())
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend(text.replace('"', "\"\"").as_bytes());
    out.push(b'"');
}

fn write_number(
    written: &str,
    format: Option<NumberFormat>,
    workbook: &Workbook,
    out: &mut Vec<u8>,
) -> Result<()> {
    let number = written.parse::<f64>();
    let number = number.map_err(|_| damaged("a cell of numbers holds something else"))?;
    let is_digits = written.bytes().all(|byte| byte.is_ascii_digit());
    let is_time = (0.0..END_SERIAL as f64).contains(&number);
    // A serial number is too coarse for anything finer.
    let millis = (number * MILLIS_PER_DAY as f64).round() as i64;
    match format.unwrap_or(NumberFormat::Number) {
        NumberFormat::Padded(width) if is_digits && written.len() < width => {
            write_text(&format!("{written:0>width$}"), out);
        }
        NumberFormat::Clock if is_time => write_clock(millis, out),
        format @ (NumberFormat::Date | NumberFormat::DateTime) if is_time => {
            let (serial, time) = (millis / MILLIS_PER_DAY, millis % MILLIS_PER_DAY);
            let days = match workbook.counts_from_1904 {
                true => serial + DAYS_TO_1904,
                false => serial + i64::from(serial < MARCH_1900_SERIAL),
            };
            let date = crate::types::calendar::Date::from_days((days - EPOCH_SERIAL) as i32);
            crate::types::text::write_date(date, out);
            if time != 0 || format == NumberFormat::DateTime {
                out.push(b'T');
                write_clock(time, out);
            }
        }
        _ if written.parse::<i128>().is_ok() => out.extend(written.as_bytes()),
        _ => write_double(number, out),
    }
    Ok(())
}

fn write_clock(millis: i64, out: &mut Vec<u8>) {
    let (hours, minutes, seconds) = (millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
    // Writing to memory cannot fail.
    _ = write!(out, "{hours:02}:{minutes:02}:{seconds:02}");
    if millis % 1000 != 0 {
        out.push(b'.');
        write_padded::<3>((millis % 1000) as u32, out);
    }
}
