//! Cuts rows into the blocks and chunk files of a table, in a staging folder.

use std::path::PathBuf;
use std::sync::Arc;

use super::samples::Sampler;
use super::staging::Staging;
use crate::Result;
use crate::columns::Batch;
use crate::config::io::TableWriter;
use crate::config::memory;
use crate::formats::Regrouper;
use crate::formats::file::Format;
use crate::formats::parquet::{self, Seal};
use crate::types::Member;

/// A block takes at most this part of the memory limit, since a reader holds several.
const BLOCKS_IN_MEMORY: usize = 64;

#[derive(Clone)]
pub struct StagedChunk {
    pub path: PathBuf,
    pub seal: Seal,
    pub samples: Vec<String>,
}

pub struct ChunkWriter {
    columns: Arc<[Member]>,
    desired_chunk_size: u64,
    blocks: Regrouper,
    sampler: Sampler,
    open: Option<(PathBuf, parquet::Writer)>,
    sealed: Vec<StagedChunk>,
}

impl ChunkWriter {
    pub fn new(columns: &Arc<[Member]>, settings: &TableWriter) -> Self {
        let block_size = (settings.block_size).min(settings.desired_chunk_size as usize);
        Self {
            columns: columns.clone(),
            desired_chunk_size: settings.desired_chunk_size,
            blocks: Regrouper::new(block_size.min(memory::limit() / BLOCKS_IN_MEMORY)),
            sampler: Sampler::new(settings.sample_rate),
            open: None,
            sealed: Vec::new(),
        }
    }

    pub fn push(&mut self, batch: &Batch, staging: &Staging) -> Result<()> {
        let blocks = self.blocks.push(batch);
        (blocks.iter()).try_for_each(|block| self.write_block(block, staging))
    }

    /// Without rows it gives one empty chunk, which shows other tools the columns.
    pub fn finish(mut self, staging: &Staging) -> Result<Vec<StagedChunk>> {
        if let Some(block) = self.blocks.take() {
            self.write_block(&block, staging)?;
        }
        if self.open.is_some() || self.sealed.is_empty() {
            let chunk = self.take_open(staging)?;
            self.seal(chunk)?;
        }
        Ok(self.sealed)
    }

    fn write_block(&mut self, parts: &[Batch], staging: &Staging) -> Result<()> {
        let (path, mut writer) = self.take_open(staging)?;
        writer.write_group(parts)?;
        (parts.iter()).for_each(|part| self.sampler.see(part, &self.columns));
        if writer.bytes_so_far() >= self.desired_chunk_size {
            return self.seal((path, writer));
        }
        self.open = Some((path, writer));
        Ok(())
    }

    fn take_open(&mut self, staging: &Staging) -> Result<(PathBuf, parquet::Writer)> {
        if let Some(open) = self.open.take() {
            return Ok(open);
        }
        let path = staging.new_file(Format::Parquet)?;
        parquet::Writer::create(&path, &self.columns).map(|writer| (path, writer))
    }

    fn seal(&mut self, (path, writer): (PathBuf, parquet::Writer)) -> Result<()> {
        let (seal, samples) = (writer.seal()?, self.sampler.take());
        self.sealed.push(StagedChunk {
            path,
            seal,
            samples,
        });
        Ok(())
    }
}
