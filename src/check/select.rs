//! SELECT: puts its clauses together in the order in which they apply.

use std::rc::Rc;

use super::fields::{Origin, Source};
use super::grouping::Groups;
use super::query::{Slice, ordered};
use super::row::{Row, Stage};
use super::window::Windows;
use super::{Checker, Relation};
use crate::functions::Context;
use crate::plan::{Expr, Plan, Substitution, Variable, variable_set};
use crate::syntax::ast;
use crate::{Diagnostic, Result};

/// Collects what the SELECT list, HAVING and ORDER BY need to have computed before them.
pub(super) struct Output {
    pub groups: Groups,
    pub windows: Windows,
}

impl Checker {
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        order_by: &[ast::SortKey],
        slice: Option<Slice>,
    ) -> Result<Relation> {
        let Source { plan, fields } = match &select.from {
            Some(from) => self.from(from)?,
            None => Source::new(Plan::single(), []),
        };
        let mut fields = Rc::new(fields);
        let mut with_keys = fields.clone();
        let keys = self.group_keys(select, &mut with_keys)?;
        if !self.pragmas().group_by_expr_after_where {
            fields = with_keys;
        }
        let filter = self.on_input(&fields, "WHERE", |checker| {
            checker.conditions(&select.filter)
        });
        let plan = plan.filter(filter.map_err(|error| explain_alias(error, select, "WHERE"))?);
        let (plan, groups) = Groups::new(plan, keys, Rc::make_mut(&mut fields));

        let output = Rc::new(Output {
            groups,
            windows: Windows::new(&select.windows)?,
        });
        let row = |stage| Row::new(&fields, stage);
        let having = self.on_row(row(Stage::Groups(output.clone(), "HAVING")), |checker| {
            checker.conditions(&select.having)
        });
        let mut having = having.map_err(|error| explain_alias(error, select, "HAVING"))?;
        let mut columns = self.on_row(row(Stage::Windows(output.clone())), |checker| {
            checker.name_partition_keys()?;
            checker.projection(select)
        })?;
        let mut ordering = row(Stage::Windows(output.clone()));
        ordering.aliases.extend(columns.iter().cloned());
        let mut order = self.on_row(ordering, |checker| checker.order(order_by))?;

        if let Some(having) = select
            .having
            .as_ref()
            .filter(|_| !output.groups.is_grouped() && !select.distinct)
        {
            let error = Diagnostic::invalid("HAVING needs GROUP BY or an aggregate function");
            return Err(error.hint("use WHERE").at(&having.span));
        }
        let (plan, mut grounding) = self.aggregate(plan, &output.groups)?;
        grounding.apply(&plan, &mut having)?;
        let plan = output
            .windows
            .compute(plan.filter(having), &mut grounding)?;
        grounding.apply(
            &plan,
            columns
                .iter_mut()
                .map(|(_, value)| value)
                .chain(order.iter_mut().map(|(key, _)| key)),
        )?;
        if !select.distinct {
            let has_star = select
                .items
                .iter()
                .any(|item| matches!(item, ast::SelectItem::Star { .. }));
            let is_taken = columns
                .iter()
                .any(|(name, _)| Origin::NAMES.contains(&&**name));
            let passes_origin = has_star && !is_taken && !output.groups.is_grouped();
            let Some(origin) = fields.origin.as_ref().filter(|_| passes_origin) else {
                return Ok(ordered(plan, columns, order, slice));
            };
            columns.extend(origin.columns());
            return Ok(ordered(plan, columns, order, slice).hiding_origin());
        }

        let values: Vec<_> = columns.iter().map(|(_, value)| value.clone()).collect();
        let (plan, distinct) = self.distinct(plan, &values, select.items[0].span())?;
        let varying = values
            .into_iter()
            .zip(distinct.iter().map(Variable::expr))
            .filter(|(value, _)| !value.is_closed());
        let (mut selected, available) = (Substitution::new(varying), variable_set(plan.columns()));
        for ((key, _), written) in order.iter_mut().zip(order_by) {
            *key = selected.apply(key);
            if !key.reads_only(&available) {
                return Err(Diagnostic::invalid(
                    "with DISTINCT, ORDER BY can use only what is selected",
                )
                .at(&written.expr.span));
            }
        }
        columns
            .iter_mut()
            .zip(distinct)
            .for_each(|((_, value), column)| *value = column.expr());
        Ok(ordered(plan, columns, order, slice))
    }

    pub(super) fn conditions(&mut self, clause: &Option<ast::Expr>) -> Result<Vec<Expr>> {
        clause
            .iter()
            .map(|condition| self.condition(condition))
            .collect()
    }
}

/// Adds a hint where a clause uses a name from the SELECT list, as other dialects allow.
pub(super) fn explain_alias(error: Diagnostic, select: &ast::Select, clause: &str) -> Diagnostic {
    let mut items = select.items.iter().filter_map(|item| match item {
        ast::SelectItem::Expr(ast::Aliased { expr, alias }) => Some((expr, alias.as_ref()?)),
        ast::SelectItem::Star { .. } => None,
    });
    match items.find(|(_, alias)| error.message() == format!("unknown column `{alias}`")) {
        Some((expr, alias)) if clause == "GROUP BY" => error.hint(format!(
            "name the key here instead: SELECT {alias} ... GROUP BY {} AS {alias}",
            expr.span.text()
        )),
        Some(_) => error.hint(format!(
            "{clause} does not see the names of the SELECT list; repeat the expression"
        )),
        None => error,
    }
}
