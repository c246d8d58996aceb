//! Rewrites a chunk of an unusual dialect in the usual one, which keeps the usual one fast.

use std::borrow::Cow;

use super::grid::{unclosed, without_returns};
use super::split::{Delimiters, QUOTE};
use crate::formats::text::{Fault, offset_in};
use crate::formats::{BlankRows, Escape, FileHints, Ragged};

/// Stands where a backslash was dropped, so that offsets hold. UTF-8 never has this byte.
const DROPPED: u8 = 0xFF;

pub struct Tidier {
    delimiters: Delimiters,
    hints: FileHints,
}

pub struct Tidied {
    pub text: Vec<u8>,
    /// Where each record starts in the new text and in the old.
    starts: Vec<(usize, usize)>,
}

impl Tidier {
    /// Gives nothing for the usual dialect.
    pub fn new(delimiters: Delimiters, hints: &FileHints) -> Option<Self> {
        let is_usual = delimiters.quote == QUOTE
            && hints.escape != Some(Escape::Backslash)
            && hints.blank_rows != Some(BlankRows::Skip)
            && hints.ragged.is_none()
            && hints.nulls.is_empty();
        (!is_usual).then(|| Self {
            delimiters,
            hints: hints.clone(),
        })
    }

    /// A text of the same length, in which quotes are escaped by doubling.
    pub fn with_doubled_quotes<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        if self.hints.escape != Some(Escape::Backslash) {
            return text.into();
        }
        let (mut text, mut at) = (text.to_vec(), 0);
        while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
            at += found;
            match text.get(at + 1) {
                Some(b'\\') => text[at] = DROPPED,
                Some(&next) if next == self.delimiters.quote => text[at] = next,
                _ => {}
            }
            at += 2;
        }
        text.into()
    }

    pub fn rewrite(&self, text: &[u8], width: usize) -> Result<Tidied, Fault> {
        let text = &*self.with_doubled_quotes(text);
        let (split, separator) = (self.delimiters.split(text), self.delimiters.separator);
        if split.ends_in_quotes {
            return Err(unclosed(split.starts.last().map_or(0, |&at| at as usize)));
        }
        let (mut out, mut starts) = (Vec::with_capacity(text.len()), Vec::new());
        for cells in split.records() {
            let line = without_returns(split.text_of(text, cells.clone()));
            let is_empty = line.trim_ascii().is_empty() && cells.len() == 1;
            let skips_blank = self.hints.blank_rows == Some(BlankRows::Skip);
            if (is_empty && width > 1)
                || (skips_blank && (is_empty || super::is_bare(line, separator)))
                || (cells.len() != width && self.hints.ragged == Some(Ragged::Skip))
            {
                continue;
            }
            starts.push((out.len(), offset_in(text, line)));
            let count = self.hints.ragged.map_or(cells.len(), |_| width);
            for index in 0..count {
                let first = cells.start + index;
                let end = if index + 1 == count {
                    cells.end
                } else {
                    first + 1
                };
                if first < cells.end {
                    let cell = without_returns(split.text_of(text, first..end));
                    self.write_cell(cell, end - first, &mut out);
                }
                out.push(separator);
            }
            out.pop();
            out.push(self.delimiters.line_break);
        }
        Ok(Tidied { text: out, starts })
    }

    /// Writes as one cell what the file has as `count` of them.
    pub fn write_cell(&self, cell: &[u8], count: usize, out: &mut Vec<u8>) {
        let is_null = |null: &String| null.as_bytes() == cell.trim_ascii();
        if self.hints.nulls.iter().any(is_null) {
            return;
        }
        let quote = self.delimiters.quote;
        let inner = cell
            .strip_circumfix(&[quote], &[quote])
            .filter(|_| count == 1);
        // What is left as it is gets the usual checks of its quotes.
        if count == 1 && (quote == QUOTE || (inner.is_none() && cell.first() != Some(&QUOTE))) {
            return out.extend(cell.iter().filter(|&&byte| byte != DROPPED));
        }
        out.push(QUOTE);
        let mut bytes = inner.unwrap_or(cell).iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            bytes.next_if(|&next| inner.is_some() && byte == quote && next == quote);
            out.extend((byte != DROPPED).then_some(byte));
            out.extend((byte == QUOTE).then_some(QUOTE));
        }
        out.push(QUOTE);
    }
}

impl Tidied {
    /// Moves a fault to its record in the old text.
    pub fn restore(&self, fault: Fault) -> Fault {
        fault.moved(|at| {
            let next = self.starts.partition_point(|start| start.0 <= at);
            self.starts[..next].last().map_or(0, |start| start.1)
        })
    }
}
