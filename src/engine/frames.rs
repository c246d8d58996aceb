//! Passes batches and errors into and out of Polars. No data is copied.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;
use polars::prelude::{self as pl, IntoColumn, PlSmallStr, PlanCallback, PolarsError, SchemaRef};

use crate::columns::{Batch, Column, Layout};
use crate::types::Type;
use crate::{Diagnostic, Result, interrupt};

/// The columns of a frame: a prefix, then each column's position.
#[derive(Clone)]
pub struct Shape {
    pub schema: SchemaRef,
    width: usize,
}

pub fn column_name(prefix: &str, index: usize) -> PlSmallStr {
    polars_utils::format_pl_smallstr!("{prefix}{index}")
}

impl Shape {
    /// A batch without columns gets a filler, so that no operator can lose its height.
    pub fn new(prefix: &str, types: &[Type]) -> Self {
        let filled = if types.is_empty() {
            &[Type::Void]
        } else {
            types
        };
        let field = |(index, ty)| {
            let dtype = pl::DataType::from_arrow_dtype(&Layout::of(ty).to_arrow());
            pl::Field::new(column_name(prefix, index), dtype)
        };
        let schema = Arc::new(filled.iter().enumerate().map(field).collect());
        Self {
            schema,
            width: types.len(),
        }
    }

    pub fn frame(&self, batch: Batch) -> Result<pl::DataFrame> {
        let filler = (self.width == 0).then(|| Column::unit(batch.rows));
        let named = self
            .schema
            .iter_names()
            .zip(batch.columns.into_iter().chain(filler));
        let columns = named.map(|(name, column)| {
            pl::Series::from_arrow(name.clone(), column.into_array()).map(IntoColumn::into_column)
        });
        let columns = columns
            .collect::<pl::PolarsResult<_>>()
            .map_err(from_polars)?;
        pl::DataFrame::new(batch.rows, columns).map_err(from_polars)
    }
}

/// The first `width` columns of a frame.
pub fn batch(frame: &pl::DataFrame, width: usize) -> Batch {
    let column = |column: &pl::Column| {
        let series = column.as_materialized_series().rechunk();
        Column::from_array(series.chunks()[0].clone())
    };
    let columns = frame.columns()[..width].iter().map(column).collect();
    Batch {
        rows: frame.height(),
        columns,
    }
}

/// Wraps our error so that it comes out of a query unchanged.
pub fn into_polars(error: Diagnostic) -> PolarsError {
    PolarsError::IO {
        error: Arc::new(std::io::Error::other(error)),
        msg: None,
    }
}

/// We type every query, so an error of Polars' own is our fault.
pub fn from_polars(error: PolarsError) -> Diagnostic {
    match error {
        PolarsError::Context { error, .. } | PolarsError::ExprContext { error, .. } => {
            from_polars(*error)
        }
        PolarsError::IO { error, .. } => {
            let ours = error
                .get_ref()
                .and_then(|inner| inner.downcast_ref::<Diagnostic>());
            ours.cloned().unwrap_or_else(|| Diagnostic::bug(error))
        }
        other => Diagnostic::bug(other),
    }
}

/// Adds a streaming step of ours, which gives frames of the given schema.
pub fn map(
    input: pl::LazyFrame,
    schema: SchemaRef,
    step: impl Fn(pl::DataFrame) -> Result<pl::DataFrame> + Send + Sync + 'static,
) -> pl::LazyFrame {
    let schema = Arc::new(move |_: &pl::Schema| Ok(schema.clone()));
    let step = move |frame| step(frame).map_err(into_polars);
    input.map(step, pl::OptFlags::STREAMING, Some(schema), Some("yql"))
}

/// Hands a lazy frame's morsels to `consume`, in order.
///
/// The query runs on a thread of its own, so that a cancelled one need not be waited for: Polars
/// can take seconds to leave a sort.
pub fn drain(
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
