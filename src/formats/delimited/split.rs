//! Finds the cells and records of delimited text, 64 bytes at a time.
//!
//! A quote opens a quoted cell only at the start of a cell. Anywhere else it is text.

use std::ops::Range;

use crate::formats::text::simd::Lanes;

pub const QUOTE: u8 = b'"';

const BLOCK: usize = 64;

/// The bytes that end a cell and a record, and that enclose a cell.
#[derive(Clone, Copy, Debug)]
pub struct Delimiters {
    pub separator: u8,
    pub line_break: u8,
    pub quote: u8,
}

/// Where the cells of a text are.
pub struct Split {
    /// Where each cell starts, and where one more would.
    pub starts: Vec<u32>,
    /// How many cells there are up to the end of each record.
    record_ends: Vec<u32>,
    /// The last cell is then in no record.
    pub ends_in_quotes: bool,
    pub has_quoted_breaks: bool,
    /// Whether a quote was taken as text.
    pub has_stray_quotes: bool,
}

impl Delimiters {
    /// Splits a text of under 4 GiB. Its last record needs no line break.
    pub fn split(self, text: &[u8]) -> Split {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt")
        {
            // SAFETY: the processor was just found to have these features.
            return unsafe { self.split_with_avx2(text) };
        }
        self.split_portably(text)
    }

    /// The same code, compiled with single instructions for counting and clearing bits.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn split_with_avx2(self, text: &[u8]) -> Split {
        self.split_portably(text)
    }

    #[inline(always)]
    fn split_portably(self, text: &[u8]) -> Split {
        let mut starts = Vec::with_capacity(text.len() / 8 + BLOCK);
        let mut record_ends = Vec::with_capacity(text.len() / BLOCK);
        starts.push(0);
        let scanner = self.scan(
            text,
            #[inline(always)]
            |offset, Ends { cells, mut records }| {
                while records != 0 {
                    let before = cells & (records - 1) & !records;
                    record_ends.push(starts.len() as u32 + before.count_ones());
                    records &= records - 1;
                }
                push_positions(&mut starts, offset as u32 + 1, cells);
            },
        );
        let ends_in_quotes = scanner.inside != 0;
        if !ends_in_quotes && text.last().is_some_and(|&last| last != self.line_break) {
            record_ends.push(starts.len() as u32);
            starts.push(text.len() as u32 + 1);
        }
        Split {
            starts,
            record_ends,
            ends_in_quotes,
            has_quoted_breaks: scanner.quoted_breaks != 0,
            has_stray_quotes: scanner.has_stray_quotes,
        }
    }

    /// Where the last record that has its line break ends.
    pub fn last_record_end(self, text: &[u8]) -> Option<usize> {
        let mut end = None;
        self.scan(text, |offset, Ends { records, .. }| {
            if records != 0 {
                end = Some(offset + BLOCK - records.leading_zeros() as usize);
            }
        });
        end
    }

    #[inline(always)]
    fn scan(self, text: &[u8], mut visit: impl FnMut(usize, Ends)) -> Scanner {
        let mut scanner = Scanner {
            delimiters: self,
            inside: 0,
            may_open: 1,
            quoted_breaks: 0,
            has_stray_quotes: false,
        };
        let (blocks, rest) = text.as_chunks();
        let mut padded = [0; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        for index in 0..=blocks.len() {
            let block = blocks.get(index).unwrap_or(&padded);
            visit(index * BLOCK, scanner.step(block));
        }
        scanner
    }
}

impl Split {
    /// The cells of each record, as positions in `starts`.
    pub fn records(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let mut start = 0;
        let ends = self.record_ends.iter().map(|&end| end as usize);
        ends.map(move |end| std::mem::replace(&mut start, end)..end)
    }

    /// The text of consecutive cells, with the separators between them.
    #[inline(always)]
    pub fn text_of<'t>(&self, text: &'t [u8], cells: Range<usize>) -> &'t [u8] {
        &text[self.starts[cells.start] as usize..self.starts[cells.end] as usize - 1]
    }
}

/// The bytes of a block that end a cell and those that end a record, one bit each.
struct Ends {
    cells: u64,
    records: u64,
}

/// What one block needs to know of those before it.
struct Scanner {
    delimiters: Delimiters,
    /// All ones within quotes, else zero.
    inside: u64,
    /// One if a quote in the next byte would open a cell or double the quote before it.
    may_open: u64,
    quoted_breaks: u64,
    has_stray_quotes: bool,
}

impl Scanner {
    #[inline(always)]
    fn step(&mut self, block: &[u8; BLOCK]) -> Ends {
        let breaks = positions_of(self.delimiters.line_break, block);
        let ends = positions_of(self.delimiters.separator, block) | breaks;
        let mut quotes = positions_of(self.delimiters.quote, block);
        let mut inside = self.inside;
        while quotes != 0 {
            let toggled = self.inside ^ running_parity(quotes);
            let stray = quotes & toggled & !((ends | quotes) << 1 | self.may_open);
            if stray == 0 {
                inside = toggled;
                break;
            }
            self.has_stray_quotes = true;
            quotes ^= stray.isolate_lowest_one();
        }
        self.inside = (inside >> 63).wrapping_neg();
        self.may_open = (ends | quotes) >> 63;
        self.quoted_breaks |= breaks & inside;
        Ends {
            cells: ends & !inside,
            records: breaks & !inside,
        }
    }
}

#[inline(always)]
fn positions_of(byte: u8, block: &[u8; BLOCK]) -> u64 {
    let parts = block.as_chunks().0.iter().rev();
    parts.fold(0, |found, part| {
        found << Lanes::WIDTH | u64::from(Lanes::load(part).equal_to(byte))
    })
}

/// Sets each bit at or below which an odd number of bits are set.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    let shifts = [1, 2, 4, 8, 16, 32].into_iter();
    shifts.fold(bits, |parity, shift| parity ^ parity << shift)
}

/// Appends the position of each set bit. Going eight at a time spares a mispredicted branch.
#[inline(always)]
fn push_positions(positions: &mut Vec<u32>, offset: u32, mut bits: u64) {
    let length = positions.len() + bits.count_ones() as usize;
    while bits != 0 {
        let group: [u32; 8] = std::array::from_fn(|_| {
            let position = offset + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
            position
        });
        positions.extend_from_slice(&group);
    }
    positions.truncate(length);
}
