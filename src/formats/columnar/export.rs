//! Turns a column into an Arrow array with the logical types and names that other tools expect.

use polars_arrow::array::{
    Array, BinaryArray, FixedSizeBinaryArray, ListArray, PrimitiveArray, StructArray, Utf8Array,
};
use polars_arrow::datatypes::{ArrowDataType as Arrow, Field, TimeUnit};
use polars_arrow::offset::Offsets;
use uuid::Uuid;

use super::{ENTRY, UUID, extension};
use crate::columns::{Bitmap, Bytes, Column, Layout, Native, downcast};
use crate::formats::text::simd::Lanes;
use crate::types::calendar::{self, Kind, Temporal, Unit};
use crate::types::{Member, Type, decimal};

type Exported = (Field, Box<dyn Array>);

/// `text` is the form for strings: `BinaryView`, `LargeBinary`, or `LargeUtf8` if they are UTF-8.
pub fn export(member: &Member, column: &Column, text: &Arrow) -> Box<dyn Array> {
    Exporter { text }
        .field(&member.name, &member.ty, column, false)
        .1
}

pub fn field_of(member: &Member, text: &Arrow) -> Field {
    Exporter { text }
        .field(&member.name, &member.ty, &Column::empty(&member.ty), false)
        .0
}

/// Whether all strings are UTF-8, in an array that was exported with `BinaryView`.
pub fn is_utf8(array: &dyn Array) -> bool {
    match array.dtype() {
        Arrow::BinaryView => {
            // The buffers may hold far more than these texts, so they are not checked as a whole.
            let is_text = |text: &[u8]| {
                !Lanes::any(text, Lanes::not_ascii) || simdutf8::basic::from_utf8(text).is_ok()
            };
            downcast::<Bytes>(array).non_null_values_iter().all(is_text)
        }
        Arrow::LargeList(_) => is_utf8(&**downcast::<ListArray<i64>>(array).values()),
        Arrow::Struct(_) => (downcast::<StructArray>(array).values().iter()).all(|f| is_utf8(&**f)),
        _ => true,
    }
}

/// The names of a struct's members, or the numbers of a tuple's.
pub(super) fn field_names(record: &Type) -> Vec<String> {
    match record {
        Type::Struct(members) => members.iter().map(|m| m.name.to_string()).collect(),
        _ => (0..record.parts().len())
            .map(|index| index.to_string())
            .collect(),
    }
}

/// The rows in which a variant holds an alternative.
pub(super) fn chosen(indexes: &Column, alternative: u32) -> Bitmap {
    let chosen: Bitmap = indexes
        .values::<u32>()
        .iter()
        .map(|&index| index == alternative)
        .collect();
    &chosen & &indexes.valid_rows()
}

struct Exporter<'a> {
    text: &'a Arrow,
}

