//! Rows on their way through a query: a source, and the row-wise steps to apply to each batch.

use std::ops::ControlFlow;
use std::sync::Arc;

use polars::prelude as pl;

use super::frames::{self, Shape, from_polars};
use super::reading::{Reading, Selection};
use super::{Engine, scan, tickets};
use crate::columns::Batch;
use crate::formats::workers::{self, SMALL_ROWS};
use crate::formats::{MemoryTable, batch_bytes};
use crate::types::Type;
use crate::{Result, interrupt};

pub type Task = workers::Task<'static, Batch>;
pub type Tasks = Box<dyn Iterator<Item = Result<Task>> + Send>;

/// Nothing is read until the flow is drained.
pub struct Flow {
    source: Source,
    steps: Steps,
    pub types: Vec<Type>,
    /// Whether the query asked for this order, which an aggregate then keeps to.
    pub sorted: bool,
}

enum Source {
    Tables(Engine, Box<Reading>),
    Tasks {
        tasks: Tasks,
        estimated_rows: u64,
    },
    Polars {
        frame: Box<pl::LazyFrame>,
        width: usize,
    },
}

/// They run one after another on each batch, so that it stays in one core's cache.
#[derive(Default)]
pub struct Steps(Vec<Box<dyn Fn(Batch) -> Result<Batch> + Send + Sync>>);

/// A flow with its steps folded into its source.
enum Running {
    Tasks(Tasks, u64),
    Polars(Box<pl::LazyFrame>, Box<FrameStep>),
}

type FrameStep = dyn Fn(pl::DataFrame) -> Result<Batch> + Send + Sync;

impl Steps {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives nothing once no rows are left.
    pub fn apply(&self, mut batch: Batch) -> Result<Option<Batch>> {
        for step in &self.0 {
            interrupt::check()?;
            if batch.rows > 0 {
                batch = step(batch)?;
            }
        }
        Ok((batch.rows > 0).then_some(batch))
    }
}

