//! One codec per format, shared by tables, results and pipes.

mod memory;
mod table;

pub use memory::{MemoryTable, PIECE_ROWS};
pub use table::{Encoder, Inference, Job, Jobs, Piece, ReadOptions, Table};
