//! The shapes that recur across the grammar: optional clauses, choices and lists.

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::sequence::{delimited, preceded};

use super::failure::Fault;
use super::input::{Parsed, Tokens};
use crate::syntax::{Keyword, Symbol};

/// Any parser of tokens that gives a `T`.
pub(super) trait Rule<'a, T>: Parser<Tokens<'a>, Output = T, Error = Fault> {}

impl<'a, T, P: Parser<Tokens<'a>, Output = T, Error = Fault>> Rule<'a, T> for P {}

/// An optional clause: once `opener` is seen, `body` must follow.
pub(super) fn clause<'a, T, U>(
    opener: impl Rule<'a, U>,
    body: impl Rule<'a, T>,
) -> impl Rule<'a, Option<T>> {
    opt(preceded(opener, cut(body)))
}

/// Whether `words` come next.
pub(super) fn flag<'a, T>(words: impl Rule<'a, T>) -> impl Rule<'a, bool> {
    opt(words).map(|found| found.is_some())
}

/// The value that `choices` pairs with the next keyword.
pub(super) fn choice<'a, T: Clone>(choices: &[(Keyword, T)]) -> impl Rule<'a, T> {
    |input: Tokens<'a>| {
        let found = choices
            .iter()
            .find_map(|(keyword, value)| Some((input.eat(*keyword)?, value.clone())));
        found.ok_or(nom::Err::Error(Fault::Mismatch))
    }
}

pub(super) fn in_parens<'a, T>(inner: impl Rule<'a, T>) -> impl Rule<'a, T> {
    delimited(Symbol::OpenParen, inner, Symbol::CloseParen)
}

/// One or more items with commas between them.
pub(super) fn commas<'a, T>(item: impl Rule<'a, T>) -> impl Rule<'a, Vec<T>> {
    commas_while(|_| true, item)
}

/// One or more items, and a trailing comma if what follows it fails `goes_on`.
pub(super) fn commas_while<'a, T>(
    goes_on: impl Fn(Tokens<'a>) -> bool,
    mut item: impl Rule<'a, T>,
) -> impl Rule<'a, Vec<T>> {
    move |mut input: Tokens<'a>| -> Parsed<'a, Vec<T>> {
        let mut items = Vec::new();
        loop {
            let (rest, next) = item.parse(input)?;
            items.push(next);
            match rest.eat(Symbol::Comma) {
                Some(rest) if goes_on(rest) => input = rest,
                after_comma => return Ok((after_comma.unwrap_or(rest), items)),
            }
        }
    }
}

/// One or more items in brackets, with an optional trailing comma.
pub(super) fn some_between<'a, T>(
    open: Symbol,
    item: impl Rule<'a, T>,
    close: Symbol,
) -> impl Rule<'a, Vec<T>> {
    delimited(open, commas_while(move |rest| !rest.is(close), item), close)
}

/// Like [`some_between`], but the brackets may be empty.
pub(super) fn any_between<'a, T>(
    open: Symbol,
    item: impl Rule<'a, T>,
    close: Symbol,
) -> impl Rule<'a, Vec<T>> {
    let mut some = some_between(open, item, close);
    move |input: Tokens<'a>| {
        if input.is(open) && input.advance().is(close) {
            Ok((input.skip(2), Vec::new()))
        } else {
            some.parse(input)
        }
    }
}

pub(super) fn some_in_parens<'a, T>(item: impl Rule<'a, T>) -> impl Rule<'a, Vec<T>> {
    some_between(Symbol::OpenParen, item, Symbol::CloseParen)
}

pub(super) fn any_in_parens<'a, T>(item: impl Rule<'a, T>) -> impl Rule<'a, Vec<T>> {
    any_between(Symbol::OpenParen, item, Symbol::CloseParen)
}
