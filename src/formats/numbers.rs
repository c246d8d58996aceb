//! The endless table of the numbers from zero.

use std::sync::Arc;

use super::{Job, Jobs, PIECE_ROWS, Piece, Table};
use crate::Result;
use crate::columns::{Batch, Column};
use crate::types::{Member, Type};

/// More than any real table, and small enough for sums of estimates.
const ESTIMATED_ROWS: u64 = 1 << 48;

pub struct Numbers([Member; 1]);

impl Default for Numbers {
    fn default() -> Self {
        Self([Member::new("number", Type::Uint64)])
    }
}

impl Table for Numbers {
    fn columns(&self) -> &[Member] {
        &self.0
    }

    fn estimated_rows(&self) -> u64 {
        ESTIMATED_ROWS
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let (rows, width) = (PIECE_ROWS, columns.len());
        Ok(Box::new((0_u64..).step_by(rows).map(move |first| {
            Ok(Box::new(move || {
                let numbers = Column::from_vec((first..first + rows as u64).collect());
                let columns = vec![numbers; width];
                Ok(Box::new(Batch { rows, columns }) as Box<dyn Piece>)
            }) as Job)
        })))
    }
}
