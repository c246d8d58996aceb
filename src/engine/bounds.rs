//! What the least and greatest values of a piece tell without decoding it: that none of its rows
//! passes a filter, or its COUNT, MIN and MAX.

use std::cmp::Ordering;

use super::Frame;
use super::partial::Grouping;
use super::reading::Reading;
use super::scan::Source;
use crate::columns::{Batch, Column};
use crate::plan::{Aggregation, Comparison, Expr, Fingerprint, Op};
use crate::types::{Type, Value};
use crate::with_stack;

/// Gives values that no value of a column is below or above, NULLs apart.
type Bounds<'a> = &'a dyn Fn(Fingerprint) -> Option<(Value, Value)>;

pub fn rule_out(condition: &Expr, bounds: Bounds<'_>) -> bool {
    let part = |part| with_stack(|| rule_out(part, bounds));
    match condition.op() {
        // Skipping the rows would also skip an error that they must raise.
        _ if condition.can_fail() && condition.args().iter().any(is_failing_test) => false,
        Op::And => condition.args().iter().any(part),
        Op::Or => condition.args().iter().all(part),
        _ => comparison_fails(condition, bounds).unwrap_or(false),
    }
}

/// The states of an aggregate over one piece, if its bounds tell all that is asked.
pub fn states(grouping: &Grouping, source: &Source, reading: &Reading) -> Option<Batch> {
    let Grouping {
        columns,
        keys,
        aggregations,
        ..
    } = grouping;
    let is_plain = keys.is_empty() && reading.filters.is_empty() && reading.selections.is_empty();
    if !is_plain
        || aggregations
            .iter()
            .all(|aggregation| aggregation.args.is_empty())
    {
        return None;
    }
    let bounds = |value: &Expr| {
        let (column, ty) = (value.underlying_variable()?, value.ty().required());
        let place = columns.iter().position(|own| own.id() == column.id())?;
        source
            .bounds(reading.outputs[place].id())
            .filter(|_| ty.is_integer() || *ty == Type::Date)
    };
    let state = |aggregation: &Aggregation| {
        let value = match (aggregation.name, &aggregation.args[..]) {
            ("COUNT", []) => Value::Int(source.rows() as i128),
            ("MIN", [value]) => bounds(value)?.0,
            ("MAX", [value]) => bounds(value)?.1,
            _ => return None,
        };
        Some(Column::from_values(&aggregation.state, [&value]))
    };
    let columns = aggregations.iter().map(state).collect::<Option<_>>()?;
    Some(Batch { rows: 1, columns })
}

fn is_failing_test(operand: &Expr) -> bool {
    operand.can_fail() && !operand.is_closed()
}

/// Whether a comparison of a column with a constant is false or NULL for every row.
fn comparison_fails(condition: &Expr, bounds: Bounds<'_>) -> Option<bool> {
    let (Op::Call(routine), [a, b]) = (condition.op(), condition.args()) else {
        return None;
    };
    let comparison = routine.comparison?;
    let (column, constant) = if a.is_closed() { (b, a) } else { (a, b) };
    if !constant.is_closed() || column.ty().required().is_zoned() {
        return None;
    }
    let (low, high) = bounds(column.underlying_variable()?.id())?;
    let constant = Frame::single().column(constant).ok()?.value(0);
    let (low, high) = (order(&low, &constant)?, order(&high, &constant)?);
    // These are now the least and the greatest that the left operand can be against the right.
    let (low, high) = if a.is_closed() {
        (high.reverse(), low.reverse())
    } else {
        (low, high)
    };
    Some(match comparison {
        Comparison::Equal => low.is_gt() || high.is_lt(),
        Comparison::NotEqual => low.is_eq() && high.is_eq(),
        Comparison::Less => low.is_ge(),
        Comparison::LessOrEqual => low.is_gt(),
        Comparison::Greater => high.is_le(),
        Comparison::GreaterOrEqual => high.is_lt(),
    })
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        _ => None,
    }
}
