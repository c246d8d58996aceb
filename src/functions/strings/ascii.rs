//! The case of ASCII letters, white space, and tests of what a string consists of.

use super::search::offset;
use super::shapes::Buffer;
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Puts the ASCII letters in lower case.
    "String::AsciiToLower"(text: &[u8]) -> Buffer { text.iter().map(u8::to_ascii_lowercase).collect() }
    example "String::AsciiToLower('ÉCOLE 7')" => "École 7";

    /// Puts the ASCII letters in upper case.
    "String::AsciiToUpper"(text: &[u8]) -> Buffer { text.iter().map(u8::to_ascii_uppercase).collect() }
    example "String::AsciiToUpper('école 7')" => "éCOLE 7";

    /// Puts the first byte in upper case and the others in lower case, where they are ASCII letters.
    "String::AsciiToTitle"(text: &[u8]) -> Buffer {
        let mut title: Buffer = text.iter().map(u8::to_ascii_lowercase).collect();
        title.iter_mut().take(1).for_each(u8::make_ascii_uppercase);
        title
    }
    example "String::AsciiToTitle('new YORK')" => "New york";

    /// Removes ASCII white space from both ends.
    "String::Strip"(text: &[u8]) -> &[u8] { strip(text) }
    example "String::Strip('\\t a b \\n')" => "a b";

    /// Replaces each run of ASCII white space with one space.
    "String::Collapse"(text: &[u8]) -> Buffer { collapse(text) }
    example "String::Collapse('a \\t b\\nc')" => "a b c";

    /// Collapses and strips white space, and cuts what is `limit` bytes or longer at the end of a
    /// word, adding ` ...`.
    "String::CollapseText"(text: &[u8], limit: u64) -> Buffer { shorten(text, offset(limit)) }
    example "String::CollapseText('one  two three four', 15)" => "one two ...";

    /// Whether every byte is ASCII. False for NULL.
    "String::IsAscii"(text: Option<&[u8]>) -> bool { text.is_some_and(<[u8]>::is_ascii) }
    example "String::IsAscii('año')" => "false";

    /// Whether every byte is ASCII white space. False for NULL.
    "String::IsAsciiSpace"(text: Option<&[u8]>) -> bool { all(text, is_space) }
    example "String::IsAsciiSpace(' \\t\\x0b')" => "true";

    /// Whether every byte is an upper-case ASCII letter. False for NULL.
    "String::IsAsciiUpper"(text: Option<&[u8]>) -> bool { all(text, u8::is_ascii_uppercase) }
    example "String::IsAsciiUpper('A1')" => "false";

    /// Whether every byte is a lower-case ASCII letter. False for NULL.
    "String::IsAsciiLower"(text: Option<&[u8]>) -> bool { all(text, u8::is_ascii_lowercase) }
    example "String::IsAsciiLower('abc')" => "true";

    /// Whether every byte is a decimal digit. False for NULL.
    "String::IsAsciiDigit"(text: Option<&[u8]>) -> bool { all(text, u8::is_ascii_digit) }
    example "String::IsAsciiDigit('-1')" => "false";

    /// Whether every byte is an ASCII letter. False for NULL.
    "String::IsAsciiAlpha"(text: Option<&[u8]>) -> bool { all(text, u8::is_ascii_alphabetic) }
    example "String::IsAsciiAlpha('aZ')" => "true";

    /// Whether every byte is an ASCII letter or digit. False for NULL.
    "String::IsAsciiAlnum"(text: Option<&[u8]>) -> bool { all(text, u8::is_ascii_alphanumeric) }
    example "String::IsAsciiAlnum('a_1')" => "false";

    /// Whether every byte is a hexadecimal digit. False for NULL.
    "String::IsAsciiHex"(text: Option<&[u8]>) -> bool { all(text, u8::is_ascii_hexdigit) }
    example "String::IsAsciiHex('c0FFee')" => "true";
};

const ELLIPSIS: &[u8] = b" ...";

/// How far back from a cut the end of a word is looked for.
const LONGEST_WORD: usize = 32;

fn all(text: Option<&[u8]>, test: impl Fn(&u8) -> bool) -> bool {
    text.is_some_and(|text| text.iter().all(test))
}

/// Unlike `u8::is_ascii_whitespace`, this includes the vertical tab.
pub fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn strip(text: &[u8]) -> &[u8] {
    let start = text.iter().take_while(|byte| is_space(byte)).count();
    let last = text.iter().rposition(|byte| !is_space(byte));
    last.map_or(&[], |last| &text[start..=last])
}

fn collapse(text: &[u8]) -> Buffer {
    let mut out: Buffer = text
        .iter()
        .map(|byte| if is_space(byte) { b' ' } else { *byte })
        .collect();
    out.dedup_by(|next, previous| (*previous, *next) == (b' ', b' '));
    out
}

fn shorten(text: &[u8], limit: usize) -> Buffer {
    // YQL collapses only within the limit, or everywhere if that is zero.
    let parts = text.split_at_checked(limit).filter(|_| limit > 0);
    let (head, tail) = parts.unwrap_or((text, &[]));
    let mut collapsed = collapse(head);
    collapsed.extend_from_slice(tail);
    let mut out = Buffer::of(strip(&collapsed));
    if out.len() >= limit {
        out.truncate(limit.checked_sub(ELLIPSIS.len() + 1).unwrap_or(usize::MAX));
        let mut end = out.iter().enumerate().rev().take(LONGEST_WORD);
        if let Some((word_end, _)) = end.find(|(_, byte)| b" .,;".contains(byte)) {
            out.truncate(word_end);
        }
        out.extend_from_slice(ELLIPSIS);
    }
    out
}
