//! Reads JSON lines, or one JSON array of objects, as a table.

use std::path::Path;
use std::sync::Arc;

use super::{ReadOptions, Table};
use crate::types::{Type, Value};
use crate::{Diagnostic, Result};

pub fn open(_path: &Path, _options: &ReadOptions) -> Result<Arc<dyn Table>> {
    Err(Diagnostic::unsupported("reading JSON"))
}

/// Reads the JSON form of a parameter of type `ty`.
pub fn parse_value(_text: &str, _ty: &Type) -> Result<Value> {
    Err(Diagnostic::unsupported("a JSON parameter"))
}
