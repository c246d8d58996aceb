//! Writes rows as a Parquet file that states its YQL types and holds its checksums.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use polars_arrow::array::{Array, FixedSizeBinaryArray, PrimitiveArray};
use polars_arrow::datatypes::ArrowDataType as Arrow;
use polars_parquet::parquet::error::ParquetError;
use polars_parquet::parquet::schema::types::{PhysicalType, PrimitiveType};
use polars_parquet::parquet::write::{FileWriter, WriteOptions as FileOptions};
use polars_parquet::write::{
    self, CompressedPage, CompressionOptions, DynIter, DynStreamingIterator, Encoding, KeyValue,
    ParquetType, SchemaDescriptor, StatisticsOptions, ThriftFileMetadata, Version, WriteOptions,
    fallible_streaming_iterator,
};

use super::footer::footer_bytes;
use super::{CHECKSUMS_KEY, MAGIC, Seal, checksum, schema};
use crate::columns::{Batch, Column, downcast};
use crate::formats::columnar::{self, Contents, HINT_KEY, UUID, is_extension};
use crate::formats::new_file::NewFile;
use crate::formats::{Encoder, Regrouper, parallel};
use crate::types::{Member, Type};
use crate::{Diagnostic, Result, interrupt};

/// Fewer rows than this are not worth starting threads for.
const PARALLEL_ROWS: usize = 1 << 13;

/// How many of its first rows decide whether a column is worth a dictionary.
const SAMPLED_ROWS: usize = 1 << 13;

/// About what the footer of a small file takes.
const FOOTER_BYTES_PER_COLUMN: u64 = 160;

pub struct Writer {
    file: FileWriter<Watched>,
    progress: Arc<Mutex<Progress>>,
    columns: Vec<Target>,
    groups: Regrouper,
}

struct Target {
    member: Member,
    node: ParquetType,
    leaves: Vec<PrimitiveType>,
    /// Whether its strings so far are UTF-8, and so can be marked as text.
    is_text: bool,
}

/// A file that keeps its first error, since Polars passes on only a description.
struct Watched(BufWriter<NewFile>, Arc<Mutex<Progress>>);

#[derive(Default)]
struct Progress {
    bytes: u64,
    failure: Option<io::Error>,
}

