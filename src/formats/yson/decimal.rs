//! The binary strings that hold decimals: big-endian integers with the top bit flipped.

use crate::types::decimal::{INFINITY, NAN};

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

/// The number of bytes for a precision, and the largest integer that they hold.
fn width(precision: u8) -> (usize, i128) {
    match precision {
        ..=9 => (4, i32::MAX.into()),
        10..=18 => (8, i64::MAX.into()),
        _ => (16, i128::MAX),
    }
}
