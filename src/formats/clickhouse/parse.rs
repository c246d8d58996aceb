//! Reads single values from ClickHouse's text formats. What does not fit its type is refused.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::spell::{ESCAPES, Style, padded};
use super::types::{WireColumn, WireType, is_named};
use crate::formats::json::{self, Form};
use crate::formats::text::declared;
use crate::types::text::Scanner;
use crate::types::{Type, Value};

/// A type, with the parsers for its scalars at hand.
pub struct Parser<'t> {
    ty: &'t WireType,
    scalar: Option<declared::Parser>,
    parts: Vec<Parser<'t>>,
}

impl<'t> Parser<'t> {
    pub fn new(ty: &'t WireType) -> Self {
        let parts = match ty {
            WireType::Nullable(part) | WireType::Array(part) => vec![Self::new(part)],
            WireType::Map(parts) => parts.iter().map(Self::new).collect(),
            WireType::Tuple(elements) => elements.iter().map(|own| Self::new(&own.ty)).collect(),
            _ => Vec::new(),
        };
        let scalar = parts
            .is_empty()
            .then(|| declared::parser(&ty.to_type()))
            .flatten();
        Self { ty, scalar, parts }
    }

    /// Takes as many fields of a line as the type has.
    pub fn fields<'f>(
        &self,
        fields: &mut impl Iterator<Item = &'f [u8]>,
        style: Style,
    ) -> Option<Value> {
        match self.ty {
            WireType::Tuple(elements) if style == Style::Csv => Some(tuple_of(
                elements,
                self.parts
                    .iter()
                    .map(|part| part.fields(fields, style))
                    .collect::<Option<_>>()?,
            )),
            _ => self.field(fields.next()?, style),
        }
    }

    fn field(&self, field: &[u8], style: Style) -> Option<Value> {
        match (self.ty, style) {
            (_, Style::Json) => self.json(field),
            (WireType::Nullable(_), _) if is_null(field, style) => Some(Value::Null),
            (WireType::Nullable(_), _) => self.parts[0].field(field, style),
            _ if field == b"\\N" && style != Style::Raw => None,
            _ if self.parts.is_empty() => self.scalar(&text_of(field, style)),
            (_, Style::Csv) => self.whole_literal(&text_of(field, style)),
            _ => self.whole_literal(field),
        }
    }

    pub fn scalar(&self, text: &[u8]) -> Option<Value> {
        match self.ty {
            WireType::FixedString(length) => padded(text, *length).map(Value::Bytes),
            // A bare number counts seconds, not microseconds.
            WireType::DateTime64(_)
                if let Some(micros) = crate::types::decimal::parse(text, 20, 6) =>
            {
                self.scalar.as_ref()?(micros.to_string().as_bytes())
            }
            _ => self.scalar.as_ref()?(text),
        }
    }

    pub fn whole_literal(&self, text: &[u8]) -> Option<Value> {
        let mut scanner = Scanner(text);
        self.literal(&mut scanner)
            .filter(|_| scanner.0.trim_ascii().is_empty())
    }

    fn literal(&self, scanner: &mut Scanner<'_>) -> Option<Value> {
        scanner.take_while(u8::is_ascii_whitespace);
        match self.ty {
            WireType::Nullable(_) if scanner.attempt(|own| own.word(b"NULL")).is_some() => {
                Some(Value::Null)
            }
            WireType::Nullable(_) => self.parts[0].literal(scanner),
            WireType::Array(_) => {
                between(scanner, b"[]", |scanner| self.parts[0].literal(scanner)).map(Value::List)
            }
            WireType::Map(_) => map_of(between(scanner, b"{}", |scanner| {
                let key = self.parts[0].literal(scanner)?;
                symbol(scanner, b':')?;
                Some([key, self.parts[1].literal(scanner)?])
            })?),
            WireType::Tuple(elements) => {
                let mut parts = self.parts.iter();
                let values = between(scanner, b"()", |scanner| parts.next()?.literal(scanner))?;
                (values.len() == elements.len()).then(|| tuple_of(elements, values))
            }
            _ if scanner.any_of(b"'").is_some() => {
                let mut length = 0;
                while *scanner.0.get(length)? != b'\'' {
                    length += 1 + usize::from(scanner.0[length] == b'\\');
                }
                let text = scanner.0.split_off(..=length)?;
                self.scalar(&text_of(&text[..length], Style::Escaped))
            }
            _ if self.ty.to_type() == Type::String => None,
            _ => self.scalar(scanner.take_while(|byte| !b",:)]} ".contains(byte))),
        }
    }

    /// The text must be checked JSON.
    fn json(&self, text: &[u8]) -> Option<Value> {
        let each = |texts: Vec<&[u8]>| {
            self.parts
                .iter()
                .cycle()
                .zip(texts)
                .map(|(part, text)| part.json(text))
                .collect::<Option<Vec<_>>>()
        };
        match (self.ty, Form::of(text)) {
            (WireType::Nullable(_), Form::Null) => Some(Value::Null),
            (WireType::Nullable(_), _) => self.parts[0].json(text),
            (WireType::Array(_), Form::Array) => each(json::items(text)).map(Value::List),
            (WireType::Tuple(elements), Form::Array) => each(json::items(text))
                .filter(|all| all.len() == elements.len())
                .map(|all| tuple_of(elements, all)),
            (WireType::Tuple(elements), Form::Object) => {
                let members = json::pairs(text);
                each(
                    elements
                        .iter()
                        .map(|own| member(&members, &own.name).unwrap_or(b"null"))
                        .collect(),
                )
                .map(|all| tuple_of(elements, all))
            }
            (WireType::Map(_), Form::Object) => {
                let entry =
                    |(key, value)| Some([self.parts[0].json(key)?, self.parts[1].json(value)?]);
                map_of(
                    json::pairs(text)
                        .into_iter()
                        .map(entry)
                        .collect::<Option<_>>()?,
                )
            }
            (_, Form::Null) => None,
            (_, Form::String) => self.scalar(json::unescape(text, &mut Vec::new())),
            _ => self.scalar(text),
        }
    }
}

