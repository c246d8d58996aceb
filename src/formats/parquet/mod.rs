//! Parquet files: those of other programs, exports, and the chunks of our own tables.

mod footer;
mod plain;
mod schema;
mod statistics;
mod table;
mod thrift;
mod writer;

use serde::{Deserialize, Serialize};
pub use table::{open, open_sealed, verify};
pub use writer::Writer;

const MAGIC: &[u8] = b"PAR1";
/// The metadata key for the checksums of all column chunks, row group by row group.
const CHECKSUMS_KEY: &str = "yql:checksums";

/// What a manifest records of a chunk. The footer's checksum vouches for those that it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seal {
    pub rows: u64,
    pub row_groups: usize,
    pub bytes: u64,
    pub footer_checksum: u32,
}

fn checksum(bytes: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(bytes) as u32
}
