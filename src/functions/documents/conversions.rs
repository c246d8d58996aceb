//! The `Yson::ConvertTo` functions, and CAST from Yson.

use super::extraction::extract;
use super::node::{is_node, node_type, nodes};
use super::options::{Options, with_options};
use super::parsing::{check_parts, from_value, has_node_form, implicit, node_argument};
use crate::formats::yson::Token;
use crate::functions::{Call, Function, builtins, convert, scalar};
use crate::plan::{Expr, Kernel};
use crate::types::Type;
use crate::{Result, bail};

const NODE: &str = "node, options?";

pub const FUNCTIONS: &[Function] = builtins! {
    /// A node as a value of a type made of numbers, strings, documents and containers. Where the
    /// options are not strict, what does not fit is NULL in an Optional, is left out of a list or
    /// dictionary, and fails the query elsewhere.
    "Yson::ConvertTo" = scalar("node, type, options?", convert_to);
    example "Yson::ConvertTo('{a = [1; 2]; c = 3}'y, Struct<a: List<Uint8>, b: Utf8?>)" => "<|a: [1, 2], b: NULL|>";

    /// The boolean in a node. The strings `true` and `false` count as such.
    "Yson::ConvertToBool" = scalar(NODE, |call| to(call, Type::Bool.optional()));
    example "Yson::ConvertToBool('%true'y)" => "true";

    /// The integer in a node, as an Int64.
    "Yson::ConvertToInt64" = scalar(NODE, |call| to(call, Type::Int64.optional()));
    example "Yson::ConvertToInt64('7u'y)" => "7";

    /// The integer in a node, as a Uint64.
    "Yson::ConvertToUint64" = scalar(NODE, |call| to(call, Type::Uint64.optional()));
    example "Yson::ConvertToUint64('18446744073709551615'j)" => "18446744073709551615";

    /// The number in a node, as a Double.
    "Yson::ConvertToDouble" = scalar(NODE, |call| to(call, Type::Double.optional()));
    example "Yson::ConvertToDouble('25e-1'j)" => "2.5";

    /// The string in a node.
    "Yson::ConvertToString" = scalar(NODE, |call| to(call, Type::String.optional()));
    example r#"Yson::ConvertToString('{"a": "word"}'j.a)"# => "word";

    /// The items of a list, as nodes. NULL gives an empty list, here and in the functions below.
    "Yson::ConvertToList" = scalar(NODE, |call| to(call, Type::list(node_type())));
    example "ListMap(Yson::ConvertToList('[1; x]'y), Yson::IsString)" => "[false, true]";

    /// The items of a list of booleans.
    "Yson::ConvertToBoolList" = scalar(NODE, |call| to(call, Type::list(Type::Bool)));
    example "Yson::ConvertToBoolList('[true, false]'j)" => "[true, false]";

    /// The items of a list of integers, as Int64.
    "Yson::ConvertToInt64List" = scalar(NODE, |call| to(call, Type::list(Type::Int64)));
    example "Yson::ConvertToInt64List('[1; x; 3]'y, Yson::Options(false AS Strict))" => "[1, 3]";

    /// The items of a list of integers, as Uint64.
    "Yson::ConvertToUint64List" = scalar(NODE, |call| to(call, Type::list(Type::Uint64)));
    example "Yson::ConvertToUint64List('[1; 2u]'y)" => "[1, 2]";

    /// The items of a list of numbers, as Double.
    "Yson::ConvertToDoubleList" = scalar(NODE, |call| to(call, Type::list(Type::Double)));
    example "Yson::ConvertToDoubleList('[0.5, 1.5]'j)" => "[0.5, 1.5]";

    /// The items of a list of strings.
    "Yson::ConvertToStringList" = scalar(NODE, |call| to(call, Type::list(Type::String)));
    example "Yson::ConvertToStringList('[a; b]'y)" => r#"["a", "b"]"#;

    /// The entries of a map, with nodes for values.
    "Yson::ConvertToDict" = scalar(NODE, |call| to_dict(call, node_type()));
    example "DictKeys(Yson::ConvertToDict('{b = 1; a = x}'y))" => r#"["a", "b"]"#;

    /// The entries of a map of booleans.
    "Yson::ConvertToBoolDict" = scalar(NODE, |call| to_dict(call, Type::Bool));
    example "Yson::ConvertToBoolDict('{a = %true}'y)" => r#"{"a": true}"#;

    /// The entries of a map of integers, as Int64.
    "Yson::ConvertToInt64Dict" = scalar(NODE, |call| to_dict(call, Type::Int64));
    example "Yson::ConvertToInt64Dict('{a = -1}'y)" => r#"{"a": -1}"#;

    /// The entries of a map of integers, as Uint64.
    "Yson::ConvertToUint64Dict" = scalar(NODE, |call| to_dict(call, Type::Uint64));
    example "Yson::ConvertToUint64Dict('{a = 1u}'y)" => r#"{"a": 1}"#;

    /// The entries of a map of numbers, as Double.
    "Yson::ConvertToDoubleDict" = scalar(NODE, |call| to_dict(call, Type::Double));
    example "Yson::ConvertToDoubleDict('{a = 0.5}'y)" => r#"{"a": 0.5}"#;

    /// The entries of a map of strings.
    "Yson::ConvertToStringDict" = scalar(NODE, |call| to_dict(call, Type::String));
    example "Yson::ConvertToStringDict('{a = b}'y)" => r#"{"a": "b"}"#;
};

