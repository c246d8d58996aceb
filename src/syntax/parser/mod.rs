//! nom parsers over tokens, one file for each part of the language.
//!
//! Every parser chooses its branch from the next few tokens and never reads a bracket twice, so
//! parsing takes linear time on any input.

mod call;
mod combinators;
mod expr;
mod failure;
mod from;
mod function;
mod input;
mod json;
mod names;
mod operand;
mod process;
mod query;
mod select;
mod statement;
mod table;
mod types;
mod write;

use std::sync::Arc;

use nom::Parser;
use nom::sequence::terminated;

pub use input::{MAX_HEIGHT, MAX_NESTING};

use super::lexer::{Dialect, directives};
use super::{Diagnostic, Result, Source, Span, Symbol, TokenKind, ast};
use failure::Fault;
use input::{Parsed, Script, Tokens};

/// Parses a whole script.
pub fn parse_script(source: Arc<Source>) -> Result<Vec<ast::Statement>> {
    let script = Script::new(source)?;
    refuse_other_syntax(&script.source)?;
    finish(&script, statement::script(script.start()))
}

/// Parses a type on its own, such as `Struct<'a':List<Int32>?>`.
pub fn parse_type(source: Arc<Source>) -> Result<ast::TypeExpr> {
    let script = Script::new(source)?;
    finish(
        &script,
        terminated(types::type_expr, end).parse(script.start()),
    )
}

/// Tells the prompt to run `text` now: it ends with a `;` that closes a statement, holds nothing
/// but comments, or has an error that no further text could cure.
pub fn is_complete(text: &str) -> bool {
    let Ok(script) = Script::new(Source::new("", text)) else {
        return true;
    };
    match statement::script(script.start()) {
        Ok(_) => match script.tokens.last() {
            Some(last) => last.kind == TokenKind::Symbol(Symbol::Semicolon),
            // A directive must stay with the statement that it applies to.
            None => script.dialect == Dialect::Native,
        },
        Err(error) => match Fault::from(error) {
            Fault::Mismatch => !matches!(
                script.farthest().peek(),
                TokenKind::End | TokenKind::Unterminated
            ),
            Fault::Refused(_) => true,
        },
    }
}

fn end(input: Tokens<'_>) -> Parsed<'_, ()> {
    if input.peek() == TokenKind::End {
        Ok((input, ()))
    } else {
        input.expected("nothing more")
    }
}

fn finish<T>(script: &Script, outcome: Parsed<'_, T>) -> Result<T> {
    outcome
        .map(|(_, tree)| tree)
        .map_err(|error| match Fault::from(error) {
            Fault::Mismatch => failure::explain(script),
            Fault::Refused(diagnostic) => diagnostic,
        })
}

fn refuse_other_syntax(source: &Arc<Source>) -> Result<()> {
    let Some(directive) =
        directives(&source.text).find(|name| matches!(*name, "syntax_pg" | "syntax_v0"))
    else {
        return Ok(());
    };
    let start = source.text.find(directive).unwrap_or_default();
    let span = Span::new(source, start..start + directive.len());
    Err(Diagnostic::unsupported(format!("`--!{directive}`")).at(&span))
}
