//! The functions of CREATE FUNCTION, each a file `user_defined/function_NAME.sql`.
//!
//! A transaction sees its own changes at once, and they reach the files when it commits.

mod definition;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use definition::StoredFunction;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tempfile::NamedTempFile;

use crate::syntax::Source;
use crate::{Diagnostic, Result, bail};

/// What ClickHouse escapes in a file's name.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');
const LONGEST_FILE_NAME: usize = 255;

type Slot = Option<Rc<StoredFunction>>;

pub struct StoredFunctions {
    folder: PathBuf,
    /// As this transaction first found them.
    read: BTreeMap<String, Result<Slot>>,
    changed: BTreeMap<String, Slot>,
}

/// Changes that are written out, and only wait to be put in place.
#[must_use]
pub struct Staged(Vec<(PathBuf, Change)>);

enum Change {
    Create(NamedTempFile),
    Replace(NamedTempFile),
    Remove,
}

impl StoredFunctions {
    pub fn new(config_dir: &Path) -> Self {
        Self {
            folder: config_dir.join("user_defined"),
            read: BTreeMap::new(),
            changed: BTreeMap::new(),
        }
    }

    /// Starts a transaction, which reads the files anew.
    pub fn begin(&mut self) {
        self.read.clear();
        self.changed.clear();
    }

    /// It fails for a file that is there but defines no such function.
    pub fn get(&mut self, name: &str) -> Result<Slot> {
        if let Some(changed) = self.changed.get(name) {
            return Ok(changed.clone());
        }
        let path = self.path(name);
        let load = || match path {
            Ok(path) if path.exists() => {
                StoredFunction::parse(Source::read(&path)?, name).map(|found| Some(Rc::new(found)))
            }
            _ => Ok(None),
        };
        self.read.entry(name.into()).or_insert_with(load).clone()
    }

    /// Whether the name is taken, if only by a damaged file.
    pub fn contains(&mut self, name: &str) -> bool {
        !matches!(self.get(name), Ok(None))
    }

    pub fn names(&mut self) -> Vec<String> {
        let name_of = |entry: fs::DirEntry| {
            let file = entry.file_name().into_string().ok()?;
            let escaped = file.strip_prefix("function_")?.strip_suffix(".sql")?;
            Some(percent_decode_str(escaped).decode_utf8().ok()?.into_owned())
        };
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut names: BTreeSet<_> = entries.filter_map(name_of).collect();
        names.extend(self.changed.keys().cloned());
        names.retain(|name| self.contains(name));
        Vec::from_iter(names)
    }

    /// Defines a function, or drops it for `None`.
    pub fn set(&mut self, name: &str, function: Option<StoredFunction>) -> Result<()> {
        self.path(name)?;
        self.contains(name);
        self.changed.insert(name.into(), function.map(Rc::new));
        Ok(())
    }

    /// Does all that is likely to fail in publishing this transaction's changes.
    pub fn stage(&self) -> Result<Staged> {
        let change = |(name, function): (&String, &Slot)| {
            let path = self.path(name)?;
            let Some(function) = function else {
                return Ok((path, Change::Remove));
            };
            let file = self.write(function);
            let file = file.map_err(|error| Diagnostic::io(&self.folder, error))?;
            Ok(match self.read.get(name) {
                Some(Ok(None)) => (path, Change::Create(file)),
                _ => (path, Change::Replace(file)),
            })
        };
        let changes = self.changed.iter().map(change);
        changes.collect::<Result<_>>().map(Staged)
    }

    fn write(&self, function: &StoredFunction) -> std::io::Result<NamedTempFile> {
        fs::create_dir_all(&self.folder)?;
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(function.source.text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file)
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        let file = format!("function_{}.sql", utf8_percent_encode(name, ESCAPED));
        if file.len() > LONGEST_FILE_NAME {
            bail!("the function's name is too long to be part of a file's name");
        }
        Ok(self.folder.join(file))
    }
}

impl Staged {
    pub fn publish(self) -> Result<()> {
        self.0.into_iter().try_for_each(|(path, change)| {
            let done = match change {
                Change::Create(file) => {
                    (file.persist_noclobber(&path).map(drop)).map_err(|e| e.error)
                }
                Change::Replace(file) => file.persist(&path).map(drop).map_err(|e| e.error),
                Change::Remove => match fs::remove_file(&path) {
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                    other => other,
                },
            };
            done.map_err(|error| Diagnostic::io(path, error))
        })
    }
}
