//! INSERT WITH PARTITIONED_BY: one table for each value of a column, written in one pass.

use std::ops::ControlFlow;

use super::writes::cannot_write;
use crate::Result;
use crate::check::Relation;
use crate::columns::{Batch, Column, KeySet, by_group, first_rows};
use crate::engine::{Execution, Frame, OPEN_WRITERS, Spool};
use crate::formats::file::Format;
use crate::formats::{Encoder, batch_bytes, display};
use crate::plan::{Expr, Fingerprint, Operator, Variable};
use crate::storage::{Edit, TablePath, Transaction, WriteMode};
use crate::types::{Type, Value};

/// Rows for the tables that have no open writer gather to this size before they are split.
const GATHERED_BYTES: usize = 32 << 20;

/// A name is cut to about this many bytes, well below what file systems allow.
const LONGEST_NAME: usize = 200;

pub struct Partitioning {
    pub folder: TablePath,
    pub mode: WriteMode,
    pub rows: Relation,
    /// The position of the column whose values name the tables.
    pub key: usize,
    pub attributes: Vec<Edit>,
    pub settings: crate::config::io::TableWriter,
}

struct Splitter<'a> {
    partitioning: &'a Partitioning,
    transaction: &'a mut Transaction,
    execution: &'a Execution,
    keys: KeySet,
    /// By the id of the key. The first ones are written as their rows come.
    open: Vec<Writer>,
    waiting: Vec<(TablePath, Spool)>,
    gathered: Vec<Batch>,
    /// For each gathered row, the place of its table among those that wait.
    gathered_ids: Vec<u32>,
    gathered_bytes: usize,
}

struct Writer {
    encoder: Box<dyn Encoder>,
    input: Vec<Variable>,
    /// The table's columns, which need not be those of the rows if it exists.
    values: Vec<Expr>,
}

impl Partitioning {
    /// Writes the rows of the execution's plan with this index.
    pub fn write(
        &self,
        transaction: &mut Transaction,
        execution: &Execution,
        index: usize,
    ) -> Result<()> {
        let mut splitter = Splitter {
            partitioning: self,
            transaction,
            execution,
            keys: KeySet::default(),
            open: Vec::new(),
            waiting: Vec::new(),
            gathered: Vec::new(),
            gathered_ids: Vec::new(),
            gathered_bytes: 0,
        };
        execution.drain(index, |batch| {
            splitter.push(&batch).map(ControlFlow::Continue)
        })?;
        splitter.finish()
    }
}

impl Splitter<'_> {
    fn push(&mut self, batch: &Batch) -> Result<()> {
        let (key, known) = (&batch.columns[self.partitioning.key], self.keys.len());
        let ids = self.keys.insert(std::slice::from_ref(key));
        if self.keys.len() > known {
            (first_rows(&ids, known).into_iter())
                .try_for_each(|row| self.add_table(key, row as usize))?;
        }
        let (order, sizes) = by_group(&ids, self.keys.len());
        let mut rest = &order[..];
        for (writer, size) in self.open.iter_mut().zip(sizes) {
            let own;
            (own, rest) = rest.split_at(size);
            writer.write(&batch.take(own))?;
        }
        if !rest.is_empty() {
            let places = rest
                .iter()
                .map(|&row| ids[row as usize] - OPEN_WRITERS as u32);
            self.gathered_ids.extend(places);
            let rows = batch.take(rest).compacted();
            self.gathered_bytes += batch_bytes(&rows);
            self.gathered.push(rows);
        }
        match self.gathered_bytes {
            ..GATHERED_BYTES => Ok(()),
            _ => self.split_gathered(),
        }
    }

    fn add_table(&mut self, key: &Column, row: usize) -> Result<()> {
        let Partitioning {
            folder,
            rows,
            key: at,
            ..
        } = self.partitioning;
        let columns = rows.plan.columns();
        let path = folder.join(&table_name(key, columns[*at].ty(), row));
        if self.open.len() < OPEN_WRITERS {
            let writer = self.start(&path)?;
            self.open.push(writer);
        } else {
            let types = columns.iter().map(|column| column.ty().clone()).collect();
            self.waiting
                .push((path, Spool::new(&self.execution.space, types)));
        }
        Ok(())
    }

    fn split_gathered(&mut self) -> Result<()> {
        if self.gathered.is_empty() {
            return Ok(());
        }
        let all = Batch::concat(&std::mem::take(&mut self.gathered));
        let (order, sizes) = by_group(&std::mem::take(&mut self.gathered_ids), self.waiting.len());
        let mut rest = &order[..];
        for ((_, spool), size) in self.waiting.iter_mut().zip(sizes).filter(|own| own.1 > 0) {
            let own;
            (own, rest) = rest.split_at(size);
            spool.push(all.take(own))?;
        }
        self.gathered_bytes = 0;
        Ok(())
    }

    fn start(&mut self, path: &TablePath) -> Result<Writer> {
        let Partitioning { mode, rows, .. } = self.partitioning;
        let write = self.transaction.plan_write(path, *mode, &rows.columns())?;
        for edit in &self.partitioning.attributes {
            self.transaction.edit(path, edit.clone())?;
        }
        let conformed = rows
            .conformed(write.columns())
            .map_err(cannot_write(path))?;
        let input = rows.plan.columns().to_vec();
        let values = match conformed.operator() {
            Operator::Project(columns) if conformed.id() != rows.plan.id() => {
                columns.iter().map(|(_, value)| value.clone()).collect()
            }
            _ => input.iter().map(Variable::expr).collect(),
        };
        let encoder = write.with_settings(self.partitioning.settings).start()?;
        Ok(Writer {
            encoder,
            input,
            values,
        })
    }

    fn finish(mut self) -> Result<()> {
        self.split_gathered()?;
        (self.open.drain(..)).try_for_each(|writer| writer.encoder.finish())?;
        for (path, spool) in std::mem::take(&mut self.waiting) {
            crate::interrupt::check()?;
            let mut writer = self.start(&path)?;
            (spool.into_batches()).try_for_each(|batch| writer.write(&batch?))?;
            writer.encoder.finish()?;
        }
        Ok(())
    }
}

impl Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        self.encoder
            .write(&Frame::new(&self.input, batch).batch(&self.values)?)
    }
}

fn table_name(key: &Column, ty: &Type, row: usize) -> String {
    match key.value(row) {
        Value::Null => "%NULL".into(),
        Value::Bytes(text) if ty.required().is_text() => escaped(&text),
        Value::Float(0.0) => "0".into(),
        _ => escaped(display::cell(key, ty, row).as_bytes()),
    }
}

/// A plain text stays as it is. In any other, `%` and two hexadecimal digits stand for a byte.
fn escaped(text: &[u8]) -> String {
    let mut name = String::new();
    // A name with a table's extension would be a file, and is listed without that extension.
    let is_file = Format::split(&String::from_utf8_lossy(text)).is_some();
    for (start, end, character) in bstr::ByteSlice::char_indices(text) {
        if name.len() > LONGEST_NAME {
            return format!("{name}%~{}", Fingerprint::of(text));
        }
        let is_plain = match character {
            '.' => start > 0 && !is_file,
            ' ' => start > 0 && end < text.len(),
            _ => character.is_alphanumeric() || "_-+:=,@".contains(character),
        };
        match is_plain {
            true => name.push(character),
            false => name.extend(text[start..end].iter().map(|byte| format!("%{byte:02X}"))),
        }
    }
    if name.is_empty() {
        "%EMPTY".into()
    } else {
        name
    }
}
