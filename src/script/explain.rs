//! EXPLAIN: checks a statement or a whole block, and draws its plans in place of running them.

use super::epoch::Epoch;
use super::statements::Runner;
use crate::check::{Lifetime, Relation};
use crate::plan::{Expr, Plan};
use crate::syntax::ast::{Statement, StatementKind};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, Span};

impl Runner<'_, '_> {
    pub(super) fn explain(&mut self, statement: &Statement) -> Result<()> {
        let waiting = std::mem::replace(&mut self.epoch, Epoch::for_drawing());
        let outcome = self.statement(statement, Lifetime::Transaction);
        let drawn = std::mem::replace(&mut self.epoch, waiting);
        outcome?;
        if drawn.plans().is_empty() {
            let error = Diagnostic::invalid("there is no query to explain");
            return Err(
                error.hint("EXPLAIN takes a query, an INSERT, a loop or `DO BEGIN ... END DO`")
            );
        }
        let lines = self.checker.engine.prepare(drawn.plans()).explain();
        let lines = Value::List(lines.iter().map(|line| Value::from(&**line)).collect());
        let lines = Expr::constant(Type::list(Type::String), lines);
        let (plan, _) = Plan::single().flatten(lines, Type::String);
        self.show(
            Relation::new(plan, vec!["plan".into()]),
            None,
            &statement.span,
        );
        Ok(())
    }

    /// Under EXPLAIN, sees to a statement that would change tables. Returns whether it did.
    pub(super) fn draw_change(&mut self, statement: &Statement) -> Result<bool> {
        let span: &Span = &statement.span;
        let rows = match &statement.kind {
            _ if !self.epoch.is_for_drawing => return Ok(false),
            StatementKind::Insert(insert) => Some(self.checker.rows_to_insert(insert)?.rows),
            StatementKind::CreateTable(create) => (create
                .query
                .as_ref()
                .map(|query| self.checker.relation(query)))
            .transpose()?,
            StatementKind::DropTable { .. } => None,
            _ => return Ok(false),
        };
        rows.into_iter()
            .for_each(|rows| self.add(rows.plan, super::epoch::Sink::Discard, span));
        Ok(true)
    }
}
