//! Turns each operator of an epoch's plans into a flow.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::flow::Flow;
use super::reading::{Reading, Selection};
use super::sharing::Passes;
use super::spool::{Space, Spool};
use super::top::Top;
use super::{Engine, Frame, aggregate, sort, window};
use crate::columns::{Batch, Column, NO_ROW};
use crate::formats::workers::SMALL_ROWS;
use crate::plan::{
    Estimate, Expr, Fingerprint, FingerprintMap, Op, Operator, Optimized, Plan, ScanColumn,
    StageId, SubqueryKind, Variable, push_filters,
};
use crate::types::Type;
use crate::{Result, with_stack};

/// How many small plans are run ahead at once, which bounds the memory for their results.
const RUN_AHEAD: usize = 128;

/// Takes batches until it breaks.
pub(super) type Consumer<'a> = dyn FnMut(Batch) -> Result<ControlFlow<()>> + 'a;

/// The plans of one epoch. What they share is computed once, when it is first needed.
pub struct Execution {
    pub(super) engine: Engine,
    pub(super) plans: Optimized,
    pub(super) passes: Mutex<Passes>,
    pub space: Arc<Space>,
    kept: Mutex<FingerprintMap<Result<Spool>>>,
    /// The results of the small plans that were run ahead, by index.
    ready: Mutex<hashbrown::HashMap<usize, Result<Vec<Batch>>>>,
}

pub(super) fn types(columns: &[Variable]) -> Vec<Type> {
    columns.iter().map(|column| column.ty().clone()).collect()
}

/// Where each of `wanted` is among `columns`.
pub(super) fn positions<'a>(
    columns: &[Variable],
    wanted: impl IntoIterator<Item = &'a Variable>,
) -> Vec<usize> {
    let places: FingerprintMap<_> = columns.iter().map(Variable::id).zip(0..).collect();
    wanted
        .into_iter()
        .map(|column| places[&column.id()])
        .collect()
}

impl Execution {
    pub(super) fn new(engine: Engine, plans: Optimized) -> Self {
        for (_, column) in plans.scans().flat_map(|scan| &scan.columns) {
            if let ScanColumn::Stored(name) = column {
                engine.guesses.used_column(name);
            }
        }
        engine.progress.start(&plans);
        Self {
            engine,
            passes: Passes::new(plans.passes()).into(),
            plans,
            space: Space::for_waiting(),
            kept: Mutex::default(),
            ready: Mutex::default(),
        }
    }

