//! Operators and their precedence.

use nom::Parser;

use super::call::{starts_suffix, suffixes};
use super::combinators::clause;
use super::failure::Expected;
use super::input::{Parsed, Tokens};
use super::names::alias;
use super::operand::{Parenthesised, operand, parenthesised, starts_lambda, starts_operand};
use crate::syntax::ast::{
    Aliased, BinaryOp, Collection, Expr, ExprKind, LikeOp, LogicalOp, UnaryOp,
};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S, TokenKind};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Lowest,
    Or,
    And,
    Xor,
    /// `=`, LIKE, IN, BETWEEN and IS.
    Condition,
    Comparison,
    Coalesce,
    Bits,
    Sum,
    Product,
    Concat,
    Unary,
}

#[derive(Clone, Copy)]
enum Infix {
    Logical(LogicalOp),
    Binary(BinaryOp),
    /// A test that NOT may precede.
    Test(Test),
    Not,
    Is,
    Unsupported,
}

#[derive(Clone, Copy)]
enum Test {
    Like(LikeOp),
    In,
    Between,
    IsNull,
    NotNull,
}

pub(super) fn expr(input: Tokens<'_>) -> Parsed<'_, Expr> {
    expr_above(input, Level::Lowest)
}

/// `expr [AS name]`.
pub(super) fn aliased(input: Tokens<'_>) -> Parsed<'_, Aliased> {
    let (rest, expr) = expr(input)?;
    let (rest, alias) = alias(rest)?;
    Ok((rest, Aliased { expr, alias }))
}

/// The rest of an expression that began at `start` with the operand `first`.
pub(super) fn expr_from<'a>(start: Tokens<'a>, input: Tokens<'a>, first: Expr) -> Parsed<'a, Expr> {
    let (rest, first) = suffixes(start, input, first)?;
    operators(start, rest, first, Level::Lowest)
}

/// Whether the next token would carry on an expression.
pub(super) fn continues_expr(input: Tokens<'_>) -> bool {
    starts_suffix(input) || infix(input).is_some()
}

/// An expression whose operators all bind tighter than `floor`.
fn expr_above(input: Tokens<'_>, floor: Level) -> Parsed<'_, Expr> {
    input.nested(|input| {
        let (rest, first) = unary(input)?;
        operators(input, rest, first, floor)
    })
}

fn unary(input: Tokens<'_>) -> Parsed<'_, Expr> {
    let Some(op) = prefix(input) else {
        let (rest, base) = operand(input)?;
        return suffixes(input, rest, base);
    };
    let (rest, operand) = expr_above(input.advance(), Level::Unary)?;
    Ok((
        rest,
        Expr {
            kind: ExprKind::Unary {
                op,
                operand: Box::new(operand),
            },
            span: rest.since(input),
        },
    ))
}

pub(super) fn prefix(input: Tokens<'_>) -> Option<UnaryOp> {
    match input.peek() {
        TokenKind::Symbol(S::Plus) => Some(UnaryOp::Plus),
        TokenKind::Symbol(S::Minus) => Some(UnaryOp::Minus),
        TokenKind::Symbol(S::Tilde) => Some(UnaryOp::BitNot),
        TokenKind::Keyword(K::Not) => Some(UnaryOp::Not),
        _ => None,
    }
}

/// The precedence table: the next operator, its level, and the input after it.
fn infix(input: Tokens<'_>) -> Option<(Infix, Level, Tokens<'_>)> {
    let attached = |offset| {
        Some(input.skip(offset))
            .filter(|next| next.is_attached())
            .and_then(Tokens::symbol)
    };
    let binary = |op, level, length| Some((Infix::Binary(op), level, input.skip(length)));
    let word = |infix, level| Some((infix, level, input.advance()));
    let test = |test| word(Infix::Test(test), Level::Condition);
    match input.peek() {
        TokenKind::Keyword(keyword) => match keyword {
            K::Or => word(Infix::Logical(LogicalOp::Or), Level::Or),
            K::And => word(Infix::Logical(LogicalOp::And), Level::And),
            K::Xor => word(Infix::Logical(LogicalOp::Xor), Level::Xor),
            K::Not => word(Infix::Not, Level::Condition),
            K::Is => word(Infix::Is, Level::Condition),
            K::Like => test(Test::Like(LikeOp::Like)),
            K::Ilike => test(Test::Like(LikeOp::Ilike)),
            K::Regexp | K::Rlike => test(Test::Like(LikeOp::Regexp)),
            K::Match => test(Test::Like(LikeOp::Match)),
            K::In => test(Test::In),
            K::Between => test(Test::Between),
            K::IsNull => test(Test::IsNull),
            K::NotNull => test(Test::NotNull),
            K::Glob | K::Collate => word(Infix::Unsupported, Level::Condition),
            _ => None,
        },
        TokenKind::Symbol(symbol) => match symbol {
            S::Equal | S::DoubleEqual => binary(BinaryOp::Equal, Level::Condition, 1),
            S::BangEqual | S::LessGreater => binary(BinaryOp::NotEqual, Level::Condition, 1),
            S::Less => binary(BinaryOp::Less, Level::Comparison, 1),
            S::LessEqual => binary(BinaryOp::LessOrEqual, Level::Comparison, 1),
            S::Greater => match (attached(1), attached(2)) {
                (Some(S::Equal), _) => binary(BinaryOp::GreaterOrEqual, Level::Comparison, 2),
                (Some(S::Greater), Some(S::Pipe)) => binary(BinaryOp::RotateRight, Level::Bits, 3),
                (Some(S::Greater), _) => binary(BinaryOp::ShiftRight, Level::Bits, 2),
                _ => binary(BinaryOp::Greater, Level::Comparison, 1),
            },
            S::Question if attached(1) == Some(S::Question) => {
                binary(BinaryOp::Coalesce, Level::Coalesce, 2)
            }
            S::ShiftLeft => binary(BinaryOp::ShiftLeft, Level::Bits, 1),
            S::RotateLeft => binary(BinaryOp::RotateLeft, Level::Bits, 1),
            S::Ampersand => binary(BinaryOp::BitAnd, Level::Bits, 1),
            S::Pipe => binary(BinaryOp::BitOr, Level::Bits, 1),
            S::Caret => binary(BinaryOp::BitXor, Level::Bits, 1),
            S::Plus => binary(BinaryOp::Add, Level::Sum, 1),
            S::Minus => binary(BinaryOp::Subtract, Level::Sum, 1),
            S::Star => binary(BinaryOp::Multiply, Level::Product, 1),
            S::Slash => binary(BinaryOp::Divide, Level::Product, 1),
            S::Percent => binary(BinaryOp::Remainder, Level::Product, 1),
            S::DoublePipe => binary(BinaryOp::Concat, Level::Concat, 1),
            _ => None,
        },
        _ => None,
    }
}

/// Applies to `tree`, which began at `start`, every following operator above `floor`.
fn operators<'a>(
    start: Tokens<'a>,
    mut input: Tokens<'a>,
    mut tree: Expr,
    floor: Level,
) -> Parsed<'a, Expr> {
    let mut ceiling = Level::Unary;
    while let Some((operator, level, after)) = infix(input).filter(|(_, level, _)| *level > floor) {
        if level > ceiling {
            // Only IN and the NULL tests leave a tighter operator unread.
            let error = Diagnostic::invalid("this operator cannot follow IN or IS NULL");
            return Err(input.refuse(error.hint("put parentheses around what it applies to")));
        }
        let (rest, kind) = match operator {
            Infix::Logical(op) => logical(input, op, level, tree)?,
            Infix::Binary(op) => binary(after, op, level, tree)?,
            Infix::Test(test) => condition(after, test, Polarity::Plain, tree)?,
            Infix::Not => negated_condition(after, tree)?,
            Infix::Is => is_condition(after, tree)?,
            Infix::Unsupported => {
                return Err(input.refuse(Diagnostic::unsupported(input.text().to_uppercase())));
            }
        };
        (input, ceiling) = (rest.taller()?, level);
        tree = Expr {
            kind,
            span: input.since(start),
        };
    }
    input.note(Expected::Unlisted(&[
        K::And,
        K::Between,
        K::Like,
        K::Ilike,
        K::Regexp,
        K::Match,
        K::Not,
    ]));
    Ok((input, tree))
}

/// Reads a whole chain of the operator at `input` into one list.
fn logical(
    mut input: Tokens<'_>,
    op: LogicalOp,
    level: Level,
    first: Expr,
) -> Parsed<'_, ExprKind> {
    let operator = input.peek();
    let mut operands = vec![first];
    while input.is(operator) {
        let (rest, next) = expr_above(input.advance(), level)?;
        operands.push(next);
        input = rest;
    }
    Ok((input, ExprKind::Logical { op, operands }))
}

fn binary(input: Tokens<'_>, op: BinaryOp, level: Level, left: Expr) -> Parsed<'_, ExprKind> {
    // `??` alone groups to the right, so its right side may hold another.
    let floor = if op == BinaryOp::Coalesce {
        Level::Comparison
    } else {
        level
    };
    let (rest, right) = expr_above(input, floor)?;
    Ok((
        rest,
        ExprKind::Binary {
            op,
            left: Box::new(left),
            right: Box::new(right),
        },
    ))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Polarity {
    Plain,
    Negated,
}

fn negated_condition(input: Tokens<'_>, value: Expr) -> Parsed<'_, ExprKind> {
    match infix(input) {
        Some((Infix::Test(test @ (Test::Like(_) | Test::In | Test::Between)), _, rest)) => {
            condition(rest, test, Polarity::Negated, value)
        }
        _ if input.is(K::Null) => condition(input.advance(), Test::NotNull, Polarity::Plain, value),
        _ => {
            input.note(Expected::Unlisted(&[
                K::Between,
                K::Like,
                K::Ilike,
                K::Regexp,
                K::Null,
            ]));
            input.expected("IN, LIKE, BETWEEN or NULL")
        }
    }
}

/// What follows IS: `[NOT] NULL` or `[NOT] DISTINCT FROM other`.
fn is_condition(input: Tokens<'_>, value: Expr) -> Parsed<'_, ExprKind> {
    let (input, test, op) = match input.eat(K::Not) {
        Some(rest) => (rest, Test::NotNull, BinaryOp::IsNotDistinctFrom),
        None => (input, Test::IsNull, BinaryOp::IsDistinctFrom),
    };
    match input.eat(K::Null) {
        Some(rest) => condition(rest, test, Polarity::Plain, value),
        None => binary(
            input.expect(K::Distinct)?.expect(K::From)?,
            op,
            Level::Condition,
            value,
        ),
    }
}

fn condition(
    input: Tokens<'_>,
    test: Test,
    polarity: Polarity,
    value: Expr,
) -> Parsed<'_, ExprKind> {
    let (negated, value) = (polarity == Polarity::Negated, Box::new(value));
    Ok(match test {
        Test::IsNull => (
            input,
            ExprKind::IsNull {
                negated: false,
                value,
            },
        ),
        Test::NotNull => (
            input,
            ExprKind::IsNull {
                negated: true,
                value,
            },
        ),
        Test::Like(op) => {
            let (rest, (pattern, escape)) =
                (condition_operand, clause(K::Escape, condition_operand)).parse(input)?;
            (
                rest,
                ExprKind::Like {
                    op,
                    negated,
                    value,
                    pattern,
                    escape,
                },
            )
        }
        Test::In => {
            let (rest, collection) = collection(past_modifier(input, K::Compact))?;
            (
                rest,
                ExprKind::In {
                    negated,
                    value,
                    collection,
                },
            )
        }
        Test::Between => {
            let symmetric = input.is(K::Symmetric);
            let bounds = input.skip(usize::from(symmetric || input.is(K::Asymmetric)));
            let (rest, (low, (), high)) =
                (condition_operand, K::And, condition_operand).parse(bounds)?;
            (
                rest,
                ExprKind::Between {
                    negated,
                    symmetric,
                    value,
                    low,
                    high,
                },
            )
        }
    })
}

fn condition_operand(input: Tokens<'_>) -> Parsed<'_, Box<Expr>> {
    let (rest, operand) = expr_above(input, Level::Condition)?;
    Ok((rest, Box::new(operand)))
}

/// Steps over `modifier` if an operand follows it; otherwise the word is a column.
pub(super) fn past_modifier(input: Tokens<'_>, modifier: K) -> Tokens<'_> {
    if input.is(modifier) && starts_operand(input.advance()) {
        input.advance()
    } else {
        input
    }
}

fn collection(input: Tokens<'_>) -> Parsed<'_, Collection> {
    let (rest, value) = if input.is(S::OpenParen) && !starts_lambda(input) {
        match parenthesised(input)? {
            (rest, Parenthesised::Items { items, .. })
                if !starts_suffix(rest) && items.iter().all(|item| item.alias.is_none()) =>
            {
                return Ok((
                    rest,
                    Collection::Items(items.into_iter().map(|item| item.expr).collect()),
                ));
            }
            (rest, contents) => suffixes(input, rest, contents.into_expr(rest.since(input))?)?,
        }
    } else {
        expr_above(input, Level::Unary)?
    };
    Ok((rest, Collection::Value(Box::new(value))))
}
