//! What every function does with a list argument that is Optional, NULL, `[]` or a stream.

use crate::Result;
use crate::functions::{Call, expected};
use crate::plan::Expr;
use crate::types::{Type, Value};

/// A list that is not Optional, and whose item type is known.
#[derive(Clone)]
pub struct List {
    pub expr: Expr,
    pub item: Type,
}

impl List {
    /// Views a list or a stream. The literal `[]`, which has no item type, gives `None`.
    pub fn of(value: &Expr) -> Result<Option<Self>> {
        match value.ty() {
            Type::EmptyList => Ok(None),
            Type::List(item) | Type::Stream(item) => Ok(Some(Self {
                expr: value.relabel(Type::List(item.clone())),
                item: Type::clone(item),
            })),
            other => Err(expected("a list", other)),
        }
    }

    pub fn ty(&self) -> Type {
        self.expr.ty().clone()
    }
}

/// The literal `[]`.
pub fn empty_list() -> Expr {
    Expr::constant(Type::EmptyList, Value::List(Vec::new()))
}

/// Applies `body` to the first argument. NULL gives NULL, and `[]` gives `[]`.
pub fn over_list(
    call: &mut Call<'_>,
    body: impl FnOnce(&mut Call<'_>, List) -> Result<Expr>,
) -> Result<Expr> {
    over_list_or(call, empty_list(), body)
}

/// Applies `body` to the first argument. NULL gives NULL, and `[]` gives `if_empty`.
pub fn over_list_or(
    call: &mut Call<'_>,
    if_empty: Expr,
    body: impl FnOnce(&mut Call<'_>, List) -> Result<Expr>,
) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |list| match List::of(&list[0])? {
        Some(list) => body(call, list),
        None => Ok(if_empty),
    })
}

/// The first argument as a list, with NULL counting as an empty one. `None` is always empty.
pub(super) fn list_or_empty(call: &mut Call<'_>) -> Result<Option<List>> {
    let value = call.value(0)?;
    match value.ty() {
        Type::Null => Ok(None),
        Type::Optional(_) => Ok(List::of(&value.assume_present())?.map(|list| {
            let empty = Expr::constant(list.ty(), Value::List(Vec::new()));
            let expr = Expr::coalesce(vec![value.relabel(list.ty().optional())], empty);
            List { expr, ..list }
        })),
        _ => List::of(&value),
    }
}

/// A number of items, as `Uint64?`. NULL stands for no limit.
pub(super) fn count_argument(call: &mut Call<'_>, index: usize) -> Result<Expr> {
    call.value_as(index, &Type::Uint64.optional())
}
