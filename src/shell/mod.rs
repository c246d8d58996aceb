//! The command line, the prompt, and all printing.

mod arguments;
mod cache;
mod command_flags;
mod commands;
mod input;
mod node_commands;
mod printer;
mod process;
mod prompt;
mod sources;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::Result;
use crate::config::{Config, folders};
use crate::operations::Operations;
use crate::script::{Options, Session, Stats};
use crate::storage::Tree;
use crate::syntax::Kind;
use arguments::Arguments;
use command_flags::Command;
use printer::Printer;

/// Does what the process's arguments ask for, and exits.
pub fn main() -> ! {
    let started = Instant::now();
    let arguments = Arguments::from_process();
    if let Some(bytes) = arguments.memory_limit {
        crate::config::memory::set_limit(bytes);
    }
    process::silence_panics();
    process::run_and_exit(|| {
        let mut stats = Stats::default();
        let outcome = process::catch_panic(|| run(&arguments, &mut stats));
        if let Err(error) = &outcome {
            printer::report(error);
        }
        if arguments.stats {
            printer::report_stats(started.elapsed(), stats);
        }
        match outcome {
            Ok(()) => 0,
            Err(error) if error.kind() == Kind::Cancelled => process::INTERRUPTED,
            Err(_) => process::FAILED,
        }
    })
}

fn run(arguments: &Arguments, stats: &mut Stats) -> Result<()> {
    let root = arguments.root.clone().unwrap_or_else(folders::root);
    match &arguments.command {
        Some(Command::Cache { action }) => cache::run(*action),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(
                *shell,
                &mut <Arguments as clap::CommandFactory>::command(),
                "yql",
                &mut script,
            );
            printer::print(&script)
        }
        Some(command) => run_command(command, arguments, &root, stats),
        None => run_session(arguments, root, stats),
    }
}

fn run_command(
    command: &Command,
    arguments: &Arguments,
    root: &Path,
    stats: &mut Stats,
) -> Result<()> {
    let replicas = Config::load(&folders::config())?.replicas;
    let operations = Operations::new(Tree::new(root)?.with_replicas(&replicas));
    process::catch_interrupts()?;
    let outcome = commands::run(&operations, command, arguments.format.as_deref());
    operations.take_warnings().iter().for_each(printer::report);
    stats.rows_read = operations.rows_read();
    outcome
}

fn run_session(arguments: &Arguments, root: PathBuf, stats: &mut Stats) -> Result<()> {
    let mut printer = Printer::new(arguments.query_format());
    let sources = match (&arguments.text, arguments.files.as_slice()) {
        (Some(text), _) => Some(vec![sources::from_argument(text)]),
        (None, []) if std::io::stdin().is_terminal() => None,
        (None, []) => Some(vec![sources::from_stdin()?]),
        (None, files) => Some(sources::from_files(files)?),
    };
    // Until here Ctrl-C ends the process by itself, even while it waits for a script.
    process::catch_interrupts()?;

    let config_dir = folders::config();
    let session = Session::new(Options {
        root,
        config_dir: config_dir.clone(),
        cache_dir: folders::cache().filter(|_| !arguments.no_cache),
        params: arguments.params.clone(),
    })?;
    // The process is about to end, which frees the session's tables faster than dropping them.
    let session = Box::leak(Box::new(session));

    let outcome = match sources {
        Some(sources) => session.run_script(&sources, &mut printer),
        None => prompt::run(session, &mut printer, &config_dir),
    };
    *stats = session.stats();
    session.close();
    outcome
}
