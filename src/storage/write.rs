//! Stages the rows of one write, and keeps the writes to a table in the order planned.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::TablePath;
use super::staging::{Body, Part, Parts, SMALL_BYTES, Staging};
use crate::columns::{Batch, Column};
use crate::formats::file::{self, Format};
use crate::formats::{Encoder, batch_bytes, parquet};
use crate::types::Member;
use crate::{Diagnostic, Result};

/// A write that has its place in the epoch. It must be finished before the next barrier.
pub struct PlannedWrite {
    pub(super) name: TablePath,
    pub(super) columns: Arc<[Member]>,
    /// The format of the plain file that these rows begin, and so can go straight into.
    pub(super) begins: Option<Format>,
    pub(super) staging: Arc<Staging>,
    pub(super) queue: Arc<Mutex<Queue>>,
    pub(super) turn: usize,
}

/// The writes of one epoch to one table.
pub(super) struct Queue {
    pub parts: Parts,
    pub sorted_by: Vec<String>,
    /// Whether the table has rows from before the epoch.
    pub has_earlier_rows: bool,
    pub planned: usize,
    pub landed: usize,
    /// Writes that finished before their turn.
    pub early: BTreeMap<usize, Option<Part>>,
}

struct Writer {
    plan: PlannedWrite,
    sink: Sink,
}

enum Sink {
    Memory(Vec<Batch>, usize),
    Chunk(PathBuf, Box<parquet::Writer>),
    File(PathBuf, Box<dyn Encoder>),
}

impl PlannedWrite {
    /// The columns that the rows must be converted to.
    pub fn columns(&self) -> &[Member] {
        &self.columns
    }

    /// Notes that the rows ascend by these columns. The table is marked so if it has no others.
    pub fn mark_sorted_by(&self, columns: Vec<String>) {
        let mut queue = self.queue.lock();
        if queue.planned == 1 && !queue.has_earlier_rows && self.begins.is_none() {
            queue.sorted_by = columns;
        }
    }

    pub fn start(self) -> Result<Box<dyn Encoder>> {
        let sink = Sink::Memory(Vec::new(), 0);
        Ok(Box::new(Writer { plan: self, sink }))
    }

    fn open_file(&self) -> Result<Sink> {
        let format = self.begins.unwrap_or(Format::Parquet);
        let path = self.staging.new_file(format)?;
        Ok(match self.begins {
            Some(_) => Sink::File(path.clone(), file::create(&path, format, &self.columns)?),
            None => {
                let writer = parquet::Writer::create(&path, &self.columns)?;
                Sink::Chunk(path, Box::new(writer))
            }
        })
    }

    fn land(&self, part: Option<Part>) -> Result<()> {
        let queue = &mut *self.queue.lock();
        queue.early.insert(self.turn, part);
        while let Some(next) = queue.early.remove(&queue.landed) {
            next.map_or(Ok(()), |part| queue.parts.push(part, &self.staging))?;
            queue.landed += 1;
        }
        Ok(())
    }

    fn failure(&self, error: Diagnostic) -> Diagnostic {
        error.context(format_args!("cannot write `{}`", self.name))
    }
}

impl Encoder for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let pushed = self.sink.push(batch, &self.plan);
        pushed.map_err(|e| self.plan.failure(e))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { plan, sink } = *self;
        let landed = sink.finish(&plan).and_then(|part| plan.land(part));
        landed.map_err(|e| plan.failure(e))
    }
}

impl Sink {
    fn push(&mut self, batch: &Batch, plan: &PlannedWrite) -> Result<()> {
        match self {
            _ if batch.rows == 0 => Ok(()),
            Self::Chunk(_, writer) => writer.push(batch),
            Self::File(_, encoder) => encoder.write(batch),
            Self::Memory(batches, bytes) => {
                *bytes += batch_bytes(batch);
                if *bytes <= SMALL_BYTES {
                    let columns = batch.columns.iter().cloned().map(Column::compacted);
                    let (rows, columns) = (batch.rows, columns.collect());
                    batches.push(Batch { rows, columns });
                    return Ok(());
                }
                let held = std::mem::take(batches);
                *self = plan.open_file()?;
                (held.iter().chain([batch])).try_for_each(|batch| self.push(batch, plan))
            }
        }
    }

    fn finish(self, plan: &PlannedWrite) -> Result<Option<Part>> {
        let columns = plan.columns.clone();
        let body = match self {
            Self::Memory(batches, _) if batches.is_empty() => return Ok(None),
            Self::Memory(batches, _) => {
                return Ok(Some(Part::rows(columns, Batch::concat(&batches))));
            }
            Self::Chunk(path, writer) => Body::Chunk(path, writer.seal()?),
            Self::File(path, encoder) => encoder.finish().map(|()| Body::File(path))?,
        };
        Ok(Some(Part { columns, body }))
    }
}
