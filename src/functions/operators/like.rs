//! LIKE, ILIKE, REGEXP and MATCH.

use memchr::memmem::Finder;
use polars_arrow::array::View;
use polars_arrow::bitmap::MutableBitmap;
use regex::bytes::Regex;

use super::{coalesce, unknown};
use crate::columns::{Bitmap, Bytes, Column};
use crate::functions::elementwise::{pass_nulls, strict, strict_kernel, test};
use crate::functions::patterns::{Compiled, Dialect, Extent, Pattern, Syntax};
use crate::functions::rows::per_row;
use crate::functions::{Context, convert, expected};
use crate::plan::{Expr, Input};
use crate::syntax::ast::LikeOp;
use crate::types::{Type, Value};
use crate::{Diagnostic, Result, bail};

/// LIKE and ILIKE pass NULL on. REGEXP and MATCH are false for it, as the Re2 functions are.
pub fn like(
    cx: &mut dyn Context,
    op: LikeOp,
    value: &Expr,
    pattern: &Expr,
    escape: Option<&Expr>,
) -> Result<Expr> {
    let (value, pattern) = (text_operand(value)?, text_operand(pattern)?);
    let escape = escape
        .map(|escape| escape_byte(cx, op, escape))
        .transpose()?;
    let name = ["LIKE", "ILIKE", "REGEXP", "MATCH"][op as usize];
    let extent = match op {
        LikeOp::Regexp => Extent::Anywhere,
        LikeOp::Match => Extent::Whole,
        LikeOp::Like | LikeOp::Ilike => return wildcards(cx, name, op, [value, pattern], escape),
    };
    let syntax = Syntax::new(Dialect::Re2, extent);
    let matched = Pattern::tester(cx, name, &pattern, syntax)?.test(&value)?;
    coalesce(&[matched, Expr::bool(false)])
}

fn wildcards(
    cx: &mut dyn Context,
    name: &'static str,
    op: LikeOp,
    args: [Expr; 2],
    escape: Option<u8>,
) -> Result<Expr> {
    let pattern = args[1].clone();
    let kernel = strict_kernel(name, args, Type::Bool).detail(escape);
    if !pattern.is_closed() || pattern.has_subquery() || pattern.can_fail() {
        return Ok(kernel.try_run(move |input| match_each(input, op, escape)));
    }
    let Value::Bytes(text) = cx.constant(&pattern)? else {
        return Ok(unknown());
    };
    let matcher = Matcher::new(op, &text, escape)?;
    Ok(kernel.run(strict(move |args| {
        Column::from_bits(matcher.rows(args[0].bytes()))
    })))
}

fn text_operand(value: &Expr) -> Result<Expr> {
    match value.ty() {
        ty if ty.required().is_text() => Ok(value.clone()),
        ty => convert(value, &Type::String)
            .or_else(|_| convert(value, &Type::String.optional()))
            .map_err(|_| expected("a string", ty)),
    }
}

fn escape_byte(cx: &mut dyn Context, op: LikeOp, escape: &Expr) -> Result<u8> {
    if !matches!(op, LikeOp::Like | LikeOp::Ilike) {
        bail!("ESCAPE goes only with LIKE and ILIKE");
    }
    match cx.constant(&text_operand(escape)?)?.as_bytes() {
        Some(&[byte]) if byte.is_ascii() && !b"%_\\".contains(&byte) => Ok(byte),
        _ => bail!("ESCAPE takes one ASCII character other than `%`, `_` and `\\`"),
    }
}

fn match_each(input: &Input<'_>, op: LikeOp, escape: Option<u8>) -> Result<Column> {
    let mut compiled = Compiled::default();
    let matched = per_row!(input, (text: Option<&[u8]>, pattern: Option<&[u8]>) -> Result<bool> {
        let (Some(text), Some(pattern)) = (text, pattern) else {
            return Ok(false);
        };
        Ok(compiled.get(pattern, |pattern| Matcher::new(op, pattern, escape))?.matches(text))
    })?;
    Ok(pass_nulls(matched, input.args))
}

