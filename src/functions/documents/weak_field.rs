//! `WeakField`, which reads a column that may be outside a table's schema.

use super::conversions::contents;
use super::lookups::{Route, lookup};
use super::options::Options;
use super::parsing::{from_value, from_yson_text, node_argument};
use crate::Result;
use crate::functions::operators::{coalesce, index, is_null};
use crate::functions::{Call, Function, RowPart, builtins, cast, convert, expected, scalar};
use crate::plan::Expr;
use crate::types::Type;
use crate::types::calendar::Temporal;

pub const FUNCTIONS: &[Function] = builtins! {
    /// A column of the row, as an Optional of the type. If the row has no such column, the entry of
    /// that name in its `_rest` or `_other` column, or else the default.
    "WeakField" = scalar("column, type, default?", weak_field);
    example "WeakField(size, Int64) FROM (SELECT '{size = 3}'y AS _rest)" => "3";
};

/// The checker hands over the column's name as a string, and that of its table as `Table`.
fn weak_field(call: &mut Call<'_>) -> Result<Expr> {
    let (name, ty) = (call.text(0)?, call.type_or_text(1)?);
    let (row, prefix) = match (call.take_named("Table"), call.cx.row(RowPart::JoinedRow)) {
        (Some(table), Ok(joined)) => {
            let table = call.cx.value(table)?;
            let table = call.constant(&table)?;
            (joined, format!("{}.", table.as_str().unwrap_or_default()))
        }
        _ => (call.cx.row(RowPart::Row)?, String::new()),
    };
    if !ty.is_data() {
        return Err(expected("a primitive type", &ty));
    }
    let optional = ty.clone().optional();
    let default = convert(
        &call.optional_value(2)?.unwrap_or_else(Expr::null),
        &optional,
    )?;
    let column = |name: &str| Some(row.field(row.ty().member(&format!("{prefix}{name}"))?.0));
    if let Some(column) = column(&name) {
        return match column.ty().required() {
            Type::Yson if ty != Type::Yson => scalar_of(&node_argument(&column)?, &ty),
            _ => convert(&column, &optional)
                .map_err(|error| error.context(format_args!("column `{name}`"))),
        };
    }
    let (key, mut found) = (Expr::string(&*name), Vec::new());
    if let Some(rest) = column("_rest") {
        found.push(scalar_of(
            &lookup(&node_argument(&rest)?, &key, Route::Key)?,
            &ty,
        )?);
    }
    if let Some(other) = column("_other") {
        // Its entries are YSON, unless a second entry marks one as a plain string.
        let (entry, mark) = (
            index(&other, &key)?,
            index(&other, &Expr::string(format!("_yql_{name}")))?,
        );
        let parsed = from_yson_text(&entry, Options::default())?;
        let node = Expr::case(vec![(is_null(&mark)?, parsed)], from_value(&entry)?.just());
        found.push(scalar_of(&node, &ty)?);
    }
    found.push(default);
    coalesce(&found)
}

/// NULL where the node is of another kind. Dates and intervals are held as counts.
fn scalar_of(node: &Expr, ty: &Type) -> Result<Expr> {
    let held_as = match ty {
        Type::Bool | Type::Yson => ty.clone(),
        _ if ty.is_number() => ty.clone(),
        _ if Temporal::of(ty).is_some() && !ty.is_zoned() => Type::Int64,
        _ => Type::String,
    };
    cast(
        &contents(node, held_as.optional(), Options::default()),
        &ty.clone().optional(),
    )
}
