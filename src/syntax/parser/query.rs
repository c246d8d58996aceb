//! Whole queries: set operators, ORDER BY and LIMIT, WITH and VALUES.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;

use super::combinators::{choice, clause, commas, commas_while, flag, in_parens, some_in_parens};
use super::expr::{continues_expr, expr};
use super::failure::Expected;
use super::input::{Parsed, Tokens};
use super::names::{is_identifier, is_name, label, name};
use super::process::{cogroup, process, reduce};
use super::select::select;
use crate::syntax::ast::{
    Limit, NamedQuery, OrderBy, Output, Quantifier, Query, QueryBody, SetOp, SortKey, StatementKind,
};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S, TokenKind};

pub(super) fn query(input: Tokens<'_>) -> Parsed<'_, Query> {
    input.nested(|input| {
        if input.is(K::With) {
            let (rest, body) = with(input.advance())?;
            return Ok((rest, bare(body, input, rest)));
        }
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
    if !input.is(K::Discard) && rest.is(K::Format) {
        (rest, output) = (rest.advance().expect(K::Null)?, Output::FormatNull);
    } else if !input.is(K::Discard) {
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

/// What follows SUMMARIZE: a query, or what could follow FROM.
pub(super) fn summarized(input: Tokens<'_>) -> Parsed<'_, Query> {
    if starts_query(input) || input.is(S::OpenParen) {
        return query(input);
    }
    let (rest, from) = super::from::from_clause(input)?;
    let select = crate::syntax::ast::Select {
        distinct: false,
        items: vec![crate::syntax::ast::SelectItem::Star {
            table: None,
            span: rest.since(input),
        }],
        without: None,
        from: Some(from),
        filter: None,
        group_by: Vec::new(),
        having: None,
        windows: Vec::new(),
    };
    Ok((rest, bare(QueryBody::Select(select.into()), input, rest)))
}

/// Whether a query without parentheses starts here.
pub(super) fn starts_query(input: Tokens<'_>) -> bool {
    let next = input.advance();
    // The last three are also good names for a column.
    match input.keyword() {
        Some(K::Select | K::From | K::Process | K::Reduce) => true,
        Some(K::Values) => next.is(S::OpenParen),
        Some(K::With) => is_identifier(next) && !continues_expr(next),
        Some(K::Combine) => {
            matches!(
                next.peek(),
                TokenKind::Variable | TokenKind::Symbol(S::OpenParen | S::At)
            ) || (is_identifier(next) && !continues_expr(next))
        }
        _ => false,
    }
}

/// Whether a WITH here names a subquery, and does not give a table's hints.
pub(super) fn starts_named_query(input: Tokens<'_>) -> bool {
    input.is(K::With)
        && is_name(input.advance())
        && input.skip(2).is(K::As)
        && input.skip(3).is(S::OpenParen)
}

/// What follows WITH.
fn with(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    if input.is(K::Recursive) && is_identifier(input.advance()) {
        return Err(input.refuse(Diagnostic::unsupported("WITH RECURSIVE")));
    }
    let table = |input| {
        let (rest, table) = name(input)?;
        let (rest, columns) = match rest.is(S::OpenParen) {
            true => some_in_parens(name).parse(rest)?,
            false => (rest, Vec::new()),
        };
        let (rest, query) = preceded(K::As, in_parens(query)).parse(rest)?;
        Ok((
            rest,
            NamedQuery {
                name: table,
                columns,
                query,
            },
        ))
    };
    (commas(table), query.map(Box::new))
        .map(|(tables, query)| QueryBody::With { tables, query })
        .parse(input)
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

pub(super) fn bare(body: QueryBody, start: Tokens<'_>, end: Tokens<'_>) -> Query {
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
        Some(K::Combine) => cogroup(input.advance()),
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
