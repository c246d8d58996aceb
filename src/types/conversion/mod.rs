//! Which types convert to which implicitly, and the type that two others have in common.

mod cast;
mod compare;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use cast::{Cast, cast_between, count_range};
pub use compare::{Relation, comparison_result, comparison_type, key_type};

use super::calendar::{Kind, Temporal};
use super::decimal::MAX_PRECISION;
use super::{Member, Type};

/// Each number converts implicitly to those after it.
const LADDER: [Type; 10] = {
    use Type::*;
    [
        Uint8, Int8, Uint16, Int16, Uint32, Int32, Uint64, Int64, Float, Double,
    ]
};

fn rung(ty: &Type) -> Option<usize> {
    LADDER.iter().position(|number| number == ty)
}

/// The type that IF, a list literal or UNION ALL gives to values of two types.
pub fn common_type(left: &Type, right: &Type) -> Option<Type> {
    use Type::*;
    if left == right {
        return Some(left.clone());
    }
    let or_null =
        |a: Option<&Type>, b: Option<&Type>| common_type(a.unwrap_or(&Null), b.unwrap_or(&Null));
    Some(match (left, right) {
        (Null, other) | (other, Null) => other.clone().or_null(),
        (Optional(_), _) | (_, Optional(_)) => {
            common_type(left.required(), right.required())?.optional()
        }
        (EmptyList, full @ List(_)) | (full @ List(_), EmptyList) => full.clone(),
        (EmptyDict, full @ Dict(..)) | (full @ Dict(..), EmptyDict) => full.clone(),
        (List(a), List(b)) => Type::list(common_type(a, b)?),
        (Stream(a), Stream(b)) => Stream(Arc::new(common_type(a, b)?)),
        (Dict(a, x), Dict(b, y)) => Type::dict(common_type(a, b)?, common_type(x, y)?),
        (Tagged(a, tag), Tagged(b, other)) if tag == other => {
            Tagged(Arc::new(common_type(a, b)?), tag.clone())
        }
        (Tuple(_) | Struct(_), _) => merge_fields(left, right, or_null)?,
        (Variant(a), Variant(b)) => Variant(Arc::new(merge_fields(a, b, |a, b| {
            common_type(a.or(b)?, b.or(a)?)
        })?)),
        _ => common_data_type(left, right)?,
    })
}

fn common_data_type(left: &Type, right: &Type) -> Option<Type> {
    if let (Some(a), Some(b)) = (rung(left), rung(right)) {
        return Some(LADDER[a.max(b)].clone());
    }
    if let (Some(a), Some(b)) = (Temporal::of(left), Temporal::of(right)) {
        let kind = if b.kind == Kind::Zoned {
            b.kind
        } else {
            a.kind
        };
        let (unit, width) = (a.unit.max(b.unit), a.width.max(b.width));
        let common = Temporal { kind, unit, width };
        return (a.is_interval() == b.is_interval()).then(|| common.to_type());
    }
    if let (Some(a), Some(b)) = (decimal_digits(left), decimal_digits(right)) {
        let whole = a.0.max(b.0);
        let scale = a.1.max(b.1).min(MAX_PRECISION.saturating_sub(whole));
        let precision = whole + scale;
        return Some(Type::Decimal { precision, scale });
    }
    let holds_both = |ty: &Type| data_converts(left, ty) && data_converts(right, ty);
    let candidates = [left.clone(), right.clone(), Type::Utf8, Type::String];
    candidates.into_iter().find(holds_both)
}

/// Whether every value of one data type converts implicitly to another.
pub fn data_converts(from: &Type, to: &Type) -> bool {
    use Type::*;
    if let (Some(from), Some(to)) = (rung(from), rung(to)) {
        return from <= to;
    }
    if let (Some(from), Some(to)) = (Temporal::of(from), Temporal::of(to)) {
        let kind_fits = from.kind == to.kind || (from.kind, to.kind) == (Kind::Utc, Kind::Zoned);
        return kind_fits && from.unit <= to.unit && from.width <= to.width;
    }
    if let Some(to) = Temporal::of_resource(to) {
        let from = Temporal::of(from).or(Temporal::of_resource(from));
        return from.is_some_and(|from| !from.is_interval() && from.width <= to.width);
    }
    if let (Some(from), Some(to)) = (decimal_digits(from), decimal_digits(to)) {
        return from.0 <= to.0 && from.1 <= to.1;
    }
    from == to || matches!((from, to), (Utf8 | Json | Yson, String) | (Json, Utf8))
}

