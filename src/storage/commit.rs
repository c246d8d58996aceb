//! Publishes a transaction: checks it for conflicts, writes its journal, and applies that.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::chunks::StagedChunk;
use super::conflicts::{check_only_extended, check_unchanged, conflict};
use super::draft::{Draft, Start};
use super::journal::{Change, Journal, Step};
use super::manifest::{self, MANIFEST_NAME, Manifest};
use super::place::{Place, Version};
use super::replicas::Update;
use super::staging::Staging;
use super::store::Store;
use super::{Snapshot, disk};
use crate::formats::file::{Format, Text};
use crate::formats::{Location, parallel};
use crate::types::Member;
use crate::{Diagnostic, Result, bail, interrupt};

#[derive(Clone, Copy, Debug)]
pub enum FolderChange {
    Make,
    Remove,
}

/// A draft with all of its rows on disk.
enum Staged {
    Chunks(Vec<StagedChunk>),
    File(PathBuf, Format),
}

/// Works out the steps that turn the tree as it is now into what the transaction wants.
struct Planner<'a> {
    staging: &'a Staging,
    device: u64,
    steps: Vec<Step>,
    /// The folders that are known to take new names, or that a step makes.
    ready: HashSet<PathBuf>,
    /// What must be durable before the commit is.
    unsynced: Vec<PathBuf>,
    replicas: Vec<Update>,
}

pub fn publish(
    snapshot: &Snapshot,
    folders: &[(Place, FolderChange)],
    staging: &Staging,
) -> Result<Option<Diagnostic>> {
    let (store, folder) = (&staging.store, staging.folder()?);
    // Whatever takes long is done before other writers are locked out.
    let drafts: Vec<_> = snapshot.drafts.iter().filter_map(|(_, d)| d).collect();
    let staged = parallel::map(&drafts, |draft| stage(draft))?;
    disk::sync(&staged.iter().flat_map(Staged::files).collect::<Vec<_>>())?;

    let lock = store.lock()?;
    let number = store.recover(&lock)? + 1;
    let mut planner = Planner::new(staging, &folder)?;
    let inputs = std::mem::take(&mut *snapshot.shared.inputs.lock());
    for (path, input) in &inputs {
        match snapshot.drafts.get(path) {
            Some(None) => planner.drop_table(&input.place, check_unchanged(input)?)?,
            Some(Some(draft)) if draft.base().is_none() => drop(check_unchanged(input)?),
            _ if path.starts_with(&store.top) => check_only_extended(input)?,
            _ => {}
        }
    }
    for (draft, staged) in drafts.iter().zip(staged) {
        match staged {
            Staged::Chunks(chunks) => planner.write_table(draft, chunks)?,
            Staged::File(file, format) => planner.write_file(draft, file, format)?,
        }
    }
    for (place, change) in folders {
        planner.change_folder(place, *change)?;
    }

    let (journal, mut unsynced) = (Journal::new(planner.steps), planner.unsynced);
    unsynced.extend([journal.write(&folder)?, folder.clone()]);
    if number == 1 {
        unsynced.extend([store.folder(), store.top.clone()]);
    }
    disk::sync(&unsynced)?;
    interrupt::check()?;
    // This one rename is the commit.
    disk::rename(&folder, &store.commit(number))?;
    if let Err(cause) = journal.apply(store, number, &lock) {
        let message = format!("the changes are committed, but not yet all in place: {cause}");
        let hint = "yql reads them already, and its next run moves them";
        return Ok(Some(Diagnostic::warning(message).hint(hint)));
    }
    drop(lock);
    let copied = planner.replicas.iter().map(Update::apply);
    Ok(copied.fold(Ok(()), Result::and).err().map(|cause| {
        let message = format!("the changes are committed, but a replica lacks them: {cause}");
        Diagnostic::warning(message).hint("`yql merge` of a table into itself copies it again")
    }))
}

fn stage(draft: &Draft) -> Result<Staged> {
    interrupt::check()?;
    if let Some(format) = draft.place.format {
        return Ok(Staged::File(draft.file(format)?, format));
    }
    let chunks = match draft.parts.is_empty() && draft.base().is_none() {
        true if draft.columns.is_empty() => Ok(Vec::new()),
        true => draft.staging.write_chunks(&draft.columns, []),
        false => draft.parts.to_chunks(&draft.staging),
    };
    let context = |e: Diagnostic| e.context(format_args!("cannot write `{}`", draft.name));
    chunks.map(Staged::Chunks).map_err(context)
}

