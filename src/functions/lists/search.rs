//! Functions that look for items in a list.

use super::argument::list_or_empty;
use super::select::passed;
use super::{List, apply_to_items};
use crate::Result;
use crate::columns::Column;
use crate::functions::{Call, Function, builtins, convert, dicts, operators, scalar};
use crate::plan::{Expr, Lambda};
use crate::syntax::ast::BinaryOp;
use crate::types::{Type, Value};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Whether a list has this item. NULL equals NULL here, and a NULL list has nothing.
    "ListHas" = scalar("list, item", list_has);
    example "(ListHas([1, NULL], 2), ListHas([1, NULL], NULL))" => "(false, true)";

    /// The position of the first item that equals a value, counting from 0, or NULL.
    "ListIndexOf" = scalar("list, item", list_index_of);
    example "ListIndexOf(['a', 'b', 'b'], 'b')" => "1";

    /// Whether any item is true. It is false for an empty or NULL list.
    "ListAny" = scalar("list", list_any);
    example "ListAny([false, NULL, true])" => "true";

    /// Whether every item is true, and so not NULL. It is true for an empty or NULL list.
    "ListAll" = scalar("list", list_all);
    example "ListAll([true, NULL])" => "false";
};

impl List {
    /// The position of the first item for which `predicate` is true, or NULL.
    pub fn position(&self, call: &mut Call<'_>, predicate: Lambda) -> Expr {
        let parts = (vec![], vec![predicate]);
        self.kernel(call, parts, Type::Uint64.optional(), |lists, input| {
            let misses = passed(lists, &!&apply_to_items(lists, input)?.true_rows());
            let each = misses.into_iter().zip(lists.ranges());
            let found = each.map(|(misses, list)| (misses < list.len()).then_some(misses as u64));
            Ok(Column::from_options(found))
        })
    }

    /// Whether `predicate` is true for no item.
    pub fn none(
        &self,
        call: &mut Call<'_>,
        predicate: impl FnOnce(Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        operators::is_null(&self.position(call, self.lambda(predicate)?))
    }
}

fn list_has(call: &mut Call<'_>) -> Result<Expr> {
    match list_or_empty(call)? {
        Some(list) => is_present(&find(call, &list, BinaryOp::IsNotDistinctFrom)?),
        None => Ok(Expr::bool(false)),
    }
}

fn list_index_of(call: &mut Call<'_>) -> Result<Expr> {
    match list_or_empty(call)? {
        Some(list) => find(call, &list, BinaryOp::Equal),
        None => Ok(Expr::null()),
    }
}

/// The position of the first item that equals the second argument.
fn find(call: &mut Call<'_>, list: &List, equality: BinaryOp) -> Result<Expr> {
    let wanted = call.value(1)?;
    let equals =
        list.lambda(|item| operators::binary(equality, &item, &wanted, call.cx.pragmas()))?;
    let item = list.item.required();
    let has_nan = item.is_float() || matches!(item, Type::Decimal { .. });
    if !list.expr.is_closed() || wanted.is_closed() || !item.is_data() || has_nan {
        return Ok(list.position(call, equals));
    }
    // A constant list is hashed once, instead of being searched for every row.
    let item = Type::tuple([list.item.clone(), Type::Uint64]);
    let expr = list.run(call, Type::list(item.clone()), |lists| {
        let positions = lists.ranges().flat_map(|range| 0..range.len() as u64);
        let fields = vec![lists.items().clone(), Column::from_vec(positions.collect())];
        lists.with_items(Column::from_fields(lists.items().len(), fields))
    });
    let positions = dicts::from_pairs(call, &List { expr, item })?;
    let Ok(found) = operators::index(&positions, &wanted) else {
        return Ok(list.position(call, equals));
    };
    if equality != BinaryOp::Equal {
        return Ok(found);
    }
    let nothing = Expr::constant(found.ty().clone(), Value::Null);
    Ok(Expr::case(vec![(is_present(&wanted)?, found)], nothing))
}

pub fn is_present(value: &Expr) -> Result<Expr> {
    operators::not(&operators::is_null(value)?)
}

fn is_true(item: Expr) -> Result<Expr> {
    let item = convert(&item, &Type::Bool.optional()).map_err(|error| error.context("an item"))?;
    Ok(Expr::coalesce(vec![item], Expr::bool(false)))
}

fn list_any(call: &mut Call<'_>) -> Result<Expr> {
    match list_or_empty(call)? {
        Some(list) => operators::not(&list.none(call, is_true)?),
        None => Ok(Expr::bool(false)),
    }
}

fn list_all(call: &mut Call<'_>) -> Result<Expr> {
    match list_or_empty(call)? {
        Some(list) => list.none(call, |item| operators::not(&is_true(item)?)),
        None => Ok(Expr::bool(true)),
    }
}
