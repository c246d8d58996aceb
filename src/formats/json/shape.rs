//! Finds the type of a column of JSON values, and decodes the column as that type.

use std::sync::Arc;

use indexmap::IndexMap;

use super::members::{Keys, MISSING, Members};
use super::scan::{Form, Scanner, between_quotes, each_item, unescape};
use crate::columns::{Bitmap, Column};
use crate::formats::text::kinds::{Kind, Kinds};
use crate::formats::text::{Fault, Shape, merge_named, strings};
use crate::types::{Member, Type};

/// Objects with more keys than this between them are dictionaries, and stay Json.
const MOST_MEMBERS: usize = 256;

const BOOLS: Kinds = Kinds::of(&[Kind::Bool]);
const NUMBERS: Kinds = Kinds::of(&[Kind::Int64, Kind::Uint64, Kind::Double]);
const STRINGS: Kinds = Kinds::of(&[Kind::Date, Kind::Date32, Kind::Timestamp, Kind::Timestamp64]);

/// What the values at one place in the records have in common, nulls apart.
#[derive(Default)]
pub enum JsonShape {
    #[default]
    Null,
    Scalar(Form, Kinds),
    Array(Box<JsonShape>),
    Object(Box<ObjectShape>),
    Mixed,
}

#[derive(Default)]
pub struct ObjectShape {
    keys: Keys,
    /// By the number of their key.
    members: Vec<JsonShape>,
}

impl JsonShape {
    /// Widens the shape to take in a checked value.
    fn absorb(&mut self, value: &[u8]) {
        let form = Form::of(value);
        if let Self::Null = self {
            *self = match form {
                Form::Null => Self::Null,
                Form::Bool => Self::Scalar(form, BOOLS),
                Form::Number => Self::Scalar(form, NUMBERS),
                Form::String => Self::Scalar(form, STRINGS),
                Form::Array => Self::Array(Box::default()),
                Form::Object => Self::Object(Box::default()),
            };
        }
        match (&mut *self, form) {
            (_, Form::Null) => {}
            (Self::Scalar(known, kinds), _) if *known == form => kinds.narrow(scalar(value)),
            (Self::Array(items), Form::Array) => each_item(value, |item| items.absorb(item)),
            (Self::Object(object), Form::Object) => {
                // An object that repeats a key only keeps both values as Json.
                let is_struct = object
                    .absorb(&mut Scanner::new(value), MOST_MEMBERS)
                    .is_ok();
                if !is_struct {
                    *self = Self::Mixed;
                }
            }
            _ => *self = Self::Mixed,
        }
    }

    /// Decodes checked values that are not null, or else [`MISSING`]. It fails with the first
    /// that would have widened the shape.
    pub fn decode<'t>(&self, values: &[&'t [u8]]) -> Result<Column, &'t [u8]> {
        let form = match self {
            Self::Mixed => return Ok(strings(values.iter().copied(), strict)),
            Self::Null => Form::Null,
            Self::Scalar(form, _) => *form,
            Self::Array(_) => Form::Array,
            Self::Object(_) => Form::Object,
        };
        if let Some(other) = present(values).flatten().find(|v| Form::of(v) != form) {
            return Err(other);
        }
        let valid = || Bitmap::opt_from_iter(values.iter().map(|value| !value.is_empty()));
        match self {
            Self::Scalar(_, kinds) => {
                let scalars = present(values).map(|value| value.map(scalar));
                kinds.decode(scalars, || strings(values.iter().copied(), unescape))
            }
            Self::Array(items) => Ok(items.decode_lists(values)?.with_validity(valid())),
            Self::Object(object) => Ok(object.decode(values)?.with_validity(valid())),
            Self::Null | Self::Mixed => Ok(Column::nulls(&Type::Null, values.len())),
        }
    }

    fn decode_lists<'t>(&self, arrays: &[&'t [u8]]) -> Result<Column, &'t [u8]> {
        let mut items = Vec::new();
        let gather = |array: Option<&'t [u8]>| {
            let before = items.len();
            if let Some(array) = array {
                each_item(array, |item| match Form::of(item) {
                    Form::Null => items.push(MISSING),
                    _ => items.push(item),
                });
            }
            items.len() - before
        };
        let lengths: Vec<_> = present(arrays).map(gather).collect();
        Ok(Column::from_lists(lengths, self.decode(&items)?))
    }
}

