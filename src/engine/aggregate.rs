//! GROUP BY: each thread folds its batches into partial states, which are then merged.

use std::ops::ControlFlow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Frame;
use super::execute::{positions, types};
use super::flow::Flow;
use crate::Result;
use crate::columns::{Batch, Column, KeySet, first_rows};
use crate::plan::{Accumulator, Aggregation, Groups, Variable};
use crate::types::Type;

/// A batch is folded in slices of this many rows, so that computed arguments stay in cache.
const SLICE_ROWS: usize = 1 << 14;

pub fn run(
    input: Flow,
    columns: &[Variable],
    keys: &[Variable],
    states: &[(Variable, Aggregation)],
) -> Result<Flow> {
    let grouping = Arc::new(Grouping {
        columns: columns.to_vec(),
        keys: positions(columns, keys),
        key_types: types(keys),
        aggregations: states
            .iter()
            .map(|(_, aggregation)| aggregation.clone())
            .collect(),
    });
    let mut total = Partial::new(&grouping);
    if input.sorted {
        input.drain(|batch| total.add(&batch).map(ControlFlow::Continue))?;
    } else {
        let idle = Arc::new(Mutex::new(vec![total]));
        let (pool, shared) = (idle.clone(), grouping.clone());
        input.for_each(move |batch| {
            let taken = pool.lock().pop();
            let mut partial = taken.unwrap_or_else(|| Partial::new(&shared));
            partial.add(&batch)?;
            pool.lock().push(partial);
            Ok(())
        })?;
        let mut partials = std::mem::take(&mut *idle.lock());
        partials.sort_by_key(Partial::count);
        total = partials.pop().unwrap_or_else(|| Partial::new(&grouping));
        for partial in partials {
            total.merge(&partial.finish()?)?;
        }
    }
    let state_types = states.iter().map(|(state, _)| state.ty().clone());
    let output = types(keys).into_iter().chain(state_types).collect();
    Ok(Flow::from_batches(vec![total.finish()?], output))
}

struct Grouping {
    columns: Vec<Variable>,
    keys: Vec<usize>,
    key_types: Vec<Type>,
    aggregations: Vec<Aggregation>,
}

/// The groups that one thread has seen, with their states.
struct Partial {
    grouping: Arc<Grouping>,
    ids: KeySet,
    /// The key of each group, in order of id.
    keys: Vec<Batch>,
    accumulators: Vec<Box<dyn Accumulator>>,
}

impl Partial {
    fn new(grouping: &Arc<Grouping>) -> Self {
        Self {
            grouping: grouping.clone(),
            ids: KeySet::default(),
            keys: vec![Batch::empty(&grouping.key_types)],
            accumulators: grouping
                .aggregations
                .iter()
                .map(|aggregation| (aggregation.start)())
                .collect(),
        }
    }

    fn count(&self) -> usize {
        if self.grouping.keys.is_empty() {
            1
        } else {
            self.ids.len()
        }
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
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
    fn merge(&mut self, other: &Batch) -> Result<()> {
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
    fn finish(self) -> Result<Batch> {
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
        let known = self.ids.len();
        let ids = self.ids.insert(keys);
        if self.ids.len() > known {
            let first = first_rows(&ids, known);
            let columns = keys
                .iter()
                .map(|key| key.take(&first).compacted())
                .collect();
            self.keys.push(Batch {
                rows: first.len(),
                columns,
            });
        }
        ids
    }
}
