//! Writes times as text, by a pattern.

use super::pattern::{Pattern, Piece, compile};
use super::resource::with_time;
use super::{MONTHS, name_of, setting};
use crate::Result;
use crate::columns::{BytesBuilder, Column};
use crate::functions::rows::push_bytes;
use crate::functions::{Call, Function, Term, builtins, term};
use crate::types::calendar::{Moment, Unit};
use crate::types::text::{write_integer, write_padded};
use crate::types::{Type, Value};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Makes a function that writes a time by a pattern: `%Y` year, `%m` month, `%b` and `%B` its
    /// short and full name, `%d` day, `%H` hour, `%M` minute, `%S` second with any fraction, `%z`
    /// offset, `%Z` zone and `%%` a percent sign.
    "DateTime::Format" = term("pattern, AlwaysWriteFractionalSeconds?, WriteOffsetWithColon?", format);
    example "DateTime::Format('%d %b %Y, %H:%M:%S')(Timestamp('2024-05-06T07:08:09.25Z'))" => "06 May 2024, 07:08:09.25";
    example "DateTime::Format('%S%z', true, true AS WriteOffsetWithColon)(TzDate('2024-05-06,America/Lima'))" => "00.000000-05:00";
};

#[derive(Clone, Copy)]
struct Style {
    always_write_fraction: bool,
    offset_with_colon: bool,
}

fn format(call: &mut Call<'_>) -> Result<Term> {
    let pattern = Pattern::of(call, compile)?;
    let mut flag = |index, name| -> Result<bool> {
        let value = setting(call, index, name, Type::Bool)?;
        Ok(call.constant(&value)? == Value::Bool(true))
    };
    let style = Style {
        always_write_fraction: flag(1, "AlwaysWriteFractionalSeconds")?,
        offset_with_colon: flag(2, "WriteOffsetWithColon")?,
    };
    Ok(call.function("time", move |call| {
        with_time(call, |call, time| {
            let run = move |pieces: &[Piece], times: &Column| style.write_all(pieces, times);
            Ok(pattern.apply(call, time.split(), Type::String, run))
        })
    }))
}

impl Style {
    fn write_all(self, pieces: &[Piece], times: &Column) -> Result<Column> {
        let (mut texts, mut text) = (BytesBuilder::with_capacity(times.len()), Vec::new());
        for &value in times.values::<i128>() {
            text.clear();
            self.write(pieces, Moment::from_resource(value), &mut text);
            push_bytes(&mut texts, &text)?;
        }
        Ok(Column::from_bytes(texts.freeze()))
    }

    fn write(self, pieces: &[Piece], moment: Moment, out: &mut Vec<u8>) {
        let (date, clock) = (moment.date(), moment.clock());
        for &piece in pieces {
            match piece {
                Piece::Literal(byte) => out.push(byte),
                Piece::Year => write_integer(date.year.into(), out),
                Piece::Month => write_padded::<2>(date.month.into(), out),
                Piece::ShortMonthName => out.extend_from_slice(&name_of(date.month, &MONTHS)[..3]),
                Piece::MonthName => out.extend_from_slice(name_of(date.month, &MONTHS)),
                Piece::Day => write_padded::<2>(date.day.into(), out),
                Piece::Clock(part) => write_padded::<2>(clock[part].into(), out),
                Piece::Second => {
                    write_padded::<2>(clock[2].into(), out);
                    self.write_fraction(moment.microsecond(), out);
                }
                Piece::Offset => self.write_offset(moment, out),
                Piece::ZoneName => out.extend_from_slice(moment.zone.name().as_bytes()),
            }
        }
    }

    fn write_fraction(self, micros: u32, out: &mut Vec<u8>) {
        if micros != 0 || self.always_write_fraction {
            out.push(b'.');
            write_padded::<6>(micros, out);
            while !self.always_write_fraction && out.pop_if(|digit| *digit == b'0').is_some() {}
        }
    }

    fn write_offset(self, moment: Moment, out: &mut Vec<u8>) {
        let minutes = moment.zone.offset_at(Unit::Second.floor(moment.utc())) / 60;
        out.push(if minutes < 0 { b'-' } else { b'+' });
        write_padded::<2>(minutes.unsigned_abs() / 60, out);
        if self.offset_with_colon {
            out.push(b':');
        }
        write_padded::<2>(minutes.unsigned_abs() % 60, out);
    }
}
