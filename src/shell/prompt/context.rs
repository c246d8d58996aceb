//! Works out from its tokens what an unfinished statement names, and what the cursor is in.

use std::ops::Range;

use crate::syntax::{Keyword as K, Symbol as S, Token, TokenKind, is_complete, tokenize};

/// What may stand at the cursor.
#[derive(Debug, PartialEq)]
pub enum Wanted {
    /// Inside a string or a comment.
    Nothing,
    Table,
    /// A path after an opening quote, such as the folder of RANGE.
    QuotedPath(char),
    TemporaryTable,
    Variable,
    /// After `alias.`.
    ColumnOf(String),
    QuotedColumn,
    /// A column, function or keyword.
    Word,
}

/// What follows a FROM or JOIN, as written.
#[derive(Debug, PartialEq)]
pub struct Input {
    pub text: String,
    pub alias: String,
}

pub struct Context<'a> {
    pub wanted: Wanted,
    /// Where the text to be replaced starts. It ends at the cursor.
    pub start: usize,
    /// The whole statements before this one.
    pub earlier: &'a str,
    pub inputs: Vec<Input>,
}

impl<'a> Context<'a> {
    pub fn at(text: &'a str, cursor: usize) -> Self {
        let before = tokenize(&text[..cursor]);
        let (wanted, start) = wanted(&text[..cursor], &before);
        let ends = before
            .iter()
            .filter(|token| token.kind == S::Semicolon.into());
        let end = ends
            .map(|token| token.range.end)
            .rfind(|&end| is_complete(&text[..end]));
        let earlier = &text[..end.unwrap_or(0)];
        // What is being typed may be an open quote, which would swallow the rest.
        let typed = start - usize::from(wanted == Wanted::QuotedColumn);
        let rest = format!(
            "{} {}",
            &text[earlier.len()..typed.max(earlier.len())],
            &text[cursor..]
        );
        Self {
            wanted,
            start,
            earlier,
            inputs: inputs(&rest),
        }
    }
}

fn wanted(text: &str, tokens: &[Token]) -> (Wanted, usize) {
    let is_in_path = |c: char| c.is_alphanumeric() || "_/.-".contains(c);
    let start_of = |test: &dyn Fn(char) -> bool| text.trim_end_matches(test).len();
    let before = |start: usize| &tokens[..tokens.partition_point(|token| token.range.end <= start)];
    if let Some(last) = tokens.last().filter(|last| last.range.end == text.len()) {
        let (start, quote) = (last.range.start, text[last.range.start..].chars().next());
        match (last.kind, quote) {
            (TokenKind::Unterminated, Some(quote @ ('`' | '"' | '\'')))
                if takes_path(text, before(start)) =>
            {
                return (Wanted::QuotedPath(quote), start + 1);
            }
            (TokenKind::Unterminated, Some('`')) => return (Wanted::QuotedColumn, start + 1),
            (TokenKind::Unterminated | TokenKind::Comment, _) => {
                return (Wanted::Nothing, text.len());
            }
            _ => {}
        }
    }
    let path = start_of(&is_in_path);
    if takes_table(before(path)) {
        return (Wanted::Table, path);
    }
    let start = start_of(&|c| c.is_alphanumeric() || c == '_' || c == ':');
    let start = match text[start..].split_once(':') {
        Some((key, rest)) if !rest.starts_with(':') && !rest.is_empty() => start + key.len() + 1,
        _ => start,
    };
    let wanted = match (text[..start].chars().next_back(), before(start)) {
        (Some('$'), _) => Wanted::Variable,
        (Some('@'), _) => Wanted::TemporaryTable,
        (Some('.'), [.., alias, _]) => {
            Wanted::ColumnOf(text[alias.range.clone()].trim_matches('`').into())
        }
        _ => Wanted::Word,
    };
    (wanted, start)
}

fn takes_table(before: &[Token]) -> bool {
    let kind = before.last().map(|last| last.kind);
    matches!(
        kind,
        Some(TokenKind::Keyword(
            K::From | K::Join | K::Into | K::Table | K::Any | K::Summarize | K::Process | K::Reduce
        ))
    )
}

