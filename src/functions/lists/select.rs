//! Functions that keep some of a list's items, in their order.

use std::ops::Range;

use super::argument::count_argument;
use super::kernel::indexes;
use super::{List, apply_to_items, check_size, gather, over_list, over_list_or};
use crate::Result;
use crate::columns::{Bitmap, Column, KeySet, Lists, NO_ROW};
use crate::functions::rows::Cursor;
use crate::functions::{Call, Function, builtins, convert, operators, scalar};
use crate::plan::{Expr, Input, Lambda};
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Keeps the items for which a lambda is true.
    "ListFilter" = scalar("list, predicate", list_filter);
    example "ListFilter([1, NULL, 3], ($x) -> ($x > 1))" => "[3]";

    /// The first `count` items.
    "ListTake" = scalar("list, count", |call| split_at_count(call, Side::Before));
    example "ListTake([1, 2, 3], 2)" => "[1, 2]";

    /// All but the first `count` items.
    "ListSkip" = scalar("list, count", |call| split_at_count(call, Side::After));
    example "ListSkip([1, 2, 3], 2)" => "[3]";

    /// The items before the first for which a lambda is not true.
    "ListTakeWhile" = scalar("list, predicate", |call| split_at_failure(call, Side::Before, 0));
    example "ListTakeWhile([1, 5, 2], ($x) -> ($x < 3))" => "[1]";

    /// The items up to and including the first for which a lambda is not true.
    "ListTakeWhileInclusive" =
        scalar("list, predicate", |call| split_at_failure(call, Side::Before, 1));
    example "ListTakeWhileInclusive([1, 5, 2], ($x) -> ($x < 3))" => "[1, 5]";

    /// The items from the first for which a lambda is not true.
    "ListSkipWhile" = scalar("list, predicate", |call| split_at_failure(call, Side::After, 0));
    example "ListSkipWhile([1, 5, 2], ($x) -> ($x < 3))" => "[5, 2]";

    /// The items after the first for which a lambda is not true.
    "ListSkipWhileInclusive" =
        scalar("list, predicate", |call| split_at_failure(call, Side::After, 1));
    example "ListSkipWhileInclusive([1, 5, 2], ($x) -> ($x < 3))" => "[2]";

    /// The first item, or NULL for an empty list.
    "ListHead" = scalar("list", |call| one_item(call, |mut range| range.next()));
    example "ListHead([1, 2, 3])" => "1";

    /// The last item, or NULL for an empty list.
    "ListLast" = scalar("list", |call| one_item(call, |mut range| range.next_back()));
    example "ListLast([1, 2, 3])" => "3";

    /// Drops every item that equals an earlier one.
    "ListUniq" | "ListUniqStable" = scalar("list", list_uniq);
    example "ListUniq([3, 1, 3, NULL, 1, NULL])" => "[3, 1, NULL]";
};

/// Which part of a list that was cut in two is kept.
#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

impl Side {
    fn of(self, list: Range<usize>, count: usize) -> Range<usize> {
        let cut = list.start + count.min(list.len());
        match self {
            Self::Before => list.start..cut,
            Self::After => cut..list.end,
        }
    }
}

/// Chooses among the indexes of a list's items.
type Pick = fn(Range<u32>) -> Option<u32>;

impl List {
    pub fn filter(&self, call: &mut Call<'_>, predicate: Lambda) -> Self {
        let keep = |lists: &Lists, verdicts: Column| lists.retain(&verdicts.true_rows());
        let expr = self.run_on_results(call, predicate, self.ty(), keep);
        let item = self.item.clone();
        Self { expr, item }
    }

    pub(super) fn one_item(&self, call: &mut Call<'_>, pick: Pick) -> Expr {
        let item = self.item.clone();
        self.run(call, item.clone().optional(), move |lists| {
            let picked = lists.ranges().map(|range| pick(indexes(range)));
            let picked: Vec<_> = picked.map(|index| index.unwrap_or(NO_ROW)).collect();
            lists.items().clone().just(&item).take(&picked)
        })
    }
}

