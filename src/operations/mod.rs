//! The subcommands that work on whole tables without a script. Each is one transaction.

mod attributes;
mod destination;
mod gathered;
mod input;
mod job;
mod job_script;
mod keys;
mod map_reduce;
mod merge;
mod nodes;
mod rich_path;
mod sources;
mod spec;
mod transfer;

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

pub use job::new_id;
pub use nodes::{IfPresent, Placing, Removal};
pub use rich_path::RichPath;
use spec::sort_column;

use crate::storage::{Transaction, Tree};
use crate::{Diagnostic, Result, interrupt};

pub struct Operations {
    tree: Tree,
    rows_read: AtomicU64,
    warnings: Mutex<Vec<Diagnostic>>,
}

impl Operations {
    pub fn new(tree: Tree) -> Self {
        Self {
            tree,
            rows_read: 0.into(),
            warnings: Mutex::default(),
        }
    }

    /// Rows decoded from tables so far.
    pub fn rows_read(&self) -> u64 {
        self.rows_read.load(Ordering::Relaxed)
    }

    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings.lock())
    }

    fn warn(&self, message: String) {
        self.warnings.lock().push(Diagnostic::warning(message));
    }

    fn warn_of_cluster_settings(&self, names: &[&str]) {
        if !names.is_empty() {
            self.warn(format!("only a cluster has a use for {}", names.join(", ")));
        }
    }

    fn transact(&self, work: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<()> {
        let mut transaction = self.tree.begin()?;
        work(&mut transaction)?;
        // Ctrl-C also stops the program that feeds us, which looks like the end of the rows.
        interrupt::check()?;
        let warning = transaction.commit()?;
        self.warnings.lock().extend(warning);
        Ok(())
    }
}
