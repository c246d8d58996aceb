//! Steps over JSON text, checking it and handing out its values as slices.

use crate::formats::text::simd::Lanes;
use crate::formats::text::{Fault, excerpt};

/// How many arrays and objects may enclose a value in a table.
const DEEPEST: usize = 64;

/// A position in a text.
pub struct Scanner<'t> {
    text: &'t [u8],
    pub at: usize,
    depth: usize,
    pub deepest: usize,
}

/// What a value is, which its first byte tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Form {
    #[inline]
    pub fn of(value: &[u8]) -> Self {
        match value.first() {
            None | Some(b'n') => Self::Null,
            Some(b't' | b'f') => Self::Bool,
            Some(b'"') => Self::String,
            Some(b'[') => Self::Array,
            Some(b'{') => Self::Object,
            Some(_) => Self::Number,
        }
    }
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        let (at, depth) = (0, 0);
        Self {
            text,
            at,
            depth,
            deepest: DEEPEST,
        }
    }

    /// Skips blanks and gives the next byte.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                byte if byte > b' ' => return Some(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                control => return Some(control),
            }
        }
    }

    /// Steps over `byte` if it comes next.
    #[inline(always)]
    pub fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// Steps over `text` if it comes next, with no blanks before it.
    #[inline(always)]
    pub fn take_exactly(&mut self, text: &[u8]) -> bool {
        let is_next = self.rest().starts_with(text);
        if is_next {
            self.at += text.len();
        }
        is_next
    }

    #[inline(always)]
    pub fn rest(&self) -> &'t [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Steps over a value and gives its text.
    #[inline(always)]
    pub fn value(&mut self) -> Result<&'t [u8], Fault> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'"') => self.string()?,
            Some(b'0'..=b'9') => self.magnitude()?,
            _ => self.other_value()?,
        }
        Ok(&self.text[start..self.at])
    }

    fn other_value(&mut self) -> Result<(), Fault> {
        // Python writes the last three, though JSON does not have them.
        const WORDS: [&str; 6] = ["null", "true", "false", "NaN", "Infinity", "-Infinity"];
        match self.rest() {
            [b'{', ..] => self.object(|inner| inner.key().and_then(|_| inner.value()).map(drop)),
            [b'[', ..] => self.array(|inner| inner.value().map(drop)),
            [b'-', b'0'..=b'9', ..] => {
                self.at += 1;
                self.magnitude()
            }
            _ if WORDS.iter().any(|word| self.take_exactly(word.as_bytes())) => Ok(()),
            _ => Err(self.expected("a value")),
        }
    }

    /// Steps over an object. `member` must step over a key and a value.
    #[inline(always)]
    pub fn object(
        &mut self,
        member: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        match self.take(b'{') {
            true => self.sequence(b'}', member),
            false => Err(self.expected("an object")),
        }
    }

    /// Steps over an array. `item` must step over a value.
    #[inline(always)]
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        match self.take(b'[') {
            true => self.sequence(b']', item),
            false => Err(self.expected("an array")),
        }
    }

    #[inline(always)]
    fn sequence(
        &mut self,
        closer: u8,
        mut part: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.depth == self.deepest {
            let message = format!("the JSON is nested more than {} levels deep", self.deepest);
            return Err(Fault::new(self.at, message));
        }
        if self.take(closer) {
            return Ok(());
        }
        self.depth += 1;
        loop {
            part(self)?;
            let end = self.at;
            if self.take(b',') {
                continue;
            }
            if self.take(closer) {
                self.depth -= 1;
                return Ok(());
            }
            self.at = end;
            return Err(self.expected(&format!("`,` or `{}`", closer as char)));
        }
    }

    /// Steps over a key and its colon, and gives the key with its quotes.
    #[inline]
    pub fn key(&mut self) -> Result<&'t [u8], Fault> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.value()?;
        match self.take(b':') {
            true => Ok(key),
            false => Err(self.expected("`:`")),
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Fault> {
        self.at += 1;
        loop {
            if let Some(next) = self.rest().first_chunk() {
                let lanes = Lanes::load(next);
                let stops = lanes.equal_to(b'"') | lanes.equal_to(b'\\') | lanes.at_most(0x1f);
                if stops == 0 {
                    self.at += Lanes::WIDTH;
                    continue;
                }
                self.at += stops.trailing_zeros() as usize;
            }
            if self.text.get(self.at) == Some(&b'"') {
                self.at += 1;
                return Ok(());
            }
            self.at += self.character_length()?;
        }
    }

    /// The length of the next byte or escape in a string.
    fn character_length(&self) -> Result<usize, Fault> {
        let problem = match self.rest() {
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => return Ok(2),
            escape @ [b'\\', ..] if code_unit(escape).is_some() => return Ok(6),
            [b'\\', ..] => "a string has a backslash that starts no escape",
            [] | [b'\n' | b'\r', ..] => "a string is not closed",
            [..b' ', ..] => "a string has a control character that is not escaped",
            _ => return Ok(1),
        };
        Err(Fault::new(self.at, format!("invalid JSON: {problem}")))
    }

    /// Steps over a number without its sign.
    #[inline(always)]
    fn magnitude(&mut self) -> Result<(), Fault> {
        if !self.take_exactly(b"0") {
            self.digits()?;
        }
        if self.take_exactly(b".") {
            self.digits()?;
        }
        if let [b'e' | b'E', rest @ ..] = self.rest() {
            self.at += 1 + usize::from(matches!(rest, [b'+' | b'-', ..]));
            self.digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), Fault> {
        let rest = self.rest();
        let ahead = rest.first_chunk().map(Lanes::load);
        // Lengths vary, so a loop over the digits would end in a mispredicted branch.
        let count = match ahead.map(|next| next.at_most(b'0' - 1) | !next.at_most(b'9')) {
            Some(others @ 1..) => others.trailing_zeros() as usize,
            _ => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        };
        self.at += count;
        match count {
            0 => Err(self.expected("a digit")),
            _ => Ok(()),
        }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault {
        let mut line = self.rest().trim_ascii_start().split(|&byte| byte == b'\n');
        let found = match line.next().unwrap_or_default() {
            [] => "the end of the text".into(),
            line => format!("`{}`", excerpt(line.trim_ascii())),
        };
        Fault::new(
            self.at,
            format!("invalid JSON: expected {what}, found {found}"),
        )
    }
}

/// Visits the items of an array that was already checked.
pub fn each_item<'t>(array: &'t [u8], mut visit: impl FnMut(&'t [u8])) {
    let visited = Scanner::new(array).array(|inner| inner.value().map(&mut visit));
    debug_assert!(visited.is_ok());
}

/// The items of an array that was already checked.
pub fn items(array: &[u8]) -> Vec<&[u8]> {
    let mut items = Vec::new();
    each_item(array, |item| items.push(item));
    items
}

/// The keys, with their quotes, and the values of an object that was already checked.
pub fn pairs(object: &[u8]) -> Vec<(&[u8], &[u8])> {
    let mut pairs = Vec::new();
    let visited = Scanner::new(object).object(|inner| {
        pairs.push((inner.key()?, inner.value()?));
        Ok(())
    });
    debug_assert!(visited.is_ok());
    pairs
}

/// What [`unescape`] gives, as a string of its own.
pub fn text_of(string: &[u8]) -> String {
    String::from_utf8_lossy(unescape(string, &mut Vec::new())).into_owned()
}

/// What lies between the quotes of a string.
#[inline]
pub fn between_quotes(string: &[u8]) -> &[u8] {
    match string {
        [b'"', inner @ .., b'"'] => inner,
        _ => string,
    }
}

/// The text of a checked string; any other value stands for itself. Half of a surrogate pair is
/// no character, and becomes U+FFFD.
#[inline]
pub fn unescape<'a>(string: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    let mut rest = between_quotes(string);
    if !Lanes::any(rest, |next| next.equal_to(b'\\')) {
        return rest;
    }
    scratch.clear();
    while let Some(at) = rest.iter().position(|&byte| byte == b'\\') {
        scratch.extend_from_slice(&rest[..at]);
        let (character, length) = escaped_character(&rest[at..]);
        scratch.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = rest.get(at + length..).unwrap_or_default();
    }
    scratch.extend_from_slice(rest);
    scratch
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escaped_character(text: &[u8]) -> (char, usize) {
    let units = text.chunks(6).map_while(code_unit);
    match (char::decode_utf16(units).next(), text.get(1)) {
        (Some(Ok(character)), _) => (character, 6 * character.len_utf16()),
        (Some(Err(_)), _) | (None, None) => (char::REPLACEMENT_CHARACTER, 6),
        (None, Some(b'b')) => ('\u{8}', 2),
        (None, Some(b'f')) => ('\u{c}', 2),
        (None, Some(b'n')) => ('\n', 2),
        (None, Some(b'r')) => ('\r', 2),
        (None, Some(b't')) => ('\t', 2),
        (None, Some(&itself)) => (itself.into(), 2),
    }
}

/// Reads `\uXXXX`.
fn code_unit(text: &[u8]) -> Option<u16> {
    let mut bytes = [0; 2];
    hex::decode_to_slice(text.strip_prefix(b"\\u")?.get(..4)?, &mut bytes).ok()?;
    Some(u16::from_be_bytes(bytes))
}
