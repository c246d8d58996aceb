//! Pads strings, and writes numbers, sizes and durations for people to read.

use std::iter::repeat_n;

use super::base::hex_digits;
use super::shapes::Buffer;
use crate::functions::{Function, builtins};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Fills a string up to a length in bytes, on the left, with spaces or the given byte.
    "String::LeftPad"(text: &[u8], length: u64, filler: Option<&[u8]>) -> Result<Buffer> {
        Ok(padding(text, length, filler)?.chain(text.iter().copied()).collect())
    }
    example "String::LeftPad('42', 5, '0')" => "00042";

    /// Fills a string up to a length in bytes, on the right, with spaces or the given byte.
    "String::RightPad"(text: &[u8], length: u64, filler: Option<&[u8]>) -> Result<Buffer> {
        Ok(text.iter().copied().chain(padding(text, length, filler)?).collect())
    }
    example "String::RightPad('ab', 4, '.')" => "ab..";

    /// Writes a number as 16 hexadecimal digits.
    "String::Hex"(number: u64) -> Buffer { text(format_args!("{number:#018X}")) }
    example "String::Hex(255)" => "0x00000000000000FF";

    /// Writes a number as its sign and 16 hexadecimal digits.
    "String::SHex"(number: i64) -> Buffer {
        text(format_args!("{}{:#018X}", sign(number), number.unsigned_abs()))
    }
    example "String::SHex(-255)" => "-0x00000000000000FF";

    /// Writes a number as 64 binary digits.
    "String::Bin"(number: u64) -> Buffer { text(format_args!("{number:#066b}")) }
    example "String::Bin(5)" => "0b0000000000000000000000000000000000000000000000000000000000000101";

    /// Writes a number as its sign and 64 binary digits.
    "String::SBin"(number: i64) -> Buffer {
        text(format_args!("{}{:#066b}", sign(number), number.unsigned_abs()))
    }
    example "String::SBin(-5)" => "-0b0000000000000000000000000000000000000000000000000000000000000101";

    /// Writes each byte in hexadecimal, with spaces between.
    "String::HexText"(text: &[u8]) -> Buffer { spaced(text, hex_digits) }
    example "String::HexText('Oz')" => "4F 7A";

    /// Writes each byte in binary, with spaces between.
    "String::BinText"(text: &[u8]) -> Buffer {
        spaced::<8>(text, |byte| std::array::from_fn(|place| b'0' + (byte << place >> 7)))
    }
    example "String::BinText('Oz')" => "01001111 01111010";

    /// Writes a count of microseconds in the units that suit it.
    "String::HumanReadableDuration"(microseconds: u64) -> Buffer { duration(microseconds) }
    example "String::HumanReadableDuration(1500)" => "1.5ms";
    example "String::HumanReadableDuration(90005000000)" => "1d 1h 5s";

    /// Writes a count in thousands (K), millions (M), billions (G) or trillions (T).
    "String::HumanReadableQuantity"(count: u64) -> Buffer { scaled(count, 1000.0, ["", "K", "M", "G", "T"]) }
    example "String::HumanReadableQuantity(12345678)" => "12.3M";

    /// Writes a count of bytes in the binary unit that suits it.
    "String::HumanReadableBytes"(count: u64) -> Buffer {
        scaled(count, 1024.0, ["B", "KiB", "MiB", "GiB", "TiB"])
    }
    example "String::HumanReadableBytes(1152)" => "1.13KiB";

    /// Writes a number with at most this many significant digits.
    "String::Prec"(number: f64, digits: u64) -> Buffer { significant(number, digits.clamp(1, 120) as i32) }
    example "String::Prec(-0.0123456, 3)" => "-0.0123";
    example "String::Prec(1250.0, 2)" => "1.3e+03";
};

/// YQL's limit on the length to pad to.
const MAX_PADDED: u64 = 1_000_000;

fn padding(text: &[u8], length: u64, filler: Option<&[u8]>) -> Result<impl Iterator<Item = u8>> {
    let &[filler] = filler.unwrap_or(b" ") else {
        bail!("the filler must be exactly one byte");
    };
    if length > MAX_PADDED {
        bail!("the length {length} is over the limit of {MAX_PADDED}");
    }
    Ok(repeat_n(
        filler,
        (length as usize).saturating_sub(text.len()),
    ))
}

fn text(arguments: std::fmt::Arguments<'_>) -> Buffer {
    let mut out = Buffer::new();
    out.write_fmt(arguments);
    out
}

fn sign(number: i64) -> &'static str {
    if number < 0 { "-" } else { "" }
}

