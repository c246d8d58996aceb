//! Aggregates that keep a group's values: as they come, or each distinct one once.

use super::{settled, size_argument};
use crate::Result;
use crate::columns::{Bitmap, Column, KeySet, NO_ROW, by_group};
use crate::functions::lists::empty_list;
use crate::functions::operators::{canonical, grouping_key};
use crate::functions::{Aggregates, Call};
use crate::plan::{Accumulator, Aggregation, Expr, Groups, Kernel, Lambdas};
use crate::types::Type;

pub fn list(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let limit = size_argument(call, 1)?.filter(|limit| *limit > 0);
    Ok(first_values(&call.value(0)?, limit, aggregates))
}

pub fn some(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = call.value(0)?;
    let first = head(first_values(&value, Some(1), aggregates));
    Ok(settled(first, &value, aggregates.size))
}

/// The first item of a list, as an Optional.
pub fn head(list: Expr) -> Expr {
    let Some(item) = list.ty().item().cloned() else {
        return Expr::null();
    };
    let kernel = Kernel::new("ListHead", [list], item.clone().optional()).detail(());
    kernel.run(move |input| {
        let lists = input.args[0].lists();
        let first = |mut range: std::ops::Range<usize>| range.next().map_or(NO_ROW, |at| at as u32);
        let rows: Vec<_> = lists.ranges().map(first).collect();
        lists.items().clone().just(&item).take(&rows)
    })
}

fn first_values(value: &Expr, limit: Option<usize>, aggregates: &mut Aggregates) -> Expr {
    if *value.ty() == Type::Null {
        return empty_list();
    }
    let item = value.ty().required().clone();
    let (args, state) = (vec![value.or_null()], Type::list(item.clone()));
    let start = move || {
        Box::new(Listing {
            kept: Kept::new(&item),
            item: item.clone(),
            quota: limit.map(Quota::new),
        }) as _
    };
    aggregates.state(Aggregation::new(
        "AGGREGATE_LIST",
        args,
        state,
        limit,
        start,
    ))
}

/// The list of each group's distinct values, NULL among them, in order of first appearance.
pub fn distinct(value: &Expr, aggregates: &mut Aggregates) -> Result<Expr> {
    let item = value.ty().clone();
    grouping_key(value)?;
    let (args, state) = (vec![value.clone()], Type::list(item.clone()));
    let start = move || {
        Box::new(Distinct {
            kept: Kept::new(&item),
            pairs: Pairs::new(&item),
        }) as _
    };
    Ok(aggregates.state(Aggregation::new("DISTINCT", args, state, (), start)))
}

/// Rows that an accumulator holds on to, each with its group.
pub struct Kept {
    ids: Vec<u32>,
    pieces: Vec<Column>,
}

impl Kept {
    pub fn new(ty: &Type) -> Self {
        let (ids, pieces) = (Vec::new(), vec![Column::empty(ty)]);
        Self { ids, pieces }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Keeps the rows that are set in `keep`.
    pub fn extend(&mut self, ids: &[u32], rows: &Column, keep: &Bitmap) {
        if keep.set_bits() > 0 {
            self.ids.extend(keep.true_idx_iter().map(|row| ids[row]));
            self.pieces.push(rows.filter(keep).compacted());
        }
    }

    pub fn extend_all(&mut self, ids: &[u32], rows: &Column) {
        self.ids.extend(ids);
        self.pieces.push(rows.clone().compacted());
    }

    /// Hands over the rows with their groups, and starts anew.
    pub fn take(&mut self) -> (Vec<u32>, Column) {
        let rows = Column::concat(&self.pieces);
        self.pieces.truncate(1);
        (std::mem::take(&mut self.ids), rows)
    }

    /// One list for each of `count` groups, with its rows in the order they came.
    pub fn into_lists(mut self, count: usize) -> Column {
        let (ids, rows) = self.take();
        if count == 1 {
            return Column::from_lists([ids.len()], rows);
        }
        let (order, lengths) = by_group(&ids, count);
        Column::from_lists(lengths, rows.take(&order))
    }
}

/// The items of lists, and for each the group of its list.
pub fn items_of(groups: Groups<'_>, lists: &Column) -> (Vec<u32>, Column) {
    let lists = lists.lists();
    let mut ids = Vec::with_capacity(lists.items().len());
    for (range, &id) in lists.ranges().zip(groups.ids) {
        ids.resize(range.end, id);
    }
    (ids, lists.items().clone())
}

struct Listing {
    kept: Kept,
    item: Type,
    quota: Option<Quota>,
}

/// Lets through the first rows of each group.
struct Quota {
    limit: u32,
    taken: Vec<u32>,
    full_groups: usize,
}

impl Quota {
    fn new(limit: usize) -> Self {
        Self {
            limit: limit as u32,
            taken: Vec::new(),
            full_groups: 0,
        }
    }

    fn admit(&mut self, groups: Groups<'_>, offered: &Bitmap) -> Bitmap {
        if self.full_groups == groups.count {
            return Bitmap::new_zeroed(offered.len());
        }
        self.taken.resize(groups.count, 0);
        let admit = |(&id, offered): (&u32, bool)| {
            let taken = &mut self.taken[id as usize];
            let admitted = offered && *taken < self.limit;
            *taken += u32::from(admitted);
            self.full_groups += usize::from(admitted && *taken == self.limit);
            admitted
        };
        groups.ids.iter().zip(offered).map(admit).collect()
    }
}

impl Listing {
    fn offer(&mut self, groups: Groups<'_>, items: &Column, offered: Bitmap) {
        let keep = match &mut self.quota {
            Some(quota) => quota.admit(groups, &offered),
            None => offered,
        };
        self.kept.extend(groups.ids, items, &keep);
    }
}

impl Accumulator for Listing {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], _: &dyn Lambdas) -> Result<()> {
        let items = args[0].clone().unwrapped(&self.item);
        self.offer(groups, &items, args[0].valid_rows());
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, _: &dyn Lambdas) -> Result<()> {
        let (ids, items) = &items_of(groups, states);
        let all = Bitmap::new_with_value(true, ids.len());
        self.offer(Groups { ids, ..groups }, items, all);
        Ok(())
    }

    fn finish(self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        Ok(self.kept.into_lists(count))
    }
}

/// Numbers the distinct pairs of a group and a value, in order of first appearance.
pub struct Pairs {
    ty: Type,
    keys: KeySet,
}

impl Pairs {
    pub fn new(ty: &Type) -> Self {
        let (ty, keys) = (ty.clone(), KeySet::default());
        Self { ty, keys }
    }

    pub fn number(&mut self, ids: &[u32], values: &Column) -> impl Iterator<Item = u32> {
        let keys = [Column::from_vec(ids.to_vec()), canonical(values, &self.ty)];
        self.keys.insert(&keys).into_iter()
    }
}

struct Distinct {
    kept: Kept,
    pairs: Pairs,
}

impl Accumulator for Distinct {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], _: &dyn Lambdas) -> Result<()> {
        let mut known = self.kept.len() as u32;
        let is_new = |pair| {
            let is_new = pair == known;
            known += u32::from(is_new);
            is_new
        };
        let new = self
            .pairs
            .number(groups.ids, &args[0])
            .map(is_new)
            .collect();
        self.kept.extend(groups.ids, &args[0], &new);
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()> {
        let (ids, items) = items_of(groups, states);
        let ids = &ids;
        self.add(Groups { ids, ..groups }, &[items], lambdas)
    }

    fn finish(self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        Ok(self.kept.into_lists(count))
    }
}
