//! Reads CSV and TSV files as tables.

mod dialect;
mod grid;
mod layout;
mod notes;
mod split;
#[cfg(test)]
mod tests;
mod tidy;

use std::io::Read;
use std::sync::Arc;

use dialect::Dialect;
use grid::{Grid, Padding, between_quotes, unquote};
use split::{Delimiters, QUOTE};

use super::file::EXACTLY;
use super::text::Shape;
use super::text::kinds::{Kind, Kinds};
use super::text::{
    self, Chunk, Fault, Field, Head, Reading, Sizes, Source, Survey, Syntax, declared, excerpt,
    offset_in, regional, strings,
};
use super::{Encoder, Findings, Location, Note, ReadOptions, Table, json};
use crate::columns::{Batch, Column};
use crate::types::calendar::Temporal;
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result};

const LONGEST_HEADER: usize = 4 << 20;

/// How much of a file's end is looked at for a footer.
const TAIL_BYTES: usize = 4 << 10;

/// What a delimited text was made from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Text(Separator),
    /// A sheet of a workbook, with commas, and with quotes around exactly its cells of text.
    Sheet,
}

/// The separator that a file's extension implies. Its contents may show another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Separator {
    Comma,
    Tab,
}

impl Separator {
    pub fn byte(self) -> u8 {
        match self {
            Self::Comma => b',',
            Self::Tab => b'\t',
        }
    }
}

pub fn open(
    file: &Location,
    separator: Separator,
    options: &ReadOptions,
) -> Result<Arc<dyn Table>> {
    open_in(Sizes::USUAL, file, separator, options)
}

fn open_in(
    sizes: Sizes,
    file: &Location,
    separator: Separator,
    options: &ReadOptions,
) -> Result<Arc<dyn Table>> {
    let (source, head) = Source::open_as(file, Sizes::USUAL.sample, &options.hints)?;
    let (head, dialect) = detect(&source, head, Origin::Text(separator), options)?;
    text::open(source, &head, dialect, options, sizes)
}

/// Opens the text of a sheet, in which commas part the cells and quotes mark those of text.
pub(super) fn open_sheet(
    file: &Location,
    text: Vec<u8>,
    notes: Vec<Note>,
    options: &ReadOptions,
) -> Result<Arc<dyn Table>> {
    let (source, head) = Source::converted(file, text, Sizes::USUAL.sample, &options.hints)?;
    let (head, mut dialect) = detect(&source, head, Origin::Sheet, options)?;
    dialect.evidence.notes = notes;
    text::open(source, &head, dialect, options, Sizes::USUAL)
}

fn detect(
    source: &Source,
    mut head: Head,
    origin: Origin,
    options: &ReadOptions,
) -> Result<(Head, Dialect)> {
    let tail = source.tail(&head, TAIL_BYTES)?;
    let mut dialect = Dialect::detect(&head, &tail, origin, options);
    if let Ok(None) = dialect {
        head = source.head(LONGEST_HEADER)?;
        dialect = Dialect::detect(&head, &tail, origin, options);
    }
    match dialect.and_then(|dialect| dialect.ok_or_else(long_header)) {
        Ok(dialect) => Ok((head, dialect)),
        Err(fault) => Err(source.locate(fault, b'\n')),
    }
}

/// Whether a line holds separators and nothing else.
pub fn is_bare(line: &[u8], separator: u8) -> bool {
    !line.is_empty() && line.iter().all(|&byte| byte == separator)
}

/// The columns of a file, as text, provided that rows can be added to it as we write them.
pub fn columns_to_extend(file: &Location, separator: Separator) -> Result<Vec<Member>> {
    let (source, head) = Source::open(file, Sizes::USUAL.sample)?;
    let (
        _,
        Dialect {
            delimiters,
            padding,
            names,
            ..
        },
    ) = detect(&source, head, Origin::Text(separator), &EXACTLY)?;
    let is_ours = (delimiters.separator, delimiters.line_break) == (separator.byte(), b'\n');
    if !is_ours || (names.len() > 1 && matches!(padding, Padding::Space)) {
        let error =
            Diagnostic::unsupported("adding rows to a file that is delimited in another way");
        return Err(error.hint("rewrite the whole file, with INSERT INTO ... WITH TRUNCATE"));
    }
    let column = |name| Member::new(name, Type::String.optional());
    Ok(names.into_iter().map(column).collect())
}

