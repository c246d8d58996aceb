//! A stable sort of any number of rows. Those that do not fit in memory are split by ranges of
//! keys into partitions on disk, which are then sorted one after another.

use std::sync::Arc;

use super::flow::{Task, Tasks};
use super::spool::{Space, Spool};
use crate::columns::{Batch, Column, Direction, by_group, sort_keys, sorted_rows};
use crate::config::memory;
use crate::formats::{PIECE_ROWS, batch_bytes, parallel};
use crate::types::Type;
use crate::{Result, interrupt};

/// More would make the pieces on disk too small. A partition that is too large is split again.
const MOST_SPLITTERS: usize = 128;
/// How many rows are sampled from as many as fit in memory.
const SAMPLES_PER_LOAD: usize = 64;

/// What the order and the keys' words take while rows are sorted.
const SORTING_BYTES_PER_ROW: usize = 32;
const TASK_BYTES: usize = 4 << 20;

pub struct Sorter {
    types: Vec<Type>,
    /// The position of each key among the columns.
    keys: Vec<(usize, Direction)>,
    budget: usize,
    held: Vec<Batch>,
    held_bytes: usize,
    forecast: Option<Forecast>,
    spilled: Option<Spilled>,
}

/// What is known of the rows before they come.
pub struct Forecast {
    pub rows: u64,
    /// The first keys, or all, of some rows from all over the input.
    pub samples: Batch,
}

struct Spilled {
    /// Distinct and in order.
    splitters: Vec<Vec<u8>>,
    /// How many keys they cover.
    width: usize,
    /// The rows below the first splitter, those equal to it, those between it and the next...
    partitions: Vec<Partition>,
}

struct Partition {
    spool: Spool,
    samples: Vec<Batch>,
    /// The bytes that have come since the last sample.
    unsampled: usize,
}

impl Sorter {
    pub fn new(
        types: Vec<Type>,
        keys: Vec<(usize, Direction)>,
        forecast: Option<Forecast>,
    ) -> Self {
        Self {
            types,
            keys,
            budget: memory::working_bytes(),
            held: Vec::new(),
            held_bytes: 0,
            forecast: forecast
                .filter(|known| known.samples.rows > 0 && !known.samples.columns.is_empty()),
            spilled: None,
        }
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        self.held_bytes += batch_bytes(&batch) + SORTING_BYTES_PER_ROW * batch.rows;
        self.held.push(batch);
        let room = if self.spilled.is_some() {
            self.budget / 4
        } else {
            self.budget
        };
        match self.held_bytes > room && self.held.len() > 1 {
            true => self.spill(),
            false => Ok(()),
        }
    }

    /// The first `wanted` rows in order, and maybe more.
    pub fn finish(mut self, wanted: usize) -> Result<Tasks> {
        if self.spilled.is_some() {
            self.spill()?;
        }
        let Some(Spilled {
            width, partitions, ..
        }) = self.spilled.take()
        else {
            return self.sort_in_memory(wanted);
        };
        let tasks = partitions
            .into_iter()
            .enumerate()
            .flat_map(move |(at, partition)| {
                let is_one_key = at % 2 == 1 && width == self.keys.len();
                let tasks = match is_one_key {
                    true => Ok(partition.spool.into_tasks()),
                    false => self.sort_partition(partition, wanted),
                };
                tasks.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
            });
        Ok(Box::new(tasks))
    }

    fn sort_partition(&self, partition: Partition, wanted: usize) -> Result<Tasks> {
        let rows = partition.spool.rows();
        let forecast = (!partition.samples.is_empty()).then(|| Batch::concat(&partition.samples));
        let forecast = forecast.map(|samples| Forecast { rows, samples });
        let mut sorter = Self::new(self.types.clone(), self.keys.clone(), forecast);
        for batch in partition.spool.into_batches() {
            interrupt::check()?;
            sorter.push(batch?)?;
        }
        crate::with_stack(|| sorter.finish(wanted))
    }

    fn sort_in_memory(self, wanted: usize) -> Result<Tasks> {
        let Some(all) = Batch::gather(self.held) else {
            return Ok(Box::new(std::iter::empty()));
        };
        let keys = self
            .keys
            .iter()
            .map(|&(at, direction)| (all.columns[at].clone(), direction));
        let mut order = sorted_rows(std::slice::from_ref(&(0..all.rows as u32)), keys)?;
        order.truncate(wanted);
        let step = (all.rows * TASK_BYTES / self.held_bytes.max(1)).clamp(1, PIECE_ROWS);
        let (count, sorted) = (order.len(), Arc::new((all, order)));
        Ok(Box::new((0..count).step_by(step).map(move |start| {
            let sorted = sorted.clone();
            Ok(
                Box::new(move || Ok(sorted.0.take(&sorted.1[start..count.min(start + step)])))
                    as Task,
            )
        })))
    }

