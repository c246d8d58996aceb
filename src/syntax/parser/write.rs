//! The statements that change tables: INSERT, CREATE TABLE and DROP TABLE.

use nom::Parser;
use nom::sequence::preceded;

use super::combinators::{clause, commas, some_in_parens};
use super::expr::expr;
use super::failure::Fault;
use super::input::{Parsed, Tokens};
use super::names::{identifier_expr, is_name, name};
use super::query::{descending, query, starts_query};
use super::table::{hints, table_name};
use super::types::{not_null, type_expr};
use crate::syntax::ast::{
    ColumnDefinition, CreateEngineTable, CreateTable, EngineKind, Expr, Insert, SortKey,
    StatementKind,
};
use crate::syntax::{Diagnostic, Keyword as K, Symbol as S, TokenKind};

/// What follows INSERT.
pub(super) fn insert(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    if input.is(K::Or) {
        return Err(input.refuse(Diagnostic::unsupported("INSERT OR ...")));
    }
    let (rest, (table, hints)) = preceded(K::Into, (table_name, hints)).parse(input)?;
    // The parenthesis may also open the query.
    let first = rest.advance();
    let has_columns = rest.is(S::OpenParen)
        && is_name(first)
        && (!starts_query(first)
            || matches!(first.advance().symbol(), Some(S::Comma | S::CloseParen)));
    let (rest, columns) = if has_columns {
        some_in_parens(name).parse(rest)?
    } else {
        (rest, Vec::new())
    };
    let (rest, query) = query(rest)?;
    Ok((
        rest,
        StatementKind::Insert(Box::new(Insert {
            table,
            hints,
            columns,
            query,
        })),
    ))
}

/// `DROP TABLE [IF EXISTS] name`.
pub(super) fn drop_table(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let rest = past_table_keyword(input)?;
    let (rest, (if_exists, table)) = (clause(K::If, K::Exists), table_name).parse(rest)?;
    Ok((
        rest,
        StatementKind::DropTable {
            table,
            if_exists: if_exists.is_some(),
        },
    ))
}

pub(super) fn create_table(input: Tokens<'_>) -> Parsed<'_, StatementKind> {
    let rest = past_table_keyword(input)?;
    let (rest, (condition, table)) =
        (clause(K::If, (K::Not, K::Exists)), table_name).parse(rest)?;
    if let Some((closing, engine)) = engine_after(rest) {
        let structure = closing.since(rest.advance()).text().to_owned();
        let (rest, (kind, arguments)) = engine_clause(engine)?;
        let create = CreateEngineTable {
            table,
            if_not_exists: condition.is_some(),
            structure,
            kind,
            arguments,
        };
        return Ok((rest, StatementKind::CreateEngineTable(Box::new(create))));
    }
    let has_entries = rest.eat(S::OpenParen).is_some();
    let (rest, entries) = if has_entries {
        some_in_parens(entry).parse(rest)?
    } else {
        (rest, Vec::new())
    };
    if rest.is(K::With) || rest.is(K::Partition) {
        return Err(unsupported_option(rest));
    }
    let (mut columns, mut key) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Column(column) => columns.push(column),
            Entry::Key(keys) if key.is_empty() => key = keys,
            Entry::Key(_) => {
                return Err(Diagnostic::invalid("a table has one key")
                    .at(&rest.since(input))
                    .into());
            }
        }
    }
    if !columns.is_empty() && rest.is(K::As) {
        return Err(rest.refuse(Diagnostic::invalid(
            "CREATE TABLE takes either columns or a query, not both",
        )));
    }
    let (rest, query) = if columns.is_empty() {
        preceded(K::As, query).map(Some).parse(rest)?
    } else {
        (rest, None)
    };
    let create = CreateTable {
        table,
        if_not_exists: condition.is_some(),
        columns,
        key,
        query,
    };
    Ok((rest, StatementKind::CreateTable(Box::new(create))))
}

