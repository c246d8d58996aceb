//! How a function's implementation over columns enters a plan.

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::expr::Effects;
use super::{Expr, Fingerprint, Lambda, Op};
use crate::Result;
use crate::columns::Column;
use crate::types::Type;

/// What a kernel is run on. There is at least one row.
pub struct Input<'a> {
    pub rows: usize,
    /// Each has `rows` rows; for a [`broadcasting`](Kernel::broadcasting) kernel, that or one.
    pub args: &'a [Column],
    pub lambdas: &'a dyn Lambdas,
}

/// The lambdas of the call or aggregate being run.
pub trait Lambdas {
    /// Evaluates one lambda on `parents.len()` sets of arguments. `parents` gives for each the
    /// kernel's row that it belongs to, which supplies the variables that the lambda captured.
    fn apply(&self, index: usize, arguments: &[Column], parents: &[u32]) -> Result<Column>;
}

/// Builds a call. Finish with [`run`](Self::run), [`try_run`](Self::try_run) or
/// [`run_lambdas`](Self::run_lambdas), whose closure returns `rows` rows in the form of the type.
#[must_use]
pub struct Kernel {
    name: &'static str,
    ty: Type,
    args: Vec<Expr>,
    lambdas: Vec<Lambda>,
    detail: Option<Fingerprint>,
    effects: Effects,
    broadcasting: bool,
    comparison: Option<Comparison>,
}

/// A function with its types settled.
#[derive(Clone)]
pub struct Routine {
    pub name: &'static str,
    pub broadcasting: bool,
    /// Set where the call is this comparison of its two arguments.
    pub comparison: Option<Comparison>,
    pub run: Arc<Implementation>,
    pub(super) effects: Effects,
    id: Fingerprint,
}

