//! The Re2 module. In `Re2posix` a pattern without options has POSIX's syntax.

use std::collections::BTreeMap;

use super::pattern::{Failure, Matchers, Pattern, texts};
use super::searcher::Searcher;
use super::syntax::{DEFAULT_MEMORY, Dialect, Encoding, Extent, PerlExtras, Syntax};
use crate::columns::{BitmapBuilder, Column, Substrings};
use crate::functions::distinct::once_per_distinct;
use crate::functions::rows::{Cursor, Output, collect};
use crate::functions::strings::shapes::{Buffer, Items, Text};
use crate::functions::{Call, Function, Term, builtins, convert, scalar, term};
use crate::plan::Expr;
use crate::types::{Member, Type, Value};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// A function that tells whether a part of a string matches the pattern. False for NULL.
    /// Without options, `.` matches one byte unless the pattern has a character outside ASCII.
    "Re2::Grep" | "Re2posix::Grep" = term("pattern, options?", |call| test(call, Extent::Anywhere));
    example "Re2::Grep('b+c')('abbcd')" => "true";

    /// A function that tells whether a whole string matches the pattern. False for NULL.
    "Re2::Match" | "Re2posix::Match" = term("pattern, options?", |call| test(call, Extent::Whole));
    example "Re2::Match('a|ab')('ab')" => "true";

    /// A function that gives a struct of the first match (`_0`) and its groups: by name, or as `_1`,
    /// `_2` and so on. What is unmatched or empty is NULL. The pattern must be a constant.
    "Re2::Capture" | "Re2posix::Capture" = term("pattern, options?", capture);
    example r"Re2::Capture(@@(?P<key>\w+)=(\d*)@@)('x n=42')" => r#"<|_0: "n=42", _1: "42", key: "n"|>"#;

    /// A function that lists what the first group holds in each match in a string.
    "Re2::FindAndConsume" | "Re2posix::FindAndConsume" = term("pattern, options?", find_and_consume);
    example r"Re2::FindAndConsume(@@#(\w+)@@)('#a b #cd')" => r#"["a", "cd"]"#;

    /// A function of a string and a replacement, which replaces every match. In the replacement,
    /// `\0` is the match and `\1` to `\9` are its groups.
    "Re2::Replace" | "Re2posix::Replace" = term("pattern, options?", replace);
    example r"Re2::Replace('(a)(n)')('banana', @@\2\1@@)" => "bnanaa";

    /// A function that counts the matches in a string that do not overlap.
    "Re2::Count" | "Re2posix::Count" = term("pattern, options?", count);
    example "Re2::Count('ana')('banana')" => "1";

    /// The options of a pattern, given by name: `Utf8`, `PosixSyntax`, `LongestMatch`, `LogErrors`,
    /// `MaxMem`, `Literal`, `NeverNl`, `DotNl`, `NeverCapture`, `CaseSensitive`, `PerlClasses`,
    /// `WordBoundary` and `OneLine`.
    "Re2::Options" | "Re2posix::Options" = scalar("options...", options);
    example "Re2::Match('ÉTÉ', Re2::Options(false AS CaseSensitive))('été')" => "true";

    /// Whether a string is a valid pattern. False for NULL.
    "Re2::IsValidRegexp" | "Re2posix::IsValidRegexp" = scalar("pattern, options?", is_valid);
    example "Re2::IsValidRegexp('a(b')" => "false";

    /// The pattern that matches just this string.
    "Re2::Escape" | "Re2posix::Escape"(text: &[u8]) -> Buffer {
        let mut out = Buffer::new();
        text.iter().for_each(|&byte| quote(byte, &mut out));
        out
    }
    example "Re2::Escape('1+1 é')" => r"1\+1\ é";

    /// The pattern that matches what a LIKE pattern does, with its escape character if it has one.
    "Re2::PatternFromLike" | "Re2posix::PatternFromLike"(like: &[u8], escape: Option<&[u8]>) -> Result<Buffer> {
        from_like(like, escape)
    }
    example "Re2::PatternFromLike('a_.!%%', '!')" => r"(?s)a.\.\%.*";
};

