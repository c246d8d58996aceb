//! Rough row counts, for ordering joins and choosing which side of one to hold in memory.

use super::{Comparison, Expr, Fingerprint, JoinKind, Op, Operator, Plan};
use crate::with_stack;

/// Joins of so few rows run as they are written, which keeps the order of their left side.
pub(super) const SMALL_ROWS: f64 = 10_000.0;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub rows: f64,
    /// The share of its keys that filters have left, and so of the rows that a join to it keeps.
    pub share: f64,
}

impl Estimate {
    /// `shared` estimates the plan that an [`Operator::Shared`] refers to.
    pub fn of(plan: &Plan, shared: &dyn Fn(Fingerprint) -> Self) -> Self {
        let input = |index: usize| with_stack(|| Self::of(&plan.inputs()[index], shared));
        let whole = |rows| Self { rows, share: 1.0 };
        match plan.operator() {
            Operator::Scan(scan) => whole(scan.estimated_rows() as f64).filtered(&scan.filters),
            Operator::Single => whole(1.0),
            Operator::Shared { plan, .. } => shared(*plan),
            Operator::Filter(conditions) => input(0).filtered(conditions),
            Operator::Flatten { .. } => input(0).scaled(8.0),
            Operator::Aggregate { keys, .. } if keys.is_empty() => Self {
                rows: 1.0,
                share: 0.0,
            },
            Operator::Aggregate { .. } => input(0).scaled(0.1),
            Operator::Limit { count, .. } => {
                let all = input(0);
                all.thinned((*count as f64 / all.rows.max(1.0)).min(1.0))
            }
            Operator::Union(_) => whole(
                (0..plan.inputs().len())
                    .map(|index| input(index).rows)
                    .sum(),
            ),
            Operator::Join(join) => {
                let (left, right) = (input(0), input(1));
                match join.kind {
                    JoinKind::Inner if join.keys.is_empty() => left.scaled(right.rows),
                    // Most joins follow a key of the smaller table.
                    JoinKind::Inner => Self {
                        rows: (left.rows * right.share).max(right.rows * left.share),
                        share: left.share * right.share,
                    },
                    JoinKind::Semi => left.thinned(right.share),
                    JoinKind::Anti => left.thinned(0.5),
                    JoinKind::Left | JoinKind::Full => Self {
                        rows: left.rows.max(right.rows),
                        ..left
                    },
                }
            }
            _ => input(0),
        }
    }

    /// Shared plans count as small: going into them could take time exponential in their depth.
    pub fn before_running(plan: &Plan) -> Self {
        Self::of(plan, &|_| Self {
            rows: SMALL_ROWS,
            share: 0.5,
        })
    }

    /// The side of a join to hold.
    pub fn smaller([left, right]: [Self; 2]) -> usize {
        usize::from(left.rows >= right.rows || right.rows <= SMALL_ROWS / 10.0)
    }

    fn filtered(self, conditions: &[Expr]) -> Self {
        self.thinned(conditions.iter().map(selectivity).product())
    }

    fn thinned(self, kept: f64) -> Self {
        Self {
            rows: self.rows * kept,
            share: self.share * kept,
        }
    }

    fn scaled(self, factor: f64) -> Self {
        Self {
            rows: self.rows * factor,
            ..self
        }
    }
}

fn selectivity(condition: &Expr) -> f64 {
    match condition.op() {
        Op::Call(routine) => match routine.comparison {
            Some(Comparison::Equal) => 0.1,
            Some(Comparison::NotEqual) => 0.9,
            Some(_) => 0.4,
            None => 0.2,
        },
        _ => 0.2,
    }
}
