//! Set operations on the keys of dictionaries.

use super::{as_pairs, empty, entries, from_pairs, pair_types};
use crate::Result;
use crate::columns::Column;
use crate::functions::lists::{List, is_present};
use crate::functions::{Call, Function, builtins, convert, expected, operators, scalar};
use crate::plan::Expr;
use crate::types::{Type, common_type};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Whether a dictionary has none of the keys of another, or none of the items of a list.
    "SetIsDisjoint" = scalar("dict, keys", |call| test_keys(call, Wanted::Absent));
    example "SetIsDisjoint({1, 2}, [3, 4])" => "true";

    /// Whether a dictionary has all the keys of another, or all the items of a list.
    "SetIncludes" = scalar("dict, keys", |call| test_keys(call, Wanted::Present));
    example "SetIncludes({1, 2, 3}, {3, 4})" => "false";

    /// The keys that both dictionaries have: a set, or with payloads `merge(key, left, right)`.
    "SetIntersection" = scalar("left, right, merge?", |call| over_both(call, intersection));
    example "SetIntersection({1: 10, 2: 20}, {2: 5}, ($_k, $a, $b) -> ($a + $b))" => "{2: 25}";

    /// The keys that either dictionary has: a set, or with payloads `merge(key, left?, right?)`.
    "SetUnion" = scalar("left, right, merge?", |call| {
        over_both(call, |call, left, right| union(call, left, right, None))
    });
    example "SetUnion({1, 3}, {2, 3})" => "{1, 2, 3}";

    /// The entries of the left dictionary whose keys the right one lacks.
    "SetDifference" = scalar("left, right", |call| over_both(call, difference));
    example "SetDifference({1: 10, 2: 20}, {2})" => "{1: 10}";

    /// The keys that only one dictionary has: a set, or with payloads `merge(key, left?, right?)`.
    "SetSymmetricDifference" = scalar("left, right, merge?", |call| {
        over_both(call, |call, left, right| union(call, left, right, Some(Wanted::Absent)))
    });
    example "SetSymmetricDifference({1, 3}, {2, 3})" => "{1, 2}";
};

/// Whether the other dictionary must have a key.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Present,
    Absent,
}

impl Wanted {
    /// Tests one of the triples that [`probe`] gives.
    fn holds(self, triple: &Expr) -> Result<Expr> {
        match self {
            Self::Present => is_present(&triple.field(2)),
            Self::Absent => operators::is_null(&triple.field(2)),
        }
    }
}

