//! Keeps a lambda that reads a long list of its row from copying that list for every item.
//!
//! For such a row the lambda is run apart, with the row's lists as constants in its body.

use crate::Result;
use crate::columns::Column;
use crate::plan::{Expr, Kernel, Lambda, Substitution};

/// Rewriting and running a lambda once costs about as much as copying this many items.
const ITEMS_PER_RUN: u64 = 2048;

/// With fewer sets of arguments than this, the copies cost no more than a constant factor.
const FEWEST_CALLS: usize = 32;

/// Calls `apply` on all the arguments, at once or in parts.
///
/// `inherited` gives the value of an expression on the rows that `parents` names, if it is known.
pub fn apply_in_parts(
    (lambda, arguments, parents): (&Lambda, &[Column], &[u32]),
    inherited: impl Fn(&Expr) -> Option<Column>,
    apply: impl Fn(&Lambda, &[Column], &[u32]) -> Result<Column>,
) -> Result<Column> {
    let lists = match parents.len() {
        ..FEWEST_CALLS => Vec::new(),
        _ => captured_lists(lambda, inherited),
    };
    if lists.is_empty() {
        return apply(lambda, arguments, parents);
    }
    let runs: Vec<_> = parents.chunk_by(u32::eq).collect();
    let rows: Vec<_> = runs.iter().map(|run| run[0]).collect();
    let weights = lists.iter().map(|(_, column)| column.take(&rows).weights());
    let weights: Vec<_> = weights.collect();
    let apply_to = |lambda: &Lambda, first: usize, end: usize| {
        let own = arguments.iter().map(|all| all.slice(first, end - first));
        apply(lambda, &own.collect::<Vec<_>>(), &parents[first..end])
    };
    let (mut results, mut done, mut end) = (Vec::new(), 0, 0);
    for (index, run) in runs.into_iter().enumerate() {
        let first = end;
        end += run.len();
        let items: u64 = weights.iter().map(|weights| weights[index] - 1).sum();
        if items * run.len() as u64 > ITEMS_PER_RUN {
            results.push(apply_to(lambda, done, first)?);
            results.push(apply_to(&specialized(lambda, &lists, run[0]), first, end)?);
            done = end;
        }
    }
    results.push(apply_to(lambda, done, end)?);
    Ok(Column::concat(&results))
}

/// The values that a lambda inherits and that may hold lists.
fn captured_lists(
    lambda: &Lambda,
    inherited: impl Fn(&Expr) -> Option<Column>,
) -> Vec<(Expr, Column)> {
    use crate::types::Type::{Dict, List, Stream};
    let (outer, mut found): (Vec<_>, _) = (lambda.captured().collect(), Vec::new());
    Expr::walk([&lambda.body], |expr| {
        let is_outer = |id| outer.contains(id);
        if !expr.variables().iter().any(is_outer) {
            return false;
        }
        let all_outer = expr.variables().iter().all(is_outer);
        let Some(column) = all_outer.then(|| inherited(expr)).flatten() else {
            return true;
        };
        if expr
            .ty()
            .contains(&mut |ty| matches!(ty, List(_) | Stream(_) | Dict(..)))
        {
            found.push((expr.clone(), column));
        }
        false
    });
    found
}

/// The lambda with one row's values in place of the expressions that give them.
fn specialized(lambda: &Lambda, values: &[(Expr, Column)], row: u32) -> Lambda {
    let constants = values.iter().map(|(expr, column)| {
        let value = column.slice(row as usize, 1);
        let constant = Kernel::new("Captured", [], expr.ty().clone());
        (expr.clone(), constant.run(move |_| value.clone()))
    });
    Substitution::new(constants).apply_lambda(lambda)
}
