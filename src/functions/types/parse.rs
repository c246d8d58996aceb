//! Reads the text of a type while a query runs, when no `$name` can be looked up.

use super::constructors::{callable_type, data_type, dict_type, struct_type, variant_type};
use crate::syntax::ast::{CallableParameter, Label, TypeExpr, TypeKind};
use crate::syntax::{Source, parse_type};
use crate::types::{Member, Parameter, Type};
use crate::{Diagnostic, Result};

pub(super) fn parse(text: &str) -> Result<Type> {
    let parsed = parse_type(Source::new("type", text)).and_then(|ty| resolve(&ty));
    // A place in the text of a type would not tell which call of the script failed.
    parsed.map_err(|error| Diagnostic::invalid(error.message()).context("invalid type"))
}

fn resolve(ty: &TypeExpr) -> Result<Type> {
    Ok(match &ty.kind {
        TypeKind::Named(name) => Type::named(&name.text)
            .ok_or_else(|| Diagnostic::invalid(format!("there is no type `{name}`")))?,
        TypeKind::Computed(_) => return Err(computed()),
        TypeKind::Decimal { precision, scale } => {
            data_type(&["Decimal", precision.span.text(), scale.span.text()].map(String::from))?
        }
        TypeKind::Optional(item) => resolve(item)?.optional(),
        TypeKind::List(item) => Type::list(resolve(item)?),
        TypeKind::Stream(item) => Type::Stream(resolve(item)?.into()),
        TypeKind::Set(key) => dict_type(resolve(key)?, Type::Void)?,
        TypeKind::Dict { key, value } => dict_type(resolve(key)?, resolve(value)?)?,
        TypeKind::Tuple(items) => Type::Tuple(items.iter().map(resolve).collect::<Result<_>>()?),
        TypeKind::Struct(members) => structure(members.iter().map(|(l, ty)| (l, resolve(ty))))?,
        TypeKind::Variant(underlying) => variant_type(resolve(underlying)?)?,
        TypeKind::Enum(names) => {
            variant_type(structure(names.iter().map(|name| (name, Ok(Type::Void))))?)?
        }
        TypeKind::Tagged { base, tag } => Type::Tagged(resolve(base)?.into(), label(tag)?.into()),
        TypeKind::Resource(tag) => Type::Resource(label(tag)?.into()),
        TypeKind::Callable { parameters, result } => {
            let optional = parameters.iter().filter(|each| each.optional).count();
            let parameters = parameters.iter().map(parameter).collect::<Result<_>>()?;
            callable_type(resolve(result)?, parameters, optional as i128)?
        }
    })
}

fn structure<'a>(members: impl Iterator<Item = (&'a Label, Result<Type>)>) -> Result<Type> {
    let members = members.map(|(name, ty)| Ok(Member::new(label(name)?, ty?)));
    struct_type(members.collect::<Result<_>>()?)
}

fn parameter(written: &CallableParameter) -> Result<Parameter> {
    Ok(Parameter {
        name: written
            .name
            .as_ref()
            .map(label)
            .transpose()?
            .map(Into::into),
        ty: resolve(&written.ty)?,
        auto_map: written.auto_map,
    })
}

fn label(label: &Label) -> Result<&str> {
    match label {
        Label::Fixed(name) => Ok(&name.text),
        Label::Computed(_) => Err(computed()),
    }
}

fn computed() -> Diagnostic {
    Diagnostic::invalid("the text of a type cannot hold a `$name`")
}
