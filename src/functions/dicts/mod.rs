//! Functions that build dictionaries and read them. A dictionary's column is a list of pairs
//! sorted by key, so most are list functions underneath.

pub mod edit;
pub mod sets;

use super::lists::{List, empty_list, is_present, lowest, over_list_or};
use super::types::constructors::dict_type;
use super::{Call, Function, builtins, expected, operators, scalar};
use crate::Result;
use crate::columns::{Column, Direction, KeySet, Lists};
use crate::plan::Expr;
use crate::types::{Type, Value};

pub const FUNCTIONS: &[Function] = builtins! {
    /// An empty dictionary with keys and payloads of the given types.
    "DictCreate" = scalar("key_type, payload_type", |call| {
        Ok(empty(dict_type(call.type_or_text(0)?, call.type_or_text(1)?)?))
    });
    example "FormatType(TypeOf(DictCreate(String, Int32?)))" => "Dict<String,Int32?>";

    /// An empty set with keys of the given type.
    "SetCreate" = scalar("key_type", |call| Ok(empty(dict_type(call.type_or_text(0)?, Type::Void)?)));
    example "FormatType(TypeOf(SetCreate(String)))" => "Set<String>";

    /// The dictionary `{}`, whose keys and payloads have no type.
    "EmptyDict" = scalar("", |_| Ok(empty(Type::EmptyDict)));
    example "FormatType(TypeOf(EmptyDict()))" => "EmptyDict";

    /// A dictionary from a list of (key, payload). Of pairs with equal keys the first stays.
    "ToDict" | "ToSortedDict" | "ToHashedDict" = scalar("pairs", to_dict);
    example "ToDict([('b', 1), ('a', 2), ('b', 3)])" => r#"{"a": 2, "b": 1}"#;

    /// A dictionary from a list of (key, value), with a list of all the values for each key.
    "ToMultiDict" | "ToSortedMultiDict" | "ToHashedMultiDict" = scalar("pairs", to_multi_dict);
    example "ToMultiDict([('b', 1), ('a', 2), ('b', 3)])" => r#"{"a": [2], "b": [1, 3]}"#;

    /// The set of a list's items.
    "ToSet" = scalar("list", to_set);
    example "ToSet([2, 1, 2])" => "{1, 2}";

    /// The entries as a list of (key, payload), in the order of the keys.
    "DictItems" = scalar("dict", |call| over_dict(call, |_, entries| Ok(entries.expr)));
    example "DictItems({'a': 1})" => r#"[("a", 1)]"#;

    /// The keys as a list, in order.
    "DictKeys" = scalar("dict", |call| over_dict(call, |call, entries| side(call, &entries, 0)));
    example "DictKeys({2: 'b', 1: 'a'})" => "[1, 2]";

    /// The payloads as a list, in the order of their keys.
    "DictPayloads" = scalar("dict", |call| over_dict(call, |call, entries| side(call, &entries, 1)));
    example "DictPayloads({'a': 1, 'b': 2})" => "[1, 2]";

    /// The payload for a key, or NULL if the dictionary does not have the key.
    "DictLookup" = scalar("dict, key", lookup);
    example "DictLookup({'a': 1}, 'a')" => "1";

    /// Whether a dictionary has a key. A NULL dictionary has none.
    "DictContains" = scalar("dict, key", |call| is_present(&lookup(call)?));
    example "DictContains({'a': 1}, 'b')" => "false";
};

fn empty(ty: Type) -> Expr {
    Expr::constant(ty, Value::List(Vec::new()))
}

/// A dictionary as its list of pairs. The literal `{}` gives `None`.
pub(super) fn entries(dict: &Expr) -> Result<Option<List>> {
    match dict.ty() {
        Type::EmptyDict => Ok(None),
        ty @ Type::Dict(..) => {
            let pair = Type::tuple(ty.parts().into_iter().cloned());
            List::of(&dict.relabel(Type::list(pair)))
        }
        other => Err(expected("a dictionary", other)),
    }
}

