//! Rows on their way through a query: a source, and the row-wise steps to apply to each batch.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;
use polars::prelude::{self as pl, PlanCallback};

use super::frames::{self, Shape, from_polars};
use super::tickets;
use crate::columns::Batch;
use crate::formats::{MemoryTable, PIECE_ROWS};
use crate::types::Type;
use crate::{Diagnostic, Result, interrupt};

/// Makes one batch, in parallel with the other tasks of its source.
pub type Task = Box<dyn FnOnce() -> Result<Batch> + Send>;
pub type Tasks = Box<dyn Iterator<Item = Result<Task>> + Send>;

type Step = Arc<dyn Fn(Batch) -> Result<Batch> + Send + Sync>;

/// A lazy frame, and the steps that are still to be applied to its morsels.
type Unfinished = (
    Box<pl::LazyFrame>,
    Box<dyn Fn(pl::DataFrame) -> Result<Batch> + Send + Sync>,
);

/// A source of at most this many rows runs on the calling thread, which costs no start-up.
pub const SMALL_ROWS: u64 = PIECE_ROWS as u64;

/// Nothing is read until the flow is drained.
pub struct Flow {
    source: Source,
    /// They run as one closure, so a batch stays in one core's cache.
    steps: Vec<Step>,
    pub types: Vec<Type>,
    /// Whether the query asked for this order, which an aggregate then keeps to.
    pub sorted: bool,
}

enum Source {
    Tasks {
        tasks: Tasks,
        estimated_rows: u64,
    },
    Polars {
        frame: Box<pl::LazyFrame>,
        width: usize,
    },
}

impl Flow {
    pub fn from_tasks(tasks: Tasks, estimated_rows: u64, types: Vec<Type>) -> Self {
        Self::new(
            Source::Tasks {
                tasks,
                estimated_rows,
            },
            types,
        )
    }

    pub fn from_batches(batches: Vec<Batch>, types: Vec<Type>) -> Self {
        let pieces = MemoryTable::new(Vec::new(), batches).batches().to_vec();
        let rows = pieces.iter().map(|piece| piece.rows as u64).sum();
        let tasks = pieces
            .into_iter()
            .map(|piece| Ok(Box::new(|| Ok(piece)) as Task));
        Self::from_tasks(Box::new(tasks), rows, types)
    }

    /// The frame's first columns must have these types.
    pub fn from_polars(frame: pl::LazyFrame, types: Vec<Type>) -> Self {
        Self::new(
            Source::Polars {
                frame: Box::new(frame),
                width: types.len(),
            },
            types,
        )
    }

    fn new(source: Source, types: Vec<Type>) -> Self {
        Self {
            source,
            steps: Vec::new(),
            types,
            sorted: false,
        }
    }

    /// Adds a step, which gives columns of these types. It never sees an empty batch.
    pub fn then(
        mut self,
        types: Vec<Type>,
        step: impl Fn(Batch) -> Result<Batch> + Send + Sync + 'static,
    ) -> Self {
        self.steps.push(Arc::new(step));
        self.types = types;
        self
    }

    /// Keeps the columns at these positions.
    pub fn pick(self, positions: Vec<usize>) -> Self {
        if positions.iter().copied().eq(0..self.types.len()) {
            return self;
        }
        let types = positions.iter().map(|&at| self.types[at].clone()).collect();
        self.then(types, move |batch| {
            let columns = positions
                .iter()
                .map(|&at| batch.columns[at].clone())
                .collect();
            Ok(Batch {
                rows: batch.rows,
                columns,
            })
        })
    }

    pub fn is_small(&self) -> bool {
        matches!(self.source, Source::Tasks { estimated_rows, .. } if estimated_rows <= SMALL_ROWS)
    }

