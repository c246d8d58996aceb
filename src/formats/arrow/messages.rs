//! Finds the messages of an Arrow file or stream, and checks the sizes that they state, since
//! Polars makes room for whatever it is told.

use std::io::Cursor;

use polars_arrow::datatypes::ArrowDataType;
use polars_arrow::io::ipc::read::{self as ipc, FileMetadata};
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{Block, MessageHeaderRef, MessageRef, RecordBatchRef};

use crate::formats::columnar::{self, damaged, decoding};
use crate::{Diagnostic, Result, bail};

const FILE_MAGIC: &[u8] = b"ARROW1";
const MESSAGE_MARK: &[u8] = &[0xFF; 4];
/// No codec shrinks data more than this.
const BEST_RATIO: usize = 1 << 16;
/// So many values may take no room at all, as those of the null type do.
const FREE_VALUES: usize = 1 << 26;

/// Where the messages are, and the number of rows in each record batch.
pub fn index(bytes: &[u8]) -> Result<(FileMetadata, Vec<usize>)> {
    let index = match bytes {
        _ if bytes.starts_with(MESSAGE_MARK) => index_stream(bytes)?,
        _ if !bytes.starts_with(FILE_MAGIC) => bail!("this is not an Arrow file"),
        _ if !bytes.ends_with(FILE_MAGIC) => return Err(damaged("it is cut short")),
        _ => decoding(|| ipc::read_file_metadata(&mut Cursor::new(bytes)))?,
    };
    if index.schema.len() != index.ipc_schema.fields.len() {
        return Err(Diagnostic::unsupported(
            "an Arrow file with two columns of one name",
        ));
    }
    // Polars cannot even skip one.
    let is_sparse = |leaf: &ArrowDataType| matches!(leaf, ArrowDataType::Union(union) if union.mode.is_sparse());
    if (index.schema.iter_values())
        .any(|field| columnar::leaves(&field.dtype).into_iter().any(is_sparse))
    {
        return Err(Diagnostic::unsupported("an Arrow file with a sparse union"));
    }
    let rows =
        |block| checked_rows(bytes, block).ok_or_else(|| damaged("it states impossible sizes"));
    (index.dictionaries.iter().flatten()).try_for_each(|block| rows(block).map(drop))?;
    let rows = index.blocks.iter().map(rows).collect::<Result<_>>()?;
    Ok((index, rows))
}

/// Makes the index that a stream lacks.
fn index_stream(bytes: &[u8]) -> Result<FileMetadata> {
    let mut input = Cursor::new(bytes);
    let head = decoding(|| ipc::read_stream_metadata(&mut input))?;
    let (mut offset, mut blocks, mut dictionaries) =
        (input.position() as usize, Vec::new(), Vec::new());
    while !matches!(bytes[offset..], [] | [0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0]) {
        let next = || {
            let (message, length) = message_at(bytes, offset)?;
            let body_length = message.body_length().ok()?;
            let end = (offset + length).checked_add(body_length.try_into().ok()?)?;
            let block = Block {
                offset: offset as i64,
                meta_data_length: length.try_into().ok()?,
                body_length,
            };
            (end <= bytes.len()).then_some((message.header().ok()??, block, end))
        };
        let (header, block, end) = next().ok_or_else(|| damaged("it is cut short"))?;
        match header {
            MessageHeaderRef::DictionaryBatch(_) if blocks.is_empty() => dictionaries.push(block),
            MessageHeaderRef::DictionaryBatch(_) => {
                return Err(Diagnostic::unsupported(
                    "an Arrow stream whose dictionaries change",
                ));
            }
            _ => blocks.push(block),
        }
        offset = end;
    }
    Ok(FileMetadata {
        schema: head.schema.into(),
        custom_schema_metadata: head.custom_schema_metadata.map(Into::into),
        custom_metadata: None,
        ipc_schema: head.ipc_schema,
        blocks,
        dictionaries: Some(dictionaries),
        size: bytes.len() as u64,
    })
}

/// How long the first stream in the bytes is, once its end marker has come. Bytes that are no
/// stream count whole, so that reading them reports that.
pub fn stream_length(bytes: &[u8]) -> Option<usize> {
    let mut offset = 0;
    loop {
        let head: &[u8; 8] = bytes.get(offset..)?.first_chunk()?;
        match head.strip_prefix(MESSAGE_MARK) {
            Some([0, 0, 0, 0]) => return Some(offset + 8),
            Some(_) => {}
            None => return Some(bytes.len()),
        }
        let (message, length) = message_at(bytes, offset)?;
        offset = (offset + length).checked_add(message.body_length().ok()?.try_into().ok()?)?;
    }
}

/// A message, and the distance to its body.
fn message_at(bytes: &[u8], offset: usize) -> Option<(MessageRef<'_>, usize)> {
    let all = bytes.get(offset..)?;
    let (length, rest) = all
        .strip_prefix(MESSAGE_MARK)
        .unwrap_or(all)
        .split_first_chunk()?;
    let (message, body) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    Some((
        MessageRef::read_as_root(message).ok()?,
        all.len() - body.len(),
    ))
}

fn checked_rows(bytes: &[u8], block: &Block) -> Option<usize> {
    let offset = block.offset.try_into().ok()?;
    let (message, _) = message_at(bytes, offset)?;
    let body = bytes[offset..].get(block.meta_data_length.try_into().ok()?..)?;
    let batch = match message.header().ok()?? {
        MessageHeaderRef::RecordBatch(batch) => batch,
        MessageHeaderRef::DictionaryBatch(dictionary) => dictionary.data().ok()??,
        _ => return None,
    };
    let most = unpacked_bytes(batch, body)?
        .saturating_mul(8)
        .max(FREE_VALUES)
        .min(i32::MAX as usize);
    let is_possible = |count: i64| (0..=most as i64).contains(&count);
    let buffers = batch.buffers().ok()??.len() as i64;
    let mut buffer_counts = batch.variadic_buffer_counts().ok()?.into_iter().flatten();
    let rows = batch.length().ok()?;
    let holds = batch
        .nodes()
        .ok()??
        .iter()
        .all(|node| is_possible(node.length()))
        && buffer_counts.all(|count| (0..=buffers).contains(&count));
    (holds && is_possible(rows)).then_some(rows as usize)
}

fn unpacked_bytes(batch: RecordBatchRef, body: &[u8]) -> Option<usize> {
    let is_compressed = batch.compression().ok()?.is_some();
    (batch.buffers().ok()??.iter()).try_fold(0_usize, |total, buffer| {
        let packed = body.get(buffer.offset().try_into().ok()?..)?;
        let packed = packed.get(..buffer.length().try_into().ok()?)?;
        let stated = packed.first_chunk().filter(|_| is_compressed);
        let bytes = match stated.map(|length| i64::from_le_bytes(*length)) {
            None | Some(-1) => packed.len(),
            Some(bytes) => bytes.try_into().ok()?,
        };
        total
            .checked_add(bytes)
            .filter(|_| bytes / BEST_RATIO <= packed.len())
    })
}
