//! One table that a command reads: which of its columns and rows, and the blocks that hold those.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::keys::{self, Key};
use super::rich_path::{Limit, RowRange};
use super::{Operations, RichPath};
use crate::columns::{Batch, Bitmap, Column, Direction};
use crate::config::io::TableReader;
use crate::formats::file::EXACTLY;
use crate::formats::workers::{self, Task};
use crate::formats::yson::{self, Node, Style};
use crate::formats::yt::{RowType, Rows};
use crate::formats::{Job, Piece, Table};
use crate::functions::sampling::is_sampled;
use crate::storage::{Snapshot, SortColumn, Stored, TablePath, Traits};
use crate::types::Type;
use crate::{Diagnostic, Result, interrupt};

pub struct Input<'a> {
    pub path: TablePath,
    /// That of the columns which are read.
    pub ty: Arc<RowType>,
    /// What holds for the rows which are read.
    pub traits: Traits,
    pub stored: Option<Stored>,
    /// The rows of each range.
    pub ranges: Vec<Range<u64>>,
    table: Arc<dyn Table>,
    parts: Vec<Part>,
    picked: Vec<usize>,
    rows_read: &'a AtomicU64,
}

struct Part {
    table: Arc<dyn Table>,
    rows: Range<u64>,
    /// The length of each piece, for jobs that start in the middle.
    lengths: OnceLock<Result<Vec<u64>>>,
}

/// Some rows, and the number of each in its table.
pub struct Block {
    pub rows: Rows,
    pub numbers: Vec<u64>,
}

/// The shares of rows and of whole blocks to keep.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    pub rows: Option<f64>,
    pub blocks: Option<f64>,
    pub seed: u64,
    /// Whether several tables are read, whose samples must not be alike.
    pub by_path: bool,
}

impl Sampling {
    pub fn of(reader: &TableReader) -> Self {
        let seed = reader.sampling_seed.unwrap_or_else(rand::random);
        Self {
            rows: reader.sampling_rate,
            seed,
            ..Self::default()
        }
    }

    pub fn keeps_all(&self) -> bool {
        self.rows.is_none() && self.blocks.is_none()
    }
}

impl<'a> Input<'a> {
    pub fn open(operations: &'a Operations, snapshot: &Snapshot, rich: &RichPath) -> Result<Self> {
        let (table, stored) = (
            snapshot.open(&rich.path, &EXACTLY)?,
            snapshot.stored(&rich.path)?,
        );
        let traits = stored
            .as_ref()
            .map_or_default(|stored| stored.traits().clone());
        let mut input = Self {
            path: rich.path.clone(),
            stored,
            ..Self::of_table(operations, table, traits)
        };
        if let Some(ranges) = &rich.ranges {
            let ranges = ranges
                .iter()
                .map(|range| input.rows_in(range))
                .collect::<Result<Vec<_>>>();
            input.ranges = ranges
                .map_err(|error| error.context(format_args!("a range of `{}`", rich.path)))?;
            if !input.ranges.is_sorted_by(|a, b| a.end <= b.start) {
                input.traits.forget_order();
            }
        }
        if let Some(names) = &rich.columns {
            for name in names
                .iter()
                .filter(|name| input.ty.position(name).is_none())
            {
                operations.warn(format!("`{}` has no column `{name}`", rich.path));
            }
            input.pick(names);
        }
        Ok(input)
    }

    /// The table must know its number of rows.
    pub fn of_table(operations: &'a Operations, table: Arc<dyn Table>, traits: Traits) -> Self {
        let mut count = 0_u64;
        let part = |table: &Arc<dyn Table>| {
            let rows = count..count.saturating_add(table.estimated_rows());
            count = rows.end;
            Part {
                table: table.clone(),
                rows,
                lengths: OnceLock::new(),
            }
        };
        let parts = table
            .parts()
            .unwrap_or(std::slice::from_ref(&table))
            .iter()
            .map(part)
            .collect();
        let (columns, sparse) = (table.columns().to_vec(), traits.sparse.clone());
        Self {
            path: TablePath::default(),
            picked: (0..columns.len()).collect(),
            ty: Arc::new(RowType { columns, sparse }),
            traits,
            stored: None,
            ranges: Vec::from([0..count; 1]),
            table,
            parts,
            rows_read: &operations.rows_read,
        }
    }

