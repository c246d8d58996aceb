//! Takes what a node holds without converting it: `Yson::AsString` and its kin.

use super::conversions::contents;
use super::node::{Node, node_type};
use super::options::Options;
use super::parsing::node_argument;
use crate::formats::yson::Token;
use crate::functions::rows::per_row;
use crate::functions::{Call, Function, builtins, operators, scalar};
use crate::plan::Expr;
use crate::types::Type;
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// What a node of just this kind holds. Any other node fails the query.
    "Yson::AsBool" | "Yson::AsInt64" | "Yson::AsUint64" | "Yson::AsDouble" | "Yson::AsString"
        | "Yson::AsUtf8" | "Yson::AsList" | "Yson::AsDict" = scalar("node", required);
    example "Yson::AsInt64('7'y)" => "7";

    /// What a node of just this kind holds, and NULL for any other.
    "Yson::TryAsBool" | "Yson::TryAsInt64" | "Yson::TryAsUint64" | "Yson::TryAsDouble"
        | "Yson::TryAsString" | "Yson::TryAsUtf8" | "Yson::TryUtf8" | "Yson::TryAsList"
        | "Yson::TryAsDict" = scalar("node", optional);
    example "Yson::TryAsInt64('7u'y)" => "NULL";
    example "ListLength(Yson::TryAsList('[1; 2]'y))" => "2";

    /// Whether a node is a string of valid UTF-8.
    "Yson::IsUtf8"(node: Node<'_>) -> Result<bool> { Ok(is_utf8(&node.token()?)) }
    example r#"Yson::IsUtf8(@@"\xFF"@@y)"# => "false";
};

type KindTest = fn(&Token<'_>) -> bool;

fn is_utf8(token: &Token<'_>) -> bool {
    matches!(token, Token::String(text) if str::from_utf8(text).is_ok())
}

/// The kind of node that a function is named for, and the type of what it holds.
fn kind(function: &str) -> (KindTest, Type) {
    match function.rsplit_once("As").map(|(_, kind)| kind) {
        Some("Bool") => (|token| matches!(token, Token::Bool(_)), Type::Bool),
        Some("Int64") => (|token| matches!(token, Token::Int64(_)), Type::Int64),
        Some("Uint64") => (|token| matches!(token, Token::Uint64(_)), Type::Uint64),
        Some("Double") => (|token| matches!(token, Token::Double(_)), Type::Double),
        Some("String") => (|token| matches!(token, Token::String(_)), Type::String),
        Some("List") => (|token| *token == Token::List, Type::list(node_type())),
        Some("Dict") => (
            |token| *token == Token::Map,
            Type::dict(Type::String, node_type()),
        ),
        _ => (is_utf8, Type::Utf8),
    }
}

fn required(call: &mut Call<'_>) -> Result<Expr> {
    let ((is_of_kind, ty), name) = (kind(call.name), call.name);
    Expr::lift(&[node_argument(&call.value(0)?)?], |node| {
        let checked = call
            .kernel(node.to_vec(), node_type())
            .try_run(move |input| {
                for node in input.args[0].bytes().values_iter() {
                    let token = Node(node).token()?;
                    if !is_of_kind(&token) {
                        bail!("{name} cannot take this Yson {}", token.kind());
                    }
                }
                Ok(input.args[0].clone())
            });
        Ok(contents(&checked, ty.optional(), Options::default()).assume_present())
    })
}

fn optional(call: &mut Call<'_>) -> Result<Expr> {
    let (is_of_kind, ty) = kind(call.name);
    Expr::lift(&[node_argument(&call.value(0)?)?], |node| {
        let fits = call.kernel(node.to_vec(), Type::Bool).try_run(move |input| {
            per_row!(input, (node: Node<'_>) -> Result<bool> { Ok(is_of_kind(&node.token()?)) })
        });
        let value = contents(&node[0], ty.optional(), Options::default());
        operators::case(vec![(fits, value)], Expr::null())
    })
}
