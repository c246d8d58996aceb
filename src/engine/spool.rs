//! Holds rows until they are wanted: in memory up to a budget, and beyond it in a temporary file.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::flow::{Flow, Task, Tasks};
use crate::columns::{Batch, Column, Layout};
use crate::config::memory;
use crate::formats::batch_bytes;
use crate::types::Type;
use crate::{Diagnostic, Result};

const WAITING_BYTES: usize = 128 << 20;
const LOAD_BYTES: usize = 1 << 20;

/// The memory and the one file that any number of spools share.
pub struct Space {
    budget: usize,
    held_bytes: AtomicUsize,
    /// It has no name, so nothing is left of it however the process ends.
    file: OnceLock<Result<File>>,
    file_bytes: AtomicU64,
}

/// Batches in the order in which they were pushed. A clone shares them.
#[derive(Clone)]
pub struct Spool {
    space: Arc<Space>,
    types: Vec<Type>,
    parts: Vec<Arc<Part>>,
    rows: u64,
}

enum Part {
    Memory(Batch, Charge),
    Disk { rows: usize, bytes: Range<u64> },
}

/// Bytes of the budget, which are given back when it is dropped.
struct Charge(Arc<Space>, usize);

impl Space {
    pub fn new(budget: usize) -> Arc<Self> {
        Arc::new(Self {
            budget,
            held_bytes: AtomicUsize::new(0),
            file: OnceLock::new(),
            file_bytes: AtomicU64::new(0),
        })
    }

    /// For rows that wait their turn, which gain little from being in memory.
    pub fn for_waiting() -> Arc<Self> {
        Self::new(WAITING_BYTES.min(memory::working_bytes() / 2))
    }

    fn charge(self: &Arc<Self>, bytes: usize) -> Option<Charge> {
        let charge = Charge(self.clone(), bytes);
        (self.held_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.budget)
            .then_some(charge)
    }

    fn file(&self) -> Result<&File> {
        let file = self
            .file
            .get_or_init(|| tempfile::tempfile().map_err(failure));
        file.as_ref().map_err(Clone::clone)
    }

    fn write(&self, batch: &Batch) -> Result<Part> {
        let mut packed = Vec::new();
        batch.columns.iter().for_each(|c| c.pack(&mut packed));
        let length = packed.len() as u64;
        let start = self.file_bytes.fetch_add(length, Ordering::Relaxed);
        self.file()?.write_all_at(&packed, start).map_err(failure)?;
        let (rows, bytes) = (batch.rows, start..start + length);
        Ok(Part::Disk { rows, bytes })
    }

    fn read(&self, part: &Part, types: &[Type]) -> Result<Batch> {
        let (rows, bytes) = match part {
            Part::Memory(batch, _charge) => return Ok(batch.clone()),
            Part::Disk { rows, bytes } => (*rows, bytes),
        };
        let mut packed = vec![0; (bytes.end - bytes.start) as usize];
        (self.file()?.read_exact_at(&mut packed, bytes.start)).map_err(failure)?;
        let mut packed = packed.into();
        let unpack = |ty| Column::unpack(&Layout::of(ty), &mut packed);
        let columns = types.iter().map(unpack).collect();
        Ok(Batch { rows, columns })
    }
}

impl Spool {
    pub fn new(space: &Arc<Space>, types: Vec<Type>) -> Self {
        Self {
            space: space.clone(),
            types,
            parts: Vec::new(),
            rows: 0,
        }
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn types(&self) -> &[Type] {
        &self.types
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        self.rows += batch.rows as u64;
        self.parts
            .push(Arc::new(match self.space.charge(batch_bytes(&batch)) {
                Some(charge) => Part::Memory(batch.compacted(), charge),
                None => self.space.write(&batch)?,
            }));
        Ok(())
    }

    /// Reads the batches back one at a time.
    pub fn into_batches(self) -> impl Iterator<Item = Result<Batch>> {
        (self.parts.into_iter()).map(move |part| self.space.read(&part, &self.types))
    }

    /// Reads the rows back in batches of about `bytes`, where those pushed were smaller.
    pub fn into_loads(self, bytes: usize) -> impl Iterator<Item = Result<Batch>> + Send {
        let mut batches = self.into_batches();
        std::iter::from_fn(move || {
            let (mut load, mut room) = (Vec::new(), bytes.min(LOAD_BYTES));
            while room > 0
                && let Some(batch) = batches.next()
            {
                match batch {
                    Ok(batch) => {
                        room = room.saturating_sub(batch_bytes(&batch) + batch.rows);
                        load.push(batch);
                    }
                    Err(error) => return Some(Err(error)),
                }
            }
            Batch::gather(load).map(Ok)
        })
    }

    /// For rows that were pushed a few at a time.
    pub(super) fn into_loads_flow(self) -> Flow {
        let (rows, types) = (self.rows, self.types.clone());
        let tasks = self
            .into_loads(LOAD_BYTES)
            .map(|load| Ok(Box::new(|| load) as Task));
        Flow::from_tasks(Box::new(tasks), rows, types)
    }

    pub fn into_tasks(self) -> Tasks {
        let source = Arc::new((self.space, self.types));
        Box::new(self.parts.into_iter().map(move |part| {
            let source = source.clone();
            Ok(Box::new(move || source.0.read(&part, &source.1)) as Task)
        }))
    }

    pub(super) fn into_flow(self) -> Flow {
        let (rows, types) = (self.rows, self.types.clone());
        Flow::from_tasks(self.into_tasks(), rows, types)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.held_bytes.fetch_sub(self.1, Ordering::Relaxed);
    }
}

fn failure(error: std::io::Error) -> Diagnostic {
    let folder = std::env::temp_dir();
    Diagnostic::io(folder, error)
        .context("cannot keep rows that do not fit in memory")
        .hint("TMPDIR chooses the folder")
}
