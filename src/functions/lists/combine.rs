//! Functions that make one list from several.

use super::kernel::indexes;
use super::{List, check_size, empty_list, gather};
use crate::columns::{Column, Lists, NO_ROW};
use crate::functions::{Call, Function, builtins, expected, scalar, unify};
use crate::plan::Expr;
use crate::types::Type;
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Joins lists end to end, bringing their items to a common type.
    "ListExtend" = scalar("lists...", |call| extend(call, |_| Ok(())));
    example "ListExtend([1, 2], [], [2.5])" => "[1, 2, 2.5]";

    /// Joins lists of exactly the same type end to end.
    "ListExtendStrict" = scalar("lists...", |call| extend(call, same_items));
    example "ListExtendStrict([1, 2], [3])" => "[1, 2, 3]";

    /// Joins lists of structs end to end. A member that some of them lack is NULL there.
    "ListUnionAll" = scalar("lists...", |call| extend(call, struct_items));
    example "ListUnionAll([<|a: 1|>], [<|b: 2|>])" => "[<|a: 1, b: NULL|>, <|a: NULL, b: 2|>]";

    /// Makes tuples of the items at equal positions, until the shortest list ends.
    "ListZip" = scalar("lists...", |call| zip(call, Until::Shortest));
    example "ListZip([1, 2, 3], ['a', 'b'])" => r#"[(1, "a"), (2, "b")]"#;

    /// Makes tuples of the items at equal positions, with NULL for a list that has ended.
    "ListZipAll" = scalar("lists...", |call| zip(call, Until::Longest));
    example "ListZipAll([1, 2], ['a'])" => r#"[(1, "a"), (2, NULL)]"#;
};

fn extend(call: &mut Call<'_>, check: fn(&[List]) -> Result<()>) -> Result<Expr> {
    Expr::lift(&call.values(0)?, |values| {
        let lists = values.iter().filter_map(|v| List::of(v).transpose());
        let lists = lists.collect::<Result<Vec<_>>>()?;
        if lists.is_empty() {
            return Ok(empty_list());
        }
        check(&lists)?;
        let lists = unify(&lists.into_iter().map(|list| list.expr).collect::<Vec<_>>())?;
        let item = lists[0].ty().parts()[0].clone();
        Ok(List::joined(call, lists, item).expr)
    })
}

impl List {
    /// Joins lists of this item type end to end.
    pub fn joined(call: &mut Call<'_>, lists: Vec<Expr>, item: Type) -> Self {
        let kernel = call.kernel(lists, Type::list(item.clone())).broadcasting();
        let expr = kernel.try_run(|input| {
            let lists: Vec<_> = input.args.iter().map(Column::lists).collect();
            let lengths = |row| lists.iter().map(move |list| list.range(row).len() as u64);
            check_size((0..input.rows).flat_map(lengths))?;
            let items: Vec<_> = lists.iter().map(|list| list.items().clone()).collect();
            Ok(gather(
                input.rows,
                &Column::concat(&items),
                |row, picked| {
                    let mut base = 0;
                    for list in &lists {
                        picked.extend(indexes(list.range(row)).map(|item| base + item));
                        base += list.items().len() as u32;
                    }
                },
            ))
        });
        Self { expr, item }
    }
}

fn same_items(lists: &[List]) -> Result<()> {
    match lists.windows(2).find(|pair| pair[0].item != pair[1].item) {
        Some(pair) => bail!("the types {} and {} differ", pair[0].ty(), pair[1].ty()),
        None => Ok(()),
    }
}

fn struct_items(lists: &[List]) -> Result<()> {
    let is_struct = |list: &&List| matches!(list.item, Type::Struct(_));
    match lists.iter().find(|list| !is_struct(list)) {
        Some(other) => Err(expected("a list of structs", other.expr.ty())),
        None => Ok(()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    Shortest,
    Longest,
}

fn zip(call: &mut Call<'_>, until: Until) -> Result<Expr> {
    Expr::lift(&call.values(0)?, |values| {
        let lists = values.iter().map(List::of).collect::<Result<Vec<_>>>()?;
        let untyped = lists.iter().filter(|list| list.is_none()).count();
        if untyped == lists.len() || (untyped > 0 && until == Until::Shortest) {
            return Ok(empty_list());
        }
        let items: Vec<_> = lists.into_iter().map(|list| Some(list?.item)).collect();
        let field = |item: &Option<Type>| match (item.clone(), until) {
            (None, _) => Type::Null,
            (Some(item), Until::Shortest) => item,
            (Some(item), Until::Longest) => item.optional(),
        };
        let ty = Type::list(Type::tuple(items.iter().map(field)));
        let kernel = call.kernel(values.to_vec(), ty).broadcasting();
        Ok(kernel.try_run(move |input| {
            let lists: Vec<_> = input.args.iter().map(Column::lists).collect();
            let length = |row| {
                let each = lists.iter().map(|list| list.range(row).len());
                match until {
                    Until::Shortest => each.min(),
                    Until::Longest => each.max(),
                }
            };
            let lengths: Vec<_> = (0..input.rows).filter_map(length).collect();
            let total = check_size(lengths.iter().map(|&length| length as u64))?;
            let fields = lists.iter().zip(&items).map(|(list, item)| {
                let source = match (item, until) {
                    (Some(item), Until::Longest) => list.items().clone().just(item),
                    _ => list.items().clone(),
                };
                source.take(&padded(list, &lengths))
            });
            let tuples = Column::from_fields(total, fields.collect());
            Ok(Column::from_lists(lengths, tuples))
        }))
    })
}

/// The indexes of each row's items, cut or padded with [`NO_ROW`] to the row's length.
fn padded(lists: &Lists, lengths: &[usize]) -> Vec<u32> {
    let mut picked = Vec::new();
    for (row, &length) in lengths.iter().enumerate() {
        let end = picked.len() + length;
        picked.extend(indexes(lists.range(row)).take(length));
        picked.resize(end, NO_ROW);
    }
    picked
}