/// If parentheses and then ENGINE come next, the closing one and what follows ENGINE.
fn engine_after(input: Tokens<'_>) -> Option<(Tokens<'_>, Tokens<'_>)> {
    let (mut rest, mut depth) = (input.is(S::OpenParen).then(|| input.advance())?, 1);
    loop {
        match rest.peek() {
            TokenKind::Symbol(S::OpenParen) => depth += 1,
            TokenKind::Symbol(S::CloseParen) if depth == 1 => {
                return rest.advance().is(K::Engine).then(|| (rest, rest.skip(2)));
            }
            TokenKind::Symbol(S::CloseParen) => depth -= 1,
            TokenKind::End => return None,
            _ => {}
        }
        rest = rest.advance();
    }
}

fn engine_clause(input: Tokens<'_>) -> Parsed<'_, (EngineKind, Vec<Expr>)> {
    let input = input.past(S::Equal);
    let kind = match input.keyword() {
        Some(K::Executable) => EngineKind::Executable,
        Some(K::ExecutablePool) => EngineKind::ExecutablePool,
        _ if is_name(input) => {
            return Err(input.refuse(Diagnostic::unsupported(format!(
                "the engine {}",
                input.text()
            ))));
        }
        _ => return input.expected("Executable or ExecutablePool"),
    };
    let (rest, (mut arguments, settings)) =
        (some_in_parens(expr), clause(K::Settings, commas(expr))).parse(input.advance())?;
    arguments.extend(settings.into_iter().flatten());
    Ok((rest, (kind, arguments)))
}

/// Steps over CREATE TABLE or DROP TABLE, and refuses every other kind of object.
fn past_table_keyword(input: Tokens<'_>) -> Result<Tokens<'_>, nom::Err<Fault>> {
    let object = input.advance();
    if object.is(K::Table) || !matches!(object.peek(), TokenKind::Word | TokenKind::Keyword(_)) {
        return object.expect(K::Table);
    }
    let (verb, noun) = (input.text().to_uppercase(), object.text().to_uppercase());
    let error = Diagnostic::unsupported(format!("{verb} {noun}")).suggest(&noun, ["TABLE"]);
    Err(error.at(&object.advance().since(input)).into())
}

enum Entry {
    Column(ColumnDefinition),
    Key(Vec<SortKey>),
}

fn entry(input: Tokens<'_>) -> Parsed<'_, Entry> {
    let ascending = |name| SortKey {
        expr: identifier_expr(name),
        descending: false,
    };
    match input.keyword().zip(input.advance().keyword()) {
        Some((K::Primary, K::Key)) => some_in_parens(name.map(ascending))
            .map(Entry::Key)
            .parse(input.skip(2)),
        Some((K::Order, K::By)) => {
            let key = (name, descending).map(|(name, descending)| SortKey {
                descending,
                ..ascending(name)
            });
            some_in_parens(key).map(Entry::Key).parse(input.skip(2))
        }
        Some((K::Partition, K::By)) => Err(unsupported_option(input)),
        _ => column.map(Entry::Column).parse(input),
    }
}

fn column(input: Tokens<'_>) -> Parsed<'_, ColumnDefinition> {
    let (rest, (name, ty, not_null)) = (name, type_expr, not_null).parse(input)?;
    if rest.is(K::Default) || rest.is(K::Family) {
        return Err(unsupported_option(rest));
    }
    // `index Int32` is a column, but `INDEX name GLOBAL ...` and `FAMILY name (...)` go on.
    if (input.is(K::Index) || input.is(K::Family)) && (is_name(rest) || rest.is(S::OpenParen)) {
        return Err(unsupported_option(input));
    }
    Ok((rest, ColumnDefinition { name, ty, not_null }))
}

fn unsupported_option(input: Tokens<'_>) -> nom::Err<Fault> {
    input.refuse(Diagnostic::unsupported(format!(
        "{} in CREATE TABLE",
        input.text().to_uppercase()
    )))
}
