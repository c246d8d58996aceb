//! Cuts a file's text into chunks of whole records, to be parsed on any thread.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use memmap2::Mmap;

use super::{Breaks, Chunk, Fault, Source, Syntax};
use crate::Diagnostic;

/// It also keeps every offset in a chunk within 32 bits.
pub const LONGEST_RECORD: usize = 256 << 20;

/// A fault in the text, whose line is yet to be found, or any other error.
pub enum Failure {
    Text(Fault),
    Other(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Other(error)
    }
}

impl Fault {
    pub(super) fn long_record(at: usize) -> Self {
        let message = format!("a record is longer than {} MiB", LONGEST_RECORD >> 20);
        Self::new(at, message).hint("a quote may have been left open")
    }
}

/// A file's text, and what is known of it.
pub struct Document<S> {
    pub source: Source,
    pub syntax: S,
    /// The length of the text, unless only reading all of it would tell.
    pub length: Option<usize>,
}

/// The chunks of a document, in order. The file is first opened when one is asked for.
///
/// Cutting at line breaks is a guess that verifies itself: the first chunk starts with a record,
/// and a chunk that starts with one and parses to its end is followed by one.
pub struct Cuts<S> {
    document: Arc<Document<S>>,
    breaks: Breaks,
    chunk_bytes: usize,
    input: Input,
    /// Where the next chunk starts in the text.
    start: usize,
    index: usize,
    /// How much text to gather before searching again for the end of a long record.
    next_search: usize,
}

enum Input {
    Unopened,
    Mapped(Arc<Mmap>),
    /// With the text that was read beyond the last chunk.
    Streamed(Box<dyn Read + Send>, Vec<u8>),
    Finished,
}

/// One chunk, perhaps yet to be read.
pub struct Cut {
    pub index: usize,
    pub is_last: bool,
    start: usize,
    text: Held,
}

enum Held {
    /// All of a short text, of this length.
    Unread(usize),
    Mapped(Arc<Mmap>, Range<usize>),
    Owned(Vec<u8>),
}

impl<S: Syntax> Cuts<S> {
    pub fn new(document: Arc<Document<S>>, breaks: Breaks, chunk_bytes: usize) -> Self {
        Self {
            start: document.syntax.body_start(),
            document,
            breaks,
            chunk_bytes,
            input: Input::Unopened,
            index: 0,
            next_search: 0,
        }
    }

    /// The number of chunks, where it is known beforehand.
    fn total(&self) -> Option<usize> {
        let body = self.document.length?;
        let body = body.saturating_sub(self.document.syntax.body_start());
        let total = body.div_ceil(self.chunk_bytes).max(1);
        (total == 1 || self.document.source.is_plain()).then_some(total)
    }

    /// Takes the next chunk, leaving the input finished if it is the last or cannot be had.
    fn advance(&mut self) -> Result<Held, Failure> {
        let source = &self.document.source;
        match std::mem::replace(&mut self.input, Input::Finished) {
            Input::Mapped(map) => self.cut_mapped(map),
            Input::Streamed(reader, rest) => self.cut_streamed(reader, rest),
            Input::Unopened | Input::Finished => match (self.total(), self.document.length) {
                (Some(1), Some(length)) => Ok(Held::Unread(length)),
                (Some(_), _) => self.cut_mapped(Arc::new(source.map()?)),
                (None, _) => {
                    let mut reader = source.reader()?;
                    source.read_more(&mut reader, self.start, &mut Vec::new())?;
                    self.cut_streamed(reader, Vec::new())
                }
            },
        }
    }

    /// Each chunk holds the records that end in its stretch of the file, which may be none.
    fn cut_mapped(&mut self, map: Arc<Mmap>) -> Result<Held, Failure> {
        let start = self.start;
        let limit = self.document.syntax.body_start() + (self.index + 1) * self.chunk_bytes;
        if limit >= map.len() {
            let rest = start.min(map.len())..map.len();
            return Ok(Held::Mapped(map, rest));
        }
        self.start += self.whole_records(&map[start..limit])?;
        self.input = Input::Mapped(map.clone());
        Ok(Held::Mapped(map, start..self.start))
    }

    fn cut_streamed(
        &mut self,
        mut reader: Box<dyn Read + Send>,
        mut text: Vec<u8>,
    ) -> Result<Held, Failure> {
        loop {
            let source = &self.document.source;
            text.reserve(self.chunk_bytes);
            if source.read_more(&mut reader, self.chunk_bytes, &mut text)? < self.chunk_bytes {
                return Ok(Held::Owned(text));
            }
            let length = self.whole_records(&text)?;
            if length > 0 {
                self.start += length;
                self.input = Input::Streamed(reader, text.split_off(length));
                return Ok(Held::Owned(text));
            }
        }
    }

    /// How many bytes to cut from `text`. Searches back off, so a long record takes linear time.
    fn whole_records(&mut self, text: &[u8]) -> Result<usize, Failure> {
        if text.len() < self.next_search {
            return Ok(0);
        }
        let syntax = &self.document.syntax;
        let end = match self.breaks {
            Breaks::BetweenRecords => memchr::memrchr(syntax.line_break(), text).map(|at| at + 1),
            Breaks::Anywhere => syntax.last_record_end(text),
        };
        self.next_search = end.map_or((2 * text.len()).min(LONGEST_RECORD), |_| 0);
        if end.is_none() && text.len() >= LONGEST_RECORD {
            return Err(Failure::Text(Fault::long_record(self.start)));
        }
        Ok(end.unwrap_or(0))
    }
}

impl<S: Syntax> Iterator for Cuts<S> {
    type Item = Result<Cut, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        if matches!(self.input, Input::Finished) {
            return None;
        }
        let (index, start) = (self.index, self.start);
        let text = self.advance();
        self.index += 1;
        Some(text.map(|text| Cut {
            index,
            is_last: matches!(self.input, Input::Finished),
            start,
            text,
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = match self.input {
            Input::Finished => Some(0),
            _ => self.total().map(|total| total - self.index),
        };
        (left.unwrap_or(0), left)
    }
}

impl Cut {
    /// Hands the chunk to `parse`, once its encoding is checked.
    pub fn parse<T>(
        self,
        Document { source, syntax, .. }: &Document<impl Syntax>,
        parse: impl FnOnce(Chunk) -> Result<T, Fault>,
    ) -> Result<T, Failure> {
        crate::interrupt::check()?;
        let Self { is_last, start, .. } = self;
        let checked = |text: &[u8]| {
            let parsed = syntax
                .check_encoding(text)
                .and_then(|()| parse(Chunk { text, is_last }));
            parsed.map_err(|fault| Failure::Text(fault.shifted(start)))
        };
        match self.text {
            Held::Owned(text) => checked(&text),
            Held::Unread(length) => {
                let text = source.head(length)?.text;
                checked(text.get(start..).unwrap_or_default())
            }
            Held::Mapped(map, range) => {
                let parsed = checked(&map[range.clone()]);
                release(&map, range);
                parsed
            }
        }
    }
}

/// Unmaps pages that were read, so that they neither count as our memory nor wait for one thread
/// to unmap them all.
#[cfg(unix)]
fn release(map: &Mmap, range: Range<usize>) {
    let advice = memmap2::UncheckedAdvice::DontNeed;
    // SAFETY: the mapping is a read-only view of a file, so a page that is touched again comes
    // back with the same bytes. The advice is only a hint, and may fail.
    let _ = unsafe { map.unchecked_advise_range(advice, range.start, range.len()) };
}

#[cfg(not(unix))]
fn release(_map: &Mmap, _range: Range<usize>) {}
