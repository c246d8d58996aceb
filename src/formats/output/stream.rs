//! Drives the formats in which a row's text does not depend on other rows.

use std::io::{ErrorKind, Write};
use std::ops::ControlFlow;

use crate::columns::Batch;
use crate::formats::view::Field;
use crate::formats::workers::{self, Task};
use crate::formats::{Encoder, batch_bytes};
use crate::types::Member;
use crate::{Diagnostic, Result};

/// The cells that one task encodes: enough to amortise it, with text that stays in the cache.
const TASK_CELLS: usize = 1 << 15;
const TASK_BYTES: usize = 512 << 10;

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
    /// The longest text of a task so far, which the next is likely to need too.
    text_bytes: usize,
}

impl RowSink {
    pub fn new(out: Box<dyn Write + Send>) -> Self {
        Self {
            sink: Sink::new(out),
            text_bytes: 0,
        }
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
        let (spell, capacity) = (&spell, self.text_bytes.min(2 * TASK_BYTES) / 8 * 9);
        let task = |start: usize| {
            Ok(Box::new(move || {
                let part = batch.slice(start, task_rows.min(batch.rows - start));
                let (fields, mut text) = (
                    Field::of_batch(&part, columns),
                    Vec::with_capacity(capacity),
                );
                (0..part.rows).try_for_each(|row| spell(&fields, row, start + row, &mut text))?;
                Ok(text)
            }) as Task<'_, _>)
        };
        let rows = if self.is_closed() { 0 } else { batch.rows };
        let tasks = (0..rows).step_by(task_rows).map(task);
        let ahead = tasks.len().saturating_sub(1);
        workers::run_ahead(tasks, ahead, |text: Vec<u8>| {
            self.text_bytes = self.text_bytes.max(text.len());
            self.sink.put(&text)?;
            Ok(if self.is_closed() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })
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
