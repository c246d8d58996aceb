//! Numbers the distinct rows of key columns: the hash table behind GROUP BY, IN and sets.

use std::hash::BuildHasher;

use super::ids::{Ids, KeyValues, Keys};
use super::{Bitmap, Column, Direction, Layout, NO_ROW, sort_keys};

/// Gives each distinct key an id, counting from zero in order of first appearance.
///
/// NULL equals NULL, NaN equals NaN and -0 equals 0. Each column is numbered by itself and the
/// numbers are then paired up, so columns with few values never touch a hash table twice.
#[derive(Default)]
pub struct KeySet {
    columns: Vec<Ids>,
    pairs: Vec<PairIds>,
    /// For one column of small words: a bit for each that is in the set.
    bits: std::sync::OnceLock<Option<Vec<u64>>>,
}

/// A hash of each row, the same for rows that a [`KeySet`] takes for equal.
pub fn key_hashes(keys: &[Column], seed: u64) -> Vec<u64> {
    let state = foldhash::quality::FixedState::with_seed(seed);
    let mut hashes = vec![0; keys[0].len()];
    for key in keys {
        let values = Keys::of(key).values;
        for (row, hash) in hashes
            .iter_mut()
            .enumerate()
            .filter(|(row, _)| key.is_valid(*row))
        {
            *hash = match &values {
                KeyValues::Words(words) => state.hash_one((*hash, words[row])),
                KeyValues::Texts(texts) => state.hash_one((*hash, texts.value(row))),
            };
        }
    }
    hashes
}

/// The rows that brought new ids, given how many ids there were before.
pub fn first_rows(ids: &[u32], known: usize) -> Vec<u32> {
    // Every row is written, and then kept or not: a branch here would often be mispredicted.
    let (mut rows, mut found) = (vec![0; ids.len()], 0);
    for (row, &id) in (0..).zip(ids) {
        rows[found] = row;
        found += usize::from(id as usize == known + found);
    }
    rows.truncate(found);
    rows
}

impl KeySet {
    pub fn len(&self) -> usize {
        let last = self
            .pairs
            .last()
            .map(|pair| &pair.ids)
            .or(self.columns.last());
        last.map_or(0, |ids| ids.count as usize)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id of each row, adding those not seen before. There must be at least one column.
    pub fn insert(&mut self, keys: &[Column]) -> Vec<u32> {
        self.bits.take();
        self.columns.resize_with(keys.len(), Ids::default);
        self.pairs.resize_with(keys.len() - 1, PairIds::default);
        let mut ids = self.columns[0].insert(&Keys::of(&keys[0]));
        let mut count = self.columns[0].count;
        let rest = self.columns[1..].iter_mut().zip(&mut self.pairs);
        for ((column, pair), key) in rest.zip(&keys[1..]) {
            let own = column.insert(&Keys::of(key));
            ids = pair.insert([&ids, &own], [count, column.count]);
            count = pair.ids.count;
        }
        ids
    }

    /// The rows that were inserted. It is fastest once nothing more is.
    pub fn contains(&self, keys: &[Column]) -> Bitmap {
        let bits = self.bits.get_or_init(|| match &self.columns[..] {
            [only] => only.as_bits(),
            _ => None,
        });
        let (
            Some(bits),
            Keys {
                values: KeyValues::Words(words),
                validity,
            },
        ) = (bits, Keys::of(&keys[0]))
        else {
            return Bitmap::from_trusted_len_iter(self.find(keys).iter().map(|&id| id != NO_ROW));
        };
        let last = bits.len() - 1;
        let bit = |word: u64| bits[((word >> 6) as usize).min(last)] >> (word & 63) & 1;
        let byte = |words: &[u64]| {
            (0..)
                .zip(words)
                .fold(0, |byte, (at, &word)| byte | (bit(word) as u8) << at)
        };
        let (whole, rest) = words.as_chunks::<8>();
        let bytes = whole.iter().map(|words| byte(words)).chain([byte(rest)]);
        let found = Bitmap::from_u8_vec(bytes.collect(), words.len());
        validity.map_or(found.clone(), |valid| &found & &valid)
    }

    /// The id of each row, or [`NO_ROW`] for one that was never inserted.
    pub fn find(&self, keys: &[Column]) -> Vec<u32> {
        let Some(first) = self.columns.first() else {
            return vec![NO_ROW; keys[0].len()];
        };
        let mut ids = first.find(&Keys::of(&keys[0]));
        for ((column, pair), key) in self.columns[1..].iter().zip(&self.pairs).zip(&keys[1..]) {
            ids = pair
                .ids
                .find(&pair.packing.words([&ids, &column.find(&Keys::of(key))]));
        }
        ids
    }
}

impl Keys {
    fn of(column: &Column) -> Self {
        fn words<T: super::Native>(column: &Column, word: impl Fn(T) -> u64) -> KeyValues {
            KeyValues::Words(column.values().iter().map(|&value| word(value)).collect())
        }
        let float = |value: f64| {
            if value.is_nan() {
                1 << 63
            } else {
                (value + 0.0).to_bits()
            }
        };
        let values = match column.layout() {
            Layout::Bits => KeyValues::Words(column.bits().iter().map(u64::from).collect()),
            Layout::I8 => words(column, |value: i8| value as u8 as u64),
            Layout::I16 => words(column, |value: i16| value as u16 as u64),
            Layout::I32 => words(column, |value: i32| value as u32 as u64),
            Layout::I64 => words(column, |value: i64| value as u64),
            Layout::U8 => words::<u8>(column, u64::from),
            Layout::U16 => words::<u16>(column, u64::from),
            Layout::U32 => words::<u32>(column, u64::from),
            Layout::U64 => words::<u64>(column, u64::from),
            Layout::F32 => words(column, |value: f32| float(value.into())),
            Layout::F64 => words(column, float),
            Layout::Bytes => KeyValues::Texts(column.bytes().clone()),
            Layout::I128 | Layout::List(_) | Layout::Fields(_) => KeyValues::Texts(
                sort_keys(column.len(), &[(column, Direction::Ascending)]).into_binview(),
            ),
        };
        let validity = column.validity().cloned();
        Self { values, validity }
    }
}

/// The ids of pairs of ids.
#[derive(Default)]
struct PairIds {
    packing: Packing,
    ids: Ids,
}

/// The side with fewer values takes the low bits of a word, so that words stay small.
#[derive(Clone, Copy, Default)]
struct Packing {
    low_side: usize,
    low_bits: u32,
}

/// Beyond this many bits the words are too sparse to be worth packing again and again.
const MOST_PACKED_BITS: u32 = 10;

impl Packing {
    fn words(self, ids: [&[u32]; 2]) -> Keys {
        // An id that was not found is too large for the low bits, or makes the word too large.
        let word = |(&low, &high): (&u32, &u32)| match u64::from(low) >> self.low_bits {
            0 => u64::from(high) << self.low_bits | u64::from(low),
            _ => u64::MAX,
        };
        let words = ids[self.low_side]
            .iter()
            .zip(ids[1 - self.low_side])
            .map(word);
        Keys {
            values: KeyValues::Words(words.collect()),
            validity: None,
        }
    }
}

impl PairIds {
    fn insert(&mut self, ids: [&[u32]; 2], counts: [u32; 2]) -> Vec<u32> {
        if u64::from(counts[self.packing.low_side]) > 1 << self.packing.low_bits {
            self.repack(counts);
        }
        self.ids.insert(&self.packing.words(ids))
    }

