//! The Math module.

mod erf;

use std::f64::consts;

use super::rows::{number_type, per_row};
use super::{Call, Function, builtins, expected, scalar};
use crate::Result;
use crate::plan::Expr;
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the ratio of a circle's circumference to its diameter.
    "Math::Pi"() -> f64 { consts::PI }
    example "Math::Pi()" => "3.141592653589793";

    /// Gives the base of the natural logarithm.
    "Math::E"() -> f64 { consts::E }
    example "Math::E()" => "2.718281828459045";

    /// Gives the distance from 1 to the next Double.
    "Math::Eps"() -> f64 { f64::EPSILON }
    example "Math::Log2(Math::Eps())" => "-52";

    /// Tells whether a number is an infinity.
    "Math::IsInf"(x: f64) -> bool { x.is_infinite() }
    example "Math::IsInf(-1.0 / 0)" => "true";

    /// Tells whether a number is nan.
    "Math::IsNaN"(x: f64) -> bool { x.is_nan() }
    example "Math::IsNaN(Math::Sqrt(-1))" => "true";

    /// Tells whether a number is neither an infinity nor nan.
    "Math::IsFinite"(x: f64) -> bool { x.is_finite() }
    example "Math::IsFinite(1e308)" => "true";

    /// Gives the absolute value as a Double.
    "Math::Abs" | "Math::Fabs"(x: f64) -> f64 { x.abs() }
    example "Math::Abs(-2.5)" => "2.5";

    /// Rounds up to a whole number.
    "Math::Ceil"(x: f64) -> f64 { x.ceil() }
    example "Math::Ceil(-2.5)" => "-2";

    /// Rounds down to a whole number.
    "Math::Floor"(x: f64) -> f64 { x.floor() }
    example "Math::Floor(-2.5)" => "-3";

    /// Rounds towards zero to a whole number.
    "Math::Trunc"(x: f64) -> f64 { x.trunc() }
    example "Math::Trunc(-2.7)" => "-2";

    /// Rounds to the nearest whole number, and a half to the even one.
    "Math::Rint"(x: f64) -> f64 { x.round_ties_even() }
    example "Math::Rint(2.5)" => "2";

    /// Gives the square root.
    "Math::Sqrt"(x: f64) -> f64 { x.sqrt() }
    example "Math::Sqrt(6.25)" => "2.5";

    /// Gives the cube root.
    "Math::Cbrt"(x: f64) -> f64 { x.cbrt() }
    example "Math::Cbrt(-8)" => "-2";

    /// Raises e to a power.
    "Math::Exp"(x: f64) -> f64 { x.exp() }
    example "Math::Exp(0)" => "1";

    /// Raises 2 to a power.
    "Math::Exp2"(x: f64) -> f64 { x.exp2() }
    example "Math::Exp2(-2)" => "0.25";

    /// Gives `Exp(x) - 1`, precisely even near zero.
    "Math::Expm1"(x: f64) -> f64 { x.exp_m1() }
    example "Math::Expm1(1e-30)" => "1e-30";

    /// Gives the natural logarithm, or nan unless the number is above zero.
    "Math::Log"(x: f64) -> f64 { positive(x).ln() }
    example "Math::Log(0)" => "nan";

    /// Gives the logarithm to base 2, or nan unless the number is above zero.
    "Math::Log2"(x: f64) -> f64 { positive(x).log2() }
    example "Math::Log2(1024)" => "10";

    /// Gives the logarithm to base 10, or nan unless the number is above zero.
    "Math::Log10"(x: f64) -> f64 { positive(x).log10() }
    example "Math::Log10(100)" => "2";

    /// Gives `Log(1 + x)`, precisely even near zero.
    "Math::Log1p"(x: f64) -> f64 { x.ln_1p() }
    example "Math::Log1p(1e-30)" => "1e-30";

    /// Gives the logistic function, `1 / (1 + Exp(-x))`.
    "Math::Sigmoid"(x: f64) -> f64 { 1.0 / (1.0 + (-x).exp()) }
    example "Math::Sigmoid(0)" => "0.5";

    /// Gives the sine of an angle in radians.
    "Math::Sin"(x: f64) -> f64 { x.sin() }
    example "Math::Sin(Math::Pi() / 2)" => "1";

    /// Gives the cosine of an angle in radians.
    "Math::Cos"(x: f64) -> f64 { x.cos() }
    example "Math::Cos(Math::Pi())" => "-1";

    /// Gives the tangent of an angle in radians.
    "Math::Tan"(x: f64) -> f64 { x.tan() }
    example "Math::Round(Math::Tan(1), -4)" => "1.5574";

    /// Gives the arcsine in radians.
    "Math::Asin"(x: f64) -> f64 { x.asin() }
    example "Math::Asin(1)" => "1.5707963267948966";

    /// Gives the arccosine in radians.
    "Math::Acos"(x: f64) -> f64 { x.acos() }
    example "Math::Acos(-1)" => "3.141592653589793";

    /// Gives the arctangent in radians.
    "Math::Atan"(x: f64) -> f64 { x.atan() }
    example "Math::Atan(1)" => "0.7853981633974483";

    /// Gives the hyperbolic sine.
    "Math::Sinh"(x: f64) -> f64 { x.sinh() }
    example "Math::Round(Math::Sinh(1), -4)" => "1.1752";

    /// Gives the hyperbolic cosine.
    "Math::Cosh"(x: f64) -> f64 { x.cosh() }
    example "Math::Round(Math::Cosh(1), -4)" => "1.5431";

    /// Gives the hyperbolic tangent.
    "Math::Tanh"(x: f64) -> f64 { x.tanh() }
    example "Math::Round(Math::Tanh(1), -4)" => "0.7616";

    /// Gives the inverse hyperbolic sine.
    "Math::Asinh"(x: f64) -> f64 { libm::asinh(x) }
    example "Math::Round(Math::Asinh(1), -4)" => "0.8814";

    /// Gives the error function.
    "Math::Erf"(x: f64) -> f64 { libm::erf(x) }
    example "Math::Round(Math::Erf(1), -4)" => "0.8427";

    /// Gives the inverse of the error function.
    "Math::ErfInv"(x: f64) -> f64 { erf::inverse(x) }
    example "Math::Round(Math::ErfInv(0.5), -4)" => "0.4769";

    /// Gives the inverse of `1 - Erf(x)`.
    "Math::ErfcInv"(x: f64) -> f64 { erf::inverse_complement(x) }
    example "Math::Round(Math::ErfcInv(0.01), -4)" => "1.8214";

    /// Gives the gamma function, which is the factorial of `x - 1` for whole numbers.
    "Math::Tgamma"(x: f64) -> f64 { libm::tgamma(x) }
    example "Math::Tgamma(6)" => "120";

    /// Gives the logarithm of the absolute value of the gamma function.
    "Math::Lgamma"(x: f64) -> f64 { libm::lgamma(x) }
    example "Math::Round(Math::Lgamma(6), -4)" => "4.7875";

    /// Gives the angle in radians from the x axis to a point.
    "Math::Atan2"(y: f64, x: f64) -> f64 { y.atan2(x) }
    example "Math::Atan2(0, -1)" => "3.141592653589793";

    /// Gives the distance from the origin to a point.
    "Math::Hypot"(x: f64, y: f64) -> f64 { x.hypot(y) }
    example "Math::Hypot(5, 12)" => "13";

    /// Raises a number to a power.
    "Math::Pow"(base: f64, exponent: f64) -> f64 { base.powf(exponent) }
    example "Math::Pow(9, 1.5)" => "27";

    /// Multiplies a number by a power of 2.
    "Math::Ldexp"(x: f64, exponent: i32) -> f64 { libm::ldexp(x, exponent) }
    example "Math::Ldexp(3, -1)" => "1.5";

    /// Gives what is left after dividing and rounding towards zero.
    "Math::Fmod"(dividend: f64, divisor: f64) -> f64 { dividend % divisor }
    example "Math::Fmod(-5.5, 2)" => "-1.5";

    /// Gives what is left after dividing and rounding to the nearest whole number.
    "Math::Remainder"(dividend: f64, divisor: f64) -> f64 { libm::remainder(dividend, divisor) }
    example "Math::Remainder(5.5, 2)" => "-0.5";

    /// Gives the remainder that has the divisor's sign, or NULL for a divisor of zero.
    "Math::Mod"(dividend: i64, divisor: i64) -> Option<i64> {
        let rest = remainder(dividend, divisor)?;
        Some(if rest.signum() == -divisor.signum() { rest + divisor } else { rest })
    }
    example "Math::Mod(-7, 3)" => "2";
    example "Math::Mod(7, -3)" => "-2";

    /// Gives the remainder that has the dividend's sign, or NULL for a divisor of zero.
    "Math::Rem"(dividend: i64, divisor: i64) -> Option<i64> { remainder(dividend, divisor) }
    example "Math::Rem(-7, 3)" => "-1";

    /// Rounds to a multiple of a power of ten, so -2 keeps two decimals. A half rounds up.
    "Math::Round"(x: f64, precision: Option<i32>) -> f64 { round(x, precision.unwrap_or(0)) }
    example "Math::Round(3.14159, -2)" => "3.14";
    example "Math::Round(-250, 2)" => "-200";

    /// Tells whether two numbers differ by at most `epsilon` (1e-13) times the smaller magnitude.
    "Math::FuzzyEquals"(a: f64, b: f64, epsilon: Option<f64>) -> bool {
        (a - b).abs() <= epsilon.unwrap_or(1e-13) * a.abs().min(b.abs())
    }
    example "Math::FuzzyEquals(0.1 + 0.2, 0.3)" => "true";

    /// Rounds to an Int64 in the given mode, or gives NULL if the result does not fit.
    "Math::NearbyInt"(x: f64, mode: RoundingMode) -> Option<i64> {
        let whole = mode.round(x)?;
        (whole.abs() < i64::MAX as f64).then_some(whole as i64)
    }
    example "Math::NearbyInt(1e19, Math::RoundUpward())" => "NULL";

    /// Gives the mode in which `Math::NearbyInt` rounds down.
    "Math::RoundDownward"() -> RoundingMode { RoundingMode::DOWNWARD }
    example "Math::NearbyInt(-2.1, Math::RoundDownward())" => "-3";

    /// Gives the mode in which `Math::NearbyInt` rounds to the nearest, and a half to even.
    "Math::RoundToNearest"() -> RoundingMode { RoundingMode::TO_NEAREST }
    example "Math::NearbyInt(4.5, Math::RoundToNearest())" => "4";

    /// Gives the mode in which `Math::NearbyInt` rounds towards zero.
    "Math::RoundTowardZero"() -> RoundingMode { RoundingMode::TOWARD_ZERO }
    example "Math::NearbyInt(-2.9, Math::RoundTowardZero())" => "-2";

    /// Gives the mode in which `Math::NearbyInt` rounds up.
    "Math::RoundUpward"() -> RoundingMode { RoundingMode::UPWARD }
    example "Math::NearbyInt(2.1, Math::RoundUpward())" => "3";

    /// Reverses the bytes of an unsigned integer.
    "Math::SwapBytes" = scalar("number", swap_bytes);
    example "Math::SwapBytes(1us)" => "256";
};

