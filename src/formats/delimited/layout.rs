//! Finds the table in the first lines of a file: its separator, and its header below any titles.

use std::ops::Range;

use super::Separator;
use super::grid::between_quotes;
use super::split::{Delimiters, Split};
use crate::formats::text::Shape;
use crate::formats::text::kinds::Kinds;
use crate::formats::text::offset_in;

/// Of two separators that fit a file equally, the later wins: text holds commas more often.
pub const SEPARATORS: [u8; 4] = *b"|,;\t";

const MOST_TITLE_LINES: usize = 50;

#[derive(Clone, Copy)]
pub struct Layout {
    pub separator: u8,
    pub header_start: usize,
    /// How many records below the header have as many cells as it.
    fitting_rows: usize,
    width: usize,
}

/// The first records of a text, as one separator parts them.
struct Records<'t> {
    text: &'t [u8],
    split: Split,
    cells: Vec<Range<usize>>,
}

/// Where the header may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Titles {
    Possible,
    Absent,
}

/// Picks the separator that parts a header, and the most rows into as many cells.
pub fn choose(
    text: &[u8],
    delimiters: Delimiters,
    candidates: &[u8],
    usual: Separator,
    titles: Titles,
) -> Option<Layout> {
    let layout = |&separator: &u8| {
        memchr::memchr(separator, text)?;
        let split = Delimiters {
            separator,
            ..delimiters
        }
        .split(text);
        let cells = split.records().collect();
        let records = Records { text, split, cells };
        let below_titles = (titles == Titles::Possible).then(|| records.header_below_titles());
        records.layout(separator, below_titles.flatten().unwrap_or(0))
    };
    candidates.iter().filter_map(layout).max_by_key(|layout| {
        let is_named_tab = layout.separator == b'\t' && usual == Separator::Tab;
        let is_first = layout.header_start == 0;
        (layout.fitting_rows, is_first, is_named_tab, layout.width)
    })
}

/// Whether a cell holds a number, a date or a truth value. Years are common as names of columns.
pub fn is_value(cell: &[u8]) -> bool {
    let text = between_quotes(cell).unwrap_or(cell).trim_ascii();
    let mut kinds = Kinds::ALL;
    kinds.narrow(text);
    !text.is_empty() && !kinds.is_final() && !is_year(text)
}

pub fn is_year(text: &[u8]) -> bool {
    matches!(text, [b'1', b'9', _, _] | [b'2', b'0', _, _]) && text.iter().all(u8::is_ascii_digit)
}

impl Records<'_> {
    fn layout(&self, separator: u8, header: usize) -> Option<Layout> {
        let cells = self.cells.get(header)?;
        let width = cells.len();
        let rows = self.cells[header + 1..].iter();
        let fits = |row: &&Range<usize>| row.len() == width || self.has_spare_cell(row, width);
        (width > 1).then(|| Layout {
            separator,
            header_start: offset_in(self.text, self.split.text_of(self.text, cells.clone())),
            fitting_rows: rows.filter(fits).count(),
            width,
        })
    }

    fn has_spare_cell(&self, row: &Range<usize>, width: usize) -> bool {
        row.len() == width + 1 && self.cell(row.end - 1).is_empty()
    }

    fn cell(&self, at: usize) -> &[u8] {
        self.split.text_of(self.text, at..at + 1).trim_ascii()
    }

    fn filled(&self, record: usize) -> impl Iterator<Item = &[u8]> {
        let cells = self.cells[record].clone().map(|at| self.cell(at));
        cells.filter(|cell| !matches!(*cell, b"" | b"\"\""))
    }

    /// The first record that names most columns, if what is above it cannot be a header or rows.
    fn header_below_titles(&self) -> Option<usize> {
        let filled = |record| self.filled(record).count();
        // The last record may be cut short, or be a footer.
        let mut widths: Vec<_> = self.cells.iter().map(Range::len).collect();
        widths.drain(..widths.len().min(2 * MOST_TITLE_LINES) / 2);
        widths.sort_unstable();
        let width = *widths.get(widths.len() / 2).filter(|&&width| width > 1)?;

        let first_cell = |record: usize| self.cell(self.cells[record].start);
        // Data frames leave the name of their index empty.
        let named = |record| filled(record) + usize::from(first_cell(record).is_empty());
        let is_full = |&record: &usize| {
            self.cells[record].len() == width && filled(record) > 0 && 2 * named(record) > width
        };
        let records = 0..self.cells.len().min(MOST_TITLE_LINES + 1);
        let header = records.into_iter().find(is_full)?;
        let above = header.checked_sub(1)?;
        let is_set_apart = filled(above) == 0 || first_cell(above).starts_with(b"#");
        let has_values = |record| record < self.cells.len() && self.filled(record).any(is_value);
        let is_above_values = 2 * filled(above) <= width && has_values(header + 1);
        ((is_set_apart || is_above_values) && !has_values(header)).then_some(header)
    }
}
