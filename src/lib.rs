//! Runs YQL over a local directory tree of tables.
//!
//! [`syntax`] parses a script, [`script`] walks its statements, `check` types each query into a
//! `plan`, and `engine` runs the plans of one epoch together. `docs/architecture.md` has the rest.

mod cache;
mod check;
pub mod columns;
mod config;
mod engine;
mod external;
pub mod formats;
pub mod functions;
mod interrupt;
mod operations;
mod plan;
pub mod script;
pub mod shell;
mod storage;
pub mod syntax;
pub mod types;

pub use syntax::{Diagnostic, Result, Span};

/// Runs one step of a recursion, growing the stack first if it is nearly used up.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
