//! A table that yql wrote, with what its manifest tells beyond the rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chunks::StagedChunk;
use super::manifest::{Chunk, Manifest};
use super::place::Place;
use super::staging::Staging;
use super::{Attributes, Snapshot, TablePath, Traits, disk, samples};
use crate::Result;
use crate::columns::Column;
use crate::formats::file::Format;
use crate::formats::yson::Node;
use crate::formats::{parallel, parquet};
use crate::types::Member;

#[derive(Clone)]
pub struct Stored {
    place: Place,
    manifest: Arc<Manifest>,
}

impl Snapshot {
    /// A user's attribute that is a string, as this transaction has left it.
    pub fn text_attribute(&self, path: &TablePath, name: &str) -> Result<Option<String>> {
        let Some(found) = self
            .find(path)
            .ok()
            .flatten()
            .filter(|found| found.place.format.is_none())
        else {
            return Ok(None);
        };
        let edits = found
            .draft
            .as_ref()
            .map_or_default(|draft| draft.edits.clone());
        let stored = Attributes::of_table(found).stored()?;
        let mut manifest = stored.map_or_else(
            || Manifest::new(Vec::new()),
            |stored| (*stored.manifest).clone(),
        );
        edits.iter().for_each(|edit| manifest.edit(edit));
        Ok(manifest
            .attributes
            .get(name)
            .and_then(|text| Node::parse(text.as_bytes()).ok()?.into_string().ok()))
    }

    /// The committed table by this name, unless there is none or it is a plain file. Asking is
    /// not reading: no conflict comes of it.
    pub fn stored(&self, path: &TablePath) -> Result<Option<Stored>> {
        self.find(path)?
            .map_or(Ok(None), |found| Attributes::of_table(found).stored())
    }
}

impl Stored {
    pub(super) fn new(place: &Place, manifest: &Arc<Manifest>) -> Self {
        let (place, manifest) = (place.clone(), manifest.clone());
        Self { place, manifest }
    }

    pub fn columns(&self) -> &[Member] {
        &self.manifest.columns
    }

    pub fn traits(&self) -> &Traits {
        &self.manifest.traits
    }

    /// The user's attributes, in text YSON.
    pub fn attributes(&self) -> &BTreeMap<String, String> {
        &self.manifest.attributes
    }

    pub fn block_count(&self) -> u64 {
        let blocks = self
            .manifest
            .chunks
            .iter()
            .map(|c| c.seal.row_groups as u64);
        blocks.fold(0, u64::saturating_add)
    }

    pub fn sample_count(&self) -> u64 {
        self.sample_texts().count() as u64
    }

    /// For each column whose values are sampled, those of the sampled rows.
    pub fn samples(&self) -> Vec<Option<Column>> {
        samples::read(self.sample_texts(), self.columns())
    }

    pub fn desired_replication_factor(&self) -> u8 {
        self.manifest.replication_factor()
    }

    /// The fewest intact copies that any chunk has. It reads them all, if there are replicas.
    pub fn replication_factor(&self) -> Result<u64> {
        if self.place.parent.replicas.0.is_empty() {
            return Ok(1);
        }
        let counts = parallel::map(&self.manifest.chunks, |chunk| {
            let copies = self.place.copies(chunk).into_iter();
            Ok(copies
                .filter(|c| parquet::verify(c, &chunk.seal).is_ok())
                .count() as u64)
        })?;
        Ok(counts.into_iter().min().unwrap_or(1))
    }

    /// Gives each chunk a second name in the staging folder, or copies it there. Where there are
    /// replicas, it takes a copy that is intact.
    pub(super) fn stage_chunks(&self, staging: &Staging) -> Result<Vec<StagedChunk>> {
        let filled = self.manifest.chunks.iter().filter(|c| c.seal.rows > 0);
        parallel::map(&Vec::from_iter(filled), |chunk| self.stage(chunk, staging))
    }

    fn stage(&self, chunk: &Chunk, staging: &Staging) -> Result<StagedChunk> {
        let (own, path) = (
            self.place.path.join(&chunk.file),
            staging.new_file(Format::Parquet)?,
        );
        let source = match self.place.parent.replicas.0.is_empty() {
            true => self.place.parent.location(own.clone()),
            false => self.place.intact_copy(chunk)?,
        };
        let link = |at: &_| match disk::inspect(at)? {
            Some(found) if found.is_file() => disk::link(at, &path).map(Some),
            _ => Ok(None),
        };
        // A commit may retire the chunk meanwhile, which is then copied from where it went.
        if source.path() != own || !matches!(link(&own), Ok(Some(()))) {
            disk::copy(&source.file()?, &path)?;
        }
        let (seal, samples) = (chunk.seal.clone(), chunk.samples.clone());
        Ok(StagedChunk {
            path,
            seal,
            samples,
        })
    }

    fn sample_texts(&self) -> impl Iterator<Item = &String> {
        self.manifest.chunks.iter().flat_map(|chunk| &chunk.samples)
    }
}
