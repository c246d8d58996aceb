//! Window functions: brings each partition together in order, then runs groups of whole
//! partitions in parallel.

use std::ops::Range;
use std::sync::Arc;

use super::Frame;
use super::execute::positions;
use super::flow::{Flow, Task, Tasks};
use super::partitions::Gathered;
use super::spool::Spool;
use crate::columns::{Batch, Column, Direction, KeySet, Layout, by_group, changes, sorted_rows};
use crate::config::memory;
use crate::formats::PIECE_ROWS;
use crate::functions::casts::wrapped;
use crate::plan::{Edge, Variable, Window, WindowFrame, WindowInput};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

pub fn run(input: Flow, columns: &[Variable], window: &Window, output: Vec<Type>) -> Result<Flow> {
    const WHAT: &str = "the rows of one partition of a window";
    let keys = positions(columns, &window.partition);
    let parts = match Gathered::of(input, &keys, 0, WHAT)? {
        Gathered::Whole(all) => {
            let rows = all.rows as u64;
            return Ok(Flow::from_tasks(tasks(all, columns, window)?, rows, output));
        }
        Gathered::Split(parts) => parts,
    };
    let (columns, window) = (columns.to_vec(), window.clone());
    let of_part =
        move |part: Result<Spool>| match Gathered::of(part?.into_loads_flow(), &[], 0, WHAT)? {
            Gathered::Whole(all) => tasks(all, &columns, &window),
            Gathered::Split(_) => Err(Diagnostic::bug("rows were split without keys")),
        };
    let parts = parts
        .into_small_parts(memory::working_bytes() / 2)
        .map(of_part);
    let tasks =
        parts.flat_map(|tasks| tasks.unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))));
    Ok(Flow::from_tasks(Box::new(tasks), u32::MAX.into(), output))
}

fn tasks(all: Batch, columns: &[Variable], window: &Window) -> Result<Tasks> {
    let rows = all.rows;
    if rows == 0 {
        return Ok(Box::new(std::iter::empty()));
    }
    if rows >= u32::MAX as usize {
        bail!("a window can take fewer than {} rows", u32::MAX);
    }
    let (order, sizes) = partitions(&all, &positions(columns, &window.partition));
    let shared = Arc::new(Partitioned {
        all,
        order,
        columns: columns.to_vec(),
        window: window.clone(),
    });

    let (mut tasks, mut runs, mut first) =
        (Vec::<Result<Task>>::new(), Vec::<Range<u32>>::new(), 0);
    for size in sizes {
        let start = runs.last().map_or(0, |run| run.end);
        runs.push(start..start + size as u32);
        let end = first + start as usize + size;
        if end - first >= PIECE_ROWS || end == rows {
            let (shared, runs, range) = (shared.clone(), std::mem::take(&mut runs), first..end);
            tasks.push(Ok(Box::new(move || shared.compute(range, &runs))));
            first = end;
        }
    }
    Ok(Box::new(tasks.into_iter()))
}

/// The rows in order of partition, and the size of each partition.
fn partitions(all: &Batch, keys: &[usize]) -> (Vec<u32>, Vec<usize>) {
    if keys.is_empty() {
        return ((0..all.rows as u32).collect(), vec![all.rows]);
    }
    let mut set = KeySet::default();
    let ids = set.insert(
        &keys
            .iter()
            .map(|&at| all.columns[at].clone())
            .collect::<Vec<_>>(),
    );
    by_group(&ids, set.len())
}

struct Partitioned {
    all: Batch,
    order: Vec<u32>,
    columns: Vec<Variable>,
    window: Window,
}

impl Partitioned {
    /// `partitions` count from the start of `range`.
    fn compute(&self, range: Range<usize>, partitions: &[Range<u32>]) -> Result<Batch> {
        let places = positions(
            &self.columns,
            self.window.order.iter().map(|key| &key.column),
        );
        let mut batch = self
            .all
            .take(&self.sorted(&self.order[range], partitions, &places)?);
        let keys: Vec<_> = places.iter().map(|&at| batch.columns[at].clone()).collect();
        let bounds = Bounds {
            partitions,
            keys: &keys,
            direction: self.window.order.first().map(|key| key.direction),
        };

        let frame = Frame::new(&self.columns, &batch);
        let mut known = hashbrown::HashMap::new();
        for (_, function) in &self.window.functions {
            let frames = known
                .entry(function.frame)
                .or_insert_with(|| function.frame.map(|frame| bounds.frames(frame)));
            batch.columns.push((function.run)(&WindowInput {
                rows: batch.rows,
                partitions,
                frames: frames.as_deref().unwrap_or_default(),
                args: &frame.columns(&function.args)?,
                lambdas: &Frame::single().lambdas(&function.lambdas),
            })?);
        }
        Ok(batch)
    }