/// Applies `body` to the entries of both arguments, with their keys in one type.
fn over_both(
    call: &mut Call<'_>,
    body: impl FnOnce(&mut Call<'_>, List, List) -> Result<Expr>,
) -> Result<Expr> {
    Expr::lift(&[call.value(0)?, call.value(1)?], |both| match in_one_type(
        call,
        entries(&both[0])?,
        entries(&both[1])?,
    )? {
        Some((left, right)) => body(call, left, right),
        None => Ok(empty(Type::EmptyDict)),
    })
}

/// Gives two lists of pairs the same type of key. An untyped empty one gets that of the other.
fn in_one_type(
    call: &mut Call<'_>,
    left: Option<List>,
    right: Option<List>,
) -> Result<Option<(List, List)>> {
    let Some(model) = left.clone().or(right.clone()) else {
        return Ok(None);
    };
    let expr = empty(model.ty());
    let none = List { expr, ..model };
    let (left, right) = (left.unwrap_or(none.clone()), right.unwrap_or(none));
    let (left_key, right_key) = (pair_types(&left)?.0, pair_types(&right)?.0);
    let Some(key) = common_type(&left_key, &right_key) else {
        return Err(expected(&format!("keys like {left_key}"), &right_key));
    };
    let mut rekey = |pairs: List, own: Type| {
        if own == key {
            return Ok(pairs);
        }
        let pair = |pair: Expr| {
            Ok(Expr::tuple(vec![
                convert(&pair.field(0), &key)?,
                pair.field(1),
            ]))
        };
        // The conversion may reorder the keys, or make some equal.
        let pairs = pairs.map(call, pairs.lambda(pair)?);
        let expr = from_pairs(call, &pairs)?.relabel(pairs.ty());
        Ok::<_, crate::Diagnostic>(List { expr, ..pairs })
    };
    Ok(Some((rekey(left, left_key)?, rekey(right, right_key)?)))
}

fn as_dict(entries: &List) -> Result<Expr> {
    let (key, payload) = pair_types(entries)?;
    Ok(entries.expr.relabel(Type::dict(key, payload)))
}

/// Adds to each pair the payload that `other` has for its key, as an Optional.
fn probe(call: &mut Call<'_>, pairs: &List, other: &List) -> Result<List> {
    if other.expr.is_closed() {
        let triple = pairs.lambda(|pair| {
            let found = operators::index(&as_dict(other)?, &pair.field(0))?;
            Ok(Expr::tuple(vec![pair.field(0), pair.field(1), found]))
        })?;
        return Ok(pairs.map(call, triple));
    }
    let ((key, own), payload) = (pair_types(pairs)?, pair_types(other)?.1);
    let item = Type::tuple([key.clone(), own, payload.clone().optional()]);
    let (parts, ty) = ((vec![other.expr.clone()], vec![]), Type::list(item.clone()));
    let expr = pairs.kernel(call, parts, ty, move |lists, input| {
        let (dicts, mut fields) = (input.args[1].lists(), lists.items().fields());
        let mut wanted = vec![operators::canonical(&fields[0], &key)];
        if dicts.rows() > 1 {
            wanted.push(Column::from_vec(lists.parents()));
        }
        let found = operators::entries(&dicts, &key).find(&wanted);
        fields.push(dicts.items().field(1).just(&payload).take(&found));
        Ok(lists.with_items(Column::from_fields(found.len(), fields)))
    });
    Ok(List { expr, item })
}

/// Probes, keeps the triples that are wanted, and changes them.
fn select(
    call: &mut Call<'_>,
    (pairs, other): (&List, &List),
    wanted: Option<Wanted>,
    change: impl FnOnce(&mut Call<'_>, [Expr; 3]) -> Result<Expr>,
) -> Result<List> {
    let mut triples = probe(call, pairs, other)?;
    if let Some(wanted) = wanted {
        triples = triples.filter(call, triples.lambda(|triple| wanted.holds(&triple))?);
    }
    let change = triples.lambda(|triple| change(call, [0, 1, 2].map(|i| triple.field(i))))?;
    Ok(triples.map(call, change))
}

/// An entry of the result, whose payload comes from the third argument if there is one.
fn merged(call: &mut Call<'_>, key_left_right: [Expr; 3]) -> Result<Expr> {
    let payload = match call.args.len() {
        2 => Expr::void(),
        _ => call.apply(2, &key_left_right)?,
    };
    let [key, ..] = key_left_right;
    Ok(Expr::tuple(vec![key, payload]))
}

fn intersection(call: &mut Call<'_>, left: List, right: List) -> Result<Expr> {
    let present = Some(Wanted::Present);
    // A constant side is the one to look keys up in.
    as_dict(&match left.expr.is_closed() {
        true => select(
            call,
            (&right, &left),
            present,
            |call, [key, right, left]| merged(call, [key, left.assume_present(), right]),
        )?,
        false => select(
            call,
            (&left, &right),
            present,
            |call, [key, left, right]| merged(call, [key, left, right.assume_present()]),
        )?,
    })
}

fn difference(call: &mut Call<'_>, left: List, right: List) -> Result<Expr> {
    let entry =
        |_: &mut Call<'_>, [key, payload, _]: [Expr; 3]| Ok(Expr::tuple(vec![key, payload]));
    as_dict(&select(call, (&left, &right), Some(Wanted::Absent), entry)?)
}

/// The wanted entries of the left side, and those of the right that the left lacks.
fn union(call: &mut Call<'_>, left: List, right: List, wanted: Option<Wanted>) -> Result<Expr> {
    let first = select(call, (&left, &right), wanted, |_, [key, left, right]| {
        Ok(Expr::tuple(vec![key, left.just(), right]))
    })?;
    let absent = Some(Wanted::Absent);
    let second = select(call, (&right, &left), absent, |_, [key, right, left]| {
        Ok(Expr::tuple(vec![key, left, right.just()]))
    })?;
    let all = List::joined(call, vec![first.expr, second.expr], first.item);
    let entry = all.lambda(|triple| merged(call, [0, 1, 2].map(|i| triple.field(i))))?;
    let pairs = all.map(call, entry);
    from_pairs(call, &pairs)
}

/// Whether every key of the second argument is as wanted in the first.
fn test_keys(call: &mut Call<'_>, wanted: Wanted) -> Result<Expr> {
    Expr::lift(&[call.value(0)?, call.value(1)?], |both| {
        let keys = match both[1].ty() {
            Type::Dict(..) | Type::EmptyDict => entries(&both[1])?,
            _ => List::of(&both[1])?
                .map(|keys| as_pairs(call, &keys))
                .transpose()?,
        };
        let Some((mut dict, mut keys)) = in_one_type(call, entries(&both[0])?, keys)? else {
            return Ok(Expr::bool(true));
        };
        if wanted == Wanted::Absent && keys.expr.is_closed() {
            // Being disjoint is symmetric, so the constant side is the one to look keys up in.
            let expr = from_pairs(call, &keys)?.relabel(keys.ty());
            (dict, keys) = (List { expr, ..keys }, dict);
        }
        probe(call, &keys, &dict)?.none(call, |triple| operators::not(&wanted.holds(&triple)?))
    })
}
