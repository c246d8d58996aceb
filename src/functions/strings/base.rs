//! Base64, Base32 and hexadecimal, as lenient with malformed input as YQL's decoders are.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::shapes::Buffer;

const DIGITS_32: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

pub fn encode64(text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    out.resize(text.len().div_ceil(3) * 4, 0);
    STANDARD
        .encode_slice(text, &mut out)
        .expect("there are four places for three bytes");
    out
}

pub fn encode64_for_urls(text: &[u8]) -> Buffer {
    let mut out = encode64(text);
    for digit in out.iter_mut() {
        *digit = match *digit {
            b'+' => b'-',
            b'/' => b'_',
            b'=' => b',',
            other => other,
        };
    }
    out
}

/// YQL reads a wrong digit as zero in a text of one group, and stops at it in a longer one.
pub fn decode64(text: &[u8]) -> Option<Buffer> {
    let mut out = Buffer::new();
    match text.len() {
        4 => unpack(
            unpadded64(text)
                .iter()
                .map(|&digit| digit64(digit).unwrap_or(0)),
            6,
            &mut out,
        ),
        length if length % 4 == 0 => {
            unpack(text.iter().map_while(|&digit| digit64(digit)), 6, &mut out)
        }
        _ => return None,
    };
    Some(out)
}

/// Any group may be padded, so encoded texts can be concatenated.
pub fn decode64_strictly(text: &[u8]) -> Option<Buffer> {
    let mut out = Buffer::new();
    for group in text.chunks(4) {
        let digits = unpadded64(group);
        if group.len() < 4 || digits.iter().any(|&digit| digit64(digit).is_none()) {
            return None;
        }
        unpack(
            digits.iter().filter_map(|&digit| digit64(digit)),
            6,
            &mut out,
        );
    }
    Some(out)
}

fn unpadded64(group: &[u8]) -> &[u8] {
    match group {
        [digits @ .., b'=' | b',', b'=' | b','] | [digits @ .., b'=' | b','] => digits,
        digits => digits,
    }
}

fn digit64(digit: u8) -> Option<u8> {
    match digit {
        b'A'..=b'Z' => Some(digit - b'A'),
        b'a'..=b'z' => Some(digit - b'a' + 26),
        b'0'..=b'9' => Some(digit - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

pub fn encode32(text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    for group in text.chunks(5) {
        let mut word = [0; 8];
        word[..group.len()].copy_from_slice(group);
        let (word, digits) = (u64::from_be_bytes(word), (group.len() * 8).div_ceil(5));
        out.extend((0..8).map(|place| match place < digits {
            true => DIGITS_32[(word >> (59 - 5 * place)) as usize % 32],
            false => b'=',
        }));
    }
    out
}

pub fn decode32(text: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    let digits = text.iter().take_while(|&&digit| digit != b'=');
    unpack(
        digits.map(|&digit| digit32(digit).unwrap_or(0)),
        5,
        &mut out,
    );
    out
}

pub fn decode32_strictly(text: &[u8]) -> Option<Buffer> {
    let mut out = Buffer::new();
    let spare_bits = unpack(text.iter().map_while(|&digit| digit32(digit)), 5, &mut out);
    let padding = &text[(out.len() * 8).div_ceil(5)..];
    (spare_bits == 0 && padding.iter().all(|&pad| pad == b'=')).then_some(out)
}

fn digit32(digit: u8) -> Option<u8> {
    match digit {
        b'A'..=b'Z' => Some(digit - b'A'),
        b'2'..=b'7' => Some(digit - b'2' + 26),
        _ => None,
    }
}

/// Appends the whole bytes in digits of `width` bits, and returns the bits left over.
fn unpack(digits: impl Iterator<Item = u8>, width: u32, out: &mut Vec<u8>) -> u32 {
    let (mut bits, mut count) = (0, 0);
    for digit in digits {
        (bits, count) = (bits << width | u32::from(digit), count + width);
        if count >= 8 {
            count -= 8;
            out.push((bits >> count) as u8);
            bits &= (1 << count) - 1;
        }
    }
    bits
}

pub fn hex_digits(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)])
}

pub fn decode16(text: &[u8]) -> Option<Buffer> {
    let mut out = Buffer::new();
    out.resize(text.len() / 2, 0);
    hex::decode_to_slice(text, &mut out).ok().map(|()| out)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn decoding_undoes_encoding(bytes: Vec<u8>) {
            for encoded in [encode64(&bytes), encode64_for_urls(&bytes)] {
                prop_assert_eq!(&*decode64(&encoded).unwrap(), &bytes);
                prop_assert_eq!(&*decode64_strictly(&encoded).unwrap(), &bytes);
            }
            prop_assert_eq!(&*decode32(&encode32(&bytes)), &bytes);
            prop_assert_eq!(&*decode32_strictly(&encode32(&bytes)).unwrap(), &bytes);
        }

        #[test]
        fn strict_base32_accepts_only_what_encoding_gives(text in "[AQ7a=]{0,10}") {
            if let Some(decoded) = decode32_strictly(text.as_bytes()) {
                let encoded = String::from_utf8(encode32(&decoded).to_vec()).unwrap();
                prop_assert_eq!(encoded.trim_end_matches('='), text.trim_end_matches('='));
            }
        }
    }
}
