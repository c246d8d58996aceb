//! The histogram aggregates: bins that adapt to the values, or that lie on a fixed grid.

mod value;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use polars_utils::total_ord::TotalOrdWrap;
pub use value::FUNCTIONS;

use self::value::{Bin, Histogram};
use super::numeric::as_double;
use super::size_argument;
use super::sketch::{Sketch, read_pairs, summarise, write_pairs};
use crate::columns::Column;
use crate::functions::rows::{Output, per_row};
use crate::functions::{Aggregates, Call};
use crate::plan::Expr;
use crate::types::{Type, Value};
use crate::{Result, bail};

/// The most bins that any histogram has.
const MAX_BINS: usize = 1 << 24;

/// An adaptive histogram takes this many values one by one, and later ones in blocks of this size.
const BLOCK: usize = 1024;

/// A histogram with at most a given number of bins. The function's name says which kind.
pub fn adaptive(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let (kind, cost, pace) = match call.name.trim_end_matches("CDF") {
        "AdaptiveDistanceHistogram" => ("AdaptiveDistance", Cost::Distance, Pace::EachValue),
        "AdaptiveWeightHistogram" => ("AdaptiveWeight", Cost::Weight, Pace::EachValue),
        "BlockWeightHistogram" => ("BlockWeight", Cost::Weight, Pace::Blocks),
        "BlockWardHistogram" => ("BlockWard", Cost::Ward, Pace::Blocks),
        _ => ("AdaptiveWard", Cost::Ward, Pace::EachValue),
    };
    let is_size = |value: &Expr| value.is_closed() && value.ty().is_integer();
    let (weight, size) = match call.optional_value(1)? {
        Some(size) if call.args.len() == 2 && is_size(&size) => (None, size_argument(call, 1)?),
        weight => (weight, size_argument(call, 2)?),
    };
    let size = size.unwrap_or(100);
    if !(1..=MAX_BINS).contains(&size) {
        bail!("the number of bins must be from 1 to {MAX_BINS}, but is {size}");
    }
    let bins = Bins::new(size, cost, pace, None);
    build(call, aggregates, kind, weight, bins, size)
}

/// A histogram whose bins are a step apart, or a factor apart if its name starts with "Log".
pub fn fixed(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let mut settings = [10.0, f64::MIN, f64::MAX];
    for (index, setting) in (1..call.args.len()).zip(&mut settings) {
        let given = call.value_as(index, &Type::Double)?;
        if let Value::Float(given) = call.constant(&given)? {
            *setting = given;
        }
    }
    let [step, low, high] = settings;
    let (kind, scale) = match call.name.starts_with("Log") {
        true => ("Logarithmic", Scale::Logarithmic),
        false => ("Linear", Scale::Linear),
    };
    if !step.is_normal() || (scale == Scale::Logarithmic && (step < 0.0 || step == 1.0)) {
        bail!("bins cannot be spaced by {step}");
    }
    let grid = Grid {
        scale,
        step,
        low,
        high,
    };
    let bins = Bins::new(MAX_BINS, Cost::Ward, Pace::Blocks, Some(grid));
    build(
        call,
        aggregates,
        kind,
        None,
        bins,
        settings.map(f64::to_bits),
    )
}

fn build(
    call: &mut Call<'_>,
    aggregates: &mut Aggregates,
    kind: &'static str,
    weight: Option<Expr>,
    bins: Bins,
    settings: impl std::hash::Hash,
) -> Result<Expr> {
    let weight = match weight {
        Some(weight) if *weight.ty() == Type::Null => bail!("the weight must be a number"),
        Some(weight) => as_double(&weight)?,
        None => Expr::constant(Type::Double, Value::Float(1.0)),
    };
    let args = vec![as_double(&call.value(0)?)?, weight];
    let is_cumulative = call.name.ends_with("CDF");
    summarise(
        "HISTOGRAM",
        args,
        (bins, (kind, settings)),
        aggregates,
        |state| {
            let kernel = call.kernel([state.clone()], Histogram::ty());
            Ok(kernel.run_lambdas(move |input| {
            per_row!(input, (state: &[u8]) -> Histogram {
                let mut pairs = read_pairs(state);
                let range = pairs.next().unwrap_or_default();
                let histogram = Histogram::new(kind.into(), range, pairs.map(Bin::from).collect());
                if is_cumulative { histogram.normalized(100.0).cumulative() } else { histogram }
            })
        }))
        },
    )
}

/// What it costs to join two neighbouring bins. The cheapest pair is joined first.
#[derive(Clone, Copy)]
enum Cost {
    Distance,
    Weight,
    Ward,
}

impl Cost {
    fn of(self, left: Bin, right: Bin) -> f64 {
        let (distance, weight) = (right.position - left.position, left.weight + right.weight);
        match self {
            Self::Distance => distance,
            Self::Weight => weight,
            Self::Ward => left.weight * right.weight / weight * distance * distance,
        }
    }
}

/// How often surplus bins are joined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    EachValue,
    Blocks,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scale {
    Linear,
    Logarithmic,
}

#[derive(Clone, Copy)]
struct Grid {
    scale: Scale,
    step: f64,
    low: f64,
    high: f64,
}

