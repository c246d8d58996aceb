//! The Digest module: checksums and hashes, each with exactly YQL's value.

mod variants;

pub(super) use variants::wang;

use std::hash::Hasher;

use highway::{HighwayHash, HighwayHasher, Key};
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};
use siphasher::sip::SipHasher24;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::short_bytes::ShortBytes;
use super::{Function, builtins};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the CRC-32 that zlib and gzip use.
    "Digest::Crc32"(data: &[u8]) -> u32 { crc32fast::hash(data) }
    example "Digest::Crc32('123456789')" => "3421780262";

    /// Gives the Castagnoli CRC-32.
    "Digest::Crc32c"(data: &[u8]) -> u32 { crc32c::crc32c(data) }
    example "Digest::Crc32c('123456789')" => "3808858755";

    /// Gives YQL's own CRC-64, continuing from `init` if that is given.
    "Digest::Crc64"(data: &[u8], init: Option<u64>) -> u64 { variants::crc64(data, init.unwrap_or(u64::MAX)) }
    example "Digest::Crc64('c', Digest::Crc64('ab')) == Digest::Crc64('abc')" => "true";

    /// Gives the 32-bit FNV-1 hash, continuing from `init` if that is given.
    "Digest::Fnv32"(data: &[u8], init: Option<u32>) -> u32 {
        let step = |hash: u32, &byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte);
        data.iter().fold(init.unwrap_or(0x811C_9DC5), step)
    }
    example "Digest::Fnv32('foobar')" => "837857890";

    /// Gives the 64-bit FNV-1 hash, continuing from `init` if that is given.
    "Digest::Fnv64"(data: &[u8], init: Option<u64>) -> u64 {
        let step = |hash: u64, &byte| hash.wrapping_mul(0x0100_0000_01B3) ^ u64::from(byte);
        data.iter().fold(init.unwrap_or(0xCBF2_9CE4_8422_2325), step)
    }
    example "Digest::Fnv64('foobar')" => "3750802935296928194";

    /// Gives MurmurHash64A, seeded with `init`.
    "Digest::MurMurHash"(data: &[u8], init: Option<u64>) -> u64 { murmur2::murmur64a(data, init.unwrap_or(0)) }
    example "Digest::MurMurHash('table')" => "17988751098732652738";

    /// Gives the 32-bit MurmurHash2, seeded with `init`.
    "Digest::MurMurHash32"(data: &[u8], init: Option<u32>) -> u32 { murmur2::murmur2(data, init.unwrap_or(0)) }
    example "Digest::MurMurHash32('table')" => "339997536";

    /// Gives YQL's 64-bit form of MurmurHash2A, seeded with `init`.
    "Digest::MurMurHash2A"(data: &[u8], init: Option<u64>) -> u64 { variants::murmur_2a_64(data, init.unwrap_or(0)) }
    example "Digest::MurMurHash2A('table')" => "1909679167289551840";

    /// Gives the 32-bit MurmurHash2A, seeded with `init`.
    "Digest::MurMurHash2A32"(data: &[u8], init: Option<u32>) -> u32 { murmur2::murmur2a(data, init.unwrap_or(0)) }
    example "Digest::MurMurHash2A32('table')" => "4057785965";

    /// Gives the 64-bit CityHash 1.0, seeded with `init` if that is given.
    "Digest::CityHash"(data: &[u8], init: Option<u64>) -> u64 {
        match init {
            Some(seed) => naive_cityhash::cityhash64_with_seed(data, seed),
            None => naive_cityhash::cityhash64(data),
        }
    }
    example "Digest::CityHash('table')" => "11272486706278529184";

    /// Gives the 128-bit CityHash 1.0, as its low and high halves.
    "Digest::CityHash128"(data: &[u8]) -> (u64, u64) { variants::city_128(data) }
    example "Digest::CityHash128('table')" => "(15208863211379056054, 596958775322873851)";

    /// Gives the 32-bit FarmHash fingerprint.
    "Digest::FarmHashFingerprint32"(data: &[u8]) -> u32 { variants::farm_32(data) }
    example "Digest::FarmHashFingerprint32('table')" => "3536344143";

    /// Gives the 64-bit FarmHash fingerprint.
    "Digest::FarmHashFingerprint64"(data: &[u8]) -> u64 { farmhash2::fingerprint64(data) }
    example "Digest::FarmHashFingerprint64('table')" => "11431941712239185917";

    /// Gives the 128-bit FarmHash fingerprint, as its low and high halves.
    "Digest::FarmHashFingerprint128"(data: &[u8]) -> (u64, u64) { halves(cityhash_rs::cityhash_110_128(data).rotate_left(64)) }
    example "Digest::FarmHashFingerprint128('table')" => "(16417927252086081142, 1260644038723543880)";

    /// Gives the FarmHash fingerprint of one number.
    "Digest::FarmHashFingerprint"(number: u64) -> u64 { variants::farm_of_number(number) }
    example "Digest::FarmHashFingerprint(42)" => "17355217915646310598";

    /// Gives the FarmHash fingerprint of two numbers.
    "Digest::FarmHashFingerprint2"(low: u64, high: u64) -> u64 { variants::farm_of_pair(low, high) }
    example "Digest::FarmHashFingerprint2(42, 7)" => "8408272287907717938";

    /// Scrambles a number with Thomas Wang's 64-bit hash.
    "Digest::NumericHash"(number: u64) -> u64 { variants::wang(number) }
    example "Digest::NumericHash(42)" => "13135115513944745397";

    /// Scrambles a number with the last step of MurmurHash3, as ClickHouse's `intHash64` does.
    "Digest::IntHash64"(number: u64) -> u64 { variants::int_hash_64(number) }
    example "Digest::IntHash64(42)" => "11490350930367293593";

    /// Gives Paul Hsieh's SuperFastHash.
    "Digest::SuperFastHash"(data: &[u8]) -> u32 { variants::super_fast(data) }
    example "Digest::SuperFastHash('table')" => "535293545";

    /// Gives the 64-bit XXH3 hash.
    "Digest::XXH3"(data: &[u8]) -> u64 { xxh3_64(data) }
    example "Digest::XXH3('table')" => "8918027309824820424";

    /// Gives the 128-bit XXH3 hash, as its low and high halves.
    "Digest::XXH3_128"(data: &[u8]) -> (u64, u64) { halves(xxh3_128(data)) }
    example "Digest::XXH3_128('table')" => "(14779429463643044635, 1698832267879700048)";

    /// Gives SipHash-2-4 under a key of two numbers.
    "Digest::SipHash"(key0: u64, key1: u64, data: &[u8]) -> u64 {
        let mut hasher = SipHasher24::new_with_keys(key0, key1);
        hasher.write(data);
        hasher.finish()
    }
    example "Digest::SipHash(1, 2, 'table')" => "2700865691595503688";

    /// Gives the 64-bit HighwayHash under a key of four numbers.
    "Digest::HighwayHash"(key0: u64, key1: u64, key2: u64, key3: u64, data: &[u8]) -> u64 {
        HighwayHasher::new(Key([key0, key1, key2, key3])).hash64(data)
    }
    example "Digest::HighwayHash(1, 2, 3, 4, 'table')" => "11428084967571814750";

    /// Gives the MD5 hash as 32 hexadecimal digits.
    "Digest::Md5Hex"(data: &[u8]) -> ShortBytes { ShortBytes::text(format_args!("{:032x}", md5(data))) }
    example "Digest::Md5Hex('abc')" => "900150983cd24fb0d6963f7d28e17f72";

    /// Gives the 16 bytes of the MD5 hash.
    "Digest::Md5Raw"(data: &[u8]) -> ShortBytes { digest::<Md5>(data) }
    example "String::HexEncode(Digest::Md5Raw('abc'))" => "900150983CD24FB0D6963F7D28E17F72";

    /// Folds the MD5 hash into a number.
    "Digest::Md5HalfMix"(data: &[u8]) -> u64 {
        let (low, high) = halves(md5(data));
        (low ^ high).rotate_left(32)
    }
    example "Digest::Md5HalfMix('abc')" => "1455560715536920549";

    /// Gives the 20 bytes of the SHA-1 hash.
    "Digest::Sha1"(data: &[u8]) -> ShortBytes { digest::<Sha1>(data) }
    example "String::HexEncode(SUBSTRING(Digest::Sha1('abc'), 0, 4))" => "A9993E36";

    /// Gives the 28 bytes of the SHA-224 hash.
    "Digest::Sha224"(data: &[u8]) -> ShortBytes { digest::<Sha224>(data) }
    example "String::HexEncode(SUBSTRING(Digest::Sha224('abc'), 0, 4))" => "23097D22";

    /// Gives the 32 bytes of the SHA-256 hash.
    "Digest::Sha256"(data: &[u8]) -> ShortBytes { digest::<Sha256>(data) }
    example "String::HexEncode(SUBSTRING(Digest::Sha256('abc'), 0, 4))" => "BA7816BF";

    /// Gives the 48 bytes of the SHA-384 hash.
    "Digest::Sha384"(data: &[u8]) -> ShortBytes { digest::<Sha384>(data) }
    example "String::HexEncode(SUBSTRING(Digest::Sha384('abc'), 0, 4))" => "CB00753F";

    /// Gives the 64 bytes of the SHA-512 hash.
    "Digest::Sha512"(data: &[u8]) -> ShortBytes { digest::<Sha512>(data) }
    example "String::HexEncode(SUBSTRING(Digest::Sha512('abc'), 0, 4))" => "DDAF35A1";

    /// Gives the 32-byte BLAKE2b hash, under a key of up to 64 bytes if one is given.
    "Digest::Blake2B"(data: &[u8], key: Option<&[u8]>) -> Result<ShortBytes> { blake2b(data, key.unwrap_or_default()) }
    example "String::HexEncode(SUBSTRING(Digest::Blake2B('abc'), 0, 4))" => "BDDD813C";

    /// Gives 32 bytes of Argon2d with one pass over 32 KiB, which is too light to protect
    /// passwords. The salt has at least 8 bytes.
    "Digest::Argon2"(data: &[u8], salt: &[u8]) -> Result<Vec<u8>> { argon2d(data, salt) }
    example "LENGTH(Digest::Argon2('table', 'some salt'))" => "32";
};

