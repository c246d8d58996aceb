//! The `.yql` folder: its lock, its numbered commits, and the removal of what nobody needs.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::disk;
use super::journal::Journal;
use crate::Result;

pub const STORE_NAME: &str = ".yql";

/// The store of the tables at and below a folder. It need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    /// The folder that holds `.yql`.
    pub top: PathBuf,
}

/// The right to change the tree, which one process has at a time.
pub struct WriteLock {
    _held: disk::Lock,
}

impl Store {
    /// The store that a folder holds.
    pub fn at(top: &Path) -> Option<Self> {
        let top = top.to_owned();
        Some(Self { top }).filter(Self::exists)
    }

    /// The nearest store at or above the root, or else the one that a write would make there.
    pub fn of_root(root: &Path) -> Self {
        let top = root.to_owned();
        let inherited = || {
            let root_facts = fs::metadata(root).ok()?;
            // SAFETY: the call has no preconditions.
            let owners = [root_facts.uid(), unsafe { libc::geteuid() }];
            let store = root.ancestors().find_map(Self::at)?;
            let facts = fs::metadata(store.folder()).ok()?;
            // Files cannot be renamed across devices, and anyone could plant a store in `/tmp`.
            (facts.dev() == root_facts.dev() && owners.contains(&facts.uid())).then_some(store)
        };
        inherited().unwrap_or(Self { top })
    }

    pub fn exists(&self) -> bool {
        disk::is_folder(&self.commits()) && disk::is_folder(&self.folder())
    }

    /// Makes whichever of the store's folders are missing.
    pub fn create(&self) -> Result<()> {
        let folders = [self.folder(), self.staging(), self.commits()];
        folders.iter().try_for_each(|path| disk::make_folder(path))
    }

    pub fn folder(&self) -> PathBuf {
        self.top.join(STORE_NAME)
    }

    pub fn staging(&self) -> PathBuf {
        self.folder().join("staging")
    }

    pub fn commits(&self) -> PathBuf {
        self.folder().join("commits")
    }

    pub fn commit(&self, number: u64) -> PathBuf {
        self.commits().join(number.to_string())
    }

    /// What readers of the tree as of a commit lock, so that what they need is kept.
    pub fn anchor(&self, number: u64) -> PathBuf {
        match number {
            0 => self.top.clone(),
            _ => self.commit(number),
        }
    }

    /// The number of the last commit, or zero.
    pub fn head(&self) -> Result<u64> {
        Ok(self.numbers()?.last().copied().unwrap_or(0))
    }

    pub fn lock(&self) -> Result<WriteLock> {
        let _held = disk::wait_for_lock(&self.folder(), File::try_lock)?;
        Ok(WriteLock { _held })
    }

    /// Finishes applying the last commit, if its process could not. Returns its number.
    pub fn recover(&self, lock: &WriteLock) -> Result<u64> {
        let head = self.head()?;
        if let Some(journal) = Journal::pending(self, head)? {
            journal.apply(self, head, lock)?;
        }
        Ok(head)
    }

    /// Removes what dead processes staged and what no reader needs. Whatever it cannot do now,
    /// as in a read-only tree, is left to a later process.
    pub fn tidy(&self) {
        if !self.exists() {
            return;
        }
        for abandoned in folders_in(&self.staging()).unwrap_or_default() {
            if let Some(_held) = disk::lock_if_free(&abandoned) {
                disk::remove_tree(&abandoned).ok();
            }
        }
        self.purge().ok();
    }

    /// A commit's retired files serve readers of earlier commits, and its folder anchors its own.
    fn purge(&self) -> Result<()> {
        let is_bare = |number| fs::read_dir(self.commit(number)).is_ok_and(|all| all.count() == 0);
        if matches!(self.numbers()?[..], [head] if is_bare(head)) {
            return Ok(());
        }
        let Some(_lock) = disk::lock_if_free(&self.folder()) else {
            return Ok(());
        };
        let numbers = self.numbers()?;
        if numbers.first() == Some(&1) && disk::lock_if_free(&self.anchor(0)).is_none() {
            return Ok(());
        }
        for (index, &number) in numbers.iter().enumerate() {
            let folder = self.commit(number);
            if Journal::is_pending(self, number) {
                break;
            }
            let is_head = index + 1 == numbers.len();
            match (!is_head).then(|| disk::lock_if_free(&folder)).flatten() {
                Some(_unread) => disk::remove_tree(&folder)?,
                None => return remove_contents(&folder),
            }
        }
        Ok(())
    }

    fn numbers(&self) -> Result<Vec<u64>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let number = |path: &PathBuf| {
            let number: u64 = path.file_name()?.to_str()?.parse().ok()?;
            ((1..u64::MAX / 2).contains(&number) && self.commit(number) == *path).then_some(number)
        };
        let folders = folders_in(&self.commits())?;
        let mut numbers: Vec<_> = folders.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }
}

/// The folders in a folder, with no link followed on the way.
fn folders_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if !disk::is_folder(folder) {
        return Ok(Vec::new());
    }
    let entries = disk::unless_absent(folder, fs::read_dir(folder))?;
    let entries = entries.into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    Ok(folders.map(|entry| entry.path()).collect())
}

fn remove_contents(folder: &Path) -> Result<()> {
    let entries = disk::unless_absent(folder, fs::read_dir(folder))?;
    let mut entries = entries.into_iter().flatten().flatten();
    entries.try_for_each(|entry| disk::remove_file(&entry.path()))
}
