//! Takes digits, signs and names off the front of a text, for the parsers of times.

use std::ops::RangeInclusive;

/// The text that is still to be read. A method that fails takes nothing from it.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(pub &'a [u8]);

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

    /// Takes as many digits as there are and the range allows, which is at most 18.
    #[inline]
    pub fn number(&mut self, digits: RangeInclusive<usize>) -> Option<i64> {
        let ahead = self.0.iter().take(*digits.end());
        let count = ahead.take_while(|byte| byte.is_ascii_digit()).count();
        digits.contains(&count).then_some(())?;
        let digits = self.0.split_off(..count)?.iter();
        Some(digits.fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
    }

    #[inline]
    pub fn two_digits(&mut self) -> Option<u8> {
        self.number(2..=2).map(|number| number as u8)
    }

    /// Takes the digits after a decimal point, as whole microseconds.
    #[inline]
    pub fn fraction(&mut self) -> i64 {
        let digits = self.take_while(u8::is_ascii_digit);
        let digit = |place| digits.get(place).map_or(0, |digit| i64::from(digit - b'0'));
        (0..6).fold(0, |micros, place| micros * 10 + digit(place))
    }

    /// Takes `.5` as microseconds, or nothing as zero. A point without a digit fails.
    #[inline]
    pub fn point_and_fraction(&mut self) -> Option<i64> {
        match self.0 {
            [b'.', b'0'..=b'9', ..] => self.any_of(b".").map(|_| self.fraction()),
            [b'.', ..] => None,
            _ => Some(0),
        }
    }

    /// Takes a sign, as 1 or -1.
    #[inline]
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

    /// Takes what `read` reads, or nothing if that fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }
}
