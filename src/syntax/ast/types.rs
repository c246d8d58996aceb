//! Types as written. Names are resolved by the checker.

use super::{Expr, Label, Name, Span};

#[derive(Clone, Debug)]
pub struct TypeExpr {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// `Int32`, `Null`, `EmptyList`, in whatever case it was written.
    Named(Name),
    /// `$t`, or an expression before `?`, as in `TypeOf(x)?`.
    Computed(Box<Expr>),
    /// Each parameter is an integer literal or a `$x`.
    Decimal {
        precision: Box<Expr>,
        scale: Box<Expr>,
    },
    /// `T?` and `Optional<T>`.
    Optional(Box<TypeExpr>),
    List(Box<TypeExpr>),
    /// `Stream<T>` and `Flow<T>`.
    Stream(Box<TypeExpr>),
    Set(Box<TypeExpr>),
    Dict {
        key: Box<TypeExpr>,
        value: Box<TypeExpr>,
    },
    Tuple(Vec<TypeExpr>),
    /// Members in written order.
    Struct(Vec<(Label, TypeExpr)>),
    /// Holds a `Tuple` or a `Struct` of the alternatives.
    Variant(Box<TypeExpr>),
    Enum(Vec<Label>),
    Tagged {
        base: Box<TypeExpr>,
        tag: Label,
    },
    Resource(Label),
    Callable {
        parameters: Vec<CallableParameter>,
        result: Box<TypeExpr>,
    },
}

#[derive(Clone, Debug)]
pub struct CallableParameter {
    pub name: Option<Label>,
    pub ty: TypeExpr,
    /// Followed by `{AutoMap}`.
    pub auto_map: bool,
    /// Written inside the trailing `[...]`.
    pub optional: bool,
}
