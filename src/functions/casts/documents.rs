//! Checks that bytes are a value of a type that is held as text: Utf8, Json or Yson.

use serde::de::IgnoredAny;

use crate::formats::yson;
use crate::types::Type;

pub fn is_valid_text(ty: &Type, bytes: &[u8]) -> bool {
    match ty {
        Type::Utf8 => simdutf8::basic::from_utf8(bytes).is_ok(),
        Type::Json | Type::JsonDocument => is_json(bytes),
        Type::Yson => yson::validate(bytes).is_ok(),
        _ => true,
    }
}

fn is_json(bytes: &[u8]) -> bool {
    let text = simdutf8::basic::from_utf8(bytes);
    text.is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}
