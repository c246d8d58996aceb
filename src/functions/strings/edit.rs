//! Cuts, replaces, removes and reverses parts of a string, and counts the edits between two.

use std::ops::Range;

use super::search::{ByteSet, Needle, Search, offset};
use super::shapes::{Buffer, Prepared, Text};
use crate::functions::{Function, builtins};
use crate::{Result, bail, interrupt};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The bytes from an offset on, at most `length` of them.
    "String::Substring"(text: &[u8], from: Option<u64>, length: Option<u64>) -> &[u8] {
        let rest = text.get(from.map_or(0, offset)..).unwrap_or_default();
        rest.get(..length.map_or(usize::MAX, offset)).unwrap_or(rest)
    }
    example "String::Substring('harbour', 3, 2)" => "bo";

    /// Replaces each occurrence of a substring. An empty one is never replaced.
    "String::ReplaceAll"(text: &[u8], find: Prepared<Needle<'_>>, replacement: &[u8]) -> Result<Text<'_>> {
        replace_all(text, &*find, replacement)
    }
    example "String::ReplaceAll('banana', 'an', 'o')" => "booa";
    example "String::ReplaceAll('banana', '', 'o')" => "banana";

    /// Replaces the first occurrence of a substring.
    "String::ReplaceFirst"(text: &[u8], find: Prepared<Needle<'_>>, replacement: &[u8]) -> Text<'_> {
        splice(text, find.first_in(text), replacement)
    }
    example "String::ReplaceFirst('banana', 'an', 'o')" => "boana";

    /// Replaces the last occurrence of a substring.
    "String::ReplaceLast"(text: &[u8], find: Prepared<Needle<'_>>, replacement: &[u8]) -> Text<'_> {
        splice(text, find.last_in(text), replacement)
    }
    example "String::ReplaceLast('banana', 'an', 'o')" => "banoa";

    /// Removes every byte that is among the symbols.
    "String::RemoveAll"(text: &[u8], symbols: Prepared<ByteSet>) -> Result<Text<'_>> {
        replace_all(text, &*symbols, b"")
    }
    example "String::RemoveAll('banana', 'nb')" => "aaa";

    /// Removes the first byte that is among the symbols.
    "String::RemoveFirst"(text: &[u8], symbols: Prepared<ByteSet>) -> Text<'_> {
        splice(text, symbols.first_in(text), b"")
    }
    example "String::RemoveFirst('banana', 'na')" => "bnana";

    /// Removes the last byte that is among the symbols.
    "String::RemoveLast"(text: &[u8], symbols: Prepared<ByteSet>) -> Text<'_> {
        splice(text, symbols.last_in(text), b"")
    }
    example "String::RemoveLast('banana', 'nb')" => "banaa";

    /// Reverses the order of the bytes.
    "String::ReverseBytes"(text: &[u8]) -> Buffer { text.iter().rev().copied().collect() }
    example "String::ReverseBytes('stop')" => "pots";

    /// Reverses the order of all the bits.
    "String::ReverseBits"(text: &[u8]) -> Buffer {
        text.iter().rev().map(|byte| byte.reverse_bits()).collect()
    }
    example "String::HexEncode(String::ReverseBits('\\x01\\x0f'))" => "F080";

    /// How many bytes must be inserted, removed or replaced to turn one string into the other.
    "String::LevensteinDistance"(left: &[u8], right: &[u8]) -> Result<u64> {
        edit_distance(left.iter(), right.iter())
    }
    example "String::LevensteinDistance('flaw', 'lawns')" => "3";
};

/// The most pairs of characters that an edit distance compares.
const MAX_COMPARISONS: usize = 1_000_000_000;

#[inline]
pub fn replace_all<'a>(text: &'a [u8], find: &impl Search, replacement: &[u8]) -> Result<Text<'a>> {
    let Some(first) = find.first_in(text).filter(|found| !found.is_empty()) else {
        return Ok(Text::Borrowed(text));
    };
    let (mut out, mut rest, mut next) = (Buffer::new(), text, Some(first));
    while let Some(found) = next {
        out.extend_from_slice(&rest[..found.start]);
        out.try_extend(replacement)?;
        rest = &rest[found.end..];
        next = find.first_in(rest);
    }
    out.extend_from_slice(rest);
    Ok(Text::Built(out))
}

/// Replaces one part of the text, if one was found.
pub fn splice<'a>(text: &'a [u8], part: Option<Range<usize>>, replacement: &[u8]) -> Text<'a> {
    let Some(part) = part else {
        return Text::Borrowed(text);
    };
    let mut out = Buffer::of(&text[..part.start]);
    out.extend_from_slice(replacement);
    out.extend_from_slice(&text[part.end..]);
    Text::Built(out)
}

pub fn edit_distance<I: Iterator<Item: PartialEq>>(left: I, right: I) -> Result<u64> {
    let (left, right): (Vec<_>, Vec<_>) = (left.collect(), right.collect());
    if left.len().saturating_mul(right.len()) > MAX_COMPARISONS {
        bail!(
            "the lengths {} and {} multiply to more than the limit of 10^9",
            left.len(),
            right.len()
        );
    }
    interrupt::check()?;
    Ok(strsim::generic_levenshtein(&left, &right) as u64)
}
