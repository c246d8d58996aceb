//! Picks, repeats and merges the rows of columns of any form.

use polars_arrow::array::{Array, BooleanArray, PrimitiveArray, new_null_array};
use polars_arrow::compute::concatenate::concatenate;
use polars_compute::filter::filter_with_bitmap;
use polars_compute::gather::take_unchecked;
use polars_compute::if_then_else::IfThenElseKernel;

use super::{Batch, Bitmap, Bytes, Column, Layout, downcast, with_native};

/// A row index that stands for no row.
pub const NO_ROW: u32 = u32::MAX;

/// The indexes of the set bits.
pub fn set_rows(mask: &Bitmap) -> Vec<u32> {
    let mut rows = Vec::with_capacity(mask.set_bits());
    rows.extend(mask.true_idx_iter().map(|row| row as u32));
    rows
}

/// How many bits are set before each index, up to and including the length.
pub fn set_before(mask: &Bitmap) -> Vec<u32> {
    let totals = mask.iter().scan(0, |total, set| {
        *total += u32::from(set);
        Some(*total)
    });
    std::iter::once(0).chain(totals).collect()
}

impl Column {
    /// The given rows, in that order. [`NO_ROW`] gives NULL.
    pub fn take(&self, rows: &[u32]) -> Self {
        // Adding one wraps NO_ROW to zero, so that one pass finds both it and the bound.
        let shifted = rows.iter().map(|row| row.wrapping_add(1));
        let (low, high) = shifted.fold((u32::MAX, 0), |(low, high), n| (low.min(n), high.max(n)));
        assert!(high as usize <= self.len(), "a row index is out of range");
        if high == 0 && !rows.is_empty() {
            return Self(new_null_array(self.0.dtype().clone(), rows.len()));
        }
        let indexes = if low == 0 {
            let present = rows.iter().map(|&row| (row != NO_ROW).then_some(row));
            PrimitiveArray::from_trusted_len_iter(present)
        } else {
            PrimitiveArray::from_slice(rows)
        };
        // SAFETY: every index that is not NULL was checked above.
        Self(unsafe { take_unchecked(self.array(), &indexes) })
    }

    pub fn filter(&self, keep: &Bitmap) -> Self {
        assert_eq!(self.len(), keep.len(), "a mask has the wrong length");
        Self(filter_with_bitmap(self.array(), keep))
    }

    /// Undoes [`filter`](Self::filter): spreads the rows over the set bits, with NULL between.
    pub fn scatter(&self, places: &Bitmap) -> Self {
        if places.unset_bits() == 0 {
            return self.clone();
        }
        let mut rows = vec![NO_ROW; places.len()];
        for (source, place) in places.true_idx_iter().enumerate() {
            rows[place] = source as u32;
        }
        self.take(&rows)
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self(self.0.sliced(start, rows))
    }

    /// Repeats a one-row column to `rows` rows; one that has them already is returned as it is.
    pub fn expand(&self, rows: usize) -> Self {
        if self.len() == rows {
            return self.clone();
        }
        assert_eq!(self.len(), 1, "only one row can stand for many");
        if !self.is_valid(0) {
            return Self(new_null_array(self.0.dtype().clone(), rows));
        }
        match self.layout() {
            Layout::Bits => Self::from_bits(Bitmap::new_with_value(self.bits().get_bit(0), rows)),
            layout => with_native!(layout,
                T => Self::from_vec(vec![self.values::<T>()[0]; rows]),
                _ => self.take(&vec![0; rows])),
        }
    }

    /// Joins one or more columns of the same form, end to end.
    pub fn concat(parts: &[Self]) -> Self {
        let arrays: Vec<&dyn Array> = parts.iter().map(Self::array).collect();
        Self(concatenate(&arrays).expect("concatenated columns share one form"))
    }