/// CAST from Yson or a node, as `Yson::ConvertTo` would convert without being strict.
pub fn cast(value: &Expr, to: &Type) -> Option<Expr> {
    let from = value.ty().required();
    if let Some(converted) = implicit(value, to).or_else(|| implicit(value, &to.clone().or_null()))
    {
        return Some(converted);
    }
    // The text of a Yson value is not the string that it holds.
    let is_meant = is_node(from)
        || *from == Type::Yson && !to.required().is_text() && *to.required() != Type::Json;
    let node = node_argument(value).ok().filter(|_| is_meant)?;
    whole(&node, to.clone().or_null(), Options::default()).ok()
}

/// Reads a stored value as Yson, or stored Yson as a value that it must fit.
pub fn reread(value: &Expr, to: &Type) -> Option<Expr> {
    if *to.required() == Type::Yson {
        let yson = |value: &[Expr]| from_value(&value[0]).map(|node| node.relabel(Type::Yson));
        return convert(&Expr::lift(std::slice::from_ref(value), yson).ok()?, to).ok();
    }
    let strict = Options {
        strict: true,
        auto_convert: false,
    };
    let node = node_argument(value)
        .ok()
        .filter(|_| *value.ty().required() == Type::Yson)?;
    whole(&node, to.clone(), strict)
        .ok()
        .filter(|read| read.ty() == to)
}

fn convert_to(call: &mut Call<'_>) -> Result<Expr> {
    let (node, ty) = (node_argument(&call.value(0)?)?, call.ty(1)?);
    with_options(call, 2, |options| whole(&node, ty.clone(), options))
}

/// Converts to a type that the node must fit.
fn whole(node: &Expr, ty: Type, options: Options) -> Result<Expr> {
    check_parts(&ty, has_node_form)?;
    Expr::lift(std::slice::from_ref(node), |node| {
        let kernel = Kernel::new("Yson::ConvertTo", node.to_vec(), ty.clone()).detail(options);
        Ok(kernel.try_run(move |input| {
            let extracted = extract(&nodes(&input.args[0]), &ty, options)?;
            if extracted.fits.unset_bits() > 0 {
                bail!("a Yson value does not fit {ty}, which cannot be NULL");
            }
            Ok(extracted.column)
        }))
    })
}

fn to_dict(call: &mut Call<'_>, payload: Type) -> Result<Expr> {
    to(call, Type::dict(Type::String, payload))
}

fn to(call: &mut Call<'_>, ty: Type) -> Result<Expr> {
    let node = node_argument(&call.value(0)?)?;
    with_options(call, 1, |options| Ok(contents(&node, ty.clone(), options)))
}

/// Converts to an Optional scalar, or to a list or dictionary, which is empty for a node of another
/// kind. A NULL node gives NULL if `ty` is Optional. Unlike in `Yson::ConvertTo`, `#` is no NULL.
pub fn contents(node: &Expr, ty: Type, options: Options) -> Expr {
    if is_node(ty.required()) {
        return node.or_null();
    }
    let kernel = Kernel::new("Yson::ConvertTo", [node.clone()], ty.clone()).detail(options);
    kernel.try_run(move |input| {
        let (nodes, wanted) = (nodes(&input.args[0]), ty.required());
        // A strict call wants a container even where the items are converted.
        if options.strict && options.auto_convert && !wanted.is_data() {
            let kind = if wanted.item().is_some() {
                Token::List
            } else {
                Token::Map
            };
            for node in nodes.iter().flatten() {
                if node.token()? != kind {
                    bail!(
                        "expected a Yson {}, found {}",
                        kind.kind(),
                        node.token()?.kind()
                    );
                }
            }
        }
        let extracted = extract(&nodes, wanted, options)?;
        let column = extracted
            .column
            .masked(wanted.is_data().then_some(&extracted.fits));
        Ok(column.masked(input.args[0].validity().filter(|_| ty.is_optional())))
    })
}
