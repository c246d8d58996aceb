//! Tests of the syntax module, and the helpers they share.

mod ebnf;
mod errors;
mod grammar;
mod limits;
mod literals;
mod trees;

use super::ast::{Expr, Statement, StatementKind};
use super::{Colour, Diagnostic, Result, Source, parse_script};

fn parse(text: &str) -> Result<Vec<Statement>> {
    parse_script(Source::new("test.yql", text))
}

#[track_caller]
fn statement(text: &str) -> StatementKind {
    match parse(text) {
        Ok(mut statements) => statements.remove(0).kind,
        Err(error) => panic!("{}", error.render(Colour::Never)),
    }
}

#[track_caller]
fn expr(text: &str) -> Expr {
    bound_value(&format!("$x = {text};"))
}

#[track_caller]
fn bound_value(script: &str) -> Expr {
    let StatementKind::Bind(binding) = statement(script) else {
        panic!("not a binding: {script}")
    };
    Expr::clone(&binding.value)
}

#[track_caller]
fn error(text: &str) -> Diagnostic {
    parse(text)
        .err()
        .unwrap_or_else(|| panic!("parsed: {text}"))
}
