//! What operators apply to: literals, names, containers, lambdas, CASE, CAST and parentheses.

use std::sync::Arc;

use nom::Parser;
use nom::sequence::{preceded, separated_pair};

use super::combinators::{any_between, clause, commas, commas_while, in_parens};
use super::expr::{aliased, expr, prefix};
use super::input::{Parsed, Tokens};
use super::json;
use super::names::{
    decode, identifier_expr, is_identifier, is_name, name_or_string, parameters, variable,
    variable_expr,
};
use super::query::{query, query_from, starts_query, starts_set_operator};
use super::statement::statement;
use super::types::{starts_composite_type, type_expr};
use crate::syntax::ast::{
    Aliased, Binding, Expr, ExprKind, Label, Lambda, Literal, Query, Statement,
};
use crate::syntax::{Diagnostic, Keyword as K, Result, Span, Symbol as S, TokenKind, literal};

pub(super) fn operand(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let (rest, kind) = match input.peek() {
        TokenKind::Variable => return variable_expr(input),
        TokenKind::Symbol(S::OpenParen) if starts_lambda(input) => lambda(input),
        TokenKind::Symbol(S::OpenParen) => {
            let (rest, contents) = parenthesised(input)?;
            return Ok((rest, contents.into_expr(rest.since(input))?));
        }
        TokenKind::Symbol(S::OpenBracket) => list(input),
        TokenKind::Symbol(S::OpenBrace) => dict_or_set(input),
        TokenKind::Symbol(S::OpenStruct) => struct_literal(input),
        _ if is_name(input) && input.advance().is(S::DoubleColon) => qualified(input),
        TokenKind::Keyword(K::Case) => case(input.advance()),
        TokenKind::Keyword(K::Cast | K::Bitcast) => cast(input),
        TokenKind::Keyword(K::Exists) => exists(input.advance()),
        TokenKind::Keyword(K::JsonValue | K::JsonExists | K::JsonQuery) => json::call(input),
        _ if starts_composite_type(input) => type_expr
            .map(|ty| ExprKind::Type(Box::new(ty)))
            .parse(input),
        _ if is_identifier(input) => return decode.map(identifier_expr).parse(input),
        _ => return constant(input),
    }?;
    Ok((
        rest,
        Expr {
            kind,
            span: rest.since(input),
        },
    ))
}

/// Whether an expression can start here.
pub(super) fn starts_operand(input: Tokens<'_>) -> bool {
    let opens = matches!(
        input.peek(),
        TokenKind::Variable
            | TokenKind::Number
            | TokenKind::String
            | TokenKind::Unterminated
            | TokenKind::Symbol(S::OpenParen | S::OpenBracket | S::OpenBrace | S::OpenStruct)
            | TokenKind::Keyword(K::Null | K::True | K::False | K::EmptyAction)
            | TokenKind::Keyword(K::Case | K::Cast | K::Bitcast | K::Exists)
            | TokenKind::Keyword(K::JsonValue | K::JsonExists | K::JsonQuery)
    );
    opens || is_identifier(input) || prefix(input).is_some()
}

pub(super) fn constant(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let decoded = match input.peek() {
        TokenKind::Number => literal::number(input.text()),
        TokenKind::String => literal::string(input.text(), input.script.dialect)
            .map(|(bytes, suffix)| Literal::String { bytes, suffix }),
        TokenKind::Keyword(K::Null) => Ok(Literal::Null),
        TokenKind::Keyword(K::True) => Ok(Literal::Bool(true)),
        TokenKind::Keyword(K::False) => Ok(Literal::Bool(false)),
        TokenKind::Keyword(K::EmptyAction) => Ok(Literal::EmptyAction),
        _ => return input.expected("an expression"),
    };
    let kind = ExprKind::Literal(decoded.map_err(|error| input.refuse(error))?);
    Ok((
        input.advance(),
        Expr {
            kind,
            span: input.span(),
        },
    ))
}

fn qualified(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    let (rest, (module, name)) =
        separated_pair(decode, S::DoubleColon, name_or_string).parse(input)?;
    Ok((rest, ExprKind::Qualified { module, name }))
}

fn list(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    any_between(S::OpenBracket, expr, S::CloseBracket)
        .map(ExprKind::List)
        .parse(input)
}

