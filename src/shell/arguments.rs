//! The flags of the command line.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum};

use super::command_flags::Command;
use crate::config::memory;
use crate::formats::output::Format;

const ENVIRONMENT: &str = "\
Environment:
  YQL_ROOT        The default for --root
  YQL_CONFIG_DIR  The folder of config.toml, init.yql, user functions and the prompt's history
  YQL_CACHE_DIR   The folder of the cache

Exit status: 0 on success, 1 for a failed script or command, 2 for bad usage, 130 if interrupted.";

/// Runs YQL over a local directory tree of tables.
///
/// With no script it opens a prompt, or reads the script from a pipe.
#[derive(Parser)]
#[command(name = "yql", version, args_override_self = true, after_help = ENVIRONMENT)]
#[command(disable_help_subcommand = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Scripts to run in order, as one transaction; `-` is standard input
    #[arg(value_name = "FILE.yql")]
    pub files: Vec<PathBuf>,

    /// Run this text as the script
    #[arg(short = 'c', long = "command", value_name = "TEXT")]
    #[arg(allow_hyphen_values = true, conflicts_with = "files")]
    pub text: Option<String>,

    /// Open the prompt after the script, with its names still defined
    #[arg(short, long)]
    pub interactive: bool,

    /// The folder that table names are relative to [default: .]
    #[arg(long, value_name = "DIR", global = true)]
    pub root: Option<PathBuf>,

    /// table, vertical, markdown, csv, tsv, json, jsonl, yson or yql-json [default: table]
    ///
    /// Commands on tables take yson, json, dsv and schemaful_dsv as YTsaurus has them, and arrow.
    /// Their default is jsonl.
    #[arg(long, value_name = "F", global = true)]
    pub format: Option<String>,

    /// Give a value to a parameter that the script declares
    #[arg(long = "param", global = true, value_name = "NAME=JSON", value_parser = parse_param)]
    pub params: Vec<(String, String)>,

    /// Neither read nor fill the cache
    #[arg(long, global = true)]
    pub no_cache: bool,

    /// Keep within this much memory, such as 512M or 4G [default: half of what is allowed]
    #[arg(long, value_name = "SIZE", global = true, value_parser = memory::parse_limit)]
    pub memory_limit: Option<usize>,

    /// End with a line of JSON on standard error: seconds, rows_read, cache_hits
    #[arg(long, global = true)]
    pub stats: bool,
}

impl Arguments {
    /// Exits with status 2 on bad usage.
    pub fn from_process() -> Self {
        let arguments = Self::parse();
        let mut seen = HashSet::new();
        if let Some((name, _)) = arguments.params.iter().find(|(name, _)| !seen.insert(name)) {
            refuse(&format!("the parameter `{name}` is given twice"));
        }
        let has_script = arguments.text.is_some() || !arguments.files.is_empty();
        let has_params = !arguments.params.is_empty();
        match arguments.command {
            Some(_) if has_script || arguments.interactive => refuse("a command takes no script"),
            None | Some(Command::Check { .. }) => {}
            Some(_) if has_params => refuse("this command takes no --param"),
            Some(_) => {}
        }
        arguments
    }

    /// Exits with status 2 if `--format` names none that a query can print.
    pub fn query_format(&self) -> Format {
        let parse = |name: &String| parse_format(name).unwrap_or_else(|message| refuse(&message));
        self.format.as_ref().map(parse).unwrap_or_default()
    }
}

pub fn format_names() -> Vec<String> {
    let values = Format::value_variants()
        .iter()
        .filter_map(ValueEnum::to_possible_value);
    let shown = values.filter(|value| !value.is_hide_set());
    shown.map(|value| value.get_name().to_owned()).collect()
}

pub fn parse_format(name: &str) -> Result<Format, String> {
    let names = format_names().join(", ");
    Format::from_str(name, false)
        .map_err(|_| format!("`{name}` is no value for --format, which takes {names}"))
}

fn refuse(message: &str) -> ! {
    let error = Arguments::command().error(ErrorKind::ValueValidation, message);
    error.exit()
}

fn parse_param(text: &str) -> Result<(String, String), &'static str> {
    match text.trim_prefix('$').split_once('=') {
        Some((name, json)) if !name.is_empty() => Ok((name.into(), json.into())),
        _ => Err("expected NAME=JSON, such as limit=10 or 'city=\"Oslo\"'"),
    }
}
