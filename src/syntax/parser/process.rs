//! PROCESS, REDUCE, COMBINE and MATERIALIZE.

use std::sync::Arc;

use nom::Parser;
use nom::sequence::{preceded, separated_pair};

use super::combinators::{clause, commas, commas_while};
use super::expr::{expr, past_modifier};
use super::from::plain_input;
use super::input::{Parsed, Tokens};
use super::names::{alias, column_name, variable};
use super::operand::subquery;
use super::query::{bare, sort_key};
use super::table::{cluster, hints};
use crate::syntax::Keyword as K;
use crate::syntax::ast::{
    Binding, Cogroup, Expr, ExprKind, Process, QueryBody, Reduce, SortKey, StatementKind, Using,
};

pub(super) fn process(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    let (rest, inputs) = commas(plain_input).parse(input)?;
    let (rest, using) = clause(K::Using, using).parse(rest)?;
    Ok((
        rest,
        QueryBody::Process(Box::new(Process { inputs, using })),
    ))
}

pub(super) fn reduce(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    let (rest, inputs) = commas(plain_input).parse(input)?;
    let (rest, presort) = presort(rest)?;
    let (rest, keys) =
        commas_while(|rest| !rest.is(K::Using), column_name).parse(rest.expect(K::On)?)?;
    let rest = rest.expect(K::Using)?;
    let callee = past_modifier(rest, K::All);
    let all = callee.position > rest.position;
    let (rest, using) = using(callee)?;
    Ok((
        rest,
        QueryBody::Reduce(Box::new(Reduce {
            inputs,
            presort,
            keys,
            all,
            using,
        })),
    ))
}

fn using(input: Tokens<'_>) -> Parsed<'_, Using> {
    let (rest, call) = call(input)?;
    let (rest, (alias, filter, having)) =
        (alias, clause(K::Where, expr), clause(K::Having, expr)).parse(rest)?;
    Ok((
        rest,
        Using {
            call,
            alias,
            filter,
            having,
        },
    ))
}

fn call(input: Tokens<'_>) -> Parsed<'_, Expr> {
    match expr(input)? {
        (rest, call) if matches!(call.kind, ExprKind::Call(_)) => Ok((rest, call)),
        (rest, _) => rest.expected("a call, such as `$f(TableRow())`"),
    }
}

fn presort(input: Tokens<'_>) -> Parsed<'_, Vec<SortKey>> {
    clause(K::Presort, commas(sort_key))
        .map(Option::unwrap_or_default)
        .parse(input)
}

/// What follows COMBINE.
pub(super) fn cogroup(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    let sides = separated_pair((plain_input, presort), K::With, (plain_input, presort));
    (
        sides.map(Into::into),
        preceded(K::On, expr),
        preceded(K::Using, call),
    )
        .map(|(sides, on, call)| QueryBody::Cogroup(Box::new(Cogroup { sides, on, call })))
        .parse(input)
}

/// What follows MATERIALIZE. Where and how a cluster keeps the rows leaves no trace.
pub(super) fn materialize(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (end, source) = plain_input(input)?;
    let (rest, (name, ..)) =
        (preceded(K::Into, variable), clause(K::On, cluster), hints).parse(end)?;
    let rows = QueryBody::Process(Box::new(Process {
        inputs: vec![source],
        using: None,
    }));
    let (names, value) = (vec![name], Arc::new(subquery(bare(rows, input, end))));
    Ok((rest, StatementKind::Bind(Binding { names, value })))
}
