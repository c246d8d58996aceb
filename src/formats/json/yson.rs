//! Turns JSON into YSON. An object with a `$value` stands for that value, with any `$type` and
//! `$attributes`; elsewhere `$$` at the start of a key stands for `$`.

use super::scan::{Form, items, pairs, text_of};
use crate::formats::yson::{Style, Writer};
use crate::types::text::{parse_bool, parse_double};

/// Converts a checked value, unless a `$value` in it is not of its `$type`.
pub fn convert(json: &[u8]) -> Option<Vec<u8>> {
    let mut yson = Vec::new();
    write(json, &mut Writer::new(&mut yson, Style::Text))?;
    crate::formats::yson::validate(&yson).ok().map(|()| yson)
}

fn write(json: &[u8], out: &mut Writer) -> Option<()> {
    match Form::of(json) {
        Form::Null => out.entity(),
        Form::Bool => write_typed("boolean", json, out)?,
        Form::Number => {
            let mut types = ["int64", "uint64", "double"].into_iter();
            types.find_map(|ty| write_typed(ty, json, out))?;
        }
        Form::String => out.string(text_of(json).as_bytes()),
        Form::Array => {
            out.begin_list();
            for item in items(json) {
                out.item();
                write(item, out)?;
            }
            out.end_list();
        }
        Form::Object => write_object(&pairs(json), out)?,
    }
    Some(())
}

fn write_object(members: &[(&[u8], &[u8])], out: &mut Writer) -> Option<()> {
    let special = |name| Some(members.iter().find(|(key, _)| text_of(key) == name)?.1);
    let Some(value) = special("$value") else {
        out.begin_map();
        return write_members(members, out).map(|()| out.end_map());
    };
    if let Some(attributes) = special("$attributes") {
        let attributes = (Form::of(attributes) == Form::Object).then(|| pairs(attributes))?;
        out.begin_attributes();
        write_members(&attributes, out)?;
        out.end_attributes();
    }
    match special("$type") {
        Some(ty) => write_typed(&text_of(ty), value, out),
        None => write(value, out),
    }
}

fn write_members(members: &[(&[u8], &[u8])], out: &mut Writer) -> Option<()> {
    members.iter().try_for_each(|(key, value)| {
        let key = text_of(key);
        out.key(&key.as_bytes()[usize::from(key.starts_with("$$"))..]);
        write(value, out)
    })
}

/// In a typed string, each character is one byte.
fn write_typed(ty: &str, json: &[u8], out: &mut Writer) -> Option<()> {
    let text = text_of(json);
    match ty {
        "boolean" => out.bool(parse_bool(text.as_bytes())?),
        "int64" => out.int64(text.parse().ok()?),
        "uint64" => out.uint64(text.parse().ok()?),
        "double" => out.double(parse_double(text.as_bytes())?),
        "string" => {
            let bytes = text.chars().map(|character| u8::try_from(character).ok());
            out.string(&bytes.collect::<Option<Vec<_>>>()?);
        }
        _ => return None,
    }
    Some(())
}
