//! What a footer's statistics tell about values without decoding them.

use polars_arrow::datatypes::ArrowDataType as Arrow;
use polars_parquet::parquet::metadata::ColumnChunkMetadata;
use polars_parquet::parquet::statistics::Statistics;

use super::footer::Footer;
use crate::formats::columnar::{self, Clock, decoding};
use crate::types::calendar::Temporal;
use crate::types::{Type, Value, decimal};

impl Footer {
    /// The least and the greatest that a field's values in a row group can be, as values of `ty`.
    pub fn bounds(&self, (group, field): (usize, usize), ty: &Type) -> Option<(Value, Value)> {
        let ([chunk], ty) = (self.chunks(group, field), ty.required()) else {
            return None;
        };
        let dtype = &self.fields[field].dtype;
        if dtype.is_nested() {
            return None;
        }
        if let (Type::String | Type::Utf8, Arrow::BinaryView) = (ty, dtype) {
            let Statistics::Binary(texts) = self.statistics(chunk)? else {
                return None;
            };
            let (low, high) = (texts.min_value?, texts.max_value?);
            return (low <= high).then_some((Value::Bytes(low), Value::Bytes(high)));
        }
        let (low, high) = self.integer_bounds(chunk)?;
        let (low, high) = (i128::from(low), i128::from(high));
        let (low, high) = match (ty, Temporal::of(ty)) {
            (_, Some(temporal)) => {
                let nanos = i128::from(Clock::of(dtype)?.nanos);
                let unit = i128::from(temporal.unit.micros()) * 1000;
                (
                    (low * nanos).div_euclid(unit),
                    -(-high * nanos).div_euclid(unit),
                )
            }
            (Type::Decimal { precision, .. }, _)
                if high.max(-low) < decimal::power_of_ten(*precision) =>
            {
                (low, high)
            }
            // Writers have disagreed about the order of unsigned numbers with the top bit set.
            _ if ty.is_signed() || (ty.is_unsigned() && low >= 0) => (low, high),
            _ => return None,
        };
        Some((Value::Int(low), Value::Int(high)))
    }

    /// Whether all times in a row group's field fit the narrow types, if the statistics tell.
    pub fn is_narrow(&self, (group, field): (usize, usize)) -> Option<bool> {
        let leaves = columnar::leaves(&self.fields[field].dtype);
        for (leaf, chunk) in leaves.into_iter().zip(self.chunks(group, field)) {
            let Some(clock) = Clock::of(leaf) else {
                continue;
            };
            let (low, high) = self.integer_bounds(chunk)?;
            if !clock.is_narrow(low) || !clock.is_narrow(high) {
                return Some(false);
            }
        }
        Some(true)
    }

    /// Whether a chunk of strings is known to have no NULL.
    pub fn is_without_nulls(&self, chunk: &ColumnChunkMetadata) -> bool {
        chunk.descriptor().descriptor.max_def_level == 0
            || matches!(self.statistics(chunk), Some(Statistics::Binary(texts)) if texts.null_count == Some(0))
    }

    fn integer_bounds(&self, chunk: &ColumnChunkMetadata) -> Option<(i64, i64)> {
        let (low, high) = match self.statistics(chunk)? {
            Statistics::Int32(numbers) => (numbers.min_value?.into(), numbers.max_value?.into()),
            Statistics::Int64(numbers) => (numbers.min_value?, numbers.max_value?),
            _ => return None,
        };
        (low <= high).then_some((low, high))
    }

    fn statistics(&self, chunk: &ColumnChunkMetadata) -> Option<Statistics> {
        decoding(|| chunk.statistics(&self.metadata.footer_buf).transpose()).ok()?
    }
}
