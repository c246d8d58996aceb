//! The accumulator of a UDAF, which runs the user's lambdas on columns of states.
//!
//! Rows are cut into runs within one group. All runs take their first row at once, then their
//! second, and so on; the runs of a group are then merged pairwise, again all at once.

use std::cmp::Reverse;
use std::ops::Range;

use super::collect::Kept;
use super::present_rows;
use crate::columns::{Column, NO_ROW, by_group, set_before};
use crate::plan::{Accumulator, Groups, Lambdas};
use crate::types::Type;
use crate::{Result, bail};

/// The lambdas of the aggregation, in order.
#[derive(Clone, Copy)]
enum Step {
    Create,
    Add,
    Serialize,
    Deserialize,
    Merge,
}

/// The most rows in a run: more would need more steps, and fewer more merges.
const RUN_ROWS: u32 = 32;

/// Fewer states than this are not worth merging before the end.
const MERGE_FROM_STATES: usize = 1 << 16;

#[derive(Clone)]
pub struct Shape {
    pub item: Type,
    pub state: Type,
    /// What `serialize` gives, and so what leaves the accumulator.
    pub saved: Type,
    /// Whether there is a lambda to merge with. Only window frames can do without.
    pub can_merge: bool,
}

pub struct Runs {
    shape: Shape,
    /// Rows wait until there are as many as groups, so that sorting them by group stays linear.
    waiting: Kept,
    /// The states of runs, in the order of their rows.
    states: Kept,
}

impl Runs {
    pub fn new(shape: Shape) -> Self {
        let (waiting, states) = (Kept::new(&shape.item), Kept::new(&shape.state));
        Self {
            shape,
            waiting,
            states,
        }
    }

    fn fold_waiting(&mut self, count: usize, lambdas: &dyn Lambdas) -> Result<()> {
        if self.waiting.len() == 0 {
            return Ok(());
        }
        let (ids, items) = self.waiting.take();
        let (order, sizes) = by_group(&ids, count);
        let (mut runs, mut owners, mut start) = (Vec::new(), Vec::new(), 0);
        for (group, size) in (0..).zip(sizes) {
            let end = start + size as u32;
            while start < end {
                runs.push(start..end.min(start + RUN_ROWS));
                owners.push(group);
                start = end.min(start + RUN_ROWS);
            }
        }
        let states = fold_runs(&items.take(&order), &runs, &owners, lambdas)?;
        self.keep(
            Groups {
                count,
                ids: &owners,
            },
            &states,
            lambdas,
        )
    }