fn digest<Algorithm: Digest>(data: &[u8]) -> ShortBytes {
    ShortBytes::new(&Algorithm::digest(data))
}

fn md5(data: &[u8]) -> u128 {
    u128::from_be_bytes(Md5::digest(data).into())
}

fn halves(hash: u128) -> (u64, u64) {
    (hash as u64, (hash >> 64) as u64)
}

fn blake2b(data: &[u8], key: &[u8]) -> Result<ShortBytes> {
    if key.len() > blake2b_simd::KEYBYTES {
        bail!(
            "Digest::Blake2B: a key has at most 64 bytes, not {}",
            key.len()
        );
    }
    let hash = blake2b_simd::Params::new()
        .hash_length(32)
        .key(key)
        .hash(data);
    Ok(ShortBytes::new(hash.as_bytes()))
}

fn argon2d(data: &[u8], salt: &[u8]) -> Result<Vec<u8>> {
    let config = argon2::Config {
        variant: argon2::Variant::Argon2d,
        version: argon2::Version::Version13,
        time_cost: 1,
        mem_cost: 32,
        lanes: 1,
        hash_length: 32,
        ..argon2::Config::default()
    };
    let hash = argon2::hash_raw(data, salt, &config);
    hash.map_err(|error| {
        Diagnostic::invalid(format!(
            "Digest::Argon2: {}",
            error.to_string().to_lowercase()
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ports of these hashes go wrong at such inputs. The values are those of Google's C++ code.
    #[test]
    fn awkward_inputs_give_the_reference_values() {
        assert_eq!(variants::farm_32(&[0xFF; 3]), 1489662986);
        assert_eq!(farmhash2::fingerprint64(&[0xFF; 128]), 6306122336739448839);
        assert_eq!(naive_cityhash::cityhash64(&[0xFF; 40]), 4403893499683622353);
    }
}