/// Passes on the rows of `input`, which have the given columns, as they arrive.
pub fn stream(
    input: &mut dyn Read,
    separator: Separator,
    columns: &[Member],
    out: &mut dyn Encoder,
) -> Result<()> {
    // Nobody would hear of a title that was skipped.
    let mut options = EXACTLY;
    options.hints.skip_rows = Some(0);
    let detect = |head: &_| {
        Dialect::detect(head, &[], Origin::Text(separator), &options)?.ok_or_else(long_header)
    };
    text::stream(input, detect, columns, out)
}

fn long_header() -> Fault {
    let message = format!("the header is longer than {} MiB", LONGEST_HEADER >> 20);
    Fault::new(0, message).hint("a quote may have been left open")
}

impl Syntax for Dialect {
    type Shape = Kinds;

    fn body_start(&self) -> usize {
        self.body_start
    }

    fn header(&self) -> Option<&[Arc<str>]> {
        Some(&self.names)
    }

    fn line_break(&self) -> u8 {
        self.delimiters.line_break
    }

    fn spare_columns(&self) -> usize {
        self.spare_columns
    }

    fn findings(&self, source: &Source, fields: &[Field<Kinds>]) -> Findings {
        notes::findings(self, source, fields)
    }

    fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        self.record_end(text)
    }

    fn survey(&self, chunk: Chunk) -> Result<Survey<Kinds>, Fault> {
        self.with_grid(chunk.text, |grid| {
            let kinds_of = |column| {
                let mut kinds = self.possible_kinds();
                for value in grid.cells(column).filter_map(|cell| self.scalar(cell)) {
                    kinds.narrow(value);
                    if kinds.is_final() {
                        break;
                    }
                }
                kinds
            };
            let names = self.names.iter().cloned();
            // The rows that were left out may hold line breaks too.
            let breaks = self
                .tidier
                .as_ref()
                .map_or(grid.breaks(), |_| text::Breaks::Anywhere);
            Ok(Survey {
                rows: grid.rows(),
                breaks,
                columns: names.zip((0..self.names.len()).map(kinds_of)).collect(),
            })
        })
    }

    fn decode(
        &self,
        chunk: Chunk,
        fields: &[Field<Kinds>],
        wanted: &[usize],
    ) -> Result<Batch, Fault> {
        self.with_grid(chunk.text, |grid| {
            let mut left_out = (fields.len()..self.names.len()).flat_map(|at| grid.cells(at));
            if let Some(cell) = left_out.find(|cell| !cell.is_empty()) {
                return Err(Fault::new(
                    offset_in(grid.text, cell),
                    "a cell is beyond the last column",
                ));
            }
            let column = |&column: &usize| {
                let decoded = match &fields[column].reading {
                    Reading::Inferred(kinds) => {
                        let values = grid.cells(column).map(
                            #[inline(always)]
                            |cell| self.scalar(cell),
                        );
                        kinds.decode(values, || strings(grid.cells(column), unquote))
                    }
                    Reading::Declared(ty) => self.declared(grid.cells(column), ty),
                };
                decoded.map_err(|value| self.misfit(grid.text, value, &fields[column]))
            };
            Ok(Batch {
                rows: grid.rows(),
                columns: wanted.iter().map(column).collect::<Result<_, _>>()?,
            })
        })
    }
}

impl Dialect {
    fn with_grid<T>(
        &self,
        text: &[u8],
        read: impl FnOnce(&Grid) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (delimiters, width) = (
            Delimiters {
                quote: QUOTE,
                ..self.delimiters
            },
            self.names.len(),
        );
        let tidied = self
            .tidier
            .as_ref()
            .map(|tidier| tidier.rewrite(text, width))
            .transpose()?;
        let text = tidied.as_ref().map_or(text, |tidied| &tidied.text);
        let outcome = Grid::new(text, delimiters, width, self.padding).and_then(|grid| read(&grid));
        outcome.map_err(|fault| {
            tidied
                .iter()
                .fold(fault, |fault, tidied| tidied.restore(fault))
        })
    }

