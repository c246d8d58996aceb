//! Letter case and the normalization forms.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::functions::strings::shapes::{Buffer, Text, Utf8};
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Puts each character in lower case.
    "Unicode::ToLower"(text: &str) -> Utf8<Buffer> { lower_case(text) }
    example "Unicode::ToLower('AÑO İ'u)" => "año i";

    /// Puts each character in upper case, where that is one character.
    "Unicode::ToUpper"(text: &str) -> Utf8<Buffer> { upper_case(text) }
    example "Unicode::ToUpper('größe'u)" => "GRÖßE";

    /// Puts the first character in title case and the others in lower case.
    "Unicode::ToTitle"(text: &str) -> Utf8<Buffer> { title_case(text) }
    example "Unicode::ToTitle('éCOLE Normale'u)" => "École normale";

    /// `Unicode::ToLower` for a String. NULL if it is not UTF-8.
    "String::ToLower"(text: Option<&[u8]>) -> Option<Buffer> { Some(lower_case(str::from_utf8(text?).ok()?).0) }
    example "String::ToLower('AÑO')" => "año";

    /// `Unicode::ToUpper` for a String. NULL if it is not UTF-8.
    "String::ToUpper"(text: Option<&[u8]>) -> Option<Buffer> { Some(upper_case(str::from_utf8(text?).ok()?).0) }
    example "String::ToUpper('a\\xF1o')" => "NULL";

    /// `Unicode::ToTitle` for a String. NULL if it is not UTF-8.
    "String::ToTitle"(text: Option<&[u8]>) -> Option<Buffer> { Some(title_case(str::from_utf8(text?).ok()?).0) }
    example "String::ToTitle('aÑO')" => "Año";

    /// Composes letters with their marks: the normalization form NFC.
    "Unicode::Normalize" | "Unicode::NormalizeNFC"(text: &str) -> Utf8<Text<'_>> {
        match is_nfc_quick(text.chars()) {
            IsNormalized::Yes => Utf8(Text::Borrowed(text.as_bytes())),
            _ => normalized(text, text.nfc()),
        }
    }
    example "Unicode::Normalize('n\\xCC\\x83'u)" => "ñ";

    /// Parts letters from their marks: the normalization form NFD.
    "Unicode::NormalizeNFD"(text: &str) -> Utf8<Text<'_>> { normalized(text, text.nfd()) }
    example "Unicode::ToCodePointList(Unicode::NormalizeNFD('ñ'u))" => "[110, 771]";

    /// Replaces variants such as ligatures with plain characters, and composes: NFKC.
    "Unicode::NormalizeNFKC"(text: &str) -> Utf8<Text<'_>> { normalized(text, text.nfkc()) }
    example "Unicode::NormalizeNFKC('ﬁñ²'u)" => "fiñ2";

    /// Replaces variants such as ligatures with plain characters, and decomposes: NFKD.
    "Unicode::NormalizeNFKD"(text: &str) -> Utf8<Text<'_>> { normalized(text, text.nfkd()) }
    example "Unicode::ToCodePointList(Unicode::NormalizeNFKD('ñ²'u))" => "[110, 771, 50]";
};

fn normalized(text: &str, form: impl Iterator<Item = char>) -> Utf8<Text<'_>> {
    Utf8(match text.is_ascii() {
        true => Text::Borrowed(text.as_bytes()),
        false => Text::Built(form.collect::<Utf8<_>>().0),
    })
}

fn lower_case(text: &str) -> Utf8<Buffer> {
    match text.is_ascii() {
        true => Utf8(text.bytes().map(|byte| byte.to_ascii_lowercase()).collect()),
        false => text.chars().map(lower).collect(),
    }
}

fn upper_case(text: &str) -> Utf8<Buffer> {
    match text.is_ascii() {
        true => Utf8(text.bytes().map(|byte| byte.to_ascii_uppercase()).collect()),
        false => text.chars().map(upper).collect(),
    }
}

fn title_case(text: &str) -> Utf8<Buffer> {
    let mut rest = text.chars();
    rest.next()
        .map(title)
        .into_iter()
        .chain(rest.map(lower))
        .collect()
}

/// YQL maps one character to one, whatever surrounds it.
pub fn lower(character: char) -> char {
    // The commonest letters are spared a search of Unicode's tables.
    match character {
        'а'..='џ' => character,
        _ if character.is_ascii() => character.to_ascii_lowercase(),
        _ => character.to_lowercase().next().unwrap_or(character),
    }
}

fn upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    match (upper.next(), upper.next()) {
        (Some(only), None) => only,
        _ => character,
    }
}

/// Only the digraphs have a title case of their own.
fn title(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        other => upper(other),
    }
}
