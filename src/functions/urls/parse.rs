//! Validates an absolute URL and brings its parts to their normal form.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;

use super::parts::{non_empty, split_at};
use super::punycode;
use crate::Result;
use crate::columns::Column;
use crate::functions::rows::Output;
use crate::functions::strings::escapes::{percent_decode, percent_encode};
use crate::functions::strings::shapes::{Buffer, Text};
use crate::functions::{Function, builtins};
use crate::types::{Member, Type};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Lowers the case of scheme and host, resolves `.` and `..`, unifies escapes, and drops the
    /// fragment and a default port. NULL unless the text is an absolute URL.
    "Url::Normalize"(url: Option<&[u8]>) -> Option<Buffer> { normalize(url?) }
    example "Url::Normalize('HTTP://Example.ORG:80/a/../%7eb c#top')" => "http://example.org/~b%20c";
    example "Url::Normalize('example.org')" => "NULL";

    /// `Url::Normalize`, taking `http://` where there is no scheme. What is no URL stays as it is.
    "Url::NormalizeWithDefaultHttpScheme"(url: Option<&[u8]>) -> Option<Text<'_>> {
        let url = url?;
        let normal = match split_scheme(url) {
            Some((_, rest)) if rest.starts_with(b"//") => normalize(url),
            _ => normalize(&[b"http://", url.strip_prefix(b"//").unwrap_or(url)].concat()),
        };
        Some(normal.map_or(Text::Borrowed(url), Text::Built))
    }
    example "Url::NormalizeWithDefaultHttpScheme('Example.ORG:8080')" => "http://example.org:8080/";

    /// The normalized parts of an absolute URL, or in `ParseError` why it is none.
    "Url::Parse"(url: &[u8]) -> Parsed { Parsed(Url::parse(url)) }
    example "Url::Parse('https://Example.org:8443?q=1').Port" => "8443";
    example "Url::Parse('gopher://example.org').ParseError" => "ParsedBadScheme";
};

/// The schemes that YQL knows, with what it takes for their default ports.
const SCHEMES: [(&str, u16); 6] = [
    ("http", 80),
    ("https", 443),
    ("ftp", 20),
    ("file", 0),
    ("ws", 80),
    ("wss", 443),
];

/// The normal text of a URL, and where its parts are.
struct Url {
    text: Buffer,
    scheme: Range<usize>,
    host: Range<usize>,
    port: Option<Range<usize>>,
    has_default_port: bool,
    path: Range<usize>,
    query: Option<Range<usize>>,
    fragment: Option<Range<usize>>,
}

#[derive(Clone, Copy)]
enum Flaw {
    Empty,
    Format,
    Scheme,
    Credentials,
    Host,
    Port,
}

impl Flaw {
    fn name(self) -> &'static [u8] {
        match self {
            Self::Empty => b"ParsedEmpty",
            Self::Format => b"ParsedBadFormat",
            Self::Scheme => b"ParsedBadScheme",
            Self::Credentials => b"ParsedBadAuth",
            Self::Host => b"ParsedBadHost",
            Self::Port => b"ParsedBadPort",
        }
    }
}

fn normalize(url: &[u8]) -> Option<Buffer> {
    let mut url = Url::parse(url).ok()?;
    url.text.truncate(url.query.unwrap_or(url.path).end);
    if let Some(port) = url.port.filter(|_| url.has_default_port) {
        url.text.drain(url.host.end..port.end);
    }
    Some(url.text)
}

