//! Types, as scripts write them and as FormatType prints them.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::{delimited, separated_pair, terminated};

use super::combinators::{
    any_between, any_in_parens, clause, commas_while, flag, in_parens, some_between,
};
use super::failure::Expected;
use super::input::{Parsed, Tokens};
use super::names::{decode, is_identifier, is_name, tag, variable_expr};
use super::operand::constant;
use crate::syntax::ast::{CallableParameter, Expr, Label, TypeExpr, TypeKind};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S, TokenKind};

/// The types that take arguments in angle brackets.
const COMPOSITES: &[K] = &[
    K::Optional,
    K::List,
    K::Stream,
    K::Flow,
    K::Set,
    K::Dict,
    K::Tuple,
    K::Struct,
    K::Variant,
    K::Enum,
    K::Tagged,
    K::Resource,
    K::Callable,
];

pub(super) fn type_expr(input: Tokens<'_>) -> Parsed<'_, TypeExpr> {
    input.nested(|input| {
        let (rest, kind) = bare_type(input)?;
        optional_marks(
            input,
            rest,
            TypeExpr {
                kind,
                span: rest.since(input),
            },
        )
    })
}

/// Wraps `ty`, which began at `start`, once for each following `?`.
pub(super) fn optional_marks<'a>(
    start: Tokens<'a>,
    mut input: Tokens<'a>,
    mut ty: TypeExpr,
) -> Parsed<'a, TypeExpr> {
    while input.is(S::Question) {
        input = input.advance().taller()?;
        ty = TypeExpr {
            kind: TypeKind::Optional(Box::new(ty)),
            span: input.since(start),
        };
    }
    Ok((input, ty))
}

/// Whether a type such as `List<T>` starts here, and not a comparison such as `list < 3`.
pub(super) fn starts_composite_type(input: Tokens<'_>) -> bool {
    let bracket = input.advance();
    match (input.keyword(), bracket.symbol()) {
        (Some(K::Tuple | K::Struct), Some(S::LessGreater)) => true,
        (Some(keyword), Some(S::Less)) => {
            COMPOSITES.contains(&keyword) && !bracket.advance().is(TokenKind::Number)
        }
        _ => false,
    }
}

