//! The plans between two COMMITs, and where the rows of each go.

use std::ops::ControlFlow;
use std::sync::Arc;

use indexmap::IndexMap;

use super::output::Output;
use super::partitions::Partitioning;
use super::trace::Trace;
use super::{Heading, Temporary};
use crate::columns::Batch;
use crate::engine::{Engine, Execution};
use crate::formats::{Encoder, MemoryTable};
use crate::plan::Plan;
use crate::storage::{PlannedWrite, Transaction};
use crate::types::Member;
use crate::{Result, Span};

#[derive(Default)]
pub struct Epoch {
    plans: Vec<Plan>,
    sinks: Vec<(Sink, Span, Trace)>,
    /// What each `@` table that the epoch changes will be. One that it drops is `None`.
    pub temporary: IndexMap<String, Option<Draft>>,
    /// Whether it belongs to EXPLAIN, and so will never run.
    pub is_for_drawing: bool,
}

pub enum Sink {
    Result(Heading),
    Discard,
    Table(PlannedWrite),
    Partitions(Partitioning),
    Temporary(String),
}

pub struct Draft {
    pub columns: Vec<Member>,
    pub batches: Vec<Batch>,
    pub has_writes: bool,
}

impl Epoch {
    pub fn for_drawing() -> Self {
        Self {
            is_for_drawing: true,
            ..Self::default()
        }
    }

    pub fn plans(&self) -> &[Plan] {
        &self.plans
    }

    pub fn add(&mut self, plan: Plan, sink: Sink, statement: &Span, trace: &Trace) {
        self.plans.push(plan);
        self.sinks.push((sink, statement.clone(), trace.clone()));
    }

    /// Runs every plan, in the order of the statements, and updates the `@` tables.
    pub fn run(
        mut self,
        engine: &Engine,
        transaction: &mut Transaction,
        output: &mut Output<'_>,
        temporary: &mut Temporary,
    ) -> Result<()> {
        if engine.purpose.is_rehearsal() {
            self.plans.clear();
            self.sinks.clear();
        }
        let execution = engine.prepare(&self.plans);
        let mut turns = Vec::new();
        for (index, (sink, statement, trace)) in self.sinks.drain(..).enumerate() {
            turns.push((attach(sink, &execution, index)?, statement, trace));
        }
        for (index, (sink, statement, trace)) in turns.into_iter().enumerate() {
            let filled = match sink {
                Some(Sink::Result(heading)) => {
                    output.result(heading, |consume| execution.drain(index, consume))
                }
                Some(Sink::Partitions(split)) => split.write(transaction, &execution, index),
                Some(Sink::Temporary(name)) => self.fill_temporary(&name, &execution, index),
                _ => execution.write(index),
            };
            filled.map_err(|error| trace.explain(error, &statement))?;
        }
        for (name, draft) in self.temporary {
            match draft {
                Some(draft) => temporary.insert_mut(
                    name,
                    Arc::new(MemoryTable::new(draft.columns, draft.batches)),
                ),
                None => drop(temporary.remove_mut(&name)),
            }
        }
        Ok(())
    }

    fn fill_temporary(&mut self, name: &str, execution: &Execution, index: usize) -> Result<()> {
        execution.drain(index, |batch| {
            if let Some(Some(draft)) = self.temporary.get_mut(name) {
                // A batch may be a small view of a large buffer, or of a file that is later replaced.
                draft.batches.push(batch.compacted());
            }
            Ok(ControlFlow::Continue(()))
        })
    }
}

/// Hands over a sink that can take its rows before its turn, and gives any other back.
fn attach(sink: Sink, execution: &Execution, index: usize) -> Result<Option<Sink>> {
    match sink {
        Sink::Table(write) => execution.attach(index, write.start()?),
        Sink::Discard => execution.attach(index, Box::new(Nowhere)),
        other => return Ok(Some(other)),
    }
    Ok(None)
}

struct Nowhere;

impl Encoder for Nowhere {
    fn write(&mut self, _batch: &Batch) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