impl Staged {
    fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Chunks(chunks) => chunks.iter().map(|chunk| chunk.path.clone()).collect(),
            Self::File(path, _) => vec![path.clone()],
        }
    }
}

/// The manifest that a draft's chunks are to be added to, or nothing if the table stays as it is.
fn next_manifest(draft: &Draft, latest: Option<&Manifest>) -> Result<Option<Manifest>> {
    let mut manifest = Manifest::new(draft.columns.to_vec());
    manifest.traits.clone_from(&draft.traits);
    let Some(latest) = latest else {
        return Ok(Some(manifest));
    };
    if matches!(draft.start, Start::Afresh) || latest.is_blank() {
        manifest.attributes.clone_from(&latest.attributes);
        manifest.replication_factor = latest.replication_factor;
        return Ok(Some(manifest));
    }
    if draft.parts.is_empty() && !draft.edits.is_empty() {
        return Ok(Some(latest.clone()));
    }
    if !same_columns(&latest.columns, &draft.columns) {
        return Err(conflict(&draft.name, "given other columns"));
    }
    if draft.parts.is_empty() {
        return Ok(None);
    }
    let mut manifest = Manifest {
        traits: manifest.traits,
        ..latest.clone()
    };
    if draft.base().and_then(Version::manifest) != Some(latest) {
        manifest.traits.forget_order();
        (manifest.traits.sparse).retain(|name| latest.traits.sparse.contains(name));
    }
    manifest.chunks.retain(|chunk| chunk.seal.rows > 0);
    Ok(Some(manifest))
}

fn same_columns(a: &[Member], b: &[Member]) -> bool {
    a == b || HashSet::<&Member>::from_iter(a) == HashSet::from_iter(b)
}

impl<'a> Planner<'a> {
    fn new(staging: &'a Staging, folder: &Path) -> Result<Self> {
        let facts = fs::metadata(folder).map_err(|e| Diagnostic::io(folder, e))?;
        Ok(Self {
            staging,
            device: facts.dev(),
            steps: Vec::new(),
            ready: HashSet::new(),
            unsynced: Vec::new(),
            replicas: Vec::new(),
        })
    }

    fn write_table(&mut self, draft: &Draft, chunks: Vec<StagedChunk>) -> Result<()> {
        let place = &draft.place;
        let latest = place.latest_version()?;
        let latest = latest.as_ref().and_then(Version::manifest);
        let is_occupied = || fs::read_dir(&place.path).is_ok_and(|mut all| all.next().is_some());
        if latest.is_none() && is_occupied() {
            bail!("cannot write `{}`: it is a folder, not a table", draft.name);
        }
        let Some(mut manifest) = next_manifest(draft, latest)? else {
            return Ok(());
        };
        draft.edits.iter().for_each(|edit| manifest.edit(edit));
        self.prepare_parents(place)?;
        self.prepare_folder(&place.path)?;
        for StagedChunk {
            path,
            seal,
            samples,
        } in chunks
        {
            self.put(
                &path,
                &place.path.join(&manifest.add_chunk(seal, samples).file),
            )?;
        }
        let staged = self.staging.new_file(Format::plain(Text::Json))?;
        disk::write(&staged, &manifest::to_json(&manifest)?)?;
        self.put(&staged, &place.main_file())?;
        self.unsynced.push(staged);
        self.retire_chunks(place, latest, Some(manifest));
        Ok(())
    }

    /// Removes the chunks that the table no longer has, and notes what its replicas must do.
    fn retire_chunks(&mut self, place: &Place, old: Option<&Manifest>, manifest: Option<Manifest>) {
        let files = |manifest: Option<&Manifest>| -> BTreeSet<_> {
            let chunks = manifest.into_iter().flat_map(|manifest| &manifest.chunks);
            chunks.map(|chunk| chunk.file.clone()).collect()
        };
        let retired = Vec::from_iter(&files(old) - &files(manifest.as_ref()));
        (retired.iter()).for_each(|file| self.remove(&place.path.join(file)));
        let place = place.clone();
        self.replicas.push(Update {
            place,
            manifest,
            retired,
        });
    }

    fn change_folder(&mut self, place: &Place, change: FolderChange) -> Result<()> {
        self.prepare_parents(place)?;
        self.prepare_folder(&place.path)?;
        if let FolderChange::Remove = change {
            self.step(&place.path, Change::RemoveFolder);
        }
        Ok(())
    }

