//! The hashes that no crate has in the variant that YQL uses.

use std::num::Wrapping;

use crc::{Algorithm, Crc, Table};
use naive_cityhash::{cityhash64, cityhash128};

static CRC64: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&Algorithm {
    width: 64,
    poly: 0xE543_2797_6592_7881,
    init: u64::MAX,
    refin: false,
    refout: false,
    xorout: 0,
    check: 0,
    residue: 0,
});

/// The multiplier with which CityHash and FarmHash fold two numbers into one.
const FOLD: u64 = 0x9DDF_EA08_EB38_2D69;

pub(super) fn crc64(data: &[u8], init: u64) -> u64 {
    let mut digest = CRC64.digest_with_initial(init);
    digest.update(data);
    digest.finalize()
}

/// MurmurHash2A with the word size and constants of MurmurHash64A.
pub(super) fn murmur_2a_64(data: &[u8], seed: u64) -> u64 {
    const FACTOR: u64 = 0xC6A4_A793_5BD1_E995;
    let (words, tail) = data.as_chunks();
    let words = words.iter().copied().map(u64::from_le_bytes);
    let words = words.chain([little_endian(tail), data.len() as u64]);
    let hash = words.fold(seed, |hash, word| {
        hash.wrapping_mul(FACTOR) ^ stir(word, FACTOR, 47).wrapping_mul(FACTOR)
    });
    stir(hash ^ hash >> 47, FACTOR, 47)
}

/// CityHash 1.0.0, which differs from the crate's 1.0.2 only for up to 32 bytes.
pub(super) fn city_128(data: &[u8]) -> (u64, u64) {
    const K0: u64 = 0xC3A5_C85C_97CB_3127;
    const K1: u64 = 0xB492_B66F_BE98_F273;
    const K3: u64 = 0xC949_D7C7_509E_6557;
    let word = |at: usize| little_endian(&data[at..at + 8]);
    let length = data.len();
    let (low, high, rest) = match length {
        0..8 => (K0, K1, data),
        8..16 => (
            word(0) ^ K0.wrapping_mul(length as u64),
            word(length - 8) ^ K1,
            &[][..],
        ),
        16..=32 => (word(0) ^ K3, word(8), &data[16..]),
        _ => {
            let hash = cityhash128(data);
            return (hash.lo, hash.hi);
        }
    };
    let mixed = high.wrapping_mul(K1).wrapping_add(cityhash64(rest));
    let turned = low.wrapping_add(rest.get(..8).map_or(mixed, little_endian));
    let first = fold_pair(low, mixed, 47).wrapping_mul(FOLD);
    let second = fold_pair(turned.rotate_right(32), high, 47).wrapping_mul(FOLD);
    (
        first ^ second,
        fold_pair(second, first, 47).wrapping_mul(FOLD),
    )
}

/// The crate reads up to four bytes as unsigned, where FarmHash reads them as signed.
pub(super) fn farm_32(data: &[u8]) -> u32 {
    const C1: u32 = 0xCC9E_2D51;
    if data.len() > 4 {
        return farmhash2::fingerprint32(data);
    }
    let (sum, parity) = data.iter().fold((0_u32, 9), |(sum, parity), &byte| {
        let sum = sum
            .wrapping_mul(C1)
            .wrapping_add_signed(byte.cast_signed().into());
        (sum, parity ^ sum)
    });
    let hash = [data.len() as u32, sum].iter().fold(parity, |hash, word| {
        let word = word
            .wrapping_mul(C1)
            .rotate_right(17)
            .wrapping_mul(0x1B87_3593);
        (hash ^ word)
            .rotate_right(19)
            .wrapping_mul(5)
            .wrapping_add(0xE654_6B64)
    });
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
    hash ^ hash >> 16
}

pub(super) fn farm_of_number(number: u64) -> u64 {
    stir(stir(number, FOLD, 44), FOLD, 41).wrapping_mul(FOLD)
}

pub(super) fn farm_of_pair(low: u64, high: u64) -> u64 {
    stir(fold_pair(low, high, 44), FOLD, 41).wrapping_mul(FOLD)
}

pub(super) fn int_hash_64(number: u64) -> u64 {
    let salted = number ^ 0x4CF2_D2BA_AE6D_A887;
    let factors = [1, 0xFF51_AFD7_ED55_8CCD, 0xC4CE_B9FE_1A85_EC53];
    factors
        .into_iter()
        .fold(salted, |hash, factor| stir(hash, factor, 33))
}

pub fn wang(number: u64) -> u64 {
    let mut hash = Wrapping(number);
    hash += !(hash << 32);
    hash ^= hash >> 22;
    hash += !(hash << 13);
    hash ^= hash >> 8;
    hash += hash << 3;
    hash ^= hash >> 15;
    hash += !(hash << 27);
    (hash ^ hash >> 31).0
}

pub(super) fn super_fast(data: &[u8]) -> u32 {
    let pair = |low, high| Wrapping(u32::from(u16::from_le_bytes([low, high])));
    let signed = |byte: u8| Wrapping(i32::from(byte.cast_signed()).cast_unsigned());
    let (words, tail) = data.as_chunks();
    let mut hash = Wrapping(data.len() as u32);
    for &[a, b, c, d] in words {
        hash = avalanche(hash + pair(a, b), 16, pair(c, d) << 11, 11);
    }
    let none = Wrapping(0);
    hash = match *tail {
        [a, b, c] => avalanche(hash + pair(a, b), 16, signed(c) << 18, 11),
        [a, b] => avalanche(hash + pair(a, b), 11, none, 17),
        [a] => avalanche(hash + signed(a), 10, none, 1),
        _ => hash,
    };
    let shifts = [(3, 5), (4, 17), (25, 6)].into_iter();
    shifts
        .fold(hash, |hash, (left, right)| {
            avalanche(hash, left, none, right)
        })
        .0
}

/// One round of SuperFastHash.
fn avalanche(
    hash: Wrapping<u32>,
    left: usize,
    extra: Wrapping<u32>,
    right: usize,
) -> Wrapping<u32> {
    let hash = hash ^ hash << left ^ extra;
    hash + (hash >> right)
}

fn fold_pair(low: u64, high: u64, shift: u32) -> u64 {
    stir(high ^ stir(low ^ high, FOLD, 47), FOLD, shift)
}

/// Multiplies, then mixes the high bits into the low ones.
fn stir(value: u64, factor: u64, shift: u32) -> u64 {
    let product = value.wrapping_mul(factor);
    product ^ product >> shift
}

/// Reads up to eight bytes.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |word, &byte| word << 8 | u64::from(byte))
}
