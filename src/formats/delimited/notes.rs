//! Says how a delimited file was read, and where that may not be what its writer meant.

use super::Origin;
use super::dialect::Dialect;
use super::grid::{Grid, unquote};
use super::layout::{is_value, is_year};
use crate::Diagnostic;
use crate::formats::output::count_of;
use crate::formats::text::kinds::{Kind, Kinds};
use crate::formats::text::{Field, Reading, Shape, Source, excerpt};
use crate::formats::{DateOrder, FileHints, Findings, Note};
use crate::types::Type;

/// What the first cell of a row of totals says, in lower case.
const TOTALS: [&str; 8] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "итого",
    "合计",
];

const SHEET_HINTS: [&str; 5] = ["header", "nulls", "sheet", "skip_footer", "skip_rows"];

struct Notes<'a> {
    dialect: &'a Dialect,
    source: &'a Source,
    list: Vec<Note>,
}

pub fn findings(dialect: &Dialect, source: &Source, fields: &[Field<Kinds>]) -> Findings {
    let Findings { widest, notes, .. } = source.findings(Type::String);
    let mut notes = Notes {
        dialect,
        source,
        list: [notes, dialect.evidence.notes.clone()].concat(),
    };
    notes.on_rows();
    notes.on_names(fields);
    let rows = &dialect.evidence.first_rows;
    let on_columns = |grid: &Grid| {
        for (column, field) in fields.iter().enumerate() {
            let values = grid.cells(column).filter_map(|cell| dialect.scalar(cell));
            notes.on_column(field, values);
        }
        Ok(())
    };
    // A fault in these rows has been reported by the survey.
    dialect.with_grid(rows, on_columns).ok();
    let hints = match dialect.origin {
        Origin::Sheet => SHEET_HINTS.to_vec(),
        Origin::Text(_) => {
            let names = FileHints::NAMES.iter().copied();
            names.filter(|name| *name != "sheet").collect()
        }
    };
    Findings {
        widest,
        hints,
        notes: notes.list,
    }
}

