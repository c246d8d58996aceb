//! Converts between counts since 1970 and the proleptic Gregorian calendar.
//!
//! YQL has no year 0: the year before 1 is -1. Conversions are exact far beyond the range of
//! Date32, and give an arbitrary answer rather than a panic for any other count.

use super::{
    Kind, MICROS_PER_DAY, MICROS_PER_SECOND, SECONDS_PER_DAY, Temporal, Unit, Zone, pack, unpack,
};

const DAYS_PER_CYCLE: u32 = 146_097;
/// Counting from this many 400-year cycles before year 0 keeps the arithmetic unsigned.
const CYCLES_BACK: u32 = 2_000;
const YEARS_BACK: i32 = 400 * CYCLES_BACK as i32;
/// The days from the 1st of March of the first year counted to 1970.
const DAYS_BACK: u32 = 719_468 + DAYS_PER_CYCLE * CYCLES_BACK;

/// A day of the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    pub year: i32,
    pub month: u8,
    pub day: u8,
}

impl Date {
    /// The date, if the calendar has it.
    #[inline]
    pub fn new(year: i32, month: u8, day: u8) -> Option<Self> {
        let valid = year != 0
            && year.unsigned_abs() < YEARS_BACK.unsigned_abs()
            && (1..=12).contains(&month)
            && (1..=days_in_month(year, month)).contains(&day);
        valid.then_some(Self { year, month, day })
    }

    /// Years here start in March, which puts the leap day last (Neri and Schneider's method).
    #[inline]
    pub fn from_days(days: i32) -> Self {
        let quarters = (days as u32).wrapping_add(DAYS_BACK).wrapping_mul(4) | 3;
        let century = quarters / DAYS_PER_CYCLE;
        let quarters = (quarters % DAYS_PER_CYCLE) | 3;
        let day_of_year = quarters % 1461 / 4;
        let month_and_day = 2141 * day_of_year + 197_913;
        let past_new_year = u32::from(day_of_year >= 306);
        let year = (100 * century + quarters / 1461 + past_new_year) as i32 - YEARS_BACK;
        Self {
            year: year - i32::from(year <= 0),
            month: ((month_and_day >> 16) - 12 * past_new_year) as u8,
            day: ((month_and_day & 0xFFFF) / 2141 + 1) as u8,
        }
    }

    #[inline]
    pub fn to_days(self) -> i32 {
        let before_march = i64::from(self.month <= 2);
        let year = i64::from(astronomical(self.year)) + i64::from(YEARS_BACK) - before_march;
        let month = i64::from(self.month) + 12 * before_march;
        let century = year / 100;
        let years = 1461 * year / 4 - century + century / 4;
        (years + (979 * month - 2919) / 32 + i64::from(self.day) - 1 - i64::from(DAYS_BACK)) as i32
    }

    /// From 1 for the 1st of January.
    #[inline]
    pub fn day_of_year(self) -> u16 {
        let (month, day) = (1, 1);
        let first = Self { month, day, ..self };
        (self.to_days() - first.to_days() + 1) as u16
    }

    /// From 1 for Monday.
    #[inline]
    pub fn day_of_week(self) -> u8 {
        (self.to_days().wrapping_add(3).rem_euclid(7) + 1) as u8
    }

    /// Week 1 starts on the 1st of January, and every Monday after it starts another.
    pub fn week_of_year(self) -> u8 {
        ((self.day_of_year() + 13 - u16::from(self.day_of_week())) / 7) as u8
    }

    /// The ISO 8601 week, which belongs to the year of its Thursday.
    pub fn iso_week(self) -> u8 {
        let thursday = self.to_days() + 4 - i32::from(self.day_of_week());
        Self::from_days(thursday).day_of_year().div_ceil(7) as u8
    }

    /// Moves by whole months, ending on the last day of a month that is too short.
    pub fn add_months(self, months: i64) -> Option<Self> {
        let start = i64::from(astronomical(self.year)) * 12 + i64::from(self.month) - 1;
        let end = start.checked_add(months)?;
        let year = end.div_euclid(12);
        let year = i32::try_from(year - i64::from(year <= 0)).ok()?;
        let month = end.rem_euclid(12) as u8 + 1;
        Self::new(year, month, self.day.min(days_in_month(year, month)))
    }
}

