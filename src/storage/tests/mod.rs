//! Tests of the tree, on tables with one column of numbers.

mod concurrency;
pub mod faults;
mod hostile;
mod transactions;

use std::fs;
use std::path::{Path, PathBuf};

use super::{IfMissing, Snapshot, TablePath, Transaction, Tree, WriteMode};
use crate::Result;
use crate::columns::{Batch, Column};
use crate::formats::file::EXACTLY;
use crate::types::{Member, Type};

/// A tree in a temporary folder.
struct Sandbox {
    tree: Tree,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    fn new() -> Self {
        let _folder = tempfile::tempdir().unwrap();
        let root = _folder.path().join("root");
        fs::create_dir(&root).unwrap();
        let tree = Tree::new(&root).unwrap();
        Self { tree, _folder }
    }

    fn with(tables: &[(&str, &[i64])]) -> Self {
        let sandbox = Self::new();
        sandbox
            .commit(|t| {
                tables
                    .iter()
                    .try_for_each(|(name, rows)| append(t, name, rows))
            })
            .unwrap();
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.tree.root().join(name)
    }

    fn begin(&self) -> Transaction {
        self.tree.begin().unwrap()
    }

    fn commit(&self, script: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<()> {
        let mut transaction = self.tree.begin()?;
        script(&mut transaction)?;
        transaction.commit().map(drop)
    }

    fn read(&self, name: &str) -> Result<Vec<i64>> {
        read(&self.tree.begin()?.snapshot(), name)
    }

    /// Every file and folder under a folder, relative to the root.
    fn files(&self, folder: &str) -> Vec<String> {
        fn walk(folder: &Path) -> Vec<PathBuf> {
            let entries = fs::read_dir(folder).into_iter().flatten();
            let paths = entries.map(|entry| entry.unwrap().path());
            paths
                .flat_map(|path| [walk(&path), vec![path]].concat())
                .collect()
        }
        let relative = |path: &PathBuf| {
            path.strip_prefix(self.tree.root())
                .unwrap()
                .display()
                .to_string()
        };
        let mut files: Vec<_> = walk(&self.path(folder)).iter().map(relative).collect();
        files.sort();
        files
    }

    /// The files in the store, which has none while nothing is going on.
    fn leftovers(&self) -> Vec<String> {
        let mut files = self.files(".yql");
        files.retain(|file| self.path(file).is_file());
        files
    }
}

fn name(text: &str) -> TablePath {
    TablePath::parse(text).unwrap()
}

fn write(transaction: &mut Transaction, table: &str, mode: WriteMode, rows: &[i64]) -> Result<()> {
    let columns = [Member::new("n", Type::Int64)];
    let mut out = transaction
        .plan_write(&name(table), mode, &columns)?
        .start()?;
    let (rows, columns) = (rows.len(), vec![Column::from_vec(rows.to_vec())]);
    out.write(&Batch { rows, columns })?;
    out.finish()
}

fn append(transaction: &mut Transaction, table: &str, rows: &[i64]) -> Result<()> {
    write(transaction, table, WriteMode::Append, rows)
}

fn replace(transaction: &mut Transaction, table: &str, rows: &[i64]) -> Result<()> {
    write(transaction, table, WriteMode::Truncate, rows)
}

fn remove(transaction: &mut Transaction, table: &str) -> Result<()> {
    transaction.drop_table(&name(table), IfMissing::Fail)
}

fn read(snapshot: &Snapshot, table: &str) -> Result<Vec<i64>> {
    let mut rows = Vec::new();
    for job in snapshot.open(&name(table), &EXACTLY)?.scan(&[0])? {
        rows.extend(job?()?.column(0, None)?.values::<i64>());
    }
    Ok(rows)
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, message: &str) {
    let error = result.err().expect("it should have failed");
    assert!(error.message().contains(message), "{error}");
}
