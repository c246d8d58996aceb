//! Numbers the distinct rows of key columns: the hash table behind GROUP BY, IN and sets.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::hash_table::Entry;
use hashbrown::{HashMap, HashTable};

use super::{Bitmap, Bytes, Column, Direction, Layout, NO_ROW, sort_keys};

/// Gives each distinct key an id, counting from zero in order of first appearance.
///
/// NULL equals NULL, NaN equals NaN and -0 equals 0. Each column is numbered by itself and the
/// numbers are then paired up, so columns with few values never touch a hash table twice.
#[derive(Default)]
pub struct KeySet {
    columns: Vec<Ids>,
    pairs: Vec<Ids>,
    /// For one column of small words: a bit for each that is in the set.
    bits: std::sync::OnceLock<Option<Vec<u64>>>,
}

/// The bits for words up to this take 16 MB.
const MOST_BITS: u64 = 1 << 27;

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
    let mut rows = Vec::new();
    for (row, &id) in ids.iter().enumerate() {
        if id as usize == known + rows.len() {
            rows.push(row as u32);
        }
    }
    rows
}

impl KeySet {
    pub fn len(&self) -> usize {
        let last = self.pairs.last().or(self.columns.last());
        last.map_or(0, |ids| ids.count as usize)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id of each row, adding those not seen before. There must be at least one column.
    pub fn insert(&mut self, keys: &[Column]) -> Vec<u32> {
        self.bits.take();
        self.columns.resize_with(keys.len(), Ids::default);
        self.pairs.resize_with(keys.len() - 1, Ids::default);
        let mut ids = self.columns[0].insert(&Keys::of(&keys[0]));
        let rest = self.columns[1..].iter_mut().zip(&mut self.pairs);
        for ((column, pair), key) in rest.zip(&keys[1..]) {
            ids = pair.insert(&Keys::paired(&ids, &column.insert(&Keys::of(key))));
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
            ids = pair.find(&Keys::paired(&ids, &column.find(&Keys::of(key))));
        }
        ids
    }
}

/// One column's keys in a form that compares bit for bit.
struct Keys {
    values: KeyValues,
    validity: Option<Bitmap>,
}

enum KeyValues {
    Words(Vec<u64>),
    Texts(Bytes),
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

    /// The low bytes of both ids come first, so that pairs of small ids make small words.
    fn paired(left: &[u32], right: &[u32]) -> Self {
        let word = |(&a, &b): (&u32, &u32)| {
            let (a, b) = (u64::from(a), u64::from(b));
            (b & 0xff) | (a & 0xff) << 8 | (a >> 8) << 16 | (b >> 8) << 40
        };
        let values = KeyValues::Words(left.iter().zip(right).map(word).collect());
        let validity = None;
        Self { values, validity }
    }

    fn len(&self) -> usize {
        match &self.values {
            KeyValues::Words(words) => words.len(),
            KeyValues::Texts(texts) => texts.len(),
        }
    }
}

/// The ids of one column's values.
#[derive(Default)]
struct Ids {
    count: u32,
    null: Option<u32>,
    /// Indexed by word, for the words below its length; [`NO_ROW`] where there is no id yet.
    dense: Vec<u32>,
    sparse: HashMap<u64, u32, RandomState>,
    /// Keyed by the whole view, for texts that fit in theirs.
    short: HashMap<[u64; 2], u32, RandomState>,
    long: HashTable<LongText>,
    long_bytes: Vec<u8>,
}

struct LongText {
    hash: u64,
    start: usize,
    length: u32,
    id: u32,
}

impl LongText {
    fn is(&self, hash: u64, text: &[u8], bytes: &[u8]) -> bool {
        self.hash == hash && &bytes[self.start..][..self.length as usize] == text
    }
}

/// How many dense slots a key may cost; beyond that, hashing takes less memory.
const SLOTS_PER_KEY: u64 = 16;

impl Ids {
    /// The last 64 bits are unset, and stand for all higher words.
    fn as_bits(&self) -> Option<Vec<u64>> {
        let dense = (0..)
            .zip(&self.dense)
            .filter(|(_, id)| **id != NO_ROW)
            .map(|(word, _)| word);
        let words = dense.chain(self.sparse.keys().copied());
        let highest = self
            .sparse
            .keys()
            .copied()
            .fold(self.dense.len() as u64, u64::max);
        let has_only_words = self.null.is_none() && self.short.is_empty() && self.long.is_empty();
        (has_only_words && highest <= MOST_BITS).then(|| {
            let mut bits = vec![0; (highest / 64 + 2) as usize];
            words.for_each(|word| bits[(word / 64) as usize] |= 1 << (word % 64));
            bits
        })
    }

