//! Runs the stages that share a pass, once the first of them is wanted, and holds the results of
//! the others until they are.

use std::ops::ControlFlow;
use std::sync::Arc;

use hashbrown::HashMap;

use super::aggregate::Aggregator;
use super::execute::{Consumer, types};
use super::flow::Flow;
use super::pass::{self, Outlet};
use super::{Execution, Spool};
use crate::Result;
use crate::formats::Encoder;
use crate::plan::{Operator, Stage, StageId, User};

/// The most writers that one pass keeps open. The rows for any others are spooled.
pub const OPEN_WRITERS: usize = 64;

#[derive(Default)]
pub(super) struct Passes {
    /// Each is emptied when it starts.
    waiting: Vec<Vec<Stage>>,
    pass_of: HashMap<StageId, usize>,
    finished: HashMap<StageId, Result<Flow>>,
    /// By the index of the root.
    writers: HashMap<usize, Box<dyn Encoder>>,
}

/// Where a stage's rows go during the pass.
enum End<'a, 'b> {
    Caller(&'a mut Consumer<'b>),
    Writer(Box<dyn Encoder>),
    Spool(Spool),
    Groups(Arc<Aggregator>),
}

impl Passes {
    pub fn new(waiting: Vec<Vec<Stage>>) -> Self {
        let members = waiting.iter().enumerate();
        let members = members.flat_map(|(pass, stages)| stages.iter().map(move |s| (s.id(), pass)));
        Self {
            pass_of: members.collect(),
            waiting,
            ..Self::default()
        }
    }

    pub fn shares(&self, stage: StageId) -> bool {
        self.pass_of.contains_key(&stage)
    }

    fn start(&mut self, stage: StageId) -> Vec<Stage> {
        let pass = self.pass_of.get(&stage);
        pass.map_or_else(Vec::new, |&pass| std::mem::take(&mut self.waiting[pass]))
    }
}

impl Execution {
    /// Says where a plan's rows go, so that a pass which an earlier plan starts can write them.
    pub fn attach(&self, index: usize, writer: Box<dyn Encoder>) {
        self.passes.lock().writers.insert(index, writer);
    }

    /// Runs a plan into the writer that was attached to it, and finishes that.
    pub fn write(&self, index: usize) -> Result<()> {
        let mut writer = self.passes.lock().writers.remove(&index);
        self.drain(index, |batch| {
            let written = writer.iter_mut().try_for_each(|own| own.write(&batch));
            written.map(ControlFlow::Continue)
        })?;
        writer.map_or(Ok(()), Encoder::finish)
    }

    /// The result of a stage, if it shares a pass: its rows, or those of the aggregate above it.
    /// A `caller` gets the rows as they come, where it can, and the result then has none.
    pub(super) fn shared(
        &self,
        id: StageId,
        caller: Option<&mut Consumer<'_>>,
    ) -> Option<Result<Flow>> {
        let stages = self.passes.lock().start(id);
        self.run_pass(stages, id, caller);
        self.passes.lock().finished.remove(&id)
    }

    fn run_pass(&self, stages: Vec<Stage>, wanted: StageId, mut caller: Option<&mut Consumer<'_>>) {
        let (mut started, mut flows, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        let mut writers = 0;
        for stage in stages {
            let (flow, end) = match self.start_stage(&stage) {
                Ok(start) => start,
                Err(error) => {
                    self.passes.lock().finished.insert(stage.id(), Err(error));
                    continue;
                }
            };
            let writer = match stage.user {
                User::Root(index) if writers < OPEN_WRITERS => {
                    self.passes.lock().writers.remove(&index)
                }
                _ => None,
            };
            writers += usize::from(writer.is_some());
            let caller = caller.take_if(|_| stage.id() == wanted);
            ends.push(
                caller
                    .map(End::Caller)
                    .or(writer.map(End::Writer))
                    .unwrap_or(end),
            );
            flows.push(flow);
            started.push(stage);
        }
        let outlets = flows.into_iter().zip(&mut ends);
        let outcomes = pass::run(
            &self.engine,
            outlets.map(|(f, end)| (f, end.outlet())).collect(),
        );
        for ((stage, end), outcome) in started.iter().zip(ends).zip(outcomes) {
            let result = outcome.and_then(|()| end.finish(stage));
            self.passes.lock().finished.insert(stage.id(), result);
        }
    }

    fn start_stage<'a, 'b>(&self, stage: &Stage) -> Result<(Flow, End<'a, 'b>)> {
        let spool = || End::Spool(Spool::new(&self.space, types(stage.rows.columns())));
        let User::Operator(user) = &stage.user else {
            return Ok((self.flow(&stage.rows)?, spool()));
        };
        self.run_subqueries(user.operator().exprs())?;
        let mut flow = self.rows_for(user, &stage.rows)?;
        let end = match user.operator() {
            Operator::Aggregate { .. } => {
                End::Groups(Aggregator::new(&self.engine, user, &mut flow)?)
            }
            _ => spool(),
        };
        Ok((flow, end))
    }
}

impl End<'_, '_> {
    fn outlet(&mut self) -> Outlet<'_> {
        match self {
            Self::Caller(consume) => Outlet::Rows(Box::new(consume)),
            Self::Writer(writer) => Outlet::Rows(Box::new(|rows| {
                writer.write(&rows).map(ControlFlow::Continue)
            })),
            Self::Spool(spool) => {
                Outlet::Rows(Box::new(|rows| spool.push(rows).map(ControlFlow::Continue)))
            }
            Self::Groups(groups) => Outlet::Groups(groups.clone()),
        }
    }

    fn finish(self, stage: &Stage) -> Result<Flow> {
        let nothing = || Flow::from_batches(Vec::new(), types(stage.rows.columns()));
        match self {
            Self::Caller(_) => Ok(nothing()),
            Self::Writer(writer) => writer.finish().map(|()| nothing()),
            Self::Spool(spool) => Ok(spool.into_flow()),
            Self::Groups(groups) => groups.finish(),
        }
    }
}