impl Notes<'_> {
    fn fact(&mut self, text: String) {
        self.list.push(Note::Fact(text));
    }

    fn doubt(&mut self, field: Option<&Field<Kinds>>, message: String, hint: &str) {
        let warning = Diagnostic::warning(message).context(self.source.path().display());
        let column = field.map(|field| field.name.clone());
        self.list.push(Note::Doubt(column, warning.hint(hint)));
    }

    fn on_rows(&mut self) {
        let Dialect {
            delimiters,
            evidence,
            hints,
            origin,
            ..
        } = self.dialect;
        if *origin != Origin::Sheet {
            let separator = delimiters.separator.escape_ascii();
            self.fact(format!("the separator is '{separator}'"));
        }
        if let lines @ 1.. = evidence.title_lines {
            let count = count_of(lines as u64, "line");
            let hint = format!("WITH skip_rows = {lines} confirms that, and 0 skips none");
            self.doubt(None, format!("skipped {count} above the header"), &hint);
        }
        if evidence.ends_with_bare_rows {
            let message = "skipped the rows that hold nothing but separators";
            let hint = "WITH blank_rows = 'skip' confirms that, and 'keep' reads them as NULLs";
            self.doubt(None, message.into(), hint);
        }
        let mut cells = evidence.last_line.split(|&b| b == delimiters.separator);
        let label = cells.find(|cell| !cell.is_empty()).unwrap_or_default();
        let label = excerpt(unquote(label, &mut Vec::new()));
        let word = label.trim().trim_end_matches(':').to_lowercase();
        let is_row = !evidence.first_rows.is_empty();
        if is_row && hints.skip_footer.is_none() && TOTALS.contains(&word.as_str()) {
            let message = format!("the last row starts with `{label}`, and is read like any other");
            let hint = "WITH skip_footer = 1 leaves out a row of totals, and 0 keeps it";
            self.doubt(None, message, hint);
        }
    }

    fn on_names(&mut self, fields: &[Field<Kinds>]) {
        let written = &self.dialect.evidence.written_names;
        // For each column that is not text, whether its name could be one of its values.
        let mut fits = Vec::new();
        for (position, (field, written)) in (1..).zip(fields.iter().zip(written)) {
            if field.name != *written {
                let name = &field.name;
                self.fact(match &**written {
                    "" => format!("column {position} has no name, and is called `{name}`"),
                    _ => format!("column {position} repeats `{written}`, and is called `{name}`"),
                });
            }
            let ty = field.to_type();
            if !written.is_empty() && !ty.required().is_text() && ty != Type::Null {
                let is_same_sort = ty.required().is_number() == written.parse::<f64>().is_ok();
                fits.push(is_value(written.as_bytes()) && is_same_sort);
            }
        }
        if self.dialect.hints.header.is_none() && !fits.is_empty() && !fits.contains(&false) {
            let message = "the first line is taken as the header, but looks like a row";
            let hint = "WITH header = false reads it as a row, and true confirms the header";
            self.doubt(None, message.into(), hint);
        }
    }

    fn on_column<'t>(&mut self, field: &Field<Kinds>, values: impl Iterator<Item = &'t [u8]>) {
        let (Reading::Inferred(kinds), name) = (&field.reading, &field.name) else {
            return;
        };
        let is_guessed_comma =
            self.dialect.delimiters.separator == b',' && self.dialect.hints.decimal.is_none();
        match (kinds.best(), kinds.orders.settled()) {
            (Kind::PointGrouped | Kind::CommaGrouped | Kind::Grouped, _) => {
                let message = format!(
                    "column `{name}` is read as text, since no value shows whether it has \
                     decimal marks or marks of thousands"
                );
                let hint = "WITH decimal = '.' or decimal = ',' reads numbers";
                self.doubt(Some(field), message, hint);
            }
            (Kind::CommaDouble, _) if is_guessed_comma => {
                let message = format!("column `{name}` is read as numbers with a decimal comma");
                let hint = "WITH decimal = ',' confirms that, and '.' keeps the text";
                self.doubt(Some(field), message, hint);
            }
            (Kind::CommaDouble | Kind::GroupedCommaDouble, _) => {
                self.fact(format!("column `{name}` has a decimal comma"));
            }
            (Kind::Date | Kind::Date32 | Kind::Timestamp | Kind::Timestamp64, order) => {
                let is_open = |value: &&[u8]| kinds.orders.leave_open(value);
                let first = match order {
                    Some(DateOrder::DayFirst) => "the day",
                    Some(DateOrder::MonthFirst) => "the month",
                    None if values.take(1).any(|value| is_open(&value)) => {
                        "either the day or the month"
                    }
                    None => return,
                };
                self.fact(format!("column `{name}` has {first} first"));
            }
            (Kind::Text, _) if let Some(odd) = odd_one_out(values) => {
                let odd = excerpt(unquote(odd, &mut Vec::new()));
                let message = format!("column `{name}` is read as text, because it holds `{odd}`");
                let hint = format!("WITH nulls = '{}' reads that as NULL", odd.escape_debug());
                self.doubt(Some(field), message, &hint);
            }
            _ => {}
        }
    }
}

/// The one word, such as `NA`, among values that are otherwise numbers or dates.
fn odd_one_out<'t>(values: impl Iterator<Item = &'t [u8]>) -> Option<&'t [u8]> {
    let (mut odd, mut kinds, mut others) = (None, Kinds::ALL, 0);
    for value in values {
        if is_value(value) || is_year(value) {
            kinds.narrow(value);
            others += 1;
        } else if *odd.get_or_insert(value) != value || value.iter().all(u8::is_ascii_digit) {
            return None;
        }
    }
    odd.filter(|_| others > 1 && !kinds.is_final())
}