    /// Takes in states, and merges those of each group once they are many.
    fn keep(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()> {
        self.states.extend_all(groups.ids, states);
        if self.states.len() > MERGE_FROM_STATES + 2 * groups.count {
            let (ids, states) = self.merged(groups.count, lambdas)?;
            self.states.extend_all(&ids, &states);
        }
        Ok(())
    }

    /// Takes out one state for each group that has any, in order of group.
    fn merged(&mut self, count: usize, lambdas: &dyn Lambdas) -> Result<(Vec<u32>, Column)> {
        let (ids, mut states) = self.states.take();
        let (order, _) = by_group(&ids, count);
        // Each group's states in order, as the group and a row of `states`.
        let mut entries: Vec<_> = order.iter().map(|&row| (ids[row as usize], row)).collect();
        let mut settled = Vec::new();
        let mut settled_ids = Vec::new();
        loop {
            let (mut pairs, mut odd, mut alone) = (Vec::new(), Vec::new(), Vec::new());
            for own in entries.chunk_by(|a, b| a.0 == b.0) {
                let (whole, rest) = own.as_chunks::<2>();
                pairs.extend(whole);
                if whole.is_empty() {
                    &mut alone
                } else {
                    &mut odd
                }
                .extend(rest);
            }
            let rows = |entries: &mut dyn Iterator<Item = &(u32, u32)>| {
                states.take(&entries.map(|(_, row)| *row).collect::<Vec<_>>())
            };
            settled.push(rows(&mut alone.iter()));
            settled_ids.extend(alone.iter().map(|(group, _)| group));
            if pairs.is_empty() {
                return Ok((settled_ids, Column::concat(&settled)));
            }
            let sides = [0, 1].map(|side| rows(&mut pairs.iter().map(|pair: &[_; 2]| &pair[side])));
            let owners: Vec<_> = pairs.iter().map(|pair| pair[0].0).collect();
            let merged = lambdas.apply(Step::Merge as usize, &sides, &owners)?;
            states = Column::concat(&[merged, rows(&mut odd.iter())]);
            let owners = owners
                .into_iter()
                .chain(odd.iter().map(|(group, _)| *group));
            entries = owners.zip(0..).collect();
            entries.sort_by_key(|(group, _)| *group);
        }
    }

    /// Serializes the states of some groups, and gives NULL for the others.
    fn save(&self, groups: Groups<'_>, states: Column, lambdas: &dyn Lambdas) -> Result<Column> {
        let saved = lambdas.apply(Step::Serialize as usize, &[states], groups.ids)?;
        let saved = saved.just(&self.shape.saved);
        Ok(saved.take(&inverse(groups.ids, groups.count)))
    }
}

/// For each of `count` numbers, where it is in the list, or [`NO_ROW`].
fn inverse(list: &[u32], count: usize) -> Vec<u32> {
    let mut places = vec![NO_ROW; count];
    (0..)
        .zip(list)
        .for_each(|(place, &number)| places[number as usize] = place);
    places
}

/// The state of each run of items. There is at least one run, and none is empty. Neighbours with
/// the same start, which must come shortest first, are folded only once. The first lambda
/// starts a state from an item, and the second takes a state and an item.
pub fn fold_runs(
    items: &Column,
    runs: &[Range<u32>],
    owners: &[u32],
    lambdas: &dyn Lambdas,
) -> Result<Column> {
    let goes_on = |run: usize| {
        runs.get(run + 1)
            .is_some_and(|next| next.start == runs[run].start)
    };
    // The longest come first, so that the lanes still at work are always a prefix.
    let mut lanes: Vec<_> = (0..runs.len() as u32)
        .filter(|&run| !goes_on(run as usize))
        .collect();
    lanes.sort_by_key(|&run| Reverse(runs[run as usize].len()));
    let mut lane_of = inverse(&lanes, runs.len());
    for run in (0..runs.len()).rev().filter(|&run| goes_on(run)) {
        lane_of[run] = lane_of[run + 1];
    }
    let last_steps: Vec<_> = runs.iter().map(|run| run.len() as u32 - 1).collect();
    let count = runs[lanes[0] as usize].len();
    let (by_length, ending) = by_group(&last_steps, count);

    let owners: Vec<_> = lanes.iter().map(|&run| owners[run as usize]).collect();
    let mut rows: Vec<_> = lanes.iter().map(|&run| runs[run as usize].start).collect();
    let mut states = lambdas.apply(Step::Create as usize, &[items.take(&rows)], &owners)?;
    let (mut results, mut ended) = (Vec::new(), by_length.iter());
    for (step, ending) in ending.into_iter().enumerate() {
        if step > 0 {
            let working = lanes.partition_point(|&run| runs[run as usize].len() > step);
            rows.truncate(working);
            rows.iter_mut().for_each(|row| *row += 1);
            let arguments = [states.slice(0, working), items.take(&rows)];
            states = lambdas.apply(Step::Add as usize, &arguments, &owners[..working])?;
        }
        if ending > 0 {
            let lanes = ended
                .by_ref()
                .take(ending)
                .map(|&run| lane_of[run as usize]);
            results.push(states.take(&lanes.collect::<Vec<_>>()));
        }
    }
    Ok(Column::concat(&results).take(&inverse(&by_length, runs.len())))
}

impl Accumulator for Runs {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], lambdas: &dyn Lambdas) -> Result<()> {
        if !self.shape.can_merge {
            bail!("UDAF: `merge` may be NULL only over a window");
        }
        let (ids, items) = present_rows(groups, &args[0]);
        self.waiting
            .extend_all(&ids, &items.unwrapped(&self.shape.item));
        if self.waiting.len() < groups.count {
            return Ok(());
        }
        self.fold_waiting(groups.count, lambdas)
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()> {
        self.fold_waiting(groups.count, lambdas)?;
        let (ids, saved) = present_rows(groups, states);
        let (ids, saved) = (&ids, saved.unwrapped(&self.shape.saved));
        let states = lambdas.apply(Step::Deserialize as usize, &[saved], ids)?;
        self.keep(Groups { ids, ..groups }, &states, lambdas)
    }

    fn finish(mut self: Box<Self>, count: usize, lambdas: &dyn Lambdas) -> Result<Column> {
        self.fold_waiting(count, lambdas)?;
        let (ids, states) = self.merged(count, lambdas)?;
        self.save(Groups { count, ids: &ids }, states, lambdas)
    }

    /// Adds the rows of each frame one by one, as YQL does, unless merging would be far quicker.
    fn frames(
        &self,
        frames: &[Range<u32>],
        args: &[Column],
        lambdas: &dyn Lambdas,
    ) -> Result<Option<Column>> {
        let longest = frames.iter().map(Range::len).max().unwrap_or(0);
        if self.shape.can_merge && longest > RUN_ROWS as usize {
            return Ok(None);
        }
        let present = args[0].valid_rows();
        let before = set_before(&present);
        let runs = frames
            .iter()
            .map(|frame| before[frame.start as usize]..before[frame.end as usize]);
        let (ids, runs): (Vec<_>, Vec<_>) =
            (0..).zip(runs).filter(|(_, run)| !run.is_empty()).unzip();
        let items = args[0].filter(&present).unwrapped(&self.shape.item);
        let states = match runs.is_empty() {
            true => Column::empty(&self.shape.state),
            false => fold_runs(&items, &runs, &ids, lambdas)?,
        };
        let (count, ids) = (frames.len(), &ids);
        self.save(Groups { count, ids }, states, lambdas).map(Some)
    }
}
