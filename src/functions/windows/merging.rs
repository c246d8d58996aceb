//! Finds the states of window frames for any accumulator, with a few merges for each frame.
//!
//! The ends of the frames cut the rows into pieces. Each frame is then cut at a pivot, into a run
//! of pieces that ends there and one that starts there; neighbouring frames share their pivot, so
//! running merges backwards and forwards from the pivots give every such run.

use std::ops::Range;

use crate::columns::Column;
use crate::plan::{Accumulator, Groups, Lambdas};
use crate::{Result, interrupt};

type Start<'a> = &'a dyn Fn() -> Box<dyn Accumulator>;

pub struct Merger<'a> {
    start: Start<'a>,
    args: &'a [Column],
    lambdas: &'a dyn Lambdas,
    /// The last frame so far and its state, for frames that extend it.
    last: Option<(Range<u32>, Column)>,
}

/// The runs on one side of the pivots.
#[derive(Default)]
struct Runs {
    /// The pieces, going away from each pivot in turn, and how far from it each is.
    pieces: Vec<u32>,
    distances: Vec<u32>,
    /// The frames that have a run on this side, and where in `pieces` that ends.
    frames: Vec<u32>,
    ends: Vec<u32>,
}

#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

impl<'a> Merger<'a> {
    pub fn new(start: Start<'a>, args: &'a [Column], lambdas: &'a dyn Lambdas) -> Self {
        Self {
            start,
            args,
            lambdas,
            last: None,
        }
    }

    /// The states of one or more frames, which follow those of the call before.
    pub fn states(&mut self, frames: &[Range<u32>]) -> Result<Column> {
        let starts = frames.iter().map(|frame| frame.start);
        let mut cuts: Vec<_> = starts.chain(frames.iter().map(|frame| frame.end)).collect();
        cuts.sort();
        cuts.dedup();
        let pieces = self.pieces(&cuts)?;
        let (mut total, count) = ((self.start)(), frames.len());
        for (runs, side) in split(frames, &cuts)
            .into_iter()
            .zip([Side::Before, Side::After])
        {
            let running = self.running(pieces.take(&runs.pieces), &runs.distances, side)?;
            let ids = &runs.frames;
            total.merge(
                Groups { count, ids },
                &running.take(&runs.ends),
                self.lambdas,
            )?;
        }
        let states = total.finish(count, self.lambdas)?;
        self.last = Some((frames[count - 1].clone(), states.take(&[count as u32 - 1])));
        Ok(states)
    }

    /// The states of the rows between neighbouring cuts.
    fn pieces(&mut self, cuts: &[u32]) -> Result<Column> {
        let (mut pieces, count, mut first) = ((self.start)(), cuts.len() - 1, cuts[0]);
        if let Some((frame, state)) = self.last.take()
            && frame.start == first
            && cuts.get(1).is_some_and(|&cut| cut >= frame.end)
        {
            pieces.merge(Groups { count, ids: &[0] }, &state, self.lambdas)?;
            first = frame.end;
        }
        let mut ids = Vec::new();
        for (piece, end) in (0..).zip(&cuts[1..]) {
            ids.resize((end - first) as usize, piece);
        }
        let args = self
            .args
            .iter()
            .map(|arg| arg.slice(first as usize, ids.len()));
        pieces.add(
            Groups { count, ids: &ids },
            &args.collect::<Vec<_>>(),
            self.lambdas,
        )?;
        pieces.finish(count, self.lambdas)
    }

    /// Merges into each state all that lie between it and its pivot, with two merges a state:
    /// neighbours are paired, the pairs are treated likewise, and the states left out catch up.
    fn running(&self, states: Column, distances: &[u32], side: Side) -> Result<Column> {
        let rows = |wanted: fn(u32) -> bool| -> Vec<u32> {
            (0..)
                .zip(distances)
                .filter(|(_, far)| wanted(**far))
                .map(|(row, _)| row)
                .collect()
        };
        let (odd, even) = (
            rows(|far| far % 2 == 1),
            rows(|far| far % 2 == 0 && far > 0),
        );
        if odd.is_empty() {
            return Ok(states);
        }
        let nearer: Vec<_> = odd.iter().map(|row| row - 1).collect();
        let pairs = self.merged(states.take(&nearer), states.take(&odd), side)?;
        let halves: Vec<_> = odd.iter().map(|&row| distances[row as usize] / 2).collect();
        let pairs = self.running(pairs, &halves, side)?;

        let count = distances.len() as u32;
        let mut places: Vec<_> = (0..count).collect();
        (count..)
            .zip(odd.iter().chain(&even))
            .for_each(|(place, &row)| places[row as usize] = place);
        let nearer: Vec<_> = even
            .iter()
            .map(|&row| places[row as usize - 1] - count)
            .collect();
        let rest = self.merged(pairs.take(&nearer), states.take(&even), side)?;
        Ok(Column::concat(&[states, pairs, rest]).take(&places))
    }

    fn merged(&self, nearer: Column, farther: Column, side: Side) -> Result<Column> {
        interrupt::check()?;
        let (mut total, count) = ((self.start)(), nearer.len());
        let ids = &(0..count as u32).collect::<Vec<_>>();
        let in_row_order = match side {
            Side::Before => [farther, nearer],
            Side::After => [nearer, farther],
        };
        for states in in_row_order {
            total.merge(Groups { count, ids }, &states, self.lambdas)?;
        }
        total.finish(count, self.lambdas)
    }
}

/// Chooses the pivots, and gives the runs before and after them.
fn split(frames: &[Range<u32>], cuts: &[u32]) -> [Runs; 2] {
    let (mut before, mut after) = (Runs::default(), Runs::default());
    let (mut start, mut end, mut pivot, mut reached, mut pivot_place) = (0, 0, 0, 0, 0);
    let advance = |cut: &mut u32, row: u32| {
        *cut += cuts[*cut as usize..]
            .iter()
            .take_while(|&&cut| cut < row)
            .count() as u32;
    };
    for (index, frame) in (0..).zip(frames).filter(|(_, frame)| !frame.is_empty()) {
        advance(&mut start, frame.start);
        advance(&mut end, frame.end);
        if start >= reached {
            (pivot, reached) = (start, start);
        } else if start > pivot {
            (pivot, reached, pivot_place) = (end, end, before.pieces.len() as u32);
            before.pieces.extend((start..end).rev());
            before.distances.extend(0..end - start);
        }
        after.pieces.extend(reached..end);
        after.distances.extend(reached - pivot..end - pivot);
        reached = end;
        if start < pivot {
            before.frames.push(index);
            before.ends.push(pivot_place + pivot - start - 1);
        }
        if end > pivot {
            after.frames.push(index);
            after.ends.push(after.pieces.len() as u32 - 1);
        }
    }
    [before, after]
}