    fn insert(&mut self, keys: &Keys) -> Vec<u32> {
        match &keys.values {
            KeyValues::Words(words) => {
                self.widen_dense(words);
                self.insert_each(keys, |ids, row| ids.insert_word(words[row]))
            }
            KeyValues::Texts(texts) => {
                self.insert_each(keys, |ids, row| ids.insert_text(texts, row))
            }
        }
    }

    #[inline]
    fn insert_each(&mut self, keys: &Keys, insert: impl Fn(&mut Self, usize) -> u32) -> Vec<u32> {
        let Some(valid) = &keys.validity else {
            return (0..keys.len()).map(|row| insert(self, row)).collect();
        };
        let id = |(row, valid)| match valid {
            true => insert(self, row),
            false => *self.null.get_or_insert_with(|| next(&mut self.count)),
        };
        valid.iter().enumerate().map(id).collect()
    }

    fn widen_dense(&mut self, words: &[u64]) {
        let highest = words.iter().copied().max().unwrap_or(0);
        let affordable = SLOTS_PER_KEY * (u64::from(self.count) + words.len() as u64);
        if highest < self.dense.len() as u64 || highest >= affordable {
            return;
        }
        let slots = (highest + 1).next_power_of_two();
        self.dense.resize(slots as usize, NO_ROW);
        for (word, id) in self.sparse.extract_if(|&word, _| word < slots) {
            self.dense[word as usize] = id;
        }
    }

    #[inline]
    fn insert_word(&mut self, word: u64) -> u32 {
        let id = match self.dense.get_mut(word as usize) {
            Some(id) => id,
            None => self.sparse.entry(word).or_insert(NO_ROW),
        };
        if *id == NO_ROW {
            *id = next(&mut self.count);
        }
        *id
    }

    #[inline]
    fn insert_text(&mut self, texts: &Bytes, row: usize) -> u32 {
        let view = texts.views()[row];
        if view.is_inline() {
            let entry = self.short.entry(bytemuck::cast(view.as_u128()));
            return *entry.or_insert_with(|| next(&mut self.count));
        }
        let text = texts.value(row);
        let hash = self.short.hasher().hash_one(text);
        let same = |known: &LongText| known.is(hash, text, &self.long_bytes);
        match self.long.entry(hash, same, |known| known.hash) {
            Entry::Occupied(known) => known.get().id,
            Entry::Vacant(slot) => {
                let (start, id) = (self.long_bytes.len(), next(&mut self.count));
                self.long_bytes.extend_from_slice(text);
                let length = view.length;
                slot.insert(LongText {
                    hash,
                    start,
                    length,
                    id,
                });
                id
            }
        }
    }

    fn find(&self, keys: &Keys) -> Vec<u32> {
        let mut ids: Vec<u32> = match &keys.values {
            KeyValues::Words(words) => words.iter().map(|&word| self.find_word(word)).collect(),
            KeyValues::Texts(texts) => (0..texts.len())
                .map(|row| self.find_text(texts, row))
                .collect(),
        };
        if let Some(valid) = &keys.validity {
            let null = self.null.unwrap_or(NO_ROW);
            (!valid).true_idx_iter().for_each(|row| ids[row] = null);
        }
        ids
    }

    #[inline]
    fn find_word(&self, word: u64) -> u32 {
        let id = self
            .dense
            .get(word as usize)
            .or_else(|| self.sparse.get(&word));
        id.copied().unwrap_or(NO_ROW)
    }

    #[inline]
    fn find_text(&self, texts: &Bytes, row: usize) -> u32 {
        let view = texts.views()[row];
        if view.is_inline() {
            let key: [u64; 2] = bytemuck::cast(view.as_u128());
            return self.short.get(&key).copied().unwrap_or(NO_ROW);
        }
        let text = texts.value(row);
        let hash = self.short.hasher().hash_one(text);
        let known = self
            .long
            .find(hash, |known| known.is(hash, text, &self.long_bytes));
        known.map_or(NO_ROW, |known| known.id)
    }
}

fn next(count: &mut u32) -> u32 {
    *count += 1;
    *count - 1
}
