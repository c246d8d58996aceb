//! Writes nodes as YSON or JSON, with the keys of each map in order.

use super::node::{Entry, Node};
use super::options::{Options, with_options};
use super::parsing::{node_argument, node_of_json, optional_like};
use crate::formats::json::Characters;
use crate::formats::output::write_json_string;
use crate::formats::yson::{Style, Token, Writer};
use crate::functions::rows::per_row;
use crate::functions::strings::shapes::Buffer;
use crate::functions::{Call, Function, builtins, convert, scalar};
use crate::plan::{Expr, Kernel};
use crate::types::text::{write_bool, write_double, write_integer};
use crate::types::{Type, Value};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// A node as binary YSON.
    "Yson::Serialize" = scalar("node, options?", |call| serialize(call, Style::Binary));
    example "LENGTH(ToBytes(Yson::Serialize('[%true]'y)))" => "3";

    /// A node as YSON text on one line.
    "Yson::SerializeText" = scalar("node", |call| serialize(call, Style::Text));
    example "Yson::SerializeText('<z = 1> {b = 2; a = #}'y)" => r#"<"z"=1>{"a"=#;"b"=2}"#;

    /// A node as indented YSON text.
    "Yson::SerializePretty" = scalar("node", |call| serialize(call, Style::Pretty));
    example r"ToBytes(Yson::SerializePretty('[1;2]'y)) == '[\n    1;\n    2\n]'" => "true";

    /// A node as JSON, in which attributes become `$attributes` and `$value`. `SkipMapEntity` leaves
    /// out the entries that are `#`, `EncodeUtf8` writes each byte of a string as a character, and
    /// `WriteNanAsString` allows numbers that are not finite.
    "Yson::SerializeJson" | "Json::Serialize" = scalar(
        "node, options?, flag AS SkipMapEntity?, flag AS EncodeUtf8?, flag AS WriteNanAsString?",
        |call| serialize_json(call, Characters::Unicode),
    );
    example "Yson::SerializeJson('{b = [1u; #]; a = #}'y, true AS SkipMapEntity)" => r#"{"b":[1,null]}"#;

    /// `Yson::SerializeJson` with `EncodeUtf8`.
    "Yson::SerializeJsonEncodeUtf8" = scalar("node, options?", |call| serialize_json(call, Characters::Bytes));
    example r"Yson::SerializeJsonEncodeUtf8(Yson::From('\xE9'))" => r#""é""#;
};

#[derive(Clone, Copy, Hash)]
pub struct JsonStyle {
    skips_entities: bool,
    characters: Characters,
    quotes_nan: bool,
}

impl Default for JsonStyle {
    fn default() -> Self {
        Self {
            skips_entities: false,
            characters: Characters::Unicode,
            quotes_nan: false,
        }
    }
}

fn serialize(call: &mut Call<'_>, style: Style) -> Result<Expr> {
    Ok(to_yson(&node_argument(&call.value(0)?)?, style))
}

pub fn to_yson(node: &Expr, style: Style) -> Expr {
    let kernel = Kernel::new(
        "Yson::Serialize",
        [node.clone()],
        optional_like(node, Type::Yson),
    );
    kernel.detail(style).try_run(move |input| {
        per_row!(input, (node: Option<Node<'_>>) -> Result<Option<Buffer>> {
            node.map(|node| yson_of(node, style)).transpose()
        })
    })
}

pub fn yson_of(node: Node<'_>, style: Style) -> Result<Buffer> {
    let mut out = Buffer::new();
    write_yson(node, &mut Writer::new(&mut out, style))?;
    Ok(out)
}

fn write_yson(node: Node<'_>, out: &mut Writer<'_>) -> Result<()> {
    let (attributes, value) = node.split()?;
    write_attributed(&attributes, value, out)
}

