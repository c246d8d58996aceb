//! `list[index]` and `dict[key]`.

use std::sync::OnceLock;

use super::keys::canonical;
use super::operand_as;
use crate::columns::{Column, KeySet, Lists, NO_ROW};
use crate::functions::casts::{Mode, recast};
use crate::functions::elementwise::pass_nulls;
use crate::functions::expected;
use crate::functions::rows::Cursor;
use crate::plan::{Expr, Kernel};
use crate::types::Type;
use crate::types::conversion::{Relation, cast_between, comparison_result};
use crate::{Diagnostic, Result, bail};

/// The item or payload as an Optional, which is NULL where there is none or `base` is NULL.
pub fn index(base: &Expr, key: &Expr) -> Result<Expr> {
    match base.ty().required() {
        Type::Null | Type::EmptyList | Type::EmptyDict => Ok(Expr::null()),
        Type::List(item) => list_item(base, key, (**item).clone()),
        Type::Dict(key_type, payload) => {
            dict_payload(base, key, (**key_type).clone(), (**payload).clone())
        }
        Type::Tuple(_) | Type::Struct(_) => Err(expected("a list or a dictionary", base.ty())
            .hint(
                "a field of a tuple or struct is read with a dot, as in `value.0` or `value.name`",
            )),
        _ => Err(expected("a list or a dictionary", base.ty())),
    }
}

fn list_item(list: &Expr, position: &Expr, item: Type) -> Result<Expr> {
    let position = match position.ty().required() {
        Type::Null => Some(Expr::constant(
            Type::Uint64.optional(),
            crate::types::Value::Null,
        )),
        ty if ty.is_integer() => operand_as(position, &Type::Uint64),
        _ => None,
    }
    .ok_or_else(|| {
        Diagnostic::invalid(format!(
            "a list's index must be an integer, not {}",
            position.ty()
        ))
    })?;
    let kernel = Kernel::new("[]", [list.clone(), position], item.clone().optional());
    Ok(kernel.broadcasting().detail(()).run(move |input| {
        let (lists, positions) = (input.args[0].lists(), Cursor::<u64>::new(input.args.get(1)));
        // A negative position has wrapped to one past the end of any list.
        let find = |row| {
            lists
                .range(row)
                .nth(positions.get(row) as usize)
                .map_or(NO_ROW, |at| at as u32)
        };
        let found: Vec<_> = (0..input.rows).map(find).collect();
        pass_nulls(lists.items().clone().just(&item).take(&found), input.args)
    }))
}

fn dict_payload(dict: &Expr, key: &Expr, key_type: Type, payload: Type) -> Result<Expr> {
    let given = key.ty().clone();
    let comparable = comparison_result(&given, &key_type, Relation::Equality).is_some();
    if !comparable || cast_between(&given, &key_type).is_none() {
        bail!("cannot look up {given} in a dictionary whose keys are {key_type}");
    }
    let shared = dict.is_closed().then(OnceLock::new);
    let kernel = Kernel::new(
        "[]",
        [dict.clone(), key.clone()],
        payload.clone().optional(),
    );
    Ok(kernel.broadcasting().detail(()).run(move |input| {
        let wanted = recast(
            &input.args[1].expand(input.rows),
            &given,
            &key_type,
            Mode::Exact,
        );
        let (dicts, keys) = (input.args[0].lists(), canonical(&wanted.column, &key_type));
        let found = match &shared {
            Some(shared) => shared
                .get_or_init(|| entries(&dicts, &key_type))
                .find(&[keys]),
            None if dicts.rows() == 1 => entries(&dicts, &key_type).find(&[keys]),
            None => entries(&dicts, &key_type)
                .find(&[keys, Column::from_vec((0..input.rows as u32).collect())]),
        };
        let payloads = dicts.items().field(1).just(&payload);
        payloads.take(&found).masked(wanted.succeeded.as_ref())
    }))
}

/// Keys are distinct within a dictionary, so each entry's id is its position among all entries.
/// With several dictionaries, the row is a second key.
pub fn entries(dicts: &Lists, key_type: &Type) -> KeySet {
    let mut keys = vec![canonical(&dicts.items().field(0), key_type)];
    if dicts.rows() > 1 {
        keys.push(Column::from_vec(dicts.parents()));
    }
    let mut set = KeySet::default();
    set.insert(&keys);
    set
}
