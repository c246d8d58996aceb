//! Percent-escapes, and query strings as lists and dictionaries.

use super::parts::{non_empty, split_at};
use crate::columns::{Column, Layout};
use crate::functions::rows::{Cursor, List, Output, collect};
use crate::functions::strings::escapes::{
    cgi_escape, cgi_unescape, percent_decode, percent_encode,
};
use crate::functions::strings::shapes::{Buffer, Text};
use crate::functions::{Call, Function, builtins, convert, expected, scalar};
use crate::plan::{Expr, Input};
use crate::types::Type;
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Escapes spaces, control characters, bytes outside ASCII and any `%` that begins no escape.
    /// NULL for an empty string.
    "Url::Encode"(url: Option<&[u8]>) -> Option<Buffer> { non_empty(url?).map(encode) }
    example "Url::Encode('/a b?é=5%&c=%2F')" => "/a%20b?%C3%A9=5%25&c=%2F";

    /// Replaces `%XX` with its byte, and `+` with a space. NULL for an empty string.
    "Url::Decode"(url: Option<&[u8]>) -> Option<Text<'_>> { non_empty(url?).map(cgi_unescape) }
    example "Url::Decode('/a+b?%C3%A9=%2B')" => "/a b?é=+";

    /// The names and values in a query string, unescaped. Empty values are left out unless
    /// `KeepBlankValues`; a field without `=` fails the query unless `false AS Strict`.
    "Url::QueryStringToList"(
        query: &[u8],
        keep_blank_values: Option<bool>,
        strict: Option<bool>,
        max_fields: Option<u32>,
        separator: Option<&[u8]>,
    ) -> Result<List<(Text<'_>, Text<'_>)>> {
        Parsing { keep_blank_values, strict, max_fields, separator }.fields(query).map(List)
    }
    example "Url::QueryStringToList('q=a+b&n=&q=c')" => r#"[("q", "a b"), ("q", "c")]"#;
    example "Url::QueryStringToList('x;y=1', true, false, ';' AS Separator)" => r#"[("x", ""), ("y", "1")]"#;

    /// `Url::QueryStringToList`, with the values of each name gathered in a list.
    "Url::QueryStringToDict"(
        query: &[u8],
        keep_blank_values: Option<bool>,
        strict: Option<bool>,
        max_fields: Option<u32>,
        separator: Option<&[u8]>,
    ) -> Result<ValuesByName<'_>> {
        Parsing { keep_blank_values, strict, max_fields, separator }.fields(query).map(ValuesByName)
    }
    example "Url::QueryStringToDict('q=b&n=1&q=a')" => r#"{"n": ["1"], "q": ["b", "a"]}"#;

    /// Writes a query string from a list of pairs, or from a dictionary of values or of lists.
    "Url::BuildQueryString" = scalar("fields, separator?, separator AS Separator?", build_query_string);
    example "Url::BuildQueryString([('q', 'a b'), ('n', NULL)])" => "q=a+b&n=";
    example "Url::BuildQueryString({'q': ['1', '2']}, ';' AS Separator)" => "q=1;q=2";
};

fn encode(url: &[u8]) -> Buffer {
    let mut out = Buffer::new();
    for (index, &byte) in url.iter().enumerate() {
        match byte {
            b'%' if percent_decode(&url[index..]).is_none() => percent_encode(byte, &mut out),
            b'!'..=b'~' => out.push_char(byte.into()),
            _ => percent_encode(byte, &mut out),
        }
    }
    out
}

/// The named arguments of the functions that read a query string.
struct Parsing<'a> {
    keep_blank_values: Option<bool>,
    strict: Option<bool>,
    max_fields: Option<u32>,
    separator: Option<&'a [u8]>,
}

