//! The order of rows by key columns, in which a column of mixed types sorts as YTsaurus's does.

use polars_row::RowsEncoded;

use crate::columns::{BytesBuilder, Column, Direction, sort_keys};
use crate::formats::yson::{self, Parser, Style, Token};
use crate::formats::yt::{RowType, Rows};
use crate::storage::SortColumn;
use crate::types::Type;
use crate::{Diagnostic, Result};

#[derive(Clone)]
pub struct Key {
    pub name: String,
    pub direction: Direction,
    /// It can always be NULL.
    pub ty: Type,
}

impl Key {
    /// A column that no row has is NULL throughout.
    pub fn all(keys: &[SortColumn], rows: &RowType) -> Vec<Self> {
        let key = |SortColumn { name, direction }: &SortColumn| Self {
            name: name.clone(),
            direction: *direction,
            ty: rows
                .position(name)
                .map_or(Type::Null, |at| rows.columns[at].ty.clone().or_null()),
        };
        keys.iter().map(key).collect()
    }

    /// The type of [`comparable`](Self::comparable).
    pub fn comparable_type(&self) -> Type {
        match self.ty.required() {
            Type::Yson => Type::String.optional(),
            _ => self.ty.clone(),
        }
    }

    pub fn of(&self, rows: &Rows) -> Result<Column> {
        rows.column_as(&self.name, &self.ty)
            .map(|values| self.comparable(values))
    }

    /// Mixed values become bytes that sort by type first.
    pub fn comparable(&self, values: Column) -> Column {
        if *self.ty.required() != Type::Yson {
            return values;
        }
        let (mut keys, mut key) = (BytesBuilder::with_capacity(values.len()), Vec::new());
        for value in values.bytes() {
            key.clear();
            value
                .iter()
                .for_each(|value| write_comparable(value, &mut key));
            keys.push(Some(&key).filter(|key| !key.is_empty()));
        }
        Column::from_bytes(keys.freeze())
    }
}

fn write_comparable(value: &[u8], key: &mut Vec<u8>) {
    let mut word = |rank: u8, word: u64| key.extend([rank].into_iter().chain(word.to_be_bytes()));
    match Parser::new(value).start_bare() {
        Ok(Token::Entity) => {}
        Ok(Token::Int64(number)) => word(1, number as u64 ^ (1 << 63)),
        Ok(Token::Uint64(number)) => word(2, number),
        Ok(Token::Double(number)) => word(3, crate::columns::float_word(number)),
        Ok(Token::Bool(flag)) => word(4, flag.into()),
        Ok(Token::String(text)) => key.extend([5].iter().chain(&*text)),
        _ => {
            key.push(6);
            yson::restyle(value, Style::Text, key).ok();
        }
    }
}

/// Bytes for each row that compare as its first keys do.
pub fn encode(rows: usize, columns: &[Column], keys: &[Key]) -> RowsEncoded {
    sort_keys(
        rows,
        &Vec::from_iter(columns.iter().zip(keys.iter().map(|key| key.direction))),
    )
}

/// Makes sure that rows come in order.
pub struct OrderCheck {
    pub keys: Vec<Key>,
    pub are_unique: bool,
    pub last: Option<Vec<u8>>,
}

impl OrderCheck {
    /// `before` is the number of rows written before these.
    pub fn check(&mut self, rows: &Rows, before: u64) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let columns = self
            .keys
            .iter()
            .map(|key| key.of(rows))
            .collect::<Result<Vec<_>>>()?;
        let (encoded, mut last) = (
            encode(rows.batch.rows, &columns, &self.keys),
            self.last.as_deref(),
        );
        for (key, number) in encoded.iter().zip(before + 1..) {
            let problem = match last.replace(key) {
                Some(last) if last > key => "is out of order",
                Some(last) if last == key && self.are_unique => "repeats the key before it",
                _ => continue,
            };
            let names: Vec<_> = self.keys.iter().map(|key| &*key.name).collect();
            let message = format!(
                "row {number} {problem}, but the table is sorted by {}",
                names.join(", ")
            );
            return Err(Diagnostic::invalid(message).hint(
                "`yql sort` puts rows in order; `yql remove` first makes a table without an order",
            ));
        }
        self.last = last.map(<[u8]>::to_vec);
        Ok(())
    }
}
