//! The settings for reading and writing tables, which flags, specs and pragmas all carry.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::memory::parse_size;
use crate::{Diagnostic, Result};

const KB: u64 = 1 << 10;
const MB: u64 = 1 << 20;
const TB: u64 = 1 << 40;

pub const MOST_REPLICAS: u8 = 10;

/// A group of settings that are set by name, from text.
pub trait Section: Default {
    const NAMES: &[&str];

    /// `name` is one of [`NAMES`](Self::NAMES). The error says what values it takes.
    fn set(&mut self, name: &str, value: &str) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TableReader {
    pub sampling_rate: Option<f64>,
    pub sampling_seed: Option<u64>,
    /// The most bytes that are read ahead of whoever takes the rows.
    pub window_size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TableWriter {
    pub max_row_weight: u64,
    pub desired_chunk_size: u64,
    pub block_size: usize,
    /// Without one, a table keeps the factor that it has.
    pub upload_replication_factor: Option<u8>,
    pub sample_rate: f64,
}

impl Default for TableReader {
    fn default() -> Self {
        Self {
            sampling_rate: None,
            sampling_seed: None,
            window_size: 20 << 20,
        }
    }
}

impl Default for TableWriter {
    fn default() -> Self {
        Self {
            max_row_weight: 16 * MB,
            desired_chunk_size: 2048 * MB,
            block_size: 16 << 20,
            upload_replication_factor: None,
            sample_rate: 0.0001,
        }
    }
}

impl Section for TableReader {
    const NAMES: &[&str] = &["sampling_rate", "sampling_seed", "window_size"];

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match name {
            "sampling_rate" => self.sampling_rate = Some(number(value, 0.0..=1.0)?),
            "sampling_seed" => {
                let seed = number::<i128>(value, i64::MIN.into()..=u64::MAX.into())?;
                self.sampling_seed = Some(seed as u64);
            }
            _ => self.window_size = size(value, 1..=TB)? as usize,
        }
        Ok(())
    }
}

impl Section for TableWriter {
    const NAMES: &[&str] = &[
        "max_row_weight",
        "desired_chunk_size",
        "block_size",
        "upload_replication_factor",
        "sample_rate",
    ];

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match name {
            "max_row_weight" => self.max_row_weight = size(value, 1..=128 * MB)?,
            "desired_chunk_size" => self.desired_chunk_size = size(value, 1..=TB)?,
            "block_size" => self.block_size = size(value, KB..=1024 * MB)? as usize,
            "upload_replication_factor" => {
                self.upload_replication_factor = Some(number(value, 1..=MOST_REPLICAS)?);
            }
            _ => self.sample_rate = number(value, 0.0..=0.001)?,
        }
        Ok(())
    }
}

pub fn number<T>(text: &str, range: RangeInclusive<T>) -> Result<T>
where
    T: std::str::FromStr + PartialOrd + Display,
{
    within(text, text.parse().ok(), range, "a number")
}

/// A number of bytes, which may have a unit.
pub fn size(text: &str, range: RangeInclusive<u64>) -> Result<u64> {
    within(text, parse_size(text), range, "a size in bytes")
}

fn within<T: PartialOrd + Display>(
    text: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
    kind: &str,
) -> Result<T> {
    value.filter(|value| range.contains(value)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        Diagnostic::invalid(format!(
            "expected {kind} from {least} to {most}, found `{text}`"
        ))
    })
}
