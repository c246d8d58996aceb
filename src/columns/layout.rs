//! The column form of every type.

use polars_arrow::datatypes::{ArrowDataType, Field};

use crate::types::Type;

/// How a type's values are held in an Arrow array. Names and logical types are not part of it.
///
/// | type | form |
/// |---|---|
/// | Date, Date32 | `I32`, days since 1970 |
/// | Datetime, Datetime64 | `I64`, seconds |
/// | Timestamp, Interval and their wide forms | `I64`, microseconds |
/// | Tz types | `I128`: the UTC instant in the type's unit, shifted left 16 bits, over the zone's id |
/// | Decimal | `I128`, scaled; ±10^35 is infinity and 10^35 + 1 is NaN |
/// | String, Utf8, Json, Yson, Uuid, Resource | `Bytes`; `DateTime2.` resources are `I128` |
/// | Void, empty Tuple and Struct | `Bits`, all false; Null is `Bits`, all NULL |
/// | `T?` | the form of `T` with NULLs, or `Fields([T])` with NULLs where `T` can itself be NULL |
/// | Tuple, Struct | `Fields`, in the type's order |
/// | List, Stream, EmptyList | `List` |
/// | Dict, EmptyDict | `List` of `Fields([key, payload])`, with distinct keys in ascending order |
/// | Variant | `Fields`: a `U32` index, then each alternative |
///
/// Whatever lies under a NULL, or in an alternative that was not chosen, is arbitrary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    Bits,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Bytes,
    List(Box<Layout>),
    Fields(Vec<Layout>),
}

/// Runs `$native` with `$T` as the Rust number that a [`Layout`] holds, or else `$other`.
macro_rules! with_native {
    ($layout:expr, $T:ident => $native:expr, _ => $other:expr $(,)?) => {
        $crate::columns::with_native!(@each $layout, $T, $native, $other,
            I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, U8 u8, U16 u16, U32 u32, U64 u64,
            F32 f32, F64 f64)
    };
    (@each $layout:expr, $T:ident, $native:expr, $other:expr, $($variant:ident $rust:ty),*) => {
        match $layout {
            $($crate::columns::Layout::$variant => {
                type $T = $rust;
                $native
            })*
            _ => $other,
        }
    };
}
pub(crate) use with_native;

impl Layout {
    pub fn of(ty: &Type) -> Self {
        use Type::*;
        match ty {
            Null | Void | Unit | Generic | Callable(_) | Bool => Self::Bits,
            Int8 => Self::I8,
            Int16 => Self::I16,
            Int32 | Date | Date32 => Self::I32,
            Int64 | Datetime | Timestamp | Interval | Datetime64 | Timestamp64 | Interval64 => {
                Self::I64
            }
            Uint8 => Self::U8,
            Uint16 => Self::U16,
            Uint32 => Self::U32,
            Uint64 => Self::U64,
            Float => Self::F32,
            Double => Self::F64,
            Decimal { .. } => Self::I128,
            TzDate | TzDatetime | TzTimestamp | TzDate32 | TzDatetime64 | TzTimestamp64 => {
                Self::I128
            }
            Resource(tag) if tag.starts_with("DateTime2.") => Self::I128,
            String | Utf8 | Json | JsonDocument | Yson | Uuid | Resource(_) => Self::Bytes,
            Optional(inner) if inner.is_nullable() => Self::Fields(vec![Self::of(inner)]),
            Optional(inner) | Tagged(inner, _) => Self::of(inner),
            List(item) | Stream(item) => Self::List(Box::new(Self::of(item))),
            EmptyList => Self::List(Box::new(Self::Bits)),
            EmptyDict => Self::of(&Type::dict(Void, Void)),
            Dict(..) => Self::List(Box::new(Self::record(ty.parts()))),
            Tuple(_) | Struct(_) => Self::record(ty.parts()),
            Variant(underlying) => Self::record([vec![&Uint32], underlying.parts()].concat()),
        }
    }

    /// Polars and Parquet cannot hold a struct without fields.
    fn record(fields: Vec<&Type>) -> Self {
        if fields.is_empty() {
            return Self::Bits;
        }
        Self::Fields(fields.into_iter().map(Self::of).collect())
    }

    pub(super) fn of_arrow(dtype: &ArrowDataType) -> Self {
        match dtype {
            ArrowDataType::Boolean => Self::Bits,
            ArrowDataType::Int8 => Self::I8,
            ArrowDataType::Int16 => Self::I16,
            ArrowDataType::Int32 => Self::I32,
            ArrowDataType::Int64 => Self::I64,
            ArrowDataType::Int128 => Self::I128,
            ArrowDataType::UInt8 => Self::U8,
            ArrowDataType::UInt16 => Self::U16,
            ArrowDataType::UInt32 => Self::U32,
            ArrowDataType::UInt64 => Self::U64,
            ArrowDataType::Float32 => Self::F32,
            ArrowDataType::Float64 => Self::F64,
            ArrowDataType::BinaryView => Self::Bytes,
            ArrowDataType::LargeList(item) => Self::List(Box::new(Self::of_arrow(&item.dtype))),
            ArrowDataType::Struct(fields) => {
                Self::Fields(fields.iter().map(|f| Self::of_arrow(&f.dtype)).collect())
            }
            other => unreachable!("{other:?} is no column form"),
        }
    }

    pub fn to_arrow(&self) -> ArrowDataType {
        match self {
            Self::Bits => ArrowDataType::Boolean,
            Self::I8 => ArrowDataType::Int8,
            Self::I16 => ArrowDataType::Int16,
            Self::I32 => ArrowDataType::Int32,
            Self::I64 => ArrowDataType::Int64,
            Self::I128 => ArrowDataType::Int128,
            Self::U8 => ArrowDataType::UInt8,
            Self::U16 => ArrowDataType::UInt16,
            Self::U32 => ArrowDataType::UInt32,
            Self::U64 => ArrowDataType::UInt64,
            Self::F32 => ArrowDataType::Float32,
            Self::F64 => ArrowDataType::Float64,
            Self::Bytes => ArrowDataType::BinaryView,
            Self::List(item) => arrow_list(item.to_arrow()),
            Self::Fields(fields) => arrow_struct(fields.iter().map(Self::to_arrow)),
        }
    }
}

pub(super) fn arrow_list(item: ArrowDataType) -> ArrowDataType {
    ArrowDataType::LargeList(Box::new(Field::new("item".into(), item, true)))
}

pub(super) fn arrow_struct(fields: impl Iterator<Item = ArrowDataType>) -> ArrowDataType {
    let field = |(index, dtype)| Field::new(itoa::Buffer::new().format(index).into(), dtype, true);
    ArrowDataType::Struct(fields.enumerate().map(field).collect())
}
