//! The type rules of counts, sums, averages, extremes of numbers, and logical folds.

use num_traits::AsPrimitive;

use super::folds::{Counting, folding};
use super::{map_present, settled};
use crate::Result;
use crate::columns::{Column, Direction, Layout, Native, with_native};
use crate::functions::rows::{number_type, per_row};
use crate::functions::{Aggregates, Call, convert, expected};
use crate::plan::{Accumulator, Aggregation, Expr, Kernel};
use crate::types::calendar::Temporal;
use crate::types::{Type, Value, decimal};

pub fn count(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    Ok(match call.optional_value(0)? {
        Some(value) => count_present(&value, aggregates),
        None => count_where(None, aggregates),
    })
}

pub fn count_if(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let condition = call.value_as(0, &Type::Bool.optional())?;
    Ok(count_where(Some(condition), aggregates))
}

pub fn count_present(value: &Expr, aggregates: &mut Aggregates) -> Expr {
    let present = matches!(value.ty(), Type::Optional(_) | Type::Null).then(|| {
        let kernel = Kernel::new("Exists", [value.clone()], Type::Bool).cheap();
        kernel.run(|input| Column::from_bits(input.args[0].valid_rows()))
    });
    count_where(present, aggregates)
}

fn count_where(condition: Option<Expr>, aggregates: &mut Aggregates) -> Expr {
    let (args, start) = (condition.into_iter().collect(), || {
        Box::new(Counting::default()) as _
    });
    aggregates.state(Aggregation::new("COUNT", args, Type::Uint64, (), start))
}

/// Folds a value into a state of its own type, which is NULL only where there was no value.
fn fold(
    name: &'static str,
    value: &Expr,
    aggregates: &mut Aggregates,
    start: fn() -> Box<dyn Accumulator>,
) -> Expr {
    let (args, state) = (vec![value.clone()], value.ty().clone().or_null());
    let state = aggregates.state(Aggregation::new(name, args, state, (), start));
    settled(state, value, aggregates.size)
}

/// The first argument, which is NULL on the rows that fail the second, if there is one.
fn chosen_value(call: &mut Call<'_>) -> Result<Expr> {
    let value = call.value(0)?;
    if call.args.len() == 1 {
        return Ok(value);
    }
    let (condition, value) = (call.value_as(1, &Type::Bool.optional())?, value.or_null());
    let null = Expr::constant(value.ty().clone(), Value::Null);
    Ok(Expr::case(vec![(condition, value)], null))
}

/// `ty`, made Optional if `value` is.
fn like(value: &Expr, ty: Type) -> Type {
    match value.ty().is_nullable() {
        true => ty.optional(),
        false => ty,
    }
}

/// Changes the width of numbers as Rust's `as` does, keeping NULLs.
pub fn resized<From: Native + AsPrimitive<To>, To: Native>(value: &Expr, ty: Type) -> Expr {
    let kernel = Kernel::new("Convert", [value.clone()], like(value, ty)).cheap();
    kernel.run(|input| {
        let numbers = input.args[0].values::<From>().iter();
        let numbers = Column::from_vec::<To>(numbers.map(|number| number.as_()).collect());
        numbers.masked(input.args[0].validity())
    })
}

/// A number as a Double, which is Optional if the number is.
pub fn as_double(value: &Expr) -> Result<Expr> {
    match value.ty().required() {
        Type::Null => Ok(value.clone()),
        ty if ty.is_number() => convert(value, &like(value, Type::Double)),
        _ => Err(expected("a number", value.ty())),
    }
}

pub fn interval(ty: &Type) -> Option<Temporal> {
    Temporal::of(ty.required()).filter(|temporal| temporal.is_interval())
}

/// The digits of a decimal of any precision and scale.
struct Digits(i128);
number_type!(Digits, i128, widest_decimal(0), Digits, |digits: Digits| {
    digits.0
});

fn widest_decimal(scale: u8) -> Type {
    let precision = decimal::MAX_PRECISION;
    Type::Decimal { precision, scale }
}

pub fn sum(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = chosen_value(call)?;
    let total = wide_sum(&value, aggregates)?;
    if *value.ty().required() == Type::Float {
        return Ok(resized::<f64, f32>(&total, Type::Float));
    }
    let Some(interval) = interval(value.ty()) else {
        return Ok(total);
    };
    map_present(&total, |total| {
        let kernel = call.kernel([total.clone()], interval.to_type().optional());
        Ok(kernel.run_lambdas(move |input| {
            per_row!(input, (total: Digits) -> Option<i64> { interval.checked(total.0) })
        }))
    })
}

/// Sums in the widest type of the value's kind. Intervals are summed as decimals.
pub fn wide_sum(value: &Expr, aggregates: &mut Aggregates) -> Result<Expr> {
    let widened = |ty| convert(value, &like(value, ty));
    let decimals = || folding(0, add_decimals);
    let (value, start): (_, fn() -> _) = match value.ty().required() {
        Type::Null => return Ok(Expr::null()),
        ty if ty.is_signed() => (widened(Type::Int64)?, || folding(0, i64::wrapping_add)),
        ty if ty.is_unsigned() => (widened(Type::Uint64)?, || folding(0, u64::wrapping_add)),
        ty if ty.is_float() => (widened(Type::Double)?, || folding(-0.0f64, |a, b| a + b)),
        Type::Decimal { scale, .. } => {
            (value.relabel(like(value, widest_decimal(*scale))), decimals)
        }
        ty if interval(ty).is_some() => (resized::<i64, i128>(value, widest_decimal(0)), decimals),
        _ => return Err(expected("a number, decimal or interval", value.ty())),
    };
    Ok(fold("SUM", &value, aggregates, start))
}

