//! Drives the formats in which a row's text does not depend on other rows.

use std::io::{ErrorKind, Write};

use rayon::prelude::*;

use crate::columns::Batch;
use crate::formats::Encoder;
use crate::formats::view::Field;
use crate::types::Member;
use crate::{Diagnostic, Result, interrupt};

/// The cells that one task encodes: enough to amortise it, with text that stays in the cache.
const TASK_CELLS: usize = 1 << 15;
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
    sink: Sink,
    /// Held back until there is a row, so that a query that fails early prints nothing.
    header: Vec<u8>,
    rows: u64,
    buffers: Vec<Vec<u8>>,
}

impl<N: Notation> Stream<N> {
    fn after(rows: u64, notation: N, out: Box<dyn Write + Send>, columns: &[Member]) -> Self {
        Self {
            notation,
            columns: columns.to_vec(),
            sink: Sink::new(out),
            header: Vec::new(),
            rows,
            buffers: Vec::new(),
        }
    }

    /// Encodes at most a few tasks' rows for each thread, and writes them in order.
    fn write_round(&mut self, batch: &Batch, task_rows: usize) -> Result<()> {
        let (notation, columns, before) = (&self.notation, &self.columns, self.rows);
        let encode = |(task, out): (usize, &mut Vec<u8>)| {
            let start = task * task_rows;
            let part = batch.slice(start, task_rows.min(batch.rows - start));
            let fields = Field::of_batch(&part, columns);
            // Neighbouring buffers' lengths share a cache line, so each task works on a local one.
            let mut text = std::mem::take(out);
            text.clear();
            for row in 0..part.rows {
                notation.row(&fields, row, before + (start + row) as u64, &mut text);
            }
            *out = text;
        };
        let tasks = batch.rows.div_ceil(task_rows);
        self.buffers
            .resize_with(tasks.max(self.buffers.len()), Vec::new);
        match &mut self.buffers[..tasks] {
            [only] => encode((0, only)),
            buffers => buffers.par_iter_mut().enumerate().for_each(encode),
        }
        self.rows += batch.rows as u64;
        self.sink.put(&std::mem::take(&mut self.header))?;
        let mut texts = self.buffers[..tasks].iter();
        texts.try_for_each(|text| self.sink.put(text))
    }
}

impl<N: Notation> Encoder for Stream<N> {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let task_rows = TASK_CELLS.div_ceil(self.columns.len().max(1));
        let round_rows = match batch.rows > task_rows {
            true => task_rows * TASKS_PER_THREAD * rayon::current_num_threads(),
            false => task_rows,
        };
        for start in (0..batch.rows).step_by(round_rows) {
            if self.is_satisfied() {
                break;
            }
            interrupt::check()?;
            let round = batch.slice(start, round_rows.min(batch.rows - start));
            self.write_round(&round, task_rows)?;
        }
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
