//! What the date, time and interval types count, and how far they reach.

mod civil;
mod resource;
mod zone;

use std::ops::RangeInclusive;

pub use civil::{Date, Moment, days_in_month, time_of_day};
pub use zone::{Zone, pack, unpack};

use super::Type;

pub const SECONDS_PER_DAY: i64 = 86_400;
pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// A date, time or interval type, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Temporal {
    pub kind: Kind,
    pub unit: Unit,
    pub width: Width,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A count of units since 1970 in UTC.
    Utc,
    /// The same count together with a zone: see [`pack`].
    Zoned,
    Interval,
}

/// What a value counts. A finer unit compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    Day,
    Second,
    Microsecond,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    /// The years 1970 to 2105.
    Narrow,
    /// The years -144169 to 148107.
    Wide,
}

const TYPES: &[(Type, Kind, Unit, Width)] = {
    use {Kind::*, Unit::*, Width::*};
    &[
        (Type::Date, Utc, Day, Narrow),
        (Type::Datetime, Utc, Second, Narrow),
        (Type::Timestamp, Utc, Microsecond, Narrow),
        (Type::Date32, Utc, Day, Wide),
        (Type::Datetime64, Utc, Second, Wide),
        (Type::Timestamp64, Utc, Microsecond, Wide),
        (Type::TzDate, Zoned, Day, Narrow),
        (Type::TzDatetime, Zoned, Second, Narrow),
        (Type::TzTimestamp, Zoned, Microsecond, Narrow),
        (Type::TzDate32, Zoned, Day, Wide),
        (Type::TzDatetime64, Zoned, Second, Wide),
        (Type::TzTimestamp64, Zoned, Microsecond, Wide),
        (Type::Interval, Interval, Microsecond, Narrow),
        (Type::Interval64, Interval, Microsecond, Wide),
    ]
};

impl Temporal {
    pub fn of(ty: &Type) -> Option<Self> {
        let &(_, kind, unit, width) = TYPES.iter().find(|known| known.0 == *ty)?;
        Some(Self { kind, unit, width })
    }

    /// The type that this describes. An interval counts microseconds whatever `unit` says.
    pub fn to_type(self) -> Type {
        let describes = |&&(_, kind, unit, width): &&(Type, Kind, Unit, Width)| {
            (kind, width) == (self.kind, self.width) && (unit == self.unit || self.is_interval())
        };
        let known = TYPES.iter().find(describes);
        known.expect("every combination is listed").0.clone()
    }

    pub fn is_interval(self) -> bool {
        self.kind == Kind::Interval
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn with_unit(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }

    pub fn with_width(self, width: Width) -> Self {
        Self { width, ..self }
    }

    /// The valid counts of the type's unit; for a zoned type, those of its unpacked UTC part.
    #[inline]
    pub fn range(self) -> RangeInclusive<i64> {
        let (first_day, end_day) = match self.width {
            Width::Narrow => (0, 49_673),
            Width::Wide => (-53_375_809, 53_375_808),
        };
        if self.is_interval() {
            let longest = (end_day - first_day) * MICROS_PER_DAY - 1;
            return -longest..=longest;
        }
        let per_day = self.unit.per_day();
        first_day * per_day..=end_day * per_day - 1
    }

    /// The count, if it is in the type's range.
    #[inline]
    pub fn checked(self, count: i128) -> Option<i64> {
        let count = i64::try_from(count).ok()?;
        self.range().contains(&count).then_some(count)
    }
}

impl Unit {
    #[inline]
    pub const fn micros(self) -> i64 {
        match self {
            Self::Day => MICROS_PER_DAY,
            Self::Second => MICROS_PER_SECOND,
            Self::Microsecond => 1,
        }
    }

    #[inline]
    pub const fn per_day(self) -> i64 {
        match self {
            Self::Day => 1,
            Self::Second => SECONDS_PER_DAY,
            Self::Microsecond => MICROS_PER_DAY,
        }
    }

    /// The number of whole units in a count of microseconds, rounded towards the past.
    #[inline]
    pub const fn floor(self, micros: i64) -> i64 {
        // Separate arms keep each divisor a constant.
        match self {
            Self::Day => micros.div_euclid(MICROS_PER_DAY),
            Self::Second => micros.div_euclid(MICROS_PER_SECOND),
            Self::Microsecond => micros,
        }
    }

    /// Restates a count of this unit in another, rounding towards the past.
    #[inline]
    pub const fn convert(self, count: i64, target: Self) -> i64 {
        target.floor(count.wrapping_mul(self.micros()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_taken_apart_and_put_together() {
        for (ty, ..) in TYPES {
            assert_eq!(Temporal::of(ty).unwrap().to_type(), *ty);
        }
        let date = Temporal::of(&Type::Date).unwrap();
        let wide = date.with_width(Width::Wide);
        assert_eq!(wide.with_kind(Kind::Zoned).to_type(), Type::TzDate32);
        assert_eq!(wide.with_kind(Kind::Interval).to_type(), Type::Interval64);
    }

    #[test]
    fn ranges_end_where_yqls_do() {
        let last = |ty| *Temporal::of(&ty).unwrap().range().end();
        assert_eq!(last(Type::Datetime), 4_291_747_199);
        assert_eq!(last(Type::Timestamp64), 4_611_669_811_199_999_999);
        assert_eq!(last(Type::Interval64), 9_223_339_708_799_999_999);
    }
}
