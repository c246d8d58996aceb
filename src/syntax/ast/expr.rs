//! Expressions.

use std::sync::Arc;

use super::{Aliased, Label, Name, Parameter, Query, SortKey, Span, Statement, TypeExpr};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// Parentheses that only group leave no node.
#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    /// A column, a table alias, a function or a simple type such as `Int32`.
    Identifier(Name),
    /// `$name`.
    Variable(Name),
    /// `Module::Name`.
    Qualified {
        module: Name,
        name: Name,
    },
    /// What can only be a type: `List<T>`, `Int32?`, `Decimal(5, 2)`.
    Type(Box<TypeExpr>),
    /// `()`, `(a,)`, `(a, b)`.
    Tuple(Vec<Expr>),
    /// `<|a: 1|>` and `(1 AS a)`, in written order.
    Struct(Vec<(Label, Expr)>),
    List(Vec<Expr>),
    /// `{k: v}` and the empty `{}`.
    Dict(Vec<(Expr, Expr)>),
    /// `{a, b}`.
    Set(Vec<Expr>),
    Lambda(Arc<Lambda>),
    /// `base.name`, `base."name"`, `base.$x`, and `base.0`, whose label is the digits.
    Member {
        base: Box<Expr>,
        member: Label,
    },
    /// `base[index]`.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    Call(Box<Call>),
    /// A minus is never part of a literal: `-1` is this node.
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// A chain of two or more operands.
    Logical {
        op: LogicalOp,
        operands: Vec<Expr>,
    },
    Cast {
        value: Box<Expr>,
        target: Box<TypeExpr>,
    },
    Bitcast {
        value: Box<Expr>,
        target: Box<TypeExpr>,
    },
    /// `CASE [subject] WHEN a THEN b ... ELSE otherwise END`. YQL requires the ELSE.
    Case {
        subject: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Like {
        op: LikeOp,
        negated: bool,
        value: Box<Expr>,
        pattern: Box<Expr>,
        escape: Option<Box<Expr>>,
    },
    In {
        negated: bool,
        value: Box<Expr>,
        collection: Collection,
    },
    Between {
        negated: bool,
        symmetric: bool,
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    IsNull {
        negated: bool,
        value: Box<Expr>,
    },
    Exists(Arc<Query>),
    Subquery(Arc<Query>),
    Json(Box<JsonCall>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// Whether the magnitude fits the suffix is for the checker, which sees a leading minus.
    Integer {
        magnitude: u64,
        suffix: Option<IntegerSuffix>,
    },
    Float(f32),
    Double(f64),
    /// Escapes are decoded. The bytes are not yet checked against the suffix.
    String {
        bytes: Vec<u8>,
        suffix: Option<StringSuffix>,
    },
    EmptyAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerSuffix {
    /// `t`
    Int8,
    /// `s`
    Int16,
    /// `l`
    Int64,
    /// `ut`
    Uint8,
    /// `us`
    Uint16,
    /// `u`
    Uint32,
    /// `ul`
    Uint64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringSuffix {
    String,
    Utf8,
    Yson,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Minus,
    BitNot,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Concat,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    RotateLeft,
    RotateRight,
    BitAnd,
    BitOr,
    BitXor,
    Coalesce,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    IsDistinctFrom,
    IsNotDistinctFrom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicalOp {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LikeOp {
    Like,
    Ilike,
    /// REGEXP and RLIKE.
    Regexp,
    Match,
}

/// The right side of IN.
#[derive(Clone, Debug)]
pub enum Collection {
    /// `(a, b)`, also with one item or none.
    Items(Vec<Expr>),
    /// Anything else, a subquery included.
    Value(Box<Expr>),
}

/// `($x) -> (result)` or `($x) -> { statements; RETURN result }`.
#[derive(Clone, Debug)]
pub struct Lambda {
    pub parameters: Vec<Parameter>,
    /// Only bindings and imports.
    pub statements: Vec<Statement>,
    pub result: Expr,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Expr,
    /// In written order; `f(1 AS Name)` has an alias.
    pub arguments: Vec<Aliased>,
    pub modifier: Option<CallModifier>,
    pub nulls: Option<NullTreatment>,
    /// `OVER w` is a window with only a `base`.
    pub over: Option<Window>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallModifier {
    /// `f(DISTINCT x)`.
    Distinct,
    /// `f(*)`, which has no arguments.
    Star,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NullTreatment {
    Ignore,
    Respect,
}

#[derive(Clone, Debug)]
pub struct Window {
    /// A window of the WINDOW clause. If it is given, nothing else is.
    pub base: Option<Name>,
    pub partition_by: Vec<Aliased>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
    pub span: Span,
}

/// A frame with one bound ends at the current row.
#[derive(Clone, Debug)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(Box<Expr>),
    CurrentRow,
    Following(Box<Expr>),
    UnboundedFollowing,
}

/// JSON_VALUE, JSON_EXISTS or JSON_QUERY.
#[derive(Clone, Debug)]
pub struct JsonCall {
    pub json: Expr,
    /// The JsonPath, which is always a string literal.
    pub path: Name,
    pub passing: Vec<(Name, Expr)>,
    pub function: JsonFunction,
    pub on_empty: Option<JsonFallback>,
    pub on_error: Option<JsonFallback>,
}

#[derive(Clone, Debug)]
pub enum JsonFunction {
    Value { returning: Option<TypeExpr> },
    Exists,
    Query { wrapper: JsonWrapper },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JsonWrapper {
    Without,
    Conditional,
    Unconditional,
}

/// What to give `ON EMPTY` or `ON ERROR`. The parser admits only those of the function at hand.
#[derive(Clone, Debug)]
pub enum JsonFallback {
    Error,
    /// NULL, and JSON_EXISTS's UNKNOWN.
    Null,
    /// `DEFAULT expr`, and JSON_EXISTS's TRUE and FALSE as literals.
    Default(Expr),
    EmptyArray,
    EmptyObject,
}
