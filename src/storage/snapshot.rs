//! Finds, lists and opens tables, as of a script's start plus its own writes.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::draft::{Draft, Drafts};
use super::folder::{Child, Folder, Folders};
use super::place::{Place, Version};
use super::{Attributes, TablePath, Tree, disk};
use crate::formats::file::Format;
use crate::formats::{ReadOptions, Table};
use crate::{Diagnostic, Result};

/// One state of the tree. It stays valid until its transaction ends.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) shared: Arc<Shared>,
    pub(super) drafts: Drafts,
}

/// What all snapshots of a transaction have in common.
pub(super) struct Shared {
    pub folders: Folders,
    /// The tables that the script depends on, by their place.
    pub inputs: Mutex<HashMap<PathBuf, Input>>,
    opened: Mutex<HashMap<(PathBuf, ReadOptions), Arc<dyn Table>>>,
}

/// A table that the script read, dropped or created, and what it found there.
pub(super) struct Input {
    pub name: TablePath,
    pub place: Place,
    pub version: Option<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// A table's name has no extension.
    pub name: String,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EntryKind {
    Table,
    Folder,
    /// A file in no format that we read.
    File,
}

/// A table that a name leads to.
pub(super) struct Found {
    pub place: Place,
    pub draft: Option<Arc<Draft>>,
    /// Whether the name itself is a symbolic link.
    pub is_link: bool,
}

impl Snapshot {
    pub(super) fn begin(tree: &Tree) -> Result<Self> {
        let shared = Arc::new(Shared {
            folders: Folders::begin(tree)?,
            inputs: Mutex::default(),
            opened: Mutex::default(),
        });
        let drafts = Drafts::default();
        Ok(Self { shared, drafts })
    }

    /// Opens a table. The commit will fail if another script rewrites or drops it first.
    pub fn open(&self, path: &TablePath, options: &ReadOptions) -> Result<Arc<dyn Table>> {
        let Found { place, draft, .. } = self.require(path)?;
        if let Some(draft) = draft {
            if let Some(base) = draft.base() {
                self.shared.depend_on(path, &place, Some(base.clone()));
            }
            return draft.open(options);
        }
        let key = (place.path.clone(), options.clone());
        if let Some(table) = self.shared.opened.lock().get(&key) {
            return Ok(table.clone());
        }
        // No lock is held meanwhile: a reader that uses rayon may start on another `open`.
        let version = place.version()?.ok_or_else(|| self.no_such_table(path))?;
        let table = place.open(&version, options)?;
        self.shared.depend_on(path, &place, Some(version));
        let mut opened = self.shared.opened.lock();
        Ok(opened.entry(key).or_insert(table).clone())
    }

    /// Whether there is a table by this name.
    pub fn exists(&self, path: &TablePath) -> Result<bool> {
        Ok(!self.candidates(path)?.is_empty())
    }

    /// What the name leads to, if anything. A table goes before a folder of the same name.
    pub fn kind(&self, path: &TablePath) -> Result<Option<EntryKind>> {
        if self.exists(path)? {
            return Ok(Some(EntryKind::Table));
        }
        let place = self.shared.folders.root.path.join(path.as_str());
        let found = disk::unless_absent(&place, fs::metadata(&place))?;
        Ok(found.map(|found| match found.is_dir() {
            true => EntryKind::Folder,
            false => EntryKind::File,
        }))
    }

    /// The tables and folders in a folder, with each table's extension spelled out, and the names
    /// of whatever else is there: other files, hidden ones and links.
    pub fn contents(&self, path: &TablePath) -> Result<Vec<Entry>> {
        let folder = self.shared.folders.named(path)?;
        let entry = |(name, &child): (&String, _)| {
            let kind = match name.starts_with('.') || child == Child::Link {
                true => EntryKind::File,
                false => self.classify(&folder, name, child)?,
            };
            let name = name.clone();
            Ok(Entry { name, kind })
        };
        folder.children()?.iter().map(entry).collect()
    }