/// `value` has no attributes of its own.
pub fn write_attributed(
    attributes: &[Entry<'_>],
    value: Node<'_>,
    out: &mut Writer<'_>,
) -> Result<()> {
    if !attributes.is_empty() {
        out.begin_attributes();
        write_entries(attributes, out)?;
        out.end_attributes();
    }
    match value.token()? {
        Token::List => {
            out.begin_list();
            for item in value.items()? {
                out.item();
                write_yson(item, out)?;
            }
            out.end_list();
        }
        Token::Map => write_map(&value.entries()?, out)?,
        scalar => out.scalar(&scalar),
    }
    Ok(())
}

pub fn write_map(entries: &[Entry<'_>], out: &mut Writer<'_>) -> Result<()> {
    out.begin_map();
    write_entries(entries, out).map(|()| out.end_map())
}

fn write_entries(entries: &[Entry<'_>], out: &mut Writer<'_>) -> Result<()> {
    entries.iter().try_for_each(|(key, value)| {
        out.key(key);
        write_yson(*value, out)
    })
}

fn serialize_json(call: &mut Call<'_>, characters: Characters) -> Result<Expr> {
    let mut is_on = |name| -> Result<bool> {
        let Some(flag) = call.take_named(name) else {
            return Ok(false);
        };
        let flag = convert(&call.cx.value(flag)?, &Type::Bool.optional());
        let flag = flag.and_then(|flag| call.constant(&flag));
        Ok(flag.map_err(|error| error.context(name))? == Value::Bool(true))
    };
    let style = JsonStyle {
        skips_entities: is_on("SkipMapEntity")?,
        characters: if is_on("EncodeUtf8")? {
            Characters::Bytes
        } else {
            characters
        },
        quotes_nan: is_on("WriteNanAsString")?,
    };
    let node = node_argument(&call.value(0)?)?;
    with_options(call, 1, |options| Ok(to_json(&node, style, options)))
}

pub fn to_json(node: &Expr, style: JsonStyle, options: Options) -> Expr {
    let kernel = Kernel::new("Yson::SerializeJson", [node.clone()], Type::Json.optional());
    kernel.detail((style, options)).try_run(move |input| {
        per_row!(input, (node: Option<Node<'_>>) -> Result<Option<Buffer>> {
            let json = node.map(|node| style.json_of(node)).transpose();
            json.or_else(|error| options.refuse(|| error).map(|()| None))
        })
    })
}

/// JSON without blanks, with its keys in order and its numbers and escapes in one form.
pub fn normal_json(json: &[u8]) -> Result<Buffer> {
    JsonStyle::default().json_of(Node(&node_of_json(json, Characters::Unicode)?.0))
}

impl JsonStyle {
    pub fn json_of(self, node: Node<'_>) -> Result<Buffer> {
        let mut out = Buffer::new();
        self.write(node, &mut out).map(|()| out)
    }

    fn write(self, node: Node<'_>, out: &mut Vec<u8>) -> Result<()> {
        let (attributes, value) = node.split()?;
        if !attributes.is_empty() {
            out.extend_from_slice(br#"{"$attributes":"#);
            self.write_object(attributes, out)?;
            out.extend_from_slice(br#","$value":"#);
            return self.write(value, out).map(|()| out.push(b'}'));
        }
        match value.token()? {
            Token::Entity | Token::Attributes => out.extend_from_slice(b"null"),
            Token::Bool(value) => write_bool(value, out),
            Token::Int64(value) => write_integer(value.into(), out),
            Token::Uint64(value) => write_integer(value.into(), out),
            Token::Double(value) if value.is_finite() => write_double(value, out),
            Token::Double(value) if self.quotes_nan => {
                out.push(b'"');
                write_double(value, out);
                out.push(b'"');
            }
            Token::Double(value) => bail!("JSON has no number {value}"),
            Token::String(text) => self.write_string(&text, out)?,
            Token::Map => self.write_object(value.entries()?, out)?,
            Token::List => {
                out.push(b'[');
                for (index, item) in value.items()?.into_iter().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    self.write(item, out)?;
                }
                out.push(b']');
            }
        }
        Ok(())
    }

    fn write_object(self, entries: Vec<Entry<'_>>, out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        let start = out.len();
        for (key, value) in entries {
            if self.skips_entities && value.token()? == Token::Entity {
                continue;
            }
            out.extend((out.len() > start).then_some(b','));
            self.write_string(&key, out)?;
            out.push(b':');
            self.write(value, out)?;
        }
        out.push(b'}');
        Ok(())
    }

    fn write_string(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match (self.characters, str::from_utf8(bytes)) {
            (Characters::Bytes, _) => {
                write_json_string(&encoding_rs::mem::decode_latin1(bytes), out)
            }
            (_, Ok(text)) => write_json_string(text, out),
            (_, Err(_)) => {
                bail!("a string that is not UTF-8 needs `true AS EncodeUtf8` to become JSON")
            }
        }
        Ok(())
    }
}
