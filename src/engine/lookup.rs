//! The rows of a join's held side, found by their keys.

use std::sync::{Arc, OnceLock};

use crate::columns::{Batch, Bitmap, Column, KeySet, NO_ROW, by_group};

/// The most rows that may share a key, at worst and on average. They bound how much a batch grows
/// when it is joined.
const MOST_MATCHES: usize = 64;
const USUAL_MATCHES: usize = 8;

pub struct Lookup {
    pub rows: Batch,
    /// Without the keys that hold a NULL, which match nothing.
    pub keys: Arc<KeySet>,
    /// The id of each row's key, or [`NO_ROW`].
    pub ids: Vec<u32>,
    groups: OnceLock<Groups>,
}

/// The rows of each key.
struct Groups {
    /// In order of key.
    rows: Vec<u32>,
    starts: Vec<u32>,
    largest: usize,
}

/// Pairs of a probing row and a held one.
pub struct Matches {
    pub probing: Probing,
    /// [`NO_ROW`] for a probing row that is kept without a match.
    pub held: Vec<u32>,
}

pub enum Probing {
    All,
    Some(Bitmap),
    Repeated(Vec<u32>),
}

impl Lookup {
    pub fn new(rows: Batch, keys: &[usize]) -> Self {
        let (keys, ids) = number_keys(&rows.pick(keys));
        Self {
            rows,
            keys: keys.into(),
            ids,
            groups: OnceLock::new(),
        }
    }

    fn is_unique(&self) -> bool {
        self.keys.len() == self.rows.rows
    }

    pub fn has_few_matches(&self) -> bool {
        self.is_unique()
            || (self.rows.rows <= USUAL_MATCHES * self.keys.len()
                && self.groups().largest <= MOST_MATCHES)
    }

    fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| {
            let count = self.keys.len();
            let ids: Vec<_> = self.ids.iter().map(|&id| id.min(count as u32)).collect();
            let (rows, sizes) = by_group(&ids, count + 1);
            let starts = sizes.iter().scan(0, |start, &size| {
                Some(std::mem::replace(start, *start + size as u32))
            });
            Groups {
                rows,
                starts: starts.collect(),
                largest: sizes[..count].iter().copied().max().unwrap_or(0),
            }
        })
    }

    pub fn matches(&self, keys: &[Column], keeps_unmatched: bool) -> Matches {
        let mut ids = self.keys.find(keys);
        if self.is_unique() {
            let mut probing = Probing::All;
            if !keeps_unmatched && ids.contains(&NO_ROW) {
                probing = Probing::Some(Bitmap::from_trusted_len_iter(
                    ids.iter().map(|&id| id != NO_ROW),
                ));
                ids.retain(|&id| id != NO_ROW);
            }
            return Matches { probing, held: ids };
        }
        let Groups { rows, starts, .. } = self.groups();
        let (mut probing, mut held) = (Vec::new(), Vec::new());
        for (row, &id) in (0..).zip(&ids) {
            match id as usize {
                _ if id == NO_ROW => held.extend(keeps_unmatched.then_some(NO_ROW)),
                id => held.extend(&rows[starts[id] as usize..starts[id + 1] as usize]),
            }
            probing.resize(held.len(), row);
        }
        let probing = Probing::Repeated(probing);
        Matches { probing, held }
    }
}

impl Probing {
    pub fn of(&self, batch: Batch) -> Batch {
        match self {
            Self::All => batch,
            Self::Some(keep) => batch.filter(keep),
            Self::Repeated(rows) => batch.take(rows),
        }
    }
}

/// The set of the keys without a NULL, and each row's id in it.
pub fn number_keys(keys: &Batch) -> (KeySet, Vec<u32>) {
    let mut set = KeySet::default();
    let validities = keys.columns.iter().filter_map(Column::validity).cloned();
    let Some(valid) = validities
        .reduce(|a, b| &a & &b)
        .filter(|valid| valid.unset_bits() > 0)
    else {
        let ids = set.insert(&keys.columns);
        return (set, ids);
    };
    let mut ids = vec![NO_ROW; keys.rows];
    let known = set.insert(&keys.filter(&valid).columns);
    valid
        .true_idx_iter()
        .zip(known)
        .for_each(|(row, id)| ids[row] = id);
    (set, ids)
}