    /// The flows one after another.
    pub fn concat(flows: Vec<Self>, types: Vec<Type>) -> Result<Self> {
        let rows = flows.iter().map(|flow| match flow.source {
            Source::Tasks { estimated_rows, .. } => Some(estimated_rows),
            Source::Polars { .. } => None,
        });
        if let Some(rows) = rows.sum() {
            let tasks = flows
                .into_iter()
                .filter_map(|flow| flow.into_tasks().ok())
                .flatten();
            return Ok(Self::from_tasks(Box::new(tasks), rows, types));
        }
        let frames: Vec<_> = flows
            .into_iter()
            .map(|flow| flow.into_polars("c"))
            .collect();
        let union = pl::concat(frames, pl::UnionArgs::default()).map_err(from_polars)?;
        Ok(Self::from_polars(union, types))
    }

    /// The tasks with the steps folded in, or else the lazy frame with a step that applies them.
    fn into_tasks(self) -> Result<Tasks, Unfinished> {
        let (steps, empty) = (self.steps, Batch::empty(&self.types));
        let apply = Arc::new(move |mut batch: Batch| {
            for step in &steps {
                interrupt::check()?;
                if batch.rows > 0 {
                    batch = step(batch)?;
                }
            }
            Ok(if batch.rows > 0 { batch } else { empty.clone() })
        });
        match self.source {
            Source::Tasks { tasks, .. } => Ok(Box::new(tasks.map(move |task| {
                interrupt::check()?;
                let (task, apply) = (task?, apply.clone());
                Ok(Box::new(move || apply(task()?)) as Task)
            }))),
            Source::Polars { frame, width } => Err((
                frame,
                Box::new(move |frame| apply(frames::batch(&frame, width))),
            )),
        }
    }

    /// A lazy frame whose columns are named by `prefix` and their position.
    pub fn into_polars(self, prefix: &str) -> pl::LazyFrame {
        let shape = Shape::new(prefix, &self.types);
        match self.into_tasks() {
            Ok(tasks) => tickets::stream(tasks, shape),
            Err((frame, apply)) => frames::map(*frame, shape.schema.clone(), move |frame| {
                shape.frame(apply(frame)?)
            }),
        }
    }

    /// Runs the flow, handing its batches in order to `consume`, on this thread, until it breaks.
    pub fn drain(self, mut consume: impl FnMut(Batch) -> Result<ControlFlow<()>>) -> Result<()> {
        if !self.is_small() {
            let width = self.types.len();
            return drain_polars(self.into_polars("c"), |frame| {
                consume(frames::batch(&frame, width))
            });
        }
        for task in self.into_tasks().into_iter().flatten() {
            let batch = task?()?;
            if batch.rows > 0 && consume(batch)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// All rows, in batches that are not empty.
    pub fn collect(self) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        self.drain(|batch| {
            batches.push(batch);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(batches)
    }

    /// Runs the flow, handing each batch to `consume` on whichever thread made it.
    pub fn for_each(
        self,
        consume: impl Fn(Batch) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let nothing = move |batch| consume(batch).map(|()| Batch::empty([]));
        self.then(Vec::new(), nothing).collect().map(drop)
    }
}

/// The query runs on a thread of its own, so that a cancelled one need not be waited for: Polars
/// can take seconds to leave a sort.
fn drain_polars(
    frame: pl::LazyFrame,
    mut consume: impl FnMut(pl::DataFrame) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let (sender, receiver) = crossbeam_channel::bounded(2);
    let results = sender.clone();
    let send = PlanCallback::new(move |frame| Ok(results.send(Some(frame)).is_err()));
    // Our planner has done the rest, and Polars would take two of our closures for one.
    let frame = frame.without_optimizations().with_slice_pushdown(true);
    let query = move || {
        let outcome = frame
            .sink_batches(send, true, None)
            .and_then(|sink| sink.collect_with_engine(pl::Engine::Streaming));
        sender.send(None).ok();
        outcome.map(drop).map_err(from_polars)
    };
    let worker = std::thread::Builder::new()
        .stack_size(64 << 20)
        .spawn(query)
        .map_err(Diagnostic::bug)?;
    loop {
        interrupt::check()?;
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Ok(Some(frame)) if consume(frame.clone())?.is_break() => return Ok(()),
            Ok(Some(_)) => {}
            Err(RecvTimeoutError::Timeout) if !worker.is_finished() || !receiver.is_empty() => {}
            Ok(None) | Err(_) => {
                return worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            }
        }
    }
}
