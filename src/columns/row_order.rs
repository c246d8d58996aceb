//! Compares and sorts the rows of columns, and finds the runs of equal ones.

use std::cmp::Ordering;
use std::ops::Range;

use polars_arrow::array::BinaryArray;
use rayon::slice::ParallelSliceMut;

use super::{Bitmap, Column, Direction, OrderWords, sort_keys};

/// A run this long is worth sorting on several threads.
const PARALLEL_FROM_ROWS: usize = 1 << 18;

/// The order of [`sort_keys`] over one column, settled by machine words wherever they can.
pub struct RowOrder {
    pub words: Vec<u64>,
    whole: Option<BinaryArray<i64>>,
}

impl RowOrder {
    pub fn of(column: &Column, direction: Direction) -> Self {
        let OrderWords { words, exact } = OrderWords::of(column, direction);
        let whole = (!exact).then(|| sort_keys(column.len(), &[(column, direction)]).into_array());
        Self { words, whole }
    }

    #[inline]
    pub fn compare(&self, a: u32, b: u32) -> Ordering {
        let word = |row: u32| (self.words[row as usize], row);
        self.compare_words(&word(a), &word(b))
    }

    #[inline]
    fn compare_words(&self, a: &(u64, u32), b: &(u64, u32)) -> Ordering {
        a.0.cmp(&b.0).then_with(|| match &self.whole {
            Some(keys) => keys.value(a.1 as usize).cmp(keys.value(b.1 as usize)),
            None => Ordering::Equal,
        })
    }

    /// Sorts each run of `rows`, in which they ascend, stably.
    fn sort_runs(&self, rows: &mut [u32], runs: &[Range<u32>]) {
        let mut pairs = Vec::new();
        for run in runs.iter().filter(|run| run.len() > 1) {
            let rows = &mut rows[run.start as usize..run.end as usize];
            pairs.clear();
            pairs.extend(rows.iter().map(|&row| (self.words[row as usize], row)));
            let by_value =
                |a: &(u64, u32), b: &(u64, u32)| self.compare_words(a, b).then(a.1.cmp(&b.1));
            match (&self.whole, pairs.len() >= PARALLEL_FROM_ROWS) {
                (Some(_), true) => pairs.par_sort_unstable_by(by_value),
                (Some(_), false) => pairs.sort_unstable_by(by_value),
                (None, true) => pairs.par_sort_unstable(),
                (None, false) => pairs.sort_unstable(),
            }
            (rows.iter_mut().zip(&pairs)).for_each(|(row, pair)| *row = pair.1);
        }
    }

    /// The parts of the runs in which two or more rows are equal.
    fn ties(&self, rows: &[u32], runs: &[Range<u32>]) -> Vec<Range<u32>> {
        let mut parts = Vec::new();
        for run in runs {
            let mut start = run.start;
            let rows = &rows[run.start as usize..run.end as usize];
            for equal in rows.chunk_by(|&a, &b| self.compare(a, b).is_eq()) {
                parts.extend((equal.len() > 1).then_some(start..start + equal.len() as u32));
                start += equal.len() as u32;
            }
        }
        parts
    }
}

/// The rows of each run in a stable order: by the first key, then each run of ties by the next.
pub fn sorted_rows(
    runs: &[Range<u32>],
    keys: impl ExactSizeIterator<Item = (Column, Direction)>,
) -> crate::Result<Vec<u32>> {
    let (mut rows, mut runs): (Vec<_>, _) =
        (runs.iter().cloned().flatten().collect(), runs.to_vec());
    for (later, (key, direction)) in (0..keys.len()).rev().zip(keys) {
        crate::interrupt::check()?;
        let order = RowOrder::of(&key, direction);
        order.sort_runs(&mut rows, &runs);
        if later > 0 {
            runs = order.ties(&rows, &runs);
        }
        if runs.is_empty() {
            break;
        }
    }
    Ok(rows)
}

/// The rows that start one of the runs, or differ in any column from the row before.
pub fn changes(runs: &[Range<u32>], columns: &[Column]) -> Bitmap {
    let firsts = runs
        .iter()
        .flat_map(|run| run.clone().map(|row| row == run.start));
    columns.iter().fold(firsts.collect(), |known, column| {
        let order = RowOrder::of(column, Direction::Ascending);
        let differs = |row: u32| order.compare(row.saturating_sub(1), row).is_ne();
        &known | &(0..column.len() as u32).map(differs).collect()
    })
}

/// Sorts rows stably by their ids, which are below `count`, and says how many have each id.
pub fn by_group(ids: &[u32], count: usize) -> (Vec<u32>, Vec<usize>) {
    let mut sizes = vec![0; count];
    ids.iter().for_each(|&id| sizes[id as usize] += 1);
    let starts = sizes.iter().scan(0, |start, size| {
        Some(std::mem::replace(start, *start + *size as u32))
    });
    let mut next: Vec<u32> = starts.collect();
    let mut order = vec![0; ids.len()];
    for (row, &id) in ids.iter().enumerate() {
        order[next[id as usize] as usize] = row as u32;
        next[id as usize] += 1;
    }
    (order, sizes)
}
