//! Turns a written type into a [`Type`].

use std::sync::Arc;

use super::constructors::{callable_type, data_type, dict_type, struct_type, variant_type};
use crate::syntax::ast::{self, CallableParameter, Label, TypeExpr, TypeKind};
use crate::syntax::{Source, parse_type};
use crate::types::{Member, NAMED_TYPES, Parameter, Type};
use crate::{Diagnostic, Result};

/// Works out the parts of a written type that are expressions.
pub trait TypeNames {
    fn computed_type(&mut self, expr: &ast::Expr) -> Result<Type>;

    /// A member's name, a tag, or the digits of a Decimal's parameter.
    fn computed_text(&mut self, expr: &ast::Expr) -> Result<String>;
}

/// Reads the text of a type, in which no `$name` can be looked up.
pub fn parse(text: &str) -> Result<Type> {
    let parsed = parse_type(Source::new("type", text)).and_then(|ty| resolve(&ty, &mut NoNames));
    // A place in the text of a type would not tell which call of the script failed.
    parsed.map_err(|error| Diagnostic::invalid(error.message()).context("invalid type"))
}

pub fn resolve(ty: &TypeExpr, names: &mut dyn TypeNames) -> Result<Type> {
    resolve_kind(&ty.kind, names).map_err(|error| error.at(&ty.span))
}

fn resolve_kind(kind: &TypeKind, names: &mut dyn TypeNames) -> Result<Type> {
    Ok(match kind {
        TypeKind::Named(name) => Type::named(&name.text).ok_or_else(|| unknown(&name.text))?,
        TypeKind::Computed(expr) => names.computed_type(expr)?,
        TypeKind::Decimal { precision, scale } => data_type(&[
            "Decimal".into(),
            names.computed_text(precision)?,
            names.computed_text(scale)?,
        ])?,
        TypeKind::Optional(item) => resolve(item, names)?.optional(),
        TypeKind::List(item) => Type::list(resolve(item, names)?),
        TypeKind::Stream(item) => Type::Stream(resolve(item, names)?.into()),
        TypeKind::Set(key) => dict_type(resolve(key, names)?, Type::Void)?,
        TypeKind::Dict { key, value } => dict_type(resolve(key, names)?, resolve(value, names)?)?,
        TypeKind::Tuple(items) => Type::Tuple(
            items
                .iter()
                .map(|item| resolve(item, names))
                .collect::<Result<_>>()?,
        ),
        TypeKind::Struct(members) => {
            let member =
                |(name, ty): &(Label, _)| Ok(Member::new(label(name, names)?, resolve(ty, names)?));
            struct_type(members.iter().map(member).collect::<Result<_>>()?)?
        }
        TypeKind::Variant(underlying) => variant_type(resolve(underlying, names)?)?,
        TypeKind::Enum(cases) => {
            let member = |name| Ok(Member::new(label(name, names)?, Type::Void));
            variant_type(struct_type(
                cases.iter().map(member).collect::<Result<_>>()?,
            )?)?
        }
        TypeKind::Tagged { base, tag } => {
            Type::Tagged(resolve(base, names)?.into(), label(tag, names)?)
        }
        TypeKind::Resource(tag) => Type::Resource(label(tag, names)?),
        TypeKind::Callable { parameters, result } => {
            let optional = parameters.iter().filter(|each| each.optional).count();
            let parameters = parameters
                .iter()
                .map(|each| parameter(each, names))
                .collect::<Result<_>>()?;
            callable_type(resolve(result, names)?, parameters, optional as i128)?
        }
    })
}

fn unknown(name: &str) -> Diagnostic {
    let lower = name.to_ascii_lowercase();
    if lower.starts_with("pg") || lower.starts_with("_pg") || lower == "dynumber" {
        return Diagnostic::unsupported(format_args!("the type {name}"));
    }
    let known = NAMED_TYPES.iter().map(|(name, _)| name);
    Diagnostic::invalid(format!("there is no type `{name}`")).suggest(name, known)
}

fn parameter(written: &CallableParameter, names: &mut dyn TypeNames) -> Result<Parameter> {
    Ok(Parameter {
        name: written
            .name
            .as_ref()
            .map(|name| label(name, names))
            .transpose()?,
        ty: resolve(&written.ty, names)?,
        auto_map: written.auto_map,
    })
}

fn label(label: &Label, names: &mut dyn TypeNames) -> Result<Arc<str>> {
    match label {
        Label::Fixed(name) => Ok(name.text.as_str().into()),
        Label::Computed(expr) => names.computed_text(expr).map(Into::into),
    }
}

struct NoNames;

impl TypeNames for NoNames {
    fn computed_type(&mut self, _: &ast::Expr) -> Result<Type> {
        Err(computed())
    }

    fn computed_text(&mut self, expr: &ast::Expr) -> Result<String> {
        match expr.kind {
            ast::ExprKind::Literal(_) => Ok(expr.span.text().into()),
            _ => Err(computed()),
        }
    }
}

fn computed() -> Diagnostic {
    Diagnostic::invalid("the text of a type cannot hold a `$name`")
}