    fn pick(&mut self, names: &[String]) {
        let is_picked = |name: &str| names.iter().any(|picked| picked == name);
        self.picked
            .retain(|&at| is_picked(&self.ty.columns[at].name));
        let ty = Arc::make_mut(&mut self.ty);
        ty.columns.retain(|column| is_picked(&column.name));
        ty.sparse.retain(|name| is_picked(name));
        if let Some(lost) = self
            .traits
            .sorted_by
            .iter()
            .position(|key| !is_picked(&key.name))
        {
            self.traits.sorted_by.truncate(lost);
            self.traits.unique_keys = false;
        }
    }

    pub fn row_count(&self) -> u64 {
        self.ranges
            .iter()
            .map(|range| range.end - range.start)
            .sum()
    }

    /// Whether every row and column is read, once and in order.
    pub fn is_whole(&self) -> bool {
        let all = 0..self.table.estimated_rows();
        self.ranges == [all] && self.picked.len() == self.table.columns().len()
    }

    pub fn is_sorted_by(&self, keys: &[SortColumn]) -> bool {
        self.traits.sorted_by.starts_with(keys)
    }

    /// The manifest's samples of a column, in the form of the key.
    pub fn samples(&self, key: &Key) -> Option<Column> {
        let stored = self.stored.as_ref()?;
        let at = stored
            .columns()
            .iter()
            .position(|own| *own.name == *key.name && own.ty.required() == key.ty.required())?;
        stored.samples().swap_remove(at)
    }

    pub fn all_tasks(
        &self,
        sampling: Sampling,
    ) -> impl Iterator<Item = Result<Task<'_, Block>>> + Send {
        self.ranges
            .iter()
            .flat_map(move |rows| self.tasks(rows.clone(), sampling))
    }

    /// One task for each block that has some of these rows. No other block is decoded.
    pub fn tasks(
        &self,
        rows: Range<u64>,
        sampling: Sampling,
    ) -> impl Iterator<Item = Result<Task<'_, Block>>> + Send {
        let salt = if sampling.by_path {
            self.path.as_str().as_bytes()
        } else {
            b""
        };
        let is_kept = move |share: Option<f64>, row: u64, seed| {
            share.is_none_or(|share| is_sampled(salt, row + 1, share, seed))
        };
        let task = move |(first, piece): (u64, Box<dyn Piece>), wanted: Range<u64>| {
            let all = first..first + piece.rows() as u64;
            let is_wanted =
                |row: &u64| wanted.contains(row) && is_kept(sampling.rows, *row, sampling.seed);
            let numbers: Vec<_> = all.clone().filter(is_wanted).collect();
            let keep = (numbers.len() < piece.rows())
                .then(|| Bitmap::from_iter(all.map(|row| is_wanted(&row))));
            self.rows_read
                .fetch_add(piece.rows() as u64, Ordering::Relaxed);
            let columns = (0..self.picked.len()).map(|column| piece.column(column, keep.as_ref()));
            let batch = Batch {
                rows: numbers.len(),
                columns: columns.collect::<Result<_>>()?,
            };
            Ok(Block {
                rows: Rows {
                    ty: self.ty.clone(),
                    batch,
                },
                numbers,
            })
        };
        let pieces = self.pieces(rows.clone());
        let pieces = pieces.filter(move |piece| {
            piece.as_ref().map_or(true, |(first, _)| {
                is_kept(sampling.blocks, *first, !sampling.seed)
            })
        });
        pieces.map(move |piece| {
            let (piece, wanted) = (piece?, rows.clone());
            Ok(Box::new(move || task(piece, wanted)) as Task<_>)
        })
    }

    /// The pieces that overlap the rows, each with the number of its first row.
    fn pieces(
        &self,
        rows: Range<u64>,
    ) -> impl Iterator<Item = Result<(u64, Box<dyn Piece>)>> + Send {
        let (start, end) = (rows.start, rows.end);
        let parts = self
            .parts
            .iter()
            .filter(move |part| part.rows.start.max(start) < part.rows.end.min(end));
        parts.flat_map(move |part| {
            let started = part
                .skipped_before(start, &self.picked)
                .and_then(|(pieces, first)| {
                    Ok((part.table.clone().scan(&self.picked)?.skip(pieces), first))
                });
            let mut state = Some(started);
            std::iter::from_fn(move || {
                let (mut jobs, first) = match state.take()? {
                    Ok(started) => Some(started).filter(|(_, first)| *first < end)?,
                    Err(error) => return Some(Err(error)),
                };
                let piece = jobs.next()?.and_then(|job| job());
                Some(piece.map(|piece| {
                    state = Some(Ok((jobs, first + piece.rows() as u64)));
                    (first, piece)
                }))
            })
        })
    }

    fn rows_in(&self, range: &RowRange) -> Result<Range<u64>> {
        let (mut start, mut end) = (0, self.table.estimated_rows());
        for limit in &range.upper {
            end = end.min(self.rows_before(limit)?);
        }
        for limit in &range.lower {
            start = start.max(self.rows_before(limit)?);
        }
        Ok(start.min(end)..end)
    }

    /// For a key it decodes the key columns of the one block that the limit falls in.
    fn rows_before(&self, limit: &Limit) -> Result<u64> {
        let (values, takes_equal) = match limit {
            Limit::BeforeRow(row) => return Ok(*row),
            Limit::BeforeKey(values) => (values, values.len() > self.traits.sorted_by.len()),
            Limit::AfterKey(values) => (values, true),
        };
        if self.traits.sorted_by.is_empty() {
            let error = Diagnostic::invalid("only a sorted table has ranges of keys");
            return Err(error.hint("`[#10:#20]` is a range of rows"));
        }
        let mut keys = Key::all(&self.traits.sorted_by, &self.ty);
        keys.truncate(values.len());
        let Some(first) = keys.first() else {
            return Ok(if takes_equal { u64::MAX } else { 0 });
        };
        let bound = keys
            .iter()
            .zip(values)
            .map(|(key, value)| key_value(key, value))
            .collect::<Result<Vec<_>>>()?;
        let (encoded, first_encoded) = (
            keys::encode(1, &bound, &keys).into_array(),
            keys::encode(1, &bound[..1], &keys).into_array(),
        );
        let places = keys.iter().map(|key| {
            self.ty.position(&key.name).ok_or_else(|| {
                Diagnostic::invalid(format!("the key `{}` is not a column", key.name))
            })
        });
        let places = places.collect::<Result<Vec<_>>>()?;
        // Bounds leave out the NULLs, which in descending order come last.
        let has_last = *first.ty.required() != Type::Yson
            && (first.direction == Direction::Ascending
                || !self.ty.columns[places[0]].ty.is_nullable());
        let mut count = 0;
        for job in self.table.clone().scan(&places)? {
            interrupt::check()?;
            let piece = job?()?;
            let is_passed = piece
                .bounds(0)
                .filter(|_| has_last)
                .is_some_and(|(low, high)| {
                    let ends =
                        keys::encode(2, &[Column::from_values(&first.ty, [&low, &high])], &keys);
                    ends.iter().all(|end| end < first_encoded.value(0))
                });
            let mut before = piece.rows();
            if !is_passed {
                let columns = keys
                    .iter()
                    .enumerate()
                    .map(|(at, key)| Ok(key.comparable(piece.column(at, None)?)));
                let rows = keys::encode(piece.rows(), &columns.collect::<Result<Vec<_>>>()?, &keys);
                before = rows
                    .iter()
                    .take_while(|&row| {
                        row < encoded.value(0) || (takes_equal && row == encoded.value(0))
                    })
                    .count();
            }
            count += before as u64;
            if before < piece.rows() {
                break;
            }
        }
        Ok(count)
    }
}

