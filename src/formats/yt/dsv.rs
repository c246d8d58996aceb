//! `dsv`, in which each field has its name, and `schemaful_dsv`, in which fields go by position.

use std::borrow::Cow;

use crate::formats::text::excerpt;
use crate::formats::yson::{Node, Options, Style, Token, Writer};
use crate::types::text::{parse_integer, write_bool, write_integer};
use crate::{Diagnostic, Result, bail};

const ESCAPE: u8 = b'\\';
const LETTERS: [(u8, u8); 4] = [(b'\t', b't'), (b'\n', b'n'), (b'\r', b'r'), (0, b'0')];

#[derive(Clone, Debug)]
pub struct Dialect {
    pub field_separator: u8,
    pub record_separator: u8,
    is_escaped: bool,
    pub fields: Fields,
}

#[derive(Clone, Debug)]
pub enum Fields {
    Named {
        separator: u8,
        line_prefix: Option<String>,
        table_index_column: String,
    },
    Positional {
        columns: Vec<String>,
        missing: Missing,
        has_header: bool,
    },
}

/// What becomes of a row that lacks one of the columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Missing {
    Fail,
    SkipRow,
    Sentinel(String),
}

impl Dialect {
    pub fn named(options: &mut Options) -> Result<Self> {
        let column = options.take("table_index_column", Node::into_string)?;
        let fields = Fields::Named {
            separator: options
                .take("key_value_separator", one_byte)?
                .unwrap_or(b'='),
            line_prefix: options.take("line_prefix", Node::into_string)?,
            table_index_column: column.unwrap_or_else(|| "@table_index".into()),
        };
        Self::read(options, fields)
    }

    pub fn positional(options: &mut Options) -> Result<Self> {
        let sentinel = options.take("missing_value_sentinel", Node::into_string)?;
        let modes = [
            Missing::Fail,
            Missing::SkipRow,
            Missing::Sentinel(sentinel.unwrap_or_default()),
        ];
        let words = [
            ("fail", &modes[0]),
            ("skip_row", &modes[1]),
            ("print_sentinel", &modes[2]),
        ];
        let fields = Fields::Positional {
            columns: options.require("columns", Node::into_strings)?,
            missing: options.choice("missing_value_mode", &words)?.clone(),
            has_header: options.is_on("enable_column_names_header")?,
        };
        Self::read(options, fields)
    }

    fn read(options: &mut Options, fields: Fields) -> Result<Self> {
        Ok(Self {
            field_separator: options.take("field_separator", one_byte)?.unwrap_or(b'\t'),
            record_separator: options.take("record_separator", one_byte)?.unwrap_or(b'\n'),
            is_escaped: options.flag("enable_escaping")?.unwrap_or(true),
            fields,
        })
    }

    /// `also` is one more byte to escape.
    pub fn write_text(&self, mut text: &[u8], also: Option<u8>, out: &mut Vec<u8>) {
        let chosen = [
            ESCAPE,
            self.field_separator,
            self.record_separator,
            also.unwrap_or(ESCAPE),
        ];
        let is_special =
            |byte: &u8| matches!(byte, 0 | b'\t' | b'\n' | b'\r') || chosen.contains(byte);
        while let Some(stop) = text.iter().position(is_special).filter(|_| self.is_escaped) {
            let letter = LETTERS.iter().find(|(byte, _)| *byte == text[stop]);
            out.extend_from_slice(&text[..stop]);
            out.extend([ESCAPE, letter.map_or(text[stop], |(_, letter)| *letter)]);
            text = &text[stop + 1..];
        }
        out.extend_from_slice(text);
    }

    pub fn write_scalar(&self, scalar: &Token<'_>, out: &mut Vec<u8>) -> Result<()> {
        match *scalar {
            Token::Bool(value) => write_bool(value, out),
            Token::Int64(value) => write_integer(value.into(), out),
            Token::Uint64(value) => write_integer(value.into(), out),
            Token::Double(value) if value.is_finite() => {
                Writer::new(out, Style::Text).double(value)
            }
            Token::Double(value) => crate::types::text::write_double(value, out),
            Token::String(ref text) => self.write_text(text, None, out),
            _ => bail!(
                "this format holds only scalars, but the value is a {}",
                scalar.kind()
            ),
        }
        Ok(())
    }

