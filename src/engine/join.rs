//! Joins. The smaller side runs first and is held, and its keys then filter the other side at its
//! scans. If it does not fit in memory, both sides are split by key and joined part by part.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use polars::prelude as pl;

use super::Execution;
use super::execute::{positions, types};
use super::flow::Flow;
use super::frames::column_name;
use super::key_ranges::narrowed_side;
use super::lookup::{Lookup, number_keys};
use super::partitions::{Gathered, Partitions};
use super::sort::with_flat_keys;
use super::spool::{Space, Spool};
use crate::Result;
use crate::columns::{Batch, Bitmap, Column, KeySet, NO_ROW};
use crate::plan::{Estimate, Expr, Join, JoinKind, Kernel, Plan, StageId, Variable, push_filters};
use crate::types::Type;

const LEFT: usize = 0;
const RIGHT: usize = 1;

/// One join, with its columns known by position.
struct Joining {
    kind: JoinKind,
    /// The side that is held in memory. The other streams.
    held: usize,
    keys: [Vec<usize>; 2],
    types: [Vec<Type>; 2],
    /// The side and position of each column of the result.
    output: Vec<(usize, usize)>,
}

impl Execution {
    pub(super) fn join(&self, plan: &Plan, join: &Join) -> Result<Flow> {
        let mut inputs = plan.inputs().to_vec();
        let is_shared = |side: &Plan| {
            self.passes
                .lock()
                .shares(StageId::InputOf(plan.id(), side.id()))
        };
        if !inputs.iter().any(is_shared)
            && let Some((side, narrowed)) = narrowed_side(join, &inputs)
        {
            inputs[side] = narrowed;
        }
        let estimates = [LEFT, RIGHT].map(|side| self.estimate(&inputs[side]));
        let joining = Joining::new(join, &inputs, Estimate::smaller(estimates));
        let (held, streamed) = (joining.held, &inputs[1 - joining.held]);
        let rows = match joining.gather(self.rows_of(plan, &inputs[held])?, 0)? {
            Gathered::Whole(rows) => rows,
            Gathered::Split(parts) => return joining.by_parts(parts, self.flow(streamed)?),
        };
        if join.keys.is_empty() || join.kind == JoinKind::Full {
            return joining.in_memory(rows, self.flow(streamed)?);
        }

        let lookup = Lookup::new(rows, &joining.keys[held]);
        let keys = joining.keys[1 - held]
            .iter()
            .map(|&at| streamed.columns()[at].clone());
        let keys: Vec<_> = keys.collect();
        if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) && held == RIGHT {
            let condition = membership(lookup.keys, &keys, join.kind);
            let flow = self.flow(&push_filters(streamed, vec![condition]))?;
            return Ok(flow.pick(joining.output_of(LEFT)));
        }
        // A side that no filter has thinned is likely to match every row.
        let is_selective = estimates[held].share < 1.0;
        let drops_unmatched = join.kind != JoinKind::Left || held == LEFT;
        let filter = |(key, &own): (&Variable, &usize)| {
            let set = match keys.len() {
                1 => lookup.keys.clone(),
                _ => number_keys(&lookup.rows.pick(&[own])).0.into(),
            };
            membership(set, std::slice::from_ref(key), JoinKind::Semi)
        };
        let flow = match is_selective && drops_unmatched {
            true => self.flow(&push_filters(
                streamed,
                keys.iter().zip(&joining.keys[held]).map(filter).collect(),
            )),
            false => self.flow(streamed),
        };
        joining.by_lookup(lookup, flow?)
    }
}

impl Joining {
    fn new(join: &Join, inputs: &[Plan], held: usize) -> Self {
        let [left, right] = [LEFT, RIGHT].map(|side| inputs[side].columns());
        let place = |at: usize| {
            at.checked_sub(left.len())
                .map_or((LEFT, at), |at| (RIGHT, at))
        };
        let all = match join.kind {
            JoinKind::Semi | JoinKind::Anti => left.to_vec(),
            _ => [left, right].concat(),
        };
        Self {
            kind: join.kind,
            held,
            keys: [
                positions(left, join.keys.iter().map(|key| &key.0)),
                positions(right, join.keys.iter().map(|key| &key.1)),
            ],
            types: [types(left), types(right)],
            output: positions(&all, &join.columns)
                .into_iter()
                .map(place)
                .collect(),
        }
    }