fn spaced<const N: usize>(text: &[u8], digits: impl Fn(u8) -> [u8; N]) -> Buffer {
    let mut out = Buffer::new();
    for &byte in text {
        out.extend(digits(byte));
        out.push(b' ');
    }
    out.pop();
    out
}

fn duration(microseconds: u64) -> Buffer {
    if microseconds < 1_000_000 {
        return scaled(microseconds, 1000.0, ["us", "ms"]);
    }
    let milliseconds = microseconds / 1000;
    if milliseconds < 60_000 {
        return scaled(milliseconds, 1000.0, ["ms", "s"]);
    }
    // YQL's rounding adds a millisecond before it drops the fraction.
    let (mut out, mut seconds) = (Buffer::new(), (milliseconds + 1) / 1000);
    for (unit, length) in [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)] {
        if seconds >= length {
            write!(out, "{}{unit} ", seconds / length);
            seconds %= length;
        }
    }
    out.pop();
    out
}

/// Writes about three digits, in the largest unit that the count reaches.
fn scaled<const N: usize>(count: u64, step: f64, units: [&str; N]) -> Buffer {
    let reached = (1..N)
        .take_while(|&power| count as f64 >= step.powi(power as i32))
        .count();
    let value = count as f64 / step.powi(reached as i32);
    let mut out = fixed(value, i32::from(value < 10.0) + i32::from(value < 100.0));
    out.extend_from_slice(units[reached].as_bytes());
    out
}

/// Writes as `%g` does in C, except that halves round away from zero.
fn significant(number: f64, digits: i32) -> Buffer {
    if !number.is_finite() {
        let mut out = text(format_args!("{number}"));
        out.make_ascii_lowercase();
        return out;
    }
    let magnitude = if number == 0.0 {
        0
    } else {
        number.abs().log10().floor() as i32
    };
    let (mut mantissa, exponent) =
        scientific(past_half(number, digits - 1 - magnitude), digits - 1);
    if (-4..digits).contains(&exponent) {
        move_point(&mut mantissa, exponent);
        trim_zeros(&mut mantissa);
        return mantissa;
    }
    trim_zeros(&mut mantissa);
    write!(mantissa, "e{exponent:+03}");
    mantissa
}

/// Multiplies a mantissa by a power of ten, which must be below its number of digits.
fn move_point(mantissa: &mut Vec<u8>, exponent: i32) {
    let first = usize::from(mantissa.starts_with(b"-"));
    mantissa.retain(|&byte| byte != b'.');
    let zeros = repeat_n(b'0', exponent.min(0).unsigned_abs() as usize);
    mantissa.splice(first..first, zeros);
    mantissa.insert(first + 1 + exponent.max(0) as usize, b'.');
}

fn scientific(number: f64, decimals: i32) -> (Buffer, i32) {
    let mut out = text(format_args!("{number:.*e}", decimals as usize));
    let mark = out
        .iter()
        .position(|&byte| byte == b'e')
        .unwrap_or(out.len());
    let exponent = out
        .get(mark + 1..)
        .and_then(crate::types::text::parse_integer);
    out.truncate(mark);
    (out, exponent.unwrap_or(0) as i32)
}

fn fixed(number: f64, decimals: i32) -> Buffer {
    let mut out = text(format_args!(
        "{:.*}",
        decimals as usize,
        past_half(number, decimals)
    ));
    trim_zeros(&mut out);
    out
}

/// Moves a number that lies just halfway between two roundings, which Rust would round to even.
fn past_half(number: f64, decimals: i32) -> f64 {
    let size = number.abs();
    let halfway = match decimals {
        0.. => size * 2f64.powi(decimals) % 1.0 == 0.5,
        -22..0 => size % 10f64.powi(-decimals) == 10f64.powi(-decimals) / 2.0,
        _ => false,
    };
    if halfway {
        size.next_up().copysign(number)
    } else {
        number
    }
}

fn trim_zeros(number: &mut Vec<u8>) {
    if number.contains(&b'.') {
        while number.pop_if(|digit| *digit == b'0').is_some() {}
        number.pop_if(|point| *point == b'.');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn significant_digits_switch_to_an_exponent_at_both_ends() {
        for (number, digits, expected) in [
            (0.0, 4, "0"),
            (0.0001234, 2, "0.00012"),
            (0.00001234, 2, "1.2e-05"),
            (999.4, 3, "999"),
            (999.5, 3, "1e+03"),
            (0.125, 2, "0.13"),
            (2.675, 3, "2.67"),
            (100.0, 5, "100"),
            (f64::MAX, 2, "1.8e+308"),
            (5e-324, 1, "5e-324"),
            (f64::NAN, 3, "nan"),
        ] {
            assert_eq!(str::from_utf8(&significant(number, digits)), Ok(expected));
        }
    }
}