impl Url {
    fn parse(url: &[u8]) -> Result<Self, Flaw> {
        let (url, fragment) = split_at(non_empty(url).ok_or(Flaw::Empty)?, b'#');
        let (url, query) = split_at(url, b'?');
        let (scheme, rest) = split_scheme(url).ok_or(Flaw::Format)?;
        let known = SCHEMES
            .iter()
            .find(|(name, _)| scheme.eq_ignore_ascii_case(name.as_bytes()));
        let rest = rest.strip_prefix(b"//").unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find_byte(b'/').unwrap_or(rest.len()));
        if authority.contains(&b'@') {
            return Err(Flaw::Credentials);
        }
        let &(scheme, default_port) = known.ok_or(Flaw::Scheme)?;
        let (host, port) = split_port(authority)?;
        let mut text = Buffer::of(scheme.as_bytes());
        let scheme = 0..text.len();
        text.extend_from_slice(b"://");
        let host = append_host(&mut text, host)?;
        let number = port
            .map(|port| port.to_str_lossy().parse::<u16>())
            .transpose();
        let has_default_port = number
            .map_err(|_| Flaw::Port)?
            .is_some_and(|port| [0, default_port].contains(&port));

        let port = port.map(|port| append(&mut text, b":", port)).transpose()?;
        let path = append_path(&mut text, path)?;
        let mut query = query
            .map(|query| append(&mut text, b"?", query))
            .transpose()?;
        let fragment = match fragment {
            Some([b'!', state @ ..]) => {
                query = Some(append_escaped_fragment(&mut text, query, state)?);
                None
            }
            plain => plain
                .map(|fragment| append(&mut text, b"#", fragment))
                .transpose()?,
        };
        Ok(Self {
            text,
            scheme,
            host,
            port,
            has_default_port,
            path,
            query,
            fragment,
        })
    }
}

fn split_scheme(url: &[u8]) -> Option<(&[u8], &[u8])> {
    let (scheme, rest) = split_at(url, b':');
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    (scheme.first()?.is_ascii_alphabetic() && scheme.iter().all(allowed)).then_some((scheme, rest?))
}

fn split_port(authority: &[u8]) -> Result<(&[u8], Option<&[u8]>), Flaw> {
    let colon = authority
        .rfind_byte(b':')
        .filter(|_| !authority.ends_with(b"]"));
    match colon.map(|colon| (&authority[..colon], &authority[colon + 1..])) {
        Some((host, port)) if port.iter().all(u8::is_ascii_digit) => Ok((host, non_empty(port))),
        Some(_) => Err(Flaw::Format),
        None => Ok((authority, None)),
    }
}

fn append_host(text: &mut Vec<u8>, host: &[u8]) -> Result<Range<usize>, Flaw> {
    let start = text.len();
    if let [b'[', address @ .., b']'] = host
        && !address.is_empty()
        && address
            .iter()
            .all(|byte| byte.is_ascii_hexdigit() || b":.".contains(byte))
    {
        text.extend(host.iter().map(u8::to_ascii_lowercase));
        return Ok(start..text.len());
    }
    let is_named = host
        .iter()
        .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    if !is_named || host.iter().any(|&byte| byte <= b' ' || byte == b':') {
        return Err(Flaw::Format);
    }
    let mut host = Cow::from(percent_encoding::percent_decode(
        host.trim_end_with(|end| end == '.'),
    ));
    if !host.is_ascii() {
        host = punycode::to_ascii(&host).ok_or(Flaw::Host)?.to_vec().into();
    }
    if is_domain_name(&host) {
        text.extend(host.iter().map(u8::to_ascii_lowercase));
        Ok(start..text.len())
    } else {
        Err(Flaw::Host)
    }
}

/// Underscores are allowed, but not in the last two labels.
fn is_domain_name(host: &[u8]) -> bool {
    host.rsplit(|&byte| byte == b'.')
        .enumerate()
        .all(|(level, label)| {
            let allowed = |&byte: &u8| {
                byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_' && level >= 2
            };
            let ends_well = label
                .last()
                .is_some_and(|last| level == 0 || last.is_ascii_alphanumeric());
            ends_well && !label.starts_with(b"-") && label.iter().all(allowed)
        })
}

