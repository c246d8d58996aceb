//! The binary strings that hold decimals: big-endian integers with the top bit flipped.

use crate::types::decimal::{self, INFINITY, NAN};

pub fn encode(value: i128, precision: u8, buffer: &mut [u8; 16]) -> &[u8] {
    let (length, largest) = width(precision);
    let number = match value {
        NAN => largest,
        _ if value.abs() == INFINITY => value.signum() * (largest - 1),
        _ => value,
    };
    *buffer = number.to_be_bytes();
    buffer[16 - length] ^= 0x80;
    &buffer[16 - length..]
}

pub fn decode(bytes: &[u8], precision: u8) -> Option<i128> {
    let (length, largest) = width(precision);
    if bytes.len() != length {
        return None;
    }
    let mut buffer = [0; 16];
    buffer[..length].copy_from_slice(bytes);
    buffer[0] ^= 0x80;
    let number = i128::from_be_bytes(buffer) >> (8 * (16 - length));
    match number.checked_abs()? {
        _ if number == largest => Some(NAN),
        size if size == largest - 1 => Some(number.signum() * INFINITY),
        size => (size < decimal::power_of_ten(precision)).then_some(number),
    }
}

/// Reads the text form, refusing a number that is too large rather than making it an infinity.
pub fn parse(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let value = decimal::parse(text, precision, scale)?;
    (decimal::is_finite(value) || !text.iter().any(u8::is_ascii_digit)).then_some(value)
}

pub fn bytes(precision: u8) -> usize {
    width(precision).0
}

/// The number of bytes for a precision, and the largest integer that they hold.
fn width(precision: u8) -> (usize, i128) {
    match precision {
        ..=9 => (4, i32::MAX.into()),
        10..=18 => (8, i64::MAX.into()),
        _ => (16, i128::MAX),
    }
}
