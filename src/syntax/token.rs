//! The pieces that the lexer cuts a text into.

use std::ops::Range;

use super::Keyword;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    /// Bytes of the text.
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Also where the word is only a name, as `key` often is.
    Keyword(Keyword),
    Word,
    QuotedName,
    /// `$name`.
    Variable,
    /// Digits with whatever letters follow them.
    Number,
    String,
    Symbol(Symbol),
    Comment,
    /// A string, quoted name or comment that runs to the end of the text.
    Unterminated,
    /// A character that starts no token.
    Stray,
    /// What the parser sees past the last token. The lexer never gives it.
    End,
}

macro_rules! symbols {
    ($($name:ident $text:literal,)*) => {
        /// Punctuation. `>` and `?` always stand alone, because they also end types: the parser
        /// reads `>=`, `>>`, `>>|` and `??` from their parts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Symbol {
            $($name,)*
        }

        impl Symbol {
            /// Each symbol comes before those that are a prefix of it.
            pub const ALL: &[Symbol] = &[$(Self::$name,)*];

            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

symbols! {
    Comma ",", OpenParen "(", CloseParen ")", Dot ".", Semicolon ";",
    OpenBracket "[", CloseBracket "]", OpenBrace "{", CloseBrace "}",
    DoubleColon "::", Colon ":", DoubleEqual "==", Equal "=", BangEqual "!=",
    OpenStruct "<|", LessGreater "<>", LessEqual "<=", ShiftLeft "<<", Less "<", Greater ">",
    RotateLeft "|<<", CloseStruct "|>", DoublePipe "||", Pipe "|",
    Arrow "->", Minus "-", Plus "+", Star "*", Slash "/", Percent "%",
    Ampersand "&", Caret "^", Tilde "~", Question "?", At "@",
}

impl From<Keyword> for TokenKind {
    fn from(keyword: Keyword) -> Self {
        Self::Keyword(keyword)
    }
}

impl From<Symbol> for TokenKind {
    fn from(symbol: Symbol) -> Self {
        Self::Symbol(symbol)
    }
}
