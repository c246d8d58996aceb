//! Views a column of lists or dictionaries as one flat column of items.

use std::ops::Range;

use polars_arrow::array::ListArray;
use polars_arrow::bitmap::bitmask::BitMask;
use polars_arrow::offset::{Offsets, OffsetsBuffer};

use super::{Bitmap, Column, Layout, downcast, layout};

/// The items of all rows, end to end, and where each row's begin. A NULL row has no items.
#[derive(Clone)]
pub struct Lists {
    offsets: OffsetsBuffer<i64>,
    items: Column,
}

impl Column {
    /// Cuts `items` into consecutive lists of the given lengths.
    pub fn from_lists(lengths: impl IntoIterator<Item = usize>, items: Self) -> Self {
        let offsets = offsets_of(lengths.into_iter());
        Lists::assemble(offsets, items)
    }

    pub fn lists(&self) -> Lists {
        let array = downcast::<ListArray<i64>>(self.array());
        let (offsets, all) = (array.offsets(), Self(array.values().clone()));
        if *offsets.first() == 0 && self.validity().is_none() {
            let items = all.slice(0, *offsets.last() as usize);
            let offsets = offsets.clone();
            return Lists { offsets, items };
        }
        let is_empty = |row| offsets.length_at(row) == 0;
        if self
            .validity()
            .is_none_or(|valid| (!valid).true_idx_iter().all(is_empty))
        {
            let items = all.slice(*offsets.first() as usize, offsets.range() as usize);
            let offsets = offsets_of(offsets.lengths());
            return Lists { offsets, items };
        }
        let ranges = offsets.offset_and_length_iter().enumerate();
        let ranges: Vec<_> = ranges
            .map(|(row, (start, length))| start..start + length * usize::from(self.is_valid(row)))
            .collect();
        let rows = ranges.iter().cloned().flatten().map(|item| item as u32);
        Lists {
            offsets: offsets_of(ranges.iter().map(Range::len)),
            items: all.take(&rows.collect::<Vec<_>>()),
        }
    }

    /// How many items a copy of each row takes: one, and those of the lists inside it.
    pub fn weights(&self) -> Vec<u64> {
        if let Layout::List(_) = self.layout() {
            let lists = self.lists();
            let items = lists.items.weights();
            let weight = |range: Range<usize>| 1 + items[range].iter().sum::<u64>();
            return lists.ranges().map(weight).collect();
        }
        let mut totals = vec![1; self.len()];
        for field in self.fields() {
            let each = totals.iter_mut().zip(field.weights());
            each.for_each(|(total, weight)| *total += weight - 1);
        }
        totals
    }
}

impl Lists {
    pub fn rows(&self) -> usize {
        self.offsets.len_proxy()
    }

    pub fn items(&self) -> &Column {
        &self.items
    }

    /// Where a row's items are. In a one-row column that row stands for every row.
    pub fn range(&self, row: usize) -> Range<usize> {
        let (start, end) = self
            .offsets
            .start_end(if self.rows() == 1 { 0 } else { row });
        start..end
    }

    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + '_ {
        let spans = self.offsets.offset_and_length_iter();
        spans.map(|(start, length)| start..start + length)
    }

    /// The row that each item belongs to.
    pub fn parents(&self) -> Vec<u32> {
        // Marks where rows begin and adds those up, since a loop for each short list would mispredict.
        let mut parents = vec![0; self.items.len() + 1];
        self.offsets[1..]
            .iter()
            .for_each(|&start| parents[start as usize] += 1);
        parents.pop();
        let mut row = 0;
        for parent in &mut parents {
            row += *parent;
            *parent = row;
        }
        parents
    }

    /// Lists of the same lengths with other items.
    pub fn with_items(&self, items: Column) -> Column {
        Self::assemble(self.offsets.clone(), items)
    }

    /// The same lists with only the items that are set in `keep`.
    pub fn retain(&self, keep: &Bitmap) -> Column {
        let bits = BitMask::from_bitmap(keep);
        let kept = |range: Range<usize>| match range.len() {
            0 => 0,
            short @ ..32 => (bits.get_u32(range.start) & ((1 << short) - 1)).count_ones() as usize,
            long => long - keep.null_count_range(range.start, long),
        };
        Column::from_lists(self.ranges().map(kept), self.items.filter(keep))
    }

    fn assemble(offsets: OffsetsBuffer<i64>, items: Column) -> Column {
        let dtype = layout::arrow_list(items.0.dtype().clone());
        Column(ListArray::new(dtype, offsets, items.0, None).boxed())
    }
}

fn offsets_of(lengths: impl Iterator<Item = usize>) -> OffsetsBuffer<i64> {
    let offsets = Offsets::try_from_lengths(lengths);
    offsets.expect("items in memory number under 2^63").into()
}
