//! Runs approximate aggregates, whose state is a small summary of a group, held as bytes.

use datasketches::hll::{HllSketch, HllType, HllUnion};

use super::{map_present, settled, size_argument};
use crate::columns::{BytesBuilder, Column, Direction, sort_keys};
use crate::functions::operators::grouping_key;
use crate::functions::rows::{per_row, push_bytes};
use crate::functions::{Aggregates, Call};
use crate::plan::{Accumulator, Aggregation, Expr, Groups, Kernel, Lambdas};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

/// The summary of one group.
pub trait Sketch: Clone + Send + Sync + 'static {
    type Item;

    /// Reads what [`add`](Self::add) takes from a row of the arguments.
    fn reader(args: &[Column]) -> impl Fn(usize) -> Self::Item;
    fn add(&mut self, item: Self::Item) -> Result<()>;
    /// Merges in what [`into_bytes`](Self::into_bytes) gave.
    fn merge(&mut self, bytes: &[u8]) -> Result<()>;
    fn into_bytes(self) -> Vec<u8>;
}

/// Summarises the rows whose first argument is not NULL, giving `finish` the bytes.
/// `settings` states how `blank` was set up.
pub fn summarise(
    name: &'static str,
    args: Vec<Expr>,
    (blank, settings): (impl Sketch, impl std::hash::Hash),
    aggregates: &mut Aggregates,
    finish: impl FnOnce(&Expr) -> Result<Expr>,
) -> Result<Expr> {
    let value = args[0].clone();
    if *value.ty() == Type::Null {
        return Ok(value);
    }
    let start = move || {
        let (blank, sketches) = (blank.clone(), Vec::new());
        Box::new(Sketching { blank, sketches }) as _
    };
    let state = Aggregation::new(name, args, Type::String.optional(), settings, start);
    let state = settled(aggregates.state(state), &value, aggregates.size);
    map_present(&state, finish)
}

/// Reads what [`f64::to_le_bytes`] wrote, two numbers at a time.
pub fn read_pairs(bytes: &[u8]) -> impl Iterator<Item = (f64, f64)> {
    let pairs = bytes.as_chunks::<8>().0.as_chunks::<2>().0.iter();
    pairs.map(|[a, b]| (f64::from_le_bytes(*a), f64::from_le_bytes(*b)))
}

pub fn write_pairs(pairs: impl IntoIterator<Item = (f64, f64)>) -> Vec<u8> {
    let numbers = pairs.into_iter().flat_map(<[f64; 2]>::from);
    numbers.flat_map(f64::to_le_bytes).collect()
}

struct Sketching<S> {
    blank: S,
    sketches: Vec<Option<S>>,
}

impl<S: Sketch> Sketching<S> {
    fn update(
        &mut self,
        groups: Groups<'_>,
        column: &Column,
        update: impl Fn(&mut S, usize) -> Result<()>,
    ) -> Result<()> {
        self.sketches.resize(groups.count, None);
        column.valid_rows().true_idx_iter().try_for_each(|row| {
            let sketch = &mut self.sketches[groups.ids[row] as usize];
            update(sketch.get_or_insert_with(|| self.blank.clone()), row)
        })
    }
}

impl<S: Sketch> Accumulator for Sketching<S> {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], _: &dyn Lambdas) -> Result<()> {
        let item = S::reader(args);
        self.update(groups, &args[0], |sketch, row| sketch.add(item(row)))
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, _: &dyn Lambdas) -> Result<()> {
        let bytes = states.bytes();
        self.update(groups, states, |sketch, row| sketch.merge(bytes.value(row)))
    }

    fn finish(mut self: Box<Self>, count: usize, _: &dyn Lambdas) -> Result<Column> {
        self.sketches.resize(count, None);
        let validity = self.sketches.iter().map(Option::is_some).collect();
        let mut states = BytesBuilder::with_capacity(count);
        for sketch in self.sketches {
            push_bytes(&mut states, &sketch.map(S::into_bytes).unwrap_or_default())?;
        }
        Ok(Column::from_bytes(states.freeze()).with_validity(Some(validity)))
    }
}

pub fn estimate_distinct(call: &mut Call<'_>, aggregates: &mut Aggregates) -> Result<Expr> {
    let precision = size_argument(call, 1)?.unwrap_or(14);
    if !(4..=18).contains(&precision) {
        bail!("the precision must be from 4 to 18, but is {precision}");
    }
    let blank = HllUnion::new(precision as u8).map_err(Diagnostic::bug)?;
    let value = call.value(0)?;
    // Values that cannot be compared, such as Json, are told apart by their bytes.
    let args = vec![grouping_key(&value).unwrap_or(value)];
    summarise("HLL", args, (blank, precision), aggregates, |state| {
        let kernel = Kernel::new("HyperLogLog::GetResult", [state.clone()], Type::Uint64);
        Ok(kernel.run_lambdas(|input| {
            per_row!(input, (state: &[u8]) -> u64 {
                HllSketch::deserialize(state).map_or(0, |sketch| sketch.estimate().round() as u64)
            })
        }))
    })
}

impl Sketch for HllUnion {
    /// A hash of the value.
    type Item = u64;

    fn reader(args: &[Column]) -> impl Fn(usize) -> u64 {
        let keys = sort_keys(args[0].len(), &[(&args[0], Direction::Ascending)]).into_array();
        move |row| xxhash_rust::xxh3::xxh3_64(keys.value(row))
    }

    fn add(&mut self, hash: u64) -> Result<()> {
        self.update_value(hash);
        Ok(())
    }

    fn merge(&mut self, bytes: &[u8]) -> Result<()> {
        self.update(&HllSketch::deserialize(bytes).map_err(Diagnostic::bug)?);
        Ok(())
    }

    fn into_bytes(self) -> Vec<u8> {
        self.serialize(HllType::Hll8)
    }
}
