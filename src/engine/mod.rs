//! Runs typed plans, as flows of batches in Polars' column format.
//!
//! Scans, expressions, aggregates, sorts and joins with few matches for a key are steps of our own,
//! since their meaning is YQL's and they must keep within the memory limit. Other joins and long
//! slices run as Polars lazy frames, with those steps as closures inside its streaming graph.

mod aggregate;
mod bounds;
mod captures;
mod evaluate;
mod execute;
mod explain;
mod flow;
mod frames;
mod guesses;
mod join;
mod key_ranges;
mod lookup;
mod partial;
mod partitions;
mod pass;
mod progress;
mod reading;
mod scan;
mod sharing;
mod sort;
mod sorter;
mod spool;
mod states;
mod tickets;
mod top;
mod window;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use evaluate::Frame;
pub use execute::Execution;
pub use guesses::Guesses;
pub use progress::Progress;
pub use sharing::OPEN_WRITERS;
pub use sorter::{Forecast, Sorter};
pub use spool::{Space, Spool};

use crate::Result;
use crate::cache::Cache;
use crate::plan::{Expr, Optimized, Plan};
use crate::types::Value;

/// What lasts from one query to the next. Clones share it.
#[derive(Clone, Default)]
pub struct Engine {
    rows_read: Arc<AtomicU64>,
    /// The most bytes that are read ahead of a result or a write, where a script has set that.
    window: Arc<parking_lot::Mutex<Option<usize>>>,
    pub purpose: Purpose,
    pub progress: Arc<Progress>,
    pub guesses: Arc<Guesses>,
    pub cache: Cache,
}

/// Why statements are being followed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Run,
    /// To find their faults, without reading rows, writing or starting anything.
    Check,
    /// Like `Check`, but only for the names of columns, which a few tables of many can give.
    Glance,
}

impl Purpose {
    pub fn is_rehearsal(self) -> bool {
        self != Self::Run
    }
}

impl Engine {
    /// Optimises the plans of an epoch together. Nothing runs until its rows are asked for.
    pub fn prepare(&self, plans: &[Plan]) -> Execution {
        Execution::new(self.clone(), Optimized::new(plans, &[]))
    }

    /// Computes a closed expression, running its subqueries.
    pub fn constant(&self, expr: &Expr) -> Result<Value> {
        if let Some(value) = expr.as_constant() {
            return Ok(value.clone());
        }
        if expr.has_subquery() {
            let optimized = Optimized::new(&[], std::slice::from_ref(expr));
            if self.purpose.is_rehearsal() && optimized.scans().next().is_some() {
                return Err(crate::Diagnostic::needs_running("the rows of a table"));
            }
            Execution::new(self.clone(), optimized).run_subqueries([expr])?;
        }
        let column = Frame::single().column(expr)?;
        crate::config::memory::check_room(column.value_bytes())?;
        Ok(column.value(0))
    }

    pub fn set_window(&self, bytes: Option<usize>) {
        *self.window.lock() = bytes;
    }

    /// To be called before a program of the user's gets rows. It could not be run again for a
    /// wrong guess of a column's type, so those are settled first.
    pub fn clear_external_code(&self) -> Result<()> {
        if self.purpose.is_rehearsal() {
            return Err(crate::Diagnostic::needs_running("a program's output"));
        }
        self.guesses.confirm()
    }

    fn count_rows_read(&self, rows: usize) {
        self.rows_read.fetch_add(rows as u64, Ordering::Relaxed);
    }

    /// Rows decoded from tables so far.
    pub fn rows_read(&self) -> u64 {
        self.rows_read.load(Ordering::Relaxed)
    }
}
