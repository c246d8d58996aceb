//! A text table that keeps its parsed columns, its schema and its number of rows in the cache.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Block, Cache, FEWEST_ROWS, Key, NewEntry};
use crate::columns::{Batch, Bitmap, Column, Layout};
use crate::formats::{Findings, Inference, Job, Jobs, PIECE_ROWS, Piece, ReadOptions, Table};
use crate::plan::Fingerprint;
use crate::types::Member;
use crate::{Diagnostic, Result};

/// The most columns that one scan stores, since each holds a file open.
const MOST_FILLED: usize = 32;

type LazyTable = OnceLock<Result<Arc<dyn Table>>>;
type Open = dyn Fn(Inference) -> Result<Arc<dyn Table>> + Send + Sync;

/// By the address of the sampled table, so that a file is one table however often it is named.
#[derive(Default)]
pub(super) struct Opened(Mutex<HashMap<(usize, Inference), Arc<CachedTable>>>);

struct CachedTable {
    cache: Cache,
    /// The state of the file, and how it is read.
    identity: Fingerprint,
    sampled: Arc<dyn Table>,
    /// The columns that hold for every row, and the table that reads those, opened on a miss.
    exact: Option<(Vec<Member>, LazyTable)>,
    open: Box<Open>,
    facts: Mutex<Facts>,
}

/// What has been found out about a file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Facts {
    rows: Option<u64>,
    /// The columns whose sampled types hold, once the list of columns is known to.
    confirmed: Option<BTreeSet<usize>>,
    /// The result of inferring from every row.
    columns: Option<Vec<Member>>,
}

impl Opened {
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Cache {
    /// Opens a table, through the cache if it is a text file that is worth it.
    pub fn open_table(
        &self,
        options: &ReadOptions,
        open: impl Fn(&ReadOptions) -> Result<Arc<dyn Table>> + Send + Sync + 'static,
    ) -> Result<Arc<dyn Table>> {
        if !self.is_on() {
            return open(options);
        }
        let (inference, given) = (options.inference, options.clone());
        let with = move |inference| ReadOptions {
            inference,
            ..given.clone()
        };
        let sampling = with(Inference::Sample);
        let sampled = open(&sampling)?;
        if !sampled.is_guessed() {
            return Ok(sampled);
        }
        let place = (Arc::as_ptr(&sampled).addr(), inference);
        if let Some(table) = self.0.tables.0.lock().get(&place) {
            return Ok(table.clone());
        }
        let is_large = sampled.estimated_rows() >= FEWEST_ROWS;
        let Some(file) = is_large.then(|| sampled.identity()).flatten() else {
            return open(options);
        };
        let mut table = CachedTable {
            cache: self.clone(),
            identity: Fingerprint::of((file, sampling)),
            sampled,
            exact: None,
            open: Box::new(move |inference| open(&with(inference))),
            facts: Mutex::default(),
        };
        table.recall(inference)?;
        Ok(self
            .0
            .tables
            .0
            .lock()
            .entry(place)
            .or_insert(table.into())
            .clone())
    }

    /// Whether a scan of these columns would parse nothing.
    pub fn has_columns(&self, table: &Arc<dyn Table>, names: &[&str]) -> bool {
        let tables = self.0.tables.0.lock();
        let mut own = tables.values();
        own.find(|own| std::ptr::addr_eq(Arc::as_ptr(own), Arc::as_ptr(table)))
            .is_some_and(|own| {
                let columns = own.columns().iter().enumerate();
                let mut wanted = columns.filter(|(_, column)| names.contains(&&*column.name));
                own.facts.lock().rows.is_some() && wanted.all(|(column, _)| own.has_column(column))
            })
    }
}

impl CachedTable {
    /// Loads the facts, and infers the columns from every row if that is wanted and not yet done.
    fn recall(&mut self, inference: Inference) -> Result<()> {
        let blocks = self.facts_key().and_then(|key| self.cache.load(key));
        let facts = blocks.and_then(|blocks| serde_json::from_slice(&blocks.first()?.bytes).ok());
        let facts: Facts = facts.unwrap_or_default();
        self.exact = facts
            .columns
            .clone()
            .map(|columns| (columns, OnceLock::new()));
        self.facts = facts.into();
        if self.exact.is_none() && inference == Inference::Full {
            let table = (self.open)(Inference::Full)?;
            self.learn(|facts| {
                facts.rows = Some(table.estimated_rows());
                facts.columns = Some(table.columns().to_vec());
            });
            self.exact = Some((table.columns().to_vec(), Ok(table).into()));
        }
        Ok(())
    }

