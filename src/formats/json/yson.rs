//! Turns JSON into YSON. An object that starts with `$value`, `$type` or `$attributes` stands for
//! its `$value`; elsewhere `$$` at the start of a key stands for `$`.

use super::scan::{Form, Scanner, pairs, text_of, unescape};
use crate::formats::text::{Fault, excerpt};
use crate::formats::yson::{MAX_DEPTH, Style, Writer};
use crate::types::text::{parse_bool, parse_double, parse_integer};

/// What the characters of a JSON string stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strings {
    Utf8,
    /// Each is one byte, as YTsaurus has it.
    Bytes,
}

struct Converter<'w> {
    strings: Strings,
    scratch: Vec<u8>,
    out: Writer<'w>,
}

/// Converts a checked value, unless a `$value` in it is not of its `$type`.
pub fn convert(json: &[u8]) -> Option<Vec<u8>> {
    let mut yson = Vec::new();
    let mut converter = Converter::new(Strings::Utf8, Writer::new(&mut yson, Style::Text));
    converter.value(&mut Scanner::new(json)).ok()?;
    crate::formats::yson::validate(&yson).ok().map(|()| yson)
}

/// Appends each value of a run as a row of binary YSON. A failure says how many came before it.
pub fn convert_rows(json: &[u8], strings: Strings, yson: &mut Vec<u8>) -> Result<(), (u64, Fault)> {
    let (mut scanner, mut rows) = (Scanner::new(json), 0);
    scanner.deepest = MAX_DEPTH / 2;
    while scanner.peek().is_some() {
        let mut converter = Converter::new(strings, Writer::new(yson, Style::Binary));
        converter
            .value(&mut scanner)
            .map_err(|fault| (rows, fault))?;
        Style::Binary.end_row(yson);
        rows += 1;
    }
    Ok(())
}

impl<'w> Converter<'w> {
    fn new(strings: Strings, out: Writer<'w>) -> Self {
        let scratch = Vec::new();
        Self {
            strings,
            scratch,
            out,
        }
    }

    fn value(&mut self, scanner: &mut Scanner<'_>) -> Result<(), Fault> {
        scanner.peek();
        match Form::of(scanner.rest()) {
            Form::Array => {
                self.out.begin_list();
                scanner.array(|inner| {
                    self.out.item();
                    self.value(inner)
                })?;
                self.out.end_list();
                Ok(())
            }
            Form::Object if starts_with_special_key(scanner.rest()) => {
                self.special(scanner.value()?)
            }
            Form::Object => self.map(scanner),
            _ => self.scalar(scanner.value()?),
        }
    }

    #[inline]
    fn scalar(&mut self, json: &[u8]) -> Result<(), Fault> {
        match Form::of(json) {
            Form::Null => self.out.entity(),
            Form::Bool => self.out.bool(json == b"true"),
            Form::String => self
                .out
                .string(bytes_of(json, self.strings, &mut self.scratch)?),
            _ => match parse_integer(json) {
                Some(n) if let Ok(n) = i64::try_from(n) => self.out.int64(n),
                Some(n) if let Ok(n) = u64::try_from(n) => self.out.uint64(n),
                _ => return self.typed("double", json),
            },
        }
        Ok(())
    }

    fn map(&mut self, scanner: &mut Scanner<'_>) -> Result<(), Fault> {
        self.out.begin_map();
        self.members(scanner).map(|()| self.out.end_map())
    }

    fn members(&mut self, scanner: &mut Scanner<'_>) -> Result<(), Fault> {
        scanner.object(|inner| {
            let key = bytes_of(inner.key()?, self.strings, &mut self.scratch)?;
            self.out.key(&key[usize::from(key.starts_with(b"$$"))..]);
            self.value(inner)
        })
    }

    fn special(&mut self, object: &[u8]) -> Result<(), Fault> {
        let members = pairs(object);
        let member = |name| Some(members.iter().find(|(key, _)| text_of(key) == name)?.1);
        let Some(value) = member("$value") else {
            return self.map(&mut Scanner::new(object));
        };
        if let Some(attributes) = member("$attributes") {
            self.out.begin_attributes();
            self.members(&mut Scanner::new(attributes))?;
            self.out.end_attributes();
        }
        match member("$type") {
            Some(ty) => self.typed(&text_of(ty), value),
            None => self.value(&mut Scanner::new(value)),
        }
    }

    /// In a typed string, each character is one byte.
    fn typed(&mut self, ty: &str, json: &[u8]) -> Result<(), Fault> {
        let (text, out) = (
            bytes_of(json, Strings::Bytes, &mut self.scratch)?,
            &mut self.out,
        );
        let written = match ty {
            "boolean" => parse_bool(text).map(|value| out.bool(value)),
            "int64" => parse_integer(text)
                .and_then(|n| n.try_into().ok())
                .map(|n| out.int64(n)),
            "uint64" => parse_integer(text)
                .and_then(|n| n.try_into().ok())
                .map(|n| out.uint64(n)),
            "double" => parse_double(text).map(|value| out.double(value)),
            _ => (ty == "string").then(|| out.string(text)),
        };
        written.ok_or_else(|| Fault::new(0, format!("`{}` is not a value of {ty}", excerpt(json))))
    }
}

fn starts_with_special_key(object: &[u8]) -> bool {
    let key = object[1..].trim_ascii_start();
    key.starts_with(b"\"$")
        && [&b"value\""[..], b"type\"", b"attributes\""]
            .iter()
            .any(|name| key[2..].starts_with(name))
}

#[inline]
fn bytes_of<'a>(
    string: &'a [u8],
    strings: Strings,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8], Fault> {
    if strings == Strings::Utf8 || (string.is_ascii() && !string.contains(&b'\\')) {
        return Ok(unescape(string, scratch));
    }
    let bytes: Result<_, _> = text_of(string).chars().map(u8::try_from).collect();
    *scratch = bytes.map_err(|_| {
        Fault::new(
            0,
            format!(
                "{} has a character above U+00FF, but each must stand for one byte",
                excerpt(string)
            ),
        )
        .hint("ordinary UTF-8 is the format `jsonl`, or `<encode_utf8=%false>json`")
    })?;
    Ok(scratch)
}
