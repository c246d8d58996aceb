//! ORDER BY.

use std::ops::ControlFlow;

use super::Sorter;
use super::execute::positions;
use super::flow::Flow;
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
    let (types, mut rows) = (input.types.clone(), 0);
    let places = positions(columns, keys.iter().map(|key| &key.column));
    let keys = places.into_iter().zip(keys.iter().map(|key| key.direction));
    let mut sorter = Sorter::new(types.clone(), keys.collect(), None);
    let input = input.then(types.clone(), |batch| Ok(batch.unpinned()));
    input.drain(|batch| {
        rows += batch.rows as u64;
        sorter.push(batch).map(ControlFlow::Continue)
    })?;
    let rows = limit.map_or(rows, |limit| limit.min(rows));
    let mut flow = Flow::from_tasks(sorter.finish(rows as usize)?, rows, types);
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
