//! A chunk of delimited text as rows of equal width, and the meaning of a cell's quotes.

use std::ops::Range;

use super::split::{Delimiters, QUOTE, Split};
use crate::formats::text::{Breaks, Fault, offset_in};

/// What a file puts after each separator.
#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    None,
    Space,
}

pub struct Grid<'t> {
    pub text: &'t [u8],
    split: Split,
    width: usize,
    padding: Padding,
    /// The first cell of each row.
    rows: Vec<u32>,
}

impl<'t> Grid<'t> {
    /// Blank lines are skipped, except that in a table of one column they are its NULLs.
    pub fn new(
        text: &'t [u8],
        delimiters: Delimiters,
        width: usize,
        padding: Padding,
    ) -> Result<Self, Fault> {
        let split = delimiters.split(text);
        let mut rows = Vec::with_capacity(split.records().len());
        for cells in split.records() {
            if split.has_quoted_breaks || split.has_stray_quotes {
                check_quotes(text, &split, cells.clone(), delimiters)?;
            }
            if cells.len() == width {
                rows.push(cells.start as u32);
                continue;
            }
            let line = split.text_of(text, cells.clone());
            if !line.trim_ascii().is_empty() {
                return Err(ragged(offset_in(text, line), cells.len(), width));
            }
        }
        if split.ends_in_quotes {
            return Err(unclosed(split.starts.last().map_or(0, |&at| at as usize)));
        }
        Ok(Self {
            text,
            split,
            width,
            padding,
            rows,
        })
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn breaks(&self) -> Breaks {
        match self.split.has_quoted_breaks {
            true => Breaks::Anywhere,
            false => Breaks::BetweenRecords,
        }
    }

    /// The cells of a column as they are written, quotes included.
    pub fn cells(&self, column: usize) -> impl ExactSizeIterator<Item = &'t [u8]> {
        let is_last = column + 1 == self.width;
        let is_padded = column > 0 && self.padding == Padding::Space;
        self.rows.iter().map(
            #[inline(always)]
            move |&first| {
                let at = first as usize + column;
                let cell = match self.split.text_of(self.text, at..at + 1) {
                    [b' ', cell @ ..] if is_padded => cell,
                    cell => cell,
                };
                if is_last { without_returns(cell) } else { cell }
            },
        )
    }
}

/// A quote that is closed lines later in the middle of a cell was never meant to open one, and
/// has swallowed the rows between. One after a backslash is of another dialect.
fn check_quotes(
    text: &[u8],
    split: &Split,
    cells: Range<usize>,
    delimiters: Delimiters,
) -> Result<(), Fault> {
    for cell in cells.map(|at| without_returns(split.text_of(text, at..at + 1))) {
        if cell.first() != Some(&QUOTE) || unquote(cell, &mut Vec::new()).len() < cell.len() {
            continue;
        }
        let at = offset_in(text, cell);
        if memchr::memmem::find(cell, br#"\""#).is_some() {
            let fault = Fault::new(at, "a quoted cell has a backslash before a quote");
            return Err(fault.hint("WITH escape = 'backslash' reads that as one quote"));
        }
        if memchr::memchr(delimiters.line_break, cell).is_some() {
            return Err(unclosed(at));
        }
    }
    Ok(())
}

pub fn unclosed(at: usize) -> Fault {
    Fault::new(at, "a cell starts with a quote that is not closed")
        .hint("if quotes in this file are just text, say WITH quote = 'none'")
}

fn ragged(at: usize, found: usize, width: usize) -> Fault {
    let cells = if found == 1 { "cell" } else { "cells" };
    let message = format!("the row has {found} {cells}, but the header has {width}");
    let fill = match found > width {
        true => "leaves the rest of a long row in the last column",
        false => "takes missing cells as NULL",
    };
    Fault::new(at, message)
        .hint(format!(
            "WITH ragged = 'fill' {fill}, and 'skip' leaves such rows out"
        ))
        .hint("WITH skip_rows = N and skip_footer = N leave out lines above and below the table")
}

#[inline(always)]
pub fn without_returns(mut cell: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r'] = cell {
        cell = rest;
    }
    cell
}

/// What lies between the quotes at both ends of a cell.
#[inline]
pub fn between_quotes(cell: &[u8]) -> Option<&[u8]> {
    match cell {
        [QUOTE, inner @ .., QUOTE] => Some(inner),
        _ => None,
    }
}

/// The text that a cell stands for. One that is not wholly and properly quoted stands for itself.
#[inline(always)]
pub fn unquote<'a>(cell: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    let text = between_quotes(cell).and_then(|inner| undouble(inner, scratch));
    text.unwrap_or(cell)
}

/// Makes each pair of quotes one, unless a quote stands alone.
fn undouble<'a>(mut rest: &'a [u8], scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    scratch.clear();
    while let Some(at) = memchr::memchr(QUOTE, rest) {
        scratch.extend_from_slice(&rest[..=at]);
        rest = rest[at + 1..].strip_prefix(&[QUOTE])?;
    }
    if scratch.is_empty() {
        return Some(rest);
    }
    scratch.extend_from_slice(rest);
    Some(scratch)
}
