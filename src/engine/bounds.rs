//! Tells from the least and greatest values of a piece that none of its rows passes a filter.

use std::cmp::Ordering;

use super::Frame;
use crate::plan::{Comparison, Expr, Fingerprint, Op};
use crate::types::Value;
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
