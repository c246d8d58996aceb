//! Reaches into a node by a key or by a YPath.

use super::conversions::contents;
use super::inspection::{is_container, map_of};
use super::node::{Node, is_node, item_at, node_type};
use super::options::with_options;
use super::parsing::{json_behind, node_argument, node_of_json};
use crate::formats::json::{Characters, Form, walk};
use crate::functions::rows::per_row;
use crate::functions::strings::shapes::{Buffer, Text};
use crate::functions::{Call, Function, builtins, cast, convert, expected, scalar};
use crate::plan::{Expr, Kernel};
use crate::types::Type;
use crate::{Result, bail};

const BY_KEY: &str = "node, key, options?";
const BY_PATH: &str = "node, path, options?";

pub const FUNCTIONS: &[Function] = builtins! {
    /// Whether a map has a key, or a list has the index that the key spells.
    "Yson::Contains" = scalar(BY_KEY, contains);
    example "Yson::Contains('[a; b]'y, '2')" => "false";

    /// The node at a key of a map, or at the index of a list that the key spells, or NULL. A negative
    /// index counts from the end. `node.key` and `node[key]` do the same.
    "Yson::Lookup" = scalar(BY_KEY, |call| find(call, Route::Key, node_type()));
    example "Yson::SerializeText(Yson::Lookup('[a; [b]]'y, '-1'))" => r#"["b"]"#;

    /// `Yson::Lookup`, then `Yson::ConvertToBool`.
    "Yson::LookupBool" = scalar(BY_KEY, |call| find(call, Route::Key, Type::Bool));
    example "Yson::LookupBool('{a = %true}'y, 'a')" => "true";

    /// `Yson::Lookup`, then `Yson::ConvertToInt64`.
    "Yson::LookupInt64" = scalar(BY_KEY, |call| find(call, Route::Key, Type::Int64));
    example r#"Yson::LookupInt64('{"a": -1}'j, 'a')"# => "-1";

    /// `Yson::Lookup`, then `Yson::ConvertToUint64`.
    "Yson::LookupUint64" = scalar(BY_KEY, |call| find(call, Route::Key, Type::Uint64));
    example "Yson::LookupUint64('{a = 1}'y, 'b')" => "NULL";

    /// `Yson::Lookup`, then `Yson::ConvertToDouble`.
    "Yson::LookupDouble" = scalar(BY_KEY, |call| find(call, Route::Key, Type::Double));
    example "Yson::LookupDouble('[0.5]'j, '0')" => "0.5";

    /// `Yson::Lookup`, then `Yson::ConvertToString`.
    "Yson::LookupString" = scalar(BY_KEY, |call| find(call, Route::Key, Type::String));
    example "Yson::LookupString('{a = word}'y, 'a')" => "word";

    /// `Yson::Lookup`, then `Yson::ConvertToList` if it finds a node.
    "Yson::LookupList" = scalar(BY_KEY, |call| find(call, Route::Key, Type::list(node_type())));
    example "ListLength(Yson::LookupList('{a = [1; x]}'y, 'a'))" => "2";

    /// `Yson::Lookup`, then `Yson::ConvertToDict` if it finds a node.
    "Yson::LookupDict" = scalar(BY_KEY, |call| find(call, Route::Key, Type::dict(Type::String, node_type())));
    example "DictKeys(Yson::LookupDict('{a = {b = 1}}'y, 'a'))" => r#"["b"]"#;

    /// The node at a path such as `/users/0/name`, or NULL. The step `@` leads to the attributes.
    "Yson::YPath" = scalar(BY_PATH, |call| find(call, Route::Path, node_type()));
    example "Yson::SerializeText(Yson::YPath('{a = <b = 1> #}'y, '/a/@'))" => r#"{"b"=1}"#;

    /// `Yson::YPath`, then `Yson::ConvertToBool`.
    "Yson::YPathBool" = scalar(BY_PATH, |call| find(call, Route::Path, Type::Bool));
    example "Yson::YPathBool('[[false]]'j, '/0/0')" => "false";

    /// `Yson::YPath`, then `Yson::ConvertToInt64`.
    "Yson::YPathInt64" = scalar(BY_PATH, |call| find(call, Route::Path, Type::Int64));
    example "Yson::YPathInt64('<size = 3> #'y, '/@/size')" => "3";

    /// `Yson::YPath`, then `Yson::ConvertToUint64`.
    "Yson::YPathUint64" = scalar(BY_PATH, |call| find(call, Route::Path, Type::Uint64));
    example "Yson::YPathUint64('{a = [1u; 2u]}'y, '/a/-1')" => "2";

    /// `Yson::YPath`, then `Yson::ConvertToDouble`.
    "Yson::YPathDouble" = scalar(BY_PATH, |call| find(call, Route::Path, Type::Double));
    example "Yson::YPathDouble('{a = 1}'y, '/a/b')" => "NULL";

    /// `Yson::YPath`, then `Yson::ConvertToString`.
    "Yson::YPathString" = scalar(BY_PATH, |call| find(call, Route::Path, Type::String));
    example r#"Yson::YPathString('{"a": [{"b": "word"}]}'j, '/a/0/b')"# => "word";

    /// `Yson::YPath`, then `Yson::ConvertToList` if it finds a node.
    "Yson::YPathList" = scalar(BY_PATH, |call| find(call, Route::Path, Type::list(node_type())));
    example "ListLength(Yson::YPathList('{a = {b = [1]}}'y, '/a/b'))" => "1";

    /// `Yson::YPath`, then `Yson::ConvertToDict` if it finds a node.
    "Yson::YPathDict" = scalar(BY_PATH, |call| find(call, Route::Path, Type::dict(Type::String, node_type())));
    example "DictKeys(Yson::YPathDict('[{b = 1}]'y, '/0'))" => r#"["b"]"#;
};

