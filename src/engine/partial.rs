//! The groups and aggregate states that one thread builds up.

use std::sync::Arc;

use super::Frame;
use crate::Result;
use crate::columns::{Batch, Column, KeySet, first_rows};
use crate::formats::batch_bytes;
use crate::plan::{Accumulator, Aggregation, Groups, Variable};
use crate::types::Type;

/// A batch is folded in slices of this many rows, so that computed arguments stay in cache.
const SLICE_ROWS: usize = 1 << 13;

/// Roughly what a group takes in the hash table, and for each of its states.
const GROUP_BYTES: usize = 32;
const STATE_BYTES: usize = 24;

/// What an aggregate computes, with its keys known by position.
pub struct Grouping {
    pub columns: Vec<Variable>,
    pub keys: Vec<usize>,
    pub key_types: Vec<Type>,
    pub aggregations: Vec<Aggregation>,
}

/// The groups that one thread has seen, with their states.
pub struct Partial {
    grouping: Arc<Grouping>,
    /// Without one, each row is a group of its own.
    ids: Option<KeySet>,
    groups: usize,
    /// The key of each group, in order of id.
    keys: Vec<Batch>,
    accumulators: Vec<Box<dyn Accumulator>>,
    /// Roughly what all that takes.
    pub bytes: usize,
    pub rows_added: usize,
}

impl Partial {
    pub fn new(grouping: &Arc<Grouping>) -> Self {
        Self {
            grouping: grouping.clone(),
            ids: Some(KeySet::default()),
            groups: usize::from(grouping.keys.is_empty()),
            bytes: 0,
            rows_added: 0,
            keys: vec![Batch::empty(&grouping.key_types)],
            accumulators: grouping
                .aggregations
                .iter()
                .map(|aggregation| (aggregation.start)())
                .collect(),
        }
    }

    /// For rows among which few keys are equal. Where merging a state is as cheap as adding a row, it
    /// leaves the search for those to the merge.
    pub fn for_scattered(grouping: &Arc<Grouping>) -> Self {
        let is_costly = |own: &Aggregation| own.may_keep_rows() || !own.lambdas.is_empty();
        let ids = grouping
            .aggregations
            .iter()
            .any(is_costly)
            .then(KeySet::default);
        Self {
            ids,
            ..Self::new(grouping)
        }
    }

    pub fn count(&self) -> usize {
        self.groups
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        self.rows_added += batch.rows;
        let grouping = self.grouping.clone();
        let keys: Vec<_> = grouping
            .keys
            .iter()
            .map(|&at| batch.columns[at].clone())
            .collect();
        let (ids, count) = (self.group(&keys, batch.rows), self.count());
        // Folds that step many groups at once do best on whole batches.
        let has_lambdas = grouping.aggregations.iter().any(|a| !a.lambdas.is_empty());
        let slice_rows = if has_lambdas { batch.rows } else { SLICE_ROWS };
        for (slice, ids) in ids.chunks(slice_rows).enumerate() {
            let frame = Frame::new(
                &grouping.columns,
                &batch.slice(slice * slice_rows, ids.len()),
            );
            for (accumulator, aggregation) in
                self.accumulators.iter_mut().zip(&grouping.aggregations)
            {
                let args = frame.columns(&aggregation.args)?;
                if aggregation.may_keep_rows() {
                    self.bytes += 2 * batch_bytes(&Batch {
                        rows: ids.len(),
                        columns: args.clone(),
                    });
                }

                accumulator.add(
                    Groups { count, ids },
                    &args,
                    &Frame::single().lambdas(&aggregation.lambdas),
                )?;
            }
        }
        Ok(())
    }

    /// Merges in what another thread's [`finish`](Self::finish) gave.
    pub fn merge(&mut self, other: &Batch) -> Result<()> {
        if other.rows == 0 {
            return Ok(());
        }
        let (keys, states) = other.columns.split_at(self.grouping.keys.len());
        let (ids, count) = (self.group(keys, other.rows), self.count());
        let each = self
            .accumulators
            .iter_mut()
            .zip(&self.grouping.aggregations);
        for ((accumulator, aggregation), states) in each.zip(states) {
            accumulator.merge(
                Groups { count, ids: &ids },
                states,
                &Frame::single().lambdas(&aggregation.lambdas),
            )?;
        }
        Ok(())
    }

    /// The keys and states of all groups.
    pub fn finish(self) -> Result<Batch> {
        let (rows, mut columns) = (self.count(), Batch::concat(&self.keys).columns);
        for (accumulator, aggregation) in self
            .accumulators
            .into_iter()
            .zip(&self.grouping.aggregations)
        {
            columns.push(accumulator.finish(rows, &Frame::single().lambdas(&aggregation.lambdas))?);
        }
        Ok(Batch { rows, columns })
    }

    /// The group of each row, starting those that are new.
    fn group(&mut self, keys: &[Column], rows: usize) -> Vec<u32> {
        if keys.is_empty() {
            return vec![0; rows];
        }
        let known = self.groups;
        let Some(set) = &mut self.ids else {
            self.start_groups(Batch {
                rows,
                columns: keys.to_vec(),
            });
            return (known as u32..self.groups as u32).collect();
        };
        let ids = set.insert(keys);
        if set.len() > known {
            let first = first_rows(&ids, known);
            let columns = keys
                .iter()
                .map(|key| key.take(&first).compacted())
                .collect();
            self.start_groups(Batch {
                rows: first.len(),
                columns,
            });
        }
        ids
    }

    fn start_groups(&mut self, keys: Batch) {
        self.groups += keys.rows;
        self.bytes += 2 * batch_bytes(&keys)
            + keys.rows * (GROUP_BYTES + STATE_BYTES * self.accumulators.len());
        self.keys.push(keys);
    }
}
