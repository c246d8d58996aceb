//! What the readers of text tables share: getting at the text, cutting it into chunks that parse
//! in parallel, and guessing and verifying column types.
//!
//! A format implements [`Syntax`] and hands it to [`open`], which does the rest.

mod chunks;
pub mod declared;
pub mod kinds;
pub mod regional;
mod scalars;
pub mod simd;
mod source;
mod stream;
mod strings;
mod table;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod transcoder;

use std::sync::Arc;

pub use chunks::LONGEST_RECORD;
use indexmap::IndexMap;
use indexmap::map::Entry;
pub use source::{Head, Source, check_encoding};
pub use stream::stream;
pub use strings::strings;
pub use table::{Sizes, open};

use super::Findings;
use crate::Diagnostic;
use crate::columns::Batch;
use crate::types::Type;

pub const MOST_COLUMNS: usize = 1 << 15;

/// How one file spells its records.
pub trait Syntax: Send + Sync + 'static {
    type Shape: Shape;

    /// Where the first record starts, after any header.
    fn body_start(&self) -> usize;

    /// The columns, if they are named once for all records.
    fn header(&self) -> Option<&[Arc<str>]> {
        None
    }

    /// How many of the header's last columns have no name, and are left out if they hold nothing.
    fn spare_columns(&self) -> usize {
        0
    }

    /// What was worked out about a file that has these fields.
    fn findings(&self, source: &Source, fields: &[Field<Self::Shape>]) -> Findings;

    /// Refuses bytes that no record can hold.
    fn check_encoding(&self, text: &[u8]) -> Result<(), Fault> {
        check_encoding(text)
    }

    /// The byte that ends a line.
    fn line_break(&self) -> u8 {
        b'\n'
    }

    /// Where the last complete record ends, in a text that starts with a record.
    fn last_record_end(&self, text: &[u8]) -> Option<usize>;

    /// Checks every record and notes what its values are like.
    fn survey(&self, chunk: Chunk) -> Result<Survey<Self::Shape>, Fault>;

    /// Decodes the `wanted` ones of `fields`. It must fail on a chunk that ends inside a record,
    /// and on anything that would have changed the list of fields or the shape of a wanted one.
    fn decode(
        &self,
        chunk: Chunk,
        fields: &[Field<Self::Shape>],
        wanted: &[usize],
    ) -> Result<Batch, Fault>;
}

/// What the values of a column have in common. It only widens as more values are seen, and does
/// not depend on their order.
pub trait Shape: Send + Sync + 'static {
    fn merge(&mut self, other: Self);

    fn to_type(&self) -> Type;

    /// Whether no further value can change it.
    fn is_final(&self) -> bool;
}

/// Whole records, which have passed [`Syntax::check_encoding`].
#[derive(Clone, Copy)]
pub struct Chunk<'t> {
    pub text: &'t [u8],
    /// Whether the file ends here.
    pub is_last: bool,
}

/// What some consecutive records hold.
pub struct Survey<S> {
    pub rows: usize,
    pub breaks: Breaks,
    pub columns: IndexMap<Arc<str>, S>,
}

/// Where line breaks occur, which decides how the text can be cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breaks {
    BetweenRecords,
    Anywhere,
}

/// A column and how to read it.
pub struct Field<S> {
    pub name: Arc<str>,
    pub reading: Reading<S>,
}

pub enum Reading<S> {
    Inferred(S),
    Declared(Type),
}

/// Something wrong at a place in a text.
#[derive(Debug)]
pub struct Fault {
    at: usize,
    error: Diagnostic,
}

impl Fault {
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        let error = Diagnostic::invalid(message);
        Self { at, error }
    }

    /// A value that the column's type cannot hold. It is a slice of `text`.
    pub fn misfit<S: Shape>(text: &[u8], value: &[u8], field: &Field<S>) -> Self {
        let (name, ty, shown) = (&field.name, field.to_type(), excerpt(value));
        let message = match value {
            [] => format!("column `{name}` has no value, but its type is {ty}"),
            _ => format!("column `{name}` holds `{shown}`, which is not a value of {ty}"),
        };
        Self::new(offset_in(text, value), message)
    }

    #[must_use]
    pub fn hint(mut self, text: impl Into<String>) -> Self {
        self.error = self.error.hint(text);
        self
    }

    /// The error, for a text that is no file.
    pub fn into_error(self) -> Diagnostic {
        self.error
    }

    /// The same fault in a text that has `offset` more bytes in front.
    #[must_use]
    pub fn shifted(self, offset: usize) -> Self {
        self.moved(|at| at + offset)
    }

    #[must_use]
    pub fn moved(mut self, place: impl FnOnce(usize) -> usize) -> Self {
        self.at = place(self.at);
        self
    }
}

impl<S: Shape> Field<S> {
    pub fn to_type(&self) -> Type {
        match &self.reading {
            Reading::Inferred(shape) => shape.to_type(),
            Reading::Declared(ty) => ty.clone(),
        }
    }
}

/// Where `part`, which is a slice of `text`, starts.
pub fn offset_in(text: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().saturating_sub(text.as_ptr().addr())
}

/// The start of a text, short enough for a message.
pub fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 40;
    let mut characters = bstr::ByteSlice::chars(text);
    let shown = characters.by_ref().take(LONGEST);
    let mut shown: String = shown
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    shown.extend(characters.next().map(|_| '…'));
    shown
}

/// Merges shapes by name. New names go last.
pub fn merge_named<S: Shape>(known: &mut IndexMap<Arc<str>, S>, more: IndexMap<Arc<str>, S>) {
    for (name, shape) in more {
        match known.entry(name) {
            Entry::Occupied(entry) => entry.into_mut().merge(shape),
            Entry::Vacant(entry) => drop(entry.insert(shape)),
        }
    }
}
