//! Rewrites all the plans of an epoch together, and decides what they share.

use std::cmp::Reverse;

use super::arguments::project_arguments;
use super::prune::{Needs, prune};
use super::reorder::reorder_joins;
use super::{Expr, FingerprintMap, Op, Operator, Plan, Scan, push_filters};
use crate::with_stack;

/// Plans that are ready to run.
pub struct Optimized {
    /// One for each plan given, with the same columns.
    pub roots: Vec<Plan>,
    /// What [`Operator::Shared`] refers to.
    pub shared: FingerprintMap<Plan>,
    /// By the id of the plan that the subquery was written with.
    pub subqueries: FingerprintMap<Plan>,
}

impl Optimized {
    /// `values` are further expressions whose subqueries are to be run.
    pub fn new(plans: &[Plan], values: &[Expr]) -> Self {
        let mut sharing = Sharing::default();
        sharing.count_subqueries(values);
        plans.iter().for_each(|plan| sharing.count(plan));

        let mut needs = Needs::default();
        let mut rewrite = |sharing: &mut Sharing, plan: &Plan| {
            let pushed = rearranged(&sharing.cut(plan));
            prune(&pushed, plan.columns(), &mut needs).keep(plan.columns())
        };
        let roots = plans
            .iter()
            .map(|plan| rewrite(&mut sharing, plan))
            .collect();
        let subqueries = std::mem::take(&mut sharing.subqueries);
        let subqueries = subqueries
            .iter()
            .map(|(id, plan)| (*id, rewrite(&mut sharing, plan)));
        let subqueries = subqueries.collect();

        // A shared plan is pruned after all that use it, which are higher.
        let mut definitions: Vec<_> = sharing.definitions.into_iter().collect();
        definitions.sort_by_key(|(_, (height, _))| Reverse(*height));
        let mut shared = FingerprintMap::new();
        for (id, (_, plan)) in definitions {
            let wanted = needs.remove(&id).unwrap_or_default();
            shared.insert(id, prune(&rearranged(&plan), &wanted, &mut needs));
        }
        Self {
            roots,
            shared,
            subqueries,
        }
    }

    /// Every operator that may be run.
    pub fn operators(&self) -> Vec<&Plan> {
        let parts = self.shared.values().chain(self.subqueries.values());
        let (mut pending, mut all): (Vec<_>, _) = (parts.chain(&self.roots).collect(), Vec::new());
        while let Some(plan) = pending.pop() {
            pending.extend(plan.inputs());
            all.push(plan);
        }
        all
    }

    pub fn scans(&self) -> impl Iterator<Item = &Scan> {
        (self.operators().into_iter()).filter_map(|plan| match plan.operator() {
            Operator::Scan(scan) => Some(scan),
            _ => None,
        })
    }
}

fn rearranged(plan: &Plan) -> Plan {
    // For telling a fault of these rewrites from one of the operators.
    static IS_OFF: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        std::env::var_os("YQL_REWRITES").is_some_and(|value| value == "off")
    });
    if *IS_OFF {
        return plan.clone();
    }
    let pushed = push_filters(plan, Vec::new());
    let ordered = match reorder_joins(&pushed) {
        same if same.id() == pushed.id() => pushed,
        reordered => push_filters(&reordered, Vec::new()),
    };
    project_arguments(&ordered)
}

#[derive(Default)]
struct Sharing {
    uses: FingerprintMap<usize>,
    subqueries: FingerprintMap<Plan>,
    /// Each shared plan's height as written, and the plan with its own shared parts cut out.
    definitions: FingerprintMap<(u32, Plan)>,
}

impl Sharing {
    fn count(&mut self, plan: &Plan) {
        let uses = self.uses.entry(plan.id()).or_default();
        *uses += 1;
        // What is not kept is run again for each use, and so uses its own inputs again.
        if *uses == 1 || !worth_keeping(plan) {
            with_stack(|| plan.inputs().iter().for_each(|input| self.count(input)));
            self.count_subqueries(plan.operator().exprs());
        }
    }

    fn count_subqueries<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        for subquery in Expr::pending_subqueries(exprs) {
            if let Op::Subquery(_, plan) = subquery.op()
                && self.subqueries.insert(plan.id(), plan.clone()).is_none()
            {
                with_stack(|| self.count(plan));
            }
        }
    }

    /// Replaces the shared parts of a plan by references to them.
    fn cut(&mut self, plan: &Plan) -> Plan {
        let id = plan.id();
        if self.uses[&id] == 1 || !worth_keeping(plan) {
            return self.cut_inputs(plan);
        }
        if !self.definitions.contains_key(&id) {
            let definition = self.cut_inputs(plan);
            self.definitions.insert(id, (plan.height(), definition));
        }
        let columns = plan.columns().to_vec();
        Plan::new(Operator::Shared { plan: id, columns }, Vec::new())
    }

    fn cut_inputs(&mut self, plan: &Plan) -> Plan {
        if plan.inputs().is_empty() {
            return plan.clone();
        }
        let inputs = with_stack(|| plan.inputs().iter().map(|input| self.cut(input)).collect());
        Plan::new(plan.operator().clone(), inputs)
    }
}

impl Plan {
    /// Whether using it twice keeps none of its rows in memory.
    pub fn can_stream_again(&self) -> bool {
        !worth_keeping(self) && with_stack(|| self.inputs().iter().all(Self::can_stream_again))
    }
}

/// Scans and row-wise steps over them are streamed again instead, in flat memory and with each
/// user's own filters. Anything that could give other rows the second time is kept.
fn worth_keeping(plan: &Plan) -> bool {
    match plan.operator() {
        Operator::Scan(scan) => scan.tables.iter().any(|own| own.table.is_volatile()),
        Operator::Single | Operator::Union(_) => false,
        rowwise @ (Operator::Project(_) | Operator::Filter(_) | Operator::Flatten { .. }) => {
            rowwise.exprs().iter().any(|expr| expr.is_volatile())
                || with_stack(|| worth_keeping(&plan.inputs()[0]))
        }
        _ => true,
    }
}
