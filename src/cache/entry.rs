//! The file of one entry: blocks in any order, a list of them, its length, and its checksum.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use polars_buffer::Buffer;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Cache, Folder, Key};
use crate::formats::{Location, parallel};

/// Less than this is checked sooner than a thread starts.
const PARALLEL_FROM_BYTES: usize = 4 << 20;

pub struct Block {
    pub rows: usize,
    pub bytes: Buffer<u8>,
}

/// A block's number, start, length, rows and checksum.
type Listing = [u64; 5];

/// Maps an entry and checks all of it.
pub fn read(path: &Path, key: Key) -> io::Result<Vec<Block>> {
    let file = Location::open_path(path)?;
    // SAFETY: it has no preconditions.
    if file.metadata()?.uid() != unsafe { libc::geteuid() } {
        return Err(ErrorKind::PermissionDenied.into());
    }
    let length = file.metadata()?.len() as usize;
    let bytes = Buffer::from_owner(crate::formats::mapping::map(&file, length, path)?);
    let blocks = verified_blocks(&bytes, key).ok_or(ErrorKind::InvalidData)?;
    // Eviction goes by this time. A cache that cannot be written is still good to read.
    file.set_modified(SystemTime::now()).ok();
    Ok(blocks)
}

fn verified_blocks(bytes: &Buffer<u8>, key: Key) -> Option<Vec<Block>> {
    let (rest, trailer) = bytes.split_last_chunk::<16>()?;
    let [length, checksum]: [u64; 2] = bytemuck::pod_read_unaligned(trailer);
    let list = &rest[rest.len().checked_sub(length.try_into().ok()?)?..];
    if xxh3_64_with_seed(list, key.hash.low_bits()) != checksum {
        return None;
    }
    let (listings, _) = list.as_chunks::<{ size_of::<Listing>() }>();
    let listings: Vec<Listing> = listings
        .iter()
        .map(|own| bytemuck::pod_read_unaligned(own))
        .collect();
    let block = |&[_, start, length, rows, checksum]: &Listing| {
        let range = start as usize..start.checked_add(length)? as usize;
        (xxh3_64(bytes.get(range.clone())?) == checksum).then(|| Block {
            rows: rows as usize,
            bytes: bytes.clone().sliced(range),
        })
    };
    if bytes.len() < PARALLEL_FROM_BYTES {
        return listings.iter().map(block).collect();
    }
    let blocks = parallel::map(&listings, |listing| Ok(block(listing)));
    blocks.ok()?.into_iter().collect()
}

/// An entry that several threads fill. Nobody sees it until it is whole.
pub struct NewEntry {
    cache: Cache,
    key: Key,
    destination: PathBuf,
    file: NamedTempFile<File>,
    length: AtomicU64,
    listings: Mutex<Vec<Listing>>,
}

impl NewEntry {
    pub(super) fn create(cache: &Cache, folder: &Folder, key: Key) -> io::Result<Self> {
        Ok(Self {
            cache: cache.clone(),
            key,
            destination: folder.path_of(key),
            file: folder.new_file()?,
            length: AtomicU64::new(0),
            listings: Mutex::default(),
        })
    }

    /// Whether the block was written. If not, the entry can never be published.
    pub fn put(&self, number: usize, rows: usize, bytes: &[u8]) -> bool {
        let length = bytes.len() as u64;
        let start = self.length.fetch_add(length, Ordering::Relaxed);
        let is_written =
            self.cache.reserve(length) && self.file.as_file().write_all_at(bytes, start).is_ok();
        if is_written {
            let listing = [number as u64, start, length, rows as u64, xxh3_64(bytes)];
            self.listings.lock().push(listing);
        }
        is_written
    }

    /// Puts the entry in place, provided that it has this many blocks.
    pub fn publish(self, blocks: usize) {
        let mut listings = self.listings.into_inner();
        if listings.len() != blocks {
            return;
        }
        listings.sort_unstable();
        let list: &[u8] = bytemuck::cast_slice(&listings);
        let trailer = [
            list.len() as u64,
            xxh3_64_with_seed(list, self.key.hash.low_bits()),
        ];
        let end = [list, bytemuck::cast_slice(&trailer)].concat();
        // The checksums catch what a crash leaves of it, so it is not synced.
        if (self
            .file
            .as_file()
            .write_all_at(&end, self.length.into_inner()))
        .is_ok()
        {
            self.file.persist(self.destination).ok();
        }
    }
}
