//! What can be asked of a node as a whole: its kind, length, attributes, equality and hash.

use super::conversions::contents;
use super::node::{Entry, NewNode, Node, node_type};
use super::options::{Options, with_options};
use super::parsing::{node_argument, optional_like};
use super::serializing::{write_attributed, write_map};
use crate::formats::yson::{Style, Token, Writer};
use crate::functions::digest::wang;
use crate::functions::rows::per_row;
use crate::functions::strings::shapes::Buffer;
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::{Expr, Kernel};
use crate::types::Type;
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Whether a node is `#`, which is also JSON's `null`.
    "Yson::IsEntity"(node: Node<'_>) -> Result<bool> { Ok(node.token()? == Token::Entity) }
    example "Yson::IsEntity('null'j)" => "true";

    /// Whether a node is a boolean.
    "Yson::IsBool"(node: Node<'_>) -> Result<bool> { Ok(matches!(node.token()?, Token::Bool(_))) }
    example "Yson::IsBool('%false'y)" => "true";

    /// Whether a node is a signed integer.
    "Yson::IsInt64"(node: Node<'_>) -> Result<bool> { Ok(matches!(node.token()?, Token::Int64(_))) }
    example "Yson::IsInt64('7u'y)" => "false";

    /// Whether a node is an unsigned integer.
    "Yson::IsUint64"(node: Node<'_>) -> Result<bool> { Ok(matches!(node.token()?, Token::Uint64(_))) }
    example "Yson::IsUint64('7u'y)" => "true";

    /// Whether a node is a floating-point number.
    "Yson::IsDouble"(node: Node<'_>) -> Result<bool> { Ok(matches!(node.token()?, Token::Double(_))) }
    example "Yson::IsDouble('7.'y)" => "true";

    /// Whether a node is a string.
    "Yson::IsString"(node: Node<'_>) -> Result<bool> { Ok(matches!(node.token()?, Token::String(_))) }
    example "Yson::IsString('<a = 1> word'y)" => "true";

    /// Whether a node is a list.
    "Yson::IsList"(node: Node<'_>) -> Result<bool> { Ok(node.token()? == Token::List) }
    example "Yson::IsList('[]'j)" => "true";

    /// Whether a node is a map.
    "Yson::IsDict"(node: Node<'_>) -> Result<bool> { Ok(node.token()? == Token::Map) }
    example "Yson::IsDict('[]'j)" => "false";

    /// How many items a list has, or how many keys a map.
    "Yson::GetLength" = scalar("node, options?", get_length);
    example "Yson::GetLength('{a = 1; b = [2; 3]}'y)" => "2";

    /// The attributes of a node, as a dictionary of nodes.
    "Yson::Attributes" = scalar("node", attributes);
    example "DictKeys(Yson::Attributes('<b = 1; a = 2> #'y))" => r#"["a", "b"]"#;

    /// A node with the entries of a map in place of its attributes. NULL if that is no map.
    "Yson::WithAttributes"(node: Node<'_>, attributes: Node<'_>) -> Result<Option<NewNode>> {
        let mut out = Buffer::new();
        write_attributed(&attributes.entries()?, node.bare()?, &mut Writer::new(&mut out, Style::Binary))?;
        Ok((attributes.token()? == Token::Map).then_some(NewNode(out)))
    }
    example "Yson::SerializeText(Yson::WithAttributes('<a = 1> 5'y, '{b = 2}'y))" => r#"<"b"=2>5"#;

    /// Whether two nodes hold the same tree, whatever their format and the order of their keys.
    "Yson::Equals"(left: Node<'_>, right: Node<'_>) -> Result<bool> { equal(left, right) }
    example r#"Yson::Equals('{b = 2; a = 1}'y, '{"a": 1, "b": 2}'j)"# => "true";

    /// A hash that is the same for equal nodes.
    "Yson::GetHash"(node: Node<'_>) -> Result<u64> { hash(node) }
    example "Yson::GetHash('{a = 1; b = 2}'y) == Yson::GetHash('{b = 2; a = 1}'y)" => "true";
};

/// Whether a node is a list or a map. It must be one if the options are strict and no more.
pub fn is_container(node: Node<'_>, options: Options) -> Result<bool> {
    let token = node.token()?;
    let is_container = matches!(token, Token::List | Token::Map);
    if !is_container && !options.auto_convert {
        options.refuse(|| {
            Diagnostic::invalid(format!(
                "expected a Yson list or map, found {}",
                token.kind()
            ))
        })?;
    }
    Ok(is_container)
}

fn get_length(call: &mut Call<'_>) -> Result<Expr> {
    let node = node_argument(&call.value(0)?)?;
    with_options(call, 1, |options| {
        let kernel = Kernel::new("Yson::GetLength", [node.clone()], Type::Uint64.optional());
        Ok(kernel.detail(options).try_run(move |input| {
            per_row!(input, (node: Option<Node<'_>>) -> Result<Option<u64>> {
                node.map_or(Ok(None), |node| length(node, options))
            })
        }))
    })
}

fn length(node: Node<'_>, options: Options) -> Result<Option<u64>> {
    let mut length = node.entries()?.len() as u64;
    node.each_item(|_| length += 1)?;
    Ok(is_container(node, options)?.then_some(length))
}

fn attributes(call: &mut Call<'_>) -> Result<Expr> {
    let node = node_argument(&call.value(0)?)?;
    let map = Kernel::new(call.name, [node.clone()], optional_like(&node, node_type())).try_run(
        |input| {
            per_row!(input, (node: Option<Node<'_>>) -> Result<Option<NewNode>> {
                node.map(|node| map_of(&node.split()?.0)).transpose()
            })
        },
    );
    let ty = optional_like(&node, Type::dict(Type::String, node_type()));
    Ok(contents(&map, ty, Options::default()))
}

pub fn map_of(entries: &[Entry<'_>]) -> Result<NewNode> {
    let mut out = Buffer::new();
    write_map(entries, &mut Writer::new(&mut out, Style::Binary))?;
    Ok(NewNode(out))
}

fn equal(left: Node<'_>, right: Node<'_>) -> Result<bool> {
    if left.0 == right.0 {
        return Ok(true);
    }
    let ((left_attributes, left), (right_attributes, right)) = (left.split()?, right.split()?);
    let equal_entries = |a: &Entry<'_>, b: &Entry<'_>| Ok(a.0 == b.0 && equal(a.1, b.1)?);
    Ok(
        all_equal(&left_attributes, &right_attributes, equal_entries)?
            && match (left.token()?, right.token()?) {
                (Token::List, Token::List) => {
                    all_equal(&left.items()?, &right.items()?, |a, b| equal(*a, *b))?
                }
                (Token::Map, Token::Map) => {
                    all_equal(&left.entries()?, &right.entries()?, equal_entries)?
                }
                (Token::Double(a), Token::Double(b)) if a.is_nan() => b.is_nan(),
                (a, b) => a == b,
            },
    )
}

fn all_equal<T>(left: &[T], right: &[T], equal: impl Fn(&T, &T) -> Result<bool>) -> Result<bool> {
    let mut pairs = left.iter().zip(right);
    pairs.try_fold(left.len() == right.len(), |so_far, (a, b)| {
        Ok(so_far && equal(a, b)?)
    })
}

/// YQL's own hash, which mixes a number for the kind of node with a hash of its content.
fn hash(node: Node<'_>) -> Result<u64> {
    let (attributes, value) = node.split()?;
    let (kind, content) = match value.token()? {
        _ if !attributes.is_empty() => (8, mix(hash_entries(&attributes)?, hash(value)?)),
        Token::String(text) => (0, naive_cityhash::cityhash64(&text)),
        Token::Bool(value) => (1, value.into()),
        Token::Int64(value) => (2, value.cast_unsigned()),
        Token::Uint64(value) => (3, value),
        Token::Double(value) if value.is_nan() => (4, u64::MAX),
        // Adding zero turns -0 into 0.
        Token::Double(value) => (4, (value + 0.0).to_bits()),
        Token::Entity | Token::Attributes => (5, u64::MAX),
        Token::List => (
            6,
            value
                .items()?
                .into_iter()
                .try_fold(0, |all, item| hash(item).map(|item| mix(all, item)))?,
        ),
        Token::Map => (7, hash_entries(&value.entries()?)?),
    };
    Ok(mix(kind, content))
}

fn hash_entries(entries: &[Entry<'_>]) -> Result<u64> {
    entries.iter().try_fold(0, |all, (key, value)| {
        Ok(mix(
            all,
            mix(naive_cityhash::cityhash64(key), hash(*value)?),
        ))
    })
}

fn mix(first: u64, second: u64) -> u64 {
    wang(first) ^ second
}
