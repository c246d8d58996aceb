//! A finished histogram as a YQL struct, and the `Histogram` module's functions of one.

use std::fmt::Write;

use polars_arrow::array::{Array, StructArray};

use crate::columns::{Column, downcast};
use crate::functions::rows::{Argument, List, Output, numbers};
use crate::functions::{Function, builtins};
use crate::types::{Member, Type};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Draws a histogram as text, with bars of up to `width` characters (25 unless given).
    "Histogram::Print"(histogram: Histogram, width: Option<u8>) -> Vec<u8> {
        histogram.drawn(width.unwrap_or(25)).into_bytes()
    }
    example "StartsWith(Histogram::Print(HISTOGRAM(x), 2), 'Kind: AdaptiveWard Bins: 1') FROM (SELECT 1 AS x)" => "true";

    /// Scales the frequencies so that they add up to `area` (100 unless given).
    "Histogram::Normalize"(histogram: Histogram, area: Option<f64>) -> Histogram {
        histogram.normalized(area.unwrap_or(100.0))
    }
    example "Histogram::Normalize(HISTOGRAM(x), 8).WeightsSum FROM (VALUES (1), (3)) AS t(x)" => "8";

    /// Adds to each bin's frequency those of the bins before it.
    "Histogram::ToCumulativeDistributionFunction"(histogram: Histogram) -> Histogram {
        histogram.cumulative()
    }
    example "Histogram::ToCumulativeDistributionFunction(HISTOGRAM(x)).Bins[1].Frequency FROM (VALUES (1), (3)) AS t(x)" => "2";

    /// Estimates the weight of the values below a bound.
    "Histogram::GetSumBelowBound"(histogram: Histogram, bound: f64) -> f64 {
        histogram.weight_below(bound)
    }
    example "Histogram::GetSumBelowBound(HISTOGRAM(x), 2.5) FROM (VALUES (1), (3)) AS t(x)" => "1.25";

    /// Estimates the weight of the values above a bound.
    "Histogram::GetSumAboveBound"(histogram: Histogram, bound: f64) -> f64 {
        histogram.weight_above(bound)
    }
    example "Histogram::GetSumAboveBound(HISTOGRAM(x), 2.5) FROM (VALUES (1), (3)) AS t(x)" => "0.75";

    /// Estimates the weight of the values between two bounds.
    "Histogram::GetSumInRange"(histogram: Histogram, low: f64, high: f64) -> f64 {
        if low > high { 0.0 } else { histogram.weight_below(high) - histogram.weight_below(low) }
    }
    example "Histogram::GetSumInRange(HISTOGRAM(x), 2, 9) FROM (VALUES (1), (3)) AS t(x)" => "1";

    /// Estimates the bound below which the values have this weight.
    "Histogram::CalcUpperBound"(histogram: Histogram, weight: f64) -> Result<f64> {
        histogram.bound_over(weight)
    }
    example "Histogram::CalcUpperBound(HISTOGRAM(x), 1.25) FROM (VALUES (1), (3)) AS t(x)" => "2.5";

    /// Estimates the bound above which the values have this weight.
    "Histogram::CalcLowerBound"(histogram: Histogram, weight: f64) -> Result<f64> {
        histogram.mirrored().bound_over(weight).map(|bound| 0.0 - bound)
    }
    example "Histogram::CalcLowerBound(HISTOGRAM(x), 0.75) FROM (VALUES (1), (3)) AS t(x)" => "2.5";

    /// Like `Histogram::CalcUpperBound`, for at least the weight of the first bin.
    "Histogram::CalcUpperBoundSafe"(histogram: Histogram, weight: f64) -> Result<f64> {
        histogram.bound_past_first(weight)
    }
    example "Histogram::CalcUpperBoundSafe(HISTOGRAM(x), 0) FROM (VALUES (1), (3)) AS t(x)" => "2";

    /// Like `Histogram::CalcLowerBound`, for at least the weight of the last bin.
    "Histogram::CalcLowerBoundSafe"(histogram: Histogram, weight: f64) -> Result<f64> {
        histogram.mirrored().bound_past_first(weight).map(|bound| 0.0 - bound)
    }
    example "Histogram::CalcLowerBoundSafe(HISTOGRAM(x), 0) FROM (VALUES (1), (3)) AS t(x)" => "2";
};

