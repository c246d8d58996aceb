//! Measures batches, cuts them to the size that files hold, and copies them between tables.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Encoder, Job, PIECE_ROWS, Table};
use crate::columns::{Batch, Column};
use crate::{Result, interrupt};

const GROUP_ROWS: usize = 2 * PIECE_ROWS;
const GROUP_BYTES: usize = 32 << 20;

/// About how much memory the rows take when they share it with no others.
pub fn batch_bytes(batch: &Batch) -> usize {
    batch.columns.iter().map(Column::used_bytes).sum()
}

/// Gathers rows into groups that are each read as one piece.
pub struct Regrouper {
    group_bytes: usize,
    parts: Vec<Batch>,
    rows: usize,
    bytes: usize,
}

impl Default for Regrouper {
    fn default() -> Self {
        Self::new(GROUP_BYTES)
    }
}

impl Regrouper {
    /// A group ends once its rows take `group_bytes` in memory.
    pub fn new(group_bytes: usize) -> Self {
        Self {
            group_bytes,
            parts: Vec::new(),
            rows: 0,
            bytes: 0,
        }
    }

    /// Adds rows, and gives the groups that they complete.
    pub fn push(&mut self, batch: &Batch) -> Vec<Vec<Batch>> {
        let (mut groups, mut start) = (Vec::new(), 0);
        let row_bytes = (batch_bytes(batch) / batch.rows.max(1)).max(1);
        while start < batch.rows {
            let room = (self.group_bytes - self.bytes).div_ceil(row_bytes);
            let mut rows = (batch.rows - start).min(GROUP_ROWS - self.rows).min(room);
            let (part, bytes) = loop {
                let part = batch.slice(start, rows);
                match batch_bytes(&part) {
                    bytes if bytes <= 2 * self.group_bytes || rows == 1 => break (part, bytes),
                    _ => rows /= 2,
                }
            };
            // Rows that wait must not keep all the strings that they were picked from.
            self.parts.push(part.unpinned());
            (start, self.rows, self.bytes) = (start + rows, self.rows + rows, self.bytes + bytes);
            if self.rows == GROUP_ROWS || self.bytes >= self.group_bytes {
                groups.extend(self.take());
            }
        }
        groups
    }

    /// The rows that wait, if there are any.
    pub fn take(&mut self) -> Option<Vec<Batch>> {
        (self.rows, self.bytes) = (0, 0);
        Some(std::mem::take(&mut self.parts)).filter(|parts| !parts.is_empty())
    }
}

pub fn copy(table: Arc<dyn Table>, out: &mut dyn Encoder) -> Result<()> {
    each_batch(table, |batch| out.write(batch))
}

/// Visits all rows of a table in order, decoding one piece on each thread at a time.
pub fn each_batch(
    table: Arc<dyn Table>,
    mut visit: impl FnMut(&Batch) -> Result<()>,
) -> Result<()> {
    let width = table.columns().len();
    let decode = |job: Result<Job>| {
        let piece = job?()?;
        let columns = (0..width).map(|column| piece.column(column, None));
        let (rows, columns) = (piece.rows(), columns.collect::<Result<_>>()?);
        Ok(Batch { rows, columns })
    };
    let mut jobs = table.scan(&Vec::from_iter(0..width))?.peekable();
    while jobs.peek().is_some() {
        interrupt::check()?;
        let round: Vec<_> = jobs.by_ref().take(rayon::current_num_threads()).collect();
        let batches: Result<Vec<_>> = round.into_par_iter().map(decode).collect();
        batches?.iter().try_for_each(&mut visit)?;
    }
    Ok(())
}
