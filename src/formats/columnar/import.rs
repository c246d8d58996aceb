//! Turns an Arrow array from a file into a column of a YQL type, checking what the type promises.

use polars_arrow::array::{
    Array, BinaryArray, BooleanArray, DictionaryArray, DictionaryKey, FixedSizeBinaryArray,
    FixedSizeListArray, ListArray, MapArray, PrimitiveArray, StructArray, Utf8Array, Utf8ViewArray,
};
use polars_arrow::compute::utils::combine_validities_and;
use polars_arrow::datatypes::ArrowDataType as Arrow;
use polars_compute::cast;
use uuid::Uuid;

use super::export::{field_names, is_utf8};
use super::{Clock, damaged, scalars};
use crate::columns::{
    Bitmap, BitmapBuilder, Bytes, BytesBuilder, Column, Direction, Layout, NO_ROW, sort_keys,
    with_native,
};
use crate::types::Type;
use crate::types::calendar::{self, Kind, Temporal, Zone};
use crate::{Diagnostic, Result, bail};

pub fn import(array: &dyn Array, ty: &Type) -> Result<Column> {
    convert(array, ty, None)
}

/// Only the rows that are set in `live` are checked. The others come out as NULL.
fn convert(array: &dyn Array, ty: &Type, live: Option<&Bitmap>) -> Result<Column> {
    let (ty, rows) = (ty.untagged(), array.len());
    let column = if *ty == Type::Null {
        Column::nulls(ty, rows)
    } else if let Some((values, keys)) = dictionary(array) {
        if keys
            .iter()
            .any(|&key| key != NO_ROW && key as usize >= values.len())
        {
            return Err(damaged("a key is not in its dictionary"));
        }
        import(values, &ty.clone().or_null())?
            .take(&keys)
            .masked(live)
    } else {
        let valid = combine_validities_and(array.validity(), live);
        let valid = valid.filter(|valid| valid.unset_bits() > 0);
        let column = match ty {
            Type::Optional(inner) if inner.is_nullable() => {
                convert(child(array, 0)?, inner, valid.as_ref())?.just(inner)
            }
            _ => present(array, ty.required().untagged(), valid.as_ref())?,
        };
        column.with_validity(valid)
    };
    let nulls = |valid: Option<&Bitmap>| valid.map_or(0, Bitmap::unset_bits);
    if !ty.is_nullable() && nulls(column.validity()) > nulls(live) {
        bail!("it holds a NULL, which is not a value of {ty}");
    }
    Ok(column)
}

/// Reads the values of a type that cannot be NULL.
fn present(array: &dyn Array, ty: &Type, valid: Option<&Bitmap>) -> Result<Column> {
    let rows = array.len();
    if let Some(temporal) = Temporal::of(ty) {
        return match temporal.kind {
            Kind::Zoned => zoned(array, temporal, valid),
            _ => scalars::times(array, ty, valid),
        };
    }
    Ok(match ty {
        Type::Bool => Column::from_bits(view::<BooleanArray>(array)?.values().clone()),
        Type::Int64 if Clock::of(array.dtype()).is_some() => scalars::times(array, ty, valid)?,
        Type::Float if *array.dtype() == Arrow::Float16 => {
            let floats = cast::cast(array, &Arrow::Float32, Default::default());
            Column::from_array(floats.map_err(damaged)?)
        }
        Type::Decimal { precision, .. } => scalars::decimals(array, *precision, valid)?,
        Type::String | Type::Yson => Column::from_bytes(bytes(array)?),
        Type::Utf8 | Type::Json | Type::JsonDocument => {
            let texts = bytes(array)?.with_validity(valid.cloned());
            if !is_utf8(&texts) {
                bail!("it holds bytes that are not a value of {ty}");
            }
            Column::from_bytes(texts)
        }
        Type::Uuid => {
            let mut uuids = BytesBuilder::with_capacity(rows);
            for uuid in view::<FixedSizeBinaryArray>(array)?.values_iter() {
                uuids.push_value(
                    Uuid::from_slice(uuid)
                        .map_err(|_| mismatch())?
                        .to_bytes_le(),
                );
            }
            Column::from_bytes(uuids.freeze())
        }
        Type::EmptyList | Type::EmptyDict => Column::nulls(ty, rows),
        Type::List(item) => lists(array, valid, |items, live| convert(items, item, live))?,
        Type::Dict(key, payload) => {
            let entries = lists(array, valid, |entries, live| {
                let keys = convert(child(entries, 0)?, key, live)?;
                let payloads = convert(child(entries, 1)?, payload, live)?;
                Ok(Column::from_fields(entries.len(), vec![keys, payloads]))
            })?;
            sorted_by_key(&entries.masked(valid))?
        }
        Type::Tuple(_) | Type::Struct(_) => {
            let fields = ty.parts().into_iter().zip(children(array, ty, 0)?);
            let fields = fields.map(|(ty, array)| convert(array, ty, valid));
            Column::from_fields(rows, fields.collect::<Result<_>>()?)
        }
        Type::Variant(underlying) => variant(array, underlying, valid)?,
        Type::Void => Column::unit(rows),
        _ => with_native!(Layout::of(ty),
            T => scalars::retyped(view::<PrimitiveArray<T>>(array)?),
            _ => return Err(mismatch())),
    })
}

