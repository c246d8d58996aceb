//! Accumulators whose state is a few numbers, and the loops that they share.

use std::borrow::Cow;
use std::ops::Range;

use crate::Result;
use crate::columns::{Bitmap, Column, Native, set_before};
use crate::plan::{Accumulator, Groups, Lambdas};

/// Independent partial states, so that an addition need not wait for the one before it.
const LANES: usize = 8;

/// Shorter runs are folded strictly in order, which gives floats the digits that YQL gives.
const LANES_FROM_ROWS: usize = 1024;

/// With more groups than this, neighbouring rows seldom wait for each other.
const LANES_UP_TO_GROUPS: usize = 64;

/// Folds each row into the state of its group. The order of rows must not matter.
#[inline]
pub fn fold_groups<T: Copy, S: Copy>(
    states: &mut Vec<S>,
    groups: Groups<'_>,
    rows: &[T],
    (empty, merge): (S, impl Fn(S, S) -> S),
    state_of: impl Fn(T) -> S,
) {
    states.resize(groups.count, empty);
    let mut done = 0;
    if rows.len() >= LANES_FROM_ROWS && groups.count <= LANES_UP_TO_GROUPS {
        let (chunks, _) = rows.as_chunks::<LANES>();
        let mut lanes = [[empty; LANES]; LANES_UP_TO_GROUPS];
        if groups.count == 1 {
            lanes[0] = chunks.iter().fold(lanes[0], |partial, chunk| {
                std::array::from_fn(|lane| merge(partial[lane], state_of(chunk[lane])))
            });
        } else {
            for (chunk, ids) in chunks.iter().zip(groups.ids.as_chunks::<LANES>().0) {
                for lane in 0..LANES {
                    let state = &mut lanes[ids[lane] as usize % LANES_UP_TO_GROUPS][lane];
                    *state = merge(*state, state_of(chunk[lane]));
                }
            }
        }
        for (state, partial) in states.iter_mut().zip(lanes) {
            *state = partial.into_iter().fold(*state, &merge);
        }
        done = chunks.len() * LANES;
    }
    for (&row, &id) in rows[done..].iter().zip(&groups.ids[done..]) {
        let state = &mut states[id as usize];
        *state = merge(*state, state_of(row));
    }
}

/// The state of each frame, in time linear in the rows, for frames whose ends never move back.
///
/// A frame is cut at a pivot: the part before it is looked up among states folded backwards from
/// the pivot, and the part after it grows a row at a time. Nothing is ever subtracted.
#[inline]
pub fn fold_frames<S: Copy>(
    frames: &[Range<u32>],
    (empty, merge): (S, impl Fn(S, S) -> S),
    state_of: impl Fn(usize) -> S,
) -> Vec<S> {
    let (mut pivot, mut reached) = (0, 0);
    let (mut before, mut after) = (Vec::new(), empty);
    let state = |frame: &Range<u32>| {
        let (start, end) = (frame.start as usize, frame.end as usize);
        if frame.len() <= LANES {
            return (start..end).map(&state_of).fold(empty, &merge);
        }
        if start >= reached {
            (pivot, reached, after) = (start, start, empty);
        } else if start > pivot {
            (pivot, reached, after) = (end, end, empty);
            before.clear();
            before.extend((start..end).rev().scan(empty, |later, row| {
                *later = merge(state_of(row), *later);
                Some(*later)
            }));
        }
        after = (reached..end).map(&state_of).fold(after, &merge);
        reached = end;
        match pivot - start {
            0 => after,
            rows => merge(before[rows - 1], after),
        }
    };
    frames.iter().map(state).collect()
}

/// Folds numbers with one operation, such as a sum. The state is NULL for no values.
struct Folding<T, M> {
    empty: T,
    merge: M,
    states: Vec<T>,
    filled: Vec<bool>,
    /// No group before this one is without a value.
    first_unfilled: usize,
}

/// Starts a fold whose operation leaves any number unchanged when given `empty`.
pub fn folding<T: Native>(
    empty: T,
    merge: impl Fn(T, T) -> T + Send + 'static,
) -> Box<dyn Accumulator> {
    Box::new(Folding {
        empty,
        merge,
        states: Vec::new(),
        filled: Vec::new(),
        first_unfilled: 0,
    })
}

impl<T: Native, M> Folding<T, M> {
    fn without_nulls<'a>(&self, column: &'a Column) -> Cow<'a, [T]> {
        let mut values = Cow::Borrowed(column.values());
        if let Some(valid) = column.validity() {
            let values = values.to_mut();
            (!valid)
                .true_idx_iter()
                .for_each(|row| values[row] = self.empty);
        }
        values
    }

    fn mark_filled(&mut self, groups: Groups<'_>, valid: Option<&Bitmap>) {
        self.filled.resize(groups.count, false);
        if self.first_unfilled == groups.count {
            return;
        }
        let mut mark = |id: u32| self.filled[id as usize] = true;
        match valid {
            None => groups.ids.iter().copied().for_each(mark),
            Some(valid) => valid.true_idx_iter().for_each(|row| mark(groups.ids[row])),
        }
        let rest = self.filled[self.first_unfilled..].iter();
        self.first_unfilled += rest.take_while(|filled| **filled).count();
    }
}

