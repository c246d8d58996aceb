//! Reads the text of a script or a library.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::{Diagnostic, Result, Source, Span};

/// Keeps a data file or an endless pipe, given by mistake, from filling the memory.
const MAX_SCRIPT_BYTES: u64 = 256 << 20;

impl Source {
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let file = std::fs::File::open(path).map_err(|error| Diagnostic::io(path, error))?;
        Self::read_from(&path.display().to_string(), file)
    }

    /// Takes UTF-8, or UTF-16 after a byte order mark.
    pub fn read_from(name: &str, input: impl Read) -> Result<Arc<Self>> {
        let mut bytes = Vec::new();
        let length = input.take(MAX_SCRIPT_BYTES + 1).read_to_end(&mut bytes);
        if length.map_err(|error| Diagnostic::io(name, error))? as u64 > MAX_SCRIPT_BYTES {
            crate::bail!("{name}: a script is at most {} MB", MAX_SCRIPT_BYTES >> 20);
        }
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::new(name, text);
        if malformed {
            let replacement = char::REPLACEMENT_CHARACTER;
            let start = source.text.find(replacement).unwrap_or_default();
            let error = Diagnostic::invalid(format!("the script is not valid {}", encoding.name()));
            return Err(error
                .at(&Span::new(&source, start..start + replacement.len_utf8()))
                .hint("save it as UTF-8; a string literal can hold any byte as \\xNN"));
        }
        Ok(source)
    }
}
