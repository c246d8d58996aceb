//! Reads scalars whose type is given, in any spelling that CAST or a guessed column accepts.

use super::kinds::{Kinds, Orders};
use super::scalars;
use crate::formats::yson;
use crate::types::calendar::{self, Temporal};
use crate::types::{Type, Value, text};

pub type Parser = Box<dyn Fn(&[u8]) -> Option<Value>>;

/// The parser for a data type, or `None` for a container.
pub fn parser(ty: &Type) -> Option<Parser> {
    parser_in(ty, Kinds::of(&[]).orders)
}

/// The same, for a file whose dates may be in other orders than ISO's.
pub fn parser_in(ty: &Type, orders: Orders) -> Option<Parser> {
    let bytes = |text: &[u8]| Value::Bytes(text.to_vec());
    Some(match ty {
        Type::Bool => Box::new(|text| match text {
            b"0" | b"1" => Some(Value::Bool(text == b"1")),
            _ => text::parse_bool(text).map(Value::Bool),
        }),
        Type::Float => Box::new(|text| Some(Value::Float(text::parse_float(text)?.into()))),
        Type::Double => Box::new(|text| text::parse_double(text).map(Value::Float)),
        Type::String => Box::new(move |text| Some(bytes(text))),
        Type::Yson => Box::new(move |text| yson::validate(text).is_ok().then(|| bytes(text))),
        Type::Utf8 => Box::new(move |text| str::from_utf8(text).is_ok().then(|| bytes(text))),
        Type::Json | Type::JsonDocument => Box::new(move |text| {
            let checked = serde_json::from_slice::<&serde_json::value::RawValue>(text);
            checked.is_ok().then(|| bytes(text))
        }),
        Type::Uuid => Box::new(move |text| text::parse_uuid(text).map(|uuid| bytes(&uuid))),
        _ => {
            let (parse, temporal) = (text::integer_parser(ty)?, Temporal::of(ty));
            Box::new(move |text| {
                let value = parse(text).or_else(|| other_temporal(text, temporal?, orders));
                value.map(Value::Int)
            })
        }
    })
}

/// Reads a count of the type's unit, or a form that CAST does not take.
fn other_temporal(text: &[u8], ty: Temporal, orders: Orders) -> Option<i128> {
    let count = match (ty.kind, scalars::signed(text)) {
        (calendar::Kind::Zoned, _) | (calendar::Kind::Interval, None) => return None,
        (_, Some(count)) => count,
        (calendar::Kind::Utc, None) => {
            let micros = orders.timestamp(text)?;
            (micros % ty.unit.micros() == 0).then(|| ty.unit.floor(micros))?
        }
    };
    ty.checked(count.into()).map(i128::from)
}
