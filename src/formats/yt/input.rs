//! Reads rows from a pipe, and hands each to the table that it is meant for.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::NamedTempFile;

use super::{Conversions, Format, Kind, RowType, Rows};
use crate::columns::Batch;
use crate::formats::delimited::{self, Separator};
use crate::formats::file::{self, EXACTLY, Text};
use crate::formats::output::Format as QueryFormat;
use crate::formats::text::{LONGEST_RECORD, excerpt};
use crate::formats::workers::{self, Task};
use crate::formats::yson::{self, Collector, Node, Options, Parser, Token};
use crate::formats::{Encoder, Location, copy, json};
use crate::types::Member;
use crate::{Diagnostic, Result, bail, interrupt};

const CHUNK_BYTES: usize = 1 << 20;

/// For each table that rows may go to, the only columns that it takes, if it has such.
pub type Outputs = [Option<Vec<Member>>];

type Emit<'a> = dyn FnMut(usize, Rows) -> Result<()> + Send + 'a;

pub struct Reader<'a> {
    pub format: &'a Format,
    pub outputs: &'a Outputs,
    /// Where rows go until a control record switches them.
    pub first_output: usize,
    /// Whether it has the cores to itself.
    pub is_alone: bool,
}

/// A fault, and how many of its chunk's rows come before it.
type Decoded = Result<Vec<(usize, Rows)>, (u64, Diagnostic)>;

