//! The ISO 8601 text of dates, times and intervals.

use super::{split_sign, write_integer, write_padded};
use crate::types::calendar::{
    Date, Kind, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Moment,
    Temporal, Unit, Width, Zone, time_of_day,
};
use crate::types::decimal;

const FRACTION_DIGITS: u8 = 6;

/// Writes a value of a date, time or interval type, given in its column form.
pub fn write_temporal(value: i128, ty: Temporal, out: &mut Vec<u8>) {
    if ty.is_interval() {
        return write_interval(value as i64, out);
    }
    let moment = Moment::of(value, ty);
    write_date(moment.date(), out);
    if ty.unit != Unit::Day {
        for (separator, part) in b"T::".iter().zip(moment.clock()) {
            out.push(*separator);
            write_padded::<2>(part.into(), out);
        }
        if moment.microsecond() != 0 {
            out.push(b'.');
            write_padded::<6>(moment.microsecond(), out);
        }
    }
    if ty.kind == Kind::Zoned {
        out.push(b',');
        out.extend_from_slice(moment.zone.name().as_bytes());
    } else if ty.unit != Unit::Day {
        out.push(b'Z');
    }
}

/// Writes `2020-01-31`. The year is not padded.
pub fn write_date(date: Date, out: &mut Vec<u8>) {
    write_integer(date.year.into(), out);
    for part in [date.month, date.day] {
        out.push(b'-');
        write_padded::<2>(part.into(), out);
    }
}

/// Writes `P1DT2H3M4.5S`, leaving out the parts that are zero.
pub fn write_interval(micros: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(if micros < 0 { b"-P" } else { b"P" });
    let part = |count: i64, scale, letter, out: &mut Vec<u8>| {
        if count != 0 {
            decimal::write(count.abs().into(), scale, out);
            out.push(letter);
        }
    };
    part(micros / MICROS_PER_DAY, 0, b'D', out);
    let time = micros % MICROS_PER_DAY;
    if micros == 0 {
        out.extend_from_slice(b"T0S");
    } else if time != 0 {
        out.push(b'T');
        part(time / MICROS_PER_HOUR, 0, b'H', out);
        part(time / MICROS_PER_MINUTE % 60, 0, b'M', out);
        part(time % MICROS_PER_MINUTE, FRACTION_DIGITS, b'S', out);
    }
}

/// Reads a value of a date, time or interval type into its column form, checking its range.
#[inline]
pub fn parse_temporal(text: &[u8], ty: Temporal) -> Option<i128> {
    let mut reader = Reader(text);
    let value = match ty.kind {
        Kind::Interval => ty.checked(reader.interval()?)?.into(),
        Kind::Utc if ty.unit == Unit::Day => ty.checked(reader.date(ty)?.to_days().into())?.into(),
        Kind::Utc | Kind::Zoned => reader.moment(ty)?.to_value(ty)?,
    };
    reader.0.is_empty().then_some(value)
}

/// The whole microseconds in the digits that follow a decimal point.
#[inline]
pub fn fraction_micros(digits: &[u8]) -> i64 {
    let digit = |place| digits.get(place).map_or(0, |digit| i64::from(digit & 0xF));
    (0..FRACTION_DIGITS.into()).fold(0, |micros, place| micros * 10 + digit(place))
}

/// The text that is still to be read.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn moment(&mut self, ty: Temporal) -> Option<Moment> {
        let date = self.date(ty)?;
        let time = match ty.unit {
            Unit::Day => 0,
            Unit::Second => self.clock()?,
            Unit::Microsecond => {
                let time = self.clock()?;
                time + self.fraction(usize::MAX)?
            }
        };
        if ty.kind == Kind::Zoned {
            self.expect(b',')?;
            return Moment::new(date, time, Zone::named(std::mem::take(&mut self.0))?);
        }
        // The date as written must be in range too, whatever the offset.
        ty.with_unit(Unit::Day).checked(date.to_days().into())?;
        Moment::new(date, time - self.offset()?, Zone::GMT)
    }

    #[inline]
    fn date(&mut self, ty: Temporal) -> Option<Date> {
        let year = match ty.width {
            Width::Narrow => self.number(4)?,
            Width::Wide => self.sign() * self.number(6)?,
        };
        let (month, day) = (self.field(b'-')?, self.field(b'-')?);
        Date::new(year as i32, month as u8, day as u8)
    }

    #[inline]
    fn clock(&mut self) -> Option<i64> {
        let clock = [self.field(b'T')?, self.field(b':')?, self.field(b':')?];
        time_of_day(clock.map(|part| part as u8))
    }

    /// The microseconds in an optional fraction of a second with at most `limit` digits.
    #[inline]
    fn fraction(&mut self, limit: usize) -> Option<i64> {
        if self.expect(b'.').is_none() {
            return Some(0);
        }
        self.digits(limit).map(fraction_micros)
    }

    /// `Z` or `+03:00`, in microseconds.
    #[inline]
    fn offset(&mut self) -> Option<i64> {
        if self.expect(b'Z').is_some() {
            return Some(0);
        }
        self.0.first().filter(|sign| b"+-".contains(sign))?;
        let (sign, hours, minutes) = (self.sign(), self.number(2)?, self.field(b':')?);
        Some(sign * (hours * 60 + minutes) * MICROS_PER_MINUTE)
    }

    fn interval(&mut self) -> Option<i128> {
        let sign = self.sign();
        self.expect(b'P').filter(|()| !self.0.is_empty())?;
        let mut micros = self.part(b'W', 7 * MICROS_PER_DAY) + self.part(b'D', MICROS_PER_DAY);
        if self.expect(b'T').is_some() {
            micros += self.part(b'H', MICROS_PER_HOUR) + self.part(b'M', MICROS_PER_MINUTE);
            if let Some(seconds) = self.number(13) {
                micros += i128::from(seconds) * i128::from(MICROS_PER_SECOND);
                micros += i128::from(self.fraction(FRACTION_DIGITS.into())?);
                self.expect(b'S')?;
            }
        }
        Some(i128::from(sign) * micros)
    }

    /// The microseconds in one part of an interval, or zero if another part comes next.
    fn part(&mut self, letter: u8, micros: i64) -> i128 {
        let mut ahead = Reader(self.0);
        let (Some(count), Some(())) = (ahead.number(13), ahead.expect(letter)) else {
            return 0;
        };
        *self = ahead;
        i128::from(count) * i128::from(micros)
    }

    /// A separator and one or two digits.
    #[inline]
    fn field(&mut self, separator: u8) -> Option<i64> {
        self.expect(separator)?;
        self.number(2)
    }

    #[inline]
    fn number(&mut self, limit: usize) -> Option<i64> {
        let digits = self.digits(limit)?.iter();
        Some(digits.fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
    }

    /// From one digit up to `limit` of them.
    #[inline]
    fn digits(&mut self, limit: usize) -> Option<&[u8]> {
        let ahead = self.0.iter().take(limit);
        let count = ahead.take_while(|byte| byte.is_ascii_digit()).count();
        self.0.split_off(..count).filter(|_| count > 0)
    }

    #[inline]
    fn sign(&mut self) -> i64 {
        let sign;
        (sign, self.0) = split_sign(self.0);
        sign.into()
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Option<()> {
        self.0 = self.0.strip_prefix(&[byte])?;
        Some(())
    }
}
