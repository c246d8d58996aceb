//! Where a table is kept, and which version of it is there.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk;
use super::folder::Folder;
use super::manifest::{MANIFEST_NAME, Manifest};
use crate::formats::file::{self, Format};
use crate::formats::{Chain, Location, ReadOptions, Table};
use crate::{Diagnostic, Result};

/// A table's folder or file, which need not exist.
#[derive(Clone)]
pub struct Place {
    pub parent: Arc<Folder>,
    /// Absolute, and without symbolic links.
    pub path: PathBuf,
    /// That of a plain file. A folder of chunks has none.
    pub format: Option<Format>,
}

/// Tells one state of a table from another.
#[derive(Clone, Debug, PartialEq)]
pub enum Version {
    Chunks(Arc<Manifest>),
    File {
        inode: u64,
        bytes: u64,
        modified: (i64, i64),
    },
}

impl Place {
    pub fn new(parent: &Arc<Folder>, name: &str, format: Option<Format>) -> Self {
        Self {
            parent: parent.clone(),
            path: parent.path.join(name),
            format,
        }
    }

    /// The file that changes whenever the table does.
    pub fn main_file(&self) -> PathBuf {
        match self.format {
            Some(_) => self.path.clone(),
            None => self.path.join(MANIFEST_NAME),
        }
    }

    pub fn location(&self) -> Location {
        self.parent.location(self.path.clone())
    }

    /// The version that was there when the transaction began.
    pub fn version(&self) -> Result<Option<Version>> {
        self.parent.read(&self.main_file(), |at| self.identify(at))
    }

    /// The version that is there now.
    pub fn latest_version(&self) -> Result<Option<Version>> {
        self.identify(&self.main_file())
    }

    /// Opens the version that was there when the transaction began.
    pub fn open(&self, version: &Version, options: &ReadOptions) -> Result<Arc<dyn Table>> {
        match (version, self.format) {
            (Version::Chunks(manifest), _) => {
                let chunks = self.chunks(manifest);
                Ok(Arc::new(Chain::new(manifest.columns.clone(), chunks)))
            }
            (_, Some(format)) => file::open(&self.location(), format, options),
            (_, None) => Err(Diagnostic::bug("a folder has the version of a file")),
        }
    }

    pub fn chunks(&self, manifest: &Manifest) -> Vec<Arc<dyn Table>> {
        let columns: Arc<[_]> = manifest.columns.as_slice().into();
        let chunks = manifest.chunks.iter();
        chunks
            .map(|chunk| self.open_chunk(chunk, &columns))
            .collect()
    }

    fn identify(&self, main_file: &Path) -> Result<Option<Version>> {
        Ok(match self.format {
            Some(_) => disk::inspect(main_file)?.as_ref().map(Version::of_file),
            None => Manifest::read(main_file)?.map(|found| Version::Chunks(Arc::new(found))),
        })
    }
}

impl Version {
    fn of_file(facts: &Metadata) -> Self {
        Self::File {
            inode: facts.ino(),
            bytes: facts.len(),
            modified: (facts.mtime(), facts.mtime_nsec()),
        }
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        match self {
            Self::Chunks(manifest) => Some(manifest),
            Self::File { .. } => None,
        }
    }

    /// Whether this is `earlier` with rows added. A file that grew in place is taken for a log.
    pub fn extends(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Chunks(now), Self::Chunks(then)) => now.id == then.id,
            (
                Self::File { inode, bytes, .. },
                Self::File {
                    inode: was,
                    bytes: had,
                    ..
                },
            ) => inode == was && bytes > had,
            _ => false,
        }
    }
}