impl Writer {
    pub fn create(path: &Path, columns: &[Member]) -> Result<Self> {
        let (mut targets, mut nodes) = (Vec::new(), Vec::new());
        for member in columns {
            let field = columnar::field_of(member, &Arrow::LargeUtf8);
            let node = schema::to_node(&field)?;
            let mut annotated = node.clone();
            schema::annotate(&mut annotated, &field);
            nodes.push(annotated);
            let leaves = write::to_parquet_leaves(node.clone());
            targets.push(Target {
                member: member.clone(),
                node,
                leaves,
                is_text: true,
            });
        }
        let (progress, file) = (Arc::default(), NewFile::create(path));
        let file = Watched(
            BufWriter::new(file.map_err(|e| Diagnostic::io(path, e))?),
            Arc::clone(&progress),
        );
        let options = FileOptions {
            write_statistics: false,
            version: Version::V1,
        };
        let (schema, author) = (
            SchemaDescriptor::new("schema".into(), nodes),
            concat!("yql version ", env!("CARGO_PKG_VERSION")),
        );
        Ok(Self {
            file: FileWriter::new(file, schema, options, Some(author.into())),
            progress,
            columns: targets,
            groups: Regrouper::default(),
        })
    }

    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        (self.groups.push(batch).iter()).try_for_each(|group| self.write_group(group))
    }

    /// Ends the file.
    pub fn seal(mut self) -> Result<Seal> {
        if let Some(group) = self.groups.take() {
            self.write_group(&group)?;
        }
        let size = self.file.end(None).map_err(|error| self.explain(error))?;
        let (out, mut metadata) = self.file.into_inner_and_metadata();
        let file = out
            .0
            .into_inner()
            .map_err(|error| failure(error.into_error()))?
            .into_file();

        // What is known only now goes into a new footer, in place of the one just written.
        let contents = Contents::Open(file.try_clone().map_err(failure)?, size);
        let start = size - footer_bytes(&contents)?.len() as u64;
        metadata.key_value_metadata = Some(key_values(&self.columns, &metadata, &contents)?);
        let is_binary = self.columns.iter().flat_map(|column| {
            let leaves = column.leaves.iter();
            leaves.map(|leaf| !column.is_text && leaf.physical_type == PhysicalType::ByteArray)
        });
        let leaves = metadata
            .schema
            .iter_mut()
            .filter(|node| node.type_.is_some());
        for (leaf, _) in leaves.zip(is_binary).filter(|(_, is_binary)| *is_binary) {
            (leaf.converted_type, leaf.logical_type) = (None, None);
        }
        let mut footer = Vec::new();
        write::write_metadata_sidecar(&mut footer, &metadata).map_err(Diagnostic::bug)?;
        let footer = &footer[MAGIC.len()..];
        let bytes = start + footer.len() as u64;
        (file
            .write_all_at(footer, start)
            .and_then(|()| file.set_len(bytes)))
        .map_err(failure)?;
        Ok(Seal {
            rows: metadata.num_rows as u64,
            row_groups: metadata.row_groups.len(),
            bytes,
            footer_checksum: checksum(footer),
        })
    }

    /// About how large the file would be if it ended here.
    pub fn bytes_so_far(&self) -> u64 {
        self.progress.lock().bytes + FOOTER_BYTES_PER_COLUMN * self.columns.len() as u64
    }

    /// Writes the rows as one row group. No rows from `push` may be waiting.
    pub fn write_group(&mut self, parts: &[Batch]) -> Result<()> {
        interrupt::check()?;
        let rows: usize = parts.iter().map(|part| part.rows).sum();
        let encode = |&(index, target): &(usize, &Target)| {
            let parts: Vec<_> = parts
                .iter()
                .map(|part| part.columns[index].clone())
                .collect();
            target.encode(&Column::concat(&parts))
        };
        let targets = Vec::from_iter(self.columns.iter().enumerate());
        let encoded = match rows < PARALLEL_ROWS {
            true => parallel::map_on(1, &targets, encode)?,
            false => parallel::map(&targets, encode)?,
        };
        for (target, (_, is_text)) in self.columns.iter_mut().zip(&encoded) {
            target.is_text &= is_text;
        }
        let chunks = encoded.iter().flat_map(|(chunks, _)| chunks).map(|pages| {
            let pages =
                fallible_streaming_iterator::convert(pages.iter().map(Ok::<_, ParquetError>));
            Ok(DynStreamingIterator::new(pages))
        });
        let written = self.file.write(rows as u64, DynIter::new(chunks));
        written.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: ParquetError) -> Diagnostic {
        self.progress
            .lock()
            .failure
            .take()
            .map_or_else(|| Diagnostic::bug(error), failure)
    }
}

impl Encoder for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.push(batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.seal().map(drop)
    }
}

