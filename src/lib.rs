//! Runs YQL over a local directory tree of tables.
//!
//! [`syntax`] parses a script, `script` walks its statements, `check` types each query into a
//! [`plan`], and [`engine`] runs the plans of one epoch as Polars lazy frames.

pub mod cache;
pub mod check;
pub mod columns;
pub mod config;
pub mod engine;
pub mod external;
pub mod formats;
pub mod functions;
pub mod interrupt;
pub mod operations;
pub mod plan;
pub mod script;
pub mod shell;
pub mod storage;
pub mod syntax;
pub mod types;

pub use syntax::{Diagnostic, Result, Span};

/// Runs one step of a recursion, growing the stack first if it is nearly used up.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
