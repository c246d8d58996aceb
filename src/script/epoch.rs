//! The plans between two COMMITs, and where the rows of each go.

use std::ops::ControlFlow;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Temporary;
use super::output::Output;
use super::trace::Trace;
use crate::columns::Batch;
use crate::engine::{Engine, Execution};
use crate::formats::MemoryTable;
use crate::plan::Plan;
use crate::storage::PlannedWrite;
use crate::types::Member;
use crate::{Result, Span};

#[derive(Default)]
pub struct Epoch {
    plans: Vec<Plan>,
    sinks: Vec<(Sink, Span, Trace)>,
    /// What each `@` table that the epoch changes will be. One that it drops is `None`.
    pub temporary: IndexMap<String, Option<Draft>>,
}

pub enum Sink {
    Result {
        label: Option<String>,
        columns: Vec<Member>,
    },
    Discard,
    Table(PlannedWrite),
    Temporary(String),
}

pub struct Draft {
    pub columns: Vec<Member>,
    pub batches: Vec<Batch>,
    pub has_writes: bool,
}

impl Epoch {
    pub fn add(&mut self, plan: Plan, sink: Sink, statement: &Span, trace: &Trace) {
        self.plans.push(plan);
        self.sinks.push((sink, statement.clone(), trace.clone()));
    }

    /// Runs every plan, in the order of the statements, and updates the `@` tables.
    pub fn run(
        mut self,
        engine: &Engine,
        output: &mut Output<'_>,
        temporary: &mut Temporary,
    ) -> Result<()> {
        let execution = engine.prepare(&self.plans);
        for (index, (sink, statement, trace)) in
            std::mem::take(&mut self.sinks).into_iter().enumerate()
        {
            self.fill(sink, &execution, index, output)
                .map_err(|error| trace.explain(error, &statement))?;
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

    fn fill(
        &mut self,
        sink: Sink,
        execution: &Execution,
        index: usize,
        output: &mut Output<'_>,
    ) -> Result<()> {
        let each = |consume: &mut dyn FnMut(Batch) -> Result<()>| {
            execution.drain(index, |batch| consume(batch).map(ControlFlow::Continue))
        };
        match sink {
            Sink::Result { label, columns } => {
                output.result(label, columns, |consume| execution.drain(index, consume))
            }
            Sink::Discard => each(&mut |_| Ok(())),
            Sink::Table(write) => {
                let mut encoder = write.start()?;
                each(&mut |batch| encoder.write(&batch))?;
                encoder.finish()
            }
            Sink::Temporary(name) => each(&mut |batch| {
                // A batch may be a small view of a large buffer, or of a file that is later replaced.
                let columns = batch
                    .columns
                    .into_iter()
                    .map(|column| column.compacted())
                    .collect();
                if let Some(Some(draft)) = self.temporary.get_mut(&name) {
                    draft.batches.push(Batch {
                        rows: batch.rows,
                        columns,
                    });
                }
                Ok(())
            }),
        }
    }
}
