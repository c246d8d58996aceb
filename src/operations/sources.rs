//! The tables that feed one pipe, as one sequence of rows that know where they come from.

use std::io::Write;
use std::ops::{ControlFlow, Range};

use indexmap::IndexSet;

use super::input::{Block, Input, Sampling};
use super::keys::Key;
use crate::Result;
use crate::columns::{Batch, Bitmap, Column};
use crate::engine::Forecast;
use crate::formats::batch_bytes;
use crate::formats::workers::{Task, read_ahead};
use crate::formats::yt::{Controls, Format, Layout, Origins, RowType, RowWriter};
use crate::types::{Member, Type};

pub type Batches<'a> = Box<dyn Iterator<Item = Result<Task<'a, Batch>>> + Send + 'a>;

/// A batch has the columns of all the tables, then a row's table, range and number, then any keys.
pub struct Sources<'a> {
    pub inputs: Vec<Input<'a>>,
    pub sampling: Sampling,
    columns: Vec<Member>,
    layouts: Vec<Layout>,
}

impl<'a> Sources<'a> {
    pub fn new(inputs: Vec<Input<'a>>, sampling: Sampling) -> Self {
        let mut columns = IndexSet::new();
        let mut layout = |ty: &RowType| {
            let place = |column: &Member| {
                (
                    columns.insert_full(column.clone()).0,
                    ty.is_sparse(&column.name),
                )
            };
            ty.columns.iter().map(place).collect()
        };
        Self {
            layouts: inputs.iter().map(|input| layout(&input.ty)).collect(),
            sampling: Sampling {
                by_path: inputs.len() > 1,
                ..sampling
            },
            columns: columns.into_iter().collect(),
            inputs,
        }
    }

    pub fn row_count(&self) -> u64 {
        self.inputs.iter().map(Input::row_count).sum()
    }

    /// A type that holds the rows of every table. Empty tables count only if all are.
    pub fn row_type(&self) -> RowType {
        let has_rows = self.row_count() > 0;
        RowType::common(
            self.inputs
                .iter()
                .filter(|input| input.row_count() > 0 || !has_rows)
                .map(|input| &*input.ty),
        )
    }

    /// The types of a batch's columns before the keys.
    pub fn types(&self) -> Vec<Type> {
        let own = self.columns.iter().map(|column| column.ty.clone());
        own.chain([Type::Uint32, Type::Uint32, Type::Uint64])
            .collect()
    }

    /// The samples of as many keys as every table has them for.
    pub fn forecast(&self, keys: &[Key]) -> Option<Forecast> {
        let column = |key| {
            Some(Column::concat(
                &self
                    .inputs
                    .iter()
                    .map(|input| input.samples(key))
                    .collect::<Option<Vec<_>>>()?,
            ))
        };
        let columns: Vec<_> = keys.iter().map_while(column).collect();
        let rows = columns.first()?.len();
        Some(Forecast {
            rows: self.row_count(),
            samples: Batch { rows, columns },
        })
    }

    /// Reads a part of the rows, counted over all ranges of all tables.
    pub fn batches<'s>(&'s self, part: Range<u64>, keys: &'s [Key]) -> Batches<'s> {
        let ranges = self.inputs.iter().enumerate().flat_map(|(table, input)| {
            input
                .ranges
                .iter()
                .enumerate()
                .map(move |(range, rows)| (table, range, rows))
        });
        let mut passed = 0;
        Box::new(ranges.flat_map(move |(table, range, rows)| {
            let within =
                |row: u64| rows.start + row.saturating_sub(passed).min(rows.end - rows.start);
            let wanted = within(part.start)..within(part.end);
            passed += rows.end - rows.start;
            self.inputs[table]
                .tasks(wanted, self.sampling)
                .map(move |task| {
                    let task = task?;
                    Ok(Box::new(move || self.widened(task()?, table, range, keys)) as Task<_>)
                })
        }))
    }

    fn widened(
        &self,
        Block { rows, numbers }: Block,
        table: usize,
        range: usize,
        keys: &[Key],
    ) -> Result<Batch> {
        let (count, mut columns) = (rows.batch.rows, vec![None; self.columns.len()]);
        for ((at, _), column) in self.layouts[table].iter().zip(&rows.batch.columns) {
            columns[*at] = Some(column.clone());
        }
        let columns = columns.into_iter().zip(&self.columns);
        let columns = columns
            .map(|(column, member)| column.unwrap_or_else(|| Column::nulls(&member.ty, count)));
        let origin = [table, range].map(|index| Column::from_vec(vec![index as u32; count]));
        let mut columns: Vec<_> = columns
            .chain(origin)
            .chain([Column::from_vec(numbers)])
            .collect();
        for key in keys {
            columns.push(key.of(&rows)?);
        }
        Ok(Batch {
            rows: count,
            columns,
        })
    }

    /// Writes the batches until nobody reads them. A Bool column after a row's number marks the
    /// rows that start a key. At most `window` bytes are read ahead.
    pub fn feed(
        &self,
        pipe: Pipe<'_>,
        batches: Batches<'_>,
        out: Box<dyn Write + Send>,
    ) -> Result<()> {
        let width = self.columns.len();
        let mut writer = RowWriter::new(
            pipe.format,
            pipe.controls,
            &self.columns,
            &self.layouts,
            out,
        )?;
        read_ahead(batches, pipe.window, batch_bytes, |batch| {
            let (columns, origin) = batch.columns.split_at(width);
            let origins = Origins {
                tables: origin[0].values(),
                ranges: origin[1].values(),
                rows: origin[2].values(),
                new_keys: origin.get(3).map(Column::bits) as Option<&Bitmap>,
            };
            writer.write(
                &Batch {
                    rows: batch.rows,
                    columns: columns.to_vec(),
                },
                origins,
            )?;
            Ok(if writer.is_satisfied() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        writer.finish()
    }
}

/// How rows are written for a reader or a job.
#[derive(Clone, Copy)]
pub struct Pipe<'a> {
    pub format: &'a Format,
    pub controls: Controls,
    pub window: usize,
}
