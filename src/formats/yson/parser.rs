//! Pulls values out of YSON bytes, in which text and binary tokens may be mixed.

use std::borrow::Cow;

use super::{MAX_DEPTH, marker};
use crate::Diagnostic;
use crate::formats::view::Cell;

/// A cursor over YSON. It allocates only for strings with escapes.
///
/// [`start`](Self::start) reads a scalar or opens a container. The caller then reads the container
/// to its end: one value after each [`next_item`](Self::next_item) or [`next_key`](Self::next_key).
#[derive(Clone)]
pub struct Parser<'a> {
    input: &'a [u8],
    offset: usize,
    depth: usize,
    last: Last,
}

/// What was read last, as far as it limits what may follow.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Opening,
    Attributes,
    Other,
}

/// A scalar, or the opening of a container.
#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Entity,
    Bool(bool),
    Int64(i64),
    Uint64(u64),
    Double(f64),
    String(Cow<'a, [u8]>),
    List,
    Map,
    /// Read them with [`Parser::next_attribute`], then start the value that they belong to.
    Attributes,
}

/// What is wrong, and at which byte of the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid YSON at byte {offset}: {problem}")]
pub struct Error {
    pub offset: usize,
    pub problem: String,
}

impl Error {
    pub(super) fn new(offset: usize, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self { offset, problem }
    }

    /// Names the key whose value is at fault.
    pub(super) fn within(self, key: &[u8]) -> Self {
        let key = String::from_utf8_lossy(key);
        Self::new(self.offset, format!("in `{key}`: {}", self.problem))
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self::invalid(error.to_string())
    }
}

/// [`Parser::next_key`] or [`Parser::next_attribute`].
pub type NextKey<'a> = fn(&mut Parser<'a>) -> Parsed<Option<Cow<'a, [u8]>>>;

type Parsed<T> = Result<T, Error>;

