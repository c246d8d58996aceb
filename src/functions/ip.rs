//! The Ip module. An address is a String of 4 or 16 bytes, and a subnet is an address and a mask.

use std::fmt::{self, Display, Formatter};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::short_bytes::ShortBytes;
use super::{Function, builtins};
use crate::{Diagnostic, Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Reads an IPv4 or IPv6 address into its 4 or 16 bytes, or gives NULL.
    "Ip::FromString"(text: &[u8]) -> Option<ShortBytes> {
        Address::parse(str::from_utf8(text).ok()?).map(Address::to_bytes)
    }
    example "Ip::FromString('65.66.67.68')" => "ABCD";
    example "Ip::FromString('65.66.67')" => "NULL";

    /// Writes the bytes of an address as text.
    "Ip::ToString"(address: &[u8]) -> Result<ShortBytes> {
        Address::of(address).map(ShortBytes::text)
    }
    example "Ip::ToString(Ip::FromString('2001:DB8:0:0::1'))" => "2001:db8::1";

    /// Reads a subnet such as `10.0.0.0/8` into its bytes, or gives NULL.
    "Ip::SubnetFromString"(text: &[u8]) -> Option<ShortBytes> {
        Subnet::parse(str::from_utf8(text).ok()?).map(Subnet::to_bytes)
    }
    example "LENGTH(Ip::SubnetFromString('10.0.0.0/8'))" => "8";

    /// Writes the bytes of a subnet as its first address and the length of its prefix.
    "Ip::SubnetToString"(subnet: &[u8]) -> Result<ShortBytes> {
        let Subnet { first, mask } = Subnet::of(subnet)?;
        Ok(ShortBytes::text(format_args!("{first}/{}", mask.leading_ones())))
    }
    example "Ip::SubnetToString(Ip::SubnetFromString('10.20.30.40/12'))" => "10.16.0.0/12";

    /// Tells whether the bytes are an IPv4 address. NULL is not one.
    "Ip::IsIPv4"(address: Option<&[u8]>) -> bool { address.is_some_and(|bytes| bytes.len() == 4) }
    example "Ip::IsIPv4(Ip::FromString('10.0.0.1'))" => "true";

    /// Tells whether the bytes are an IPv6 address. NULL is not one.
    "Ip::IsIPv6"(address: Option<&[u8]>) -> bool { address.is_some_and(|bytes| bytes.len() == 16) }
    example "Ip::IsIPv6(Ip::FromString('nowhere'))" => "false";

    /// Tells whether the bytes are an IPv4 address mapped into IPv6. NULL is not one.
    "Ip::IsEmbeddedIPv4"(address: Option<&[u8]>) -> bool {
        let octets = address.and_then(|bytes| <[u8; 16]>::try_from(bytes).ok());
        octets.is_some_and(|octets| Ipv6Addr::from(octets).to_ipv4_mapped().is_some())
    }
    example "Ip::IsEmbeddedIPv4(Ip::FromString('::ffff:a00:1'))" => "true";

    /// Maps an IPv4 address into IPv6, and leaves an IPv6 one as it is.
    "Ip::ConvertToIPv6"(address: &[u8]) -> Result<ShortBytes> {
        Ok(match Address::of(address)?.to_std() {
            IpAddr::V4(short) => ShortBytes::new(&short.to_ipv6_mapped().octets()),
            IpAddr::V6(_) => ShortBytes::new(address),
        })
    }
    example "Ip::ToString(Ip::ConvertToIPv6(Ip::FromString('10.0.0.1')))" => "::ffff:10.0.0.1";

    /// Keeps the first bits of an address. Left out or zero, their number is 24 for IPv4 and 64
    /// for IPv6.
    "Ip::GetSubnet"(address: &[u8], bits: Option<u8>) -> Result<ShortBytes> {
        let usual = if address.len() == 4 { 24 } else { 64 };
        let bits = bits.filter(|&bits| bits > 0).unwrap_or(usual);
        Ok(Address::of(address)?.masked(prefix_mask(bits.into())).to_bytes())
    }
    example "Ip::ToString(Ip::GetSubnet(Ip::FromString('10.20.30.40'), 12))" => "10.16.0.0";

    /// Keeps the bits of an address that are set in a mask of the same length.
    "Ip::GetSubnetByMask"(address: &[u8], mask: &[u8]) -> Result<ShortBytes> {
        let (address, mask) = (Address::of(address)?, Address::of(mask)?);
        if address.bytes != mask.bytes {
            bail!("an IP address and its mask must both be IPv4 or both be IPv6");
        }
        Ok(address.masked(mask.bits).to_bytes())
    }
    example "Ip::ToString(Ip::GetSubnetByMask(Ip::FromString('10.20.30.40'), Ip::FromString('255.0.255.0')))" => "10.0.30.0";

    /// Tells whether a subnet holds an address, or the whole of another subnet.
    "Ip::SubnetMatch"(subnet: &[u8], other: &[u8]) -> Result<bool> {
        let other = match other.len() {
            4 | 16 => Subnet::new(Address::of(other)?, u128::MAX),
            _ => Subnet::of(other)?,
        };
        Ok(Subnet::of(subnet)?.contains(other))
    }
    example "Ip::SubnetMatch(Ip::SubnetFromString('10.0.0.0/8'), Ip::FromString('10.20.30.40'))" => "true";
    example "Ip::SubnetMatch(Ip::SubnetFromString('10.0.0.0/8'), Ip::SubnetFromString('10.0.0.0/7'))" => "false";

    /// Makes an IPv4 address whose first byte is the highest of the number.
    "Ip::Ipv4FromUint32"(number: u32) -> ShortBytes { ShortBytes::new(&number.to_be_bytes()) }
    example "Ip::ToString(Ip::Ipv4FromUint32(0x0A000102))" => "10.0.1.2";

    /// Reads an IPv4 address as a number, or gives NULL for any other bytes.
    "Ip::Ipv4ToUint32"(address: &[u8]) -> Option<u32> { address.try_into().ok().map(u32::from_be_bytes) }
    example "Ip::Ipv4ToUint32(Ip::FromString('0.0.1.2'))" => "258";
};

