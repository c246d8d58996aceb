//! Rows that are held in memory, as a table.

use std::sync::Arc;

use super::{Job, Jobs, Piece, Table};
use crate::Result;
use crate::columns::Batch;
use crate::types::Member;

/// The size that pieces aim for: large enough to amortise a call, small enough to stay in cache.
pub const PIECE_ROWS: usize = 1 << 16;

pub struct MemoryTable {
    columns: Vec<Member>,
    pieces: Vec<Batch>,
}

impl MemoryTable {
    /// Keeps the rows in order, cutting large batches and joining runs of small ones.
    pub fn new(columns: Vec<Member>, batches: impl IntoIterator<Item = Batch>) -> Self {
        let (mut pieces, mut run, mut run_rows) = (Vec::new(), Vec::new(), 0);
        for batch in batches {
            for start in (0..batch.rows).step_by(2 * PIECE_ROWS) {
                let part = batch.slice(start, (batch.rows - start).min(2 * PIECE_ROWS));
                run_rows += part.rows;
                run.push(part);
                if run_rows >= PIECE_ROWS / 2 {
                    pieces.push(Batch::concat(&std::mem::take(&mut run)));
                    run_rows = 0;
                }
            }
        }
        if !run.is_empty() {
            pieces.push(Batch::concat(&run));
        }
        Self { columns, pieces }
    }

    pub fn batches(&self) -> &[Batch] {
        &self.pieces
    }
}

impl Table for MemoryTable {
    fn columns(&self) -> &[Member] {
        &self.columns
    }

    fn estimated_rows(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.rows as u64).sum()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let wanted = columns.to_vec();
        Ok(Box::new((0..self.pieces.len()).map(move |index| {
            let piece: Box<dyn Piece> = Box::new(self.pieces[index].pick(&wanted));
            Ok(Box::new(move || Ok(piece)) as Job)
        })))
    }
}