impl<'a> Parser<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self {
            input,
            offset: 0,
            depth: 0,
            last: Last::Opening,
        }
    }

    /// Reads the first token of the next value.
    pub fn start(&mut self) -> Parsed<Token<'a>> {
        let last = std::mem::replace(&mut self.last, Last::Other);
        let Some(first) = self.peek() else {
            return Err(self.expected("a value"));
        };
        let (token, length) = match first {
            b'[' => return self.open(Token::List),
            b'{' => return self.open(Token::Map),
            b'<' if last != Last::Attributes => return self.open(Token::Attributes),
            b'0'..=b'9' | b'-' | b'+' => return self.number(),
            b'%' => return self.literal(),
            b'#' => (Token::Entity, 1),
            marker::FALSE => (Token::Bool(false), 1),
            marker::TRUE => (Token::Bool(true), 1),
            marker::INT64 => return Ok(Token::Int64(unzigzag(self.varint()?))),
            marker::UINT64 => return Ok(Token::Uint64(self.varint()?)),
            marker::DOUBLE => match self.input[self.offset + 1..].first_chunk() {
                Some(bytes) => (Token::Double(f64::from_le_bytes(*bytes)), 9),
                None => return Err(self.error("the input ends inside a number")),
            },
            _ => return self.string("a value").map(Token::String),
        };
        self.offset += length;
        Ok(token)
    }

    /// Like [`start`](Self::start), but passes over the value's attributes.
    pub fn start_bare(&mut self) -> Parsed<Token<'a>> {
        match self.start()? {
            Token::Attributes => {
                while self.next_attribute()?.is_some() {
                    self.skip()?;
                }
                self.start()
            }
            token => Ok(token),
        }
    }

    /// Reads the next value if it is `#` without attributes.
    pub fn take_entity(&mut self) -> bool {
        let found = self.peek() == Some(b'#');
        if found {
            self.offset += 1;
            self.last = Last::Other;
        }
        found
    }

    /// Moves to the next item of the open list, or closes the list and returns false.
    pub fn next_item(&mut self) -> Parsed<bool> {
        self.advance(Some(b']'), "`;` or `]`")
    }

    /// Moves to the next value of the open map and returns its key, or closes the map.
    pub fn next_key(&mut self) -> Parsed<Option<Cow<'a, [u8]>>> {
        let more = self.advance(Some(b'}'), "`;` or `}`")?;
        more.then(|| self.key()).transpose()
    }

    /// Moves to the next attribute's value and returns its name, or closes the attributes.
    pub fn next_attribute(&mut self) -> Parsed<Option<Cow<'a, [u8]>>> {
        if self.advance(Some(b'>'), "`;` or `>`")? {
            return self.key().map(Some);
        }
        self.last = Last::Attributes;
        Ok(None)
    }

    /// Moves to the next value of an input that is a run of values with `;` between them.
    pub fn next_row(&mut self) -> Parsed<bool> {
        self.advance(None, "`;`")
    }

    /// Checks the next value and returns its bytes, attributes included.
    pub fn skip(&mut self) -> Parsed<&'a [u8]> {
        let start = self.position();
        match self.start_bare()? {
            Token::List => {
                while self.next_item()? {
                    self.skip()?;
                }
            }
            Token::Map => {
                while self.next_key()?.is_some() {
                    self.skip()?;
                }
            }
            _ => {}
        }
        Ok(&self.input[start..self.offset])
    }

    /// Checks that only white space is left.
    pub fn finish(&mut self) -> Parsed<()> {
        match self.peek() {
            None => Ok(()),
            Some(_) => Err(self.expected("the end of the value")),
        }
    }

    /// The offset of the next token.
    pub fn position(&mut self) -> usize {
        self.peek();
        self.offset
    }

    fn peek(&mut self) -> Option<u8> {
        while let b' ' | b'\t'..=b'\r' = self.input.get(self.offset)? {
            self.offset += 1;
        }
        Some(self.input[self.offset])
    }

    fn open(&mut self, token: Token<'a>) -> Parsed<Token<'a>> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(format!("values nest more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        self.offset += 1;
        self.last = Last::Opening;
        Ok(token)
    }

    fn advance(&mut self, closing: Option<u8>, wanted: &str) -> Parsed<bool> {
        let mut separated = std::mem::replace(&mut self.last, Last::Other) == Last::Opening;
        if !separated && self.peek() == Some(b';') {
            self.offset += 1;
            separated = true;
        }
        if self.peek() == closing {
            self.offset += usize::from(closing.is_some());
            self.depth = self.depth.saturating_sub(1);
            return Ok(false);
        }
        match separated {
            true => Ok(true),
            false => Err(self.expected(wanted)),
        }
    }

    fn key(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let key = self.string("a key")?;
        if self.peek() != Some(b'=') {
            return Err(self.expected("`=`"));
        }
        self.offset += 1;
        Ok(key)
    }

    fn string(&mut self, wanted: &str) -> Parsed<Cow<'a, [u8]>> {
        match self.peek() {
            Some(b'"') => self.quoted(),
            Some(marker::STRING) => {
                let length = usize::try_from(unzigzag(self.varint()?)).ok();
                let text = length.and_then(|length| self.input[self.offset..].get(..length));
                let text = text.ok_or_else(|| self.error("a string has a wrong length"))?;
                self.offset += text.len();
                Ok(text.into())
            }
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => Ok(self.word().into()),
            _ => Err(self.expected(wanted)),
        }
    }

    fn quoted(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let mut rest = &self.input[self.offset + 1..];
        let mut unescaped = Vec::new();
        while let Some(stop) = memchr::memchr2(b'"', b'\\', rest) {
            let (plain, after) = (&rest[..stop], &rest[stop + 1..]);
            if rest[stop] == b'"' {
                self.offset = self.input.len() - after.len();
                if unescaped.is_empty() {
                    return Ok(plain.into());
                }
                unescaped.extend_from_slice(plain);
                return Ok(unescaped.into());
            }
            unescaped.extend_from_slice(plain);
            let length = unescape(after, &mut unescaped);
            rest = &after[length.ok_or_else(|| self.error("a string has an invalid escape"))?..];
        }
        Err(self.error("a string is not closed"))
    }

    /// Takes the first byte, and those after it that can be part of a number or a bare string.
    fn word(&mut self) -> &'a [u8] {
        let rest = &self.input[self.offset..];
        let continues = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+.%".contains(byte);
        let length = 1 + rest[1..].iter().take_while(continues).count();
        self.offset += length;
        &rest[..length]
    }

    fn number(&mut self) -> Parsed<Token<'a>> {
        let word = self.word();
        let text = str::from_utf8(word).unwrap_or_default();
        let number = if let Some(digits) = text.strip_suffix('u') {
            digits.parse().ok().map(Token::Uint64)
        } else if word.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) {
            fast_float2::parse(word).ok().map(Token::Double)
        } else {
            text.parse().ok().map(Token::Int64)
        };
        number.ok_or_else(|| self.bad_word(word, "a 64-bit number"))
    }

    fn literal(&mut self) -> Parsed<Token<'a>> {
        Ok(match self.word() {
            b"%true" => Token::Bool(true),
            b"%false" => Token::Bool(false),
            b"%nan" => Token::Double(f64::NAN),
            b"%inf" | b"%+inf" => Token::Double(f64::INFINITY),
            b"%-inf" => Token::Double(f64::NEG_INFINITY),
            other => return Err(self.bad_word(other, "%true, %false, %nan, %inf or %-inf")),
        })
    }

    /// Reads a marker and the variable-length number after it.
    fn varint(&mut self) -> Parsed<u64> {
        let mut value = 0_u128;
        for (index, byte) in self.input[self.offset + 1..].iter().take(10).enumerate() {
            value |= u128::from(byte & 0x7F) << (7 * index);
            if let (..0x80, Ok(value)) = (byte, u64::try_from(value)) {
                self.offset += index + 2;
                return Ok(value);
            }
        }
        Err(self.error("a binary number is cut short or too long"))
    }

    #[cold]
    fn bad_word(&mut self, word: &[u8], wanted: &str) -> Error {
        self.offset -= word.len();
        let shown = word[..word.len().min(40)].escape_ascii();
        self.error(format!("`{shown}` is not {wanted}"))
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Error {
        self.error(match self.input.get(self.offset) {
            Some(byte) => format!("expected {wanted}, found `{}`", byte.escape_ascii()),
            None => format!("expected {wanted}, found the end of the input"),
        })
    }

    #[cold]
    fn error(&self, problem: impl Into<String>) -> Error {
        Error::new(self.offset, problem)
    }
}

