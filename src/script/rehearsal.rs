//! Checks statements without running them. What they would write becomes a table without rows.

use std::sync::Arc;

use super::statements::Runner;
use super::writes::cannot_write;
use crate::check::{Relation, Target};
use crate::formats::MemoryTable;
use crate::formats::file::{Format, check_storable};
use crate::storage::{EntryKind, TablePath, WriteMode};
use crate::syntax::ast::{self, Statement, StatementKind};
use crate::types::Member;
use crate::{Diagnostic, Result, bail};

/// The turns that a loop may take on a cluster.
pub(super) const CLUSTER_LOOP_TURNS: usize = 500;

impl Runner<'_, '_> {
    /// Sees to a statement that would change a stored table. Returns whether it did.
    pub(super) fn rehearse_change(&mut self, statement: &Statement) -> Result<bool> {
        let table = match &statement.kind {
            _ if !self.checker.engine.purpose.is_rehearsal() => return Ok(false),
            StatementKind::Insert(insert) => &insert.table,
            StatementKind::CreateTable(create) => &create.table,
            StatementKind::CreateEngineTable(create) => &create.table,
            StatementKind::DropTable { table, .. } => table,
            _ => return Ok(false),
        };
        let Target::Stored(path) = self.checker.target(table)? else {
            return Ok(false);
        };
        self.checker.note_file_name(&path, &table.span);
        let columns = self.columns_after(statement, &path);
        let columns = columns.map_err(|error| error.at(&table.span))?;
        let table = columns.map(|columns| Arc::new(MemoryTable::new(columns, [])));
        self.foreseen.insert_mut(path, table);
        Ok(true)
    }

    /// Nothing if there will be no such table.
    fn columns_after(
        &mut self,
        statement: &Statement,
        path: &TablePath,
    ) -> Result<Option<Vec<Member>>> {
        let existing = match self.foreseen.get(path) {
            Some(table) => table
                .as_ref()
                .map(|table| crate::formats::Table::columns(&**table).to_vec()),
            None => self.checker.columns_of(&Target::Stored(path.clone()))?,
        };
        let if_absent = |columns: Vec<Member>, is_optional: bool| match existing.clone() {
            Some(_) if !is_optional => bail!("the table `{path}` already exists"),
            existing => Ok(existing.or(Some(columns))),
        };
        match &statement.kind {
            StatementKind::Insert(insert) => self.columns_after_insert(insert, path, existing),
            StatementKind::CreateTable(create) => {
                let declared = self.checker.declared_columns(create)?;
                let rows = create
                    .query
                    .as_ref()
                    .map(|query| self.checker.relation(query));
                let columns = rows
                    .transpose()?
                    .as_ref()
                    .map_or(declared, Relation::columns);
                if_absent(columns, create.if_not_exists)
            }
            StatementKind::CreateEngineTable(create) => {
                let columns = self.checker.engine_table(create)?.columns().to_vec();
                if_absent(columns, create.if_not_exists)
            }
            StatementKind::DropTable {
                if_exists: false, ..
            } if existing.is_none() => Err(self.transaction.snapshot().no_such_table(path)),
            _ => Ok(None),
        }
    }

    fn columns_after_insert(
        &mut self,
        insert: &ast::Insert,
        path: &TablePath,
        existing: Option<Vec<Member>>,
    ) -> Result<Option<Vec<Member>>> {
        let insertion = self.checker.rows_to_insert(insert)?;
        let given = insertion.rows.columns();
        check_storable(&given).map_err(cannot_write(path))?;
        if insertion.partitioned_by.is_some() {
            self.checker
                .note_local_only("PARTITIONED_BY", &insert.table.span);
            return Ok(existing);
        }
        let attributes = self
            .transaction
            .snapshot()
            .attributes(path, EntryKind::Table);
        let extension = attributes.ok().and_then(|found| found.extension());
        let file = extension.map_or(path.name().to_owned(), |end| format!("file.{end}"));
        let format = Format::split(&file).map(|(_, format)| format);
        if format.is_some() && !insertion.attributes.is_empty() {
            bail!("cannot change `{path}`: a plain file keeps no attributes");
        }
        let Some(mut columns) = existing.filter(|_| insertion.mode == WriteMode::Append) else {
            return Ok(Some(given));
        };
        if let Some(format) = format {
            columns = format
                .columns_to_append(&columns, &given)
                .map_err(cannot_write(path))?;
        }
        insertion
            .rows
            .conformed(&columns)
            .map_err(cannot_write(path))?;
        Ok(Some(columns))
    }

    /// Flags a statement that a cluster does not have.
    pub(super) fn note_local_statement(&mut self, statement: &Statement) {
        let what = match &statement.kind {
            StatementKind::CreateFunction(_) | StatementKind::DropFunction { .. } => {
                "a stored function"
            }
            StatementKind::CreateEngineTable(_) => "a table with an ENGINE",
            StatementKind::Summarize(_) => "SUMMARIZE",
            StatementKind::Query {
                output: ast::Output::FormatNull,
                ..
            } => "FORMAT Null",
            _ => return,
        };
        self.checker.note_local_only(what, &statement.span);
    }
}

/// Reaching what only a run can tell is no fault of the script.
pub(super) fn as_warning(error: Diagnostic) -> Result<Diagnostic> {
    match error.kind() {
        crate::syntax::Kind::NeedsRunning => Ok(error.into_warning()),
        _ => Err(error),
    }
}
