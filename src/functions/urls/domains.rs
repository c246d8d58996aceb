//! The levels of a host's domain, and which of them are public suffixes.

use super::parts::{host, non_empty};
use crate::functions::strings::shapes::{Buffer, Reading};
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The last `level` labels of the host, or NULL if it has fewer.
    "Url::GetDomain"(url: Option<&[u8]>, level: u8) -> Option<&[u8]> {
        non_empty(last_labels(host(url?), level.into())?)
    }
    example "Url::GetDomain('https://a.b.example.org/x', 3)" => "b.example.org";

    /// The last label of the host.
    "Url::GetTLD"(url: &[u8]) -> &[u8] { labels(host(url)).next().unwrap_or_default() }
    example "Url::GetTLD('https://example.org:8443/a.html')" => "org";

    /// How many labels the host has.
    "Url::GetDomainLevel"(url: &[u8]) -> u64 { labels(host(url)).count() as u64 }
    example "Url::GetDomainLevel('https://a.example.org/x.y')" => "3";

    /// The last two labels of the host, or three where the middle one is among the zones: by
    /// default `com`, `net`, `org`, `co`, `gov` and `edu`.
    "Url::GetSignificantDomain"(url: &[u8], zones: Option<Reading<'_, &[u8]>>) -> &[u8] {
        let host = host(url);
        let is_zone = labels(host).nth(1).is_some_and(|second| match zones {
            Some(mut zones) => zones.any(|zone| zone == second),
            None => matches!(second, b"com" | b"net" | b"org" | b"co" | b"gov" | b"edu"),
        });
        last_labels(host, if is_zone { 3 } else { 2 }).unwrap_or(host)
    }
    example "Url::GetSignificantDomain('https://www.example.co.nz/')" => "example.co.nz";
    example "Url::GetSignificantDomain('www.example.ac.uk', ['ac'])" => "example.ac.uk";

    /// The domain that one owner most likely holds, by the Public Suffix List. YTsaurus has a list
    /// of its own, which differs for some hosting sites.
    "Url::GetOwner"(url: &[u8]) -> &[u8] { owner(host(url)) }
    example "Url::GetOwner('https://www.example.ac.uk/')" => "example.ac.uk";
    example "Url::GetOwner('https://a.ann.github.io/')" => "ann.github.io";

    /// Whether a label is a registered top-level domain.
    "Url::IsKnownTLD"(label: &[u8]) -> bool {
        // A few countries are listed only by their second-level zones.
        let host: Buffer = b"a.co.".iter().chain(label).map(u8::to_ascii_lowercase).collect();
        let is_label = !label.is_empty() && !label.contains(&b'.');
        is_label && psl::suffix(&host).is_some_and(|suffix| suffix.is_known())
    }
    example "Url::IsKnownTLD('ZA')" => "true";
    example "Url::IsKnownTLD('local')" => "false";

    /// Whether a label is on YQL's short list of common top-level domains.
    "Url::IsWellKnownTLD"(label: &[u8]) -> bool {
        WELL_KNOWN.iter().any(|known| label.eq_ignore_ascii_case(known.as_bytes()))
    }
    example "Url::IsWellKnownTLD('museum')" => "false";
};

const WELL_KNOWN: [&str; 32] = [
    "com", "net", "org", "gov", "biz", "info", "mobi", "am", "az", "by", "cz", "de", "ec", "fr",
    "ge", "gr", "il", "kg", "kz", "lt", "lv", "md", "nu", "ru", "su", "tr", "ua", "uk", "uz", "ws",
    "рф", "xn--p1ai",
];

/// A hosting site that YQL's reference names, and the Public Suffix List lacks.
const BLOG_HOST: &[u8] = b"livejournal.com";

/// From the last to the first.
fn labels(host: &[u8]) -> impl Iterator<Item = &[u8]> {
    host.rsplit(|&byte| byte == b'.')
}

fn last_labels(host: &[u8], count: usize) -> Option<&[u8]> {
    let starts = memchr::memrchr_iter(b'.', host).map(|dot| dot + 1);
    starts
        .chain([0])
        .nth(count.checked_sub(1)?)
        .map(|start| &host[start..])
}

fn owner(host: &[u8]) -> &[u8] {
    if host.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.')) {
        return host;
    }
    let lowered: Buffer = host.iter().map(u8::to_ascii_lowercase).collect();
    let levels = psl::domain(&lowered).map(|domain| match domain.as_bytes() {
        BLOG_HOST => 3,
        domain => labels(domain).count(),
    });
    levels
        .and_then(|levels| last_labels(host, levels))
        .unwrap_or(host)
}
