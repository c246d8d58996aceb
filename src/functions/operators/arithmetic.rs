//! `+`, `-`, `*`, `/` and `%` on numbers, and the operators that change a sign.

use super::{decimal, operand_as, temporal};
use crate::columns::{Column, Layout};
use crate::config::Pragmas;
use crate::functions::elementwise::{
    map, strict, strict_kernel, with_float, with_integer, zip, zip_checked,
};
use crate::plan::Expr;
use crate::types::decimal::NAN;
use crate::types::{Type, common_type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

/// Gives nothing where the operator does not take these types.
pub(super) fn apply(op: Arithmetic, left: &Expr, right: &Expr, pragmas: &Pragmas) -> Option<Expr> {
    let (a, b) = (left.ty().required(), right.ty().required());
    if !a.is_number() || !b.is_number() {
        return decimal::apply(op, left, right).or_else(|| temporal::apply(op, left, right));
    }
    let mut ty = common_type(a, b)?;
    if op == Arithmetic::Divide && ty.is_integer() && !pragmas.classic_division {
        ty = Type::Double;
    }
    let args = [operand_as(left, &ty)?, operand_as(right, &ty)?];
    let checked = pragmas.checked_ops || matches!(op, Arithmetic::Divide | Arithmetic::Remainder);
    let (run, ty): (fn(_, &_, &_) -> _, _) = match ty {
        Type::Float | Type::Double => (floats, ty),
        _ if checked => (checked_integers, ty.optional()),
        _ => (wrapping_integers, ty),
    };
    let kernel = strict_kernel(op.symbol(), args, ty).cheap().detail(checked);
    Some(kernel.run(strict(move |args| run(op, &args[0], &args[1]))))
}

fn floats(op: Arithmetic, left: &Column, right: &Column) -> Column {
    with_float!(left.layout(), T => {
        let (left, right) = (left.values::<T>(), right.values::<T>());
        match op {
            Arithmetic::Add => zip(left, right, |a, b| a + b),
            Arithmetic::Subtract => zip(left, right, |a, b| a - b),
            Arithmetic::Multiply => zip(left, right, |a, b| a * b),
            Arithmetic::Divide => zip(left, right, |a, b| a / b),
            Arithmetic::Remainder => zip(left, right, |a, b| a % b),
        }
    })
}

fn wrapping_integers(op: Arithmetic, left: &Column, right: &Column) -> Column {
    with_integer!(left.layout(), T => match op {
        Arithmetic::Add => zip(left.values(), right.values(), T::wrapping_add),
        Arithmetic::Subtract => zip(left.values(), right.values(), T::wrapping_sub),
        Arithmetic::Multiply => zip(left.values(), right.values(), T::wrapping_mul),
        Arithmetic::Divide | Arithmetic::Remainder => checked_integers(op, left, right),
    })
}

fn checked_integers(op: Arithmetic, left: &Column, right: &Column) -> Column {
    with_integer!(left.layout(), T => {
        let (left, right) = (left.values(), right.values());
        match op {
            Arithmetic::Add => zip_checked(left, right, T::checked_add),
            Arithmetic::Subtract => zip_checked(left, right, T::checked_sub),
            Arithmetic::Multiply => zip_checked(left, right, T::checked_mul),
            Arithmetic::Divide => zip_checked(left, right, T::checked_div),
            Arithmetic::Remainder => zip_checked(left, right, T::checked_rem),
        }
    })
}

/// Whether it is a number, a Decimal or an interval, or an Optional one.
pub(super) fn is_signable(ty: &Type) -> bool {
    let ty = ty.required();
    ty.is_number() || matches!(ty, Type::Decimal { .. } | Type::Interval | Type::Interval64)
}

pub(super) fn negate(operand: &Expr) -> Option<Expr> {
    change_sign("-", operand, |column| match column.layout() {
        Layout::I128 => map(column, |value: i128| {
            if value == NAN {
                NAN
            } else {
                value.wrapping_neg()
            }
        }),
        float @ (Layout::F32 | Layout::F64) => {
            with_float!(float, T => map(column, |value: T| -value))
        }
        integer => with_integer!(integer, T => map(column, T::wrapping_neg)),
    })
}

/// The minus sign under `PRAGMA CheckedOps`, for an integer: NULL where the result does not fit.
pub fn checked_negate(operand: &Expr) -> Option<Expr> {
    let ty = operand.ty().required();
    let zero = ty.is_integer().then(|| Expr::integer(ty.clone(), 0))?;
    let pragmas = Pragmas {
        checked_ops: true,
        ..Pragmas::default()
    };
    apply(Arithmetic::Subtract, &zero, operand, &pragmas)
}

/// The absolute value, or nothing for a type without one. The lowest integer stays as it is.
pub fn absolute(operand: &Expr) -> Option<Expr> {
    change_sign("Abs", operand, |column| match column.layout() {
        Layout::I8 => map(column, i8::wrapping_abs),
        Layout::I16 => map(column, i16::wrapping_abs),
        Layout::I32 => map(column, i32::wrapping_abs),
        Layout::I64 => map(column, i64::wrapping_abs),
        Layout::I128 => map(column, i128::wrapping_abs),
        Layout::F32 => map(column, f32::abs),
        Layout::F64 => map(column, f64::abs),
        _ => column.clone(),
    })
}

fn change_sign(name: &'static str, operand: &Expr, run: fn(&Column) -> Column) -> Option<Expr> {
    let kernel = strict_kernel(name, [operand.clone()], operand.ty().clone()).cheap();
    is_signable(operand.ty()).then(|| kernel.run(move |input| run(&input.args[0])))
}
