//! The ISO 8601 text of dates, times and intervals.

use super::{Scanner, write_integer, write_padded};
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
    let text = &mut Scanner(text);
    let value = match ty.kind {
        Kind::Interval => ty.checked(interval(text)?)?.into(),
        Kind::Utc if ty.unit == Unit::Day => ty.checked(date(text, ty)?.to_days().into())?.into(),
        Kind::Utc | Kind::Zoned => moment(text, ty)?.to_value(ty)?,
    };
    text.0.is_empty().then_some(value)
}

fn moment(text: &mut Scanner<'_>, ty: Temporal) -> Option<Moment> {
    let date = date(text, ty)?;
    let time = match ty.unit {
        Unit::Day => 0,
        Unit::Second => clock(text)?,
        Unit::Microsecond => clock(text)? + text.point_and_fraction()?,
    };
    if ty.kind == Kind::Zoned {
        text.any_of(b",")?;
        return Moment::new(date, time, Zone::named(std::mem::take(&mut text.0))?);
    }
    // The date as written must be in range too, whatever the offset.
    ty.with_unit(Unit::Day).checked(date.to_days().into())?;
    Moment::new(date, time - offset(text)?, Zone::GMT)
}

#[inline]
fn date(text: &mut Scanner<'_>, ty: Temporal) -> Option<Date> {
    let year = match ty.width {
        Width::Narrow => text.number(1..=4)?,
        Width::Wide => text.sign().unwrap_or(1) * text.number(1..=6)?,
    };
    Date::new(year as i32, field(text, b'-')?, field(text, b'-')?)
}

#[inline]
fn clock(text: &mut Scanner<'_>) -> Option<i64> {
    time_of_day([field(text, b'T')?, field(text, b':')?, field(text, b':')?])
}

/// `Z` or `+03:00`, in microseconds.
#[inline]
fn offset(text: &mut Scanner<'_>) -> Option<i64> {
    if text.any_of(b"Z").is_some() {
        return Some(0);
    }
    let (sign, hours, minutes) = (text.sign()?, text.number(1..=2)?, field(text, b':')?);
    Some(sign * (hours * 60 + i64::from(minutes)) * MICROS_PER_MINUTE)
}

/// A separator and one or two digits.
#[inline]
fn field(text: &mut Scanner<'_>, separator: u8) -> Option<u8> {
    text.any_of(&[separator])?;
    text.number(1..=2).map(|number| number as u8)
}

fn interval(text: &mut Scanner<'_>) -> Option<i128> {
    let sign = text.sign().unwrap_or(1);
    text.any_of(b"P").filter(|_| !text.0.is_empty())?;
    let mut micros = part(text, b'W', 7 * MICROS_PER_DAY) + part(text, b'D', MICROS_PER_DAY);
    if text.any_of(b"T").is_some() {
        micros += part(text, b'H', MICROS_PER_HOUR) + part(text, b'M', MICROS_PER_MINUTE);
        if let Some(seconds) = text.number(1..=13) {
            // Unlike a timestamp, an interval may have no digits past the microseconds.
            (text.0.len() <= ".000000S".len()).then_some(())?;
            micros += i128::from(seconds) * i128::from(MICROS_PER_SECOND);
            micros += i128::from(text.point_and_fraction()?);
            text.any_of(b"S")?;
        }
    }
    Some(i128::from(sign) * micros)
}

/// The microseconds in one part of an interval, or zero if another part comes next.
fn part(text: &mut Scanner<'_>, letter: u8, micros: i64) -> i128 {
    let count = text.attempt(|text| {
        text.number(1..=13)
            .filter(|_| text.any_of(&[letter]).is_some())
    });
    i128::from(count.unwrap_or(0)) * i128::from(micros)
}