    fn learn(&self, change: impl FnOnce(&mut Facts)) {
        let mut facts = self.facts.lock();
        let before = facts.clone();
        change(&mut facts);
        if *facts != before
            && let (Some(key), Ok(json)) = (self.facts_key(), serde_json::to_vec(&*facts))
        {
            self.cache.store(key, 0, &json);
        }
    }

    fn facts_key(&self) -> Option<Key> {
        self.cache.key(("facts", self.identity))
    }

    fn column_key(&self, column: usize) -> Option<Key> {
        let Member { name, ty } = &self.columns()[column];
        self.cache.key(("column", self.identity, name, ty))
    }

    fn has_column(&self, column: usize) -> bool {
        (self.column_key(column)).is_some_and(|key| self.cache.contains(key))
    }

    fn text(&self) -> Result<Arc<dyn Table>> {
        let Some((columns, table)) = &self.exact else {
            return Ok(self.sampled.clone());
        };
        let table = table.get_or_init(|| (self.open)(Inference::Full)).clone()?;
        if table.columns() != columns {
            return Err(Diagnostic::invalid(
                "a file changed while the script was running",
            ));
        }
        Ok(table)
    }

    /// The pieces, if all these columns are stored, and cut at the same rows.
    fn stored_pieces(&self, columns: &[usize]) -> Option<Vec<StoredPiece>> {
        let rows = self.facts.lock().rows? as usize;
        let load = |&column: &usize| self.cache.load(self.column_key(column)?);
        let entries: Vec<_> = columns.iter().map(load).collect::<Option<_>>()?;
        let lengths = |blocks: &Vec<Block>| Vec::from_iter(blocks.iter().map(|block| block.rows));
        let evenly = || {
            (0..rows)
                .step_by(PIECE_ROWS)
                .map(|at| PIECE_ROWS.min(rows - at))
                .collect()
        };
        let cuts = entries.first().map_or_else(evenly, lengths);
        if entries.iter().any(|blocks| lengths(blocks) != cuts) {
            return None;
        }
        self.cache.count_hits(columns.len().max(1));
        let piece = |(number, rows): (usize, usize)| {
            let each = columns.iter().zip(&entries);
            let each = each.map(|(&column, blocks)| {
                (
                    Layout::of(&self.columns()[column].ty),
                    blocks[number].bytes.clone(),
                )
            });
            StoredPiece {
                rows,
                columns: each.collect(),
            }
        };
        Some(cuts.into_iter().enumerate().map(piece).collect())
    }
}

impl Table for CachedTable {
    fn columns(&self) -> &[Member] {
        (self.exact.as_ref()).map_or(self.sampled.columns(), |(columns, _)| columns)
    }

    fn estimated_rows(&self) -> u64 {
        (self.facts.lock().rows).unwrap_or_else(|| self.sampled.estimated_rows())
    }

    fn identity(&self) -> Option<u128> {
        Some(self.identity.into())
    }

