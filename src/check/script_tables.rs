//! `executable(...)` in FROM, and tables with an ENGINE.

use std::sync::Arc;

use super::fields::Source;
use super::query::single;
use super::tables::{Target, scan_table};
use super::{Checker, Scope};
use crate::external::{Command, Feed, Script, ScriptTable, Settings};
use crate::formats::clickhouse::{Format, WireColumn, WireType, parse_structure};
use crate::functions::{Term, TypeNames};
use crate::syntax::ast::{self, BinaryOp, EngineKind, ExprKind, StatementKind};
use crate::syntax::{self, parse_script};
use crate::{Diagnostic, Result, bail};

/// The attribute that holds the statement which made a table with an ENGINE.
pub const DEFINITION: &str = "_yql_engine";

impl Checker {
    pub(super) fn executable_table(&mut self, arguments: &[ast::TableArgument]) -> Result<Source> {
        let arguments: Vec<_> = arguments.iter().map(|argument| &argument.expr).collect();
        let table = self.script_table(EngineKind::Executable, None, &arguments)?;
        Ok(scan_table("executable", Arc::new(table)))
    }

    /// Checks the statement as it will be checked when the table is read, without any `$names`.
    pub fn engine_table(
        &mut self,
        create: &ast::CreateEngineTable,
    ) -> Result<Arc<dyn crate::formats::Table>> {
        let (arguments, mut table): (Vec<_>, _) = (create.arguments.iter().collect(), None);
        self.inline(Scope::default(), None, &create.table.span, |checker| {
            table = Some(checker.script_table(create.kind, Some(&create.structure), &arguments)?);
            Ok(Term::Value(crate::plan::Expr::void()))
        })?;
        table
            .map(|table| Arc::new(table) as _)
            .ok_or_else(|| Diagnostic::bug("the table was lost"))
    }

    /// The statement that made a table, if it has an ENGINE.
    pub fn engine_definition(&self, target: &Target) -> Result<Option<String>> {
        match target {
            Target::Stored(path) => self.tables()?.snapshot.text_attribute(path, DEFINITION),
            Target::Temporary(_) => Ok(None),
        }
    }

    pub(super) fn defined_table(
        &mut self,
        target: &Target,
        definition: String,
    ) -> Result<Arc<dyn crate::formats::Table>> {
        if !self.catalog.trusts_table(&definition) {
            let error = Diagnostic::invalid(format!(
                "`{target}` would start a script, but was not created with this config folder"
            ));
            return Err(error.hint(format!("if you trust it, drop it and run: {definition}")));
        }
        match parse_script(syntax::Source::new(format!("<table {target}>"), definition))?
            .pop()
            .map(|statement| statement.kind)
        {
            Some(StatementKind::CreateEngineTable(create)) => self.engine_table(&create),
            _ => bail!("the definition of `{target}` is damaged"),
        }
    }

    fn script_table(
        &mut self,
        kind: EngineKind,
        structure: Option<&str>,
        arguments: &[&ast::Expr],
    ) -> Result<ScriptTable> {
        let [line, format, rest @ ..] = arguments else {
            bail!("expected a script and a format, and then any input queries");
        };
        let line = self.text(line)?;
        let command = Command::with_quoted_words(&line, &self.catalog.scripts_folder())?;
        let format = Format::named(&self.word(format)?).map_err(|error| error.at(&format.span))?;
        let (mut columns, mut feeds, mut settings) = (
            structure.map(parse_structure).transpose()?,
            Vec::new(),
            Settings::of_tables(),
        );
        for argument in rest {
            if let ExprKind::Binary {
                op: BinaryOp::Equal,
                left,
                right,
            } = &argument.kind
            {
                settings
                    .set(&self.word(left)?, &self.word(right)?)
                    .map_err(|error| error.at(&argument.span))?;
                continue;
            }
            let read = match self.term(argument)? {
                Term::Value(_) if columns.is_none() && feeds.is_empty() => {
                    parse_structure(&self.text(argument)?).map(|own| columns = Some(own))
                }
                query => self.feed(&query).map(|feed| feeds.push(feed)),
            };
            read.map_err(|error| error.at(&argument.span))?;
        }
        let script = Script::new(format!("the script `{line}`"), command, format, settings);
        let script = match kind {
            EngineKind::Executable => script.into(),
            EngineKind::ExecutablePool => self.catalog.table_pool(script, feeds.len()),
        };
        let (columns, engine) = (
            columns.map_or_else(|| parse_structure("value String"), Ok)?,
            self.engine.clone(),
        );
        Ok(ScriptTable::new(script, columns, feeds, move || {
            engine.clear_external_code()
        }))
    }

    fn feed(&mut self, query: &Term) -> Result<Feed> {
        let (rows, engine) = (single(query)?, self.engine.clone());
        let column = |crate::types::Member { name, ty }| match WireType::of(&ty) {
            Some(wire) => Ok((
                WireColumn {
                    name: name.to_string(),
                    ty: wire,
                },
                ty,
            )),
            None => bail!("a script cannot be given `{name}`, which is {ty}"),
        };
        let ((columns, types), plan) = (
            rows.columns()
                .into_iter()
                .map(column)
                .collect::<Result<_>>()?,
            rows.plan,
        );
        // Its columns then count as used, whose guessed types are confirmed before the script starts.
        engine.prepare(std::slice::from_ref(&plan));
        Ok(Feed {
            columns,
            types,
            run: Box::new(move |consume| {
                engine
                    .prepare(std::slice::from_ref(&plan))
                    .drain(0, consume)
            }),
        })
    }

    /// A bare word, or the text of a constant.
    pub(super) fn word(&mut self, expr: &ast::Expr) -> Result<String> {
        match &expr.kind {
            ExprKind::Identifier(word) => Ok(word.text.clone()),
            ExprKind::Literal(ast::Literal::Bool(value)) => Ok(value.to_string()),
            _ => self.computed_text(expr),
        }
    }
}