#[derive(Clone, Copy)]
struct Address {
    /// An IPv4 address lies in the highest bits, so one mask serves both kinds.
    bits: u128,
    bytes: usize,
}

impl Address {
    fn of(bytes: &[u8]) -> Result<Self> {
        let (mut padded, count) = ([0; 16], bytes.len());
        if count != 4 && count != 16 {
            let error =
                Diagnostic::invalid(format!("an IP address has 4 or 16 bytes, not {count}"));
            return Err(error.hint("Ip::FromString makes one from text"));
        }
        padded[..count].copy_from_slice(bytes);
        Ok(Self {
            bits: u128::from_be_bytes(padded),
            bytes: count,
        })
    }

    fn parse(text: &str) -> Option<Self> {
        match text.parse().ok()? {
            IpAddr::V4(address) => Self::of(&address.octets()).ok(),
            IpAddr::V6(address) => Self::of(&address.octets()).ok(),
        }
    }

    fn masked(self, mask: u128) -> Self {
        let bits = self.bits & mask;
        Self { bits, ..self }
    }

    fn width(self) -> u32 {
        8 * self.bytes as u32
    }

    fn to_bytes(self) -> ShortBytes {
        ShortBytes::new(&self.bits.to_be_bytes()[..self.bytes])
    }

    fn to_std(self) -> IpAddr {
        match self.bytes {
            4 => Ipv4Addr::from_bits((self.bits >> 96) as u32).into(),
            _ => Ipv6Addr::from_bits(self.bits).into(),
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match u32::try_from(self.bits) {
            // YQL follows C's `inet_ntop`, which keeps the old IPv4-compatible form.
            Ok(low @ 0x1_0000..) => write!(f, "::{}", Ipv4Addr::from_bits(low)),
            _ => self.to_std().fmt(f),
        }
    }
}

#[derive(Clone, Copy)]
struct Subnet {
    first: Address,
    mask: u128,
}

impl Subnet {
    fn new(address: Address, mask: u128) -> Self {
        let mask = mask & prefix_mask(address.width());
        let first = address.masked(mask);
        Self { first, mask }
    }

    fn of(bytes: &[u8]) -> Result<Self> {
        let count = bytes.len();
        if count != 8 && count != 32 {
            let error = Diagnostic::invalid(format!("an IP subnet has 8 or 32 bytes, not {count}"));
            return Err(error.hint("Ip::SubnetFromString makes one from text"));
        }
        let (address, mask) = bytes.split_at(count / 2);
        Ok(Self::new(Address::of(address)?, Address::of(mask)?.bits))
    }

    /// Reads `address/bits`, one address, or a range `first-last` that is exactly a subnet.
    fn parse(text: &str) -> Option<Self> {
        if let Some((address, bits)) = text.split_once('/') {
            let (address, bits) = (Address::parse(address)?, bits.parse().ok()?);
            return (bits <= address.width()).then(|| Self::new(address, prefix_mask(bits)));
        }
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let (first, last) = (Address::parse(first)?, Address::parse(last)?);
        let subnet = Self::new(first, prefix_mask((first.bits ^ last.bits).leading_zeros()));
        let end = subnet.first.bits | (prefix_mask(first.width()) ^ subnet.mask);
        let exact = (subnet.first.bits, end, first.bytes) == (first.bits, last.bits, last.bytes);
        exact.then_some(subnet)
    }

    fn to_bytes(self) -> ShortBytes {
        (self.first.to_bytes()).and(&self.mask.to_be_bytes()[..self.first.bytes])
    }

    fn contains(self, other: Self) -> bool {
        self.first.bytes == other.first.bytes
            && other.mask & self.mask == self.mask
            && other.first.bits & self.mask == self.first.bits
    }
}

/// The mask whose highest `bits` bits are set.
fn prefix_mask(bits: u32) -> u128 {
    !u128::MAX.unbounded_shr(bits)
}