    fn findings(&self) -> Option<&Findings> {
        let opened = self
            .exact
            .as_ref()
            .and_then(|(_, table)| table.get()?.as_ref().ok());
        opened.unwrap_or(&self.sampled).findings()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let all = 0..columns.len();
        let mut missing: Vec<_> = all
            .clone()
            .filter(|&at| !self.has_column(columns[at]))
            .collect();
        if missing.is_empty() {
            if let Some(pieces) = self.stored_pieces(columns) {
                let job = |piece| Ok(Box::new(|| Ok(Box::new(piece) as Box<dyn Piece>)) as Job);
                return Ok(Box::new(pieces.into_iter().map(job)));
            }
            missing = all.collect();
        }
        let jobs = self.text()?.scan(columns)?;
        let entry = |at: usize| Some((at, self.cache.create(self.column_key(columns[at])?)?));
        let entries = missing.into_iter().take(MOST_FILLED).filter_map(entry);
        let filling = Filling {
            entries: entries.collect(),
            table: self.clone(),
            pieces: OnceLock::new(),
            pieces_read: AtomicUsize::new(0),
            rows: AtomicUsize::new(0),
            has_failed: OnceLock::new(),
        };
        Ok(filling.watch(jobs))
    }

    fn is_guessed(&self) -> bool {
        self.exact.is_none()
    }

    fn confirm(&self, columns: &[usize]) -> Result<()> {
        let known = self.facts.lock().confirmed.clone();
        let is_new = |column: &usize| known.as_ref().is_none_or(|known| !known.contains(column));
        let doubtful: Vec<_> = columns.iter().copied().filter(is_new).collect();
        if self.is_guessed() && (known.is_none() || !doubtful.is_empty()) {
            self.sampled.confirm(&doubtful)?;
            self.learn(|facts| facts.confirmed.get_or_insert_default().extend(doubtful));
        }
        Ok(())
    }
}

struct StoredPiece {
    rows: usize,
    columns: Vec<(Layout, polars_buffer::Buffer<u8>)>,
}

impl Piece for StoredPiece {
    fn rows(&self) -> usize {
        self.rows
    }

    fn column(&self, column: usize, keep: Option<&Bitmap>) -> Result<Column> {
        let (layout, bytes) = &self.columns[column];
        let (rows, columns) = (self.rows, vec![Column::unpack(layout, &mut bytes.clone())]);
        Batch { rows, columns }.column(0, keep)
    }
}

/// Stores columns as a scan parses them, and publishes them if it reads every piece.
struct Filling {
    table: Arc<CachedTable>,
    /// Each with the column's position in a piece.
    entries: Vec<(usize, NewEntry)>,
    /// Known once the last job has been handed out.
    pieces: OnceLock<usize>,
    pieces_read: AtomicUsize,
    rows: AtomicUsize,
    has_failed: OnceLock<()>,
}

impl Filling {
    fn watch(self, mut jobs: Jobs) -> Jobs {
        let filling = Arc::new(self);
        Box::new((0..).map_while(move |number| {
            let Some(job) = jobs.next() else {
                filling.pieces.set(number).ok();
                return None;
            };
            let filling = filling.clone();
            Some(job.map(|job| Box::new(move || filling.store(number, job()?)) as Job))
        }))
    }

    fn store(&self, number: usize, piece: Box<dyn Piece>) -> Result<Box<dyn Piece>> {
        let mut packed = Vec::new();
        for (at, entry) in self
            .entries
            .iter()
            .take_while(|_| self.has_failed.get().is_none())
        {
            packed.clear();
            piece.column(*at, None)?.pack(&mut packed);
            if !entry.put(number, piece.rows(), &packed) {
                self.has_failed.set(()).ok();
            }
        }
        self.rows.fetch_add(piece.rows(), Ordering::Relaxed);
        self.pieces_read.fetch_add(1, Ordering::Relaxed);
        Ok(piece)
    }
}

impl Drop for Filling {
    fn drop(&mut self) {
        let pieces = *self.pieces_read.get_mut();
        if self.pieces.get() == Some(&pieces) {
            (self.entries.drain(..)).for_each(|(_, entry)| entry.publish(pieces));
            let rows = *self.rows.get_mut() as u64;
            self.table.learn(|facts| facts.rows = Some(rows));
        }
    }
}
