//! Cuts a text into tokens. It never fails: the parser reports a bad token when it gets there.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_until, take_while};
use nom::character::complete::{anychar, char, digit0, digit1, one_of, satisfy};
use nom::combinator::{opt, recognize, verify};
use nom::{IResult, Parser};

use super::{Keyword, Symbol, Token, TokenKind};

type Lexed<'a, T = ()> = IResult<&'a str, T, ()>;

/// The rules for quotes and comments, chosen by a leading `--!ansi_lexer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Native,
    /// `"a"` is a name, a doubled quote is the only escape, and comments nest.
    Ansi,
}

/// All the tokens of `text`, comments included.
pub fn tokenize(text: &str) -> Vec<Token> {
    let dialect = Dialect::of(text);
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = skip_blanks(skip_preamble(text));
    while !rest.is_empty() {
        let follows_dot = tokens
            .last()
            .is_some_and(|last| last.kind == TokenKind::Symbol(Symbol::Dot));
        let (after, kind) = match digit1::<_, ()>(rest) {
            // In `pair.0.1` the digits are two members and not a fraction.
            Ok((after, _)) if follows_dot => (after, TokenKind::Number),
            _ => token(rest, dialect).unwrap_or(("", TokenKind::Unterminated)),
        };
        tokens.push(Token {
            kind,
            range: text.len() - rest.len()..text.len() - after.len(),
        });
        rest = skip_blanks(after);
    }
    tokens
}

impl Dialect {
    pub fn of(text: &str) -> Self {
        if directives(text).any(|directive| directive == "ansi_lexer") {
            Self::Ansi
        } else {
            Self::Native
        }
    }

    /// Whether a backslash starts an escape between two of `quote`.
    pub fn has_escapes(self, quote: char) -> bool {
        quote == '`' || self == Self::Native
    }

    /// Whether a doubled `quote` stands for itself between two of them.
    pub fn has_doubling(self, quote: char) -> bool {
        quote == '`' || self == Self::Ansi
    }
}

/// The settings in the `--!name` lines that open a script.
pub(super) fn directives(text: &str) -> impl Iterator<Item = &str> {
    let lines = skip_preamble(text)
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    lines
        .map_while(|line| line.strip_prefix("--!"))
        .map(str::trim)
}

/// Skips a byte order mark and a shebang line.
fn skip_preamble(text: &str) -> &str {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.starts_with("#!") {
        text.trim_start_matches(|c| c != '\n')
    } else {
        text
    }
}

fn skip_blanks(text: &str) -> &str {
    text.trim_ascii_start()
}

/// Reads one token, and fails only if it is unterminated.
fn token(input: &str, dialect: Dialect) -> Lexed<'_, TokenKind> {
    let (rest, kind) = match input.as_bytes() {
        [b'-', b'-', ..] => (
            take_till(|c| c == '\n' || c == '\r')(input)?.0,
            TokenKind::Comment,
        ),
        [b'/', b'*', ..] => (block_comment(&input[2..], dialect)?.0, TokenKind::Comment),
        [b'`', ..] => (quoted(input, dialect)?.0, TokenKind::QuotedName),
        [b'"', ..] if dialect == Dialect::Ansi => {
            (quoted(input, dialect)?.0, TokenKind::QuotedName)
        }
        [b'"' | b'\'', ..] => (
            string_suffix(quoted(input, dialect)?.0)?.0,
            TokenKind::String,
        ),
        [b'@', b'@', ..] => (string_suffix(raw_string(input)?.0)?.0, TokenKind::String),
        [b'$', b'`', ..] => (quoted(&input[1..], dialect)?.0, TokenKind::Variable),
        [b'0'..=b'9', ..] => (number(input)?.0, TokenKind::Number),
        _ => {
            let word_or_keyword =
                |text| Keyword::find(text).map_or(TokenKind::Word, TokenKind::Keyword);
            alt((
                word.map(word_or_keyword),
                (char('$'), word).map(|_| TokenKind::Variable),
                symbol.map(TokenKind::Symbol),
                anychar.map(|_| TokenKind::Stray),
            ))
            .parse(input)?
        }
    };
    Ok((rest, kind))
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn word(input: &str) -> Lexed<'_, &str> {
    let first = satisfy(|c| c.is_ascii_alphabetic() || c == '_');
    recognize((first, take_while(is_word_character))).parse(input)
}

fn symbol(input: &str) -> Lexed<'_, Symbol> {
    let found = Symbol::ALL
        .iter()
        .find_map(|&symbol| Some((input.strip_prefix(symbol.text())?, symbol)));
    found.ok_or(nom::Err::Error(()))
}

/// Takes the letters after the digits too, so that a wrong suffix is an error and not an alias.
fn number(input: &str) -> Lexed<'_> {
    let fraction = (char('.'), digit0);
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    (
        digit1,
        opt(fraction),
        opt(exponent),
        take_while(is_word_character),
    )
        .map(drop)
        .parse(input)
}

fn quoted(input: &str, dialect: Dialect) -> Lexed<'_> {
    let (mut rest, quote) = anychar(input)?;
    let escapes = dialect.has_escapes(quote);
    loop {
        let plain = take_till(|c| c == quote || (escapes && c == '\\'));
        let (after, (_, stop)) = (plain, anychar).parse(rest)?;
        let doubled = dialect.has_doubling(quote) && after.starts_with(quote);
        if stop == quote && !doubled {
            return Ok((after, ()));
        }
        rest = anychar(after)?.0;
    }
}

/// `@@a@@`. One that starts where another ends continues it, and a last single `@` is content.
fn raw_string(input: &str) -> Lexed<'_> {
    let mut rest = input;
    while rest.starts_with("@@") {
        rest = (tag("@@"), take_until("@@"), tag("@@")).parse(rest)?.0;
    }
    opt(char('@')).map(drop).parse(rest)
}

fn string_suffix(input: &str) -> Lexed<'_> {
    const SUFFIXES: [&str; 8] = ["s", "u", "y", "j", "p", "pt", "pb", "pv"];
    let is_suffix = |text: &str| {
        SUFFIXES
            .iter()
            .any(|suffix| text.eq_ignore_ascii_case(suffix))
    };
    opt(verify(word, is_suffix)).map(drop).parse(input)
}

/// The rest of a comment after its `/*`.
fn block_comment(input: &str, dialect: Dialect) -> Lexed<'_> {
    let (mut rest, mut open) = (input, 1_usize);
    while open > 0 {
        rest = take_till(|c| c == '*' || c == '/')(rest)?.0;
        (rest, open) = alt((
            tag("*/").map(|_| open - 1),
            verify(tag("/*"), |_: &str| dialect == Dialect::Ansi).map(|_| open + 1),
            anychar.map(|_| open),
        ))
        .parse(rest)?;
    }
    Ok((rest, ()))
}

/// Whether a script starts with `--!ansi_lexer`.
pub fn is_ansi(text: &str) -> bool {
    Dialect::of(text) != Dialect::Native
}
