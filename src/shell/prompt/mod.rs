//! The interactive prompt.

mod browse;
mod commands;
mod complete;
mod context;
mod editing;
mod highlight;
mod last;
mod plot;
mod user_programs;

use std::cell::RefCell;
use std::io::stderr;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use rustyline::error::ReadlineError;

use super::printer::{self, Printer};
use super::{activity, process};
use crate::script::{Results, Session};
use crate::syntax::{self, Source};
use crate::{Diagnostic, Result};
use editing::{LineEditor, Typed};
use last::Recorder;

const INIT_SCRIPT: &str = "init.yql";

struct Prompt<'a> {
    /// The line editor shares it, to complete names.
    session: Rc<RefCell<&'a mut Session>>,
    results: Recorder,
    is_timing: bool,
    last_typed: String,
    /// What the next prompt starts with.
    draft: String,
}

/// Runs the init script and `first`, then what is typed until the user leaves. Only a broken
/// terminal is an error.
pub fn run(
    session: &mut Session,
    printer: Printer,
    config_dir: &Path,
    first: &[Arc<Source>],
) -> Result<()> {
    let results = Recorder::new(printer);
    results.supply(session);
    let mut prompt = Prompt {
        session: Rc::new(RefCell::new(session)),
        results,
        is_timing: false,
        last_typed: String::new(),
        draft: String::new(),
    };
    let init = config_dir.join(INIT_SCRIPT);
    if init.exists() {
        reporting(|| prompt.initialise(&init));
    }
    if !first.is_empty() {
        reporting(|| prompt.run(|session, results| session.run_script(first, results)));
    }
    prompt
        .converse(&config_dir.join("history"))
        .map_err(failure)
}

impl Prompt<'_> {
    /// The script may hold commands, each on a line between statements.
    fn initialise(&mut self, path: &Path) -> Result<()> {
        let source = Source::read(path)?;
        let mut statements = String::new();
        let mut commands = Vec::new();
        for line in source.text.lines() {
            match Entry::of(line) {
                Entry::Command(name, argument)
                    if line.starts_with('.') && syntax::is_complete(&statements) =>
                {
                    commands.push((name, argument));
                }
                _ => statements += line,
            }
            statements.push('\n');
        }
        let statements = Source::new(source.name.clone(), statements);
        self.run(|session, results| session.run_typed(statements, results))?;
        commands
            .into_iter()
            .try_for_each(|(name, argument)| commands::run(self, name, argument))
    }

    fn converse(&mut self, history: &Path) -> anyhow::Result<()> {
        let editor = LineEditor::open(self.session.clone(), printer::colour_of(&stderr()));
        let mut editor = editor.context("cannot open the terminal")?;
        // There is none on the first run, and a lasting fault shows when it is saved.
        editor.editor.load_history(history).ok();
        let mut history = Some(history);
        let version = env!("CARGO_PKG_VERSION");
        printer::say(&format!("yql {version}. Type `help` for help."));

        loop {
            let text = match editor.read(&std::mem::take(&mut self.draft)) {
                Ok(Typed::Submitted(text)) => text,
                Ok(Typed::HandedOver(text)) => {
                    reporting(|| self.edit(&text).map(drop));
                    continue;
                }
                Ok(Typed::Dropped) => continue,
                Ok(Typed::End) => return Ok(()),
                Err(ReadlineError::Io(error))
                    if error.kind() == std::io::ErrorKind::InvalidData =>
                {
                    printer::report(&Diagnostic::invalid("what was typed is not valid UTF-8"));
                    continue;
                }
                Err(error) => return Err(error).context("cannot read from the terminal"),
            };
            let command = match Entry::of(&text) {
                Entry::Blank => continue,
                Entry::Exit => return Ok(()),
                Entry::Command(name, argument) => Some((name, argument)),
                Entry::Statements => None,
            };
            editor.editor.add_history_entry(text.trim_end())?;
            if let Some(Err(error)) = history.map(|path| save_history(&mut editor, path)) {
                printer::report(&Diagnostic::warning(format!("{error:#}")));
                history = None;
            }
            reporting(|| match command {
                Some((name, argument)) => commands::run(self, name, argument),
                None => {
                    self.last_typed.clone_from(&text);
                    let source = Source::new("<prompt>", text.as_str());
                    self.run(|session, results| session.run_typed(source, results))
                }
            });
        }
    }

    fn run(
        &mut self,
        work: impl FnOnce(&mut Session, &mut dyn Results) -> Result<()>,
    ) -> Result<()> {
        self.results.printer.after_prompt();
        let (started, mut session) = (Instant::now(), self.session.borrow_mut());
        let rows_before = session.stats().rows_read;
        activity::showing(session.progress(), || work(&mut session, &mut self.results))?;
        if self.is_timing {
            let rows = indicatif::HumanCount(session.stats().rows_read - rows_before);
            printer::say(&format!(
                "{:.3} s, {rows} rows read",
                started.elapsed().as_secs_f64()
            ));
        }
        Ok(())
    }

    /// What is saved comes back to the prompt, to be run with Enter.
    fn edit(&mut self, text: &str) -> Result<String> {
        self.draft = text.into();
        self.draft = user_programs::edit(text).map_err(failure)?;
        Ok(String::new())
    }
}

fn reporting(work: impl FnOnce() -> Result<()>) {
    process::forget_interrupt();
    if let Err(error) = process::catch_panic(work) {
        printer::report(&error);
    }
    process::forget_interrupt();
}

fn failure(error: anyhow::Error) -> Diagnostic {
    Diagnostic::invalid(format!("{error:#}"))
}

fn save_history(editor: &mut LineEditor<'_>, path: &Path) -> anyhow::Result<()> {
    let failure = || format!("the history is not saved to {}", path.display());
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).with_context(failure)?;
    editor.editor.append_history(path).with_context(failure)
}

/// What the user typed.
enum Entry<'a> {
    Blank,
    Exit,
    /// A name without its dot, and what follows it.
    Command(&'a str, &'a str),
    Statements,
}

impl<'a> Entry<'a> {
    fn of(text: &'a str) -> Self {
        let text = text.trim().trim_end_matches(';').trim_end();
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match (word.to_ascii_lowercase().as_str(), rest.trim()) {
            ("", _) => Self::Blank,
            ("exit" | "quit" | ".exit" | ".quit" | ".q", "") => Self::Exit,
            ("help", rest) => Self::Command("help", rest),
            ("describe" | "desc", rest) => Self::Command("describe", rest),
            ("show", rest) if rest.eq_ignore_ascii_case("tables") => Self::Command("tables", ""),
            (_, rest) => word
                .strip_prefix('.')
                .map_or(Self::Statements, |name| Self::Command(name, rest)),
        }
    }
}
