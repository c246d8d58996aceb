//! YQL's operators, as the checker calls them: each checks its operands and gives an expression.

mod arithmetic;
mod bits;
mod compare;
mod decimal;
mod keys;
mod like;
mod literals;
mod logic;
mod lookup;
mod membership;
mod outcomes;
mod temporal;
#[cfg(test)]
mod tests;

pub use arithmetic::{absolute, checked_negate};
pub use compare::{compare, compare_data};
pub use keys::{canonical, check_key, equality_keys, grouping_key};
pub use like::like;
pub use literals::{dict, list, set, sorted_dicts};
pub use logic::{case, coalesce, condition, is_null, logical, not};
pub use lookup::{entries, index};
pub use membership::contains;

use super::elementwise::{fold, pass_nulls, strict_kernel};
use super::rows::{Cursor, push_bytes};
use crate::columns::{BytesBuilder, Column};
use crate::config::Pragmas;
use crate::plan::{Comparison, Expr, Input};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result};
use arithmetic::Arithmetic;
use bits::{Bitwise, Shift};

/// A sign before a literal gives a literal.
pub fn unary(op: UnaryOp, operand: &Expr) -> Result<Expr> {
    let (symbol, result) = match op {
        UnaryOp::Not => return not(operand),
        _ if *operand.ty() == Type::Null => return Ok(Expr::null()),
        UnaryOp::Plus => (
            "+",
            arithmetic::is_signable(operand.ty()).then(|| operand.clone()),
        ),
        UnaryOp::Minus => ("-", arithmetic::negate(operand)),
        UnaryOp::BitNot => ("~", bits::invert(operand)),
    };
    let refuse = || Diagnostic::invalid(format!("cannot apply `{symbol}` to {}", operand.ty()));
    fold(result.ok_or_else(refuse)?)
}

pub fn binary(op: BinaryOp, left: &Expr, right: &Expr, pragmas: &Pragmas) -> Result<Expr> {
    let arithmetic = |op| arithmetic::apply(op, left, right, pragmas);
    let (symbol, result) = match op {
        BinaryOp::Coalesce => return coalesce(&[left.clone(), right.clone()]),
        BinaryOp::Less => return compare(Comparison::Less, left, right),
        BinaryOp::LessOrEqual => return compare(Comparison::LessOrEqual, left, right),
        BinaryOp::Greater => return compare(Comparison::Greater, left, right),
        BinaryOp::GreaterOrEqual => return compare(Comparison::GreaterOrEqual, left, right),
        BinaryOp::Equal => return compare(Comparison::Equal, left, right),
        BinaryOp::NotEqual => return compare(Comparison::NotEqual, left, right),
        BinaryOp::IsDistinctFrom => return not(&compare::identical(left, right)?),
        BinaryOp::IsNotDistinctFrom => return compare::identical(left, right),
        _ if [left, right].iter().any(|side| *side.ty() == Type::Null) => return Ok(Expr::null()),
        BinaryOp::Concat => ("||", concat(left, right)),
        BinaryOp::Add => ("+", arithmetic(Arithmetic::Add)),
        BinaryOp::Subtract => ("-", arithmetic(Arithmetic::Subtract)),
        BinaryOp::Multiply => ("*", arithmetic(Arithmetic::Multiply)),
        BinaryOp::Divide => ("/", arithmetic(Arithmetic::Divide)),
        BinaryOp::Remainder => ("%", arithmetic(Arithmetic::Remainder)),
        BinaryOp::BitAnd => ("&", bits::combine(Bitwise::And, left, right)),
        BinaryOp::BitOr => ("|", bits::combine(Bitwise::Or, left, right)),
        BinaryOp::BitXor => ("^", bits::combine(Bitwise::Xor, left, right)),
        BinaryOp::ShiftLeft => ("<<", bits::shift(Shift::Left, left, right)),
        BinaryOp::ShiftRight => (">>", bits::shift(Shift::Right, left, right)),
        BinaryOp::RotateLeft => ("|<<", bits::shift(Shift::RotateLeft, left, right)),
        BinaryOp::RotateRight => (">>|", bits::shift(Shift::RotateRight, left, right)),
    };
    result.ok_or_else(|| mismatch(symbol, left.ty(), right.ty()))
}

fn mismatch(symbol: &str, left: &Type, right: &Type) -> Diagnostic {
    let error = Diagnostic::invalid(format!("cannot apply `{symbol}` to {left} and {right}"));
    let sides = [left.required(), right.required()];
    let is_decimal = |ty: &&Type| matches!(ty, Type::Decimal { .. });
    if symbol == "+" && sides.iter().all(|ty| ty.is_text()) {
        error.hint("strings are joined with `||`")
    } else if symbol == "||" {
        error.hint("it joins strings; use CAST(... AS String) on other values")
    } else if sides.iter().any(is_decimal) {
        error.hint("cast both sides to the same Decimal type")
    } else {
        error
    }
}

fn concat(left: &Expr, right: &Expr) -> Option<Expr> {
    let (a, b) = (left.ty().required(), right.ty().required());
    let ty = if a == b { a.clone() } else { Type::String };
    let kernel = strict_kernel("||", [left.clone(), right.clone()], ty);
    (a.is_text() && b.is_text()).then(|| kernel.try_run(join_strings))
}

fn join_strings(input: &Input<'_>) -> Result<Column> {
    let [left, right] = [0, 1].map(|side| Cursor::<&[u8]>::new(input.args.get(side)));
    let (mut joined, mut text) = (BytesBuilder::with_capacity(input.rows), Vec::new());
    for row in 0..input.rows {
        text.clear();
        text.extend_from_slice(left.get(row));
        text.extend_from_slice(right.get(row));
        push_bytes(&mut joined, &text)?;
    }
    Ok(pass_nulls(Column::from_bytes(joined.freeze()), input.args))
}

/// The NULL of type Bool?.
pub fn unknown() -> Expr {
    Expr::constant(Type::Bool.optional(), Value::Null)
}

/// Changes the type inside an operand's Optional, if it has one, to a type that holds it.
fn operand_as(value: &Expr, ty: &Type) -> Option<Expr> {
    let optional = value.ty().is_optional();
    super::casts::coerce(
        value,
        &if optional {
            ty.clone().optional()
        } else {
            ty.clone()
        },
    )
    .ok()
}
