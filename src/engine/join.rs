//! Joins. The smaller side runs first, and its keys then filter the other side at its scans.

use polars::prelude as pl;

use super::Execution;
use super::execute::{positions, types};
use super::flow::Flow;
use super::frames::column_name;
use super::sort::with_flat_keys;
use crate::Result;
use crate::columns::{Batch, Bitmap, Column, KeySet, NO_ROW};
use crate::plan::{Estimate, Expr, Join, JoinKind, Kernel, Plan, Variable, push_filters};
use crate::types::Type;

const LEFT: usize = 0;
const RIGHT: usize = 1;

impl Execution {
    pub(super) fn join(&self, plan: &Plan, join: &Join) -> Result<Flow> {
        let inputs = plan.inputs();
        let keys: [Vec<_>; 2] =
            <[_; 2]>::from(join.keys.iter().cloned().unzip::<_, _, Vec<_>, Vec<_>>());
        let estimates = [self.estimate(&inputs[LEFT]), self.estimate(&inputs[RIGHT])];
        let held = Estimate::smaller(estimates);
        let streamed = 1 - held;
        if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) {
            return self.filtering_join(plan, join, &keys, held);
        }

        let batches = self.input(plan, held)?.collect()?;
        let drops_unmatched =
            join.kind == JoinKind::Inner || (join.kind == JoinKind::Left && held == LEFT);
        let mut other = inputs[streamed].clone();
        // A side that no filter has thinned is likely to match every row.
        if drops_unmatched && estimates[held].share < 1.0 {
            let each_key = keys[held].iter().zip(&keys[streamed]).map(|(own, other)| {
                let set = key_set(&batches, &positions(inputs[held].columns(), [own]));
                membership(set, std::slice::from_ref(other), JoinKind::Semi)
            });
            other = push_filters(&other, each_key.collect());
        }
        let mut flows = [
            Flow::from_batches(batches, types(inputs[held].columns())),
            self.flow(&other)?,
        ];
        flows.rotate_left(held);
        Ok(hash_join(join, inputs, flows, &keys, held))
    }

    /// SEMI and ONLY joins are a filter by the set of the right side's keys.
    fn filtering_join(
        &self,
        plan: &Plan,
        join: &Join,
        keys: &[Vec<Variable>; 2],
        held: usize,
    ) -> Result<Flow> {
        let inputs = plan.inputs();
        let [left_keys, right_keys] =
            [LEFT, RIGHT].map(|side| positions(inputs[side].columns(), &keys[side]));
        let right_set = |right: Flow| {
            let set = std::sync::Arc::new(parking_lot::Mutex::new(KeySet::default()));
            let filled = set.clone();
            right.pick(right_keys.clone()).for_each(move |batch| {
                insert_keys(&mut filled.lock(), &batch.columns);
                Ok(())
            })?;
            Ok::<_, crate::Diagnostic>(std::mem::take(&mut *set.lock()))
        };
        let left = if held == LEFT {
            let batches = self.input(plan, LEFT)?.collect()?;
            let wanted = membership(key_set(&batches, &left_keys), &keys[RIGHT], JoinKind::Semi);
            let (set, kind) = (
                right_set(self.flow(&push_filters(&inputs[RIGHT], vec![wanted]))?)?,
                join.kind,
            );
            let all = types(inputs[LEFT].columns());
            Flow::from_batches(batches, all.clone()).then(all, move |batch| {
                let keys: Vec<_> = left_keys
                    .iter()
                    .map(|&at| batch.columns[at].clone())
                    .collect();
                Ok(batch.filter(&matching(&set, &keys, kind)))
            })
        } else {
            let condition =
                membership(right_set(self.input(plan, RIGHT)?)?, &keys[LEFT], join.kind);
            self.flow(&push_filters(&inputs[LEFT], vec![condition]))?
        };
        Ok(left.pick(positions(inputs[LEFT].columns(), &join.columns)))
    }
}

