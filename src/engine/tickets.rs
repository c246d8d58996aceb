//! Feeds a sequence of tasks, of unknown length, into Polars' streaming engine.
//!
//! Polars has no streaming source for outside code. So it streams an empty frame of great height,
//! each morsel of which is a ticket for the next task. Once the tasks run out, a ticket gives a
//! marker so tall that it fills a slice placed after it, and the slice stops the source.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;
use polars::prelude::{self as pl, IntoLazy};

use super::flow::{Task, Tasks};
use super::frames::{self, Shape, from_polars};
use crate::columns::Batch;
use crate::{Result, bail};

/// Polars' morsel size.
const TICKET_ROWS: usize = 100_000;
/// As many as its 32-bit row index allows.
const TICKETS: usize = 42_000;
/// The later tickets stand for several tasks each, to cover a million in all.
const SINGLE_TICKETS: usize = 21_000;
const TASKS_PER_LATE_TICKET: usize = 48;

/// The most rows that one source can pass on to a join, sort or result.
const MAX_ROWS: usize = 4_000_000_000;
const SLICE_ROWS: pl::IdxSize = pl::IdxSize::MAX - 1;

pub fn stream(tasks: Tasks, shape: Shape) -> pl::LazyFrame {
    let schema = shape.schema.clone();
    let queue = Mutex::new(Queue {
        tasks: tasks.fuse(),
        taken: 0,
        waiting: BTreeMap::new(),
        rows: 0,
    });
    let tickets = pl::DataFrame::empty_with_height(TICKETS * TICKET_ROWS)
        .lazy()
        .with_row_index("ticket", None);
    let pieces = frames::map(tickets, schema.clone(), move |ticket| {
        let first = ticket.columns()[0]
            .u32()
            .map_err(from_polars)?
            .first()
            .unwrap_or(0) as usize;
        let wanted = first_task(first)..first_task(first + ticket.height());
        if wanted.is_empty() {
            return Ok(pl::DataFrame::empty_with_schema(&shape.schema));
        }
        let tasks = queue.lock().take(wanted);
        if tasks.is_empty() {
            return Ok(end_marker(&shape.schema));
        }
        let batches = tasks
            .into_iter()
            .map(|task| task?())
            .collect::<Result<Vec<_>>>()?;
        let batch = Batch::concat(&batches);
        queue.lock().count(batch.rows)?;
        shape.frame(batch)
    });
    frames::map(pieces.limit(SLICE_ROWS), schema, |frame| {
        let is_marker = frame.columns()[0].as_scalar_column().is_some()
            && frame.height() >= SLICE_ROWS as usize - MAX_ROWS;
        Ok(if is_marker { frame.clear() } else { frame })
    })
}

/// The first task of the first ticket that starts at or after this row.
fn first_task(row: usize) -> usize {
    match row.div_ceil(TICKET_ROWS) {
        ticket @ ..SINGLE_TICKETS => ticket,
        TICKETS.. => usize::MAX,
        ticket => SINGLE_TICKETS + (ticket - SINGLE_TICKETS) * TASKS_PER_LATE_TICKET,
    }
}

/// Its columns are scalars, so it takes no memory.
fn end_marker(schema: &pl::Schema) -> pl::DataFrame {
    let rows = SLICE_ROWS as usize;
    let column = |(name, dtype): (&pl::PlSmallStr, &pl::DataType)| {
        pl::Column::new_scalar(name.clone(), pl::Scalar::null(dtype.clone()), rows)
    };
    pl::DataFrame::new(rows, schema.iter().map(column).collect()).unwrap_or_default()
}

/// Hands out tasks by number, though tickets may arrive out of order, without making one wait.
struct Queue {
    tasks: std::iter::Fuse<Tasks>,
    taken: usize,
    waiting: BTreeMap<usize, Result<Task>>,
    rows: usize,
}

impl Queue {
    fn take(&mut self, wanted: Range<usize>) -> Vec<Result<Task>> {
        while self.taken < wanted.end
            && let Some(task) = self.tasks.next()
        {
            self.waiting.insert(self.taken, task);
            self.taken += 1;
        }
        wanted
            .map_while(|number| self.waiting.remove(&number))
            .collect()
    }

    fn count(&mut self, rows: usize) -> Result<()> {
        self.rows += rows;
        if self.rows > MAX_ROWS {
            bail!("a join, sort or result can take at most {MAX_ROWS} rows from one source");
        }
        Ok(())
    }
}
