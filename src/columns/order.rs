//! A total order over values of any form.

use polars_row::{RowEncodingOptions, RowsEncoded, convert_columns};

use super::Column;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Ascending,
    Descending,
}

/// Encodes each row so that comparing the bytes (`.get(row)`, `.iter()`) sorts the rows.
///
/// NULL is lowest at every depth, NaN is highest and equals itself, and -0 equals 0.
pub fn sort_keys(rows: usize, keys: &[(&Column, Direction)]) -> RowsEncoded {
    let arrays: Vec<_> = keys.iter().map(|(key, _)| key.0.clone()).collect();
    let options = keys.iter().map(|(_, direction)| {
        let descending = *direction == Direction::Descending;
        RowEncodingOptions::new_sorted(descending, descending)
    });
    let options: Vec<_> = options.collect();
    convert_columns(rows, &arrays, &options, &vec![None; keys.len()])
}
