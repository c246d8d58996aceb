//! Reads tables piece by piece, for one query or for several at once. Filters run first, and a
//! column that only one query needs is decoded only for the rows that pass.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use hashbrown::HashMap;
use polars_arrow::bitmap::MutableBitmap;

use super::reading::{Chunk, Reading};
use super::{Engine, Frame, bounds};
use crate::columns::{Batch, Bitmap, Column};
use crate::formats::Piece;
use crate::formats::workers::Task;
use crate::functions::convert_exactly;
use crate::plan::{Expr, Fingerprint, FingerprintMap, ScanColumn, Variable};
use crate::types::Value;
use crate::{Result, interrupt, with_stack};

/// One task for each piece of a chunk, which hands the piece to `work`.
pub fn tasks<'a, T: 'a>(
    engine: &Engine,
    chunk: &Chunk,
    readings: &[&Reading],
    work: impl Fn(Source) -> Result<T> + Send + Sync + 'a,
) -> Box<dyn Iterator<Item = Result<Task<'a, T>>> + Send + 'a> {
    let started = Origins::new(engine, chunk, readings).and_then(|origins| {
        let stored: Vec<_> = origins.stored.keys().copied().collect();
        Ok((Arc::new(origins), chunk.table.clone().scan(&stored)?))
    });
    let (origins, jobs) = match started {
        Ok(started) => started,
        Err(error) => return Box::new(std::iter::once(Err(error))),
    };
    engine
        .progress
        .tables
        .add(usize::from(chunk.first_row == 0));
    let is_numbered = (origins.columns.values()).any(|o| matches!(o, Origin::RecordIndex));
    let (shared, mut rows_before) = (Arc::new((origins, work)), chunk.first_row);
    Box::new(jobs.map(move |job| {
        interrupt::check()?;
        let (mut job, first_row, shared) = (job?, rows_before, shared.clone());
        if is_numbered {
            // A piece's length is known only once it is read, so those are read in turn.
            let piece = job()?;
            rows_before += piece.rows() as u64;
            job = Box::new(|| Ok(piece));
        }
        Ok(Box::new(move || {
            let (piece, (origins, work)) = (job()?, &*shared);
            origins.engine.progress.rows.add(piece.rows());
            work(Source::new(piece, origins.clone(), first_row))
        }) as Task<_>)
    }))
}

/// Where the columns of some readings come from, in one chunk.
struct Origins {
    engine: Engine,
    chunk: Chunk,
    columns: FingerprintMap<Origin>,
    /// The table's columns that a piece has, each with the number of readings that use it.
    stored: indexmap::IndexMap<usize, usize>,
}

enum Origin {
    /// The position in a piece, and the conversion where the stored type is not the scan's.
    Stored(usize, Option<(Variable, Expr)>),
    Constant(Column),
    RecordIndex,
}

impl Origins {
    fn new(engine: &Engine, chunk: &Chunk, readings: &[&Reading]) -> Result<Self> {
        let members = chunk.table.columns();
        let by_name: HashMap<_, usize> = members.iter().map(|m| &m.name).zip(0..).collect();
        let (mut columns, mut stored) = (FingerprintMap::new(), indexmap::IndexMap::new());
        for (variable, column) in readings.iter().flat_map(|r| r.columns.values()) {
            let ty = variable.ty();
            let origin = match column {
                ScanColumn::Path => {
                    Origin::Constant(Column::from_values(ty, [&Value::from(&*chunk.path)]))
                }
                ScanColumn::RecordIndex => Origin::RecordIndex,
                ScanColumn::Stored(name) => match by_name.get(name) {
                    None => Origin::Constant(Column::nulls(ty, 1)),
                    Some(&index) => {
                        let users = stored.entry(index);
                        let position = users.index();
                        *users.or_insert(0) += 1;
                        Origin::Stored(position, conversion(&members[index].ty, variable)?)
                    }
                },
            };
            columns.insert(variable.id(), origin);
        }
        Ok(Self {
            engine: engine.clone(),
            chunk: chunk.clone(),
            columns,
            stored,
        })
    }
}

fn conversion(stored: &crate::types::Type, wanted: &Variable) -> Result<Option<(Variable, Expr)>> {
    if stored == wanted.ty() {
        return Ok(None);
    }
    let own = Variable::new(stored.clone());
    let converted = convert_exactly(&own.expr(), wanted.ty())?;
    Ok((converted.underlying_variable().is_none()).then_some((own, converted)))
}

/// One piece, and what has been worked out for all its rows so far.
pub struct Source {
    piece: Box<dyn Piece>,
    origins: Arc<Origins>,
    first_row: u64,
    whole: Frame<'static>,
    /// The columns that several readings use.
    decoded: Vec<OnceCell<Column>>,
    is_counted: Cell<bool>,
}

/// The rows of a piece that have passed a reading's filters so far.
#[derive(Clone, Copy)]
struct Passed<'a> {
    frame: &'a Frame<'a>,
    keep: Option<&'a Bitmap>,
}

/// A piece that has been read once, without the values that took.
pub struct SetAside(Box<dyn Piece>, Arc<Origins>, u64);

impl SetAside {
    pub fn resume(self) -> Source {
        let source = Source::new(self.0, self.1, self.2);
        source.is_counted.set(true);
        source
    }
}