/// The argument of a logarithm, which YQL makes nan at zero too.
fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

fn remainder(dividend: i64, divisor: i64) -> Option<i64> {
    (divisor != 0).then(|| dividend.wrapping_rem(divisor))
}

/// YQL computes `floor(x / unit + 0.5) * unit` in a wider float. Here the error of scaling `x`
/// decides the cases that only look like a half.
fn round(x: f64, exponent: i32) -> f64 {
    let power = power_of_ten(exponent.unsigned_abs());
    let scaled = if exponent < 0 { x * power } else { x / power };
    if scaled.abs() >= 1.0 / f64::EPSILON || scaled.is_nan() {
        return x;
    }
    let below = scaled.floor();
    let is_under = || match exponent {
        ..0 => x.mul_add(power, -scaled) < 0.0,
        _ => scaled.mul_add(power, -x) > 0.0,
    };
    let fraction = scaled - below;
    let up = fraction > 0.5 || (fraction == 0.5 && !is_under());
    match below + f64::from(up) {
        0.0 => 0.0,
        whole if exponent < 0 => whole / power,
        whole => whole * power,
    }
}

fn power_of_ten(exponent: u32) -> f64 {
    match 10_u64.checked_pow(exponent) {
        Some(power) => power as f64,
        None => 10_f64.powf(exponent.into()),
    }
}

