//! Checks a JSON text and writes the same tree as YSON, in one pass. No key is special.

use super::scan::{Form, Scanner, unescape};
use crate::formats::text::Fault;
use crate::formats::yson::{MAX_DEPTH, Token, Writer};
use crate::types::text::parse_integer;
use crate::{Result, bail};

/// What the characters of a JSON string stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Characters {
    Unicode,
    /// Each is one byte, so none is above U+00FF.
    Bytes,
}

/// After a failure, what was written is of no use.
pub fn to_yson(json: &[u8], characters: Characters, out: &mut Writer<'_>) -> Result<()> {
    if simdutf8::basic::from_utf8(json).is_err() {
        bail!("invalid JSON: it is not UTF-8");
    }
    let mut scanner = Scanner::new(json);
    scanner.deepest = MAX_DEPTH;
    let mut copier = Copier {
        characters,
        scratch: Vec::new(),
    };
    let copied = copier
        .value(&mut scanner, out)
        .and_then(|()| match scanner.peek() {
            None => Ok(()),
            Some(_) => Err(scanner.expected("the end of the text")),
        });
    copied.map_err(Fault::into_error)
}

/// A JSON number as the first of Int64, Uint64 and Double that holds it.
#[inline]
pub fn number(text: &[u8]) -> Option<Token<'static>> {
    let integer = parse_integer(text).and_then(|whole| {
        let signed = i64::try_from(whole).map(Token::Int64);
        signed
            .or_else(|_| u64::try_from(whole).map(Token::Uint64))
            .ok()
    });
    let double = || {
        fast_float2::parse(text)
            .ok()
            .filter(|value: &f64| value.is_finite())
    };
    integer.or_else(|| double().map(Token::Double))
}

struct Copier {
    characters: Characters,
    scratch: Vec<u8>,
}

impl Copier {
    fn value(&mut self, json: &mut Scanner<'_>, out: &mut Writer<'_>) -> Result<(), Fault> {
        match json.peek() {
            Some(b'[') => {
                out.begin_list();
                json.array(|json| {
                    out.item();
                    self.value(json, out)
                })?;
                out.end_list();
            }
            Some(b'{') => {
                out.begin_map();
                json.object(|json| {
                    self.text(json.key()?, |key| out.key(key))?;
                    self.value(json, out)
                })?;
                out.end_map();
            }
            _ => self.scalar(json.value()?, out)?,
        }
        Ok(())
    }

    #[inline]
    fn scalar(&mut self, value: &[u8], out: &mut Writer<'_>) -> Result<(), Fault> {
        match Form::of(value) {
            Form::Null => out.entity(),
            Form::Bool => out.bool(value == b"true"),
            Form::String => self.text(value, |text| out.string(text))?,
            _ => match number(value) {
                Some(number) => out.scalar(&number),
                None => return Err(Fault::new(0, "invalid JSON: a number is not finite")),
            },
        }
        Ok(())
    }

    #[inline]
    fn text(&mut self, string: &[u8], write: impl FnOnce(&[u8])) -> Result<(), Fault> {
        let text = unescape(string, &mut self.scratch);
        if self.characters == Characters::Unicode {
            write(text);
        } else if encoding_rs::mem::is_utf8_latin1(text) {
            write(&encoding_rs::mem::encode_latin1_lossy(
                &String::from_utf8_lossy(text),
            ));
        } else {
            return Err(Fault::new(0, "a character above U+00FF stands for no byte"));
        }
        Ok(())
    }
}