enum Matcher {
    Exact(Vec<u8>),
    /// A pattern whose only wildcard is `%`.
    Pieces {
        prefix: Vec<u8>,
        middle: Vec<Finder<'static>>,
        suffix: Vec<u8>,
    },
    Regex(Regex),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Byte(u8),
    AnyCharacter,
    AnyText,
}

impl Matcher {
    fn new(op: LikeOp, pattern: &[u8], escape: Option<u8>) -> Result<Self> {
        let tokens = tokens(pattern, escape)?;
        if op == LikeOp::Like && !tokens.contains(&Token::AnyCharacter) {
            return Ok(Self::pieces(&tokens));
        }
        let flags = if op == LikeOp::Ilike { "is" } else { "s" };
        let source = format!("(?{flags})^{}$", regex_source(&tokens));
        compile(&source).map(Self::Regex)
    }

    fn pieces(tokens: &[Token]) -> Self {
        let mut pieces = tokens
            .split(|token| *token == Token::AnyText)
            .map(literal_bytes);
        let prefix = pieces.next().unwrap_or_default();
        let Some(suffix) = pieces.next_back() else {
            return Self::Exact(prefix);
        };
        let middle = pieces
            .map(|piece| Finder::new(&piece).into_owned())
            .collect();
        Self::Pieces {
            prefix,
            middle,
            suffix,
        }
    }

    fn rows(&self, texts: &Bytes) -> Bitmap {
        match self {
            // A view holds the first four bytes, which settle most rows without reading the text.
            Self::Pieces { prefix, .. } if !prefix.is_empty() => {
                let head = &prefix[..prefix.len().min(4)];
                let word = |bytes: &[u8]| {
                    bytes
                        .iter()
                        .rfold(0, |word, &byte| word << 8 | u32::from(byte))
                };
                let (wanted, mask) = (word(head), word(&[0xff; 4][..head.len()]));
                let mut matched = vec![false; texts.len()];
                for row in test(texts.views(), |view| view.prefix & mask == wanted).true_idx_iter()
                {
                    matched[row] = self.matches(texts.value(row));
                }
                test(&matched, |matched| matched)
            }
            Self::Pieces { middle, .. }
                if let Some(first) = middle.first()
                    && are_laid_end_to_end(texts) =>
            {
                let mut sweep = Sweep::default();
                let mut matched = MutableBitmap::from_len_zeroed(texts.len());
                for (row, view) in texts.views().iter().enumerate() {
                    if view.is_inline() || sweep.may_hold(first, texts, view) {
                        matched.set(row, self.matches(texts.value(row)));
                    }
                }
                matched.into()
            }
            // A clone has a cache of its own, so threads do not contend for one.
            Self::Regex(regex) => {
                let regex = regex.clone();
                texts
                    .values_iter()
                    .map(|text| regex.is_match(text))
                    .collect()
            }
            _ => texts.values_iter().map(|text| self.matches(text)).collect(),
        }
    }

    #[inline]
    fn matches(&self, text: &[u8]) -> bool {
        match self {
            Self::Exact(whole) => text == whole,
            Self::Regex(regex) => regex.is_match(text),
            Self::Pieces {
                prefix,
                middle,
                suffix,
            } => {
                // Most patterns lack one end, and comparing nothing still costs a call.
                let rest = if prefix.is_empty() {
                    Some(text)
                } else {
                    text.strip_prefix(&prefix[..])
                };
                let rest = if suffix.is_empty() {
                    rest
                } else {
                    rest.and_then(|rest| rest.strip_suffix(&suffix[..]))
                };
                let skip = |rest: &'_ [u8], piece: &Finder<'_>| {
                    Some(piece.find(rest)? + piece.needle().len())
                };
                rest.and_then(|rest| {
                    middle
                        .iter()
                        .try_fold(rest, |rest, piece| rest.get(skip(rest, piece)?..))
                })
                .is_some()
            }
        }
    }
}

