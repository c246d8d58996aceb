//! A YSON value as a tree, for specs, schemas and attributes. Rows are never held this way.

use indexmap::IndexMap;

use super::{Error, Parser, Style, Token, Writer};
use crate::formats::text::excerpt;
use crate::types::text::write_double;
use crate::{Diagnostic, Result};

pub type Map = IndexMap<String, Node>;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Scalar(Token<'static>),
    List(Vec<Node>),
    Map(Map),
    Attributed(Map, Box<Node>),
}

impl Node {
    pub fn parse(yson: &[u8]) -> Result<Self, Error> {
        let mut parser = Parser::new(yson);
        let node = Self::read(&mut parser)?;
        parser.finish().map(|()| node)
    }

    /// Reads the parser's next value.
    pub fn read(parser: &mut Parser<'_>) -> Result<Self, Error> {
        Ok(Self::Scalar(match parser.start()? {
            Token::List => {
                let mut items = Vec::new();
                while parser.next_item()? {
                    items.push(Self::read(parser)?);
                }
                return Ok(Self::List(items));
            }
            Token::Map => return Self::read_entries(parser, Parser::next_key).map(Self::Map),
            Token::Attributes => {
                let attributes = Self::read_attributes(parser)?;
                return Ok(Self::Attributed(attributes, Self::read(parser)?.into()));
            }
            Token::String(text) => Token::String(text.into_owned().into()),
            Token::Entity => Token::Entity,
            Token::Bool(value) => Token::Bool(value),
            Token::Int64(value) => Token::Int64(value),
            Token::Uint64(value) => Token::Uint64(value),
            Token::Double(value) => Token::Double(value),
        }))
    }

    /// Reads the rest of attributes that the parser has opened.
    pub fn read_attributes(parser: &mut Parser<'_>) -> Result<Map, Error> {
        Self::read_entries(parser, Parser::next_attribute)
    }

    fn read_entries<'a>(parser: &mut Parser<'a>, next: super::NextKey<'a>) -> Result<Map, Error> {
        let mut entries = Map::new();
        while let Some(key) = next(parser)? {
            let (at, key) = (parser.position(), String::from_utf8(key.into_owned()));
            let key = key.map_err(|_| Error::new(at, "a key is not UTF-8"))?;
            if entries.contains_key(&key) {
                return Err(Error::new(at, format!("`{key}` is given twice")));
            }
            entries.insert(key, Self::read(parser)?);
        }
        Ok(entries)
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let entries = entries.into_iter();
        Self::Map(entries.map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// The attributes, which may be none, and the value without them.
    pub fn split(self) -> (Map, Self) {
        match self {
            Self::Attributed(attributes, value) => (attributes, *value),
            bare => (Map::new(), bare),
        }
    }

    /// Lays `other` over this value. Maps are merged key by key.
    pub fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Map(own), Self::Map(others)) => {
                for (key, other) in others {
                    own.entry(key).or_insert(Self::Map(Map::new())).merge(other);
                }
            }
            (own, other) => *own = other,
        }
    }

    /// As YTsaurus spells it, with `;` after every item.
    pub fn to_yson(&self, style: Style) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut Writer::for_rows(&mut out, style));
        out
    }

    pub fn write(&self, writer: &mut Writer<'_>) {
        let write_entries = |entries: &Map, writer: &mut Writer<'_>| {
            for (key, value) in entries {
                writer.key(key.as_bytes());
                value.write(writer);
            }
        };
        match self {
            Self::Scalar(token) => writer.scalar(token),
            Self::List(items) => {
                writer.begin_list();
                for item in items {
                    writer.item();
                    item.write(writer);
                }
                writer.end_list();
            }
            Self::Map(entries) => {
                writer.begin_map();
                write_entries(entries, writer);
                writer.end_map();
            }
            Self::Attributed(attributes, value) => {
                writer.begin_attributes();
                write_entries(attributes, writer);
                writer.end_attributes();
                value.write(writer);
            }
        }
    }

    pub fn into_string(self) -> Result<String> {
        match &self {
            Self::Scalar(Token::String(text)) if let Ok(text) = str::from_utf8(text) => {
                Ok(text.into())
            }
            _ => Err(self.is_not("a string")),
        }
    }

    /// YTsaurus also takes the strings `true` and `false`.
    pub fn into_bool(self) -> Result<bool> {
        let value = self
            .clone()
            .into_text()
            .ok()
            .and_then(|text| text.parse().ok());
        value.ok_or_else(|| self.is_not("%true or %false"))
    }

    /// A scalar as a command line would spell it.
    pub fn into_text(self) -> Result<String> {
        Ok(match self {
            Self::Scalar(Token::Bool(value)) => value.to_string(),
            Self::Scalar(Token::Int64(value)) => value.to_string(),
            Self::Scalar(Token::Uint64(value)) => value.to_string(),
            Self::Scalar(Token::Double(value)) => {
                let mut text = Vec::new();
                write_double(value, &mut text);
                String::from_utf8_lossy_owned(text)
            }
            Self::Scalar(Token::String(_)) => return self.into_string(),
            _ => return Err(self.is_not("a number or a string")),
        })
    }

    pub fn into_list<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        match self {
            Self::List(items) => items.into_iter().map(read).collect(),
            _ => Err(self.is_not("a list, such as [a;b]")),
        }
    }

    pub fn into_strings(self) -> Result<Vec<String>> {
        self.into_list(Self::into_string)
    }

    pub fn into_map(self) -> Result<Map> {
        match self {
            Self::Map(entries) => Ok(entries),
            _ => Err(self.is_not("a map, such as {a=1}")),
        }
    }

    pub fn is_not(&self, wanted: &str) -> Diagnostic {
        Diagnostic::invalid(format!("expected {wanted}, found `{self}`"))
    }
}

/// The start of its text, for messages.
impl std::fmt::Display for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut text = Vec::new();
        self.write(&mut Writer::new(&mut text, Style::Text));
        f.write_str(&excerpt(&text))
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::Scalar(Token::String(text.as_bytes().to_vec().into()))
    }
}

impl From<bool> for Node {
    fn from(value: bool) -> Self {
        Self::Scalar(Token::Bool(value))
    }
}

/// YTsaurus gives counts as signed numbers.
impl From<u64> for Node {
    fn from(count: u64) -> Self {
        Self::Scalar(i64::try_from(count).map_or(Token::Uint64(count), Token::Int64))
    }
}