impl<T: Native, M: Fn(T, T) -> T + Send> Accumulator for Folding<T, M> {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], lambdas: &dyn Lambdas) -> Result<()> {
        self.merge(groups, &args[0], lambdas)
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, _: &dyn Lambdas) -> Result<()> {
        let (values, operation) = (self.without_nulls(states), (self.empty, &self.merge));
        fold_groups(&mut self.states, groups, &values, operation, |value| value);
        self.mark_filled(groups, states.validity());
        Ok(())
    }

    fn finish(mut self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        self.states.resize(count, self.empty);
        self.filled.resize(count, false);
        let validity = (self.first_unfilled < count).then(|| Bitmap::from(&self.filled));
        Ok(Column::from_vec(self.states).with_validity(validity))
    }

    fn frames(
        &self,
        frames: &[Range<u32>],
        args: &[Column],
        _: &dyn Lambdas,
    ) -> Result<Option<Column>> {
        let values = self.without_nulls(&args[0]);
        let states = fold_frames(frames, (self.empty, &self.merge), |row| values[row]);
        let counts = count_frames(frames, args[0].validity());
        let validity = counts.map(|count| count > 0).collect();
        Ok(Some(Column::from_vec(states).with_validity(Some(validity))))
    }
}

/// Counts the rows where its argument is true, or all rows if it has none.
#[derive(Default)]
pub struct Counting(Vec<u64>);

fn counted_rows(args: &[Column]) -> Option<Bitmap> {
    let counted = args.first().map(Column::true_rows);
    counted.filter(|counted| counted.unset_bits() > 0)
}

fn count_frames(frames: &[Range<u32>], counted: Option<&Bitmap>) -> impl Iterator<Item = u64> {
    let running = counted.map(set_before);
    frames.iter().map(move |frame| match &running {
        Some(running) => (running[frame.end as usize] - running[frame.start as usize]).into(),
        None => frame.len() as u64,
    })
}

impl Accumulator for Counting {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], _: &dyn Lambdas) -> Result<()> {
        self.0.resize(groups.count, 0);
        match (counted_rows(args), &mut self.0[..]) {
            (None, [only]) => *only += groups.ids.len() as u64,
            (Some(counted), [only]) => *only += counted.set_bits() as u64,
            (None, _) => fold_groups(&mut self.0, groups, groups.ids, (0, |a, b| a + b), |_| 1),
            (Some(counted), counts) => counted
                .true_idx_iter()
                .for_each(|row| counts[groups.ids[row] as usize] += 1),
        }
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, _: &dyn Lambdas) -> Result<()> {
        let addition = (0, u64::wrapping_add);
        fold_groups(&mut self.0, groups, states.values(), addition, |count| {
            count
        });
        Ok(())
    }

    fn finish(mut self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        self.0.resize(count, 0);
        Ok(Column::from_vec(self.0))
    }

    fn frames(
        &self,
        frames: &[Range<u32>],
        args: &[Column],
        _: &dyn Lambdas,
    ) -> Result<Option<Column>> {
        let counted = counted_rows(args);
        let counts = count_frames(frames, counted.as_ref());
        Ok(Some(Column::from_vec(counts.collect())))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// The operation is concatenation of row ranges, so any slip in order or extent shows.
        #[test]
        fn frames_fold_exactly_their_rows(steps in prop::collection::vec((0..9u32, 0..12u32), 0..60)) {
            let frames = steps.iter().scan(0..0, |frame, (start, end)| {
                frame.start += start;
                frame.end = frame.start.max(frame.end + end);
                Some(frame.clone())
            });
            let frames: Vec<_> = frames.collect();
            let join = |a: Option<(u32, u32)>, b: Option<(u32, u32)>| match (a, b) {
                (Some(a), Some(b)) => {
                    assert_eq!(a.1, b.0);
                    Some((a.0, b.1))
                }
                _ => a.or(b),
            };
            let folded = fold_frames(&frames, (None, join), |row| Some((row as u32, row as u32 + 1)));
            let expected = frames.iter().map(|f| (!f.is_empty()).then_some((f.start, f.end)));
            prop_assert_eq!(folded, expected.collect::<Vec<_>>());
        }

        #[test]
        fn lanes_agree_with_a_plain_loop(count in 1..80usize, rows in 0..3000u32) {
            let ids: Vec<_> = (0..rows).map(|row| row * 7 % count as u32).collect();
            let values: Vec<_> = (0..rows).collect();
            let (mut sums, mut expected) = (Vec::new(), vec![0; count]);
            let groups = Groups { count, ids: &ids };
            fold_groups(&mut sums, groups, &values, (0, u32::wrapping_add), |value| value);
            ids.iter().zip(&values).for_each(|(&id, value)| expected[id as usize] += value);
            prop_assert_eq!(sums, expected);
        }
    }
}
