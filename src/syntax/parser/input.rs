//! The parsers' input: a place among the tokens, with the guards on nesting and tree height.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use nom::{OutputMode, PResult, Parser};

use super::failure::{Expected, Farthest, Fault};
use crate::bail;
use crate::syntax::lexer::Dialect;
use crate::syntax::{
    Diagnostic, Keyword, Result, Source, Span, Symbol, Token, TokenKind, tokenize,
};

/// How deep brackets, subqueries and blocks may lie inside each other.
pub const MAX_NESTING: u16 = 512;
/// How tall a tree may grow. A flat `a + b + ...` gains a level with each operator.
pub const MAX_HEIGHT: u16 = 1024;

pub(super) type Parsed<'a, T> = nom::IResult<Tokens<'a>, T, Fault>;

/// One text under parsing.
pub(super) struct Script {
    pub source: Arc<Source>,
    pub dialect: Dialect,
    /// Without comments.
    pub tokens: Vec<Token>,
    pub failure: RefCell<Farthest>,
    /// The place of the latest alias written without AS, which may be a mistyped keyword.
    pub bare_alias: Cell<Option<usize>>,
}

impl Script {
    pub fn new(source: Arc<Source>) -> Result<Self> {
        if u32::try_from(source.text.len()).is_err() {
            bail!("{}: a script must be smaller than 4 GiB", source.name);
        }
        let mut tokens = tokenize(&source.text);
        tokens.retain(|token| token.kind != TokenKind::Comment);
        let dialect = Dialect::of(&source.text);
        Ok(Self {
            source,
            dialect,
            tokens,
            failure: RefCell::default(),
            bare_alias: Cell::new(None),
        })
    }

    pub fn start(&self) -> Tokens<'_> {
        Tokens {
            script: self,
            position: 0,
            nesting: 0,
            height: 0,
        }
    }

    /// The farthest place at which a parser failed.
    pub fn farthest(&self) -> Tokens<'_> {
        self.start().skip(self.failure.borrow().position)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    pub script: &'a Script,
    pub position: usize,
    nesting: u16,
    /// The height of what the innermost [`Tokens::nested`] has built so far.
    height: u16,
}

