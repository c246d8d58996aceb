//! Decimal values: integers scaled by a power of ten, with two infinities and a NaN.

use super::text::split_sign;

pub const MAX_PRECISION: u8 = 35;
pub const INFINITY: i128 = 10_i128.pow(MAX_PRECISION as u32);
pub const NAN: i128 = INFINITY + 1;

const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Ten to a power, which is capped at 38.
#[inline]
pub fn power_of_ten(exponent: u8) -> i128 {
    POWERS[usize::from(exponent).min(POWERS.len() - 1)]
}

/// Whether the value is neither an infinity nor NaN.
#[inline]
pub fn is_finite(value: i128) -> bool {
    -INFINITY < value && value < INFINITY
}

/// Turns a decimal with more digits than `precision` into an infinity. NaN stays NaN.
#[inline]
pub fn bound(value: i128, precision: u8) -> i128 {
    if value == NAN {
        NAN
    } else {
        saturate(value, precision)
    }
}

/// Like [`bound`], for the plain integer result of arithmetic, which is never NaN.
#[inline]
pub fn saturate(number: i128, precision: u8) -> i128 {
    if number.unsigned_abs() < power_of_ten(precision).unsigned_abs() {
        number
    } else {
        number.signum() * INFINITY
    }
}

/// Restates a value at another scale, rounding half to even. Follow it with [`bound`].
#[inline]
pub fn rescale(value: i128, from_scale: u8, to_scale: u8) -> i128 {
    if !is_finite(value) {
        return value;
    }
    let factor = power_of_ten(from_scale.abs_diff(to_scale));
    if to_scale >= from_scale {
        saturate(value.saturating_mul(factor), MAX_PRECISION)
    } else {
        divide_half_even(value, factor)
    }
}

/// Divides plain integers, rounding half to even. The divisor must not be zero.
#[inline]
pub fn divide_half_even(dividend: i128, divisor: i128) -> i128 {
    let quotient = dividend.wrapping_div(divisor);
    let below = dividend.wrapping_rem(divisor).unsigned_abs();
    let above = divisor.unsigned_abs() - below;
    let away = below > above || (below == above && quotient & 1 == 1);
    quotient + i128::from(away) * dividend.signum() * divisor.signum()
}

/// Reads `1.5`, `-15e-1`, `inf` or `nan`. Extra digits round half to even, and a number that is
/// too large becomes an infinity.
pub fn parse(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let (sign, text) = split_sign(text);
    let sign = i128::from(sign);
    if text.eq_ignore_ascii_case(b"inf") {
        return Some(sign * INFINITY);
    }
    if text.eq_ignore_ascii_case(b"nan") {
        return Some(NAN);
    }
    let (mantissa, exponent) = match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
        Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?),
        None => (text, "0"),
    };
    let (whole, fraction) = match mantissa.iter().position(|&byte| byte == b'.') {
        Some(at) => (&mantissa[..at], &mantissa[at + 1..]),
        None => (mantissa, &[][..]),
    };
    let digits = whole.iter().chain(fraction);
    if whole.len() + fraction.len() == 0 || !digits.clone().all(u8::is_ascii_digit) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(scale) + i64::from(exponent.parse::<i32>().ok()?);
    let magnitude = leading_digits(digits.map(|digit| digit - b'0'), kept);
    Some(saturate(sign * magnitude, precision))
}

/// The integer that the first `count` digits spell, rounded by the rest or padded with zeros.
/// It stops growing at infinity.
fn leading_digits(mut digits: impl Iterator<Item = u8>, count: i64) -> i128 {
    let Ok(mut missing) = usize::try_from(count) else {
        return 0;
    };
    let mut number = 0;
    for digit in digits.by_ref().take(missing) {
        number = (number * 10 + i128::from(digit)).min(INFINITY);
        missing -= 1;
    }
    match digits.next() {
        None => number.saturating_mul(power_of_ten(missing.try_into().unwrap_or(u8::MAX))),
        Some(5) => number + i128::from(number & 1 == 1 || digits.any(|digit| digit != 0)),
        Some(next) => number + i128::from(next > 5),
    }
}

/// Appends the value without trailing zeros.
pub fn write(value: i128, scale: u8, out: &mut Vec<u8>) {
    if value < 0 {
        out.push(b'-');
    }
    if !is_finite(value) {
        return out.extend_from_slice(if value == NAN { b"nan" } else { b"inf" });
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
    out.extend_from_slice(if whole.is_empty() { "0" } else { whole }.as_bytes());
    let significant = fraction.trim_end_matches('0');
    if !significant.is_empty() {
        out.push(b'.');
        out.resize(out.len() + usize::from(scale) - fraction.len(), b'0');
        out.extend_from_slice(significant.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_rounded_and_bounded() {
        let cases = [
            ("1.50", "1.5"),
            ("-.05", "-0.05"),
            ("0", "0"),
            ("100.", "100"),
            ("0.125", "0.12"),
            ("0.135", "0.14"),
            ("0.12501", "0.13"),
            ("999.995", "inf"),
            ("-1000", "-inf"),
            ("12e1", "120"),
            ("12E-3", "0.01"),
            ("0e2000000000", "0"),
            ("9e-2000000000", "0"),
            ("-NaN", "nan"),
        ];
        for (text, expected) in cases {
            let mut out = Vec::new();
            write(parse(text.as_bytes(), 5, 2).unwrap(), 2, &mut out);
            assert_eq!(out, expected.as_bytes(), "{text}");
        }
        for text in ["", "-", "1.2.3", "1e", "e1", " 1", "1x"] {
            assert_eq!(parse(text.as_bytes(), 5, 2), None, "{text}");
        }
    }

    #[test]
    fn rescaling_rounds_half_to_even() {
        let rounded = [25, 35, -25, -35, 26, -24].map(|value| rescale(value, 1, 0));
        assert_eq!(rounded, [2, 4, -2, -4, 3, -2]);
        assert_eq!(rescale(-INFINITY + 1, 0, 35), -INFINITY);
        assert_eq!(bound(rescale(NAN, 3, 0), 5), NAN);
    }
}
