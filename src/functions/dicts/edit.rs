//! Dictionaries with an entry added, changed or removed.
//!
//! YQL's mutable dictionaries are ordinary ones here, so each change makes a copy.

use super::{empty, entries, from_pairs, lookup, pair_types};
use crate::Result;
use crate::functions::lists::{List, is_present};
use crate::functions::types::constructors::dict_type;
use crate::functions::{Call, Function, builtins, operators, scalar};
use crate::plan::Expr;
use crate::syntax::ast::BinaryOp;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Adds an entry, unless the dictionary has the key already.
    "DictInsert" | "MutDictInsert" = scalar("dict, key, payload", |call| put(call, Stays::Old));
    example "DictInsert({'a': 1}, 'b', 2)" => r#"{"a": 1, "b": 2}"#;
    example "DictInsert({'a': 1}, 'a', 2)" => r#"{"a": 1}"#;

    /// Adds an entry, in place of any with the same key.
    "DictUpsert" | "MutDictUpsert" = scalar("dict, key, payload", |call| put(call, Stays::New));
    example "DictUpsert({'a': 1, 'b': 1}, 'a', 2)" => r#"{"a": 2, "b": 1}"#;

    /// Replaces the payload of a key, if the dictionary has the key.
    "DictUpdate" | "MutDictUpdate" = scalar("dict, key, payload", update);
    example "DictUpdate({'a': 1}, 'a', 2)" => r#"{"a": 2}"#;
    example "DictUpdate({'a': 1}, 'b', 2)" => r#"{"a": 1}"#;

    /// Leaves out the entry of a key.
    "DictRemove" | "MutDictRemove" = scalar("dict, key", remove);
    example "DictRemove({'a': 1, 'b': 2}, 'a')" => r#"{"b": 2}"#;

    /// An empty dictionary for the `MutDict` functions.
    "MutDictCreate" = scalar("key_type, payload_type, dependencies...", |call| {
        Ok(empty(dict_type(call.ty(0)?, call.ty(1)?)?))
    });
    example "Block(($b) -> (FromMutDict(MutDictInsert(MutDictCreate(Int32, Bool, $b), 1, true))))"
        => "{1: true}";

    /// Gives a dictionary as it is: here the `MutDict` functions take any.
    "ToMutDict" | "FromMutDict" = scalar("dict, dependencies...", |call| {
        let dict = call.value(0)?;
        entries(&dict).map(|_| dict)
    });
    example "FromMutDict(ToMutDict({1: 2}, 0))" => "{1: 2}";

    /// The dictionary without a key, paired with the payload that the key had.
    "MutDictPop" = scalar("dict, key", |call| Ok(Expr::tuple(vec![remove(call)?, lookup(call)?])));
    example "MutDictPop({1: 10, 2: 20}, 1)" => "({2: 20}, 10)";

    /// The dictionary, paired with what the function of this name without `Mut` gives.
    "MutDictLookup" | "MutDictContains" | "MutDictLength" | "MutDictHasItems"
        | "MutDictKeys" | "MutDictPayloads" | "MutDictItems" = scalar("dict, key?", |call| {
        let answer = call.builtin(call.name.trim_start_matches("Mut"), call.args.clone())?;
        Ok(Expr::tuple(vec![call.value(0)?, answer]))
    });
    example "MutDictLookup({1: 10}, 1)" => "({1: 10}, 10)";
};

/// Which entry a key keeps that the dictionary has already.
#[derive(Clone, Copy)]
enum Stays {
    Old,
    New,
}

fn put(call: &mut Call<'_>, stays: Stays) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |dict| {
        let Some(old) = entries(&dict[0])? else {
            return operators::dict(&[(call.value(1)?, call.value(2)?)]);
        };
        let (key, payload) = pair_types(&old)?;
        let entry = Expr::tuple(vec![call.value_as(1, &key)?, call.value_as(2, &payload)?]);
        let new = operators::list(&[entry])?;
        let lists = match stays {
            Stays::Old => vec![old.expr, new],
            Stays::New => vec![new, old.expr],
        };
        let pairs = List::joined(call, lists, old.item);
        from_pairs(call, &pairs)
    })
}

fn update(call: &mut Call<'_>) -> Result<Expr> {
    let updated = (is_present(&lookup(call)?)?, put(call, Stays::New)?);
    operators::case(vec![updated], call.value(0)?)
}

fn remove(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |dict| {
        let Some(pairs) = entries(&dict[0])? else {
            return Ok(dict[0].clone());
        };
        let (key, pragmas) = (call.value(1)?, call.cx.pragmas());
        let differs = pairs.lambda(|pair| {
            operators::binary(BinaryOp::IsDistinctFrom, &pair.field(0), &key, pragmas)
        })?;
        Ok(pairs
            .filter(call, differs)
            .expr
            .relabel(dict[0].ty().clone()))
    })
}
