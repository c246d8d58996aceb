//! Transliteration into Latin letters, and folding for comparisons that ignore case and accents.

use std::sync::LazyLock;

use unicode_normalization::char::{decompose_canonical, is_combining_mark};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use super::forms::lower;
use crate::functions::strings::shapes::{Buffer, Utf8};
use crate::functions::{Function, builtins};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Spells in Latin letters the words that are wholly in one alphabet: `rus` (the default),
    /// `ukr`, `kaz` or `tur`. Some letters may be spelled otherwise than on YTsaurus.
    "Unicode::Translit"(text: &str, lang: Option<&[u8]>) -> Result<Utf8<Buffer>> {
        Ok(Utf8(transliterate(text, Language::named(lang)?)))
    }
    example "Unicode::Translit('Яркий шар, їжак'u)" => "Yarkiy shar, їжак";
    example "Unicode::Translit('їжак'u, 'ukr')" => "yizhak";

    /// Folds case (`DoLowerCase`) and drops the accents of Cyrillic letters (`DoSimpleCyr`) and of
    /// others (`DoRenyxa`), each unless turned off. Rare letters may fold otherwise than on YTsaurus.
    "Unicode::Fold"(
        text: &str,
        language: Option<&[u8]>,
        do_lower_case: Option<bool>,
        do_renyxa: Option<bool>,
        do_simple_cyr: Option<bool>,
        // YQL takes this argument, and documents that it has no effect.
        _fill_offset: Option<bool>,
    ) -> Result<Utf8<Buffer>> {
        let folding = Folding {
            language: Language::named(language)?,
            case: do_lower_case.unwrap_or(true),
            accents: do_renyxa.unwrap_or(true),
            cyrillic_accents: do_simple_cyr.unwrap_or(true),
        };
        Ok(Utf8(folding.apply(text)))
    }
    example "Unicode::Fold('Größe, Ёлка, йод'u)" => "grosse, елка, йод";
    example "Unicode::Fold('IŞIK'u, 'tur' AS Language, false AS DoRenyxa)" => "ışık";
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Russian,
    Ukrainian,
    Kazakh,
    Turkish,
}

const RUSSIAN: [&str; 32] = [
    "a", "b", "v", "g", "d", "e", "zh", "z", "i", "y", "k", "l", "m", "n", "o", "p", "r", "s", "t",
    "u", "f", "h", "c", "ch", "sh", "shch", "", "y", "", "e", "yu", "ya",
];

impl Language {
    fn named(name: Option<&[u8]>) -> Result<Self> {
        let name = name.unwrap_or(b"rus");
        let known = [
            (Self::Russian, ["ru", "rus", "russian"]),
            (Self::Ukrainian, ["uk", "ukr", "ukrainian"]),
            (Self::Kazakh, ["kk", "kaz", "kazakh"]),
            (Self::Turkish, ["tr", "tur", "turkish"]),
        ];
        let is_name = |known: &&str| name.eq_ignore_ascii_case(known.as_bytes());
        match known.iter().find(|(_, names)| names.iter().any(is_name)) {
            Some((language, _)) => Ok(*language),
            None => bail!(
                "the language `{}` is none of rus, ukr, kaz and tur",
                name.escape_ascii()
            ),
        }
    }

    /// The Latin spelling of a lower-case letter of this alphabet.
    fn spelling(self, letter: char) -> Option<&'static str> {
        use Language::*;
        Some(match (self, letter) {
            (Turkish, 'ç') => "c",
            (Turkish, 'ğ') | (Kazakh, 'ғ') | (Ukrainian, 'ґ') => "g",
            (Turkish, 'ı' | 'î') | (Kazakh | Ukrainian, 'і') => "i",
            (Turkish, 'ö') | (Kazakh, 'ө') => "o",
            (Turkish, 'ş') => "s",
            (Turkish, 'ü' | 'û') | (Kazakh, 'ү' | 'ұ') => "u",
            (Turkish, 'â') | (Kazakh, 'ә') => "a",
            (Turkish, _) | (Ukrainian, 'ё' | 'ъ' | 'ы' | 'э') => return None,
            (Kazakh, 'қ') => "q",
            (Kazakh, 'ң') => "n",
            (Kazakh, 'һ') | (Ukrainian, 'г') => "h",
            (Ukrainian, 'є') => "ye",
            (Ukrainian, 'и') => "y",
            (Ukrainian, 'ї') => "yi",
            (Ukrainian, 'х') => "kh",
            (_, 'ё') => "yo",
            (_, 'а'..='я') => RUSSIAN[letter as usize - 'а' as usize],
            _ => return None,
        })
    }

    fn lower(self, letter: char) -> char {
        if (self, letter) == (Self::Turkish, 'I') {
            'ı'
        } else {
            lower(letter)
        }
    }
}

