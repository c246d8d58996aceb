//! Which types can be compared, and in what type their values meet.

use std::sync::Arc;

use super::{common_type, count_range, decimal_digits, merge_fields, paired_fields};
use crate::types::Type;
use crate::types::calendar::{Kind, Temporal};
use crate::types::decimal::MAX_PRECISION;

/// What a comparison asks about two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equality,
    Order,
    /// IS DISTINCT FROM, for which NULL and NaN are values like any other.
    Identity,
}

/// The type in which values of two data types compare by value, if they compare at all.
pub fn comparison_type(left: &Type, right: &Type) -> Option<Type> {
    use Type::*;
    match (left, right) {
        (Json | JsonDocument | Yson, _) | (_, Json | JsonDocument | Yson) => None,
        _ if !left.is_data() || !right.is_data() => None,
        (Decimal { .. }, _) | (_, Decimal { .. }) => common_decimal(left, right),
        _ if left.is_integer() && right.is_integer() => {
            let (a, b) = (count_range(left)?, count_range(right)?);
            let (low, high) = (*a.start().min(b.start()), *a.end().max(b.end()));
            let holds_both = |ty: &&Type| {
                count_range(ty).is_some_and(|range| range.contains(&low) && range.contains(&high))
            };
            let integer = [left, right, &Int16, &Int32, &Int64]
                .into_iter()
                .find(holds_both);
            integer.cloned().or_else(|| common_decimal(left, right))
        }
        _ => {
            let common = common_type(left, right)?;
            Some(match Temporal::of(&common) {
                Some(time) if common.is_zoned() => time.with_kind(Kind::Utc).to_type(),
                _ => common,
            })
        }
    }
}

/// Keeps every fraction digit. A value too large for what is left becomes an infinity.
fn common_decimal(left: &Type, right: &Type) -> Option<Type> {
    let digits = |ty: &Type| match ty.is_integer() {
        true => Some((count_range(ty)?.end().ilog10() as u8 + 1, 0)),
        false => decimal_digits(ty),
    };
    let (a, b) = (digits(left)?, digits(right)?);
    let scale = a.1.max(b.1);
    let precision = (a.0.max(b.0) + scale).min(MAX_PRECISION);
    Some(Type::Decimal { precision, scale })
}

/// The type of a comparison, Bool or Bool?, or `None` where the two cannot be compared.
pub fn comparison_result(left: &Type, right: &Type, relation: Relation) -> Option<Type> {
    let optional = may_be_unknown(left, right, relation)? && relation != Relation::Identity;
    Some(if optional {
        Type::Bool.optional()
    } else {
        Type::Bool
    })
}

fn may_be_unknown(left: &Type, right: &Type, relation: Relation) -> Option<bool> {
    use Type::*;
    let inner = |left, right| may_be_unknown(left, right, relation);
    let fields = |left, right, unmatched: bool| {
        let pairs = paired_fields(left, right)?;
        pairs
            .iter()
            .try_fold(false, |unknown, pair| match pair.types() {
                (Some(left), Some(right)) => Some(unknown | inner(left, right)?),
                _ => Some(unknown | unmatched),
            })
    };
    match (left, right) {
        (Null, _) | (_, Null) => Some(true),
        (Optional(_), _) | (_, Optional(_)) => {
            inner(left.required(), right.required()).and(Some(true))
        }
        (Struct(_) | Dict(..) | EmptyDict, _) if relation == Relation::Order => None,
        (Void, Void) | (EmptyList, EmptyList) | (EmptyDict, EmptyDict) => Some(false),
        (EmptyList, full @ List(_))
        | (full @ List(_), EmptyList)
        | (EmptyDict, full @ Dict(..))
        | (full @ Dict(..), EmptyDict) => inner(full, full),
        (List(a), List(b)) => inner(a, b),
        (Dict(a, x), Dict(b, y)) => inner(a, b).and(inner(x, y)),
        (Tagged(a, tag), Tagged(b, other)) if tag == other => inner(a, b),
        (Tuple(_) | Struct(_), _) => fields(left, right, true),
        (Variant(a), Variant(b)) => fields(a, b, false),
        _ => comparison_type(left, right).and(Some(false)),
    }
}

/// A type without Optional that holds every value for which two comparable types can be equal.
/// There is none where they never are.
pub fn key_type(left: &Type, right: &Type) -> Option<Type> {
    use Type::*;
    // Where items never match, only empty containers do, and any type serves for the items.
    let item = |a, b| key_type(a, b).unwrap_or(Void);
    Some(match (left, right) {
        (Null, _) | (_, Null) => return None,
        (Optional(_), _) | (_, Optional(_)) => key_type(left.required(), right.required())?,
        (Void, _) => Void,
        (EmptyList, _) | (_, EmptyList) => Type::list(Void),
        (EmptyDict, _) | (_, EmptyDict) => Type::dict(Void, Void),
        (List(a), List(b)) => Type::list(item(a, b)),
        (Dict(a, x), Dict(b, y)) => Type::dict(item(a, b), item(x, y)),
        (Tagged(a, tag), Tagged(b, _)) => Tagged(Arc::new(key_type(a, b)?), tag.clone()),
        (Tuple(_) | Struct(_), _) => merge_fields(left, right, |a, b| key_type(a?, b?))?,
        (Variant(a), Variant(b)) => {
            let alternative = |a: Option<&Type>, b: Option<&Type>| key_type(a.or(b)?, b.or(a)?);
            Variant(Arc::new(merge_fields(a, b, alternative)?))
        }
        // Only values that both hold can be equal, and these hash faster than 128 bits do.
        (Uint64, other) | (other, Uint64) if other.is_signed() => Int64,
        _ => comparison_type(left, right)?,
    })
}
