//! Reads JSON lines, or one JSON array of objects, as a table.

mod document;
mod members;
mod scan;
mod shape;
#[cfg(test)]
mod tests;
mod typed;
pub mod walk;
mod yson;

use std::io::Read;
use std::sync::Arc;

pub use document::{Characters, number, to_yson};
use members::{Keys, Members};
use scan::Scanner;
pub use scan::{Form, items, pairs, unescape};
use shape::{JsonShape, ObjectShape};
pub(super) use typed::parse_plain;
pub use typed::parse_value;
pub use yson::{Strings, convert_rows};

use super::text::{
    self, Breaks, Chunk, Fault, Field, Head, MOST_COLUMNS, Reading, Sizes, Source, Survey, Syntax,
};
use super::{Encoder, Findings, Location, ReadOptions, Table};
use crate::Result;
use crate::columns::Batch;
use crate::types::{Member, Type};

/// The values of so many objects are decoded while their text is still in the processor's cache.
const ROWS_AT_ONCE: usize = 2048;

/// How a file holds its objects.
struct Records {
    framing: Framing,
    body_start: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    /// One after another, usually a line each.
    Sequence,
    Array,
}

pub fn open(file: &Location, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    open_in(Sizes::USUAL, file, options)
}

fn open_in(sizes: Sizes, file: &Location, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    let (source, head) = Source::open_as(file, Sizes::USUAL.sample, &options.hints)?;
    text::open(source, &head, Records::detect(&head), options, sizes)
}

/// Passes on the rows of `input`, which have the given columns, as they arrive.
pub fn stream(input: &mut dyn Read, columns: &[Member], out: &mut dyn Encoder) -> Result<()> {
    text::stream(input, |head| Ok(Records::detect(head)), columns, out)
}

/// Where the last whole object of a run ends.
pub fn last_value_end(text: &[u8]) -> Option<usize> {
    record_ends(text, Framing::Sequence).last()
}

pub fn first_value_end(text: &[u8]) -> Option<usize> {
    record_ends(text, Framing::Sequence).next()
}

/// Checks that a text is one object, and gives its [`pairs`].
pub fn object_members(text: &[u8]) -> Result<Vec<(&[u8], &[u8])>> {
    let mut scanner = Scanner::new(text);
    let checked = scanner.object(|inner| inner.key().and_then(|_| inner.value()).map(drop));
    checked.map(|()| pairs(text)).map_err(Fault::into_error)
}

