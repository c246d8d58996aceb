//! Drops the columns that nothing reads, so that scans decode only the rest.

use super::{Expr, FingerprintMap, Operator, Plan, Variable, VariableSet, variable_set};
use crate::with_stack;

/// The columns that the users of each shared plan read, with repeats.
pub(super) type Needs = FingerprintMap<Vec<Variable>>;

impl Plan {
    /// Gives only these columns, and computes no others. It must have no shared part.
    pub fn narrowed_to(&self, wanted: &[Variable]) -> Self {
        prune(self, wanted, &mut Needs::default()).keep(wanted)
    }
}

/// A plan with at least the `wanted` columns.
pub(super) fn prune(plan: &Plan, wanted: &[Variable], needs: &mut Needs) -> Plan {
    narrow(plan, &variable_set(wanted), needs)
}

fn narrow(plan: &Plan, wanted: &VariableSet, needs: &mut Needs) -> Plan {
    let is_wanted = |column: &Variable| wanted.contains(&column.id());
    let mut operator = plan.operator().clone();
    let mut read = VariableSet::new();
    match &mut operator {
        Operator::Scan(scan) => {
            let filtered: VariableSet = scan
                .filters
                .iter()
                .flat_map(Expr::variables)
                .copied()
                .collect();
            scan.columns
                .retain(|(column, _)| is_wanted(column) || filtered.contains(&column.id()));
            scan.columns.sort_by_key(|(column, _)| !is_wanted(column));
            scan.outputs = scan
                .columns
                .partition_point(|(column, _)| is_wanted(column));
        }
        Operator::Single => {}
        Operator::Project(columns) => columns.retain(|(column, _)| is_wanted(column)),
        Operator::Filter(_) | Operator::Limit { .. } => read.extend(wanted),
        Operator::Sort { keys, .. } => read.extend(
            wanted
                .iter()
                .copied()
                .chain(keys.iter().map(|key| key.column.id())),
        ),
        Operator::Flatten { keep, .. } => {
            keep.retain(is_wanted);
            read = variable_set(&*keep);
        }
        Operator::Aggregate { keys, states } => {
            states.retain(|(state, _)| is_wanted(state));
            read = variable_set(&*keys);
        }
        Operator::Window(window) => {
            window.functions.retain(|(column, _)| is_wanted(column));
            if window.functions.is_empty() {
                return with_stack(|| narrow(&plan.inputs()[0], wanted, needs));
            }
            let order = window.order.iter().map(|key| &key.column);
            read = variable_set(window.partition.iter().chain(order));
            read.extend(wanted);
        }
        Operator::Join(join) => {
            join.columns.retain(is_wanted);
            let keys = join.keys.iter().flat_map(|(left, right)| [left, right]);
            read = variable_set(join.columns.iter().chain(keys));
        }
        Operator::Union(columns) => {
            let inputs = plan.inputs().iter().map(|input| {
                let pairs = columns
                    .iter()
                    .zip(input.columns())
                    .filter(|(column, _)| is_wanted(column));
                let own: Vec<_> = pairs.map(|(_, own)| own.clone()).collect();
                with_stack(|| prune(input, &own, needs)).keep(&own)
            });
            let inputs = inputs.collect();
            columns.retain(is_wanted);
            return Plan::new(operator, inputs);
        }
        Operator::Shared { plan, columns } => {
            columns.retain(is_wanted);
            needs
                .entry(*plan)
                .or_default()
                .extend(columns.iter().cloned());
        }
    }
    read.extend(operator.exprs().into_iter().flat_map(Expr::variables));
    let inputs = plan
        .inputs()
        .iter()
        .map(|input| with_stack(|| narrow(input, &read, needs)));
    let inputs: Vec<_> = inputs.collect();
    match (&operator, &inputs[..]) {
        (Operator::Project(columns), [input]) if passes_through(columns, input) => input.clone(),
        // The engine then filters only the columns that go on.
        (Operator::Filter(_), [input]) => {
            let kept: Vec<_> = input
                .columns()
                .iter()
                .filter(|column| is_wanted(column))
                .cloned()
                .collect();
            Plan::new(operator, inputs).keep(&kept)
        }
        _ => Plan::new(operator, inputs),
    }
}

fn passes_through(columns: &[(Variable, Expr)], input: &Plan) -> bool {
    let same = |((column, value), own): (&(Variable, Expr), &Variable)| {
        column == own && *value == own.expr()
    };
    columns.len() == input.columns().len() && columns.iter().zip(input.columns()).all(same)
}