    /// What a folder holds, sorted by name, without hidden files. A table holds nothing.
    pub fn list(&self, path: &TablePath) -> Result<Vec<Entry>> {
        let folder = self.shared.folders.named(path)?;
        if folder.is_table()? || self.drafts.contains(&folder.path) {
            return Ok(Vec::new());
        }
        let mut entries = BTreeSet::new();
        let mut add = |name: &str, kind| {
            let stem = Format::split(name).filter(|_| kind == EntryKind::Table);
            let name = stem.map_or(name, |(stem, _)| stem).to_owned();
            entries.extend((!name.starts_with('.')).then_some(Entry { name, kind }));
        };
        for (name, &child) in folder.children()? {
            if !name.starts_with('.') && !self.drafts.contains(&folder.path.join(name)) {
                add(name, self.classify(&folder, name, child)?);
            }
        }
        for (name, kind) in self.drafts.entries_in(&folder.path) {
            add(name, kind);
        }
        Ok(entries.into_iter().collect())
    }

    /// The facts about something that [`list`](Self::list) gave. Asking is not reading: no
    /// conflict comes of it.
    pub fn attributes(&self, path: &TablePath, kind: EntryKind) -> Result<Attributes> {
        let parent = self.shared.folders.named(&path.parent())?;
        match kind {
            EntryKind::Table => Ok(Attributes::of_table(self.require(path)?)),
            _ => Ok(Attributes::of_other(parent.path.join(path.name()), kind)),
        }
    }

    pub(super) fn find(&self, path: &TablePath) -> Result<Option<Found>> {
        let mut candidates = self.candidates(path)?;
        if let [(first, _), (second, _), ..] = &candidates[..] {
            let message = format!("the table `{path}` could be `{first}` or `{second}`");
            let spelled = path.parent().join(first);
            return Err(Diagnostic::invalid(message).hint(format!("spell it out: `{spelled}`")));
        }
        Ok(candidates.pop().map(|(_, found)| found))
    }

    pub(super) fn require(&self, path: &TablePath) -> Result<Found> {
        self.find(path)?.ok_or_else(|| self.no_such_table(path))
    }

    /// The table with exactly this name, or else the files that add an extension to it.
    fn candidates(&self, path: &TablePath) -> Result<Vec<(String, Found)>> {
        let name = path.name();
        if matches!(name, "" | "..") {
            return Ok(Vec::new());
        }
        let folder = self.shared.folders.named(&path.parent())?;
        let is_meant =
            |file: &str| file == name || Format::split(file).is_some_and(|f| f.0 == name);
        let mut found = Vec::new();
        for (file, draft) in self.drafts.named_like(&folder.path, name) {
            if is_meant(file) {
                let (place, draft, is_link) = (draft.place.clone(), Some(draft.clone()), false);
                found.push((
                    file.to_owned(),
                    Found {
                        place,
                        draft,
                        is_link,
                    },
                ));
            }
        }
        for (file, child) in
            spelled_out(&folder, name).map_or_else(|| folder.children_like(name), Ok)?
        {
            if is_meant(file) && !self.drafts.contains(&folder.path.join(file)) {
                let table = self.table_at(&folder, file, child)?;
                let table = table.filter(|table| file == name || table.place.format.is_some());
                found.extend(table.map(|table| (file.to_owned(), table)));
            }
        }
        if found.iter().any(|(file, _)| file == name) {
            found.retain(|(file, _)| file == name);
        }
        Ok(found)
    }

