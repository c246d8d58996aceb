//! The escapes of C, HTML and URLs.

use super::base::hex_digits;
use super::shapes::{Buffer, Text};

/// The first entity for a byte is the one that is written.
const ENTITIES: [(u8, &[u8]); 7] = [
    (b'"', b"&quot;"),
    (b'<', b"&lt;"),
    (b'>', b"&gt;"),
    (b'&', b"&amp;"),
    (b'\'', b"&#39;"),
    (b'\'', b"&#039;"),
    (b'\'', b"&apos;"),
];

/// Picks for each byte the shortest escape that the byte after it cannot prolong.
pub fn c_escape(text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    for (index, &byte) in text.iter().enumerate() {
        let next = text.get(index + 1).copied().unwrap_or(0);
        match byte {
            b'"' | b'\\' | b'\r' | b'\n' | b'\t' => out.extend(byte.escape_ascii()),
            // Two question marks could begin a trigraph.
            b' '..=b'~' if [byte, next] != *b"??" => out.push(byte),
            0..=7 if !matches!(next, b'0'..=b'7') => out.extend([b'\\', b'0' + byte]),
            _ if next.is_ascii_hexdigit() => write!(out, "\\{byte:03o}"),
            _ => out.extend(b"\\x".iter().copied().chain(hex_digits(byte))),
        }
    }
    out
}

pub fn c_unescape(mut text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    while let Some(slash) = memchr::memchr(b'\\', text) {
        out.extend_from_slice(&text[..slash]);
        text = &text[slash + 1..];
        text = &text[read_c_escape(text, &mut out)..];
    }
    out.extend_from_slice(text);
    out
}

/// Reads what follows a backslash, and returns its length.
fn read_c_escape(text: &[u8], out: &mut Buffer) -> usize {
    if let Some((character, length)) = universal_character(text) {
        out.push_char(character);
        return length;
    }
    let (value, length) = match text {
        [] => return 0,
        [b'0'..=b'3', ..] => leading_number(text, 8, 3),
        [b'4'..=b'7', ..] => leading_number(text, 8, 2),
        [b'x', digits @ ..] if digits.first().is_some_and(u8::is_ascii_hexdigit) => {
            let (value, length) = leading_number(digits, 16, 2);
            (value, 1 + length)
        }
        // These letters stand for the codes from 7 on.
        [letter, ..] => match b"abtnvfr".iter().position(|known| known == letter) {
            Some(place) => (7 + place as u32, 1),
            None => (u32::from(*letter), 1),
        },
    };
    out.push(value as u8);
    length
}

/// Reads `uXXXX`, a surrogate pair of them, or `UXXXXXXXX`.
fn universal_character(text: &[u8]) -> Option<(char, usize)> {
    let number = |text: &[u8], prefix: &[u8], digits| {
        let (value, length) = leading_number(text.strip_prefix(prefix)?, 16, digits);
        (length == digits).then_some(value)
    };
    let (code, length) = match number(text, b"u", 4) {
        Some(high) => match (high, number(&text[5..], b"\\u", 4)) {
            (0xD800..0xDC00, Some(low @ 0xDC00..0xE000)) => {
                (0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF), 11)
            }
            _ => (high, 5),
        },
        None => (number(text, b"U", 8)?, 9),
    };
    Some((
        char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER),
        length,
    ))
}

/// The value and count of the digits that a text begins with, `most` at most.
pub fn leading_number(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = text
        .iter()
        .take(most)
        .map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| {
        (value * radix + digit, count + 1)
    })
}

pub fn html_escape(text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    for &byte in text {
        match ENTITIES.iter().find(|(plain, _)| *plain == byte) {
            Some((_, entity)) => out.extend_from_slice(entity),
            None => out.push(byte),
        }
    }
    out
}

pub fn html_unescape(mut text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    while let Some(start) = memchr::memchr(b'&', text) {
        let known = ENTITIES
            .iter()
            .find(|(_, entity)| text[start..].starts_with(entity));
        let (byte, length) = known.map_or((b'&', 1), |(byte, entity)| (*byte, entity.len()));
        out.extend_from_slice(&text[..start]);
        out.push(byte);
        text = &text[start + length..];
    }
    out.extend_from_slice(text);
    out
}

pub fn cgi_escape(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b' ' => out.push(b'+'),
            _ if byte.is_ascii_alphanumeric() || b"!$*-./;@_~".contains(&byte) => out.push(byte),
            _ => percent_encode(byte, out),
        }
    }
}

pub fn cgi_unescape(text: &[u8]) -> Text<'_> {
    match memchr::memchr2(b'%', b'+', text) {
        None => Text::Borrowed(text),
        Some(_) => Text::Built(unescaped_copy(text)),
    }
}

fn unescaped_copy(mut text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    while let Some(start) = memchr::memchr2(b'%', b'+', text) {
        let (byte, length) = match percent_decode(&text[start..]) {
            Some(byte) => (byte, 3),
            None if text[start] == b'+' => (b' ', 1),
            None => (b'%', 1),
        };
        out.extend_from_slice(&text[..start]);
        out.push(byte);
        text = &text[start + length..];
    }
    out.extend_from_slice(text);
    out
}

pub fn percent_encode(byte: u8, out: &mut Vec<u8>) {
    let [high, low] = hex_digits(byte);
    out.extend([b'%', high, low]);
}

/// The byte of the `%XX` that a text begins with.
pub fn percent_decode(text: &[u8]) -> Option<u8> {
    let (value, digits) = leading_number(text.strip_prefix(b"%")?, 16, 2);
    (digits == 2).then_some(value as u8)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn unescaping_undoes_escaping(bytes: Vec<u8>) {
            prop_assert_eq!(&*c_unescape(&c_escape(&bytes)), &bytes);
            prop_assert_eq!(&*html_unescape(&html_escape(&bytes)), &bytes);
            let mut escaped = Vec::new();
            cgi_escape(&bytes, &mut escaped);
            prop_assert_eq!(&*cgi_unescape(&escaped), &bytes[..]);
        }

        #[test]
        fn broken_escapes_never_lengthen_a_text(text in r"[\\uUxdD80F7]{0,16}") {
            prop_assert!(c_unescape(text.as_bytes()).len() <= text.len());
        }
    }

    #[test]
    fn a_surrogate_pair_is_one_character() {
        assert_eq!(
            *c_unescape(br"\uD83D\uDE00\U0001F600\u12"),
            "😀😀u12".as_bytes()
        );
    }
}
