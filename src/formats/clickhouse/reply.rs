//! Reads a script's rows from a pipe, never waiting for more than was asked for.

use std::io::Read;

use super::parse::{Parser, is_null, member, text_of};
use super::spell::Style;
use super::{Format, Syntax, WireColumn, WireType, binary};
use crate::columns::{Batch, BytesBuilder, Column};
use crate::formats::text::{LONGEST_RECORD, excerpt};
use crate::formats::yt::{Conversions, RowType, Rows};
use crate::formats::{arrow, json};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result, bail};

const READ_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// As many as come before the end, if those are fewer.
    Rows(usize),
    /// Whatever has come, which is at least one row unless the pipe has ended.
    Some,
}

pub struct Replies<R> {
    pub input: R,
    format: Format,
    buffer: Vec<u8>,
    /// How much of the buffer has been read into.
    filled: usize,
    has_ended: bool,
    /// Of this document.
    headers_left: usize,
    rows_read: usize,
}

impl<R: Read> Replies<R> {
    pub fn new(input: R, format: Format) -> Self {
        Self {
            input,
            format,
            buffer: Vec::new(),
            filled: 0,
            has_ended: false,
            headers_left: format.header_lines,
            rows_read: 0,
        }
    }

    /// Starts the next reply of a script that gives several.
    pub fn restart(&mut self) {
        (self.headers_left, self.rows_read) = (self.format.header_lines, 0);
    }

    /// Whether anything has been received and not yet taken.
    pub fn has_leftover(&self) -> bool {
        let mut rest = &self.buffer[..self.filled];
        if self.format.syntax == Syntax::Lines(Style::Json) {
            rest = rest.trim_ascii();
        }
        !rest.is_empty()
    }

    /// Takes a first line that is a count of rows, if there is one.
    pub fn count(&mut self) -> Result<Option<usize>> {
        while self.buffer[..self.filled].iter().all(u8::is_ascii_digit) && !self.has_ended {
            self.fill()?;
        }
        let text = &self.buffer[..self.filled];
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let count = str::from_utf8(&text[..digits])
            .ok()
            .and_then(|digits| digits.parse().ok());
        Ok(count
            .filter(|_| text.get(digits) == Some(&b'\n'))
            .inspect(|_| self.consume(digits + 1)))
    }

