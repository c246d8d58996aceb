//! The text of integers and floats.

use std::ops::{Range, RangeInclusive};

use super::split_sign;
use crate::types::Type;

/// The powers of ten at which a float is written without an exponent.
const PLAIN_EXPONENTS: Range<i32> = -10..21;

/// The values of an integer type.
pub fn integer_range(ty: &Type) -> Option<RangeInclusive<i128>> {
    let bits = match ty {
        Type::Int8 | Type::Uint8 => 8,
        Type::Int16 | Type::Uint16 => 16,
        Type::Int32 | Type::Uint32 => 32,
        Type::Int64 | Type::Uint64 => 64,
        _ => return None,
    };
    let min = if ty.is_signed() { -1 << (bits - 1) } else { 0 };
    Some(min..=min + (1 << bits) - 1)
}

#[inline]
pub fn write_integer(value: i128, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match i64::try_from(value) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(value),
    };
    out.extend_from_slice(digits.as_bytes());
}

/// Writes the last `N` digits of a number, with leading zeros.
#[inline]
pub fn write_padded<const N: usize>(mut value: u32, out: &mut Vec<u8>) {
    let mut digits = [b'0'; N];
    for digit in digits.iter_mut().rev() {
        *digit += (value % 10) as u8;
        value /= 10;
    }
    out.extend_from_slice(&digits);
}

/// Reads an optional sign and decimal digits whose magnitude fits 64 bits.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i128> {
    let (sign, digits) = split_sign(text);
    let magnitude = digits.iter().try_fold(0_u64, |number, byte| {
        let digit = byte.is_ascii_digit().then(|| byte - b'0')?;
        number.checked_mul(10)?.checked_add(digit.into())
    })?;
    (!digits.is_empty()).then(|| i128::from(sign) * i128::from(magnitude))
}

/// Writes the shortest digits that read back as the same Double.
pub fn write_double(value: f64, out: &mut Vec<u8>) {
    respell(zmij::Buffer::new().format(value), out);
}

/// Writes the shortest digits that read back as the same Float.
pub fn write_float(value: f32, out: &mut Vec<u8>) {
    respell(zmij::Buffer::new().format(value), out);
}

/// The library finds the digits; YQL differs from it in when and how it writes an exponent.
fn respell(shortest: &str, out: &mut Vec<u8>) {
    let Some((mantissa, exponent)) = shortest.split_once('e') else {
        let plain = shortest.strip_suffix(".0").unwrap_or(shortest);
        return out.extend_from_slice(if plain == "NaN" { "nan" } else { plain }.as_bytes());
    };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if !PLAIN_EXPONENTS.contains(&exponent) {
        out.extend_from_slice(mantissa.as_bytes());
        out.extend_from_slice(if exponent < 0 { b"e" } else { b"e+" });
        return write_integer(exponent.into(), out);
    }
    if mantissa.starts_with('-') {
        out.push(b'-');
    }
    let digits = mantissa.bytes().filter(u8::is_ascii_digit);
    let places = exponent.unsigned_abs() as usize;
    if exponent < 0 {
        out.extend_from_slice(b"0.");
        out.resize(out.len() + places - 1, b'0');
        out.extend(digits);
    } else {
        // It uses a positive exponent only for whole numbers.
        out.extend(digits.chain(std::iter::repeat(b'0')).take(places + 1));
    }
}

/// Reads a decimal number, a hexadecimal integer, `inf` or `nan`. Blanks may lead a number.
#[inline]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    let number = text.trim_ascii_start();
    let (sign, unsigned) = split_sign(number);
    match unsigned {
        [b'0', b'x' | b'X', digits @ ..] if !digits.is_empty() => {
            let append = |sum: f64, &digit| {
                Some(sum * 16.0 + f64::from(char::to_digit(char::from(digit), 16)?))
            };
            Some(f64::from(sign) * digits.iter().try_fold(0.0, append)?)
        }
        [b'0'..=b'9' | b'.', ..] => fast_float2::parse(number).ok(),
        [_, _, _] => fast_float2::parse(text).ok(),
        _ => None,
    }
}

/// Reads a Double and rounds it, as YQL does.
#[inline]
pub fn parse_float(text: &[u8]) -> Option<f32> {
    parse_double(text).map(|value| value as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_come_back_unchanged() {
        let plain = "1 -0 0.1 -0.00000015 0.0000000001 100000000000000000000 12345678901234568";
        let other = "1e+21 -1.5e-11 1.7976931348623157e+308 nan inf -inf";
        for text in plain.split(' ').chain(other.split(' ')) {
            let mut out = Vec::new();
            write_double(parse_double(text.as_bytes()).unwrap(), &mut out);
            assert_eq!(String::from_utf8(out).unwrap(), text);
        }
    }

    #[test]
    fn floats_use_their_own_shortest_digits() {
        let mut out = Vec::new();
        write_float(0.1, &mut out);
        out.push(b' ');
        write_float(1.5e15, &mut out);
        assert_eq!(out, b"0.1 1500000000000000");
    }

    #[test]
    fn only_whole_texts_parse() {
        assert_eq!(parse_double(b" -0x1F"), Some(-31.0));
        for text in ["", "1 ", "1e", ".", "infinity", "0x", "1,5"] {
            assert_eq!(parse_double(text.as_bytes()), None, "{text}");
        }
    }
}
