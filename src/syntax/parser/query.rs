//! Whole queries: set operators, ORDER BY and LIMIT, VALUES, PROCESS and REDUCE.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;

use super::combinators::{choice, clause, commas, commas_while, flag, in_parens, some_in_parens};
use super::expr::{expr, past_modifier};
use super::failure::Expected;
use super::from::plain_input;
use super::input::{Parsed, Tokens};
use super::names::{alias, column_name, label};
use super::select::select;
use crate::syntax::ast::{
    ExprKind, Limit, OrderBy, Output, Process, Quantifier, Query, QueryBody, Reduce, SetOp,
    SortKey, StatementKind, Using,
};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S};

pub(super) fn query(input: Tokens<'_>) -> Parsed<'_, Query> {
    input.nested(|input| {
        let (rest, first) = term(input)?;
        query_from(input, rest, first)
    })
}

/// The rest of a query that began at `start` with the term `first`.
pub(super) fn query_from<'a>(
    start: Tokens<'a>,
    input: Tokens<'a>,
    first: Query,
) -> Parsed<'a, Query> {
    let (rest, mut query) = unions(start, input, first)?;
    // A lone query in parentheses has had its turn at ORDER BY and LIMIT.
    if start.is(S::OpenParen) && rest.position == input.position {
        return Ok((rest, query));
    }
    let (rest, order_by) = order_by(rest)?;
    let (rest, limit) = limit(rest)?;
    if starts_set_operator(rest) {
        let message = format!(
            "ORDER BY and LIMIT cannot come before {}",
            rest.text().to_uppercase()
        );
        let hint = "put the query in parentheses, or move them to the end to cover the whole";
        return Err(rest.refuse(Diagnostic::invalid(message).hint(hint)));
    }
    (query.order_by, query.limit, query.span) = (order_by, limit, rest.since(start));
    Ok((rest, query))
}

/// `[DISCARD] query [INTO RESULT label]`. YQL puts the label before LIMIT; after it will do too.
pub(super) fn query_statement(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (mut rest, mut query) = query(input.past(K::Discard))?;
    let mut output = Output::Discard;
    if !input.is(K::Discard) {
        let (after, label) = clause(K::Into, preceded(K::Result, label)).parse(rest)?;
        rest = after;
        if label.is_some() && query.limit.is_none() {
            (rest, query.limit) = limit(rest)?;
        }
        output = Output::Result(label);
    }
    Ok((
        rest,
        StatementKind::Query {
            query: Box::new(query),
            output,
        },
    ))
}

/// Whether a query without parentheses starts here.
pub(super) fn starts_query(input: Tokens<'_>) -> bool {
    match input.keyword() {
        Some(K::Select | K::From | K::Process | K::Reduce) => true,
        Some(K::Values) => input.advance().is(S::OpenParen),
        _ => false,
    }
}

pub(super) fn starts_set_operator(input: Tokens<'_>) -> bool {
    matches!(input.keyword(), Some(K::Union | K::Intersect | K::Except))
}

fn unions<'a>(start: Tokens<'a>, input: Tokens<'a>, first: Query) -> Parsed<'a, Query> {
    const TIGHT: &[(K, SetOp)] = &[(K::Intersect, SetOp::Intersect)];
    const LOOSE: &[(K, SetOp)] = &[(K::Union, SetOp::Union), (K::Except, SetOp::Except)];
    let (rest, first) = chain(start, input, first, TIGHT, term)?;
    chain(start, rest, first, LOOSE, |input| {
        input.nested(|input| {
            let (rest, first) = term(input)?;
            chain(input, rest, first, TIGHT, term)
        })
    })
}

/// Applies `operators` left to right, gathering each run of one operator into a list.
fn chain<'a>(
    start: Tokens<'a>,
    mut input: Tokens<'a>,
    mut tree: Query,
    operators: &[(K, SetOp)],
    operand: fn(Tokens<'a>) -> Parsed<'a, Query>,
) -> Parsed<'a, Query> {
    let quantifiers = [
        (K::All, Quantifier::All),
        (K::Distinct, Quantifier::Distinct),
    ];
    let quantifier = opt(choice(&quantifiers)).map(|found| found.unwrap_or(Quantifier::Distinct));
    let mut operator = opt((choice(operators), quantifier));
    while let (_, Some((op, quantifier))) = operator.parse(input)? {
        let mut operands = vec![tree];
        while let (after, Some(next)) = operator.parse(input)?
            && next == (op, quantifier)
        {
            let (rest, next) = operand(after)?;
            operands.push(next);
            input = rest;
        }
        input = input.taller()?;
        tree = bare(
            QueryBody::Combine {
                op,
                quantifier,
                operands,
            },
            start,
            input,
        );
    }
    Ok((input, tree))
}

