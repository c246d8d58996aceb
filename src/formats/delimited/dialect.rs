//! Works out from the start of a file how it is delimited and what its columns are called.

use std::sync::Arc;

use super::grid::{self, Padding, between_quotes, unquote, without_returns};
use super::layout::{self, SEPARATORS, Titles};
use super::split::{Delimiters, QUOTE};
use super::tidy::Tidier;
use super::{Origin, Separator, is_bare};
use crate::formats::names::distinct_names;
use crate::formats::text::{Fault, Head, check_encoding};
use crate::formats::{BlankRows, Escape, FileHints, Note, ReadOptions};

/// How much text the choice of a separator looks at beyond the first line.
const EVIDENCE_BYTES: usize = 8 << 10;

pub struct Dialect {
    pub origin: Origin,
    /// As the script gave them.
    pub hints: FileHints,
    pub delimiters: Delimiters,
    pub tidier: Option<Tidier>,
    pub padding: Padding,
    pub names: Vec<Arc<str>>,
    /// How many of the last columns have no name.
    pub spare_columns: usize,
    pub body_start: usize,
    /// The writer quotes every cell, so that it can only write a missing number as `""`.
    pub quotes_all: bool,
    pub evidence: Evidence,
}

/// What the notes on a file are made from.
#[derive(Default)]
pub struct Evidence {
    /// How many lines are above the header, if some were taken for titles.
    pub title_lines: usize,
    pub written_names: Vec<Arc<str>>,
    pub first_rows: Vec<u8>,
    pub last_line: Vec<u8>,
    pub ends_with_bare_rows: bool,
    /// From whoever made the text.
    pub notes: Vec<Note>,
}

