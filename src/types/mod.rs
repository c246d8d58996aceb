//! YQL's types, and a data-only [`Value`] for constants. Nothing here knows about Polars.

pub mod calendar;
pub mod conversion;
pub mod decimal;
mod display;
pub mod text;
mod value;

use std::sync::Arc;

pub use conversion::common_type;
use serde::{Deserialize, Serialize};
pub use value::Value;

/// The type of an expression or a column. Cloning is cheap.
///
/// Stored tables spell their types by the names of these variants and fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// The type of the literal `NULL`.
    Null,
    Void,
    /// The type of the literal `[]`.
    EmptyList,
    /// The type of the literal `{}`.
    EmptyDict,
    /// Exists only as a type: no value has it.
    Unit,
    /// The type of a type. No value has it.
    Generic,

    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },

    String,
    Utf8,
    Json,
    JsonDocument,
    Yson,
    Uuid,

    Date,
    Datetime,
    Timestamp,
    Interval,
    Date32,
    Datetime64,
    Timestamp64,
    Interval64,
    TzDate,
    TzDatetime,
    TzTimestamp,
    TzDate32,
    TzDatetime64,
    TzTimestamp64,

    Optional(Arc<Type>),
    List(Arc<Type>),
    Stream(Arc<Type>),
    Tuple(Arc<[Type]>),
    /// Members are sorted by name; build one with [`Type::structure`].
    Struct(Arc<[Member]>),
    /// A set is a dictionary whose payload is `Void`.
    Dict(Arc<Type>, Arc<Type>),
    /// One alternative of the underlying tuple or struct.
    Variant(Arc<Type>),
    Tagged(Arc<Type>, Arc<str>),
    Resource(Arc<str>),
    #[serde(skip)]
    Callable(Arc<Signature>),
}

/// A member of a struct, or a column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    pub name: Arc<str>,
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Member {
    pub fn new(name: impl Into<Arc<str>>, ty: Type) -> Self {
        let name = name.into();
        Self { name, ty }
    }
}

/// The parameters and result of a `Callable`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// How many of the last parameters may be left out.
    pub optional: usize,
    pub result: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub name: Option<Arc<str>>,
    pub ty: Type,
    /// A NULL argument makes the result NULL without a call.
    pub auto_map: bool,
}

/// The types that are spelled as one word, under their canonical names.
pub const NAMED_TYPES: &[(&str, Type)] = &[
    ("Null", Type::Null),
    ("Void", Type::Void),
    ("EmptyList", Type::EmptyList),
    ("EmptyDict", Type::EmptyDict),
    ("Unit", Type::Unit),
    ("Generic", Type::Generic),
    ("Bool", Type::Bool),
    ("Int8", Type::Int8),
    ("Int16", Type::Int16),
    ("Int32", Type::Int32),
    ("Int64", Type::Int64),
    ("Uint8", Type::Uint8),
    ("Uint16", Type::Uint16),
    ("Uint32", Type::Uint32),
    ("Uint64", Type::Uint64),
    ("Float", Type::Float),
    ("Double", Type::Double),
    ("String", Type::String),
    ("Utf8", Type::Utf8),
    ("Json", Type::Json),
    ("JsonDocument", Type::JsonDocument),
    ("Yson", Type::Yson),
    ("Uuid", Type::Uuid),
    ("Date", Type::Date),
    ("Datetime", Type::Datetime),
    ("Timestamp", Type::Timestamp),
    ("Interval", Type::Interval),
    ("Date32", Type::Date32),
    ("Datetime64", Type::Datetime64),
    ("Timestamp64", Type::Timestamp64),
    ("Interval64", Type::Interval64),
    ("TzDate", Type::TzDate),
    ("TzDatetime", Type::TzDatetime),
    ("TzTimestamp", Type::TzTimestamp),
    ("TzDate32", Type::TzDate32),
    ("TzDatetime64", Type::TzDatetime64),
    ("TzTimestamp64", Type::TzTimestamp64),
];