pub(super) fn view<A: Array>(array: &dyn Array) -> Result<&A> {
    array.as_any().downcast_ref().ok_or_else(mismatch)
}

pub(super) fn mismatch() -> Diagnostic {
    damaged("the values are not of the type that is stated for them")
}

fn child(array: &dyn Array, index: usize) -> Result<&dyn Array> {
    let child = view::<StructArray>(array)?.values().get(index);
    child.map(AsRef::as_ref).ok_or_else(mismatch)
}

/// The arrays for the fields of a tuple or struct, which follow `skip` others in any order.
fn children<'a>(array: &'a dyn Array, record: &Type, skip: usize) -> Result<Vec<&'a dyn Array>> {
    let names = field_names(record);
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let array = view::<StructArray>(array)?;
    let named = array.fields().iter().zip(array.values()).skip(skip);
    let named: hashbrown::HashMap<_, _> = named.map(|(f, array)| (&*f.name, &**array)).collect();
    let child = |name: &String| named.get(&**name).copied().ok_or_else(mismatch);
    names.iter().map(child).collect()
}

fn dictionary(array: &dyn Array) -> Option<(&dyn Array, Vec<u32>)> {
    fn keyed<K: DictionaryKey>(array: &dyn Array) -> Option<(&dyn Array, Vec<u32>)> {
        let array = array.as_any().downcast_ref::<DictionaryArray<K>>()?;
        let keys = array
            .keys_iter()
            .map(|key| key.map_or(NO_ROW, |key| key as u32));
        Some((&**array.values(), keys.collect()))
    }
    let signed = [keyed::<i8>, keyed::<i16>, keyed::<i32>, keyed::<i64>];
    let unsigned = [keyed::<u8>, keyed::<u16>, keyed::<u32>, keyed::<u64>];
    signed
        .iter()
        .chain(&unsigned)
        .find_map(|keyed| keyed(array))
}

fn bytes(array: &dyn Array) -> Result<Bytes> {
    Ok(match array.dtype().to_storage() {
        Arrow::Utf8View => view::<Utf8ViewArray>(array)?.to_binview(),
        Arrow::Utf8 => cast::utf8_to_utf8view(view::<Utf8Array<i32>>(array)?).to_binview(),
        Arrow::LargeUtf8 => cast::utf8_to_utf8view(view::<Utf8Array<i64>>(array)?).to_binview(),
        Arrow::Binary => cast::binary_to_binview(view::<BinaryArray<i32>>(array)?),
        Arrow::LargeBinary => cast::binary_to_binview(view::<BinaryArray<i64>>(array)?),
        Arrow::FixedSizeBinary(_) => cast::fixed_size_binary_to_binview(view(array)?),
        _ => {
            let mut bytes = view::<Bytes>(array)?.clone();
            *bytes.dtype_mut() = Arrow::BinaryView;
            bytes
        }
    })
}

