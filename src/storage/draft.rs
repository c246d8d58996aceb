//! Tables as a transaction has changed them so far.

use std::collections::HashMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rpds::RedBlackTreeMapSync;

use super::place::{Place, Version};
use super::staging::{Parts, Staging};
use super::write::Queue;
use super::{Edit, EntryKind, TablePath, Traits};
use crate::Result;
use crate::formats::file::{self, Format};
use crate::formats::{Chain, Location, ReadOptions, Table};
use crate::types::Member;

/// The changed tables by their place, with `None` for a dropped one. A clone shares the nodes.
#[derive(Clone, Default)]
pub struct Drafts(RedBlackTreeMapSync<PathBuf, Option<Arc<Draft>>>);

pub struct Draft {
    pub name: TablePath,
    pub place: Place,
    pub start: Start,
    pub columns: Arc<[Member]>,
    pub traits: Traits,
    pub edits: Vec<Edit>,
    pub parts: Parts,
    pub staging: Arc<Staging>,
    pub derived: Derived,
}

/// What the written rows come after.
#[derive(Clone)]
pub enum Start {
    /// Nothing: they replace the table.
    Afresh,
    /// Whatever the table holds at the commit. This is what it held when the script began.
    After(Option<Version>),
}

/// What has been worked out from a draft.
#[derive(Default)]
pub struct Derived {
    file: OnceLock<PathBuf>,
    opened: Mutex<HashMap<ReadOptions, Arc<dyn Table>>>,
}

impl Drafts {
    pub fn set(&mut self, place: &Place, draft: Option<Arc<Draft>>) {
        self.0.insert_mut(place.path.clone(), draft);
    }

    pub fn get(&self, path: &Path) -> Option<Option<&Arc<Draft>>> {
        self.0.get(path).map(Option::as_ref)
    }

    /// Whether the table at a place was written or dropped.
    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&PathBuf, Option<&Arc<Draft>>)> {
        self.0.iter().map(|(path, draft)| (path, draft.as_ref()))
    }

    /// The written tables in a folder whose names are `name`, or start with it and a dot.
    pub fn named_like(&self, folder: &Path, name: &str) -> Vec<(&str, &Arc<Draft>)> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let dotted = format!("{name}.");
        let longer = self.from(folder.join(&dotted)).take_while(|(path, _)| {
            first_name_below(folder, path).is_some_and(|other| other.starts_with(&dotted))
        });
        let longer = longer.filter(|(path, _)| path.parent() == Some(folder));
        let exact = self.0.get_key_value(&folder.join(name));
        let like = exact.into_iter().chain(longer);
        like.filter_map(|(path, draft)| Some((first_name_below(folder, path)?, draft.as_ref()?)))
            .collect()
    }

    /// The written tables in a folder, and the folders in it that lead to others.
    pub fn entries_in<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a str, EntryKind)> {
        let below = (self.from(folder.to_owned())).take_while(move |(p, _)| p.starts_with(folder));
        let written = below.filter(|(_, draft)| draft.is_some());
        written.filter_map(move |(path, _)| {
            let kind = match path.parent() == Some(folder) {
                true => EntryKind::Table,
                false => EntryKind::Folder,
            };
            Some((first_name_below(folder, path)?, kind))
        })
    }

    fn from(&self, start: PathBuf) -> impl Iterator<Item = (&PathBuf, &Option<Arc<Draft>>)> {
        self.0.range((Bound::Included(start), Bound::Unbounded))
    }
}

fn first_name_below<'a>(folder: &Path, path: &'a Path) -> Option<&'a str> {
    path.strip_prefix(folder).ok()?.iter().next()?.to_str()
}

impl Draft {
    /// The committed version that the written rows were added to.
    pub fn base(&self) -> Option<&Version> {
        match &self.start {
            Start::After(version) => version.as_ref(),
            Start::Afresh => None,
        }
    }

    /// The draft with an epoch's changes.
    pub fn after(&self, queue: &Queue) -> Self {
        Self {
            name: self.name.clone(),
            place: self.place.clone(),
            start: self.start.clone(),
            columns: self.columns.clone(),
            traits: queue.traits.clone(),
            edits: queue.edits.clone(),
            parts: queue.parts.clone(),
            staging: self.staging.clone(),
            derived: Derived::default(),
        }
    }

    pub fn open(&self, options: &ReadOptions) -> Result<Arc<dyn Table>> {
        if let Some(table) = self.derived.opened.lock().get(options) {
            return Ok(table.clone());
        }
        let table = match self.place.format {
            Some(format) => file::open(&Location::new(self.file(format)?), format, options)?,
            None => {
                let manifest = self.base().and_then(Version::manifest);
                let mut tables = manifest.map_or_default(|found| self.place.chunks(found));
                tables.extend(self.parts.tables());
                Arc::new(Chain::new(self.columns.to_vec(), tables))
            }
        };
        let mut opened = self.derived.opened.lock();
        Ok(opened.entry(options.clone()).or_insert(table).clone())
    }

    /// The staged plain file with all of the table's rows.
    pub fn file(&self, format: Format) -> Result<PathBuf> {
        if let Some(path) = self.derived.file.get() {
            return Ok(path.clone());
        }
        let leading = self
            .parts
            .leading_file()
            .map(|p| Location::new(p.to_owned()));
        let start = leading.or_else(|| self.base().map(|_| self.place.location()));
        let path = match self.parts.leading_file() {
            Some(path) if self.parts.tables().is_empty() => path.to_owned(),
            _ => self.file_after(start.as_ref(), format)?,
        };
        Ok(self.derived.file.get_or_init(|| path).clone())
    }

    /// Stages a plain file with the rows of `start` and then the written ones.
    pub fn file_after(&self, start: Option<&Location>, format: Format) -> Result<PathBuf> {
        let path = self.staging.new_file(format)?;
        let written = file::assemble(&path, format, &self.columns, start, &self.parts.tables());
        written.map_err(|e| e.context(format_args!("cannot write `{}`", self.name)))?;
        Ok(path)
    }
}
