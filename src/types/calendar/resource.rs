//! The type and column form of the DateTime module's resources, TM and TM64.

use super::{Kind, Moment, Temporal, Unit, Width, pack, unpack};
use crate::types::Type;

impl Width {
    /// The resource that holds a [`Moment`] of this width.
    pub fn resource(self) -> Type {
        Type::Resource(self.tag().into())
    }

    fn tag(self) -> &'static str {
        match self {
            Self::Narrow => "DateTime2.TM",
            Self::Wide => "DateTime2.TM64",
        }
    }
}

impl Temporal {
    /// The zoned timestamp type as which a TM or TM64 resource is shown in results.
    pub fn of_resource(ty: &Type) -> Option<Self> {
        let is_it = |width: &Width| matches!(ty, Type::Resource(tag) if **tag == *width.tag());
        let width = [Width::Narrow, Width::Wide].into_iter().find(is_it)?;
        let (kind, unit) = (Kind::Zoned, Unit::Microsecond);
        Some(Self { kind, unit, width })
    }
}

impl Moment {
    /// A resource is packed like a TzTimestamp, but counts local time: it can then hold a time
    /// that a change of offset skips, as YQL's does.
    #[inline]
    pub fn to_resource(self) -> i128 {
        pack(self.local, self.zone)
    }

    #[inline]
    pub fn from_resource(value: i128) -> Self {
        let (local, zone) = unpack(value);
        Self { local, zone }
    }

    /// The column form of the moment as a zoned date or time, without a check of its range.
    #[inline]
    pub fn to_zoned(self, unit: Unit) -> i128 {
        pack(unit.floor(self.utc()), self.zone)
    }
}
