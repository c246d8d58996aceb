//! Turns YQL text into a syntax tree, and reports errors against that text.
//!
//! This module depends on nothing else in the crate: type and function names stay names here.

pub mod ast;
mod diagnostic;
mod render;
mod span;

use std::sync::Arc;

pub use diagnostic::{Diagnostic, Kind, Result};
pub use render::Colour;
pub use span::{Name, Source, Span};

/// Parses a whole script.
pub fn parse_script(_source: Arc<Source>) -> Result<Vec<ast::Statement>> {
    Err(Diagnostic::unsupported("parsing a script"))
}

/// Parses a type on its own, such as `Struct<'a':List<Int32>?>`.
pub fn parse_type(_source: Arc<Source>) -> Result<ast::TypeExpr> {
    Err(Diagnostic::unsupported("parsing a type"))
}

/// Tells the prompt whether to run `text` or to wait for another line.
pub fn is_complete(text: &str) -> bool {
    text.trim_end().ends_with(';')
}
