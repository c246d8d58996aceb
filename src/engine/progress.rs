//! How far the running epoch has got through its tables.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashSet;

use crate::plan::Optimized;

#[derive(Default)]
pub struct Progress {
    pub rows: Count,
    pub tables: Count,
}

/// The total is an estimate, which what is done may pass.
#[derive(Default)]
pub struct Count {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    pub(super) fn start(&self, plans: &Optimized) {
        let mut seen = HashSet::new();
        let tables = plans.scans().flat_map(|scan| scan.tables.iter());
        let tables = tables.filter(|named| seen.insert(Arc::as_ptr(&named.table).addr()));
        let rows = tables.map(|named| named.table.estimated_rows());
        self.rows.start(rows.fold(0, u64::saturating_add));
        self.tables.start(seen.len() as u64);
    }

    pub fn clear(&self) {
        self.rows.start(0);
        self.tables.start(0);
    }
}

impl Count {
    fn start(&self, total: u64) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub(super) fn add(&self, count: usize) {
        self.done.fetch_add(count as u64, Relaxed);
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }
}
