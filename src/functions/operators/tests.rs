//! Checks every pair of integer types, on columns and on literals, against plain `i128`.

use super::{compare, contains, equality_keys, list};
use crate::columns::{Batch, Column};
use crate::config::Pragmas;
use crate::engine::Frame;
use crate::functions::cast;
use crate::plan::{Comparison, Expr, Variable};
use crate::types::text::integer_range;
use crate::types::{NAMED_TYPES, Type, Value};

/// The values of the type that lie at or beside an end of any integer type.
fn edges(ty: &Type) -> Vec<i128> {
    let ends = [0, 7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 1_i128 << bits);
    let near = ends
        .into_iter()
        .flat_map(|end| [end - 1, end, -end, -end - 1]);
    near.filter(|value| integer_range(ty).unwrap().contains(value))
        .collect()
}

/// Two columns that pair each edge of one type with each of another.
struct Pairs {
    variables: [Variable; 2],
    rows: Vec<(i128, i128)>,
}

impl Pairs {
    fn all() -> impl Iterator<Item = Self> {
        let integers = || {
            NAMED_TYPES
                .iter()
                .map(|(_, ty)| ty)
                .filter(|ty| ty.is_integer())
        };
        integers().flat_map(move |left| integers().map(move |right| Self::new(left, right)))
    }

    fn new(left: &Type, right: &Type) -> Self {
        let with = |a| edges(right).into_iter().map(move |b| (a, b));
        Self {
            variables: [left, right].map(|ty| Variable::new(ty.clone())),
            rows: edges(left).into_iter().flat_map(with).collect(),
        }
    }

    fn values(&self, expr: &Expr) -> Vec<Value> {
        let (a, b): (Vec<_>, Vec<_>) = self
            .rows
            .iter()
            .map(|&(a, b)| (Value::Int(a), Value::Int(b)))
            .unzip();
        let columns = [a, b].into_iter().zip(&self.variables);
        let columns = columns.map(|(values, variable)| Column::from_values(variable.ty(), &values));
        let batch = Batch {
            rows: self.rows.len(),
            columns: columns.collect(),
        };
        Frame::new(&self.variables, &batch)
            .column(expr)
            .unwrap()
            .to_values()
    }

    fn check(&self, expr: &Expr, model: impl Fn(i128, i128) -> Value) {
        let [left, right] = self.variables.each_ref().map(Variable::ty);
        for (&(a, b), value) in self.rows.iter().zip(self.values(expr)) {
            assert_eq!(value, model(a, b), "{left} {a} and {right} {b}");
        }
    }

    fn exprs(&self) -> [Expr; 2] {
        self.variables.each_ref().map(Variable::expr)
    }
}

#[test]
fn integers_compare_by_value() {
    for pairs in Pairs::all() {
        let [left, right] = pairs.exprs();
        let at_least = |left, right| compare(Comparison::GreaterOrEqual, left, right).unwrap();
        pairs.check(&at_least(&left, &right), |a, b| Value::Bool(a >= b));
        for literal in edges(right.ty()) {
            let constant = Expr::integer(right.ty().clone(), literal);
            let less = compare(Comparison::Less, &constant, &left).unwrap();
            pairs.check(&less, |a, _| Value::Bool(literal < a));
        }
    }
}

#[test]
fn join_keys_are_equal_just_where_the_values_are() {
    for pairs in Pairs::all() {
        let [left, right] = pairs.exprs();
        let (left, right) = equality_keys(&left, &right).unwrap();
        let keys = pairs.values(&left).into_iter().zip(pairs.values(&right));
        for ((a, b), (left, right)) in pairs.rows.iter().zip(keys) {
            assert_eq!(left != Value::Null && left == right, a == b, "{a} and {b}");
        }
    }
}

#[test]
fn a_value_is_in_a_set_just_where_a_cast_keeps_it() {
    for pairs in Pairs::all() {
        let [left, right] = pairs.exprs();
        let (ty, range) = (right.ty(), integer_range(right.ty()).unwrap());
        let kept = |a, _| {
            if range.contains(&a) {
                Value::Int(a)
            } else {
                Value::Null
            }
        };
        pairs.check(&cast(&left, ty).unwrap(), kept);
        let items: Vec<_> = edges(ty)
            .repeat(2)
            .into_iter()
            .map(|edge| Expr::integer(ty.clone(), edge))
            .collect();
        let found = contains(&left, &list(&items).unwrap(), &Pragmas::default()).unwrap();
        pairs.check(&found, |a, _| Value::Bool(range.contains(&a)));
    }
}
