//! The typed plan: scalar expressions, relational operators, and rewrites of both.
//!
//! Nodes are immutable and shared, and each has a [`Fingerprint`] that stands for its meaning.
//! A function appears as its name and an opaque kernel; nothing here computes on columns.

mod expr;
mod fingerprint;
mod kernel;
mod relation;
mod rewrite;

pub use expr::{Expr, Lambda, Op, SubqueryKind, Variable};
pub use fingerprint::{Fingerprint, FingerprintMap};
pub use kernel::{Accumulator, Aggregation, Comparison, Groups, Input, Kernel, Lambdas, Routine};
pub use relation::{Join, JoinKind, Operator, Plan, Scan, ScanColumn, ScanTable, SortKey};
pub use rewrite::Substitution;
