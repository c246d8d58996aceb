//! The bitwise operators, shifts and rotations.

use super::operand_as;
use crate::functions::convert;
use crate::functions::elementwise::{map, strict, strict_kernel, with_integer, zip};
use crate::plan::Expr;
use crate::types::{Type, common_type};

#[derive(Clone, Copy, Hash)]
pub(super) enum Bitwise {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Hash)]
pub(super) enum Shift {
    Left,
    Right,
    RotateLeft,
    RotateRight,
}

fn integer_type(value: &Expr) -> Option<&Type> {
    Some(value.ty().required()).filter(|ty| ty.is_integer())
}

pub(super) fn invert(operand: &Expr) -> Option<Expr> {
    let kernel = strict_kernel("~", [operand.clone()], integer_type(operand)?.clone()).cheap();
    Some(kernel.run(
        |input| with_integer!(input.args[0].layout(), T => map(&input.args[0], |value: T| !value)),
    ))
}

pub(super) fn combine(op: Bitwise, left: &Expr, right: &Expr) -> Option<Expr> {
    let (a, b) = (integer_type(left)?, integer_type(right)?);
    // A plain mask such as `255` leaves an unsigned value unsigned.
    let takes = |ty: &Type, mask: &Expr| {
        ty.is_unsigned()
            && mask.ty().is_signed()
            && mask.as_constant().is_some()
            && convert(mask, ty).is_ok()
    };
    let unsigned = [(a, right), (b, left)]
        .into_iter()
        .find(|(ty, mask)| takes(ty, mask));
    let ty = unsigned
        .map(|(ty, _)| ty.clone())
        .or_else(|| common_type(a, b))?;
    let args = [operand_as(left, &ty)?, operand_as(right, &ty)?];
    let name = ["&", "|", "^"][op as usize];
    Some(
        strict_kernel(name, args, ty)
            .cheap()
            .run(strict(move |args| {
                with_integer!(args[0].layout(), T => {
                    let (left, right) = (args[0].values::<T>(), args[1].values::<T>());
                    match op {
                        Bitwise::And => zip(left, right, |a, b| a & b),
                        Bitwise::Or => zip(left, right, |a, b| a | b),
                        Bitwise::Xor => zip(left, right, |a, b| a ^ b),
                    }
                })
            })),
    )
}

/// The result is unsigned. A shift by the width or more, or by a negative count, gives zero.
pub(super) fn shift(op: Shift, value: &Expr, count: &Expr) -> Option<Expr> {
    let ty = match integer_type(value)? {
        Type::Int8 => Type::Uint8,
        Type::Int16 => Type::Uint16,
        Type::Int32 => Type::Uint32,
        Type::Int64 => Type::Uint64,
        unsigned => unsigned.clone(),
    };
    integer_type(count)?;
    let args = [operand_as(value, &ty)?, operand_as(count, &Type::Uint64)?];
    let name = ["<<", ">>", "|<<", ">>|"][op as usize];
    let capped = |count: u64| count.min(64) as u32;
    Some(
        strict_kernel(name, args, ty)
            .cheap()
            .run(strict(move |args| {
                with_integer!(args[0].layout(), T => {
                    let (values, counts) = (args[0].values::<T>(), args[1].values::<u64>());
                    match op {
                        Shift::Left => zip(values, counts, |a, n| a.unbounded_shl(capped(n))),
                        Shift::Right => zip(values, counts, |a, n| a.unbounded_shr(capped(n))),
                        Shift::RotateLeft => zip(values, counts, |a, n| a.rotate_left(n as u32)),
                        Shift::RotateRight => zip(values, counts, |a, n| a.rotate_right(n as u32)),
                    }
                })
            })),
    )
}
