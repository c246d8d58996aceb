//! An Arrow file as a table.

use std::io::Cursor;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use polars_arrow::io::ipc::read::{self as ipc, Dictionaries, FileMetadata};
use polars_buffer::Buffer;

use super::messages;
use crate::columns::{Batch, Bitmap, Column};
use crate::formats::columnar::{self, Contents, Described, HINT_KEY, decoding};
use crate::formats::location::Stamp;
use crate::formats::{Job, Jobs, Location, PIECE_ROWS, Piece, ReadOptions, Table};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, interrupt};

struct ArrowTable {
    location: Location,
    stamp: Stamp,
    records: Records,
    described: Described,
}

/// A file's record batches.
struct Records {
    index: FileMetadata,
    dictionaries: Dictionaries,
    rows: Vec<usize>,
}

struct Scan {
    table: Arc<ArrowTable>,
    wanted: Vec<usize>,
    bytes: OnceLock<Result<Buffer<u8>>>,
}

/// Consecutive record batches.
struct Run(Arc<Scan>, Range<usize>);

pub fn open(location: &Location, options: &ReadOptions) -> Result<Arc<dyn Table>> {
    let (file, stamp) = location.open()?;
    let named = |error: Diagnostic| error.context(location.path().display());
    let bytes = whole(file, stamp, location).map_err(named)?;
    let records = Records::read(&bytes).map_err(named)?;
    let described = records.describe(&bytes, &options.declared);
    interrupt::check()?;
    let location = location.clone();
    Ok(Arc::new(ArrowTable {
        location,
        stamp,
        records,
        described,
    }))
}

/// The columns and all rows of a stream that is in memory.
pub fn read_stream(bytes: &[u8]) -> Result<(Vec<Member>, Batch)> {
    let records = Records::read(bytes)?;
    let described = records.describe(bytes, &[]);
    let column = |(field, Member { ty, .. }): (usize, &Member)| {
        described.check_readable(field)?;
        let parts = (0..records.rows.len()).map(|batch| records.decode(bytes, batch, field, ty));
        Ok(Column::concat(
            &parts
                .chain([Ok(Column::empty(ty))])
                .collect::<Result<Vec<_>>>()?,
        ))
    };
    let columns = described
        .columns
        .iter()
        .enumerate()
        .map(column)
        .collect::<Result<_>>()?;
    Ok((
        described.columns.clone(),
        Batch {
            rows: records.rows.iter().sum(),
            columns,
        },
    ))
}

fn whole(file: std::fs::File, stamp: Stamp, location: &Location) -> Result<Buffer<u8>> {
    Contents::new(file, stamp.size, location.path())?.read(0..stamp.size)
}

impl Records {
    fn read(bytes: &[u8]) -> Result<Self> {
        let ((index, rows), input) = (messages::index(bytes)?, &mut Cursor::new(bytes));
        let dictionaries = decoding(|| {
            ipc::read_file_dictionaries(input, &index, &mut Vec::new(), Default::default())
        })?;
        Ok(Self {
            index,
            dictionaries,
            rows,
        })
    }

    fn describe(&self, bytes: &[u8], declared: &[Member]) -> Described {
        let is_narrow = |field, ty: &Type| {
            let decodes = |batch| self.decode(bytes, batch, field, ty).is_ok();
            (0..self.rows.len()).all(|batch| interrupt::check().is_ok() && decodes(batch))
        };
        let fields: Vec<_> = self.index.schema.iter_values().cloned().collect();
        let metadata = self.index.custom_schema_metadata.as_ref();
        let hint = metadata.and_then(|pairs| Some(pairs.get(HINT_KEY)?.as_str()));
        columnar::describe(&fields, hint, declared, is_narrow)
    }

    fn decode(&self, bytes: &[u8], batch: usize, field: usize, ty: &Type) -> Result<Column> {
        let (index, dictionaries) = (&self.index, &self.dictionaries);
        let (input, message, data) = (&mut Cursor::new(bytes), &mut Vec::new(), &mut Vec::new());
        let (wanted, checked) = (Some(&[field][..]), Default::default());
        let decoded = decoding(|| {
            ipc::read_batch(
                input,
                dictionaries,
                index,
                wanted,
                None,
                batch,
                false,
                message,
                data,
                checked,
            )
        })?;
        columnar::import(&*decoded.arrays()[0], ty)
    }
}

impl Table for ArrowTable {
    fn columns(&self) -> &[Member] {
        &self.described.columns
    }

    fn estimated_rows(&self) -> u64 {
        self.records.rows.iter().map(|&rows| rows as u64).sum()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs> {
        let (mut runs, mut start, mut rows) = (Vec::new(), 0, 0);
        for (end, length) in (1..).zip(&self.records.rows) {
            rows += length;
            if rows >= PIECE_ROWS / 2 || end == self.records.rows.len() {
                runs.push(start..end);
                (start, rows) = (end, 0);
            }
        }
        let (table, wanted, bytes) = (self, columns.to_vec(), OnceLock::new());
        let scan = Arc::new(Scan {
            table,
            wanted,
            bytes,
        });
        Ok(Box::new(runs.into_iter().map(move |batches| {
            let piece: Box<dyn Piece> = Box::new(Run(scan.clone(), batches));
            Ok(Box::new(move || Ok(piece)) as Job)
        })))
    }
}

impl Piece for Run {
    fn rows(&self) -> usize {
        self.0.table.records.rows[self.1.clone()].iter().sum()
    }

    fn column(&self, column: usize, keep: Option<&Bitmap>) -> Result<Column> {
        let Scan {
            table,
            wanted,
            bytes,
        } = &*self.0;
        let (field, path) = (wanted[column], table.location.path().display());
        let read = || {
            whole(
                table.location.reopen(table.stamp)?,
                table.stamp,
                &table.location,
            )
            .map_err(|e| e.context(&path))
        };
        let bytes = bytes.get_or_init(read).as_ref().map_err(Clone::clone)?;
        let Member { name, ty } = &table.columns()[field];
        let named = |error: Diagnostic| error.context(format_args!("{path}, column `{name}`"));
        table.described.check_readable(field).map_err(named)?;
        let parts = self
            .1
            .clone()
            .map(|batch| table.records.decode(bytes, batch, field, ty));
        let column = Column::concat(&parts.collect::<Result<Vec<_>>>().map_err(named)?);
        Ok(keep.map_or_else(|| column.clone(), |keep| column.filter(keep)))
    }
}
