//! Scripts and statements: declarations, pragmas, definitions and control flow.

use std::sync::Arc;

use nom::Parser;
use nom::sequence::preceded;

use super::combinators::{any_in_parens, choice, clause, commas};
use super::expr::{expr, prefix};
use super::failure::Expected;
use super::function::{create_function, drop_function, is_on_function};
use super::input::{Parsed, Tokens};
use super::names::{decode, identifier_expr, is_name, name, parameters, variable, variable_expr};
use super::operand::{binding, constant, past_semicolons};
use super::process::materialize;
use super::query::{query_statement, summarized};
use super::table::cluster;
use super::types::type_expr;
use super::write::{create_table, drop_table, insert};
use crate::syntax::ast::{
    Action, Definition, DefinitionKind, Expr, ExprKind, For, Pragma, Statement, StatementKind,
    UnaryOp,
};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S, TokenKind};

/// The words to suggest for a mistyped start of a statement.
const OPENERS: &[K] = &[
    K::Select,
    K::From,
    K::Process,
    K::Reduce,
    K::Values,
    K::Discard,
    K::Insert,
    K::Create,
    K::Drop,
    K::Commit,
    K::Declare,
    K::Use,
    K::Pragma,
    K::Explain,
    K::Summarize,
    K::Define,
    K::Evaluate,
    K::Import,
    K::Export,
];

