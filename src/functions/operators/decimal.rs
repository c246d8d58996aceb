//! Arithmetic on Decimal, which rounds half to even and overflows to an infinity.

use ethnum::I256;

use super::arithmetic::Arithmetic;
use super::operand_as;
use crate::functions::elementwise::{strict, strict_kernel, zip};
use crate::plan::Expr;
use crate::types::Type;
use crate::types::decimal::{
    INFINITY, MAX_PRECISION, NAN, divide_half_even, is_finite, power_of_ten, saturate,
};

/// Takes two decimals of one type, or for `*`, `/` and `%` a decimal and an integer.
pub(super) fn apply(op: Arithmetic, left: &Expr, right: &Expr) -> Option<Expr> {
    let (left, right) = match op {
        Arithmetic::Multiply if left.ty().required().is_integer() => (right, left),
        _ => (left, right),
    };
    let ty @ &Type::Decimal { precision, scale } = left.ty().required() else {
        return None;
    };
    let takes_integer = !matches!(op, Arithmetic::Add | Arithmetic::Subtract);
    let (right, right_scale) = match right.ty().required() {
        same if same == ty => (right.clone(), scale),
        other if other.is_integer() && takes_integer => (
            operand_as(
                right,
                &Type::Decimal {
                    precision: MAX_PRECISION,
                    scale: 0,
                },
            )?,
            0,
        ),
        _ => return None,
    };
    let (one, alignment) = (power_of_ten(right_scale), power_of_ten(scale - right_scale));
    let kernel = strict_kernel(op.symbol(), [left.clone(), right], ty.clone()).cheap();
    Some(kernel.run(strict(move |args| {
        zip(args[0].values(), args[1].values(), |a, b| {
            let result = match op {
                _ if !is_finite(a) || !is_finite(b) => return beyond_finite(op, a, b),
                Arithmetic::Divide | Arithmetic::Remainder if b == 0 => {
                    return beyond_finite(op, a, b);
                }
                Arithmetic::Add => a + b,
                Arithmetic::Subtract => a - b,
                Arithmetic::Multiply => multiply_divide(a, b, one),
                Arithmetic::Divide => multiply_divide(a, one, b),
                Arithmetic::Remainder => b.checked_mul(alignment).map_or(a, |b| a % b),
            };
            saturate(result, precision)
        })
    })))
}

/// `a * b / divisor`, exact up to the last rounding.
#[inline]
fn multiply_divide(a: i128, b: i128, divisor: i128) -> i128 {
    match a.checked_mul(b) {
        Some(product) if divisor == 1 => product,
        Some(product) if product != i128::MIN => divide_half_even(product, divisor),
        _ => {
            // Dividing by twice the divisor leaves an even quotient and a remainder that fits.
            let (pairs, rest) = (I256::from(a) * I256::from(b)).div_rem(I256::from(2 * divisor));
            let pairs = pairs.clamp(I256::from(-INFINITY), I256::from(INFINITY));
            2 * pairs.as_i128() + divide_half_even(rest.as_i128(), divisor)
        }
    }
}

/// An operation on an infinity or NaN, or a division by zero. These go as they do for floats.
fn beyond_finite(op: Arithmetic, a: i128, b: i128) -> i128 {
    let [a, b] = [a, b].map(|value| match value {
        NAN => f64::NAN,
        _ if is_finite(value) => value.signum() as f64,
        _ => value as f64 * f64::INFINITY,
    });
    let result = match op {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::Remainder => f64::NAN,
    };
    if result.is_nan() {
        NAN
    } else {
        (result as i128).signum() * INFINITY
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_past_128_bits_round_half_to_even() {
        let big = power_of_ten(30);
        assert_eq!(multiply_divide(big + 1, big / 2, big), big / 2);
        assert_eq!(multiply_divide(big + 3, big / 2, big), big / 2 + 2);
        assert_eq!(multiply_divide(-big - 3, big / 2, big), -big / 2 - 2);
        assert_eq!(saturate(multiply_divide(big, -big, 1), 35), -INFINITY);
    }
}
