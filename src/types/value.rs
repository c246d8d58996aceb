//! One value, for constants. Rows are never held this way on a hot path.

use std::hash::{Hash, Hasher};

/// A value, to be read together with its [`Type`](super::Type).
///
/// It mirrors the type's column form (see `columns::Layout`): dates and decimals are `Int`,
/// a dictionary is a `List` of pairs, and `Just(x)` is `x` itself unless `x` can be NULL, when it
/// is `Fields([x])`.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Fields(Vec<Value>),
}

impl Value {
    /// The only value of Void, of an empty tuple and of an empty struct.
    pub const UNIT: Self = Self::Bool(false);

    /// The value of a tuple or struct.
    pub fn record(fields: Vec<Self>) -> Self {
        if fields.is_empty() {
            Self::UNIT
        } else {
            Self::Fields(fields)
        }
    }

    /// About how much memory it takes.
    pub fn used_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Bytes(bytes) => bytes.len(),
                Self::List(parts) | Self::Fields(parts) => parts.iter().map(Self::used_bytes).sum(),
                _ => 0,
            }
    }

    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        std::str::from_utf8(self.as_bytes()?).ok()
    }

    /// The items of a list or the fields of a record; nothing for any other value.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) | Self::Fields(items) => items,
            _ => &[],
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(items) | Self::Fields(items) => items.hash(state),
        }
    }
}
