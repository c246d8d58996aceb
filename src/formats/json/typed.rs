//! Reads JSON as a value of a given type, for parameters and declared columns.

use base64::Engine;

use super::scan::{Form, Scanner, items, pairs, text_of, unescape};
use super::shape::strict;
use crate::columns::{Column, Direction, sort_keys};
use crate::formats::text::{declared, excerpt};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result};

/// How an Optional is written.
#[derive(Clone, Copy, PartialEq)]
enum Optionals {
    /// As YQL's parameters have it: `[x]`, and `[]` or `null`. A scalar may also be bare.
    Wrapped,
    /// As everyone else has it: `x` or `null`.
    Bare,
}

/// The innermost value that is not of its type.
struct Misfit<'t> {
    value: &'t [u8],
    ty: Type,
    reason: Option<String>,
}

type Read<'t, T = Value> = std::result::Result<T, Misfit<'t>>;

/// Reads the JSON form of a parameter of type `ty`.
pub fn parse_value(text: &str, ty: &Type) -> Result<Value> {
    let json = whole_value(text.as_bytes())?;
    let value = Optionals::Wrapped.read(json, ty);
    let value = value.or_else(|_| Optionals::Bare.read(json, ty));
    value.map_err(|Misfit { value, ty, reason }| {
        let reason = reason.map(|reason| format!(": {reason}"));
        let (value, reason) = (excerpt(value), reason.unwrap_or_default());
        Diagnostic::invalid(format!("`{value}` is not a value of {ty}{reason}"))
    })
}

/// Reads ordinary JSON as a value of type `ty`, if it is one.
pub fn parse_plain(text: &[u8], ty: &Type) -> Option<Value> {
    Optionals::Bare.read(whole_value(text).ok()?, ty).ok()
}

/// Decodes checked values as a column of type `ty`, or gives the first that is not of it.
pub fn decode<'t>(values: &[&'t [u8]], ty: &Type) -> Result<Column, &'t [u8]> {
    let (item, mut scratch) = (ty.required(), Vec::new());
    let parse = declared::parser(item).filter(|_| !is_document(item) && *item != Type::Yson);
    let read = |&json: &&'t [u8]| match (Form::of(json), &parse) {
        (Form::Bool | Form::Number | Form::String, Some(parse)) => {
            parse(unescape(json, &mut scratch)).ok_or(json)
        }
        _ => Optionals::Bare.read(json, ty).or(Err(json)),
    };
    let values: Vec<_> = values.iter().map(read).collect::<Result<_, _>>()?;
    Ok(Column::from_values(ty, &values))
}

fn whole_value(text: &[u8]) -> Result<&[u8]> {
    let mut scanner = Scanner::new(text);
    let value = scanner.value().and_then(|value| match scanner.peek() {
        None => Ok(value),
        Some(_) => Err(scanner.expected("the end of the text")),
    });
    value.map_err(|fault| fault.into_error())
}