fn zoned(array: &dyn Array, temporal: Temporal, valid: Option<&Bitmap>) -> Result<Column> {
    let counts = convert(
        child(array, 0)?,
        &temporal.with_kind(Kind::Utc).to_type(),
        valid,
    )?;
    let zones = convert(child(array, 1)?, &Type::String, valid)?;
    let count = |row: usize| match counts.array().dtype() {
        Arrow::Int32 => counts.values::<i32>()[row].into(),
        _ => counts.values::<i64>()[row],
    };
    let packed = zones.bytes().iter().enumerate().map(|(row, name)| {
        let Some(zone) = name.map_or(Some(Zone::GMT), Zone::named) else {
            bail!(
                "it holds an unknown time zone, `{}`",
                name.unwrap_or_default().escape_ascii()
            );
        };
        Ok(calendar::pack(count(row), zone))
    });
    packed.collect::<Result<_>>().map(Column::from_vec)
}

fn variant(array: &dyn Array, underlying: &Type, valid: Option<&Bitmap>) -> Result<Column> {
    let indexes = convert(child(array, 0)?, &Type::Uint32, valid)?;
    let (mut fields, mut chosen_rows) = (vec![indexes.clone()], 0);
    let alternatives = underlying
        .parts()
        .into_iter()
        .zip(children(array, underlying, 1)?);
    for (index, (ty, array)) in (0..).zip(alternatives) {
        let chosen = super::export::chosen(&indexes, index);
        chosen_rows += chosen.set_bits();
        fields.push(convert(array, ty, Some(&chosen))?);
    }
    if chosen_rows != indexes.valid_rows().set_bits() {
        return Err(mismatch());
    }
    Ok(Column::from_fields(array.len(), fields))
}

fn lists(
    array: &dyn Array,
    valid: Option<&Bitmap>,
    items: impl FnOnce(&dyn Array, Option<&Bitmap>) -> Result<Column>,
) -> Result<Column> {
    let (first, lengths, values): (_, Vec<_>, _) = if let Ok(lists) = view::<ListArray<i64>>(array)
    {
        (
            *lists.offsets().first() as usize,
            lists.offsets().lengths().collect(),
            lists.values(),
        )
    } else if let Ok(lists) = view::<ListArray<i32>>(array) {
        (
            *lists.offsets().first() as usize,
            lists.offsets().lengths().collect(),
            lists.values(),
        )
    } else if let Ok(maps) = view::<MapArray>(array) {
        (
            *maps.offsets().first() as usize,
            maps.offsets().lengths().collect(),
            maps.field(),
        )
    } else {
        let lists = view::<FixedSizeListArray>(array)?;
        (0, vec![lists.size(); lists.len()], lists.values())
    };
    let live = valid.and_then(|valid| {
        let mut live = BitmapBuilder::new();
        (lengths.iter().zip(valid))
            .for_each(|(&length, valid)| live.extend_constant(length, valid));
        live.into_opt_validity()
    });
    let items = items(&*values.sliced(first, lengths.iter().sum()), live.as_ref())?;
    Ok(Column::from_lists(lengths, items))
}

/// Puts the entries of each map in the order that a dictionary keeps.
fn sorted_by_key(maps: &Column) -> Result<Column> {
    let lists = maps.lists();
    let entries = lists.items();
    let keys = sort_keys(entries.len(), &[(&entries.field(0), Direction::Ascending)]).into_array();
    let key = |entry: &u32| keys.value(*entry as usize);
    let mut order: Vec<_> = (0..entries.len() as u32).collect();
    for range in lists.ranges() {
        let order = &mut order[range];
        order.sort_unstable_by_key(key);
        if order.array_windows().any(|[a, b]| key(a) == key(b)) {
            bail!("it holds a map with the same key twice");
        }
    }
    Ok(lists.with_items(if order.is_sorted() {
        entries.clone()
    } else {
        entries.take(&order)
    }))
}
