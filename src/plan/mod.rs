//! The typed plan: scalar expressions, relational operators, and rewrites of both.
//!
//! Nodes are immutable and shared, and each has a [`Fingerprint`] that stands for its meaning.
//! A function appears as its name and an opaque kernel; nothing here computes on columns.

mod arguments;
mod estimate;
mod explain;
mod expr;
mod fingerprint;
mod kernel;
mod optimize;
mod prune;
mod pushdown;
mod relation;
mod reorder;
mod rewrite;
mod stages;
mod window;

pub use estimate::Estimate;
pub use expr::{Expr, Lambda, Op, SubqueryKind, Variable};
pub use fingerprint::{Fingerprint, FingerprintMap};
pub use kernel::{Accumulator, Aggregation, Comparison, Groups, Input, Kernel, Lambdas, Routine};
pub use optimize::Optimized;
pub use pushdown::push_filters;
pub use relation::{Join, JoinKind, Operator, Plan, Scan, ScanColumn, ScanTable, SortKey};
pub use rewrite::{Substitution, VariableSet, variable_set};
pub use stages::{Stage, StageId, User};
pub use window::{Edge, Window, WindowFrame, WindowFunction, WindowInput};