/// What the second argument of a lookup is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Route {
    Key,
    Path,
}

/// `value.key` and `value[key]`, if the value is a document or a node.
pub fn member(value: &Expr, key: &Expr) -> Option<Result<Expr>> {
    let ty = value.ty().required();
    (matches!(ty, Type::Yson | Type::Json | Type::JsonDocument) || is_node(ty)).then(|| {
        let key = match key.ty().required().is_integer() {
            true => cast(key, &Type::String.optional())?,
            false => key.clone(),
        };
        lookup(&node_argument(value)?, &key, Route::Key)
    })
}

fn find(call: &mut Call<'_>, route: Route, ty: Type) -> Result<Expr> {
    let found = lookup(&node_argument(&call.value(0)?)?, &call.value(1)?, route)?;
    with_options(call, 2, |options| {
        Ok(contents(&found, ty.clone().optional(), options))
    })
}

fn key_argument(key: &Expr) -> Result<Expr> {
    convert(key, &Type::String.optional()).map_err(|_| expected("a string to look up", key.ty()))
}

/// The node that a key or path leads to, or NULL.
pub fn lookup(node: &Expr, key: &Expr, route: Route) -> Result<Expr> {
    let json = json_behind(node);
    let is_json = json.is_some();
    let args = [json.unwrap_or(node).clone(), key_argument(key)?];
    let kernel = Kernel::new("Yson::Lookup", args, node_type().optional()).broadcasting();
    Ok(kernel.detail(route).try_run(move |input| {
        per_row!(input, (document: Option<&[u8]>, key: Option<&[u8]>) -> Result<Option<Text<'_>>> {
            let Some((document, key)) = document.zip(key) else {
                return Ok(None);
            };
            match (route, is_json) {
                (Route::Key, false) => Ok(Node(document).child(key)?.map(|child| Text::Borrowed(child.0))),
                (Route::Key, true) => follow_json(document, [key].into_iter()),
                (Route::Path, false) => follow(Node(document), &mut steps(key)?),
                (Route::Path, true) => follow_json(document, steps(key)?),
            }
        })
    }))
}

fn steps(path: &[u8]) -> Result<impl Iterator<Item = &[u8]>> {
    match path.strip_prefix(b"//").or(path.strip_prefix(b"/")) {
        Some(steps) if !path.ends_with(b"/") => Ok(steps.split(|&byte| byte == b'/')),
        _ => bail!(
            "the YPath `{}` must begin with `/` and not end with one",
            String::from_utf8_lossy(path)
        ),
    }
}

fn follow<'a, 'p>(
    mut node: Node<'a>,
    steps: &mut impl Iterator<Item = &'p [u8]>,
) -> Result<Option<Text<'a>>> {
    while let Some(step) = steps.next() {
        if step == b"@" {
            let (attributes, _) = node.split()?;
            if attributes.is_empty() {
                return Ok(None);
            }
            let map = map_of(&attributes)?;
            return Ok(follow(Node(&map.0), steps)?.map(|found| Text::Built(Buffer::of(&found))));
        }
        match node.child(step)? {
            Some(child) => node = child,
            None => return Ok(None),
        }
    }
    Ok(Some(Text::Borrowed(node.0)))
}

/// Only the part that is found becomes a node.
fn follow_json<'a, 'p>(
    json: &[u8],
    mut steps: impl Iterator<Item = &'p [u8]>,
) -> Result<Option<Text<'a>>> {
    let found = steps.try_fold(json.trim_ascii_start(), |value, step| {
        match Form::of(value) {
            Form::Object => walk::member(value, step),
            Form::Array => item_at(&walk::parts(value).collect::<Vec<_>>(), step),
            _ => None,
        }
    });
    found
        .map(|json| Ok(Text::Built(node_of_json(json, Characters::Unicode)?.0)))
        .transpose()
}

fn contains(call: &mut Call<'_>) -> Result<Expr> {
    let args = [
        node_argument(&call.value(0)?)?,
        key_argument(&call.value(1)?)?,
    ];
    with_options(call, 2, |options| {
        let kernel =
            Kernel::new("Yson::Contains", args.clone(), Type::Bool.optional()).broadcasting();
        Ok(kernel.detail(options).try_run(move |input| {
            per_row!(input, (node: Option<Node<'_>>, key: Option<&[u8]>) -> Result<Option<bool>> {
                match node.zip(key) {
                    Some((node, key)) if is_container(node, options)? => Ok(Some(node.child(key)?.is_some())),
                    _ => Ok(None),
                }
            })
        }))
    })
}
