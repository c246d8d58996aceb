//! Functions that reorder a list: sorting, reversing, shuffling and sampling.

use std::sync::atomic::{AtomicU64, Ordering};

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::argument::count_argument;
use super::kernel::indexes;
use super::{apply_to_items, gather, over_list};
use crate::Result;
use crate::columns::Direction::{self, Ascending, Descending};
use crate::columns::{Column, Layout, Lists, Native, sort_keys};
use crate::functions::rows::Cursor;
use crate::functions::{Call, Function, builtins, expected, operators, scalar};
use crate::plan::{Expr, Fingerprint};
use crate::types::conversion::{Relation, comparison_result};
use crate::types::{Type, Value};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Sorts the items from the lowest, by themselves or by a key. Equal ones keep their order.
    "ListSort" | "ListSortAsc" = scalar("list, key?", |call| list_sort(call, Ascending));
    example "ListSort([3, NULL, 1])" => "[NULL, 1, 3]";
    example "ListSort(['ccc', 'a', 'bb'], ($x) -> (-CAST(LENGTH($x) AS Int64)))"
        => r#"["ccc", "bb", "a"]"#;

    /// Sorts the items from the highest, by themselves or by a key. Equal ones keep their order.
    "ListSortDesc" = scalar("list, key?", |call| list_sort(call, Descending));
    example "ListSortDesc([1, 3, 2])" => "[3, 2, 1]";

    /// The `count` lowest items, by themselves or by a key, sorted.
    "ListTopSort" | "ListTopSortAsc" | "ListTop" | "ListTopAsc" =
        scalar("list, count, key?", |call| list_top(call, Ascending));
    example "ListTopSort([4, 1, 3, 2], 2)" => "[1, 2]";

    /// The `count` highest items, by themselves or by a key, sorted.
    "ListTopSortDesc" | "ListTopDesc" =
        scalar("list, count, key?", |call| list_top(call, Descending));
    example "ListTopSortDesc([4, 1, 3, 2], 2)" => "[4, 3]";

    /// The items from last to first.
    "ListReverse" = scalar("list", list_reverse);
    example "ListReverse([1, 2, 3])" => "[3, 2, 1]";

    /// The items in random order. A further argument only tells calls apart, as for Random.
    "ListShuffle" = scalar("list, depends_on?", list_shuffle);
    example "ListSort(ListShuffle([1, 2, 3]))" => "[1, 2, 3]";

    /// Keeps each item with the given probability, or all if that is NULL.
    "ListSample" = scalar("list, probability, depends_on?", list_sample);
    example "ListSample([1, 2, 3], 1.0)" => "[1, 2, 3]";

    /// Picks `count` items at random, or all if there are no more than that or it is NULL.
    "ListSampleN" = scalar("list, count, depends_on?", list_sample_n);
    example "ListSampleN([7, 7, 7], 2)" => "[7, 7]";
};

fn list_sort(call: &mut Call<'_>, direction: Direction) -> Result<Expr> {
    let all = Expr::constant(Type::Uint64.optional(), Value::Null);
    sort(call, 1, all, direction)
}

fn list_top(call: &mut Call<'_>, direction: Direction) -> Result<Expr> {
    let count = count_argument(call, 1)?;
    sort(call, 2, count, direction)
}

fn sort(call: &mut Call<'_>, key_index: usize, count: Expr, direction: Direction) -> Result<Expr> {
    over_list(call, |call, list| {
        let key = list.lambda(|item| match key_index < call.args.len() {
            true => ordering_key(&call.apply(key_index, &[item])?),
            false => ordering_key(&item),
        })?;
        let parts = (vec![count], vec![key]);
        Ok(list.kernel(call, parts, list.ty(), move |lists, input| {
            let counts = Cursor::<Option<u64>>::new(input.args.get(1));
            let count = |row| counts.get(row).map_or(usize::MAX, |count| count as usize);
            let keys = apply_to_items(lists, input)?;
            Ok(lowest(lists, &keys, direction, &count))
        }))
    })
}

/// A value in the form that [`lowest`] needs, if its type has an order.
pub fn ordering_key(value: &Expr) -> Result<Expr> {
    match comparison_result(value.ty(), value.ty(), Relation::Order) {
        Some(_) => operators::grouping_key(value),
        None => Err(expected("values that have an order", value.ty())),
    }
}

