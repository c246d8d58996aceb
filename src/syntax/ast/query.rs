//! Queries: SELECT, VALUES, PROCESS, REDUCE, and the sources they read.

use super::{Aliased, Expr, Label, Name, Span, TypeExpr, Window};

/// A body with the ORDER BY and LIMIT that apply to all of it.
#[derive(Clone, Debug)]
pub struct Query {
    pub body: QueryBody,
    pub order_by: Option<OrderBy>,
    pub limit: Option<Limit>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum QueryBody {
    Select(Box<Select>),
    /// One or more rows, all of one length.
    Values(Vec<Vec<Expr>>),
    Process(Box<Process>),
    Reduce(Box<Reduce>),
    Cogroup(Box<Cogroup>),
    /// `WITH name AS (...), ... query`.
    With {
        tables: Vec<NamedQuery>,
        query: Box<Query>,
    },
    /// Two or more operands under one operator, applied left to right. Mixed operators nest.
    Combine {
        op: SetOp,
        quantifier: Quantifier,
        operands: Vec<Query>,
    },
}

/// `name [(columns)] AS (query)`.
#[derive(Clone, Debug)]
pub struct NamedQuery {
    pub name: Name,
    pub columns: Vec<Name>,
    pub query: Query,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOp {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    All,
    Distinct,
}

#[derive(Clone, Debug)]
pub struct OrderBy {
    /// `ASSUME ORDER BY`: the rows are promised to be in this order.
    pub assumed: bool,
    pub keys: Vec<SortKey>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
}

#[derive(Clone, Debug)]
pub struct Limit {
    pub count: Expr,
    pub offset: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Select {
    pub distinct: bool,
    pub items: Vec<SelectItem>,
    pub without: Option<Without>,
    pub from: Option<FromClause>,
    pub filter: Option<Expr>,
    /// Empty without GROUP BY.
    pub group_by: Vec<Grouping>,
    pub having: Option<Expr>,
    pub windows: Vec<(Name, Window)>,
}

#[derive(Clone, Debug)]
pub enum SelectItem {
    /// `*` or `table.*`.
    Star {
        table: Option<Name>,
        span: Span,
    },
    Expr(Aliased),
}

impl SelectItem {
    pub fn span(&self) -> &Span {
        match self {
            Self::Star { span, .. } => span,
            Self::Expr(item) => &item.expr.span,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Without {
    pub if_exists: bool,
    pub columns: Vec<ColumnName>,
}

/// `[table.]name`.
#[derive(Clone, Debug)]
pub struct ColumnName {
    pub table: Option<Name>,
    pub name: Name,
}

#[derive(Clone, Debug)]
pub enum Grouping {
    Key(Aliased),
    /// `(a, b AS c)` or `()`: keys that go together.
    Keys(Vec<Aliased>),
    /// Holds only `Key` and `Keys`.
    Rollup(Vec<Grouping>),
    /// Holds only `Key` and `Keys`.
    Cube(Vec<Grouping>),
    Sets(Vec<Grouping>),
}

/// Inputs joined left to right.
#[derive(Clone, Debug)]
pub struct FromClause {
    pub first: Input,
    pub joins: Vec<Join>,
}

#[derive(Clone, Debug)]
pub struct Join {
    /// A comma is `Cross`.
    pub kind: JoinKind,
    pub right: Input,
    /// Present for every kind but `Cross`.
    pub constraint: Option<JoinConstraint>,
    /// The operator, such as `LEFT JOIN` or `,`.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    LeftSemi,
    RightSemi,
    LeftOnly,
    RightOnly,
    Exclusion,
    Cross,
}

#[derive(Clone, Debug)]
pub enum JoinConstraint {
    On(Expr),
    Using(Vec<Label>),
}

/// `[ANY] relation [WITH hints] [AS alias(columns)] [SAMPLE ...] [FLATTEN ...]`.
#[derive(Clone, Debug)]
pub struct Input {
    pub any: bool,
    pub relation: Relation,
    pub hints: Vec<Hint>,
    pub alias: Option<Name>,
    pub columns: Vec<Name>,
    pub sample: Option<Sample>,
    pub flatten: Option<Flatten>,
    /// The relation alone.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Relation {
    /// A table, or a `$x`, which may hold a path or a query.
    Table {
        name: TableName,
        view: Option<Name>,
    },
    /// `RANGE(...)`, `AS_TABLE(...)` and the like.
    Function {
        cluster: Option<Cluster>,
        name: Name,
        arguments: Vec<TableArgument>,
    },
    /// `$template(arguments)`; the callee is a `$x`.
    Call {
        callee: Box<Expr>,
        arguments: Vec<Expr>,
    },
    Subquery(Box<Query>),
}

/// `[cluster.][@]path`.
#[derive(Clone, Debug)]
pub struct TableName {
    pub cluster: Option<Cluster>,
    pub temporary: bool,
    pub path: Label,
    pub span: Span,
}

/// `[service:]name`, as in `hahn` or `yt:$cluster`.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub service: Option<Name>,
    pub name: Label,
}

/// `[@]expr [AS alias] [VIEW view]`. A bare or backticked table stays an identifier.
#[derive(Clone, Debug)]
pub struct TableArgument {
    pub temporary: bool,
    pub expr: Expr,
    pub alias: Option<Name>,
    pub view: Option<Name>,
}

/// One item after WITH. Its name keeps the case it was written in.
#[derive(Clone, Debug)]
pub struct Hint {
    pub name: Name,
    pub value: HintValue,
}

#[derive(Clone, Debug)]
pub enum HintValue {
    Flag,
    /// `name = a` or `name = (a, b)`.
    Labels(Vec<Label>),
    /// The type after SCHEMA or COLUMNS. `SCHEMA (a Int32, ...)` is turned into a struct type.
    Type(TypeExpr),
}

#[derive(Clone, Debug)]
pub enum Sample {
    /// `SAMPLE 0.1`.
    Fraction(Expr),
    /// `TABLESAMPLE BERNOULLI(10) [REPEATABLE(seed)]`.
    Percent {
        method: SampleMethod,
        percent: Expr,
        seed: Option<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleMethod {
    Bernoulli,
    System,
}

#[derive(Clone, Debug)]
pub enum Flatten {
    /// An item is a column (`c`, `t.c`) or, in parentheses, any expression.
    By {
        mode: FlattenMode,
        items: Vec<Aliased>,
    },
    Columns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlattenMode {
    Auto,
    List,
    Dict,
    Optional,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub inputs: Vec<Input>,
    pub using: Option<Using>,
}

#[derive(Clone, Debug)]
pub struct Reduce {
    pub inputs: Vec<Input>,
    pub presort: Vec<SortKey>,
    pub keys: Vec<ColumnName>,
    /// `USING ALL`.
    pub all: bool,
    pub using: Using,
}

/// `COMBINE input [PRESORT keys] WITH input [PRESORT keys] ON condition USING call`.
#[derive(Clone, Debug)]
pub struct Cogroup {
    pub sides: [(Input, Vec<SortKey>); 2],
    pub on: Expr,
    /// Always an [`ExprKind::Call`](super::ExprKind::Call).
    pub call: Expr,
}

/// `USING call [AS alias] [WHERE filter] [HAVING having]`.
#[derive(Clone, Debug)]
pub struct Using {
    /// Always an [`ExprKind::Call`](super::ExprKind::Call).
    pub call: Expr,
    pub alias: Option<Name>,
    pub filter: Option<Expr>,
    pub having: Option<Expr>,
}