impl Token<'_> {
    /// Nothing for `#` and for the opening of a container.
    pub fn to_cell(&self) -> Option<Cell<'_>> {
        Some(match *self {
            Self::Bool(value) => Cell::Bool(value),
            Self::Int64(value) => Cell::Signed(value),
            Self::Uint64(value) => Cell::Unsigned(value),
            Self::Double(value) => Cell::Double(value),
            Self::String(ref text) => Cell::Text(text),
            Self::Entity | Self::List | Self::Map | Self::Attributes => return None,
        })
    }

    /// The kind of value, as messages name it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Entity => "entity",
            Self::Bool(_) => "boolean",
            Self::Int64(_) => "int64",
            Self::Uint64(_) => "uint64",
            Self::Double(_) => "double",
            Self::String(_) => "string",
            Self::List => "list",
            Self::Map => "map",
            Self::Attributes => "attributes",
        }
    }
}

fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// Decodes the C escape that follows a backslash, and returns its length.
fn unescape(escape: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let digits = |text: &[u8], radix: u32, most: usize| {
        let text = text.iter().take(most);
        text.map_while(|&byte| char::from(byte).to_digit(radix))
            .fold((0, 0), |(value, count), digit| {
                (value * radix + digit, count + 1)
            })
    };
    let (&first, rest) = escape.split_first()?;
    let (byte, length) = match first {
        b'0'..=b'3' => digits(escape, 8, 3),
        b'4'..=b'7' => digits(escape, 8, 2),
        b'x' => {
            let (byte, count) = digits(rest, 16, 2);
            (count > 0).then_some((byte, count + 1))?
        }
        b'u' | b'U' => {
            let wanted = if first == b'u' { 4 } else { 8 };
            let (code, count) = digits(rest, 16, wanted);
            let character = char::from_u32(code).filter(|_| count == wanted)?;
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(count + 1);
        }
        other => {
            let control = b"abtnvfr".iter().position(|&letter| letter == other);
            (control.map_or(other.into(), |index| 7 + index as u32), 1)
        }
    };
    out.push(byte as u8);
    Some(length)
}
