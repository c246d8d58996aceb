//! The interactive prompt.

use std::path::Path;

use anyhow::Context;
use rustyline::config::Behavior;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Config, Editor};

use super::printer::{self, Printer};
use super::process;
use crate::script::Session;
use crate::syntax::{self, Source};
use crate::{Diagnostic, Result};

const HISTORY_ENTRIES: usize = 10_000;

const HELP: &str = "\
End a statement with `;` to run it. Until then, Enter starts another line.
Each statement commits by itself; $names, actions and @tables last until you leave.

  SELECT * FROM FOLDER(\"\");              list the root
  SELECT * FROM `shop/orders` LIMIT 10;  read shop/orders.parquet, .csv, ...

  Up, Down, Ctrl-R    recall and search earlier statements
  Ctrl-C              drop what is typed, or cancel what is running
  exit, quit, Ctrl-D  leave";

/// Reads and runs statements until the user leaves. Only a broken terminal is an error.
pub fn run(session: &mut Session, printer: &mut Printer, config_dir: &Path) -> Result<()> {
    converse(session, printer, &config_dir.join("history"))
        .map_err(|error| Diagnostic::invalid(format!("{error:#}")))
}

fn converse(session: &mut Session, printer: &mut Printer, history: &Path) -> anyhow::Result<()> {
    let config = Config::builder()
        .max_history_size(HISTORY_ENTRIES)?
        // Keeps the prompt out of a redirected standard output.
        .behavior(Behavior::PreferTerm)
        .build();
    let mut editor = Editor::with_config(config).context("cannot open the terminal")?;
    editor.set_helper(Some(Statements));
    // There is none on the first run, and a lasting fault shows when it is saved.
    editor.load_history(history).ok();
    let mut history = Some(history);
    let version = env!("CARGO_PKG_VERSION");
    printer::say(&format!("yql {version}. Type `help` for help."));

    loop {
        let text = match editor.readline("yql> ") {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                printer::report(&Diagnostic::invalid("what was typed is not valid UTF-8"));
                continue;
            }
            Err(error) => return Err(error).context("cannot read from the terminal"),
        };
        match Entry::of(&text) {
            Entry::Blank => {}
            Entry::Exit => return Ok(()),
            Entry::Help => printer::say(HELP),
            Entry::Statements => {
                editor.add_history_entry(text.trim_end())?;
                if let Some(Err(error)) = history.map(|path| save_history(&mut editor, path)) {
                    printer::report(&Diagnostic::warning(format!("{error:#}")));
                    history = None;
                }
                run_statements(session, printer, text);
            }
        }
    }
}

fn run_statements(session: &mut Session, printer: &mut Printer, text: String) {
    process::forget_interrupt();
    printer.after_prompt();
    let source = Source::new("<prompt>", text);
    if let Err(error) = process::catch_panic(|| session.run_typed(source, printer)) {
        printer::report(&error);
    }
}

fn save_history(editor: &mut Editor<Statements, FileHistory>, path: &Path) -> anyhow::Result<()> {
    let failure = || format!("the history is not saved to {}", path.display());
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).with_context(failure)?;
    editor.append_history(path).with_context(failure)
}

/// What the user typed.
enum Entry {
    Blank,
    Exit,
    Help,
    Statements,
}

impl Entry {
    fn of(text: &str) -> Self {
        let word = text.trim().trim_end_matches(';').trim_end();
        match word.to_ascii_lowercase().as_str() {
            "" => Self::Blank,
            "exit" | "quit" => Self::Exit,
            "help" => Self::Help,
            _ => Self::Statements,
        }
    }
}

/// Tells the editor whether Enter submits the text or starts another line.
struct Statements;

impl Validator for Statements {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let text = context.input();
        Ok(match Entry::of(text) {
            Entry::Statements if !syntax::is_complete(text) => ValidationResult::Incomplete,
            _ => ValidationResult::Valid(None),
        })
    }
}

impl rustyline::Helper for Statements {}
impl rustyline::highlight::Highlighter for Statements {}

impl rustyline::completion::Completer for Statements {
    type Candidate = String;
}

impl rustyline::hint::Hinter for Statements {
    type Hint = String;
}
