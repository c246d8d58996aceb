//! Makes nodes: from YSON or JSON text, and from values of other types.

use super::node::{NewNode, is_node, node_type};
use super::options::{Options, with_options};
use super::serializing::{JsonStyle, to_json, to_yson};
use crate::formats::json::{self, Characters};
use crate::formats::view::{Cell, View};
use crate::formats::yson::{self, Parser, Style, Writer};
use crate::functions::rows::{collect, per_row};
use crate::functions::strings::shapes::Buffer;
use crate::functions::{Call, Function, builtins, convert, expected, scalar};
use crate::plan::{Expr, Kernel, Op};
use crate::types::Type;
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The node that a Yson value holds. For a string, which may not be YSON, it is Optional.
    "Yson::Parse" = scalar("yson, options?", parse);
    example "Yson::SerializeText(Yson::Parse('{b = 1u; a = x}'))" => r#"{"a"="x";"b"=1u}"#;

    /// The node that a Json value holds. For a string, which may not be JSON, it is Optional.
    "Yson::ParseJson" | "Json::Parse" = scalar("json, options?", |call| parse_json(call, Characters::Unicode));
    example "Yson::SerializeText(Yson::ParseJson('[1, 2.5, null]'))" => "[1;2.5;#]";

    /// `Yson::ParseJson` for JSON in whose strings each character stands for one byte.
    "Yson::ParseJsonDecodeUtf8" = scalar("json, options?", |call| parse_json(call, Characters::Bytes));
    example r#"Yson::ConvertToString(Yson::ParseJsonDecodeUtf8(@@"\u00c3\u00a9"@@))"# => "é";

    /// The node for a number, a string, a document or a container of those. NULL becomes `#`.
    "Yson::From" | "Yson::FromBool" | "Yson::FromInt64" | "Yson::FromUint64" | "Yson::FromDouble"
        | "Yson::FromString" | "Yson::FromList" | "Yson::FromDict" | "Yson::FromStruct"
        = scalar("value", |call| from_value(&call.value(0)?));
    example "Yson::SerializeText(Yson::From(<|a: [1u, NULL], b: ('x', true)|>))" => r#"{"a"=[1u;#];"b"=["x";%true]}"#;
};

/// The name of the kernel that turns a Json value into a node.
const FROM_JSON: &str = "Json to node";

/// The implicit conversion between a node and Yson or Json, if that is what the types call for.
pub fn implicit(value: &Expr, to: &Type) -> Option<Expr> {
    let (from, wanted) = (value.ty().required(), to.required());
    let converted = match (from, wanted) {
        (Type::Yson | Type::Json | Type::JsonDocument, _) if is_node(wanted) => {
            node_argument(value).ok()?
        }
        (_, Type::Yson) if is_node(from) => to_yson(value, Style::Binary),
        (_, Type::Json) if is_node(from) => {
            to_json(value, JsonStyle::default(), Options::default())
        }
        _ => return None,
    };
    convert(&converted, to).ok()
}

/// A document as a node, which is Optional if the document is.
pub fn node_argument(value: &Expr) -> Result<Expr> {
    let ty = optional_like(value, node_type());
    match value.ty().required() {
        Type::Null => convert(value, &ty),
        Type::Json | Type::JsonDocument => {
            let strict = Options {
                strict: true,
                auto_convert: false,
            };
            Ok(from_json(
                Kernel::new(FROM_JSON, [value.clone()], ty),
                Characters::Unicode,
                strict,
            ))
        }
        other if *other == Type::Yson || is_node(other) => Ok(value.relabel(ty)),
        other => {
            let error = expected("Yson, Json or a Yson node", value.ty());
            Err(if other.is_text() {
                error.hint("parse it with Yson::Parse or Yson::ParseJson")
            } else {
                error
            })
        }
    }
}

/// The Json value that a node is made from, which a lookup can scan without converting it all.
pub fn json_behind(node: &Expr) -> Option<&Expr> {
    matches!(node.op(), Op::Call(routine) if routine.name == FROM_JSON).then(|| &node.args()[0])
}

/// `ty`, made Optional if the value can be NULL.
pub fn optional_like(value: &Expr, ty: Type) -> Type {
    if value.ty().is_nullable() {
        ty.or_null()
    } else {
        ty
    }
}

fn parse(call: &mut Call<'_>) -> Result<Expr> {
    let value = call.value(0)?;
    with_options(call, 1, |options| match value.ty().required() {
        ty if *ty == Type::Yson || is_node(ty) => node_argument(&value),
        _ => from_yson_text(&value, options),
    })
}

pub fn from_yson_text(text: &Expr, options: Options) -> Result<Expr> {
    let text = convert(text, &Type::String.optional())?;
    let kernel = Kernel::new("Yson::Parse", [text], node_type().optional()).detail(options);
    Ok(kernel.try_run(move |input| {
        let is_valid = per_row!(input, (text: Option<&[u8]>) -> Result<bool> {
            match text.map(yson::validate) {
                Some(Err(error)) => options.refuse(|| error.into()).map(|()| false),
                _ => Ok(true),
            }
        })?;
        Ok(input.args[0].masked(Some(is_valid.bits())))
    }))
}