    /// Takes each row from `yes` where the mask is set, else from `no`. Either may be one row.
    pub fn choose(mask: &Bitmap, yes: &Self, no: &Self) -> Self {
        fn zip<A: IfThenElseKernel>(mask: &Bitmap, yes: &Column, no: &Column) -> Column {
            let (yes, no) = (yes.expand(mask.len()), no.expand(mask.len()));
            let chosen = A::if_then_else(mask, downcast(yes.array()), downcast(no.array()));
            Column(Box::new(chosen))
        }
        match yes.layout() {
            Layout::Bits => zip::<BooleanArray>(mask, yes, no),
            Layout::Bytes => zip::<Bytes>(mask, yes, no),
            layout => with_native!(layout, T => zip::<PrimitiveArray<T>>(mask, yes, no), _ => {
                let rows = mask.iter().enumerate().map(|(row, set)| match set {
                    true => row.min(yes.len() - 1) as u32,
                    false => (yes.len() + row.min(no.len() - 1)) as u32,
                });
                Self::concat(&[yes.clone(), no.clone()]).take(&rows.collect::<Vec<_>>())
            }),
        }
    }

    /// Copies out the bytes that the rows use, so that keeping them does not pin a whole input.
    pub fn compacted(self) -> Self {
        let compact = match self.layout() {
            Layout::Bytes => return Self::from_bytes(self.bytes().clone().gc()),
            Layout::List(_) => {
                let lists = self.lists();
                lists.with_items(lists.items().clone().compacted())
            }
            Layout::Fields(_) => {
                let fields = self.fields().into_iter().map(Self::compacted);
                Self::from_fields(self.len(), fields.collect())
            }
            _ => return self,
        };
        compact.masked(self.validity())
    }
}

impl Batch {
    pub fn take(&self, rows: &[u32]) -> Self {
        self.map(rows.len(), |column| column.take(rows))
    }

    pub fn filter(&self, keep: &Bitmap) -> Self {
        self.map(keep.set_bits(), |column| column.filter(keep))
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        self.map(rows, |column| column.slice(start, rows))
    }

    /// The columns at these positions.
    pub fn pick(&self, positions: &[usize]) -> Self {
        let columns = positions.iter().map(|&at| self.columns[at].clone());
        let (rows, columns) = (self.rows, columns.collect());
        Self { rows, columns }
    }

    /// See [`Column::compacted`].
    pub fn compacted(&self) -> Self {
        self.map(self.rows, |column| column.clone().compacted())
    }

    /// Compacts the columns of strings that use little of the buffers that they keep alive.
    pub fn unpinned(&self) -> Self {
        self.map(self.rows, |column| match column.layout() {
            Layout::Bytes
                if column.bytes().total_buffer_len() <= 2 * column.bytes().total_bytes_len() =>
            {
                column.clone()
            }
            _ => column.clone().compacted(),
        })
    }

    /// Like [`concat`](Self::concat), but frees each column once it is copied.
    pub fn gather(parts: Vec<Self>) -> Option<Self> {
        let (rows, width) = (
            parts.iter().map(|part| part.rows).sum(),
            parts.first()?.columns.len(),
        );
        let mut parts: Vec<_> = parts
            .into_iter()
            .map(|part| part.columns.into_iter())
            .collect();
        let column =
            |_| Column::concat(&Vec::from_iter(parts.iter_mut().filter_map(Iterator::next)));
        let columns = (0..width).map(column).collect();
        Some(Self { rows, columns })
    }

    /// Joins one or more batches with the same columns, end to end.
    pub fn concat(parts: &[Self]) -> Self {
        let column = |index: usize| {
            let pieces = parts.iter().map(|part| part.columns[index].clone());
            Column::concat(&pieces.collect::<Vec<_>>())
        };
        Self {
            rows: parts.iter().map(|part| part.rows).sum(),
            columns: (0..parts[0].columns.len()).map(column).collect(),
        }
    }

    fn map(&self, rows: usize, change: impl Fn(&Column) -> Column) -> Self {
        let columns = self.columns.iter().map(change).collect();
        Self { rows, columns }
    }
}
