//! The bytes and bits of a value.

use super::maybe_null;
use crate::columns::{Bitmap, BytesBuilder, Column, Layout};
use crate::config::Pragmas;
use crate::functions::casts::{Mode, is_valid_text, recast, wrapped};
use crate::functions::elementwise::{pass_nulls, strict, strict_kernel};
use crate::functions::operators::{binary, compare, unary};
use crate::functions::rows::per_row;
use crate::functions::{Call, Function, builtins, expected, scalar};
use crate::plan::{Comparison, Expr};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::types::Type;
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the bytes of a number, date, interval, Uuid or string. Numbers are little-endian.
    "ToBytes" = scalar("value", to_bytes);
    example "ToBytes(0x6968us)" => "hi";

    /// Reads a value from what ToBytes gives, or gives NULL if the bytes are no such value.
    "FromBytes" = scalar("bytes, type", from_bytes);
    example "FromBytes('hi', Uint16)" => "26984";

    /// Tests a bit of an integer, counting from the lowest. In a string, bits 0 to 7 are those of
    /// the first byte, and a bit past the end is NULL.
    "TestBit" = scalar("value, bit", test_bit);
    example "TestBit(5u, 2)" => "true";
    example "TestBit('a', 8)" => "NULL";

    /// Sets a bit of an integer.
    "SetBit" = scalar("number, bit", |call| with_bit(call, BinaryOp::BitOr, UnaryOp::Plus));
    example "SetBit(4u, 1)" => "6";

    /// Clears a bit of an integer.
    "ClearBit" = scalar("number, bit", |call| with_bit(call, BinaryOp::BitAnd, UnaryOp::BitNot));
    example "ClearBit(7u, 1)" => "5";

    /// Inverts a bit of an integer.
    "FlipBit" = scalar("number, bit", |call| with_bit(call, BinaryOp::BitXor, UnaryOp::Plus));
    example "FlipBit(7u, 3)" => "15";
};

/// The number type whose bytes are those of `ty`, and how many they are.
fn stored_as(ty: &Type) -> Result<(Type, usize)> {
    use Type::*;
    Ok(match ty {
        Bool => (Uint8, 1),
        Date => (Uint16, 2),
        Datetime => (Uint32, 4),
        Date32 => (Int32, 4),
        Timestamp | Interval | Datetime64 | Timestamp64 | Interval64 => (Int64, 8),
        Int8 | Uint8 => (ty.clone(), 1),
        Int16 | Uint16 => (ty.clone(), 2),
        Int32 | Uint32 | Float => (ty.clone(), 4),
        Int64 | Uint64 | Double => (ty.clone(), 8),
        _ if ty.is_data() => {
            return Err(Diagnostic::unsupported(format_args!(
                "the binary form of {ty}"
            )));
        }
        _ => return Err(expected("a number, a date or a string", ty)),
    })
}

fn is_own_bytes(ty: &Type) -> bool {
    matches!(
        ty,
        Type::String | Type::Utf8 | Type::Json | Type::Yson | Type::Uuid
    )
}

fn to_bytes(call: &mut Call<'_>) -> Result<Expr> {
    let value = call.value(0)?;
    match value.ty() {
        Type::Null => return Ok(value),
        Type::Optional(inner) if is_own_bytes(inner) => {
            return Ok(value.relabel(Type::String.optional()));
        }
        ty if is_own_bytes(ty) => return Ok(value.relabel(Type::String)),
        _ => {}
    }
    let (_, width) = stored_as(value.ty().required())?;
    Ok(
        strict_kernel("ToBytes", [value], Type::String).run(strict(move |args| {
            let words = match args[0].layout() {
                Layout::F32 => args[0]
                    .values()
                    .iter()
                    .map(|value: &f32| value.to_bits().into())
                    .collect(),
                Layout::F64 => args[0]
                    .values()
                    .iter()
                    .map(|value: &f64| value.to_bits())
                    .collect(),
                _ => wrapped(&args[0], &Layout::U64).values::<u64>().to_vec(),
            };
            let mut bytes = BytesBuilder::with_capacity(words.len());
            words
                .iter()
                .for_each(|word| bytes.push_value_ignore_validity(&word.to_le_bytes()[..width]));
            Column::from_bytes(bytes.freeze())
        })),
    )
}

fn from_bytes(call: &mut Call<'_>) -> Result<Expr> {
    let (bytes, ty) = (
        maybe_null(call, 0, Type::String)?,
        super::type_or_name(call, 1)?,
    );
    let kernel = strict_kernel("FromBytes", [bytes], ty.clone().optional());
    if is_own_bytes(&ty) {
        return Ok(kernel.run(strict(move |args| {
            let is_value = |bytes: &[u8]| {
                if ty == Type::Uuid {
                    bytes.len() == 16
                } else {
                    is_valid_text(&ty, bytes)
                }
            };
            args[0].masked(Some(
                &args[0]
                    .bytes()
                    .values_iter()
                    .map(is_value)
                    .collect::<Bitmap>(),
            ))
        })));
    }
    let (number, width) = stored_as(&ty)?;
    Ok(kernel.run(strict(move |args| {
        let word = |bytes: &[u8]| {
            (bytes.len() == width).then(|| {
                bytes
                    .iter()
                    .rfold(0, |word, &byte| word << 8 | u64::from(byte))
            })
        };
        let words = args[0].bytes().values_iter().map(word);
        let numbers = match number {
            Type::Float => {
                Column::from_options(words.map(|word| Some(f32::from_bits(word? as u32))))
            }
            Type::Double => Column::from_options(words.map(|word| word.map(f64::from_bits))),
            _ => wrapped(&Column::from_options(words), &Layout::of(&number)),
        };
        recast(&numbers, &number, &ty, Mode::Checked).or_null()
    })))
}

fn test_bit(call: &mut Call<'_>) -> Result<Expr> {
    let value = call.value(0)?;
    if !value.ty().required().is_text() {
        let bit = with_bit(call, BinaryOp::BitAnd, UnaryOp::Plus)?;
        return compare(Comparison::NotEqual, &bit, &Expr::integer(Type::Uint8, 0));
    }
    let args = [value, maybe_null(call, 1, Type::Int64)?];
    Ok(
        strict_kernel("TestBit", args, Type::Bool.optional()).run_lambdas(|input| {
            let bits = per_row!(input, (text: &[u8], bit: i64) -> Option<bool> {
                Some(text.get(usize::try_from(bit).ok()? / 8)? >> (bit % 8) & 1 == 1)
            });
            Ok(pass_nulls(bits?, input.args))
        }),
    )
}

/// Combines the number with a mask of the one bit, to which `on_mask` is applied first.
fn with_bit(call: &mut Call<'_>, combine: BinaryOp, on_mask: UnaryOp) -> Result<Expr> {
    let (number, bit) = (call.value(0)?, call.value(1)?);
    for value in [&number, &bit] {
        if *value.ty() == Type::Null {
            return Ok(Expr::null());
        } else if !value.ty().required().is_integer() {
            return Err(expected("an integer", value.ty()));
        }
    }
    let (one, pragmas) = (
        Expr::integer(number.ty().required().clone(), 1),
        Pragmas::default(),
    );
    let mask = unary(on_mask, &binary(BinaryOp::ShiftLeft, &one, &bit, &pragmas)?)?;
    binary(combine, &number, &mask, &pragmas)
}
