//! Finds the parts of an epoch's plans that can share one pass over their tables.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{Estimate, Expr, Fingerprint, Op, Operator, Optimized, Plan, Scan};

/// Rows that stream out of a scan, up to where they are gathered or leave the plan.
#[derive(Clone)]
pub struct Stage {
    pub rows: Plan,
    pub scan: Plan,
    pub user: User,
}

#[derive(Clone)]
pub enum User {
    /// The epoch's plan with this index ends here.
    Root(usize),
    /// A shared plan or a subquery ends here.
    Kept,
    Operator(Plan),
}

/// Tells a stage from the others of its epoch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StageId {
    Root(usize),
    Kept(Fingerprint),
    InputOf(Fingerprint, Fingerprint),
}

impl Stage {
    pub fn id(&self) -> StageId {
        match &self.user {
            User::Root(index) => StageId::Root(*index),
            User::Kept => StageId::Kept(self.rows.id()),
            User::Operator(user) => StageId::InputOf(user.id(), self.rows.id()),
        }
    }
}

impl Optimized {
    /// Groups of two or more stages, each of which has a table in common with another.
    pub fn passes(&self) -> Vec<Vec<Stage>> {
        let mut seen = HashSet::new();
        let mut scans = self.scans();
        if !scans.any(|scan| {
            HashSet::<_>::from_iter(addresses(scan))
                .into_iter()
                .any(|a| !seen.insert(a))
        }) {
            return Vec::new();
        }
        let stages = self.stages();
        // A stage that needs results from its own tables must wait for a second pass.
        let keys = stages.iter().map(|(stage, scan)| {
            let own: HashSet<_> = addresses(scan).collect();
            let is_late = self
                .other_scans(&stage.rows, scan)
                .any(|a| own.contains(&a));
            own.into_iter().map(|address| (address, is_late)).collect()
        });
        let groups = connected(keys.collect()).into_iter();
        let group =
            |members: Vec<usize>| members.into_iter().map(|at| stages[at].0.clone()).collect();
        groups
            .filter(|members| members.len() > 1)
            .map(group)
            .collect()
    }

    fn stages(&self) -> Vec<(Stage, &Scan)> {
        let roots = self.roots.iter().enumerate();
        let roots = roots.map(|(index, plan)| (plan, User::Root(index)));
        let kept = self.shared.values().chain(self.subqueries.values());
        let mut pending: Vec<_> = roots.chain(kept.map(|plan| (plan, User::Kept))).collect();
        pending.reverse();
        let (mut stages, mut known) = (Vec::new(), HashSet::new());
        while let Some((rows, user)) = pending.pop() {
            let (mut plan, mut is_filtered) = (rows, false);
            // Below a join the plan is rewritten as it runs, so stages in there have no fixed id.
            let mut is_fixed = true;
            let scan = loop {
                let used_by_plan = |input| (input, User::Operator(plan.clone()));
                match plan.operator() {
                    Operator::Scan(scan) => break Some(scan),
                    Operator::Project(_) | Operator::Flatten { .. } => plan = &plan.inputs()[0],
                    Operator::Filter(_) => (plan, is_filtered) = (&plan.inputs()[0], true),
                    Operator::Join(_) => {
                        let estimates =
                            [0, 1].map(|side| Estimate::before_running(&plan.inputs()[side]));
                        let held = Estimate::smaller(estimates);
                        pending.extend(is_fixed.then(|| used_by_plan(&plan.inputs()[held])));
                        (plan, is_fixed, is_filtered) = (&plan.inputs()[1 - held], false, true);
                    }
                    _ => {
                        pending.extend(
                            plan.inputs()
                                .iter()
                                .rev()
                                .filter(|_| is_fixed)
                                .map(used_by_plan),
                        );
                        break None;
                    }
                }
            };
            let stage = Stage {
                rows: rows.clone(),
                scan: plan.clone(),
                user,
            };
            // By itself it stops after a piece or two, where a pass would decode its columns to the end.
            let is_preview = |scan: &&Scan| {
                matches!(&stage.user, User::Operator(user) if matches!(user.operator(), Operator::Limit { .. }))
                    && !is_filtered
                    && scan.filters.is_empty()
            };
            if let Some(scan) = scan.filter(|scan| !is_preview(scan))
                && known.insert(stage.id())
            {
                stages.push((stage, scan));
            }
        }
        stages
    }

    /// The tables that a plan reads, itself or through what it refers to, apart from one scan.
    fn other_scans(&self, plan: &Plan, own: &Scan) -> impl Iterator<Item = usize> {
        let (mut pending, mut referred, mut found) = (vec![plan], HashSet::new(), Vec::new());
        while let Some(plan) = pending.pop() {
            pending.extend(plan.inputs());
            for subquery in Expr::pending_subqueries(plan.operator().exprs()) {
                if let Op::Subquery(_, plan) = subquery.op()
                    && referred.insert(plan.id())
                {
                    pending.extend(self.subqueries.get(&plan.id()));
                }
            }
            match plan.operator() {
                Operator::Shared { plan, .. } if referred.insert(*plan) => {
                    pending.push(&self.shared[plan])
                }
                Operator::Scan(scan) if !std::ptr::eq(scan, own) => found.extend(addresses(scan)),
                _ => {}
            }
        }
        found.into_iter()
    }
}

/// A table that is named twice in an epoch is opened once, so its address identifies it.
fn addresses(scan: &Scan) -> impl Iterator<Item = usize> {
    scan.tables
        .iter()
        .map(|table| Arc::as_ptr(&table.table).addr())
}

/// Groups the items that are linked through common keys. Items and groups keep their order.
fn connected<K: std::hash::Hash + Eq>(keys: Vec<Vec<K>>) -> Vec<Vec<usize>> {
    let mut holders = HashMap::<_, Vec<usize>>::new();
    for (item, own) in keys.iter().enumerate() {
        own.iter()
            .for_each(|key| holders.entry(key).or_default().push(item));
    }
    let (mut groups, mut is_placed) = (Vec::new(), vec![false; keys.len()]);
    for first in 0..keys.len() {
        let (mut group, mut pending) = (Vec::new(), vec![first]);
        while let Some(item) = pending.pop() {
            if !std::mem::replace(&mut is_placed[item], true) {
                group.push(item);
                pending.extend(
                    keys[item]
                        .iter()
                        .filter_map(|key| holders.remove(&key))
                        .flatten(),
                );
            }
        }
        group.sort_unstable();
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}
