//! Finds the type that holds all the YSON values of a column.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Error, Parser, Token};
use crate::formats::text::{Shape, excerpt, merge_named};
use crate::types::{Member, Type};

/// Maps with more keys than this between them are dictionaries, and stay Yson.
const MOST_MEMBERS: usize = 256;

/// What the values at one place in the rows have in common, entities apart.
#[derive(Default)]
pub enum YsonShape {
    #[default]
    Entity,
    Bool,
    Number(Numbers),
    String,
    List(Box<YsonShape>),
    Map(Members),
    Mixed,
}

pub type Members = IndexMap<Arc<str>, YsonShape>;

/// For Int64, Uint64 and Double in turn: whether a value was written so, and whether all fit.
#[derive(Clone, Copy)]
pub struct Numbers {
    written: [bool; 3],
    fit: [bool; 3],
}

impl YsonShape {
    /// Widens the shape to take in the parser's next value.
    fn absorb(&mut self, parser: &mut Parser<'_>) -> Result<(), Error> {
        let before = parser.clone();
        let token = parser.start()?;
        if let Self::Entity = self {
            *self = match token {
                Token::Bool(_) => Self::Bool,
                Token::String(_) => Self::String,
                Token::List => Self::List(Box::default()),
                Token::Map => Self::Map(Members::new()),
                _ => Numbers::of(&token).map_or(Self::Entity, Self::Number),
            };
        }
        let fits = match (&mut *self, &token) {
            (_, Token::Entity)
            | (Self::Bool, Token::Bool(_))
            | (Self::String, Token::String(_)) => true,
            (Self::Number(known), _) => Numbers::of(&token).map(|more| known.merge(more)).is_some(),
            (Self::List(items), Token::List) => {
                while parser.next_item()? {
                    items.absorb(parser)?;
                }
                true
            }
            (Self::Map(members), Token::Map) => absorb_map(members, parser, MOST_MEMBERS)?.is_ok(),
            _ => false,
        };
        if !fits {
            (*self, *parser) = (Self::Mixed, before);
            parser.skip()?;
        }
        Ok(())
    }
}

/// Takes in the rest of an open map, or stops and says why it cannot be a struct.
pub fn absorb_map(
    members: &mut Members,
    parser: &mut Parser<'_>,
    limit: usize,
) -> Result<Result<(), String>, Error> {
    // Keys usually keep their order, and only one that breaks it can be a repeat.
    let (mut next, mut is_ordered, start) = (0, true, parser.clone());
    while let Some(key) = parser.next_key()? {
        let index = match (members.get_index(next), str::from_utf8(&key)) {
            (Some((name, _)), _) if name.as_bytes() == &*key => next,
            (_, Err(_)) => return Ok(Err(format!("the key `{}` is not UTF-8", excerpt(&key)))),
            (_, Ok(name)) => (members.get_index_of(name))
                .unwrap_or_else(|| members.insert_full(name.into(), YsonShape::Entity).0),
        };
        if index == limit {
            return Ok(Err(format!(
                "the maps have more than {limit} different keys"
            )));
        }
        is_ordered &= index >= next;
        next = index + 1;
        members[index].absorb(parser)?;
    }
    if is_ordered {
        Ok(Ok(()))
    } else {
        check_distinct(start)
    }
}

fn check_distinct(mut parser: Parser<'_>) -> Result<Result<(), String>, Error> {
    let mut keys = Vec::new();
    while let Some(key) = parser.next_key()? {
        keys.push(key);
        parser.skip()?;
    }
    keys.sort_unstable();
    Ok(match keys.array_windows().find(|[a, b]| a == b) {
        Some([key, _]) => Err(format!("`{}` is given twice", excerpt(key))),
        None => Ok(()),
    })
}

impl Shape for YsonShape {
    fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (_, Self::Entity) | (Self::Bool, Self::Bool) | (Self::String, Self::String) => {}
            (Self::Entity, other) => *self = other,
            (Self::Number(known), Self::Number(more)) => known.merge(more),
            (Self::List(items), Self::List(more)) => items.merge(*more),
            (Self::Map(members), Self::Map(more)) => {
                merge_named(members, more);
                if members.len() > MOST_MEMBERS {
                    *self = Self::Mixed;
                }
            }
            _ => *self = Self::Mixed,
        }
    }

    fn to_type(&self) -> Type {
        let member = |(name, shape): (&Arc<str>, &Self)| Member::new(name.clone(), shape.to_type());
        let ty = match self {
            Self::Entity => Type::Null,
            Self::Bool => Type::Bool,
            Self::Number(numbers) => numbers.to_type(),
            Self::String => Type::String,
            Self::List(items) => Type::list(items.to_type()),
            Self::Map(members) => Type::structure(members.iter().map(member)),
            Self::Mixed => Type::Yson,
        };
        ty.or_null()
    }

    fn is_final(&self) -> bool {
        matches!(self, Self::Mixed)
    }
}

impl Numbers {
    fn of(token: &Token<'_>) -> Option<Self> {
        let is_double = |number: i128| number as f64 as i128 == number;
        let (kind, fit) = match *token {
            Token::Int64(n) => (0, [true, n >= 0, is_double(n.into())]),
            Token::Uint64(n) => (1, [i64::try_from(n).is_ok(), true, is_double(n.into())]),
            Token::Double(_) => (2, [false, false, true]),
            _ => return None,
        };
        let written = std::array::from_fn(|index| index == kind);
        Some(Self { written, fit })
    }

    fn merge(&mut self, other: Self) {
        for kind in 0..3 {
            self.written[kind] |= other.written[kind];
            self.fit[kind] &= other.fit[kind];
        }
    }

    fn to_type(self) -> Type {
        let mut kinds = [Type::Int64, Type::Uint64, Type::Double]
            .into_iter()
            .zip(0..);
        let found = kinds.find(|&(_, kind)| self.written[kind] && self.fit[kind]);
        found.map_or(Type::Yson, |(ty, _)| ty)
    }
}
