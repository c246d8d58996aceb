//! Reads numbers and dates from text, refusing any spelling whose meaning would not survive.
//!
//! These are stricter than CAST, since they decide what a column is: `007` and `+7` are codes.

use crate::types::calendar::{Date, MICROS_PER_DAY, MICROS_PER_MINUTE, MICROS_PER_SECOND};

/// Every integer up to this one is a Double.
const EXACT_INTEGERS: u64 = 1 << 53;

/// Any number of this many digits reads back from a Double.
const SAFE_DIGITS: usize = 15;

/// The longest spelling that a Double is given.
const LONGEST_DOUBLE: usize = 64;

#[inline]
pub fn boolean(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"True" | b"TRUE" => Some(true),
        b"false" | b"False" | b"FALSE" => Some(false),
        _ => None,
    }
}

#[inline(always)]
pub fn unsigned(text: &[u8]) -> Option<u64> {
    match text {
        [] | [b'0', _, ..] => None,
        _ if text.len() < 20 => digits(text),
        [b'+', ..] => None,
        _ => str::from_utf8(text).ok()?.parse().ok(),
    }
}

#[inline(always)]
pub fn signed(text: &[u8]) -> Option<i64> {
    match text {
        [b'-', rest @ ..] => 0_i64.checked_sub_unsigned(unsigned(rest).filter(|&n| n != 0)?),
        _ => unsigned(text)?.try_into().ok(),
    }
}

/// The value of at most 19 digits.
#[inline]
fn digits(text: &[u8]) -> Option<u64> {
    text.iter().try_fold(0, |value, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value * 10 + u64::from(digit))
    })
}

/// Reads a number whose fraction follows `POINT`.
#[inline(always)]
pub fn double<const POINT: u8>(text: &[u8]) -> Option<f64> {
    const POWERS: [f64; SAFE_DIGITS] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
    ];
    let magnitude = text.strip_prefix(b"-").unwrap_or(text);
    if let [] | [b'0', b'0'..=b'9', ..] | [b'+', ..] = magnitude {
        return None;
    }
    if magnitude.len() > SAFE_DIGITS || magnitude == [POINT] {
        return long_double(text, POINT);
    }
    let (mut mantissa, mut point) = (0_i64, None);
    for (at, &byte) in magnitude.iter().enumerate() {
        match byte {
            b'0'..=b'9' => mantissa = mantissa * 10 + i64::from(byte - b'0'),
            _ if byte == POINT && point.is_none() => point = Some(at),
            _ => return long_double(text, POINT),
        }
    }
    // Both operands are exact, so the quotient is correctly rounded.
    let value = mantissa as f64 / POWERS[point.map_or(0, |at| magnitude.len() - at - 1)];
    Some(if text[0] == b'-' { -value } else { value })
}

fn long_double(text: &[u8], point: u8) -> Option<f64> {
    let mut buffer = [0; LONGEST_DOUBLE];
    let spelled = buffer.get_mut(..text.len())?;
    spelled.copy_from_slice(text);
    if point != b'.' {
        if text.contains(&b'.') {
            return None;
        }
        spelled
            .iter_mut()
            .filter(|byte| **byte == point)
            .for_each(|byte| *byte = b'.');
    }
    let value: f64 = fast_float2::parse(&*spelled).ok()?;
    let magnitude = spelled.strip_prefix(b"-").unwrap_or(spelled);
    let is_kept = match magnitude {
        b"nan" | b"NaN" | b"inf" | b"Inf" | b"Infinity" => true,
        _ if magnitude.iter().all(u8::is_ascii_digit) => {
            unsigned(magnitude).is_some_and(|integer| integer <= EXACT_INTEGERS)
        }
        _ => value.is_finite() && keeps_digits(magnitude, value.abs()),
    };
    is_kept.then_some(value)
}