impl Target {
    /// The pages of each leaf, and whether all strings are UTF-8.
    fn encode(&self, column: &Column) -> Result<(Vec<Vec<CompressedPage>>, bool)> {
        let options = WriteOptions {
            statistics: StatisticsOptions::default(),
            version: Version::V1,
            compression: CompressionOptions::Snappy,
            // Polars merges the statistics of several pages as if all numbers were signed.
            data_page_size: Some(usize::MAX),
        };
        let array = columnar::export(&self.member, column, &Arrow::BinaryView);
        let is_text = self.is_text && columnar::is_utf8(&*array);
        let sample = column.slice(0, column.len().min(SAMPLED_ROWS));
        let is_repetitive = column.array().dtype().is_nested() || {
            let mut distinct = crate::columns::KeySet::default();
            distinct.insert(std::slice::from_ref(&sample));
            2 * distinct.len() <= sample.len()
        };
        let compressed = |page| {
            let page = write::compress(page, Vec::new(), options.compression);
            page.map_err(|e| Diagnostic::invalid(format!("column `{}`: {e}", self.member.name)))
        };
        let (paths, mut arrays) = (write::to_nested(&*array, &self.node), Vec::new());
        write::to_leaves(&*array, &mut arrays);
        let leaves = arrays
            .into_iter()
            .zip(paths.map_err(Diagnostic::bug)?)
            .zip(&self.leaves);
        let chunks = leaves.map(|((mut array, path), leaf)| {
            let mut options = options;
            if is_extension(array.dtype(), UUID) {
                (array, options.statistics) = (as_decimals(&*array), StatisticsOptions::empty());
            }
            let pages = write::array_to_pages(
                &*array,
                leaf.clone(),
                &path,
                options,
                encoding(&*array, is_repetitive),
            );
            let pages = pages.map_err(Diagnostic::bug)?;
            pages
                .map(|page| compressed(page.map_err(Diagnostic::bug)?))
                .collect()
        });
        Ok((chunks.collect::<Result<_>>()?, is_text))
    }
}

/// Polars writes no bytes of a fixed length inside a list, but the longest decimals look the same.
fn as_decimals(uuids: &dyn Array) -> Box<dyn Array> {
    let (bytes, _) = downcast::<FixedSizeBinaryArray>(uuids).values().as_chunks();
    let numbers = bytes.iter().copied().map(i128::from_be_bytes).collect();
    PrimitiveArray::new(Arrow::Decimal(38, 0), numbers, uuids.validity().cloned()).boxed()
}

/// A dictionary of floats would merge -0.0 with 0.0.
fn encoding(leaf: &dyn Array, is_repetitive: bool) -> Encoding {
    match leaf.dtype() {
        Arrow::Boolean | Arrow::Float32 | Arrow::Float64 | Arrow::Decimal(..) => Encoding::Plain,
        _ if is_repetitive => Encoding::RleDictionary,
        _ => Encoding::Plain,
    }
}

fn key_values(
    targets: &[Target],
    metadata: &ThriftFileMetadata,
    contents: &Contents,
) -> Result<Vec<KeyValue>> {
    let chunks = metadata.row_groups.iter().flat_map(|group| &group.columns);
    let checksums = chunks
        .filter_map(|chunk| chunk.meta_data.as_ref())
        .map(|chunk| {
            let start = chunk
                .dictionary_page_offset
                .unwrap_or(chunk.data_page_offset) as u64;
            Ok(checksum(
                &contents.read(start..start + chunk.total_compressed_size as u64)?,
            ))
        });
    let checksums = serde_json::Value::from(checksums.collect::<Result<Vec<_>>>()?);
    let columns: Vec<_> = targets.iter().map(|target| target.member.clone()).collect();
    let mut pairs = vec![
        KeyValue::new(HINT_KEY.into(), columnar::to_hint(&columns)?),
        KeyValue::new(CHECKSUMS_KEY.into(), checksums.to_string()),
    ];
    // Parquet has no type for a duration, so readers look for that in an Arrow schema.
    let mut is_interval = |ty: &Type| matches!(ty, Type::Interval | Type::Interval64);
    if columns
        .iter()
        .any(|column| column.ty.contains(&mut is_interval))
    {
        let text = |target: &Target| {
            if target.is_text {
                Arrow::LargeUtf8
            } else {
                Arrow::LargeBinary
            }
        };
        let fields = targets
            .iter()
            .map(|target| columnar::field_of(&target.member, &text(target)));
        pairs.push(write::schema_to_metadata_key(&fields.collect()));
    }
    Ok(pairs)
}

fn failure(error: io::Error) -> Diagnostic {
    Diagnostic::io("cannot write the rows", error)
}

impl Write for Watched {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (written, progress) = (self.0.write(bytes), &mut *self.1.lock());
        let written = written.map_err(|error| progress.failure.insert(error).kind())?;
        progress.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
