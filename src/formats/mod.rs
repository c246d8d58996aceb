//! One codec per format, shared by tables, results and pipes.

mod arrow;
mod batches;
mod chain;
pub mod clickhouse;
mod columnar;
mod compression;
pub mod delimited;
pub mod display;
pub mod file;
mod hints;
pub mod json;
mod location;
mod memory;
mod names;
mod numbers;
pub mod output;
pub mod parallel;
pub mod parquet;
mod table;
mod text;
pub mod view;
pub mod weight;
pub mod workers;
mod xlsx;
pub mod yson;
pub mod yt;

pub use batches::{Regrouper, batch_bytes, copy, each_batch};
pub use chain::Chain;
pub use compression::Compression;
pub use hints::{BlankRows, DateOrder, Escape, FileHints, Ragged};
pub use location::{FileState, Location};
pub use memory::{MemoryTable, PIECE_ROWS};
pub use numbers::Numbers;
pub use table::{Encoder, Findings, Inference, Job, Jobs, Note, Piece, ReadOptions, Table};