#[derive(Clone, Copy)]
pub struct Bin {
    pub position: f64,
    pub weight: f64,
}

impl From<(f64, f64)> for Bin {
    fn from((position, weight): (f64, f64)) -> Self {
        Self { position, weight }
    }
}

#[derive(Default)]
pub struct Histogram {
    kind: Vec<u8>,
    min: f64,
    max: f64,
    bins: Vec<Bin>,
}

impl Histogram {
    pub fn new(kind: Vec<u8>, (min, max): (f64, f64), bins: Vec<Bin>) -> Self {
        Self {
            kind,
            min,
            max,
            bins,
        }
    }

    fn total(&self) -> f64 {
        self.bins.iter().fold(0.0, |total, bin| total + bin.weight)
    }

    pub fn normalized(mut self, area: f64) -> Self {
        let total = self.total();
        for bin in &mut self.bins {
            bin.weight = area * bin.weight / total;
        }
        self
    }

    pub fn cumulative(mut self) -> Self {
        self.kind.extend_from_slice(b"Cdf");
        for index in 1..self.bins.len() {
            self.bins[index].weight += self.bins[index - 1].weight;
        }
        self
    }

    /// The histogram of the negated values.
    fn mirrored(mut self) -> Self {
        self.bins.reverse();
        self.bins.iter_mut().for_each(|bin| bin.position *= -1.0);
        Self::new(self.kind, (-self.max, -self.min), self.bins)
    }

    /// The stretches between neighbouring bins, each as its ends and the weight below those.
    /// Half of a bin's weight is spread evenly to either side of it.
    fn stretches(&self) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
        let ends = self.bins.iter().copied().chain([(self.max, 0.0).into()]);
        ends.scan((Bin::from((self.min, 0.0)), 0.0), |(left, below), right| {
            let weights = [*below, *below + (left.weight + right.weight) / 2.0];
            let positions = [left.position, right.position];
            (*left, *below) = (right, weights[1]);
            Some((positions, weights))
        })
    }

    fn weight_below(&self, bound: f64) -> f64 {
        match self.stretches().find(|([_, end], _)| bound <= *end) {
            _ if bound < self.min => 0.0,
            Some((positions, weights)) => interpolate(bound, positions, weights),
            None => self.total(),
        }
    }

    fn weight_above(self, bound: f64) -> f64 {
        self.mirrored().weight_below(-bound)
    }

    fn bound_over(&self, weight: f64) -> Result<f64> {
        if weight < 0.0 || weight.is_nan() {
            bail!("the weight must not be negative, but is {weight}");
        }
        let stretch = self.stretches().find(|(_, [_, end])| weight <= *end);
        Ok(stretch.map_or(self.max, |(positions, weights)| {
            interpolate(weight, weights, positions)
        }))
    }

    fn bound_past_first(&self, weight: f64) -> Result<f64> {
        self.bound_over(
            self.bins
                .first()
                .map_or(weight, |bin| bin.weight.max(weight)),
        )
    }

    fn drawn(&self, width: u8) -> String {
        let (kind, count) = (String::from_utf8_lossy(&self.kind), self.bins.len());
        let (total, min, max) = (self.total(), self.min, self.max);
        let mut text = format!(
            "Kind: {kind} Bins: {count} WeightsSum: {total:.3} Min: {min:.3} Max: {max:.3}"
        );
        let digits = |part: fn(&Bin) -> f64| {
            let lengths = self
                .bins
                .iter()
                .map(|bin| format!("{:.3}", part(bin)).len());
            lengths.max().unwrap_or(0)
        };
        let (left, right) = (digits(|bin| bin.position), digits(|bin| bin.weight));
        let heaviest = self.bins.iter().fold(0.0, |most, bin| bin.weight.max(most));
        let width = if heaviest > 0.0 { width } else { 0 };
        for Bin { position, weight } in &self.bins {
            let filled = (f64::from(width) * weight / heaviest) as u8;
            let bar: String = (0..width)
                .map(|at| if at < filled { '█' } else { '░' })
                .collect();
            write!(text, "\n{bar} P: {position:left$.3} F: {weight:right$.3}").ok();
        }
        text
    }
}