fn record_ends(text: &[u8], framing: Framing) -> impl Iterator<Item = usize> {
    let (mut at, mut depth) = (0, 0_usize);
    std::iter::from_fn(move || {
        loop {
            let byte = *text.get(at)?;
            at += 1;
            match byte {
                b'"' => at += string_length(&text[at..]),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            let is_end = match framing {
                Framing::Sequence => byte == b'}' || byte == b'\n',
                Framing::Array => byte == b',',
            };
            if is_end && depth == 0 {
                return Some(at);
            }
        }
    })
}

impl Syntax for Records {
    type Shape = JsonShape;

    fn body_start(&self) -> usize {
        self.body_start
    }

    fn findings(&self, source: &Source, _fields: &[Field<JsonShape>]) -> Findings {
        source.findings(Type::Json)
    }

    /// A record of an array ends with the comma after it.
    fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        record_ends(text, self.framing).last()
    }

    fn survey(&self, chunk: Chunk) -> Result<Survey<JsonShape>, Fault> {
        let (mut shape, mut rows) = (ObjectShape::default(), 0);
        let mut has_inner_breaks = self.framing == Framing::Array;
        let mut shares_lines = false;
        self.each_object(chunk, |scanner| {
            let start = scanner.at;
            shape.absorb(scanner, MOST_COLUMNS)?;
            has_inner_breaks |= memchr::memchr(b'\n', &chunk.text[start..scanner.at]).is_some();
            shares_lines |= !matches!(scanner.rest(), [] | [b'\r' | b'\n', ..]);
            rows += 1;
            Ok(())
        })?;
        let breaks = match has_inner_breaks || shares_lines {
            true => Breaks::Anywhere,
            false => Breaks::BetweenRecords,
        };
        let columns = shape.into_members();
        Ok(Survey {
            rows,
            breaks,
            columns,
        })
    }

    fn decode(
        &self,
        chunk: Chunk,
        fields: &[Field<JsonShape>],
        wanted: &[usize],
    ) -> Result<Batch, Fault> {
        let keys = Keys::new(fields.iter().map(|field| field.name.clone()));
        let mut members = Members::new(keys, wanted.iter().copied());
        let is_required = |&key: &usize| matches!(&fields[key].reading, Reading::Declared(ty) if !ty.is_nullable());
        let required: Vec<_> = wanted.iter().copied().filter(is_required).collect();
        let finish = |members: &mut Members<'_>| -> Result<Batch, Fault> {
            let column = |&key: &usize| {
                let decoded = match &fields[key].reading {
                    Reading::Inferred(shape) => shape.decode(members.column(key)),
                    Reading::Declared(ty) => typed::decode(members.column(key), ty),
                };
                decoded.map_err(|value| Fault::misfit(chunk.text, value, &fields[key]))
            };
            let columns = wanted.iter().map(column).collect::<Result<_, _>>()?;
            Ok(Batch {
                rows: members.clear(),
                columns,
            })
        };
        let mut parts = Vec::new();
        self.each_object(chunk, |scanner| {
            let place = &scanner.rest()[..0];
            members.push(scanner)?;
            if let Some(&key) = required.iter().find(|&&key| members.is_last_missing(key)) {
                return Err(Fault::misfit(chunk.text, place, &fields[key]));
            }
            if members.rows() == ROWS_AT_ONCE {
                parts.push(finish(&mut members)?);
            }
            Ok(())
        })?;
        parts.push(finish(&mut members)?);
        Ok(Batch::concat(&parts))
    }
}

impl Records {
    fn detect(head: &Head) -> Self {
        let mut scanner = Scanner::new(&head.text);
        scanner.at = head.start();
        let framing = match scanner.take(b'[') {
            true => Framing::Array,
            false => Framing::Sequence,
        };
        Self {
            framing,
            body_start: scanner.at,
        }
    }

    /// Has `read` step over each object of a chunk, and checks what lies between them.
    #[inline]
    fn each_object<'t>(
        &self,
        chunk: Chunk<'t>,
        mut read: impl FnMut(&mut Scanner<'t>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut scanner = Scanner::new(chunk.text);
        let is_array = self.framing == Framing::Array;
        while scanner.peek().is_some_and(|byte| byte != b']') {
            if scanner.peek() != Some(b'{') {
                let hint = "a table is one object a line, or one array of objects";
                return Err(scanner.expected("an object").hint(hint));
            }
            read(&mut scanner)?;
            if is_array && !scanner.take(b',') {
                break;
            }
        }
        if is_array && chunk.is_last && !scanner.take(b']') {
            return Err(scanner.expected("`,` or `]`"));
        }
        match scanner.peek() {
            None => Ok(()),
            Some(_) if is_array && !chunk.is_last => Err(scanner.expected("`,`")),
            Some(_) => Err(scanner.expected("the end of the text")),
        }
    }
}

/// How far a string goes on after its opening quote. A line break ends it too, so that a broken
/// line is reported rather than taken to hold the rest of the file.
fn string_length(text: &[u8]) -> usize {
    let mut at = 0;
    while let Some(stop) = memchr::memchr3(b'"', b'\\', b'\n', &text[at..]) {
        at += stop + 1;
        if text[at - 1] != b'\\' {
            return at;
        }
        at = text.len().min(at + 1);
    }
    text.len()
}