fn parse_json(call: &mut Call<'_>, characters: Characters) -> Result<Expr> {
    let (value, name) = (call.value(0)?, call.name);
    let value = implicit(&value, &Type::Json.optional()).unwrap_or(value);
    with_options(call, 1, |options| {
        let (text, ty, options) = match (value.ty().required(), characters) {
            (Type::Json, Characters::Unicode) => return node_argument(&value),
            (Type::Json, Characters::Bytes) => (
                value.clone(),
                optional_like(&value, node_type()),
                Options {
                    strict: true,
                    ..options
                },
            ),
            _ => (
                convert(&value, &Type::String.optional())?,
                node_type().optional(),
                options,
            ),
        };
        Ok(from_json(
            Kernel::new(name, [text], ty),
            characters,
            options,
        ))
    })
}

fn from_json(kernel: Kernel, characters: Characters, options: Options) -> Expr {
    kernel.detail((characters, options)).try_run(move |input| {
        per_row!(input, (text: Option<&[u8]>) -> Result<Option<NewNode>> {
            let node = text.map(|text| node_of_json(text, characters)).transpose();
            node.or_else(|error| options.refuse(|| error).map(|()| None))
        })
    })
}

#[inline]
pub fn node_of_json(text: &[u8], characters: Characters) -> Result<NewNode> {
    let mut out = Buffer::new();
    json::to_yson(text, characters, &mut Writer::new(&mut out, Style::Binary))?;
    Ok(NewNode(out))
}

/// Whether values of a type and nodes convert to each other, the type's parts aside.
pub fn has_node_form(ty: &Type) -> bool {
    use Type::*;
    match ty {
        Bool | Yson | Json | Optional(_) | List(_) | Tuple(_) | Struct(_) => true,
        Dict(key, _) => key.is_text(),
        _ => ty.is_number() || ty.is_text() || is_node(ty),
    }
}

/// Fails for the first part of a type that does not pass.
pub fn check_parts(ty: &Type, passes: impl Fn(&Type) -> bool) -> Result<()> {
    let mut refused = None;
    ty.contains(&mut |part| !passes(part) && refused.replace(part.clone()).is_none());
    match refused {
        Some(part @ Type::Dict(..)) => {
            bail!("{part} has no Yson form, as its keys are not strings")
        }
        Some(part) => bail!("{part} has no Yson form"),
        None => Ok(()),
    }
}

pub fn from_value(value: &Expr) -> Result<Expr> {
    use Type::*;
    let ty = value.ty().clone();
    check_parts(&ty, |part| {
        has_node_form(part) || matches!(part, Null | Void | EmptyList | EmptyDict | Variant(_))
    })?;
    let holds_documents = ty.contains(&mut |part| matches!(part, Yson | Json | Resource(_)));
    let kernel = Kernel::new("Yson::From", [value.clone()], node_type()).detail(());
    Ok(kernel.try_run(move |input| {
        let view = View::new(&input.args[0], &ty);
        collect(input.rows, |row| -> Result<NewNode> {
            let mut out = Buffer::new();
            write_cell(&view, row, &mut Writer::new(&mut out, Style::Binary))?;
            // Documents within containers may now nest too deep.
            if holds_documents {
                yson::validate(&out)?;
            }
            Ok(NewNode(out))
        })
    }))
}

fn write_cell(view: &View, row: usize, out: &mut Writer<'_>) -> Result<()> {
    match view.plain(row) {
        Cell::Null | Cell::Void => out.entity(),
        Cell::Bool(value) => out.bool(value),
        Cell::Signed(value) => out.int64(value),
        Cell::Unsigned(value) => out.uint64(value),
        Cell::Float(value) => out.double(value.into()),
        Cell::Double(value) => out.double(value),
        Cell::Text(text) => out.string(text),
        Cell::Json(text) => json::to_yson(text, Characters::Unicode, out)?,
        Cell::Yson(text) => out.copy(&mut Parser::new(text))?,
        Cell::Variant { value, .. } => write_cell(value, row, out)?,
        Cell::List(items, range) => write_list(range.map(|item| (items, item)), out)?,
        Cell::Tuple(items) => write_list(items.iter().map(|item| (item, row)), out)?,
        Cell::Struct(fields) => {
            write_map(
                fields
                    .iter()
                    .map(|field| (field.name.as_bytes(), &field.view, row)),
                out,
            )?;
        }
        Cell::Dict {
            keys,
            payloads,
            entries,
        } => {
            let entry = |entry| match keys.get(entry) {
                Cell::Text(key) => Some((key, payloads, entry)),
                _ => None,
            };
            write_map(entries.filter_map(entry), out)?;
        }
        _ => {
            return Err(Diagnostic::bug(
                "a value without a Yson form was let through",
            ));
        }
    }
    Ok(())
}

fn write_list<'a>(
    items: impl Iterator<Item = (&'a View, usize)>,
    out: &mut Writer<'_>,
) -> Result<()> {
    out.begin_list();
    for (view, row) in items {
        out.item();
        write_cell(view, row, out)?;
    }
    out.end_list();
    Ok(())
}

fn write_map<'a>(
    entries: impl Iterator<Item = (&'a [u8], &'a View, usize)>,
    out: &mut Writer<'_>,
) -> Result<()> {
    out.begin_map();
    for (key, view, row) in entries {
        out.key(key);
        write_cell(view, row, out)?;
    }
    out.end_map();
    Ok(())
}
