//! What Tab offers.

use std::time::Duration;

use rustyline::completion::Pair;

use super::commands::COMMANDS;
use super::context::{Context, Input, Wanted};
use crate::formats::display::escape_controls;
use crate::functions::registry;
use crate::interrupt;
use crate::script::Session;
use crate::shell::process;
use crate::storage::{EntryKind, TablePath};
use crate::syntax::{Keyword, TokenKind, tokenize};

/// After this long, Tab makes do with what it has. An unoptimised build is many times slower.
const PATIENCE: Duration = Duration::from_millis(if cfg!(debug_assertions) { 30_000 } else { 400 });

/// Where the text to replace starts, and what may replace it.
pub fn candidates(session: &mut Session, text: &str, cursor: usize) -> (usize, Vec<Pair>) {
    let found = process::with_ticks(PATIENCE, interrupt::request, || {
        process::catch_panic(|| Ok(find(session, text, cursor)))
    });
    process::forget_interrupt();
    let (start, mut pairs) = found.unwrap_or_default();
    pairs.sort_by(|a, b| a.display.cmp(&b.display));
    pairs.dedup_by(|a, b| a.display == b.display);
    (start, pairs)
}

fn find(session: &mut Session, text: &str, cursor: usize) -> (usize, Vec<Pair>) {
    if text.starts_with('.') {
        return for_command(session, &text[..cursor]);
    }
    let context = Context::at(text, cursor);
    let typed = &text[context.start..cursor];
    let closing = |quote: char| match text[cursor..].starts_with(quote) {
        true => String::new(),
        false => quote.into(),
    };
    let mut columns = |is_meant: &dyn Fn(&&Input) -> bool| {
        let inputs = context.inputs.iter().filter(is_meant);
        let columns = inputs.filter_map(|input| session.glance(context.earlier, &input.text).ok());
        matching(
            typed,
            columns.flatten().map(|column| column.name.to_string()),
        )
    };
    let pairs = match &context.wanted {
        Wanted::Nothing => Vec::new(),
        Wanted::ColumnOf(alias) => spelled(columns(&|input| input.alias == *alias), as_name),
        Wanted::QuotedColumn => spelled(columns(&|_| true), |name| {
            escaped(name, '`') + &closing('`')
        }),
        Wanted::Word => {
            let mut pairs = spelled(columns(&|_| true), as_name);
            // A column is what is most often meant, and the other words are many.
            if pairs.is_empty() && !typed.is_empty() {
                pairs = spelled(words(session, typed), str::to_owned);
            }
            pairs
        }
        Wanted::Variable => {
            let tokens = tokenize(text).into_iter();
            let written = tokens
                .filter(|token| token.kind == TokenKind::Variable && token.range.end != cursor);
            let written = written.map(|token| text[token.range][1..].to_owned());
            let names = session.names().into_iter().map(|(name, _)| name);
            spelled(matching(typed, names.chain(written)), str::to_owned)
        }
        Wanted::TemporaryTable => {
            let names = session.temporary_tables().into_iter().map(|(name, _)| name);
            spelled(matching(typed, names), as_name)
        }
        &Wanted::QuotedPath(quote) => paths(session, typed, |path, kind| match kind {
            EntryKind::Table => escaped(path, quote) + &closing(quote),
            _ => escaped(path, quote),
        }),
        Wanted::Table => {
            let mut pairs = paths(session, typed, |path, kind| match kind {
                EntryKind::Table => as_name(path),
                _ => format!("`{}", escaped(path, '`')),
            });
            if pairs.is_empty() {
                let functions = crate::check::table_functions().map(|name| format!("{name}("));
                pairs = spelled(matching(typed, functions), str::to_owned);
            }
            pairs
        }
    };
    (context.start, pairs)
}

fn for_command(session: &mut Session, text: &str) -> (usize, Vec<Pair>) {
    let Some((command, typed)) = text.split_once(' ') else {
        let names = COMMANDS.iter().map(|command| format!(".{} ", command.name));
        return (0, spelled(matching(text, names), str::to_owned));
    };
    let pairs = match command {
        ".help" => spelled(matching(typed, function_names(session)), str::to_owned),
        ".format" => spelled(
            matching(typed, crate::shell::arguments::format_names()),
            str::to_owned,
        ),
        ".run" => {
            let files = rustyline::completion::FilenameCompleter::new();
            return files.complete_path(text, text.len()).unwrap_or_default();
        }
        _ => paths(session, typed, |path, _| path.to_owned()),
    };
    (command.len() + 1, pairs)
}

fn words(session: &mut Session, typed: &str) -> Vec<String> {
    let is_lower = typed.chars().all(char::is_lowercase);
    let keywords = Keyword::ALL.iter().map(|keyword| match is_lower {
        true => keyword.text().to_lowercase(),
        false => keyword.text().to_owned(),
    });
    // A module stands for all its functions until it has been typed.
    let functions = function_names(session)
        .into_iter()
        .map(|name| match name.split_once("::") {
            Some((module, _)) if !typed.contains("::") => format!("{module}::"),
            _ => name + "(",
        });
    matching(typed, keywords.chain(functions))
}

fn function_names(session: &mut Session) -> Vec<String> {
    let builtins = registry::all().flat_map(|function| function.names);
    let own = session
        .user_functions()
        .into_iter()
        .map(|function| function.name);
    builtins.map(|name| name.to_string()).chain(own).collect()
}

/// The tables and folders whose paths start with `typed`. A folder's ends with a slash.
fn paths(session: &Session, typed: &str, spell: impl Fn(&str, EntryKind) -> String) -> Vec<Pair> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = session.browse(|tree| tree.list(&TablePath::parse(folder)?));
    let entries = entries.unwrap_or_default().into_iter();
    let entries =
        entries.filter(|entry| entry.kind != EntryKind::File && entry.name.starts_with(start));
    let pair = |entry: crate::storage::Entry| {
        let name = entry.name
            + if entry.kind == EntryKind::Folder {
                "/"
            } else {
                ""
            };
        Pair {
            replacement: escape_controls(&spell(&format!("{folder}{name}"), entry.kind)),
            display: escape_controls(&name),
        }
    };
    entries.map(pair).collect()
}

/// Those that start with `typed`, or failing any, those that do in another case.
fn matching(typed: &str, names: impl IntoIterator<Item = String>) -> Vec<String> {
    let lower = typed.to_lowercase();
    let names = names
        .into_iter()
        .filter(|name| name.to_lowercase().starts_with(&lower));
    let (exact, others): (Vec<_>, _) = names.partition(|name| name.starts_with(typed));
    if exact.is_empty() { others } else { exact }
}

fn spelled(names: Vec<String>, spell: impl Fn(&str) -> String) -> Vec<Pair> {
    let pair = |name: String| Pair {
        replacement: spell(&name),
        display: escape_controls(&name),
    };
    names.into_iter().map(pair).collect()
}

/// A name as a script has to write it.
pub fn as_name(name: &str) -> String {
    match &tokenize(name)[..] {
        [only] if only.range.len() == name.len() && is_bare(only.kind) => name.into(),
        _ => format!("`{}`", escaped(name, '`')),
    }
}

fn is_bare(kind: TokenKind) -> bool {
    match kind {
        TokenKind::Keyword(keyword) => !keyword.is_reserved(),
        other => other == TokenKind::Word,
    }
}

fn escaped(text: &str, quote: char) -> String {
    escape_controls(
        &text
            .replace('\\', "\\\\")
            .replace(quote, &format!("\\{quote}")),
    )
}
