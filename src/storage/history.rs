//! Shows the files of one store as they were at one commit, while others go on committing.
//!
//! A journal appears before any of its steps is made. So a reader looks at the tree first and
//! for new journals afterwards, and looks again if one of them moved what it wanted.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::disk;
use super::journal::{Change, Journal, Step};
use super::store::Store;
use crate::{Diagnostic, Result};

/// Whether reading a store may also finish its commits and remove its leftovers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Upkeep {
    Allowed,
    Forbidden,
}

pub struct History {
    pub store: Store,
    upkeep: Upkeep,
    /// A shared lock that keeps what later commits retire.
    anchor: Mutex<Option<disk::Lock>>,
    /// The steps of our own commit, where they could not be made.
    unapplied: Differences,
    later: Mutex<Later>,
}

/// What undoes the commits after ours, up to number `last`.
struct Later {
    last: u64,
    undo: Differences,
}

/// How a name differs from what the tree holds now.
#[derive(Clone)]
pub enum Difference {
    Absent,
    Folder,
    /// A file that is at this path if anything is there, and otherwise in its place.
    File(PathBuf),
}

#[derive(Default)]
struct Differences(HashMap<PathBuf, HashMap<OsString, Difference>>);

impl History {
    /// Fixes the last commit of the store as the one to show.
    pub fn begin(store: Store, upkeep: Upkeep) -> Result<Self> {
        loop {
            let (mut head, mut unapplied) = (store.head()?, Differences::default());
            let is_pending = Journal::is_pending(&store, head);
            let lock = is_pending.then(|| store.lock()).transpose()?;
            if let Some(lock) = &lock {
                head = store.head()?;
                let is_applied = upkeep == Upkeep::Allowed && store.recover(lock).is_ok();
                if let Some(journal) = Journal::pending(&store, head)?.filter(|_| !is_applied) {
                    unapplied.add(&store, head, &journal, Step::outcome);
                }
            }
            let anchor = disk::share(&store.anchor(head));
            // A purge may have come between finding the commit and locking it.
            let is_kept = match (&anchor, head) {
                (None, _) | (_, 0) => store.head()? == head,
                _ => disk::is_folder(&store.commit(head)),
            };
            if is_kept {
                let (last, undo) = (head, Differences::default());
                return Ok(Self {
                    store,
                    upkeep,
                    anchor: Mutex::new(anchor),
                    unapplied,
                    later: Mutex::new(Later { last, undo }),
                });
            }
        }
    }

    /// Stops keeping old files, and removes those that nobody else keeps.
    pub fn end(&self) {
        self.anchor.lock().take();
        if self.upkeep == Upkeep::Allowed {
            self.store.tidy();
        }
    }

    /// Calls `read` with the place where our version of a file is. `None` if it did not exist.
    pub fn read<T>(
        &self,
        path: &Path,
        mut read: impl FnMut(&Path) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut place = self.locate(path);
        loop {
            let result = place.as_deref().map_or(Ok(None), &mut read);
            self.catch_up()?;
            let before = std::mem::replace(&mut place, self.locate(path));
            if place == before {
                return result;
            }
        }
    }

    /// What corrects a listing of the folder that was made just now. Later items win.
    pub fn differences_in(&self, folder: &Path) -> Result<Vec<(OsString, Difference)>> {
        self.catch_up()?;
        let later = self.later.lock();
        let all = [&later.undo, &self.unapplied].map(|differences| differences.0.get(folder));
        Ok(all.into_iter().flatten().flat_map(Clone::clone).collect())
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        let later = self.later.lock();
        for difference in [self.unapplied.get(path), later.undo.get(path)] {
            match difference {
                Some(Difference::Absent) => return None,
                Some(Difference::File(moved)) if moved.exists() => return Some(moved.clone()),
                _ => {}
            }
        }
        Some(path.to_owned())
    }

    fn catch_up(&self) -> Result<()> {
        loop {
            let next = self.later.lock().last + 1;
            let Some(journal) = Journal::read(&self.store, next)? else {
                return self.check_complete(next - 1);
            };
            let mut later = self.later.lock();
            if later.last < next {
                later.undo.add(&self.store, next, &journal, Step::origin);
                later.last = next;
            }
        }
    }

    /// Without an anchor, journals that we never saw may have been purged.
    fn check_complete(&self, last: u64) -> Result<()> {
        if self.anchor.lock().is_some() || self.store.head()? <= last {
            return Ok(());
        }
        let message = "conflict: another script changed the tree while this one was reading it";
        Err(Diagnostic::invalid(message).hint("run the script again"))
    }
}

impl Step {
    /// What the path was before the step.
    fn origin(&self, commit: &Path) -> Difference {
        match &self.change {
            Change::MakeFolder | Change::Put { retired: None, .. } => Difference::Absent,
            Change::RemoveFolder => Difference::Folder,
            Change::Remove { retired }
            | Change::Put {
                retired: Some(retired),
                ..
            } => Difference::File(commit.join(retired)),
        }
    }

    /// What the path is after the step.
    fn outcome(&self, commit: &Path) -> Difference {
        match &self.change {
            Change::MakeFolder => Difference::Folder,
            Change::Put { staged, .. } => Difference::File(commit.join(staged)),
            Change::Remove { .. } | Change::RemoveFolder => Difference::Absent,
        }
    }
}

impl Differences {
    /// Notes a difference for each step whose path has none yet.
    fn add(
        &mut self,
        store: &Store,
        number: u64,
        journal: &Journal,
        difference: fn(&Step, &Path) -> Difference,
    ) {
        let commit = store.commit(number);
        for step in &journal.steps {
            let path = store.top.join(&step.path);
            if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
                let names = self.0.entry(folder.to_owned()).or_default();
                let known = names.entry(name.to_owned());
                known.or_insert_with(|| difference(step, &commit));
            }
        }
    }

    fn get(&self, path: &Path) -> Option<&Difference> {
        self.0.get(path.parent()?)?.get(path.file_name()?)
    }
}