    pub fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        let is_real = |&at: &usize| {
            let escapes = text[..at].iter().rev().take_while(|&&byte| byte == ESCAPE);
            !self.is_escaped || escapes.count() % 2 == 0
        };
        memchr::memrchr_iter(self.record_separator, text)
            .find(is_real)
            .map(|at| at + 1)
    }

    /// Appends the records as rows of binary YSON. A failure says how many came before it.
    pub fn convert_rows(
        &self,
        mut text: &[u8],
        has_table_index: bool,
        yson: &mut Vec<u8>,
    ) -> Result<(), (u64, Diagnostic)> {
        let mut rows = 0;
        while !text.is_empty() {
            let (record, rest) = self.split(text, self.record_separator);
            let cut_short = || {
                Diagnostic::invalid(
                    "the last record has no separator after it, so it may be cut short",
                )
            };
            text = rest.ok_or_else(|| (rows, cut_short()))?;
            self.convert(record, has_table_index, yson)
                .map_err(|error| (rows, error))?;
            rows += 1;
        }
        Ok(())
    }

    fn convert(&self, record: &[u8], has_table_index: bool, yson: &mut Vec<u8>) -> Result<()> {
        let mut rest = Some(record);
        let mut fields = std::iter::from_fn(|| {
            let field;
            (field, rest) = self.split(rest?, self.field_separator);
            Some(field)
        });
        if has_table_index && matches!(self.fields, Fields::Positional { .. }) {
            let index = fields.next().unwrap_or_default();
            let Some(index) = parse_integer(index) else {
                bail!(
                    "the first field must be a table index, but is `{}`",
                    excerpt(index)
                );
            };
            yson.extend_from_slice(format!("<table_index={index}>#;").as_bytes());
        }
        let mut out = Writer::new(yson, Style::Binary);
        out.begin_map();
        match &self.fields {
            Fields::Named {
                separator,
                line_prefix,
                ..
            } => {
                if let Some(prefix) = line_prefix
                    && fields.next() != Some(prefix.as_bytes())
                {
                    bail!("the record does not start with `{prefix}`");
                }
                for field in fields {
                    if let (key, Some(value)) = self.split(field, *separator) {
                        out.key(&self.unescaped(key));
                        out.string(&self.unescaped(value));
                    }
                }
            }
            Fields::Positional {
                columns, missing, ..
            } => {
                let mut count = 0;
                for (name, field) in columns.iter().zip(fields.by_ref()) {
                    count += 1;
                    out.key(name.as_bytes());
                    match missing {
                        Missing::Sentinel(sentinel) if sentinel.as_bytes() == field => out.entity(),
                        _ => out.string(&self.unescaped(field)),
                    }
                }
                count += fields.count();
                if count != columns.len() {
                    bail!(
                        "the record has {count} fields, but the format has {} columns",
                        columns.len()
                    );
                }
            }
        }
        out.end_map();
        Style::Binary.end_row(yson);
        Ok(())
    }

    /// What comes before the first separator that is not escaped, and after it if there is one.
    fn split<'t>(&self, text: &'t [u8], separator: u8) -> (&'t [u8], Option<&'t [u8]>) {
        let (mut at, escape) = (0, if self.is_escaped { ESCAPE } else { separator });
        while let Some(stop) = text
            .get(at..)
            .and_then(|rest| memchr::memchr2(separator, escape, rest))
        {
            at += stop;
            if text[at] == separator {
                return (&text[..at], Some(&text[at + 1..]));
            }
            at += 2;
        }
        (text, None)
    }

    fn unescaped<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        if !self.is_escaped || !text.contains(&ESCAPE) {
            return text.into();
        }
        let (mut bytes, mut plain) = (text.iter().copied(), Vec::new());
        while let Some(byte) = bytes.next() {
            plain.push(match (byte == ESCAPE).then(|| bytes.next()).flatten() {
                Some(next) => LETTERS
                    .iter()
                    .find(|known| known.1 == next)
                    .map_or(next, |known| known.0),
                None => byte,
            });
        }
        plain.into()
    }
}

fn one_byte(node: Node) -> Result<u8> {
    match node.clone().into_string()?.as_bytes() {
        &[byte] => Ok(byte),
        _ => Err(node.is_not("one character")),
    }
}
