//! Narrows the sides of a join to the range of keys that statistics show both to have.

use super::reading::Reading;
use crate::formats::workers::SMALL_ROWS;
use crate::functions::operators::compare;
use crate::plan::{
    Comparison, Expr, Join, JoinKind, Operator, Plan, ScanColumn, Variable, push_filters,
};
use crate::types::Value;
use crate::with_stack;

/// A filter that keeps more of a side than this is not worth its cost.
const MOST_KEPT: f64 = 0.5;

/// The least and the greatest value.
type Range = (i128, i128);

/// The side whose keys reach far beyond the other's, and its plan without those rows.
pub fn narrowed_side(join: &Join, inputs: &[Plan]) -> Option<(usize, Plan)> {
    let (left, right) = join.keys.first()?;
    if !matches!(join.kind, JoinKind::Inner | JoinKind::Semi) {
        return None;
    }
    let ranges = [range_of(&inputs[0], left)?, range_of(&inputs[1], right)?];
    let (low, high) = (ranges[0].0.max(ranges[1].0), ranges[0].1.min(ranges[1].1));
    let kept = |(first, last): Range| (high - low) as f64 / (last - first) as f64;
    let side = ranges
        .into_iter()
        .position(|own| low <= high && kept(own) < MOST_KEPT)?;
    let key = [left, right][side];
    let bound = |(comparison, value)| {
        let value = Expr::integer(key.ty().required().clone(), value);
        compare(comparison, &key.expr(), &value).ok()
    };
    let bounds = [
        (Comparison::GreaterOrEqual, low),
        (Comparison::LessOrEqual, high),
    ];
    let conditions = bounds.into_iter().map(bound).collect::<Option<_>>()?;
    Some((side, push_filters(&inputs[side], conditions)))
}

/// Of a column of integers that comes straight from large tables.
fn range_of(plan: &Plan, column: &Variable) -> Option<Range> {
    let below = |column: &Variable| with_stack(|| range_of(&plan.inputs()[0], column));
    let ty = column.ty().required();
    match plan.operator() {
        _ if !ty.is_integer() => None,
        Operator::Filter(_) => below(column),
        Operator::Project(columns) => {
            let (_, value) = columns.iter().find(|(own, _)| own == column)?;
            below(
                &value
                    .underlying_variable()
                    .filter(|own| own.ty().required() == ty)?,
            )
        }
        Operator::Scan(scan) if scan.estimated_rows() > SMALL_ROWS => {
            let (_, ScanColumn::Stored(name)) =
                scan.columns.iter().find(|(own, _)| own == column)?
            else {
                return None;
            };
            let mut whole = (i128::MAX, i128::MIN);
            for chunk in Reading::new(scan).ok()?.chunks {
                let mut members = chunk.table.columns().iter();
                let place = members.position(|own| own.name == *name && own.ty.required() == ty)?;
                for bounds in chunk.table.bounds(place)? {
                    let (Value::Int(low), Value::Int(high)) = bounds else {
                        return None;
                    };
                    whole = (whole.0.min(low), whole.1.max(high));
                }
            }
            (whole.0 <= whole.1).then_some(whole)
        }
        _ => None,
    }
}