fn is_letter(character: char) -> bool {
    matches!(character, 'Ѐ'..='џ') || character.is_alphabetic()
}

fn transliterate(text: &str, language: Language) -> Buffer {
    let spelling = |letter| {
        language
            .spelling(language.lower(letter))
            .or((letter == 'İ').then_some("i"))
    };
    let belongs = |letter: char| {
        !is_letter(letter)
            || spelling(letter).is_some()
            || language == Language::Turkish && letter.is_ascii()
    };
    let mut out = Buffer::new();
    for word in text.split_inclusive(|letter| !is_letter(letter)) {
        if word.is_ascii() && language != Language::Turkish || !word.chars().all(belongs) {
            out.extend_from_slice(word.as_bytes());
            continue;
        }
        let is_capital = |letter| lower(letter) != letter;
        let in_capitals =
            word.matches(is_capital).count() > 1 && !word.contains(char::is_lowercase);
        for letter in word.chars() {
            let Some(latin) = spelling(letter) else {
                out.push_char(letter);
                continue;
            };
            let capitals = if in_capitals {
                latin.len()
            } else {
                usize::from(is_capital(letter))
            };
            let start = out.len();
            out.extend_from_slice(latin.as_bytes());
            out[start..]
                .iter_mut()
                .take(capitals)
                .for_each(u8::make_ascii_uppercase);
        }
    }
    out
}

struct Folding {
    language: Language,
    case: bool,
    accents: bool,
    cyrillic_accents: bool,
}

impl Folding {
    fn apply(&self, text: &str) -> Buffer {
        match is_nfkc_quick(text.chars()) {
            IsNormalized::Yes => self.fold(text.chars()),
            _ => self.fold(text.nfkc()),
        }
    }

    fn fold(&self, normalized: impl Iterator<Item = char>) -> Buffer {
        let mut out = Buffer::new();
        for character in normalized {
            let cased = if self.case {
                self.language.lower(character)
            } else {
                character
            };
            match cased {
                'ß' if self.case => out.extend_from_slice(b"ss"),
                'ς' if self.case => out.push_char('σ'),
                letter @ 'Ѐ'..='ԯ' if !self.cyrillic_accents => out.push_char(letter),
                letter @ 'Ѐ'..='ԯ' => out.push_char(unaccented(letter)),
                '\u{300}'..='\u{36F}' if self.accents => {}
                letter if self.accents => out.push_char(unaccented(letter)),
                letter => out.push_char(letter),
            }
        }
        out
    }
}

fn unaccented(letter: char) -> char {
    static UP_TO_CYRILLIC: LazyLock<Vec<char>> =
        LazyLock::new(|| ('\0'..='ԯ').map(base_letter).collect());
    let known = UP_TO_CYRILLIC.get(letter as usize).copied();
    known.unwrap_or_else(|| base_letter(letter))
}

fn base_letter(letter: char) -> char {
    // Strokes and descenders are no separate marks in Unicode, and й is a letter in its own right.
    const MARKED: &str = "йЙґҐғҒҗҖҙҘқҚңҢҫҪҳҲҷҶıøØłŁđĐħĦ";
    const PLAIN: &str = "йЙгГгГжЖзЗкКнНсСхХчЧioOlLdDhH";

    let listed = MARKED
        .chars()
        .zip(PLAIN.chars())
        .find(|(marked, _)| *marked == letter);
    listed.map(|(_, plain)| plain).unwrap_or_else(|| {
        let (mut base, mut only_accents) = (None, true);
        decompose_canonical(letter, |part| match base {
            None => base = Some(part),
            Some(_) => only_accents &= is_combining_mark(part) && part < '\u{370}',
        });
        base.filter(|_| only_accents).unwrap_or(letter)
    })
}