/// Whether `value` stands for the digits that it was read from.
fn keeps_digits(text: &[u8], value: f64) -> bool {
    // Programs print a Double in up to 17 digits. In a small number, the last ones are far below
    // any unit that is counted, so they need no check.
    if value.is_normal() && value < 1e9 && significant_digits(text).count() <= 17 {
        return true;
    }
    let mut written: Vec<_> = significant_digits(text).collect();
    while written.pop_if(|digit| *digit == b'0').is_some() {}
    let Some(precision) = written.len().checked_sub(1) else {
        return true;
    };
    let starts_alike = |printed: &str| {
        let printed = significant_digits(printed.as_bytes());
        printed.take(written.len()).eq(written.iter().copied())
    };
    starts_alike(zmij::Buffer::new().format_finite(value))
        || starts_alike(&format!("{value:.precision$e}"))
}

fn significant_digits(number: &[u8]) -> impl Iterator<Item = u8> {
    let mantissa = number
        .iter()
        .take_while(|byte| !matches!(byte, b'e' | b'E'));
    let digits = mantissa.copied().filter(u8::is_ascii_digit);
    digits.skip_while(|&digit| digit == b'0')
}

/// Reads `2026-01-31` or `2026/01/31` as days since 1970.
#[inline]
pub fn date(text: &[u8]) -> Option<i32> {
    let (&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]
    | &[y1, y2, y3, y4, b'/', m1, m2, b'/', d1, d2]) = text
    else {
        return None;
    };
    let year = i32::from(pair(y1, y2)?) * 100 + i32::from(pair(y3, y4)?);
    Date::new(year, pair(m1, m2)?, pair(d1, d2)?).map(Date::to_days)
}

/// Reads an ISO 8601 date with any time and offset, as microseconds since 1970 in UTC.
#[inline]
pub fn timestamp(text: &[u8]) -> Option<i64> {
    let (day, rest) = text.split_at_checked(10)?;
    let midnight = i64::from(date(day)?) * MICROS_PER_DAY;
    let (minutes, rest) = match rest {
        [] => return Some(midnight),
        &[b'T' | b' ', h1, h2, b':', m1, m2, ref rest @ ..] => (clock([h1, h2, m1, m2])?, rest),
        _ => return None,
    };
    let (micros, zone) = match rest {
        &[b':', s1, s2, ref rest @ ..] => {
            let seconds = pair(s1, s2).filter(|&seconds| seconds < 60)?;
            let (micros, zone) = fraction(rest)?;
            (i64::from(seconds) * MICROS_PER_SECOND + micros, zone)
        }
        _ => (0, rest),
    };
    Some(midnight + (minutes - zone_offset(zone)?) * MICROS_PER_MINUTE + micros)
}

/// Takes off a fraction of a second, unless it is finer than microseconds.
#[inline]
pub fn fraction(text: &[u8]) -> Option<(i64, &[u8])> {
    let Some(text) = text.strip_prefix(b".") else {
        return Some((0, text));
    };
    let (all, rest) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
    let (kept, finer) = all.split_at(all.len().min(6));
    let micros = digits(kept)? as i64 * 10_i64.pow(6 - kept.len() as u32);
    (!kept.is_empty() && finer.iter().all(|&digit| digit == b'0')).then_some((micros, rest))
}

/// How many minutes a zone is ahead of UTC.
#[inline]
pub fn zone_offset(text: &[u8]) -> Option<i64> {
    if let b"" | b"Z" | b" UTC" = text {
        return Some(0);
    }
    let (sign, offset) = text.strip_prefix(b" ").unwrap_or(text).split_first()?;
    let minutes = match *offset {
        [h1, h2] => clock([h1, h2, b'0', b'0'])?,
        [h1, h2, m1, m2] | [h1, h2, b':', m1, m2] => clock([h1, h2, m1, m2])?,
        _ => return None,
    };
    match sign {
        b'+' => Some(minutes),
        b'-' => Some(-minutes),
        _ => None,
    }
}

/// Reads hours and minutes as minutes.
#[inline]
fn clock([h1, h2, m1, m2]: [u8; 4]) -> Option<i64> {
    let (hours, minutes) = (pair(h1, h2)?, pair(m1, m2)?);
    (hours < 24 && minutes < 60).then(|| i64::from(hours) * 60 + i64::from(minutes))
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<u8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| tens * 10 + ones)
}