fn bare_type(input: Tokens<'_>) -> Parsed<'_, TypeKind> {
    let next = input.advance();
    match input.peek() {
        TokenKind::Variable => variable_expr
            .map(|name| TypeKind::Computed(Box::new(name)))
            .parse(input),
        TokenKind::Symbol(S::OpenParen) => callable(input),
        TokenKind::Keyword(K::Decimal) => {
            let (rest, (precision, scale)) = in_parens(separated_pair(
                decimal_parameter,
                S::Comma,
                decimal_parameter,
            ))
            .parse(next)?;
            Ok((rest, TypeKind::Decimal { precision, scale }))
        }
        TokenKind::Keyword(K::Tuple) if next.is(S::LessGreater) => {
            Ok((next.advance(), TypeKind::Tuple(Vec::new())))
        }
        TokenKind::Keyword(K::Struct) if next.is(S::LessGreater) => {
            Ok((next.advance(), TypeKind::Struct(Vec::new())))
        }
        TokenKind::Keyword(keyword) if COMPOSITES.contains(&keyword) => composite(next, keyword),
        _ if is_identifier(input) && next.is(S::Less) => {
            let error = Diagnostic::invalid(format!(
                "`{}` is not a type that takes arguments",
                input.text()
            ));
            let known = COMPOSITES.iter().map(|keyword| title_case(keyword.text()));
            Err(input.refuse(error.suggest(input.text(), known)))
        }
        _ if is_identifier(input) || input.is(K::Null) => decode.map(TypeKind::Named).parse(input),
        _ => input.expected("a type"),
    }
}

fn title_case(capitals: &str) -> String {
    capitals
        .char_indices()
        .map(|(index, c)| {
            if index == 0 {
                c
            } else {
                c.to_ascii_lowercase()
            }
        })
        .collect()
}

fn decimal_parameter(input: Tokens<'_>) -> Parsed<'_, Box<Expr>> {
    match input.peek() {
        TokenKind::Number => constant.map(Box::new).parse(input),
        TokenKind::Variable => variable_expr.map(Box::new).parse(input),
        _ => input.expected("a number of digits"),
    }
}

/// The angle brackets after `keyword`.
fn composite(input: Tokens<'_>, keyword: K) -> Parsed<'_, TypeKind> {
    let inside = input.expect(S::Less)?;
    let boxed = |input| type_expr.map(Box::new).parse(input);
    let (rest, kind) = match keyword {
        K::Tuple => {
            return any_between(S::Less, type_expr, S::Greater)
                .map(TypeKind::Tuple)
                .parse(input);
        }
        K::Struct => {
            let member = separated_pair(tag, S::Colon, type_expr);
            return any_between(S::Less, member, S::Greater)
                .map(TypeKind::Struct)
                .parse(input);
        }
        K::Enum => {
            return some_between(S::Less, tag, S::Greater)
                .map(TypeKind::Enum)
                .parse(input);
        }
        K::Variant => return variant(input),
        K::Optional => boxed.map(TypeKind::Optional).parse(inside),
        K::List => boxed.map(TypeKind::List).parse(inside),
        K::Set => boxed.map(TypeKind::Set).parse(inside),
        K::Dict => separated_pair(boxed, S::Comma, boxed)
            .map(|(key, value)| TypeKind::Dict { key, value })
            .parse(inside),
        K::Tagged => separated_pair(boxed, S::Comma, tag)
            .map(|(base, tag)| TypeKind::Tagged { base, tag })
            .parse(inside),
        K::Resource => tag.map(TypeKind::Resource).parse(inside),
        K::Callable => callable(inside),
        _ => boxed.map(TypeKind::Stream).parse(inside),
    }?;
    Ok((rest.expect(S::Greater)?, kind))
}

fn variant(input: Tokens<'_>) -> Parsed<'_, TypeKind> {
    let (rest, items) = some_between(S::Less, maybe_named, S::Greater).parse(input)?;
    let is_named = items.first().is_some_and(|(name, _)| name.is_some());
    if let Some((_, odd)) = items.iter().find(|(name, _)| name.is_some() != is_named) {
        let error =
            Diagnostic::invalid("either every alternative of a Variant has a name, or none does");
        return Err(error.at(&odd.span).into());
    }
    let items = items.into_iter();
    let kind = if is_named {
        TypeKind::Struct(items.filter_map(|(name, ty)| Some((name?, ty))).collect())
    } else {
        TypeKind::Tuple(items.map(|(_, ty)| ty).collect())
    };
    Ok((
        rest,
        TypeKind::Variant(Box::new(TypeExpr {
            kind,
            span: rest.since(input),
        })),
    ))
}

/// `[name:] type`.
fn maybe_named(input: Tokens<'_>) -> Parsed<'_, (Option<Label>, TypeExpr)> {
    let is_tag = is_name(input) || input.is(TokenKind::Variable);
    if input.is(TokenKind::String) || (is_tag && input.advance().is(S::Colon)) {
        separated_pair(tag.map(Some), S::Colon, type_expr).parse(input)
    } else {
        type_expr.map(|ty| (None, ty)).parse(input)
    }
}

/// `(required, [optional]) -> result`.
fn callable(input: Tokens<'_>) -> Parsed<'_, TypeKind> {
    let has_required =
        |rest: Tokens<'_>| !matches!(rest.symbol(), Some(S::CloseParen | S::OpenBracket));
    let (mut rest, mut parameters) = (input.expect(S::OpenParen)?, Vec::new());
    if has_required(rest) {
        (rest, parameters) = commas_while(has_required, callable_parameter).parse(rest)?;
    }
    if rest.is(S::OpenBracket) {
        let (after, optional) =
            some_between(S::OpenBracket, callable_parameter, S::CloseBracket).parse(rest)?;
        parameters.extend(optional.into_iter().map(|parameter| CallableParameter {
            optional: true,
            ..parameter
        }));
        rest = after;
    }
    let (rest, result) = type_expr(rest.expect(S::CloseParen)?.expect(S::Arrow)?)?;
    Ok((
        rest,
        TypeKind::Callable {
            parameters,
            result: Box::new(result),
        },
    ))
}

fn callable_parameter(input: Tokens<'_>) -> Parsed<'_, CallableParameter> {
    let (rest, (name, ty)) = maybe_named(input)?;
    let auto_map = delimited(opt((K::Flags, S::Colon)), K::AutoMap, S::CloseBrace);
    let (rest, auto_map) = clause(S::OpenBrace, auto_map)
        .map(|found| found.is_some())
        .parse(rest)?;
    Ok((
        rest,
        CallableParameter {
            name,
            ty,
            auto_map,
            optional: false,
        },
    ))
}

/// `(a Int32 NOT NULL, b String)`, the SQL way to spell a row type. Its columns are optional
/// unless they say NOT NULL.
pub(super) fn column_types(input: Tokens<'_>) -> Parsed<'_, TypeExpr> {
    let (rest, members) = any_in_parens(column_type).parse(input)?;
    Ok((
        rest,
        TypeExpr {
            kind: TypeKind::Struct(members),
            span: rest.since(input),
        },
    ))
}

fn column_type(input: Tokens<'_>) -> Parsed<'_, (Label, TypeExpr)> {
    // The older spelling puts the type first, and takes it as written: `Int32 AS a`.
    let next = input.advance();
    if next.is(K::As)
        || matches!(
            next.symbol(),
            Some(S::Less | S::LessGreater | S::Question | S::OpenParen)
        )
    {
        return separated_pair(type_expr, K::As, tag)
            .map(|(ty, name)| (name, ty))
            .parse(input);
    }
    let (rest, (name, ty, not_null)) = (tag, type_expr, not_null).parse(input)?;
    if not_null || matches!(ty.kind, TypeKind::Optional(_)) {
        return Ok((rest, (name, ty)));
    }
    Ok((
        rest,
        (
            name,
            TypeExpr {
                span: ty.span.clone(),
                kind: TypeKind::Optional(Box::new(ty)),
            },
        ),
    ))
}

/// `[[NOT] NULL]`.
pub(super) fn not_null(input: Tokens<'_>) -> Parsed<'_, bool> {
    input.note(Expected::Unlisted(&[K::Null]));
    flag(terminated(K::Not, K::Null)).parse(input.past(K::Null))
}
