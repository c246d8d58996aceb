//! Reads unsigned numbers as `strtoull` does in C.

use std::num::IntErrorKind;

use crate::functions::strings::ascii::is_space;
use crate::functions::{Function, builtins};
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Reads a number in a base from 2 to 36; without one, `0x` means 16 and a leading zero 8.
    /// A negative number wraps around, and anything but a number fails the query.
    "Unicode::ToUint64"(text: &str, base: Option<u16>) -> Result<u64> {
        parse(text, base).map_err(|cause| Diagnostic::invalid(format!("cannot read {text:?}: {cause}")))
    }
    example "Unicode::ToUint64('0x1F'u)" => "31";
    example "Unicode::ToUint64('-2'u)" => "18446744073709551614";

    /// `Unicode::ToUint64`, with NULL in place of a failure.
    "Unicode::TryToUint64"(text: &str, base: Option<u16>) -> Option<u64> { parse(text, base).ok() }
    example "Unicode::TryToUint64('zz'u, 36)" => "1295";
    example "Unicode::TryToUint64('09'u)" => "NULL";
};

fn parse(text: &str, base: Option<u16>) -> Result<u64, &'static str> {
    let signed = &text[text.bytes().take_while(is_space).count()..];
    let unsigned = signed.strip_prefix(['-', '+']).unwrap_or(signed);
    let hexadecimal = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let (digits, base) = match (base.unwrap_or(0), hexadecimal) {
        (0 | 16, Some(digits)) => (digits, 16),
        (0, None) if unsigned.starts_with('0') => (unsigned, 8),
        (0, None) => (unsigned, 10),
        (base @ 2..=36, _) => (unsigned, base),
        _ => return Err("the base must be from 2 to 36, or 0"),
    };
    // Rust would take a second sign.
    match u64::from_str_radix(digits, base.into()).map(|number| (number, digits.starts_with('+'))) {
        Ok((number, false)) if signed.starts_with('-') => Ok(number.wrapping_neg()),
        Ok((number, false)) => Ok(number),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            Err("it is too large for Uint64")
        }
        _ => Err("it is not a number"),
    }
}
