//! Builds the code that stands for a value.

use super::code::{Kind, node};
use crate::functions::lists::List;
use crate::functions::structs::parts;
use crate::functions::types::handles::data_components;
use crate::functions::variants::{dispatch, label_at};
use crate::functions::{Call, cast, expected};
use crate::plan::Expr;
use crate::types::Type;
use crate::{Result, with_stack};

pub fn repr(call: &mut Call<'_>, value: &Expr) -> Result<Expr> {
    let ty = value.ty();
    with_stack(|| match ty {
        Type::Null | Type::Void | Type::EmptyList | Type::EmptyDict => {
            function(&ty.to_string(), vec![])
        }
        Type::Optional(_) => {
            let just = |item: &[Expr]| function("Just", vec![repr(call, &item[0])?]);
            let just = Expr::lift(std::slice::from_ref(value), just)?;
            let nothing = function("Nothing", vec![type_code(ty)?])?;
            Ok(Expr::coalesce(vec![just], nothing))
        }
        Type::List(item) => container(call, "List", value, Type::clone(item)),
        Type::Dict(..) => {
            let entry = Type::tuple(ty.parts().into_iter().cloned());
            container(call, "Dict", value, entry)
        }
        Type::Tuple(_) => list(reprs(call, value)?),
        Type::Struct(members) => {
            let members = members.iter().zip(reprs(call, value)?);
            let members = members.map(|(member, code)| list(vec![atom(&member.name)?, code]));
            function("AsStruct", members.collect::<Result<_>>()?)
        }
        Type::Variant(underlying) => dispatch(value, |index, item| {
            let label = atom(&label_at(underlying, index))?;
            function("Variant", vec![repr(call, item)?, label, type_code(ty)?])
        }),
        Type::Tagged(base, tag) => {
            let base = repr(call, &value.relabel(Type::clone(base)))?;
            function("AsTagged", vec![base, atom(tag)?])
        }
        _ if ty.is_data() => {
            let components = data_components(ty)?;
            let text = match ty {
                Type::Yson | Type::Json => value.relabel(Type::String),
                _ => cast(value, &Type::String)?,
            };
            let mut atoms = vec![node(Kind::Atom, text, vec![])];
            atoms.extend(components[1..].iter().map(|word| atom(word)));
            function(&components[0], atoms.into_iter().collect::<Result<_>>()?)
        }
        _ => Err(expected("a value that can be written as code", ty)),
    })
}

pub fn type_code(ty: &Type) -> Result<Expr> {
    function("ParseType", vec![atom(&ty.to_string())?])
}

fn container(call: &mut Call<'_>, name: &str, value: &Expr, item: Type) -> Result<Expr> {
    let expr = value.relabel(Type::list(item.clone()));
    let items = List { expr, item };
    let each = items.lambda(|item| repr(call, &item))?;
    function(
        name,
        vec![type_code(value.ty())?, items.map(call, each).expr],
    )
}

fn reprs(call: &mut Call<'_>, record: &Expr) -> Result<Vec<Expr>> {
    parts(record)?.iter().map(|part| repr(call, part)).collect()
}

fn function(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    node(Kind::Call, Expr::string(name), arguments)
}

fn list(items: Vec<Expr>) -> Result<Expr> {
    node(Kind::List, Expr::string(""), items)
}

fn atom(text: &str) -> Result<Expr> {
    node(Kind::Atom, Expr::string(text), vec![])
}