fn key_set(batches: &[Batch], keys: &[usize]) -> KeySet {
    let mut set = KeySet::default();
    for batch in batches {
        insert_keys(
            &mut set,
            &keys
                .iter()
                .map(|&at| batch.columns[at].clone())
                .collect::<Vec<_>>(),
        );
    }
    set
}

/// Leaves out the keys with a NULL, which match nothing.
fn insert_keys(set: &mut KeySet, keys: &[Column]) {
    match keys
        .iter()
        .filter_map(Column::validity)
        .cloned()
        .reduce(|a, b| &a & &b)
    {
        Some(valid) => set.insert(
            &keys
                .iter()
                .map(|key| key.filter(&valid))
                .collect::<Vec<_>>(),
        ),
        None => set.insert(keys),
    };
}

/// The rows that a SEMI or ONLY join keeps.
fn matching(set: &KeySet, keys: &[Column], kind: JoinKind) -> Bitmap {
    let found = Bitmap::from_trusted_len_iter(set.find(keys).iter().map(|&id| id != NO_ROW));
    if kind == JoinKind::Anti {
        !&found
    } else {
        found
    }
}

fn membership(set: KeySet, keys: &[Variable], kind: JoinKind) -> Expr {
    let kernel = Kernel::new("HasJoinKey", keys.iter().map(Variable::expr), Type::Bool).cheap();
    kernel.run(move |input| Column::from_bits(matching(&set, input.args, kind)))
}

fn hash_join(
    join: &Join,
    inputs: &[Plan],
    flows: [Flow; 2],
    keys: &[Vec<Variable>; 2],
    held: usize,
) -> Flow {
    const PREFIXES: [&str; 2] = ["l", "r"];
    // Small inputs cost nothing to keep in order, and then give the same output every time.
    let keep_order = flows.iter().all(Flow::is_small);
    let mut sides = flows.into_iter().enumerate().map(|(side, flow)| {
        let (flow, places) = with_flat_keys(flow, positions(inputs[side].columns(), &keys[side]));
        // Polars refuses a key that is named twice.
        let (width, count) = (flow.types.len(), places.len());
        let flow = flow.pick((0..width).chain(places).collect());
        let on: Vec<_> = (width..width + count)
            .map(|at| pl::col(column_name(PREFIXES[side], at)))
            .collect();
        (flow.into_polars(PREFIXES[side]), on)
    });
    let [(left, left_on), (right, right_on)] =
        std::array::from_fn(|_| sides.next().expect("there are two sides"));

    let mut args = pl::JoinArgs::new(match join.kind {
        _ if join.keys.is_empty() => pl::JoinType::Cross,
        JoinKind::Left => pl::JoinType::Left,
        JoinKind::Full => pl::JoinType::Full,
        _ => pl::JoinType::Inner,
    });
    args.coalesce = pl::JoinCoalesce::KeepColumns;
    if keep_order {
        args.maintain_order = pl::MaintainOrderJoin::LeftRight;
    } else {
        args.build_side =
            Some([pl::JoinBuildSide::ForceLeft, pl::JoinBuildSide::ForceRight][held].clone());
    }

    let all = [inputs[LEFT].columns(), inputs[RIGHT].columns()].concat();
    let name = |at: usize| match at.checked_sub(inputs[LEFT].columns().len()) {
        Some(at) => column_name(PREFIXES[RIGHT], at),
        None => column_name(PREFIXES[LEFT], at),
    };
    let mut names: Vec<_> = positions(&all, &join.columns)
        .into_iter()
        .map(name)
        .collect();
    if names.is_empty() {
        names.push(column_name(PREFIXES[LEFT], 0));
    }
    let joined = left.join(right, left_on, right_on, args);
    Flow::from_polars(
        joined.select(names.into_iter().map(pl::col).collect::<Vec<_>>()),
        types(&join.columns),
    )
}