fn interpolate(at: f64, from: [f64; 2], to: [f64; 2]) -> f64 {
    if from[0] == from[1] {
        return to[1];
    }
    to[0] + (to[1] - to[0]) * (at - from[0]) / (from[1] - from[0])
}

fn fields(array: &dyn Array) -> &[Box<dyn Array>] {
    downcast::<StructArray>(array).values()
}

impl<'a> Argument<'a> for Bin {
    type Reader = [&'a [f64]; 2];

    fn ty() -> Type {
        Type::structure(["Frequency", "Position"].map(|name| Member::new(name, Type::Double)))
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        [0, 1].map(|index| numbers(&*fields(array)[index]))
    }

    fn read([weights, positions]: &Self::Reader, row: usize) -> Self {
        (positions[row], weights[row]).into()
    }
}

type ReaderOf<'a, T> = <T as Argument<'a>>::Reader;

impl<'a> Argument<'a> for Histogram {
    type Reader = (
        ReaderOf<'a, List<Bin>>,
        ReaderOf<'a, &'a [u8]>,
        [&'a [f64]; 2],
    );

    fn ty() -> Type {
        let numbers = ["Max", "Min", "WeightsSum"].map(|name| Member::new(name, Type::Double));
        let bins = Member::new("Bins", Type::list(Bin::ty()));
        Type::structure(
            [bins, Member::new("Kind", Type::String)]
                .into_iter()
                .chain(numbers),
        )
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        let field = |index: usize| &*fields(array)[index];
        let range = [numbers(field(3)), numbers(field(2))];
        (List::<Bin>::reader(field(0)), downcast(field(1)), range)
    }

    fn read((bins, kinds, [min, max]): &Self::Reader, row: usize) -> Self {
        let bins = List::<Bin>::read(bins, row).0;
        Self::new(kinds.value(row).into(), (min[row], max[row]), bins)
    }
}

impl Output for Histogram {
    type Builder = Vec<Self>;

    fn ty() -> Type {
        <Self as Argument>::ty()
    }

    fn builder(rows: usize) -> Self::Builder {
        Vec::with_capacity(rows)
    }

    fn push(self, builder: &mut Self::Builder) -> Result<()> {
        builder.push(self);
        Ok(())
    }

    fn push_filler(builder: &mut Self::Builder) {
        builder.push(Self::default());
    }

    fn finish(rows: Self::Builder) -> Column {
        let bins = || rows.iter().flat_map(|row| &row.bins);
        let weights = Column::from_vec(bins().map(|bin| bin.weight).collect());
        let positions = Column::from_vec(bins().map(|bin| bin.position).collect());
        let bins = Column::from_fields(weights.len(), vec![weights, positions]);
        let kinds: Vec<_> = rows.iter().map(|row| &row.kind).collect();
        let number = |part: fn(&Self) -> f64| Column::from_vec(rows.iter().map(part).collect());
        let fields = vec![
            Column::from_lists(rows.iter().map(|row| row.bins.len()), bins),
            Column::from_bytes(crate::columns::Bytes::from_slice_values(kinds)),
            number(|row| row.max),
            number(|row| row.min),
            number(Self::total),
        ];
        Column::from_fields(rows.len(), fields)
    }
}