fn swap_bytes(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |number| {
        let ty = number[0].ty();
        let kernel = call.kernel(number.to_vec(), ty.clone());
        Ok(match ty {
            Type::Uint8 => number[0].clone(),
            Type::Uint16 => {
                kernel.run_lambdas(|input| per_row!(input, (n: u16) -> u16 { n.swap_bytes() }))
            }
            Type::Uint32 => {
                kernel.run_lambdas(|input| per_row!(input, (n: u32) -> u32 { n.swap_bytes() }))
            }
            Type::Uint64 => {
                kernel.run_lambdas(|input| per_row!(input, (n: u64) -> u64 { n.swap_bytes() }))
            }
            _ => return Err(expected("an unsigned integer", ty)),
        })
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct RoundingMode(u32);

number_type!(
    RoundingMode,
    u32,
    Type::Tagged(Type::Uint32.into(), "MathRoundingMode".into()),
    RoundingMode,
    |mode: RoundingMode| mode.0
);

impl RoundingMode {
    const DOWNWARD: Self = Self(0);
    const TO_NEAREST: Self = Self(1);
    const TOWARD_ZERO: Self = Self(2);
    const UPWARD: Self = Self(3);

    /// A script can tag any number as a mode.
    fn round(self, x: f64) -> Option<f64> {
        match self {
            Self::DOWNWARD => Some(x.floor()),
            Self::TO_NEAREST => Some(x.round_ties_even()),
            Self::TOWARD_ZERO => Some(x.trunc()),
            Self::UPWARD => Some(x.ceil()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::round;

    #[test]
    fn rounding_sees_the_exact_value() {
        // 2.675 is held as 2.67499..., yet 2.675 * 100 gives exactly 267.5.
        assert_eq!(round(2.675, -2), 2.67);
        assert_eq!(round(0.125, -2), 0.13);
        assert_eq!(round(0.499_999_999_999_999_94, 0), 0.0);
        assert_eq!(round(1e300, -100), 1e300);
        assert_eq!(round(0.0, i32::MIN), 0.0);
        assert_eq!(round(-5.0, i32::MAX), 0.0);
    }
}