    fn repack(&mut self, counts: [u32; 2]) {
        let Packing { low_side, low_bits } = self.packing;
        let mut known = [(); 2].map(|()| vec![0; self.ids.count as usize]);
        for (word, id) in std::mem::take(&mut self.ids).words() {
            known[low_side][id as usize] = (word & ((1 << low_bits) - 1)) as u32;
            known[1 - low_side][id as usize] = (word >> low_bits) as u32;
        }
        let low_side = usize::from(counts[1] < counts[0]);
        let low_bits = match u64::from(counts[low_side]).next_power_of_two().ilog2() {
            bits @ ..=MOST_PACKED_BITS => bits,
            _ => u32::BITS,
        };
        self.packing = Packing { low_side, low_bits };
        self.ids.insert(&self.packing.words([&known[0], &known[1]]));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::types::{Type, Value};

    fn columns(rows: &[(Option<u64>, String)]) -> [Column; 2] {
        let texts: Vec<_> = rows.iter().map(|row| Value::from(&*row.1)).collect();
        [
            Column::from_options(rows.iter().map(|row| row.0)),
            Column::from_values(&Type::String, &texts),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn ids_count_first_appearances(
            batches in prop::collection::vec(prop::collection::vec(
                (prop::option::of(prop_oneof![0..9u64, 0..3000u64, any::<u64>()]), "[a\0]{0,2}|(long and longer|middling)?[ab]{0,3}"),
                0..200,
            ), 1..8),
        ) {
            let (mut set, mut expected) = (KeySet::default(), indexmap::IndexSet::new());
            for batch in &batches {
                let known = batch.iter().map(|row| expected.get_index_of(row).map_or(NO_ROW, |id| id as u32));
                prop_assert_eq!(set.find(&columns(batch)), known.collect::<Vec<_>>());
                let ids = batch.iter().map(|row| expected.insert_full(row.clone()).0 as u32);
                prop_assert_eq!(set.insert(&columns(batch)), ids.collect::<Vec<_>>());
            }
        }
    }
}
