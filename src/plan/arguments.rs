//! Moves the costly arguments of aggregates into a projection below them.
//!
//! There they are evaluated along with the keys and the filters, so that what those have in
//! common, such as the check of one JSON document, is computed once.

use super::{Expr, Operator, Plan, Substitution};
use crate::with_stack;

pub(super) fn project_arguments(plan: &Plan) -> Plan {
    if plan.inputs().is_empty() {
        return plan.clone();
    }
    let mut inputs: Vec<_> = with_stack(|| plan.inputs().iter().map(project_arguments).collect());
    let mut operator = plan.operator().clone();
    if let Operator::Aggregate { states, .. } = &mut operator {
        let arguments = states.iter().flat_map(|(_, state)| &state.args);
        let is_moved = |argument: &&Expr| argument.is_costly() && !argument.is_volatile();
        let moved: Vec<_> = arguments.filter(is_moved).cloned().collect();
        let (input, columns) = inputs.remove(0).with_columns(moved.clone());
        let mut to_columns =
            Substitution::new(moved.into_iter().zip(columns.iter().map(|c| c.expr())));
        for argument in states.iter_mut().flat_map(|(_, state)| &mut state.args) {
            *argument = to_columns.apply(argument);
        }
        inputs.push(input);
    }
    Plan::new(operator, inputs)
}
