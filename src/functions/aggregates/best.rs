//! Aggregates that keep the rows with the best keys: MIN, MAX_BY, TOP, random samples.

use super::collect::{Kept, head, items_of};
use super::{numeric, settled, size_argument};
use crate::Result;
use crate::columns::{Bitmap, Column, Direction, OrderWords, RowOrder, by_group};
use crate::functions::lists::empty_list;
use crate::functions::lists::order::ordering_key;
use crate::functions::operators::canonical;
use crate::functions::{Aggregates, Call, GroupSize};
use crate::plan::{Accumulator, Aggregation, Expr, Groups, Kernel, Lambdas};
use crate::types::Type;

/// MIN or MAX.
pub fn extreme(call: &mut Call<'_>, aggregates: &mut Aggregates, order: Direction) -> Result<Expr> {
    let value = call.value(0)?;
    ordering_key(&value)?;
    if let Some(extreme) = numeric::extreme(&value, order, aggregates) {
        return Ok(extreme);
    }
    let best = best_keys(&value, Choice::first(1, order), aggregates)?;
    Ok(settled(head(best), &value, aggregates.size))
}

/// MIN_BY or MAX_BY.
pub fn extreme_by(
    call: &mut Call<'_>,
    aggregates: &mut Aggregates,
    order: Direction,
) -> Result<Expr> {
    let (value, key) = (call.value(0)?, call.value(1)?);
    let limit = size_argument(call, 2)?;
    let (size, rivals) = (limit.unwrap_or(1).max(1), Rivals::Ties);
    let values = best_values(
        &value,
        &key,
        Choice {
            size,
            order,
            rivals,
        },
        aggregates,
    )?;
    let always_found = !key.ty().is_nullable() && aggregates.size == GroupSize::NeverEmpty;
    let first = head(values.clone());
    Ok(match limit {
        _ if *value.ty() == Type::Null && limit.is_none() => value,
        None if always_found => first.assume_present(),
        None => super::map_present(&first, |first| Ok(first.clone()))?,
        Some(_) if always_found => values,
        Some(_) => super::map_present(&first, |_| Ok(values))?,
    })
}

/// BOTTOM or TOP.
pub fn top(call: &mut Call<'_>, aggregates: &mut Aggregates, order: Direction) -> Result<Expr> {
    let choice = Choice::first(size_argument(call, 1)?.unwrap_or(1), order);
    best_keys(&call.value(0)?, choice, aggregates)
}

/// BOTTOM_BY or TOP_BY.
pub fn top_by(call: &mut Call<'_>, aggregates: &mut Aggregates, order: Direction) -> Result<Expr> {
    let choice = Choice::first(size_argument(call, 2)?.unwrap_or(1), order);
    best_values(&call.value(0)?, &call.value(1)?, choice, aggregates)
}

/// Draws a lot for each value, and keeps the values with the lowest lots.
pub fn random_sample(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = call.value(0)?;
    if *value.ty() == Type::Null {
        return Ok(empty_list());
    }
    let lots = Kernel::new("RandomNumber", [value.or_null()], Type::Uint64.optional());
    let lots = lots.volatile().run(|input| {
        let lots = rand::random_iter::<u64>().take(input.rows);
        Column::from_vec(lots.collect()).masked(input.args[0].validity())
    });
    let choice = Choice::first(size_argument(call, 1)?.unwrap_or(1), Direction::Ascending);
    // The values that are NULL draw no lot, so that nothing looks at what stands for them.
    best_values(&value.assume_present(), &lots, choice, aggregates)
}

pub fn random_value(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let first = head(random_sample(call, aggregates)?);
    Ok(settled(first, &call.value(0)?, aggregates.size))
}

/// Which rows of a group to keep. Of rows with equal keys, the earlier wins.
#[derive(Clone, Copy, Hash)]
struct Choice {
    size: usize,
    order: Direction,
    rivals: Rivals,
}

/// Which rows may stay beside the best one.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
enum Rivals {
    Any,
    Ties,
}

impl Choice {
    fn first(size: usize, order: Direction) -> Self {
        let rivals = Rivals::Any;
        Self {
            size,
            order,
            rivals,
        }
    }
}

fn best_keys(key: &Expr, choice: Choice, aggregates: &mut Aggregates) -> Result<Expr> {
    best_field(vec![key.or_null()], choice, aggregates)
}

fn best_values(
    value: &Expr,
    key: &Expr,
    choice: Choice,
    aggregates: &mut Aggregates,
) -> Result<Expr> {
    best_field(vec![key.or_null(), value.clone()], choice, aggregates)
}

