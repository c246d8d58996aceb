//! Decodes the text of number, string and quoted-name tokens.

use std::num::IntErrorKind;

use super::ast::{IntegerSuffix, Literal, StringSuffix};
use super::lexer::Dialect;
use super::{Diagnostic, Result};
use crate::bail;

pub(super) fn number(text: &str) -> Result<Literal> {
    let lower = text.to_ascii_lowercase();
    let (radix, body) = match lower.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0o", body)) => (8, body),
        Some(("0b", body)) => (2, body),
        _ => (10, lower.as_str()),
    };
    let (digits, suffix) = body.split_at(
        body.find(|c: char| !c.is_digit(radix))
            .unwrap_or(body.len()),
    );
    if body.contains('p') {
        return Err(Diagnostic::unsupported("a PostgreSQL literal"));
    }
    if radix == 10 && suffix.starts_with(['.', 'e']) {
        return real(body);
    }
    let magnitude = match u64::from_str_radix(digits, radix) {
        Ok(magnitude) => magnitude,
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => {
            let error = Diagnostic::invalid("this integer does not fit in 64 bits");
            return Err(error.hint("write a Double, such as 1e20, or a Decimal(\"...\", 35, 0)"));
        }
        Err(_) => bail!("this number has no digits in base {radix}"),
    };
    Ok(Literal::Integer {
        magnitude,
        suffix: integer_suffix(suffix)?,
    })
}

fn integer_suffix(suffix: &str) -> Result<Option<IntegerSuffix>> {
    Ok(Some(match suffix {
        "" => return Ok(None),
        "t" => IntegerSuffix::Int8,
        "s" => IntegerSuffix::Int16,
        "l" => IntegerSuffix::Int64,
        "ut" => IntegerSuffix::Uint8,
        "us" => IntegerSuffix::Uint16,
        "u" => IntegerSuffix::Uint32,
        "ul" => IntegerSuffix::Uint64,
        _ => return Err(malformed_number()),
    }))
}

fn real(text: &str) -> Result<Literal> {
    match text.strip_suffix('f') {
        Some(digits) => digits.parse().map(Literal::Float),
        None => text.parse().map(Literal::Double),
    }
    .map_err(|_| malformed_number())
}

fn malformed_number() -> Diagnostic {
    Diagnostic::invalid("malformed number")
        .hint("an integer may end in t, s, l, ut, us, u or ul, and a fraction in f, as in 1.0f")
        .hint("a name that starts with a digit goes in backticks")
}

pub(super) fn string(text: &str, dialect: Dialect) -> Result<(Vec<u8>, Option<StringSuffix>)> {
    let quoted = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = match text[quoted.len()..].to_ascii_lowercase().as_str() {
        "" => None,
        "s" => Some(StringSuffix::String),
        "u" => Some(StringSuffix::Utf8),
        "y" => Some(StringSuffix::Yson),
        "j" => Some(StringSuffix::Json),
        _ => return Err(Diagnostic::unsupported("a PostgreSQL literal")),
    };
    let bytes = match quoted
        .strip_prefix("@@")
        .and_then(|rest| rest.strip_suffix("@@"))
    {
        Some(raw) => raw.replace("@@@@", "@@").into_bytes(),
        None => unquote(quoted, dialect)?,
    };
    Ok((bytes, suffix))
}

/// The name spelt by a word, a quoted name, a variable or a string.
pub(super) fn name(text: &str, dialect: Dialect) -> Result<String> {
    let text = text.strip_prefix('$').unwrap_or(text);
    if !text.starts_with(['`', '"', '\'', '@']) {
        return Ok(text.to_owned());
    }
    String::from_utf8(string(text, dialect)?.0)
        .map_err(|_| Diagnostic::invalid("a name must be valid UTF-8"))
}

fn unquote(quoted: &str, dialect: Dialect) -> Result<Vec<u8>> {
    let [quote, content @ .., _] = quoted.as_bytes() else {
        return Err(Diagnostic::bug("a quoted token has no quotes"));
    };
    let escapes = dialect.has_escapes(char::from(*quote));
    let mut bytes = Vec::with_capacity(content.len());
    let mut rest = content;
    while let [byte, after @ ..] = rest {
        rest = after;
        if escapes && *byte == b'\\' {
            rest = unescape(rest, &mut bytes)?;
            continue;
        }
        bytes.push(*byte);
        if byte == quote {
            // The lexer lets a bare quote in only when it is doubled.
            rest = rest.get(1..).unwrap_or_default();
        }
    }
    Ok(bytes)
}

/// Decodes the escape that follows a backslash into `bytes`, and returns what is left.
fn unescape<'a>(escape: &'a [u8], bytes: &mut Vec<u8>) -> Result<&'a [u8]> {
    let [letter, rest @ ..] = escape else {
        return Ok(escape);
    };
    let (byte, rest) = match letter {
        b'a' => (0x07, rest),
        b'b' => (0x08, rest),
        b't' => (0x09, rest),
        b'n' => (0x0a, rest),
        b'v' => (0x0b, rest),
        b'f' => (0x0c, rest),
        b'r' => (0x0d, rest),
        b'0'..=b'3' => fixed_digits(escape, 3, 8)
            .ok_or_else(|| bad_escape(*letter, "three octal digits in all"))?,
        b'x' => fixed_digits(rest, 2, 16)
            .ok_or_else(|| bad_escape(*letter, "two hexadecimal digits"))?,
        b'u' | b'U' => {
            let count = if *letter == b'u' { 4 } else { 8 };
            let (character, rest): (char, _) = fixed_digits(rest, count, 16).ok_or_else(|| {
                bad_escape(
                    *letter,
                    &format!("a code point in {count} hexadecimal digits"),
                )
            })?;
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Ok(rest);
        }
        // As in YQL, any other character stands for itself: "\d" is "d".
        other => (*other, rest),
    };
    bytes.push(byte);
    Ok(rest)
}

fn fixed_digits<T: TryFrom<u32>>(text: &[u8], count: usize, radix: u32) -> Option<(T, &[u8])> {
    let (digits, rest) = text.split_at_checked(count)?;
    let value = digits.iter().try_fold(0, |value, &digit| {
        Some(value * radix + char::from(digit).to_digit(radix)?)
    })?;
    Some((value.try_into().ok()?, rest))
}

fn bad_escape(letter: u8, needs: &str) -> Diagnostic {
    Diagnostic::invalid(format!(
        "the escape `\\{}` needs {needs}",
        char::from(letter)
    ))
    .hint("for a backslash itself write `\\\\`, or use a raw string: @@...@@")
}
