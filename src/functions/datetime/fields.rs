//! The parts of a time that a parser has read, and putting them together.

use crate::types::calendar::{Date, MICROS_PER_MINUTE, Moment, Zone, time_of_day};

/// They start as the first moment of 1970.
pub(super) struct Fields {
    pub date: Date,
    pub clock: [u8; 3],
    pub microsecond: i64,
    /// How far the text's clock is ahead of the zone's.
    pub offset_minutes: i64,
    pub zone: Zone,
}

impl Fields {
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
