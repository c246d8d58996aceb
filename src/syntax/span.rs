//! Source texts, and the ranges of them that tree nodes and errors point at.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A text to parse, with the name that errors give it.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            text: text.into(),
        })
    }
}

/// A range of bytes in a source. It keeps the source alive, so it can be shown by itself.
///
/// Two spans are equal when they are the same place in the same source.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// Points at `range`, narrowed to whole characters inside the text.
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let clamp = |offset: usize| {
            source
                .text
                .floor_char_boundary(offset.min(u32::MAX as usize)) as u32
        };
        let end = clamp(range.end);
        Self {
            source: Arc::clone(source),
            start: clamp(range.start).min(end),
            end,
        }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// The smallest span that covers both. A span of another source is left out.
    pub fn to(&self, other: &Span) -> Span {
        let mut joined = self.clone();
        if Arc::ptr_eq(&self.source, &other.source) {
            joined.start = self.start.min(other.start);
            joined.end = self.end.max(other.end);
        }
        joined
    }

    /// The line of the start, from 1. This scans the text before it.
    pub fn line(&self) -> usize {
        self.text_before().matches('\n').count() + 1
    }

    /// The column of the start, in characters from 1.
    pub fn column(&self) -> usize {
        self.line_before().chars().count() + 1
    }

    /// The part of the first line that comes before the span.
    pub(super) fn line_before(&self) -> &str {
        let before = self.text_before();
        before
            .rsplit_once('\n')
            .map_or(before.trim_start_matches('\u{feff}'), |(_, line)| line)
    }

    fn text_before(&self) -> &str {
        &self.source.text[..self.start as usize]
    }

    fn identity(&self) -> (*const Source, u32, u32) {
        (Arc::as_ptr(&self.source), self.start, self.end)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Span {}

impl std::hash::Hash for Span {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// Prints `file:line:column`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}..{}", self.start, self.end)
    }
}

/// An identifier without its quotes, or a variable without its `$`.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl Name {
    /// Whether it was written in quotes, as in `` `Int32` ``.
    pub fn is_quoted(&self) -> bool {
        self.span.text().starts_with(['`', '"', '\''])
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
