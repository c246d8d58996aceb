//! Compares sixteen bytes at once. Bit `i` of a result stands for byte `i`.

/// Sixteen bytes of text.
#[derive(Clone, Copy)]
pub struct Lanes(arch::Register);

impl Lanes {
    pub const WIDTH: usize = 16;

    #[inline(always)]
    pub fn load(bytes: &[u8; Self::WIDTH]) -> Self {
        Self(bytemuck::cast(*bytes))
    }

    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> u16 {
        arch::equal_to(self.0, byte)
    }

    #[inline(always)]
    pub fn at_most(self, byte: u8) -> u16 {
        arch::at_most(self.0, byte)
    }

    #[inline(always)]
    pub fn not_ascii(self) -> u16 {
        !self.at_most(0x7f)
    }

    /// What `test` picks among the first bytes of a text. A short one is loaded as its two ends.
    #[inline(always)]
    pub fn among_first(text: &[u8], test: impl Fn(Self) -> u16) -> u16 {
        #[inline(always)]
        fn by_ends<const N: usize>(text: &[u8], test: &impl Fn(Lanes) -> u16) -> Option<u16> {
            let ends: [&[u8; N]; 2] = [text.first_chunk()?, text.last_chunk()?];
            let picked = test(Lanes::load(&std::array::from_fn(|at| {
                ends[at / N % 2][at % N]
            })));
            let [first, last] = [picked, picked >> N].map(|bits| bits & ((1 << N) - 1));
            Some(first | last << (text.len() - N))
        }
        match text.first_chunk() {
            Some(head) => test(Self::load(head)),
            None => by_ends::<8>(text, &test)
                .or_else(|| by_ends::<4>(text, &test))
                .or_else(|| by_ends::<2>(text, &test))
                .or_else(|| by_ends::<1>(text, &test))
                .unwrap_or(0),
        }
    }

    /// Whether `test` picks any byte of a text.
    #[inline(always)]
    pub fn any(text: &[u8], test: impl Fn(Self) -> u16) -> bool {
        let Some(last) = text.last_chunk() else {
            return Self::among_first(text, test) != 0;
        };
        let whole = text.as_chunks().0.iter();
        whole.fold(test(Self::load(last)), |found, next| {
            found | test(Self::load(next))
        }) != 0
    }
}

/// SSE2 is part of x86-64 itself, so every such processor has it.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod arch {
    pub use std::arch::x86_64::__m128i as Register;
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_min_epu8, _mm_movemask_epi8, _mm_set1_epi8};

    #[inline(always)]
    pub fn equal_to(lanes: Register, byte: u8) -> u16 {
        // SAFETY: these need only SSE2, which this module is compiled for.
        unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(lanes, _mm_set1_epi8(byte as i8))) as u16 }
    }

    #[inline(always)]
    pub fn at_most(lanes: Register, byte: u8) -> u16 {
        // SAFETY: these need only SSE2, which this module is compiled for.
        unsafe {
            let capped = _mm_min_epu8(lanes, _mm_set1_epi8(byte as i8));
            _mm_movemask_epi8(_mm_cmpeq_epi8(lanes, capped)) as u16
        }
    }
}

/// Plain loops, which the compiler turns into whatever vector instructions the target has.
#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
mod arch {
    pub type Register = [u8; 16];

    #[inline(always)]
    pub fn equal_to(lanes: Register, byte: u8) -> u16 {
        gather(lanes.map(|lane| u8::from(lane == byte)))
    }

    #[inline(always)]
    pub fn at_most(lanes: Register, byte: u8) -> u16 {
        gather(lanes.map(|lane| u8::from(lane <= byte)))
    }

    /// The multiplication moves the low bit of each of eight bytes into the top byte.
    #[inline(always)]
    fn gather(flags: [u8; 16]) -> u16 {
        let flags = u128::from_le_bytes(flags);
        let pack = |half: u64| (half.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u16;
        pack(flags as u64) | pack((flags >> 64) as u64) << 8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_every_place_of_every_length() {
        for length in 0..40 {
            assert!(!Lanes::any(&vec![b'a'; length], Lanes::not_ascii));
            for place in 0..length {
                let mut text = vec![b'a'; length];
                text[place] = 0x80;
                assert!(Lanes::any(&text, Lanes::not_ascii), "{place} of {length}");
                assert_eq!(
                    Lanes::among_first(&text, Lanes::not_ascii),
                    (1_u64 << place) as u16
                );
            }
        }
    }
}
