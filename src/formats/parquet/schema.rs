//! Converts between Parquet's schema and the Arrow fields that Polars decodes and encodes.

use polars_arrow::datatypes::{ArrowDataType as Arrow, Field, TimeUnit};
use polars_parquet::parquet::schema::Repetition;
use polars_parquet::parquet::schema::types::{
    GroupConvertedType, GroupLogicalType, IntegerType, ParquetType, PhysicalType,
    PrimitiveConvertedType as Converted, PrimitiveLogicalType as Logical, PrimitiveType,
    TimeUnit as ParquetUnit,
};
use polars_parquet::write::to_parquet_type;

use crate::formats::columnar::{ENTRY, INT96, MONTHS_DAYS_MILLIS, UUID, extension, is_extension};
use crate::{Diagnostic, Result};

/// The field to decode a column as. `original` gives each leaf's type in the Arrow schema that
/// the file was written from, which knows the durations among the plain integers.
pub fn to_field(node: &ParquetType, original: &mut dyn Iterator<Item = &Arrow>) -> Field {
    let (info, dtype) = (node.get_field_info(), to_dtype(node, original));
    let dtype = match info.repetition {
        Repetition::Repeated => list("item", dtype, false),
        _ => dtype,
    };
    Field::new(
        info.name.clone(),
        dtype,
        info.repetition == Repetition::Optional,
    )
}

fn list(name: &str, item: Arrow, is_nullable: bool) -> Arrow {
    Arrow::LargeList(Box::new(Field::new(name.into(), item, is_nullable)))
}

fn to_dtype(node: &ParquetType, original: &mut dyn Iterator<Item = &Arrow>) -> Arrow {
    let (logical, converted, fields) = match node {
        ParquetType::PrimitiveType(leaf) => {
            return match (leaf_type(leaf), original.next()) {
                (
                    Arrow::Int64,
                    Some(time @ (Arrow::Duration(_) | Arrow::Timestamp(..) | Arrow::Date64)),
                ) => time.clone(),
                (dtype, _) => dtype,
            };
        }
        ParquetType::GroupType {
            logical_type,
            converted_type,
            fields,
            ..
        } => (*logical_type, *converted_type, fields),
    };
    let is_repeated = |node: &ParquetType| node.get_field_info().repetition == Repetition::Repeated;
    let is_list =
        logical == Some(GroupLogicalType::List) || converted == Some(GroupConvertedType::List);
    let repeated = match &fields[..] {
        [only] if is_repeated(only) && (logical.is_some() || converted.is_some()) => only,
        _ => return Arrow::Struct(fields.iter().map(|f| to_field(f, original)).collect()),
    };
    let inside = match repeated {
        ParquetType::GroupType { fields, .. } => &fields[..],
        ParquetType::PrimitiveType(_) => &[],
    };
    // Early writers repeated the item itself, under these names.
    let is_item =
        repeated.name() == "array" || repeated.name().strip_suffix("_tuple") == Some(node.name());
    match inside {
        [item] if !is_item && !is_repeated(item) => {
            let item = to_field(item, original);
            let name = if item.name == ENTRY { ENTRY } else { "item" };
            list(name, item.dtype, item.is_nullable)
        }
        [_, _] if !is_list => list(ENTRY, to_dtype(repeated, original), false),
        _ => list("item", to_dtype(repeated, original), false),
    }
}