    fn output_of(&self, side: usize) -> Vec<usize> {
        let own = self.output.iter().filter(|place| place.0 == side);
        own.map(|place| place.1).collect()
    }

    fn output_types(&self) -> Vec<Type> {
        self.output
            .iter()
            .map(|&(side, at)| self.types[side][at].clone())
            .collect()
    }

    fn gather(&self, held: Flow, level: u64) -> Result<Gathered> {
        let what = match self.keys[LEFT].is_empty() {
            true => "the smaller side of a join without keys",
            false => "the rows of one key of a join",
        };
        Gathered::of(held, &self.keys[self.held], level, what)
    }

    fn by_parts(&self, held: Partitions, streamed: Flow) -> Result<Flow> {
        let others = held.split_alike(streamed, &self.keys[1 - self.held])?;
        let (level, mut joined) = (
            held.next_level(),
            Spool::new(&Space::new(0), self.output_types()),
        );
        for (own, other) in held.into_parts().zip(others.into_parts()) {
            let other = other.rows.into_loads_flow();
            let flow = match self.gather(own.rows.into_loads_flow(), level)? {
                Gathered::Whole(rows) => self.in_memory(rows, other),
                Gathered::Split(finer) => self.by_parts(finer, other),
            };
            flow?.drain(|batch| joined.push(batch).map(ControlFlow::Continue))?;
        }
        Ok(joined.into_flow())
    }

    fn in_memory(&self, held: Batch, streamed: Flow) -> Result<Flow> {
        match self.keys[LEFT].is_empty() || self.kind == JoinKind::Full {
            true => Ok(self.by_polars(held, streamed)),
            false => self.by_lookup(Lookup::new(held, &self.keys[self.held]), streamed),
        }
    }

    fn by_lookup(&self, lookup: Lookup, streamed: Flow) -> Result<Flow> {
        let (kind, keys) = (self.kind, self.keys[1 - self.held].clone());
        Ok(match (kind, self.held) {
            (JoinKind::Semi | JoinKind::Anti, LEFT) => self.by_marking(lookup, streamed)?,
            (JoinKind::Semi | JoinKind::Anti, _) => {
                let output = self.output_of(LEFT);
                streamed.then(self.output_types(), move |batch| {
                    let keep = matching(&lookup.keys, &batch.pick(&keys).columns, kind);
                    Ok(batch.pick(&output).filter(&keep))
                })
            }
            (JoinKind::Inner, _) | (JoinKind::Left, RIGHT) if lookup.has_few_matches() => {
                self.as_step(lookup, streamed)
            }
            _ => self.by_polars(lookup.rows, streamed),
        })
    }

    /// Joins each batch where it was read, while it is still in that core's cache.
    fn as_step(&self, lookup: Lookup, streamed: Flow) -> Flow {
        let (held, output) = (self.held, self.output.clone());
        let (keys, keeps_unmatched) = (self.keys[1 - held].clone(), self.kind == JoinKind::Left);
        let (passed, taken) = (
            self.output_of(1 - held),
            lookup.rows.pick(&self.output_of(held)),
        );
        streamed.then(self.output_types(), move |batch| {
            let matches = lookup.matches(&batch.pick(&keys).columns, keeps_unmatched);
            let sides = [
                matches.probing.of(batch.pick(&passed)),
                taken.take(&matches.held),
            ];
            let mut sides = sides.map(|side| side.columns.into_iter());
            let columns = output
                .iter()
                .filter_map(|&(side, _)| sides[usize::from(side == held)].next());
            Ok(Batch {
                rows: matches.held.len(),
                columns: columns.collect(),
            })
        })
    }

