//! What a cell's number format says its number is, and how a workbook escapes characters.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NumberFormat {
    Number,
    /// A code that is shown with leading zeros, up to this many digits.
    Padded(usize),
    Date,
    DateTime,
    /// A time of day or a duration.
    Clock,
}

impl NumberFormat {
    /// The formats that go by number alone, in ECMA-376 part 1, section 18.8.30.
    pub fn built_in(id: u32) -> Self {
        match id {
            14..=17 | 27..=31 | 36 | 50..=54 | 57 | 58 => Self::Date,
            22 => Self::DateTime,
            18..=21 | 32..=35 | 45..=47 | 55 | 56 => Self::Clock,
            _ => Self::Number,
        }
    }

    pub fn of_code(code: &str) -> Self {
        static LITERALS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?i)"[^"]*"|[\\_*].|general|am/pm|\[([hms]+)\]|\[[^\]]*\]"#)
                .expect("the pattern is valid")
        });
        let symbols = LITERALS.replace_all(code, "$1").to_lowercase();
        let symbols = symbols.split(';').next().unwrap_or_default();
        match (symbols.contains(['y', 'd']), symbols.contains(['h', 's'])) {
            (true, true) => Self::DateTime,
            (true, false) => Self::Date,
            (false, true) => Self::Clock,
            _ if symbols.contains('m') => Self::Date,
            _ if code.len() > 1 && code.bytes().all(|b| b == b'0') => Self::Padded(code.len()),
            _ => Self::Number,
        }
    }
}

static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("_x([0-9A-Fa-f]{4})_").expect("the pattern is valid"));

/// Reads `_x000D_`, which stands for a character that XML cannot hold.
pub fn unescape(text: &str) -> Cow<'_, str> {
    ESCAPE.replace_all(text, |escape: &Captures| {
        let code = u32::from_str_radix(&escape[1], 16).ok();
        (code.and_then(char::from_u32)).map_or_else(|| escape[0].to_owned(), String::from)
    })
}

/// Appends a text as the content of an element.
pub fn write_escaped(text: &str, out: &mut String) {
    for (at, character) in text.char_indices() {
        let is_escape = || {
            let start = text.get(at..at + "_x0000_".len());
            start.is_some_and(|start| ESCAPE.is_match(start))
        };
        match character {
            '<' => *out += "&lt;",
            '>' => *out += "&gt;",
            '&' => *out += "&amp;",
            '\r' => *out += "&#13;",
            '\t' | '\n' => out.push(character),
            '_' if !is_escape() => out.push(character),
            '_' | ..' ' | '\u{FFFE}' | '\u{FFFF}' => {
                *out += &format!("_x{:04X}_", u32::from(character));
            }
            _ => out.push(character),
        }
    }
}
