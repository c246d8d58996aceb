//! An Arrow file as a table.

use std::io::Cursor;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use polars_arrow::array::Array;
use polars_arrow::datatypes::{ArrowDataType, ArrowSchema, Metadata};
use polars_arrow::io::ipc::read::{self as ipc, Dictionaries, FileMetadata, StreamState};
use polars_buffer::Buffer;

use crate::columns::{Bitmap, Column};
use crate::formats::columnar::{self, Contents, Described, HINT_KEY, damaged, decoding};
use crate::formats::location::Stamp;
use crate::formats::{Job, Jobs, Location, PIECE_ROWS, Piece, ReadOptions, Table};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, bail, interrupt};

const FILE_MAGIC: &[u8] = b"ARROW1";
const STREAM_MAGIC: &[u8] = &[0xFF; 4];

struct ArrowTable {
    location: Location,
    stamp: Stamp,
    records: Records,
    described: Described,
}

/// A file's record batches.
struct Records {
    schema: ArrowSchema,
    metadata: Metadata,
    rows: Vec<usize>,
    body: Body,
}

enum Body {
    File(Box<FileMetadata>, Dictionaries),
    /// A stream has no index, so it is held in memory.
    Stream(Vec<Vec<Box<dyn Array>>>),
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
    let bytes = whole(file, stamp).map_err(named)?;
    let records = Records::read(&bytes).map_err(named)?;
    let is_narrow = |field, ty: &Type| {
        let decodes = |batch| records.decode(&bytes, batch, field, ty).is_ok();
        (0..records.rows.len()).all(|batch| interrupt::check().is_ok() && decodes(batch))
    };
    let fields: Vec<_> = records.schema.iter_values().cloned().collect();
    let hint = records.metadata.get(HINT_KEY).map(|hint| hint.as_str());
    let described = columnar::describe(&fields, hint, &options.declared, is_narrow);
    interrupt::check()?;
    let location = location.clone();
    Ok(Arc::new(ArrowTable {
        location,
        stamp,
        records,
        described,
    }))
}

fn whole(file: std::fs::File, stamp: Stamp) -> Result<Buffer<u8>> {
    Contents::new(file, stamp.size)?.read(0..stamp.size)
}

impl Records {
    fn read(bytes: &[u8]) -> Result<Self> {
        match bytes {
            _ if bytes.starts_with(STREAM_MAGIC) => Self::read_stream(bytes),
            _ if !bytes.starts_with(FILE_MAGIC) => bail!("this is not an Arrow file"),
            _ if !bytes.ends_with(FILE_MAGIC) => Err(damaged("it is cut short")),
            _ => Self::read_index(bytes),
        }
    }

    fn read_index(bytes: &[u8]) -> Result<Self> {
        let input = &mut Cursor::new(bytes);
        let index = decoding(|| ipc::read_file_metadata(input))?;
        if index.schema.len() != index.ipc_schema.fields.len() {
            return Err(Diagnostic::unsupported(
                "an Arrow file with two columns of one name",
            ));
        }
        let mut leaves = index
            .schema
            .iter_values()
            .flat_map(|f| columnar::leaves(&f.dtype));
        // Polars cannot even skip one.
        if leaves.any(|leaf| matches!(leaf, ArrowDataType::Union(union) if union.mode.is_sparse()))
        {
            return Err(Diagnostic::unsupported("an Arrow file with a sparse union"));
        }
        drop(leaves);
        let dictionaries = decoding(|| {
            ipc::read_file_dictionaries(input, &index, &mut Vec::new(), Default::default())
        })?;
        let rows = index.blocks.chunks(1).map(|block| {
            let rows = decoding(|| ipc::get_row_count_from_blocks(input, block))?;
            let rows = i32::try_from(rows)
                .ok()
                .and_then(|rows| usize::try_from(rows).ok());
            rows.ok_or_else(|| damaged("a record batch has an impossible length"))
        });
        Ok(Self {
            rows: rows.collect::<Result<_>>()?,
            schema: (*index.schema).clone(),
            metadata: index
                .custom_schema_metadata
                .as_deref()
                .cloned()
                .unwrap_or_default(),
            body: Body::File(index.into(), dictionaries),
        })
    }

    fn read_stream(bytes: &[u8]) -> Result<Self> {
        let mut input = Cursor::new(bytes);
        let head = decoding(|| ipc::read_stream_metadata(&mut input))?;
        let (schema, metadata) = (head.schema.clone(), head.custom_schema_metadata.clone());
        let mut reader = ipc::StreamReader::new(input, head, None);
        let (mut rows, mut batches) = (Vec::new(), Vec::new());
        while let Some(StreamState::Some(batch)) = decoding(|| reader.next().transpose())? {
            interrupt::check()?;
            rows.push(batch.len());
            batches.push(batch.into_arrays());
        }
        let (metadata, body) = (metadata.unwrap_or_default(), Body::Stream(batches));
        Ok(Self {
            schema,
            metadata,
            rows,
            body,
        })
    }

    fn decode(&self, bytes: &[u8], batch: usize, field: usize, ty: &Type) -> Result<Column> {
        let (index, dictionaries) = match &self.body {
            Body::Stream(batches) => return columnar::import(&*batches[batch][field], ty),
            Body::File(index, dictionaries) => (index, dictionaries),
        };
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
            whole(table.location.reopen(table.stamp)?, table.stamp).map_err(|e| e.context(&path))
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
