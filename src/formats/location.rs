//! Where a table's file is, which is opened anew whenever it is read.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::{Diagnostic, Result, bail};

/// Opens the file that goes by a path, wherever it is now.
type Finder = dyn Fn(&Path) -> Result<File> + Send + Sync;

#[derive(Clone)]
pub struct Location {
    path: PathBuf,
    finder: Option<Arc<Finder>>,
}

/// Tells one state of a file from another.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub size: u64,
    modified: Option<SystemTime>,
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
        let (size, modified) = (facts.len(), facts.modified().ok());
        Ok((file, Stamp { size, modified }))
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
