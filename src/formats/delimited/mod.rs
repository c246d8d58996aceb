//! Reads CSV and TSV files as tables.

mod dialect;
mod grid;
mod split;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::sync::Arc;

use dialect::Dialect;
use grid::{Grid, Padding, between_quotes, unquote};

use super::text::kinds::{Kind, Kinds};
use super::text::{
    self, Chunk, Fault, Field, Head, Reading, Shape, Sizes, Source, Survey, Syntax, declared,
    strings,
};
use super::{Encoder, Location, ReadOptions, Table, json};
use crate::columns::{Batch, Column};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result};

const LONGEST_HEADER: usize = 4 << 20;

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
    let (source, head, dialect) = detect(file, separator)?;
    text::open(source, &head, dialect, options, sizes)
}

fn detect(file: &Location, separator: Separator) -> Result<(Source, Head, Dialect)> {
    let (source, mut head) = Source::open(file, Sizes::USUAL.sample)?;
    let mut dialect = Dialect::detect(&head, separator);
    if let Ok(None) = dialect {
        head = source.head(LONGEST_HEADER)?;
        dialect = Dialect::detect(&head, separator);
    }
    match dialect.and_then(|dialect| dialect.ok_or_else(long_header)) {
        Ok(dialect) => Ok((source, head, dialect)),
        Err(fault) => Err(source.locate(fault, b'\n')),
    }
}

/// The columns of a file, as text, provided that rows can be added to it as we write them.
pub fn columns_to_extend(file: &Location, separator: Separator) -> Result<Vec<Member>> {
    let (
        _,
        _,
        Dialect {
            delimiters,
            padding,
            names,
            ..
        },
    ) = detect(file, separator)?;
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
    let detect = |head: &_| Dialect::detect(head, separator)?.ok_or_else(long_header);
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

    fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        self.delimiters.last_record_end(text)
    }

    fn survey(&self, chunk: Chunk) -> Result<Survey<Kinds>, Fault> {
        let grid = self.grid(chunk)?;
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
        Ok(Survey {
            rows: grid.rows(),
            breaks: grid.breaks(),
            columns: names.zip((0..self.names.len()).map(kinds_of)).collect(),
        })
    }

    fn decode(
        &self,
        chunk: Chunk,
        fields: &[Field<Kinds>],
        wanted: &[usize],
    ) -> Result<Batch, Fault> {
        let grid = self.grid(chunk)?;
        let column = |&column: &usize| {
            let decoded = match &fields[column].reading {
                Reading::Inferred(kinds) => {
                    let values = grid.cells(column).map(
                        #[inline(always)]
                        |cell| self.scalar(cell),
                    );
                    kinds
                        .best()
                        .decode(values, || strings(grid.cells(column), unquote))
                }
                Reading::Declared(ty) => self.declared(grid.cells(column), ty),
            };
            decoded.map_err(|value| Fault::misfit(chunk.text, value, &fields[column]))
        };
        Ok(Batch {
            rows: grid.rows(),
            columns: wanted.iter().map(column).collect::<Result<_, _>>()?,
        })
    }
}

impl Dialect {
    fn grid<'t>(&self, chunk: Chunk<'t>) -> Result<Grid<'t>, Fault> {
        Grid::new(chunk.text, self.delimiters, self.names.len(), self.padding)
    }

    /// Semicolons go with decimal commas and commas with decimal points. Under any separator,
    /// the less usual mark may also be one of thousands.
    fn possible_kinds(&self) -> Kinds {
        let with_points = Kinds::ALL.without(Kind::PointGrouped);
        match self.delimiters.separator {
            b';' => Kinds::ALL.without(Kind::CommaGrouped),
            b',' => with_points
                .without(Kind::CommaGrouped)
                .without(Kind::CommaDouble),
            _ => with_points,
        }
    }

    /// A cell as a number or date would be read from it: without quotes and surrounding blanks.
    #[inline(always)]
    fn scalar<'t>(&self, cell: &'t [u8]) -> Option<&'t [u8]> {
        if *cell.first()? > split::QUOTE && *cell.last()? > b' ' {
            return Some(cell);
        }
        Some(match between_quotes(cell).map(<[u8]>::trim_ascii) {
            Some([]) if !self.quotes_all => cell,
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
        let parse = declared::parser(item);
        let has_decimal_commas = self.delimiters.separator == b';'
            && (item.is_float() || matches!(item, Type::Decimal { .. }));
        let mut scratch = Vec::new();
        let value = |cell: &'t [u8]| {
            let value = match (unquote(cell, &mut scratch).trim_ascii(), &parse) {
                ([], _) => ty.is_nullable().then_some(Value::Null),
                (text, None) => json::parse_plain(text, ty),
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
