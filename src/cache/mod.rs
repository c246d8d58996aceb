//! Keeps costly intermediate results on disk, from one run to the next.
//!
//! An entry's key covers everything that it depends on, so an entry is never out of date, only
//! unused. Nothing here fails a query: whatever goes wrong is a miss.

mod entry;
mod folder;
mod text;

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

pub use entry::{Block, NewEntry};
pub use folder::Folder;
use parking_lot::Mutex;

use crate::formats::FileState;
use crate::plan::Fingerprint;

/// A table with fewer rows is read again in about the time that its entry would take.
pub const FEWEST_ROWS: u64 = 10_000;

/// Clones share it. The default one is switched off.
#[derive(Clone, Default)]
pub struct Cache(Arc<Shared>);

#[derive(Default)]
struct Shared {
    folder: Option<Folder>,
    settings: Mutex<Settings>,
    hits: AtomicU64,
    /// Bytes written since the folder was last trimmed.
    added_bytes: AtomicU64,
    tables: text::Opened,
}

#[derive(Clone, Default)]
struct Settings {
    mode: Mode,
    /// What `yt.TmpFolder` names.
    area: Option<String>,
}

/// The values of `yt.QueryCacheMode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Disable,
    ReadOnly,
    Refresh,
    #[default]
    Normal,
}

/// Names an entry.
#[derive(Clone, Copy)]
pub struct Key {
    hash: Fingerprint,
    is_reserved: bool,
}

impl Cache {
    pub fn new(folder: PathBuf, limit_bytes: u64) -> Self {
        Self(Arc::new(Shared {
            folder: Some(Folder::new(folder, limit_bytes)),
            ..Shared::default()
        }))
    }

    pub fn set_mode(&self, mode: Mode) {
        self.0.settings.lock().mode = mode;
    }

    /// Keeps entries under this name, where those of other scripts do not crowd them out.
    pub fn set_area(&self, name: Option<String>) {
        self.0.settings.lock().area = name;
    }

    pub fn is_on(&self) -> bool {
        self.folder_unless(Mode::Disable).is_some()
    }

    pub fn hits(&self) -> u64 {
        self.0.hits.load(Ordering::Relaxed)
    }

    pub fn count_hits(&self, entries: usize) {
        self.0.hits.fetch_add(entries as u64, Ordering::Relaxed);
    }

    /// The key for what this very program works out from `inputs`.
    pub fn key(&self, inputs: impl Hash) -> Option<Key> {
        let area = self.0.settings.lock().area.clone();
        Some(Key {
            is_reserved: area.is_some(),
            hash: Fingerprint::of((program()?, area, inputs)),
        })
    }

    /// Whether there is an entry, which may yet prove damaged.
    pub fn contains(&self, key: Key) -> bool {
        (self.folder_unless(Mode::Refresh)).is_some_and(|folder| folder.path_of(key).exists())
    }

    pub fn load(&self, key: Key) -> Option<Vec<Block>> {
        entry::read(&self.folder_unless(Mode::Refresh)?.path_of(key), key).ok()
    }

    pub fn create(&self, key: Key) -> Option<NewEntry> {
        NewEntry::create(self, self.folder_unless(Mode::ReadOnly)?, key).ok()
    }

    /// Stores an entry of one block.
    pub fn store(&self, key: Key, rows: usize, bytes: &[u8]) {
        if let Some(entry) = self.create(key) {
            entry.put(0, rows, bytes);
            entry.publish(1);
        }
    }

    /// Lets go of the transaction's tables, and evicts what no longer fits.
    pub fn end_transaction(&self) {
        self.0.tables.clear();
        if let Some(folder) = &self.0.folder
            && self.0.added_bytes.swap(0, Ordering::Relaxed) > 0
        {
            folder.trim();
        }
    }

    fn folder_unless(&self, excluded: Mode) -> Option<&Folder> {
        let mode = self.0.settings.lock().mode;
        (self.0.folder.as_ref()).filter(|_| mode != Mode::Disable && mode != excluded)
    }

    /// Whether these bytes may be written. One transaction may fill half of the cache.
    fn reserve(&self, bytes: u64) -> bool {
        let added = self.0.added_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        (self.0.folder.as_ref()).is_some_and(|folder| added <= folder.limit_bytes / 2)
    }
}

/// Tells this build from any other, since functions are known by their types in it.
fn program() -> Option<(&'static str, FileState)> {
    static STATE: LazyLock<Option<FileState>> = LazyLock::new(|| {
        let facts = std::env::current_exe().ok()?.metadata().ok()?;
        Some(FileState::of(&facts))
    });
    Some((env!("CARGO_PKG_VERSION"), (*STATE)?))
}
