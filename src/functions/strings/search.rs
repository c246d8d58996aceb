//! Looks for a substring, or for any of a set of bytes.

use std::ops::Range;

use memchr::memmem::{self, Finder};

use super::shapes::{Buffer, Prepare, Prepared};
use crate::formats::text::simd::Lanes;
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Whether a string has another within it. False for NULL.
    "String::Contains"(text: Option<&[u8]>, part: Prepared<Needle<'_>>) -> bool {
        text.is_some_and(|text| part.first_in(text).is_some())
    }
    example "String::Contains('harbour', 'arb')" => "true";
    example "String::Contains(NULL, '')" => "false";

    /// The offset in bytes of the first occurrence that begins at or after `from`, or -1.
    "String::Find"(text: &[u8], part: Prepared<Needle<'_>>, from: Option<u64>) -> i64 {
        let from = offset(from.unwrap_or(0));
        let found = text.get(from..).and_then(|rest| part.first_in(rest));
        found.map_or(-1, |found| (from + found.start) as i64)
    }
    example "String::Find('banana', 'an', 2)" => "3";
    example "String::Find('banana', '', 7)" => "-1";

    /// The offset in bytes of the last occurrence that begins at or before `from`, or -1.
    "String::ReverseFind"(text: &[u8], part: &[u8], from: Option<u64>) -> i64 {
        last_from(text, part, from.map_or(usize::MAX, offset)).map_or(-1, |found| found as i64)
    }
    example "String::ReverseFind('banana', 'an')" => "3";
    example "String::ReverseFind('banana', 'an', 2)" => "1";

    /// Whether a string begins with another. False for NULL.
    "String::StartsWith" | "String::HasPrefix"(text: Option<&[u8]>, prefix: &[u8]) -> bool {
        text.is_some_and(|text| text.starts_with(prefix))
    }
    example "String::StartsWith('harbour', 'har')" => "true";

    /// Whether a string ends with another. False for NULL.
    "String::EndsWith" | "String::HasSuffix"(text: Option<&[u8]>, suffix: &[u8]) -> bool {
        text.is_some_and(|text| text.ends_with(suffix))
    }
    example "String::EndsWith('harbour', 'OUR')" => "false";

    /// Whether a string begins with another, ignoring the case of ASCII letters. False for NULL.
    "String::AsciiStartsWithIgnoreCase" | "String::StartsWithIgnoreCase"
    | "String::HasPrefixIgnoreCase"(text: Option<&[u8]>, prefix: &[u8]) -> bool {
        text.is_some_and(|text| strip_prefix_ignoring_case(text, prefix).is_some())
    }
    example "String::AsciiStartsWithIgnoreCase('harbour', 'HAR')" => "true";

    /// Whether a string ends with another, ignoring the case of ASCII letters. False for NULL.
    "String::AsciiEndsWithIgnoreCase" | "String::EndsWithIgnoreCase"
    | "String::HasSuffixIgnoreCase"(text: Option<&[u8]>, suffix: &[u8]) -> bool {
        let end = text.and_then(|text| text.get(text.len().checked_sub(suffix.len())?..));
        end.is_some_and(|end| end.eq_ignore_ascii_case(suffix))
    }
    example "String::AsciiEndsWithIgnoreCase('harbour', 'OUR')" => "true";

    /// Whether two strings are equal, ignoring the case of ASCII letters. False for NULL.
    "String::AsciiEqualsIgnoreCase"(text: Option<&[u8]>, other: &[u8]) -> bool {
        text.is_some_and(|text| text.eq_ignore_ascii_case(other))
    }
    example "String::AsciiEqualsIgnoreCase('Oslo', 'OSLO')" => "true";

    /// Whether a string has another within it, ignoring the case of ASCII letters. False for NULL.
    "String::AsciiContainsIgnoreCase"(text: Option<&[u8]>, part: Prepared<Lowered>) -> bool {
        let lowered = text.map(|text| text.iter().map(u8::to_ascii_lowercase).collect::<Buffer>());
        lowered.is_some_and(|text| part.0.find(&text).is_some())
    }
    example "String::AsciiContainsIgnoreCase('HarBour', 'ARb')" => "true";
};

