//! Implicit conversion, CAST and BITCAST.

mod containers;
mod documents;
mod implicit;
mod numbers;
mod text;

pub use containers::{Mode, Recast, recast};
pub use documents::is_valid_text;
pub use numbers::{counts, wrapped};

use super::elementwise::fold;
use super::expected;
use crate::columns::Layout;
use crate::formats::display;
use crate::plan::{Expr, Kernel, Op};
use crate::types::calendar::Temporal;
use crate::types::conversion::{Cast, cast_between, count_range, optional_depth, paired_fields};
use crate::types::{Type, Value, common_type};
use crate::{Diagnostic, Result, bail};

/// Converts implicitly. A literal converts to any type that it fits, and stays a literal.
pub fn convert(value: &Expr, to: &Type) -> Result<Expr> {
    let from = value.ty();
    if implicit::converts(from, to, value.as_constant()) {
        return coerce(value, to);
    }
    convert_fields(value, to)
        .or_else(|| super::documents::implicit(value, to))
        .ok_or_else(|| {
            let error = expected(&to.to_string(), from);
            if from.is_optional() && implicit::converts(from.required(), to, None) {
                error.hint(
                    "give the NULLs a value with `??`, or assert that there are none with Unwrap",
                )
            } else if from.required().is_data() && cast_between(from, to).is_some() {
                error.hint(format!("use CAST(... AS {})", to.required()))
            } else {
                error
            }
        })
}

/// Converts a record that is built in place, so that the literals in it can adapt.
fn convert_fields(record: &Expr, to: &Type) -> Option<Expr> {
    if !matches!(record.op(), Op::Record) {
        return None;
    }
    if let Type::Optional(inner) = to {
        return Some(convert_fields(record, inner)?.just());
    }
    let mut fields = Vec::new();
    for pair in paired_fields(record.ty(), to)? {
        match (pair.left, pair.right) {
            (_, None) if matches!(to, Type::Tuple(_)) => return None,
            (_, None) => {}
            (None, Some((_, ty))) => fields.push(convert(&Expr::null(), ty).ok()?),
            (Some((index, _)), Some((_, ty))) => {
                fields.push(convert(&record.args()[index], ty).ok()?)
            }
        }
    }
    Some(Expr::record(to.clone(), fields))
}

/// Reads a stored value as another type, and fails the query for one that this would change.
pub fn convert_exactly(value: &Expr, to: &Type) -> Result<Expr> {
    let (from, to) = (value.ty().clone(), to.clone());
    if keeps_column(&from, &to) {
        return Ok(value.relabel(to));
    }
    if cast_between(&from, &to).is_none() {
        let through_yson = |error| super::documents::reread(value, &to).ok_or(error);
        return convert(value, &to).or_else(through_yson);
    }
    let kernel = Kernel::new("Convert", [value.clone()], to.clone()).detail(Mode::Exact);
    Ok(kernel.try_run(move |input| {
        let Recast { column, succeeded } = recast(&input.args[0], &from, &to, Mode::Exact);
        match succeeded.filter(|rows| rows.unset_bits() > 0) {
            Some(rows) => {
                let value = display::cell(&input.args[0], &from, rows.leading_ones());
                bail!("the type {to} cannot hold the value {value}")
            }
            None => Ok(column),
        }
    }))
}

/// `CAST(value AS to)`. The result is Optional if any value of the source type could fail.
pub fn cast(value: &Expr, to: &Type) -> Result<Expr> {
    let to = match cast_between(value.ty(), to) {
        Some(Cast::Succeeds) => to.clone(),
        Some(Cast::MayFail) => to.clone().optional(),
        None => return super::documents::cast(value, to).ok_or_else(|| no_cast(value.ty(), to)),
    };
    let result = recasting("CAST", value, &to, Mode::Checked);
    // An integer literal would adapt to other types, and so undo the cast.
    if to.required().is_integer() {
        return Ok(result);
    }
    fold(result)
}

