//! What SELECT makes of the resources that stand for ordinary values.

use super::dicts::entries;
use super::documents::node_type;
use super::lists::List;
use super::structs::parts;
use super::{Arguments, Call, Context};
use crate::plan::Expr;
use crate::types::Type;
use crate::types::calendar::Temporal;
use crate::{Result, Span, with_stack};

/// Turns each Yson node in a value into Yson, and each TM of DateTime into a zoned timestamp.
pub fn storable(cx: &mut dyn Context, value: &Expr, span: &Span) -> Result<Expr> {
    if !holds_resource(value.ty()) {
        return Ok(value.clone());
    }
    let arguments = Arguments::positional(Vec::new(), span);
    Call::bind(cx, ("SELECT", ""), arguments, |call| converted(call, value))
}

fn holds_resource(ty: &Type) -> bool {
    ty.contains(&mut |part| matches!(part, Type::Resource(_)))
}

fn converted(call: &mut Call<'_>, value: &Expr) -> Result<Expr> {
    let ty = value.ty();
    let mut fields = || -> Result<Vec<_>> {
        let parts = parts(value)?;
        parts
            .iter()
            .map(|part| with_stack(|| converted(call, part)))
            .collect()
    };
    Ok(match ty {
        _ if !holds_resource(ty) => value.clone(),
        _ if *ty == node_type() => value.relabel(Type::Yson),
        _ if *ty.required() == node_type() => value.relabel(Type::Yson.optional()),
        Type::Tuple(_) => Expr::tuple(fields()?),
        Type::Struct(members) => Expr::structure(
            members
                .iter()
                .map(|member| member.name.clone())
                .zip(fields()?),
        ),
        Type::Optional(_) => Expr::lift(std::slice::from_ref(value), |item| {
            converted(call, &item[0]).map(|item| item.just())
        })?,
        Type::List(_) if let Some(list) = List::of(value)? => items(call, &list)?.expr,
        Type::Dict(key, _) if let Some(pairs) = entries(value)? => {
            let pairs = items(call, &pairs)?;
            let payload = pairs.item.parts()[1].clone();
            pairs.expr.relabel(Type::dict(Type::clone(key), payload))
        }
        _ if let Some(zoned) = Temporal::of_resource(ty) => {
            let make = format!("DateTime::Make{}", zoned.to_type());
            call.builtin(&make, vec![value.clone().into()])?
        }
        _ => value.clone(),
    })
}

fn items(call: &mut Call<'_>, list: &List) -> Result<List> {
    let lambda = list.lambda(|item| converted(call, &item))?;
    Ok(list.map(call, lambda))
}
