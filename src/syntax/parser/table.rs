//! The ways to name a table, and the hints that follow one.

use nom::Parser;

use super::combinators::{any_in_parens, clause, in_parens, some_in_parens};
use super::expr::{aliased, expr};
use super::input::{Parsed, Tokens};
use super::names::{is_name, label, name, opens_clause, tag, variable_expr};
use super::query::{query, starts_named_query};
use super::types::{column_types, type_expr};
use crate::syntax::ast::{
    Aliased, Cluster, Hint, HintValue, Label, Relation, TableArgument, TableName,
};
use crate::syntax::{Diagnostic, Keyword as K, Name, Symbol as S, TokenKind};

pub(super) fn relation(input: Tokens<'_>) -> Parsed<'_, Relation> {
    if input.is(S::OpenParen) {
        return in_parens(query)
            .map(|query| Relation::Subquery(Box::new(query)))
            .parse(input);
    }
    if input.is(TokenKind::Variable) && input.advance().is(S::OpenParen) {
        let (rest, (callee, arguments)) = (variable_expr, any_in_parens(expr)).parse(input)?;
        return Ok((
            rest,
            Relation::Call {
                callee: Box::new(callee),
                arguments,
            },
        ));
    }
    match table_name(input)? {
        (
            rest,
            TableName {
                cluster,
                temporary: false,
                path: Label::Fixed(name),
                ..
            },
        ) if rest.is(S::OpenParen) => {
            let (rest, arguments) = any_in_parens(table_argument).parse(rest)?;
            Ok((
                rest,
                Relation::Function {
                    cluster,
                    name,
                    arguments,
                },
            ))
        }
        (rest, name) => {
            let (rest, view) = view(rest)?;
            Ok((rest, Relation::Table { name, view }))
        }
    }
}

/// `[cluster.][@]path`.
pub(super) fn table_name(input: Tokens<'_>) -> Parsed<'_, TableName> {
    let (mut rest, mut prefix) = (input, None);
    if is_label(input) && matches!(input.advance().symbol(), Some(S::Dot | S::Colon)) {
        let (after, found) = cluster(input)?;
        (rest, prefix) = (after.expect(S::Dot)?, Some(found));
    }
    let temporary = rest.is(S::At);
    let rest = rest.past(S::At);
    if !is_label(rest)
        || opens_clause(rest)
        || matches!(rest.keyword(), Some(K::Select | K::From | K::Where))
    {
        return rest.expected("a table");
    }
    let (rest, path) = label(rest)?;
    if rest.is_attached() && matches!(rest.symbol(), Some(S::Slash | S::Minus | S::Dot)) {
        let error = Diagnostic::invalid(format!(
            "a table name with `{}` in it goes in backticks",
            rest.text()
        ));
        return Err(error
            .at(&rest.advance().since(input))
            .hint("for example: `logs/2024-01-01`")
            .into());
    }
    Ok((
        rest,
        TableName {
            cluster: prefix,
            temporary,
            path,
            span: rest.since(input),
        },
    ))
}

fn is_label(input: Tokens<'_>) -> bool {
    is_name(input) || input.is(TokenKind::Variable)
}

/// `[service:]name`.
pub(super) fn cluster(input: Tokens<'_>) -> Parsed<'_, Cluster> {
    let (rest, service) = if input.advance().is(S::Colon) {
        let (rest, service) = name(input)?;
        (rest.advance(), Some(service))
    } else {
        (input, None)
    };
    let (rest, name) = label(rest)?;
    Ok((rest, Cluster { service, name }))
}

fn table_argument(input: Tokens<'_>) -> Parsed<'_, TableArgument> {
    let starts_settings = input.is(K::Settings)
        && is_name(input.advance())
        && (input.skip(2).is(S::Equal) || input.skip(2).peek() == crate::syntax::TokenKind::End);
    let input = if starts_settings {
        input.advance()
    } else {
        input
    };
    let (rest, (Aliased { expr, alias }, view)) = (aliased, view).parse(input.past(S::At))?;
    Ok((
        rest,
        TableArgument {
            temporary: input.is(S::At),
            expr,
            alias,
            view,
        },
    ))
}

fn view(input: Tokens<'_>) -> Parsed<'_, Option<Name>> {
    clause(K::View, name).parse(input)
}

/// `[WITH hint]` or `[WITH (hint, ...)]`.
pub(super) fn hints(input: Tokens<'_>) -> Parsed<'_, Vec<Hint>> {
    match input.eat(K::With).filter(|_| !starts_named_query(input)) {
        None => Ok((input, Vec::new())),
        Some(rest) if rest.is(S::OpenParen) => some_in_parens(hint).parse(rest),
        Some(rest) => hint.map(|hint| vec![hint]).parse(rest),
    }
}

fn hint(input: Tokens<'_>) -> Parsed<'_, Hint> {
    let (rest, name) = name(input)?;
    let value = rest.past(S::Equal);
    let (rest, value) = match input.keyword() {
        Some(K::Schema) if value.is(S::OpenParen) => {
            column_types.map(HintValue::Type).parse(value)?
        }
        Some(K::Schema | K::Columns) => type_expr.map(HintValue::Type).parse(value)?,
        _ if !rest.is(S::Equal) => (rest, HintValue::Flag),
        _ if value.is(TokenKind::Number) => {
            let number = Name {
                text: value.text().into(),
                span: value.advance().since(value),
            };
            (
                value.advance(),
                HintValue::Labels(vec![Label::Fixed(number)]),
            )
        }
        _ if value.is(S::OpenParen) => some_in_parens(tag).map(HintValue::Labels).parse(value)?,
        _ => tag
            .map(|label| HintValue::Labels(vec![label]))
            .parse(value)?,
    };
    Ok((rest, Hint { name, value }))
}
