//! The comparison operators, and their kernels for data types.

use polars_compute::comparisons::{TotalEqKernel, TotalOrdKernel};

use super::outcomes::{Operand, Outcome, outcomes};
use super::{is_null, operand_as, unknown};
use crate::columns::{Bitmap, Bytes, Column, Layout, with_native};
use crate::functions::casts::{Mode, recast};
use crate::functions::elementwise::{strict, strict_kernel, test, zip_test};
use crate::plan::{Comparison, Expr, Kernel};
use crate::types::conversion::{Relation, comparison_result, comparison_type};
use crate::types::{Type, decimal};
use crate::{Diagnostic, Result};

/// Compares by value, in three-valued logic.
pub fn compare(op: Comparison, left: &Expr, right: &Expr) -> Result<Expr> {
    let relation = match op {
        Comparison::Equal | Comparison::NotEqual => Relation::Equality,
        _ => Relation::Order,
    };
    let ty = result_type(left.ty(), right.ty(), relation)?;
    if *left.ty() == Type::Null || *right.ty() == Type::Null {
        return Ok(unknown());
    }
    let name = ["==", "!=", "<", "<=", ">", ">="][op as usize];
    let Some(args) = in_one_type(left, right) else {
        let verdict = move |outcome: Outcome| outcome.satisfies(op);
        return Ok(by_outcome(name, [left, right], ty, relation, verdict));
    };
    let kernel = strict_kernel(name, args, Type::Bool).cheap().comparison(op);
    Ok(kernel.run(strict(move |args| {
        Column::from_bits(compare_columns(op, &args[0], &args[1]))
    })))
}

/// IS NOT DISTINCT FROM.
pub(super) fn identical(left: &Expr, right: &Expr) -> Result<Expr> {
    let ty = result_type(left.ty(), right.ty(), Relation::Identity)?;
    match (left.ty(), right.ty()) {
        (Type::Null, _) => is_null(right),
        (_, Type::Null) => is_null(left),
        _ => {
            let verdict = |outcome| outcome == Outcome::Equal;
            Ok(by_outcome(
                "IS NOT DISTINCT FROM",
                [left, right],
                ty,
                Relation::Identity,
                verdict,
            ))
        }
    }
}

pub(super) fn result_type(left: &Type, right: &Type, relation: Relation) -> Result<Type> {
    comparison_result(left, right, relation).ok_or_else(|| {
        let error = Diagnostic::invalid(format!("cannot compare {left} with {right}"));
        let other = match (left.required(), right.required()) {
            (text, other) | (other, text) if text.is_text() && other.is_data() => other,
            _ if comparison_result(left, right, Relation::Equality).is_some() => {
                return error.hint("structs and dictionaries have no order");
            }
            _ => return error,
        };
        error.hint(format!(
            "to read the text as {other}, use CAST(... AS {other})"
        ))
    })
}

/// Brings two data values to one type, changing a literal rather than a column where it can.
fn in_one_type(left: &Expr, right: &Expr) -> Option<[Expr; 2]> {
    let common = comparison_type(left.ty().required(), right.ty().required())?;
    if let Some(literal) = literal_like(right, left.ty()) {
        return Some([left.clone(), literal]);
    }
    if let Some(literal) = literal_like(left, right.ty()) {
        return Some([literal, right.clone()]);
    }
    Some([operand_as(left, &common)?, operand_as(right, &common)?])
}

/// The literal as a value of the other operand's type, if comparing there gives the same answers.
fn literal_like(literal: &Expr, other: &Type) -> Option<Expr> {
    let (value, from, to) = (literal.as_constant()?, literal.ty(), other.required());
    if to.is_zoned() || (from.required().is_float() && to.is_integer()) {
        return None;
    }
    let exact = recast(&Column::from_values(from, [value]), from, to, Mode::Exact).or_null();
    let adapted = exact
        .is_valid(0)
        .then(|| Expr::constant(to.clone(), exact.value(0)))?;
    Some(if from.is_optional() {
        adapted.just()
    } else {
        adapted
    })
}

