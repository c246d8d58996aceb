//! Sets of characters, and tests of whether a text keeps within one.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use crate::functions::strings::search::Search;
use crate::functions::strings::shapes::{Prepare, Prepared, Utf8};
use crate::functions::{Function, builtins};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Whether every character is ASCII.
    "Unicode::IsAscii"(text: Utf8<&[u8]>) -> bool { text.0.is_ascii() }
    example "Unicode::IsAscii('año'u)" => "false";

    /// Whether every character is white space.
    "Unicode::IsSpace"(text: &str) -> bool { text.chars().all(char::is_whitespace) }
    example "Unicode::IsSpace(' \\xC2\\xA0'u)" => "true";

    /// Whether every character is an upper-case letter.
    "Unicode::IsUpper"(text: &str) -> bool { UPPER.covers(text) }
    example "Unicode::IsUpper('AÑO'u)" => "true";

    /// Whether every character is a lower-case letter.
    "Unicode::IsLower"(text: &str) -> bool { LOWER.covers(text) }
    example "Unicode::IsLower('año 2'u)" => "false";

    /// Whether every character is a decimal digit, of any script.
    "Unicode::IsDigit"(text: &str) -> bool { DIGITS.covers(text) }
    example "Unicode::IsDigit('7٣'u)" => "true";

    /// Whether every character is a letter.
    "Unicode::IsAlpha"(text: &str) -> bool { LETTERS.covers(text) }
    example "Unicode::IsAlpha('año年'u)" => "true";

    /// Whether every character is a letter or a number.
    "Unicode::IsAlnum"(text: &str) -> bool { LETTERS_AND_NUMBERS.covers(text) }
    example "Unicode::IsAlnum('año½'u)" => "true";

    /// Whether every character is a hexadecimal digit.
    "Unicode::IsHex"(text: Utf8<&[u8]>) -> bool { text.0.iter().all(u8::is_ascii_hexdigit) }
    example "Unicode::IsHex('c0FFee'u)" => "true";

    /// Whether every character is in a set such as `[a-z_]`, `[^0-9]` or `[[:Lu:][:Nd:]]`.
    "Unicode::IsUnicodeSet"(text: &str, set: Utf8<Prepared<WrittenSet>>) -> Result<bool> {
        match &set.0.0 {
            Some(set) => Ok(set.covers(text)),
            None => bail!("the set must be characters, ranges and categories in brackets, such as [a-z[:Nd:]]"),
        }
    }
    example "Unicode::IsUnicodeSet('Ñ-ab'u, '[[:Lu:]a-c\\\\-]'u)" => "true";

    /// Removes white space from both ends.
    "Unicode::Strip"(text: &str) -> &str { text.trim() }
    example "Unicode::Strip('\\xC2\\xA0año\\n'u)" => "año";
};

static UPPER: LazyLock<CharSet> = LazyLock::new(|| CharSet::known(r"\p{Lu}"));
static LOWER: LazyLock<CharSet> = LazyLock::new(|| CharSet::known(r"\p{Ll}"));
static DIGITS: LazyLock<CharSet> = LazyLock::new(|| CharSet::known(r"\p{Nd}"));
static LETTERS: LazyLock<CharSet> = LazyLock::new(|| CharSet::known(r"\pL"));
static LETTERS_AND_NUMBERS: LazyLock<CharSet> = LazyLock::new(|| CharSet::known(r"[\pL\pN]"));

/// Any one of some characters.
pub struct CharSet {
    class: ClassUnicode,
    /// A bit for each ASCII character, which spares those a search.
    ascii: u128,
}

impl CharSet {
    fn new(class: ClassUnicode) -> Self {
        let codes = class
            .iter()
            .flat_map(|range| u32::from(range.start())..=u32::from(range.end()));
        let ascii = codes
            .take_while(|&code| code < 128)
            .fold(0, |bits, code| bits | 1 << code);
        Self { class, ascii }
    }

    /// Reads a character class of a regular expression.
    fn parse(class: &str) -> Option<Self> {
        match regex_syntax::parse(class).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => Some(Self::new(class)),
            HirKind::Literal(only) if only.0.chars().count() == 1 => Some(Self::prepare(&only.0)),
            _ => None,
        }
    }

    fn known(class: &str) -> Self {
        Self::parse(class).expect("the class is well formed")
    }

    #[inline]
    fn contains(&self, character: char) -> bool {
        if character.is_ascii() {
            return self.ascii >> u32::from(character) & 1 == 1;
        }
        let ranges = self.class.ranges();
        let place = ranges.partition_point(|range| range.end() < character);
        ranges
            .get(place)
            .is_some_and(|range| range.start() <= character)
    }

    fn covers(&self, text: &str) -> bool {
        text.chars().all(|character| self.contains(character))
    }

    fn first_of(
        &self,
        mut places: impl Iterator<Item = (usize, usize, char)>,
    ) -> Option<Range<usize>> {
        places.find_map(|(start, end, character)| self.contains(character).then_some(start..end))
    }
}

impl Prepare<'_> for CharSet {
    fn prepare(text: &[u8]) -> Self {
        Self::new(ClassUnicode::new(
            text.chars().map(|only| ClassUnicodeRange::new(only, only)),
        ))
    }
}

impl Search for CharSet {
    fn first_in(&self, text: &[u8]) -> Option<Range<usize>> {
        self.first_of(text.char_indices())
    }

    fn last_in(&self, text: &[u8]) -> Option<Range<usize>> {
        self.first_of(text.char_indices().rev())
    }
}

/// A set in brackets, if it is well formed.
struct WrittenSet(Option<CharSet>);

impl Prepare<'_> for WrittenSet {
    fn prepare(text: &[u8]) -> Self {
        static CATEGORY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\[:([A-Z][a-z]?):\]").expect("the pattern is well formed")
        });
        let class = text.to_str().ok().filter(|text| text.starts_with('['));
        Self(class.and_then(|class| CharSet::parse(&CATEGORY.replace_all(class, r"\p{$1}"))))
    }
}