impl Optionals {
    fn read<'t>(self, json: &'t [u8], ty: &Type) -> Read<'t> {
        let misfit = || Misfit::new(json, ty);
        match (ty.untagged(), Form::of(json)) {
            (Type::Optional(_) | Type::Null, Form::Null) => Ok(Value::Null),
            (Type::Optional(item), _) => self.optional(json, item),
            (Type::Void, _) if matches!(json, b"null" | b"\"Void\"") => Ok(Value::UNIT),
            (Type::EmptyList | Type::EmptyDict, Form::Array | Form::Object)
                if json[1..json.len() - 1].trim_ascii().is_empty() =>
            {
                Ok(Value::List(Vec::new()))
            }
            (Type::List(item), Form::Array) => {
                let values = items(json).into_iter().map(|json| self.read(json, item));
                values.collect::<Read<_>>().map(Value::List)
            }
            (Type::Tuple(_) | Type::Struct(_), Form::Array) => {
                self.by_position(json, ty, &ty.untagged().parts())
            }
            (Type::Struct(members), Form::Object) => self.by_name(json, ty, members),
            (Type::Dict(key, payload), Form::Array | Form::Object) => {
                self.dictionary(json, ty, key, payload)
            }
            (Type::Variant(alternatives), _) => self.variant(json, ty, alternatives),
            (data, _) => scalar(json, data).ok_or_else(misfit),
        }
    }

    fn optional<'t>(self, json: &'t [u8], item: &Type) -> Read<'t> {
        let value = match Form::of(json) {
            Form::Array if self == Self::Wrapped => match items(json)[..] {
                [] => return Ok(Value::Null),
                [inner] => self.read(inner, item)?,
                _ => return Err(Misfit::new(json, item)),
            },
            _ => self.read(json, item)?,
        };
        Ok(match item.is_nullable() {
            true => Value::Fields(vec![value]),
            false => value,
        })
    }

    fn by_position<'t>(self, json: &'t [u8], ty: &Type, fields: &[&Type]) -> Read<'t> {
        let items = items(json);
        if items.len() != fields.len() {
            return Err(Misfit::new(json, ty).because(format!("it needs {} items", fields.len())));
        }
        let values = items.into_iter().zip(fields);
        let values = values.map(|(json, ty)| self.read(json, ty));
        values.collect::<Read<_>>().map(Value::record)
    }

    fn by_name<'t>(self, json: &'t [u8], ty: &Type, members: &[Member]) -> Read<'t> {
        let misfit = |reason| Misfit::new(json, ty).because(reason);
        let mut values = vec![None; members.len()];
        for (key, json) in pairs(json) {
            let name = text_of(key);
            let Some((index, member)) = ty.untagged().member(&name) else {
                return Err(misfit(format!("it has no member `{name}`")));
            };
            if values[index].replace(self.read(json, member)?).is_some() {
                return Err(misfit(format!("`{name}` is given twice")));
            }
        }
        let complete = |(value, member): (Option<Value>, &Member)| {
            let value = value.or(member.ty.is_nullable().then_some(Value::Null));
            value.ok_or_else(|| misfit(format!("`{}` is missing", member.name)))
        };
        let values = values.into_iter().zip(members).map(complete);
        values.collect::<Read<_>>().map(Value::record)
    }

    /// Reads an object, an array of pairs, or for a set an array of keys.
    fn dictionary<'t>(self, json: &'t [u8], ty: &Type, key: &Type, payload: &Type) -> Read<'t> {
        let from_pair = |(k, p)| Ok(vec![self.read(k, key)?, self.read(p, payload)?]);
        let from_item = |item| match self.read(item, &Type::tuple([key.clone(), payload.clone()])) {
            Err(_) if *payload == Type::Void => Ok(vec![self.read(item, key)?, Value::UNIT]),
            pair => pair.map(|pair| pair.items().to_vec()),
        };
        let entries: Vec<Vec<Value>> = match Form::of(json) {
            Form::Object => pairs(json).into_iter().map(from_pair).collect::<Read<_>>(),
            _ => items(json).into_iter().map(from_item).collect(),
        }?;
        let keys = Column::from_values(key, entries.iter().map(|entry| &entry[0]));
        let order = sort_keys(entries.len(), &[(&keys, Direction::Ascending)]);
        let mut entries: Vec<_> = order.iter().zip(entries).collect();
        entries.sort_by_key(|(order, _)| *order);
        if entries.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(Misfit::new(json, ty).because("a key is given twice".into()));
        }
        let entries = entries.into_iter().map(|(_, entry)| Value::Fields(entry));
        Ok(Value::List(entries.collect()))
    }

    /// Reads `[index, value]`, `[["name"], value]`, `{"name": value}`, or for an Enum `"name"`.
    fn variant<'t>(self, json: &'t [u8], ty: &Type, alternatives: &Type) -> Read<'t> {
        let named = |name: &[u8]| Some(alternatives.member(&text_of(name))?.0);
        let choice = || match Form::of(json) {
            Form::String => Some((named(json)?, &b"null"[..])),
            Form::Object => {
                let [(name, value)] = pairs(json).try_into().ok()?;
                Some((named(name)?, value))
            }
            Form::Array => {
                let [tag, value] = items(json).try_into().ok()?;
                let index = match Form::of(tag) {
                    Form::Array => named(items(tag).first()?)?,
                    _ => named(tag).or_else(|| text_of(tag).parse().ok())?,
                };
                Some((index, value))
            }
            _ => None,
        };
        let types = alternatives.parts();
        let choice = choice().filter(|(index, _)| *index < types.len());
        let (index, value) = choice.ok_or_else(|| Misfit::new(json, ty))?;
        let mut fields = vec![Value::Null; types.len() + 1];
        fields[0] = Value::Int(index as i128);
        fields[index + 1] = self.read(value, types[index])?;
        Ok(Value::Fields(fields))
    }
}

/// Reads a value of a data type. Bytes that are not text come in base64, alone in an array
/// or under the key `$base64`.
fn scalar(json: &[u8], ty: &Type) -> Option<Value> {
    let mut scratch = Vec::new();
    match (ty, Form::of(json)) {
        _ if is_document(ty) => Some(Value::Bytes(strict(json, &mut scratch).to_vec())),
        (Type::Yson, form) if form != Form::String => super::yson::convert(json).map(Value::Bytes),
        (Type::String | Type::Uuid, Form::Array) => {
            let [encoded] = items(json).try_into().ok()?;
            let encoded = (Form::of(encoded) == Form::String).then(|| text_of(encoded))?;
            let bytes = base64::prelude::BASE64_STANDARD.decode(encoded).ok()?;
            (*ty != Type::Uuid || bytes.len() == 16).then_some(Value::Bytes(bytes))
        }
        (Type::String, Form::Object) => {
            let [(key, encoded)] = pairs(json).try_into().ok()?;
            let is_bytes = text_of(key) == "$base64" && Form::of(encoded) == Form::String;
            let encoded = is_bytes.then(|| text_of(encoded))?;
            base64::prelude::BASE64_STANDARD
                .decode(encoded)
                .ok()
                .map(Value::Bytes)
        }
        (_, Form::Bool | Form::Number | Form::String) => {
            declared::parser(ty)?(unescape(json, &mut scratch))
        }
        _ => None,
    }
}

fn is_document(ty: &Type) -> bool {
    matches!(ty, Type::Json | Type::JsonDocument)
}

impl<'t> Misfit<'t> {
    fn new(value: &'t [u8], ty: &Type) -> Self {
        let (ty, reason) = (ty.clone(), None);
        Self { value, ty, reason }
    }

    fn because(self, reason: String) -> Self {
        let reason = Some(reason);
        Self { reason, ..self }
    }
}