fn bare(body: QueryBody, start: Tokens<'_>, end: Tokens<'_>) -> Query {
    Query {
        body,
        order_by: None,
        limit: None,
        span: end.since(start),
    }
}

/// One operand of a set operator.
fn term(input: Tokens<'_>) -> Parsed<'_, Query> {
    let (rest, body) = match input.keyword() {
        Some(K::Select | K::From) => select(input),
        Some(K::Values) => values(input.advance()),
        Some(K::Process) => process(input.advance()),
        Some(K::Reduce) => reduce(input.advance()),
        Some(K::With) => {
            let error = Diagnostic::unsupported("WITH before a query");
            return Err(
                input.refuse(error.hint("name the subquery instead: `$name = SELECT ...;`"))
            );
        }
        _ if input.is(S::OpenParen) => return in_parens(query).parse(input),
        _ => {
            input.note(Expected::Unlisted(&[
                K::Select,
                K::Values,
                K::Process,
                K::Reduce,
            ]));
            input.expected("a query")
        }
    }?;
    Ok((rest, bare(body, input, rest)))
}

fn order_by(input: Tokens<'_>) -> Parsed<'_, Option<OrderBy>> {
    let (rest, assumed) = flag(K::Assume).parse(input)?;
    if !assumed && rest.eat(K::Order).is_none() {
        return Ok((input, None));
    }
    let (rest, keys) = preceded((K::Order, K::By), commas(sort_key)).parse(rest)?;
    Ok((
        rest,
        Some(OrderBy {
            assumed,
            keys,
            span: rest.since(input),
        }),
    ))
}

pub(super) fn sort_key(input: Tokens<'_>) -> Parsed<'_, SortKey> {
    let (rest, (expr, descending)) = (expr, descending).parse(input)?;
    if rest.is(K::Nulls) {
        let error =
            Diagnostic::invalid("YQL has no NULLS FIRST or NULLS LAST: NULL always sorts lowest");
        return Err(rest.refuse(error.hint("to move NULLs, sort by `key IS NULL` first")));
    }
    Ok((rest, SortKey { expr, descending }))
}

/// `[ASC | DESC]`.
pub(super) fn descending(input: Tokens<'_>) -> Parsed<'_, bool> {
    opt(choice(&[(K::Asc, false), (K::Desc, true)]))
        .map(Option::unwrap_or_default)
        .parse(input)
}

fn limit(input: Tokens<'_>) -> Parsed<'_, Option<Limit>> {
    let (rest, Some(first)) = clause(K::Limit, expr).parse(input)? else {
        return Ok((input, None));
    };
    if let (rest, Some(count)) = clause(S::Comma, expr).parse(rest)? {
        return Ok((
            rest,
            Some(Limit {
                count,
                offset: Some(first),
            }),
        ));
    }
    let (rest, offset) = clause(K::Offset, expr).parse(rest)?;
    Ok((
        rest,
        Some(Limit {
            count: first,
            offset,
        }),
    ))
}

fn values(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    let mut width = None;
    let row = |input| {
        let (rest, row) = some_in_parens(expr).parse(input)?;
        let first = *width.get_or_insert(row.len());
        if row.len() != first {
            let message = format!(
                "the rows of VALUES differ in length: this one has {}, the first {first}",
                row.len()
            );
            return Err(Diagnostic::invalid(message).at(&rest.since(input)).into());
        }
        Ok((rest, row))
    };
    commas_while(|rest| rest.is(S::OpenParen), row)
        .map(QueryBody::Values)
        .parse(input)
}

fn process(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    let (rest, inputs) = commas(plain_input).parse(input)?;
    let (rest, using) = clause(K::Using, using).parse(rest)?;
    Ok((
        rest,
        QueryBody::Process(Box::new(Process { inputs, using })),
    ))
}

fn reduce(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    let (rest, inputs) = commas(plain_input).parse(input)?;
    let (rest, presort) = clause(K::Presort, commas(sort_key))
        .map(Option::unwrap_or_default)
        .parse(rest)?;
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
    let (rest, call) = expr(input)?;
    if !matches!(call.kind, ExprKind::Call(_)) {
        return rest.expected("a call, such as `$f(TableRow())`");
    }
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
