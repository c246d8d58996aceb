//! JSON_VALUE, JSON_EXISTS and JSON_QUERY.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{cut, opt};
use nom::sequence::{delimited, preceded, separated_pair};

use super::combinators::{choice, clause, commas};
use super::expr::expr;
use super::input::{Parsed, Tokens};
use super::names::{decode, name_or_string};
use super::operand::constant;
use super::types::type_expr;
use crate::syntax::ast::{ExprKind, JsonCall, JsonFallback, JsonFunction, JsonWrapper};
use crate::syntax::{Diagnostic, Keyword as K, Name, Symbol as S, TokenKind};

/// What to give ON EMPTY, and what ON ERROR.
type Fallbacks = (Option<JsonFallback>, Option<JsonFallback>);

pub(super) fn call(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    let (rest, json) = expr(input.advance().expect(S::OpenParen)?)?;
    let (rest, path) = path(rest.expect(S::Comma)?)?;
    let variable = separated_pair(expr, K::As, name_or_string).map(|(value, name)| (name, value));
    let (rest, passing) = clause(K::Passing, commas(variable))
        .map(Option::unwrap_or_default)
        .parse(rest)?;
    let (rest, (function, (on_empty, on_error))) = match input.keyword() {
        Some(K::JsonValue) => value_clauses(rest),
        Some(K::JsonExists) => exists_clauses(rest),
        _ => query_clauses(rest),
    }?;
    let call = JsonCall {
        json,
        path,
        passing,
        function,
        on_empty,
        on_error,
    };
    Ok((rest.expect(S::CloseParen)?, ExprKind::Json(Box::new(call))))
}

fn path(input: Tokens<'_>) -> Parsed<'_, Name> {
    if input.is(TokenKind::String) {
        decode(input)
    } else {
        input.expected("a JsonPath in quotes")
    }
}

fn value_clauses(input: Tokens<'_>) -> Parsed<'_, (JsonFunction, Fallbacks)> {
    let (rest, returning) = clause(K::Returning, type_expr).parse(input)?;
    let (rest, fallbacks) = fallbacks(rest, |input| {
        alt((
            error_or_null,
            preceded(K::Default, cut(expr)).map(JsonFallback::Default),
        ))
        .parse(input)
    })?;
    Ok((rest, (JsonFunction::Value { returning }, fallbacks)))
}

fn exists_clauses(input: Tokens<'_>) -> Parsed<'_, (JsonFunction, Fallbacks)> {
    let (rest, on_error) = if input.eat(K::True).or_else(|| input.eat(K::False)).is_some() {
        constant.map(JsonFallback::Default).map(Some).parse(input)?
    } else {
        opt(choice(&[
            (K::Unknown, JsonFallback::Null),
            (K::Error, JsonFallback::Error),
        ]))
        .parse(input)?
    };
    let rest = if on_error.is_some() {
        rest.expect(K::On)?.expect(K::Error)?
    } else {
        rest
    };
    Ok((rest, (JsonFunction::Exists, (None, on_error))))
}

fn query_clauses(input: Tokens<'_>) -> Parsed<'_, (JsonFunction, Fallbacks)> {
    let conditions = [
        (K::Conditional, JsonWrapper::Conditional),
        (K::Unconditional, JsonWrapper::Unconditional),
    ];
    let array_wrapper = || cut((opt(K::Array), K::Wrapper));
    let with = delimited(K::With, opt(choice(&conditions)), array_wrapper());
    let (handlers, wrapper) = opt(alt((
        with.map(|condition| condition.unwrap_or(JsonWrapper::Unconditional)),
        (K::Without, array_wrapper()).map(|_| JsonWrapper::Without),
    )))
    .parse(input)?;
    let wrapper = wrapper.unwrap_or(JsonWrapper::Without);
    let (rest, fallbacks) = fallbacks(handlers, |input| {
        let empties = [
            (K::Array, JsonFallback::EmptyArray),
            (K::Object, JsonFallback::EmptyObject),
        ];
        alt((error_or_null, preceded(K::Empty, cut(choice(&empties))))).parse(input)
    })?;
    if wrapper != JsonWrapper::Without && fallbacks.0.is_some() {
        let error =
            Diagnostic::invalid("ON EMPTY cannot go with a wrapper, whose result is never empty");
        return Err(handlers.refuse(error));
    }
    Ok((rest, (JsonFunction::Query { wrapper }, fallbacks)))
}

fn error_or_null(input: Tokens<'_>) -> Parsed<'_, JsonFallback> {
    choice(&[
        (K::Error, JsonFallback::Error),
        (K::Null, JsonFallback::Null),
    ])
    .parse(input)
}

/// `[fallback ON EMPTY] [fallback ON ERROR]`.
fn fallbacks<'a>(
    input: Tokens<'a>,
    fallback: fn(Tokens<'a>) -> Parsed<'a, JsonFallback>,
) -> Parsed<'a, Fallbacks> {
    let (rest, first @ Some(_)) = opt(fallback).parse(input)? else {
        return Ok((input, (None, None)));
    };
    let event = rest.expect(K::On)?;
    let Some(rest) = event.eat(K::Empty) else {
        return Ok((event.expect(K::Error)?, (None, first)));
    };
    let (rest, second) = opt(fallback).parse(rest)?;
    let rest = if second.is_some() {
        rest.expect(K::On)?.expect(K::Error)?
    } else {
        rest
    };
    Ok((rest, (first, second)))
}
