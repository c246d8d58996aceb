//! Finds the type of a column of scalars from their text, and decodes the column as that type.
//!
//! A column's kind is the first that accepts all its values. So a kind found in a sample is the
//! kind of the whole column exactly when every other value decodes as it.

use super::strings::Nulls;
use super::{Shape, regional, scalars};
use crate::columns::{Bitmap, Column, Native};
use crate::formats::DateOrder;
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
    /// Codes such as `12E3`, which stay text unless another value is plainly a Double.
    Code,
    /// Numbers such as `1.234`, which stay text unless another shows the point to be decimal.
    PointGrouped,
    Double,
    /// The same for `1,234`.
    CommaGrouped,
    CommaDouble,
    /// Groups of digits such as `192.168.100.200`, of which none shows a decimal mark.
    Grouped,
    /// `1,234.5`.
    GroupedDouble,
    /// `1.234,5`.
    GroupedCommaDouble,
    Date,
    Date32,
    Timestamp,
    Timestamp64,
    Text,
}

const IN_ORDER: [Kind; 18] = {
    use Kind::*;
    [
        Null,
        Blank,
        Bool,
        Int64,
        Uint64,
        Code,
        PointGrouped,
        Double,
        CommaGrouped,
        CommaDouble,
        Grouped,
        GroupedDouble,
        GroupedCommaDouble,
        Date,
        Date32,
        Timestamp,
        Timestamp64,
        Text,
    ]
};

const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];
const TIMES: [Kind; 4] = [Kind::Date, Kind::Date32, Kind::Timestamp, Kind::Timestamp64];

/// The kinds that accept every value seen so far. `Text` is always among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds {
    bits: u32,
    pub orders: Orders,
}

/// Which of [`ORDERS`] fit every date seen so far. With none, only ISO dates are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orders([bool; 2]);

impl Orders {
    const ISO_ONLY: Self = Self([false; 2]);

    /// The order, if only one fits.
    pub fn settled(self) -> Option<DateOrder> {
        let mut orders = self.iter();
        orders.next().filter(|_| orders.next().is_none())
    }

    fn iter(self) -> impl Iterator<Item = DateOrder> {
        let fitting = ORDERS.into_iter().zip(self.0);
        fitting.filter_map(|(order, fits)| fits.then_some(order))
    }

    /// The orders in which a text is a date, with or without a time.
    fn fitting(self, text: &[u8]) -> Self {
        let fits = |at: usize| self.0[at] && regional::timestamp(text, ORDERS[at]).is_some();
        Self([fits(0), fits(1)])
    }

    /// Whether a text is a date that only a settled order would let us read.
    pub fn leave_open(self, text: &[u8]) -> bool {
        self.timestamp(text).is_none() && self.fitting(text) != Self::ISO_ONLY
    }

    /// What a text means in all the orders, if they agree.
    #[cold]
    fn agreed<T: PartialEq>(self, read: impl Fn(DateOrder) -> Option<T>) -> Option<T> {
        let mut readings = self.iter().map(read);
        let first = readings.next()?;
        readings.all(|other| other == first).then_some(first)?
    }

    #[inline]
    fn date(self, text: &[u8]) -> Option<i32> {
        scalars::date(text).or_else(|| self.agreed(|order| regional::date(text, order)))
    }

    #[inline]
    pub fn timestamp(self, text: &[u8]) -> Option<i64> {
        scalars::timestamp(text).or_else(|| self.agreed(|order| regional::timestamp(text, order)))
    }

    #[inline]
    fn day(self, text: &[u8]) -> Option<i32> {
        self.date(text)
            .filter(|&day| is_narrow(day.into(), Unit::Day))
    }

    #[inline]
    fn instant(self, text: &[u8]) -> Option<i64> {
        self.timestamp(text)
            .filter(|&micros| is_narrow(micros, Unit::Microsecond))
    }
}

impl Kinds {
    pub const ALL: Self = Self {
        bits: (1 << IN_ORDER.len()) - 1,
        orders: Orders([true; 2]),
    };

    /// With ISO dates only.
    pub const fn of(kinds: &[Kind]) -> Self {
        let bits = match kinds {
            [] => 1 << Kind::Text as u32,
            [first, rest @ ..] => 1 << *first as u32 | Self::of(rest).bits,
        };
        let orders = Orders::ISO_ONLY;
        Self { bits, orders }
    }

    pub const fn without(self, kinds: &[Kind]) -> Self {
        let bits = self.bits & !Self::of(kinds).bits | Self::of(&[]).bits;
        Self { bits, ..self }
    }

    pub fn in_order(self, order: DateOrder) -> Self {
        let orders = Orders(ORDERS.map(|known| known == order));
        Self { orders, ..self }
    }

    #[inline]
    pub fn best(self) -> Kind {
        IN_ORDER[self.bits.trailing_zeros() as usize]
    }

    /// Drops the kinds that refuse `text`.
    #[inline]
    pub fn narrow(&mut self, text: &[u8]) {
        const WITH_POINTS: u32 = Kinds::of(&[Kind::Double, Kind::GroupedDouble]).bits;
        // What these kinds accept, the later ones that are still left accept too.
        let changes_nothing = match self.best() {
            Kind::Text => true,
            Kind::Int64 => text.len() < 16 && scalars::unsigned(text).is_some(),
            Kind::Double => {
                self.bits & !WITH_POINTS == 0 && scalars::double::<b'.'>(text).is_some()
            }
            Kind::Date => Orders::ISO_ONLY.day(text).is_some(),
            Kind::Timestamp => Orders::ISO_ONLY.instant(text).is_some(),
            _ => false,
        };
        if !changes_nothing {
            self.try_each(text);
        }
    }

