//! Where a table's file is, which is opened anew whenever it is read.

use std::fs::{File, Metadata};
use std::hash::Hash;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{Diagnostic, Result, bail};

/// Opens the file that goes by a path, wherever it is now.
type Finder = dyn Fn(&Path) -> Result<File> + Send + Sync;

#[derive(Clone)]
pub struct Location {
    path: PathBuf,
    finder: Option<Arc<Finder>>,
}

/// Tells one state of an open file from another. It stays the same when the file is moved.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub size: u64,
    state: FileState,
}

/// Differs after any change to a file, even one that restores its size and modification time.
#[derive(Clone, Copy, Hash)]
pub struct FileState {
    file: (u64, u64),
    size: u64,
    modified: (i64, i64),
    /// The system sets this time at every change, and no program can.
    changed: (i64, i64),
}

/// The steps in which the clock of a file system goes, with and without fractions of a second.
const FINE_TICK: Duration = Duration::from_millis(12);
const COARSE_TICK: Duration = Duration::from_secs(2);

impl FileState {
    pub fn of(facts: &Metadata) -> Self {
        Self {
            file: (facts.dev(), facts.ino()),
            size: facts.len(),
            modified: (facts.mtime(), facts.mtime_nsec()),
            changed: (facts.ctime(), facts.ctime_nsec()),
        }
    }

    /// Makes sure that the next change gets a later time, waiting out a short tick.
    fn settled(self) -> Option<Self> {
        let (seconds, nanos) = self.changed;
        let changed = UNIX_EPOCH + Duration::new(seconds.try_into().ok()?, nanos as u32);
        let tick = if nanos == 0 { COARSE_TICK } else { FINE_TICK };
        let wait = (changed + tick)
            .duration_since(SystemTime::now())
            .unwrap_or_default();
        (wait <= FINE_TICK).then(|| std::thread::sleep(wait))?;
        Some(self)
    }
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        (self.size, self.state.modified) == (other.size, other.state.modified)
    }
}

impl Location {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let (path, finder) = (path.into(), None);
        Self { path, finder }
    }

    /// A file that somebody's commit may move away while it is in use.
    pub fn moving(
        path: PathBuf,
        finder: impl Fn(&Path) -> Result<File> + Send + Sync + 'static,
    ) -> Self {
        let finder = Some(Arc::new(finder) as Arc<Finder>);
        Self { path, finder }
    }

    /// The name to give in messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens a path for reading. It does not wait for the other end if that is a pipe.
    pub fn open_path(path: &Path) -> std::io::Result<File> {
        (File::options().read(true).custom_flags(libc::O_NONBLOCK)).open(path)
    }

    pub fn file(&self) -> Result<File> {
        Ok(self.open()?.0)
    }

    pub(super) fn open(&self) -> Result<(File, Stamp)> {
        let io_error = |error| Diagnostic::io(&self.path, error);
        let file = match &self.finder {
            Some(finder) => finder(&self.path)?,
            None => Self::open_path(&self.path).map_err(io_error)?,
        };
        let facts = file.metadata().map_err(io_error)?;
        if !facts.is_file() {
            bail!("{}: a table must be a regular file", self.path.display());
        }
        let (size, state) = (facts.len(), FileState::of(&facts));
        Ok((file, Stamp { size, state }))
    }

    /// See [`Table::identity`](super::Table::identity).
    pub(super) fn identity(&self, stamp: Stamp) -> Option<u128> {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        (&self.path, stamp.state.settled()?).hash(&mut hasher);
        Some(hasher.digest128())
    }

    /// Opens the file again, provided that it is as it was.
    pub(super) fn reopen(&self, stamp: Stamp) -> Result<File> {
        match self.open()? {
            (file, now) if now == stamp => Ok(file),
            _ => Err(self.changed()),
        }
    }

    pub(super) fn changed(&self) -> Diagnostic {
        Diagnostic::invalid("the file changed while the script was running")
            .context(self.path.display())
    }
}
