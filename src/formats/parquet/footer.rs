//! Reads a file's footer, and decodes the column chunks that it describes.

use std::io::Cursor;
use std::ops::Range;

use polars_arrow::datatypes::{ArrowDataType as Arrow, ArrowSchema, Field, Metadata};
use polars_buffer::Buffer;
use polars_parquet::parquet::metadata::{ColumnChunkMetadata, FileMetadata};
use polars_parquet::parquet::read::{BasicDecompressor, PageReader, deserialize_metadata};
use polars_parquet::parquet::schema::types::PhysicalType;
use polars_parquet::read::schema::read_schema_from_metadata;
use polars_parquet::read::{Filter, column_iter_to_arrays};

use super::{CHECKSUMS_KEY, MAGIC, Seal, checksum, plain, schema, thrift};
use crate::columns::Column;
use crate::formats::columnar::{self, Contents, damaged, decoding};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

const ARROW_SCHEMA_KEY: &str = "ARROW:schema";
/// The most values in a column chunk. Decoders make room for all that a footer promises.
const MOST_VALUES: i64 = i32::MAX as i64;

pub struct Footer {
    pub metadata: FileMetadata,
    pub fields: Vec<Field>,
    /// Which of a row group's chunks each field has.
    leaves: Vec<Range<usize>>,
    /// Those of a sealed file's chunks.
    checksums: Option<Vec<u32>>,
}

impl Footer {
    pub fn read(contents: &Contents, seal: Option<&Seal>) -> Result<Self> {
        if let Some(Seal { bytes, .. }) = seal.filter(|seal| seal.bytes != contents.size()) {
            return Err(damaged(format!(
                "it has {} bytes instead of {bytes}",
                contents.size()
            )));
        }
        let bytes = footer_bytes(contents)?;
        if seal.is_some_and(|seal| seal.footer_checksum != checksum(&bytes)) {
            return Err(damaged("its footer does not match its checksum"));
        }
        let metadata = decoding(|| deserialize_metadata(bytes.clone())).or_else(|error| {
            let mut bytes = bytes.to_vec();
            thrift::hide_unknown_types(&mut bytes).ok_or(error)?;
            decoding(|| deserialize_metadata(bytes.into()))
        })?;
        check_counts(&metadata, seal)?;

        let original = original_schema(&metadata).unwrap_or_default();
        let mut original: Vec<_> = original
            .iter_values()
            .flat_map(|f| columnar::leaves(&f.dtype))
            .collect();
        if original.len() != metadata.schema().columns().len() {
            original.clear();
        }
        let mut original = original.into_iter();
        let nodes = metadata.schema().fields().iter();
        let fields: Vec<_> = nodes
            .map(|node| schema::to_field(node, &mut original))
            .collect();
        let leaves = fields.iter().scan(0, |end, field| {
            let start = *end;
            *end += columnar::leaves(&field.dtype).len();
            Some(start..*end)
        });
        let checksums = seal.map(|_| {
            let json = value_of(&metadata, CHECKSUMS_KEY).unwrap_or_default();
            serde_json::from_str(json).unwrap_or_default()
        });
        Ok(Self {
            leaves: leaves.collect(),
            metadata,
            fields,
            checksums,
        })
    }

    pub fn chunks(&self, group: usize, field: usize) -> &[ColumnChunkMetadata] {
        &self.metadata.row_groups[group].parquet_columns()[self.leaves[field].clone()]
    }

    /// Checks every column chunk against its checksum.
    pub fn verify(&self, contents: &Contents) -> Result<()> {
        let groups = self.metadata.row_groups.iter();
        let mut chunks = groups.flat_map(|group| group.parquet_columns()).enumerate();
        chunks.try_for_each(|(number, chunk)| self.checked_bytes(contents, number, chunk).map(drop))
    }

    fn checked_bytes(
        &self,
        contents: &Contents,
        number: usize,
        chunk: &ColumnChunkMetadata,
    ) -> Result<Buffer<u8>> {
        let bytes = contents.read(byte_range(chunk))?;
        match &self.checksums {
            Some(all) if all.get(number) != Some(&checksum(&bytes)) => {
                Err(damaged("its values do not match their checksum"))
            }
            _ => Ok(bytes),
        }
    }

    /// Decodes the rows of a field that pass the filter.
    pub fn decode(
        &self,
        contents: &Contents,
        (group, field): (usize, usize),
        ty: &Type,
        filter: Option<Filter>,
    ) -> Result<Column> {
        let all = self.metadata.row_groups[group].num_rows();
        let rows = filter.as_ref().map_or(all, |filter| filter.num_rows(all));
        if rows == 0 {
            return Ok(Column::empty(ty));
        }
        if let Some(strings) = self.plain_strings(contents, (group, field), filter.as_ref())? {
            return columnar::import(strings.array(), ty);
        }
        let (mut pages, mut types) = (Vec::new(), Vec::new());
        for (leaf, chunk) in self.chunks(group, field).iter().enumerate() {
            pages.push(self.pages(contents, (group, field), leaf)?);
            let mut leaf = chunk.descriptor().descriptor.primitive_type.clone();
            // Polars would lose either the nanoseconds or the far dates. The pages look alike.
            if leaf.physical_type == PhysicalType::Int96 {
                leaf.physical_type = PhysicalType::FixedLenByteArray(12);
            }
            types.push(leaf);
        }
        let field = self.fields[field].clone();
        let (arrays, _) =
            decoding(|| column_iter_to_arrays(pages, types.iter().collect(), field, filter))?;
        if arrays.iter().map(|array| array.len()).sum::<usize>() != rows {
            return Err(damaged("it has another number of rows than it states"));
        }
        let columns = arrays.iter().map(|array| columnar::import(&**array, ty));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        Ok(if columns.len() == 1 {
            columns.remove(0)
        } else {
            Column::concat(&columns)
        })
    }

