//! The syntax tree. It owns its data, and the parser bounds its height, so passes may recurse.

mod expr;
mod query;
mod statement;
mod types;
mod walk;

pub use expr::*;
pub use query::*;
pub use statement::*;
pub use types::*;

pub use super::Name;
use super::Span;

/// A name that is either written out (`a`, `` `a b` ``, `"a"`) or computed (`$x`).
#[derive(Clone, Debug)]
pub enum Label {
    Fixed(Name),
    /// Always a `$x`, except in a struct literal, which takes any expression.
    Computed(Box<Expr>),
}

impl Label {
    pub fn span(&self) -> &Span {
        match self {
            Self::Fixed(name) => &name.span,
            Self::Computed(expr) => &expr.span,
        }
    }
}

/// `expr [AS alias]`.
#[derive(Clone, Debug)]
pub struct Aliased {
    pub expr: Expr,
    pub alias: Option<Name>,
}

/// `$a, $b = value`. A SELECT on the right is an [`ExprKind::Subquery`], in parentheses or not.
#[derive(Clone, Debug)]
pub struct Binding {
    /// More than one name unpacks a tuple.
    pub names: Vec<Name>,
    pub value: std::sync::Arc<Expr>,
}

/// `$x` or `$x?` in a lambda, an action or a subquery. Optional ones come last.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub optional: bool,
}