impl<'a> Tokens<'a> {
    fn token(self) -> Option<&'a Token> {
        self.script.tokens.get(self.position)
    }

    pub fn peek(self) -> TokenKind {
        self.token().map_or(TokenKind::End, |token| token.kind)
    }

    pub fn keyword(self) -> Option<Keyword> {
        if let TokenKind::Keyword(keyword) = self.peek() {
            Some(keyword)
        } else {
            None
        }
    }

    pub fn symbol(self) -> Option<Symbol> {
        if let TokenKind::Symbol(symbol) = self.peek() {
            Some(symbol)
        } else {
            None
        }
    }

    /// Looks at the next token, leaving no trace in error messages.
    pub fn is(self, kind: impl Into<TokenKind>) -> bool {
        self.peek() == kind.into()
    }

    /// Whether the last token read was `kind`.
    pub fn follows(self, kind: impl Into<TokenKind>) -> bool {
        self.position
            .checked_sub(1)
            .is_some_and(|position| Self { position, ..self }.is(kind))
    }

    /// Whether no space parts the next token from the one before.
    pub fn is_attached(self) -> bool {
        self.token()
            .is_some_and(|token| token.range.start == self.consumed())
    }

    pub fn skip(self, count: usize) -> Self {
        Self {
            position: self.position + count,
            ..self
        }
    }

    pub fn advance(self) -> Self {
        self.skip(1)
    }

    /// Steps over the next token if it is `kind`, and otherwise notes that it could have been.
    pub fn eat(self, kind: impl Into<TokenKind>) -> Option<Self> {
        let kind = kind.into();
        if self.peek() == kind {
            return Some(self.advance());
        }
        self.note(Expected::Token(kind));
        None
    }

    /// Steps over the next token if it is `kind`, leaving no trace in error messages.
    pub fn past(self, kind: impl Into<TokenKind>) -> Self {
        self.skip(usize::from(self.is(kind)))
    }

    pub fn text(self) -> &'a str {
        self.token()
            .map_or("", |token| &self.script.source.text[token.range.clone()])
    }

    /// The next token, or the point after the last one.
    pub fn span(self) -> Span {
        let range = self.token().map_or_else(
            || self.consumed()..self.consumed(),
            |token| token.range.clone(),
        );
        Span::new(&self.script.source, range)
    }

    /// Everything read since `start`.
    pub fn since(self, start: Self) -> Span {
        let from = start.token().map_or(usize::MAX, |token| token.range.start);
        Span::new(&self.script.source, from..self.consumed())
    }

    /// Where the last token read ends.
    fn consumed(self) -> usize {
        let tokens = &self.script.tokens;
        tokens[..self.position.min(tokens.len())]
            .last()
            .map_or(0, |token| token.range.end)
    }

    pub fn note(self, expected: Expected) {
        self.script
            .failure
            .borrow_mut()
            .note(self.position, expected);
    }

    /// Fails for want of `category`, such as "an expression".
    pub fn expected<T>(self, category: &'static str) -> Parsed<'a, T> {
        self.note(Expected::Category(category));
        Err(nom::Err::Error(Fault::Mismatch))
    }

    /// Ends the parse with `error`, which points at the next token unless it has a place.
    pub fn refuse(self, error: Diagnostic) -> nom::Err<Fault> {
        error.at(&self.span()).into()
    }

    /// Runs `parser` one level deeper. Every cycle of the grammar passes through here.
    pub fn nested<T>(self, parser: impl FnOnce(Self) -> Parsed<'a, T>) -> Parsed<'a, T> {
        const STACK_MARGIN: usize = 256 << 10;
        const STACK_STEP: usize = 4 << 20;
        if self.nesting >= MAX_NESTING {
            let error = Diagnostic::invalid(format!(
                "this is nested more than {MAX_NESTING} levels deep"
            ));
            return Err(self.refuse(error.hint("name the inner parts: `$part = ...;`")));
        }
        let inner = Self {
            nesting: self.nesting + 1,
            height: 0,
            ..self
        };
        let (rest, tree) = stacker::maybe_grow(STACK_MARGIN, STACK_STEP, || parser(inner))?;
        let height = rest.taller()?.height.max(self.height);
        Ok((
            Self {
                position: rest.position,
                height,
                ..self
            },
            tree,
        ))
    }

    /// Accounts for a node put on top of what has been built.
    pub fn taller(self) -> Result<Self, nom::Err<Fault>> {
        if self.height >= MAX_HEIGHT {
            let error = Diagnostic::invalid(format!(
                "this chain of operations is more than {MAX_HEIGHT} levels deep"
            ));
            return Err(self.refuse(error.hint("group its parts in parentheses, or use a list")));
        }
        Ok(Self {
            height: self.height + 1,
            ..self
        })
    }

    pub fn expect(self, kind: impl Into<TokenKind>) -> Result<Self, nom::Err<Fault>> {
        self.eat(kind).ok_or(nom::Err::Error(Fault::Mismatch))
    }
}

/// Makes each keyword and symbol a parser of itself, as in `preceded((Order, By), keys)`.
macro_rules! token_parser {
    ($token:ty) => {
        impl<'a> Parser<Tokens<'a>> for $token {
            type Output = ();
            type Error = Fault;

            fn process<M: OutputMode>(
                &mut self,
                input: Tokens<'a>,
            ) -> PResult<M, Tokens<'a>, (), Fault> {
                (|input: Tokens<'a>| Ok((input.expect(*self)?, ()))).process::<M>(input)
            }
        }
    };
}

token_parser!(Keyword);
token_parser!(Symbol);
