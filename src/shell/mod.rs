//! The command line, the prompt, and all printing.

mod activity;
mod allocator;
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
use crate::formats::output::count_of;
use crate::operations::Operations;
use crate::script::{Options, Session, Stats};
use crate::storage::Tree;
use crate::syntax::Kind;
use arguments::Arguments;
use command_flags::Command;
use printer::Printer;

pub use allocator::Allocator;

/// Does what the process's arguments ask for, and exits.
pub fn main() -> ! {
    let started = Instant::now();
    let arguments = Arguments::from_process();
    if let Some(bytes) = arguments.memory_limit {
        crate::config::memory::set_limit(bytes);
    }
    process::silence_panics();
    process::exit_when_memory_runs_out();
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
        Some(Command::Check { files, portable }) => check(arguments, root, files, *portable),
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

fn open_session(
    arguments: &Arguments,
    root: PathBuf,
    cache_dir: Option<PathBuf>,
) -> Result<Session> {
    Session::new(Options {
        root,
        config_dir: folders::config(),
        cache_dir,
        params: arguments.params.clone(),
    })
}

/// Reports the faults of each file, and fails if any has one.
fn check(
    arguments: &Arguments,
    root: PathBuf,
    files: &[PathBuf],
    is_for_cluster: bool,
) -> Result<()> {
    let mut session = open_session(arguments, root, None)?;
    let mut failed = 0;
    for file in files.chunks(1) {
        let mut printer = Printer::new(Default::default());
        let checked = sources::from_files(file)
            .and_then(|sources| session.check(sources[0].clone(), &mut printer));
        let faults = match checked {
            Ok(refusals) if is_for_cluster => refusals,
            Ok(_) => Vec::new(),
            Err(error) => vec![error],
        };
        faults.iter().for_each(printer::report);
        failed += usize::from(!faults.is_empty());
    }
    match failed {
        0 => Ok(()),
        _ => crate::bail!(
            "{failed} of {} did not pass",
            count_of(files.len() as u64, "script")
        ),
    }
}

fn run_session(arguments: &Arguments, root: PathBuf, stats: &mut Stats) -> Result<()> {
    let mut printer = Printer::new(arguments.query_format());
    let (sources, is_stdin_free) = match (&arguments.text, arguments.files.as_slice()) {
        (Some(text), _) => (vec![sources::from_argument(text)], true),
        (None, []) if arguments.interactive || std::io::stdin().is_terminal() => {
            (Vec::new(), false)
        }
        (None, []) => (vec![sources::from_stdin()?], false),
        (None, files) => (
            sources::from_files(files)?,
            files.iter().all(|file| file.as_os_str() != "-"),
        ),
    };
    // Until here Ctrl-C ends the process by itself, even while it waits for a script.
    process::catch_interrupts()?;

    let cache_dir = folders::cache().filter(|_| !arguments.no_cache);
    // The process is about to end, which frees the session's tables faster than dropping them.
    let session = Box::leak(Box::new(open_session(arguments, root, cache_dir)?));
    let outcome = if arguments.interactive || sources.is_empty() {
        prompt::run(session, printer, &folders::config(), &sources)
    } else {
        if is_stdin_free {
            session.supply_stdin();
        }
        activity::showing(session.progress(), || {
            session.run_script(&sources, &mut printer)
        })
    };
    *stats = session.stats();
    outcome.and(session.close())
}
