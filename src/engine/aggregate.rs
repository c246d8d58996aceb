//! GROUP BY: each thread folds its batches into partial states, which are then merged.
//! States that outgrow memory are split by key onto disk, and merged part by part.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::execute::{positions, types};
use super::flow::{Flow, Task};
use super::partial::{Grouping, Partial};
use super::partitions::Partitions;
use super::pass::{self, Outlet};
use super::reading::Reading;
use super::scan::Source;
use super::spool::{Space, Spool};
use super::{Engine, bounds, states};
use crate::cache::{Cache, Key};
use crate::columns::Batch;
use crate::config::memory;
use crate::plan::{Operator, Plan};
use crate::types::Type;
use crate::{Diagnostic, Result};

/// A chunk's states are cached only if its groups have at least this many rows on average.
const CACHED_ROWS_PER_GROUP: u64 = 4;

/// With more groups than this in several threads' states, those are merged in parallel.
const SERIAL_MERGE_GROUPS: usize = 200_000;
const SCATTERED_GROUPS: usize = 1 << 20;

pub fn run(engine: &Engine, aggregate: &Plan, mut input: Flow) -> Result<Flow> {
    let aggregator = Aggregator::new(engine, aggregate, &mut input)?;
    let outcomes = pass::run(engine, vec![(input, Outlet::Groups(aggregator.clone()))]);
    outcomes.into_iter().collect::<Result<()>>()?;
    aggregator.finish()
}

pub struct Aggregator {
    grouping: Arc<Grouping>,
    output: Vec<Type>,
    /// The partial states that no thread is filling, by the chunk that they are kept apart for.
    idle: Mutex<HashMap<Option<usize>, Vec<Partial>>>,
    cache: Cache,
    /// For each chunk that is read, where its states are to be cached, and its rows.
    entries: Vec<Option<(Key, u64)>>,
    /// Set once a chunk has had too many groups, as the later ones then will.
    is_too_fine: AtomicBool,
    /// The states that no longer fitted in a thread's share of the memory.
    split: OnceLock<Partitions>,
    share_bytes: usize,
    /// Set once most rows have proved to be groups of their own. Each batch is then split at once,
    /// since a large table would only slow it down.
    is_scattered: AtomicBool,
}

impl Aggregator {
    /// Starts with the states that the cache has, and takes their chunks out of the input.
    pub fn new(engine: &Engine, aggregate: &Plan, input: &mut Flow) -> Result<Arc<Self>> {
        let Operator::Aggregate { keys, states } = aggregate.operator() else {
            return Err(Diagnostic::bug("only an aggregate has groups"));
        };
        let columns = aggregate.inputs()[0].columns();
        let mut aggregator = Self {
            grouping: Arc::new(Grouping {
                columns: columns.to_vec(),
                keys: positions(columns, keys),
                key_types: types(keys),
                aggregations: states.iter().map(|(_, state)| state.clone()).collect(),
            }),
            output: types(aggregate.columns()),
            idle: Mutex::default(),
            cache: engine.cache.clone(),
            entries: Vec::new(),
            is_too_fine: AtomicBool::new(false),
            split: OnceLock::new(),
            is_scattered: AtomicBool::new(false),
            share_bytes: memory::working_bytes() / rayon::current_num_threads(),
        };
        if let Some(reading) = input.reading() {
            let keys = states::keys(&engine.cache, aggregate, reading);
            for (chunk, key) in std::mem::take(&mut reading.chunks).into_iter().zip(keys) {
                match key.and_then(|key| states::load(&engine.cache, key, &aggregator.output)) {
                    Some(states) => aggregator.fill(None, |partial| partial.merge(&states))?,
                    None => {
                        (aggregator.entries).push(key.zip(Some(chunk.table.estimated_rows())));
                        reading.chunks.push(chunk);
                    }
                }
            }
        }
        Ok(aggregator.into())
    }

    /// Adds rows, from any thread. `chunk` is where they come from, among those that are read.
    pub fn add(&self, chunk: Option<usize>, batch: &Batch) -> Result<()> {
        let apart = chunk.filter(|&chunk| self.keeps_chunk(chunk));
        self.fill(apart, |partial| partial.add(batch))
    }

    /// Adds a piece by the bounds of its columns, if those tell all that is asked. Says whether.
    pub fn add_by_bounds(&self, chunk: usize, source: &Source, reading: &Reading) -> Result<bool> {
        let Some(states) = bounds::states(&self.grouping, source, reading) else {
            return Ok(false);
        };
        source.count_as_read();
        let apart = self.keeps_chunk(chunk).then_some(chunk);
        self.fill(apart, |partial| partial.merge(&states))
            .map(|()| true)
    }

