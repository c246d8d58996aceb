//! JsonPath, the language in which JSON_VALUE, JSON_QUERY and JSON_EXISTS select from JSON.

mod evaluate;
mod parser;

pub use evaluate::{Evaluator, Fault, Item};

use crate::functions::patterns::Tester;
use crate::plan::Comparison;

/// A compiled path.
pub struct Path {
    mode: Mode,
    root: Term,
    /// The regular expressions of its `like_regex` predicates.
    patterns: Vec<Tester>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Arrays are unwrapped and values wrapped as needed, and what is missing is skipped.
    Lax,
    Strict,
}

/// An expression, which gives a sequence of JSON values.
enum Term {
    /// `$`.
    Document,
    /// `@`.
    Current,
    Last,
    /// Its place in PASSING, if it is there.
    Variable(Option<usize>),
    /// As JSON text.
    Literal(Vec<u8>),
    Steps(Box<Term>, Vec<Step>),
    /// Unary plus and minus, which multiply by this.
    Signed(f64, Box<Term>),
    Arithmetic(Arithmetic, Box<[Term; 2]>),
    Predicate(Box<Predicate>),
}

#[derive(Clone, Copy)]
enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// What is applied to each value of a sequence.
enum Step {
    Member(Vec<u8>),
    AllMembers,
    /// Indexes, or the two ends of ranges.
    Items(Vec<(Term, Option<Term>)>),
    AllItems,
    Filter(Predicate),
    /// `abs()`, `floor()` or `ceiling()`.
    Numeric(fn(f64) -> f64),
    Double,
    Type,
    Size,
    KeyValue,
}

/// An expression that is true, false or unknown.
enum Predicate {
    Compare(Comparison, Term, Term),
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Not(Box<Predicate>),
    IsUnknown(Box<Predicate>),
    Exists(Term),
    StartsWith(Term, Term),
    /// With its place among the path's patterns.
    LikeRegex(Term, usize),
}
