//! A transaction's private folder in the store, and the rows that it holds there or in memory.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::chunks::{ChunkWriter, StagedChunk};
use super::disk;
use super::manifest::random_name;
use super::store::Store;
use crate::Result;
use crate::columns::Batch;
use crate::config::io::TableWriter;
use crate::formats::file::Format;
use crate::formats::parquet;
use crate::formats::{Location, MemoryTable, Table, batch_bytes};
use crate::types::Member;

/// Rows up to this size wait in memory, so that small writes to a table share one chunk.
pub const SMALL_BYTES: usize = 8 << 20;
/// The most that waits in memory for all tables together.
const WAITING_BYTES: usize = 256 << 20;

pub struct Staging {
    pub store: Store,
    /// Made when the first file is, and locked so that others know that we are alive.
    folder: Mutex<Option<(PathBuf, disk::Lock)>>,
    files: AtomicUsize,
    waiting_bytes: AtomicUsize,
}

/// Consecutive rows that a transaction wrote.
#[derive(Clone)]
pub struct Part {
    pub columns: Arc<[Member]>,
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    /// Rows in memory, and their size.
    Rows(Batch, usize),
    Chunk(StagedChunk),
    /// The start of a plain file, already in its format.
    File(PathBuf),
}

/// What a transaction wrote to one table, in order.
#[derive(Clone, Default)]
pub struct Parts(Vec<Part>);

impl Staging {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            folder: Mutex::new(None),
            files: AtomicUsize::new(0),
            waiting_bytes: AtomicUsize::new(0),
        }
    }

    pub fn folder(&self) -> Result<PathBuf> {
        let mut folder = self.folder.lock();
        loop {
            if let Some((path, _)) = &*folder {
                return Ok(path.clone());
            }
            self.store.create()?;
            let path = self.store.staging().join(random_name());
            disk::make_folder(&path)?;
            // Until it is locked, another process may take it for abandoned.
            let lock = disk::wait_for_lock(&path, File::try_lock_shared);
            if disk::is_folder(&path) {
                *folder = Some((path, lock?));
            }
        }
    }

    /// A path for a new file. Readers tell the format by its extension.
    pub fn new_file(&self, format: Format) -> Result<PathBuf> {
        let number = self.files.fetch_add(1, Ordering::Relaxed);
        Ok(self.folder()?.join(format!("{number}.{format}")))
    }

    /// Gives up the folder, so that tidying the store removes whatever is left in it.
    pub fn end(&self) {
        if self.folder.lock().take().is_some() {
            self.store.tidy();
        }
    }

    /// Writes rows with the usual settings.
    pub fn write_chunks<'a>(
        &self,
        columns: &Arc<[Member]>,
        batches: impl IntoIterator<Item = &'a Batch>,
    ) -> Result<Vec<StagedChunk>> {
        let mut writer = ChunkWriter::new(columns, &TableWriter::default());
        (batches.into_iter()).try_for_each(|batch| writer.push(batch, self))?;
        writer.finish(self)
    }
}

impl Part {
    pub fn rows(columns: Arc<[Member]>, batch: Batch) -> Self {
        let bytes = batch_bytes(&batch);
        let body = Body::Rows(batch, bytes);
        Self { columns, body }
    }

    pub fn chunks(columns: &Arc<[Member]>, chunks: Vec<StagedChunk>) -> Vec<Self> {
        let part = |chunk| Self {
            columns: columns.clone(),
            body: Body::Chunk(chunk),
        };
        chunks.into_iter().map(part).collect()
    }

    fn batch(&self) -> Option<&Batch> {
        match &self.body {
            Body::Rows(batch, _) => Some(batch),
            _ => None,
        }
    }
}

impl Parts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self) -> u64 {
        let bytes = self.0.iter().map(|part| match &part.body {
            Body::Rows(_, bytes) => *bytes as u64,
            Body::Chunk(chunk) => chunk.seal.bytes,
            Body::File(path) => path.metadata().map_or(0, |facts| facts.len()),
        });
        bytes.sum()
    }

    /// Adds a part. Rows in memory join those before them once they are about as many, which
    /// keeps both the number of parts and the number of copies logarithmic.
    pub fn push(&mut self, part: Part, staging: &Staging) -> Result<()> {
        let Part { columns, body } = part;
        let Body::Rows(mut batch, mut bytes) = body else {
            self.0.push(Part { columns, body });
            return Ok(());
        };
        let is_crowded = staging.waiting_bytes.fetch_add(bytes, Ordering::Relaxed) > WAITING_BYTES;
        while let Some(last) = self.0.last().filter(|last| last.columns == columns)
            && let Body::Rows(earlier, earlier_bytes) = &last.body
            && (*earlier_bytes <= 2 * bytes || is_crowded)
        {
            bytes += earlier_bytes;
            batch = Batch::concat(&[earlier.clone(), batch]);
            self.0.pop();
        }
        if bytes > SMALL_BYTES || (is_crowded && bytes > SMALL_BYTES >> 10) {
            staging.waiting_bytes.fetch_sub(bytes, Ordering::Relaxed);
            let chunks = staging.write_chunks(&columns, [&batch])?;
            self.0.extend(Part::chunks(&columns, chunks));
        } else {
            let body = Body::Rows(batch, bytes);
            self.0.push(Part { columns, body });
        }
        Ok(())
    }

    /// The plain file that the rows start with.
    pub fn leading_file(&self) -> Option<&Path> {
        match &self.0.first()?.body {
            Body::File(path) => Some(path),
            _ => None,
        }
    }

    /// The rows, apart from those of a leading file.
    pub fn tables(&self) -> Vec<Arc<dyn Table>> {
        let table = |Part { columns, body }: &Part| match body {
            Body::Rows(batch, _) => {
                let table = MemoryTable::new(columns.to_vec(), [batch.clone()]);
                Some(Arc::new(table) as Arc<dyn Table>)
            }
            Body::Chunk(StagedChunk { path, seal, .. }) => {
                let location = Location::new(path.clone());
                Some(parquet::open_sealed(
                    location,
                    columns.clone(),
                    seal.clone(),
                ))
            }
            Body::File(_) => None,
        };
        self.0.iter().filter_map(table).collect()
    }

    /// The rows as chunks, with one more chunk written for each run of rows in memory.
    pub fn to_chunks(&self, staging: &Staging) -> Result<Vec<StagedChunk>> {
        let runs = (self.0).chunk_by(|a, b| a.batch().is_some() && b.batch().is_some());
        let chunks = runs.map(|run| match &run[0].body {
            Body::Chunk(chunk) => Ok(vec![chunk.clone()]),
            _ => staging.write_chunks(&run[0].columns, run.iter().filter_map(Part::batch)),
        });
        Ok(chunks.collect::<Result<Vec<_>>>()?.concat())
    }
}
