//! Aggregate functions. Each asks for mergeable states and gives its result as an expression.
//!
//! The same accumulators serve GROUP BY, window frames and `ListAggregate`.

mod best;
mod catalog;
mod collect;
pub mod factory;
mod folds;
mod frequent;
pub mod histogram;
mod moments;
mod nested;
mod numeric;
mod percentile;
mod runs;
mod sketch;
mod udaf;

use std::borrow::Cow;

pub use catalog::FUNCTIONS;
pub(super) use nested::LambdasFrom;
pub(super) use runs::fold_runs;

use super::registry::Builtin;
use super::{Aggregates, Arguments, Call, Context, GroupSize, Term};
use crate::columns::Column;
use crate::plan::{Expr, Groups};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

/// Which of a group's values an aggregate function sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inputs {
    All,
    /// Each distinct value of the first argument, once.
    Distinct,
}

/// Checks a call, adding the states that it needs to `aggregates`. The result reads only those.
pub fn bind(
    cx: &mut dyn Context,
    builtin: &'static Builtin,
    arguments: Arguments,
    inputs: Inputs,
    aggregates: &mut Aggregates,
) -> Result<Expr> {
    let Some((parameters, rule)) = builtin.as_aggregate() else {
        let message = format!("{} is not an aggregate function", builtin.name);
        return Err(Diagnostic::invalid(message).at(&arguments.span));
    };
    Call::bind(cx, (builtin.name, parameters), arguments, |call| {
        let known = aggregates.states.len();
        let result = match inputs {
            Inputs::All => rule(call, aggregates)?,
            Inputs::Distinct => {
                let counted = (builtin.name == "COUNT").then_some(call.value(0)?);
                let result = over_distinct(call, aggregates, rule)?;
                aggregates.distinct_calls.push((result.clone(), counted));
                result
            }
        };
        let states = &aggregates.states;
        let mut lambdas = states[known..].iter().flat_map(|(_, state)| &state.lambdas);
        let is_state = |id: &_| states.iter().any(|(state, _)| state.id() == *id);
        if lambdas.any(|lambda| lambda.captured().next().is_some())
            || !result.variables().iter().all(is_state)
        {
            bail!("only the aggregated values may read columns");
        }
        Ok(result)
    })
}

/// Collects each group's distinct values, and runs the rule over those lists.
fn over_distinct(
    call: &mut Call<'_>,
    aggregates: &mut Aggregates,
    rule: super::AggregateRule,
) -> Result<Expr> {
    let value = call.value(0)?;
    let varies = |term: &Term| matches!(term, Term::Value(value) if !value.is_closed());
    if call.args[1..].iter().any(varies) {
        bail!("with DISTINCT, only the first argument may read columns");
    }
    let lists = collect::distinct(&value, aggregates)?;
    let reduction = nested::Reduction::new(value.ty(), aggregates.size, |item, inner| {
        call.args[0] = item.into();
        rule(call, inner)
    })?;
    Ok(reduction.of_list(lists))
}

/// Removes the Optional of a state that is NULL for no values, where a group always has some.
fn settled(state: Expr, input: &Expr, size: GroupSize) -> Expr {
    match (input.ty(), size) {
        (Type::Null, _) => Expr::null(),
        (Type::Optional(_), _) | (_, GroupSize::MayBeEmpty) => state,
        _ => state.assume_present(),
    }
}

/// Applies `body` to a value that is not NULL.
fn map_present(value: &Expr, body: impl FnOnce(&Expr) -> Result<Expr>) -> Result<Expr> {
    Expr::lift(std::slice::from_ref(value), |values| body(&values[0]))
}

/// A constant argument that says how many items to keep, if it was given.
fn size_argument(call: &mut Call<'_>, index: usize) -> Result<Option<usize>> {
    if index >= call.args.len() {
        return Ok(None);
    }
    match call.integer(index)? {
        ..0 => bail!("argument {} must not be negative", index + 1),
        size => Ok(Some(size.min(u32::MAX.into()) as usize)),
    }
}

/// The rows that are not NULL, with their groups.
fn present_rows<'a>(groups: Groups<'a>, column: &Column) -> (Cow<'a, [u32]>, Column) {
    let Some(valid) = column.validity() else {
        return (groups.ids.into(), column.clone());
    };
    let ids = valid.true_idx_iter().map(|row| groups.ids[row]);
    (ids.collect(), column.filter(valid))
}