/// The `count(row)` items of each list whose keys come first in this direction, in that order.
pub fn lowest(
    lists: &Lists,
    keys: &Column,
    direction: Direction,
    count: &dyn Fn(usize) -> usize,
) -> Column {
    if let Some(words) = ordered_words(keys) {
        let flip = if direction == Descending { u64::MAX } else { 0 };
        return lowest_by(lists, |item| words[item] ^ flip, count);
    }
    let encoded = sort_keys(keys.len(), &[(keys, direction)]).into_array();
    lowest_by(lists, |item| encoded.value(item), count)
}

fn lowest_by<K: Ord>(
    lists: &Lists,
    key: impl Fn(usize) -> K,
    count: &dyn Fn(usize) -> usize,
) -> Column {
    // The index breaks ties, which makes the unstable algorithms stable.
    let mut ranked: Vec<(K, u32)> = Vec::new();
    gather(lists.rows(), lists.items(), |row, picked| {
        let each = lists.range(row).map(|item| (key(item), item as u32));
        let count = count(row);
        if count == 1 {
            return picked.extend(each.min().map(|(_, item)| item));
        }
        ranked.extend(each);
        if count < ranked.len() {
            ranked.select_nth_unstable(count);
            ranked.truncate(count);
        }
        ranked.sort_unstable();
        picked.extend(ranked.drain(..).map(|(_, item)| item));
    })
}

/// Words in the same order as the keys, for the common numbers without NULLs.
fn ordered_words(keys: &Column) -> Option<Vec<u64>> {
    const SIGN: u64 = 1 << 63;
    fn words<T: Native>(keys: &Column, word: impl Fn(T) -> u64) -> Option<Vec<u64>> {
        Some(keys.values().iter().map(|&key| word(key)).collect())
    }
    let double = |key: f64| match (key + 0.0).to_bits() {
        _ if key.is_nan() => u64::MAX,
        bits if bits & SIGN == 0 => bits | SIGN,
        bits => !bits,
    };
    match keys.layout() {
        _ if keys.validity().is_some() => None,
        Layout::I32 => words(keys, |key: i32| i64::from(key) as u64 ^ SIGN),
        Layout::I64 => words(keys, |key: i64| key as u64 ^ SIGN),
        Layout::U32 => words::<u32>(keys, u64::from),
        Layout::U64 => words::<u64>(keys, u64::from),
        Layout::F64 => words(keys, double),
        _ => None,
    }
}

fn list_reverse(call: &mut Call<'_>) -> Result<Expr> {
    over_list(call, |call, list| {
        Ok(list.run(call, list.ty(), |lists| {
            gather(lists.rows(), lists.items(), |row, picked| {
                picked.extend(indexes(lists.range(row)).rev());
            })
        }))
    })
}

fn list_shuffle(call: &mut Call<'_>) -> Result<Expr> {
    random(call, Expr::void(), |items, _, _, rng| items.shuffle(rng))
}

fn list_sample(call: &mut Call<'_>) -> Result<Expr> {
    let probability = call.value_as(1, &Type::Double.optional())?;
    random(call, probability, |items, probabilities, row, rng| {
        if let Some(probability) = Cursor::<Option<f64>>::new(Some(probabilities)).get(row) {
            items.retain(|_| rng.random::<f64>() < probability);
        }
    })
}

fn list_sample_n(call: &mut Call<'_>) -> Result<Expr> {
    let count = count_argument(call, 1)?;
    random(call, count, |items, counts, row, rng| {
        let count = Cursor::<Option<u64>>::new(Some(counts)).get(row);
        let surplus = count.map_or(0, |count| items.len().saturating_sub(count as usize));
        for _ in 0..surplus {
            items.swap_remove(rng.random_range(0..items.len()));
        }
    })
}

/// Lets `choose` drop and reorder the indexes of each row's items, given the row's `parameter`.
fn random(
    call: &mut Call<'_>,
    parameter: Expr,
    choose: fn(&mut Vec<u32>, &Column, usize, &mut SmallRng),
) -> Result<Expr> {
    let written = call.values(0)?;
    // Equal calls on constants give equal results within a run, as Random does.
    let seed = AtomicU64::new(Fingerprint::of((call.cx.run().seed, &written)).low_bits());
    over_list(call, |call, list| {
        let args = [list.expr.clone(), parameter].into_iter().chain(written);
        let kernel = call.kernel(args, list.ty()).broadcasting().volatile();
        Ok(kernel.run(move |input| {
            let mut rng = SmallRng::seed_from_u64(seed.fetch_add(1, Ordering::Relaxed));
            let (lists, mut items) = (input.args[0].lists(), Vec::new());
            gather(input.rows, lists.items(), |row, picked| {
                items.extend(indexes(lists.range(row)));
                choose(&mut items, &input.args[1], row, &mut rng);
                picked.append(&mut items);
            })
        }))
    })
}
