//! Keeps the failure that got farthest, and puts it in a user's words.

use nom::error::{ErrorKind, ParseError};

use super::input::{Script, Tokens};
use super::operand::starts_operand;
use crate::syntax::diagnostic::nearest;
use crate::syntax::{Diagnostic, Keyword, Symbol, TokenKind};

/// Why a parser stopped.
pub(super) enum Fault {
    /// The next token did not fit. [`Farthest`] has the details.
    Mismatch,
    /// The text is wrong for a reason that needs its own words.
    Refused(Diagnostic),
}

impl ParseError<Tokens<'_>> for Fault {
    fn from_error_kind(_: Tokens<'_>, _: ErrorKind) -> Self {
        Self::Mismatch
    }

    fn append(_: Tokens<'_>, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl From<nom::Err<Fault>> for Fault {
    fn from(error: nom::Err<Fault>) -> Self {
        match error {
            nom::Err::Error(fault) | nom::Err::Failure(fault) => fault,
            nom::Err::Incomplete(_) => Self::Mismatch,
        }
    }
}

impl From<Diagnostic> for nom::Err<Fault> {
    fn from(error: Diagnostic) -> Self {
        Self::Failure(Fault::Refused(error))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expected {
    Token(TokenKind),
    /// A whole class, such as "an expression".
    Category(&'static str),
    /// Keywords that would fit. They are not listed, but one is suggested for a near miss.
    Unlisted(&'static [Keyword]),
}

/// All that would have fitted at the farthest place where something did not, in the order tried.
#[derive(Default)]
pub(super) struct Farthest {
    pub position: usize,
    expected: Vec<Expected>,
}

impl Farthest {
    pub fn note(&mut self, position: usize, expected: Expected) {
        if position > self.position {
            self.position = position;
            self.expected.clear();
        }
        if position == self.position {
            self.expected.push(expected);
        }
    }

    /// The keyword that would have fitted here and is spelt nearly like the word at `place`.
    fn keyword_near(&self, place: Tokens<'_>) -> Option<&'static str> {
        let keywords = self.expected.iter().flat_map(|expected| match expected {
            Expected::Token(TokenKind::Keyword(keyword)) => std::slice::from_ref(keyword),
            Expected::Unlisted(keywords) => keywords,
            _ => &[],
        });
        let is_word = place.is(TokenKind::Word) && place.text().len() > 2;
        nearest(place.text(), keywords.map(|keyword| keyword.text())).filter(|_| is_word)
    }

    /// Reads "`,` or `)`". Where many optional clauses could follow, it leaves them out.
    fn alternatives(&self) -> String {
        const MOST_LISTED: usize = 5;
        let mut listed: Vec<(bool, String)> = Vec::new();
        for expected in &self.expected {
            let entry = match expected {
                Expected::Token(TokenKind::Keyword(keyword)) => (true, keyword.text().to_owned()),
                Expected::Token(TokenKind::Symbol(symbol)) => {
                    (false, format!("`{}`", symbol.text()))
                }
                Expected::Category(category) => (false, (*category).to_owned()),
                Expected::Token(_) | Expected::Unlisted(_) => continue,
            };
            listed.retain(|other| *other != entry);
            listed.push(entry);
        }
        // What was tried last is what the parser could not do without.
        let (_, required) = listed.pop().unwrap_or_default();
        if listed.len() >= MOST_LISTED {
            listed.retain(|(is_keyword, _)| !is_keyword);
        }
        let others: Vec<String> = listed.into_iter().map(|(_, text)| text).collect();
        if others.is_empty() {
            required
        } else {
            format!("{} or {required}", others.join(", "))
        }
    }
}

/// The error for a script that stopped on a [`Fault::Mismatch`].
pub(super) fn explain(script: &Script) -> Diagnostic {
    let place = script.farthest();
    if let Some(error) = bad_token(place) {
        return error.at(&place.span());
    }
    let failure = script.failure.borrow();
    // In `SELECT a FORM t` the typo passes for an alias, and the parse fails one token later.
    let alias = script
        .bare_alias
        .get()
        .filter(|alias| alias + 1 == place.position);
    let suspects = alias
        .map(|alias| script.start().skip(alias))
        .into_iter()
        .chain([place]);
    for suspect in suspects {
        if let Some(keyword) = failure.keyword_near(suspect) {
            return misspelt(suspect, keyword);
        }
    }
    // In `$x = SELCT a` it passes for a column.
    let previous = script.start().skip(place.position.saturating_sub(1));
    if previous.is(TokenKind::Word)
        && starts_operand(place)
        && nearest(previous.text(), ["SELECT"]).is_some()
    {
        return misspelt(previous, "SELECT");
    }
    let message = format!(
        "expected {}, found {}",
        failure.alternatives(),
        describe(place)
    );
    let error = Diagnostic::invalid(message).at(&place.span());
    match advice(place, &failure) {
        Some(advice) => error.hint(advice),
        None => error,
    }
}

fn misspelt(word: Tokens<'_>, keyword: &str) -> Diagnostic {
    let error = Diagnostic::invalid(format!("unexpected {}", describe(word)));
    error
        .hint(format!("did you mean `{keyword}`?"))
        .at(&word.span())
}

fn bad_token(place: Tokens<'_>) -> Option<Diagnostic> {
    let first = place.text().chars().next()?;
    Some(match (place.peek(), first) {
        (TokenKind::Unterminated, '/') => Diagnostic::invalid("this comment is never closed"),
        (TokenKind::Unterminated, '`' | '$') => {
            Diagnostic::invalid("this quoted name is never closed")
        }
        (TokenKind::Unterminated, _) => Diagnostic::invalid("this string is never closed"),
        (TokenKind::Stray, '$') => Diagnostic::invalid("expected a name after `$`"),
        (TokenKind::Stray, _) if first.is_ascii_graphic() => {
            Diagnostic::invalid(format!("unexpected character `{first}`"))
        }
        (TokenKind::Stray, _) => {
            let error = Diagnostic::invalid(format!(
                "unexpected character `{first}` (U+{:04X})",
                u32::from(first)
            ));
            if first.is_alphabetic() {
                error.hint("a name with such letters goes in backticks")
            } else {
                error
            }
        }
        _ => return None,
    })
}

fn describe(place: Tokens<'_>) -> String {
    const LONGEST: usize = 40;
    match place.peek() {
        TokenKind::End => "the end of the text".to_owned(),
        TokenKind::String => "a string".to_owned(),
        _ if place.text().len() > LONGEST => {
            format!(
                "`{}...`",
                &place.text()[..place.text().floor_char_boundary(LONGEST)]
            )
        }
        TokenKind::QuotedName => place.text().to_owned(),
        _ => format!("`{}`", place.text()),
    }
}

/// A hint for the mistakes that people bring from other dialects.
fn advice(place: Tokens<'_>, failure: &Farthest) -> Option<String> {
    let wanted = |categories: &[&'static str]| {
        categories
            .iter()
            .any(|category| failure.expected.contains(&Expected::Category(category)))
    };
    let next = place.advance();
    match place.peek() {
        TokenKind::String if wanted(&["a name", "a table"]) => {
            Some("quotes make a string; a name goes in backticks".to_owned())
        }
        TokenKind::Symbol(Symbol::Slash) if wanted(&["a table"]) => {
            Some("a path goes in backticks".to_owned())
        }
        TokenKind::Keyword(keyword)
            if keyword.is_reserved() && wanted(&["an expression"]) && !starts_operand(next) =>
        {
            Some(format!(
                "{} is a keyword; a column of that name goes in backticks",
                keyword.text()
            ))
        }
        _ => None,
    }
}
