//! ORDER BY with LIMIT: drops the rows that cannot be among the first, before any sort sees them.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Engine;
use super::execute::positions;
use super::flow::{Flow, Task};
use super::reading::Reading;
use super::scan::{self, SetAside, Source};
use crate::Result;
use crate::columns::{Batch, Bitmap, Column, Direction, OrderWords, sort_keys};
use crate::formats::{PIECE_ROWS, workers};
use crate::plan::{Expr, Kernel, SortKey, Variable};
use crate::types::Type;

/// How many pieces may wait to be decoded. Each may hold a descriptor, or some megabytes of text.
const MOST_SET_ASIDE: usize = 32;

#[derive(Clone)]
pub struct Top {
    keys: Vec<SortKey>,
    /// Where the keys are among the columns.
    places: Vec<usize>,
    count: usize,
    /// The lowest order words of the first key so far, at most `count` of them.
    lowest: Arc<Mutex<Vec<u64>>>,
    /// Enough rows are known to have a first key whose order word is at most this.
    cutoff: Arc<AtomicU64>,
}

/// A piece that had a row within the cutoff.
struct Contender {
    lowest_word: u64,
    rows: Rows,
}

enum Rows {
    SetAside(SetAside),
    Read(Batch),
}

impl Top {
    /// Nothing where a batch would seldom have more rows than are wanted.
    pub fn new(keys: &[SortKey], count: u64, columns: &[Variable]) -> Option<Self> {
        (!keys.is_empty() && (1..PIECE_ROWS as u64 / 2).contains(&count)).then(|| Self {
            keys: keys.to_vec(),
            places: positions(columns, keys.iter().map(|key| &key.column)),
            count: count as usize,
            lowest: Arc::default(),
            cutoff: Arc::new(u64::MAX.into()),
        })
    }

    pub fn first_key(&self) -> &Variable {
        &self.keys[0].column
    }

    /// A condition that grows stricter as rows go by. At a scan it spares decoding the others.
    pub fn condition(&self) -> Expr {
        let top = self.clone();
        let kernel = Kernel::new("MayBeAmongFirst", [self.first_key().expr()], Type::Bool).cheap();
        kernel.run(move |input| Column::from_bits(top.within_cutoff(&top.words(&input.args[0]))))
    }

    /// Leaves at most the wanted number of rows in each batch, in their order.
    pub fn thin(self, flow: Flow) -> Flow {
        let types = flow.types.clone();
        flow.then(types, move |batch| {
            self.note(&batch.columns[self.places[0]]);
            Ok(self.first_rows(batch))
        })
    }

    /// Whether few enough pieces can win for [`keys_first`](Self::keys_first) to spare any.
    pub fn has_few_winners(&self) -> bool {
        self.count <= most_set_aside()
    }

    /// Like [`thin`](Self::thin), but reads `key` of all pieces before it decodes the `whole` of
    /// those that have won. Both readings must take the same rows, apart from the cutoff.
    pub fn keys_first(
        self,
        engine: &Engine,
        (key, whole): (Reading, Reading),
        types: Vec<Type>,
    ) -> Result<Flow> {
        let (top, whole) = (Arc::new(self), Arc::new(whole));
        let rows = whole.estimated_rows();
        let contenders = top.contenders(engine, &key, &whole)?;
        let empty = Batch::empty(&types);
        let tasks = contenders.into_iter().map(move |Contender { rows, .. }| {
            let (top, whole, empty) = (top.clone(), whole.clone(), empty.clone());
            Ok(Box::new(move || match rows {
                Rows::Read(batch) => Ok(batch),
                Rows::SetAside(piece) => Ok(top.read(&piece.resume(), &whole)?.unwrap_or(empty)),
            }) as Task)
        });
        Ok(Flow::from_tasks(Box::new(tasks), rows, types))
    }

    fn contenders(
        &self,
        engine: &Engine,
        key: &Reading,
        whole: &Reading,
    ) -> Result<Vec<Contender>> {
        let (mut contenders, is_crowded) = (Vec::<Contender>::new(), AtomicBool::new(false));
        let survey = |source: Source| {
            let lowest = source
                .read(key)?
                .and_then(|keys| self.note(&keys.columns[0]));
            let Some(lowest_word) = lowest else {
                return Ok(None);
            };
            // With many ties, any number of pieces may win.
            let rows = match is_crowded.load(Relaxed) {
                true => self.read(&source, whole)?.map(Rows::Read),
                false => Some(Rows::SetAside(source.set_aside())),
            };
            Ok(rows.map(|rows| Contender { lowest_word, rows }))
        };
        let tasks =
            (whole.chunks.iter()).flat_map(|chunk| scan::tasks(engine, chunk, &[whole], survey));
        let mut pruned_at = u64::MAX;
        workers::run_in_order(tasks, whole.estimated_rows(), |contender| {
            contenders.extend(contender);
            let cutoff = self.cutoff.load(Relaxed);
            if std::mem::replace(&mut pruned_at, cutoff) != cutoff {
                contenders.retain(|own| own.lowest_word <= cutoff);
            }
            is_crowded.store(contenders.len() > most_set_aside(), Relaxed);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(contenders)
    }

    fn read(&self, source: &Source, whole: &Reading) -> Result<Option<Batch>> {
        Ok(source.read(whole)?.map(|batch| self.first_rows(batch)))
    }

    /// Tightens the cutoff by rows that it has not yet been told of. Gives their lowest word, if
    /// that was within it.
    fn note(&self, first_key: &Column) -> Option<u64> {
        let (mut words, cutoff) = (self.words(first_key), self.cutoff.load(Relaxed));
        words.retain(|&word| word <= cutoff);
        let own = words.iter().copied().min()?;
        let mut lowest = self.lowest.lock();
        lowest.append(&mut words);
        if lowest.len() >= self.count {
            let (_, last, _) = lowest.select_nth_unstable(self.count - 1);
            self.cutoff.store(*last, Relaxed);
            lowest.truncate(self.count);
        }
        Some(own)
    }

    fn first_rows(&self, batch: Batch) -> Batch {
        let words = self.words(&batch.columns[self.places[0]]);
        let batch = batch.filter(&self.within_cutoff(&words));
        if batch.rows <= self.count {
            return batch.compacted();
        }
        let keys = self.places.iter().zip(&self.keys);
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
        let cutoff = self.cutoff.load(Relaxed);
        Bitmap::from_trusted_len_iter(words.iter().map(|&word| word <= cutoff))
    }
}

fn most_set_aside() -> usize {
    MOST_SET_ASIDE.min(workers::affordable_pieces())
}
