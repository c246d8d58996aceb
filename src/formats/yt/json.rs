//! How YTsaurus's JSON spells strings and numbers.

use crate::formats::json::Strings;
use crate::formats::output::write_json_string;
use crate::formats::text::excerpt;
use crate::formats::yson::{JsonSpelling, Options, Token};
use crate::types::text::{write_bool, write_double, write_integer};
use crate::{Diagnostic, Result};

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub strings: Strings,
    non_finite: NonFinite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum NonFinite {
    Refused,
    BareInfinity,
    Quoted,
}

impl Dialect {
    pub fn of(strings: Strings) -> Self {
        let non_finite = NonFinite::Refused;
        Self {
            strings,
            non_finite,
        }
    }

    pub fn read(options: &mut Options) -> Result<Self> {
        options.choice("format", &[("text", ())])?;
        let strings = match options.flag("encode_utf8")? {
            Some(false) => Strings::Utf8,
            _ => Strings::Bytes,
        };
        let non_finite = match (
            options.is_on("stringify_nan_and_infinity")?,
            options.is_on("support_infinity")?,
        ) {
            (true, _) => NonFinite::Quoted,
            (false, true) => NonFinite::BareInfinity,
            (false, false) => NonFinite::Refused,
        };
        Ok(Self {
            strings,
            non_finite,
        })
    }

    #[inline]
    fn write_string(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if crate::formats::output::write_plain_json_string(bytes, out) {
            return Ok(());
        }
        match self.strings {
            Strings::Bytes => write_json_string(&encoding_rs::mem::decode_latin1(bytes), out),
            Strings::Utf8 => match str::from_utf8(bytes) {
                Ok(text) => write_json_string(text, out),
                Err(_) => {
                    let error = Diagnostic::invalid(format!("`{}` is not UTF-8", excerpt(bytes)));
                    return Err(error.hint("plain `json` and `yson` hold any bytes"));
                }
            },
        }
        Ok(())
    }

    /// A whole number gets `.0`, so that it is read back as a double.
    fn write_double(self, value: f64, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        write_double(value, out);
        match self.non_finite {
            _ if value.is_finite() => {
                if out[start..]
                    .iter()
                    .all(|byte| matches!(byte, b'-' | b'0'..=b'9'))
                {
                    out.extend_from_slice(b".0");
                }
            }
            NonFinite::BareInfinity if value.is_infinite() => {}
            NonFinite::Quoted => {
                out.insert(start, b'"');
                out.push(b'"');
            }
            _ => {
                let error = Diagnostic::invalid(format!("JSON has no {value}"));
                return Err(error.hint("use `<stringify_nan_and_infinity=%true>json`"));
            }
        }
        Ok(())
    }
}

impl JsonSpelling for Dialect {
    #[inline]
    fn write_scalar(self, scalar: &Token<'_>, out: &mut Vec<u8>) -> Result<()> {
        match *scalar {
            Token::Bool(value) => write_bool(value, out),
            Token::Int64(value) => write_integer(value.into(), out),
            Token::Uint64(value) => write_integer(value.into(), out),
            Token::Double(value) => self.write_double(value, out)?,
            Token::String(ref bytes) => self.write_string(bytes, out)?,
            _ => out.extend_from_slice(b"null"),
        }
        Ok(())
    }

    /// A key's own leading `$` is doubled.
    fn write_key(self, key: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match key {
            [b'$', ..] => self.write_string(&[b"$", key].concat(), out),
            _ => self.write_string(key, out),
        }
        .map(|()| out.push(b':'))
    }
}