fn predicate(call: &mut Call<'_>, list: &List) -> Result<Lambda> {
    list.lambda(|item| {
        let verdict = convert(&call.apply(1, &[item])?, &Type::Bool.optional());
        verdict.map_err(|error| error.context("the lambda's result"))
    })
}

fn list_filter(call: &mut Call<'_>) -> Result<Expr> {
    over_list(call, |call, list| {
        let predicate = predicate(call, &list)?;
        Ok(list.filter(call, predicate).expr)
    })
}

fn split_at_count(call: &mut Call<'_>, side: Side) -> Result<Expr> {
    let count = count_argument(call, 1)?;
    over_list(call, |call, list| {
        let kernel = call.kernel([list.expr.clone(), count], list.ty());
        Ok(kernel.broadcasting().try_run(move |input| {
            let lists = input.args[0].lists();
            let counts = Cursor::<Option<u64>>::new(input.args.get(1));
            let kept = |row| match counts.get(row) {
                Some(count) => side.of(lists.range(row), count as usize),
                None => lists.range(row),
            };
            check_size((0..input.rows).map(|row| kept(row).len() as u64))?;
            let pick = |row, picked: &mut Vec<u32>| picked.extend(indexes(kept(row)));
            Ok(gather(input.rows, lists.items(), pick))
        }))
    })
}

/// Cuts each list `shift` items after the start of the first item that fails the predicate.
fn split_at_failure(call: &mut Call<'_>, side: Side, shift: usize) -> Result<Expr> {
    over_list(call, |call, list| {
        let predicate = predicate(call, &list)?;
        let can_fail = predicate.body.can_fail();
        let parts = (vec![], vec![predicate]);
        Ok(list.kernel(call, parts, list.ty(), move |lists, input| {
            let passed = match can_fail {
                true => passed_one_by_one(lists, input)?,
                false => passed(lists, &apply_to_items(lists, input)?.true_rows()),
            };
            Ok(gather(input.rows, lists.items(), |row, picked| {
                picked.extend(indexes(side.of(lists.range(row), passed[row] + shift)));
            }))
        }))
    })
}

/// How many items at the start of each list are set in `verdicts`.
pub(super) fn passed(lists: &Lists, verdicts: &Bitmap) -> Vec<usize> {
    let leading = |range: Range<usize>| range.take_while(|&item| verdicts.get_bit(item)).count();
    lists.ranges().map(leading).collect()
}

/// Like [`passed`], for a predicate that must not see the items after the first that fails it.
fn passed_one_by_one(lists: &Lists, input: &Input<'_>) -> Result<Vec<usize>> {
    let mut passed = vec![0; input.rows];
    let mut open: Vec<_> = (0..input.rows as u32).collect();
    loop {
        let next = |&row: &u32| indexes(lists.range(row as usize)).nth(passed[row as usize]);
        open.retain(|row| next(row).is_some());
        if open.is_empty() {
            return Ok(passed);
        }
        let items: Vec<_> = open.iter().filter_map(next).collect();
        let items = [lists.items().take(&items)];
        let verdicts = input.lambdas.apply(0, &items, &open)?.true_rows();
        open = verdicts.true_idx_iter().map(|lane| open[lane]).collect();
        open.iter().for_each(|&row| passed[row as usize] += 1);
    }
}

fn one_item(call: &mut Call<'_>, pick: Pick) -> Result<Expr> {
    over_list_or(call, Expr::null(), |call, list| {
        Ok(list.one_item(call, pick))
    })
}

fn list_uniq(call: &mut Call<'_>) -> Result<Expr> {
    over_list(call, |call, list| {
        let key = list.lambda(|item| operators::grouping_key(&item))?;
        Ok(list.run_on_results(call, key, list.ty(), |lists, keys| {
            let mut distinct = KeySet::default();
            let ids = distinct.insert(&[keys]);
            let mut last_seen_in = vec![usize::MAX; distinct.len()];
            gather(lists.rows(), lists.items(), |row, picked| {
                picked.extend(indexes(lists.range(row)).filter(|&item| {
                    std::mem::replace(&mut last_seen_in[ids[item as usize] as usize], row) != row
                }));
            })
        }))
    })
}
