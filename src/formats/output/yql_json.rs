//! YQL's own result encoding: one line that holds the type and the rows.

use serde_json::{Value, json};

use super::Notation;
use super::json::{
    Plain, write_array, write_quoted_scalar, write_string, write_string_or_base64, write_yson,
};
use crate::Result;
use crate::formats::display::write_scalar;
use crate::formats::view::{Cell, Field, View};
use crate::formats::yson::{JsonSpelling, Token};
use crate::types::calendar::Kind;
use crate::types::calendar::Temporal;
use crate::types::{Member, Type};

pub struct YqlJson;

impl Notation for YqlJson {
    fn header(&self, columns: &[Member], out: &mut Vec<u8>) {
        let tree = json!(["ListType", struct_tree(columns)]);
        out.extend_from_slice(format!(r#"{{"Type":{tree},"Data":["#).as_bytes());
    }

    fn row(&self, fields: &[Field], row: usize, before: u64, out: &mut Vec<u8>) {
        out.extend((before > 0).then_some(b','));
        write_fields(fields, row, out);
    }

    fn footer(&self, _rows: u64, out: &mut Vec<u8>) {
        out.extend_from_slice(b"]}\n");
    }
}

fn type_tree(ty: &Type) -> Value {
    match ty {
        Type::Decimal { precision, scale } => {
            json!([
                "DataType",
                "Decimal",
                precision.to_string(),
                scale.to_string()
            ])
        }
        _ if ty.is_data() => json!(["DataType", ty.to_string()]),
        Type::Optional(inner) => json!(["OptionalType", type_tree(inner)]),
        Type::List(item) => json!(["ListType", type_tree(item)]),
        Type::Stream(item) => json!(["StreamType", type_tree(item)]),
        Type::Tuple(items) => json!(["TupleType", Value::from_iter(items.iter().map(type_tree))]),
        Type::Struct(members) => struct_tree(members),
        Type::Dict(key, payload) => json!(["DictType", type_tree(key), type_tree(payload)]),
        Type::Variant(underlying) => json!(["VariantType", type_tree(underlying)]),
        Type::Tagged(inner, tag) => json!(["TaggedType", tag, type_tree(inner)]),
        _ if let Some(shown) = Temporal::of_resource(ty) => type_tree(&shown.to_type()),
        Type::Resource(tag) => json!(["ResourceType", tag]),
        Type::Callable(_) => json!(["CallableType"]),
        word => json!([format!("{word}Type")]),
    }
}

fn struct_tree(members: &[Member]) -> Value {
    let members = members.iter().map(|m| json!([m.name, type_tree(&m.ty)]));
    json!(["StructType", Value::from_iter(members)])
}

fn write_fields(fields: &[Field], row: usize, out: &mut Vec<u8>) {
    write_array(fields, out, |field, out| write_value(&field.view, row, out));
}

fn write_value(view: &View, row: usize, out: &mut Vec<u8>) {
    match view.get(row) {
        Cell::Null => out.extend_from_slice(b"null"),
        Cell::Void => write_string("Void", out),
        Cell::Opaque(ty) => write_string(ty, out),
        cell @ Cell::Bool(_) => write_scalar(&cell, out),
        Cell::Time(count, ty) if ty.kind != Kind::Zoned => {
            write_quoted_scalar(&Cell::Signed(count as i64), out);
        }
        Cell::Text(bytes) | Cell::Json(bytes) | Cell::Uuid(bytes) => {
            write_string_or_base64(bytes, ["[\"", "\"]"], out);
        }
        Cell::Yson(yson) => write_yson(yson, Typed, out),
        Cell::Just(inner) => write_array([inner], out, |inner, out| write_value(inner, row, out)),
        Cell::List(items, range) => write_array(range, out, |at, out| write_value(items, at, out)),
        Cell::Tuple(items) => write_array(items, out, |item, out| write_value(item, row, out)),
        Cell::Struct(fields) => write_fields(fields, row, out),
        Cell::Dict {
            keys,
            payloads,
            entries,
        } => write_array(entries, out, |entry, out| {
            write_array([keys, payloads], out, |part, out| {
                write_value(part, entry, out);
            });
        }),
        Cell::Variant { index, value, .. } => {
            out.push(b'[');
            write_quoted_scalar(&Cell::Unsigned(index.into()), out);
            out.push(b',');
            write_value(value, row, out);
            out.push(b']');
        }
        scalar => write_quoted_scalar(&scalar, out),
    }
}

/// Spells each scalar of YSON as an object with its `$type`.
#[derive(Clone, Copy)]
struct Typed;

impl JsonSpelling for Typed {
    fn write_key(self, key: &[u8], out: &mut Vec<u8>) -> Result<()> {
        Plain.write_key(key, out)
    }

    fn write_scalar(self, scalar: &Token<'_>, out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        self.write_scalar_members(scalar, out)
            .map(|()| out.push(b'}'))
    }

    fn write_scalar_members(self, scalar: &Token<'_>, out: &mut Vec<u8>) -> Result<()> {
        let kind = match scalar {
            Token::Bool(_) => "boolean",
            Token::Int64(_) => "int64",
            Token::Uint64(_) => "uint64",
            Token::Double(_) => "double",
            _ => "string",
        };
        out.extend_from_slice(br#""$type":"#);
        write_string(kind, out);
        out.extend_from_slice(br#","$value":"#);
        match scalar.to_cell().unwrap_or(Cell::Null) {
            // Each byte is one code point here, whether or not the string is UTF-8.
            Cell::Text(bytes) => write_string(&encoding_rs::mem::decode_latin1(bytes), out),
            cell => write_quoted_scalar(&cell, out),
        }
        Ok(())
    }
}
