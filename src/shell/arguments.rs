//! The flags of the command line.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::formats::output::Format;

const ENVIRONMENT: &str = "\
Environment:
  YQL_ROOT        The default for --root
  YQL_CONFIG_DIR  The folder of config.toml and the prompt's history

Exit status: 0 on success, 1 for a failed script or command, 2 for bad usage, 130 if interrupted.";

/// Runs YQL over a local directory tree of tables.
///
/// With no script it opens a prompt, or reads the script from a pipe.
#[derive(Parser)]
#[command(name = "yql", version, args_override_self = true, after_help = ENVIRONMENT)]
pub struct Arguments {
    /// Scripts to run in order, as one transaction; `-` is standard input
    #[arg(value_name = "FILE.yql")]
    pub files: Vec<PathBuf>,

    /// Run this text as the script
    #[arg(short = 'c', long = "command", value_name = "TEXT")]
    #[arg(allow_hyphen_values = true, conflicts_with = "files")]
    pub text: Option<String>,

    /// The folder that table names are relative to [default: .]
    #[arg(long, value_name = "DIR", global = true)]
    pub root: Option<PathBuf>,

    /// The format of the rows [default: table]
    #[arg(long, value_name = "F", global = true)]
    pub format: Option<Format>,

    /// Give a value to a parameter that the script declares
    #[arg(long = "param", value_name = "NAME=JSON", value_parser = parse_param)]
    pub params: Vec<(String, String)>,

    /// Compute every result afresh (there is no result cache yet, so this always holds)
    #[arg(long, global = true)]
    pub no_cache: bool,

    /// End with a line of JSON on standard error: seconds, rows_read, cache_hits
    #[arg(long, global = true)]
    pub stats: bool,
}

impl Arguments {
    /// Exits with status 2 on bad usage.
    pub fn from_process() -> Self {
        let arguments = Self::parse();
        if let Some(conflict) = arguments.conflict() {
            Self::command()
                .error(ErrorKind::ArgumentConflict, conflict)
                .exit();
        }
        arguments
    }

    fn conflict(&self) -> Option<String> {
        let mut seen = HashSet::new();
        let (name, _) = self.params.iter().find(|(name, _)| !seen.insert(name))?;
        Some(format!("the parameter `{name}` is given twice"))
    }
}

fn parse_param(text: &str) -> Result<(String, String), &'static str> {
    match text.strip_prefix('$').unwrap_or(text).split_once('=') {
        Some((name, json)) if !name.is_empty() => Ok((name.into(), json.into())),
        _ => Err("expected NAME=JSON, such as limit=10 or 'city=\"Oslo\"'"),
    }
}
