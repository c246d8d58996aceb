//! Reads rows of known columns from an input that can be read only once.

use std::io::Read;
use std::sync::Arc;

use indexmap::IndexMap;

use super::chunks::LONGEST_RECORD;
use super::{Chunk, Fault, Field, Head, Reading, Sizes, Syntax};
use crate::columns::{Batch, Column};
use crate::formats::Encoder;
use crate::types::Member;
use crate::{Diagnostic, Result, interrupt};

/// Passes on the rows of `input` a chunk at a time. `detect` finds the syntax from the first one.
pub fn stream<S: Syntax>(
    input: &mut dyn Read,
    detect: impl FnOnce(&Head) -> Result<S, Fault>,
    columns: &[Member],
    out: &mut dyn Encoder,
) -> Result<()> {
    let mut window = Window::default();
    window.fill(input)?;
    let syntax = detect(&window.head).map_err(|fault| window.locate(fault, b'\n'))?;
    let line_break = syntax.line_break();
    let schema = Schema::new(syntax.header(), columns);
    let schema = schema.map_err(|fault| window.locate(fault, line_break))?;
    window.advance(syntax.body_start(), line_break);
    loop {
        let (text, is_last) = (&window.head.text, window.head.is_whole);
        let end = match is_last {
            true => Some(text.len()),
            false => syntax.last_record_end(text),
        };
        if let Some(end) = end {
            let text = &text[..end];
            let batch = schema.decode(&syntax, Chunk { text, is_last });
            out.write(&batch.map_err(|fault| window.locate(fault, line_break))?)?;
            window.advance(end, line_break);
        } else if text.len() >= LONGEST_RECORD {
            return Err(window.locate(Fault::long_record(0), line_break));
        }
        if is_last {
            return Ok(());
        }
        window.fill(input)?;
    }
}

/// The text that was read and not yet decoded.
#[derive(Default)]
struct Window {
    head: Head,
    lines_before: usize,
}

impl Window {
    /// At least doubles the text, so that a long record is searched in linear time.
    fn fill(&mut self, input: &mut dyn Read) -> Result<()> {
        let wanted = Sizes::USUAL.piece.max(self.head.text.len());
        let read = input.take(wanted as u64).read_to_end(&mut self.head.text);
        interrupt::check()?;
        self.head.is_whole = read.map_err(|error| Diagnostic::io("the input", error))? < wanted;
        Ok(())
    }

    fn advance(&mut self, length: usize, line_break: u8) {
        self.lines_before = self.line_of(length, line_break) - 1;
        self.head.text.drain(..length.min(self.head.text.len()));
    }

    fn line_of(&self, offset: usize, line_break: u8) -> usize {
        let before = self.head.text.get(..offset).unwrap_or(&self.head.text);
        self.lines_before + memchr::memchr_iter(line_break, before).count() + 1
    }

    fn locate(&self, fault: Fault, line_break: u8) -> Diagnostic {
        let line = self.line_of(fault.at, line_break);
        fault.error.context(format_args!("the input, line {line}"))
    }
}

/// How the input's columns map to the wanted ones.
struct Schema<'a, S> {
    columns: &'a [Member],
    /// The input's columns, in its order.
    fields: Vec<Field<S>>,
    /// For each wanted column, its field.
    places: Vec<Option<usize>>,
}

impl<'a, S> Schema<'a, S> {
    fn new(header: Option<&[Arc<str>]>, columns: &'a [Member]) -> Result<Self, Fault> {
        let positions: IndexMap<_, _> = columns.iter().map(|c| c.name.clone()).zip(0..).collect();
        let all = || positions.keys().cloned().collect();
        let (mut fields, mut places) = (Vec::new(), vec![None; columns.len()]);
        for name in header.map_or_else(all, <[_]>::to_vec) {
            let unknown = || Fault::new(0, format!("`{name}` is not in the schema"));
            let position: usize = *positions.get(&name).ok_or_else(unknown)?;
            places[position] = Some(fields.len());
            let reading = Reading::Declared(columns[position].ty.clone());
            fields.push(Field { name, reading });
        }
        Ok(Self {
            columns,
            fields,
            places,
        })
    }

    fn decode(&self, syntax: &impl Syntax<Shape = S>, chunk: Chunk) -> Result<Batch, Fault> {
        syntax.check_encoding(chunk.text)?;
        let read = syntax.decode(chunk, &self.fields, &Vec::from_iter(0..self.fields.len()))?;
        let rows = read.rows;
        let column = |(Member { name, ty }, place): (&Member, &Option<usize>)| match *place {
            Some(field) => Ok(read.columns[field].clone()),
            None if ty.is_nullable() || rows == 0 => Ok(Column::nulls(ty, rows)),
            None => Err(Fault::new(
                0,
                format!("`{name}` is missing, but its type is {ty}"),
            )),
        };
        let columns = self.columns.iter().zip(&self.places).map(column);
        let columns = columns.collect::<Result<_, _>>()?;
        Ok(Batch { rows, columns })
    }
}
