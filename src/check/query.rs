//! Queries as a whole: the body, then ORDER BY and LIMIT.

use std::rc::Rc;
use std::sync::Arc;

use super::fields::Source;
use super::relation::{as_rows, listed_rows, outputs};
use super::{Checker, Place, Relation};
use crate::columns::Direction;
use crate::functions::operators::grouping_key;
use crate::functions::{Context, Term, expected};
use crate::plan::{Expr, Operator, Plan, SortKey};
use crate::syntax::ast::{self, QueryBody};
use crate::types::Type;
use crate::{Diagnostic, Result, Span, bail};

/// Limits on what `$names` and templates can build from a short script.
const MAX_OPERATORS: u64 = 1_000_000;
const MAX_HEIGHT: u32 = 4096;

pub(super) type Order = Vec<(Expr, Direction)>;

/// The rows that LIMIT and OFFSET leave.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    offset: u64,
    count: u64,
}

impl Checker {
    /// One query, or a tuple of them for a PROCESS or REDUCE with several outputs.
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Term> {
        let outer_row = self
            .place
            .row
            .clone()
            .or_else(|| self.place.outer_row.clone());
        let place = Place {
            row: None,
            outer_row,
            ..self.place.clone()
        };
        let term = self
            .at(place, |checker| checker.query_body(query))
            .map_err(|error| error.at(&query.span))?;
        match term.downcast::<Relation>().map(|relation| &relation.plan) {
            Some(plan) if plan.size() > MAX_OPERATORS || plan.height() > MAX_HEIGHT => {
                let message = format!(
                    "a query can have at most {MAX_OPERATORS} steps, {MAX_HEIGHT} levels deep, once its names and calls are expanded"
                );
                Err(Diagnostic::invalid(message).at(&query.span))
            }
            _ => Ok(term),
        }
    }

    pub fn relation(&mut self, query: &ast::Query) -> Result<Relation> {
        single(&self.query(query)?).map_err(|error| error.at(&query.span))
    }

    /// Every output of a query.
    pub fn relations(&mut self, query: &ast::Query) -> Result<Vec<Relation>> {
        Ok(outputs(&self.query(query)?).unwrap_or_default())
    }

    fn query_body(&mut self, query: &ast::Query) -> Result<Term> {
        let slice = query
            .limit
            .as_ref()
            .map(|limit| self.slice(limit))
            .transpose()?;
        let order = query.order_by.as_ref().map_or(&[][..], |order| &order.keys);
        let term = match &query.body {
            QueryBody::Select(select) => return self.select(select, order, slice).map(Term::from),
            QueryBody::Values(rows) => {
                let names = (0..rows[0].len()).map(unnamed).collect();
                let rows = rows
                    .iter()
                    .map(|row| self.exprs(row))
                    .collect::<Result<_>>()?;
                Relation::of_values(rows, names)?.into()
            }
            QueryBody::Combine {
                op,
                quantifier,
                operands,
            } => self
                .combine(*op, *quantifier, operands, &query.span)?
                .into(),
            QueryBody::Process(process) => self.process(process, &query.span)?,
            QueryBody::Reduce(reduce) => self.reduce(reduce, &query.span)?,
            QueryBody::Cogroup(cogroup) => self.cogroup(cogroup, &query.span)?,
            QueryBody::With { tables, query } => {
                for ast::NamedQuery {
                    name,
                    columns,
                    query,
                } in tables
                {
                    let mut source = Source::of(&self.relation(query)?);
                    super::from::rename_columns(&mut source, columns)?;
                    self.place
                        .scope
                        .queries
                        .insert_mut(name.text.clone(), source.into_relation());
                }
                self.query(query)?
            }
        };
        let is_assumed = query.order_by.as_ref().is_none_or(|order| order.assumed);
        if slice.is_none() && (order.is_empty() || (is_assumed && matches!(term, Term::Bundle(_))))
        {
            return Ok(term);
        }
        let Source { plan, fields } = Source::of(&single(&term)?);
        let columns = fields
            .list()
            .iter()
            .map(|field| (field.name.clone(), field.value.clone()))
            .collect();
        let order = self.on_input(&Rc::new(fields), "the ORDER BY of this query", |checker| {
            checker.order(order)
        })?;
        let ordered = ordered(plan, columns, order, slice).into();
        Ok(if listed_rows(&term).is_some() {
            as_rows(ordered)
        } else {
            ordered
        })
    }

