//! Statements.

use std::sync::Arc;

use super::{
    Binding, Cluster, Expr, Hint, Label, Name, Parameter, Query, SortKey, Span, TableName, TypeExpr,
};

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Query {
        query: Box<Query>,
        output: Output,
    },
    /// Also MATERIALIZE, since a query that is used twice is run once anyway.
    Bind(Binding),
    /// `DECLARE $name AS ty [= default]`.
    Declare {
        name: Name,
        ty: TypeExpr,
        default: Option<Expr>,
    },
    Use(Cluster),
    Pragma(Pragma),
    Explain(Box<Statement>),
    Summarize(Box<Query>),
    Insert(Box<Insert>),
    CreateTable(Box<CreateTable>),
    DropTable {
        table: TableName,
        if_exists: bool,
    },
    CreateEngineTable(Box<CreateEngineTable>),
    CreateFunction(Box<CreateFunction>),
    DropFunction {
        name: Name,
        if_exists: bool,
    },
    Commit,
    Define(Arc<Definition>),
    Do(Action),
    /// `[EVALUATE] IF condition DO ... [ELSE DO ...]`.
    If {
        condition: Expr,
        then: Box<Action>,
        otherwise: Option<Box<Action>>,
    },
    For(Box<For>),
    /// `IMPORT a.b SYMBOLS $x, $y AS $z`; each symbol comes with its alias.
    Import {
        module: Vec<Name>,
        symbols: Vec<(Name, Option<Name>)>,
    },
    Export(Vec<Name>),
}

/// Where the rows of a top-level query go.
#[derive(Clone, Debug)]
pub enum Output {
    /// To the user, under the label of `INTO RESULT` if there is one.
    Result(Option<Label>),
    Discard,
    /// ClickHouse's way to discard.
    FormatNull,
}

/// `PRAGMA [prefix.]name [= value | (values)]`.
#[derive(Clone, Debug)]
pub struct Pragma {
    pub prefix: Option<Name>,
    pub name: Name,
    /// Each is a literal, a signed number, a `$x` or an identifier (`default` among them).
    pub values: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Insert {
    pub table: TableName,
    pub hints: Vec<Hint>,
    /// Empty without a column list.
    pub columns: Vec<Name>,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub struct CreateTable {
    pub table: TableName,
    pub if_not_exists: bool,
    pub columns: Vec<ColumnDefinition>,
    /// The columns of `PRIMARY KEY (...)` or `ORDER BY (...)`, as identifiers.
    pub key: Vec<SortKey>,
    /// `AS SELECT ...`. With it `columns` is empty, and without it not.
    pub query: Option<Query>,
}

#[derive(Clone, Debug)]
pub struct ColumnDefinition {
    pub name: Name,
    pub ty: TypeExpr,
    pub not_null: bool,
}

/// `CREATE TABLE name (columns) ENGINE = kind(arguments) [SETTINGS name = value, ...]`.
#[derive(Clone, Debug)]
pub struct CreateEngineTable {
    pub table: TableName,
    pub if_not_exists: bool,
    /// The text of the columns, whose types are ClickHouse's.
    pub structure: String,
    pub kind: EngineKind,
    /// The settings come last, each as an equality.
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineKind {
    Executable,
    ExecutablePool,
}

/// `CREATE [OR REPLACE] FUNCTION [IF NOT EXISTS] name AS (parameters) -> body`.
#[derive(Clone, Debug)]
pub struct CreateFunction {
    pub name: Name,
    pub if_taken: IfTaken,
    pub parameters: Vec<Name>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfTaken {
    Fail,
    Replace,
    Skip,
}

/// `DEFINE ACTION|SUBQUERY $name(parameters) AS body END DEFINE`.
#[derive(Clone, Debug)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionKind {
    Action,
    Subquery,
}

/// What follows DO.
#[derive(Clone, Debug)]
pub enum Action {
    /// The callee is a `$x` or the literal `EMPTY_ACTION`.
    Call {
        callee: Expr,
        arguments: Vec<Expr>,
        span: Span,
    },
    /// `BEGIN ... END DO`.
    Block(Arc<[Statement]>),
}

/// `[EVALUATE] [PARALLEL] FOR $variable IN list DO ... [ELSE DO ...]`.
#[derive(Clone, Debug)]
pub struct For {
    pub variable: Name,
    pub list: Expr,
    pub body: Action,
    pub otherwise: Option<Action>,
}