    fn try_each(&mut self, text: &[u8]) {
        let may_be_time = self.without(&TIMES) != *self;
        if may_be_time && !text.is_empty() && scalars::timestamp(text).is_none() {
            self.keep_orders(self.orders.fitting(text));
        }
        // Which order it is does not change the type.
        let first = self.orders.iter().next();
        let orders = first.map_or(self.orders, |order| self.in_order(order).orders);
        let mut untried = self.bits;
        while untried != 0 {
            let kind = IN_ORDER[untried.trailing_zeros() as usize];
            untried &= untried - 1;
            if !kind.accepts(text, orders) {
                *self = self.without(&[kind]);
            }
        }
    }

    fn keep_orders(&mut self, Orders(fitting): Orders) {
        let before = self.orders;
        self.orders = Orders([0, 1].map(|at| before.0[at] && fitting[at]));
        if self.orders == Orders::ISO_ONLY && (before, fitting) != (self.orders, [false; 2]) {
            *self = self.without(&TIMES);
        }
    }

    /// Decodes values as the best kind, or gives the first that it refuses. For a kind whose type
    /// is String it only checks them, and leaves the column to `as_text`.
    pub fn decode<'t>(
        self,
        values: impl ExactSizeIterator<Item = Option<&'t [u8]>>,
        as_text: impl FnOnce() -> Column,
    ) -> Result<Column, &'t [u8]> {
        let (kind, orders) = (self.best(), self.orders);
        match kind {
            Kind::Text => Ok(as_text()),
            Kind::Null
            | Kind::Blank
            | Kind::Code
            | Kind::PointGrouped
            | Kind::CommaGrouped
            | Kind::Grouped => {
                let rows = values.len();
                match values.flatten().find(|text| !kind.accepts(text, orders)) {
                    Some(refused) => Err(refused),
                    None if kind == Kind::Null => Ok(Column::nulls(&Type::Null, rows)),
                    None => Ok(as_text()),
                }
            }
            Kind::Bool => {
                let (truths, valid) = parse_each(values, scalars::boolean)?;
                Ok(Column::from_bits(truths.into_iter().collect()).with_validity(valid))
            }
            Kind::Int64 => numbers(values, scalars::signed),
            Kind::Uint64 => numbers(values, scalars::unsigned),
            Kind::Double => numbers(values, scalars::double::<b'.'>),
            Kind::CommaDouble => numbers(values, scalars::double::<b','>),
            Kind::GroupedDouble => numbers(values, |text| regional::number(text, b'.')),
            Kind::GroupedCommaDouble => numbers(values, |text| regional::number(text, b',')),
            Kind::Date => numbers(values, |text| orders.day(text)),
            Kind::Date32 => numbers(values, |text| orders.date(text)),
            Kind::Timestamp => numbers(values, |text| orders.instant(text)),
            Kind::Timestamp64 => numbers(values, |text| orders.timestamp(text)),
        }
    }
}

impl Shape for Kinds {
    fn merge(&mut self, other: Self) {
        self.bits &= other.bits;
        self.keep_orders(other.orders);
    }

    fn to_type(&self) -> Type {
        let ty = match self.best() {
            Kind::Null => Type::Null,
            Kind::Bool => Type::Bool,
            Kind::Int64 => Type::Int64,
            Kind::Uint64 => Type::Uint64,
            Kind::Double | Kind::CommaDouble | Kind::GroupedDouble | Kind::GroupedCommaDouble => {
                Type::Double
            }
            Kind::Date => Type::Date,
            Kind::Date32 => Type::Date32,
            Kind::Timestamp => Type::Timestamp,
            Kind::Timestamp64 => Type::Timestamp64,
            Kind::Blank
            | Kind::Code
            | Kind::PointGrouped
            | Kind::CommaGrouped
            | Kind::Grouped
            | Kind::Text => Type::String,
        };
        ty.or_null()
    }

    fn is_final(&self) -> bool {
        self.best() == Kind::Text
    }
}

impl Kind {
    fn accepts(self, text: &[u8], orders: Orders) -> bool {
        let is_grouped_by = |mark: u8, point: u8| {
            let is_plain = |byte: &u8| byte.is_ascii_digit() || [b'-', mark].contains(byte);
            text.iter().all(is_plain) && regional::is_whole(text, point)
        };
        match self {
            Self::Null => false,
            _ if text.is_empty() => true,
            Self::Blank => false,
            Self::Bool => scalars::boolean(text).is_some(),
            Self::Int64 => scalars::signed(text).is_some(),
            Self::Uint64 => scalars::unsigned(text).is_some(),
            Self::Code => regional::may_be_code(text),
            Self::PointGrouped => is_grouped_by(b'.', b','),
            Self::Double => scalars::double::<b'.'>(text).is_some(),
            Self::CommaGrouped => is_grouped_by(b',', b'.'),
            Self::CommaDouble => scalars::double::<b','>(text).is_some(),
            Self::Grouped => regional::is_whole(text, b'.') || regional::is_whole(text, b','),
            Self::GroupedDouble => regional::number(text, b'.').is_some(),
            Self::GroupedCommaDouble => regional::number(text, b',').is_some(),
            Self::Date => orders.day(text).is_some(),
            Self::Date32 => orders.date(text).is_some(),
            Self::Timestamp => orders.instant(text).is_some(),
            Self::Timestamp64 => orders.timestamp(text).is_some(),
            Self::Text => true,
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
fn is_narrow(count: i64, unit: Unit) -> bool {
    let (kind, width) = (calendar::Kind::Utc, Width::Narrow);
    Temporal { kind, unit, width }.range().contains(&count)
}
