//! Drives the formats in which a row's text does not depend on other rows.

use std::io::{ErrorKind, Write};

use rayon::prelude::*;

use crate::columns::Batch;
use crate::formats::view::Field;
use crate::formats::{Encoder, batch_bytes};
use crate::types::Member;
use crate::{Diagnostic, Result, interrupt};

/// The cells that one task encodes: enough to amortise it, with text that stays in the cache.
const TASK_CELLS: usize = 1 << 15;
const TASK_BYTES: usize = 512 << 10;
const TASKS_PER_THREAD: usize = 8;

/// How a format spells a document.
pub trait Notation: Send + Sync + 'static {
    fn header(&self, _columns: &[Member], _out: &mut Vec<u8>) {}

    /// Appends row `row` of `fields`, which has `before` rows before it in the document.
    fn row(&self, fields: &[Field], row: usize, before: u64, out: &mut Vec<u8>);

    fn footer(&self, _rows: u64, _out: &mut Vec<u8>) {}
}

pub fn encoder(
    notation: impl Notation,
    out: Box<dyn Write + Send>,
    columns: &[Member],
) -> Box<dyn Encoder> {
    let mut header = Vec::new();
    notation.header(columns, &mut header);
    Box::new(Stream {
        header,
        ..Stream::after(0, notation, out, columns)
    })
}

/// Goes on with a document that has its header and `rows` rows.
pub fn continuation(
    notation: impl Notation,
    out: Box<dyn Write + Send>,
    columns: &[Member],
    rows: u64,
) -> Box<dyn Encoder> {
    Box::new(Stream::after(rows, notation, out, columns))
}

struct Stream<N> {
    notation: N,
    columns: Vec<Member>,
    sink: RowSink,
    /// Held back until there is a row, so that a query that fails early prints nothing.
    header: Vec<u8>,
    rows: u64,
}

impl<N: Notation> Stream<N> {
    fn after(rows: u64, notation: N, out: Box<dyn Write + Send>, columns: &[Member]) -> Self {
        Self {
            notation,
            columns: columns.to_vec(),
            sink: RowSink::new(out),
            header: Vec::new(),
            rows,
        }
    }
}

impl<N: Notation> Encoder for Stream<N> {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        if batch.rows > 0 {
            self.sink.put(&std::mem::take(&mut self.header))?;
        }
        self.sink
            .write(batch, &self.columns, |fields, row, place, out| {
                self.notation
                    .row(fields, row, self.rows + place as u64, out);
                Ok(())
            })?;
        self.rows += batch.rows as u64;
        Ok(())
    }

    fn is_satisfied(&self) -> bool {
        self.sink.is_closed()
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let mut rest = std::mem::take(&mut self.header);
        self.notation.footer(self.rows, &mut rest);
        self.sink.put(&rest)?;
        self.sink.finish()
    }
}

/// Spells rows on all cores, and writes their text in order.
pub struct RowSink {
    sink: Sink,
    buffers: Vec<Vec<u8>>,
}

impl RowSink {
    pub fn new(out: Box<dyn Write + Send>) -> Self {
        let (sink, buffers) = (Sink::new(out), Vec::new());
        Self { sink, buffers }
    }

    /// `spell` gets some of the rows as fields, a row's place in those, and its place in the batch.
    pub fn write(
        &mut self,
        batch: &Batch,
        columns: &[Member],
        spell: impl Fn(&[Field], usize, usize, &mut Vec<u8>) -> Result<()> + Sync,
    ) -> Result<()> {
        let by_cells = TASK_CELLS.div_ceil(columns.len().max(1));
        let by_bytes = TASK_BYTES.saturating_mul(batch.rows) / batch_bytes(batch).max(1);
        let task_rows = by_cells.min(by_bytes).max(1);
        let encode = |(&start, out): (&usize, &mut Vec<u8>)| {
            let part = batch.slice(start, task_rows.min(batch.rows - start));
            let fields = Field::of_batch(&part, columns);
            // Neighbouring buffers' lengths share a cache line, so each task works on a local one.
            let mut text = std::mem::take(out);
            text.clear();
            let spelled =
                (0..part.rows).try_for_each(|row| spell(&fields, row, start + row, &mut text));
            *out = text;
            spelled
        };
        let starts: Vec<_> = (0..batch.rows).step_by(task_rows).collect();
        let threads = if starts.len() > 1 {
            rayon::current_num_threads()
        } else {
            1
        };
        for round in starts.chunks(TASKS_PER_THREAD * threads) {
            if self.is_closed() {
                break;
            }
            interrupt::check()?;
            self.buffers
                .resize_with(round.len().max(self.buffers.len()), Vec::new);
            let outcomes: Vec<_> = match round {
                [only] => vec![encode((only, &mut self.buffers[0]))],
                _ => round
                    .par_iter()
                    .zip(&mut self.buffers)
                    .map(encode)
                    .collect(),
            };
            let mut texts = outcomes.into_iter().zip(&self.buffers);
            texts.try_for_each(|(outcome, text)| outcome.and_then(|()| self.sink.put(text)))?;
        }
        Ok(())
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.sink.put(bytes)
    }

    pub fn is_closed(&self) -> bool {
        self.sink.is_closed()
    }

    pub fn finish(self) -> Result<()> {
        self.sink.finish()
    }
}

/// An output for which a closed pipe is an early end, not an error.
pub struct Sink(Option<Box<dyn Write + Send>>);

impl Sink {
    pub fn new(out: Box<dyn Write + Send>) -> Self {
        Self(Some(out))
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_none()
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.attempt(|out| out.write_all(bytes))
    }

    pub fn finish(mut self) -> Result<()> {
        self.attempt(|out| out.flush())
    }

    fn attempt(&mut self, step: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
        match self.0.as_mut().map_or(Ok(()), |out| step(out)) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.0 = None,
            Err(error) => return Err(Diagnostic::io("cannot write the rows", error)),
            Ok(()) => {}
        }
        Ok(())
    }
}