const ALIASES: &[(&str, Type)] = &[
    ("TinyInt", Type::Int8),
    ("SmallInt", Type::Int16),
    ("Int", Type::Int32),
    ("Integer", Type::Int32),
    ("BigInt", Type::Int64),
    ("Byte", Type::Uint8),
    ("Bytes", Type::String),
    ("Varchar", Type::String),
    ("Text", Type::Utf8),
];

impl Type {
    /// Finds a one-word type, ignoring case as YQL does.
    pub fn named(name: &str) -> Option<Self> {
        let mut known = NAMED_TYPES.iter().chain(ALIASES);
        let (_, ty) = known.find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(ty.clone())
    }

    /// Adds a level of Optional, even to a type that has one.
    pub fn optional(self) -> Self {
        Self::Optional(Arc::new(self))
    }

    /// Makes the type able to hold NULL, adding a level of Optional only where it cannot.
    pub fn or_null(self) -> Self {
        match self {
            Self::Optional(_) | Self::Null => self,
            _ => self.optional(),
        }
    }

    pub fn list(item: Self) -> Self {
        Self::List(Arc::new(item))
    }

    pub fn dict(key: Self, payload: Self) -> Self {
        Self::Dict(Arc::new(key), Arc::new(payload))
    }

    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(items.into_iter().collect())
    }

    /// Builds a struct from members with distinct names, in any order.
    pub fn structure(members: impl IntoIterator<Item = Member>) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_by(|a, b| a.name.cmp(&b.name));
        Self::Struct(members.into())
    }

    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Optional(_))
    }

    /// Whether a value of this type can itself be NULL.
    pub fn is_nullable(&self) -> bool {
        matches!(self.untagged(), Self::Optional(_) | Self::Null)
    }

    /// The type without its outermost Optional, if it has one.
    pub fn required(&self) -> &Self {
        match self {
            Self::Optional(inner) => inner,
            _ => self,
        }
    }

    pub fn untagged(&self) -> &Self {
        match self {
            Self::Tagged(inner, _) => inner.untagged(),
            _ => self,
        }
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64)
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(
            self,
            Self::Uint8 | Self::Uint16 | Self::Uint32 | Self::Uint64
        )
    }

    pub fn is_integer(&self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// An integer or a float. Decimal is apart, since it never mixes with floats.
    pub fn is_number(&self) -> bool {
        self.is_integer() || self.is_float()
    }

    /// String or Utf8.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Utf8)
    }

    /// A date or time that carries a time zone.
    pub fn is_zoned(&self) -> bool {
        use Type::*;
        matches!(
            self,
            TzDate | TzDatetime | TzTimestamp | TzDate32 | TzDatetime64 | TzTimestamp64
        )
    }

    /// What YQL calls a primitive data type: a number, string, date or the like.
    pub fn is_data(&self) -> bool {
        use Type::*;
        let special = matches!(
            self,
            Null | Void | EmptyList | EmptyDict | Unit | Generic | Resource(_)
        );
        !special && !matches!(self, Tuple(_) | Struct(_)) && self.parts().is_empty()
    }

    /// The item type of a list or stream.
    pub fn item(&self) -> Option<&Self> {
        match self {
            Self::List(item) | Self::Stream(item) => Some(item),
            _ => None,
        }
    }

    /// The position and type of a struct's member.
    pub fn member(&self, name: &str) -> Option<(usize, &Self)> {
        let Self::Struct(members) = self else {
            return None;
        };
        let index = members.binary_search_by(|m| (*m.name).cmp(name)).ok()?;
        Some((index, &members[index].ty))
    }

    /// The types directly inside this one. For a tuple or struct, those of its fields in order.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Optional(inner)
            | Self::List(inner)
            | Self::Stream(inner)
            | Self::Variant(inner)
            | Self::Tagged(inner, _) => vec![inner],
            Self::Tuple(items) => items.iter().collect(),
            Self::Struct(members) => members.iter().map(|member| &member.ty).collect(),
            Self::Dict(key, payload) => vec![key, payload],
            Self::Callable(signature) => {
                let parameters = signature.parameters.iter().map(|parameter| &parameter.ty);
                parameters.chain([&signature.result]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether this type, or one at any depth inside it, passes the test.
    pub fn contains(&self, test: &mut dyn FnMut(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.contains(test))
    }
}