    fn record_end(&self, text: &[u8]) -> Option<usize> {
        match &self.tidier {
            Some(tidier) => self
                .delimiters
                .last_record_end(&tidier.with_doubled_quotes(text)),
            None => self.delimiters.last_record_end(text),
        }
    }

    fn misfit(&self, text: &[u8], value: &[u8], field: &Field<Kinds>) -> Fault {
        let is_time = Temporal::of(field.to_type().required()).is_some();
        let date = between_quotes(value).unwrap_or(value).trim_ascii();
        if !is_time || !self.possible_kinds().orders.leave_open(date) {
            return Fault::misfit(text, value, field);
        }
        let (name, date) = (&field.name, excerpt(date));
        let message = format!(
            "the date `{date}` in column `{name}` is ambiguous: nothing shows whether the day or the month comes first"
        );
        Fault::new(offset_in(text, value), message)
            .hint("say WITH date_order = 'dmy' or WITH date_order = 'mdy'")
            .hint(format!(
                "WITH COLUMNS Struct<`{name}`: String?> keeps the text"
            ))
    }

    /// Semicolons go with decimal commas, and other separators with decimal points. The less
    /// usual mark may also be one of thousands.
    fn possible_kinds(&self) -> Kinds {
        use Kind::*;
        let certain = Kinds::ALL.without(&[Code, PointGrouped, CommaGrouped, Grouped]);
        let kinds = match (self.hints.decimal, self.delimiters.separator) {
            (Some(b'.'), _) => certain.without(&[CommaDouble, GroupedCommaDouble]),
            (Some(_), _) => certain.without(&[Double, GroupedDouble]),
            (None, b';') => Kinds::ALL.without(&[CommaGrouped]),
            (None, _) => Kinds::ALL.without(&[PointGrouped]),
        };
        self.hints
            .date_order
            .map_or(kinds, |order| kinds.in_order(order))
    }

    /// A cell as a number or date would be read from it: without quotes and surrounding blanks.
    #[inline(always)]
    fn scalar<'t>(&self, cell: &'t [u8]) -> Option<&'t [u8]> {
        if *cell.first()? > QUOTE && *cell.last()? > b' ' {
            return Some(cell);
        }
        Some(match between_quotes(cell).map(<[u8]>::trim_ascii) {
            Some([]) if !self.quotes_all => cell,
            Some(_) if self.origin == Origin::Sheet => cell,
            Some(inner) => inner,
            None => cell.trim_ascii(),
        })
    }

    /// Decodes cells as a given type, or gives the first that is not of it.
    fn declared<'t>(
        &self,
        cells: impl ExactSizeIterator<Item = &'t [u8]>,
        ty: &Type,
    ) -> Result<Column, &'t [u8]> {
        let item = ty.required();
        if item.is_text() {
            let texts = strings(cells, unquote);
            let valid = texts.validity().filter(|_| ty.is_optional()).cloned();
            return Ok(texts.with_validity(valid));
        }
        let parse = declared::parser_in(item, self.possible_kinds().orders);
        let has_fraction = item.is_float() || matches!(item, Type::Decimal { .. });
        let point = self
            .hints
            .decimal
            .filter(|_| has_fraction || item.is_integer());
        let has_decimal_commas = self.delimiters.separator == b';' && has_fraction;
        let mut scratch = Vec::new();
        let value = |cell: &'t [u8]| {
            let value = match (unquote(cell, &mut scratch).trim_ascii(), &parse) {
                ([], _) => ty.is_nullable().then_some(Value::Null),
                (text, None) => json::parse_plain(text, ty),
                (text, Some(parse)) if let Some(point) = point => {
                    regional::plain_number(text, point).and_then(|plain| parse(&plain))
                }
                (text, Some(parse)) if has_decimal_commas => {
                    parse(&bstr::ByteSlice::replace(text, ",", "."))
                }
                (text, Some(parse)) => parse(text),
            };
            value.ok_or(cell)
        };
        let values: Vec<_> = cells.map(value).collect::<Result<_, _>>()?;
        Ok(Column::from_values(ty, &values))
    }
}
