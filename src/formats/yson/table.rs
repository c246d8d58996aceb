//! Reads a run of YSON maps as a table.

use std::sync::Arc;

use super::decode::Record;
use super::shape::{Members, YsonShape, absorb_map};
use super::{Error, Parser, Token, marker};
use crate::Result;
use crate::columns::Batch;
use crate::formats::text::{
    self, Breaks, Chunk, Fault, Field, Head, MOST_COLUMNS, Sizes, Source, Survey, Syntax,
};
use crate::formats::{Findings, Inference, Location, ReadOptions, Table};
use crate::types::{Member, Type};

/// Opens a file. The column types always come from all its rows.
pub fn open(file: &Location, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    open_in(Sizes::USUAL, file, options)
}

pub(super) fn open_in(
    sizes: Sizes,
    file: &Location,
    options: &ReadOptions,
) -> Result<Arc<dyn Table>> {
    let (source, head) = Source::open(file, Sizes::USUAL.sample)?;
    let options = ReadOptions {
        inference: Inference::Full,
        ..options.clone()
    };
    text::open(source, &head, Maps::new(&head), &options, sizes)
}

/// Where the last whole row of a run ends.
pub fn last_row_end(text: &[u8]) -> Option<usize> {
    Maps { body_start: 0 }.last_record_end(text)
}

struct Maps {
    body_start: usize,
}

impl Maps {
    fn new(head: &Head) -> Self {
        let body_start = head.start();
        Self { body_start }
    }
}

impl Syntax for Maps {
    type Shape = YsonShape;

    fn body_start(&self) -> usize {
        self.body_start
    }

    fn findings(&self, source: &Source, _fields: &[Field<YsonShape>]) -> Findings {
        Findings {
            hints: Vec::new(),
            ..source.findings(Type::Yson)
        }
    }

    fn check_encoding(&self, _text: &[u8]) -> Result<(), Fault> {
        Ok(())
    }

    /// Only tells strings and binary numbers from punctuation. The parser finds any fault later.
    fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        let (mut at, mut depth, mut end) = (0, 0_usize, None);
        while let Some(&byte) = text.get(at) {
            match byte {
                b'{' | b'[' | b'<' => depth += 1,
                b'}' | b']' | b'>' => depth = depth.saturating_sub(1),
                b';' if depth == 0 => end = Some(at + 1),
                b'"' => loop {
                    let rest = text.get(at + 1..).unwrap_or_default();
                    let Some(stop) = memchr::memchr2(b'"', b'\\', rest) else {
                        return end;
                    };
                    at += stop + 1;
                    if text[at] == b'"' {
                        break;
                    }
                    at += 1;
                },
                marker::STRING..=marker::UINT64 => {
                    let Ok(token) = Parser::new(&text[at..]).skip() else {
                        break;
                    };
                    at += token.len() - 1;
                }
                _ => {}
            }
            at += 1;
        }
        end
    }

    fn survey(&self, chunk: Chunk) -> Result<Survey<YsonShape>, Fault> {
        let (mut columns, mut rows) = (Members::new(), 0);
        each_row(chunk.text, |parser, start| {
            rows += 1;
            absorb_map(&mut columns, parser, MOST_COLUMNS)?.map_err(|e| Error::new(start, e))
        })?;
        Ok(Survey {
            rows,
            breaks: Breaks::Anywhere,
            columns,
        })
    }

    fn decode(
        &self,
        chunk: Chunk,
        fields: &[Field<YsonShape>],
        wanted: &[usize],
    ) -> Result<Batch, Fault> {
        let member = |field: &Field<_>| Member::new(field.name.clone(), field.to_type());
        let members: Vec<_> = fields.iter().map(member).collect();
        let mut record = Record::new(&members, wanted.iter().copied());
        each_row(chunk.text, |parser, start| record.read_map(parser, start))?;
        let (rows, columns) = (record.rows(), record.finish()?);
        let columns = wanted
            .iter()
            .filter_map(|&at| columns[at].clone())
            .collect();
        Ok(Batch { rows, columns })
    }
}

/// Opens each map, and has `read` take the rest of it.
fn each_row(
    text: &[u8],
    mut read: impl FnMut(&mut Parser<'_>, usize) -> Result<(), Error>,
) -> Result<(), Fault> {
    let mut parser = Parser::new(text);
    while parser.next_row()? {
        let start = parser.position();
        match parser.start()? {
            Token::Map => read(&mut parser, start)?,
            other => {
                let fault = Fault::new(start, format!("expected a map, found {}", other.kind()));
                return Err(fault.hint("rows look like `{a=1; b=x};`, one after another"));
            }
        }
    }
    Ok(())
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(error.offset, error.problem)
    }
}
