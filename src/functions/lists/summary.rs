//! Functions that reduce a list to one value.

use super::fold::combining;
use super::order::{lowest, ordering_key};
use super::{List, over_list_or};
use crate::columns::Direction::{self, Ascending, Descending};
use crate::columns::{BytesBuilder, Column, Layout, Lists, Native};
use crate::functions::elementwise::{with_float, with_integer};
use crate::functions::rows::{Cursor, MAX_STRING_BYTES, push_bytes};
use crate::functions::{Call, Function, builtins, cast, convert, expected, operators, scalar};
use crate::plan::{Expr, Input};
use crate::syntax::ast::BinaryOp;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The number of items in a list, or of entries in a dictionary.
    "ListLength" | "DictLength" = scalar("container", length);
    example "(ListLength([1, 2, 3]), DictLength({'a': 1}))" => "(3, 1)";

    /// Whether a list or a dictionary is not empty.
    "ListHasItems" | "DictHasItems" = scalar("container", |call| {
        let zero = Expr::integer(Type::Uint64, 0);
        operators::binary(BinaryOp::Greater, &length(call)?, &zero, call.cx.pragmas())
    });
    example "(ListHasItems([1]), DictHasItems({}))" => "(true, false)";

    /// The lowest item that is not NULL.
    "ListMin" = scalar("list", |call| extreme(call, Ascending));
    example "ListMin([2, NULL, 1])" => "1";

    /// The highest item that is not NULL.
    "ListMax" = scalar("list", |call| extreme(call, Descending));
    example "ListMax(['a', 'c', 'b'])" => "c";

    /// The sum of the items that are not NULL, in their own type, or NULL if there are none.
    "ListSum" = scalar("list", |call| over_present(call, sum));
    example "ListSum([1, NULL, 2])" => "3";

    /// The mean of the items that are not NULL, or NULL if there are none.
    "ListAvg" = scalar("list", |call| over_present(call, mean));
    example "ListAvg([1, NULL, 2])" => "1.5";

    /// Joins strings, with a separator between them if one is given. An empty list gives NULL.
    "ListConcat" = scalar("list, separator?", list_concat);
    example "ListConcat(['a', 'b', 'c'], ', ')" => "a, b, c";
};

pub fn length(call: &mut Call<'_>) -> Result<Expr> {
    let container = call.value(0)?;
    let ty = match container.ty() {
        Type::Null => return Ok(Expr::constant(Type::Uint64.optional(), Value::Null)),
        Type::Optional(_) => Type::Uint64.optional(),
        _ => Type::Uint64,
    };
    use Type::{Dict, EmptyDict, EmptyList, Stream};
    match container.ty().required() {
        Type::List(_) | Stream(_) | EmptyList | Dict(..) | EmptyDict => {}
        _ => return Err(expected("a list or a dictionary", container.ty())),
    }
    Ok(call
        .kernel([container], ty)
        .cheap()
        .run(|input| lengths(&input.args[0].lists()).masked(input.args[0].validity())))
}

fn lengths(lists: &Lists) -> Column {
    Column::from_vec(lists.ranges().map(|range| range.len() as u64).collect())
}