    pub fn add_all(self: Arc<Self>, input: Flow) -> Result<()> {
        match input.sorted {
            true => input.drain(|batch| self.add(None, &batch).map(ControlFlow::Continue)),
            false => input.for_each(move |batch| self.add(None, &batch)),
        }
    }

    /// Whether it should be told when all rows of this chunk have been added.
    pub fn keeps_chunk(&self, chunk: usize) -> bool {
        self.entries[chunk].is_some() && !self.is_too_fine.load(Ordering::Relaxed)
    }

    pub fn end_chunk(&self, chunk: usize) -> Result<()> {
        let Some((key, rows)) = self.entries[chunk].filter(|_| self.keeps_chunk(chunk)) else {
            return Ok(());
        };
        let partials = self.idle.lock().remove(&Some(chunk));
        let whole = self.combine(partials.unwrap_or_default())?;
        if whole.count() as u64 > rows / CACHED_ROWS_PER_GROUP {
            self.is_too_fine.store(true, Ordering::Relaxed);
            self.idle.lock().entry(None).or_default().push(whole);
            return Ok(());
        }
        let states = whole.finish()?;
        states::store(&self.cache, key, &states);
        self.fill(None, |partial| partial.merge(&states))
    }

    /// The keys and states of all groups.
    pub fn finish(&self) -> Result<Flow> {
        let partials = std::mem::take(&mut *self.idle.lock()).into_values();
        let partials: Vec<_> = partials.flatten().collect();
        let groups: usize = partials.iter().map(Partial::count).sum();
        if self.split.get().is_none() && (partials.len() <= 3 || groups <= SERIAL_MERGE_GROUPS) {
            let total = self.combine(partials)?.finish()?;
            return Ok(Flow::from_batches(vec![total], self.output.clone()));
        }
        let split = self.split_in(memory::working_bytes());
        partials
            .into_par_iter()
            .try_for_each(|partial| split.push(&partial.finish()?))?;
        let grouping = self.grouping.clone();
        let merge = move |states: Result<Spool>| {
            let mut total = Partial::new(&grouping);
            Ok(Box::new(move || {
                (states?.into_loads(usize::MAX)).try_for_each(|load| total.merge(&load?))?;
                total.finish()
            }) as Task)
        };
        let tasks = split
            .take()
            .into_small_parts(self.share_bytes / 2)
            .map(merge);
        Ok(Flow::from_tasks(
            Box::new(tasks),
            u32::MAX.into(),
            self.output.clone(),
        ))
    }

    fn split_in(&self, memory_bytes: usize) -> &Partitions {
        let keys = Vec::from_iter(0..self.grouping.keys.len());
        (self.split)
            .get_or_init(|| Partitions::new(&Space::new(memory_bytes), &self.output, &keys, 0))
    }

    fn fill(
        &self,
        chunk: Option<usize>,
        add: impl FnOnce(&mut Partial) -> Result<()>,
    ) -> Result<()> {
        let taken = self.idle.lock().get_mut(&chunk).and_then(Vec::pop);
        let mut partial =
            taken.unwrap_or_else(|| match self.is_scattered.load(Ordering::Relaxed) {
                true => Partial::for_scattered(&self.grouping),
                false => Partial::new(&self.grouping),
            });
        add(&mut partial)?;
        if partial.count() > SCATTERED_GROUPS && partial.rows_added < 2 * partial.count() {
            self.is_scattered.store(true, Ordering::Relaxed);
        }
        let is_scattered = self.is_scattered.load(Ordering::Relaxed);
        if is_scattered || (partial.bytes > self.share_bytes && !self.grouping.keys.is_empty()) {
            // What is cached for a chunk must be all of its states.
            self.is_too_fine.store(true, Ordering::Relaxed);
            let room = if is_scattered {
                memory::working_bytes()
            } else {
                0
            };
            return self.split_in(room).push(&partial.finish()?);
        }

        self.idle.lock().entry(chunk).or_default().push(partial);
        Ok(())
    }

    fn combine(&self, mut partials: Vec<Partial>) -> Result<Partial> {
        partials.sort_by_key(Partial::count);
        let mut total = partials
            .pop()
            .unwrap_or_else(|| Partial::new(&self.grouping));
        for partial in partials {
            total.merge(&partial.finish()?)?;
        }
        Ok(total)
    }
}
