//! Columns as Python's `array` module reads them. `yql_wire.py` is the other end.
//!
//! Numbers are raw. Strings and lists are their lengths and then their contents. An Optional is a
//! byte for each row and then the values that are there, and a variant likewise for each case.

use serde::de::IgnoredAny;

use crate::columns::{Bitmap, BytesBuilder, Column, Layout, sorted_dicts, with_native};
use crate::formats::yson;
use crate::types::calendar::{Temporal, Zone, pack, unpack};
use crate::types::{Type, decimal};
use crate::{Diagnostic, Result, bail};

pub fn write(column: &Column, ty: &Type, out: &mut Vec<u8>) {
    let lengths = |lengths: &mut dyn Iterator<Item = usize>, out: &mut Vec<u8>| {
        out.extend(lengths.flat_map(|length| (length as u32).to_ne_bytes()))
    };
    match ty.untagged() {
        Type::Optional(inner) => {
            let present = column.valid_rows();
            out.extend(present.iter().map(u8::from));
            write(&column.filter(&present).unwrapped(inner), inner, out);
        }
        Type::Bool => out.extend(column.bits().iter().map(u8::from)),
        ty @ (Type::List(_) | Type::Stream(_) | Type::Dict(..)) => {
            let lists = column.lists();
            lengths(&mut lists.ranges().map(|range| range.len()), out);
            write(lists.items(), &item_type(ty), out);
        }
        ty @ (Type::Tuple(_) | Type::Struct(_)) => column
            .fields()
            .iter()
            .zip(ty.parts())
            .for_each(|(field, ty)| write(field, ty, out)),
        Type::Variant(cases) => {
            let indexes = column.field(0);
            write(&indexes, &Type::Uint32, out);
            for (ty, case) in cases.parts().into_iter().zip(0..) {
                write(
                    &column
                        .field(case as usize + 1)
                        .filter(&chosen(&indexes, case)),
                    ty,
                    out,
                );
            }
        }
        ty if ty.is_zoned() => {
            let each = || column.values().iter().map(|&value| unpack(value));
            out.extend(each().flat_map(|(count, _)| count.to_ne_bytes()));
            lengths(&mut each().map(|(_, zone)| zone.name().len()), out);
            out.extend(each().flat_map(|(_, zone)| zone.name().bytes()));
        }
        ty => match Layout::of(ty) {
            Layout::Bytes => {
                lengths(
                    &mut column.bytes().len_iter().map(|length| length as usize),
                    out,
                );
                column
                    .bytes()
                    .values_iter()
                    .for_each(|text| out.extend_from_slice(text));
            }
            layout => {
                with_native!(layout, T => out.extend_from_slice(bytemuck::cast_slice(column.values::<T>())), _ => {})
            }
        },
    }
}