    /// Runs one of the plans, handing its rows in order to `consume` until that breaks. Plans are
    /// best asked for in order: small ones are run ahead, side by side.
    pub fn drain(
        &self,
        index: usize,
        mut consume: impl FnMut(Batch) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        if !self.ready.lock().contains_key(&index) {
            self.run_ahead(index);
        }
        let ready = self.ready.lock().remove(&index);
        let Some(batches) = ready else {
            let shared = self.shared(StageId::Root(index), Some(&mut consume));
            let rest = shared.unwrap_or_else(|| self.flow(&self.plans.roots[index]));
            return rest?.drain(consume);
        };
        for batch in batches? {
            if consume(batch)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn run_ahead(&self, first: usize) {
        let following = self
            .plans
            .roots
            .iter()
            .enumerate()
            .skip(first)
            .take(RUN_AHEAD);
        let is_alone = |index| !self.passes.lock().shares(StageId::Root(index));
        let count = following
            .take_while(|&(index, plan)| is_alone(index) && self.is_small(plan))
            .count();
        if count < 4 {
            return;
        }
        let next = AtomicUsize::new(first);
        let work = || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < first + count
            {
                let result = self.flow(&self.plans.roots[index]).and_then(Flow::collect);
                self.ready.lock().insert(index, result);
            }
        };
        // Plain threads, since a pool's worker could steal a task that waits for its own.
        std::thread::scope(|scope| {
            for _ in 1..rayon::current_num_threads().min(count / 2) {
                scope.spawn(work);
            }
            work();
        });
    }

    /// Operators that need all their input, such as aggregates and sorts, run during this call.
    pub(super) fn flow(&self, plan: &Plan) -> Result<Flow> {
        self.run_subqueries(plan.operator().exprs())?;
        let output = types(plan.columns());
        let input = || self.rows_of(plan, &plan.inputs()[0]);
        let input_columns = || plan.inputs()[0].columns();
        with_stack(|| match plan.operator() {
            Operator::Scan(scan) => Ok(Flow::from_tables(&self.engine, Reading::new(scan)?)),
            Operator::Single => Ok(Flow::from_batches(
                vec![Batch {
                    rows: 1,
                    columns: Vec::new(),
                }],
                output,
            )),
            Operator::Project(columns) => self.select(
                &plan.inputs()[0],
                columns.iter().map(|(_, value)| value.clone()).collect(),
            ),
            Operator::Filter(_) => {
                self.select(plan, plan.columns().iter().map(Variable::expr).collect())
            }
            Operator::Flatten { list, keep, item } => {
                flatten(input()?, input_columns(), list, keep, item)
            }
            Operator::Window(over) => window::run(input()?, input_columns(), over, output),
            Operator::Aggregate { .. } => {
                let rows = &plan.inputs()[0];
                let shared = self.shared(StageId::InputOf(plan.id(), rows.id()), None);
                shared.unwrap_or_else(|| aggregate::run(&self.engine, plan, self.flow(rows)?))
            }
            Operator::Join(join) => self.join(plan, join),
            Operator::Sort { keys, limit } => sort::run(input()?, input_columns(), keys, *limit),
            Operator::Limit { offset, count } => limit(input()?, *offset, *count),
            Operator::Union(_) => {
                let flows = plan.inputs().iter().map(|rows| self.rows_of(plan, rows));
                Flow::concat(flows.collect::<Result<_>>()?, output)
            }
            Operator::Shared { plan, columns } => {
                let whole = &self.plans.shared[plan];
                let mut flow = self.kept(whole)?.into_flow();
                flow.sorted = is_sorted(whole);
                Ok(flow.pick(positions(whole.columns(), columns)))
            }
        })
    }

    /// Computes values for the rows of a plan. A filter on top of it joins the same step.
    fn select(&self, plan: &Plan, values: Vec<Expr>) -> Result<Flow> {
        let (input, conditions) = match plan.operator() {
            Operator::Filter(conditions) => (&plan.inputs()[0], conditions.clone()),
            _ => (plan, Vec::new()),
        };
        self.run_subqueries(&conditions)?;
        Ok(self.flow(input)?.select(Selection {
            input: input.columns().to_vec(),
            conditions,
            values,
        }))
    }

    /// The rows that an operator gathers from one of its inputs.
    pub(super) fn rows_of(&self, user: &Plan, rows: &Plan) -> Result<Flow> {
        let shared = self.shared(StageId::InputOf(user.id(), rows.id()), None);
        shared.unwrap_or_else(|| match top(user) {
            Some(top) if top.has_few_winners() && is_plain_scan(rows) => self.top_rows(top, rows),
            _ => self.rows_for(user, rows),
        })
    }

    /// An input's flow, less the rows that its user is sure to drop.
    pub(super) fn rows_for(&self, user: &Plan, rows: &Plan) -> Result<Flow> {
        let Some(top) = top(user) else {
            return self.flow(rows);
        };
        let flow = match is_plain_scan(rows) {
            true => self.flow(&push_filters(rows, vec![top.condition()]))?,
            false => self.flow(rows)?,
        };
        Ok(top.thin(flow))
    }

    /// Like [`rows_for`](Self::rows_for), for a scan that shares its pass with no other.
    fn top_rows(&self, top: Top, rows: &Plan) -> Result<Flow> {
        let key = self.flow(&rows.narrowed_to(std::slice::from_ref(top.first_key())))?;
        let whole = self.flow(&push_filters(rows, vec![top.condition()]))?;
        match (key.into_reading(), whole.into_reading()) {
            (Ok((key, _)), Ok((whole, _))) => {
                top.keys_first(&self.engine, (key, whole), types(rows.columns()))
            }
            _ => Err(crate::Diagnostic::bug("a plain scan has another source")),
        }
    }

    pub(super) fn run_subqueries<'a>(
        &self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<()> {
        for subquery in Expr::pending_subqueries(exprs) {
            let Op::Subquery(kind, plan) = subquery.op() else {
                continue;
            };
            let item = plan.columns()[0].ty();
            let mut batches = self
                .kept(&self.plans.subqueries[&plan.id()])?
                .into_flow()
                .collect()?;
            batches.push(Batch::empty([item]));
            let values = Batch::concat(&batches).columns.remove(0);
            let value = match kind {
                SubqueryKind::List => Column::from_lists([values.len()], values),
                SubqueryKind::Scalar => {
                    let values = if subquery.ty() == item {
                        values
                    } else {
                        values.just(item)
                    };
                    values.take(&[if values.is_empty() { NO_ROW } else { 0 }])
                }
            };
            subquery.stored_value().get_or_init(|| value);
        }
        Ok(())
    }

    /// The rows of a plan that is run once.
    fn kept(&self, plan: &Plan) -> Result<Spool> {
        if let Some(known) = self.kept.lock().get(&plan.id()) {
            return known.clone();
        }
        let mut spool = Spool::new(&self.space, types(plan.columns()));
        let shared = self.shared(StageId::Kept(plan.id()), None);
        let flow = shared.unwrap_or_else(|| self.flow(plan));
        let outcome =
            flow.and_then(|flow| flow.drain(|rows| spool.push(rows).map(ControlFlow::Continue)));
        // A pass that it started may have needed it meanwhile, and all must see the same rows.
        let mut kept = self.kept.lock();
        kept.entry(plan.id())
            .or_insert(outcome.map(|()| spool))
            .clone()
    }

    pub(super) fn estimate(&self, plan: &Plan) -> Estimate {
        // A shared plan is kept anyway, so running it now gives its exact size for free.
        Estimate::of(plan, &|shared: Fingerprint| Estimate {
            rows: self
                .kept(&self.plans.shared[&shared])
                .map_or(0.0, |spool| spool.rows() as f64),
            share: 0.5,
        })
    }

    /// Whether a plan reads little, shares nothing, and cannot give more rows than it reads.
    fn is_small(&self, plan: &Plan) -> bool {
        let is_run = |subquery: &&Expr| match subquery.op() {
            Op::Subquery(_, plan) => self
                .kept
                .lock()
                .contains_key(&self.plans.subqueries[&plan.id()].id()),
            _ => true,
        };
        let is_alone = |input: &Plan| {
            !self
                .passes
                .lock()
                .shares(StageId::InputOf(plan.id(), input.id()))
        };
        Expr::pending_subqueries(plan.operator().exprs())
            .iter()
            .all(is_run)
            && match plan.operator() {
                Operator::Scan(scan) => scan.estimated_rows() <= SMALL_ROWS,
                Operator::Join(_) | Operator::Flatten { .. } | Operator::Shared { .. } => false,
                _ => (plan.inputs().iter())
                    .all(|input| is_alone(input) && with_stack(|| self.is_small(input))),
            }
    }
}

/// What a sort with a limit lets its input drop.
fn top(user: &Plan) -> Option<Top> {
    match user.operator() {
        Operator::Sort { keys, limit } => Top::new(keys, (*limit)?, user.columns()),
        _ => None,
    }
}

/// Whether a plan only selects from a scan, the same rows each time, and no row that it skipped
/// could have failed it.
fn is_plain_scan(plan: &Plan) -> bool {
    !plan
        .operator()
        .exprs()
        .iter()
        .any(|expr| expr.can_fail() || expr.is_volatile())
        && match plan.operator() {
            Operator::Scan(_) => true,
            Operator::Project(_) | Operator::Filter(_) => {
                with_stack(|| is_plain_scan(&plan.inputs()[0]))
            }
            _ => false,
        }
}

fn is_sorted(mut plan: &Plan) -> bool {
    while let Operator::Project(_) | Operator::Filter(_) | Operator::Limit { .. } = plan.operator()
    {
        plan = &plan.inputs()[0];
    }
    matches!(plan.operator(), Operator::Sort { .. })
}

fn flatten(
    input: Flow,
    columns: &[Variable],
    list: &Expr,
    keep: &[Variable],
    item: &Variable,
) -> Result<Flow> {
    let (columns, list, item) = (columns.to_vec(), list.clone(), item.ty().clone());
    let kept: Vec<_> = keep.iter().map(Variable::expr).collect();
    let output = types(keep).into_iter().chain([item.clone()]).collect();
    let is_optional = *list.ty() == item.clone().optional();
    let (is_small, sorted) = (input.is_small(), input.sorted);
    let flow = input.then(output, move |batch| {
        let frame = Frame::new(&columns, &batch);
        let (container, rest) = (frame.column(&list)?, frame.batch(&kept)?);
        let (mut rows, items) = if is_optional {
            let present = container.valid_rows();
            (
                rest.filter(&present),
                container.filter(&present).unwrapped(&item),
            )
        } else {
            let lists = container.lists();
            (rest.take(&lists.parents()), lists.items().clone())
        };
        rows.columns.push(items);
        Ok(rows)
    });
    if !is_small {
        return Ok(flow);
    }
    // A few rows may hold long lists, whose items are then worth sharing among the threads.
    let output = flow.types.clone();
    let mut flow = Flow::from_batches(flow.collect()?, output);
    flow.sorted = sorted;
    Ok(flow)
}

fn limit(input: Flow, offset: u64, count: u64) -> Result<Flow> {
    let (output, sorted) = (input.types.clone(), input.sorted);
    let mut flow = if input.is_small() || count <= SMALL_ROWS {
        Flow::from_batches(first_rows(input, offset, count)?, output)
    } else {
        let (offset, count) = (
            offset.try_into().unwrap_or(i64::MAX),
            count.try_into().unwrap_or(u32::MAX),
        );
        Flow::from_polars(input.into_polars("c").slice(offset, count), output)
    };
    flow.sorted = sorted;
    Ok(flow)
}

fn first_rows(input: Flow, mut skip: u64, mut wanted: u64) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    if wanted == 0 {
        return Ok(batches);
    }
    input.drain(|batch| {
        let start = skip.min(batch.rows as u64);
        let rows = wanted.min(batch.rows as u64 - start);
        if rows > 0 {
            batches.push(batch.slice(start as usize, rows as usize));
        }
        (skip, wanted) = (skip - start, wanted - rows);
        Ok(if wanted == 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })?;
    Ok(batches)
}
