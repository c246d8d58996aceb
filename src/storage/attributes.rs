//! The facts about a table, folder or file, each worked out only when it is asked for.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::disk;
use super::manifest::Manifest;
use super::place::Version;
use super::snapshot::Found;
use super::{EntryKind, Stored, Traits};
use crate::formats::{Inference, ReadOptions, Table};
use crate::syntax::Kind;
use crate::types::Member;
use crate::{Diagnostic, Result, interrupt};

/// What does not apply, such as the columns of a folder, is `None`.
pub struct Attributes {
    subject: Subject,
    version: OnceLock<Result<Option<Version>>>,
}

enum Subject {
    Table(Found),
    Other(PathBuf, EntryKind),
}

impl Attributes {
    pub(super) fn of_table(found: Found) -> Self {
        let (subject, version) = (Subject::Table(found), OnceLock::new());
        Self { subject, version }
    }

    pub(super) fn of_other(path: PathBuf, kind: EntryKind) -> Self {
        let (subject, version) = (Subject::Other(path, kind), OnceLock::new());
        Self { subject, version }
    }

    /// The exact number of rows. A text file is read to find it.
    pub fn row_count(&self) -> Result<Option<u64>> {
        let count = |inference| self.open(inference)?.map(|t| self.count(t)).transpose();
        match count(Inference::Sample) {
            Err(e) if e.kind() == Kind::WrongGuess => count(Inference::Full),
            counted => counted,
        }
    }

    /// The columns. A text file is read to find their types.
    pub fn columns(&self) -> Result<Option<Vec<Member>>> {
        Ok(self.open(Inference::Full)?.map(|t| t.columns().to_vec()))
    }

    /// For what this transaction wrote, the present time.
    pub fn modification_time(&self) -> Result<SystemTime> {
        let modified = self.facts()?.and_then(|facts| facts.modified().ok());
        Ok(modified.unwrap_or_else(SystemTime::now))
    }

    /// The number of files that hold rows. Rows that are not yet committed count as one.
    pub fn chunk_count(&self) -> Result<Option<u64>> {
        let Some(found) = self.table() else {
            return Ok(None);
        };
        if found.place.format.is_some() {
            return Ok(Some(1));
        }
        let chunks = self.manifest()?.map_or(&[][..], |found| &found.chunks);
        let stored = chunks.iter().filter(|chunk| chunk.seal.rows > 0).count();
        let drafted = found.draft.as_ref().is_some_and(|d| !d.parts.is_empty());
        Ok(Some(stored as u64 + u64::from(drafted)))
    }

    /// The bytes on disk. Rows that are not yet committed count as what they take up now.
    pub fn disk_bytes(&self) -> Result<Option<u64>> {
        let Some(found) = self.table() else {
            return Ok(self.facts()?.filter(|f| f.is_file()).map(|f| f.len()));
        };
        let stored = match self.version()? {
            Some(Version::File { bytes, .. }) => *bytes,
            Some(Version::Chunks(manifest)) => {
                let sizes = manifest.chunks.iter().map(|chunk| chunk.seal.bytes);
                sizes.fold(0, u64::saturating_add)
            }
            None => 0,
        };
        let drafted = found.draft.as_ref().map_or(0, |draft| draft.parts.bytes());
        Ok(Some(stored.saturating_add(drafted)))
    }

    /// Nothing for a plain file.
    pub fn traits(&self) -> Result<Option<&Traits>> {
        Ok(match self.table().and_then(|found| found.draft.as_ref()) {
            Some(draft) => Some(&draft.traits),
            None => self.manifest()?.map(|found| &found.traits),
        })
    }

    /// What the user has attached to the table, with this transaction's changes, in text YSON.
    pub(super) fn attached(&self) -> Result<BTreeMap<String, String>> {
        let Some(found) = self.table().filter(|found| found.place.format.is_none()) else {
            return Ok(BTreeMap::new());
        };
        let attached =
            |manifest: Option<&Manifest>| manifest.map_or_default(|own| own.attributes.clone());
        let Some(draft) = &found.draft else {
            return self.manifest().map(attached);
        };
        // They outlast the rows, so a draft that replaces those still starts from the committed ones.
        let mut manifest = Manifest::new(Vec::new());
        manifest.attributes = attached(found.place.version()?.as_ref().and_then(Version::manifest));
        draft.edits.iter().for_each(|edit| manifest.edit(edit));
        Ok(manifest.attributes)
    }

    pub fn kind(&self) -> EntryKind {
        match self.subject {
            Subject::Table(_) => EntryKind::Table,
            Subject::Other(_, kind) => kind,
        }
    }

    /// The committed chunks, unless it is a plain file or has none.
    pub(super) fn stored(&self) -> Result<Option<Stored>> {
        Ok(match (self.table(), self.version()?) {
            (Some(found), Some(Version::Chunks(manifest))) => {
                Some(Stored::new(&found.place, manifest))
            }
            _ => None,
        })
    }

    /// The extension of a table that is a plain file, such as `csv.gz`.
    pub fn extension(&self) -> Option<String> {
        Some(self.table()?.place.format?.to_string())
    }

    fn table(&self) -> Option<&Found> {
        match &self.subject {
            Subject::Table(found) => Some(found),
            Subject::Other(..) => None,
        }
    }

    /// The committed version that the table is, or that a draft adds to.
    fn version(&self) -> Result<Option<&Version>> {
        let version = self.version.get_or_init(|| match self.table() {
            Some(Found {
                draft: Some(draft), ..
            }) => Ok(draft.base().cloned()),
            Some(found) => found.place.version(),
            None => Ok(None),
        });
        version.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn manifest(&self) -> Result<Option<&Manifest>> {
        Ok(self.version()?.and_then(Version::manifest))
    }

    fn facts(&self) -> Result<Option<fs::Metadata>> {
        match &self.subject {
            Subject::Table(Found { draft: Some(_), .. }) => Ok(None),
            Subject::Table(Found { place, .. }) => place.parent.inspect(&place.main_file()),
            Subject::Other(path, _) => disk::unless_absent(path, fs::metadata(path)),
        }
    }

    pub(super) fn open(&self, inference: Inference) -> Result<Option<Arc<dyn Table>>> {
        let options = ReadOptions {
            inference,
            ..crate::formats::file::EXACTLY
        };
        match (self.table(), self.version()?) {
            (None, _) => Ok(None),
            (
                Some(Found {
                    draft: Some(draft), ..
                }),
                _,
            ) => draft.open(&options).map(Some),
            (Some(found), Some(version)) => found.place.open(version, &options).map(Some),
            (Some(found), None) => {
                let gone = std::io::ErrorKind::NotFound.into();
                Err(Diagnostic::io(&found.place.path, gone))
            }
        }
    }

    fn count(&self, table: Arc<dyn Table>) -> Result<u64> {
        let format = self.table().and_then(|found| found.place.format);
        if format.is_none_or(|format| format.has_schema()) {
            return Ok(table.estimated_rows());
        }
        table.scan(&[])?.try_fold(0, |rows, job| {
            interrupt::check()?;
            Ok(rows + job?()?.rows() as u64)
        })
    }
}
