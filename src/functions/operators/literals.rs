//! List, dictionary and set literals. One made of literals is a single constant.

use super::keys::{canonical, check_key};
use crate::Result;
use crate::columns::{Column, Direction, sort_keys};
use crate::config::memory::HUGE_BYTES;
use crate::functions::elementwise::fold;
use crate::functions::unify;
use crate::plan::{Expr, Input, Kernel};
use crate::types::{Type, Value};

/// `[a, b]`, whose items take their common type.
pub fn list(items: &[Expr]) -> Result<Expr> {
    let items = unify(items)?;
    let ty = items
        .first()
        .map_or(Type::EmptyList, |item| Type::list(item.ty().clone()));
    let literals: Option<Vec<_>> = items.iter().map(Expr::as_constant).collect();
    // A huge list is left to the engine, which holds it compactly and watches the memory.
    let is_small = |values: &Vec<&Value>| {
        let add = |total: usize, value: &&Value| {
            Some(total + value.used_bytes()).filter(|&sum| sum < HUGE_BYTES)
        };
        values.iter().try_fold(0, add).is_some()
    };
    Ok(match literals.filter(is_small) {
        Some(values) => Expr::constant(ty, Value::List(values.into_iter().cloned().collect())),
        None => Kernel::new("AsList", items, ty)
            .broadcasting()
            .run(interleave),
    })
}

fn interleave(input: &Input<'_>) -> Column {
    let mut next = 0;
    let span = |arg: &Column| {
        next += arg.len();
        (next - arg.len(), next - 1)
    };
    let spans: Vec<_> = input.args.iter().map(span).collect();
    let of_row = |row: usize| {
        spans
            .iter()
            .map(move |&(first, last)| (first + row).min(last) as u32)
    };
    let order: Vec<_> = (0..input.rows).flat_map(of_row).collect();
    let lengths = std::iter::repeat_n(input.args.len(), input.rows);
    Column::from_lists(lengths, Column::concat(input.args).take(&order))
}

/// `{k: v}`. Of entries with equal keys the first stays.
pub fn dict(entries: &[(Expr, Expr)]) -> Result<Expr> {
    let (keys, payloads): (Vec<_>, Vec<_>) = entries.iter().cloned().unzip();
    let (keys, payloads) = (unify(&keys)?, unify(&payloads)?);
    let (Some(key), Some(payload)) = (keys.first(), payloads.first()) else {
        return Ok(Expr::constant(Type::EmptyDict, Value::List(Vec::new())));
    };
    let (key, ty) = (
        key.ty().clone(),
        Type::dict(key.ty().clone(), payload.ty().clone()),
    );
    check_key(&key)?;
    let pairs = keys
        .into_iter()
        .zip(payloads)
        .map(|(key, payload)| Expr::tuple(vec![key, payload]));
    let kernel = Kernel::new("AsDict", [list(&pairs.collect::<Vec<_>>())?], ty).detail(());
    fold(kernel.run(move |input| sorted_dicts(&input.args[0], &key)))
}

/// `{a, b}`.
pub fn set(keys: &[Expr]) -> Result<Expr> {
    let void = Expr::void();
    dict(
        &keys
            .iter()
            .map(|key| (key.clone(), void.clone()))
            .collect::<Vec<_>>(),
    )
}

/// Turns lists of key and payload pairs into dictionaries, keeping the first of equal keys.
pub fn sorted_dicts(pairs: &Column, key: &Type) -> Column {
    let lists = pairs.lists();
    let keys = canonical(&lists.items().field(0), key);
    let keys = sort_keys(keys.len(), &[(&keys, Direction::Ascending)]).into_array();
    let (mut kept, mut lengths, mut entries) = (Vec::new(), Vec::new(), Vec::new());
    for range in lists.ranges() {
        entries.clear();
        entries.extend(range.map(|entry| (keys.value(entry), entry as u32)));
        entries.sort_unstable();
        entries.dedup_by_key(|(key, _)| *key);
        lengths.push(entries.len());
        kept.extend(entries.iter().map(|(_, entry)| entry));
    }
    Column::from_lists(lengths, lists.items().take(&kept)).masked(pairs.validity())
}