pub fn read(ty: &Type, rows: usize, input: &mut &[u8]) -> Result<Column> {
    let flags = |input: &mut &[u8]| {
        take(input, rows).map(|bytes| bytes.iter().map(|&byte| byte != 0).collect::<Bitmap>())
    };
    let lengths = |input: &mut &[u8]| {
        numbers::<u32>(input, rows)
            .map(|all| Vec::from_iter(all.into_iter().map(|length| length as usize)))
    };
    Ok(match ty.untagged() {
        Type::Optional(inner) => {
            let present = flags(input)?;
            read(inner, present.set_bits(), input)?
                .just(inner)
                .scatter(&present)
        }
        Type::Bool => Column::from_bits(flags(input)?),
        Type::Null => Column::nulls(ty, rows),
        Type::EmptyList | Type::EmptyDict => Column::nulls(ty, rows).with_validity(None),
        own @ (Type::List(_) | Type::Stream(_) | Type::Dict(..)) => {
            let lengths = lengths(input)?;
            let items = read(&item_type(own), lengths.iter().sum(), input)?;
            match own {
                Type::Dict(..) => sorted_dicts(lengths, items)
                    .map_err(|_| Diagnostic::invalid("a dictionary has a key twice"))?,
                _ => Column::from_lists(lengths, items),
            }
        }
        own @ (Type::Tuple(_) | Type::Struct(_)) => Column::from_fields(
            rows,
            own.parts()
                .into_iter()
                .map(|ty| read(ty, rows, input))
                .collect::<Result<_>>()?,
        ),
        Type::Variant(cases) => {
            let mut fields = vec![read(&Type::Uint32, rows, input)?];
            for (ty, case) in cases.parts().into_iter().zip(0..) {
                let chosen = chosen(&fields[0], case);
                fields.push(read(ty, chosen.set_bits(), input)?.scatter(&chosen));
            }
            Column::from_fields(rows, fields)
        }
        own if own.is_zoned() => {
            let (counts, zones) = (
                numbers::<i64>(input, rows)?,
                read(&Type::String, rows, input)?,
            );
            let value = |(count, zone): (i64, &[u8])| {
                Some(pack(
                    Temporal::of(own)?.checked(count.into())?,
                    Zone::named(zone)?,
                ))
            };
            let values: Option<_> = counts
                .into_iter()
                .zip(zones.bytes().values_iter())
                .map(value)
                .collect();
            Column::from_vec(values.ok_or_else(|| misfit(own))?)
        }
        own => match Layout::of(own) {
            Layout::Bytes => {
                let mut texts = BytesBuilder::with_capacity(rows);
                for length in lengths(input)? {
                    texts.push_value(
                        Some(take(input, length)?)
                            .filter(|text| is_text_of(own, text))
                            .ok_or_else(|| misfit(own))?,
                    );
                }
                Column::from_bytes(texts.freeze())
            }
            layout => with_native!(layout, T => {
                let values = numbers::<T>(input, rows)?;
                check_range(own, &mut values.iter().map(|&value| num_traits::AsPrimitive::<i128>::as_(value)))?;
                Column::from_vec(values)
            }, _ => Column::unit(rows)),
        },
    })
}

fn item_type(container: &Type) -> Type {
    container
        .item()
        .cloned()
        .unwrap_or_else(|| Type::tuple(container.parts().into_iter().cloned()))
}

fn chosen(indexes: &Column, case: u32) -> Bitmap {
    indexes
        .values::<u32>()
        .iter()
        .map(|&index| index == case)
        .collect()
}

fn take<'a>(input: &mut &'a [u8], length: usize) -> Result<&'a [u8]> {
    input
        .split_off(..length)
        .ok_or_else(|| Diagnostic::invalid("it is cut short"))
}

fn numbers<T: bytemuck::Pod>(input: &mut &[u8], count: usize) -> Result<Vec<T>> {
    let bytes = take(input, count * size_of::<T>())?;
    Ok(bytes
        .chunks_exact(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
        .collect())
}

fn is_text_of(ty: &Type, text: &[u8]) -> bool {
    match ty {
        Type::Utf8 => str::from_utf8(text).is_ok(),
        Type::Json | Type::JsonDocument => serde_json::from_slice::<IgnoredAny>(text).is_ok(),
        Type::Yson => yson::validate(text).is_ok(),
        Type::Uuid => text.len() == 16,
        _ => true,
    }
}

fn check_range(ty: &Type, values: &mut dyn Iterator<Item = i128>) -> Result<()> {
    let outside = match (ty, Temporal::of(ty)) {
        (Type::Decimal { precision, .. }, _) => values
            .filter(|&value| decimal::is_finite(value))
            .find(|value| value.abs() >= decimal::power_of_ten(*precision)),
        (_, Some(time)) => values.filter(|&count| time.checked(count).is_none()).min(),
        _ => None,
    };
    match outside {
        Some(_) => bail!("a value is outside the range of {ty}"),
        None => Ok(()),
    }
}

fn misfit(ty: &Type) -> Diagnostic {
    Diagnostic::invalid(format!("a value is not valid as {ty}"))
}
