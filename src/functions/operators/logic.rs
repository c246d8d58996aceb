//! Three-valued logic, IS NULL, CASE and `??`.

use super::unknown;
use crate::columns::Column;
use crate::functions::elementwise::{strict, strict_kernel};
use crate::functions::{convert, expected, unify};
use crate::plan::{Expr, Kernel};
use crate::syntax::ast::LogicalOp;
use crate::types::{Type, common_type};
use crate::{Diagnostic, Result};

/// Checks that a value is Bool, Bool? or NULL, and gives it as Bool or Bool?.
pub fn condition(value: &Expr) -> Result<Expr> {
    match value.ty() {
        Type::Null => Ok(unknown()),
        ty if *ty.required() == Type::Bool => Ok(value.clone()),
        other => Err(expected("a condition of type Bool", other)),
    }
}

pub fn not(value: &Expr) -> Result<Expr> {
    let kernel = strict_kernel("NOT", [condition(value)?], Type::Bool).cheap();
    Ok(kernel.run(strict(|args| Column::from_bits(!args[0].bits()))))
}

pub fn logical(op: LogicalOp, operands: &[Expr]) -> Result<Expr> {
    let operands = operands.iter().map(condition).collect::<Result<Vec<_>>>()?;
    Ok(match op {
        LogicalOp::And => Expr::and(operands),
        LogicalOp::Or => Expr::or(operands),
        LogicalOp::Xor => {
            let optional = operands.iter().any(|operand| operand.ty().is_optional());
            let ty = if optional {
                Type::Bool.optional()
            } else {
                Type::Bool
            };
            Kernel::new("XOR", operands, ty)
                .cheap()
                .detail(())
                .run(strict(|args| {
                    let parity = args
                        .iter()
                        .map(|arg| arg.bits().clone())
                        .reduce(|a, b| &a ^ &b);
                    parity.map_or_else(|| Column::unit(1), Column::from_bits)
                }))
        }
    })
}

pub fn is_null(value: &Expr) -> Result<Expr> {
    // A value that can fail is still computed, so that its error is not lost.
    if !value.ty().is_nullable() && !value.can_fail() {
        return Ok(Expr::bool(false));
    }
    let kernel = Kernel::new("IS NULL", [value.clone()], Type::Bool)
        .cheap()
        .broadcasting();
    Ok(kernel.run(|input| Column::from_bits(!&input.args[0].valid_rows())))
}

/// CASE and IF: the result of the first true condition, in the common type of all results.
pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Expr) -> Result<Expr> {
    let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    let conditions = conditions
        .iter()
        .map(condition)
        .collect::<Result<Vec<_>>>()?;
    results.push(otherwise);
    let mut results = unify(&results)?;
    let otherwise = results.remove(conditions.len());
    Ok(Expr::case(
        conditions.into_iter().zip(results).collect(),
        otherwise,
    ))
}

/// The first value that is not NULL. It is Optional only if all of them are.
pub fn coalesce(values: &[Expr]) -> Result<Expr> {
    let mut values = values.iter().filter(|value| *value.ty() != Type::Null);
    let Some(first) = values.next() else {
        return Ok(Expr::null());
    };
    // `tried` holds the values before `last` that have its column form, so that they are one node.
    let (mut tried, mut last) = (Vec::new(), first.clone());
    let finish = |tried: Vec<Expr>, last: Expr| match tried.is_empty() {
        true => last,
        false => Expr::coalesce(tried, last),
    };
    for value in values {
        if *last.ty() == value.ty().clone().or_null() {
            tried.push(std::mem::replace(&mut last, value.clone()));
        } else {
            last = either(&finish(std::mem::take(&mut tried), last), value)?;
        }
    }
    Ok(finish(tried, last))
}

/// `value ?? fallback`. The fallback takes the value's type if it can.
fn either(value: &Expr, fallback: &Expr) -> Result<Expr> {
    let (optional, item) = (value.ty(), value.ty().required());
    let common = || common_type(item, fallback.ty()).and_then(|ty| convert(fallback, &ty).ok());
    let adapted = convert(fallback, item).or_else(|_| convert(fallback, optional));
    let Some(fallback) = adapted.ok().or_else(common) else {
        let message = format!("{optional} and {} have no common type", fallback.ty());
        return Err(Diagnostic::invalid(message));
    };
    let ty = fallback.ty().clone();
    if !optional.is_optional() {
        return convert(
            value,
            if item.is_nullable() {
                &ty
            } else {
                ty.required()
            },
        );
    }
    if item.is_nullable() && ty != *optional {
        let unwrapped = convert(&value.assume_present(), &ty)?;
        return Ok(Expr::case(vec![(is_null(value)?, fallback)], unwrapped));
    }
    Ok(Expr::coalesce(
        vec![convert(value, &ty.or_null())?],
        fallback,
    ))
}