    /// A SEMI or ONLY join whose held side is the one that it keeps.
    fn by_marking(&self, lookup: Lookup, right: Flow) -> Result<Flow> {
        let seen: Arc<[_]> = (0..lookup.keys.len())
            .map(|_| AtomicBool::new(false))
            .collect();
        let (marks, set) = (seen.clone(), lookup.keys.clone());
        right
            .pick(self.keys[RIGHT].clone())
            .for_each(move |batch| {
                let found = set
                    .find(&batch.columns)
                    .into_iter()
                    .filter(|&id| id != NO_ROW);
                found.for_each(|id| marks[id as usize].store(true, Relaxed));
                Ok(())
            })?;
        let is_matched = |&id: &u32| id != NO_ROW && seen[id as usize].load(Relaxed);
        let keep = lookup
            .ids
            .iter()
            .map(|id| is_matched(id) == (self.kind == JoinKind::Semi));
        let kept =
            (lookup.rows.pick(&self.output_of(LEFT))).filter(&Bitmap::from_trusted_len_iter(keep));
        Ok(Flow::from_batches(vec![kept], self.output_types()))
    }

    /// For the joins that can give many rows for one, or give rows after their input has ended.
    fn by_polars(&self, held: Batch, streamed: Flow) -> Flow {
        const PREFIXES: [&str; 2] = ["l", "r"];
        let mut flows = [
            Flow::from_batches(vec![held], self.types[self.held].clone()),
            streamed,
        ];
        flows.rotate_left(self.held);
        // Small inputs cost nothing to keep in order, and then give the same output every time.
        let keep_order = flows.iter().all(Flow::is_small);
        let mut sides = flows.into_iter().enumerate().map(|(side, flow)| {
            let (flow, places) = with_flat_keys(flow, self.keys[side].clone());
            // Polars refuses a key that is named twice.
            let (width, count) = (flow.types.len(), places.len());
            let flow = flow.pick((0..width).chain(places).collect());
            let on = (width..width + count).map(|at| pl::col(column_name(PREFIXES[side], at)));
            (flow.into_polars(PREFIXES[side]), on.collect::<Vec<_>>())
        });
        let [(left, left_on), (right, right_on)] =
            std::array::from_fn(|_| sides.next().expect("there are two sides"));

        let mut args = pl::JoinArgs::new(match self.kind {
            _ if left_on.is_empty() => pl::JoinType::Cross,
            JoinKind::Left => pl::JoinType::Left,
            JoinKind::Full => pl::JoinType::Full,
            _ => pl::JoinType::Inner,
        });
        args.coalesce = pl::JoinCoalesce::KeepColumns;
        if keep_order {
            args.maintain_order = pl::MaintainOrderJoin::LeftRight;
        } else {
            let sides = [pl::JoinBuildSide::ForceLeft, pl::JoinBuildSide::ForceRight];
            args.build_side = Some(sides[self.held].clone());
        }

        let places = if self.output.is_empty() {
            &[(LEFT, 0)]
        } else {
            &self.output[..]
        };
        let columns = places
            .iter()
            .map(|&(side, at)| pl::col(column_name(PREFIXES[side], at)));
        let joined = left.join(right, left_on, right_on, args);
        Flow::from_polars(
            joined.select(columns.collect::<Vec<_>>()),
            self.output_types(),
        )
    }
}

/// The rows that a SEMI or ONLY join keeps.
fn matching(set: &KeySet, keys: &[Column], kind: JoinKind) -> Bitmap {
    let found = set.contains(keys);
    if kind == JoinKind::Anti {
        !&found
    } else {
        found
    }
}

fn membership(set: Arc<KeySet>, keys: &[Variable], kind: JoinKind) -> Expr {
    let kernel = Kernel::new("HasJoinKey", keys.iter().map(Variable::expr), Type::Bool).cheap();
    kernel.run(move |input| Column::from_bits(matching(&set, input.args, kind)))
}
