//! Functions that scripts written for ClickHouse expect.

use super::rows::List;
use super::{Call, Function, builtins, cast, operators, scalar};
use crate::Result;
use crate::columns::{BytesBuilder, Column};
use crate::formats::clickhouse::{Style, WireType, spell};
use crate::formats::view::View;
use crate::plan::{Expr, Kernel};
use crate::syntax::ast::BinaryOp;
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Finds the first occurrence at or after `start`, counting bytes from 1. It gives 0 for none.
    "position"(text: &[u8], part: &[u8], start: Option<u64>) -> u64 {
        let skipped = start.unwrap_or(1).saturating_sub(1);
        let found = text.get(skipped as usize..).and_then(|rest| memchr::memmem::find(rest, part));
        found.map_or(0, |at| skipped + at as u64 + 1)
    }
    example "(position('Test', 'T'), position('Test', 't', 2), position('Test', 'x'))" => "(1, 4, 0)";

    /// Joins strings, and the text of any other values. It is NULL if one of them is.
    "Concat" = scalar("value, more...", concat);
    example "Concat('Key ', 1)" => "Key 1";

    /// The text of a value, as ClickHouse writes it.
    "toString" = scalar("value", |call| to_string(&call.value(0)?));
    example "toString([Datetime('2020-01-02T03:04:05Z')])" => "['2020-01-02 03:04:05']";

    /// Splits a string into words at every ASCII character that is not a letter or a digit.
    "tokens"(text: &[u8]) -> List<&[u8]> {
        let words = text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
        words.filter(|word| !word.is_empty()).collect()
    }
    example "length(tokens('Hello, año-2026!'))" => "3";
};

fn concat(call: &mut Call<'_>) -> Result<Expr> {
    let text = |value: &Expr| match value.ty().required().is_text() {
        true => Ok(value.clone()),
        false => to_string(value),
    };
    let values = call.values(0)?;
    values[1..]
        .iter()
        .try_fold(text(&values[0])?, |joined, value| {
            operators::binary(BinaryOp::Concat, &joined, &text(value)?, call.cx.pragmas())
        })
}

fn to_string(value: &Expr) -> Result<Expr> {
    Expr::lift(std::slice::from_ref(value), |values| {
        let value = &values[0];
        let is_plain = value.ty().is_integer() || value.ty().is_text();
        let Some(wire) = WireType::of(value.ty()).filter(|_| !is_plain) else {
            return cast(value, &Type::String);
        };
        let ty = value.ty().clone();
        let kernel = Kernel::new("toString", [value.clone()], Type::String);
        Ok(kernel.detail(()).run(move |input| {
            let view = View::new(&input.args[0], &ty);
            let (mut texts, mut text) = (BytesBuilder::with_capacity(input.rows), Vec::new());
            for row in 0..input.rows {
                text.clear();
                spell(&wire, &view, row, Style::Raw, &mut text);
                texts.push_value(&text);
            }
            Column::from_bytes(texts.freeze())
        }))
    })
}