/// Each option with its default, in the order of the arguments.
const OPTIONS: [(&str, Value); 13] = [
    ("Utf8", Value::Bool(true)),
    ("PosixSyntax", Value::Bool(false)),
    ("LongestMatch", Value::Bool(false)),
    ("LogErrors", Value::Bool(true)),
    ("MaxMem", Value::Int(DEFAULT_MEMORY as i128)),
    ("Literal", Value::Bool(false)),
    ("NeverNl", Value::Bool(false)),
    ("DotNl", Value::Bool(false)),
    ("NeverCapture", Value::Bool(false)),
    ("CaseSensitive", Value::Bool(true)),
    ("PerlClasses", Value::Bool(false)),
    ("WordBoundary", Value::Bool(false)),
    ("OneLine", Value::Bool(false)),
];

fn option_type(default: &Value) -> Type {
    if default.as_int().is_some() {
        Type::Uint64
    } else {
        Type::Bool
    }
}

fn options(call: &mut Call<'_>) -> Result<Expr> {
    if call.args.len() > OPTIONS.len() {
        bail!(
            "expected at most {} arguments, found {}",
            OPTIONS.len(),
            call.args.len()
        );
    }
    let mut members = Vec::new();
    for (index, (name, default)) in OPTIONS.into_iter().enumerate() {
        let mut value = Expr::constant(option_type(&default), default);
        if let Some(given) = call
            .args
            .get(index)
            .cloned()
            .or_else(|| call.take_named(name))
        {
            let given = convert(&call.cx.value(given)?, &value.ty().clone().optional());
            value = Expr::coalesce(vec![given.map_err(|error| error.context(name))?], value);
        }
        members.extend([(name.into(), value)]);
    }
    Ok(Expr::structure(members))
}

/// Reads the module's name and the second argument, which must be a constant.
fn syntax(call: &mut Call<'_>, extent: Extent) -> Result<Syntax> {
    let ty =
        Type::structure(OPTIONS.map(|(name, default)| Member::new(name, option_type(&default))));
    let given = convert(
        &call.optional_value(1)?.unwrap_or_else(Expr::null),
        &ty.clone().optional(),
    );
    let Value::Fields(values) = given
        .and_then(|given| call.constant(&given))
        .map_err(|error| error.context("the options"))?
    else {
        return Ok(Syntax::new(Dialect::of(call.name), extent));
    };
    let option = |name| ty.member(name).map(|(index, _)| &values[index]);
    let on = |name| option(name) == Some(&Value::Bool(true));
    let extras = PerlExtras {
        classes: on("PerlClasses"),
        word_boundary: on("WordBoundary"),
        one_line: on("OneLine"),
    };
    Ok(Syntax {
        dialect: if on("PosixSyntax") {
            Dialect::Posix(extras)
        } else {
            Dialect::Re2
        },
        extent: if on("LongestMatch") && extent == Extent::First {
            Extent::Longest
        } else {
            extent
        },
        encoding: Some(if on("Utf8") {
            Encoding::Utf8
        } else {
            Encoding::Latin1
        }),
        case_sensitive: on("CaseSensitive"),
        dot_matches_newline: on("DotNl"),
        literal: on("Literal"),
        never_newline: on("NeverNl"),
        never_capture: on("NeverCapture"),
        max_memory: option("MaxMem")
            .and_then(Value::as_int)
            .map_or(DEFAULT_MEMORY, |bytes| bytes as u64),
    })
}

fn test(call: &mut Call<'_>, extent: Extent) -> Result<Term> {
    let (source, syntax) = (call.value(0)?, syntax(call, extent)?);
    Ok(Pattern::tester(call.cx, call.name, &source, syntax)?.function(call, Pattern::test))
}

fn searcher(call: &mut Call<'_>, source: &Expr) -> Result<Pattern<Searcher>> {
    let syntax = syntax(call, Extent::First)?;
    Pattern::new(call.cx, call.name, source, syntax, Searcher::new)
}

