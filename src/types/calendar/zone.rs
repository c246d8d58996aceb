//! Time zones, their ids, and the column form of the Tz types.

use std::sync::LazyLock;

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::Tz;
use hashbrown::HashMap;

use super::{Date, SECONDS_PER_DAY, days_in_month};

/// A zone's id is its line in `zones.txt`. Ids are stored in tables, so that file only grows at
/// its end.
static ZONES: LazyLock<Vec<Tz>> = LazyLock::new(|| {
    let known = |name: &str| name.parse().expect("a test checks the list");
    include_str!("zones.txt").lines().map(known).collect()
});

static IDS: LazyLock<HashMap<&[u8], Zone>> = LazyLock::new(|| {
    let names = ZONES.iter().map(|zone| zone.name().as_bytes());
    names.zip((0..).map(Zone)).collect()
});

/// The years for which chrono-tz lists changes of offset.
const LISTED_FROM_SECONDS: i64 = -100_000 * SECONDS_PER_DAY;
const LAST_LISTED_YEAR: i32 = 2099;
const LISTED_UNTIL_SECONDS: i64 = 47_482 * SECONDS_PER_DAY;

/// A zone of the IANA database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Zone(u16);

impl Zone {
    pub const GMT: Self = Self(0);

    /// Finds a zone by its exact name, such as `Europe/Moscow`.
    pub fn named(name: &[u8]) -> Option<Self> {
        IDS.get(name).copied()
    }

    #[inline]
    pub fn from_id(id: u16) -> Option<Self> {
        (id == 0 || usize::from(id) < ZONES.len()).then_some(Self(id))
    }

    #[inline]
    pub fn id(self) -> u16 {
        self.0
    }

    pub fn name(self) -> &'static str {
        self.rules().name()
    }

    /// How many seconds the zone's clocks are ahead of UTC, at an instant given in seconds.
    #[inline]
    pub fn offset_at(self, utc: i64) -> i32 {
        if self == Self::GMT {
            return 0;
        }
        let instant = DateTime::from_timestamp(within_listed_years(utc), 0).unwrap_or_default();
        let offset = self.rules().offset_from_utc_datetime(&instant.naive_utc());
        offset.fix().local_minus_utc()
    }

    /// The offset at which to read a wall clock, given in seconds. A time that a change of offset
    /// skips or repeats is read at the offset from before the change.
    #[inline]
    pub fn offset_of_local(self, local: i64) -> i32 {
        let actual = |assumed: i32| self.offset_at(local.saturating_sub(assumed.into()));
        let before = actual(SECONDS_PER_DAY as i32);
        let after = actual(before);
        if after != before && actual(after) == after {
            after
        } else {
            before
        }
    }

    fn rules(self) -> Tz {
        ZONES.get(usize::from(self.0)).copied().unwrap_or(Tz::GMT)
    }
}

/// An instant with the same offset. A zone's last rule holds for ever, so a later year behaves
/// like the last listed one that has the same calendar.
fn within_listed_years(utc: i64) -> i64 {
    if utc < LISTED_UNTIL_SECONDS {
        return utc.max(LISTED_FROM_SECONDS);
    }
    let (month, day) = (1, 1);
    let new_year = |year| Date { year, month, day };
    let calendar = |year| (new_year(year).day_of_week(), days_in_month(year, 2));
    let year = Date::from_days((utc / SECONDS_PER_DAY) as i32).year;
    let mut listed = (LAST_LISTED_YEAR - 28..=LAST_LISTED_YEAR).rev();
    let twin = listed.find(|&listed| calendar(listed) == calendar(year));
    let days = |year| i64::from(new_year(year).to_days());
    utc - (days(year) - days(twin.unwrap_or(LAST_LISTED_YEAR))) * SECONDS_PER_DAY
}

/// The column form of a Tz value, from its UTC count and its zone.
#[inline]
pub fn pack(count: i64, zone: Zone) -> i128 {
    i128::from(count) << 16 | i128::from(zone.0)
}

/// The UTC count and the zone of a Tz value.
#[inline]
pub fn unpack(value: i128) -> (i64, Zone) {
    ((value >> 16) as i64, Zone(value as u16))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(year: i32, month: u8, day: u8, minutes: i64) -> i64 {
        i64::from(Date { year, month, day }.to_days()) * SECONDS_PER_DAY + minutes * 60
    }

    #[test]
    fn every_zone_has_one_id() {
        assert_eq!(IDS.len(), ZONES.len());
        for zone in chrono_tz::TZ_VARIANTS {
            let found = Zone::named(zone.name().as_bytes());
            assert_eq!(found.map(Zone::name), Some(zone.name()));
        }
        assert_eq!(Zone::named(b"GMT"), Some(Zone::GMT));
        assert_eq!(Zone::named(b"Europe/Moscow").map(Zone::id), Some(1));
    }

    #[test]
    fn skipped_and_repeated_times_take_the_earlier_offset() {
        let berlin = Zone::named(b"Europe/Berlin").unwrap();
        assert_eq!(berlin.offset_of_local(seconds(2021, 3, 28, 150)), 3600);
        assert_eq!(berlin.offset_of_local(seconds(2021, 3, 28, 180)), 7200);
        assert_eq!(berlin.offset_of_local(seconds(2021, 10, 31, 150)), 7200);
        assert_eq!(berlin.offset_of_local(seconds(2021, 10, 31, 180)), 3600);
    }

    #[test]
    fn summer_time_goes_on_for_ever() {
        assert_eq!(LISTED_UNTIL_SECONDS, seconds(LAST_LISTED_YEAR + 1, 1, 1, 0));
        let berlin = Zone::named(b"Europe/Berlin").unwrap();
        for year in [2099, 2100, 2104, 100_000] {
            assert_eq!(berlin.offset_at(seconds(year, 7, 1, 0)), 7200);
            assert_eq!(berlin.offset_at(seconds(year, 12, 1, 0)), 3600);
        }
    }
}