/// Whether a table is next, or an argument of a table function.
fn takes_path(text: &str, before: &[Token]) -> bool {
    let open = before
        .iter()
        .rposition(|token| matches!(token.kind, TokenKind::Symbol(S::OpenParen | S::CloseParen)));
    let is_argument = |open: usize| {
        let name = open
            .checked_sub(1)
            .map(|name| &text[before[name].range.clone()]);
        before[open].kind == S::OpenParen.into()
            && name.is_some_and(|name| name != "(")
            && takes_table(&before[..open - 1])
    };
    takes_table(before) || open.is_some_and(is_argument)
}

fn inputs(text: &str) -> Vec<Input> {
    let mut tokens = tokenize(text);
    tokens.retain(|token| token.kind != TokenKind::Comment);
    let starts = tokens.iter().enumerate().filter(|(_, token)| {
        matches!(
            token.kind,
            TokenKind::Keyword(K::From | K::Join | K::Process | K::Reduce)
        )
    });
    let input = |(index, _)| {
        let mut rest: &[Token] = &tokens[index + 1..];
        skip(&mut rest, K::Any);
        let range = relation(&mut rest)?;
        skip(&mut rest, K::As);
        let alias = rest
            .first()
            .filter(|next| matches!(next.kind, TokenKind::Word | TokenKind::QuotedName));
        let alias =
            text[alias.map_or(range.clone(), |alias| alias.range.clone())].trim_matches('`');
        Some(Input {
            text: text[range].into(),
            alias: alias.into(),
        })
    };
    starts.filter_map(input).collect()
}

/// Passes over a table's name, a table function's call or a subquery, and gives its bytes.
fn relation(rest: &mut &[Token]) -> Option<Range<usize>> {
    let all = *rest;
    if rest.first()?.kind != S::OpenParen.into() {
        loop {
            skip(rest, S::At);
            rest.split_off_first()?;
            if !skip(rest, S::Dot) {
                break;
            }
        }
    }
    let mut depth = usize::from(skip(rest, S::OpenParen));
    while depth > 0 {
        match rest.split_off_first()?.kind {
            TokenKind::Symbol(S::OpenParen) => depth += 1,
            TokenKind::Symbol(S::CloseParen) => depth -= 1,
            _ => {}
        }
    }
    Some(all[0].range.start..all[all.len() - rest.len() - 1].range.end)
}

fn skip(rest: &mut &[Token], kind: impl Into<TokenKind>) -> bool {
    let is_next = rest.first().map(|next| next.kind) == Some(kind.into());
    *rest = &rest[usize::from(is_next)..];
    is_next
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` is the cursor.
    fn wanted_in(marked: &str) -> (Wanted, String, Vec<String>) {
        let (text, cursor) = (marked.replace('|', ""), marked.find('|').unwrap());
        let context = Context::at(&text, cursor);
        let inputs = context
            .inputs
            .iter()
            .map(|input| format!("{} {}", input.text, input.alias));
        (
            context.wanted,
            text[context.start..cursor].into(),
            inputs.collect(),
        )
    }

    #[test]
    fn the_cursor_decides_what_is_wanted() {
        for (marked, wanted, typed) in [
            ("SELECT * FROM lo|", Wanted::Table, "lo"),
            (
                "SELECT * FROM `logs/2026-|",
                Wanted::QuotedPath('`'),
                "logs/2026-",
            ),
            ("SELECT * FROM RANGE(\"lo|", Wanted::QuotedPath('"'), "lo"),
            ("SELECT * FROM t WHERE f('lo|", Wanted::Nothing, ""),
            ("SELECT String::Sp|", Wanted::Word, "String::Sp"),
            (
                "SELECT a.na| FROM t AS a",
                Wanted::ColumnOf("a".into()),
                "na",
            ),
            ("SELECT $n|", Wanted::Variable, "n"),
            ("SELECT * FROM @|", Wanted::TemporaryTable, ""),
        ] {
            let found = wanted_in(marked);
            assert_eq!((found.0, &*found.1), (wanted, typed), "{marked}");
        }
    }

    #[test]
    fn inputs_are_found_after_the_cursor() {
        let found =
            wanted_in("SELECT 1 FROM old; SELECT `a| FROM c.RANGE(`d`) AS r JOIN ANY t USING (k)");
        assert_eq!(found.2, ["c.RANGE(`d`) r", "t t"]);
    }
}
