//! UNION, INTERSECT and EXCEPT.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::{Checker, Relation};
use crate::functions::operators::{binary, compare};
use crate::functions::{Aggregates, Context, GroupSize, unify};
use crate::plan::{Comparison, Expr, Operator, Plan, Variable};
use crate::syntax::ast::{self, BinaryOp, Quantifier, SetOp};
use crate::types::Type;
use crate::{Result, Span, bail};

/// How the columns of the operands are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Matching {
    ByName,
    ByPosition,
}

impl Checker {
    pub(super) fn combine(
        &mut self,
        op: SetOp,
        quantifier: Quantifier,
        operands: &[ast::Query],
        span: &Span,
    ) -> Result<Relation> {
        let operands = operands
            .iter()
            .map(|operand| self.relation(operand))
            .collect::<Result<Vec<_>>>()?;
        let matching = if self.pragmas().positional_union_all {
            Matching::ByPosition
        } else {
            Matching::ByName
        };
        if (op, quantifier) == (SetOp::Union, Quantifier::All) {
            return union_all(&operands, matching);
        }
        let (names, mut plans) = aligned(&operands, matching)?;
        let plan = match op {
            SetOp::Union => {
                let all = concatenated(plans);
                self.distinct(all.clone(), &values(all.columns()), span)?.0
            }
            _ => {
                let first = plans.remove(0);
                plans.into_iter().try_fold(first, |left, right| {
                    self.compare_counts(op, quantifier, [left, right], span)
                })?
            }
        };
        Ok(Relation::new(plan, names))
    }

    /// INTERSECT or EXCEPT: counts each row on both sides, and repeats it as often as it remains.
    fn compare_counts(
        &mut self,
        op: SetOp,
        quantifier: Quantifier,
        sides: [Plan; 2],
        span: &Span,
    ) -> Result<Plan> {
        let marked = sides.into_iter().enumerate().map(|(side, plan)| {
            let marks = [0, 1].map(|own| Expr::bool(own == side));
            plan.clone()
                .select(values(plan.columns()).into_iter().chain(marks))
        });
        let all = concatenated(marked.collect());
        let (columns, marks) = all.columns().split_at(all.columns().len() - 2);
        let mut aggregates = Aggregates::new(GroupSize::NeverEmpty);
        let left = self.aggregate_of("COUNT_IF", marks[0].expr(), &mut aggregates, span)?;
        let right = self.aggregate_of("COUNT_IF", marks[1].expr(), &mut aggregates, span)?;
        let keys: Vec<_> = columns.iter().map(|column| (column.expr(), span)).collect();
        let (counted, row) = self.group(all.clone(), &keys, aggregates)?;

        let zero = Expr::integer(Type::Uint64, 0);
        let fewer = self.builtin(
            "MIN_OF",
            vec![left.clone().into(), right.clone().into()],
            span,
        )?;
        let fewer = self.value(fewer)?;
        let copies = match (op, quantifier) {
            (SetOp::Except, Quantifier::Distinct) => {
                return Ok(counted
                    .filter(vec![compare(Comparison::Equal, &right, &zero)?])
                    .select(row));
            }
            (_, Quantifier::Distinct) => {
                return Ok(counted
                    .filter(vec![compare(Comparison::Greater, &fewer, &zero)?])
                    .select(row));
            }
            (SetOp::Except, Quantifier::All) => {
                binary(BinaryOp::Subtract, &left, &fewer, &Default::default())?
            }
            (_, Quantifier::All) => fewer,
        };
        let copies = self.builtin(
            "ListReplicate",
            vec![Expr::void().into(), copies.into()],
            span,
        )?;
        Ok(counted
            .flatten(self.value(copies)?, Type::Void)
            .0
            .select(row))
    }
}

pub(super) fn union_all(operands: &[Relation], matching: Matching) -> Result<Relation> {
    let with_origins: Option<Vec<_>> = operands
        .iter()
        .map(|operand| operand.with_origin().cloned())
        .collect();
    if let Some(operands) = with_origins.filter(|_| matching == Matching::ByName) {
        return union_all(&operands, matching).map(Relation::hiding_origin);
    }
    let (names, plans) = aligned(operands, matching)?;
    Ok(Relation::new(concatenated(plans), names))
}

fn values(columns: &[Variable]) -> Vec<Expr> {
    columns.iter().map(Variable::expr).collect()
}

/// One or more plans with the same column types, one after another.
pub(super) fn concatenated(plans: Vec<Plan>) -> Plan {
    let columns = plans[0]
        .columns()
        .iter()
        .map(|column| Variable::new(column.ty().clone()));
    Plan::new(Operator::Union(columns.collect()), plans)
}

/// Gives all the operands the same columns, in their common types. A missing one is NULL.
fn aligned(operands: &[Relation], matching: Matching) -> Result<(Vec<Arc<str>>, Vec<Plan>)> {
    let first = &operands[0].names;
    if matching == Matching::ByPosition
        && let Some(other) = operands
            .iter()
            .find(|other| other.names.len() != first.len())
    {
        bail!(
            "under PositionalUnionAll the queries need as many columns, but have {} and {}",
            first.len(),
            other.names.len()
        );
    }
    let names_of = |operand: &'_ Relation| {
        if matching == Matching::ByName {
            operand.names.clone()
        } else {
            first.clone()
        }
    };
    let places: Vec<HashMap<_, _>> = operands
        .iter()
        .map(|operand| names_of(operand).into_iter().zip(0..).collect())
        .collect();
    let names: IndexSet<_> = operands.iter().flat_map(names_of).collect();

    let mut rows = vec![Vec::new(); operands.len()];
    for name in &names {
        let own = operands.iter().zip(&places).map(|(operand, places)| {
            places
                .get(name)
                .map_or_else(Expr::null, |&at| operand.adaptable(at))
        });
        let unified = unify(&own.collect::<Vec<_>>())
            .map_err(|error| error.context(format_args!("column `{name}`")))?;
        rows.iter_mut()
            .zip(unified)
            .for_each(|(row, value)| row.push(value));
    }
    let plans = operands
        .iter()
        .zip(rows)
        .map(|(operand, row)| operand.plan.clone().select(row));
    Ok((names.into_iter().collect(), plans.collect()))
}
