//! Moves filters towards the scans.
//!
//! A condition that can fail, or is volatile, only moves to where it sees the very same rows.

use super::{
    Comparison, Expr, Join, JoinKind, Op, Operator, Plan, Substitution, Variable, VariableSet,
    Window, variable_set,
};
use crate::with_stack;

/// The plan with `conditions` applied on top, and every filter as low as it can go.
pub fn push_filters(plan: &Plan, conditions: Vec<Expr>) -> Plan {
    with_stack(|| match plan.operator() {
        Operator::Scan(scan) => {
            let mut scan = scan.clone();
            scan.filters.extend(conditions);
            // The sort is stable, so each guarded condition stays behind all that were before it.
            scan.filters
                .sort_by_key(|filter| (is_pinned(filter), is_pinned(filter) || filter.is_costly()));
            Plan::new(Operator::Scan(scan), Vec::new())
        }
        Operator::Filter(own) => {
            let own = own.iter().flat_map(Expr::conjuncts);
            push_filters(&plan.inputs()[0], own.chain(conditions).collect())
        }
        Operator::Project(columns) => through_projection(plan, columns, conditions),
        Operator::Sort { limit: None, .. } => over(plan, conditions, Vec::new()),
        Operator::Flatten { keep: columns, .. }
        | Operator::Aggregate { keys: columns, .. }
        | Operator::Window(Window {
            partition: columns, ..
        }) => {
            let columns = variable_set(columns);
            let movable = |c: &Expr| !is_pinned(c) && !c.is_closed() && c.reads_only(&columns);
            let (moved, held) = conditions.into_iter().partition(movable);
            over(plan, moved, held)
        }
        Operator::Union(columns) => {
            let inputs = plan.inputs().iter().map(|input| {
                let mut rename = renaming(columns.iter().zip(input.columns()));
                push_filters(input, conditions.iter().map(|c| rename.apply(c)).collect())
            });
            Plan::new(plan.operator().clone(), inputs.collect())
        }
        Operator::Join(join) => through_join(join, plan.inputs(), conditions),
        _ => over(plan, Vec::new(), conditions),
    })
}

fn is_pinned(condition: &Expr) -> bool {
    condition.can_fail() || condition.is_volatile()
}

/// Rebuilds an operator with `moved` below it and `held` above it.
fn over(plan: &Plan, moved: Vec<Expr>, held: Vec<Expr>) -> Plan {
    let inputs = plan
        .inputs()
        .iter()
        .map(|input| push_filters(input, moved.clone()));
    Plan::new(plan.operator().clone(), inputs.collect()).filter(held)
}

fn renaming<'a>(pairs: impl Iterator<Item = (&'a Variable, &'a Variable)>) -> Substitution {
    Substitution::new(pairs.map(|(from, to)| (from.expr(), to.expr().relabel(from.ty().clone()))))
}

fn through_projection(plan: &Plan, columns: &[(Variable, Expr)], conditions: Vec<Expr>) -> Plan {
    if conditions.is_empty() {
        return over(plan, conditions, Vec::new());
    }
    // Moving a condition computes the columns that it reads a second time.
    let repeatable = columns
        .iter()
        .filter(|(_, value)| !value.is_costly() && !is_pinned(value));
    let readable = variable_set(repeatable.clone().map(|(column, _)| column));
    let mut inline =
        Substitution::new(repeatable.map(|(column, value)| (column.expr(), value.clone())));
    let (mut moved, mut held) = (Vec::new(), Vec::new());
    for condition in conditions {
        let inlined = inline.apply(&condition);
        // Over constants it would be drawn once, not for each row.
        let stays_volatile = inlined.is_volatile() == condition.is_volatile();
        if condition.reads_only(&readable)
            && stays_volatile
            && (held.is_empty() || !is_pinned(&condition))
        {
            moved.extend(inlined.conjuncts());
        } else {
            held.push(condition);
        }
    }
    over(plan, moved, held)
}

fn through_join(join: &Join, inputs: &[Plan], conditions: Vec<Expr>) -> Plan {
    let sides = [0, 1].map(|side| variable_set(inputs[side].columns()));
    let open = match join.kind {
        JoinKind::Inner => [true, true],
        JoinKind::Left | JoinKind::Semi | JoinKind::Anti => [true, false],
        JoinKind::Full => [false, false],
    };
    let (mut join, mut moved, mut held) = (join.clone(), [Vec::new(), Vec::new()], Vec::new());
    for condition in conditions {
        if is_pinned(&condition) {
            held.push(condition);
        } else if let Some(side) =
            (0..2).find(|&side| open[side] && condition.reads_only(&sides[side]))
        {
            moved[1 - side].extend(across_keys(&condition, &join, side));
            moved[side].push(condition);
        } else if let Some(key) =
            join_key(&condition, &sides).filter(|_| join.kind == JoinKind::Inner)
        {
            join.keys.push(key);
        } else {
            for side in (0..2).filter(|&side| open[side]) {
                moved[side].extend(implied(&condition, &sides[side]));
            }
            held.push(condition);
        }
    }
    let inputs = inputs
        .iter()
        .zip(moved)
        .map(|(input, moved)| push_filters(input, moved));
    Plan::new(Operator::Join(join), inputs.collect()).filter(held)
}

/// What a condition on one side's keys says of the other's, where equal keys are equal bits.
fn across_keys(condition: &Expr, join: &Join, side: usize) -> Option<Expr> {
    let pairs = join.keys.iter().map(|(left, right)| {
        if side == 0 {
            (left, right)
        } else {
            (right, left)
        }
    });
    let pairs = pairs.filter(|(own, other)| {
        let ty = own.ty().required();
        own.ty() == other.ty() && (ty.is_integer() || ty.is_text())
    });
    let is_about_keys = condition.reads_only(&variable_set(pairs.clone().map(|pair| pair.0)));
    (is_about_keys && !condition.is_closed() && !condition.is_costly())
        .then(|| renaming(pairs).apply(condition))
}

/// Reads `left.a = right.b` as a pair of keys, where equal bits mean equal values.
fn join_key(condition: &Expr, sides: &[VariableSet; 2]) -> Option<(Variable, Variable)> {
    let (Op::Call(routine), [a, b]) = (condition.op(), condition.args()) else {
        return None;
    };
    let ty = a.ty().required();
    if routine.comparison != Some(Comparison::Equal) || !(ty.is_integer() || ty.is_text()) {
        return None;
    }
    let (a, b) = (a.underlying_variable()?, b.underlying_variable()?);
    let mut orders = [(a.clone(), b.clone()), (b, a)].into_iter();
    orders.find(|(left, right)| sides[0].contains(&left.id()) && sides[1].contains(&right.id()))
}

/// What an OR implies about one side: some branch's conditions on that side must hold.
fn implied(condition: &Expr, side: &VariableSet) -> Option<Expr> {
    if !matches!(condition.op(), Op::Or) {
        return None;
    }
    let branch = |branch: &Expr| {
        let mut parts = branch.conjuncts();
        parts.retain(|part| part.reads_only(side));
        (!parts.is_empty()).then(|| Expr::and(parts))
    };
    condition
        .args()
        .iter()
        .map(branch)
        .collect::<Option<_>>()
        .map(Expr::or)
}