type Implementation = dyn Fn(&Input<'_>) -> Result<Column> + Send + Sync;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Kernel {
    pub fn new(name: &'static str, args: impl IntoIterator<Item = Expr>, ty: Type) -> Self {
        Self {
            name,
            ty,
            args: args.into_iter().collect(),
            lambdas: Vec::new(),
            detail: None,
            effects: Effects {
                costly: true,
                ..Effects::default()
            },
            broadcasting: false,
            comparison: None,
        }
    }

    pub fn lambda(mut self, lambda: Lambda) -> Self {
        self.lambdas.push(lambda);
        self
    }

    /// States all that the closure captures, apart from the types of its arguments and result.
    /// Without this, calls whose closure captures anything are never taken to be equal.
    pub fn detail(mut self, captured: impl Hash) -> Self {
        self.detail = Some(Fingerprint::of(captured));
        self
    }

    /// Hands over a constant argument as one row, instead of repeating it.
    pub fn broadcasting(mut self) -> Self {
        self.broadcasting = true;
        self
    }

    /// Declares that it takes a few instructions a row, so guards need not spare it any rows.
    pub fn cheap(mut self) -> Self {
        self.effects.costly = false;
        self
    }

    /// Declares that it may give different results for the same arguments.
    pub fn volatile(mut self) -> Self {
        self.effects.volatile = true;
        self
    }

    /// Declares that it is this comparison of two data values whose types differ at most by
    /// Optional, and is NULL where one is. The planner then skips data and finds join keys by it.
    pub fn comparison(mut self, comparison: Comparison) -> Self {
        self.comparison = Some(comparison);
        self
    }

    /// For a kernel that never fails.
    pub fn run(self, run: impl Fn(&Input<'_>) -> Column + Send + Sync + 'static) -> Expr {
        self.run_lambdas(move |input| Ok(run(input)))
    }

    /// For a kernel that can fail the query. It sees only the rows that the query gives it.
    pub fn try_run<F>(mut self, run: F) -> Expr
    where
        F: Fn(&Input<'_>) -> Result<Column> + Send + Sync + 'static,
    {
        self.effects.can_fail = true;
        self.run_lambdas(run)
    }

    /// For a kernel that fails only where one of its lambdas does.
    pub fn run_lambdas<F>(self, run: F) -> Expr
    where
        F: Fn(&Input<'_>) -> Result<Column> + Send + Sync + 'static,
    {
        let id = identify::<F>(self.name, self.detail);
        self.finish(id, Arc::new(run))
    }

    fn finish(self, id: Fingerprint, run: Arc<Implementation>) -> Expr {
        let Self {
            name,
            broadcasting,
            comparison,
            effects,
            ..
        } = self;
        let routine = Routine {
            name,
            broadcasting,
            comparison,
            run,
            effects,
            id,
        };
        Expr::assemble(Op::Call(routine), self.args, self.lambdas, self.ty)
    }
}

fn identify<F: 'static>(name: &str, detail: Option<Fingerprint>) -> Fingerprint {
    if detail.is_none() && size_of::<F>() > 0 {
        return Fingerprint::unique();
    }
    Fingerprint::of((name, TypeId::of::<F>(), detail))
}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// Folds the rows of each group into a state, which is a value of an ordinary type.
///
/// What an aggregate function returns is a scalar expression over one or more such states.
#[derive(Clone)]
pub struct Aggregation {
    pub name: &'static str,
    pub args: Vec<Expr>,
    /// They capture no variables.
    pub lambdas: Vec<Lambda>,
    pub state: Type,
    pub start: Arc<dyn Fn() -> Box<dyn Accumulator> + Send + Sync>,
    routine: Fingerprint,
}

/// The states of a growing number of groups. Each thread fills its own, and they are merged.
pub trait Accumulator: Send {
    /// Adds rows, in order. Each argument has one value for each of `groups.ids`.
    fn add(&mut self, groups: Groups<'_>, args: &[Column], lambdas: &dyn Lambdas) -> Result<()>;

    /// Merges in states from [`finish`](Self::finish), as if their rows came after those so far.
    /// Several may go to one group, and one may be the state of a group that got no rows.
    fn merge(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()>;

    /// The states of groups `0..count`, of which any may have had no rows.
    fn finish(self: Box<Self>, count: usize, lambdas: &dyn Lambdas) -> Result<Column>;

    /// The state of each window frame over these rows, if there is a faster way than to merge.
    /// Neither end of a frame lies before the same end of the frame before it.
    fn frames(
        &self,
        _frames: &[Range<u32>],
        _args: &[Column],
        _lambdas: &dyn Lambdas,
    ) -> Result<Option<Column>> {
        Ok(None)
    }
}

/// The group of each row.
#[derive(Clone, Copy)]
pub struct Groups<'a> {
    /// Above every id. It never shrinks from one call to the next.
    pub count: usize,
    pub ids: &'a [u32],
}

impl Aggregation {
    /// `detail` states all that `start` captures, apart from the types of arguments and state.
    pub fn new<F>(
        name: &'static str,
        args: Vec<Expr>,
        state: Type,
        detail: impl Hash,
        start: F,
    ) -> Self
    where
        F: Fn() -> Box<dyn Accumulator> + Send + Sync + 'static,
    {
        let routine = identify::<F>(name, Some(Fingerprint::of(detail)));
        let (lambdas, start) = (Vec::new(), Arc::new(start));
        Self {
            name,
            args,
            lambdas,
            state,
            start,
            routine,
        }
    }

    /// Stands for what its accumulators do.
    pub fn routine(&self) -> Fingerprint {
        self.routine
    }

    /// Whether a state can grow with the rows that are added to it.
    pub fn may_keep_rows(&self) -> bool {
        self.state
            .contains(&mut |ty| matches!(ty, Type::List(_) | Type::Dict(..)))
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let bodies = self.lambdas.iter().map(|lambda| &lambda.body);
        self.args.iter().chain(bodies)
    }
}

impl Hash for Aggregation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.routine, &self.args, &self.lambdas, &self.state).hash(state);
    }
}
