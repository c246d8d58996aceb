//! Numbers the distinct values of one column, each kind of value in the table that suits it.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashMap;
use polars_arrow::array::View;

use super::slots::{AHEAD, Slots, prefetch};
use super::{Bitmap, Bytes, NO_ROW};

/// How many dense slots a key may cost; beyond that, hashing takes less memory.
const SLOTS_PER_KEY: u64 = 16;
/// The tables of fewer keys than this stay in the processor's cache.
const PREFETCH_FROM: u32 = 1 << 14;
/// A text this short is a word, along with its length.
const WORD_BYTES: u32 = 7;
/// The bits for words up to this take 16 MB.
const MOST_BITS: u64 = 1 << 27;

/// One column's keys in a form that compares bit for bit.
pub struct Keys {
    pub values: KeyValues,
    pub validity: Option<Bitmap>,
}

pub enum KeyValues {
    Words(Vec<u64>),
    Texts(Bytes),
}

#[derive(Default)]
pub struct Ids {
    pub count: u32,
    null: Option<u32>,
    /// Indexed by word, for the words below its length; [`NO_ROW`] where there is no id yet.
    dense: Vec<u32>,
    sparse: Slots,
    /// Keyed by the whole view, for texts that fit in theirs.
    short: HashMap<[u64; 2], u32, RandomState>,
    /// Keyed by where a text's length, and after it its bytes, are in `long_bytes`.
    long: Slots,
    long_bytes: Vec<u8>,
}

impl Ids {
    /// The id of each row, adding those not seen before.
    pub fn insert(&mut self, keys: &Keys) -> Vec<u32> {
        let valid = keys.validity.as_ref();
        match &keys.values {
            KeyValues::Words(words) => self.insert_words(words, valid),
            KeyValues::Texts(texts) if let Some(words) = as_words(texts) => {
                self.insert_words(&words, valid)
            }
            KeyValues::Texts(texts) => {
                let hashes = self.hashes(texts);
                self.insert_each(texts.len(), valid, |ids, row| {
                    ids.prefetch_texts(&hashes, row);
                    ids.insert_text(texts, row, hashes[row])
                })
            }
        }
    }

    /// The id of each row, or [`NO_ROW`].
    pub fn find(&self, keys: &Keys) -> Vec<u32> {
        let mut ids = match &keys.values {
            KeyValues::Words(words) => self.find_words(words),
            KeyValues::Texts(texts) if let Some(words) = as_words(texts) => self.find_words(&words),
            KeyValues::Texts(texts) => {
                let hashes = self.hashes(texts);
                let find = |row| {
                    self.prefetch_texts(&hashes, row);
                    self.find_text(texts, row, hashes[row])
                };
                (0..texts.len()).map(find).collect()
            }
        };
        if let Some(valid) = &keys.validity {
            let null = self.null.unwrap_or(NO_ROW);
            (!valid).true_idx_iter().for_each(|row| ids[row] = null);
        }
        ids
    }

    /// Each word with its id.
    pub fn words(&self) -> impl Iterator<Item = (u64, u32)> {
        let dense = (0..)
            .zip(self.dense.iter().copied())
            .filter(|(_, id)| *id != NO_ROW);
        dense.chain(self.sparse.iter().map(|slot| (slot.key, slot.id)))
    }

    /// A bit for each word, if all are small. The last 64 are unset, and stand for all higher ones.
    pub fn as_bits(&self) -> Option<Vec<u64>> {
        let highest = self
            .sparse
            .iter()
            .map(|slot| slot.key)
            .fold(self.dense.len() as u64, u64::max);
        (self.null.is_none() && highest <= MOST_BITS).then(|| {
            let mut bits = vec![0; (highest / 64 + 2) as usize];
            self.words()
                .for_each(|(word, _)| bits[(word / 64) as usize] |= 1 << (word % 64));
            bits
        })
    }

    #[inline]
    fn insert_each(
        &mut self,
        rows: usize,
        valid: Option<&Bitmap>,
        insert: impl Fn(&mut Self, usize) -> u32,
    ) -> Vec<u32> {
        let Some(valid) = valid.filter(|valid| valid.unset_bits() > 0) else {
            return (0..rows).map(|row| insert(self, row)).collect();
        };
        let id = |(row, valid)| match valid {
            true => insert(self, row),
            false => *self.null.get_or_insert_with(|| next(&mut self.count)),
        };
        valid.iter().enumerate().map(id).collect()
    }

    fn insert_words(&mut self, words: &[u64], valid: Option<&Bitmap>) -> Vec<u32> {
        let highest = words.iter().copied().max().unwrap_or(0);
        self.widen_dense(highest, words.len());
        if highest < self.dense.len() as u64 && valid.is_none() {
            return self.insert_dense(words);
        }
        self.insert_each(words.len(), valid, |ids, row| {
            ids.prefetch_word(words, row);
            ids.insert_word(words[row])
        })
    }