/// Lists the last argument for the best rows, best first. The first is an Optional key.
fn best_field(args: Vec<Expr>, choice: Choice, aggregates: &mut Aggregates) -> Result<Expr> {
    let Type::Optional(key) = args[0].ty().clone() else {
        return Ok(empty_list());
    };
    ordering_key(&args[0])?;
    let values = args[1..].iter().map(|value| value.ty().clone());
    let fields: Vec<_> = std::iter::once((*key).clone()).chain(values).collect();
    let last = fields.len() - 1;
    let (result, row) = (Type::list(fields[last].clone()), Type::tuple(fields));
    let state = Type::list(row.clone());
    let start = move || {
        Box::new(Best {
            choice,
            key: (*key).clone(),
            kept: Kept::new(&row),
            bars: Vec::new(),
            survivors: 0,
        }) as _
    };
    let rows = aggregates.state(Aggregation::new("TOP", args, state, choice, start));
    let kernel = Kernel::new("ListExtract", [rows], result).detail(last);
    Ok(kernel.run(move |input| {
        let rows = input.args[0].lists();
        rows.with_items(rows.items().field(last))
    }))
}

/// Keeps every row that may be among the best, and weeds them out whenever they have doubled.
struct Best {
    choice: Choice,
    key: Type,
    kept: Kept,
    /// For each group, the order word above which a row has no chance.
    bars: Vec<u64>,
    /// How many rows the last weeding left.
    survivors: usize,
}

/// Fewer rows than this are not worth weeding.
const WEED_FROM_ROWS: usize = 1 << 14;

impl Best {
    fn offer(&mut self, groups: Groups<'_>, rows: &Column, offered: &Bitmap) {
        self.bars.resize(groups.count, u64::MAX);
        let words = OrderWords::of(&canonical(&rows.field(0), &self.key), self.choice.order).words;
        if self.choice.size == 1 || self.choice.rivals == Rivals::Ties {
            for row in offered.true_idx_iter() {
                let bar = &mut self.bars[groups.ids[row] as usize];
                *bar = words[row].min(*bar);
            }
        }
        let has_chance = |(&word, &id): (&u64, &u32)| word <= self.bars[id as usize];
        let keep: Bitmap = words.iter().zip(groups.ids).map(has_chance).collect();
        self.kept.extend(groups.ids, rows, &(&keep & offered));
        if self.kept.len() > WEED_FROM_ROWS + groups.count + 2 * self.survivors {
            let (sizes, rows) = self.weed(groups.count);
            let ids = sizes.iter().zip(0..);
            let ids = ids.flat_map(|(&size, id)| std::iter::repeat_n(id, size));
            self.kept.extend_all(&ids.collect::<Vec<_>>(), &rows);
            self.survivors = rows.len();
        }
    }

    /// Takes out each group's best rows, in order, and says how many each group has.
    fn weed(&mut self, count: usize) -> (Vec<usize>, Column) {
        let (ids, rows) = self.kept.take();
        let Choice {
            size,
            order,
            rivals,
        } = self.choice;
        let keys = RowOrder::of(&canonical(&rows.field(0), &self.key), order);
        let by_rank = |a: &u32, b: &u32| keys.compare(*a, *b).then(a.cmp(b));
        let (mut candidates, mut sizes) = by_group(&ids, count);
        let (mut rest, mut chosen) = (&mut candidates[..], Vec::new());
        self.bars.resize(count, u64::MAX);
        for (found, bar) in sizes.iter_mut().zip(&mut self.bars) {
            let mut best;
            (best, rest) = rest.split_at_mut(*found);
            if best.len() > size {
                best = best.select_nth_unstable_by(size, by_rank).0;
            }
            best.sort_unstable_by(by_rank);
            let stays = |row: &u32| rivals == Rivals::Any || keys.compare(*row, best[0]).is_eq();
            *found = best.partition_point(stays);
            chosen.extend_from_slice(&best[..*found]);
            if let Some(&worst) = best.last().filter(|_| *found == size) {
                *bar = keys.words[worst as usize];
            }
        }
        (sizes, rows.take(&chosen))
    }
}

impl Accumulator for Best {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], _: &dyn Lambdas) -> Result<()> {
        let mut fields = args.to_vec();
        fields[0] = args[0].clone().unwrapped(&self.key);
        let rows = Column::from_fields(groups.ids.len(), fields);
        self.offer(groups, &rows, &args[0].valid_rows());
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, _: &dyn Lambdas) -> Result<()> {
        let (ids, rows) = &items_of(groups, states);
        let all = Bitmap::new_with_value(true, ids.len());
        self.offer(Groups { ids, ..groups }, rows, &all);
        Ok(())
    }

    fn finish(mut self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        let (sizes, rows) = self.weed(count);
        Ok(Column::from_lists(sizes, rows))
    }
}
