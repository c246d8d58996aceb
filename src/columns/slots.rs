//! A hash table that is told which slots will be wanted next.
//!
//! With millions of keys nearly every look-up misses the processor's cache, and a general table
//! waits for each miss in turn. Asking for slots some rows ahead lets the misses overlap.

use super::NO_ROW;

/// How many rows ahead a slot is asked for.
pub const AHEAD: usize = 16;

const FEWEST_SLOTS: usize = 16;

#[derive(Clone, Copy)]
pub struct Slot {
    hash: u32,
    /// [`NO_ROW`] in an empty slot.
    pub id: u32,
    pub key: u64,
}

const EMPTY: Slot = Slot {
    hash: 0,
    id: NO_ROW,
    key: 0,
};

/// Open addressing, at most half full. Its length is a power of two.
pub struct Slots {
    slots: Vec<Slot>,
    filled: usize,
}

impl Default for Slots {
    fn default() -> Self {
        Self {
            slots: vec![EMPTY],
            filled: 0,
        }
    }
}

impl Slots {
    pub fn is_empty(&self) -> bool {
        self.filled == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.id != NO_ROW)
    }

    /// Where the search for a hash starts.
    #[inline]
    pub fn first(&self, hash: u32) -> &Slot {
        &self.slots[hash as usize & (self.slots.len() - 1)]
    }

    #[inline]
    fn place(&self, hash: u32, is_key: impl Fn(u64) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut at = hash as usize & mask;
        loop {
            let slot = &self.slots[at];
            if slot.id == NO_ROW || (slot.hash == hash && is_key(slot.key)) {
                return at;
            }
            at = (at + 1) & mask;
        }
    }

    /// The id, or [`NO_ROW`].
    #[inline]
    pub fn find(&self, hash: u32, is_key: impl Fn(u64) -> bool) -> u32 {
        self.slots[self.place(hash, is_key)].id
    }

    /// Adds a key that is not there.
    #[inline]
    pub fn add(&mut self, hash: u32, key: u64, id: u32) {
        self.filled += 1;
        if 2 * self.filled > self.slots.len() {
            self.grow();
        }
        let at = self.place(hash, |_| false);
        self.slots[at] = Slot { hash, id, key };
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![EMPTY; (2 * self.slots.len()).max(FEWEST_SLOTS)];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot.id != NO_ROW {
                let at = self.place(slot.hash, |_| false);
                self.slots[at] = slot;
            }
        }
    }
}

/// Starts loading a value into the processor's cache.
#[inline]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it changes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
