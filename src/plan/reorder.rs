//! Chooses the order of inner joins, whatever order they were written in.
//!
//! It joins first the two sides that give the fewest rows. A set of keys that are all equal is taken
//! to have as many values as the smallest of their tables has rows.

use super::estimate::SMALL_ROWS;
use super::{
    Estimate, Expr, Join, JoinKind, Operator, Plan, Substitution, VariableSet, variable_set,
};
use crate::with_stack;

/// The search takes time cubic in the number of inputs.
const MOST_INPUTS: usize = 64;

/// Filters must have been pushed down, and should be again.
pub fn reorder_joins(plan: &Plan) -> Plan {
    let reordered = is_inner_join(plan).then(|| Graph::of(plan)).flatten();
    reordered.unwrap_or_else(|| match plan.inputs() {
        [] => plan.clone(),
        inputs => Plan::new(
            plan.operator().clone(),
            with_stack(|| inputs.iter().map(reorder_joins).collect()),
        ),
    })
}

fn is_inner_join(plan: &Plan) -> bool {
    matches!(plan.operator(), Operator::Join(join) if join.kind == JoinKind::Inner)
}

/// Adjacent inner joins, in terms of the columns of their inputs.
#[derive(Default)]
struct Graph {
    inputs: Vec<Plan>,
    /// Sets of values that must all be equal. Each reads one input.
    classes: Vec<Vec<Expr>>,
    conditions: Vec<Expr>,
    /// What the columns between the joins stand for.
    meanings: Vec<(Expr, Expr)>,
}

/// One or more inputs, joined.
struct Side {
    plan: Plan,
    rows: f64,
    /// The rows of its largest table, before filters.
    largest: f64,
    /// Its value of each class, if it has one.
    keys: Vec<Option<Expr>>,
}