impl Shape for JsonShape {
    fn merge(&mut self, other: Self) {
        *self = match (std::mem::take(self), other) {
            (Self::Null, shape) | (shape, Self::Null) => shape,
            (Self::Scalar(form, mut kinds), Self::Scalar(other, more)) if form == other => {
                kinds.merge(more);
                Self::Scalar(form, kinds)
            }
            (Self::Array(mut items), Self::Array(more)) => {
                items.merge(*more);
                Self::Array(items)
            }
            (Self::Object(object), Self::Object(other)) => {
                let mut members = object.into_members();
                merge_named(&mut members, other.into_members());
                match members.len() > MOST_MEMBERS {
                    true => Self::Mixed,
                    false => Self::Object(Box::new(ObjectShape {
                        keys: Keys::new(members.keys().cloned()),
                        members: members.into_values().collect(),
                    })),
                }
            }
            _ => Self::Mixed,
        };
    }

    fn to_type(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Scalar(_, kinds) => kinds.to_type(),
            Self::Array(items) => Type::list(items.to_type()).optional(),
            Self::Object(object) => {
                let members = object.keys.names().zip(&object.members);
                let member = |(name, shape): (_, &Self)| Member::new(name, shape.to_type());
                Type::structure(members.map(member)).optional()
            }
            Self::Mixed => Type::Json.optional(),
        }
    }

    fn is_final(&self) -> bool {
        matches!(self, Self::Mixed)
    }
}

impl ObjectShape {
    /// Widens the shape to take in the next object of `scanner`, up to `limit` keys in all.
    pub fn absorb(&mut self, scanner: &mut Scanner, limit: usize) -> Result<(), Fault> {
        let start = scanner.at;
        self.keys.read_object(scanner, |key, value| {
            if key == limit {
                let message = format!("the objects have more than {limit} different keys");
                return Err(Fault::new(start, message));
            }
            if key == self.members.len() {
                self.members.push(JsonShape::Null);
            }
            self.members[key].absorb(value);
            Ok(())
        })
    }

    pub fn into_members(self) -> IndexMap<Arc<str>, JsonShape> {
        self.keys.names().zip(self.members).collect()
    }

    fn decode<'t>(&self, objects: &[&'t [u8]]) -> Result<Column, &'t [u8]> {
        let mut members = Members::new(self.keys.clone(), 0..self.members.len());
        for object in present(objects) {
            match object {
                Some(object) => members.push(&mut Scanner::new(object)).or(Err(object))?,
                None => members.push_missing(),
            }
        }
        let mut by_name: Vec<_> = self.keys.names().zip(0..).collect();
        by_name.sort();
        let field = |(_, key): (_, usize)| self.members[key].decode(members.column(key));
        let fields = by_name.into_iter().map(field).collect::<Result<_, _>>()?;
        Ok(Column::from_fields(objects.len(), fields))
    }
}

fn present<'t>(values: &[&'t [u8]]) -> impl ExactSizeIterator<Item = Option<&'t [u8]>> {
    let present = |&value: &&'t [u8]| (!value.is_empty()).then_some(value);
    values.iter().map(present)
}

/// The text that a number or date is read from. An empty string keeps its quotes, being neither.
#[inline]
fn scalar(value: &[u8]) -> &[u8] {
    match between_quotes(value) {
        [] => value,
        text => text,
    }
}

/// A checked value as valid JSON, which has NaN and the infinities only as strings.
pub fn strict<'a>(value: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    if memchr::memchr2(b'N', b'I', value).is_none() {
        return value;
    }
    scratch.clear();
    let mut scanner = Scanner::new(value);
    while let rest @ [first, ..] = scanner.rest() {
        let token =
            matches!(first, b'"' | b'-' | b'0'..=b'9' | b'N' | b'I').then(|| scanner.value());
        match token {
            Some(Ok(word @ (b"NaN" | b"Infinity" | b"-Infinity"))) => {
                scratch.extend([b"\"", word, b"\""].concat());
            }
            Some(Ok(token)) => scratch.extend_from_slice(token),
            _ => {
                scratch.push(rest[0]);
                scanner.at += 1;
            }
        }
    }
    scratch
}
