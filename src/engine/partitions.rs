//! Splits rows by the hash of their keys, so that each part can be joined, grouped or windowed by
//! itself when the whole does not fit in memory.

use std::ops::ControlFlow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::flow::Flow;
use super::spool::{Space, Spool};
use crate::Result;
use crate::columns::{Batch, by_group, key_hashes};
use crate::config::memory;
use crate::formats::batch_bytes;
use crate::types::Type;

const PARTS: usize = 32;
/// Rows that are still together after this many splits have the same key.
const DEEPEST_LEVEL: u64 = 4;
/// What a hash table or an order takes for each row, beside the row.
const INDEX_BYTES_PER_ROW: usize = 24;

/// Takes rows from any thread. Each part keeps the order in which they came.
pub struct Partitions {
    keys: Vec<usize>,
    /// How many times its rows have been split before. Each level has its own hash.
    level: u64,
    parts: Vec<Mutex<Part>>,
}

pub struct Part {
    pub rows: Spool,
    bytes: usize,
}

/// All the rows of a flow.
pub enum Gathered {
    Whole(Batch),
    Split(Partitions),
}

impl Partitions {
    pub fn new(space: &Arc<Space>, types: &[Type], keys: &[usize], level: u64) -> Self {
        let part = |_| {
            let rows = Spool::new(space, types.to_vec());
            Mutex::new(Part { rows, bytes: 0 })
        };
        Self {
            keys: keys.to_vec(),
            level,
            parts: (0..PARTS).map(part).collect(),
        }
    }

    pub fn push(&self, batch: &Batch) -> Result<()> {
        let hashes = key_hashes(&batch.pick(&self.keys).columns, self.level);
        let ids: Vec<_> = hashes
            .iter()
            .map(|hash| (hash >> 32) as u32 % PARTS as u32)
            .collect();
        let (order, sizes) = by_group(&ids, PARTS);
        let mut rest = &order[..];
        for (part, size) in self.parts.iter().zip(sizes).filter(|(_, size)| *size > 0) {
            let rows = batch.take(rest.split_off(..size).unwrap_or_default());
            let mut part = part.lock();
            part.bytes += weight(&rows);
            part.rows.push(rows)?;
        }
        Ok(())
    }

    /// Splits other rows in the same way, by keys of the same types.
    pub fn split_alike(&self, flow: Flow, keys: &[usize]) -> Result<Self> {
        let alike = Self::new(&Space::new(0), &flow.types, keys, self.level);
        flow.drain(|batch| alike.push(&batch).map(ControlFlow::Continue))?;
        Ok(alike)
    }

    /// Takes the rows out, leaving it empty.
    pub fn take(&self) -> Self {
        let take = |part: &Mutex<Part>| {
            let mut part = part.lock();
            let rows = Spool::new(&Space::new(0), part.rows.types().to_vec());
            Mutex::new(std::mem::replace(&mut *part, Part { rows, bytes: 0 }))
        };
        Self {
            keys: self.keys.clone(),
            level: self.level,
            parts: self.parts.iter().map(take).collect(),
        }
    }

    pub fn next_level(&self) -> u64 {
        self.level + 1
    }

    pub fn into_parts(self) -> impl Iterator<Item = Part> {
        self.parts.into_iter().map(Mutex::into_inner)
    }

    /// The parts that have rows, each split further, when its turn comes, if it is over `bytes`.
    pub fn into_small_parts(self, bytes: usize) -> Box<dyn Iterator<Item = Result<Spool>> + Send> {
        let (keys, level) = (self.keys.clone(), self.next_level());
        let parts = self.into_parts().filter(|part| part.rows.rows() > 0);
        Box::new(parts.flat_map(move |part| {
            if part.bytes <= bytes || level > DEEPEST_LEVEL {
                return Box::new(std::iter::once(Ok(part.rows)))
                    as Box<dyn Iterator<Item = _> + Send>;
            }
            let finer = Self::new(&Space::new(0), part.rows.types(), &keys, level);
            match part
                .rows
                .into_loads(bytes)
                .try_for_each(|load| finer.push(&load?))
            {
                Ok(()) => finer.into_small_parts(bytes),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        }))
    }
}

impl Gathered {
    /// `what` names the rows, for the error when they can neither fit nor be split.
    pub fn of(flow: Flow, keys: &[usize], level: u64, what: &str) -> Result<Self> {
        let can_split = !keys.is_empty() && level <= DEEPEST_LEVEL;
        let budget = if can_split {
            memory::working_bytes()
        } else {
            memory::limit() / 2
        };
        let types = flow.types.clone();
        let (mut held, mut bytes, mut split) = (vec![Batch::empty(&types)], 0, None);
        let flow = flow.then(types.clone(), |batch| Ok(batch.unpinned()));
        flow.drain(|batch| {
            bytes += weight(&batch);
            held.push(batch);
            if bytes > budget && !can_split {
                return Err(memory::exceeded(what));
            }
            if bytes > budget || split.is_some() {
                let new = || Partitions::new(&Space::new(0), &types, keys, level);
                let parts: &Partitions = split.get_or_insert_with(new);
                held.drain(..).try_for_each(|rows| parts.push(&rows))?;
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(match split {
            Some(parts) => Self::Split(parts),
            None => Self::Whole(Batch::gather(held).unwrap_or_else(|| Batch::empty(&types))),
        })
    }
}

fn weight(batch: &Batch) -> usize {
    batch_bytes(batch) + INDEX_BYTES_PER_ROW * batch.rows
}
