//! Functions that see the rows around each row: its partition, in order, and its frame.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use super::{Expr, Fingerprint, Lambda, Lambdas, SortKey, Variable};
use crate::Result;
use crate::columns::Column;

/// Keeps the input's columns and adds one for each function. The rows may come out in any order.
#[derive(Clone, Hash)]
pub struct Window {
    pub partition: Vec<Variable>,
    /// Rows that tie stay in the order that they came in.
    pub order: Vec<SortKey>,
    pub functions: Vec<(Variable, WindowFunction)>,
}

#[derive(Clone)]
pub struct WindowFunction {
    pub name: &'static str,
    pub args: Vec<Expr>,
    /// They capture no variables.
    pub lambdas: Vec<Lambda>,
    /// Set if the function reads [`WindowInput::frames`].
    pub frame: Option<WindowFrame>,
    /// Stands for all that `run` captures.
    pub detail: Fingerprint,
    pub run: Arc<Implementation>,
}

type Implementation = dyn Fn(&WindowInput<'_>) -> Result<Column> + Send + Sync;

/// One or more whole partitions, each in order. None is empty.
pub struct WindowInput<'a> {
    pub rows: usize,
    pub partitions: &'a [Range<u32>],
    /// One for each row. Neither end lies before the same end of the frame before it.
    pub frames: &'a [Range<u32>],
    pub args: &'a [Column],
    pub lambdas: &'a dyn Lambdas,
}

/// The first and the last row of a frame, as seen from the current row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowFrame {
    pub start: Edge,
    pub end: Edge,
}

/// An offset is negative towards the start of the partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    /// As far as the partition goes.
    Unbounded,
    Rows(i64),
    /// As far as the rows tie with the current one.
    Peers,
    /// As far as the rows tie, this many runs of ties away.
    PeerGroups(i64),
    /// As far as the only sort key is within this distance, in the units of its column form.
    Whole(i128),
    /// The same for a key that is a float, with the bits of a Double.
    Real(u64),
}

impl WindowFrame {
    pub fn holds_current_row(self) -> bool {
        let sign = |edge| match edge {
            Edge::Unbounded | Edge::Peers => 0,
            Edge::Rows(count) | Edge::PeerGroups(count) => count.signum() as i8,
            Edge::Whole(distance) => distance.signum() as i8,
            Edge::Real(bits) => f64::from_bits(bits)
                .partial_cmp(&0.0)
                .map_or(0, |sign| sign as i8),
        };
        sign(self.start) <= 0 && sign(self.end) >= 0
    }
}

impl WindowFunction {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let bodies = self.lambdas.iter().map(|lambda| &lambda.body);
        self.args.iter().chain(bodies)
    }
}

impl Hash for WindowFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (
            self.name,
            &self.args,
            &self.lambdas,
            self.frame,
            self.detail,
        )
            .hash(state);
    }
}
