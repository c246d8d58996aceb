//! ORDER BY with LIMIT: drops the rows that cannot be among the first, before any sort sees them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::execute::positions;
use super::flow::Flow;
use crate::columns::{Batch, Bitmap, Column, Direction, OrderWords, sort_keys};
use crate::formats::PIECE_ROWS;
use crate::plan::{Expr, Kernel, SortKey, Variable};
use crate::types::Type;

#[derive(Clone)]
pub struct Top {
    keys: Vec<SortKey>,
    count: usize,
    /// Enough rows are known to have a first key whose order word is at most this.
    cutoff: Arc<AtomicU64>,
}

impl Top {
    /// Nothing where a batch would seldom have more rows than are wanted.
    pub fn new(keys: &[SortKey], count: u64) -> Option<Self> {
        (!keys.is_empty() && (1..PIECE_ROWS as u64 / 2).contains(&count)).then(|| Self {
            keys: keys.to_vec(),
            count: count as usize,
            cutoff: Arc::new(u64::MAX.into()),
        })
    }

    /// A condition that grows stricter as rows go by. At a scan it spares decoding the others.
    pub fn condition(&self) -> Expr {
        let (top, key) = (self.clone(), self.keys[0].column.expr());
        let kernel = Kernel::new("MayBeAmongFirst", [key], Type::Bool).cheap();
        kernel.run(move |input| Column::from_bits(top.within_cutoff(&top.words(&input.args[0]))))
    }

    /// Leaves at most the wanted number of rows in each batch, in their order.
    pub fn thin(self, flow: Flow, columns: &[Variable]) -> Flow {
        let places = positions(columns, self.keys.iter().map(|key| &key.column));
        let types = flow.types.clone();
        flow.then(types, move |batch| Ok(self.first_rows(batch, &places)))
    }

    fn first_rows(&self, batch: Batch, places: &[usize]) -> Batch {
        let words = self.words(&batch.columns[places[0]]);
        let cutoff = self.cutoff.load(Ordering::Relaxed);
        let mut best: Vec<_> = words.iter().copied().filter(|&w| w <= cutoff).collect();
        if best.len() >= self.count {
            let (_, last, _) = best.select_nth_unstable(self.count - 1);
            self.cutoff.fetch_min(*last, Ordering::Relaxed);
        }
        let batch = batch.filter(&self.within_cutoff(&words));
        if batch.rows <= self.count {
            return batch.compacted();
        }
        let keys = places.iter().zip(&self.keys);
        let keys: Vec<(_, Direction)> = keys
            .map(|(&at, k)| (&batch.columns[at], k.direction))
            .collect();
        let keys = sort_keys(batch.rows, &keys).into_array();
        let mut rows: Vec<_> = (0..batch.rows as u32).collect();
        rows.select_nth_unstable_by_key(self.count, |&row| (keys.value(row as usize), row));
        rows[..self.count].sort_unstable();
        batch.take(&rows[..self.count]).compacted()
    }

    fn words(&self, first_key: &Column) -> Vec<u64> {
        OrderWords::of(first_key, self.keys[0].direction).words
    }

    fn within_cutoff(&self, words: &[u64]) -> Bitmap {
        let cutoff = self.cutoff.load(Ordering::Relaxed);
        Bitmap::from_trusted_len_iter(words.iter().map(|&word| word <= cutoff))
    }
}