impl Grid {
    /// The position of a value's bin. A negative value has none on a logarithmic scale.
    fn snap(self, value: f64) -> Option<f64> {
        let clamp = |value: f64| value.max(self.low).min(self.high);
        match self.scale {
            Scale::Linear if value < self.low || value > self.high => Some(clamp(value)),
            Scale::Linear => Some((value / self.step + 0.5).floor() * self.step),
            Scale::Logarithmic => {
                let exponent = value.ln() / self.step.ln();
                let [down, up] = [exponent.floor(), exponent.ceil()].map(|e| self.step.powf(e));
                let is_down = (value - down).abs() < (value - up).abs();
                (!exponent.is_nan()).then(|| clamp(if is_down { down } else { up }))
            }
        }
    }
}

#[derive(Clone)]
struct Bins {
    size: usize,
    cost: Cost,
    pace: Pace,
    grid: Option<Grid>,
    /// In order up to `settled`, and then as they came.
    bins: Vec<Bin>,
    settled: usize,
    added: usize,
    range: (f64, f64),
}

impl Bins {
    fn new(size: usize, cost: Cost, pace: Pace, grid: Option<Grid>) -> Self {
        Self {
            size,
            cost,
            pace,
            grid,
            bins: Vec::new(),
            settled: 0,
            added: 0,
            range: (f64::INFINITY, f64::NEG_INFINITY),
        }
    }

    fn push(&mut self, bin: Bin) {
        self.bins.push(bin);
        self.added += 1;
        let room = match self.pace {
            Pace::EachValue if self.added <= BLOCK => self.size,
            _ => 2 * self.settled + BLOCK,
        };
        if self.bins.len() > room {
            self.settle();
        }
    }

    fn widen(&mut self, (low, high): (f64, f64)) {
        self.range = (self.range.0.min(low), self.range.1.max(high));
    }

    fn settle(&mut self) {
        self.bins.sort_by(|a, b| a.position.total_cmp(&b.position));
        self.bins.dedup_by(|bin, earlier| {
            let is_same = bin.position == earlier.position;
            earlier.weight += if is_same { bin.weight } else { 0.0 };
            is_same
        });
        if self.bins.len() > self.size {
            self.join_cheapest();
        }
        self.settled = self.bins.len();
    }

    /// A bin that was joined to its left neighbour keeps its place, without weight.
    fn join_cheapest(&mut self) {
        let (bins, cost) = (&mut self.bins, self.cost);
        let count = bins.len();
        let mut neighbours: Vec<_> = (0..count).map(|at| (at.wrapping_sub(1), at + 1)).collect();
        let offer = |bins: &[Bin], left: usize, right: usize| {
            let price = cost.of(*bins.get(left)?, *bins.get(right)?);
            Some(Reverse((TotalOrdWrap(price), left, right)))
        };
        let mut offers: BinaryHeap<_> = (1..count).flat_map(|at| offer(bins, at - 1, at)).collect();
        let mut surplus = count - self.size;
        while surplus > 0
            && let Some(best @ Reverse((_, left, right))) = offers.pop()
        {
            let (a, b) = (bins[left], bins[right]);
            if a.weight == 0.0 || b.weight == 0.0 || offer(bins, left, right) != Some(best) {
                continue;
            }
            let weight = a.weight + b.weight;
            let position = (a.position * a.weight + b.position * b.weight) / weight;
            (bins[left], bins[right].weight) = (Bin { position, weight }, 0.0);
            let (before, after) = (neighbours[left].0, neighbours[right].1);
            neighbours[left].1 = after;
            if let Some(next) = neighbours.get_mut(after) {
                next.0 = left;
            }
            offers.extend(
                offer(bins, before, left)
                    .into_iter()
                    .chain(offer(bins, left, after)),
            );
            surplus -= 1;
        }
        bins.retain(|bin| bin.weight > 0.0);
    }
}

impl Sketch for Bins {
    /// A NULL weight counts as zero.
    type Item = Bin;

    fn reader(args: &[Column]) -> impl Fn(usize) -> Bin {
        let (values, weights, known) = (args[0].values(), args[1].values(), args[1].valid_rows());
        move |row| {
            Bin::from((
                values[row],
                if known.get_bit(row) {
                    weights[row]
                } else {
                    0.0
                },
            ))
        }
    }

    fn add(&mut self, Bin { position, weight }: Bin) -> Result<()> {
        let Some(position) = self.grid.map_or(Some(position), |grid| grid.snap(position)) else {
            return Ok(());
        };
        if !position.is_finite() || !weight.is_finite() {
            bail!("a histogram cannot hold the value {position} with the weight {weight}");
        }
        if weight > 0.0 {
            self.widen((position, position));
            self.push(Bin { position, weight });
        }
        Ok(())
    }

    fn merge(&mut self, bytes: &[u8]) -> Result<()> {
        let mut pairs = read_pairs(bytes);
        pairs.next().into_iter().for_each(|range| self.widen(range));
        pairs.for_each(|bin| self.push(bin.into()));
        Ok(())
    }

    /// The range and then the bins, or nothing where there are none.
    fn into_bytes(mut self) -> Vec<u8> {
        self.settle();
        let range = (!self.bins.is_empty()).then_some(self.range);
        let bins = self.bins.iter().map(|bin| (bin.position, bin.weight));
        write_pairs(range.into_iter().chain(bins))
    }
}