/// Something to look for in a text.
pub trait Search {
    fn first_in(&self, text: &[u8]) -> Option<Range<usize>>;
    fn last_in(&self, text: &[u8]) -> Option<Range<usize>>;
}

/// A substring.
pub struct Needle<'a>(Finder<'a>);

impl Needle<'_> {
    /// Its places in a text, if it is one byte.
    #[inline(always)]
    pub fn places_in<'t>(&self, text: &'t [u8]) -> Option<Places<'t>> {
        let &[byte] = self.0.needle() else {
            return None;
        };
        Some(Places {
            byte,
            unseen: text,
            found: 0,
            distance: 0,
        })
    }
}

/// Where one byte is in a text, each as the number of bytes from there to the end. One comparison
/// finds several, so that no search waits for the one before it.
pub struct Places<'t> {
    byte: u8,
    unseen: &'t [u8],
    /// A bit for each place among the bytes last compared.
    found: u16,
    /// How far the first of those bytes is from the end.
    distance: usize,
}

impl Iterator for Places<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            if self.unseen.is_empty() {
                return None;
            }
            self.found = Lanes::among_first(self.unseen, |next| next.equal_to(self.byte));
            self.distance = self.unseen.len();
            self.unseen = self.unseen.get(Lanes::WIDTH..).unwrap_or_default();
        }
        let place = self.distance - self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(place)
    }
}

impl<'a> Prepare<'a> for Needle<'a> {
    fn prepare(text: &'a [u8]) -> Self {
        Self(Finder::new(text))
    }
}

/// A delimiter is usually near, and a look at the first bytes costs less than a call.
#[inline(always)]
fn find_byte(text: &[u8], byte: u8) -> Option<usize> {
    match Lanes::among_first(text, |next| next.equal_to(byte)) {
        0 if text.len() <= Lanes::WIDTH => None,
        0 => Some(Lanes::WIDTH + memchr::memchr(byte, &text[Lanes::WIDTH..])?),
        found => Some(found.trailing_zeros() as usize),
    }
}

impl Search for Needle<'_> {
    #[inline(always)]
    fn first_in(&self, text: &[u8]) -> Option<Range<usize>> {
        let start = match self.0.needle() {
            &[byte] => find_byte(text, byte),
            _ => self.0.find(text),
        };
        start.map(|start| start..start + self.0.needle().len())
    }

    fn last_in(&self, text: &[u8]) -> Option<Range<usize>> {
        memmem::rfind(text, self.0.needle()).map(|start| start..start + self.0.needle().len())
    }
}

/// A substring with its ASCII letters in lower case.
struct Lowered(Finder<'static>);

impl Prepare<'_> for Lowered {
    fn prepare(text: &[u8]) -> Self {
        Self(Finder::new(&text.to_ascii_lowercase()).into_owned())
    }
}

/// Any one of some bytes.
pub struct ByteSet([bool; 256]);

impl Prepare<'_> for ByteSet {
    fn prepare(bytes: &[u8]) -> Self {
        let mut set = [false; 256];
        bytes.iter().for_each(|&byte| set[usize::from(byte)] = true);
        Self(set)
    }
}

impl Search for ByteSet {
    #[inline]
    fn first_in(&self, text: &[u8]) -> Option<Range<usize>> {
        text.iter()
            .position(|&byte| self.0[usize::from(byte)])
            .map(|at| at..at + 1)
    }

    fn last_in(&self, text: &[u8]) -> Option<Range<usize>> {
        text.iter()
            .rposition(|&byte| self.0[usize::from(byte)])
            .map(|at| at..at + 1)
    }
}

/// A position or length that a script gave.
pub fn offset(count: u64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

/// The last occurrence that begins at or before `from`.
pub fn last_from(text: &[u8], part: &[u8], from: usize) -> Option<usize> {
    memmem::rfind(
        &text[..from.saturating_add(part.len()).min(text.len())],
        part,
    )
}

pub fn strip_prefix_ignoring_case<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
