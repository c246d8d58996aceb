//! Functions over structs and tuples. Their members are known when the query is checked, so
//! they only rearrange expressions.

pub mod statics;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lists::{List, empty_list};
use super::{Call, Function, builtins, convert, expected, operators, scalar};
use crate::columns::{Column, NO_ROW};
use crate::plan::Expr;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// A member, or the default if the struct is NULL or has no member of that name.
    "TryMember" = scalar("struct, name, default", try_member);
    example "(TryMember(<|a: 1|>, 'a', 0), TryMember(<|a: 1|>, 'b', 0))" => "(1, 0)";

    /// Adds the named arguments as new members.
    "ExpandStruct" = scalar("struct, value AS name...", expand_struct);
    example "ExpandStruct(<|a: 1|>, 2 AS b, 3 AS c)" => "<|a: 1, b: 2, c: 3|>";

    /// Adds one new member.
    "AddMember" = scalar("struct, name, value", add_member);
    example "AddMember(<|a: 1|>, 'b', 2)" => "<|a: 1, b: 2|>";

    /// Gives a member another value, of any type.
    "ReplaceMember" = scalar("struct, name, value", replace_member);
    example "ReplaceMember(<|a: 1, b: 2|>, 'b', true)" => "<|a: 1, b: true|>";

    /// Removes a member, which must exist.
    "RemoveMember" = scalar("struct, name", |call| remove_member(call, Unknown::Refuse));
    example "RemoveMember(<|a: 1, b: 2|>, 'b')" => "<|a: 1|>";

    /// Removes a member, if there is one of that name.
    "ForceRemoveMember" = scalar("struct, name", |call| remove_member(call, Unknown::Ignore));
    example "ForceRemoveMember(<|a: 1|>, 'z')" => "<|a: 1|>";

    /// Removes the listed members, which must exist.
    "RemoveMembers" = scalar("struct, names", |call| remove_members(call, Unknown::Refuse));
    example "RemoveMembers(<|a: 1, b: 2, c: 3|>, ['a', 'c'])" => "<|b: 2|>";

    /// Removes those of the listed members that exist.
    "ForceRemoveMembers" = scalar("struct, names", |call| remove_members(call, Unknown::Ignore));
    example "ForceRemoveMembers(<|a: 1, b: 2|>, ['a', 'z'])" => "<|b: 2|>";

    /// Keeps only the listed members, which must exist.
    "ChooseMembers" = scalar("struct, names", choose_members);
    example "ChooseMembers(<|a: 1, b: 2, c: 3|>, ['a', 'c'])" => "<|a: 1, c: 3|>";

    /// Renames members by a list of (old name, new name). One may get several new names.
    "RenameMembers" = scalar("struct, renames", |call| rename_members(call, Unknown::Refuse));
    example "RenameMembers(<|a: 1, b: 2|>, [('a', 'x'), ('a', 'y')])" => "<|b: 2, x: 1, y: 1|>";

    /// Like RenameMembers, but passes over old names that the struct does not have.
    "ForceRenameMembers" = scalar("struct, renames", |call| rename_members(call, Unknown::Ignore));
    example "ForceRenameMembers(<|a: 1|>, [('a', 'x'), ('z', 'y')])" => "<|x: 1|>";

    /// One struct with the members of all, whose names must differ.
    "CombineMembers" = scalar("struct, more...", combine_members);
    example "CombineMembers(<|a: 1|>, <|b: 2|>)" => "<|a: 1, b: 2|>";

    /// Combines structs given as (prefix, struct), putting the prefix before each name.
    "FlattenMembers" = scalar("pair, more...", flatten_members);
    example "FlattenMembers(('l_', <|a: 1|>), ('r_', <|a: 2|>))" => "<|l_a: 1, r_a: 2|>";

    /// The names of the members.
    "StructMembers" = scalar("struct", struct_members);
    example "StructMembers(<|b: 1, a: 2|>)" => r#"["a", "b"]"#;

    /// A list of (name, value), with the values brought to a common type.
    "GatherMembers" = scalar("struct", gather_members);
    example "GatherMembers(<|a: 1, b: 2|>)" => r#"[("a", 1), ("b", 2)]"#;

    /// A struct with the listed members, each holding the last value paired with its name, or
    /// NULL. A pair with another name fails the query.
    "SpreadMembers" = scalar("pairs, names", |call| spread_members(call, Unknown::Refuse));
    example "SpreadMembers([('a', 1), ('a', 5)], ['a', 'b'])" => "<|a: 5, b: NULL|>";

    /// Like SpreadMembers, but passes over pairs whose name is not listed.
    "ForceSpreadMembers" = scalar("pairs, names", |call| spread_members(call, Unknown::Ignore));
    example "ForceSpreadMembers([('a', 1), ('z', 5)], ['a'])" => "<|a: 1|>";

    /// The members of either struct. Each has the value `merge(name, left?, right?)`, or without
    /// a lambda the left one where there are two.
    "StructUnion" = scalar("left, right, merge?", |call| merge(call, |_, _| true));
    example "StructUnion(<|a: 1, b: 2|>, <|b: 3, c: 4|>)" => "<|a: 1, b: 2, c: 4|>";

    /// The members of both structs. Each has the value `merge(name, left?, right?)`, or without
    /// a lambda the left one.
    "StructIntersection" = scalar("left, right, merge?", |call| merge(call, |l, r| l && r));
    example "StructIntersection(<|a: 1, b: 2|>, <|b: 3|>, ($_n, $l, $r) -> ($l + $r))"
        => "<|b: 5|>";

    /// The members of the left struct that the right one lacks.
    "StructDifference" = scalar("left, right", |call| merge(call, |l, r| l && !r));
    example "StructDifference(<|a: 1, b: 2|>, <|b: 3, c: 4|>)" => "<|a: 1|>";

    /// The members that only one of the structs has.
    "StructSymmetricDifference" = scalar("left, right", |call| merge(call, |l, r| l != r));
    example "StructSymmetricDifference(<|a: 1, b: 2|>, <|b: 3, c: 4|>)" => "<|a: 1, c: 4|>";
};

