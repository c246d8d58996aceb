//! Identifies expressions and plans by a 128-bit hash of what they mean.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

/// Equal fingerprints mean equal results, within one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fingerprint(u128);

pub type FingerprintMap<V> = hashbrown::HashMap<Fingerprint, V>;

impl Fingerprint {
    pub fn of(value: impl Hash) -> Self {
        let mut bytes = Recorder(Vec::with_capacity(128));
        value.hash(&mut bytes);
        Self(xxhash_rust::xxh3::xxh3_128(&bytes.0))
    }

    /// One that equals no other.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed).into())
    }

    /// Well-mixed bits, for seeding. Those of a unique fingerprint are not.
    pub fn low_bits(self) -> u64 {
        self.0 as u64
    }
}

struct Recorder(Vec<u8>);

impl Hasher for Recorder {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}
