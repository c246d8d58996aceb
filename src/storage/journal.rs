//! The list of a commit's changes to the tree, which can be applied any number of times.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::store::{STORE_NAME, Store, WriteLock};
use super::{disk, manifest};
use crate::formats::file::Format;
use crate::{Result, bail};

const JOURNAL_NAME: &str = "journal.json";
/// An empty file that lies beside the journal until every step is durable.
const PENDING_NAME: &str = "pending";

#[derive(Debug, Serialize, Deserialize)]
pub struct Journal {
    version: u32,
    pub steps: Vec<Step>,
}

/// One change to `path`, which is relative to the folder that holds the store.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub path: PathBuf,
    #[serde(flatten)]
    pub change: Change,
}

/// The names here are those of files in the commit's folder.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    MakeFolder,
    /// Moves `staged` into place. The file that it replaces was linked as `retired` beforehand.
    Put {
        staged: String,
        retired: Option<String>,
    },
    /// Moves the file out of the tree, to `retired`.
    Remove {
        retired: String,
    },
    RemoveFolder,
}

impl Journal {
    pub fn new(steps: Vec<Step>) -> Self {
        let version = manifest::FORMAT_VERSION;
        Self { version, steps }
    }

    /// Writes the journal into a staging folder, and returns the file to sync.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(JOURNAL_NAME);
        disk::write(&path, &manifest::to_json(self)?)?;
        disk::write(&folder.join(PENDING_NAME), b"")?;
        Ok(path)
    }

    /// The journal of a commit, if there is one by that number.
    pub fn read(store: &Store, number: u64) -> Result<Option<Self>> {
        let path = store.commit(number).join(JOURNAL_NAME);
        let Some(journal) = manifest::read_json::<Self>(&path)? else {
            return Ok(None);
        };
        if let Some(step) = journal.steps.iter().find(|step| !step.is_confined()) {
            let (journal, named) = (path.display(), step.path.display());
            bail!("{journal}: the step for `{named}` names something that is not a table's file");
        }
        Ok(Some(journal))
    }

    pub fn is_pending(store: &Store, number: u64) -> bool {
        let mark = store.commit(number).join(PENDING_NAME);
        number > 0 && mark.symlink_metadata().is_ok()
    }

    /// The journal of a commit that is not yet wholly applied.
    pub fn pending(store: &Store, number: u64) -> Result<Option<Self>> {
        if !Self::is_pending(store, number) {
            return Ok(None);
        }
        match Self::read(store, number)? {
            None => bail!("{}: the journal is missing", store.commit(number).display()),
            journal => Ok(journal),
        }
    }

    /// Makes the steps that are not yet made, and marks the commit applied once they are durable.
    pub fn apply(&self, store: &Store, number: u64, _lock: &WriteLock) -> Result<()> {
        let folder = store.commit(number);
        // The commit must be durable before any file in the tree shows it.
        disk::sync(&[store.commits()])?;
        let (mut checked, mut changed) = (HashSet::new(), BTreeSet::new());
        for step in &self.steps {
            let path = store.top.join(&step.path);
            let parents = step.path.ancestors().skip(1);
            for parent in parents.take_while(|parent| checked.insert(*parent)) {
                let parent = store.top.join(parent);
                if disk::inspect(&parent)?.is_some_and(|found| found.is_symlink()) {
                    bail!("{}: a commit cannot follow a link", parent.display());
                }
            }
            step.change.make(&path, &folder)?;
            changed.remove(&path);
            changed.extend(path.parent().map(Path::to_owned));
        }
        disk::sync(&Vec::from_iter(changed))?;
        disk::remove_file(&folder.join(PENDING_NAME))?;
        disk::sync(&[folder])
    }
}

impl Step {
    /// A journal may come from a stranger, so it can name only files of tables in its own tree.
    fn is_confined(&self) -> bool {
        let is_plain = |part| matches!(part, Component::Normal(name) if name != STORE_NAME);
        let Some(name) = self.path.file_name().and_then(|name| name.to_str()) else {
            return false;
        };
        let files = match &self.change {
            Change::MakeFolder | Change::RemoveFolder => Vec::new(),
            Change::Put { staged, retired } => [staged].into_iter().chain(retired).collect(),
            Change::Remove { retired } => vec![retired],
        };
        self.path.components().all(is_plain)
            && (files.is_empty() || Format::split(name).is_some())
            && files.iter().all(|file| manifest::is_plain_name(file))
    }
}

impl Change {
    fn make(&self, path: &Path, commit: &Path) -> Result<()> {
        let is_file = |path| disk::inspect(path).map(|found| found.is_some_and(|f| !f.is_dir()));
        match self {
            Self::MakeFolder => disk::make_folder(path),
            Self::RemoveFolder => disk::remove_empty_folder(path),
            Self::Put { staged, .. } => {
                let staged = commit.join(staged);
                match disk::inspect(&staged)? {
                    None => Ok(()),
                    Some(found) if found.is_file() => disk::rename(&staged, path),
                    Some(_) => bail!("{}: this is not a file", staged.display()),
                }
            }
            Self::Remove { retired } => {
                let retired = commit.join(retired);
                // Once it is retired, whatever has its name is somebody's new file.
                match disk::inspect(&retired)?.is_none() && is_file(path)? {
                    true => disk::rename(path, &retired),
                    false => Ok(()),
                }
            }
        }
    }
}
