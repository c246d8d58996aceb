//! RowBinary: little-endian values with nothing between them.

use super::parse::{map_of, tuple_of};
use super::spell::{padded, tuple_parts};
use super::types::{WireType, to_ticks};
use crate::formats::view::{Cell, View};
use crate::types::calendar::Temporal;
use crate::types::decimal::power_of_ten;
use crate::types::{Type, Value};

pub enum Stop {
    /// More bytes are needed.
    CutShort,
    Invalid,
}

/// How many bytes a number takes, and whether it has a sign.
fn width(ty: &Type) -> (usize, bool) {
    match ty {
        Type::Bool | Type::Uint8 => (1, false),
        Type::Uint16 | Type::Date => (2, false),
        Type::Uint32 | Type::Datetime => (4, false),
        Type::Uint64 => (8, false),
        Type::Int8 => (1, true),
        Type::Int16 => (2, true),
        Type::Int32
        | Type::Date32
        | Type::Decimal {
            precision: ..=9, ..
        } => (4, true),
        Type::Decimal {
            precision: 19.., ..
        } => (16, true),
        _ => (8, true),
    }
}

/// Between YQL's bytes of a Uuid and ClickHouse's two little-endian halves.
fn uuid_halves(bytes: [u8; 16]) -> u128 {
    uuid::Uuid::from_bytes_le(bytes).as_u128().rotate_left(64)
}

/// Gives nothing for a NULL that the type does not allow, or a string that is too long for it.
pub fn write(ty: &WireType, view: &View, row: usize, out: &mut Vec<u8>) -> Option<()> {
    let mut integer =
        |value: i128, ty: &Type| out.extend_from_slice(&value.to_le_bytes()[..width(ty).0]);
    match (ty, view.plain(row)) {
        (WireType::Nullable(_), Cell::Null) => out.push(1),
        (_, Cell::Null) => return None,
        (WireType::Nullable(inner), _) => {
            out.push(0);
            write(inner, view, row, out)?;
        }
        (WireType::Plain(ty), Cell::Bool(value)) => integer(value.into(), ty),
        (WireType::Plain(ty), Cell::Signed(value)) => integer(value.into(), ty),
        (WireType::Plain(ty), Cell::Unsigned(value)) => integer(value.into(), ty),
        (WireType::Plain(ty), Cell::Decimal { value, .. } | Cell::Time(value, _)) => {
            integer(value, ty)
        }
        (WireType::DateTime64(digits), Cell::Time(count, time)) => {
            integer(to_ticks(count, time.unit, *digits), &Type::Int64)
        }
        (_, Cell::Float(value)) => out.extend(value.to_le_bytes()),
        (_, Cell::Double(value)) => out.extend(value.to_le_bytes()),
        (_, Cell::Uuid(bytes)) => out.extend(uuid_halves(bytes.try_into().ok()?).to_le_bytes()),
        (WireType::FixedString(length), Cell::Text(text)) => out.extend(padded(text, *length)?),
        (_, Cell::Text(text) | Cell::Json(text) | Cell::Yson(text)) => {
            write_length(text.len(), out);
            out.extend_from_slice(text);
        }
        (WireType::Array(item), Cell::List(items, mut range)) => {
            write_length(range.len(), out);
            range.try_for_each(|at| write(item, items, at, out))?;
        }
        (
            WireType::Map(parts),
            Cell::Dict {
                keys,
                payloads,
                mut entries,
            },
        ) => {
            write_length(entries.len(), out);
            entries.try_for_each(|at| {
                write(&parts[0], keys, at, out).and(write(&parts[1], payloads, at, out))
            })?;
        }
        (WireType::Tuple(elements), cell) => tuple_parts(elements, cell)?
            .into_iter()
            .try_for_each(|(own, view)| write(&own.ty, view, row, out))?,
        _ => return None,
    }
    Some(())
}

fn write_length(mut length: usize, out: &mut Vec<u8>) {
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

pub fn read(ty: &WireType, input: &mut &[u8]) -> Result<Value, Stop> {
    let valid = |value: Option<Value>| value.ok_or(Stop::Invalid);
    Ok(match ty {
        WireType::Nullable(inner) => match bytes(input)? {
            [0] => read(inner, input)?,
            [1] => Value::Null,
            _ => return Err(Stop::Invalid),
        },
        WireType::Plain(Type::String) => {
            let length = read_length(input)?;
            read(&WireType::FixedString(length), input)?
        }
        WireType::FixedString(length) => {
            Value::Bytes(input.split_off(..*length).ok_or(Stop::CutShort)?.to_vec())
        }
        WireType::Plain(Type::Float) => Value::Float(f32::from_le_bytes(bytes(input)?).into()),
        WireType::Plain(Type::Double) => Value::Float(f64::from_le_bytes(bytes(input)?)),
        WireType::Plain(Type::Uuid) => Value::Bytes(
            uuid::Uuid::from_u128(u128::from_le_bytes(bytes(input)?).rotate_left(64))
                .to_bytes_le()
                .into(),
        ),
        WireType::Plain(ty) => {
            let ((length, is_signed), mut all) = (width(ty), [0; 16]);
            all[16 - length..].copy_from_slice(input.split_off(..length).ok_or(Stop::CutShort)?);
            let shift = 128 - 8 * length;
            let number = if is_signed {
                i128::from_le_bytes(all) >> shift
            } else {
                (u128::from_le_bytes(all) >> shift) as i128
            };
            match ty {
                Type::Bool => Value::Bool(number != 0),
                Type::Decimal { precision, .. }
                    if number.unsigned_abs() >= power_of_ten(*precision) as u128 =>
                {
                    return Err(Stop::Invalid);
                }
                _ if Temporal::of(ty).is_some_and(|time| time.checked(number).is_none()) => {
                    return Err(Stop::Invalid);
                }
                _ => Value::Int(number),
            }
        }
        WireType::DateTime64(digits) => {
            let micros = (i128::from(i64::from_le_bytes(bytes(input)?)) * 1_000_000)
                .div_euclid(power_of_ten(*digits));
            valid(
                Temporal::of(&Type::Timestamp64)
                    .and_then(|time| time.checked(micros))
                    .map(|_| Value::Int(micros)),
            )?
        }
        WireType::Array(item) => Value::List(
            (0..read_length(input)?)
                .map(|_| read(item, input))
                .collect::<Result<_, _>>()?,
        ),
        WireType::Map(parts) => {
            let entries = (0..read_length(input)?)
                .map(|_| Ok([read(&parts[0], input)?, read(&parts[1], input)?]));
            valid(map_of(entries.collect::<Result<_, _>>()?))?
        }
        WireType::Tuple(elements) => tuple_of(
            elements,
            elements
                .iter()
                .map(|own| read(&own.ty, input))
                .collect::<Result<_, _>>()?,
        ),
    })
}

fn bytes<const N: usize>(input: &mut &[u8]) -> Result<[u8; N], Stop> {
    let (first, rest) = input.split_first_chunk().ok_or(Stop::CutShort)?;
    *input = rest;
    Ok(*first)
}

/// No value is longer than a gigabyte, so a larger number means that the reply is garbage.
fn read_length(input: &mut &[u8]) -> Result<usize, Stop> {
    let mut length = 0;
    for shift in (0..35).step_by(7) {
        let [byte] = bytes(input)?;
        length |= usize::from(byte & 0x7F) << shift;
        if byte < 0x80 && length <= 1 << 30 {
            return Ok(length);
        }
    }
    Err(Stop::Invalid)
}