impl Graph {
    /// Nothing where the written order stays.
    fn of(top: &Plan) -> Option<Plan> {
        let mut graph = Self::default();
        graph.absorb(top);
        let mut seen = VariableSet::new();
        let mut columns = graph.inputs.iter().flat_map(Plan::columns);
        if !(3..=MOST_INPUTS).contains(&graph.inputs.len())
            || !columns.all(|column| seen.insert(column.id()))
        {
            return None;
        }
        let mut sides = graph.sides()?;
        let distinct = graph.distinct_values(&sides);
        while sides.len() > 1 {
            let pairs = (1..sides.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let sizes = pairs.map(|(a, b)| (sides[a].size_with(&sides[b], &distinct), a, b));
            let ((_, rows), a, b) =
                sizes.min_by(|x, y| x.0.partial_cmp(&y.0).unwrap_or(std::cmp::Ordering::Equal))?;
            let (right, left) = (sides.remove(b), sides.remove(a));
            sides.push(left.join(right, rows));
        }
        let mut meanings = Substitution::new(graph.meanings);
        let output = top
            .columns()
            .iter()
            .map(|column| (column.clone(), meanings.apply(&column.expr())));
        let joined = sides.pop()?.plan.filter(graph.conditions);
        Some(joined.then(Operator::Project(output.collect())))
    }

    fn absorb(&mut self, plan: &Plan) {
        if !is_between_joins(plan) {
            return self.inputs.push(plan.clone());
        }
        with_stack(|| plan.inputs().iter().for_each(|input| self.absorb(input)));
        let mut meanings = Substitution::new(self.meanings.iter().cloned());
        match plan.operator() {
            Operator::Join(join) => (join.keys.iter()).for_each(|(a, b)| {
                self.equate(meanings.apply(&a.expr()), meanings.apply(&b.expr()))
            }),
            Operator::Filter(own) => self
                .conditions
                .extend(own.iter().map(|c| meanings.apply(c))),
            Operator::Project(columns) => {
                let computed = columns
                    .iter()
                    .filter(|(column, value)| column.expr() != *value);
                (self.meanings)
                    .extend(computed.map(|(column, value)| (column.expr(), meanings.apply(value))));
            }
            _ => {}
        }
    }

    fn equate(&mut self, a: Expr, b: Expr) {
        let linked = self
            .classes
            .extract_if(.., |class| class.contains(&a) || class.contains(&b));
        let mut class: Vec<_> = linked.flatten().collect();
        for value in [a, b] {
            if !class.contains(&value) {
                class.push(value);
            }
        }
        self.classes.push(class);
    }

    /// Nothing if all inputs are small, or a class does not have at most one value from each input.
    fn sides(&self) -> Option<Vec<Side>> {
        let side = |input: &Plan| {
            let columns = variable_set(input.columns());
            let is_own = |value: &&Expr| !value.is_closed() && value.reads_only(&columns);
            let estimate = Estimate::before_running(input);
            Side {
                plan: input.clone(),
                rows: estimate.rows.max(1.0),
                largest: (estimate.rows / estimate.share.max(1e-9)).max(1.0),
                keys: self
                    .classes
                    .iter()
                    .map(|class| class.iter().find(is_own).cloned())
                    .collect(),
            }
        };
        let mut sides: Vec<_> = self.inputs.iter().map(side).collect();
        let placed = sides
            .iter()
            .flat_map(|side| side.keys.iter().flatten())
            .count();
        let is_large = sides.iter().map(|side| side.largest).product::<f64>() > SMALL_ROWS;
        if placed != self.classes.iter().map(Vec::len).sum::<usize>() || !is_large {
            return None;
        }
        sides
            .iter_mut()
            .for_each(|side| side.plan = with_stack(|| reorder_joins(&side.plan)));
        Some(sides)
    }

    fn distinct_values(&self, sides: &[Side]) -> Vec<f64> {
        let of_class = |class: usize| {
            let members = sides.iter().filter(|side| side.keys[class].is_some());
            members.map(|side| side.largest).fold(f64::MAX, f64::min)
        };
        (0..self.classes.len()).map(of_class).collect()
    }
}

/// Whether an operator may be taken apart: an inner join, or a step above one that is cheap and
/// does not mind which rows it sees.
fn is_between_joins(plan: &Plan) -> bool {
    let is_free = |expr: &&Expr| !expr.can_fail() && !expr.is_volatile();
    match plan.operator() {
        Operator::Join(_) => is_inner_join(plan),
        step @ (Operator::Project(_) | Operator::Filter(_)) => {
            let is_cheap = matches!(step, Operator::Filter(_))
                || !step.exprs().iter().any(|expr| expr.is_costly());
            is_cheap
                && step.exprs().iter().all(is_free)
                && with_stack(|| is_between_joins(&plan.inputs()[0]))
        }
        _ => false,
    }
}

impl Side {
    /// Whether joining them would be a cross join, and the rows that it would give.
    fn size_with(&self, other: &Self, distinct: &[f64]) -> (bool, f64) {
        let common = (0..distinct.len())
            .filter(|&class| self.keys[class].is_some() && other.keys[class].is_some());
        let values: Vec<_> = common.map(|class| distinct[class]).collect();
        // Several keys together cannot have more values than a table has rows.
        let most = values
            .iter()
            .copied()
            .fold(self.largest.min(other.largest), f64::max);
        (
            values.is_empty(),
            (self.rows * other.rows / values.iter().product::<f64>().min(most)).max(1.0),
        )
    }

    fn join(self, other: Self, rows: f64) -> Self {
        let pairs = self.keys.iter().zip(&other.keys);
        let (own, others): (Vec<_>, Vec<_>) = pairs
            .clone()
            .filter_map(|(a, b)| a.clone().zip(b.clone()))
            .unzip();
        let ((left, left_keys), (right, right_keys)) =
            (self.plan.with_columns(own), other.plan.with_columns(others));
        let join = Join {
            kind: JoinKind::Inner,
            keys: left_keys.into_iter().zip(right_keys).collect(),
            columns: [left.columns(), right.columns()].concat(),
        };
        let of_larger = |(a, b): (&Option<Expr>, &Option<Expr>)| match self.rows >= other.rows {
            true => a.clone().or_else(|| b.clone()),
            false => b.clone().or_else(|| a.clone()),
        };
        Self {
            plan: Plan::new(Operator::Join(join), vec![left, right]),
            rows,
            largest: self.largest.max(other.largest),
            keys: pairs.map(of_larger).collect(),
        }
    }
}
