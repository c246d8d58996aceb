//! Cuts the scheme, host, port, path and other parts out of a URL.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::{memchr, memchr2};

use crate::functions::strings::edit::splice;
use crate::functions::strings::search::strip_prefix_ignoring_case;
use crate::functions::strings::shapes::Text;
use crate::functions::{Function, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The scheme with its `://`, or an empty string.
    "Url::GetScheme"(url: &[u8]) -> &[u8] { &url[..scheme_length(url)] }
    example "Url::GetScheme('ftp://example.org/a')" => "ftp://";

    /// The host, or NULL.
    "Url::GetHost"(url: Option<&[u8]>) -> Option<&[u8]> { non_empty(host(url?)) }
    example "Url::GetHost('https://example.org:8443/a')" => "example.org";

    /// The host with its port, or NULL.
    "Url::GetHostPort"(url: Option<&[u8]>) -> Option<&[u8]> { non_empty(&url?[authority(url?)]) }
    example "Url::GetHostPort('https://example.org:8443/a')" => "example.org:8443";

    /// Everything up to the end of the host, or NULL.
    "Url::GetSchemeHost"(url: Option<&[u8]>) -> Option<&[u8]> { non_empty(&url?[..host_range(url?).end]) }
    example "Url::GetSchemeHost('https://example.org:8443/a')" => "https://example.org";

    /// Everything up to the end of the host and port, or NULL.
    "Url::GetSchemeHostPort"(url: Option<&[u8]>) -> Option<&[u8]> { non_empty(&url?[..authority(url?).end]) }
    example "Url::GetSchemeHostPort('https://example.org:8443/a')" => "https://example.org:8443";

    /// The port that is written, or else the default one of `http` or `https`, or NULL.
    "Url::GetPort"(url: Option<&[u8]>) -> Option<u64> { port(url?).filter(|&port| port > 0).map(u64::from) }
    example "Url::GetPort('HTTPS://example.org/a:1')" => "443";
    example "Url::GetPort('example.org:99999')" => "NULL";

    /// Everything after the host and port, always with a slash in front.
    "Url::GetTail"(url: Option<&[u8]>) -> Option<Text<'_>> {
        let tail = &url?[authority(url?).end..];
        Some(splice(tail, (!tail.starts_with(b"/")).then_some(0..0), b"/"))
    }
    example "Url::GetTail('example.org?q=1#top')" => "/?q=1#top";

    /// The path, which is `/` where none is written.
    "Url::GetPath"(url: Option<&[u8]>) -> Option<&[u8]> {
        let rest = without_scheme(url?);
        Some(memchr(b'/', rest).map_or(b"/", |start| without_query(&rest[start..])))
    }
    example "Url::GetPath('https://example.org/a/b?q=1')" => "/a/b";

    /// What follows the first `#`, or NULL.
    "Url::GetFragment"(url: Option<&[u8]>) -> Option<&[u8]> { split_at(url?, b'#').1 }
    example "Url::GetFragment('example.org/a#top')" => "top";

    /// The first value of a parameter in the query, still escaped, or NULL.
    "Url::GetCGIParam"(url: Option<&[u8]>, name: &[u8]) -> Option<&[u8]> {
        let (query, _) = split_at(split_at(url?, b'?').1?, b'#');
        let mut fields = query.split(|&byte| byte == b'&').map(|field| split_at(field, b'='));
        fields.find_map(|(key, value)| value.filter(|_| key == name))
    }
    example "Url::GetCGIParam('example.org/?qq=1&q=a%20b#top', 'q')" => "a%20b";

    /// Removes the scheme. NULL if nothing is left.
    "Url::CutScheme"(url: Option<&[u8]>) -> Option<&[u8]> { non_empty(without_scheme(url?)) }
    example "Url::CutScheme('ftp://example.org/a')" => "example.org/a";

    /// Removes a leading `www.`. NULL if nothing is left.
    "Url::CutWWW"(host: Option<&[u8]>) -> Option<&[u8]> {
        non_empty(strip_prefix_ignoring_case(host?, b"www.").or(host)?)
    }
    example "Url::CutWWW('WWW.example.org')" => "example.org";

    /// Removes a first label such as `www.`, `ww2.` or `wwww17.`. NULL if nothing is left.
    "Url::CutWWW2"(host: Option<&[u8]>) -> Option<&[u8]> {
        let (label, rest) = split_at(host?, b'.');
        let letters = label.iter().take_while(|byte| byte.eq_ignore_ascii_case(&b'w')).count();
        let is_prefix = letters > 0 && label[letters..].iter().all(u8::is_ascii_digit);
        non_empty(rest.filter(|_| is_prefix).or(host)?)
    }
    example "Url::CutWWW2('ww12.example.org')" => "example.org";

    /// Removes everything from the first `?` or `#` on.
    "Url::CutQueryStringAndFragment"(url: &[u8]) -> &[u8] { without_query(url) }
    example "Url::CutQueryStringAndFragment('example.org/a?q=1#top')" => "example.org/a";
};

pub fn non_empty(part: &[u8]) -> Option<&[u8]> {
    (!part.is_empty()).then_some(part)
}

/// What precedes the first delimiter and, if there is one, what follows it.
pub fn split_at(text: &[u8], delimiter: u8) -> (&[u8], Option<&[u8]>) {
    match memchr(delimiter, text) {
        Some(at) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    }
}

pub fn host(url: &[u8]) -> &[u8] {
    &url[host_range(url)]
}

/// There is a scheme only where the first punctuation mark begins `://`.
fn scheme_length(url: &[u8]) -> usize {
    let mark = url
        .iter()
        .position(|&byte| byte.is_ascii_punctuation() && byte != b'~');
    mark.filter(|&mark| url[mark..].starts_with(b"://"))
        .map_or(0, |mark| mark + 3)
}

fn without_scheme(url: &[u8]) -> &[u8] {
    &url[scheme_length(url)..]
}

fn without_query(url: &[u8]) -> &[u8] {
    &url[..memchr2(b'?', b'#', url).unwrap_or(url.len())]
}

fn host_range(url: &[u8]) -> Range<usize> {
    after_scheme(url, |byte| matches!(byte, b'/' | b';' | b'?' | b'#' | b':'))
}

/// The host and port.
fn authority(url: &[u8]) -> Range<usize> {
    after_scheme(url, |byte| matches!(byte, b'/' | b';' | b'?' | b'#'))
}

#[inline]
fn after_scheme(url: &[u8], is_end: impl Fn(u8) -> bool) -> Range<usize> {
    let rest = without_scheme(url);
    // YQL also skips a second scheme, as in `view://https://example.org`.
    let second = |scheme| strip_prefix_ignoring_case(rest, scheme);
    let rest = second(b"http://")
        .or_else(|| second(b"https://"))
        .unwrap_or(rest);
    let start = url.len() - rest.len();
    start
        ..start
            + rest
                .iter()
                .position(|&byte| is_end(byte))
                .unwrap_or(rest.len())
}

fn port(url: &[u8]) -> Option<u16> {
    let (scheme, authority) = (&url[..scheme_length(url)], &url[authority(url)]);
    match authority
        .rsplit_once_str(":")
        .filter(|_| !authority.ends_with(b"]"))
    {
        Some((_, port)) => port.to_str().ok()?.parse().ok(),
        None if scheme.eq_ignore_ascii_case(b"https://") => Some(443),
        None => scheme.eq_ignore_ascii_case(b"http://").then_some(80),
    }
}