    /// The table that a child of a folder is, or links to.
    fn table_at(&self, folder: &Arc<Folder>, name: &str, child: Child) -> Result<Option<Found>> {
        let format = Format::split(name).map(|(_, format)| format);
        let (mut place, mut kind) = (Place::new(folder, name, format), child);
        if child == Child::Link {
            let Ok(target) = place.path.canonicalize() else {
                return Ok(None);
            };
            kind = fs::metadata(&target).map_or(Child::Special, |f| Child::of(f.file_type()));
            place.parent = self.shared.folders.at(target.parent().unwrap_or(&target))?;
            place.path = target;
        }
        let draft = match self.drafts.get(&place.path) {
            Some(None) => return Ok(None),
            Some(draft) => draft.cloned(),
            None => None,
        };
        match kind {
            Child::File if format.is_some() => {}
            // A folder that we may not enter is no table of ours, and must not stop a listing.
            Child::Folder if place.parent.holds_table(&place.path).unwrap_or(false) => {
                place.format = None;
            }
            _ => return Ok(None),
        }
        let is_link = child == Child::Link;
        Ok(Some(Found {
            place,
            draft,
            is_link,
        }))
    }

    fn classify(&self, folder: &Arc<Folder>, name: &str, child: Child) -> Result<EntryKind> {
        Ok(match child {
            _ if self.table_at(folder, name, child)?.is_some() => EntryKind::Table,
            Child::Folder => EntryKind::Folder,
            Child::Link if folder.path.join(name).is_dir() => EntryKind::Folder,
            _ => EntryKind::File,
        })
    }

    /// Whether two names lead to one place, or one of them to a place inside the other's.
    pub fn overlap(&self, a: &TablePath, b: &TablePath) -> Result<bool> {
        let place = |path| match self.find(path)? {
            Some(found) => Ok(found.place.path),
            None => self
                .shared
                .folders
                .named(path)
                .map(|folder| folder.path.clone()),
        };
        let (a, b) = (place(a)?, place(b)?);
        Ok(a.starts_with(&b) || b.starts_with(&a))
    }

    pub fn is_link(&self, path: &TablePath) -> bool {
        self.shared
            .folders
            .root
            .path
            .join(path.as_str())
            .is_symlink()
    }

    pub fn no_such_table(&self, path: &TablePath) -> Diagnostic {
        let error = Diagnostic::invalid(format!("no such table `{path}`"));
        let (mut missing, mut rest) = (path.clone(), String::new());
        // The mistake is in the first name that its folder does not hold.
        let entries = loop {
            let entries = self.list(&missing.parent()).unwrap_or_default();
            if !entries.is_empty() || missing.parent().name().is_empty() {
                break entries;
            }
            rest = format!("/{}{rest}", missing.name());
            missing = missing.parent();
        };
        let same = entries.iter().find(|entry| entry.name == missing.name());
        match same.filter(|_| rest.is_empty()).map(|entry| entry.kind) {
            Some(EntryKind::Folder) => {
                return error.hint(format!("it is a folder; RANGE(`{path}`) reads its tables"));
            }
            Some(_) => return error.hint(Format::KNOWN),
            None => {}
        }
        let typed = Format::split(missing.name()).map_or(missing.name(), |(stem, _)| stem);
        let names = entries.iter().map(|entry| entry.name.as_str());
        let other_format = names.clone().find(|n| *n == typed && *n != missing.name());
        match other_format.or_else(|| crate::syntax::nearest(typed, names)) {
            Some(near) => error.hint(format!(
                "did you mean `{}{rest}`?",
                missing.parent().join(near)
            )),
            None => error,
        }
    }
}

/// A file that is named with its extension, which is found without listing its folder.
fn spelled_out<'a>(folder: &Folder, name: &'a str) -> Option<Vec<(&'a str, Child)>> {
    Format::split(name)?;
    let facts = folder.inspect(&folder.path.join(name)).ok()??;
    Some(vec![(name, Child::of(facts.file_type()))])
}

impl Shared {
    pub fn depend_on(&self, name: &TablePath, place: &Place, version: Option<Version>) {
        let mut inputs = self.inputs.lock();
        inputs.entry(place.path.clone()).or_insert_with(|| Input {
            name: name.clone(),
            place: place.clone(),
            version,
        });
    }
}
