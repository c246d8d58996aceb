//! What the parsers of times share: reading digits and names, and putting the parts together.

use std::ops::RangeInclusive;

use super::MONTHS;
use crate::types::calendar::{Date, MICROS_PER_MINUTE, Moment, Zone, time_of_day};
use crate::types::text::fraction_micros;

/// The parts read so far, which start as the first moment of 1970.
pub(super) struct Parts {
    pub date: Date,
    pub clock: [u8; 3],
    pub microsecond: i64,
    /// How far the text's clock is ahead of the zone's.
    pub offset_minutes: i64,
    pub zone: Zone,
}

impl Parts {
    #[inline]
    pub fn new() -> Self {
        Self {
            date: Date::from_days(0),
            clock: [0; 3],
            microsecond: 0,
            offset_minutes: 0,
            zone: Zone::GMT,
        }
    }

    #[inline]
    pub fn moment(&self) -> Option<Moment> {
        let date = Date::new(self.date.year, self.date.month, self.date.day)?;
        let time = time_of_day(self.clock)? + self.microsecond;
        Moment::new(
            date,
            time - self.offset_minutes * MICROS_PER_MINUTE,
            self.zone,
        )
    }
}

/// The text that is still to be read. A method that fails takes nothing from it.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    /// Takes the next byte if it is one of these.
    #[inline]
    pub fn any_of(&mut self, bytes: &[u8]) -> Option<u8> {
        self.0.first().filter(|next| bytes.contains(next))?;
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self
            .0
            .split_at(self.0.iter().take_while(|byte| test(byte)).count());
        taken
    }

    /// Takes as many digits as there are and the range allows.
    #[inline]
    pub fn number(&mut self, digits: RangeInclusive<usize>) -> Option<i32> {
        let ahead = self.0.iter().take(*digits.end());
        let count = ahead.take_while(|byte| byte.is_ascii_digit()).count();
        digits.contains(&count).then_some(())?;
        let digits = self.0.split_off(..count)?.iter();
        Some(digits.fold(0, |number, digit| number * 10 + i32::from(digit - b'0')))
    }

    #[inline]
    pub fn two_digits(&mut self) -> Option<u8> {
        self.number(2..=2).map(|number| number as u8)
    }

    /// Takes the digits after a decimal point, as microseconds.
    #[inline]
    pub fn fraction(&mut self) -> i64 {
        fraction_micros(self.take_while(u8::is_ascii_digit))
    }

    /// Takes a sign, as 1 or -1.
    pub fn sign(&mut self) -> Option<i64> {
        self.any_of(b"+-")
            .map(|sign| if sign == b'-' { -1 } else { 1 })
    }

    /// Takes a word, in any case.
    pub fn word(&mut self, word: &[u8]) -> Option<()> {
        let (start, rest) = self.0.split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word).then(|| self.0 = rest)
    }

    /// Takes one of the names, and gives its number from 1.
    pub fn name(&mut self, names: &[&str]) -> Option<u8> {
        let index = names
            .iter()
            .position(|name| self.word(name.as_bytes()).is_some())?;
        Some(index as u8 + 1)
    }

    /// Takes the first three letters of one of the names, and gives its number from 1.
    pub fn short_name<const N: usize>(&mut self, names: [&str; N]) -> Option<u8> {
        self.name(&names.map(|name| &name[..3]))
    }

    pub fn short_month(&mut self) -> Option<u8> {
        self.short_name(MONTHS)
    }

    /// Takes what `read` reads, or nothing if that fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }
}
