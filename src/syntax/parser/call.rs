//! What may follow an operand: members, indexes, calls with their windows, and a type's `?`.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::{delimited, preceded, separated_pair};

use super::combinators::{any_in_parens, choice, clause, commas, commas_while};
use super::expr::{aliased, expr, past_modifier};
use super::failure::Expected;
use super::input::{Parsed, Tokens};
use super::names::{decode, name, tag};
use super::query::sort_key;
use super::types::optional_marks;
use crate::syntax::ast::{
    Aliased, Call, CallModifier, Expr, ExprKind, Frame, FrameBound, FrameUnit, Label,
    NullTreatment, TypeExpr, TypeKind, Window,
};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S, TokenKind};

/// Applies to `base`, which began at `start`, all the suffixes that follow it.
pub(super) fn suffixes<'a>(
    start: Tokens<'a>,
    mut input: Tokens<'a>,
    mut base: Expr,
) -> Parsed<'a, Expr> {
    loop {
        let (rest, kind) = match input.symbol() {
            Some(S::Dot) => {
                let (rest, member) = member(input.advance())?;
                (
                    rest,
                    ExprKind::Member {
                        base: Box::new(base),
                        member,
                    },
                )
            }
            Some(S::OpenBracket) => {
                let (rest, index) =
                    delimited(S::OpenBracket, expr, S::CloseBracket).parse(input)?;
                (
                    rest,
                    ExprKind::Index {
                        base: Box::new(base),
                        index: Box::new(index),
                    },
                )
            }
            Some(S::OpenParen) => {
                let (rest, call) = call(input, base)?;
                (rest, call_or_decimal(call, start, rest))
            }
            Some(S::Question) if marks_optional(input, &base) => {
                let (rest, ty) = optional_marks(start, input, into_type(base))?;
                (rest, ExprKind::Type(Box::new(ty)))
            }
            _ => return Ok((input, base)),
        };
        input = rest.taller()?;
        base = Expr {
            kind,
            span: input.since(start),
        };
    }
}

pub(super) fn starts_suffix(input: Tokens<'_>) -> bool {
    matches!(input.symbol(), Some(S::Dot | S::OpenBracket | S::OpenParen))
}

