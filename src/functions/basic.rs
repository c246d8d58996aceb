//! The basic functions.

use super::{Call, Function, builtins, scalar};
use crate::Result;
use crate::plan::Expr;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Counts the bytes in a string.
    "LENGTH" | "LEN"(text: &[u8]) -> u32 { text.len() as u32 }
    example "LENGTH('año')" => "4";

    /// Wraps a value in Optional.
    "Just" = scalar("value", just);
    example "Just(1)" => "1";
};

fn just(call: &mut Call<'_>) -> Result<Expr> {
    Ok(call.value(0)?.just())
}
