//! Gathers rows into columns, whose types are given or else follow from the rows.

use std::sync::Arc;

use indexmap::IndexMap;

use super::decode::Record;
use super::{Error, Parser, Token};
use crate::columns::Batch;
use crate::formats::text::{MOST_COLUMNS, excerpt};
use crate::types::{Member, Type};

pub struct Collector<'t>(Mode<'t>);

enum Mode<'t> {
    Given(Vec<Member>, Record),
    /// Each row's place is kept, to be read again once the types are known.
    Inferred(IndexMap<Arc<str>, Seen>, Vec<Parser<'t>>),
}

/// No value is converted: a column with several kinds of value, or with containers, is Yson.
struct Seen {
    ty: Type,
    count: usize,
}

impl<'t> Collector<'t> {
    pub fn new(columns: Option<&[Member]>) -> Self {
        Self(match columns {
            Some(columns) => Mode::Given(columns.to_vec(), Record::new(columns, 0..columns.len())),
            None => Mode::Inferred(IndexMap::new(), Vec::new()),
        })
    }

    pub fn rows(&self) -> usize {
        match &self.0 {
            Mode::Given(_, record) => record.rows(),
            Mode::Inferred(_, starts) => starts.len(),
        }
    }

    /// Reads the rest of a map that the parser has opened.
    pub fn read_map(&mut self, parser: &mut Parser<'t>) -> Result<(), Error> {
        let (columns, starts) = match &mut self.0 {
            Mode::Given(_, record) => return record.read_map(parser, 0),
            Mode::Inferred(columns, starts) => (columns, starts),
        };
        starts.push(parser.clone());
        let mut next = 0;
        while let Some(key) = parser.next_key()? {
            if columns
                .get_index(next)
                .is_none_or(|(name, _)| name.as_bytes() != &*key)
            {
                next = position(columns, &key)?;
            }
            columns[next].add(parser)?;
            next += 1;
        }
        Ok(())
    }

    /// The columns, the names of those that some row lacks, and the rows.
    pub fn finish(self) -> Result<(Vec<Member>, Vec<String>, Batch), Error> {
        let (members, sparse, record) = match self.0 {
            Mode::Given(members, record) => (members, Vec::new(), record),
            Mode::Inferred(columns, starts) => {
                let sparse = columns.iter().filter(|(_, seen)| seen.count < starts.len());
                let sparse = sparse.map(|(name, _)| name.to_string()).collect();
                let members: Vec<_> = columns
                    .into_iter()
                    .map(|(name, seen)| Member::new(name, seen.ty.or_null()))
                    .collect();
                let mut record = Record::new(&members, 0..members.len());
                starts
                    .into_iter()
                    .try_for_each(|mut start| record.read_map(&mut start, 0))?;
                (members, sparse, record)
            }
        };
        let (rows, columns) = (
            record.rows(),
            record.finish()?.into_iter().flatten().collect(),
        );
        Ok((members, sparse, Batch { rows, columns }))
    }
}

fn position(columns: &mut IndexMap<Arc<str>, Seen>, key: &[u8]) -> Result<usize, Error> {
    let name = str::from_utf8(key)
        .map_err(|_| Error::new(0, format!("the key `{}` is not UTF-8", excerpt(key))))?;
    match columns.get_index_of(name) {
        Some(known) => Ok(known),
        None if columns.len() == MOST_COLUMNS => Err(Error::new(
            0,
            format!("the rows have more than {MOST_COLUMNS} different keys"),
        )),
        None => Ok(columns
            .insert_full(
                name.into(),
                Seen {
                    ty: Type::Null,
                    count: 0,
                },
            )
            .0),
    }
}

impl Seen {
    #[inline]
    fn add(&mut self, parser: &mut Parser<'_>) -> Result<(), Error> {
        let before = parser.clone();
        self.count += 1;
        let ty = match parser.start()? {
            Token::Entity => return Ok(()),
            Token::Bool(_) => &Type::Bool,
            Token::Int64(_) => &Type::Int64,
            Token::Uint64(_) => &Type::Uint64,
            Token::Double(_) => &Type::Double,
            Token::String(_) => &Type::String,
            Token::List | Token::Map | Token::Attributes => {
                *parser = before;
                parser.skip()?;
                &Type::Yson
            }
        };
        if std::mem::discriminant(ty) != std::mem::discriminant(&self.ty) {
            self.ty = if self.ty == Type::Null {
                ty.clone()
            } else {
                Type::Yson
            };
        }
        Ok(())
    }
}
