//! COMBINE: a function gets each key with its rows from two inputs, as two lists.

use std::rc::Rc;

use super::Checker;
use super::combine::concatenated;
use super::fields::Source;
use super::process::{one_key, rows_of};
use super::query::sorted;
use crate::functions::{Aggregates, Context, GroupSize, Term, unify};
use crate::plan::Expr;
use crate::syntax::ast::{self, ExprKind};
use crate::types::Value;
use crate::{Diagnostic, Result, Span, bail};

impl Checker {
    pub(super) fn cogroup(&mut self, cogroup: &ast::Cogroup, span: &Span) -> Result<Term> {
        let ast::Cogroup {
            sides,
            on,
            call: written,
        } = cogroup;
        let ExprKind::Call(call) = &written.kind else {
            bail!("USING needs a call")
        };
        if call.arguments.len() != sides.len() {
            let message = "the function of COMBINE is given two expressions: the item of each row on either side";
            return Err(Diagnostic::invalid(message).at(&written.span));
        }
        let sources = [self.input(&sides[0].0)?, self.input(&sides[1].0)?];
        let keys = self.equated(&sources, on)?;
        let keys = keys
            .iter()
            .map(|(pair, span)| unify(pair).map_err(|error| error.at(span)));
        let keys = keys.collect::<Result<Vec<_>>>()?;

        let (mut plans, mut items) = (Vec::new(), Vec::new());
        for (side, Source { plan, fields }) in sources.into_iter().enumerate() {
            let (item, order) = self.on_input(&Rc::new(fields), "COMBINE", |checker| {
                Ok((
                    checker.expr(&call.arguments[side].expr)?,
                    checker.order(&sides[side].1)?,
                ))
            })?;
            plans.push(sorted(plan, &order, None));
            items.push(item.just());
        }
        // A row has its own side's item, and for the other side a NULL, which the list leaves out.
        let rows = plans.into_iter().enumerate().map(|(side, plan)| {
            let items = items
                .iter()
                .enumerate()
                .map(|(owner, item)| match owner == side {
                    true => item.clone(),
                    false => Expr::constant(item.ty().clone(), Value::Null),
                });
            plan.select(keys.iter().map(|pair| pair[side].clone()).chain(items))
        });
        let rows = concatenated(rows.collect());
        let (keys, items) = rows.columns().split_at(keys.len());
        let mut aggregates = Aggregates::new(GroupSize::NeverEmpty);
        let lists = items
            .iter()
            .map(|item| self.aggregate_of("AGGREGATE_LIST", item.expr(), &mut aggregates, span));
        let lists = lists.collect::<Result<Vec<_>>>()?;
        let keys: Vec<_> = keys.iter().map(|key| (key.expr(), &on.span)).collect();
        let (plan, key) = self.group(rows.clone(), &keys, aggregates)?;

        let arguments = [one_key(key)].into_iter().chain(lists).map(Term::Value);
        self.term(&call.callee)?
            .apply(self, arguments.collect(), &written.span)
            .and_then(|result| rows_of(plan, self.value(result)?, None))
            .map_err(|error| error.at(&written.span))
    }
}
