//! Walks the statements of one transaction, through its actions, loops and conditions.

use super::epoch::{Epoch, Sink};
use super::output::Output;
use super::rehearsal::CLUSTER_LOOP_TURNS;
use super::trace::{Step, Trace};
use super::{Heading, Temporary};
use crate::check::{Action, Checker, Foreseen, Lifetime, Relation, Scope, Tables};
use crate::functions::Context;
use crate::plan::Plan;
use crate::storage::Transaction;
use crate::syntax::Kind;
use crate::syntax::ast::{self, Statement, StatementKind};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span, bail, interrupt, with_stack};

/// Actions that each call the last twice would otherwise never end.
const MAX_STEPS: usize = 500_000;

pub struct Runner<'a, 'b> {
    pub(super) checker: &'a mut Checker,
    pub(super) transaction: Transaction,
    /// As of the last COMMIT.
    pub(super) temporary: Temporary,
    pub(super) foreseen: Foreseen,
    pub(super) epoch: Epoch,
    pub(super) trace: Trace,
    /// How many actions and turns of loops have been run.
    steps: usize,
    output: &'a mut Output<'b>,
}

impl<'a, 'b> Runner<'a, 'b> {
    pub fn new(
        checker: &'a mut Checker,
        transaction: Transaction,
        temporary: Temporary,
        output: &'a mut Output<'b>,
    ) -> Self {
        checker.read_from(Tables {
            snapshot: transaction.snapshot(),
            temporary: temporary.clone(),
            foreseen: Foreseen::default(),
        });
        Self {
            checker,
            transaction,
            temporary,
            foreseen: Foreseen::default(),
            epoch: Epoch::default(),
            trace: Trace::default(),
            steps: 0,
            output,
        }
    }

    /// Runs and commits the statements. It returns the `@` tables that they leave.
    pub fn run(mut self, statements: &[Statement], lifetime: Lifetime) -> Result<Temporary> {
        let each = self.each_statement(statements, lifetime);
        if let Err(error) = each.and_then(|()| self.barrier()) {
            if matches!(error.kind(), Kind::Cancelled | Kind::WrongGuess) {
                return Err(error);
            }
            // The error may come of a wrong guess, which is then the outcome instead.
            self.output.abandon_result();
            return Err(self
                .output
                .release()
                .err()
                .filter(|other| other.kind() != Kind::Invalid)
                .unwrap_or(error));
        }
        self.output.release()?;
        interrupt::check()?;
        let functions = self.checker.catalog.stored.stage()?;
        self.transaction
            .commit()?
            .into_iter()
            .for_each(|warning| self.output.warn(warning));
        functions.publish()?;
        self.output.release().map(|()| self.temporary)
    }

    pub(super) fn each_statement(
        &mut self,
        statements: &[Statement],
        lifetime: Lifetime,
    ) -> Result<()> {
        statements.iter().try_for_each(|statement| {
            self.checker.scope().enter_source(statement.span.source());
            self.statement(statement, lifetime)
        })
    }

    /// COMMIT: runs the epoch, so that the statements after it read what it wrote.
    fn barrier(&mut self) -> Result<()> {
        if self.epoch.is_for_drawing {
            return Ok(());
        }
        std::mem::take(&mut self.epoch).run(
            &self.checker.engine,
            &mut self.transaction,
            self.output,
            &mut self.temporary,
        )?;
        for warning in self.checker.take_warnings() {
            self.output.warn(warning);
        }
        self.transaction.barrier()?;
        self.checker.read_from(Tables {
            snapshot: self.transaction.snapshot(),
            temporary: self.temporary.clone(),
            foreseen: self.foreseen.clone(),
        });
        Ok(())
    }

    pub(super) fn statement(&mut self, statement: &Statement, lifetime: Lifetime) -> Result<()> {
        let span = &statement.span;
        self.note_local_statement(statement);
        match &statement.kind {
            StatementKind::Commit if self.epoch.is_for_drawing => Err(Diagnostic::invalid(
                "EXPLAIN draws one epoch, so it cannot take COMMIT",
            )
            .at(span)),
            StatementKind::Commit => self.barrier(),
            // Scripts for ClickHouse read such a table straight away, with no COMMIT.
            StatementKind::CreateEngineTable(create) if !self.epoch.is_for_drawing => {
                self.checked(span, |runner| match runner.rehearse_change(statement)? {
                    true => Ok(()),
                    false => runner.create_engine_table(create, span),
                })?;
                self.barrier()
            }
            StatementKind::Do(action) => self.action(action).map_err(|error| error.at(span)),
            StatementKind::For(each) => self.each(each).map_err(|error| error.at(span)),
            StatementKind::If {
                condition,
                then,
                otherwise,
            } => {
                match self.checked(span, |runner| {
                    runner.checker.known(condition, &Type::Bool.optional())
                })? {
                    Value::Bool(true) => self.action(then),
                    _ => otherwise
                        .iter()
                        .try_for_each(|otherwise| self.action(otherwise)),
                }
            }
            _ => {
                let is_declaration =
                    self.checked(span, |runner| runner.simple_statement(statement, lifetime))?;
                if self.checker.pragmas().auto_commit && !is_declaration {
                    self.barrier()
                } else {
                    Ok(())
                }
            }
        }
    }

