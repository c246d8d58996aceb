//! Identifies expressions and plans by a 128-bit hash of what they mean.

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// Equal fingerprints mean equal results, in any process of the same build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fingerprint(u128);

pub type FingerprintMap<V> = hashbrown::HashMap<Fingerprint, V>;

impl Fingerprint {
    pub fn of(value: impl Hash) -> Self {
        let mut bytes = Recorder(Vec::with_capacity(128));
        value.hash(&mut bytes);
        Self(xxhash_rust::xxh3::xxh3_128(&bytes.0))
    }

    /// One that equals no other, in this process or another.
    pub fn unique() -> Self {
        static PROCESS: LazyLock<u64> = LazyLock::new(rand::random);
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(u128::from(*PROCESS) << 64 | u128::from(NEXT.fetch_add(1, Ordering::Relaxed)))
    }

    /// Well-mixed bits, for seeding. Those of a unique fingerprint are not.
    pub fn low_bits(self) -> u64 {
        self.0 as u64
    }
}

impl From<Fingerprint> for u128 {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.0
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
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
