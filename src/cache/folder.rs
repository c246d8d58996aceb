//! The folder of entries: their names, their total size, and which to evict.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use super::Key;
use crate::{Diagnostic, Result};

/// A small entry is charged this much, which bounds the number of files.
const LEAST_CHARGE: u64 = 64 << 10;

const SHARED: &str = "entry";
const RESERVED: &str = "reserved";
const UNFINISHED: &str = "unfinished";

pub struct Folder {
    path: PathBuf,
    pub limit_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

struct Stored {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Folder {
    /// The entries get a folder of their own inside `home`, which only the user may enter.
    pub fn new(home: PathBuf, limit_bytes: u64) -> Self {
        let path = home.join("results");
        Self { path, limit_bytes }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn usage(&self) -> Result<Usage> {
        let stored = self.list()?;
        Ok(Usage {
            entries: stored.len(),
            bytes: stored.iter().map(|entry| entry.bytes).sum(),
        })
    }

    pub fn clear(&self) -> Result<()> {
        self.list()?
            .iter()
            .try_for_each(|entry| match fs::remove_file(&entry.path) {
                Err(e) if e.kind() != io::ErrorKind::NotFound => {
                    Err(Diagnostic::io(&entry.path, e))
                }
                _ => Ok(()),
            })
    }

    pub(super) fn path_of(&self, key: Key) -> PathBuf {
        let extension = if key.is_reserved { RESERVED } else { SHARED };
        self.path.join(format!("{}.{extension}", key.hash))
    }

    pub(super) fn new_file(&self) -> io::Result<NamedTempFile> {
        (DirBuilder::new().recursive(true).mode(0o700)).create(&self.path)?;
        NamedTempFile::with_suffix_in(format!(".{UNFINISHED}"), &self.path)
    }

    /// Keeps the most recently used entries. Reserved ones have the first claim to half the room.
    pub(super) fn trim(&self) {
        let mut stored = self.list().unwrap_or_default();
        stored.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        let mut room = self.limit_bytes;
        let mut fits = |entry: &Stored, spare: u64| {
            let left = room.checked_sub(entry.bytes.max(LEAST_CHARGE));
            left.filter(|&left| left >= spare)
                .map(|left| room = left)
                .is_some()
        };
        stored.retain(|entry| {
            let is_reserved = entry.path.extension().is_some_and(|e| e == RESERVED);
            !(is_reserved && fits(entry, self.limit_bytes / 2))
        });
        for entry in stored.iter().skip_while(|entry| fits(entry, 0)) {
            fs::remove_file(&entry.path).ok();
        }
    }

    /// Only files that are named as ours are, so nothing else is ever removed.
    fn list(&self) -> Result<Vec<Stored>> {
        let files = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.map_err(|error| Diagnostic::io(&self.path, error))?,
        };
        let stored = |file: fs::DirEntry| {
            let (path, facts) = (file.path(), file.metadata().ok()?);
            let is_ours = [SHARED, RESERVED, UNFINISHED].contains(&path.extension()?.to_str()?);
            let (bytes, used) = (facts.len(), facts.modified().ok()?);
            is_ours.then_some(Stored { path, bytes, used })
        };
        Ok(files.flatten().filter_map(stored).collect())
    }
}