/// What to do with a name that the struct does not have.
#[derive(Clone, Copy, PartialEq)]
enum Unknown {
    Refuse,
    Ignore,
}

/// The members of a struct that is being changed.
#[derive(Default)]
pub(super) struct Members(BTreeMap<Arc<str>, Expr>);

impl Members {
    /// Those of an Optional struct become Optional themselves.
    fn of(value: &Expr) -> Result<Self> {
        let Type::Struct(members) = value.ty().required() else {
            return Err(expected("a struct", value.ty()));
        };
        let member = |name: &Arc<str>| Ok((name.clone(), part(value, name)?));
        let members = members.iter().map(|each| member(&each.name));
        members.collect::<Result<_>>().map(Self)
    }

    pub fn add(&mut self, name: impl Into<Arc<str>>, value: Expr) -> Result<()> {
        let name = name.into();
        match self.0.insert(name.clone(), value) {
            Some(_) => bail!("there are two members named `{name}`"),
            None => Ok(()),
        }
    }

    fn get(&self, name: &str) -> Result<Expr> {
        let found = self.0.get(name).cloned();
        found.ok_or_else(|| no_member(name).suggest(name, self.0.keys()))
    }

    fn remove(&mut self, names: &[String], unknown: Unknown) -> Result<()> {
        if unknown == Unknown::Refuse {
            names.iter().try_for_each(|name| self.get(name).map(drop))?;
        }
        names.iter().for_each(|name| drop(self.0.remove(&**name)));
        Ok(())
    }

    pub fn finish(self) -> Expr {
        Expr::structure(self.0)
    }
}

fn no_member(name: &str) -> Diagnostic {
    Diagnostic::invalid(format!("there is no member `{name}`"))
}

/// The position of a struct's member, or of a tuple's element given its index as text.
pub(super) fn position(record: &Type, label: &str) -> Result<usize> {
    match record {
        Type::Struct(members) => {
            let names = members.iter().map(|member| &member.name);
            let found = record.member(label).map(|(index, _)| index);
            found.ok_or_else(|| no_member(label).suggest(label, names))
        }
        Type::Tuple(items) => match label.parse() {
            Ok(index) if index < items.len() => Ok(index),
            _ => bail!("there is no element `{label}` in {record}"),
        },
        other => Err(expected("a struct or a tuple", other)),
    }
}

/// A member of a struct or an element of a tuple, either of which may be Optional.
pub fn part(record: &Expr, label: &str) -> Result<Expr> {
    Expr::lift(std::slice::from_ref(record), |record| {
        Ok(record[0].field(position(record[0].ty(), label)?))
    })
}

/// Changes the members of the first argument. NULL stays NULL.
fn edit(call: &mut Call<'_>, change: impl FnOnce(&mut Members) -> Result<()>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |value| {
        let mut members = Members::of(&value[0])?;
        change(&mut members)?;
        Ok(members.finish())
    })
}

/// The second argument: a constant list of names, or of tuples of them.
fn constant_list(call: &mut Call<'_>, item: Type) -> Result<Vec<Value>> {
    let list = call.value_as(1, &Type::list(item))?;
    Ok(call.constant(&list)?.items().to_vec())
}

