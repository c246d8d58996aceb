//! What Parquet and Arrow files share: YQL types as Arrow's logical types, and back.

mod contents;
mod export;
mod import;
mod scalars;
mod schema;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use contents::Contents;
pub use export::{export, field_of, is_utf8};
pub use import::import;
pub use scalars::Clock;
pub use schema::{Described, describe, leaves, to_hint};

use polars_arrow::datatypes::{ArrowDataType, ExtensionType};

use crate::{Diagnostic, Result};

/// The metadata key under which a file of ours states its YQL columns.
pub const HINT_KEY: &str = "yql:columns";
/// The name of the item in a list that stands for a map.
pub const ENTRY: &str = "key_value";

/// The names of the extension types whose values are bytes of a fixed length.
pub const UUID: &str = "arrow.uuid";
pub const INT96: &str = "parquet.int96";
pub const MONTHS_DAYS_MILLIS: &str = "parquet.interval";

pub fn extension(name: &'static str, bytes: usize) -> ArrowDataType {
    ArrowDataType::Extension(Box::new(ExtensionType {
        name: name.into(),
        inner: ArrowDataType::FixedSizeBinary(bytes),
        metadata: None,
    }))
}

pub fn is_extension(dtype: &ArrowDataType, name: &str) -> bool {
    matches!(dtype, ArrowDataType::Extension(found) if found.name == name)
}

pub fn damaged(cause: impl Display) -> Diagnostic {
    Diagnostic::invalid(format!("the file is damaged: {cause}"))
}

/// Runs one of Polars' decoders, which meet some bad bytes with a panic.
pub fn decoding<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(Ok(decoded)) => Ok(decoded),
        // Only the wording tells what Polars lacks from what is wrong.
        Ok(Err(cause)) if cause.to_string().contains("supported") => {
            Err(Diagnostic::unsupported("the way it is encoded"))
        }
        Ok(Err(_)) => Err(damaged("its bytes do not follow the format")),
        Err(_) => Err(damaged("it cannot be decoded")
            .hint("if other programs read it, have one of them write it anew")),
    }
}
