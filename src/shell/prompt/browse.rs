//! Lists and draws the tree, and describes tables, names and functions.

use std::fmt::Write;

use indicatif::{BinaryBytes, HumanCount};
use unicode_width::UnicodeWidthStr;

use super::complete::as_name;
use crate::formats::Note;
use crate::formats::display::escape_controls;
use crate::functions::registry;
use crate::script::{Browser, Session, Size};
use crate::storage::{EntryKind, TablePath};
use crate::syntax::Kind;
use crate::{Result, interrupt};

/// The tree shows this many entries at each end of a long folder.
const ENTRIES_PER_END: usize = 5;
const DEEPEST_FOLDER: usize = 8;

pub fn tables(session: &Session, folder: &str) -> Result<String> {
    let folder = TablePath::parse(folder)?;
    let mut lines = Vec::new();
    session.browse(|tree| {
        for entry in tree.list(&folder)? {
            lines.extend(line(tree, "", &folder.join(&entry.name), entry.kind)?);
        }
        Ok(())
    })?;
    if folder.as_str().is_empty() {
        let temporary = session.temporary_tables().into_iter();
        lines.extend(temporary.map(|(name, rows)| {
            (
                format!("@{name}"),
                format!("{:>14} rows", HumanCount(rows).to_string()),
            )
        }));
    }
    Ok(aligned(lines, "There are no tables here."))
}

pub fn tree(session: &Session, folder: &str) -> Result<String> {
    let mut lines = Vec::new();
    session.browse(|tree| branches(tree, &TablePath::parse(folder)?, "", &mut lines))?;
    Ok(aligned(lines, "There are no tables here."))
}

fn branches(
    tree: &Browser,
    folder: &TablePath,
    indent: &str,
    lines: &mut Vec<(String, String)>,
) -> Result<()> {
    let mut entries = tree.list(folder)?;
    entries.retain(|entry| entry.kind != EntryKind::File);
    let hidden = match entries.len() > 3 * ENTRIES_PER_END {
        true => ENTRIES_PER_END..entries.len() - ENTRIES_PER_END,
        false => 0..0,
    };
    for (index, entry) in entries.iter().enumerate() {
        if hidden.contains(&index) {
            if index == hidden.start {
                lines.push((
                    format!("{indent}├── … {} more", hidden.len()),
                    String::new(),
                ));
            }
            continue;
        }
        let (branch, below) = if index + 1 == entries.len() {
            ("└── ", "    ")
        } else {
            ("├── ", "│   ")
        };
        let path = folder.join(&entry.name);
        lines.extend(line(tree, &format!("{indent}{branch}"), &path, entry.kind)?);
        if entry.kind == EntryKind::Folder && indent.width() < 4 * DEEPEST_FOLDER {
            match branches(tree, &path, &format!("{indent}{below}"), lines) {
                Err(error) if error.kind() == Kind::Cancelled => return Err(error),
                Err(error) => lines.push((format!("{indent}{below}"), error.message().into())),
                Ok(()) => {}
            }
        }
    }
    Ok(())
}

/// A table that cannot be read says why, and does not end the listing.
fn line(
    tree: &Browser,
    indent: &str,
    path: &TablePath,
    kind: EntryKind,
) -> Result<Option<(String, String)>> {
    let name = format!("{indent}{}", path.name());
    let line = match kind {
        EntryKind::File => None,
        EntryKind::Folder => Some((name + "/", String::new())),
        EntryKind::Table => Some((
            name,
            tree.size(path)
                .map_or_else(|error| error.message().into(), size),
        )),
    };
    interrupt::check().map(|()| line)
}

fn size(
    Size {
        rows,
        is_estimate,
        bytes,
    }: Size,
) -> String {
    let rows = format!("{}{}", if is_estimate { "~" } else { "" }, HumanCount(rows));
    format!("{rows:>14} rows  {:>10}", BinaryBytes(bytes).to_string())
}

/// Takes a bare path, or whatever can follow FROM.
pub fn describe(session: &mut Session, table: &str) -> Result<String> {
    let is_path = !table.contains(['`', '(', '$', '@']) && !table.to_uppercase().contains(" WITH ");
    let is_path = is_path && !table.starts_with("system.");
    let description = session.describe(&if is_path {
        as_name(table)
    } else {
        table.into()
    })?;
    let columns = description.columns.iter();
    let lines = columns.map(|column| (column.name.to_string(), column.ty.to_string()));
    let mut text = aligned(lines.collect(), "It has no columns.");
    if is_path && let Ok(found) = session.browse(|tree| tree.size(&TablePath::parse(table)?)) {
        _ = writeln!(
            text,
            "\n{}",
            size(found)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .replace("rows", "rows,")
        );
    }
    for note in &description.notes {
        let note = match note {
            Note::Fact(fact) => fact.clone(),
            Note::Doubt(_, doubt) => [&[doubt.message().to_owned()], doubt.hints()]
                .concat()
                .join("; "),
        };
        _ = writeln!(text, "- {}", escape_controls(&note));
    }
    Ok(text)
}

pub fn names(session: &Session) -> String {
    const SHOWN: usize = 60;
    let named = |(name, definition): (String, Option<String>)| {
        let words: Vec<_> = definition
            .iter()
            .flat_map(|text| text.split_whitespace())
            .collect();
        let text = words.join(" ");
        let kept = &text[..text.floor_char_boundary(SHOWN)];
        (
            format!("${name}"),
            format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" }),
        )
    };
    let temporary = |(name, rows)| {
        (
            format!("@{name}"),
            crate::formats::output::count_of(rows, "row"),
        )
    };
    let lines = session.names().into_iter().map(named);
    let lines = lines.chain(session.temporary_tables().into_iter().map(temporary));
    aligned(lines.collect(), "No $names or @tables are defined.")
}

/// Takes a function's name, or a module's.
pub fn function(session: &mut Session, name: &str) -> Result<String> {
    let mut text = String::new();
    if let Some(builtin) = registry::find(name) {
        for function in &builtin.overloads {
            _ = writeln!(
                text,
                "{}({})\n  {}",
                builtin.name,
                function.parameters(),
                function.help.trim()
            );
            for example in function.examples {
                _ = writeln!(
                    text,
                    "\n  SELECT {};\n  -- {}",
                    example.query, example.answer
                );
            }
        }
        return Ok(text);
    }
    if let Some(own) = session.user_functions().iter().find(|own| own.name == name) {
        let text = format!("{name}({})  {}", own.parameters, own.create_query);
        return Ok(escape_controls(text.trim_end()) + "\n");
    }
    let module = format!("{}::", name.trim_end_matches(':').to_lowercase());
    for function in
        registry::all().filter(|function| function.names[0].to_lowercase().starts_with(&module))
    {
        _ = writeln!(text, "{}({})", function.names[0], function.parameters());
    }
    if text.is_empty() {
        Err(registry::unknown(name))
    } else {
        Ok(text)
    }
}

pub fn aligned(lines: Vec<(String, String)>, if_none: &str) -> String {
    let lines: Vec<_> = lines
        .iter()
        .map(|(left, right)| (escape_controls(left), escape_controls(right)))
        .collect();
    let Some(width) = lines.iter().map(|(left, _)| left.width()).max() else {
        return format!("{if_none}\n");
    };
    let line = |(left, right): &(String, String)| {
        let line = format!("{left}{}  {right}", " ".repeat(width - left.width()));
        format!("{}\n", line.trim_end())
    };
    lines.iter().map(line).collect()
}