    fn sorted(&self, rows: &[u32], partitions: &[Range<u32>], keys: &[usize]) -> Result<Vec<u32>> {
        let keys = keys.iter().zip(&self.window.order);
        let keys = keys.map(|(&at, key)| (self.all.columns[at].take(rows), key.direction));
        Ok(sorted_rows(partitions, keys)?
            .into_iter()
            .map(|row| rows[row as usize])
            .collect())
    }
}

/// Finds the frames of sorted partitions.
struct Bounds<'a> {
    partitions: &'a [Range<u32>],
    keys: &'a [Column],
    direction: Option<Direction>,
}

/// An end is one past the frame's last row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Start = 0,
    End = 1,
}

impl Bounds<'_> {
    fn frames(&self, frame: WindowFrame) -> Vec<Range<u32>> {
        let edges = self
            .edges(frame.start, Side::Start)
            .into_iter()
            .zip(self.edges(frame.end, Side::End));
        edges.map(|(start, end)| start.min(end)..end).collect()
    }

    fn edges(&self, edge: Edge, side: Side) -> Vec<u32> {
        let of_run = |run: &Range<u32>| {
            if side == Side::Start {
                run.start
            } else {
                run.end
            }
        };
        let sign = if self.direction == Some(Direction::Descending) {
            -1
        } else {
            1
        };
        match edge {
            Edge::Unbounded => each_row(self.partitions, |_, partition| of_run(partition)),
            Edge::Peers => each_row(&self.peers(), |_, peers| of_run(peers)),
            Edge::Rows(offset) => each_row(self.partitions, |row, partition| {
                let place = (i64::from(row) + side as i64).saturating_add(offset);
                place.clamp(partition.start.into(), partition.end.into()) as u32
            }),
            Edge::PeerGroups(offset) => {
                let numbers = (0..)
                    .zip(self.peers())
                    .flat_map(|(number, peers)| peers.map(move |_| Some(number)));
                self.by_distance(numbers.collect(), side, |number: i64| {
                    number.saturating_add(offset)
                })
            }
            Edge::Whole(distance) => {
                let keys = wrapped(&self.keys[0], &Layout::I128);
                let keys = keys.values::<i128>().iter().map(|key| Some(key * sign));
                self.by_distance(self.without_nulls(keys), side, |key| {
                    key.saturating_add(distance)
                })
            }
            Edge::Real(bits) => {
                let keys = wrapped(&self.keys[0], &Layout::F64);
                let keys = keys
                    .values::<f64>()
                    .iter()
                    .map(|key| (!key.is_nan()).then_some(key * sign as f64));
                self.by_distance(self.without_nulls(keys), side, |key| {
                    key + f64::from_bits(bits)
                })
            }
        }
    }

    /// The runs of rows that tie.
    fn peers(&self) -> Vec<Range<u32>> {
        let firsts = changes(self.partitions, self.keys);
        let starts: Vec<_> = firsts
            .true_idx_iter()
            .chain([firsts.len()])
            .map(|row| row as u32)
            .collect();
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    fn without_nulls<T>(&self, keys: impl Iterator<Item = Option<T>>) -> Vec<Option<T>> {
        keys.enumerate()
            .map(|(row, key)| key.filter(|_| self.keys[0].is_valid(row)))
            .collect()
    }

    /// `keys` ascend. A row whose key is NULL or NaN is near only the rows that tie with it.
    fn by_distance<T: Copy + PartialOrd>(
        &self,
        keys: Vec<Option<T>>,
        side: Side,
        shift: impl Fn(T) -> T,
    ) -> Vec<u32> {
        let mut edges = self.edges(Edge::Peers, side);
        for partition in self.partitions {
            let mut numbers = partition
                .clone()
                .filter_map(|row| Some((row, keys[row as usize]?)))
                .peekable();
            let mut edge = numbers.peek().map_or(0, |(row, _)| *row);
            for (row, key) in numbers {
                let bound = shift(key);
                let is_before = |other: T| other < bound || (side == Side::End && other == bound);
                while edge < partition.end && keys[edge as usize].is_some_and(is_before) {
                    edge += 1;
                }
                edges[row as usize] = edge;
            }
        }
        edges
    }
}

fn each_row(runs: &[Range<u32>], edge: impl Fn(u32, &Range<u32>) -> u32) -> Vec<u32> {
    let edge = &edge;
    runs.iter()
        .flat_map(|run| run.clone().map(move |row| edge(row, run)))
        .collect()
}
