//! Compares and sorts the rows of columns, and finds the runs of equal ones.

use std::cmp::Ordering;
use std::ops::Range;

use polars_arrow::array::BinaryArray;
use rayon::slice::ParallelSliceMut;

use super::{Bitmap, Column, Direction, OrderWords, sort_keys};

/// So many rows are worth sorting on several threads.
const PARALLEL_FROM_ROWS: usize = 1 << 17;

/// Takes the places, within a run, of two or more rows that are equal so far.
type OnTie<'a> = &'a mut dyn FnMut(Range<usize>);
/// Sorts the rows of one run, with scratch space that the next run gets too.
type SortRun<'a> = &'a (dyn Fn(&mut [u32], &mut Vec<u64>, OnTie<'_>) + Sync);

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
        let word = |row: u32| self.words[row as usize];
        word(a).cmp(&word(b)).then_with(|| match &self.whole {
            Some(keys) => keys.value(a as usize).cmp(keys.value(b as usize)),
            None => Ordering::Equal,
        })
    }

    /// Sorts each run of `rows`, in which they ascend, stably. Gives the runs of equal rows.
    fn sort_runs(&self, rows: &mut [u32], runs: &[Range<u32>]) -> Vec<Range<u32>> {
        let by_words = |rows: &mut [u32], scratch: &mut Vec<u64>, on_tie: OnTie<'_>| {
            self.sort_by_words(rows, scratch, on_tie)
        };
        let mut ties = each_run(rows, 0, runs, &by_words);
        if self.excess_bits(&self.words).1 > 0 {
            // The rows of a tie differ in no more than the excess bits, so now none are left out.
            ties = each_run(rows, 0, &ties, &by_words);
        }
        if self.whole.is_none() {
            return ties;
        }
        each_run(rows, 0, &ties, &|rows, _, on_tie| {
            let order = |a: &u32, b: &u32| self.compare(*a, *b).then(a.cmp(b));
            match rows.len() >= PARALLEL_FROM_ROWS {
                true => rows.par_sort_unstable_by(order),
                false => rows.sort_unstable_by(order),
            }
            report_ties(rows, |&a, &b| self.compare(a, b).is_eq(), on_tie);
        })
    }

    /// Sorts by as many high bits of the words as fit into one word along with the row, which halves
    /// the memory that pairs would take, and the time.
    fn sort_by_words(&self, rows: &mut [u32], packed: &mut Vec<u64>, on_tie: OnTie<'_>) {
        packed.clear();
        packed.extend(rows.iter().map(|&row| self.words[row as usize]));
        let (row_bits, (lowest, excess)) = (self.row_bits(), self.excess_bits(packed));
        for (word, &row) in packed.iter_mut().zip(&*rows) {
            *word = (*word - lowest) >> excess << row_bits | u64::from(row);
        }
        if !packed.is_sorted() {
            sort_words(packed, rayon::current_num_threads());
            let row_of = |word: u64| (word & ((1 << row_bits) - 1)) as u32;
            rows.iter_mut()
                .zip(&*packed)
                .for_each(|(row, &word)| *row = row_of(word));
        }
        report_ties(packed, |a, b| a >> row_bits == b >> row_bits, on_tie);
    }

    fn row_bits(&self) -> u32 {
        usize::BITS - self.words.len().leading_zeros()
    }

    /// The lowest of the words, and how many bits of a distance from it do not fit beside a row.
    fn excess_bits(&self, words: &[u64]) -> (u64, u32) {
        let widen = |(low, high): (u64, u64), &word: &u64| (low.min(word), high.max(word));
        let (low, high) = words.iter().fold((u64::MAX, 0), widen);
        (
            low,
            self.row_bits()
                .saturating_sub(high.saturating_sub(low).leading_zeros()),
        )
    }
}

/// Sorts runs side by side, and gathers their ties. `rows` begins at the place `first`.
fn each_run(
    rows: &mut [u32],
    first: u32,
    runs: &[Range<u32>],
    sort: SortRun<'_>,
) -> Vec<Range<u32>> {
    if runs.len() > 1 && rows.len() >= PARALLEL_FROM_ROWS {
        let (early, late) = runs.split_at(runs.len() / 2);
        let (before, after) = rows.split_at_mut((late[0].start - first) as usize);
        let (mut ties, later) = rayon::join(
            || each_run(before, first, early, sort),
            || each_run(after, late[0].start, late, sort),
        );
        ties.extend(later);
        return ties;
    }
    let (mut ties, mut scratch) = (Vec::new(), Vec::new());
    for run in runs.iter().filter(|run| run.len() > 1) {
        let own = &mut rows[(run.start - first) as usize..(run.end - first) as usize];
        sort(own, &mut scratch, &mut |tie| {
            ties.push(run.start + tie.start as u32..run.start + tie.end as u32)
        });
    }
    ties
}

/// The standard sort is twice as fast on words as Rayon's, so each thread runs that on a part.
fn sort_words(words: &mut [u64], threads: usize) {
    if threads == 1 || words.len() < PARALLEL_FROM_ROWS {
        return words.sort_unstable();
    }
    let half = threads / 2;
    let (lower, _, higher) = words.select_nth_unstable(words.len() / threads * half);
    rayon::join(
        || sort_words(lower, half),
        || sort_words(higher, threads - half),
    );
}

fn report_ties<T>(sorted: &[T], is_equal: impl Fn(&T, &T) -> bool, on_tie: OnTie<'_>) {
    let mut start = 0;
    for equal in sorted.chunk_by(is_equal) {
        if equal.len() > 1 {
            on_tie(start..start + equal.len());
        }
        start += equal.len();
    }
}

/// The rows of each run in a stable order: by the first key, then each run of ties by the next.
pub fn sorted_rows(
    runs: &[Range<u32>],
    keys: impl Iterator<Item = (Column, Direction)>,
) -> crate::Result<Vec<u32>> {
    let (mut rows, mut runs): (Vec<_>, _) =
        (runs.iter().cloned().flatten().collect(), runs.to_vec());
    for (key, direction) in keys {
        crate::interrupt::check()?;
        runs = RowOrder::of(&key, direction).sort_runs(&mut rows, &runs);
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::columns::Bytes;

    proptest! {
        #[test]
        fn sorts_stably_by_each_key_in_turn(
            rows in prop::collection::vec((prop_oneof![0..9u64, u64::MAX - 9.., any::<u64>()], "(a long start)?[ab]{0,2}"), 0..60),
        ) {
            let numbers = Column::from_vec(rows.iter().map(|row| row.0).collect());
            let texts = Bytes::from_slice_values(Vec::from_iter(rows.iter().map(|row| row.1.as_bytes())));
            let keys = [numbers, Column::from_bytes(texts)].map(|key| (key, Direction::Ascending));
            let all = 0..rows.len() as u32;
            let mut expected = Vec::from_iter(all.clone());
            expected.sort_by_key(|&row| &rows[row as usize]);
            prop_assert_eq!(sorted_rows(&[all], keys.into_iter()).unwrap(), expected);
        }
    }
}
