//! Finds the type of a column of scalars from their text, and decodes the column as that type.
//!
//! A column's kind is the first that accepts all its values. So a kind found in a sample is the
//! kind of the whole column exactly when every other value decodes as it.

use super::strings::Nulls;
use super::{Shape, scalars};
use crate::columns::{Bitmap, Column, Native};
use crate::types::Type;
use crate::types::calendar::{self, Temporal, Unit, Width};

/// A way to read a value, in order of preference. All accept a missing value, and all but `Null`
/// an empty text, which is NULL unless the kind's type is String.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Blank,
    Bool,
    Int64,
    Uint64,
    /// Numbers such as `1.234`, which stay text unless another shows the point to be decimal.
    PointGrouped,
    Double,
    /// The same for `1,234`.
    CommaGrouped,
    CommaDouble,
    Date,
    Date32,
    Timestamp,
    Timestamp64,
    Text,
}

const IN_ORDER: [Kind; 14] = {
    use Kind::*;
    [
        Null,
        Blank,
        Bool,
        Int64,
        Uint64,
        PointGrouped,
        Double,
        CommaGrouped,
        CommaDouble,
        Date,
        Date32,
        Timestamp,
        Timestamp64,
        Text,
    ]
};

/// The kinds that accept every value seen so far. `Text` is always among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    pub const ALL: Self = Self((1 << IN_ORDER.len()) - 1);

    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Self(1 << Kind::Text as u16),
            [first, rest @ ..] => Self(1 << *first as u16 | Self::of(rest).0),
        }
    }

    pub const fn without(self, kind: Kind) -> Self {
        Self(self.0 & !(1 << kind as u16))
    }

    #[inline]
    pub fn best(self) -> Kind {
        IN_ORDER[self.0.trailing_zeros() as usize]
    }

    /// Drops the kinds that refuse `text`.
    #[inline]
    pub fn narrow(&mut self, text: &[u8]) {
        // What these kinds accept, the later ones that are still left accept too.
        let changes_nothing = match self.best() {
            Kind::Text => true,
            Kind::Int64 => text.len() < 16 && scalars::unsigned(text).is_some(),
            Kind::Date => day(text).is_some(),
            Kind::Timestamp => instant(text).is_some(),
            _ => false,
        };
        let mut untried = self.0;
        while !changes_nothing && untried != 0 {
            let kind = Self(untried).best();
            untried &= untried - 1;
            if !kind.accepts(text) {
                *self = self.without(kind);
            }
        }
    }
}

impl Shape for Kinds {
    fn merge(&mut self, other: Self) {
        self.0 &= other.0;
    }

    fn to_type(&self) -> Type {
        let ty = match self.best() {
            Kind::Null => Type::Null,
            Kind::Bool => Type::Bool,
            Kind::Int64 => Type::Int64,
            Kind::Uint64 => Type::Uint64,
            Kind::Double | Kind::CommaDouble => Type::Double,
            Kind::Date => Type::Date,
            Kind::Date32 => Type::Date32,
            Kind::Timestamp => Type::Timestamp,
            Kind::Timestamp64 => Type::Timestamp64,
            Kind::Blank | Kind::PointGrouped | Kind::CommaGrouped | Kind::Text => Type::String,
        };
        ty.or_null()
    }

    fn is_final(&self) -> bool {
        self.best() == Kind::Text
    }
}

impl Kind {
    fn accepts(self, text: &[u8]) -> bool {
        match self {
            Self::Null => false,
            _ if text.is_empty() => true,
            Self::Blank => false,
            Self::Bool => scalars::boolean(text).is_some(),
            Self::Int64 => scalars::signed(text).is_some(),
            Self::Uint64 => scalars::unsigned(text).is_some(),
            Self::PointGrouped => scalars::may_be_grouped(text, b'.') && Self::Double.accepts(text),
            Self::Double => scalars::double::<b'.'>(text).is_some(),
            Self::CommaGrouped => {
                scalars::may_be_grouped(text, b',') && Self::CommaDouble.accepts(text)
            }
            Self::CommaDouble => scalars::double::<b','>(text).is_some(),
            Self::Date => day(text).is_some(),
            Self::Date32 => scalars::date(text).is_some(),
            Self::Timestamp => instant(text).is_some(),
            Self::Timestamp64 => scalars::timestamp(text).is_some(),
            Self::Text => true,
        }
    }

