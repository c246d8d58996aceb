//! Stages the rows of one write, and keeps the writes to a table in the order planned.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::chunks::ChunkWriter;
use super::staging::{Body, Part, Parts, SMALL_BYTES, Staging};
use super::{Edit, SortColumn, Stored, TablePath, Traits};
use crate::columns::Batch;
use crate::config::io::TableWriter;
use crate::formats::file::{self, Format};
use crate::formats::{Encoder, batch_bytes, weight};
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
    pub(super) settings: TableWriter,
    /// Whether the table is a folder of chunks, rather than a plain file.
    pub(super) is_chunked: bool,
}

/// The writes of one epoch to one table.
pub(super) struct Queue {
    pub parts: Parts,
    pub traits: Traits,
    pub edits: Vec<Edit>,
    /// Whether the table has rows from before the epoch.
    pub has_earlier_rows: bool,
    pub planned: usize,
    pub landed: usize,
    /// Writes that finished before their turn.
    pub early: BTreeMap<usize, Vec<Part>>,
}

struct Writer {
    plan: PlannedWrite,
    sink: Sink,
    rows: u64,
}

enum Sink {
    Memory(Vec<Batch>, usize),
    Chunks(Box<ChunkWriter>),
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
        if queue.planned == 1 && !queue.has_earlier_rows && self.is_chunked {
            queue.traits.sorted_by = columns.into_iter().map(SortColumn::ascending).collect();
        }
    }

    /// States what will hold for all of the table's rows. A plain file keeps no record of it.
    pub fn set_traits(&self, traits: Traits) {
        if self.is_chunked {
            self.queue.lock().traits = traits;
        }
    }

    #[must_use]
    pub fn with_settings(self, settings: TableWriter) -> Self {
        let edit = settings
            .upload_replication_factor
            .map(Edit::ReplicationFactor);
        self.queue.lock().edits.extend(edit);
        Self { settings, ..self }
    }

    /// Whether the chunks of a table could serve as they are.
    pub fn can_reuse(&self, table: &Stored) -> bool {
        self.is_chunked && table.columns() == self.columns()
    }

    /// Takes the chunks of tables that it [can reuse](Self::can_reuse) as its rows.
    pub fn reuse<'a>(self, tables: impl IntoIterator<Item = &'a Stored>) -> Result<()> {
        let chunks = tables.into_iter().map(|t| t.stage_chunks(&self.staging));
        let chunks = chunks.collect::<Result<Vec<_>>>();
        let landed = chunks.and_then(|all| self.land(Part::chunks(&self.columns, all.concat())));
        landed.map_err(|error| self.failure(error))
    }

    pub fn start(self) -> Result<Box<dyn Encoder>> {
        let (plan, sink) = (self, Sink::Memory(Vec::new(), 0));
        Ok(Box::new(Writer {
            plan,
            sink,
            rows: 0,
        }))
    }

    /// How many bytes may wait in memory, to share a chunk with other writes.
    fn small_bytes(&self) -> usize {
        match self.settings == TableWriter::default() {
            true => SMALL_BYTES,
            false => 0,
        }
    }

    fn open_file(&self) -> Result<Sink> {
        let Some(format) = self.begins else {
            let writer = ChunkWriter::new(&self.columns, &self.settings);
            return Ok(Sink::Chunks(writer.into()));
        };
        let path = self.staging.new_file(format)?;
        file::create(&path, format, &self.columns).map(|encoder| Sink::File(path, encoder))
    }

    fn land(&self, parts: Vec<Part>) -> Result<()> {
        let queue = &mut *self.queue.lock();
        queue.early.insert(self.turn, parts);
        while let Some(next) = queue.early.remove(&queue.landed) {
            (next.into_iter()).try_for_each(|part| queue.parts.push(part, &self.staging))?;
            queue.landed += 1;
        }
        Ok(())
    }

    fn failure(&self, error: Diagnostic) -> Diagnostic {
        error.context(format_args!("cannot write `{}`", self.name))
    }
}

impl Writer {
    fn check_weights(&self, batch: &Batch) -> Result<()> {
        let limit = self.plan.settings.max_row_weight;
        let Some((row, weight)) = weight::first_heavier(batch, &self.plan.columns, limit) else {
            return Ok(());
        };
        let row = self.rows + row as u64 + 1;
        let message = format!("row {row} weighs {weight} bytes, and max_row_weight is {limit}");
        let hint = "the table writer's max_row_weight, or PRAGMA yt.MaxRowWeight, goes up to 128M";
        Err(Diagnostic::invalid(message).hint(hint))
    }
}

impl Encoder for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let pushed = (self.check_weights(batch)).and_then(|()| self.sink.push(batch, &self.plan));
        self.rows += batch.rows as u64;
        pushed.map_err(|e| self.plan.failure(e))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { plan, sink, .. } = *self;
        let landed = sink.finish(&plan).and_then(|parts| plan.land(parts));
        landed.map_err(|e| plan.failure(e))
    }
}

impl Sink {
    fn push(&mut self, batch: &Batch, plan: &PlannedWrite) -> Result<()> {
        match self {
            _ if batch.rows == 0 => Ok(()),
            Self::Chunks(writer) => writer.push(batch, &plan.staging),
            Self::File(_, encoder) => encoder.write(batch),
            Self::Memory(batches, bytes) => {
                *bytes += batch_bytes(batch);
                if *bytes <= plan.small_bytes() {
                    batches.push(batch.compacted());
                    return Ok(());
                }
                let held = std::mem::take(batches);
                *self = plan.open_file()?;
                (held.iter().chain([batch])).try_for_each(|batch| self.push(batch, plan))
            }
        }
    }

    fn finish(self, plan: &PlannedWrite) -> Result<Vec<Part>> {
        let columns = plan.columns.clone();
        Ok(match self {
            Self::Memory(batches, _) if batches.is_empty() => Vec::new(),
            Self::Memory(batches, _) => vec![Part::rows(columns, Batch::concat(&batches))],
            Self::Chunks(writer) => Part::chunks(&columns, writer.finish(&plan.staging)?),
            Self::File(path, encoder) => {
                let body = encoder.finish().map(|()| Body::File(path))?;
                vec![Part { columns, body }]
            }
        })
    }
}