fn member(input: Tokens<'_>) -> Parsed<'_, Label> {
    if input.is(TokenKind::Number) {
        decode.map(Label::Fixed).parse(input)
    } else {
        tag(input)
    }
}

/// Whether the `?` here makes `base` an optional type, and does not begin the operator `??`.
fn marks_optional(input: Tokens<'_>, base: &Expr) -> bool {
    let may_be_type = matches!(
        base.kind,
        ExprKind::Identifier(_) | ExprKind::Variable(_) | ExprKind::Call(_) | ExprKind::Type(_)
    );
    let second = input.advance();
    let may_be_operator = second.is(S::Question) && second.is_attached();
    let nothing_to_operate_on = matches!(
        second.advance().peek(),
        TokenKind::Keyword(K::As)
            | TokenKind::Symbol(S::Question | S::Comma | S::Semicolon)
            | TokenKind::Symbol(S::CloseParen | S::CloseBracket | S::CloseBrace | S::CloseStruct)
    );
    may_be_type && (!may_be_operator || nothing_to_operate_on)
}

fn into_type(expr: Expr) -> TypeExpr {
    let span = expr.span.clone();
    match expr.kind {
        ExprKind::Type(ty) => *ty,
        ExprKind::Identifier(name) => TypeExpr {
            kind: TypeKind::Named(name),
            span,
        },
        _ => TypeExpr {
            kind: TypeKind::Computed(Box::new(expr)),
            span,
        },
    }
}

/// `Decimal(5, 2)` is a type, while `Decimal("1.5", 5, 2)` is a call.
fn call_or_decimal(call: Call, start: Tokens<'_>, rest: Tokens<'_>) -> ExprKind {
    if start.is(K::Decimal)
        && let Call {
            callee,
            arguments,
            modifier: None,
            nulls: None,
            over: None,
        } = &call
        && matches!(callee.kind, ExprKind::Identifier(_))
        && let [Aliased { alias: None, .. }, Aliased { alias: None, .. }] = arguments[..]
    {
        let mut arguments = call.arguments;
        let mut take = || Box::new(arguments.remove(0).expr);
        let kind = TypeKind::Decimal {
            precision: take(),
            scale: take(),
        };
        return ExprKind::Type(Box::new(TypeExpr {
            kind,
            span: rest.since(start),
        }));
    }
    ExprKind::Call(Box::new(call))
}

fn call(input: Tokens<'_>, callee: Expr) -> Parsed<'_, Call> {
    let (rest, (modifier, arguments)) = arguments(input)?;
    if rest.is(K::Filter) && rest.advance().is(S::OpenParen) {
        let hint = "use COUNT_IF, SUM_IF, AVG_IF, or IF(condition, value) as the argument";
        return Err(rest.refuse(Diagnostic::unsupported("FILTER after a call").hint(hint)));
    }
    let treatment = match rest.keyword() {
        Some(K::Ignore) => Some(NullTreatment::Ignore),
        Some(K::Respect) => Some(NullTreatment::Respect),
        _ => None,
    };
    // Without NULLS the word is an alias.
    let nulls = treatment.filter(|_| rest.advance().eat(K::Nulls).is_some());
    let rest = if nulls.is_some() { rest.skip(2) } else { rest };
    rest.note(Expected::Unlisted(&[K::Over]));
    let (rest, over) = if rest.is(K::Over) {
        over.map(Some).parse(rest.advance())?
    } else {
        (rest, None)
    };
    Ok((
        rest,
        Call {
            callee,
            arguments,
            modifier,
            nulls,
            over,
        },
    ))
}

fn arguments(input: Tokens<'_>) -> Parsed<'_, (Option<CallModifier>, Vec<Aliased>)> {
    let inside = input.advance();
    if inside.is(S::Star) {
        return Ok((
            inside.advance().expect(S::CloseParen)?,
            (Some(CallModifier::Star), Vec::new()),
        ));
    }
    let (first, modifier) = match inside.keyword() {
        Some(K::Distinct) => (inside.advance(), Some(CallModifier::Distinct)),
        Some(K::All) => (past_modifier(inside, K::All), None),
        _ => {
            return any_in_parens(aliased)
                .map(|arguments| (None, arguments))
                .parse(input);
        }
    };
    let (rest, arguments) = commas_while(|rest| !rest.is(S::CloseParen), aliased).parse(first)?;
    Ok((rest.expect(S::CloseParen)?, (modifier, arguments)))
}

fn over(input: Tokens<'_>) -> Parsed<'_, Window> {
    if input.eat(S::OpenParen).is_some() {
        return input.nested(window);
    }
    let (rest, base) = name(input)?;
    let span = base.span.clone();
    Ok((
        rest,
        Window {
            base: Some(base),
            partition_by: Vec::new(),
            order_by: Vec::new(),
            frame: None,
            span,
        },
    ))
}

/// `([PARTITION BY ...] [ORDER BY ...] [frame])`.
pub(super) fn window(input: Tokens<'_>) -> Parsed<'_, Window> {
    let rest = input.expect(S::OpenParen)?;
    let (rest, partition_by) = clause(
        K::Partition,
        preceded((opt(K::Compact), K::By), commas(aliased)),
    )
    .parse(rest)?;
    let (rest, order_by) = clause(K::Order, preceded(K::By, commas(sort_key))).parse(rest)?;
    let (rest, frame) = frame(rest)?;
    let rest = rest.expect(S::CloseParen)?;
    let (partition_by, order_by) = (
        partition_by.unwrap_or_default(),
        order_by.unwrap_or_default(),
    );
    Ok((
        rest,
        Window {
            base: None,
            partition_by,
            order_by,
            frame,
            span: rest.since(input),
        },
    ))
}

fn frame(input: Tokens<'_>) -> Parsed<'_, Option<Frame>> {
    let units = [
        (K::Rows, FrameUnit::Rows),
        (K::Range, FrameUnit::Range),
        (K::Groups, FrameUnit::Groups),
    ];
    let (rest, Some(unit)) = opt(choice(&units)).parse(input)? else {
        return Ok((input, None));
    };
    let (mut rest, (start, end)) = match rest.eat(K::Between) {
        Some(bounds) => separated_pair(frame_bound, K::And, frame_bound).parse(bounds)?,
        None => frame_bound
            .map(|start| (start, FrameBound::CurrentRow))
            .parse(rest)?,
    };
    let span = rest.since(input);
    let unreachable_bound = matches!(start, FrameBound::UnboundedFollowing)
        || matches!(end, FrameBound::UnboundedPreceding);
    if unreachable_bound || side(&start) > side(&end) {
        return Err(Diagnostic::invalid("this frame starts after it ends")
            .at(&span)
            .into());
    }
    if rest.is(K::Exclude) {
        if matches!(rest.advance().keyword(), Some(K::Current | K::Group))
            || rest.advance().is(TokenKind::Word)
        {
            return Err(rest.refuse(Diagnostic::unsupported("excluding rows from a frame")));
        }
        rest = rest.advance().expect(K::No)?.expect(K::Others)?;
    }
    Ok((
        rest,
        Some(Frame {
            unit,
            start,
            end,
            span,
        }),
    ))
}

/// Which side of the current row a bound lies on.
fn side(bound: &FrameBound) -> i8 {
    match bound {
        FrameBound::UnboundedPreceding | FrameBound::Preceding(_) => -1,
        FrameBound::CurrentRow => 0,
        FrameBound::Following(_) | FrameBound::UnboundedFollowing => 1,
    }
}

fn frame_bound(input: Tokens<'_>) -> Parsed<'_, FrameBound> {
    if let Some(rest) = input.eat(K::Unbounded) {
        let ends = [
            (K::Preceding, FrameBound::UnboundedPreceding),
            (K::Following, FrameBound::UnboundedFollowing),
        ];
        return choice(&ends).parse(rest);
    }
    if let Some(rest) = input.eat(K::Current) {
        return Ok((rest.expect(K::Row)?, FrameBound::CurrentRow));
    }
    let (rest, distance) = expr.map(Box::new).parse(input)?;
    match rest.eat(K::Preceding) {
        Some(rest) => Ok((rest, FrameBound::Preceding(distance))),
        None => Ok((rest.expect(K::Following)?, FrameBound::Following(distance))),
    }
}
