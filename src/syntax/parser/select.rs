//! One SELECT, from its list of items to its WINDOW clause.

use nom::Parser;
use nom::sequence::separated_pair;

use super::call::window;
use super::combinators::{clause, commas, commas_while, some_in_parens};
use super::expr::{aliased, continues_expr, expr, expr_from, past_modifier};
use super::from::from_clause;
use super::input::{Parsed, Tokens};
use super::names::{alias, column_name, decode, is_identifier, is_name, loose_alias, name};
use super::operand::{Parenthesised, parenthesised, starts_lambda, starts_operand};
use crate::syntax::ast::{Aliased, Grouping, QueryBody, Select, SelectItem, Without};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S, TokenKind};

pub(super) fn select(input: Tokens<'_>) -> Parsed<'_, QueryBody> {
    let (rest, leading_from) = clause(K::From, from_clause).parse(input)?;
    let rest = rest.expect(K::Select)?;
    let distinct = rest.is(K::Distinct);
    let all_star = rest.is(K::All) && rest.advance().is(S::Star);
    let rest = if distinct || all_star {
        rest.advance()
    } else {
        past_modifier(rest, K::All)
    };
    let (rest, items) =
        commas_while(|rest| rest.is(S::Star) || starts_operand(rest), item).parse(rest)?;
    let (rest, without) = clause(K::Without, without).parse(rest)?;
    let (rest, from) = match leading_from {
        Some(from) => (rest, Some(from)),
        None => clause(K::From, from_clause).parse(rest)?,
    };
    let (rest, filter) = clause(K::Where, expr).parse(rest)?;
    let (rest, group_by) = clause(K::Group, group_by)
        .map(Option::unwrap_or_default)
        .parse(rest)?;
    let (rest, having) = clause(K::Having, expr).parse(rest)?;
    let definitions = commas(separated_pair(name, K::As, window));
    let (rest, windows) = clause(K::Window, definitions)
        .map(Option::unwrap_or_default)
        .parse(rest)?;
    let select = Select {
        distinct,
        items,
        without,
        from,
        filter,
        group_by,
        having,
        windows,
    };
    Ok((rest, QueryBody::Select(Box::new(select))))
}

fn item(input: Tokens<'_>) -> Parsed<'_, SelectItem> {
    if input.is(S::Star) {
        return Ok((
            input.advance(),
            SelectItem::Star {
                table: None,
                span: input.span(),
            },
        ));
    }
    if is_name(input) && input.advance().is(S::Dot) && input.skip(2).is(S::Star) {
        let ((_, table), rest) = (decode(input)?, input.skip(3));
        return Ok((
            rest,
            SelectItem::Star {
                table: Some(table),
                span: rest.since(input),
            },
        ));
    }
    let (rest, expr) = expr(input)?;
    let (rest, alias) = loose_alias(rest)?;
    Ok((rest, SelectItem::Expr(Aliased { expr, alias })))
}

fn without(input: Tokens<'_>) -> Parsed<'_, Without> {
    let if_exists = input.is(K::If) && input.advance().is(K::Exists);
    let first = if if_exists { input.skip(2) } else { input };
    if !is_identifier(first) {
        return first.expected("a name");
    }
    let (rest, columns) = commas_while(is_identifier, column_name).parse(first)?;
    Ok((rest, Without { if_exists, columns }))
}

/// What follows GROUP. COMPACT only advises a cluster, so it leaves no trace.
fn group_by(input: Tokens<'_>) -> Parsed<'_, Vec<Grouping>> {
    let (rest, groupings) =
        commas(grouping).parse(past_modifier(input.past(K::Compact).expect(K::By)?, K::All))?;
    if rest.is(K::With) {
        return Err(rest.refuse(Diagnostic::unsupported("GROUP BY ... WITH")));
    }
    Ok((rest, groupings))
}

fn grouping(input: Tokens<'_>) -> Parsed<'_, Grouping> {
    let next = input.advance();
    match (input.keyword(), next.peek()) {
        (Some(K::Rollup), TokenKind::Symbol(S::OpenParen)) => {
            some_in_parens(keys).map(Grouping::Rollup).parse(next)
        }
        (Some(K::Cube), TokenKind::Symbol(S::OpenParen)) => {
            some_in_parens(keys).map(Grouping::Cube).parse(next)
        }
        (Some(K::Grouping), TokenKind::Keyword(K::Sets)) => next
            .advance()
            .nested(|input| some_in_parens(grouping).map(Grouping::Sets).parse(input)),
        (Some(K::Hop), TokenKind::Symbol(S::OpenParen)) => {
            Err(input.refuse(Diagnostic::unsupported("GROUP BY HOP")))
        }
        _ => keys(input),
    }
}

/// One key, or a list of them in parentheses unless more of an expression follows those.
fn keys(input: Tokens<'_>) -> Parsed<'_, Grouping> {
    if !input.is(S::OpenParen) || starts_lambda(input) {
        return aliased.map(Grouping::Key).parse(input);
    }
    input.nested(|input| match parenthesised(input)? {
        (rest, Parenthesised::Items { items, .. }) if !continues_expr(rest) && !rest.is(K::As) => {
            Ok((rest, Grouping::Keys(items)))
        }
        (rest, contents) => {
            let (rest, expr) = expr_from(input, rest, contents.into_expr(rest.since(input))?)?;
            let (rest, alias) = alias(rest)?;
            Ok((rest, Grouping::Key(Aliased { expr, alias })))
        }
    })
}
