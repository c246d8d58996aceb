//! What the prompt asks a session without running anything: names, tables and their columns.

use std::sync::Arc;

use super::{Heading, Results, Session};
use crate::check::Lifetime;
use crate::engine::Purpose;
use crate::external::Listed;
use crate::formats::{Encoder, Inference, Note, ReadOptions, file};
use crate::plan::{Operator, Plan};
use crate::storage::{Entry, EntryKind, Snapshot, TablePath};
use crate::syntax::ast::StatementKind;
use crate::syntax::{Source, parse_script};
use crate::types::Member;
use crate::{Diagnostic, Result, bail};

/// The rows of a larger text file are estimated rather than counted.
const COUNTED_BYTES: u64 = 16 << 20;

pub struct Description {
    pub columns: Vec<Member>,
    /// What was worked out about its files.
    pub notes: Vec<Note>,
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub rows: u64,
    pub is_estimate: bool,
    pub bytes: u64,
}

/// One state of the tree.
pub struct Browser(Snapshot);

impl Browser {
    pub fn list(&self, folder: &TablePath) -> Result<Vec<Entry>> {
        match self.0.kind(folder)? {
            None => bail!("there is no folder `{folder}`"),
            Some(_) => self.0.list(folder),
        }
    }

    pub fn size(&self, table: &TablePath) -> Result<Size> {
        let attributes = self.0.attributes(table, EntryKind::Table)?;
        let bytes = attributes.disk_bytes()?.unwrap_or_default();
        let options = ReadOptions {
            inference: Inference::Sample,
            ..file::EXACTLY
        };
        let opened = self.0.open(table, &options)?;
        let is_estimate = bytes > COUNTED_BYTES && opened.findings().is_some();
        let rows = match is_estimate {
            true => opened.estimated_rows(),
            false => attributes.row_count()?.unwrap_or_default(),
        };
        Ok(Size {
            rows,
            is_estimate,
            bytes,
        })
    }
}

impl Session {
    pub fn browse<T>(&self, look: impl FnOnce(&Browser) -> Result<T>) -> Result<T> {
        let transaction = self.tree.begin()?;
        look(&Browser(transaction.snapshot()))
    }

    /// The `$names` in scope, without their `$`, each with its definition where that is text.
    pub fn names(&self) -> Vec<(String, Option<String>)> {
        self.scope.listing()
    }

    pub fn temporary_tables(&self) -> Vec<(String, u64)> {
        let rows = |table: &Arc<_>| crate::formats::Table::estimated_rows(&**table);
        let tables = self.temporary.iter();
        let mut tables: Vec<_> = tables
            .map(|(name, table)| (name.clone(), rows(table)))
            .collect();
        tables.sort();
        tables
    }

    /// The stored and executable functions that can be called now. It starts no process.
    pub fn user_functions(&mut self) -> Vec<Listed> {
        self.checker.catalog.begin();
        self.checker.catalog.list().0
    }

    /// Describes whatever can follow FROM, with types that hold for all of it.
    pub fn describe(&mut self, input: &str) -> Result<Description> {
        self.look_at("", input, Purpose::Check, Inference::Full)
    }

    /// The likely columns of an input, after some declarations. It reads only a little.
    pub fn glance(&mut self, declarations: &str, input: &str) -> Result<Vec<Member>> {
        let found = self.look_at(declarations, input, Purpose::Glance, Inference::Sample);
        Ok(found?.columns)
    }

    fn look_at(
        &mut self,
        declarations: &str,
        input: &str,
        purpose: Purpose,
        inference: Inference,
    ) -> Result<Description> {
        let text = format!("{declarations}SELECT * FROM {input}");
        let statements = parse_script(Source::new("<prompt>", text))?;
        let Some((last, before)) = statements.split_last() else {
            return Err(Diagnostic::bug("a SELECT is missing"));
        };
        let StatementKind::Query { query, .. } = &last.kind else {
            bail!("expected a table, found `{input}`");
        };
        self.rehearse(purpose, inference, &mut Unheard, |runner| {
            runner.each_statement(before, Lifetime::Transaction)?;
            let rows = runner.checker.relation(query)?;
            Ok(Description {
                columns: rows.columns(),
                notes: notes_of(&rows.plan),
            })
        })
    }
}

/// Those of the first table that a plan reads.
fn notes_of(mut plan: &Plan) -> Vec<Note> {
    while let Some(input) = plan.inputs().first() {
        plan = input;
    }
    let Operator::Scan(scan) = plan.operator() else {
        return Vec::new();
    };
    let findings = scan.tables.first().and_then(|first| first.table.findings());
    findings
        .map(|found| found.notes.clone())
        .unwrap_or_default()
}

struct Unheard;

impl Results for Unheard {
    fn begin(&mut self, _heading: &Heading) -> Result<Box<dyn Encoder>> {
        Err(Diagnostic::bug("a rehearsal gave a result"))
    }

    fn warn(&mut self, _warning: Diagnostic) {}
}