impl Dialect {
    /// Gives `None` if the header goes on beyond `head`. `tail` is the end of the text, or empty.
    pub fn detect(
        head: &Head,
        tail: &[u8],
        origin: Origin,
        options: &ReadOptions,
    ) -> Result<Option<Self>, Fault> {
        let (hints, line_break) = (&options.hints, line_break(&head.text));
        let mut start = head.start();
        let lines = head.text[start..].split_inclusive(|&byte| byte == line_break);
        let skipped = lines.take(hints.skip_rows.unwrap_or(0));
        start += skipped.map(<[u8]>::len).sum::<usize>();
        start += blank_lines(&head.text[start..], line_break);
        let stated = stated_separator(&head.text[start..], line_break);
        start += stated.map_or(0, |(_, length)| length);

        let stated = hints.separator.or(stated.map(|(separator, _)| separator));
        let (usual, stated) = match origin {
            Origin::Text(usual) => (usual, stated),
            Origin::Sheet => (Separator::Comma, Some(b',')),
        };
        let mut delimiters = Delimiters {
            separator: stated.unwrap_or(usual.byte()),
            line_break,
            quote: hints.quote.unwrap_or(QUOTE),
        };
        let titles = match (hints.skip_rows, hints.header) {
            (None, None | Some(true)) => Titles::Possible,
            _ => Titles::Absent,
        };
        let candidates = stated
            .as_ref()
            .map_or(&SEPARATORS[..], std::slice::from_ref);
        let mut evidence = evidence_in(&head.text[start..], line_break).to_vec();
        if hints.escape == Some(Escape::Backslash) {
            hide_escapes(&mut evidence);
        }
        let mut title_lines = 0;
        if let Some(layout) = layout::choose(&evidence, delimiters, candidates, usual, titles) {
            delimiters.separator = layout.separator;
            start += layout.header_start;
            if layout.header_start > 0 {
                title_lines = memchr::memchr_iter(line_break, &head.text[..start]).count();
            }
        }

        let text = &head.text[start..];
        let read = |text| Self::read_header(text, delimiters, origin, hints);
        let evidence = evidence_in(text, line_break);
        let within_evidence = read(evidence).filter(|found| found.body_start <= evidence.len());
        let Some(mut dialect) = within_evidence.or_else(|| read(text)) else {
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
        if hints.header == Some(false) {
            dialect.body_start = start;
            dialect.name_by_position(options);
        }
        dialect.evidence.title_lines = title_lines;
        dialect.look_at_rows(head, tail);
        Ok(Some(dialect))
    }

    /// The body of the result starts beyond `text` if the header has no line break.
    fn read_header(
        text: &[u8],
        delimiters: Delimiters,
        origin: Origin,
        hints: &FileHints,
    ) -> Option<Self> {
        // A name is never NULL.
        let tidier = Tidier::new(
            delimiters,
            &FileHints {
                nulls: Vec::new(),
                ..hints.clone()
            },
        );
        let text = &*(tidier.as_ref()).map_or(text.into(), |t| t.with_doubled_quotes(text));
        let split = delimiters.split(text);
        let mut records = split.records();
        let header = match records.next() {
            None if split.ends_in_quotes => return None,
            header => header.unwrap_or_default(),
        };
        let cell = |at: usize| without_returns(split.text_of(text, at..at + 1));
        let name = |at: usize| {
            let mut written = Vec::new();
            match &tidier {
                Some(tidier) => tidier.write_cell(cell(at).trim_ascii(), 1, &mut written),
                None => written.extend(cell(at).trim_ascii()),
            }
            String::from_utf8_lossy(unquote(&written, &mut Vec::new())).into()
        };
        let mut written_names: Vec<Arc<str>> = header.clone().map(name).collect();
        // Some writers end every row with a separator, but not the header. The last may be cut.
        let rows: Vec<_> = records.collect();
        let ends_spare = |row: &std::ops::Range<usize>| {
            row.len() == header.len() + 1 && cell(row.end - 1).is_empty()
        };
        let whole_rows = &rows[..rows.len().saturating_sub(1).max(rows.len().min(1))];
        if !whole_rows.is_empty() && whole_rows.iter().all(ends_spare) {
            written_names.push("".into());
        }
        let unnamed = written_names.iter().skip(1).rev();
        let first_row_end = rows.first().map_or(header.end, |row| row.end);
        let is_padded = (1..header.end).all(|at| cell(at).starts_with(b" "));
        Some(Self {
            origin,
            hints: hints.clone(),
            delimiters,
            tidier: None,
            padding: if is_padded {
                Padding::Space
            } else {
                Padding::None
            },
            names: distinct_names(written_names.clone()),
            spare_columns: unnamed.take_while(|name| name.is_empty()).count(),
            body_start: split.starts[header.end] as usize,
            quotes_all: origin != Origin::Sheet
                && (0..first_row_end).all(|at| between_quotes(cell(at)).is_some()),
            evidence: Evidence {
                written_names,
                ..Evidence::default()
            },
        })
    }

    /// Without a header, the columns take the declared names if those are as many.
    fn name_by_position(&mut self, ReadOptions { declared, .. }: &ReadOptions) {
        self.names = distinct_names(vec!["".into(); self.names.len()]);
        let is_numbered = declared.iter().any(|one| self.names.contains(&one.name));
        if declared.len() == self.names.len() && !is_numbered {
            self.names = declared.iter().map(|one| one.name.clone()).collect();
        }
        self.evidence.written_names.clone_from(&self.names);
        self.spare_columns = 0;
    }

    /// A spreadsheet leaves rows of bare separators below its table. Elsewhere they are NULLs.
    fn look_at_rows(&mut self, head: &Head, tail: &[u8]) {
        let Delimiters {
            separator,
            line_break,
            ..
        } = self.delimiters;
        let tail = tail.trim_suffix(&[line_break]);
        let mut last_lines = tail.rsplit(|&byte| byte == line_break).map(without_returns);
        let is_bare = |line: &[u8]| is_bare(line, separator);
        self.evidence.ends_with_bare_rows = self.origin != Origin::Sheet
            && self.hints.blank_rows.is_none()
            && last_lines.clone().next().is_some_and(is_bare);
        let last_line = last_lines.find(|line| !line.trim_ascii().is_empty() && !is_bare(line));
        self.evidence.last_line = last_line.unwrap_or_default().to_vec();

        let mut hints = self.hints.clone();
        if self.evidence.ends_with_bare_rows {
            hints.blank_rows = Some(BlankRows::Skip);
        }
        if self.quotes_all || self.origin == Origin::Sheet {
            hints
                .nulls
                .extend(self.hints.nulls.iter().map(|null| format!("\"{null}\"")));
        }
        self.tidier = Tidier::new(self.delimiters, &hints);

        let body = &head.text[self.body_start..];
        let rows = &body[..body.len().min(EVIDENCE_BYTES)];
        let end = match head.is_whole && rows.len() == body.len() {
            true => rows.len(),
            false => self.record_end(rows).unwrap_or(0),
        };
        self.evidence.first_rows = rows[..end].to_vec();
    }
}

fn evidence_in(text: &[u8], line_break: u8) -> &[u8] {
    let first_line = memchr::memchr(line_break, text).unwrap_or(text.len());
    &text[..text.len().min(first_line + EVIDENCE_BYTES)]
}

/// Keeps a quote or separator after a backslash from counting as one.
fn hide_escapes(text: &mut [u8]) {
    let mut bytes = text.iter_mut();
    while let Some(escaped) = bytes
        .find(|byte| **byte == b'\\')
        .and_then(|_| bytes.next())
    {
        *escaped = b'_';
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