#[inline]
pub fn days_in_month(year: i32, month: u8) -> u8 {
    let year = astronomical(year);
    match month {
        2 => 28 + u8::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// The microseconds from midnight to an hour, minute and second, if a clock can show them.
#[inline]
pub fn time_of_day(clock: [u8; 3]) -> Option<i64> {
    let [hour, minute, second] = clock.map(i64::from);
    let micros = ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND;
    (hour < 24 && minute < 60 && second < 60).then_some(micros)
}

/// The year in the numbering that has a year 0.
#[inline]
fn astronomical(year: i32) -> i32 {
    year + i32::from(year < 0)
}

/// What a wall clock shows in some zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// Microseconds since the clock showed the start of 1970.
    pub local: i64,
    pub zone: Zone,
}

impl Moment {
    /// Reads a value of a date or time type in its column form.
    #[inline]
    pub fn of(value: i128, ty: Temporal) -> Self {
        let (count, zone) = match ty.kind {
            Kind::Zoned => unpack(value),
            Kind::Utc | Kind::Interval => (value as i64, Zone::GMT),
        };
        let utc = count.wrapping_mul(ty.unit.micros());
        if zone == Zone::GMT {
            return Self { local: utc, zone };
        }
        if ty.unit != Unit::Day {
            return Self::at(utc, zone);
        }
        // A zoned date holds the UTC day in which its local midnight falls.
        let day_end = Self::at(utc.wrapping_add(MICROS_PER_DAY - 1), zone);
        let local = day_end.local.wrapping_sub(day_end.time_of_day());
        Self { local, zone }
    }

    /// What the clock shows at a UTC instant, given in microseconds.
    #[inline]
    pub fn at(utc: i64, zone: Zone) -> Self {
        let offset = i64::from(zone.offset_at(Unit::Second.floor(utc)));
        let local = utc.wrapping_add(offset * MICROS_PER_SECOND);
        Self { local, zone }
    }

    /// The moment some microseconds into a day, unless it is too far away to count.
    #[inline]
    pub fn new(date: Date, time_of_day: i64, zone: Zone) -> Option<Self> {
        Self::on_day(date.to_days(), time_of_day, zone)
    }

    /// Like [`new`](Self::new), for a day counted from 1970.
    #[inline]
    pub fn on_day(days: i32, time_of_day: i64, zone: Zone) -> Option<Self> {
        let midnight = i64::from(days).checked_mul(MICROS_PER_DAY)?;
        let local = midnight.checked_add(time_of_day)?;
        Some(Self { local, zone })
    }

    /// The column form of the moment as a value of a type, if it is in that type's range.
    #[inline]
    pub fn to_value(self, ty: Temporal) -> Option<i128> {
        let start = match (ty.kind, ty.unit) {
            (Kind::Zoned, Unit::Day) => self.midnight(),
            _ => self,
        };
        let count = ty.checked(ty.unit.floor(start.utc()).into())?;
        Some(match ty.kind {
            Kind::Zoned => pack(count, self.zone),
            Kind::Utc | Kind::Interval => count.into(),
        })
    }

    /// The UTC instant in microseconds.
    #[inline]
    pub fn utc(self) -> i64 {
        let offset = self.zone.offset_of_local(Unit::Second.floor(self.local));
        (self.local).saturating_sub(i64::from(offset) * MICROS_PER_SECOND)
    }

    #[inline]
    pub fn midnight(self) -> Self {
        let local = self.local.saturating_sub(self.time_of_day());
        Self { local, ..self }
    }

    #[inline]
    pub fn date(self) -> Date {
        Date::from_days(Unit::Day.floor(self.local) as i32)
    }

    /// Microseconds since midnight.
    #[inline]
    pub fn time_of_day(self) -> i64 {
        self.local.rem_euclid(MICROS_PER_DAY)
    }

    /// The hour, minute and second.
    #[inline]
    pub fn clock(self) -> [u8; 3] {
        let seconds = Unit::Second.floor(self.local).rem_euclid(SECONDS_PER_DAY) as u32;
        [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|part| part as u8)
    }

    #[inline]
    pub fn microsecond(self) -> u32 {
        self.local.rem_euclid(MICROS_PER_SECOND) as u32
    }
}

#[cfg(test)]
mod tests {
    use chrono::{Datelike, NaiveDate};

    use super::*;

    #[test]
    fn agrees_with_chrono_over_the_range_of_date32() {
        let far = (-53_375_810..53_375_810).step_by(9_973);
        for days in far.chain(-720_000..-719_000).chain(0..50_000) {
            let expected = NaiveDate::from_num_days_from_ce_opt(days + 719_163).unwrap();
            let date = Date::from_days(days);
            assert_eq!(astronomical(date.year), expected.year());
            assert_eq!(u32::from(date.month), expected.month());
            assert_eq!(u32::from(date.day), expected.day());
            assert_eq!(u32::from(date.day_of_year()), expected.ordinal());
            assert_eq!(u32::from(date.iso_week()), expected.iso_week().week());
            assert_eq!(Date::new(date.year, date.month, date.day), Some(date));
            assert_eq!(date.to_days(), days);
        }
    }

    #[test]
    fn there_is_no_year_zero() {
        assert_eq!(Date::new(0, 1, 1), None);
        let first = Date::new(1, 3, 31).unwrap();
        assert_eq!(first.add_months(-13), Date::new(-1, 2, 29));
    }
}