impl Flow {
    pub fn from_tables(engine: &Engine, reading: Reading) -> Self {
        let types = super::execute::types(&reading.outputs);
        Self::new(Source::Tables(engine.clone(), reading.into()), types)
    }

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
        let (frame, width) = (Box::new(frame), types.len());
        Self::new(Source::Polars { frame, width }, types)
    }

    fn new(source: Source, types: Vec<Type>) -> Self {
        Self {
            source,
            steps: Steps::default(),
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
        self.steps.0.push(Box::new(step));
        self.types = types;
        self
    }

    pub fn select(mut self, selection: Selection) -> Self {
        let types = selection.values.iter().map(|v| v.ty().clone()).collect();
        match &mut self.source {
            Source::Tables(_, reading) if self.steps.0.is_empty() && !selection.is_volatile() => {
                reading.selections.push(selection);
                Self { types, ..self }
            }
            _ => self.then(types, move |batch| selection.apply(batch)),
        }
    }

    /// Keeps the columns at these positions.
    pub fn pick(self, positions: Vec<usize>) -> Self {
        if positions.iter().copied().eq(0..self.types.len()) {
            return self;
        }
        let types = positions.iter().map(|&at| self.types[at].clone()).collect();
        self.then(types, move |batch| Ok(batch.pick(&positions)))
    }

    /// About how many rows its source gives, unless that is a lazy frame.
    pub fn estimated_rows(&self) -> Option<u64> {
        match &self.source {
            Source::Tables(_, reading) => Some(reading.estimated_rows()),
            Source::Tasks { estimated_rows, .. } => Some(*estimated_rows),
            Source::Polars { .. } => None,
        }
    }

    pub fn is_small(&self) -> bool {
        self.estimated_rows().is_some_and(|rows| rows <= SMALL_ROWS)
    }

    /// What it takes from tables, if those are its source.
    pub fn reading(&mut self) -> Option<&mut Reading> {
        match &mut self.source {
            Source::Tables(_, reading) => Some(reading),
            _ => None,
        }
    }

    /// Takes a flow from tables apart, and gives any other back.
    pub fn into_reading(self) -> Result<(Reading, Steps), Box<Self>> {
        match self.source {
            Source::Tables(_, reading) => Ok((*reading, self.steps)),
            _ => Err(self.into()),
        }
    }

    /// The flows one after another.
    pub fn concat(flows: Vec<Self>, types: Vec<Type>) -> Result<Self> {
        if let Some(rows) = flows.iter().map(Self::estimated_rows).sum() {
            let tasks = flows.into_iter().filter_map(|flow| match flow.start() {
                Running::Tasks(tasks, _) => Some(tasks),
                Running::Polars(..) => None,
            });
            return Ok(Self::from_tasks(Box::new(tasks.flatten()), rows, types));
        }
        let frames: Vec<_> = flows.into_iter().map(|f| f.into_polars("c")).collect();
        let union = pl::concat(frames, pl::UnionArgs::default()).map_err(from_polars)?;
        Ok(Self::from_polars(union, types))
    }

    fn start(self) -> Running {
        let (steps, empty) = (self.steps, Batch::empty(&self.types));
        let apply = Arc::new(move |batch: Option<Batch>| {
            let result = batch.map(|batch| steps.apply(batch)).transpose()?;
            Ok(result.flatten().unwrap_or_else(|| empty.clone()))
        });
        match self.source {
            Source::Tables(engine, reading) => {
                let (rows, reading) = (reading.estimated_rows(), Arc::<Reading>::from(reading));
                let tasks = (0..reading.chunks.len()).flat_map(move |at| {
                    let (own, apply) = (reading.clone(), apply.clone());
                    let work = move |source: scan::Source| apply(source.read(&own)?);
                    scan::tasks(&engine, &reading.chunks[at], &[&reading], work)
                });
                Running::Tasks(Box::new(tasks), rows)
            }
            Source::Tasks {
                tasks,
                estimated_rows,
            } => {
                let tasks = tasks.map(move |task| {
                    let (task, apply) = (task?, apply.clone());
                    Ok(Box::new(move || apply(Some(task()?))) as Task)
                });
                Running::Tasks(Box::new(tasks), estimated_rows)
            }
            Source::Polars { frame, width } => {
                let step = move |frame| apply(Some(frames::batch(&frame, width)));
                Running::Polars(frame, Box::new(step))
            }
        }
    }

    /// A lazy frame whose columns are named by `prefix` and their position.
    pub fn into_polars(self, prefix: &str) -> pl::LazyFrame {
        let shape = Shape::new(prefix, &self.types);
        self.start().into_polars(shape)
    }

    /// Runs the flow, handing its batches in order to `consume`, on this thread, until it breaks.
    /// None of them is empty.
    pub fn drain(self, mut consume: impl FnMut(Batch) -> Result<ControlFlow<()>>) -> Result<()> {
        let mut consume = |batch: Batch| match batch.rows {
            0 => Ok(ControlFlow::Continue(())),
            _ => consume(batch),
        };
        let types = self.types.clone();
        let window = match &self.source {
            Source::Tables(engine, _) => *engine.window.lock(),
            _ => None,
        };
        match self.start() {
            Running::Tasks(tasks, _) if let Some(window) = window => {
                workers::read_ahead(tasks, window, batch_bytes, consume)
            }
            Running::Tasks(tasks, rows) => workers::run_in_order(tasks, rows, consume),
            lazy => frames::drain(lazy.into_polars(Shape::new("c", &types)), |frame| {
                consume(frames::batch(&frame, types.len()))
            }),
        }
    }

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

impl Running {
    fn into_polars(self, shape: Shape) -> pl::LazyFrame {
        match self {
            Self::Tasks(tasks, _) => tickets::stream(tasks, shape),
            Self::Polars(frame, apply) => {
                let schema = shape.schema.clone();
                frames::map(*frame, schema, move |frame| shape.frame(apply(frame)?))
            }
        }
    }
}
