//! What one query takes from some tables: which chunks, rows and values.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Frame;
use crate::columns::{Batch, Column};
use crate::formats::Table;
use crate::plan::{Expr, Fingerprint, Scan, ScanColumn, ScanTable, Substitution, Variable};
use crate::types::{Type, Value};
use crate::{Result, with_stack};

/// A scan, and the selections right above it. Those are evaluated with the scan, so that queries
/// which share a pass also share the values that they have in common.
pub struct Reading {
    pub chunks: Vec<Chunk>,
    pub columns: indexmap::IndexMap<Fingerprint, (Variable, ScanColumn)>,
    pub filters: Vec<Expr>,
    pub outputs: Vec<Variable>,
    pub selections: Vec<Selection>,
}

/// A table, or a part of one that appending leaves as it is.
#[derive(Clone)]
pub struct Chunk {
    pub path: Arc<str>,
    pub table: Arc<dyn Table>,
    /// How many of the table's rows come before it.
    pub first_row: u64,
}

/// Values for the rows that meet some conditions.
pub struct Selection {
    pub input: Vec<Variable>,
    pub conditions: Vec<Expr>,
    pub values: Vec<Expr>,
}

impl Reading {
    pub fn new(scan: &Scan) -> Result<Self> {
        let mut filters = scan.filters.clone();
        let tables = chosen_tables(scan, &mut filters)?;
        let columns = scan.columns.iter().map(|pair| (pair.0.id(), pair.clone()));
        let outputs = scan.columns[..scan.outputs].iter();
        Ok(Self {
            chunks: tables.into_iter().flat_map(chunks).collect(),
            columns: columns.collect(),
            filters,
            outputs: outputs.map(|(variable, _)| variable.clone()).collect(),
            selections: Vec::new(),
        })
    }

    pub fn estimated_rows(&self) -> u64 {
        let rows = self.chunks.iter().map(|chunk| chunk.table.estimated_rows());
        rows.fold(0, u64::saturating_add)
    }

    /// The result for the rows of a frame that has passed the filters and knows the outputs.
    pub fn finish(&self, frame: &Frame<'_>) -> Result<Batch> {
        let outputs: Vec<_> = self.outputs.iter().map(Variable::expr).collect();
        select(frame, frame.batch(&outputs)?, &self.selections)
    }

    /// Gives its columns the variables that other readings have for them, which makes equal
    /// expressions over them one. Random draws stay the reading's own.
    pub fn use_variables(&mut self, known: &mut HashMap<(ScanColumn, Type), Variable>) {
        if self.filters.iter().any(Expr::is_volatile) {
            return;
        }
        let mut pairs = Vec::new();
        let columns = std::mem::take(&mut self.columns).into_values();
        for (own, column) in columns {
            let common = known.entry((column.clone(), own.ty().clone()));
            let common = common.or_insert_with(|| own.clone()).clone();
            pairs.push((own.expr(), common.expr()));
            self.columns.insert(common.id(), (common, column));
        }
        let mut renaming = Substitution::new(pairs);
        let mut exprs: Vec<_> = self.filters.iter_mut().collect();
        let mut variables: Vec<_> = self.outputs.iter_mut().collect();
        for selection in &mut self.selections {
            exprs.extend(selection.conditions.iter_mut().chain(&mut selection.values));
            variables.extend(&mut selection.input);
        }
        for expr in exprs {
            *expr = renaming.apply(expr);
        }
        for variable in variables {
            let renamed = renaming.apply(&variable.expr()).as_variable();
            *variable = renamed.unwrap_or_else(|| variable.clone());
        }
    }
}

impl Selection {
    pub fn is_volatile(&self) -> bool {
        (self.conditions.iter().chain(&self.values)).any(Expr::is_volatile)
    }

    pub fn apply(&self, batch: Batch) -> Result<Batch> {
        select(&Frame::new(&[], &batch), batch, std::slice::from_ref(self))
    }
}

/// Applies the selections in turn to `batch`, which has the rows of `frame`.
fn select(frame: &Frame<'_>, batch: Batch, selections: &[Selection]) -> Result<Batch> {
    let Some((first, rest)) = selections.split_first() else {
        return Ok(batch);
    };
    frame.bind(&first.input, &batch.columns);
    let finish =
        |frame: &Frame<'_>| with_stack(|| select(frame, frame.batch(&first.values)?, rest));
    if first.conditions.is_empty() {
        return finish(frame);
    }
    finish(&frame.narrowed(&frame.passing(&first.conditions)?))
}

fn chunks(ScanTable { path, table }: &ScanTable) -> Vec<Chunk> {
    let (parts, mut rows) = (table.parts().unwrap_or(std::slice::from_ref(table)), 0);
    let chunk = |table: &Arc<dyn Table>| {
        let first_row = rows;
        rows += table.estimated_rows();
        Chunk {
            path: path.clone(),
            table: table.clone(),
            first_row,
        }
    };
    parts.iter().map(chunk).collect()
}

/// Applies, and removes, the filters that read only the path. Tables that fail them stay unread.
fn chosen_tables<'a>(scan: &'a Scan, filters: &mut Vec<Expr>) -> Result<Vec<&'a ScanTable>> {
    let path = scan.columns.iter().find(|(_, c)| *c == ScanColumn::Path);
    let (Some((path, _)), mut guarded) = (path, false) else {
        return Ok(scan.tables.iter().collect());
    };
    let by_path = filters.extract_if(.., |condition| {
        let pinned = condition.is_volatile() || (guarded && condition.can_fail());
        let chosen = !pinned && condition.variables() == [path.id()];
        guarded |= !chosen;
        chosen
    });
    let by_path: Vec<_> = by_path.collect();
    let paths: Vec<_> = scan.tables.iter().map(|t| Value::from(&*t.path)).collect();
    let paths = Batch {
        rows: paths.len(),
        columns: vec![Column::from_values(&Type::String, &paths)],
    };
    let chosen = Frame::new(std::slice::from_ref(path), &paths).passing(&by_path)?;
    Ok(chosen.true_idx_iter().map(|at| &scan.tables[at]).collect())
}
