//! Works out from the start of a file how it is delimited and what its columns are called.

use std::sync::Arc;

use super::Separator;
use super::grid::{self, Padding, between_quotes, unquote, without_returns};
use super::split::Delimiters;
use crate::formats::names::distinct_names;
use crate::formats::text::{Fault, Head, check_encoding};

/// Of two separators that fit a file equally, the later wins: text holds commas more often.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];

/// How much text the choice of a separator looks at beyond the first line.
const EVIDENCE_BYTES: usize = 8 << 10;

pub struct Dialect {
    pub delimiters: Delimiters,
    pub padding: Padding,
    pub names: Vec<Arc<str>>,
    pub body_start: usize,
    /// The writer quotes every cell, so that it can only write a missing number as `""`.
    pub quotes_all: bool,
}

impl Dialect {
    /// Gives `None` if the header goes on beyond `head`.
    pub fn detect(head: &Head, usual: Separator) -> Result<Option<Self>, Fault> {
        let line_break = line_break(&head.text);
        let mut start = head.start();
        start += blank_lines(&head.text[start..], line_break);
        let stated = stated_separator(&head.text[start..], line_break);
        start += stated.map_or(0, |(_, length)| length);

        let text = &head.text[start..];
        let first_line = memchr::memchr(line_break, text).unwrap_or(text.len());
        let evidence = &text[..text.len().min(first_line + EVIDENCE_BYTES)];
        let separator = stated.map(|(separator, _)| separator);
        let separator = separator.unwrap_or_else(|| choose_separator(evidence, line_break, usual));
        let delimiters = Delimiters {
            separator,
            line_break,
        };
        let mut dialect = Self::read_header(evidence, delimiters);
        if dialect
            .as_ref()
            .is_none_or(|found| found.body_start > evidence.len())
        {
            dialect = Self::read_header(text, delimiters);
        }
        let Some(mut dialect) = dialect else {
            return match head.is_whole {
                true => Err(grid::unclosed(start)),
                false => Ok(None),
            };
        };
        if !head.is_whole && (text.is_empty() || dialect.body_start > text.len()) {
            return Ok(None);
        }
        let header = &text[..dialect.body_start.min(text.len())];
        check_encoding(header).map_err(|fault| fault.shifted(start))?;
        // A zero byte is valid UTF-8, but here it is a sign of UTF-16 without a byte order mark.
        if header.contains(&0) {
            return Err(Fault::wrong_encoding(start));
        }
        dialect.body_start = start + header.len();
        Ok(Some(dialect))
    }

    /// The body of the result starts beyond `text` if the header has no line break.
    fn read_header(text: &[u8], delimiters: Delimiters) -> Option<Self> {
        let split = delimiters.split(text);
        let mut records = split.records();
        let header = match records.next() {
            None if split.ends_in_quotes => return None,
            header => header.unwrap_or_default(),
        };
        let cell = |at: usize| without_returns(split.text_of(text, at..at + 1));
        let first_row_end = records.next().map_or(header.end, |row| row.end);
        let is_padded = (1..header.end).all(|at| cell(at).starts_with(b" "));
        Some(Self {
            delimiters,
            padding: if is_padded {
                Padding::Space
            } else {
                Padding::None
            },
            names: column_names(header.clone().map(cell)),
            body_start: split.starts[header.end] as usize,
            quotes_all: (0..first_row_end).all(|at| between_quotes(cell(at)).is_some()),
        })
    }
}

/// A lone carriage return ends the lines of files from old Macs.
fn line_break(text: &[u8]) -> u8 {
    let count = |byte| memchr::memchr_iter(byte, text).count();
    let first = memchr::memchr2(b'\r', b'\n', text).unwrap_or(text.len());
    let after_returns = text[first..].iter().find(|&&byte| byte != b'\r');
    match after_returns != Some(&b'\n') && count(b'\r') > count(b'\n') {
        true => b'\r',
        false => b'\n',
    }
}

/// The length of the blank lines that a text starts with.
fn blank_lines(text: &[u8], line_break: u8) -> usize {
    let blanks = text.len() - text.trim_ascii_start().len();
    match blanks == text.len() {
        true => blanks,
        false => memchr::memrchr(line_break, &text[..blanks]).map_or(0, |at| at + 1),
    }
}

/// Reads a first line such as `sep=;`, which spreadsheets understand, and gives its length too.
fn stated_separator(text: &[u8], line_break: u8) -> Option<(u8, usize)> {
    let end = memchr::memchr(line_break, text)?;
    let stated = without_returns(&text[..end]).strip_prefix(b"sep=")?;
    let separator = SEPARATORS.into_iter().find(|&known| stated == [known])?;
    Some((separator, end + 1))
}

/// Picks the separator that parts the header, and the rows into as many cells.
fn choose_separator(text: &[u8], line_break: u8, usual: Separator) -> u8 {
    let usual = usual.byte();
    let score = |separator: u8| {
        memchr::memchr(separator, text)?;
        let delimiters = Delimiters {
            separator,
            line_break,
        };
        let split = delimiters.split(text);
        let mut records = split.records();
        let width = records.next()?.len();
        let fitting_rows = records.filter(|cells| cells.len() == width).count();
        let is_named_tab = separator == usual && usual == b'\t';
        (width > 1).then_some(((fitting_rows, is_named_tab, width), separator))
    };
    let scores = SEPARATORS.into_iter().filter_map(score);
    let best = scores.max_by_key(|(score, _)| *score);
    best.map_or(usual, |(_, separator)| separator)
}

fn column_names<'t>(header: impl Iterator<Item = &'t [u8]>) -> Vec<Arc<str>> {
    let mut scratch = Vec::new();
    let name =
        |cell: &[u8]| String::from_utf8_lossy(unquote(cell.trim_ascii(), &mut scratch)).into();
    distinct_names(header.map(name).collect())
}
