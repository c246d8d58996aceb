//! The file system calls that a commit is made of, each of which a test can make fail.

use std::ffi::CString;
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::formats::parallel;
use crate::{Diagnostic, Result, interrupt};

/// Syncs that wait at the same time share the file system's flushes.
const SYNCS_AT_ONCE: usize = 32;

/// Creates a folder, unless one is there.
pub fn make_folder(path: &Path) -> Result<()> {
    step(path, || match fs::create_dir(path) {
        Err(_) if is_folder(path) => Ok(()),
        other => other,
    })
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    step(path, || fs::write(path, bytes))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    step(to, || fs::rename(from, to))
}

/// Gives a file a second name, or copies it where the file system has no hard links.
pub fn link(from: &Path, to: &Path) -> Result<()> {
    step(from, || {
        fs::hard_link(from, to).or_else(|_| {
            fs::copy(from, to)?;
            File::open(to)?.set_modified(fs::metadata(from)?.modified()?)
        })
    })
}

/// Copies an open file to a name that is not taken.
pub fn copy(mut from: &File, to: &Path) -> Result<()> {
    step(to, || {
        io::copy(&mut from, &mut File::create_new(to)?).map(drop)
    })
}

pub fn remove_file(path: &Path) -> Result<()> {
    step(path, || fs::remove_file(path))
}

/// Removes a folder if it is there and empty.
pub fn remove_empty_folder(path: &Path) -> Result<()> {
    step(path, || match fs::remove_dir(path) {
        Err(e) if is_absent(&e) || e.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
        other => other,
    })
}

/// Removes a folder of the store with all that it holds, following no link.
pub fn remove_tree(path: &Path) -> Result<()> {
    step(path, || fs::remove_dir_all(path))
}

/// Makes the contents of files, and the names in folders, survive a power cut.
pub fn sync(paths: &[PathBuf]) -> Result<()> {
    let sync = |path: &PathBuf| step(path, || File::open(path)?.sync_all());
    parallel::map_on(SYNCS_AT_ONCE, paths, sync).map(drop)
}

/// A locked file or folder. Closing it would not release the lock while a child that is being
/// started holds a copy of the descriptor, so dropping it unlocks it first.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

/// Repeats an attempt to lock a file until it succeeds or the user interrupts.
pub fn wait_for_lock(path: &Path, attempt: fn(&File) -> Result<(), TryLockError>) -> Result<Lock> {
    let file = File::open(path).map_err(|e| Diagnostic::io(path, e))?;
    let mut pause = Duration::from_micros(100);
    loop {
        match attempt(&file) {
            Ok(()) => return Ok(Lock(file)),
            Err(TryLockError::Error(e)) => return Err(Diagnostic::io(path, e)),
            Err(TryLockError::WouldBlock) => interrupt::check()?,
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(4));
    }
}

/// Locks a file or folder that nobody else has locked in any way.
pub fn lock_if_free(path: &Path) -> Option<Lock> {
    let file = File::open(path).ok()?;
    file.try_lock().ok().map(|()| Lock(file))
}

/// Takes a shared lock. A purge holds the exclusive one for an instant, but `flock(1)` may hold
/// it for good, so this does not wait long.
pub fn share(path: &Path) -> Option<Lock> {
    let file = File::open(path).ok()?;
    for _ in 0..50 {
        if file.try_lock_shared().is_ok() {
            return Some(Lock(file));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    None
}

/// What is at a path, without following a link at its end.
pub fn inspect(path: &Path) -> Result<Option<Metadata>> {
    unless_absent(path, fs::symlink_metadata(path))
}

/// Turns the error for a missing file into `None`.
pub fn unless_absent<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(e) if is_absent(&e) => Ok(None),
        Err(e) => Err(Diagnostic::io(path, e)),
    }
}

/// Whether the path is a folder, and not a link to one.
pub fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

/// Fails unless names can be added to the folder and removed from it.
pub fn check_writable(folder: &Path) -> Result<()> {
    let name = CString::new(folder.as_os_str().as_bytes());
    let name = name.map_err(|e| Diagnostic::io(folder, e.into()))?;
    // SAFETY: the name is a C string that outlives the call.
    match unsafe { libc::access(name.as_ptr(), libc::R_OK | libc::W_OK | libc::X_OK) } {
        0 => Ok(()),
        _ => Err(Diagnostic::io(folder, io::Error::last_os_error())),
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn step(path: &Path, call: impl FnOnce() -> io::Result<()>) -> Result<()> {
    #[cfg(test)]
    let call = || super::tests::faults::before_step(path).and_then(|()| call());
    call().map_err(|e| Diagnostic::io(path, e))
}
