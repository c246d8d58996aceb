//! The basic functions on strings, which count in bytes.

use memchr::memmem::{Finder, FinderRev};

use super::maybe_null;
use crate::Result;
use crate::columns::Column;
use crate::functions::elementwise::{pass_nulls, strict, strict_kernel};
use crate::functions::rows::per_row;
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::{Expr, Input};
use crate::types::{Type, Value};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Counts the bytes in a string or, as in ClickHouse, the items in a list or a dictionary.
    "LENGTH" | "LEN" = scalar("text", |call| {
        if let Type::List(_) | Type::EmptyList | Type::Dict(..) | Type::EmptyDict = call.value(0)?.ty().required() {
            return crate::functions::lists::summary::length(call);
        }
        let kernel = strict_kernel("LENGTH", [maybe_null(call, 0, Type::String)?], Type::Uint32);
        Ok(kernel.cheap().run(strict(|args| Column::from_vec(args[0].bytes().len_iter().collect()))))
    });
    example "LENGTH('año')" => "4";

    /// Takes `length` bytes from a position that counts from 0. A NULL position is the start, and
    /// a NULL length reaches the end.
    "SUBSTRING"(text: &[u8], position: Option<u32>, length: Option<u32>) -> &[u8] {
        let rest = text.get(position.unwrap_or(0) as usize..).unwrap_or_default();
        length.and_then(|length| rest.get(..length as usize)).unwrap_or(rest)
    }
    example "SUBSTRING('notebook', 4, 3)" => "boo";

    /// Finds the first occurrence that starts at or after a position, or gives NULL.
    "FIND" = scalar("text, part, position?", |call| search(call, find));
    example "FIND('banana', 'an', 2)" => "3";

    /// Finds the last occurrence that starts at or before a position, or gives NULL.
    "RFIND" = scalar("text, part, position?", |call| search(call, find_last));
    example "RFIND('banana', 'an', 2)" => "1";

    /// Tests whether a string starts with another.
    "StartsWith"(text: &[u8], prefix: &[u8]) -> bool { text.starts_with(prefix) }
    example "StartsWith('notebook', 'note')" => "true";

    /// Tests whether a string ends with another.
    "EndsWith"(text: &[u8], suffix: &[u8]) -> bool { text.ends_with(suffix) }
    example "EndsWith('notebook', 'note')" => "false";

    /// Gives the byte at a position that counts from 0, or NULL past the end.
    "ByteAt"(text: &[u8], position: u32) -> Option<u8> { text.get(position as usize).copied() }
    example "ByteAt('AB', 1)" => "66";
};

fn search(call: &mut Call<'_>, run: fn(&Input<'_>) -> Result<Column>) -> Result<Expr> {
    let result = Type::Uint32.optional();
    let position = match call.args.len() {
        3 => call.value_as(2, &result)?,
        _ => Expr::constant(result.clone(), Value::Null),
    };
    let args = [
        maybe_null(call, 0, Type::String)?,
        maybe_null(call, 1, Type::String)?,
        position,
    ];
    let kernel = call.kernel(args, result).broadcasting();
    Ok(kernel.run_lambdas(move |input| Ok(pass_nulls(run(input)?, &input.args[..2]))))
}

/// The searcher is built again only when the part changes, and so once for a constant.
fn find(input: &Input<'_>) -> Result<Column> {
    let mut finder = Finder::new(b"");
    per_row!(input, (text: &[u8], part: &[u8], position: Option<u32>) -> Option<u32> {
        if !std::ptr::eq(finder.needle(), part) {
            finder = Finder::new(part);
        }
        let start = position.unwrap_or(0);
        Some(start + finder.find(text.get(start as usize..)?)? as u32)
    })
}

fn find_last(input: &Input<'_>) -> Result<Column> {
    let mut finder = FinderRev::new(b"");
    per_row!(input, (text: &[u8], part: &[u8], position: Option<u32>) -> Option<u32> {
        if !std::ptr::eq(finder.needle(), part) {
            finder = FinderRev::new(part);
        }
        let head = position.and_then(|last| text.get(..last as usize + part.len()));
        finder.rfind(head.unwrap_or(text)).map(|found| found as u32)
    })
}
