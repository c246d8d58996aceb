//! Turns YQL text into a syntax tree, and reports errors against that text.
//!
//! The lexer cuts the text into tokens and nom parsers run over those. `grammar/yql.ebnf` describes
//! the same language, and a test keeps the two in step. This module depends on nothing else in the
//! crate: type and function names stay names here.

pub mod ast;
mod diagnostic;
mod file;
mod keyword;
mod lexer;
mod literal;
mod parser;
mod render;
mod span;
#[cfg(test)]
mod tests;
mod token;

pub use diagnostic::{Diagnostic, Kind, Result, nearest};
pub use keyword::Keyword;
pub use lexer::{is_ansi, tokenize};
pub use parser::{MAX_HEIGHT, MAX_NESTING, is_complete, parse_script, parse_type};
pub use render::Colour;
pub use span::{Name, Source, Span};
pub use token::{Symbol, Token, TokenKind};
