//! Copies of chunks in other folders, which stand in for one that is missing or damaged.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk;
use super::manifest::{Chunk, Manifest, random_name};
use super::place::Place;
use crate::columns::{Bitmap, Column};
use crate::formats::{Job, Jobs, Location, Piece, Table, parquet};
use crate::types::{Member, Value};
use crate::{Diagnostic, Result};

/// The folders that the config names for copies.
#[derive(Clone, Debug, Default)]
pub struct Replicas(pub Arc<[PathBuf]>);

/// What a commit leaves to be done to the copies of one table.
pub struct Update {
    pub place: Place,
    /// Nothing for a dropped table.
    pub manifest: Option<Manifest>,
    pub retired: Vec<String>,
}

impl Place {
    /// The table's folder in each replica. A hash of its path names it, so that no manifest can
    /// lead to the copies of another table.
    fn replica_folders(&self) -> impl Iterator<Item = PathBuf> {
        let hash = xxhash_rust::xxh3::xxh3_128(self.path.as_os_str().as_bytes());
        (self.parent.replicas.0.iter()).map(move |top| top.join(format!("{hash:032x}")))
    }

    /// Everywhere that a chunk may be, the table's own folder first.
    pub(super) fn copies(&self, chunk: &Chunk) -> Vec<Location> {
        let own = self.parent.location(self.path.join(&chunk.file));
        let others = (self.replica_folders()).map(|folder| Location::new(folder.join(&chunk.file)));
        std::iter::once(own).chain(others).collect()
    }

    /// The first copy in which every checksum holds.
    pub(super) fn intact_copy(&self, chunk: &Chunk) -> Result<Location> {
        first_success(self.copies(chunk), |copy| {
            parquet::verify(&copy, &chunk.seal).map(|()| copy)
        })
    }

    /// Like [`intact_copy`](Self::intact_copy), for a chunk that our own commit may have added.
    fn latest_intact_copy(&self, chunk: &Chunk) -> Result<File> {
        let own = Location::new(self.path.join(&chunk.file));
        let copies = std::iter::once(own).chain(self.copies(chunk).split_off(1));
        first_success(copies, |copy| {
            parquet::verify(&copy, &chunk.seal).and_then(|()| copy.file())
        })
    }

    pub(super) fn open_chunk(&self, chunk: &Chunk, columns: &Arc<[Member]>) -> Arc<dyn Table> {
        let open = |copy| parquet::open_sealed(copy, columns.clone(), chunk.seal.clone());
        let mut copies: Vec<_> = self.copies(chunk).into_iter().map(open).collect();
        match copies.len() {
            1 => copies.remove(0),
            _ => Arc::new(Copies(copies)),
        }
    }
}

impl Update {
    /// Makes the copies that are missing, and removes those that are no longer wanted.
    pub fn apply(&self) -> Result<()> {
        let chunks = self.manifest.iter().flat_map(|manifest| &manifest.chunks);
        let wanted =
            (self.manifest.as_ref()).map_or(0, |m| m.replication_factor().saturating_sub(1));
        let mut outcome = Ok(());
        for (index, folder) in self.place.replica_folders().enumerate() {
            let mut unwanted: Vec<_> = self.retired.iter().collect();
            match index < wanted.into() {
                true => {
                    outcome = outcome.and(chunks.clone().try_for_each(|c| self.copy(c, &folder)))
                }
                false => unwanted.extend(chunks.clone().map(|chunk| &chunk.file)),
            }
            for path in unwanted.into_iter().map(|file| folder.join(file)) {
                outcome = outcome.and(disk::unless_absent(&path, fs::remove_file(&path)).map(drop));
            }
            outcome = outcome.and(disk::remove_empty_folder(&folder));
        }
        outcome
    }

    fn copy(&self, chunk: &Chunk, folder: &Path) -> Result<()> {
        let path = folder.join(&chunk.file);
        if disk::inspect(&path)?.is_some_and(|found| found.len() == chunk.seal.bytes) {
            return Ok(());
        }
        let source = self.place.latest_intact_copy(chunk)?;
        let partial = folder.join(format!(".{}", random_name()));
        fs::create_dir_all(folder).map_err(|error| Diagnostic::io(folder, error))?;
        let copied = disk::copy(&source, &partial)
            .and_then(|()| disk::sync(std::slice::from_ref(&partial)))
            .and_then(|()| disk::rename(&partial, &path));
        copied.inspect_err(|_| drop(fs::remove_file(&partial)))
    }
}

/// Tries the copies in turn, of which there is at least one. The error is that of the first.
fn first_success<T, R>(
    copies: impl IntoIterator<Item = T>,
    attempt: impl FnMut(T) -> Result<R>,
) -> Result<R> {
    let mut attempts = copies.into_iter().map(attempt);
    let first = attempts.next().expect("a chunk has a place of its own");
    first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))
}

/// The copies of one chunk, as one table.
struct Copies(Vec<Arc<dyn Table>>);

/// A block, which is read again from the other copies if this one fails.
struct Block {
    piece: Box<dyn Piece>,
    address: Address,
}

#[derive(Clone)]
struct Address {
    copies: Arc<Copies>,
    columns: Arc<[usize]>,
    index: usize,
}

impl Table for Copies {
    fn columns(&self) -> &[Member] {
        self.0[0].columns()
    }

    fn estimated_rows(&self) -> u64 {
        self.0[0].estimated_rows()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let (jobs, columns) = (self.0[0].clone().scan(columns)?, Arc::<[_]>::from(columns));
        Ok(Box::new(jobs.enumerate().map(move |(index, job)| {
            let (copies, columns) = (self.clone(), columns.clone());
            let address = Address {
                copies,
                columns,
                index,
            };
            Ok(Box::new(move || {
                let piece = job?().or_else(|error| address.elsewhere(Ok).ok_or(error))?;
                Ok(Box::new(Block { piece, address }) as Box<dyn Piece>)
            }) as Job)
        })))
    }
}

impl Address {
    fn elsewhere<T>(&self, read: impl Fn(Box<dyn Piece>) -> Result<T>) -> Option<T> {
        self.copies.0[1..].iter().find_map(|copy| {
            let job = copy.clone().scan(&self.columns).ok()?.nth(self.index)?;
            job.and_then(|job| read(job()?)).ok()
        })
    }
}

impl Piece for Block {
    fn rows(&self) -> usize {
        self.piece.rows()
    }

    fn bounds(&self, column: usize) -> Option<(Value, Value)> {
        self.piece.bounds(column)
    }

    fn column(&self, column: usize, keep: Option<&Bitmap>) -> Result<Column> {
        let again =
            |error| (self.address.elsewhere(|piece| piece.column(column, keep))).ok_or(error);
        self.piece.column(column, keep).or_else(again)
    }
}