fn by_outcome(
    name: &'static str,
    args: [&Expr; 2],
    ty: Type,
    relation: Relation,
    verdict: impl Fn(Outcome) -> bool + Send + Sync + 'static,
) -> Expr {
    let types = args.map(|arg| arg.ty().clone());
    let kernel = Kernel::new(name, args.map(Expr::clone), ty)
        .broadcasting()
        .detail(());
    kernel.run(move |input| {
        let [left, right] =
            [0, 1].map(|side| Operand::whole(&input.args[side], &types[side], input.rows));
        let outcomes = outcomes(relation, &left, &right);
        let known = test(&outcomes, |outcome| outcome != Outcome::Unknown);
        Column::from_bits(test(&outcomes, &verdict)).with_validity(Some(known))
    })
}

/// Compares columns of two comparable data types, ignoring NULLs. Either may be one row.
pub fn compare_data(op: Comparison, left: (&Column, &Type), right: (&Column, &Type)) -> Bitmap {
    let [left, right] = in_comparison_type(left, right);
    compare_columns(op, &left, &right)
}

pub(super) fn in_comparison_type(left: (&Column, &Type), right: (&Column, &Type)) -> [Column; 2] {
    let common = comparison_type(left.1, right.1).expect("the checker found the types comparable");
    [left, right].map(|(column, ty)| recast(column, ty, &common, Mode::Wrapping).column)
}

/// Compares columns of one data type without zones, ignoring NULLs. Either may be one row.
pub(super) fn compare_columns(op: Comparison, left: &Column, right: &Column) -> Bitmap {
    match op {
        Comparison::Equal => holds(Test::Equal, left, right),
        Comparison::NotEqual => !&holds(Test::Equal, left, right),
        Comparison::Less => holds(Test::Less, left, right),
        Comparison::LessOrEqual => holds(Test::AtMost, left, right),
        Comparison::Greater => holds(Test::Less, right, left),
        Comparison::GreaterOrEqual => holds(Test::AtMost, right, left),
    }
}

/// The comparisons that have loops of their own. All are false for NaN.
#[derive(Clone, Copy)]
enum Test {
    Equal,
    Less,
    AtMost,
}

fn holds(test: Test, left: &Column, right: &Column) -> Bitmap {
    match left.layout() {
        Layout::Bytes => texts(test, left.bytes(), right.bytes()),
        Layout::Bits => {
            let rows = if left.len() == 1 {
                right.len()
            } else {
                left.len()
            };
            let [a, b] = [left, right].map(|side| side.expand(rows).bits().clone());
            match test {
                Test::Equal => !&(&a ^ &b),
                Test::Less => &!&a & &b,
                Test::AtMost => &!&a | &b,
            }
        }
        Layout::I128 => {
            let ordered = |a: i128, b: i128| (a != decimal::NAN) & (b != decimal::NAN);
            &numbers::<i128>(test, left, right) & &zip_test(left.values(), right.values(), ordered)
        }
        layout => with_native!(layout, T => numbers::<T>(test, left, right),
            _ => unreachable!("containers are compared item by item")),
    }
}

fn numbers<T: crate::columns::Native + PartialOrd>(
    test: Test,
    left: &Column,
    right: &Column,
) -> Bitmap {
    let (left, right) = (left.values::<T>(), right.values::<T>());
    match test {
        Test::Equal => zip_test(left, right, |a, b| a == b),
        Test::Less => zip_test(left, right, |a, b| a < b),
        Test::AtMost => zip_test(left, right, |a, b| a <= b),
    }
}

fn texts(test: Test, left: &Bytes, right: &Bytes) -> Bitmap {
    match (test, left.len(), right.len()) {
        (Test::Equal, _, 1) => left.tot_eq_kernel_broadcast(right.value(0)),
        (Test::Less, _, 1) => left.tot_lt_kernel_broadcast(right.value(0)),
        (Test::AtMost, _, 1) => left.tot_le_kernel_broadcast(right.value(0)),
        (Test::Equal, 1, _) => right.tot_eq_kernel_broadcast(left.value(0)),
        (Test::Less, 1, _) => right.tot_gt_kernel_broadcast(left.value(0)),
        (Test::AtMost, 1, _) => right.tot_ge_kernel_broadcast(left.value(0)),
        (Test::Equal, ..) => left.tot_eq_kernel(right),
        (Test::Less, ..) => left.tot_lt_kernel(right),
        (Test::AtMost, ..) => left.tot_le_kernel(right),
    }
}
