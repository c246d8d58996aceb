//! ORDER BY, through Polars' sort and top-k.

use polars::prelude as pl;

use super::execute::positions;
use super::flow::Flow;
use super::frames::column_name;
use crate::Result;
use crate::columns::{Direction, Layout, sort_keys};
use crate::plan::{SortKey, Variable};
use crate::types::Type;

pub fn run(
    input: Flow,
    columns: &[Variable],
    keys: &[SortKey],
    limit: Option<u64>,
) -> Result<Flow> {
    let output = input.types.clone();
    let (input, places) = with_flat_keys(
        input,
        positions(columns, keys.iter().map(|key| &key.column)),
    );
    let descending: Vec<_> = keys
        .iter()
        .map(|key| key.direction == Direction::Descending)
        .collect();
    let options = pl::SortMultipleOptions::new()
        .with_order_descending_multi(descending.clone())
        .with_nulls_last_multi(descending)
        .with_maintain_order(true);
    let by: Vec<_> = places
        .iter()
        .map(|&at| pl::col(column_name("c", at)))
        .collect();
    let mut sorted = input.into_polars("c").sort_by_exprs(by, options);
    if let Some(rows) = limit.and_then(|rows| u32::try_from(rows).ok()) {
        sorted = sorted.limit(rows);
    }
    // A sort holds all its rows anyway, and few rows then go on without Polars.
    let mut flow = Flow::from_batches(Flow::from_polars(sorted, output.clone()).collect()?, output);
    flow.sorted = true;
    Ok(flow)
}

/// Appends each nested key as bytes that compare as it does, since Polars' own rules for nested
/// values are not YQL's. Returns where the keys to use are.
pub fn with_flat_keys(mut flow: Flow, mut keys: Vec<usize>) -> (Flow, Vec<usize>) {
    for key in &mut keys {
        if let Layout::List(_) | Layout::Fields(_) = Layout::of(&flow.types[*key]) {
            let nested = std::mem::replace(key, flow.types.len());
            let types = [&flow.types[..], &[Type::String.optional()]].concat();
            flow = flow.then(types, move |mut batch| {
                let key = &batch.columns[nested];
                let bytes = sort_keys(batch.rows, &[(key, Direction::Ascending)]).into_binview();
                batch
                    .columns
                    .push(crate::columns::Column::from_bytes(bytes).masked(key.validity()));
                Ok(batch)
            });
        }
    }
    (flow, keys)
}