/// Applies `body` to the entries of the first argument. NULL gives NULL, and `{}` gives `[]`.
fn over_dict(
    call: &mut Call<'_>,
    body: impl FnOnce(&mut Call<'_>, List) -> Result<Expr>,
) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |dict| match entries(&dict[0])? {
        Some(entries) => body(call, entries),
        None => Ok(empty_list()),
    })
}

fn side(call: &mut Call<'_>, pairs: &List, index: usize) -> Result<Expr> {
    let (key, payload) = pair_types(pairs)?;
    let ty = Type::list(if index == 0 { key } else { payload });
    let field = move |lists: &Lists| lists.with_items(lists.items().field(index));
    Ok(pairs.run(call, ty, field))
}

fn pair_types(pairs: &List) -> Result<(Type, Type)> {
    match &pairs.item {
        Type::Tuple(pair) if pair.len() == 2 => Ok((pair[0].clone(), pair[1].clone())),
        _ => Err(expected("a list of (key, value)", pairs.expr.ty())),
    }
}

fn lookup(call: &mut Call<'_>) -> Result<Expr> {
    let (dict, key) = (call.value(0)?, call.value(1)?);
    if *dict.ty() != Type::Null {
        entries(&dict.assume_present())?;
    }
    operators::index(&dict, &key)
}

/// A dictionary from a list of pairs. Of those with equal keys the first stays.
pub(super) fn from_pairs(call: &mut Call<'_>, pairs: &List) -> Result<Expr> {
    let (key, payload) = pair_types(pairs)?;
    let kernel = call.kernel([pairs.expr.clone()], dict_type(key.clone(), payload)?);
    Ok(kernel.run(move |input| operators::sorted_dicts(&input.args[0], &key)))
}

fn to_dict(call: &mut Call<'_>) -> Result<Expr> {
    over_list_or(call, empty(Type::EmptyDict), |call, pairs| {
        from_pairs(call, &pairs)
    })
}

/// Pairs each key with Void.
fn as_pairs(call: &mut Call<'_>, keys: &List) -> Result<List> {
    let pair = keys.lambda(|key| Ok(Expr::tuple(vec![key, Expr::void()])))?;
    Ok(keys.map(call, pair))
}

fn to_set(call: &mut Call<'_>) -> Result<Expr> {
    over_list_or(call, empty(Type::EmptyDict), |call, keys| {
        let pairs = as_pairs(call, &keys)?;
        from_pairs(call, &pairs)
    })
}

fn to_multi_dict(call: &mut Call<'_>) -> Result<Expr> {
    over_list_or(call, empty(Type::EmptyDict), |call, pairs| {
        let (key, value) = pair_types(&pairs)?;
        let ty = dict_type(key.clone(), Type::list(value))?;
        Ok(pairs.run(call, ty, move |lists| group_by_key(lists, &key)))
    })
}

fn group_by_key(pairs: &Lists, key: &Type) -> Column {
    let keys_of = |pairs: &Lists| operators::canonical(&pairs.items().field(0), key);
    let sorted = lowest(pairs, &keys_of(pairs), Direction::Ascending, &|_| {
        usize::MAX
    })
    .lists();
    let ids = KeySet::default().insert(&[keys_of(&sorted)]);
    let (mut firsts, mut value_counts, mut key_counts) = (Vec::new(), Vec::new(), Vec::new());
    let mut next = 0;
    for range in sorted.ranges() {
        let before = firsts.len();
        for run in ids[range].chunk_by(u32::eq) {
            firsts.push(next as u32);
            value_counts.push(run.len());
            next += run.len();
        }
        key_counts.push(firsts.len() - before);
    }
    let keys = sorted.items().field(0).take(&firsts);
    let values = Column::from_lists(value_counts, sorted.items().field(1));
    Column::from_lists(
        key_counts,
        Column::from_fields(keys.len(), vec![keys, values]),
    )
}