impl Exporter<'_> {
    /// Where what holds the column can be NULL, so can it: Polars writes no other kind of file.
    fn field(&self, name: &str, ty: &Type, column: &Column, under_null: bool) -> Exported {
        let (ty, is_nullable) = (ty.untagged(), under_null || ty.is_nullable());
        let column = column.with_validity(column.validity().filter(|_| is_nullable).cloned());
        let array = match ty {
            Type::Optional(inner) if inner.is_nullable() => {
                let value = column.field(0).masked(column.validity());
                record(vec![self.field("value", inner, &value, true)])
            }
            _ => self.present(ty.required().untagged(), &column, is_nullable),
        };
        let field = Field::new(name.into(), array.dtype().clone(), is_nullable);
        (field, array.with_validity(column.validity().cloned()))
    }

    fn present(&self, ty: &Type, column: &Column, is_nullable: bool) -> Box<dyn Array> {
        let part = |name: &str, ty: &Type, part: &Column| {
            self.field(name, ty, &part.masked(column.validity()), is_nullable)
        };
        match (ty, Temporal::of(ty)) {
            (_, Some(temporal)) if temporal.kind == Kind::Zoned => {
                let packed = column.values::<i128>().iter().zip(column.valid_rows());
                let pairs =
                    packed.map(|(&value, valid)| calendar::unpack(if valid { value } else { 0 }));
                let (counts, zones): (Vec<_>, Vec<_>) =
                    pairs.map(|(n, zone)| (n, zone.name())).unzip();
                let counts = match temporal.unit {
                    Unit::Day => Column::from_vec(counts.iter().map(|&days| days as i32).collect()),
                    _ => Column::from_vec(counts),
                };
                let zones = Column::from_bytes(Bytes::from_slice_values(zones));
                let utc = temporal.with_kind(Kind::Utc).to_type();
                record(vec![
                    part("utc", &utc, &counts),
                    part("zone", &Type::Utf8, &zones),
                ])
            }
            (_, Some(temporal)) => times(column, temporal),
            (&Type::Decimal { precision, scale }, _) => {
                let limit = decimal::power_of_ten(precision);
                let number = |&number: &i128| match number {
                    decimal::NAN => limit + 1,
                    _ => number.clamp(-limit, limit),
                };
                let numbers =
                    PrimitiveArray::from_vec(column.values().iter().map(number).collect());
                numbers
                    .to(Arrow::Decimal(precision.into(), scale.into()))
                    .boxed()
            }
            (Type::Uuid, _) => {
                let uuids = column
                    .bytes()
                    .iter()
                    .map(|uuid| Uuid::from_slice_le(uuid?).ok());
                let bytes: Vec<_> = uuids
                    .flat_map(|uuid| uuid.unwrap_or_default().into_bytes())
                    .collect();
                FixedSizeBinaryArray::new(extension(UUID, 16), bytes.into(), None).boxed()
            }
            (Type::EmptyList, _) => self.present(&Type::list(Type::Void), column, is_nullable),
            (Type::EmptyDict, _) => {
                self.present(&Type::dict(Type::Void, Type::Void), column, is_nullable)
            }
            (Type::List(item), _) => list(column, |items| self.field("item", item, items, false)),
            (Type::Dict(key, payload), _) => list(column, |entries| {
                let keys = self.field("key", key, &entries.field(0), false);
                let entries = record(vec![
                    keys,
                    self.field("value", payload, &entries.field(1), false),
                ]);
                (
                    Field::new(ENTRY.into(), entries.dtype().clone(), false),
                    entries,
                )
            }),
            (Type::Variant(underlying), _) => {
                let indexes = column.field(0).masked(column.validity());
                let mut fields = vec![part("$index", &Type::Uint32, &indexes)];
                for (index, (name, ty)) in field_names(underlying)
                    .iter()
                    .zip(underlying.parts())
                    .enumerate()
                {
                    let values = column
                        .field(index + 1)
                        .masked(Some(&chosen(&indexes, index as u32)));
                    fields.push(self.field(name, ty, &values, true));
                }
                record(fields)
            }
            _ => match column.layout() {
                Layout::Bytes => self.texts(column.bytes()),
                Layout::Fields(_) => {
                    let fields = field_names(ty)
                        .into_iter()
                        .zip(ty.parts())
                        .zip(column.fields());
                    record(
                        fields
                            .map(|((name, ty), field)| part(&name, ty, &field))
                            .collect(),
                    )
                }
                _ => column.array().to_boxed(),
            },
        }
    }

    fn texts(&self, texts: &Bytes) -> Box<dyn Array> {
        match self.text {
            Arrow::LargeBinary => BinaryArray::<i64>::from_iter(texts.iter()).boxed(),
            Arrow::LargeUtf8 => {
                let texts = texts.iter().map(|text| text.map(String::from_utf8_lossy));
                Utf8Array::<i64>::from_trusted_len_iter(texts).boxed()
            }
            _ => texts.clone().boxed(),
        }
    }
}

fn times(column: &Column, temporal: Temporal) -> Box<dyn Array> {
    fn typed<T: Native>(column: &Column, dtype: Arrow) -> Box<dyn Array> {
        downcast::<PrimitiveArray<T>>(column.array())
            .clone()
            .to(dtype)
            .boxed()
    }
    match temporal.unit {
        _ if temporal.is_interval() => typed::<i64>(column, Arrow::Duration(TimeUnit::Microsecond)),
        Unit::Day => typed::<i32>(column, Arrow::Date32),
        Unit::Microsecond => typed::<i64>(column, Arrow::Timestamp(TimeUnit::Microsecond, None)),
        // Parquet has no seconds.
        Unit::Second => {
            let millis = column
                .values::<i64>()
                .iter()
                .map(|seconds| seconds.wrapping_mul(1000));
            let dtype = Arrow::Timestamp(TimeUnit::Millisecond, None);
            typed::<i64>(&Column::from_vec(millis.collect()), dtype)
        }
    }
}

fn record(fields: Vec<Exported>) -> Box<dyn Array> {
    let (fields, arrays): (_, Vec<_>) = fields.into_iter().unzip();
    StructArray::new(Arrow::Struct(fields), arrays[0].len(), arrays, None).boxed()
}

fn list(column: &Column, items: impl FnOnce(&Column) -> Exported) -> Box<dyn Array> {
    let lists = column.lists();
    let (field, items) = items(lists.items());
    let offsets = Offsets::<i64>::try_from_lengths(lists.ranges().map(|range| range.len()));
    let offsets = offsets.expect("items in memory number under 2^63");
    ListArray::new(Arrow::LargeList(field.into()), offsets.into(), items, None).boxed()
}
