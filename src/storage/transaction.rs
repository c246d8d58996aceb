//! A script's writes and drops: which are allowed, and when they become visible.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::commit::FolderChange;
use super::draft::{Derived, Draft, Start};
use super::manifest::MANIFEST_NAME;
use super::place::{Place, Version};
use super::snapshot::Found;
use super::staging::{Body, Part, Parts, Staging};
use super::store::STORE_NAME;
use super::write::Queue;
use super::{Edit, PlannedWrite, Snapshot, TablePath, Traits, Tree, commit, disk};
use crate::config::io::TableWriter;
use crate::formats::file::{self, Format};
use crate::types::Member;
use crate::{Diagnostic, Result, bail};

/// Changes to any number of tables that land together or not at all. Dropping it rolls back.
pub struct Transaction {
    /// The tree as of the last barrier.
    visible: Snapshot,
    /// The same with this epoch's changes, whose rows are still in `epoch`.
    planned: Snapshot,
    /// The tables that this epoch changes, with no queue for one that it drops.
    epoch: HashMap<PathBuf, Option<Arc<Mutex<Queue>>>>,
    folders: Vec<(Place, FolderChange)>,
    staging: Option<Arc<Staging>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WriteMode {
    Append,
    Truncate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IfMissing {
    Fail,
    Skip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IfExists {
    Fail,
    Skip,
}

impl Transaction {
    pub(super) fn begin(tree: &Tree) -> Result<Self> {
        let visible = Snapshot::begin(tree)?;
        Ok(Self {
            planned: visible.clone(),
            visible,
            epoch: HashMap::new(),
            folders: Vec::new(),
            staging: None,
        })
    }

    /// The tree as of the script's start, with its writes up to the last barrier.
    pub fn snapshot(&self) -> Snapshot {
        self.visible.clone()
    }

    /// Reserves the next place among this epoch's writes to a table, creating it if need be.
    pub fn plan_write(
        &mut self,
        path: &TablePath,
        mode: WriteMode,
        columns: &[Member],
    ) -> Result<PlannedWrite> {
        let context = |e: Diagnostic| e.context(format_args!("cannot write `{path}`"));
        let (draft, queue) = self.prepare(path, mode, columns).map_err(context)?;
        check_has_columns(&draft).map_err(context)?;
        let mut state = queue.lock();
        let columns = match draft.place.format {
            Some(format) => format.columns_to_append(&draft.columns, columns),
            None => Ok(draft.columns.to_vec()),
        };
        let columns = columns.map_err(context)?.into();
        let is_first = state.planned == 0 && !state.has_earlier_rows;
        state.traits.forget_order();
        state.planned += 1;
        Ok(PlannedWrite {
            name: path.clone(),
            columns,
            begins: draft
                .place
                .format
                .filter(|format| is_first && format.can_grow()),
            staging: draft.staging.clone(),
            queue: queue.clone(),
            turn: state.planned - 1,
            settings: TableWriter::default(),
            is_chunked: draft.place.format.is_none(),
        })
    }

    /// Creates a table without rows, and says whether it did.
    pub fn create_table(
        &mut self,
        path: &TablePath,
        columns: &[Member],
        if_exists: IfExists,
    ) -> Result<bool> {
        match (self.planned.exists(path)?, if_exists) {
            (true, IfExists::Fail) => bail!("the table `{path}` already exists"),
            (true, IfExists::Skip) => return Ok(false),
            (false, _) => {}
        }
        let prepared = self.prepare(path, WriteMode::Append, columns);
        let prepared = prepared.and_then(|(draft, _)| check_has_columns(&draft).map(|()| draft));
        let draft = prepared.map_err(|e| e.context(format_args!("cannot create `{path}`")))?;
        if if_exists == IfExists::Fail {
            self.planned.shared.depend_on(path, &draft.place, None);
        }
        Ok(true)
    }

    /// Makes the table one without columns and rows, which the next write gives both.
    pub fn write_blank(&mut self, path: &TablePath) -> Result<()> {
        let context = |e: Diagnostic| e.context(format_args!("cannot write `{path}`"));
        let (draft, queue) = (self.prepare(path, WriteMode::Truncate, &[])).map_err(context)?;
        queue.lock().traits = Traits::weak();
        (draft.place.format).map_or(Ok(()), |_| check_has_columns(&draft).map_err(context))
    }

    /// Changes an attribute of a table that exists, or that this epoch writes.
    pub fn edit(&mut self, path: &TablePath, edit: Edit) -> Result<()> {
        let context = |e: Diagnostic| e.context(format_args!("cannot change `{path}`"));
        let found = self.planned.require(path)?;
        if found.place.format.is_some() {
            return Err(context(Diagnostic::invalid(
                "a plain file keeps no attributes",
            )));
        }
        if found.draft.is_none() {
            (self.planned.shared).depend_on(path, &found.place, found.place.version()?);
        }
        let (_, queue) = (self.prepare(path, WriteMode::Append, &[])).map_err(context)?;
        queue.lock().edits.push(edit);
        Ok(())
    }

    /// Replaces `to` with a plain file's bytes. Its name must end in that file's extension.
    pub fn copy_file(&mut self, from: &TablePath, to: &TablePath) -> Result<()> {
        let context = |e: Diagnostic| e.context(format_args!("cannot write `{to}`"));
        let source = self.visible.require(from)?.place;
        (self.visible.shared).depend_on(from, &source, source.version()?);
        let (draft, queue) = (self.prepare(to, WriteMode::Truncate, &[])).map_err(context)?;
        let Some(format) = source
            .format
            .filter(|_| source.format == draft.place.format)
        else {
            return Err(context(Diagnostic::invalid("it is another kind of table")));
        };
        let (path, columns) = (draft.staging.new_file(format)?, draft.columns.clone());
        disk::copy(&source.location().file()?, &path).map_err(context)?;
        let body = Body::File(path);
        (queue.lock().parts).push(Part { columns, body }, &draft.staging)
    }

    /// Makes a folder, or removes one that the transaction leaves empty. Only the commit shows it.
    pub fn change_folder(&mut self, path: &TablePath, change: FolderChange) -> Result<()> {
        let context = |e: Diagnostic| e.context(format_args!("cannot change `{path}`"));
        if matches!(path.name(), "" | "..") {
            return Err(context(Diagnostic::invalid("it is not below the root")));
        }
        let parent = self.planned.shared.folders.named(&path.parent())?;
        let place = Place::new(&parent, path.name(), None);
        self.staging_for(&place).map_err(context)?;
        self.folders.push((place, change));
        Ok(())
    }

    pub fn drop_table(&mut self, path: &TablePath, if_missing: IfMissing) -> Result<()> {
        if if_missing == IfMissing::Skip && !self.planned.exists(path)? {
            return Ok(());
        }
        let context = |e: Diagnostic| e.context(format_args!("cannot drop `{path}`"));
        let place = target(self.planned.require(path)?).map_err(context)?;
        self.staging_for(&place).map_err(context)?;
        if self.epoch.contains_key(&place.path) {
            return Err(context(needs_barrier("it is written and dropped")));
        }
        (self.planned.shared).depend_on(path, &place, place.version()?);
        self.planned.drafts.set(&place, None);
        self.epoch.insert(place.path, None);
        Ok(())
    }

    /// Ends the epoch, so that later snapshots see its changes. This is the COMMIT statement.
    pub fn barrier(&mut self) -> Result<()> {
        for (path, queue) in self.epoch.drain() {
            let (Some(queue), Some(Some(draft))) = (queue, self.planned.drafts.get(&path)) else {
                continue;
            };
            let queue = queue.lock();
            if queue.landed < queue.planned {
                let name = &draft.name;
                return Err(Diagnostic::bug(format!("a write to `{name}` never ended")));
            }
            let draft = draft.after(&queue);
            self.planned
                .drafts
                .set(&draft.place.clone(), Some(draft.into()));
        }
        self.visible = self.planned.clone();
        Ok(())
    }

    /// Makes every change durable and visible to others. An error means that none was made.
    ///
    /// It returns a warning if the commit stands but its files could not all be moved into place.
    pub fn commit(mut self) -> Result<Option<Diagnostic>> {
        self.barrier()?;
        match &self.staging {
            Some(staging) => commit::publish(&self.visible, &self.folders, staging),
            None => Ok(None),
        }
    }

    /// Finds or starts the table's draft, and its queue for this epoch.
    fn prepare(
        &mut self,
        path: &TablePath,
        mode: WriteMode,
        columns: &[Member],
    ) -> Result<(Arc<Draft>, Arc<Mutex<Queue>>)> {
        let dropped = self.visible.find(path)?.map(|found| found.place.path);
        if dropped.is_some_and(|place| matches!(self.epoch.get(&place), Some(None))) {
            return Err(needs_barrier("it is dropped and written"));
        }
        let found = self.planned.find(path)?;
        let earlier = found.as_ref().and_then(|found| found.draft.clone());
        let place = found.map_or_else(|| self.new_place(path), target)?;
        let queue = self.epoch.get(&place.path).cloned().flatten();
        let draft = match (mode, earlier, queue) {
            (WriteMode::Append, Some(draft), Some(queue)) => return Ok((draft, queue)),
            (WriteMode::Append, Some(draft), None) => draft,
            (_, _, Some(queue)) if queue.lock().planned > 0 => {
                return Err(needs_barrier("it is written and then truncated"));
            }
            _ => self.start_draft(path, place, mode, columns)?,
        };
        let queue = Arc::new(Mutex::new(Queue {
            parts: draft.parts.clone(),
            traits: draft.traits.clone(),
            edits: draft.edits.clone(),
            has_earlier_rows: draft.base().is_some() || !draft.parts.is_empty(),
            planned: 0,
            landed: 0,
            early: BTreeMap::new(),
        }));
        (self.epoch).insert(draft.place.path.clone(), Some(queue.clone()));
        Ok((draft, queue))
    }

    fn start_draft(
        &mut self,
        path: &TablePath,
        place: Place,
        mode: WriteMode,
        columns: &[Member],
    ) -> Result<Arc<Draft>> {
        let staging = self.staging_for(&place)?;
        let start = match mode == WriteMode::Truncate || self.planned.drafts.contains(&place.path) {
            true => Start::Afresh,
            false => Start::After(place.version()?),
        };
        let existing = match (&start, place.format) {
            (Start::After(Some(Version::Chunks(manifest))), _) => manifest.columns.clone(),
            (Start::After(Some(_)), Some(format)) => format.fixed_columns(&place.location())?,
            _ => Vec::new(),
        };
        let columns = if existing.is_empty() {
            columns
        } else {
            &existing
        };
        if !columns.is_empty() {
            file::check_storable(columns)?;
        }
        let traits = match &start {
            Start::After(Some(Version::Chunks(manifest))) => manifest.traits.clone(),
            _ => Traits::default(),
        };
        // Replacing the rows keeps the attributes, but a table that was dropped leaves none.
        let edits = match self.planned.drafts.get(&place.path) {
            Some(Some(earlier)) => earlier.edits.clone(),
            Some(None) => vec![Edit::Reset],
            None => Vec::new(),
        };
        let draft = Arc::new(Draft {
            name: path.clone(),
            place,
            start,
            columns: columns.into(),
            traits,
            edits,
            parts: Parts::default(),
            staging,
            derived: Derived::default(),
        });
        self.planned.drafts.set(&draft.place, Some(draft.clone()));
        Ok(draft)
    }

    /// Where a table that does not exist would go: a file if the name has an extension.
    fn new_place(&self, path: &TablePath) -> Result<Place> {
        let (name, folders) = (path.name(), &self.planned.shared.folders);
        if matches!(name, "" | "..") {
            bail!("it is a folder, not a table");
        }
        let format = Format::split(name).map(|(_, format)| format);
        let place = Place::new(&folders.named(&path.parent())?, name, format);
        let drafts = &self.planned.drafts;
        let is_taken = match place.parent.inspect(&place.path)? {
            None => false,
            Some(_) if drafts.contains(&place.path) => false,
            Some(found) if found.is_dir() && format.is_none() => {
                !folders.at(&place.path)?.children()?.is_empty()
            }
            Some(found) if found.is_dir() => true,
            Some(_) => bail!("there is a file by that name, which is not a table"),
        };
        if is_taken || drafts.entries_in(&place.path).next().is_some() {
            bail!("it is a folder, not a table");
        }
        Ok(place)
    }

    /// Checks that a place may be changed, and gives the staging area for it.
    fn staging_for(&mut self, place: &Place) -> Result<Arc<Staging>> {
        let folders = &self.planned.shared.folders;
        let root = &folders.root.path;
        let (Ok(inside), Some(store)) = (place.path.strip_prefix(root), place.parent.store())
        else {
            bail!("it is outside the root, {}", root.display());
        };
        if let Some(name) = (inside.iter()).find(|n| *n == STORE_NAME || *n == MANIFEST_NAME) {
            bail!("the name `{}` is reserved", name.display());
        }
        for parent in (place.parent.path.ancestors()).take(inside.iter().count()) {
            if self.planned.drafts.contains(parent) || folders.at(parent)?.is_table()? {
                bail!("it is inside the table {}", parent.display());
            }
        }
        let new = || Arc::new(Staging::new(store.clone()));
        let staging = self.staging.get_or_insert_with(new);
        if staging.store != *store {
            let (first, second) = (staging.store.folder(), store.folder());
            let (first, second) = (first.display(), second.display());
            let message = format!("one script cannot write to two stores, {first} and {second}");
            let hint = "removing the inner `.yql` folder, while no yql is running, joins them";
            return Err(Diagnostic::invalid(message).hint(hint));
        }
        Ok(staging.clone())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.visible.shared.folders.end();
        if let Some(staging) = &self.staging {
            staging.end();
        }
    }
}

/// Only a blank table and a copied file can do without.
fn check_has_columns(draft: &Draft) -> Result<()> {
    match draft.columns.is_empty() {
        true => file::check_storable(&draft.columns),
        false => Ok(()),
    }
}

/// The place of a table that is about to be changed.
fn target(found: Found) -> Result<Place> {
    if found.is_link {
        bail!("it is a symbolic link to {}", found.place.path.display());
    }
    Ok(found.place)
}

/// The error for two changes to one table that cannot be in one epoch.
pub fn needs_barrier(clash: &str) -> Diagnostic {
    Diagnostic::invalid(format!("{clash} with no COMMIT between"))
        .hint("put `COMMIT;` between the two statements")
}
