//! One pass over some tables that feeds several flows. Each piece is decoded once, and the pass
//! goes at the pace of its slowest outlet.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hashbrown::HashMap;
use indexmap::IndexMap;

use super::aggregate::Aggregator;
use super::execute::Consumer;
use super::flow::{Flow, Steps};
use super::reading::{Chunk, Reading};
use super::{Engine, scan};
use crate::Result;
use crate::columns::Batch;
use crate::formats::workers::{self, Task};

/// Where the rows of a flow end.
pub enum Outlet<'a> {
    /// Takes them in order, on the calling thread, until it breaks.
    Rows(Box<Consumer<'a>>),
    Groups(Arc<Aggregator>),
}

/// Runs every flow into its outlet. One that fails does not stop the others.
pub fn run(engine: &Engine, flows: Vec<(Flow, Outlet<'_>)>) -> Vec<Result<()>> {
    let mut outcomes = vec![Ok(()); flows.len()];
    let mut waiting = Vec::new();
    for (number, (flow, outlet)) in flows.into_iter().enumerate() {
        match (flow.into_reading(), outlet) {
            (Ok((reading, steps)), outlet) => waiting.push((number, reading, steps, outlet)),
            (Err(flow), Outlet::Rows(consume)) => outcomes[number] = flow.drain(consume),
            (Err(flow), Outlet::Groups(groups)) => outcomes[number] = groups.add_all(*flow),
        }
    }
    // Flows that need the same tables in opposite orders take a pass each.
    while !waiting.is_empty() {
        let (mut pass, mut ends, mut variables) = (Pass::default(), Vec::new(), HashMap::new());
        let is_shared = waiting.len() > 1;
        for (number, mut reading, steps, outlet) in std::mem::take(&mut waiting) {
            if !pass.admit(&reading, &outlet) {
                waiting.push((number, reading, steps, outlet));
                continue;
            }
            if is_shared {
                reading.use_variables(&mut variables);
            }
            pass.branches.push(Branch::new(reading, steps, &outlet));
            ends.push((number, outlet));
        }
        pass.run(engine, &mut ends, &mut outcomes);
    }
    outcomes
}

#[derive(Default)]
struct Pass {
    branches: Vec<Branch>,
    /// In the order of reading.
    stops: IndexMap<ChunkKey, Stop>,
}

/// A chunk's address and path, and how often the same reading has named it before.
type ChunkKey = (usize, Arc<str>, usize);

struct Stop {
    chunk: Chunk,
    /// The branches that read it, each with the chunk's place in its own list.
    readers: Vec<(usize, usize)>,
}

struct Branch {
    reading: Reading,
    steps: Steps,
    groups: Option<Arc<Aggregator>>,
    is_over: AtomicBool,
}

/// What the calling thread is told, in the order of reading.
enum Event {
    /// What a piece gave to each branch that has to hear of it.
    Piece(Vec<(usize, Result<Batch>)>),
    ChunkEnd(usize),
}

impl Pass {
    /// Adds the chunks of the next branch, unless it needs them in another order.
    fn admit(&mut self, reading: &Reading, outlet: &Outlet<'_>) -> bool {
        let mut repeats = HashMap::<_, usize>::new();
        let key = |chunk: &Chunk| {
            let address = Arc::as_ptr(&chunk.table).addr();
            let repeat = repeats.entry(address).and_modify(|n| *n += 1).or_default();
            (address, chunk.path.clone(), *repeat)
        };
        let keys: Vec<_> = reading.chunks.iter().map(key).collect();
        let places = keys.iter().map(|key| self.stops.get_index_of(key));
        let is_in_order = places.map(|at| at.unwrap_or(usize::MAX)).is_sorted();
        if matches!(outlet, Outlet::Rows(_)) && !is_in_order {
            return false;
        }
        for (at, (key, chunk)) in keys.into_iter().zip(&reading.chunks).enumerate() {
            let stop = self.stops.entry(key).or_insert_with(|| Stop {
                chunk: chunk.clone(),
                readers: Vec::new(),
            });
            stop.readers.push((self.branches.len(), at));
        }
        true
    }

    fn run(&self, engine: &Engine, ends: &mut [(usize, Outlet<'_>)], outcomes: &mut [Result<()>]) {
        let rows = self.stops.values().map(|s| s.chunk.table.estimated_rows());
        let tasks = (0..self.stops.len()).flat_map(|stop| self.tasks(engine, stop));
        let mut live = self.branches.len();
        let consume = |event| {
            let mut settle = |branch: usize, deliver: &mut dyn FnMut(&mut Outlet<'_>) -> _| {
                let ((number, outlet), over) = (&mut ends[branch], &self.branches[branch].is_over);
                if !over.load(Ordering::Relaxed)
                    && let last @ (Err(_) | Ok(ControlFlow::Break(()))) = deliver(outlet)
                {
                    outcomes[*number] = last.map(drop);
                    over.store(true, Ordering::Relaxed);
                    live -= 1;
                }
            };
            match event {
                Event::Piece(results) => results.into_iter().for_each(|(branch, rows)| {
                    settle(branch, &mut |outlet| outlet.take(rows.clone()?));
                }),
                Event::ChunkEnd(stop) => (self.stops[stop].readers.iter())
                    .for_each(|&(branch, at)| settle(branch, &mut |outlet| outlet.end_chunk(at))),
            }
            Ok(match live {
                0 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            })
        };
        if let Err(error) = workers::run_in_order(tasks, rows.fold(0, u64::saturating_add), consume)
        {
            let unfinished = self.branches.iter().zip(ends).filter(|(b, _)| b.is_live());
            unfinished.for_each(|(_, (number, _))| outcomes[*number] = Err(error.clone()));
        }
    }

    fn tasks<'a>(
        &'a self,
        engine: &Engine,
        stop: usize,
    ) -> impl Iterator<Item = Result<Task<'a, Event>>> + Send + use<'a> {
        let Stop { chunk, readers } = &self.stops[stop];
        let live = move || {
            let all = readers.iter().map(|&(n, at)| (n, &self.branches[n], at));
            all.filter(|(_, branch, _)| branch.is_live())
        };
        let work = move |source: scan::Source| {
            let each = live().filter_map(|(n, b, at)| Some((n, b.feed(&source, at).transpose()?)));
            Ok(Event::Piece(each.collect()))
        };
        // A table that cannot be read fails only the branches that read it.
        let failure = move |error: crate::Diagnostic| {
            Ok(Event::Piece(
                live().map(|(n, ..)| (n, Err(error.clone()))).collect(),
            ))
        };
        let readings: Vec<_> = live().map(|(_, branch, _)| &branch.reading).collect();
        let pieces = (!readings.is_empty()).then(|| scan::tasks(engine, chunk, &readings, work));
        let pieces = pieces.into_iter().flatten();
        let pieces = pieces.take_while(move |_| live().next().is_some());
        let pieces = pieces.map(move |task| {
            Ok(Box::new(move || task.and_then(|task| task()).or_else(failure)) as Task<_>)
        });
        let is_awaited = live().any(|(_, branch, at)| branch.keeps_chunk(at));
        let end = is_awaited.then(|| Ok(Box::new(move || Ok(Event::ChunkEnd(stop))) as Task<_>));
        pieces.chain(end)
    }
}

impl Branch {
    fn new(reading: Reading, steps: Steps, outlet: &Outlet<'_>) -> Self {
        let groups = match outlet {
            Outlet::Groups(groups) => Some(groups.clone()),
            Outlet::Rows(_) => None,
        };
        Self {
            reading,
            steps,
            groups,
            is_over: AtomicBool::new(false),
        }
    }

    fn is_live(&self) -> bool {
        !self.is_over.load(Ordering::Relaxed)
    }

    fn keeps_chunk(&self, chunk: usize) -> bool {
        (self.groups.as_ref()).is_some_and(|groups| groups.keeps_chunk(chunk))
    }

    /// Gives the rows that have to go on in order.
    fn feed(&self, source: &scan::Source, chunk: usize) -> Result<Option<Batch>> {
        if let Some(groups) = self.groups.as_ref().filter(|_| self.steps.is_empty())
            && groups.add_by_bounds(chunk, source, &self.reading)?
        {
            return Ok(None);
        }
        let Some(batch) = source.read(&self.reading)? else {
            return Ok(None);
        };
        match (self.steps.apply(batch)?, &self.groups) {
            (Some(batch), Some(groups)) => groups.add(Some(chunk), &batch).map(|()| None),
            (batch, _) => Ok(batch),
        }
    }
}

impl Outlet<'_> {
    fn take(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        match self {
            Self::Rows(consume) => consume(batch),
            Self::Groups(groups) => groups.add(None, &batch).map(ControlFlow::Continue),
        }
    }

    fn end_chunk(&mut self, chunk: usize) -> Result<ControlFlow<()>> {
        if let Self::Groups(groups) = self {
            groups.end_chunk(chunk)?;
        }
        Ok(ControlFlow::Continue(()))
    }
}