fn names(call: &mut Call<'_>) -> Result<Vec<String>> {
    constant_list(call, Type::String)?
        .iter()
        .map(name)
        .collect()
}

fn name(value: &Value) -> Result<String> {
    let name = value.as_str().map(String::from);
    name.ok_or_else(|| Diagnostic::invalid("the name of a member must be UTF-8 text"))
}

fn try_member(call: &mut Call<'_>) -> Result<Expr> {
    let (value, name, default) = (call.value(0)?, call.text(1)?, call.value(2)?);
    if *value.ty() == Type::Null {
        return Ok(value);
    }
    let member = Members::of(&value.assume_present())?.0.remove(&*name);
    let mut ty = match (&member, default.ty()) {
        (Some(member), Type::Null) => member.ty().clone(),
        (Some(member), other) if other.is_optional() => member.ty().clone().or_null(),
        (Some(member), _) => member.ty().clone(),
        (None, other) => other.clone(),
    };
    if value.ty().is_optional() {
        ty = ty.or_null();
    }
    let Some(member) = member else {
        return convert(&default, &ty);
    };
    let member = convert(&member, &ty)?;
    if *default.ty() == Type::Null {
        return part(&value, &name);
    }
    let default = convert(&default, &ty).map_err(|error| error.context("the default"))?;
    if !value.ty().is_optional() {
        return Ok(member);
    }
    let found = Expr::lift(&[value], |_| Ok::<_, Diagnostic>(member.just()))?;
    Ok(Expr::coalesce(vec![found], default.just()).assume_present())
}

fn expand_struct(call: &mut Call<'_>) -> Result<Expr> {
    let named = std::mem::take(&mut call.named).into_iter();
    let added = named.map(|(name, term)| Ok((name, call.cx.value(term)?)));
    let added = added.collect::<Result<Vec<_>>>()?;
    edit(call, |members| {
        let mut added = added.into_iter();
        added.try_for_each(|(name, value)| members.add(name, value))
    })
}

fn add_member(call: &mut Call<'_>) -> Result<Expr> {
    let (name, value) = (call.text(1)?, call.value(2)?);
    edit(call, |members| members.add(name, value))
}

fn replace_member(call: &mut Call<'_>) -> Result<Expr> {
    let (name, value) = (call.text(1)?, call.value(2)?);
    edit(call, |members| {
        members.remove(std::slice::from_ref(&name), Unknown::Refuse)?;
        members.add(name, value)
    })
}

fn remove_member(call: &mut Call<'_>, unknown: Unknown) -> Result<Expr> {
    let names = [call.text(1)?];
    edit(call, |members| members.remove(&names, unknown))
}

fn remove_members(call: &mut Call<'_>, unknown: Unknown) -> Result<Expr> {
    let names = names(call)?;
    edit(call, |members| members.remove(&names, unknown))
}

fn choose_members(call: &mut Call<'_>) -> Result<Expr> {
    let names = names(call)?;
    edit(call, |members| {
        let all = std::mem::take(members);
        let mut names = names.iter();
        names.try_for_each(|name| members.add(&**name, all.get(name)?))
    })
}

fn rename_members(call: &mut Call<'_>, unknown: Unknown) -> Result<Expr> {
    let renames = constant_list(call, Type::tuple([Type::String, Type::String]))?;
    let side = |index: usize| renames.iter().map(move |pair| name(&pair.items()[index]));
    let old = side(0).collect::<Result<Vec<_>>>()?;
    edit(call, |members| {
        let values: Vec<_> = old.iter().map(|old| members.get(old).ok()).collect();
        members.remove(&old, unknown)?;
        let mut found = side(1).zip(values).filter_map(|(new, v)| Some((new, v?)));
        found.try_for_each(|(new, value)| members.add(new?, value))
    })
}

fn combine_members(call: &mut Call<'_>) -> Result<Expr> {
    let structs = call.values(0)?.into_iter();
    with_prefixes(structs.map(|value| Ok((String::new(), value))))
}

fn flatten_members(call: &mut Call<'_>) -> Result<Expr> {
    with_prefixes(call.values(0)?.iter().map(|pair| {
        if !matches!(pair.ty(), Type::Tuple(items) if items.len() == 2 && items[0].is_text()) {
            return Err(expected("a tuple of a prefix and a struct", pair.ty()));
        }
        Ok((name(&call.constant(&pair.field(0))?)?, pair.field(1)))
    }))
}