    /// Does some checking for a statement, and sees to what that leaves behind.
    fn checked<T>(
        &mut self,
        statement: &Span,
        check: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        interrupt::check()?;
        self.checker.start_statement();
        let result = check(self);
        self.checker
            .take_warnings()
            .into_iter()
            .for_each(|warning| self.output.warn(warning.at(statement)));
        self.add_discarded(statement);
        result.map_err(|error| self.trace.explain(error, statement))
    }

    fn add_discarded(&mut self, statement: &Span) {
        for plan in self.checker.take_discarded() {
            self.epoch.add(plan, Sink::Discard, statement, &self.trace);
        }
    }

    /// Queues a plan, after the checks of the subquery templates that it uses.
    pub(super) fn add(&mut self, plan: Plan, sink: Sink, statement: &Span) {
        self.add_discarded(statement);
        self.epoch.add(plan, sink, statement, &self.trace);
    }

    /// Returns whether the statement was a declaration.
    fn simple_statement(&mut self, statement: &Statement, lifetime: Lifetime) -> Result<bool> {
        let span = &statement.span;
        if self.draw_change(statement)? || self.rehearse_change(statement)? {
            return Ok(false);
        }
        match &statement.kind {
            StatementKind::Query {
                query,
                output: ast::Output::Discard | ast::Output::FormatNull,
            } => {
                self.checker
                    .relations(query)?
                    .into_iter()
                    .for_each(|rows| self.add(rows.plan, Sink::Discard, span));
            }
            StatementKind::Query {
                query,
                output: ast::Output::Result(label),
            } => {
                let label = label
                    .as_ref()
                    .map(|label| self.checker.label(label))
                    .transpose()?;
                self.checker
                    .relations(query)?
                    .into_iter()
                    .for_each(|rows| self.show(rows, label.clone(), span));
            }
            StatementKind::Explain(explained) => self.explain(explained)?,
            StatementKind::Summarize(query) => self.summarize(query, span)?,
            StatementKind::Insert(insert) => self.insert(insert, span)?,
            StatementKind::CreateTable(create) => self.create_table(create, span)?,
            StatementKind::DropTable { table, if_exists } => self.drop_table(table, *if_exists)?,
            StatementKind::CreateFunction(create) => self.checker.create_function(create)?,
            StatementKind::DropFunction { name, if_exists } => {
                self.checker.drop_function(name, *if_exists)?;
            }
            _ => return self.checker.declare(statement, lifetime),
        }
        Ok(false)
    }

    pub(super) fn show(&mut self, rows: Relation, label: Option<String>, statement: &Span) {
        let heading = Heading {
            label,
            columns: rows.columns(),
            is_summary: false,
        };
        self.add(rows.plan, Sink::Result(heading), statement);
    }

    fn action(&mut self, action: &ast::Action) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            bail!("the script runs more than {MAX_STEPS} actions and turns of loops");
        }
        match action {
            ast::Action::Block(statements) => {
                let scope = self.checker.scope().clone();
                self.within(scope, self.trace.clone(), |runner| runner.block(statements))
            }
            ast::Action::Call {
                callee,
                arguments,
                span,
            } => {
                let called = self.checked(span, |runner| match runner.trace.depth() {
                    ..Action::MAX_DEPTH => runner.checker.action(callee, arguments),
                    _ => Err(Diagnostic::invalid(format!(
                        "actions and loops are nested more than {} deep",
                        Action::MAX_DEPTH
                    ))),
                })?;
                let Some((definition, scope)) = called else {
                    return Ok(());
                };
                let trace = self
                    .trace
                    .enter(span, Step::Action(definition.name.text.clone()));
                self.within(scope, trace, |runner| runner.block(&definition.body))
            }
        }
    }

    fn each(&mut self, each: &ast::For) -> Result<()> {
        let (name, span) = (&each.variable.text, each.variable.span.to(&each.list.span));
        let items = self.checked(&each.list.span, |runner| {
            let list = runner.checker.term(&each.list)?;
            runner.checker.items(list)
        })?;
        if items.len() > CLUSTER_LOOP_TURNS {
            let what = format!("a loop of more than {CLUSTER_LOOP_TURNS} turns");
            self.checker.note_local_only(&what, &span);
        }
        if items.is_empty() {
            return each
                .otherwise
                .iter()
                .try_for_each(|otherwise| self.action(otherwise));
        }
        for item in items {
            let mut scope = self.checker.scope().clone();
            scope.define(name, item.clone());
            let trace = self.trace.enter(&span, Step::Loop(name.clone(), item));
            self.within(scope, trace, |runner| runner.action(&each.body))?;
        }
        Ok(())
    }

    fn block(&mut self, statements: &[Statement]) -> Result<()> {
        interrupt::check()?;
        statements
            .iter()
            .try_for_each(|statement| self.statement(statement, Lifetime::Transaction))
    }

    pub(super) fn within<T>(
        &mut self,
        scope: Scope,
        trace: Trace,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = (
            std::mem::replace(self.checker.scope(), scope),
            std::mem::replace(&mut self.trace, trace),
        );
        let result = with_stack(|| work(self));
        (*self.checker.scope(), self.trace) = outer;
        result
    }
}