impl Parsing<'_> {
    fn fields<'a>(&self, query: &'a [u8]) -> Result<Vec<(Text<'a>, Text<'a>)>> {
        let Some(separator) = non_empty(self.separator.unwrap_or(b"&")) else {
            bail!("the separator is empty");
        };
        let mut fields = Vec::new();
        if query.is_empty() {
            return Ok(fields);
        }
        let most = self.max_fields.unwrap_or(u32::MAX);
        for (index, field) in bstr::ByteSlice::split_str(query, separator).enumerate() {
            let (name, value) = split_at(field, b'=');
            if index >= most as usize {
                bail!("the query string has more than {most} fields");
            }
            if value.is_none() && self.strict != Some(false) {
                bail!("the field `{}` has no `=`", name.escape_ascii());
            }
            let value = value.unwrap_or_default();
            if !value.is_empty() || !field.is_empty() && self.keep_blank_values == Some(true) {
                fields.push((cgi_unescape(name), cgi_unescape(value)));
            }
        }
        Ok(fields)
    }
}

/// Pairs that become a `Dict<String, List<String>>`.
struct ValuesByName<'a>(Vec<(Text<'a>, Text<'a>)>);

/// The column form of that dictionary.
type Entries<'a> = List<(&'a [u8], List<&'a [u8]>)>;

impl Output for ValuesByName<'_> {
    type Builder = <Entries<'static> as Output>::Builder;

    fn ty() -> Type {
        Type::dict(Type::String, Type::list(Type::String))
    }

    fn builder(rows: usize) -> Self::Builder {
        Entries::builder(rows)
    }

    fn push(mut self, builder: &mut Self::Builder) -> Result<()> {
        self.0.sort_by(|a, b| a.0[..].cmp(&b.0));
        let groups = self.0.chunk_by(|a, b| *a.0 == *b.0);
        let entries = groups.map(|group| {
            (
                &*group[0].0,
                group.iter().map(|(_, value)| &**value).collect(),
            )
        });
        entries.collect::<Entries<'_>>().push(builder)
    }

    fn push_filler(builder: &mut Self::Builder) {
        Entries::push_filler(builder);
    }

    fn finish(builder: Self::Builder) -> Column {
        Entries::finish(builder)
    }
}

fn build_query_string(call: &mut Call<'_>) -> Result<Expr> {
    let value = Type::String.optional();
    let separator = match call
        .args
        .get(1)
        .cloned()
        .or_else(|| call.take_named("Separator"))
    {
        Some(separator) => convert(&call.cx.value(separator)?, &value)?,
        None => convert(&Expr::null(), &value)?,
    };
    let forms = [
        Type::list(Type::tuple([Type::String, value.clone()])),
        Type::dict(Type::String, value.clone()),
        Type::dict(Type::String, Type::list(value)),
    ];
    Expr::lift(&[call.value(0)?], |given| {
        let Some(fields) = forms.iter().find_map(|form| convert(&given[0], form).ok()) else {
            return Err(expected(
                "a list of pairs of strings, or a dictionary of strings or their lists",
                given[0].ty(),
            ));
        };
        Ok(call
            .kernel([fields, separator], Type::String)
            .broadcasting()
            .try_run(write_queries))
    })
}

fn write_queries(input: &Input<'_>) -> Result<Column> {
    let fields = input.args[0].lists();
    let (names, values) = (fields.items().field(0), fields.items().field(1));
    let lists = (values.layout() != Layout::Bytes).then(|| values.lists());
    let values = lists
        .as_ref()
        .map_or(&values, |lists| lists.items())
        .bytes();
    let separators = Cursor::<Option<&[u8]>>::new(input.args.get(1));
    collect(input.rows, |row| -> Result<Buffer> {
        let mut out = Buffer::new();
        for field in fields.range(row) {
            for value in lists
                .as_ref()
                .map_or(field..field + 1, |lists| lists.range(field))
            {
                if !out.is_empty() {
                    out.try_extend(separators.get(row).unwrap_or(b"&"))?;
                }
                cgi_escape(names.bytes().value(field), &mut out);
                out.push_char('=');
                cgi_escape(values.get(value).unwrap_or_default(), &mut out);
            }
        }
        Ok(out)
    })
}