    /// Looks all words up first, in a loop whose cache misses overlap, and then adds the new ones.
    fn insert_dense(&mut self, words: &[u64]) -> Vec<u32> {
        let dense = &mut self.dense[..];
        let mut ids: Vec<_> = words.iter().map(|&word| dense[word as usize]).collect();
        if ids.contains(&NO_ROW) {
            for (id, &word) in ids.iter_mut().zip(words).filter(|(id, _)| **id == NO_ROW) {
                let slot = &mut dense[word as usize];
                if *slot == NO_ROW {
                    *slot = next(&mut self.count);
                }
                *id = *slot;
            }
        }
        ids
    }

    fn find_words(&self, words: &[u64]) -> Vec<u32> {
        if self.sparse.is_empty() {
            let find = |&word: &u64| self.dense.get(word as usize).copied().unwrap_or(NO_ROW);
            return words.iter().map(find).collect();
        }
        let find = |(row, &word)| {
            self.prefetch_word(words, row);
            self.find_word(word)
        };
        words.iter().enumerate().map(find).collect()
    }

    fn widen_dense(&mut self, highest: u64, coming: usize) {
        let affordable = SLOTS_PER_KEY * (u64::from(self.count) + coming as u64);
        if highest < self.dense.len() as u64 || highest >= affordable {
            return;
        }
        self.dense
            .resize((highest + 1).next_power_of_two() as usize, NO_ROW);
        for slot in std::mem::take(&mut self.sparse).iter() {
            self.add_word(slot.key, slot.id);
        }
    }

    #[inline]
    fn hash(&self, value: impl std::hash::Hash) -> u32 {
        (self.short.hasher().hash_one(value) >> 32) as u32
    }

    #[inline]
    fn prefetch_word(&self, words: &[u64], row: usize) {
        if self.count >= PREFETCH_FROM
            && let Some(&word) = words.get(row + AHEAD)
        {
            match self.dense.get(word as usize) {
                Some(id) => prefetch(id),
                None => prefetch(self.sparse.first(self.hash(word))),
            }
        }
    }

    #[inline]
    fn find_word(&self, word: u64) -> u32 {
        match self.dense.get(word as usize) {
            Some(&id) => id,
            None => self.sparse.find(self.hash(word), |key| key == word),
        }
    }

    #[inline]
    fn add_word(&mut self, word: u64, id: u32) {
        match self.dense.get_mut(word as usize) {
            Some(slot) => *slot = id,
            None => self.sparse.add(self.hash(word), word, id),
        }
    }

    #[inline]
    fn insert_word(&mut self, word: u64) -> u32 {
        let mut id = self.find_word(word);
        if id == NO_ROW {
            id = next(&mut self.count);
            self.add_word(word, id);
        }
        id
    }

    /// Of the long texts.
    fn hashes(&self, texts: &Bytes) -> Vec<u32> {
        let hash = |(row, view): (usize, &View)| {
            if view.is_inline() {
                0
            } else {
                self.hash(texts.value(row))
            }
        };
        texts.views().iter().enumerate().map(hash).collect()
    }

    /// A slot is asked for first, and once it has come, the text that it points to.
    #[inline]
    fn prefetch_texts(&self, hashes: &[u32], row: usize) {
        if self.count >= PREFETCH_FROM && !self.long.is_empty() && row + 2 * AHEAD < hashes.len() {
            prefetch(self.long.first(hashes[row + 2 * AHEAD]));
            let start = self.long.first(hashes[row + AHEAD]).key as usize;
            prefetch(&self.long_bytes[start]);
            self.long_bytes.get(start + 40).map(prefetch);
        }
    }

    #[inline]
    fn find_text(&self, texts: &Bytes, row: usize, hash: u32) -> u32 {
        let view = texts.views()[row];
        if view.length <= WORD_BYTES {
            return self.find_word(word_of(view));
        }
        if view.is_inline() {
            let key: [u64; 2] = bytemuck::cast(view.as_u128());
            return self.short.get(&key).copied().unwrap_or(NO_ROW);
        }
        self.long.find(hash, |start| {
            let rest = self.long_bytes[start as usize..].strip_prefix(&view.length.to_le_bytes());
            rest.is_some_and(|rest| rest.starts_with(texts.value(row)))
        })
    }

    #[inline]
    fn insert_text(&mut self, texts: &Bytes, row: usize, hash: u32) -> u32 {
        let (known, view) = (self.find_text(texts, row, hash), texts.views()[row]);
        if known != NO_ROW {
            return known;
        }
        let id = next(&mut self.count);
        if view.length <= WORD_BYTES {
            self.add_word(word_of(view), id);
        } else if view.is_inline() {
            self.short.insert(bytemuck::cast(view.as_u128()), id);
        } else {
            self.long.add(hash, self.long_bytes.len() as u64, id);
            self.long_bytes.extend(view.length.to_le_bytes());
            self.long_bytes.extend_from_slice(texts.value(row));
        }
        id
    }
}

/// A view holds its length, then a short text, then zeros.
#[inline]
fn word_of(view: View) -> u64 {
    ((view.as_u128() >> 32) as u64) << 3 | u64::from(view.length)
}

fn as_words(texts: &Bytes) -> Option<Vec<u64>> {
    let views = texts.views();
    let are_short = views.iter().all(|view| view.length <= WORD_BYTES);
    are_short.then(|| views.iter().copied().map(word_of).collect())
}

fn next(count: &mut u32) -> u32 {
    *count += 1;
    *count - 1
}