    fn write_file(&mut self, draft: &Draft, mut staged: PathBuf, format: Format) -> Result<()> {
        let place = &draft.place;
        let latest = place.latest_version()?;
        match &draft.start {
            Start::After(base) if *base != latest => {
                // Another append came first, so ours is made again on top of it.
                let current = latest.map(|_| Location::new(place.path.clone()));
                let fixed = current.as_ref().map(|file| format.fixed_columns(file));
                let fixed = fixed.transpose()?.unwrap_or_default();
                let fits = format.accepts(&fixed, &draft.columns);
                if !fits || draft.parts.leading_file().is_some() {
                    return Err(conflict(&draft.name, "rewritten"));
                }
                staged = draft.file_after(current.as_ref(), format)?;
                self.unsynced.push(staged.clone());
            }
            Start::After(Some(_)) if draft.parts.is_empty() => return Ok(()),
            _ => {}
        }
        self.prepare_parents(place)?;
        self.put(&staged, &place.path)
    }

    fn drop_table(&mut self, place: &Place, latest: Option<Version>) -> Result<()> {
        let Some(latest) = latest else {
            return Ok(());
        };
        self.prepare_parents(place)?;
        self.remove(&place.main_file());
        if let Some(manifest) = latest.manifest() {
            self.prepare_folder(&place.path)?;
            self.retire_chunks(place, Some(manifest), None);
            self.step(&place.path, Change::RemoveFolder);
        }
        Ok(())
    }

    /// Finds now, while the commit can still be refused, whatever would stop its steps.
    fn prepare_parents(&mut self, place: &Place) -> Result<()> {
        let top = &self.staging.store.top;
        let parents = place.parent.path.ancestors();
        let unseen =
            parents.take_while(|path| path.starts_with(top) && !self.ready.contains(*path));
        for parent in Vec::from_iter(unseen).into_iter().rev() {
            let is_table = disk::inspect(&parent.join(MANIFEST_NAME))?.is_some();
            if is_table || (parent != top && Store::at(parent).is_some()) {
                let parent = parent.display();
                bail!("conflict: {parent} became a table or got a store while this script ran");
            }
            if parent == place.parent.path || disk::inspect(parent)?.is_none() {
                self.prepare_folder(parent)?;
            }
        }
        Ok(())
    }

    fn prepare_folder(&mut self, path: &Path) -> Result<()> {
        if !self.ready.insert(path.to_owned()) {
            return Ok(());
        }
        match disk::inspect(path)? {
            Some(found) if !found.is_dir() => bail!("{}: this is not a folder", path.display()),
            Some(found) if found.dev() != self.device => {
                let (path, store) = (path.display(), self.staging.store.folder());
                let message = format!("{path} is on another device than {}", store.display());
                let hint = "make that device's folder the root, with --root";
                Err(Diagnostic::invalid(message).hint(hint))
            }
            Some(_) => disk::check_writable(path),
            None => {
                path.parent().map_or(Ok(()), |up| self.prepare_folder(up))?;
                self.step(path, Change::MakeFolder);
                Ok(())
            }
        }
    }

    fn put(&mut self, staged: &Path, path: &Path) -> Result<()> {
        let retired = match disk::inspect(path)? {
            None => None,
            Some(found) if found.is_file() => {
                let retired = self.retired_name(path);
                disk::link(path, &staged.with_file_name(&retired))?;
                // File systems without modes refuse this, and lose nothing by it.
                fs::set_permissions(staged, found.permissions()).ok();
                Some(retired)
            }
            Some(_) => bail!("{}: this is not a plain file", path.display()),
        };
        let staged = staged.file_name().unwrap_or_default();
        let staged = staged.to_string_lossy().into_owned();
        self.step(path, Change::Put { staged, retired });
        Ok(())
    }

    fn remove(&mut self, path: &Path) {
        let retired = self.retired_name(path);
        self.step(path, Change::Remove { retired });
    }

    /// A name for the next step's old file, with the extension that its readers go by.
    fn retired_name(&self, path: &Path) -> String {
        let extension = path.extension().unwrap_or_default().display();
        format!("retired-{}.{extension}", self.steps.len())
    }

    fn step(&mut self, path: &Path, change: Change) {
        let path = path.strip_prefix(&self.staging.store.top).unwrap_or(path);
        let path = path.to_owned();
        self.steps.push(Step { path, change });
    }
}
