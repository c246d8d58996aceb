//! Variance, covariance and correlation.

use std::ops::Range;

use super::folds::{fold_frames, fold_groups};
use super::numeric::{as_double, count_present, wide_sum};
use super::{map_present, present_rows, settled};
use crate::Result;
use crate::columns::Column;
use crate::functions::rows::per_row;
use crate::functions::{Aggregates, Call, convert};
use crate::plan::{Accumulator, Aggregation, Expr, Groups, Kernel, Lambdas};
use crate::types::{Type, Value};

/// Whether the values are all there is, or stand for more.
#[derive(Clone, Copy)]
pub enum Data {
    Population,
    Sample,
}

impl Data {
    fn degrees_of_freedom(self, count: f64) -> f64 {
        match self {
            Self::Population => count,
            Self::Sample => count - 1.0,
        }
    }
}

pub fn variance(call: &mut Call<'_>, aggregates: &mut Aggregates, data: Data) -> Result<Expr> {
    let value = as_double(&call.value(0)?)?;
    if *value.ty() == Type::Null {
        return Ok(value);
    }
    let state = Type::tuple([Type::Double, Type::Double, Type::Double]).optional();
    let start = || Box::new(Welford(Vec::new())) as _;
    let state = Aggregation::new("VARIANCE", vec![value.clone()], state, (), start);
    let state = settled(aggregates.state(state), &value, aggregates.size);
    map_present(&state, |state| {
        let kernel = call.kernel([state.field(0), state.field(2)], Type::Double);
        Ok(kernel.run_lambdas(move |input| {
            per_row!(input, (count: f64, squares: f64) -> f64 {
                squares / data.degrees_of_freedom(count)
            })
        }))
    })
}

pub fn deviation(call: &mut Call<'_>, aggregates: &mut Aggregates, data: Data) -> Result<Expr> {
    map_present(&variance(call, aggregates, data)?, |variance| {
        let kernel = Kernel::new("Math::Sqrt", [variance.clone()], Type::Double);
        Ok(kernel.run_lambdas(|input| per_row!(input, (value: f64) -> f64 { value.sqrt() })))
    })
}

pub fn covariance(call: &mut Call<'_>, aggregates: &mut Aggregates, data: Data) -> Result<Expr> {
    let (x, y) = (number_or_zero(call, 0)?, number_or_zero(call, 1)?);
    over_sums(&[product(&x, &y), x, y], aggregates, |sums| {
        call.kernel(sums, Type::Double).run_lambdas(move |input| {
            per_row!(input, (rows: u64, xy: f64, x: f64, y: f64) -> f64 {
                (xy - x * y / rows as f64) / data.degrees_of_freedom(rows as f64)
            })
        })
    })
}

pub fn correlation(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let (x, y) = (number_or_zero(call, 0)?, number_or_zero(call, 1)?);
    let terms = [product(&x, &y), product(&x, &x), product(&y, &y), x, y];
    over_sums(&terms, aggregates, |sums| {
        call.kernel(sums, Type::Double).run_lambdas(|input| {
            per_row!(input, (rows: u64, xy: f64, xx: f64, yy: f64, x: f64, y: f64) -> f64 {
                let n = rows as f64;
                (xy * n - x * y) / ((xx * n - x * x) * (yy * n - y * y)).sqrt()
            })
        })
    })
}

fn number_or_zero(call: &mut Call<'_>, index: usize) -> Result<Expr> {
    let value = as_double(&call.value(index)?)?;
    if !value.ty().is_nullable() {
        return Ok(value);
    }
    let zero = Expr::constant(Type::Double, Value::Float(0.0));
    Ok(Expr::coalesce(
        vec![convert(&value, &Type::Double.optional())?],
        zero,
    ))
}

fn product(x: &Expr, y: &Expr) -> Expr {
    let kernel = Kernel::new("*", [x.clone(), y.clone()], Type::Double);
    kernel.run_lambdas(|input| per_row!(input, (x: f64, y: f64) -> f64 { x * y }))
}

/// Gives `formula` the number of rows and then the sum of each term.
fn over_sums(
    terms: &[Expr],
    aggregates: &mut Aggregates,
    formula: impl FnOnce(Vec<Expr>) -> Expr,
) -> Result<Expr> {
    let mut sums = vec![count_present(&terms[0], aggregates)];
    for term in terms {
        sums.push(wide_sum(term, aggregates)?);
    }
    Expr::lift(&sums, |sums| Ok(formula(sums.to_vec())))
}

/// The count of values, their mean, and the sum of their squared distances from it.
type Moments = [f64; 3];

const NO_VALUES: Moments = [0.0; 3];

fn of_value(value: f64) -> Moments {
    [1.0, value, 0.0]
}

#[inline]
fn combine(a: Moments, b: Moments) -> Moments {
    if a[0] == 0.0 || b[0] == 0.0 {
        return if a[0] == 0.0 { b } else { a };
    }
    let (count, shift) = (a[0] + b[0], b[1] - a[1]);
    let squares = a[2] + b[2] + shift * shift * a[0] * b[0] / count;
    [count, a[1] + shift * b[0] / count, squares]
}

fn to_column(states: &[Moments]) -> Column {
    let field = |index| Column::from_vec(states.iter().map(|state| state[index]).collect());
    let validity = states.iter().map(|state| state[0] > 0.0).collect();
    Column::from_fields(states.len(), (0..3).map(field).collect()).with_validity(Some(validity))
}

struct Welford(Vec<Moments>);

impl Accumulator for Welford {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], _: &dyn Lambdas) -> Result<()> {
        let (ids, values) = &present_rows(groups, &args[0]);
        let (groups, operation) = (Groups { ids, ..groups }, (NO_VALUES, combine));
        fold_groups(&mut self.0, groups, values.values(), operation, of_value);
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, _: &dyn Lambdas) -> Result<()> {
        self.0.resize(groups.count, NO_VALUES);
        let fields = states.fields();
        let fields = [0, 1, 2].map(|index| fields[index].values::<f64>());
        for row in states.valid_rows().true_idx_iter() {
            let state = &mut self.0[groups.ids[row] as usize];
            *state = combine(*state, fields.map(|field| field[row]));
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        self.0.resize(count, NO_VALUES);
        Ok(to_column(&self.0))
    }

    fn frames(
        &self,
        frames: &[Range<u32>],
        args: &[Column],
        _: &dyn Lambdas,
    ) -> Result<Option<Column>> {
        let (values, valid) = (args[0].values(), args[0].valid_rows());
        let of_row = |row| match valid.get_bit(row) {
            true => of_value(values[row]),
            false => NO_VALUES,
        };
        let states = fold_frames(frames, (NO_VALUES, combine), of_row);
        Ok(Some(to_column(&states)))
    }
}
