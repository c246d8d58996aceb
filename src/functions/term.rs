//! What an expression can stand for while a script is checked, and what checking can ask for.

use std::any::Any;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use crate::config::Pragmas;
use crate::plan::Expr;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail};

/// Only a `Value` exists at run time: lambdas are inlined and types are resolved while checking.
#[derive(Clone)]
pub enum Term {
    Value(Expr),
    Type(Type),
    Function(Rc<dyn Callable>),
    /// A list, tuple or struct with a part that is no value, such as a list of subqueries.
    Bundle(Rc<Bundle>),
    /// A query, an action, an aggregation factory or the like.
    Other(Rc<dyn Opaque>),
}

pub enum Bundle {
    List(Vec<Term>),
    Tuple(Vec<Term>),
    Struct(Vec<(Arc<str>, Term)>),
}

/// A lambda, a subquery template, or a function that another returned, as `Re2::Match` does.
pub trait Callable {
    fn call(&self, cx: &mut dyn Context, arguments: Arguments) -> Result<Term>;

    /// How many positional arguments it takes.
    fn arity(&self) -> RangeInclusive<usize>;

    /// Its `Callable<...>` type, where it has one before it is called.
    fn ty(&self) -> Option<Type> {
        None
    }
}

pub trait Opaque: Any {
    /// What to call it in an error, such as "an action".
    fn describe(&self) -> &'static str;
}

/// The first argument of a function that is called in FROM. In YQL it orders effects; here
/// statements do.
pub struct World;

impl Opaque for World {
    fn describe(&self) -> &'static str {
        "the world"
    }
}

#[derive(Clone)]
pub struct Arguments {
    pub positional: Vec<Term>,
    /// Those written as `value AS Name`.
    pub named: Vec<(Arc<str>, Term)>,
    /// The whole call.
    pub span: Span,
}

impl Arguments {
    pub fn positional(positional: Vec<Term>, span: &Span) -> Self {
        Self {
            positional,
            named: Vec::new(),
            span: span.clone(),
        }
    }
}

/// The checker, as functions see it.
pub trait Context: Any {
    /// Computes an expression now, running its subqueries. One that reads a column is an error.
    fn constant(&mut self, expr: &Expr) -> Result<Value>;

    /// A term as a value: a query becomes a scalar subquery, and a type or lambda is an error.
    fn value(&mut self, term: Term) -> Result<Expr>;

    /// Calls a lambda that is given as YQL. It sees none of the script's names or pragmas.
    fn defined_call(&mut self, lambda: &str, arguments: Vec<Term>, span: &Span) -> Result<Term>;

    fn row(&mut self, part: RowPart) -> Result<Expr>;

    fn pragmas(&self) -> &Pragmas;

    fn run(&self) -> Run;

    /// Reports a warning with YQL's code for it, or fails where a pragma makes that an error.
    fn warn(&mut self, code: u32, warning: Diagnostic) -> Result<()>;

    /// Where a file is that the script names, as in `FileContent`.
    fn file(&mut self, name: &str) -> Result<std::path::PathBuf>;
}

/// What a function can ask about the row that the SELECT around it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowPart {
    Row,
    /// The row with a join's columns named `table.column`.
    JoinedRow,
    TablePath,
    RecordIndex,
}

/// What stays the same throughout one run of a script.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// When it started, in microseconds since 1970.
    pub now: i64,
    pub seed: u64,
}

impl Term {
    /// What to call it in an error.
    pub fn describe(&self) -> String {
        match self {
            Self::Value(value) => format!("a value of type {}", value.ty()),
            Self::Type(ty) => format!("the type {ty}"),
            Self::Function(_) => "a function".into(),
            Self::Bundle(_) => "a container of types, functions or queries".into(),
            Self::Other(other) => other.describe().into(),
        }
    }

    pub fn downcast<T: Opaque>(&self) -> Option<&T> {
        match self {
            Self::Other(other) => (&**other as &dyn Any).downcast_ref(),
            _ => None,
        }
    }

    /// Calls a function term with positional arguments.
    pub fn apply(&self, cx: &mut dyn Context, positional: Vec<Self>, span: &Span) -> Result<Self> {
        let Self::Function(function) = self else {
            bail!("expected a lambda, found {}", self.describe());
        };
        function.call(cx, Arguments::positional(positional, span))
    }
}

impl From<Expr> for Term {
    fn from(value: Expr) -> Self {
        Self::Value(value)
    }
}

impl From<Type> for Term {
    fn from(ty: Type) -> Self {
        Self::Type(ty)
    }
}
