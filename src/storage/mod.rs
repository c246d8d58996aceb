//! The tree of tables, and transactions over it. `docs/storage.md` describes the files.
//!
//! A [`Transaction`] reads through a [`Snapshot`], which lays the script's own drafts over a
//! view of the tree as it was when the script began. Rows are staged in the tree's store, and
//! a commit publishes them with a journal that any later process can finish applying.

mod attributes;
mod chunks;
mod commit;
mod conflicts;
mod describe;
mod disk;
mod draft;
mod folder;
mod history;
mod journal;
mod manifest;
mod path;
mod place;
mod replicas;
mod samples;
mod snapshot;
mod staging;
mod store;
mod stored;
#[cfg(test)]
mod tests;
mod traits;
mod transaction;
mod write;

use std::path::{Path, PathBuf};

pub use attributes::Attributes;
pub use commit::FolderChange;
pub use describe::is_builtin_attribute;
pub use path::TablePath;
pub use snapshot::{Entry, EntryKind, Snapshot};
pub use stored::Stored;
pub use traits::{Edit, SchemaMode, SortColumn, Traits};
pub use transaction::{IfExists, IfMissing, Transaction, WriteMode, needs_barrier};
pub use write::PlannedWrite;

use replicas::Replicas;

use crate::{Diagnostic, Result, bail};

/// The folder that table names are relative to.
#[derive(Clone, Debug)]
pub struct Tree {
    root: PathBuf,
    replicas: Replicas,
}

impl Tree {
    pub fn new(root: &Path) -> Result<Self> {
        let canonical = root.canonicalize();
        let canonical = canonical.map_err(|e| Diagnostic::io(root, e).context("the root"))?;
        if !canonical.is_dir() {
            bail!("the root `{}` is not a folder", root.display());
        }
        let (root, replicas) = (canonical, Replicas::default());
        Ok(Self { root, replicas })
    }

    /// Keeps copies of chunks in these folders.
    #[must_use]
    pub fn with_replicas(self, folders: &[PathBuf]) -> Self {
        let replicas = Replicas(folders.into());
        Self { replicas, ..self }
    }

    /// The root, as an absolute path without symbolic links.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Starts a transaction, which reads the tree as it is now.
    pub fn begin(&self) -> Result<Transaction> {
        Transaction::begin(self)
    }
}