fn is_valid(call: &mut Call<'_>) -> Result<Expr> {
    let (source, syntax) = (
        call.value_as(0, &Type::String.optional())?,
        syntax(call, Extent::First)?,
    );
    let kernel = call.kernel([source], Type::Bool);
    Ok(kernel.run_lambdas(once_per_distinct(move |input| {
        let sources = Cursor::<Option<&[u8]>>::new(input.args.first());
        collect(input.rows, |row| {
            sources
                .get(row)
                .is_some_and(|source| Searcher::new(source, syntax).is_ok())
        })
    })))
}

fn capture(call: &mut Call<'_>) -> Result<Term> {
    let source = call.value_as(0, &Type::String.optional())?;
    let source = Expr::constant(
        Type::String,
        match call.constant(&source)? {
            Value::Null => bail!("the pattern is NULL"),
            text => text,
        },
    );
    let pattern = searcher(call, &source)?;
    let groups = members(pattern.constant().map_or(&[], Searcher::names))?;
    let ty = Type::structure(
        groups
            .keys()
            .map(|name| Member::new(&**name, Type::String.optional())),
    );
    let groups: Vec<_> = groups.into_values().collect();
    Ok(pattern.function(call, move |pattern, text| {
        let groups = groups.clone();
        pattern.kernel(
            text,
            &[],
            ty.clone(),
            Failure::Impossible,
            move |matchers, input| captured(matchers, &input.args[0].expand(input.rows), &groups),
        )
    }))
}

/// A struct of these groups of each text's first match.
fn captured(
    matchers: &mut Matchers<'_, Searcher>,
    column: &Column,
    groups: &[usize],
) -> Result<Column> {
    let (texts, rows) = (column.bytes(), column.len());
    let field = |_| (Substrings::of(texts), BitmapBuilder::with_capacity(rows));
    let mut fields: Vec<_> = groups.iter().map(field).collect();
    for (row, text) in texts.iter().enumerate() {
        let searcher = matchers.at(row)?;
        let is_match = text.is_some_and(|text| searcher.capture(text, 0).is_some());
        for (&group, (parts, present)) in groups.iter().zip(&mut fields) {
            let part = searcher
                .group(group)
                .filter(|_| is_match)
                .unwrap_or_default();
            present.push(!part.is_empty());
            parts.push(row, part);
        }
    }
    let finish = |(parts, present): (Substrings<'_>, BitmapBuilder)| {
        parts.finish().with_validity(present.into_opt_validity())
    };
    Ok(Column::from_fields(
        rows,
        fields.into_iter().map(finish).collect(),
    ))
}

/// The group that each member of the struct holds. Only groups without a name are counted.
fn members(names: &[Option<String>]) -> Result<BTreeMap<String, usize>> {
    let (mut members, mut unnamed) = (BTreeMap::from([("_0".to_owned(), 0)]), 0);
    for (index, name) in names.iter().enumerate() {
        unnamed += usize::from(name.is_none());
        let name = name.clone().unwrap_or_else(|| format!("_{unnamed}"));
        if members.insert(name.clone(), index + 1).is_some() {
            bail!("two groups are named `{name}`");
        }
    }
    Ok(members)
}

fn find_and_consume(call: &mut Call<'_>) -> Result<Term> {
    let source = call.value(0)?;
    Ok(searcher(call, &source)?.function(call, |pattern, text| {
        pattern.kernel(
            text,
            &[],
            Type::list(Type::String),
            Failure::Impossible,
            |matchers, input| {
                type Found<'a> = Items<std::iter::Empty<&'a [u8]>>;
                let (texts, mut lists) = (texts(input), Found::builder(input.rows));
                for row in 0..input.rows {
                    Items(consume(
                        matchers.at(row)?,
                        texts.get(row).unwrap_or_default(),
                    ))
                    .push(&mut lists)?;
                }
                Ok(Found::finish(lists))
            },
        )
    }))
}