    fn spill(&mut self) -> Result<()> {
        let mut spilled = self
            .spilled
            .take()
            .unwrap_or_else(|| self.plan_partitions());
        let mut held = std::mem::take(&mut self.held).into_iter().peekable();
        self.held_bytes = 0;
        while held.peek().is_some() {
            let (mut load, mut bytes) = (Vec::new(), 0);
            while let Some(batch) = held.next_if(|_| bytes <= self.budget / 4) {
                bytes += batch_bytes(&batch);
                load.push(batch);
            }
            if let Some(rows) = Batch::gather(load) {
                self.distribute(&rows, &mut spilled)?;
            }
        }
        self.spilled = Some(spilled);
        Ok(())
    }

    /// Without a forecast there is one partition, whose own samples split it later.
    fn plan_partitions(&self) -> Spilled {
        let (mut splitters, mut width) = (Vec::new(), 0);
        if let Some(Forecast { rows, samples }) = &self.forecast {
            let held_rows: usize = self.held.iter().map(|batch| batch.rows).sum();
            let count = (2 * *rows as usize)
                .div_ceil(held_rows.max(1))
                .clamp(1, MOST_SPLITTERS);
            let encoded = self.encoded(samples.rows, &samples.columns);
            let mut all: Vec<_> = encoded.iter().collect();
            all.sort_unstable();
            splitters.extend((1..=count).map(|turn| all[turn * all.len() / (count + 1)].to_vec()));
            splitters.dedup();
            width = samples.columns.len();
        }
        let space = Space::new(0);
        let partition = |_| Partition {
            spool: Spool::new(&space, self.types.clone()),
            samples: Vec::new(),
            unsampled: 0,
        };
        let partitions = (0..=2 * splitters.len()).map(partition).collect();
        Spilled {
            splitters,
            width,
            partitions,
        }
    }

    fn distribute(&self, batch: &Batch, spilled: &mut Spilled) -> Result<()> {
        let places: Vec<_> = self.keys.iter().map(|key| key.0).collect();
        let starts: Vec<_> = (0..batch.rows).step_by(PIECE_ROWS / 4).collect();
        let ids = parallel::map(&starts, |&start| {
            interrupt::check()?;
            let rows = (batch.rows - start).min(PIECE_ROWS / 4);
            if spilled.splitters.is_empty() {
                return Ok(vec![0; rows]);
            }
            let keys = batch.pick(&places[..spilled.width]).slice(start, rows);
            let partition =
                |key: &[u8]| match spilled.splitters.binary_search_by(|own| own[..].cmp(key)) {
                    Ok(at) => 2 * at as u32 + 1,
                    Err(at) => 2 * at as u32,
                };
            Ok(self
                .encoded(rows, &keys.columns)
                .iter()
                .map(partition)
                .collect())
        })?;
        let (order, sizes) = by_group(&ids.concat(), spilled.partitions.len());
        let mut rest = &order[..];
        for (partition, size) in spilled
            .partitions
            .iter_mut()
            .zip(sizes)
            .filter(|(_, size)| *size > 0)
        {
            let rows = batch.take(rest.split_off(..size).unwrap_or_default());
            partition.sample(&rows, &places, self.budget / SAMPLES_PER_LOAD);
            partition.spool.push(rows)?;
        }
        Ok(())
    }

    fn encoded(&self, rows: usize, keys: &[Column]) -> polars_row::RowsEncoded {
        let directions = self.keys.iter().map(|key| key.1);
        sort_keys(rows, &Vec::from_iter(keys.iter().zip(directions)))
    }
}

impl Partition {
    /// Keeps the keys of one row for about every `distance` bytes.
    fn sample(&mut self, rows: &Batch, keys: &[usize], distance: usize) {
        self.unsampled += batch_bytes(rows) + SORTING_BYTES_PER_ROW * rows.rows;
        let count = (self.unsampled / distance).min(rows.rows);
        self.unsampled %= distance;
        let chosen: Vec<_> = (0..count)
            .map(|turn| ((2 * turn + 1) * rows.rows / (2 * count)) as u32)
            .collect();
        self.samples.push(rows.pick(keys).take(&chosen).compacted());
        self.samples.pop_if(|last| last.rows == 0);
    }
}