pub fn member<'t>(members: &[(&[u8], &'t [u8])], name: &str) -> Option<&'t [u8]> {
    let found = members
        .iter()
        .find(|(key, _)| json::unescape(key, &mut Vec::new()) == name.as_bytes());
    found.map(|(_, value)| *value)
}

pub fn is_null(field: &[u8], style: Style) -> bool {
    field == b"\\N" || (style == Style::Csv && field.trim_ascii().is_empty())
}

/// What a field of TabSeparated or CSV stands for.
#[inline]
pub fn text_of(field: &[u8], style: Style) -> Cow<'_, [u8]> {
    match style {
        Style::Escaped if field.contains(&b'\\') => unescaped(field).into(),
        Style::Csv => match field.trim_ascii() {
            [b'"', inner @ .., b'"'] if inner.contains(&b'"') => {
                bstr::ByteSlice::replace(inner, b"\"\"", b"\"").into()
            }
            [b'"', inner @ .., b'"'] => inner.into(),
            bare => bare.into(),
        },
        _ => field.into(),
    }
}

fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let Some((&byte, rest)) = text.split_first() {
        let (mut code, others) = (
            [0],
            [
                (7, b'a'),
                (11, b'v'),
                (27, b'e'),
                (b'"', b'"'),
                (b'/', b'/'),
            ],
        );
        let (byte, length) = match (byte, rest) {
            (b'\\', [b'x', high, low, ..])
                if hex::decode_to_slice([*high, *low], &mut code).is_ok() =>
            {
                (code[0], 4)
            }
            (b'\\', [letter, ..])
                if let Some(found) = ESCAPES.iter().chain(&others).find(|own| own.1 == *letter) =>
            {
                (found.0, 2)
            }
            _ => (byte, 1),
        };
        plain.push(byte);
        text = &text[length..];
    }
    plain
}

/// Takes the byte, if it is next after any blanks.
pub fn symbol(scanner: &mut Scanner<'_>, byte: u8) -> Option<u8> {
    scanner.take_while(u8::is_ascii_whitespace);
    scanner.any_of(&[byte])
}

fn between<T>(
    scanner: &mut Scanner<'_>,
    [opening, closing]: &[u8; 2],
    mut item: impl FnMut(&mut Scanner<'_>) -> Option<T>,
) -> Option<Vec<T>> {
    let mut items = symbol(scanner, *opening).map(|_| Vec::new())?;
    while symbol(scanner, *closing).is_none() {
        if !items.is_empty() {
            symbol(scanner, b',')?;
        }
        items.push(item(scanner)?);
    }
    Some(items)
}

/// The members of a struct go by name.
pub fn tuple_of(elements: &[WireColumn], values: Vec<Value>) -> Value {
    let mut named: Vec<_> = elements.iter().zip(values).collect();
    if is_named(elements) {
        named.sort_by_key(|(element, _)| &element.name);
    }
    Value::record(named.into_iter().map(|(_, value)| value).collect())
}

/// Nothing if a key comes twice, or is of a type that no map's key has.
pub fn map_of(mut entries: Vec<[Value; 2]>) -> Option<Value> {
    let order = |a: &[Value; 2], b: &[Value; 2]| match (&a[0], &b[0]) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        _ => Ordering::Equal,
    };
    entries.sort_by(order);
    let is_distinct = entries.is_sorted_by(|a, b| order(a, b).is_lt());
    is_distinct.then(|| {
        Value::List(
            entries
                .into_iter()
                .map(|entry| Value::Fields(entry.into()))
                .collect(),
        )
    })
}

impl WireType {
    /// Reads a value from a configuration file, in which no text means the type's default.
    pub fn value_of(&self, text: &str) -> crate::Result<Value> {
        let parser = Parser::new(self);
        let value = match self {
            Self::Nullable(_) if text.is_empty() || text.eq_ignore_ascii_case("null") => {
                Some(Value::Null)
            }
            Self::Nullable(inner) => return inner.value_of(text),
            Self::Array(_) | Self::Map(_) if text.is_empty() => Some(Value::List(Vec::new())),
            Self::Tuple(elements) if text.is_empty() => Some(tuple_of(
                elements,
                elements
                    .iter()
                    .map(|own| own.ty.value_of(""))
                    .collect::<crate::Result<_>>()?,
            )),
            Self::Array(_) | Self::Map(_) | Self::Tuple(_) => parser.whole_literal(text.as_bytes()),
            Self::Plain(Type::Uuid) if text.is_empty() => Some(Value::Bytes(vec![0; 16])),
            _ => parser
                .scalar(text.as_bytes())
                .or_else(|| parser.scalar(b"0").filter(|_| text.is_empty())),
        };
        value
            .ok_or_else(|| crate::Diagnostic::invalid(format!("`{text}` is not a value of {self}")))
    }
}