impl Reader<'_> {
    /// Calls `emit` with the index of a table and its next rows.
    pub fn read(&self, input: &mut (dyn Read + Send), emit: &mut Emit<'_>) -> Result<()> {
        let text = |text| file::Format::plain(text);
        let file = match self.format.kind {
            Kind::Yson(_) | Kind::Json(_) | Kind::Dsv(_) => return self.read_records(input, emit),
            Kind::Arrow(_) => file::Format::Arrow,
            Kind::Query(QueryFormat::Jsonl) if self.outputs.len() > 1 => {
                return self.read_switching_lines(input, emit);
            }
            Kind::Query(QueryFormat::Jsonl) => text(Text::JsonLines),
            Kind::Query(QueryFormat::Csv) => text(Text::Delimited(Separator::Comma)),
            Kind::Query(QueryFormat::Tsv) => text(Text::Delimited(Separator::Tab)),
            Kind::Query(_) => {
                let error = Diagnostic::invalid("this format is only for output");
                return Err(error.hint(
                    "rows can be read as yson, json, jsonl, dsv, schemaful_dsv, csv, tsv or arrow",
                ));
            }
        };
        self.read_file(file, self.first_output, input, emit)
    }

    fn read_records(&self, input: &mut (dyn Read + Send), emit: &mut Emit<'_>) -> Result<()> {
        let (current, mut rows_before) = (&AtomicUsize::new(self.first_output), 0);
        let tasks = self.chunks(input).map(|chunk| {
            let chunk = chunk?;
            Ok(Box::new(move || Ok(self.decode(&chunk, current))) as Task<Decoded>)
        });
        // Which table a chunk starts in is known only from those before it.
        let is_parallel = self.is_alone && self.outputs.len() == 1;
        workers::run_in_order(tasks, if is_parallel { u64::MAX } else { 0 }, |decoded| {
            let placed = |(row, error): (u64, Diagnostic)| {
                error.context(format_args!("row {}", rows_before + row + 1))
            };
            for (output, rows) in decoded.map_err(placed)? {
                rows_before += rows.batch.rows as u64;
                emit(output, rows)?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// Cuts the input between records.
    fn chunks<'a>(
        &'a self,
        input: &'a mut (dyn Read + Send),
    ) -> impl Iterator<Item = Result<Vec<u8>>> + Send + 'a {
        let mut pending = Some(Vec::new());
        let mut next = move || {
            while let Some(mut text) = pending.take() {
                // Doubling keeps the search of a long record linear.
                let wanted = CHUNK_BYTES.max(text.len());
                text.reserve(wanted);
                let read = input.take(wanted as u64).read_to_end(&mut text);
                interrupt::check()?;
                if read.map_err(unreadable)? < wanted {
                    return Ok(Some(text));
                }
                let end = match &self.format.kind {
                    Kind::Dsv(dialect) => dialect.last_record_end(&text),
                    Kind::Json(_) => json::last_value_end(&text),
                    _ => yson::last_row_end(&text),
                };
                match end {
                    Some(end) => {
                        pending = Some(text.split_off(end));
                        return Ok(Some(text));
                    }
                    None if text.len() >= LONGEST_RECORD => {
                        bail!("a row is longer than {} MB", LONGEST_RECORD >> 20)
                    }
                    None => pending = Some(text),
                }
            }
            Ok(None)
        };
        std::iter::from_fn(move || next().transpose())
    }

    fn decode(&self, chunk: &[u8], current: &AtomicUsize) -> Decoded {
        let yson = self.as_yson(chunk.trim_prefix(b"\xEF\xBB\xBF"))?;
        let collector = |columns: &Option<Vec<Member>>| {
            Collector::new(
                columns
                    .as_deref()
                    .filter(|_| self.format.conversions == Conversions::default()),
            )
        };
        let (mut collectors, mut rows): (Vec<_>, _) =
            (self.outputs.iter().map(collector).collect(), 0);
        let (mut parser, mut output) = (Parser::new(&yson), current.load(Ordering::Relaxed));
        let mut read_rows = || {
            while parser.next_row().map_err(problem)? {
                match parser.start().map_err(problem)? {
                    Token::Map => collectors[output]
                        .read_map(&mut parser)
                        .map(|()| rows += 1)
                        .map_err(problem)?,
                    Token::Attributes => output = self.switch(&mut parser)?,
                    other => {
                        let error =
                            Diagnostic::invalid(format!("expected a map, found {}", other.kind()));
                        return Err(error.hint("each row is a map, with the columns as its keys"));
                    }
                }
            }
            Ok(())
        };
        read_rows().map_err(|error| (rows, self.with_conversion_hint(error)))?;
        current.store(output, Ordering::Relaxed);
        let finish = |(output, collector): (usize, Collector)| {
            let (columns, sparse, batch) =
                collector.finish().map_err(|error| (0, problem(error)))?;
            let ty = Arc::new(RowType { columns, sparse });
            Ok((output, Rows { ty, batch }))
        };
        collectors
            .into_iter()
            .enumerate()
            .filter(|(_, own)| own.rows() > 0)
            .map(finish)
            .collect()
    }

    fn as_yson<'t>(&self, chunk: &'t [u8]) -> Result<Cow<'t, [u8]>, (u64, Diagnostic)> {
        let mut yson = Vec::new();
        match &self.format.kind {
            Kind::Json(dialect) => json::convert_rows(chunk, dialect.strings, &mut yson)
                .map_err(|(row, fault)| (row, fault.into_error()))?,
            Kind::Dsv(dialect) => {
                dialect.convert_rows(chunk, self.format.table_index == Some(true), &mut yson)?
            }
            _ => return Ok(chunk.into()),
        }
        Ok(yson.into())
    }

    fn with_conversion_hint(&self, error: Diagnostic) -> Diagnostic {
        match matches!(self.format.kind, Kind::Dsv(_)) && error.message().contains("is not a value of") {
            true => error.hint("this format gives strings; its attribute `enable_string_to_all_conversion=%true` parses them"),
            false => error,
        }
    }

    /// Reads the rest of a control record, which can only choose a table.
    fn switch(&self, parser: &mut Parser<'_>) -> Result<usize> {
        let attributes = Node::read_attributes(parser).map_err(problem)?;
        if !parser.take_entity() {
            bail!("a row cannot have attributes");
        }
        if let Some(name) = attributes.keys().find(|name| *name != "table_index") {
            bail!(
                "the control record `{name}` is only for input; rows may be preceded by `table_index` alone"
            );
        }
        let last = self.outputs.len() - 1;
        Options::read(Node::Map(attributes), |options| {
            options.require("table_index", |node| {
                crate::config::io::number(&node.into_text()?, 0..=last)
            })
        })
    }

    /// Sorts JSON lines into a file for each table, and then reads those.
    fn read_switching_lines(&self, input: &mut dyn Read, emit: &mut Emit<'_>) -> Result<()> {
        let files = self
            .outputs
            .iter()
            .map(|_| NamedTempFile::new().map(BufWriter::new));
        let mut files = files.collect::<Result<Vec<_>, _>>().map_err(unspooled)?;
        let (mut input, mut line, mut output) =
            (BufReader::new(input), Vec::new(), self.first_output);
        while input
            .by_ref()
            .take(LONGEST_RECORD as u64)
            .read_until(b'\n', &mut line)
            .map_err(unreadable)?
            > 0
        {
            let mut yson = Vec::new();
            let is_switch = line
                .trim_ascii_start()
                .get(1..)
                .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"$"))
                && json::convert_rows(&line, json::Strings::Utf8, &mut yson).is_ok();
            let mut parser = Parser::new(&yson);
            match is_switch && parser.start() == Ok(Token::Attributes) {
                true => {
                    output = self
                        .switch(&mut parser)
                        .map_err(|error| error.context(excerpt(line.trim_ascii())))?
                }
                false => files[output].write_all(&line).map_err(unspooled)?,
            }
            line.clear();
        }
        files
            .into_iter()
            .enumerate()
            .try_for_each(|(output, mut file)| {
                let mut lines = file
                    .flush()
                    .and_then(|()| file.get_ref().reopen())
                    .map_err(unspooled)?;
                self.read_file(
                    file::Format::plain(Text::JsonLines),
                    output,
                    &mut lines,
                    emit,
                )
            })
    }

    /// Without known columns the input is copied first, since inference reads it twice.
    fn read_file(
        &self,
        format: file::Format,
        output: usize,
        input: &mut dyn Read,
        emit: &mut Emit<'_>,
    ) -> Result<()> {
        if let (file::Format::Text(text, _), Some(columns)) = (format, &self.outputs[output]) {
            let mut out = Emitter::new(output, columns, emit);
            return match text {
                Text::Delimited(separator) => {
                    delimited::stream(input, separator, columns, &mut out)
                }
                _ => json::stream(input, columns, &mut out),
            };
        }
        let mut spool = NamedTempFile::new().map_err(unspooled)?;
        let copied = std::io::copy(input, &mut spool);
        interrupt::check()?;
        if copied.map_err(unspooled)? == 0 {
            return Ok(());
        }
        let table = file::open(&Location::new(spool.path()), format, &EXACTLY);
        let table =
            table.map_err(|error| error.renamed(&spool.path().to_string_lossy(), "the input"))?;
        let mut out = Emitter::new(output, table.columns(), emit);
        out.write(&Batch::empty(
            table.columns().iter().map(|column| &column.ty),
        ))?;
        copy(table, &mut out)
    }
}

struct Emitter<'a, 'b> {
    output: usize,
    ty: Arc<RowType>,
    emit: &'a mut Emit<'b>,
}

impl<'a, 'b> Emitter<'a, 'b> {
    fn new(output: usize, columns: &[Member], emit: &'a mut Emit<'b>) -> Self {
        let ty = RowType::dense(columns).into();
        Self { output, ty, emit }
    }
}

impl Encoder for Emitter<'_, '_> {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let (ty, batch) = (self.ty.clone(), batch.clone());
        (self.emit)(self.output, Rows { ty, batch })
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// An offset in a chunk that may have been converted would tell the user nothing.
fn problem(error: yson::Error) -> Diagnostic {
    Diagnostic::invalid(error.problem)
}

fn unreadable(error: std::io::Error) -> Diagnostic {
    Diagnostic::io("cannot read the rows", error)
}

fn unspooled(error: std::io::Error) -> Diagnostic {
    Diagnostic::io(std::env::temp_dir(), error).context("cannot keep a copy of the input")
}
