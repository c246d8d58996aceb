//! Gives the columns of a Parquet or Arrow file their YQL types.

use std::collections::{HashMap, HashSet};

use polars_arrow::datatypes::{ArrowDataType as Arrow, Field};

use super::{Clock, ENTRY, UUID, field_of, is_extension};
use crate::formats::file::{DEEPEST_TYPE, check_storable};
use crate::formats::names::distinct_names;
use crate::types::calendar::Width;
use crate::types::decimal::MAX_PRECISION;
use crate::types::{Member, Type};
use crate::{Diagnostic, Result};

/// A file's columns. One that no YQL type can hold is listed as `String?`, and fails when read.
pub struct Described {
    pub columns: Vec<Member>,
    pub unreadable: Vec<usize>,
}

/// `hint` is the file's own statement of its types. `is_narrow` says whether all times in a
/// column, at any depth, fit a type in which they are narrow.
pub fn describe(
    fields: &[Field],
    hint: Option<&str>,
    declared: &[Member],
    mut is_narrow: impl FnMut(usize, &Type) -> bool,
) -> Described {
    let hinted = hint.and_then(|json| serde_json::from_str::<Vec<Member>>(json).ok());
    let hinted = hinted.filter(|columns| check_storable(columns).is_ok());
    let hinted: HashMap<_, _> = hinted.iter().flatten().map(|c| (&*c.name, c)).collect();
    let (mut columns, mut unreadable) = (Vec::with_capacity(fields.len()), Vec::new());
    let names = distinct_names(
        fields
            .iter()
            .map(|field| field.name.as_str().into())
            .collect(),
    );
    for ((index, field), name) in fields.iter().enumerate().zip(names) {
        let narrow = type_of(field, Width::Narrow, 0);
        // Other programs carry the hint along when they change a column.
        let holds = |own: &&&Member| {
            type_of(&field_of(own, &Arrow::BinaryView), Width::Narrow, 0) == narrow
        };
        let has_times = || {
            leaves(&field.dtype)
                .into_iter()
                .any(|leaf| Clock::of(leaf).is_some())
        };
        let ty = match (hinted.get(&*field.name).filter(holds), &narrow) {
            (Some(own), _) => Some(own.ty.clone()),
            _ if wants_nanoseconds(field, declared) => Some(nullable_as(field, Type::Int64)),
            (_, Some(narrow)) if has_times() && !is_narrow(index, narrow) => {
                type_of(field, Width::Wide, 0)
            }
            _ => narrow,
        };
        unreadable.extend(ty.is_none().then_some(index));
        let ty = ty.unwrap_or_else(|| Type::String.optional());
        columns.push(Member::new(name, ty));
    }
    Described {
        columns,
        unreadable,
    }
}

impl Described {
    pub fn check_readable(&self, column: usize) -> Result<()> {
        match self.unreadable.contains(&column) {
            true => Err(Diagnostic::invalid("no YQL type can hold its values")
                .hint("leave the column out, as in `SELECT * WITHOUT name`")),
            false => Ok(()),
        }
    }
}

pub fn to_hint(columns: &[Member]) -> Result<String> {
    serde_json::to_string(columns).map_err(Diagnostic::bug)
}

/// The types that hold no others, in the order in which a file stores them.
pub fn leaves(dtype: &Arrow) -> Vec<&Arrow> {
    match dtype.to_storage() {
        Arrow::List(item)
        | Arrow::LargeList(item)
        | Arrow::FixedSizeList(item, _)
        | Arrow::Map(item, _) => leaves(&item.dtype),
        Arrow::Struct(fields) => fields.iter().flat_map(|f| leaves(&f.dtype)).collect(),
        Arrow::Dictionary(_, values, _) => leaves(values),
        _ => vec![dtype],
    }
}

/// Whether the script asks for a time that is finer than any of YQL's as a number.
fn wants_nanoseconds(field: &Field, declared: &[Member]) -> bool {
    let is_number = |c: &Member| *c.name == *field.name && *c.ty.required() == Type::Int64;
    Clock::of(&field.dtype).is_some_and(|clock| clock.nanos == 1) && declared.iter().any(is_number)
}

fn nullable_as(field: &Field, ty: Type) -> Type {
    if field.is_nullable { ty.or_null() } else { ty }
}

fn type_of(field: &Field, width: Width, depth: usize) -> Option<Type> {
    (depth <= DEEPEST_TYPE).then_some(())?;
    Some(nullable_as(field, plain_type(&field.dtype, width, depth)?))
}

fn plain_type(dtype: &Arrow, width: Width, depth: usize) -> Option<Type> {
    if let Some(clock) = Clock::of(dtype) {
        return Some(clock.temporal.with_width(width).to_type());
    }
    let inner = |field: &Field| type_of(field, width, depth + 1);
    let dict = |entry: &Field| match &entry.dtype {
        Arrow::Struct(pair) if pair.len() == 2 => {
            Some(Type::dict(inner(&pair[0])?, inner(&pair[1])?))
        }
        _ => None,
    };
    Some(match dtype.to_storage() {
        Arrow::FixedSizeBinary(16) if is_extension(dtype, UUID) => Type::Uuid,
        Arrow::Null => Type::Null,
        Arrow::Boolean => Type::Bool,
        Arrow::Int8 => Type::Int8,
        Arrow::Int16 => Type::Int16,
        Arrow::Int32 => Type::Int32,
        Arrow::Int64 => Type::Int64,
        Arrow::UInt8 => Type::Uint8,
        Arrow::UInt16 => Type::Uint16,
        Arrow::UInt32 => Type::Uint32,
        Arrow::UInt64 => Type::Uint64,
        Arrow::Float16 | Arrow::Float32 => Type::Float,
        Arrow::Float64 => Type::Double,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => {
            Type::String
        }
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => Type::String,
        Arrow::Int128 => decimal(MAX_PRECISION.into(), 0)?,
        Arrow::Decimal(precision, scale)
        | Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal256(precision, scale) => decimal(*precision, *scale)?,
        Arrow::Dictionary(_, values, _) => plain_type(values, width, depth)?,
        Arrow::Map(entry, _) => dict(entry)?,
        Arrow::LargeList(entry) if entry.name == ENTRY => dict(entry)?,
        Arrow::List(item) | Arrow::LargeList(item) | Arrow::FixedSizeList(item, _) => {
            Type::list(inner(item)?)
        }
        Arrow::Struct(fields) => {
            let names: HashSet<_> = fields.iter().map(|field| &field.name).collect();
            (names.len() == fields.len()).then_some(())?;
            let members = fields
                .iter()
                .map(|f| Some(Member::new(&*f.name, inner(f)?)));
            Type::structure(members.collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}

/// Wider decimals mostly hold small numbers. One that is too long fails when it is read.
fn decimal(precision: usize, scale: usize) -> Option<Type> {
    let precision = precision.min(MAX_PRECISION.into()) as u8;
    let scale = u8::try_from(scale).ok()?;
    (precision > 0 && scale <= precision).then_some(Type::Decimal { precision, scale })
}
