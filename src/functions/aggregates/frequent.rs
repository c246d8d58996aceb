//! TOPFREQ and MODE: exact counts, from which the rarest values are dropped when memory runs short.

use std::cmp::Reverse;

use super::collect::{Kept, Pairs, items_of};
use super::{present_rows, size_argument};
use crate::Result;
use crate::columns::{Bitmap, Column, by_group};
use crate::functions::lists::empty_list;
use crate::functions::operators::grouping_key;
use crate::functions::{Aggregates, Call};
use crate::plan::{Accumulator, Aggregation, Expr, Groups, Lambdas};
use crate::types::{Member, Type};

/// The fewest values that a group keeps counts of.
const SMALLEST_BUFFER: usize = 100;

/// So many counts are kept in all whatever the buffer, which makes most answers exact.
const SPARE_COUNTS: usize = 1 << 17;

pub fn most_frequent(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let value = call.value(0)?;
    let wanted = size_argument(call, 1)?.unwrap_or(1);
    let buffer = size_argument(call, 2)?.unwrap_or(wanted + wanted / 2);
    let buffer = buffer.max(wanted).max(SMALLEST_BUFFER);
    if *value.ty() == Type::Null {
        return Ok(empty_list());
    }
    let item = value.ty().required().clone();
    grouping_key(&value)?;
    let state = Type::list(Type::structure([
        Member::new("Frequency", Type::Uint64),
        Member::new("Value", item.clone()),
    ]));
    let start = move || Box::new(Frequencies::new(item.clone(), buffer)) as _;
    let all = Aggregation::new(
        "TOPFREQ",
        vec![value.or_null()],
        state.clone(),
        buffer,
        start,
    );
    Ok(call
        .kernel([aggregates.state(all)], state)
        .run(move |input| {
            let lists = input.args[0].lists();
            let places = lists.ranges().flat_map(|range| 0..range.len());
            lists.retain(&places.map(|place| place < wanted).collect())
        }))
}

struct Frequencies {
    item: Type,
    buffer: usize,
    pairs: Pairs,
    /// The value and the count of each pair.
    values: Kept,
    counts: Vec<u64>,
}

impl Frequencies {
    fn new(item: Type, buffer: usize) -> Self {
        Self {
            values: Kept::new(&item),
            pairs: Pairs::new(&item),
            item,
            buffer,
            counts: Vec::new(),
        }
    }

    fn count(&mut self, ids: &[u32], values: &Column, weight: impl Fn(usize) -> u64) {
        let count = |(row, pair): (usize, u32)| {
            let is_new = pair as usize == self.counts.len();
            if is_new {
                self.counts.push(0);
            }
            self.counts[pair as usize] += weight(row);
            is_new
        };
        let new: Bitmap = self
            .pairs
            .number(ids, values)
            .enumerate()
            .map(count)
            .collect();
        self.values.extend(ids, values, &new);
    }

    fn count_states(&mut self, groups: Groups<'_>, states: &Column) {
        let (ids, entries) = items_of(groups, states);
        let counts = entries.field(0);
        let counts = counts.values::<u64>();
        self.count(&ids, &entries.field(1), |row| counts[row]);
    }

    fn kept_per_group(&self, count: usize) -> usize {
        self.buffer.max(SPARE_COUNTS / count.max(1))
    }

    fn trim(&mut self, count: usize) {
        if self.counts.len() / 2 > self.kept_per_group(count).saturating_mul(count) {
            let blank = Self::new(self.item.clone(), self.buffer);
            let states = std::mem::replace(self, blank).into_states(count);
            let ids = &(0..count as u32).collect::<Vec<_>>();
            self.count_states(Groups { count, ids }, &states);
        }
    }

    /// Each group's most frequent values first, and of equally frequent ones the first seen.
    fn into_states(mut self, count: usize) -> Column {
        let (ids, values) = self.values.take();
        let (mut pairs, mut sizes) = by_group(&ids, count);
        let (mut rest, mut chosen) = (&mut pairs[..], Vec::new());
        for size in &mut sizes {
            let own;
            (own, rest) = rest.split_at_mut(*size);
            own.sort_by_key(|&pair| Reverse(self.counts[pair as usize]));
            *size = own.len().min(self.kept_per_group(count));
            chosen.extend_from_slice(&own[..*size]);
        }
        let entries = Column::from_fields(ids.len(), vec![Column::from_vec(self.counts), values]);
        Column::from_lists(sizes, entries.take(&chosen))
    }
}

impl Accumulator for Frequencies {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], _: &dyn Lambdas) -> Result<()> {
        let (ids, values) = present_rows(groups, &args[0]);
        self.count(&ids, &values.unwrapped(&self.item), |_| 1);
        self.trim(groups.count);
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, _: &dyn Lambdas) -> Result<()> {
        self.count_states(groups, states);
        self.trim(groups.count);
        Ok(())
    }

    fn finish(self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        Ok(self.into_states(count))
    }
}