    fn pages(
        &self,
        contents: &Contents,
        (group, field): (usize, usize),
        leaf: usize,
    ) -> Result<BasicDecompressor> {
        let number =
            group * self.metadata.schema().columns().len() + self.leaves[field].start + leaf;
        let chunk = &self.chunks(group, field)[leaf];
        let bytes = self.checked_bytes(contents, number, chunk)?;
        let reader = PageReader::new(Cursor::new(bytes), chunk, Vec::new(), i32::MAX as usize);
        Ok(BasicDecompressor::new(reader, Vec::new()))
    }

    /// A field's strings, where most of them are wanted and they can stay in their pages.
    fn plain_strings(
        &self,
        contents: &Contents,
        (group, field): (usize, usize),
        filter: Option<&Filter>,
    ) -> Result<Option<Column>> {
        let rows = self.metadata.row_groups[group].num_rows();
        let keep = match filter {
            None => None,
            Some(Filter::Mask(keep)) if 2 * keep.set_bits() > rows => Some(keep),
            Some(_) => return Ok(None),
        };
        let is_suited = |chunk: &ColumnChunkMetadata| {
            chunk.physical_type() == PhysicalType::ByteArray
                && chunk
                    .dictionary_page_offset()
                    .is_none_or(|offset| offset == 0)
                && self.is_without_nulls(chunk)
        };
        if self.fields[field].dtype != Arrow::BinaryView
            || !self.chunks(group, field).iter().all(is_suited)
        {
            return Ok(None);
        }
        let pages = self.pages(contents, (group, field), 0)?;
        let strings = decoding(|| Ok::<_, Diagnostic>(plain::strings(pages)))?
            .filter(|strings| strings.len() == rows);
        Ok(strings.map(|all| keep.map_or_else(|| all.clone(), |keep| all.filter(keep))))
    }
}

pub fn value_of<'a>(metadata: &'a FileMetadata, key: &str) -> Option<&'a str> {
    let mut pairs = metadata.key_value_metadata.iter().flatten();
    pairs.find(|pair| pair.key == key)?.value.as_deref()
}

/// The footer, with the length and the magic number that follow it.
pub fn footer_bytes(contents: &Contents) -> Result<Buffer<u8>> {
    let size = contents.size();
    let end = contents.read(size.saturating_sub(8)..size)?;
    let length = match end.split_first_chunk() {
        Some((length, magic)) if magic == MAGIC => u64::from(u32::from_le_bytes(*length)) + 8,
        Some((_, b"PARE")) => return Err(Diagnostic::unsupported("encrypted Parquet")),
        _ if contents.read(0..size.min(4))?[..] == *MAGIC => {
            return Err(damaged("it is cut short"));
        }
        _ => bail!("this is not a Parquet file"),
    };
    let start = size.checked_sub(length);
    let start = start.ok_or_else(|| damaged("its footer is longer than itself"))?;
    Ok(match contents.read(start..size)? {
        // A slice would keep the whole file mapped.
        footer if footer.is_sliced() => Vec::from(&footer[..]).into(),
        footer => footer,
    })
}

fn byte_range(chunk: &ColumnChunkMetadata) -> Range<u64> {
    // Some writers give zero for a dictionary that is not there.
    let start = chunk.dictionary_page_offset().filter(|&offset| offset > 0);
    let start = start.unwrap_or(chunk.data_page_offset()) as u64;
    start..start.saturating_add(chunk.compressed_size() as u64)
}

fn check_counts(metadata: &FileMetadata, seal: Option<&Seal>) -> Result<()> {
    let groups = &metadata.row_groups;
    let agrees = groups.iter().all(|group| {
        let rows = group.num_rows() as i64;
        group.parquet_columns().iter().all(|chunk| {
            match chunk.descriptor().descriptor.max_rep_level {
                0 => chunk.num_values() == rows,
                _ => (rows..=MOST_VALUES).contains(&chunk.num_values()),
            }
        })
    });
    let rows = groups
        .iter()
        .map(|group| group.num_rows())
        .fold(0, usize::saturating_add);
    let is_as_sealed =
        seal.is_none_or(|seal| (seal.rows, seal.row_groups) == (rows as u64, groups.len()));
    if !agrees || !is_as_sealed || rows != metadata.num_rows {
        return Err(damaged("its counts of rows disagree"));
    }
    if metadata.max_row_group_height as i64 > MOST_VALUES {
        return Err(Diagnostic::unsupported(format!(
            "a row group of over {MOST_VALUES} rows"
        )));
    }
    Ok(())
}

/// The Arrow schema that the file was written from, if it could tell more than Parquet's own.
fn original_schema(metadata: &FileMetadata) -> Option<ArrowSchema> {
    let mut leaves = metadata.schema().columns().iter();
    leaves.find(|leaf| schema::leaf_type(&leaf.descriptor.primitive_type) == Arrow::Int64)?;
    let encoded = value_of(metadata, ARROW_SCHEMA_KEY)?;
    let mut pairs = Metadata::from([(ARROW_SCHEMA_KEY.into(), encoded.into())]);
    decoding(|| read_schema_from_metadata(&mut pairs)).ok()?
}