/// Appends a delimiter and a part with its escapes unified, and returns where the part is.
fn append(text: &mut Vec<u8>, delimiter: &[u8], mut part: &[u8]) -> Result<Range<usize>, Flaw> {
    text.extend_from_slice(delimiter);
    let start = text.len();
    while let Some(&first) = part.first() {
        let (byte, length) = match first {
            b'%' => (percent_decode(part).ok_or(Flaw::Format)?, 3),
            _ => (first, 1),
        };
        let is_unreserved = byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
        if is_unreserved || length == 1 && byte.is_ascii_graphic() {
            text.push(byte);
        } else {
            percent_encode(byte, text);
        }
        part = &part[length..];
    }
    Ok(start..text.len())
}

/// Resolves `.` and `..`, and merges slashes except those of a URL within the path.
fn append_path(text: &mut Vec<u8>, path: &[u8]) -> Result<Range<usize>, Flaw> {
    let root = text.len();
    let mut is_folder = true;
    for segment in path.split(|&byte| byte == b'/').skip(1) {
        let slash = text.len();
        let segment = append(text, b"/", segment)?;
        let after_scheme = [&b"http:"[..], b"https:"]
            .iter()
            .any(|scheme| text[root..slash].ends_with(scheme));
        let end = match &text[segment] {
            b"" if after_scheme => None,
            b"" | b"." => Some(slash),
            b".." => Some(root + text[root..slash].rfind_byte(b'/').unwrap_or(0)),
            _ => None,
        };
        is_folder = end.is_some();
        text.truncate(end.unwrap_or(usize::MAX));
    }
    text.extend(is_folder.then_some(b'/'));
    Ok(root..text.len())
}

/// Moves what follows `#!` into the query, as crawlers did, and returns the longer query.
fn append_escaped_fragment(
    text: &mut Vec<u8>,
    query: Option<Range<usize>>,
    state: &[u8],
) -> Result<Range<usize>, Flaw> {
    match &query {
        None => text.push(b'?'),
        Some(query) => text.extend((!query.is_empty()).then_some(b'&')),
    }
    let start = query.map_or(text.len(), |query| query.start);
    let state = state
        .replace("&", "%26")
        .replace("#", "%23")
        .replace("+", "%2B");
    Ok(start..append(text, b"_escaped_fragment_=", &state)?.end)
}

/// The struct that `Url::Parse` gives. A URL with a user or password is refused, as in YQL.
struct Parsed(Result<Url, Flaw>);

type Field<'a> = Option<&'a [u8]>;
const FIELDS: [&str; 9] = [
    "Frag",
    "Host",
    "ParseError",
    "Pass",
    "Path",
    "Port",
    "Query",
    "Scheme",
    "User",
];

impl Output for Parsed {
    type Builder = [<Field<'static> as Output>::Builder; FIELDS.len()];

    fn ty() -> Type {
        Type::structure(FIELDS.map(|name| Member::new(name, Type::String.optional())))
    }

    fn builder(rows: usize) -> Self::Builder {
        FIELDS.map(|_| Field::builder(rows))
    }

    fn push(self, builders: &mut Self::Builder) -> Result<()> {
        let part = |range: fn(&Url) -> Option<&Range<usize>>| {
            let url = self.0.as_ref().ok()?;
            Some(&url.text[range(url)?.clone()])
        };
        let fields: [Field<'_>; FIELDS.len()] = [
            part(|url| url.fragment.as_ref()),
            part(|url| Some(&url.host)),
            self.0.as_ref().err().map(|flaw| flaw.name()),
            None,
            part(|url| Some(&url.path)),
            part(|url| url.port.as_ref()),
            part(|url| url.query.as_ref()),
            part(|url| Some(&url.scheme)),
            None,
        ];
        fields
            .into_iter()
            .zip(builders)
            .try_for_each(|(field, builder)| field.push(builder))
    }

    fn push_filler(builders: &mut Self::Builder) {
        builders.iter_mut().for_each(Field::push_filler);
    }

    fn finish(builders: Self::Builder) -> Column {
        let fields = builders.map(Field::finish);
        Column::from_fields(fields[0].len(), fields.into())
    }
}
