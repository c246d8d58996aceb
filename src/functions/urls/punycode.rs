//! Converts international host names to and from ASCII, by the rules of IDNA 2003.

use bstr::ByteSlice;

use crate::functions::strings::search::strip_prefix_ignoring_case;
use crate::functions::strings::shapes::{Buffer, Text};
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Encodes the labels of a host name that are not ASCII. NULL if it cannot be done.
    "Url::HostNameToPunycode"(host: &[u8]) -> Option<Buffer> { to_ascii(host) }
    example "Url::HostNameToPunycode('Bücher.example')" => "xn--bcher-kva.example";
    example "Url::HostNameToPunycode('a..b')" => "NULL";

    /// `Url::HostNameToPunycode`, with the name itself in place of NULL.
    "Url::ForceHostNameToPunycode"(host: &[u8]) -> Text<'_> {
        to_ascii(host).map_or(Text::Borrowed(host), Text::Built)
    }
    example "Url::ForceHostNameToPunycode('ü..b')" => "ü..b";

    /// Decodes the `xn--` labels of a host name. NULL if the name is not ASCII.
    "Url::PunycodeToHostName"(host: &[u8]) -> Option<Buffer> { to_unicode(host) }
    example "Url::PunycodeToHostName('xn--bcher-kva.example')" => "bücher.example";

    /// `Url::PunycodeToHostName`, with the name itself in place of NULL.
    "Url::ForcePunycodeToHostName"(host: &[u8]) -> Text<'_> {
        to_unicode(host).map_or(Text::Borrowed(host), Text::Built)
    }
    example "Url::ForcePunycodeToHostName('bücher.example')" => "bücher.example";

    /// Whether a host name is ASCII and has a label that begins with `xn--`.
    "Url::CanBePunycodeHostName"(host: &[u8]) -> bool {
        host.is_ascii() && host.split_str(".").any(|label| label.starts_with(PREFIX))
    }
    example "Url::CanBePunycodeHostName('www.xn--bcher-kva.example')" => "true";
};

const PREFIX: &[u8] = b"xn--";
const LONGEST_LABEL: usize = 63;

pub fn to_ascii(host: &[u8]) -> Option<Buffer> {
    let mut out = Buffer::new();
    let mut labels = host.to_str().ok()?.split(['.', '。', '．', '｡']).peekable();
    while let Some(label) = labels.next() {
        let start = out.len();
        if label.is_ascii() {
            out.extend_from_slice(label.as_bytes());
        } else {
            // The crate follows IDNA 2008, which keeps these characters.
            let label = label
                .replace('ß', "ss")
                .replace('ς', "σ")
                .replace(['\u{200C}', '\u{200D}'], "");
            out.extend_from_slice(idna::domain_to_ascii(&label).ok()?.as_bytes());
        }
        let is_last = labels.peek().is_none();
        if out.len() - start > LONGEST_LABEL || out.len() == start && !is_last {
            return None;
        }
        out.extend((!is_last).then_some(b'.'));
    }
    Some(out)
}

fn to_unicode(host: &[u8]) -> Option<Buffer> {
    if !host.is_ascii() {
        return None;
    }
    let mut out = Buffer::new();
    for label in host.split_str(".") {
        let encoded =
            strip_prefix_ignoring_case(label, PREFIX).filter(|_| label.len() <= LONGEST_LABEL);
        let decoded =
            encoded.and_then(|encoded| idna::punycode::decode_to_string(encoded.to_str().ok()?));
        let decoded = decoded.filter(|decoded| !decoded.is_ascii());
        out.extend_from_slice(decoded.as_ref().map_or(label, String::as_bytes));
        out.push(b'.');
    }
    out.pop();
    Some(out)
}
