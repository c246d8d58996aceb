//! One machine word per row that sorts as the row's value does, as far as a word can.

use super::{Column, Direction, Layout, Native, sort_keys};

/// A row with a lower word sorts earlier, in the order of [`sort_keys`].
pub struct OrderWords {
    pub words: Vec<u64>,
    /// Whether equal words mean equal values.
    pub exact: bool,
}

const SIGN: u64 = 1 << 63;

impl OrderWords {
    pub fn of(column: &Column, direction: Direction) -> Self {
        let mut order = Self::ascending(column);
        if let Some(valid) = column.validity() {
            order.exact &= valid.true_idx_iter().all(|row| order.words[row] > 0);
            (!valid)
                .true_idx_iter()
                .for_each(|row| order.words[row] = 0);
        }
        if direction == Direction::Descending {
            order.words.iter_mut().for_each(|word| *word = !*word);
        }
        order
    }

    /// Narrow values stay above zero, which leaves that word to NULL.
    fn ascending(column: &Column) -> Self {
        fn each<T: Native>(column: &Column, word: impl Fn(T) -> u64) -> Vec<u64> {
            column.values().iter().map(|&value| word(value)).collect()
        }
        fn signed(value: impl Into<i64>) -> u64 {
            value.into() as u64 ^ SIGN
        }
        let words = match column.layout() {
            Layout::Bits => column.bits().iter().map(signed).collect(),
            Layout::I8 => each::<i8>(column, signed),
            Layout::I16 => each::<i16>(column, signed),
            Layout::I32 => each::<i32>(column, signed),
            Layout::I64 => each::<i64>(column, signed),
            Layout::U8 => each::<u8>(column, signed),
            Layout::U16 => each::<u16>(column, signed),
            Layout::U32 => each::<u32>(column, signed),
            Layout::U64 => column.values().to_vec(),
            Layout::F32 => each(column, |value: f32| float_word(value.into())),
            Layout::F64 => each(column, float_word),
            Layout::I128 => {
                let clamp = |value: i128| value.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
                let words = each(column, |value| signed(clamp(value)));
                let exact = words.iter().all(|word| (1..u64::MAX).contains(word));
                return Self { words, exact };
            }
            Layout::Bytes => return Self::prefixes(column.bytes().values_iter()),
            Layout::List(_) | Layout::Fields(_) => {
                let keys = sort_keys(column.len(), &[(column, Direction::Ascending)]);
                return Self::prefixes(keys.iter());
            }
        };
        Self { words, exact: true }
    }

    /// Seven bytes of each text, then its length where it is no longer than that.
    fn prefixes<'a>(texts: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut exact = true;
        let word = |text: &[u8]| match text.first_chunk() {
            Some(head) => {
                exact = false;
                u64::from_be_bytes(*head) | 0xff
            }
            None => {
                let bytes = text.iter().zip((8..64).step_by(8).rev());
                let bytes = bytes.map(|(&byte, shift)| u64::from(byte) << shift);
                bytes.sum::<u64>() + text.len() as u64 + 1
            }
        };
        let words = texts.map(word).collect();
        Self { words, exact }
    }
}

/// A word that sorts as the number does.
pub fn float_word(value: f64) -> u64 {
    match (value + 0.0).to_bits() {
        _ if value.is_nan() => u64::MAX,
        bits if bits & SIGN == 0 => bits | SIGN,
        bits => !bits,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::columns::Bytes;

    fn assert_agrees_with_sort_keys(column: &Column) {
        for direction in [Direction::Ascending, Direction::Descending] {
            let OrderWords { words, exact } = OrderWords::of(column, direction);
            let keys = sort_keys(column.len(), &[(column, direction)]).into_array();
            for row in 1..column.len() {
                let order = words[row - 1].cmp(&words[row]);
                if exact || order.is_ne() {
                    assert_eq!(order, keys.value(row - 1).cmp(keys.value(row)));
                }
            }
        }
    }

    proptest! {
        #[test]
        fn words_sort_as_values_do(
            floats: Vec<Option<f64>>,
            wide: Vec<Option<i128>>,
            small in prop::collection::vec(prop::option::of(0..3u64), 0..9),
            texts in prop::collection::vec(prop::option::of("[\\x00a]{0,9}"), 0..9),
        ) {
            assert_agrees_with_sort_keys(&Column::from_options(floats));
            assert_agrees_with_sort_keys(&Column::from_options(wide));
            assert_agrees_with_sort_keys(&Column::from_options(small));
            assert_agrees_with_sort_keys(&Column::from_bytes(Bytes::from_slice(texts)));
        }
    }
}
