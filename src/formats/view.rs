//! Reads a column row by row, for the formats that write one row after another.

use std::ops::Range;
use std::sync::Arc;

use num_traits::AsPrimitive;

use super::yson::Token;
use crate::columns::{Batch, Bitmap, Bytes, Column, Lists, with_native};
use crate::types::calendar::{Moment, Temporal};
use crate::types::{Member, Type};

/// A column with its type resolved at every depth, so that reading a row allocates nothing.
pub struct View(Form);

enum Form {
    Null,
    Void,
    Bool(Bitmap),
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Decimal(Vec<i128>, u8, u8),
    Time(Vec<i128>, Temporal),
    Text(Bytes),
    Json(Bytes),
    Yson(Bytes),
    Uuid(Bytes),
    Optional(Option<Bitmap>, Box<View>),
    List(Lists, Box<View>),
    Dict(Lists, Box<[View; 2]>),
    Tuple(Vec<View>),
    Struct(Vec<Field>),
    Variant(Vec<u32>, Vec<(Option<Arc<str>>, View)>),
    Opaque(String),
}

/// A member of a struct, or a column of a batch.
pub struct Field {
    pub name: Arc<str>,
    pub view: View,
}

/// One value. The views inside it are read at the same row, unless it gives a range.
pub enum Cell<'a> {
    Null,
    Void,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    Decimal {
        value: i128,
        precision: u8,
        scale: u8,
    },
    Time(i128, Temporal),
    /// String or Utf8.
    Text(&'a [u8]),
    Json(&'a [u8]),
    Yson(&'a [u8]),
    Uuid(&'a [u8]),
    Just(&'a View),
    List(&'a View, Range<usize>),
    Dict {
        keys: &'a View,
        payloads: &'a View,
        entries: Range<usize>,
    },
    Tuple(&'a [View]),
    Struct(&'a [Field]),
    Variant {
        index: u32,
        name: Option<&'a str>,
        value: &'a View,
    },
    /// A resource or a callable, of which only the name of the type can be shown.
    Opaque(&'a str),
}

impl View {
    pub fn new(column: &Column, ty: &Type) -> Self {
        Self(crate::with_stack(|| Form::new(column, ty)))
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        match &self.0 {
            Form::Null => Cell::Null,
            Form::Void => Cell::Void,
            Form::Bool(values) => Cell::Bool(values.get_bit(row)),
            Form::Signed(values) => Cell::Signed(values[row]),
            Form::Unsigned(values) => Cell::Unsigned(values[row]),
            Form::Float(values) => Cell::Float(values[row]),
            Form::Double(values) => Cell::Double(values[row]),
            &Form::Decimal(ref values, precision, scale) => Cell::Decimal {
                value: values[row],
                precision,
                scale,
            },
            Form::Time(values, ty) => Cell::Time(values[row], *ty),
            Form::Text(values) => Cell::Text(values.value(row)),
            Form::Json(values) => Cell::Json(values.value(row)),
            Form::Yson(values) => Cell::Yson(values.value(row)),
            Form::Uuid(values) => Cell::Uuid(values.value(row)),
            Form::Optional(Some(valid), _) if !valid.get_bit(row) => Cell::Null,
            Form::Optional(_, inner) => Cell::Just(inner),
            Form::List(lists, items) => Cell::List(items, lists.range(row)),
            Form::Dict(lists, parts) => Cell::Dict {
                keys: &parts[0],
                payloads: &parts[1],
                entries: lists.range(row),
            },
            Form::Tuple(items) => Cell::Tuple(items),
            Form::Struct(fields) => Cell::Struct(fields),
            Form::Variant(indexes, alternatives) => {
                let (name, value) = &alternatives[indexes[row] as usize];
                let (index, name) = (indexes[row], name.as_deref());
                Cell::Variant { index, name, value }
            }
            Form::Opaque(ty) => Cell::Opaque(ty),
        }
    }

    /// Like [`get`](Self::get), but looks inside every [`Cell::Just`].
    #[inline(always)]
    pub fn plain(&self, row: usize) -> Cell<'_> {
        let mut view = self;
        while let Form::Optional(valid, inner) = &view.0 {
            if valid.as_ref().is_some_and(|valid| !valid.get_bit(row)) {
                return Cell::Null;
            }
            view = inner;
        }
        view.get(row)
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        matches!(self.get(row), Cell::Null)
    }

    /// The value, if it is one that YSON has as it is.
    #[inline(always)]
    pub fn token(&self, row: usize) -> Option<Token<'_>> {
        let cell = match self.get(row) {
            Cell::Null => return Some(Token::Entity),
            Cell::Just(inner) => inner.get(row),
            other => other,
        };
        Some(match cell {
            Cell::Bool(value) => Token::Bool(value),
            Cell::Signed(value) => Token::Int64(value),
            Cell::Unsigned(value) => Token::Uint64(value),
            Cell::Double(value) => Token::Double(value),
            Cell::Text(text) => Token::String(text.into()),
            _ => return None,
        })
    }

    pub fn is_nullable(&self) -> bool {
        matches!(self.0, Form::Optional(..) | Form::Null)
    }

    pub fn is_void(&self) -> bool {
        matches!(self.0, Form::Void)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.0, Form::Text(_))
    }
}

impl Field {
    pub fn of_batch(batch: &Batch, columns: &[Member]) -> Vec<Self> {
        Self::zip(&batch.columns, columns)
    }

    fn zip(columns: &[Column], members: &[Member]) -> Vec<Self> {
        let field = |(column, member): (&Column, &Member)| Self {
            name: Arc::clone(&member.name),
            view: View::new(column, &member.ty),
        };
        columns.iter().zip(members).map(field).collect()
    }
}

impl Form {
    fn new(column: &Column, ty: &Type) -> Self {
        let bytes = || column.bytes().clone();
        match ty {
            Type::Null => Self::Null,
            Type::Void => Self::Void,
            Type::Bool => Self::Bool(column.bits().clone()),
            _ if ty.is_signed() => Self::Signed(widened(column)),
            _ if ty.is_unsigned() => Self::Unsigned(widened(column)),
            Type::Float => Self::Float(column.values().to_vec()),
            Type::Double => Self::Double(column.values().to_vec()),
            Type::Decimal { precision, scale } => {
                Self::Decimal(column.values().to_vec(), *precision, *scale)
            }
            Type::String | Type::Utf8 => Self::Text(bytes()),
            Type::Json | Type::JsonDocument => Self::Json(bytes()),
            Type::Yson => Self::Yson(bytes()),
            Type::Resource(tag) if &**tag == "Yson2.Node" => Self::Yson(bytes()),
            _ if let Some(shown) = Temporal::of_resource(ty) => {
                let zoned = |&value| Moment::from_resource(value).to_zoned(shown.unit);
                Self::Time(column.values().iter().map(zoned).collect(), shown)
            }
            Type::Uuid => Self::Uuid(bytes()),
            Type::Tagged(inner, _) => Self::new(column, inner),
            Type::Optional(inner) => {
                let view = View::new(&column.clone().unwrapped(inner), inner);
                Self::Optional(column.validity().cloned(), Box::new(view))
            }
            Type::EmptyList => Self::new(column, &Type::list(Type::Void)),
            Type::List(item) | Type::Stream(item) => {
                let lists = column.lists();
                let items = View::new(lists.items(), item);
                Self::List(lists, Box::new(items))
            }
            Type::EmptyDict => Self::new(column, &Type::dict(Type::Void, Type::Void)),
            Type::Dict(key, payload) => {
                let lists = column.lists();
                let part = |index, ty| View::new(&lists.items().field(index), ty);
                let parts = Box::new([part(0, key), part(1, payload)]);
                Self::Dict(lists, parts)
            }
            Type::Tuple(types) => {
                let items = column.fields().into_iter().zip(&**types);
                Self::Tuple(items.map(|(item, ty)| View::new(&item, ty)).collect())
            }
            Type::Struct(members) => Self::Struct(Field::zip(&column.fields(), members)),
            Type::Variant(underlying) => {
                let alternative = |(index, ty)| {
                    let name = match &**underlying {
                        Type::Struct(members) => members.get(index),
                        _ => None,
                    };
                    let name = name.map(|member: &Member| Arc::clone(&member.name));
                    (name, View::new(&column.field(index + 1), ty))
                };
                let types = underlying.parts().into_iter().enumerate();
                let indexes = column.field(0).values().to_vec();
                Self::Variant(indexes, types.map(alternative).collect())
            }
            _ => match Temporal::of(ty) {
                Some(temporal) => Self::Time(widened(column), temporal),
                None => Self::Opaque(ty.to_string()),
            },
        }
    }
}

/// The values of an integer column, in a type that holds them all.
fn widened<Wide: Copy + 'static>(column: &Column) -> Vec<Wide>
where
    i128: AsPrimitive<Wide>,
{
    with_native!(column.layout(),
        T => {
            let values = column.values::<T>().iter();
            values.map(|&value| AsPrimitive::<i128>::as_(value).as_()).collect()
        },
        _ => Vec::new())
}

/// Calls `write` for each item, with `separator` between them.
#[inline]
pub fn write_separated<T>(
    items: impl IntoIterator<Item = T>,
    separator: &[u8],
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(separator);
        }
        write(item, out);
    }
}
