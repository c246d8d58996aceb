//! Names, variables and aliases, and which keywords may be one where.

use std::collections::HashSet;

use nom::Parser;

use super::combinators::{any_in_parens, clause, flag};
use super::input::{Parsed, Tokens};
use crate::syntax::ast::{ColumnName, Expr, ExprKind, Label, Parameter};
use crate::syntax::keyword::Reservation;
use crate::syntax::{Diagnostic, Keyword as K, Name, Symbol as S, TokenKind, literal};

/// A name in a place where no keyword has a meaning, so that any of them will do.
pub(super) fn name(input: Tokens<'_>) -> Parsed<'_, Name> {
    if is_name(input) {
        decode(input)
    } else {
        input.expected("a name")
    }
}

pub(super) fn is_name(input: Tokens<'_>) -> bool {
    matches!(
        input.peek(),
        TokenKind::Word | TokenKind::QuotedName | TokenKind::Keyword(_)
    )
}

/// Whether a name that can stand in an expression comes next.
pub(super) fn is_identifier(input: Tokens<'_>) -> bool {
    is_name(input) && !input.keyword().is_some_and(K::is_reserved) && !opens_clause(input)
}

/// Whether the next two words open a clause, although the first alone could be a column.
pub(super) fn opens_clause(input: Tokens<'_>) -> bool {
    matches!(
        input.keyword().zip(input.advance().keyword()),
        Some(
            (K::Order, K::By)
                | (K::Group, K::By | K::Compact)
                | (K::Into, K::Result)
                | (K::Format, K::Null)
                | (K::End, K::Define | K::Do)
        )
    )
}

pub(super) fn name_or_string(input: Tokens<'_>) -> Parsed<'_, Name> {
    if input.is(TokenKind::String) {
        decode(input)
    } else {
        name(input)
    }
}

/// `$name`.
pub(super) fn variable(input: Tokens<'_>) -> Parsed<'_, Name> {
    if input.is(TokenKind::Variable) {
        decode(input)
    } else {
        input.expected("a `$name`")
    }
}

pub(super) fn variable_expr(input: Tokens<'_>) -> Parsed<'_, Expr> {
    variable
        .map(|name| Expr {
            span: name.span.clone(),
            kind: ExprKind::Variable(name),
        })
        .parse(input)
}

pub(super) fn identifier_expr(name: Name) -> Expr {
    Expr {
        span: name.span.clone(),
        kind: ExprKind::Identifier(name),
    }
}

/// A name or a `$x`.
pub(super) fn label(input: Tokens<'_>) -> Parsed<'_, Label> {
    if input.is(TokenKind::Variable) {
        variable_expr
            .map(|expr| Label::Computed(Box::new(expr)))
            .parse(input)
    } else {
        name.map(Label::Fixed).parse(input)
    }
}

/// A name, a string or a `$x`.
pub(super) fn tag(input: Tokens<'_>) -> Parsed<'_, Label> {
    if input.is(TokenKind::String) {
        decode.map(Label::Fixed).parse(input)
    } else {
        label(input)
    }
}

/// `[table.]name`.
pub(super) fn column_name(input: Tokens<'_>) -> Parsed<'_, ColumnName> {
    let (rest, first) = name(input)?;
    if !rest.is(S::Dot) {
        return Ok((
            rest,
            ColumnName {
                table: None,
                name: first,
            },
        ));
    }
    let (rest, second) = name(rest.advance())?;
    Ok((
        rest,
        ColumnName {
            table: Some(first),
            name: second,
        },
    ))
}

/// `[AS name]`.
pub(super) fn alias(input: Tokens<'_>) -> Parsed<'_, Option<Name>> {
    clause(K::As, name).parse(input)
}

/// `[[AS] name]`.
pub(super) fn loose_alias(input: Tokens<'_>) -> Parsed<'_, Option<Name>> {
    let next = input.advance();
    let may_be_alias = match input.keyword().map(K::reservation) {
        None | Some(Reservation::Free) => is_name(input) && !opens_clause(input),
        Some(Reservation::Connective) => next.is(S::Comma) || next.is(K::From),
        Some(Reservation::Reserved) => false,
    };
    if may_be_alias {
        input.script.bare_alias.set(Some(input.position));
        return decode.map(Some).parse(input);
    }
    alias(input)
}

/// `($a, $b?)`.
pub(super) fn parameters(input: Tokens<'_>) -> Parsed<'_, Vec<Parameter>> {
    let parameter =
        (variable, flag(S::Question)).map(|(name, optional)| Parameter { name, optional });
    let (rest, parameters) = any_in_parens(parameter).parse(input)?;
    let mut seen = HashSet::new();
    let mut after_optional = false;
    for Parameter { name, optional } in &parameters {
        if name.text != "_" && !seen.insert(&name.text) {
            return Err(
                Diagnostic::invalid(format!("the parameter ${name} is named twice"))
                    .at(&name.span)
                    .into(),
            );
        }
        if after_optional && !optional {
            let error = Diagnostic::invalid(format!(
                "the required parameter ${name} follows an optional one"
            ));
            return Err(error.at(&name.span).into());
        }
        after_optional = *optional;
    }
    Ok((rest, parameters))
}

/// The next token as a name, whatever its kind.
pub(super) fn decode(input: Tokens<'_>) -> Parsed<'_, Name> {
    let text =
        literal::name(input.text(), input.script.dialect).map_err(|error| input.refuse(error))?;
    Ok((
        input.advance(),
        Name {
            text,
            span: input.span(),
        },
    ))
}