impl Source {
    fn new(piece: Box<dyn Piece>, origins: Arc<Origins>, first_row: u64) -> Self {
        let (rows, columns) = (piece.rows(), Vec::new());
        Self {
            whole: Frame::new(&[], &Batch { rows, columns }),
            decoded: vec![OnceCell::new(); origins.stored.len()],
            is_counted: Cell::new(false),
            piece,
            origins,
            first_row,
        }
    }

    pub fn set_aside(self) -> SetAside {
        SetAside(self.piece, self.origins, self.first_row)
    }

    pub fn rows(&self) -> usize {
        self.piece.rows()
    }

    pub fn bounds(&self, column: Fingerprint) -> Option<(Value, Value)> {
        match self.origins.columns.get(&column)? {
            Origin::Stored(position, None) => self.piece.bounds(*position),
            _ => None,
        }
    }

    pub fn count_as_read(&self) {
        if !self.is_counted.replace(true) {
            self.origins.engine.count_rows_read(self.piece.rows());
        }
    }

    /// The rows that a reading takes from the piece, if there are any.
    pub fn read(&self, reading: &Reading) -> Result<Option<Batch>> {
        let bounds = |column| self.bounds(column);
        let rules_out = |filter| bounds::rule_out(filter, &bounds);
        if self.piece.rows() == 0 || reading.filters.iter().any(rules_out) {
            return Ok(None);
        }
        self.count_as_read();
        let (frame, keep) = (&self.whole, None);
        self.filter(reading, &reading.filters, Passed { frame, keep })
    }

    /// Applies at once as many filters as the first one's columns allow, and then the rest.
    fn filter(
        &self,
        reading: &Reading,
        filters: &[Expr],
        rows: Passed<'_>,
    ) -> Result<Option<Batch>> {
        let Some(first) = filters.first() else {
            for column in &reading.outputs {
                self.load(reading, column.id(), rows)?;
            }
            return reading.finish(rows.frame).map(Some);
        };
        for &column in first.variables() {
            self.load(reading, column, rows)?;
        }
        let is_ready = |filter: &&Expr| filter.variables().iter().all(|&id| rows.frame.has(id));
        let (ready, rest) = filters.split_at(filters.iter().take_while(is_ready).count());
        let passing = rows.frame.passing(ready)?;
        if passing.set_bits() == 0 {
            return Ok(None);
        }
        if passing.unset_bits() == 0 {
            return with_stack(|| self.filter(reading, rest, rows));
        }
        let frame = &rows.frame.narrowed(&passing);
        let keep = (rows.keep).map_or_else(|| passing.clone(), |keep| narrow(keep, &passing));
        let keep = Some(&keep);
        with_stack(|| self.filter(reading, rest, Passed { frame, keep }))
    }

    /// Makes a column's values known for the rows.
    fn load(&self, reading: &Reading, id: Fingerprint, rows: Passed<'_>) -> Result<()> {
        if rows.frame.has(id) {
            return Ok(());
        }
        let (variable, _) = &reading.columns[&id];
        let kept = |all: Column| {
            rows.keep
                .map_or_else(|| all.clone(), |keep| all.filter(keep))
        };
        let column = match &self.origins.columns[&id] {
            Origin::Constant(value) => value.expand(rows.frame.rows()),
            Origin::RecordIndex => {
                let numbers = (1..=self.piece.rows() as u64).map(|n| self.first_row + n);
                kept(Column::from_vec(numbers.collect()))
            }
            &Origin::Stored(position, ref conversion) => {
                let stored = match self.origins.stored[position] {
                    1 => self.piece.column(position, rows.keep)?,
                    _ => kept(self.decoded_once(position)?),
                };
                match conversion {
                    Some(conversion) => self.convert(position, stored, conversion)?,
                    None => stored,
                }
            }
        };
        rows.frame.bind(std::slice::from_ref(variable), &[column]);
        Ok(())
    }

    fn decoded_once(&self, position: usize) -> Result<Column> {
        if let Some(column) = self.decoded[position].get() {
            return Ok(column.clone());
        }
        let column = self.piece.column(position, None)?;
        Ok(self.decoded[position].get_or_init(|| column).clone())
    }

    fn convert(
        &self,
        position: usize,
        stored: Column,
        (own, converted): &(Variable, Expr),
    ) -> Result<Column> {
        let (rows, columns) = (stored.len(), vec![stored]);
        let frame = Frame::new(std::slice::from_ref(own), &Batch { rows, columns });
        frame.column(converted).map_err(|error| {
            let Chunk { table, path, .. } = &self.origins.chunk;
            let name = &table.columns()[self.origins.stored.keys()[position]].name;
            error.context(format_args!("column `{name}` of `{path}`"))
        })
    }
}

/// Keeps, of the rows set in `keep`, those whose turn in `passing` is set.
fn narrow(keep: &Bitmap, passing: &Bitmap) -> Bitmap {
    let kept = crate::columns::set_rows(keep);
    let mut narrowed = MutableBitmap::from_len_zeroed(keep.len());
    passing
        .true_idx_iter()
        .for_each(|turn| narrowed.set(kept[turn] as usize, true));
    narrowed.into()
}
