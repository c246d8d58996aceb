//! Reads CSV and TSV files as tables.

use std::path::Path;
use std::sync::Arc;

use super::{ReadOptions, Table};
use crate::{Diagnostic, Result};

/// The separator that a file's extension implies. Its contents may show another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Separator {
    Comma,
    Tab,
}

pub fn open(_path: &Path, _separator: Separator, _options: &ReadOptions) -> Result<Arc<dyn Table>> {
    Err(Diagnostic::unsupported("reading delimited text"))
}
