//! Keeps the partial aggregates of each chunk in the cache, so that a later run reads only the
//! chunks that are new.

use super::Frame;
use super::reading::{Chunk, Reading};
use crate::cache::{Cache, FEWEST_ROWS, Key};
use crate::columns::{Batch, Column, Layout};
use crate::plan::{
    Expr, Fingerprint, FingerprintMap, Lambda, Op, Operator, Plan, ScanColumn, Variable,
};
use crate::types::Type;
use crate::with_stack;

/// The key for each chunk of the reading that `aggregate` streams from, where it can have one.
pub fn keys(cache: &Cache, aggregate: &Plan, reading: &Reading) -> Vec<Option<Key>> {
    let is_large = |chunk: &Chunk| chunk.table.estimated_rows() >= FEWEST_ROWS;
    let is_worth_it = cache.is_on() && reading.chunks.iter().any(is_large);
    let meaning = is_worth_it.then(|| Meanings::default().plan(aggregate, reading));
    let key = |chunk: &Chunk| {
        let meaning = meaning.flatten().filter(|_| is_large(chunk))?;
        let table = (chunk.table.identity()?, chunk.table.columns());
        cache.key((meaning, table, &chunk.path, chunk.first_row))
    };
    reading.chunks.iter().map(key).collect()
}

pub fn store(cache: &Cache, key: Key, states: &Batch) {
    let mut packed = Vec::new();
    (states.columns.iter()).for_each(|column| column.pack(&mut packed));
    cache.store(key, states.rows, &packed);
}

pub fn load(cache: &Cache, key: Key, types: &[Type]) -> Option<Batch> {
    let mut block = cache.load(key)?.pop()?;
    let unpack = |ty| Column::unpack(&Layout::of(ty), &mut block.bytes);
    let (columns, rows) = (types.iter().map(unpack).collect(), block.rows);
    cache.count_hits(1);
    Some(Batch { rows, columns })
}

/// Fingerprints that hold from one process to the next, for each variable and expression. They
/// leave out the tables, and take closed expressions by their values.
#[derive(Default)]
struct Meanings {
    known: FingerprintMap<Fingerprint>,
    /// How many variables have been bound that no expression defines.
    bound: usize,
}

impl Meanings {
    /// Nothing for a plan that does more than aggregate values which each row decides.
    fn plan(&mut self, plan: &Plan, reading: &Reading) -> Option<Fingerprint> {
        let below = match (plan.operator(), plan.inputs()) {
            (Operator::Scan(scan), _) => return self.scan(&scan.columns, reading),
            (_, [input]) => with_stack(|| self.plan(input, reading))?,
            _ => return None,
        };
        let own = match plan.operator() {
            Operator::Project(columns) => {
                let values = self.exprs(columns.iter().map(|(_, value)| value))?;
                let ids = columns.iter().map(|(column, _)| column.id());
                self.known.extend(ids.zip(values.iter().copied()));
                Fingerprint::of(("project", values))
            }
            Operator::Filter(conditions) => Fingerprint::of(("filter", self.exprs(conditions)?)),
            Operator::Flatten { list, item, .. } => {
                Fingerprint::of(("flatten", self.expr(list)?, self.bind(item)))
            }
            Operator::Aggregate { keys, states } => {
                let keys: Vec<_> = keys.iter().map(Variable::expr).collect();
                let mut parts = self.exprs(&keys)?;
                for (_, state) in states {
                    let given = (self.exprs(&state.args)?, self.lambdas(&state.lambdas)?);
                    parts.push(Fingerprint::of((state.routine(), &state.state, given)));
                }
                Fingerprint::of(("aggregate", keys.len(), parts))
            }
            _ => return None,
        };
        Some(Fingerprint::of((below, own)))
    }

    /// The reading's filters lack those that only choose tables.
    fn scan(
        &mut self,
        columns: &[(Variable, ScanColumn)],
        reading: &Reading,
    ) -> Option<Fingerprint> {
        for (variable, column) in columns {
            self.known
                .insert(variable.id(), Fingerprint::of((column, variable.ty())));
        }
        self.exprs(&reading.filters).map(Fingerprint::of)
    }

    fn bind(&mut self, variable: &Variable) -> Fingerprint {
        self.bound += 1;
        let fresh = Fingerprint::of((self.bound, variable.ty()));
        *self.known.entry(variable.id()).or_insert(fresh)
    }

    fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Option<Vec<Fingerprint>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn lambdas(&mut self, lambdas: &[Lambda]) -> Option<Vec<Fingerprint>> {
        let lambda = |lambda: &Lambda| {
            let parameters: Vec<_> = lambda.parameters.iter().map(|p| self.bind(p)).collect();
            Some(Fingerprint::of((parameters, self.expr(&lambda.body)?)))
        };
        lambdas.iter().map(lambda).collect()
    }

    fn expr(&mut self, expr: &Expr) -> Option<Fingerprint> {
        if let Some(known) = self.known.get(&expr.id()) {
            return Some(*known);
        }
        if expr.has_volatile_part() || matches!(expr.op(), Op::Variable(_)) {
            return None;
        }
        let meaning = if expr.is_closed() {
            value(expr)?
        } else {
            let parts = with_stack(|| self.exprs(expr.args()).zip(self.lambdas(expr.lambdas())))?;
            Fingerprint::of((expr.op(), parts, expr.ty()))
        };
        self.known.insert(expr.id(), meaning);
        Some(meaning)
    }
}

fn value(closed: &Expr) -> Option<Fingerprint> {
    // Its column would not say which function it is.
    if closed
        .ty()
        .contains(&mut |ty| matches!(ty, Type::Callable(_)))
    {
        return None;
    }
    let mut packed = Vec::new();
    Frame::single().column(closed).ok()?.pack(&mut packed);
    Some(Fingerprint::of((packed, closed.ty())))
}
