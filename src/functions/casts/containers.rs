//! Changes the type of a column of any form, part by part.

use super::{keeps_column, numbers, text};
use crate::columns::{Bitmap, Column, Layout};
use crate::functions::elementwise::{both, map, test};
use crate::functions::operators::{compare_data, sorted_dicts};
use crate::plan::Comparison;
use crate::types::Type;
use crate::types::conversion::{comparison_type, optional_depth, paired_fields};

/// What happens to a value that the new type does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// An integer keeps its low bits, as in implicit conversions and BITCAST.
    Wrapping,
    /// It is rounded or fails, as in CAST. An Optional or a list around it absorbs the failure.
    Checked,
    /// It fails, and so does all that it is a part of.
    Exact,
}

pub struct Recast {
    /// In the form of the new type. Rows that failed are arbitrary.
    pub column: Column,
    /// The rows that did not fail; `None` is all.
    pub succeeded: Option<Bitmap>,
}

impl Recast {
    fn whole(column: Column) -> Self {
        Self {
            column,
            succeeded: None,
        }
    }

    fn failed(to: &Type, rows: usize) -> Self {
        Self::from_nulls(Column::nulls(to, rows))
    }

    fn from_nulls(column: Column) -> Self {
        let succeeded = column.validity().cloned();
        Self { column, succeeded }
    }

    /// The column with NULL for each failure.
    pub fn or_null(&self) -> Column {
        self.column.masked(self.succeeded.as_ref())
    }
}

/// Converts a column. The caller has checked that the types allow it.
pub fn recast(column: &Column, from: &Type, to: &Type, mode: Mode) -> Recast {
    use Type::*;
    let rows = column.len();
    crate::with_stack(|| match (from, to) {
        _ if rows == 0 => Recast::whole(Column::empty(to)),
        _ if keeps_column(from, to) => Recast::whole(column.clone()),
        (_, Null) | (Null, Optional(_)) => Recast::whole(Column::nulls(to, rows)),
        (Null, _) => Recast::failed(to, rows),
        (Optional(_), _) | (_, Optional(_)) => optional(column, from, to, mode),
        // A key type has Void for items that can equal nothing.
        (_, Void) => Recast::failed(to, rows),
        (Tagged(from, _), Tagged(to, _)) => recast(column, from, to, mode),
        (EmptyList | EmptyDict, _) => Recast::whole(Column::nulls(to, rows).with_validity(None)),
        (List(from) | Stream(from), List(to) | Stream(to)) => list(column, from, to, mode),
        (Dict(a, x), Dict(b, y)) => {
            let entry = |key: &Type, payload: &Type| Type::tuple([key.clone(), payload.clone()]);
            let mut dicts = list(column, &entry(a, x), &entry(b, y), mode);
            if !keeps_column(a, b) {
                dicts.column = sorted_dicts(&dicts.column, b);
            }
            dicts
        }
        (Tuple(_) | Struct(_), _) => record(column, from, to, mode),
        (Variant(from), Variant(to)) => variant(column, from, to, mode),
        _ => data(column, from, to, mode),
    })
}

/// Levels of Optional are matched from the inside, so extra ones are the outermost.
fn optional(column: &Column, from: &Type, to: &Type, mode: Mode) -> Recast {
    let order = optional_depth(from).cmp(&optional_depth(to));
    let (source, present, from) = match from {
        Type::Optional(inner) if order.is_ge() => {
            (column.clone().unwrapped(inner), column.validity(), &**inner)
        }
        _ => (column.clone(), None, from),
    };
    let Type::Optional(item) = to else {
        let mut inner = recast(&source, from, to, mode);
        inner.succeeded = both(inner.succeeded.as_ref(), present);
        return inner;
    };
    let Recast { column, succeeded } = match order.is_gt() {
        true => recast(&source, from, to, mode),
        false => {
            let inner = recast(&source, from, item, mode);
            Recast {
                column: inner.column.just(item),
                ..inner
            }
        }
    };
    let column = column.masked(present);
    if mode != Mode::Exact {
        return Recast::whole(column.masked(succeeded.as_ref()));
    }
    let succeeded = match present {
        Some(present) => succeeded.map(|succeeded| &succeeded | &!present),
        None => succeeded,
    };
    Recast { column, succeeded }
}

fn list(column: &Column, from: &Type, to: &Type, mode: Mode) -> Recast {
    let lists = column.lists();
    let items = recast(lists.items(), from, to, mode);
    let column = lists.with_items(items.column);
    match items.succeeded.filter(|kept| kept.unset_bits() > 0) {
        None => Recast::whole(column),
        Some(kept) if mode == Mode::Exact => {
            let complete = lists
                .ranges()
                .map(|items| kept.null_count_range(items.start, items.len()) == 0);
            Recast {
                column,
                succeeded: Some(complete.collect()),
            }
        }
        Some(kept) => Recast::whole(column.lists().retain(&kept)),
    }
}

fn record(column: &Column, from: &Type, to: &Type, mode: Mode) -> Recast {
    let (mut fields, mut succeeded) = (Vec::new(), None);
    let absent = Column::nulls(&Type::Null, column.len());
    for pair in paired_fields(from, to).unwrap_or_default() {
        let Some((_, to)) = pair.right else { continue };
        let field = match pair.left {
            Some((index, from)) => recast(&column.field(index), from, to, mode),
            None => recast(&absent, &Type::Null, to, mode),
        };
        succeeded = both(succeeded.as_ref(), field.succeeded.as_ref());
        fields.push(field.column);
    }
    Recast {
        column: Column::from_fields(column.len(), fields),
        succeeded,
    }
}

fn variant(column: &Column, from: &Type, to: &Type, mode: Mode) -> Recast {
    let (rows, indexes) = (column.len(), column.field(0));
    let (mut fields, mut new_indexes) = (Vec::new(), Vec::new());
    let mut succeeded = Bitmap::new_zeroed(rows);
    for pair in paired_fields(from, to).unwrap_or_default() {
        new_indexes.extend(
            pair.left
                .map(|_| pair.right.map_or(0, |(index, _)| index as u32)),
        );
        let Some((_, to)) = pair.right else { continue };
        let Some((index, from)) = pair.left else {
            fields.push(Column::nulls(to, rows));
            continue;
        };
        let chosen = test(indexes.values(), |chosen: u32| chosen as usize == index);
        let alternative = recast(&column.field(index + 1), from, to, mode);
        succeeded = &succeeded
            | &alternative
                .succeeded
                .map_or_else(|| chosen.clone(), |fit| &fit & &chosen);
        fields.push(alternative.column.masked(Some(&chosen)));
    }
    let renumber = |index: u32| new_indexes.get(index as usize).copied().unwrap_or(0);
    fields.insert(0, map(&indexes, renumber));
    Recast {
        column: Column::from_fields(rows, fields),
        succeeded: Some(succeeded),
    }
}

fn data(column: &Column, from: &Type, to: &Type, mode: Mode) -> Recast {
    if Layout::of(from) == Layout::Bytes || Layout::of(to) == Layout::Bytes {
        return Recast::from_nulls(text::recast(column, from, to));
    }
    let result = numbers::recast(column, from, to, mode);
    let may_round = mode == Mode::Exact
        && !(from.is_integer() && to.is_integer())
        && comparison_type(from, to).is_some_and(|common| common != *to);
    if !may_round {
        return Recast::from_nulls(result);
    }
    let unchanged = compare_data(Comparison::Equal, (column, from), (&result, to));
    Recast::from_nulls(result.masked(Some(&unchanged)))
}
