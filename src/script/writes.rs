//! INSERT, CREATE TABLE and DROP TABLE, on stored tables and on `@` tables.

use std::sync::Arc;

use super::epoch::{Draft, Sink};
use super::partitions::Partitioning;
use super::statements::Runner;
use crate::check::{DEFINITION, Insertion, Relation, Target};
use crate::formats::yson::{Node, Style};
use crate::formats::{MemoryTable, Table};
use crate::storage::{Edit, IfExists, IfMissing, WriteMode, needs_barrier};
use crate::syntax::ast;
use crate::types::Member;
use crate::{Diagnostic, Result, Span, bail};

impl Runner<'_, '_> {
    pub(super) fn insert(&mut self, insert: &ast::Insert, statement: &Span) -> Result<()> {
        let target = self.checker.target(&insert.table)?;
        if self.checker.engine_definition(&target)?.is_some() {
            let message = format!("cannot write `{target}`: its rows come from a script");
            return Err(Diagnostic::invalid(message).at(&insert.table.span));
        }
        let Insertion {
            rows,
            mode,
            partitioned_by,
            attributes,
        } = self.checker.rows_to_insert(insert)?;
        let written = match (partitioned_by, target) {
            (None, Target::Temporary(_)) if !attributes.is_empty() => {
                Err(Diagnostic::invalid("an `@` table keeps no attributes"))
            }
            (None, target @ Target::Temporary(_)) => self.write(target, mode, &rows, statement),
            (None, Target::Stored(path)) => self
                .write(Target::Stored(path.clone()), mode, &rows, statement)
                .and_then(|()| {
                    (attributes.into_iter()).try_for_each(|edit| self.transaction.edit(&path, edit))
                }),
            (Some(key), Target::Stored(folder)) => {
                let (plan, rows) = (rows.plan.clone(), Relation::new(rows.plan, rows.names));
                self.add(
                    plan,
                    Sink::Partitions(Partitioning {
                        folder,
                        mode,
                        rows,
                        key,
                        attributes,
                        settings: self.checker.table_writer(),
                    }),
                    statement,
                );
                Ok(())
            }
            (Some(_), Target::Temporary(_)) => {
                Err(Diagnostic::unsupported("PARTITIONED_BY into `@` tables"))
            }
        };
        written.map_err(|error| error.at(&insert.table.span))
    }

    pub(super) fn create_table(
        &mut self,
        create: &ast::CreateTable,
        statement: &Span,
    ) -> Result<()> {
        let target = self.checker.target(&create.table)?;
        let declared = self.checker.declared_columns(create)?;
        let rows = create
            .query
            .as_ref()
            .map(|query| self.checker.relation(query))
            .transpose()?;
        let columns = rows.as_ref().map_or(declared, Relation::columns);
        let if_exists = if create.if_not_exists {
            IfExists::Skip
        } else {
            IfExists::Fail
        };
        let is_new = self
            .create(&target, &columns, if_exists)
            .map_err(|error| error.at(&create.table.span))?;
        rows.filter(|_| is_new).map_or(Ok(()), |rows| {
            self.write(target, WriteMode::Append, &rows, statement)
        })
    }

    pub(super) fn create_engine_table(
        &mut self,
        create: &ast::CreateEngineTable,
        statement: &Span,
    ) -> Result<()> {
        let Target::Stored(path) = self.checker.target(&create.table)? else {
            return Err(Diagnostic::unsupported("an `@` table with an ENGINE"));
        };
        let (table, if_exists) = (
            self.checker.engine_table(create)?,
            if create.if_not_exists {
                IfExists::Skip
            } else {
                IfExists::Fail
            },
        );
        if !self
            .transaction
            .create_table(&path, table.columns(), if_exists)?
        {
            return Ok(());
        }
        self.checker.catalog.trust_table(statement.text())?;
        let text = Node::from(statement.text()).to_yson(Style::Text);
        self.transaction.edit(
            &path,
            Edit::Attribute(DEFINITION.into(), Some(String::from_utf8_lossy_owned(text))),
        )
    }