pub(super) fn script(input: Tokens<'_>) -> Parsed<'_, Vec<Statement>> {
    statements(input, TokenKind::End)
}

/// Statements parted by `;`, up to but without `closer`.
fn statements(input: Tokens<'_>, closer: TokenKind) -> Parsed<'_, Vec<Statement>> {
    let mut parsed = Vec::new();
    let mut rest = past_semicolons(input);
    while rest.eat(closer).is_none() {
        let (after, next) = statement(rest)?;
        parsed.push(next);
        rest = if after.eat(closer).is_some() {
            after
        } else {
            past_semicolons(after.expect(S::Semicolon)?)
        };
    }
    Ok((rest, parsed))
}

pub(super) fn statement(input: Tokens<'_>) -> Parsed<'_, Statement> {
    let (rest, kind) = input.nested(statement_kind)?;
    Ok((
        rest,
        Statement {
            kind,
            span: rest.since(input),
        },
    ))
}

fn statement_kind(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let next = input.advance();
    match input.peek() {
        TokenKind::Variable => binding.map(StatementKind::Bind).parse(input),
        TokenKind::Symbol(S::OpenParen)
        | TokenKind::Keyword(
            K::Select
            | K::From
            | K::Process
            | K::Reduce
            | K::Combine
            | K::Values
            | K::Discard
            | K::With,
        ) => query_statement(input),
        TokenKind::Keyword(K::Materialize) => materialize(next),
        TokenKind::Keyword(K::Insert) => insert(next),
        TokenKind::Keyword(K::Create) if is_on_function(input) => create_function(next),
        TokenKind::Keyword(K::Drop) if is_on_function(input) => drop_function(next.advance()),
        TokenKind::Keyword(K::Create) => create_table(input),
        TokenKind::Keyword(K::Drop) => drop_table(input),
        TokenKind::Keyword(K::Commit) => Ok((next, StatementKind::Commit)),
        TokenKind::Keyword(K::Declare) => declare(next),
        TokenKind::Keyword(K::Use) => cluster.map(StatementKind::Use).parse(next),
        TokenKind::Keyword(K::Pragma) => pragma(next),
        TokenKind::Keyword(K::Explain) => explain(next),
        TokenKind::Keyword(K::Summarize) => summarized
            .map(|query| StatementKind::Summarize(query.into()))
            .parse(next),
        TokenKind::Keyword(K::Define) => define(next),
        TokenKind::Keyword(K::Do) => action.map(StatementKind::Do).parse(input),
        TokenKind::Keyword(K::Evaluate | K::Parallel | K::For | K::If) => {
            control(input.past(K::Evaluate))
        }
        TokenKind::Keyword(K::Import) => import(next),
        TokenKind::Keyword(K::Export) => commas(variable).map(StatementKind::Export).parse(next),
        TokenKind::Keyword(
            keyword @ (K::Update | K::Upsert | K::Replace | K::Delete | K::Batch | K::Truncate),
        ) => {
            let hint = "rewrite the table instead: INSERT INTO t WITH TRUNCATE SELECT ... FROM t";
            Err(input.refuse(Diagnostic::unsupported(keyword.text()).hint(hint)))
        }
        TokenKind::Keyword(
            keyword @ (K::Alter
            | K::Rollback
            | K::Grant
            | K::Revoke
            | K::Analyze
            | K::Backup
            | K::Restore
            | K::Show),
        ) => Err(input.refuse(Diagnostic::unsupported(keyword.text()))),
        _ => {
            input.note(Expected::Unlisted(OPENERS));
            input.expected("a statement")
        }
    }
}

fn declare(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (rest, (name, ty, default)) =
        (variable, preceded(K::As, type_expr), clause(S::Equal, expr)).parse(input)?;
    Ok((rest, StatementKind::Declare { name, ty, default }))
}

fn explain(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (rest, inner) = preceded(clause(K::Query, K::Plan), statement).parse(input)?;
    Ok((rest, StatementKind::Explain(Box::new(inner))))
}

fn pragma(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (rest, (first, second)) = (name, clause(S::Dot, name)).parse(input)?;
    let (prefix, name) = match second {
        Some(second) => (Some(first), second),
        None => (None, first),
    };
    let (rest, values) = if rest.eat(S::OpenParen).is_some() {
        any_in_parens(pragma_value).parse(rest)?
    } else {
        clause(S::Equal, pragma_value)
            .map(Vec::from_iter)
            .parse(rest)?
    };
    Ok((
        rest,
        StatementKind::Pragma(Pragma {
            prefix,
            name,
            values,
        }),
    ))
}

fn pragma_value(input: Tokens<'_>) -> Parsed<'_, Expr> {
    match (input.peek(), prefix(input)) {
        (TokenKind::Number | TokenKind::String | TokenKind::Keyword(K::True | K::False), _) => {
            constant(input)
        }
        (TokenKind::Variable, _) => variable_expr(input),
        (_, Some(op @ (UnaryOp::Plus | UnaryOp::Minus))) => {
            let digits = input.advance();
            let (rest, number) = if digits.is(TokenKind::Number) {
                constant(digits)
            } else {
                digits.expected("a number")
            }?;
            Ok((
                rest,
                Expr {
                    kind: ExprKind::Unary {
                        op,
                        operand: Box::new(number),
                    },
                    span: rest.since(input),
                },
            ))
        }
        _ if is_name(input) => decode.map(identifier_expr).parse(input),
        _ => input.expected("a value"),
    }
}

fn define(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let kinds = [
        (K::Action, DefinitionKind::Action),
        (K::Subquery, DefinitionKind::Subquery),
    ];
    let (rest, (kind, name, parameters)) = (choice(&kinds), variable, parameters).parse(input)?;
    let (rest, body) = block(rest.expect(K::As)?, K::Define)?;
    Ok((
        rest,
        StatementKind::Define(Arc::new(Definition {
            kind,
            name,
            parameters,
            body,
        })),
    ))
}

/// `statements END closer`.
fn block(input: Tokens<'_>, closer: K) -> Parsed<'_, Vec<Statement>> {
    let (rest, body) = statements(input, TokenKind::Keyword(K::End))?;
    Ok((rest.advance().expect(closer)?, body))
}

/// `DO call` or `DO BEGIN ... END DO`.
fn action(input: Tokens<'_>) -> Parsed<'_, Action> {
    let start = input.expect(K::Do)?;
    if let Some(body) = start.eat(K::Begin) {
        let (rest, body) = block(body, K::Do)?;
        return Ok((rest, Action::Block(body.into())));
    }
    let (rest, callee) = if start.is(K::EmptyAction) {
        constant(start)
    } else {
        variable_expr(start)
    }?;
    let (rest, arguments) = any_in_parens(expr).parse(rest)?;
    Ok((
        rest,
        Action::Call {
            callee,
            arguments,
            span: rest.since(start),
        },
    ))
}

/// IF and FOR. With EVALUATE or PARALLEL they give the same result, so those leave no trace.
fn control(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let mut branches = (expr, action, clause(K::Else, action));
    if let Some(rest) = input.eat(K::If) {
        let (rest, (condition, then, otherwise)) = branches.parse(rest)?;
        return Ok((
            rest,
            StatementKind::If {
                condition,
                then: Box::new(then),
                otherwise: otherwise.map(Box::new),
            },
        ));
    }
    let (rest, variable) = variable(input.past(K::Parallel).expect(K::For)?)?;
    let (rest, (list, body, otherwise)) = branches.parse(rest.expect(K::In)?)?;
    Ok((
        rest,
        StatementKind::For(Box::new(For {
            variable,
            list,
            body,
            otherwise,
        })),
    ))
}

fn import(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (mut rest, first) = name(input.past(S::Dot))?;
    let mut module = vec![first];
    while let (after, Some(part)) = clause(S::Dot, name).parse(rest)? {
        module.push(part);
        rest = after;
    }
    let (rest, symbols) =
        preceded(K::Symbols, commas((variable, clause(K::As, variable)))).parse(rest)?;
    Ok((rest, StatementKind::Import { module, symbols }))
}