fn with_prefixes(structs: impl Iterator<Item = Result<(String, Expr)>>) -> Result<Expr> {
    let mut all = Members::default();
    for each in structs {
        let (prefix, value) = each?;
        for (name, member) in Members::of(&value)?.0 {
            all.add(format!("{prefix}{name}"), member)?;
        }
    }
    Ok(all.finish())
}

fn struct_members(call: &mut Call<'_>) -> Result<Expr> {
    let members = match call.value(0)? {
        null if *null.ty() == Type::Null => Members::default(),
        value => Members::of(&value)?,
    };
    let names = members.0.keys().map(|name| Value::from(&**name));
    let names = Value::List(names.collect());
    Ok(Expr::constant(Type::list(Type::String), names))
}

fn gather_members(call: &mut Call<'_>) -> Result<Expr> {
    let value = call.value(0)?;
    if *value.ty() == Type::Null {
        return Ok(empty_list());
    }
    Expr::lift(&[value], |value| {
        let members = Members::of(&value[0])?.0.into_iter();
        let pairs = members.map(|(name, value)| Expr::tuple(vec![Expr::string(&*name), value]));
        operators::list(&pairs.collect::<Vec<_>>())
    })
}

fn spread_members(call: &mut Call<'_>, unknown: Unknown) -> Result<Expr> {
    let names = names(call)?;
    Expr::lift(&[call.value(0)?], |pairs| {
        let values = match List::of(&pairs[0])? {
            Some(pairs) => last_values(call, &pairs, &names, unknown)?,
            None => vec![Expr::null(); names.len()],
        };
        let mut members = Members::default();
        for (name, value) in names.iter().zip(values) {
            members.add(&**name, value)?;
        }
        Ok(members.finish())
    })
}

/// For each name, the last value that is paired with it.
fn last_values(
    call: &mut Call<'_>,
    pairs: &List,
    names: &[String],
    unknown: Unknown,
) -> Result<Vec<Expr>> {
    let value = match &pairs.item {
        Type::Tuple(pair) if pair.len() == 2 && pair[0].is_text() => pair[1].clone().or_null(),
        _ => return Err(expected("a list of (name, value)", pairs.expr.ty())),
    };
    let (count, ty) = (names.len(), Type::tuple(vec![value; names.len()]));
    let keys = names.iter().map(|name| name.as_bytes().to_vec());
    let positions: hashbrown::HashMap<_, _> = keys.zip(0_usize..).collect();
    let values = call.kernel([pairs.expr.clone()], ty).try_run(move |input| {
        let lists = input.args[0].lists();
        let (keys, values) = (lists.items().field(0), lists.items().field(1));
        let mut picked = vec![vec![NO_ROW; input.rows]; count];
        for (item, (key, row)) in keys.bytes().values_iter().zip(lists.parents()).enumerate() {
            match positions.get(key) {
                Some(&member) => picked[member][row as usize] = item as u32,
                None if unknown == Unknown::Ignore => {}
                None => return Err(no_member(&String::from_utf8_lossy(key))),
            }
        }
        let fields = picked.iter().map(|items| values.take(items));
        Ok(Column::from_fields(input.rows, fields.collect()))
    });
    Ok((0..count).map(|index| values.field(index)).collect())
}

/// Keeps the names for which `keep(is on the left, is on the right)` holds.
fn merge(call: &mut Call<'_>, keep: fn(bool, bool) -> bool) -> Result<Expr> {
    Expr::lift(&[call.value(0)?, call.value(1)?], |both| {
        let (left, right) = (Members::of(&both[0])?.0, Members::of(&both[1])?.0);
        let mut merged = Members::default();
        let only_right = right.iter().filter(|(name, _)| !left.contains_key(*name));
        for (name, first) in left.iter().chain(only_right) {
            let sides = [left.get(name), right.get(name)];
            if !keep(sides[0].is_some(), sides[1].is_some()) {
                continue;
            }
            let absent = || Expr::constant(first.ty().clone().optional(), Value::Null);
            let [left, right] = sides.map(|side| side.map_or_else(absent, Expr::just));
            let value = match call.args.len() {
                2 => first.clone(),
                _ => call.apply(2, &[Expr::string(&**name), left, right])?,
            };
            merged.add(name.clone(), value)?;
        }
        Ok(merged.finish())
    })
}

/// The members of a struct or the elements of a tuple.
pub(super) fn parts(record: &Expr) -> Result<Vec<Expr>> {
    match record.ty() {
        ty @ (Type::Struct(_) | Type::Tuple(_)) => {
            Ok((0..ty.parts().len()).map(|i| record.field(i)).collect())
        }
        other => Err(expected("a struct or a tuple", other)),
    }
}