impl Part {
    /// How many pieces end at or before a row, and where the next one starts.
    fn skipped_before(&self, row: u64, columns: &[usize]) -> Result<(usize, u64)> {
        if row <= self.rows.start {
            return Ok((0, self.rows.start));
        }
        let measure = || {
            let length =
                |job: Result<Job>| job.map(|job| Box::new(|| Ok(job()?.rows() as u64)) as Task<_>);
            let (tasks, mut lengths) = (self.table.clone().scan(columns)?.map(length), Vec::new());
            workers::run_in_order(tasks, self.table.estimated_rows(), |length| {
                lengths.push(length);
                Ok(ControlFlow::Continue(()))
            })?;
            Ok(lengths)
        };
        let (mut pieces, mut first) = (0, self.rows.start);
        for length in self
            .lengths
            .get_or_init(measure)
            .as_ref()
            .map_err(Clone::clone)?
        {
            if first + length > row {
                break;
            }
            (pieces, first) = (pieces + 1, first + length);
        }
        Ok((pieces, first))
    }
}

fn key_value(key: &Key, value: &Node) -> Result<Column> {
    let column = yson::read_values(&key.ty, [&value.to_yson(Style::Text)[..]]);
    let column = column.map_err(|error| {
        Diagnostic::invalid(error.problem).context(format_args!("the key `{}`", key.name))
    })?;
    Ok(key.comparable(column))
}
