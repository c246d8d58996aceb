//! The folders of the tree as a transaction sees them, each looked up and listed once.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, FileType};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::history::{Difference, History, Upkeep};
use super::manifest::MANIFEST_NAME;
use super::replicas::Replicas;
use super::store::Store;
use super::{TablePath, Tree, disk};
use crate::formats::Location;
use crate::{Diagnostic, Result};

pub struct Folders {
    pub root: Arc<Folder>,
    known: Mutex<HashMap<PathBuf, Arc<Folder>>>,
    histories: Mutex<Vec<Arc<History>>>,
}

/// A folder, which need not exist.
pub struct Folder {
    /// Absolute, and without symbolic links.
    pub path: PathBuf,
    /// That of the nearest store. A folder outside the root may have none.
    history: Option<Arc<History>>,
    pub replicas: Replicas,
    children: OnceLock<Result<Children>>,
    is_table: OnceLock<Result<bool>>,
}

pub type Children = BTreeMap<String, Child>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Child {
    File,
    Folder,
    Link,
    /// A pipe, socket or device, which reading could wait on for ever.
    Special,
}

impl Folders {
    pub fn begin(Tree { root, replicas }: &Tree) -> Result<Self> {
        let history = Arc::new(History::begin(Store::of_root(root), Upkeep::Allowed)?);
        let root = Folder::new(root.to_owned(), Some(history.clone()), replicas);
        Ok(Self {
            known: Mutex::new([(root.path.clone(), root.clone())].into()),
            histories: Mutex::new(vec![history]),
            root,
        })
    }

    /// Lets go of every store that was read.
    pub fn end(&self) {
        for history in self.histories.lock().drain(..) {
            history.end();
        }
    }

    pub fn named(&self, path: &TablePath) -> Result<Arc<Folder>> {
        self.at(&self.root.path.join(path.as_str()))
    }

    /// The folder that an absolute path leads to.
    pub fn at(&self, path: &Path) -> Result<Arc<Folder>> {
        if let Some(known) = self.known.lock().get(path) {
            return Ok(known.clone());
        }
        let folder = crate::with_stack(|| self.find(path))?;
        let mut known = self.known.lock();
        Ok(known.entry(path.to_owned()).or_insert(folder).clone())
    }

    fn find(&self, path: &Path) -> Result<Arc<Folder>> {
        let Some(parent) = path.parent() else {
            return Ok(Folder::new(path.to_owned(), None, &self.root.replicas));
        };
        let parent = self.at(parent)?;
        let real = match path.file_name() {
            Some(name) => parent.path.join(name),
            None => parent.path.parent().unwrap_or(&parent.path).to_owned(),
        };
        if real != path {
            return self.at(&real);
        }
        if disk::inspect(path)?.is_some_and(|found| found.is_symlink()) {
            return self.at(&path.canonicalize().map_err(|e| Diagnostic::io(path, e))?);
        }
        let history = match Store::at(path) {
            Some(store) => Some(self.history_of(store)?),
            None => parent.history.clone(),
        };
        Ok(Folder::new(real, history, &self.root.replicas))
    }

    fn history_of(&self, store: Store) -> Result<Arc<History>> {
        let mut histories = self.histories.lock();
        if let Some(known) = histories.iter().find(|known| known.store == store) {
            return Ok(known.clone());
        }
        let upkeep = match store.top.starts_with(&self.root.path) {
            true => Upkeep::Allowed,
            false => Upkeep::Forbidden,
        };
        let history = Arc::new(History::begin(store, upkeep)?);
        histories.push(history.clone());
        Ok(history)
    }
}

impl Folder {
    fn new(path: PathBuf, history: Option<Arc<History>>, replicas: &Replicas) -> Arc<Self> {
        Arc::new(Self {
            path,
            history,
            replicas: replicas.clone(),
            children: OnceLock::new(),
            is_table: OnceLock::new(),
        })
    }

    /// The store that a write here goes through: the nearest, or the one to be made at the root.
    pub fn store(&self) -> Option<&Store> {
        self.history.as_ref().map(|history| &history.store)
    }

    /// Calls `read` with the place where our version of a file below this folder is.
    pub fn read<T>(
        &self,
        path: &Path,
        mut read: impl FnMut(&Path) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        match &self.history {
            Some(history) => history.read(path, read),
            None => read(path),
        }
    }

    /// A file below this folder, to be found anew whenever it is opened.
    pub fn location(self: &Arc<Self>, path: PathBuf) -> Location {
        let folder = self.clone();
        Location::moving(path, move |path| {
            let open = |place: &Path| disk::unless_absent(path, Location::open_path(place));
            let found = folder.read(path, open)?;
            found.ok_or_else(|| Diagnostic::io(path, std::io::ErrorKind::NotFound.into()))
        })
    }

    pub fn inspect(&self, path: &Path) -> Result<Option<fs::Metadata>> {
        self.read(path, disk::inspect)
    }

    /// Whether a folder at or below this one has a manifest.
    pub fn holds_table(&self, folder: &Path) -> Result<bool> {
        Ok(self.inspect(&folder.join(MANIFEST_NAME))?.is_some())
    }

    pub fn is_table(&self) -> Result<bool> {
        let find = || self.holds_table(&self.path);
        self.is_table.get_or_init(find).clone()
    }

    pub fn children(&self) -> Result<&Children> {
        let children = self.children.get_or_init(|| self.list());
        children.as_ref().map_err(Clone::clone)
    }

    /// The children whose names are `name`, or start with it and a dot.
    pub fn children_like(&self, name: &str) -> Result<Vec<(&str, Child)>> {
        let (children, dotted) = (self.children()?, format!("{name}."));
        let longer = children.range::<str, _>((Bound::Included(&*dotted), Bound::Unbounded));
        let longer = longer.take_while(|(other, _)| other.starts_with(&dotted));
        let like = children.get_key_value(name).into_iter().chain(longer);
        Ok(like.map(|(name, child)| (&**name, *child)).collect())
    }

    fn list(&self) -> Result<Children> {
        let mut found = Vec::new();
        let entries = disk::unless_absent(&self.path, fs::read_dir(&self.path))?;
        for entry in entries.into_iter().flatten() {
            let entry = entry.map_err(|e| Diagnostic::io(&self.path, e))?;
            // No script can spell a name that is not UTF-8.
            if let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) {
                found.push((name, Child::of(kind)));
            }
        }
        let mut children = Children::from_iter(found);
        let Some(history) = &self.history else {
            return Ok(children);
        };
        for (name, difference) in history.differences_in(&self.path)? {
            let name = name.to_string_lossy().into_owned();
            match difference {
                Difference::Absent => children.remove(&name),
                Difference::Folder => children.insert(name, Child::Folder),
                Difference::File(_) => children.insert(name, Child::File),
            };
        }
        Ok(children)
    }
}

impl Child {
    pub fn of(kind: FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Special,
        }
    }
}
