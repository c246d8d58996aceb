//! Which casts exist, and which of them can fail.

use std::ops::RangeInclusive;

use super::{decimal_digits, paired_fields};
use crate::types::Type;
use crate::types::calendar::{Kind, Temporal, Width};
use crate::types::text::integer_range;

/// How a cast ends. A container's is the greatest of its required parts'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cast {
    Succeeds,
    /// Some values give NULL, so the result is Optional.
    MayFail,
}

/// How `CAST(from AS to)` ends, or `None` where there is no such cast.
pub fn cast_between(from: &Type, to: &Type) -> Option<Cast> {
    use Type::*;
    // An Optional turns a failure into NULL, and a list or dictionary drops the item.
    let absorbed = |from, to| cast_between(from, to).and(Some(Cast::Succeeds));
    match (from, to) {
        _ if from == to => Some(Cast::Succeeds),
        (_, Null) | (Null, Optional(_)) => Some(Cast::Succeeds),
        (Null, _) => Some(Cast::MayFail),
        (_, Optional(to)) => absorbed(from.required(), to),
        (Optional(from), _) => cast_between(from, to).and(Some(Cast::MayFail)),
        (EmptyList, List(_)) | (EmptyDict, Dict(..)) => Some(Cast::Succeeds),
        (List(from), List(to)) | (Stream(from), Stream(to)) => absorbed(from, to),
        (Dict(a, x), Dict(b, y)) => absorbed(a, b).and(absorbed(x, y)),
        (Tagged(from, tag), Tagged(to, other)) if tag == other => cast_between(from, to),
        (Tuple(_) | Struct(_), _) => fields(
            from,
            to,
            |_| Some(Cast::Succeeds),
            |added| added.is_nullable().then_some(Cast::Succeeds),
        ),
        (Variant(from), Variant(to)) => {
            fields(from, to, |_| Some(Cast::MayFail), |_| Some(Cast::Succeeds))
        }
        _ if from.is_data() && to.is_data() => data(from, to),
        _ => None,
    }
}

fn fields(
    from: &Type,
    to: &Type,
    dropped: fn(&Type) -> Option<Cast>,
    added: fn(&Type) -> Option<Cast>,
) -> Option<Cast> {
    let pairs = paired_fields(from, to)?;
    pairs.iter().try_fold(Cast::Succeeds, |worst, pair| {
        let cast = match pair.types() {
            (Some(from), Some(to)) => cast_between(from, to),
            (Some(from), None) => dropped(from),
            (None, to) => added(to?),
        };
        Some(worst.max(cast?))
    })
}

fn data(from: &Type, to: &Type) -> Option<Cast> {
    use Type::*;
    let succeeds = |always: bool| {
        Some(if always {
            Cast::Succeeds
        } else {
            Cast::MayFail
        })
    };
    let is_wide_zoned =
        |ty| Temporal::of(ty).is_some_and(|t| (t.kind, t.width) == (Kind::Zoned, Width::Wide));
    match (from, to) {
        (Yson, Utf8) => None,
        (String, Utf8) => succeeds(false),
        (_, String | Utf8) | (Json, JsonDocument) | (JsonDocument, Json) => succeeds(true),
        (String | Utf8, _) => succeeds(false),
        (Bool, _) if to.is_number() => succeeds(true),
        (_, Bool) if from.is_number() => succeeds(from.is_integer()),
        (Float | Double, _) if to.is_number() => succeeds(to.is_float()),
        (Decimal { .. }, Float | Double) => succeeds(true),
        (Decimal { .. }, Decimal { .. }) => {
            let (from, to) = (decimal_digits(from)?, decimal_digits(to)?);
            succeeds(true).filter(|_| from.0.min(to.0) + from.1.min(to.1) > 0)
        }
        (Decimal { precision, scale }, _) if to.is_integer() && precision > scale => {
            succeeds(false)
        }
        (_, Decimal { precision, scale }) if from.is_integer() && precision > scale => {
            succeeds(true)
        }
        _ => match (Temporal::of(from), Temporal::of(to)) {
            (Some(from), Some(to)) if from.is_interval() != to.is_interval() => None,
            (Some(from), Some(to)) => succeeds(from.width <= to.width),
            _ if is_wide_zoned(from) || is_wide_zoned(to) => None,
            _ if to.is_float() => count_range(from).and(succeeds(true)),
            _ => {
                let (from, to) = (count_range(from)?, count_range(to)?);
                succeeds(to.contains(from.start()) && to.contains(from.end()))
            }
        },
    }
}

/// The values of an integer type, or the counts of a date, time or interval type.
pub fn count_range(ty: &Type) -> Option<RangeInclusive<i128>> {
    let counts = Temporal::of(ty).map(Temporal::range);
    let counts = counts.map(|range| i128::from(*range.start())..=i128::from(*range.end()));
    counts.or_else(|| integer_range(ty))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cast_may_fail_only_where_a_value_does_not_fit() {
        use {Cast::*, Type::*};
        let cases = [
            (Uint8, Int16, Some(Succeeds)),
            (Int8, Uint64, Some(MayFail)),
            (Uint8, Date, Some(Succeeds)),
            (Uint16, Date, Some(MayFail)),
            (Date, Uint16, Some(Succeeds)),
            (Timestamp, Date, Some(Succeeds)),
            (Date32, Timestamp, Some(MayFail)),
            (Double, Bool, Some(MayFail)),
            (Type::list(String), Type::list(Uuid), Some(Succeeds)),
            (Type::tuple([String]), Type::tuple([Uuid]), Some(MayFail)),
            (Double, Date, None),
            (Date, Interval, None),
            (Uuid, Int64, None),
        ];
        for (from, to, expected) in cases {
            assert_eq!(cast_between(&from, &to), expected, "{from} to {to}");
        }
    }
}
