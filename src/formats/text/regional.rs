//! Reads numbers and dates as people and spreadsheets spell them: `1.234,5`, `31 Jan 2026 9:05`.

use arrayvec::ArrayVec;

use super::scalars;
use crate::formats::DateOrder;
use crate::types::calendar::{Date, MICROS_PER_DAY, MICROS_PER_SECOND, MONTHS, time_of_day};
use crate::types::text::Scanner;

/// What may part thousands, unless it is the decimal mark.
const GROUP_MARKS: [&str; 6] = [",", ".", " ", "\u{a0}", "\u{202f}", "'"];

/// A number whose fraction follows `point`, without marks of thousands and with a decimal point.
pub fn plain_number(text: &[u8], point: u8) -> Option<ArrayVec<u8, 64>> {
    let mut text = Scanner(text);
    let mut plain = ArrayVec::from_iter(text.any_of(b"-"));
    let lead = text.take_while(u8::is_ascii_digit);
    plain.try_extend_from_slice(lead).ok()?;
    let mut marks = GROUP_MARKS.iter().map(|mark| mark.as_bytes());
    let mark = marks.find(|mark| *mark != [point] && text.0.starts_with(mark));
    while mark.and_then(|mark| text.word(mark)).is_some() {
        let group = text.take_while(u8::is_ascii_digit);
        let is_grouped = group.len() == 3 && matches!(lead, [b'1'..=b'9', ..]) && lead.len() <= 3;
        plain
            .try_extend_from_slice(is_grouped.then_some(group)?)
            .ok()?;
    }
    if text.any_of(&[point]).is_some() {
        plain.try_push(b'.').ok()?;
    }
    plain.try_extend_from_slice(text.0).ok()?;
    (!text.0.contains(&b'.')).then_some(plain)
}

pub fn number(text: &[u8], point: u8) -> Option<f64> {
    scalars::double::<b'.'>(&plain_number(text, point)?)
}

/// Whether a number is whole if what is not `point` parts its thousands, as in `1,234`.
pub fn is_whole(text: &[u8], point: u8) -> bool {
    let is_integer = |plain: &[u8]| scalars::signed(plain).is_some();
    plain_number(text, point).is_some_and(|plain| is_integer(&plain))
}

/// Whether a text is an integer, or a code such as `12E3` that no program prints for a number.
pub fn may_be_code(text: &[u8]) -> bool {
    let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
        Some(at) => {
            is_digits(&text[..at]) && is_digits(&text[at + 1..]) && (at > 1 || text[at] == b'E')
        }
        None => scalars::signed(text).is_some(),
    }
}

/// Reads a date with a year of four digits, as days since 1970.
pub fn date(text: &[u8], order: DateOrder) -> Option<i32> {
    let mut text = Scanner(text);
    take_date(&mut text, order).filter(|_| text.0.is_empty())
}

/// Reads such a date with any time and offset, as microseconds since 1970 in UTC.
pub fn timestamp(text: &[u8], order: DateOrder) -> Option<i64> {
    let mut text = Scanner(text);
    let midnight = i64::from(take_date(&mut text, order)?) * MICROS_PER_DAY;
    if text.0.is_empty() {
        return Some(midnight);
    }
    text.any_of(b",");
    // Web servers' logs have a colon here.
    text.any_of(b" T:")?;
    let mut hour = text.number(1..=2)? as u8;
    text.any_of(b":")?;
    let minute = text.two_digits()?;
    let (second, micros) = match text.any_of(b":") {
        Some(_) => {
            let second = text.two_digits()?;
            let micros;
            (micros, text.0) = scalars::fraction(text.0)?;
            (second, micros)
        }
        None => (0, 0),
    };
    if let Some(half) = text.name(&[" AM", " PM", "AM", "PM"]) {
        hour = (1..=12).contains(&hour).then_some(hour % 12)? + 12 * ((half - 1) % 2);
    }
    let offset = scalars::zone_offset(text.0)? * 60 * MICROS_PER_SECOND;
    Some(midnight + time_of_day([hour, minute, second])? + micros - offset)
}

fn take_date(text: &mut Scanner, order: DateOrder) -> Option<i32> {
    let month_name = |text: &mut Scanner| text.name(&MONTHS).or_else(|| text.short_name(MONTHS));
    let small = |text: &mut Scanner| text.number(1..=2).map(|number| number as u8);
    let year = |text: &mut Scanner| text.number(4..=4).map(|year| year as i32);
    let date = if let Some(year) = year(text) {
        let mark = text.any_of(b"-/.")?;
        let (month, _) = (small(text)?, text.any_of(&[mark])?);
        Date::new(year, month, small(text)?)
    } else if let Some(month) = month_name(text) {
        let (_, day, _) = (text.any_of(b" ")?, small(text)?, text.any_of(b","));
        text.any_of(b" ")?;
        Date::new(year(text)?, month, day)
    } else {
        let (first, mark) = (small(text)?, text.any_of(b"-/. ")?);
        let (month, day) = match (month_name(text), mark, order) {
            (Some(month), ..) => (month, first),
            // Nobody who writes dots puts the month first.
            (None, b' ', _) | (None, b'.', DateOrder::MonthFirst) => return None,
            (None, _, DateOrder::DayFirst) => (small(text)?, first),
            (None, _, DateOrder::MonthFirst) => (first, small(text)?),
        };
        text.any_of(&[mark])?;
        Date::new(year(text)?, month, day)
    };
    date.map(Date::to_days)
}
