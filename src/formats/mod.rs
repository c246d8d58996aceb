//! One codec per format, shared by tables, results and pipes.

mod compression;
pub mod delimited;
pub mod display;
pub mod json;
mod memory;
pub mod output;
mod table;
mod text;
pub mod view;
pub mod yson;

pub use compression::Compression;
pub use memory::{MemoryTable, PIECE_ROWS};
pub use table::{Encoder, Inference, Job, Jobs, Piece, ReadOptions, Table};
