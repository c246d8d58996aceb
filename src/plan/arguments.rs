//! Moves an aggregate's argument into a projection below it, if it shares work with the keys or
//! the filters. Evaluated together, they compute that once, such as the check of a JSON document.

use hashbrown::HashSet;

use super::{Expr, Fingerprint, Operator, Plan, Substitution, Variable};
use crate::with_stack;

pub(super) fn project_arguments(plan: &Plan) -> Plan {
    if plan.inputs().is_empty() {
        return plan.clone();
    }
    let mut inputs: Vec<_> = with_stack(|| plan.inputs().iter().map(project_arguments).collect());
    let mut operator = plan.operator().clone();
    if let Operator::Aggregate { states, .. } = &mut operator {
        let computed = costly_parts(row_wise_exprs(&inputs[0]));
        let is_moved = |argument: &&Expr| {
            !argument.is_volatile() && !costly_parts([*argument]).is_disjoint(&computed)
        };
        let arguments = states.iter().flat_map(|(_, state)| &state.args);
        let moved: Vec<_> = arguments.filter(is_moved).cloned().collect();
        let (input, columns) = inputs.remove(0).with_columns(moved.clone());
        let mut to_columns =
            Substitution::new(moved.into_iter().zip(columns.iter().map(Variable::expr)));
        for argument in states.iter_mut().flat_map(|(_, state)| &mut state.args) {
            *argument = to_columns.apply(argument);
        }
        inputs.push(input);
    }
    Plan::new(operator, inputs)
}

/// What the projections and filters at the top of a plan evaluate.
fn row_wise_exprs(mut plan: &Plan) -> Vec<&Expr> {
    let mut exprs = Vec::new();
    while let Operator::Project(_) | Operator::Filter(_) = plan.operator() {
        exprs.extend(plan.operator().exprs());
        plan = &plan.inputs()[0];
    }
    if let Operator::Scan(scan) = plan.operator() {
        exprs.extend(&scan.filters);
    }
    exprs
}

fn costly_parts<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> HashSet<Fingerprint> {
    let mut parts = HashSet::new();
    Expr::walk(exprs, |part| part.is_costly() && parts.insert(part.id()));
    parts
}
