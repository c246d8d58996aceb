//! Measures, searches, cuts, edits, splits and joins Utf8 text.

use std::iter::Map;
use std::str::Chars;

use super::classes::CharSet;
use crate::functions::strings::edit::{edit_distance, replace_all, splice};
use crate::functions::strings::lists::{Delimiter, Pieces, Splitting, join};
use crate::functions::strings::search::{Needle, Search, last_from, offset};
use crate::functions::strings::shapes::{Buffer, Items, Prepared, Reading, Text, Utf8};
use crate::functions::{Function, builtins};
use crate::{Diagnostic, Result};

/// Text that is handled as bytes, which spares it a validation.
type Raw<'a> = Utf8<&'a [u8]>;
type Substring<'a> = Utf8<Prepared<Needle<'a>>>;
type Symbols = Utf8<Prepared<CharSet>>;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Whether a string is valid UTF-8. False for NULL.
    "Unicode::IsUtf"(text: Option<&[u8]>) -> bool {
        text.is_some_and(|text| simdutf8::basic::from_utf8(text).is_ok())
    }
    example "Unicode::IsUtf('\\xC3')" => "false";

    /// Counts the code points.
    "Unicode::GetLength"(text: Raw<'_>) -> u64 { length(text.0) }
    example "Unicode::GetLength('año'u)" => "3";

    /// The position of the first occurrence that begins at or after `from`, or NULL.
    "Unicode::Find"(text: Raw<'_>, part: Substring<'_>, from: Option<u64>) -> Option<u64> {
        let from = byte_offset(text.0, from.or(Some(0)));
        Some(length(&text.0[..from + part.0.first_in(&text.0[from..])?.start]))
    }
    example "Unicode::Find('ñañaña'u, 'a'u, 2)" => "3";

    /// The position of the last occurrence that begins at or before `from`, or NULL.
    "Unicode::RFind"(text: Raw<'_>, part: Raw<'_>, from: Option<u64>) -> Option<u64> {
        Some(length(&text.0[..last_from(text.0, part.0, byte_offset(text.0, from))?]))
    }
    example "Unicode::RFind('ñañaña'u, 'a'u, 4)" => "3";

    /// The code points from a position on, at most `length` of them.
    "Unicode::Substring"(text: Raw<'_>, from: Option<u64>, length: Option<u64>) -> Raw<'_> {
        let rest = &text.0[byte_offset(text.0, from.or(Some(0)))..];
        Utf8(&rest[..byte_offset(rest, length)])
    }
    example "Unicode::Substring('mañana'u, 2, 3)" => "ñan";

    /// Replaces each occurrence of a substring. An empty one is never replaced.
    "Unicode::ReplaceAll"(text: Raw<'_>, find: Substring<'_>, replacement: Raw<'_>) -> Result<Utf8<Text<'_>>> {
        replace_all(text.0, &*find.0, replacement.0).map(Utf8)
    }
    example "Unicode::ReplaceAll('ñaña'u, 'ñ'u, 'ny'u)" => "nyanya";

    /// Replaces the first occurrence of a substring.
    "Unicode::ReplaceFirst"(text: Raw<'_>, find: Substring<'_>, replacement: Raw<'_>) -> Utf8<Text<'_>> {
        Utf8(splice(text.0, find.0.first_in(text.0), replacement.0))
    }
    example "Unicode::ReplaceFirst('ñaña'u, 'ñ'u, 'ny'u)" => "nyaña";

    /// Replaces the last occurrence of a substring.
    "Unicode::ReplaceLast"(text: Raw<'_>, find: Substring<'_>, replacement: Raw<'_>) -> Utf8<Text<'_>> {
        Utf8(splice(text.0, find.0.last_in(text.0), replacement.0))
    }
    example "Unicode::ReplaceLast('ñaña'u, 'ñ'u, 'ny'u)" => "ñanya";

    /// Removes every code point that is among the symbols.
    "Unicode::RemoveAll"(text: Raw<'_>, symbols: Symbols) -> Result<Utf8<Text<'_>>> {
        replace_all(text.0, &*symbols.0, b"").map(Utf8)
    }
    example "Unicode::RemoveAll('éñèñe'u, 'ñe'u)" => "éè";

    /// Removes the first code point that is among the symbols.
    "Unicode::RemoveFirst"(text: Raw<'_>, symbols: Symbols) -> Utf8<Text<'_>> {
        Utf8(splice(text.0, symbols.0.first_in(text.0), b""))
    }
    example "Unicode::RemoveFirst('éñèñe'u, 'ñe'u)" => "éèñe";

    /// Removes the last code point that is among the symbols.
    "Unicode::RemoveLast"(text: Raw<'_>, symbols: Symbols) -> Utf8<Text<'_>> {
        Utf8(splice(text.0, symbols.0.last_in(text.0), b""))
    }
    example "Unicode::RemoveLast('éñèñe'u, 'éñ'u)" => "éñèe";

    /// Reverses the order of the code points.
    "Unicode::Reverse"(text: &str) -> Utf8<Buffer> { text.chars().rev().collect() }
    example "Unicode::Reverse('año'u)" => "oña";

    /// Reverses the order of the code points of a String. NULL if it is not UTF-8.
    "String::Reverse"(text: Option<&[u8]>) -> Option<Buffer> {
        Some(str::from_utf8(text?).ok()?.chars().rev().collect::<Utf8<_>>().0)
    }
    example "String::Reverse('año')" => "oña";

    /// How many code points must be inserted, removed or replaced to turn one text into the other.
    "Unicode::LevensteinDistance"(left: &str, right: &str) -> Result<u64> {
        edit_distance(left.chars(), right.chars())
    }
    example "Unicode::LevensteinDistance('año'u, 'ano'u)" => "1";

    /// Splits at each delimiter or, with `false AS DelimeterString`, at each of its code points.
    /// After `Limit` cuts the rest is the last piece. NULL gives an empty list.
    "Unicode::SplitToList"(
        text: Utf8<Option<&[u8]>>,
        delimiter: Utf8<Prepared<Delimiter<'_, CharSet>>>,
        delimeter_string: Option<bool>,
        skip_empty: Option<bool>,
        limit: Option<u64>,
    ) -> Utf8<Items<Pieces<'_, CharSet>>> {
        Utf8(Items(Pieces::new(text.0, delimiter.0, Splitting { delimeter_string, skip_empty, limit })))
    }
    example "Unicode::SplitToList('é·è–ê'u, '–·'u, false AS DelimeterString)" => r#"["é", "è", "ê"]"#;

    /// Joins texts with a separator between them, leaving out NULLs.
    "Unicode::JoinFromList"(list: Utf8<Reading<'_, Option<&[u8]>>>, separator: Raw<'_>) -> Result<Utf8<Buffer>> {
        join(list.0.flatten(), separator.0).map(Utf8)
    }
    example "Unicode::JoinFromList(['é'u, 'è'u], '·'u)" => "é·è";

    /// The code points of a text, as numbers.
    "Unicode::ToCodePointList"(text: &str) -> CodePoints<'_> { Items(text.chars().map(u32::from)) }
    example "Unicode::ToCodePointList('añ'u)" => "[97, 241]";

    /// The text of these code points. A number that is no character fails the query.
    "Unicode::FromCodePointList"(codes: Reading<'_, u32>) -> Result<Utf8<Buffer>> {
        let unknown = |code| Diagnostic::invalid(format!("no character has the code point {code}"));
        codes.map(|code| char::from_u32(code).ok_or_else(|| unknown(code))).collect()
    }
    example "Unicode::FromCodePointList([97u, 241u])" => "añ";
};

type CodePoints<'a> = Items<Map<Chars<'a>, fn(char) -> u32>>;

pub fn begins_character(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

fn length(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| begins_character(byte)).count() as u64
}

/// Where a code point begins, or the end of the text for no position or one past it.
fn byte_offset(text: &[u8], position: Option<u64>) -> usize {
    let mut starts = (0..text.len()).filter(|&at| begins_character(text[at]));
    position
        .and_then(|position| starts.nth(offset(position)))
        .unwrap_or(text.len())
}
