//! The DateTime module, and the basic functions about clocks and zones.
//!
//! Most of the module works on a resource that YQL calls TM, or TM64 for the wide types: what a
//! wall clock shows, with its zone. Any date or time stands in for one.

pub(super) mod bounds;
pub(super) mod clock;
mod fields;
pub(super) mod format;
pub(super) mod parse;
pub(super) mod parts;
mod pattern;
pub(super) mod resource;
pub(super) mod standards;
pub(super) mod units;
pub(super) mod update;

use crate::Result;
use crate::columns::{Column, Layout};
use crate::functions::{Call, convert};
use crate::plan::Expr;
use crate::types::calendar::MONTHS;
use crate::types::{Type, Value};

const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// The name for a month or weekday, counted from 1.
fn name_of(number: u8, names: &[&'static str]) -> &'static [u8] {
    names[usize::from(number) - 1].as_bytes()
}

/// Maps a column of any date, time or interval type, with values in their column form.
#[inline]
fn map_values<T>(column: &Column, map: impl Fn(i128) -> T) -> Vec<T> {
    match column.layout() {
        Layout::I32 => column
            .values::<i32>()
            .iter()
            .map(|&value| map(value.into()))
            .collect(),
        Layout::I64 => column
            .values::<i64>()
            .iter()
            .map(|&value| map(value.into()))
            .collect(),
        _ => column
            .values::<i128>()
            .iter()
            .map(|&value| map(value))
            .collect(),
    }
}

/// An argument of type `ty?`, given by position or by name. It is NULL if left out.
fn setting(call: &mut Call<'_>, index: usize, name: &str, ty: Type) -> Result<Expr> {
    let ty = ty.optional();
    let given = call.args.get(index).cloned();
    let Some(term) = given.or_else(|| call.take_named(name)) else {
        return Ok(Expr::constant(ty, Value::Null));
    };
    convert(&call.cx.value(term)?, &ty)
        .map_err(|error| error.context(format_args!("argument `{name}`")))
}

/// An argument of type `ty`, or of `ty?` if it can be NULL.
fn operand(call: &mut Call<'_>, index: usize, ty: Type) -> Result<Expr> {
    match call.value(index)?.ty().is_nullable() {
        true => call.value_as(index, &ty.optional()),
        false => call.value_as(index, &ty),
    }
}
