//! Runs a kernel and its lambdas over the flat items of a list column, in bounded memory.

use std::ops::Range;

use super::List;
use crate::columns::{Column, Lists};
use crate::functions::Call;
use crate::plan::{Expr, Input, Lambda, Lambdas, Op};
use crate::types::Type;
use crate::{Result, bail, interrupt};

/// The most items that one call may build for one batch of rows.
const MAX_ITEMS: u64 = 1 << 28;

/// How many items of a constant list are repeated at a time for the rows that use it.
const ITEMS_PER_PIECE: usize = 1 << 18;

/// Refuses to build more items than the limit allows.
pub fn check_size(lengths: impl IntoIterator<Item = u64>) -> Result<usize> {
    let total = lengths.into_iter().fold(0, u64::saturating_add);
    if total > MAX_ITEMS {
        bail!("cannot build {total} list items at once; the limit is {MAX_ITEMS}");
    }
    crate::config::memory::check_room(total as usize * size_of::<u64>())?;
    Ok(total as usize)
}

impl List {
    /// A kernel that gets the lists of its rows, and `others` as the arguments from 1 on.
    pub fn kernel(
        &self,
        call: &mut Call<'_>,
        (others, lambdas): (Vec<Expr>, Vec<Lambda>),
        ty: Type,
        run: impl Fn(&Lists, &Input<'_>) -> Result<Column> + Send + Sync + 'static,
    ) -> Expr {
        let count = 1 + others.len();
        let args = [self.expr.clone()].into_iter().chain(others);
        let kernel = call.kernel(args.chain(lambdas.iter().flat_map(invariants)), ty);
        let kernel = lambdas.into_iter().fold(kernel, |k, each| k.lambda(each));
        kernel.broadcasting().run_lambdas(move |input| {
            let args = &input.args[..count];
            in_pieces(&Input { args, ..*input }, &run)
        })
    }

    /// A kernel of the lists alone, which needs no lambda and cannot fail.
    pub fn run(
        &self,
        call: &mut Call<'_>,
        ty: Type,
        run: impl Fn(&Lists) -> Column + Send + Sync + 'static,
    ) -> Expr {
        let kernel = call.kernel([self.expr.clone()], ty);
        kernel.run(move |input| run(&input.args[0].lists()))
    }

    /// A kernel that gets the lists, and what `lambda` gives for each of their items.
    pub fn run_on_results(
        &self,
        call: &mut Call<'_>,
        lambda: Lambda,
        ty: Type,
        run: impl Fn(&Lists, Column) -> Column + Send + Sync + 'static,
    ) -> Expr {
        self.kernel(call, (vec![], vec![lambda]), ty, move |lists, input| {
            Ok(run(lists, apply_to_items(lists, input)?))
        })
    }
}

/// Evaluates a kernel's first lambda on every item.
pub fn apply_to_items(lists: &Lists, input: &Input<'_>) -> Result<Column> {
    let items = std::slice::from_ref(lists.items());
    input.lambdas.apply(0, items, &lists.parents())
}

/// Builds one list for each of `rows` rows, from the indexes of `items` that `pick` appends.
pub fn gather(rows: usize, items: &Column, mut pick: impl FnMut(usize, &mut Vec<u32>)) -> Column {
    let mut picked = Vec::new();
    let lengths = (0..rows).map(|row| {
        let before = picked.len();
        pick(row, &mut picked);
        picked.len() - before
    });
    let lengths: Vec<_> = lengths.collect();
    Column::from_lists(lengths, items.take(&picked))
}

/// A range of items, as the indexes that [`gather`] wants.
pub(super) fn indexes(range: Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

/// The parts of a lambda that are the same for all items of a row.
///
/// As extra arguments they are computed once a row, and the lambda then inherits their values.
fn invariants(lambda: &Lambda) -> Vec<Expr> {
    let captured: Vec<_> = lambda.captured().collect();
    let (mut found, mut seen) = (Vec::new(), hashbrown::HashSet::new());
    let mut pending = vec![&lambda.body];
    while let Some(expr) = pending.pop() {
        let outer = |id| captured.contains(id);
        if !expr.variables().iter().any(outer) || !seen.insert(expr.id()) {
            continue;
        }
        if expr.variables().iter().all(outer) && !expr.can_fail() && !expr.is_volatile() {
            found.push(expr.clone());
            continue;
        }
        // What a guard protects may not be valid on every row.
        match (expr.op(), expr.args()) {
            (Op::Present, [guards @ .., _]) => pending.extend(guards),
            (Op::And | Op::Or | Op::Case | Op::Coalesce, [first, ..]) => pending.push(first),
            (_, args) => pending.extend(args),
        }
    }
    found
}

/// Runs `run` on all rows at once, or on a few at a time where a constant list is repeated.
fn in_pieces(
    input: &Input<'_>,
    run: &dyn Fn(&Lists, &Input<'_>) -> Result<Column>,
) -> Result<Column> {
    let list = &input.args[0];
    let step = match list.len() == input.rows {
        true => input.rows,
        false => (ITEMS_PER_PIECE / list.lists().items().len().max(1)).max(1),
    };
    let piece = |first: usize| {
        interrupt::check()?;
        let rows = step.min(input.rows - first);
        let args = input.args.iter().map(|arg| match arg.len() {
            1 => arg.expand(rows),
            _ => arg.slice(first, rows),
        });
        let args = &args.collect::<Vec<_>>();
        let lambdas = &Shifted(input.lambdas, first as u32);
        let input = Input {
            rows,
            args,
            lambdas,
        };
        run(&args[0].lists(), &input)
    };
    let pieces: Result<Vec<_>> = (0..input.rows).step_by(step).map(piece).collect();
    Ok(Column::concat(&pieces?))
}

/// The lambdas of a piece that starts at the given row.
struct Shifted<'a>(&'a dyn Lambdas, u32);

impl Lambdas for Shifted<'_> {
    fn apply(&self, index: usize, arguments: &[Column], parents: &[u32]) -> Result<Column> {
        let Self(lambdas, first) = *self;
        if first == 0 {
            return lambdas.apply(index, arguments, parents);
        }
        let parents: Vec<_> = parents.iter().map(|parent| parent + first).collect();
        lambdas.apply(index, arguments, &parents)
    }
}