    /// Decodes values, or gives the first that this kind refuses. For a kind whose type is String
    /// it only checks them, and leaves the column to `as_text`.
    pub fn decode<'t>(
        self,
        values: impl ExactSizeIterator<Item = Option<&'t [u8]>>,
        as_text: impl FnOnce() -> Column,
    ) -> Result<Column, &'t [u8]> {
        match self {
            Self::Text => Ok(as_text()),
            Self::Null | Self::Blank | Self::PointGrouped | Self::CommaGrouped => {
                let rows = values.len();
                match values.flatten().find(|text| !self.accepts(text)) {
                    Some(refused) => Err(refused),
                    None if self == Self::Null => Ok(Column::nulls(&Type::Null, rows)),
                    None => Ok(as_text()),
                }
            }
            Self::Bool => {
                let (truths, valid) = parse_each(values, scalars::boolean)?;
                Ok(Column::from_bits(truths.into_iter().collect()).with_validity(valid))
            }
            Self::Int64 => numbers(values, scalars::signed),
            Self::Uint64 => numbers(values, scalars::unsigned),
            Self::Double => numbers(values, scalars::double::<b'.'>),
            Self::CommaDouble => numbers(values, scalars::double::<b','>),
            Self::Date => numbers(values, day),
            Self::Date32 => numbers(values, scalars::date),
            Self::Timestamp => numbers(values, instant),
            Self::Timestamp64 => numbers(values, scalars::timestamp),
        }
    }
}

fn numbers<'t, T: Native>(
    values: impl ExactSizeIterator<Item = Option<&'t [u8]>>,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<Column, &'t [u8]> {
    let (numbers, valid) = parse_each(values, parse)?;
    Ok(Column::from_vec(numbers).with_validity(valid))
}

fn parse_each<'t, T: Default>(
    values: impl ExactSizeIterator<Item = Option<&'t [u8]>>,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<(Vec<T>, Option<Bitmap>), &'t [u8]> {
    let mut parsed = Vec::with_capacity(values.len());
    let mut nulls = Nulls::default();
    for value in values {
        parsed.push(match value {
            Some(text @ [_, ..]) => parse(text).ok_or(text)?,
            _ => {
                nulls.mark(parsed.len());
                T::default()
            }
        });
    }
    let validity = nulls.into_validity(parsed.len());
    Ok((parsed, validity))
}

#[inline]
fn day(text: &[u8]) -> Option<i32> {
    scalars::date(text).filter(|&day| is_narrow(day.into(), Unit::Day))
}

#[inline]
fn instant(text: &[u8]) -> Option<i64> {
    scalars::timestamp(text).filter(|&micros| is_narrow(micros, Unit::Microsecond))
}

#[inline]
fn is_narrow(count: i64, unit: Unit) -> bool {
    let (kind, width) = (calendar::Kind::Utc, Width::Narrow);
    Temporal { kind, unit, width }.range().contains(&count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind_of(values: &str) -> Kind {
        let mut kinds = Kinds::ALL;
        values.split('|').for_each(|v| kinds.narrow(v.as_bytes()));
        kinds.best()
    }

    #[test]
    fn a_column_takes_the_first_kind_that_loses_nothing() {
        let cases = [
            ("true|FALSE", Kind::Bool),
            ("0|-9223372036854775808|", Kind::Int64),
            ("1|18446744073709551615", Kind::Uint64),
            ("1|2.5|-0|1e-7|.5|NaN|-inf", Kind::Double),
            ("0.30000000000000004|1.000000000000000056e-01", Kind::Double),
            (
                "0.5|9007199254740992|1.7976931348623157e308|5e-324",
                Kind::Double,
            ),
            ("1|1.234", Kind::PointGrouped),
            ("1|1,234", Kind::CommaGrouped),
            ("1,234|0,5", Kind::CommaDouble),
            ("2024-02-29|2024/03/01", Kind::Date),
            ("2024-02-29|1969-12-31", Kind::Date32),
            ("2024-02-29|2024-03-01 10:00", Kind::Timestamp),
            ("1970-01-01T00:00:00+01:00", Kind::Timestamp64),
        ];
        for (values, kind) in cases {
            assert_eq!(kind_of(values), kind, "{values}");
        }
    }

    #[test]
    fn what_would_lose_a_value_stays_text() {
        let cases = [
            "1|007",
            "00.5",
            "+4930123",
            "18446744073709551616",
            "-1|18446744073709551615",
            "0.5|9007199254740993",
            "99999999999999.99",
            "0.12345678901234567890123",
            "1e999",
            "1e-999",
            "-|.",
            "--1",
            "Nan",
            "1.5|2,5",
            "1|true",
            "2023-02-29",
            "2024-01-01 24:00:00",
            "2024-01-01T00:00:00.123456789Z",
        ];
        for values in cases {
            assert_eq!(kind_of(values), Kind::Text, "{values}");
        }
    }

    #[test]
    fn every_spelling_of_an_instant_reads_the_same() {
        let spellings = [
            "1970-01-02T00:00:00Z",
            "1970-01-02",
            "1970-01-02 00:00",
            "1970-01-02 00:00:00.000000000 UTC",
            "1970-01-02T03:30:00+03:30",
            "1970-01-01 19:00:00 -0500",
            "1970-01-02 01:00:00.0+01",
        ];
        for text in spellings {
            assert_eq!(instant(text.as_bytes()), Some(86_400_000_000), "{text}");
        }
    }
}
