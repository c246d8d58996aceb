//! Reads the parts of one YSON value without building a tree.

use std::borrow::Cow;

use crate::Result;
use crate::columns::Column;
use crate::formats::yson::{Parser, Token};
use crate::functions::rows::{bytes_argument, bytes_output};
use crate::functions::strings::shapes::Buffer;
use crate::types::Type;
use crate::types::text::parse_integer;

const TAG: &str = "Yson2.Node";

pub fn node_type() -> Type {
    Type::Resource(TAG.into())
}

pub fn is_node(ty: &Type) -> bool {
    matches!(ty, Type::Resource(tag) if &**tag == TAG)
}

/// The bytes of a value, with its attributes.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub &'a [u8]);

/// A node that a function has written.
pub struct NewNode(pub Buffer);

/// A key with its value.
pub type Entry<'a> = (Cow<'a, [u8]>, Node<'a>);

bytes_argument!(Node<'a>, node_type(), Node);
bytes_output!(NewNode, node_type(), node => &node.0);

/// The rows of a column of nodes, which may be NULL.
pub fn nodes(column: &Column) -> Vec<Option<Node<'_>>> {
    column.bytes().iter().map(|bytes| bytes.map(Node)).collect()
}

impl<'a> Node<'a> {
    /// The scalar, or the kind of container, that follows any attributes.
    #[inline]
    pub fn token(self) -> Result<Token<'a>> {
        Ok(Parser::new(self.0).start_bare()?)
    }

    /// Visits the items, and tells whether it is a list.
    pub fn each_item(self, mut visit: impl FnMut(Self)) -> Result<bool> {
        let mut parser = Parser::new(self.0);
        let is_list = parser.start_bare()? == Token::List;
        while is_list && parser.next_item()? {
            visit(Self(parser.skip()?));
        }
        Ok(is_list)
    }

    /// Visits the entries as they are written, and tells whether it is a map.
    pub fn each_entry(self, mut visit: impl FnMut(Entry<'a>)) -> Result<bool> {
        let mut parser = Parser::new(self.0);
        let is_map = parser.start_bare()? == Token::Map;
        while is_map && let Some(key) = parser.next_key()? {
            visit((key, Self(parser.skip()?)));
        }
        Ok(is_map)
    }

    /// The items of a list; none for any other value.
    pub fn items(self) -> Result<Vec<Self>> {
        let mut items = Vec::new();
        self.each_item(|item| items.push(item))?;
        Ok(items)
    }

    /// The entries of a map, in order; none for any other value.
    pub fn entries(self) -> Result<Vec<Entry<'a>>> {
        let mut entries = Vec::new();
        self.each_entry(|entry| entries.push(entry))?;
        put_in_order(&mut entries);
        Ok(entries)
    }

    /// The attributes, in order, and the value without them.
    pub fn split(self) -> Result<(Vec<Entry<'a>>, Self)> {
        let mut attributes = Vec::new();
        let bare = self.each_attribute(|attribute| attributes.push(attribute))?;
        put_in_order(&mut attributes);
        Ok((attributes, bare))
    }

    /// The value without its attributes.
    pub fn bare(self) -> Result<Self> {
        self.each_attribute(|_| {})
    }

    fn each_attribute(self, mut visit: impl FnMut(Entry<'a>)) -> Result<Self> {
        let mut parser = Parser::new(self.0);
        if self.0.trim_ascii_start().starts_with(b"<") {
            parser.start()?;
            while let Some(name) = parser.next_attribute()? {
                visit((name, Self(parser.skip()?)));
            }
        }
        Ok(Self(&self.0[parser.position()..]))
    }

    /// The value at a key of a map, or at the place in a list that the key spells.
    #[inline]
    pub fn child(self, key: &[u8]) -> Result<Option<Self>> {
        let mut parser = Parser::new(self.0);
        match parser.start_bare()? {
            Token::Map => {
                while let Some(name) = parser.next_key()? {
                    let value = Self(parser.skip()?);
                    if name == key {
                        return Ok(Some(value));
                    }
                }
                Ok(None)
            }
            Token::List => Ok(item_at(&self.items()?, key)),
            _ => Ok(None),
        }
    }
}

/// The item whose index a key spells. A negative one counts from the end.
pub fn item_at<T: Copy>(items: &[T], key: &[u8]) -> Option<T> {
    let index = parse_integer(key)?;
    let from_start = if index < 0 {
        index + items.len() as i128
    } else {
        index
    };
    items.get(usize::try_from(from_start).ok()?).copied()
}

/// Sorts by key, and keeps the first of equal keys.
pub fn put_in_order<Key: Ord, T>(entries: &mut Vec<(Key, T)>) {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup_by(|later, earlier| later.0 == earlier.0);
}
