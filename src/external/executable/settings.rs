//! How a script is started and spoken to.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::Element;
use crate::config::io::number;
use crate::external::Timeouts;
use crate::{Diagnostic, Result, bail};

const PREFIX: &str = "user_scripts/";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    pub sends_chunk_header: bool,
    pub pool_size: usize,
    pub pool_patience: Duration,
    pub timeouts: Timeouts,
    pub stderr: Reaction,
    pub checks_exit_code: bool,
}

/// What becomes of a script's standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reaction {
    None,
    Log,
    LogFirst,
    LogLast,
    Throw,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Command {
    /// A file in `user_scripts/`, and its arguments.
    Direct(PathBuf, Vec<String>),
    /// A line for the shell, and the folder `user_scripts/`.
    Shell(String, PathBuf),
}

impl Settings {
    const NAMES: [&str; 8] = [
        "send_chunk_header",
        "pool_size",
        "max_command_execution_time",
        "command_termination_timeout",
        "command_read_timeout",
        "command_write_timeout",
        "stderr_reaction",
        "check_exit_code",
    ];

    pub fn of_tables() -> Self {
        let usual = Duration::from_secs(10);
        Self {
            sends_chunk_header: false,
            pool_size: 16,
            pool_patience: usual,
            timeouts: Timeouts {
                read: Some(usual),
                write: Some(usual),
                exit: Some(usual),
            },
            stderr: Reaction::None,
            checks_exit_code: false,
        }
    }

    /// Takes them from an element, whose other children must be among `others`.
    pub(super) fn read(element: &Element, others: &[&str]) -> Result<Self> {
        let mut settings = Self {
            stderr: Reaction::LogLast,
            checks_exit_code: true,
            ..Self::of_tables()
        };
        for child in element
            .children
            .iter()
            .filter(|child| !others.contains(&&*child.name))
        {
            settings
                .set(&child.name, &child.text)
                .map_err(|error| error.suggest(&child.name, others))?;
        }
        Ok(settings)
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let count = || number(value, 0..=u64::from(u32::MAX));
        let mut set = || {
            match name {
                "send_chunk_header" => self.sends_chunk_header = flag(value)?,
                "check_exit_code" => self.checks_exit_code = flag(value)?,
                "pool_size" => {
                    self.pool_size = Some(count()? as usize)
                        .filter(|&size| size > 0)
                        .unwrap_or(usize::MAX)
                }
                "max_command_execution_time" => self.pool_patience = Duration::from_secs(count()?),
                "command_termination_timeout" => {
                    self.timeouts.exit = Some(Duration::from_secs(count()?))
                }
                "command_read_timeout" => {
                    self.timeouts.read = Some(Duration::from_millis(count()?))
                }
                "command_write_timeout" => {
                    self.timeouts.write = Some(Duration::from_millis(count()?))
                }
                "stderr_reaction" => {
                    self.stderr = match &*value.to_ascii_lowercase() {
                        "none" => Reaction::None,
                        "log" => Reaction::Log,
                        "log_first" => Reaction::LogFirst,
                        "log_last" => Reaction::LogLast,
                        "throw" => Reaction::Throw,
                        _ => bail!(
                            "expected none, log, log_first, log_last or throw, found `{value}`"
                        ),
                    }
                }
                _ => {
                    return Err(
                        Diagnostic::invalid("there is no such setting").suggest(name, Self::NAMES)
                    );
                }
            }
            Ok(())
        };
        set().map_err(|error| error.context(name))
    }
}

pub(super) fn flag(value: &str) -> Result<bool> {
    match &*value.to_ascii_lowercase() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => bail!("expected 0 or 1, found `{value}`"),
    }
}

impl Command {
    /// Reads `<command>` and `<execute_direct>`, which has the default `is_direct`.
    pub(super) fn read(element: &Element, is_direct: bool, scripts: &Path) -> Result<Self> {
        let line = &element.require("command")?.text;
        match element
            .text_of("execute_direct")
            .map_or(Ok(is_direct), flag)?
        {
            true => Self::direct(line.split(' ').map(String::from).collect(), scripts),
            false => Ok(Self::Shell(line.clone(), scripts.into())),
        }
    }

    /// Splits a line into words as a shell would, though no shell runs it.
    pub fn with_quoted_words(line: &str, scripts: &Path) -> Result<Self> {
        let (mut words, mut word, mut quote, mut characters) =
            (Vec::new(), None::<String>, None, line.chars());
        while let Some(character) = characters.next() {
            match character {
                '\\' => word.get_or_insert_default().extend(characters.next()),
                _ if quote == Some(character) => quote = None,
                '\'' | '"' if quote.is_none() => {
                    (quote, word) = (Some(character), Some(word.unwrap_or_default()))
                }
                ' ' | '\t' if quote.is_none() => words.extend(word.take()),
                _ => word.get_or_insert_default().push(character),
            }
        }
        if quote.is_some() {
            bail!("a quote in `{line}` is not closed");
        }
        Self::direct(words.into_iter().chain(word).collect(), scripts)
    }

    fn direct(mut words: Vec<String>, scripts: &Path) -> Result<Self> {
        let name = if words.is_empty() {
            String::new()
        } else {
            words.remove(0)
        };
        let inside = Path::new(name.trim_prefix(PREFIX));
        if name.is_empty()
            || !inside
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            bail!("the script `{name}` is not inside {}", scripts.display());
        }
        Ok(Self::Direct(scripts.join(inside), words))
    }

    /// The file that is run, as far as that can be told.
    pub fn file(&self) -> PathBuf {
        match self {
            Self::Direct(file, _) => file.clone(),
            Self::Shell(line, scripts) => {
                let first = line.split(' ').next().unwrap_or_default();
                scripts.join(first.trim_prefix(PREFIX))
            }
        }
    }

    pub(super) fn to_process(&self) -> std::process::Command {
        let (program, arguments) = match self {
            Self::Direct(file, arguments) => (file.as_path(), arguments.clone()),
            Self::Shell(line, scripts) => {
                let folder = scripts.to_string_lossy().into_owned();
                let line = line
                    .strip_prefix(PREFIX)
                    .map_or(line.clone(), |rest| format!("\"$0\"/{rest}"));
                (
                    Path::new("/bin/sh"),
                    vec!["-c".into(), format!("PATH=$PATH:$0; {line}"), folder],
                )
            }
        };
        let mut command = std::process::Command::new(program);
        command.args(arguments);
        command
    }
}