fn dict_or_set(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    let (rest, entries) =
        any_between(S::OpenBrace, (expr, clause(S::Colon, expr)), S::CloseBrace).parse(input)?;
    let is_set = entries.first().is_some_and(|(_, value)| value.is_none());
    if let Some((odd, _)) = entries.iter().find(|(_, value)| value.is_none() != is_set) {
        return Err(
            Diagnostic::invalid("either every key in braces has a value, or none does")
                .at(&odd.span)
                .into(),
        );
    }
    let entries = entries.into_iter();
    let kind = if is_set {
        ExprKind::Set(entries.map(|(key, _)| key).collect())
    } else {
        ExprKind::Dict(
            entries
                .filter_map(|(key, value)| Some((key, value?)))
                .collect(),
        )
    };
    Ok((rest, kind))
}

fn struct_literal(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    let member = separated_pair(member_name, S::Colon, expr);
    any_between(S::OpenStruct, member, S::CloseStruct)
        .map(ExprKind::Struct)
        .parse(input)
}

fn member_name(input: Tokens<'_>) -> Parsed<'_, Label> {
    if (is_name(input) || input.is(TokenKind::String)) && input.advance().is(S::Colon) {
        decode.map(Label::Fixed).parse(input)
    } else {
        expr.map(|name| Label::Computed(Box::new(name)))
            .parse(input)
    }
}

fn case(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    let (mut rest, subject) = if input.is(K::When) {
        (input, None)
    } else {
        expr.map(Some).parse(input)?
    };
    let mut branches = Vec::new();
    while branches.is_empty() || rest.eat(K::When).is_some() {
        let (after, branch) = (preceded(K::When, expr), preceded(K::Then, expr)).parse(rest)?;
        branches.push(branch);
        rest = after;
    }
    if rest.is(K::End) {
        let error = Diagnostic::invalid("CASE needs an ELSE branch");
        return Err(rest.refuse(error.hint("write `ELSE NULL` before END")));
    }
    let (rest, otherwise) = expr(rest.expect(K::Else)?)?;
    let kind = ExprKind::Case {
        subject: subject.map(Box::new),
        branches,
        otherwise: Box::new(otherwise),
    };
    Ok((rest.expect(K::End)?, kind))
}

fn cast(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    let (rest, value) = expr(input.advance().expect(S::OpenParen)?)?;
    let (rest, target) = type_expr(rest.expect(K::As)?)?;
    let (value, target) = (Box::new(value), Box::new(target));
    let kind = if input.is(K::Cast) {
        ExprKind::Cast { value, target }
    } else {
        ExprKind::Bitcast { value, target }
    };
    Ok((rest.expect(S::CloseParen)?, kind))
}

fn exists(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    in_parens(query)
        .map(|query| ExprKind::Exists(Arc::new(query)))
        .parse(input)
}

/// Whether the `(` here opens a lambda's parameters. The look ahead stops at any other bracket.
pub(super) fn starts_lambda(input: Tokens<'_>) -> bool {
    let mut rest = input.advance();
    while matches!(
        rest.peek(),
        TokenKind::Variable | TokenKind::Symbol(S::Comma | S::Question)
    ) {
        rest = rest.advance();
    }
    rest.is(S::CloseParen) && rest.advance().is(S::Arrow)
}

fn lambda(input: Tokens<'_>) -> Parsed<'_, ExprKind> {
    let (rest, parameters) = parameters(input)?;
    let body = rest.expect(S::Arrow)?;
    let (rest, (statements, result)) = match body.eat(S::OpenBrace) {
        Some(block) => block.nested(lambda_block)?,
        None => in_parens(expr)
            .map(|result| (Vec::new(), result))
            .parse(body)?,
    };
    Ok((
        rest,
        ExprKind::Lambda(Arc::new(Lambda {
            parameters,
            statements,
            result,
        })),
    ))
}

/// `statements RETURN result }`.
fn lambda_block(input: Tokens<'_>) -> Parsed<'_, (Vec<Statement>, Expr)> {
    let mut statements = Vec::new();
    let mut rest = past_semicolons(input);
    while rest.is(TokenKind::Variable) || rest.is(K::Import) {
        let (after, next) = statement(rest)?;
        statements.push(next);
        rest = past_semicolons(after.expect(S::Semicolon)?);
    }
    let (rest, result) = expr(rest.expect(K::Return)?)?;
    Ok((
        past_semicolons(rest).expect(S::CloseBrace)?,
        (statements, result),
    ))
}

pub(super) fn past_semicolons(mut input: Tokens<'_>) -> Tokens<'_> {
    while input.is(S::Semicolon) {
        input = input.advance();
    }
    input
}

/// `$a, $b = value`.
pub(super) fn binding(input: Tokens<'_>) -> Parsed<'_, Binding> {
    let (rest, names) = commas(variable).parse(input)?;
    let (rest, value) = expr_or_query(rest.expect(S::Equal)?)?;
    Ok((
        rest,
        Binding {
            names,
            value: Arc::new(value),
        },
    ))
}

fn expr_or_query(input: Tokens<'_>) -> Parsed<'_, Expr> {
    if starts_query(input) {
        return query.map(subquery).parse(input);
    }
    match expr(input)? {
        (
            rest,
            Expr {
                kind: ExprKind::Subquery(first),
                ..
            },
        ) if starts_set_operator(rest) => {
            let (rest, whole) = query_from(input, rest, Arc::unwrap_or_clone(first))?;
            Ok((rest, subquery(whole)))
        }
        parsed => Ok(parsed),
    }
}

pub(super) fn subquery(query: Query) -> Expr {
    Expr {
        span: query.span.clone(),
        kind: ExprKind::Subquery(Arc::new(query)),
    }
}

/// What stood between parentheses. It is read once; the place decides what it means.
pub(super) enum Parenthesised {
    Query(Expr),
    Items {
        items: Vec<Aliased>,
        trailing_comma: bool,
    },
}

pub(super) fn parenthesised(input: Tokens<'_>) -> Parsed<'_, Parenthesised> {
    let inside = input.expect(S::OpenParen)?;
    let (rest, contents) = if inside.is(S::Comma) || inside.is(S::CloseParen) {
        (
            inside.past(S::Comma),
            Parenthesised::Items {
                items: Vec::new(),
                trailing_comma: false,
            },
        )
    } else if starts_query(inside) {
        query
            .map(subquery)
            .map(Parenthesised::Query)
            .parse(inside)?
    } else {
        items(inside)?
    };
    let rest = rest.expect(S::CloseParen)?;
    if rest.is(S::Arrow) {
        let error =
            Diagnostic::invalid("the parameters of a lambda are `$names`").at(&rest.since(input));
        return Err(error.hint("for example: ($x, $y) -> ($x + $y)").into());
    }
    Ok((rest, contents))
}

fn items(input: Tokens<'_>) -> Parsed<'_, Parenthesised> {
    let (rest, mut items) = commas_while(|rest| !rest.is(S::CloseParen), aliased).parse(input)?;
    let trailing_comma = rest.follows(S::Comma);
    // Only now does `((SELECT ...) UNION ...)` turn out to be one query.
    if let [
        Aliased {
            expr:
                Expr {
                    kind: ExprKind::Subquery(_),
                    ..
                },
            alias: None,
        },
    ] = items[..]
        && !trailing_comma
        && starts_set_operator(rest)
        && let Some(ExprKind::Subquery(first)) = items.pop().map(|item| item.expr.kind)
    {
        let (rest, whole) = query_from(input, rest, Arc::unwrap_or_clone(first))?;
        return Ok((rest, Parenthesised::Query(subquery(whole))));
    }
    Ok((
        rest,
        Parenthesised::Items {
            items,
            trailing_comma,
        },
    ))
}

impl Parenthesised {
    /// The meaning inside an expression: a subquery, a group, a tuple or a struct.
    pub fn into_expr(self, span: Span) -> Result<Expr> {
        let (mut items, trailing_comma) = match self {
            Self::Query(query) => {
                return Ok(Expr {
                    kind: query.kind,
                    span,
                });
            }
            Self::Items {
                items,
                trailing_comma,
            } => (items, trailing_comma),
        };
        let is_struct = items.first().is_some_and(|item| item.alias.is_some());
        if let Some(odd) = items.iter().find(|item| item.alias.is_some() != is_struct) {
            let error =
                Diagnostic::invalid("either every item in parentheses has a name, or none does");
            return Err(error.at(&odd.expr.span));
        }
        let kind = if is_struct {
            ExprKind::Struct(
                items
                    .into_iter()
                    .filter_map(|item| Some((Label::Fixed(item.alias?), item.expr)))
                    .collect(),
            )
        } else if items.len() == 1 && !trailing_comma {
            return Ok(items.swap_remove(0).expr);
        } else {
            ExprKind::Tuple(items.into_iter().map(|item| item.expr).collect())
        };
        Ok(Expr { kind, span })
    }
}
