//! The bytes of a file, for as long as one scan lasts.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use polars_buffer::Buffer;

use super::damaged;
use crate::{Diagnostic, Result};

/// Below this size, mapping a file costs more than copying the parts that are needed.
const MAPPED_FROM: u64 = 4 << 20;

pub enum Contents {
    Mapped(Buffer<u8>),
    Open(File, u64),
}

impl Contents {
    pub fn new(file: File, size: u64, path: &std::path::Path) -> Result<Self> {
        // The pages of a mapping count as ours for as long as it lasts.
        if size < MAPPED_FROM || size > crate::config::memory::working_bytes() as u64 {
            return Ok(Self::Open(file, size));
        }
        let map = crate::formats::mapping::map(&file, size as usize, path).map_err(unreadable)?;
        Ok(Self::Mapped(Buffer::from_owner(map)))
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Mapped(bytes) => bytes.len() as u64,
            Self::Open(_, size) => *size,
        }
    }

    pub fn read(&self, Range { start, end }: Range<u64>) -> Result<Buffer<u8>> {
        if start > end || end > self.size() {
            return Err(damaged("it refers to bytes past its end"));
        }
        match self {
            Self::Mapped(bytes) => Ok(bytes.clone().sliced(start as usize..end as usize)),
            Self::Open(file, _) => {
                let mut bytes = vec![0; (end - start) as usize];
                file.read_exact_at(&mut bytes, start).map_err(unreadable)?;
                Ok(bytes.into())
            }
        }
    }
}

fn unreadable(error: io::Error) -> Diagnostic {
    Diagnostic::io("cannot read the file", error)
}