pub fn leaf_type(leaf: &PrimitiveType) -> Arrow {
    use PhysicalType::*;
    let unit = |unit| match unit {
        ParquetUnit::Milliseconds => TimeUnit::Millisecond,
        ParquetUnit::Microseconds => TimeUnit::Microsecond,
        ParquetUnit::Nanoseconds => TimeUnit::Nanosecond,
    };
    match (
        leaf.physical_type,
        leaf.logical_type
            .or_else(|| to_logical(leaf.converted_type?)),
    ) {
        (_, Some(Logical::Unknown)) => Arrow::Null,
        (FixedLenByteArray(17..), Some(Logical::Decimal(precision, scale))) => {
            Arrow::Decimal256(precision, scale)
        }
        (_, Some(Logical::Decimal(precision, scale))) => Arrow::Decimal(precision, scale),
        (Int32, Some(Logical::Integer(IntegerType::Int8))) => Arrow::Int8,
        (Int32, Some(Logical::Integer(IntegerType::Int16))) => Arrow::Int16,
        (Int32, Some(Logical::Integer(IntegerType::UInt8))) => Arrow::UInt8,
        (Int32, Some(Logical::Integer(IntegerType::UInt16))) => Arrow::UInt16,
        (Int32, Some(Logical::Integer(IntegerType::UInt32))) => Arrow::UInt32,
        (Int64, Some(Logical::Integer(IntegerType::UInt64))) => Arrow::UInt64,
        (Int32, Some(Logical::Date)) => Arrow::Date32,
        (Int32, Some(Logical::Time { .. })) => Arrow::Time32(TimeUnit::Millisecond),
        (Int64, Some(Logical::Time { unit: own, .. })) => Arrow::Time64(unit(own)),
        (Int64, Some(Logical::Timestamp { unit: own, .. })) => Arrow::Timestamp(unit(own), None),
        (FixedLenByteArray(2), Some(Logical::Float16)) => Arrow::Float16,
        (FixedLenByteArray(16), Some(Logical::Uuid)) => extension(UUID, 16),
        (FixedLenByteArray(12), _) if leaf.converted_type == Some(Converted::Interval) => {
            extension(MONTHS_DAYS_MILLIS, 12)
        }
        (FixedLenByteArray(bytes), _) => Arrow::FixedSizeBinary(bytes),
        (Int96, _) => extension(INT96, 12),
        (Boolean, _) => Arrow::Boolean,
        (Int32, _) => Arrow::Int32,
        (Int64, _) => Arrow::Int64,
        (Float, _) => Arrow::Float32,
        (Double, _) => Arrow::Float64,
        // String holds any bytes, so text needs no checking.
        (ByteArray, _) => Arrow::BinaryView,
    }
}

/// The meaning of an annotation from before there were logical types.
fn to_logical(converted: Converted) -> Option<Logical> {
    let is_adjusted_to_utc = true;
    let time = |unit| Logical::Time {
        unit,
        is_adjusted_to_utc,
    };
    let timestamp = |unit| Logical::Timestamp {
        unit,
        is_adjusted_to_utc,
    };
    Some(match converted {
        Converted::Decimal(precision, scale) => Logical::Decimal(precision, scale),
        Converted::Date => Logical::Date,
        Converted::TimeMillis => time(ParquetUnit::Milliseconds),
        Converted::TimeMicros => time(ParquetUnit::Microseconds),
        Converted::TimestampMillis => timestamp(ParquetUnit::Milliseconds),
        Converted::TimestampMicros => timestamp(ParquetUnit::Microseconds),
        Converted::Int8 => Logical::Integer(IntegerType::Int8),
        Converted::Int16 => Logical::Integer(IntegerType::Int16),
        Converted::Uint8 => Logical::Integer(IntegerType::UInt8),
        Converted::Uint16 => Logical::Integer(IntegerType::UInt16),
        Converted::Uint32 => Logical::Integer(IntegerType::UInt32),
        Converted::Uint64 => Logical::Integer(IntegerType::UInt64),
        _ => return None,
    })
}

/// The node that Polars encodes an exported field by.
pub fn to_node(field: &Field) -> Result<ParquetType> {
    to_parquet_type(field).map_err(Diagnostic::bug)
}

/// Adds the annotations that Polars does not write. They change no page.
pub fn annotate(node: &mut ParquetType, field: &Field) {
    match (node, &field.dtype) {
        (ParquetType::PrimitiveType(leaf), dtype) if is_extension(dtype, UUID) => {
            leaf.logical_type = Some(Logical::Uuid);
        }
        (ParquetType::GroupType { fields: nodes, .. }, Arrow::Struct(fields)) => {
            nodes
                .iter_mut()
                .zip(fields)
                .for_each(|(node, field)| annotate(node, field));
        }
        (
            ParquetType::GroupType {
                logical_type,
                converted_type,
                fields,
                ..
            },
            Arrow::LargeList(item),
        ) => {
            let [
                ParquetType::GroupType {
                    field_info,
                    fields: inside,
                    ..
                },
            ] = &mut fields[..]
            else {
                return;
            };
            annotate(&mut inside[0], item);
            // A map's keys cannot be NULL.
            if let (ENTRY, ParquetType::GroupType { fields: pair, .. }) =
                (&*item.name, &mut inside[0])
                && pair[0].get_field_info().repetition == Repetition::Required
            {
                (*inside, field_info.name) = (std::mem::take(pair), ENTRY.into());
                (*logical_type, *converted_type) =
                    (Some(GroupLogicalType::Map), Some(GroupConvertedType::Map));
            } else if let (ENTRY, ParquetType::GroupType { field_info, .. }) =
                (&*item.name, &mut inside[0])
            {
                field_info.name = ENTRY.into();
            }
        }
        _ => {}
    }
}