/// How many digits a Decimal has before the point, and how many after.
pub fn decimal_digits(ty: &Type) -> Option<(u8, u8)> {
    match *ty {
        Type::Decimal { precision, scale } => Some((precision.saturating_sub(scale), scale)),
        _ => None,
    }
}

/// How many times over a value of this type can be NULL.
pub fn optional_depth(ty: &Type) -> usize {
    match ty {
        Type::Optional(inner) => 1 + optional_depth(inner),
        other => usize::from(*other == Type::Null),
    }
}

/// A field of a tuple or struct: its position and its type.
pub type Field<'a> = (usize, &'a Type);

/// A field of either or both of two records.
pub struct FieldPair<'a> {
    pub left: Option<Field<'a>>,
    pub right: Option<Field<'a>>,
}

impl<'a> FieldPair<'a> {
    pub fn types(&self) -> (Option<&'a Type>, Option<&'a Type>) {
        (self.left.map(|(_, ty)| ty), self.right.map(|(_, ty)| ty))
    }
}

/// Matches the fields of two tuples by position, or of two structs by name. The order of the
/// pairs agrees with that of each record.
pub fn paired_fields<'a>(left: &'a Type, right: &'a Type) -> Option<Vec<FieldPair<'a>>> {
    match (left, right) {
        (Type::Tuple(left), Type::Tuple(right)) => {
            let pair = |index| FieldPair {
                left: left.get(index).map(|ty| (index, ty)),
                right: right.get(index).map(|ty| (index, ty)),
            };
            Some((0..left.len().max(right.len())).map(pair).collect())
        }
        (Type::Struct(a), Type::Struct(b)) => {
            let pair = |member: &Member| FieldPair {
                left: left.member(&member.name),
                right: right.member(&member.name),
            };
            let members = a.iter().chain(b.iter());
            let pairs: BTreeMap<_, _> = members.map(|m| (&m.name, pair(m))).collect();
            Some(pairs.into_values().collect())
        }
        _ => None,
    }
}

/// A record with the fields of both, whose types `merge` gives.
fn merge_fields(
    left: &Type,
    right: &Type,
    merge: impl Fn(Option<&Type>, Option<&Type>) -> Option<Type>,
) -> Option<Type> {
    let pairs = paired_fields(left, right)?;
    let types = pairs.iter().map(FieldPair::types).map(|(a, b)| merge(a, b));
    let types = types.collect::<Option<Vec<_>>>()?;
    let (Type::Struct(a), Type::Struct(b)) = (left, right) else {
        return Some(Type::tuple(types));
    };
    let member = |(pair, ty): (&FieldPair<'_>, Type)| {
        let in_left = pair.left.map(|(index, _)| &a[index]);
        let known = in_left.or(pair.right.map(|(index, _)| &b[index]))?;
        Some(Member::new(known.name.clone(), ty))
    };
    Some(Type::structure(pairs.iter().zip(types).filter_map(member)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decimal(precision: u8, scale: u8) -> Type {
        Type::Decimal { precision, scale }
    }

    #[test]
    fn common_types_hold_both_sides() {
        use Type::*;
        let record = |name: &str, ty| Type::structure([Member::new(name, ty)]);
        let cases = [
            (Uint32, Int32, Some("Int32")),
            (Uint64.optional(), Int8, Some("Uint64?")),
            (Null, Utf8, Some("Utf8?")),
            (Json, Utf8, Some("Utf8")),
            (Yson, Json, Some("String")),
            (TzDate, Datetime64, Some("TzDatetime64")),
            (decimal(5, 4), decimal(9, 1), Some("Decimal(12,4)")),
            (EmptyList, Type::list(Bool), Some("List<Bool>")),
            (
                record("a", Bool),
                record("b", Uuid),
                Some("Struct<'a':Bool?,'b':Uuid?>"),
            ),
            (Date, Interval, None),
            (String, Int32, None),
            (decimal(5, 2), Double, None),
        ];
        for (left, right, expected) in cases {
            for common in [common_type(&left, &right), common_type(&right, &left)] {
                assert_eq!(common.map(|ty| ty.to_string()).as_deref(), expected);
            }
        }
    }
}