/// Each search sees only what the last one has left, so `^` matches there too.
fn consume<'a>(searcher: &mut Searcher, mut rest: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        if rest.is_empty() || searcher.last_group() == 0 {
            return None;
        }
        let end = searcher.capture(rest, 0)?.end;
        let part = &rest[searcher.group(1).unwrap_or_default()];
        rest = rest
            .get(end + usize::from(part.is_empty())..)
            .unwrap_or_default();
        Some(part)
    })
}

fn count(call: &mut Call<'_>) -> Result<Term> {
    let source = call.value(0)?;
    Ok(searcher(call, &source)?.function(call, |pattern, text| {
        pattern.kernel(
            text,
            &[],
            Type::Uint32,
            Failure::Impossible,
            |matchers, input| {
                let texts = texts(input);
                collect(input.rows, |row| {
                    texts
                        .get(row)
                        .map_or(Ok(0), |text| matchers.at(row)?.count(text))
                })
            },
        )
    }))
}

fn replace(call: &mut Call<'_>) -> Result<Term> {
    let source = call.value(0)?;
    Ok(searcher(call, &source)?.replacer(call, rewrite))
}

fn rewrite<'a>(searcher: &mut Searcher, text: &'a [u8], template: &[u8]) -> Result<Text<'a>> {
    let mut last_group = 0;
    for piece in pieces(template) {
        if let Piece::Group(group) = piece? {
            last_group = last_group.max(group);
        }
    }
    if last_group > searcher.last_group() {
        bail!("the replacement has `\\{last_group}`, but the pattern has no such group");
    }
    let search = if last_group == 0 {
        Searcher::find
    } else {
        Searcher::capture
    };
    searcher.replace(text, search, |searcher, found, out| {
        pieces(template).try_for_each(|piece| {
            out.try_extend(match piece? {
                Piece::Plain(plain) => plain,
                Piece::Group(0) => &text[found.clone()],
                Piece::Group(group) => &text[searcher.group(group).unwrap_or_default()],
            })
        })
    })
}

enum Piece<'a> {
    Plain(&'a [u8]),
    Group(usize),
}

fn pieces(mut template: &[u8]) -> impl Iterator<Item = Result<Piece<'_>>> {
    std::iter::from_fn(move || {
        let (piece, length) = match template {
            [] => return None,
            [b'\\', b'\\', ..] => (Ok(Piece::Plain(b"\\")), 2),
            [b'\\', digit @ b'0'..=b'9', ..] => (Ok(Piece::Group(usize::from(digit - b'0'))), 2),
            [b'\\', ..] => (
                Err(crate::Diagnostic::invalid(
                    "in a replacement, a digit or another backslash must follow a backslash",
                )),
                1,
            ),
            _ => {
                let length = template.iter().take_while(|&&byte| byte != b'\\').count();
                (Ok(Piece::Plain(&template[..length])), length)
            }
        };
        template = &template[length..];
        Some(piece)
    })
}

fn quote(byte: u8, out: &mut Vec<u8>) {
    match byte {
        0 => out.extend_from_slice(br"\x00"),
        _ if byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii() => out.push(byte),
        _ => out.extend([b'\\', byte]),
    }
}

fn from_like(like: &[u8], escape: Option<&[u8]>) -> Result<Buffer> {
    if escape.is_some_and(|escape| escape.len() != 1) {
        bail!("the escape must be exactly one byte");
    }
    let (mut out, mut bytes) = (Buffer::of(b"(?s)"), like.iter().copied());
    while let Some(byte) = bytes.next() {
        match byte {
            _ if escape == Some(&[byte]) => match bytes.next() {
                Some(b'_') => out.extend_from_slice(br"\_"),
                escaped => escaped.into_iter().for_each(|byte| quote(byte, &mut out)),
            },
            b'%' => out.extend_from_slice(b".*"),
            b'_' => out.push_char('.'),
            _ => quote(byte, &mut out),
        }
    }
    Ok(out)
}