/// Whether the long texts follow one another in their buffers, and take most of them.
fn are_laid_end_to_end(texts: &Bytes) -> bool {
    let (mut last, mut bytes, mut ascend) = (0, 0, true);
    for view in texts.views().iter().filter(|view| !view.is_inline()) {
        ascend &= std::mem::replace(&mut last, place(view)) <= last;
        bytes += view.length as usize;
    }
    ascend && texts.total_buffer_len() <= 4 * bytes
}

/// One search through whole buffers, which costs far less than one for each short text in them.
#[derive(Default)]
struct Sweep {
    /// Just past the [`place`] of the next occurrence.
    next: u64,
}

impl Sweep {
    /// The views must come in the order of their places.
    #[inline]
    fn may_hold(&mut self, piece: &Finder<'_>, texts: &Bytes, view: &View) -> bool {
        if self.next <= place(view) {
            let rest = &texts.data_buffers()[view.buffer_idx as usize][view.offset as usize..];
            let distance = piece.find(rest).unwrap_or(rest.len()) as u64;
            self.next = (place(view) + distance).min(place(view) | u64::from(u32::MAX)) + 1;
        }
        self.next <= place(view) + u64::from(view.length)
    }
}

/// The buffer and the offset of a long text, as one number.
#[inline]
fn place(view: &View) -> u64 {
    u64::from(view.buffer_idx) << 32 | u64::from(view.offset)
}

fn tokens(pattern: &[u8], escape: Option<u8>) -> Result<Vec<Token>> {
    let (mut tokens, mut bytes) = (Vec::new(), pattern.iter().copied());
    while let Some(byte) = bytes.next() {
        tokens.push(match byte {
            _ if Some(byte) == escape => match bytes.next() {
                Some(escaped) => Token::Byte(escaped),
                None => bail!("a LIKE pattern cannot end with its escape character"),
            },
            b'%' if tokens.last() == Some(&Token::AnyText) => continue,
            b'%' => Token::AnyText,
            b'_' => Token::AnyCharacter,
            _ => Token::Byte(byte),
        });
    }
    Ok(tokens)
}

fn literal_bytes(tokens: &[Token]) -> Vec<u8> {
    let byte = |token: &Token| match token {
        Token::Byte(byte) => Some(*byte),
        _ => None,
    };
    tokens.iter().filter_map(byte).collect()
}

fn regex_source(tokens: &[Token]) -> String {
    let mut source = String::new();
    for run in tokens.chunk_by(|a, b| matches!((a, b), (Token::Byte(_), Token::Byte(_)))) {
        match run[0] {
            Token::AnyText => source.push_str("(?-u:.)*"),
            Token::AnyCharacter => source.push('.'),
            Token::Byte(_) => {
                for chunk in literal_bytes(run).utf8_chunks() {
                    regex_syntax::escape_into(chunk.valid(), &mut source);
                    source.extend(
                        chunk
                            .invalid()
                            .iter()
                            .map(|byte| format!("(?-u:\\x{byte:02x})")),
                    );
                }
            }
        }
    }
    source
}

fn compile(source: &str) -> Result<Regex> {
    Regex::new(source).map_err(|error| {
        let text = error.to_string();
        let cause = text
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        Diagnostic::invalid(format!("the pattern is not valid: {cause}"))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn pieces_agree_with_the_regular_expression(pattern in "[ab%]{0,7}", texts in prop::collection::vec("[ab]{0,15}|a{10,20}b?", 20)) {
            let tokens = tokens(pattern.as_bytes(), None).unwrap();
            let regex = compile(&format!("^{}$", regex_source(&tokens))).unwrap();
            let texts = Bytes::from_slice_values(texts.iter().map(String::as_bytes).collect::<Vec<_>>());
            prop_assert_eq!(Matcher::pieces(&tokens).rows(&texts), Matcher::Regex(regex).rows(&texts));
        }
    }
}