fn no_cast(from: &Type, to: &Type) -> Diagnostic {
    let error = Diagnostic::invalid(format!("cannot cast {from} to {to}"));
    match (from.required(), to.required()) {
        (Type::Float | Type::Double, Type::Decimal { .. }) => error.hint("cast it to String first"),
        (Type::Json | Type::Yson, _) => error.hint("use the Yson::ConvertTo functions"),
        _ => error,
    }
}

/// `BITCAST(value AS to)`, which keeps the low bits and never fails.
pub fn bitcast(value: &Expr, to: &Type) -> Result<Expr> {
    let from = value.ty().required();
    let has_bits = matches!(from, Type::Bool | Type::Null) || count_range(from).is_some();
    if !has_bits || !to.is_integer() {
        bail!("cannot bitcast {} to {to}", value.ty());
    }
    let optional = value.ty().is_nullable();
    let to = if optional {
        to.clone().optional()
    } else {
        to.clone()
    };
    Ok(recasting("BITCAST", value, &to, Mode::Wrapping))
}

/// Converts all values to their common type. Where there is none, literals adapt to the others.
pub fn unify(values: &[Expr]) -> Result<Vec<Expr>> {
    let Some(first) = values.first() else {
        return Ok(Vec::new());
    };
    let mut common = first.ty().clone();
    for value in values {
        match common_type(&common, value.ty()) {
            Some(wider) => common = wider,
            None => {
                let all_as = |ty| {
                    values
                        .iter()
                        .map(|value| convert(value, ty))
                        .collect::<Result<_>>()
                };
                return all_as(&common)
                    .or_else(|_| all_as(value.ty()))
                    .map_err(|_| {
                        Diagnostic::invalid(format!(
                            "{common} and {} have no common type",
                            value.ty()
                        ))
                    });
            }
        }
    }
    values.iter().map(|value| convert(value, &common)).collect()
}

/// Changes a value's type as [`Mode::Wrapping`] does. The caller knows that it cannot fail.
pub(super) fn coerce(value: &Expr, to: &Type) -> Result<Expr> {
    match value.as_constant() {
        _ if value.ty() == to => Ok(value.clone()),
        Some(Value::Null) if optional_depth(value.ty()) == optional_depth(to) => {
            Ok(Expr::constant(to.clone(), Value::Null))
        }
        _ => fold(recasting("Convert", value, to, Mode::Wrapping)),
    }
}

fn recasting(name: &'static str, value: &Expr, to: &Type, mode: Mode) -> Expr {
    if keeps_column(value.ty(), to) {
        return value.relabel(to.clone());
    }
    let (from, to) = (value.ty().clone(), to.clone());
    let is_number = |ty: &Type| ty.required().is_data() && Layout::of(ty) != Layout::Bytes;
    let kernel = Kernel::new(name, [value.clone()], to.clone()).detail(mode);
    let kernel = if is_number(&from) && is_number(&to) {
        kernel.cheap()
    } else {
        kernel
    };
    kernel.run(move |input| recast(&input.args[0], &from, &to, mode).column)
}

/// Whether a column of one type is, as it stands, the same values of the other.
fn keeps_column(from: &Type, to: &Type) -> bool {
    use Type::*;
    let unit = |ty| Temporal::of(ty).map(|time| time.unit);
    match (from, to) {
        _ if from == to => true,
        (_, Optional(inner)) if optional_depth(from) < optional_depth(to) => {
            !inner.is_nullable() && keeps_column(from, inner)
        }
        (Optional(from), Optional(to))
        | (List(from) | Stream(from), List(to) | Stream(to))
        | (Tagged(from, _), Tagged(to, _)) => keeps_column(from, to),
        (
            Decimal { precision, scale },
            Decimal {
                precision: wider,
                scale: same,
            },
        ) => precision <= wider && scale == same,
        (Uuid, _) | (_, JsonDocument) => false,
        _ => {
            from.is_data()
                && to.is_data()
                && Layout::of(from) == Layout::of(to)
                && cast_between(from, to) == Some(Cast::Succeeds)
                && unit(from).zip(unit(to)).is_none_or(|(from, to)| from == to)
        }
    }
}
