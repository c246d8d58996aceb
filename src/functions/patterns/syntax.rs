//! How the libraries of regular expressions, and their options, differ in reading a pattern.

/// The default of `Re2::Options`, and the limit where there are none.
pub const DEFAULT_MEMORY: u64 = 8 << 20;

/// All that decides what a pattern means.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Syntax {
    pub dialect: Dialect,
    pub extent: Extent,
    /// Without one, a pattern is UTF-8 if it is valid and not ASCII, and else Latin-1.
    pub encoding: Option<Encoding>,
    pub case_sensitive: bool,
    pub dot_matches_newline: bool,
    pub literal: bool,
    pub never_newline: bool,
    pub never_capture: bool,
    pub max_memory: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Re2,
    /// Re2 kept to POSIX's syntax, with some of Perl's allowed again.
    Posix(PerlExtras),
    Pire,
    Hyperscan,
    /// Hyperscan with lookaround, back-references and the like, which need backtracking.
    Pcre,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PerlExtras {
    pub classes: bool,
    pub word_boundary: bool,
    /// `^` and `$` match only at the ends of the text.
    pub one_line: bool,
}

/// Which match is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Only whether the whole text matches.
    Whole,
    /// Only whether some part does.
    Anywhere,
    /// Of those that begin first, the one that the pattern prefers.
    First,
    /// Of those that begin first, the longest.
    Longest,
    /// Of those that end first, the longest.
    Earliest,
}

/// What `.` matches, in both the pattern and the text: a code point, or a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Utf8,
    Latin1,
}

impl Syntax {
    pub fn new(dialect: Dialect, extent: Extent) -> Self {
        Self {
            dialect,
            extent,
            encoding: None,
            case_sensitive: true,
            dot_matches_newline: dialect == Dialect::Pire,
            literal: false,
            never_newline: false,
            never_capture: false,
            max_memory: DEFAULT_MEMORY,
        }
    }

    pub fn encoding_of(&self, pattern: &[u8]) -> Encoding {
        let is_utf8 = !pattern.is_ascii() && str::from_utf8(pattern).is_ok();
        self.encoding.unwrap_or(if is_utf8 {
            Encoding::Utf8
        } else {
            Encoding::Latin1
        })
    }
}

impl Dialect {
    /// The dialect of a function's module.
    pub fn of(function: &str) -> Self {
        match function.split_once("::") {
            Some(("Re2", _)) => Self::Re2,
            Some(("Re2posix", _)) => Self::Posix(PerlExtras::default()),
            Some(("Pire", _)) => Self::Pire,
            Some((_, name)) if name.starts_with("Backtracking") => Self::Pcre,
            _ => Self::Hyperscan,
        }
    }

    /// The members of a class such as `\d`, given its letter in lower case.
    pub fn class(self, letter: char) -> Option<&'static str> {
        Some(match (self, letter) {
            (Self::Posix(extras), _) if !extras.classes => return None,
            (_, 'd') => "0-9",
            (Self::Pire, 'l') => "A-Za-z",
            (Self::Pire, 'c') => "А-яЁё",
            (Self::Pire, 'w') => "A-Za-zА-яЁё",
            (Self::Pire, 's') => r"\x20\t\r\n\x{A0}",
            (_, 'w') => "0-9A-Za-z_",
            (Self::Re2 | Self::Posix(_), 's') => r"\x20\t\n\x0C\r",
            (_, 's') => r"\x20\t-\r",
            (Self::Hyperscan | Self::Pcre, 'h') => r"\x20\t\x{A0}",
            (Self::Hyperscan | Self::Pcre, 'v') => r"\n-\r\x{85}",
            _ => return None,
        })
    }

    pub fn is_posix(self) -> bool {
        matches!(self, Self::Posix(_))
    }

    /// Whether it follows PCRE where that differs from Re2.
    pub fn is_perl(self) -> bool {
        matches!(self, Self::Hyperscan | Self::Pcre)
    }
}

impl Encoding {
    pub fn decode(self, bytes: &[u8]) -> std::borrow::Cow<'_, str> {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes),
            Self::Latin1 => encoding_rs::mem::decode_latin1(bytes),
        }
    }
}