    /// Reads rows of these columns. They may leave out exactly the first `optional` ones, which
    /// the batch then lacks too.
    pub fn next(
        &mut self,
        wanted: Wanted,
        columns: &[WireColumn],
        optional: usize,
    ) -> Result<Batch> {
        let batch = match self.format.syntax {
            Syntax::Lines(style) => self.lines(wanted, style, columns, optional),
            Syntax::RowBinary => self.binary(wanted, columns),
            Syntax::ArrowStream => self.arrow(wanted, columns, optional),
        };
        batch.inspect(|batch| self.rows_read += batch.rows)
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Waits for more of the reply.
    pub fn fill(&mut self) -> Result<()> {
        if self.buffer.len() < self.filled + READ_BYTES {
            self.buffer.resize(2 * self.filled + READ_BYTES, 0);
        }
        let read = self.input.read(&mut self.buffer[self.filled..]);
        let read = read.map_err(|error| Diagnostic::io("cannot read the reply", error))?;
        (self.filled, self.has_ended) = (self.filled + read, read == 0);
        Ok(())
    }

    fn consume(&mut self, length: usize) {
        self.buffer.copy_within(length..self.filled, 0);
        self.filled -= length;
    }

    fn is_satisfied(&self, wanted: Wanted, rows: usize, taken: usize) -> Result<bool> {
        if self.filled - taken > LONGEST_RECORD {
            bail!(
                "a row of the reply is longer than {} MB",
                LONGEST_RECORD >> 20
            );
        }
        Ok(self.has_ended || wanted == Wanted::Rows(rows) || (wanted == Wanted::Some && rows > 0))
    }

    fn lines(
        &mut self,
        wanted: Wanted,
        style: Style,
        columns: &[WireColumn],
        optional: usize,
    ) -> Result<Batch> {
        let (mut records, mut taken, mut searched) = (Vec::new(), 0, 0);
        loop {
            let text = &self.buffer[..self.filled];
            // A record ends with one of these, so without one nothing is searched again.
            let may_end =
                self.has_ended || memchr::memchr2(b'\n', b'}', &text[searched..]).is_some();
            while may_end
                && (wanted != Wanted::Rows(records.len()) || self.headers_left > 0)
                && let Some((record, length)) = next_record(&text[taken..], style, self.has_ended)
            {
                match self.headers_left.checked_sub(1) {
                    Some(left) => {
                        self.headers_left = check_header(
                            &text[taken..][record],
                            left + 1 == self.format.header_lines,
                            style,
                            columns,
                        )
                        .map(|()| left)?
                    }
                    None => records.push(taken + record.start..taken + record.end),
                }
                taken += length;
            }
            if self.is_satisfied(wanted, records.len(), taken)?
                && (self.headers_left == 0 || self.has_ended)
            {
                break;
            }
            searched = self.filled;
            self.fill()?;
        }
        if style == Style::Json {
            taken += self.buffer[taken..self.filled]
                .iter()
                .take_while(|byte| is_between_objects(byte))
                .count();
        }
        let records: Vec<_> = records
            .into_iter()
            .map(|record| &self.buffer[record])
            .collect();
        let batch = decode(&records, style, columns, optional).map_err(|(row, error)| {
            error.context(format_args!(
                "row {} of the reply",
                self.rows_read + row + 1
            ))
        });
        self.consume(taken);
        batch
    }

    fn binary(&mut self, wanted: Wanted, columns: &[WireColumn]) -> Result<Batch> {
        let (mut rows, mut taken) = (Vec::new(), 0);
        loop {
            while wanted != Wanted::Rows(rows.len()) && taken < self.filled {
                let mut rest = &self.buffer[taken..self.filled];
                match columns
                    .iter()
                    .map(|column| binary::read(&column.ty, &mut rest))
                    .collect::<Result<Vec<_>, _>>()
                {
                    Ok(row) => rows.push(row),
                    Err(binary::Stop::CutShort) if !self.has_ended => break,
                    Err(_) => bail!(
                        "row {} of the reply is cut short, or not of its types",
                        self.rows_read + rows.len() + 1
                    ),
                }
                taken = self.filled - rest.len();
            }
            if self.is_satisfied(wanted, rows.len(), taken)? {
                break;
            }
            self.fill()?;
        }
        self.consume(taken);
        let column = |(at, column): (usize, &WireColumn)| {
            Column::from_values(&column.ty.to_type(), rows.iter().map(|row| &row[at]))
        };
        Ok(Batch {
            rows: rows.len(),
            columns: columns.iter().enumerate().map(column).collect(),
        })
    }

    fn arrow(&mut self, wanted: Wanted, columns: &[WireColumn], optional: usize) -> Result<Batch> {
        let length = loop {
            match arrow::stream_length(&self.buffer[..self.filled]) {
                Some(length) => break length,
                None if self.has_ended => break self.filled,
                None => self.fill()?,
            }
        };
        let mut members: Vec<_> = columns
            .iter()
            .map(|column| Member::new(&*column.name, column.ty.to_type()))
            .collect();
        if length == 0 {
            return Ok(Batch::empty(members.iter().map(|member| &member.ty)));
        }
        let (mut own, batch) = arrow::read_stream(&self.buffer[..length])
            .map_err(|error| error.context("the reply"))?;
        self.consume(length);
        if batch.rows == 0 && wanted == Wanted::Some {
            return self.arrow(wanted, columns, optional);
        }
        if own.len() + optional == members.len() {
            members.drain(..optional);
        }
        if own.len() == members.len()
            && !own
                .iter()
                .all(|own| members.iter().any(|member| member.name == own.name))
        {
            own.iter_mut()
                .zip(&members)
                .for_each(|(own, member)| own.name = member.name.clone());
        }
        let rows = Rows {
            ty: RowType::dense(&own).into(),
            batch,
        };
        rows.fitted(&members, Conversions::default())
            .map_err(|error| error.context("the reply"))
    }
}

fn is_between_objects(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b",[]".contains(byte)
}

/// Where the first whole record is, and how far the next one is from the start.
#[inline]
fn next_record(
    text: &[u8],
    style: Style,
    is_last: bool,
) -> Option<(std::ops::Range<usize>, usize)> {
    let (mut start, mut is_quoted) = (0, false);
    let end = match style {
        Style::Json => {
            start = text.iter().position(|byte| !is_between_objects(byte))?;
            match json::first_value_end(&text[start..]) {
                Some(length) => return Some((start..start + length, start + length)),
                None => None,
            }
        }
        Style::Csv => memchr::memchr2_iter(b'"', b'\n', text).find(|&at| {
            is_quoted ^= text[at] == b'"';
            text[at] == b'\n' && !is_quoted
        }),
        _ => memchr::memchr(b'\n', text),
    };
    match end {
        Some(end) => Some((0..end, end + 1)),
        None => (is_last && !text.is_empty()).then_some((start..text.len(), text.len())),
    }
}

fn fields_of(record: &[u8], style: Style) -> impl Iterator<Item = &[u8]> {
    let (separator, mut is_quoted) = (style.separator(), false);
    record.split(move |&byte| {
        is_quoted ^= byte == b'"' && style == Style::Csv;
        byte == separator && !is_quoted
    })
}

/// Fields go by position, so a header that has the names in another order must not pass.
fn check_header(line: &[u8], has_names: bool, style: Style, columns: &[WireColumn]) -> Result<()> {
    let place = |field| {
        columns
            .iter()
            .position(|column| column.name.as_bytes() == &*text_of(field, style))
    };
    match !has_names || fields_of(line, style).filter_map(place).is_sorted() {
        true => Ok(()),
        false => bail!(
            "the reply has its columns in another order: `{}`",
            excerpt(line)
        ),
    }
}

fn decode(
    records: &[&[u8]],
    style: Style,
    mut columns: &[WireColumn],
    optional: usize,
) -> Result<Batch, (usize, Diagnostic)> {
    let width_of = |columns: &[WireColumn]| {
        columns
            .iter()
            .map(|column| {
                if style == Style::Csv {
                    column.ty.csv_width()
                } else {
                    1
                }
            })
            .sum::<usize>()
    };
    let is_short = |first: &&[u8]| match style {
        Style::Json => json::object_members(first)
            .is_ok_and(|members| member(&members, &columns[0].name).is_none()),
        _ => fields_of(first, style).count() == width_of(&columns[optional..]),
    };
    if optional > 0 && records.first().is_some_and(is_short) {
        columns = &columns[optional..];
    }
    let (width, mut fields) = (width_of(columns), Vec::with_capacity(records.len()));
    for (row, record) in records.iter().enumerate() {
        let fault = |message: String| (row, Diagnostic::invalid(message));
        if style == Style::Json {
            let members = json::object_members(record).map_err(|error| (row, error))?;
            for WireColumn { name, ty } in columns {
                let absent = matches!(ty, WireType::Nullable(_)).then_some(&b"null"[..]);
                fields.push(member(&members, name).or(absent).ok_or_else(|| {
                    fault(format!("`{name}` is missing from `{}`", excerpt(record)))
                })?);
            }
        } else if width == 1 && style != Style::Csv && memchr::memchr(b'\t', record).is_none() {
            fields.push(record);
        } else {
            fields.extend(fields_of(record, style));
        }
        if fields.len() != (row + 1) * width {
            return Err(fault(format!(
                "`{}` has {} fields, not {width}",
                excerpt(record),
                fields.len() - row * width
            )));
        }
        if row == 0 && style == Style::Escaped && record.ends_with(b"\r") {
            return Err(fault(
                "its line ends with CR LF, but TabSeparated has LF alone".into(),
            ));
        }
    }
    let column = |at: usize| {
        let (first, own) = (width_of(&columns[..at]), width_of(&columns[at..=at]));
        decode_column(
            fields.chunks(width).map(|row| &row[first..first + own]),
            style,
            &columns[at],
        )
    };
    Ok(Batch {
        rows: records.len(),
        columns: (0..columns.len()).map(column).collect::<Result<_, _>>()?,
    })
}

fn decode_column<'a>(
    rows: impl ExactSizeIterator<Item = &'a [&'a [u8]]>,
    style: Style,
    WireColumn { name, ty }: &WireColumn,
) -> Result<Column, (usize, Diagnostic)> {
    let misfit = |row, fields: &[&[u8]]| {
        (
            row,
            Diagnostic::invalid(format!(
                "`{}` in `{name}` is not a value of {ty}",
                excerpt(&fields.join(&b','))
            )),
        )
    };
    let (own, parser) = (ty.to_type(), Parser::new(ty));
    let is_string = matches!(ty, WireType::Plain(Type::String))
        || matches!(ty, WireType::Nullable(inner) if **inner == WireType::Plain(Type::String));
    if !is_string || style == Style::Json {
        let values = rows.enumerate().map(|(row, fields)| {
            parser
                .fields(&mut fields.iter().copied(), style)
                .ok_or_else(|| misfit(row, fields))
        });
        return Ok(Column::from_values(
            &own,
            &values.collect::<Result<Vec<Value>, _>>()?,
        ));
    }
    let (mut texts, is_nullable) = (BytesBuilder::with_capacity(rows.len()), own.is_optional());
    for (row, fields) in rows.enumerate() {
        match fields[0] {
            field if is_nullable && is_null(field, style) => texts.push_null(),
            b"\\N" if style != Style::Raw => return Err(misfit(row, fields)),
            field => texts.push_value(text_of(field, style)),
        }
    }
    Ok(Column::from_bytes(texts.freeze()))
}