/// Applies `body` to the first argument without its NULL items.
fn over_present(
    call: &mut Call<'_>,
    body: impl FnOnce(&mut Call<'_>, List) -> Result<Expr>,
) -> Result<Expr> {
    over_list_or(call, Expr::null(), |call, list| {
        match List::of(&list.not_null(call))? {
            Some(present) => body(call, present),
            None => Ok(Expr::null()),
        }
    })
}

fn extreme(call: &mut Call<'_>, direction: Direction) -> Result<Expr> {
    over_present(call, |call, list| {
        let key = list.lambda(|item| ordering_key(&item))?;
        let first = move |lists: &Lists, keys: Column| lowest(lists, &keys, direction, &|_| 1);
        let expr = list.run_on_results(call, key, list.ty(), first);
        Ok(List { expr, ..list }.one_item(call, |mut range| range.next()))
    })
}

fn sum(call: &mut Call<'_>, list: List) -> Result<Expr> {
    let ty = list.item.clone().optional();
    if list.item.is_number() {
        return Ok(list.run(call, ty, |lists| match lists.items().layout() {
            float @ (Layout::F32 | Layout::F64) => {
                with_float!(float, T => reduce(lists, |a: T, b| a + b))
            }
            integer => with_integer!(integer, T => reduce(lists, <T>::wrapping_add)),
        }));
    }
    if !matches!(
        list.item,
        Type::Decimal { .. } | Type::Interval | Type::Interval64
    ) {
        return Err(expected("a list of numbers or intervals", list.expr.ty()));
    }
    // These overflow to infinity or NULL, as `+` does.
    let add = combining(&list.item, &ty, |item, sum| {
        operators::binary(BinaryOp::Add, sum, item, call.cx.pragmas())
    })?;
    let sum = list.fold1(call, list.lambda(|item| Ok(item.just()))?, add);
    Expr::lift(&[sum], |sum| Ok(sum[0].clone()))
}

fn reduce<T: Native>(lists: &Lists, combine: impl Fn(T, T) -> T) -> Column {
    let items = lists.items().values::<T>();
    let each = |range: std::ops::Range<usize>| items[range].iter().copied().reduce(&combine);
    Column::from_options(lists.ranges().map(each))
}

fn mean(call: &mut Call<'_>, list: List) -> Result<Expr> {
    use Type::*;
    let float = match &list.item {
        Float | Int8 | Uint8 | Int16 | Uint16 => Float,
        Double | Int32 | Uint32 | Int64 | Uint64 | Decimal { .. } => Double,
        _ => return Err(expected("a list of numbers", list.expr.ty())),
    };
    let floats = list.map(call, list.lambda(|item| convert_to(&item, &float))?);
    let count = floats.run(call, Uint64, lengths);
    let (sum, count) = (sum(call, floats)?, convert_to(&count, &float)?);
    operators::binary(BinaryOp::Divide, &sum, &count, call.cx.pragmas())
}

/// Every number has a nearest float, so the cast never gives NULL.
fn convert_to(number: &Expr, float: &Type) -> Result<Expr> {
    Ok(cast(number, float)?.assume_present())
}

fn list_concat(call: &mut Call<'_>) -> Result<Expr> {
    let separator = call.optional_value(1)?.unwrap_or_else(Expr::null);
    over_list_or(call, Expr::null(), |call, list| {
        let text = match list.item.required() {
            Type::Null => return Ok(Expr::null()),
            text if text.is_text() => text.clone().optional(),
            _ => return Err(expected("a list of strings", list.expr.ty())),
        };
        let separator = convert(&separator, &text)
            .or_else(|_| convert(&separator, &Type::String.optional()))
            .map_err(|error: Diagnostic| error.context("the separator"))?;
        let ty = separator.ty().clone();
        let kernel = call.kernel([list.expr, separator], ty);
        Ok(kernel.broadcasting().try_run(join))
    })
}

/// As in YQL, a NULL item gets its separator unless only NULLs come before it.
fn join(input: &Input<'_>) -> Result<Column> {
    let lists = input.args[0].lists();
    let items = lists.items().bytes();
    let separators = Cursor::<Option<&[u8]>>::new(input.args.get(1));
    let (mut results, mut joined) = (BytesBuilder::with_capacity(input.rows), Vec::new());
    let mut has_text = Vec::with_capacity(input.rows);
    for row in 0..input.rows {
        let separator = separators.get(row).unwrap_or_default();
        let mut range = lists.range(row);
        let first = range.find_map(|item| items.get(item));
        joined.clear();
        joined.extend_from_slice(first.unwrap_or_default());
        for item in range {
            if joined.len() <= MAX_STRING_BYTES {
                joined.extend_from_slice(separator);
                joined.extend_from_slice(items.get(item).unwrap_or_default());
            }
        }
        push_bytes(&mut results, &joined)?;
        has_text.push(first.is_some());
    }
    let has_text = has_text.into_iter().collect();
    Ok(Column::from_bytes(results.freeze()).masked(Some(&has_text)))
}
