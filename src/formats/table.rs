//! What the engine needs from anything that it scans.

use std::sync::Arc;

use super::FileHints;
use crate::columns::{Batch, Bitmap, Column};
use crate::types::{Member, Type, Value};
use crate::{Diagnostic, Result};

/// Rows with a fixed schema: a file, a stored table or rows in memory.
///
/// It holds no open descriptor between calls, since a script may name tens of thousands.
pub trait Table: Send + Sync {
    /// The columns, in the order in which they are stored.
    fn columns(&self) -> &[Member];

    /// The number of rows, or a rough figure where counting would mean reading them.
    fn estimated_rows(&self) -> u64;

    /// Starts reading the given columns, which may be none. This call itself reads little.
    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Jobs>;

    /// The [`Piece::bounds`] of a column in every piece, if all are known without reading rows.
    fn bounds(self: Arc<Self>, _column: usize) -> Option<Vec<(Value, Value)>> {
        None
    }

    /// The tables that it is made of, where appending only adds to those. Their rows are counted.
    fn parts(&self) -> Option<&[Arc<dyn Table>]> {
        None
    }

    /// A number that stands for the contents of its file, and that no other contents ever have.
    fn identity(&self) -> Option<u128> {
        None
    }

    /// Whether a second scan may give other rows, or cost a second run of a script.
    fn is_volatile(&self) -> bool {
        false
    }

    /// What the reader worked out, for a file that does not state its own types.
    fn findings(&self) -> Option<&Findings> {
        None
    }

    /// Whether the schema comes from a sample, and so may yet prove wrong.
    fn is_guessed(&self) -> bool {
        false
    }

    /// Makes sure that the list of columns, and the types of the given ones, hold for every row.
    ///
    /// It costs nothing for columns that a scan has read to the end.
    /// A guess that does not hold fails with `Diagnostic::wrong_guess`, here and in a scan.
    fn confirm(&self, _columns: &[usize]) -> Result<()> {
        Ok(())
    }
}

/// What a reader worked out about a file.
pub struct Findings {
    /// A type that each of its columns can be declared as, without loss.
    pub widest: Type,
    /// The [`FileHints`] that its format takes.
    pub hints: Vec<&'static str>,
    pub notes: Vec<Note>,
}

#[derive(Clone)]
pub enum Note {
    /// Shown when the table is described.
    Fact(String),
    /// A reading that may not be the intended one. It is also a warning to whoever reads the
    /// column, or without one the table.
    Doubt(Option<Arc<str>>, Diagnostic),
}

/// The pieces of a table, in order. One thread at a time takes the next job, so that step does
/// only what must be serial. Its `size_hint` is exact where the number of pieces is known.
pub type Jobs = Box<dyn Iterator<Item = Result<Job>> + Send>;

/// Reads one piece, of about 100,000 rows or a few megabytes, in parallel with the others.
pub type Job = Box<dyn FnOnce() -> Result<Box<dyn Piece>> + Send>;

/// Consecutive rows of a table. Columns go by their position in the list given to `scan`.
pub trait Piece: Send {
    fn rows(&self) -> usize;

    /// Values that no value of the column is below or above, NULLs apart, where that is known
    /// without decoding. Floats have none, as writers disagree about NaN. Those of integers and
    /// dates are values that the table has.
    fn bounds(&self, _column: usize) -> Option<(Value, Value)> {
        None
    }

    /// Decodes one column: the rows that are set in `keep`, or all.
    fn column(&self, column: usize, keep: Option<&Bitmap>) -> Result<Column>;
}

impl Piece for Batch {
    fn rows(&self) -> usize {
        self.rows
    }

    fn column(&self, column: usize, keep: Option<&Bitmap>) -> Result<Column> {
        let column = &self.columns[column];
        Ok(keep.map_or_else(|| column.clone(), |keep| column.filter(keep)))
    }
}

/// Writes rows with a fixed schema, as a result or as a file.
pub trait Encoder: Send {
    fn write(&mut self, batch: &Batch) -> Result<()>;

    /// Whether no more rows are wanted, as after a closed pipe. The query may then stop early.
    fn is_satisfied(&self) -> bool {
        false
    }

    /// Writes whatever ends the document, and flushes.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// How to read a file that does not state its own types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ReadOptions {
    pub inference: Inference,
    /// Columns whose types the script gives, in `WITH SCHEMA` or `WITH COLUMNS`. A cell that is
    /// not of that type is an error. A format with types of its own ignores them.
    pub declared: Vec<Member>,
    pub hints: FileHints,
}

/// How the column types of a text file are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inference {
    /// From a sample, to be verified while scanning.
    Sample,
    /// From every row, before the table is handed out.
    Full,
}