#[inline]
fn add_decimals(a: i128, b: i128) -> i128 {
    match (decimal::is_finite(a), decimal::is_finite(b)) {
        (true, true) => decimal::saturate(a + b, decimal::MAX_PRECISION),
        (true, false) => b,
        (false, false) if a != b => decimal::NAN,
        (false, _) => a,
    }
}

pub fn average(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = match chosen_value(call)? {
        flag if *flag.ty().required() == Type::Bool => as_double(&as_byte(&flag))?,
        number if number.ty().required().is_number() => as_double(&number)?,
        other => other,
    };
    let total = wide_sum(&value, aggregates)?;
    let count = count_present(&value, aggregates);
    let ty = value.ty().required();
    map_present(&total, |total| {
        let kernel = call.kernel([total.clone(), count], ty.clone());
        Ok(match ty {
            Type::Double => kernel.run_lambdas(
                |input| per_row!(input, (total: f64, count: u64) -> f64 { total / count as f64 }),
            ),
            Type::Decimal { .. } => kernel.run_lambdas(
                |input| per_row!(input, (total: Digits, count: u64) -> Digits { Digits(mean(total, count)) }),
            ),
            _ => kernel.run_lambdas(
                |input| per_row!(input, (total: Digits, count: u64) -> i64 { mean(total, count) as i64 }),
            ),
        })
    })
}

fn mean(Digits(total): Digits, count: u64) -> i128 {
    match decimal::is_finite(total) {
        true => decimal::divide_half_even(total, count.max(1).into()),
        false => total,
    }
}

/// The value that sorts first, if values of its type are held as numbers. NaN is the highest.
pub fn extreme(value: &Expr, direction: Direction, aggregates: &mut Aggregates) -> Option<Expr> {
    fn lowest<T: Native>() -> Box<dyn Accumulator>
    where
        f64: AsPrimitive<T>,
    {
        let highest = T::max_propagate_nan(f64::INFINITY.as_(), f64::NAN.as_());
        folding(highest, T::min_ignore_nan)
    }
    fn highest<T: Native>() -> Box<dyn Accumulator>
    where
        f64: AsPrimitive<T>,
    {
        folding(f64::NEG_INFINITY.as_(), T::max_propagate_nan)
    }
    let layout = Layout::of(&value.ty().clone().or_null());
    with_native!(layout, T => Some(match direction {
        Direction::Ascending => fold("MIN", value, aggregates, lowest::<T>),
        Direction::Descending => fold("MAX", value, aggregates, highest::<T>),
    }), _ => None)
}

#[derive(Clone, Copy, Hash)]
pub enum Logic {
    And,
    Or,
    Xor,
}

fn as_byte(flag: &Expr) -> Expr {
    let kernel = Kernel::new("Convert", [flag.clone()], like(flag, Type::Uint8)).cheap();
    kernel.run(|input| {
        let bytes = input.args[0].bits().iter().map(u8::from).collect();
        Column::from_vec(bytes).masked(input.args[0].validity())
    })
}

pub fn bitwise(call: &mut Call<'_>, aggregates: &mut Aggregates, logic: Logic) -> Result<Expr> {
    let value = call.value(0)?;
    let ty = value.ty().required().clone();
    let narrow = match &ty {
        Type::Null => return Ok(value),
        Type::Bool => as_byte(&value),
        ty if ty.is_integer() => value,
        _ => return Err(expected("an integer or Bool", value.ty())),
    };
    let layout = Layout::of(narrow.ty());
    let wide = with_native!(&layout, T => resized::<T, u64>(&narrow, Type::Uint64), _ => narrow);
    let bits = match logic {
        Logic::And => fold("BIT_AND", &wide, aggregates, || {
            folding(!0u64, |a, b| a & b)
        }),
        Logic::Or => fold("BIT_OR", &wide, aggregates, || folding(0u64, |a, b| a | b)),
        Logic::Xor => fold("BIT_XOR", &wide, aggregates, || folding(0u64, |a, b| a ^ b)),
    };
    with_native!(Layout::of(&ty), T => Ok(resized::<u64, T>(&bits, ty)), _ => {
        map_present(&bits, |bits| {
            let kernel = call.kernel([bits.clone()], Type::Bool);
            Ok(kernel.run_lambdas(|input| per_row!(input, (bits: u64) -> bool { bits != 0 })))
        })
    })
}

/// Three-valued logic over all rows, worked out from how many are true, known, and there at all.
pub fn logical(call: &mut Call<'_>, aggregates: &mut Aggregates, logic: Logic) -> Result<Expr> {
    let value = call.value(0)?;
    let flag = call.value_as(0, &like(&value, Type::Bool))?;
    let counts = [
        count_where(Some(flag.clone()), aggregates),
        count_present(&flag, aggregates),
        count_where(None, aggregates),
    ];
    let result = call.kernel(counts, Type::Bool.optional());
    let result = result.run_lambdas(move |input| {
        per_row!(input, (trues: u64, known: u64, rows: u64) -> Option<bool> {
            let all_known = rows > 0 && known == rows;
            match logic {
                Logic::And if trues < known => Some(false),
                Logic::Or if trues > 0 => Some(true),
                Logic::And => all_known.then_some(true),
                Logic::Or => all_known.then_some(false),
                Logic::Xor => all_known.then_some(trues % 2 == 1),
            }
        })
    });
    Ok(settled(result, &flag, aggregates.size))
}