    pub(super) fn drop_table(&mut self, table: &ast::TableName, if_exists: bool) -> Result<()> {
        let if_missing = if if_exists {
            IfMissing::Skip
        } else {
            IfMissing::Fail
        };
        let dropped = match self.checker.target(table)? {
            Target::Stored(path) => self.transaction.drop_table(&path, if_missing),
            Target::Temporary(name) => self.drop_temporary(name, if_missing),
        };
        dropped.map_err(|error| error.at(&table.span))
    }

    fn write(
        &mut self,
        target: Target,
        mode: WriteMode,
        rows: &Relation,
        statement: &Span,
    ) -> Result<()> {
        let conformed = |columns: &[Member]| rows.conformed(columns).map_err(cannot_write(&target));
        let (plan, sink) = match &target {
            Target::Stored(path) => {
                let write = self.transaction.plan_write(path, mode, &rows.columns())?;
                let write = write.with_settings(self.checker.table_writer());
                write.mark_sorted_by(rows.sorted_by.clone());
                (conformed(write.columns())?, Sink::Table(write))
            }
            Target::Temporary(name) => {
                let draft = self
                    .draft(name, mode, rows.columns())
                    .map_err(cannot_write(&target))?;
                draft.has_writes = true;

                (conformed(&draft.columns)?, Sink::Temporary(name.clone()))
            }
        };
        self.add(plan, sink, statement);
        Ok(())
    }

    /// Returns whether there was no such table.
    fn create(&mut self, target: &Target, columns: &[Member], if_exists: IfExists) -> Result<bool> {
        match target {
            Target::Stored(path) => self.transaction.create_table(path, columns, if_exists),
            Target::Temporary(name) if !self.has_temporary(name) => self
                .draft(name, WriteMode::Append, columns.to_vec())
                .map(|_| true),
            Target::Temporary(_) if if_exists == IfExists::Skip => Ok(false),
            Target::Temporary(_) => bail!("the table `{target}` already exists"),
        }
    }

    fn has_temporary(&self, name: &str) -> bool {
        self.epoch
            .temporary
            .get(name)
            .map_or_else(|| self.temporary.contains_key(name), Option::is_some)
    }

    /// What an `@` table will be after this epoch. A new one gets `columns`.
    fn draft(&mut self, name: &str, mode: WriteMode, columns: Vec<Member>) -> Result<&mut Draft> {
        let fresh = || Draft {
            columns: columns.clone(),
            batches: Vec::new(),
            has_writes: false,
        };
        let draft = self.epoch.temporary.entry(name.into()).or_insert_with(|| {
            let copy = |table: &Arc<MemoryTable>| Draft {
                columns: table.columns().to_vec(),
                batches: table.batches().to_vec(),
                has_writes: false,
            };
            Some(self.temporary.get(name).map_or_else(fresh, copy))
        });
        match (draft, mode) {
            (None, _) => Err(needs_barrier("it is dropped and written")),
            (Some(draft), WriteMode::Append) => Ok(draft),
            (Some(draft), WriteMode::Truncate) if draft.has_writes => {
                Err(needs_barrier("it is written and then truncated"))
            }
            (Some(draft), WriteMode::Truncate) => {
                *draft = fresh();
                Ok(draft)
            }
        }
    }

    fn drop_temporary(&mut self, name: String, if_missing: IfMissing) -> Result<()> {
        match (self.has_temporary(&name), if_missing) {
            (false, IfMissing::Skip) => Ok(()),
            (false, IfMissing::Fail) => bail!("there is no table `@{name}`"),
            _ if self.epoch.temporary.contains_key(&name) => {
                Err(needs_barrier("it is written and dropped")
                    .context(format_args!("cannot drop `@{name}`")))
            }
            _ => {
                self.epoch.temporary.insert(name, None);
                Ok(())
            }
        }
    }
}

pub(super) fn cannot_write(table: impl std::fmt::Display) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| error.context(format_args!("cannot write `{table}`"))
}
