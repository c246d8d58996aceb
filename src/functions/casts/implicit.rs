//! Decides whether a value converts implicitly, by its type and, for a literal, by what it holds.

use super::is_valid_text;
use crate::types::conversion::{data_converts, optional_depth, paired_fields};
use crate::types::text::integer_range;
use crate::types::{Type, Value};

pub(super) fn converts(from: &Type, to: &Type, literal: Option<&Value>) -> bool {
    use Type::*;
    let field = |index: usize| literal.map(|value| field_of(value, index));
    // Every item of a literal is tried, so an empty one converts whatever its type.
    let all_items = |test: &dyn Fn(Option<&Value>) -> bool| {
        let items = literal
            .filter(|value| **value != Value::Null)
            .map(Value::items);
        test(None) || items.is_some_and(|items| items.iter().all(|item| test(Some(item))))
    };
    match (from, to) {
        _ if from == to => true,
        (Null, _) => to.is_optional(),
        (_, Optional(inner)) if optional_depth(from) < optional_depth(to) => {
            converts(from, inner, literal)
        }
        (Optional(from), Optional(to)) if from.is_nullable() => converts(from, to, field(0)),
        (Optional(from), Optional(to)) => converts(from, to, literal),
        (EmptyList, List(_) | Stream(_)) | (EmptyDict, Dict(..)) => true,
        (List(from), List(to) | Stream(to)) | (Stream(from), Stream(to)) => {
            all_items(&|item| converts(from, to, item))
        }
        (Dict(a, x), Dict(b, y)) => all_items(&|entry| {
            let part = |index| entry.map(|entry| field_of(entry, index));
            converts(a, b, part(0)) && converts(x, y, part(1))
        }),
        (Tagged(from, tag), Tagged(to, other)) => tag == other && converts(from, to, literal),
        (Tuple(_) | Struct(_), _) => paired_fields(from, to).is_some_and(|pairs| {
            pairs.iter().all(|pair| match (pair.left, pair.right) {
                (Some((index, from)), Some((_, to))) => converts(from, to, field(index)),
                (None, Some((_, added))) => added.is_nullable(),
                (_, None) => matches!(from, Struct(_)),
            })
        }),
        (Variant(from), Variant(to)) => paired_fields(from, to).is_some_and(|pairs| {
            let chosen = field(0).and_then(Value::as_int);
            pairs.iter().all(|pair| match (pair.left, pair.right) {
                (Some((index, from)), Some((_, to))) => converts(
                    from,
                    to,
                    field(index + 1).filter(|_| chosen == Some(index as i128)),
                ),
                (_, right) => right.is_some(),
            })
        }),
        _ => data_converts(from, to) || literal.is_some_and(|value| literal_fits(from, to, value)),
    }
}

fn field_of(record: &Value, index: usize) -> &Value {
    record.items().get(index).unwrap_or(&Value::Null)
}

/// A NULL among literals fits wherever one of its kind could.
fn literal_fits(from: &Type, to: &Type, value: &Value) -> bool {
    if let (true, Some(range)) = (from.is_integer(), integer_range(to)) {
        return value.as_int().is_none_or(|number| range.contains(&number));
    }
    from.is_text()
        && matches!(to, Type::Utf8 | Type::Json | Type::Yson)
        && value
            .as_bytes()
            .is_none_or(|bytes| is_valid_text(to, bytes))
}