    pub(super) fn order(&mut self, keys: &[ast::SortKey]) -> Result<Order> {
        let key = |key: &ast::SortKey| {
            Ok((
                sortable(&self.key(&key.expr, "ORDER BY")?, &key.expr.span)?,
                direction(key),
            ))
        };
        keys.iter().map(key).collect()
    }

    fn slice(&mut self, limit: &ast::Limit) -> Result<Slice> {
        let mut rows = |expr: &ast::Expr| {
            let value = self.expr(expr)?;
            if !value.ty().required().is_integer() && *value.ty() != Type::Null {
                return Err(expected("a number of rows", value.ty()).at(&expr.span));
            }
            let known = self
                .constant(&value)
                .map_err(|error| error.at(&expr.span))?
                .as_int();
            let negative =
                |_| Diagnostic::invalid("a number of rows cannot be negative").at(&expr.span);
            known.map(u64::try_from).transpose().map_err(negative)
        };
        let count = rows(&limit.count)?.unwrap_or(u64::MAX);
        let offset = limit
            .offset
            .as_ref()
            .map(rows)
            .transpose()?
            .flatten()
            .unwrap_or(0);
        Ok(Slice { offset, count })
    }
}

pub(super) fn unnamed(position: usize) -> Arc<str> {
    format!("column{position}").into()
}

pub(super) fn direction(key: &ast::SortKey) -> Direction {
    if key.descending {
        Direction::Descending
    } else {
        Direction::Ascending
    }
}

/// A value in the form that it is sorted or grouped by.
pub(super) fn sortable(value: &Expr, span: &Span) -> Result<Expr> {
    grouping_key(value).map_err(|error| error.at(span))
}

pub(super) fn single(term: &Term) -> Result<Relation> {
    match outputs(term) {
        Some(mut only) if only.len() == 1 => Ok(only.remove(0)),
        Some(several) => {
            let message = format!(
                "the query has {} outputs, but one is needed here",
                several.len()
            );
            Err(Diagnostic::invalid(message).hint("give each a name, as in `$a, $b = PROCESS ...`"))
        }
        None => bail!("expected a query, found {}", term.describe()),
    }
}

/// Makes columns of the keys.
pub(super) fn sort_keys(plan: Plan, order: &Order) -> (Plan, Vec<SortKey>) {
    let varying = || order.iter().filter(|(key, _)| !key.is_closed());
    let (plan, columns) = plan.with_columns(varying().map(|(key, _)| key.clone()));
    let mut seen = hashbrown::HashSet::new();
    let keys = columns
        .into_iter()
        .zip(varying())
        .filter(|(column, _)| seen.insert(column.id()));
    (
        plan,
        keys.map(|(column, (_, direction))| SortKey {
            column,
            direction: *direction,
        })
        .collect(),
    )
}

pub(super) fn sorted(plan: Plan, order: &Order, slice: Option<Slice>) -> Plan {
    let (mut plan, keys) = sort_keys(plan, order);
    if !keys.is_empty() {
        let limit = slice.and_then(|slice| slice.offset.checked_add(slice.count));
        plan = plan.then(Operator::Sort { keys, limit });
    }
    slice
        .into_iter()
        .fold(plan, |plan, Slice { offset, count }| {
            plan.then(Operator::Limit { offset, count })
        })
}

/// Computes the columns for the rows of `plan` that are in the slice of this order.
pub(super) fn ordered(
    mut plan: Plan,
    mut columns: Vec<(Arc<str>, Expr)>,
    mut order: Order,
    slice: Option<Slice>,
) -> Relation {
    let by_name = order.iter().map_while(|(key, direction)| {
        let (name, _) = columns.iter().find(|(_, value)| value == key)?;
        (*direction == Direction::Ascending).then(|| name.to_string())
    });
    let sorted_by = by_name.collect();
    // After a LIMIT few rows are left to compute values for. Otherwise it is best done before
    // the sort, and must be if a random value is both shown and sorted by.
    if !order.is_empty()
        && (slice.is_none() || columns.iter().any(|(_, value)| value.is_volatile()))
    {
        let mut values: Vec<_> = columns
            .iter_mut()
            .map(|(_, value)| value)
            .chain(order.iter_mut().map(|(key, _)| key))
            .collect();
        values.retain(|value| !value.is_closed());
        let (computed, variables) = plan.with_columns(values.iter().map(|value| (**value).clone()));
        values
            .into_iter()
            .zip(variables)
            .for_each(|(value, variable)| *value = variable.expr());
        plan = computed;
    }
    let mut relation = Relation::select(sorted(plan, &order, slice), columns);
    relation.sorted_by = sorted_by;
    relation
}
