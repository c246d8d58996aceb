//! The statements on stored functions, as ClickHouse spells them.

use nom::Parser;

use super::combinators::{any_in_parens, clause, flag};
use super::expr::expr;
use super::input::{Parsed, Tokens};
use super::names::name;
use crate::syntax::ast::{CreateFunction, IfTaken, StatementKind};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S};

/// Whether the CREATE or DROP here is about a function.
pub(super) fn is_on_function(input: Tokens<'_>) -> bool {
    let object = input.advance();
    let could_be_table = object.skip(2).is(K::Table);
    object.is(K::Function) || (input.is(K::Create) && object.is(K::Or) && !could_be_table)
}

/// What follows CREATE.
pub(super) fn create_function(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (rest, (replace, ())) = (clause(K::Or, K::Replace), K::Function).parse(input)?;
    let (rest, skip) = flag((K::If, K::Not, K::Exists)).parse(rest)?;
    let if_taken = match (replace.is_some(), skip) {
        (false, false) => IfTaken::Fail,
        (true, false) => IfTaken::Replace,
        (false, true) => IfTaken::Skip,
        (true, true) => {
            let error = Diagnostic::invalid("OR REPLACE and IF NOT EXISTS exclude each other");
            return Err(error.at(&rest.since(input)).into());
        }
    };
    let (rest, (function, ())) = (name, K::As).parse(rest)?;
    let (rest, parameters) = match rest.eat(S::OpenParen) {
        Some(_) => any_in_parens(name).parse(rest)?,
        None => name.map(|only| vec![only]).parse(rest)?,
    };
    let mut seen = std::collections::HashSet::new();
    if let Some(again) = parameters.iter().find(|name| !seen.insert(&name.text)) {
        let error = Diagnostic::invalid(format!("the parameter `{again}` is named twice"));
        return Err(error.at(&again.span).into());
    }
    let (rest, body) = expr(rest.expect(S::Arrow)?)?;
    let create = CreateFunction {
        name: function,
        if_taken,
        parameters,
        body,
    };
    Ok((rest, StatementKind::CreateFunction(Box::new(create))))
}

/// What follows DROP FUNCTION.
pub(super) fn drop_function(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let (rest, (if_exists, name)) = (flag((K::If, K::Exists)), name).parse(input)?;
    Ok((rest, StatementKind::DropFunction { name, if_exists }))
}
