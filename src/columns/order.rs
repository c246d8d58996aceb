//! A total order over values of any form.

use polars_row::{RowEncodingOptions, RowsEncoded, convert_columns};

use super::{Column, Layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Ascending,
    Descending,
}

/// Encodes each row so that comparing the bytes (`.iter()`, `.into_array()`) sorts the rows.
///
/// NULL is lowest at every depth, NaN is highest and equals itself, and -0 equals 0.
pub fn sort_keys(rows: usize, keys: &[(&Column, Direction)]) -> RowsEncoded {
    let arrays: Vec<_> = keys
        .iter()
        .map(|(key, _)| nulls_pushed_down(key).0)
        .collect();
    let options = keys.iter().map(|(_, direction)| {
        let descending = *direction == Direction::Descending;
        RowEncodingOptions::new_sorted(descending, descending)
    });
    let options: Vec<_> = options.collect();
    convert_columns(rows, &arrays, &options, &vec![None; keys.len()])
}

/// Cuts pairs into dictionaries, each in the order of its keys. If one has a key twice, it fails
/// with the position of the second pair.
pub fn sorted_dicts(lengths: Vec<usize>, entries: Column) -> Result<Column, usize> {
    let order = sort_keys(entries.len(), &[(&entries.field(0), Direction::Ascending)]).into_array();
    let key = |entry: &u32| order.value(*entry as usize);
    let mut sorted: Vec<u32> = (0..entries.len() as u32).collect();
    let lists = Column::from_lists(lengths, entries).lists();
    for range in lists.ranges() {
        let dict = &mut sorted[range];
        dict.sort_by_key(key);
        if let Some(pair) = dict.windows(2).find(|pair| key(&pair[0]) == key(&pair[1])) {
            return Err(pair[1] as usize);
        }
    }
    Ok(lists.with_items(lists.items().take(&sorted)))
}

/// The encoder also writes the fields under a NULL record, so those must be NULL as well.
fn nulls_pushed_down(column: &Column) -> Column {
    let cleared = match column.layout() {
        Layout::Fields(_) => {
            let clear = |field: &Column| nulls_pushed_down(&field.masked(column.validity()));
            Column::from_fields(column.len(), column.fields().iter().map(clear).collect())
        }
        Layout::List(_) => {
            let lists = column.lists();
            lists.with_items(nulls_pushed_down(lists.items()))
        }
        _ => return column.clone(),
    };
    cleared.masked(column.validity())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::columns::Bitmap;

    #[test]
    fn what_lies_under_a_null_does_not_count() {
        let records = Column::from_fields(2, vec![Column::from_vec(vec![1_i32, 2])]);
        let nulls = records.with_validity(Some(Bitmap::new_zeroed(2)));
        for column in [Column::from_lists([1, 1], nulls.clone()), nulls] {
            let keys = sort_keys(2, &[(&column, Direction::Ascending)]).into_array();
            assert_eq!(keys.value(0), keys.value(1));
        }
    }
}
