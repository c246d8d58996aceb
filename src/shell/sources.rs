//! Reads the text of scripts.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use crate::syntax::Source;
use crate::{Diagnostic, Result, Span};

const STDIN: &str = "<stdin>";

/// Keeps a data file or an endless pipe, given by mistake, from filling the memory.
const MAX_SCRIPT_BYTES: u64 = 256 << 20;

pub fn from_argument(text: &str) -> Arc<Source> {
    Source::new("<command>", text)
}

pub fn from_stdin() -> Result<Arc<Source>> {
    read(STDIN, std::io::stdin())
}

pub fn from_files(paths: &[PathBuf]) -> Result<Vec<Arc<Source>>> {
    let from_file = |path: &PathBuf| {
        if path.as_os_str() == "-" {
            return from_stdin();
        }
        let file = std::fs::File::open(path).map_err(|error| {
            let error = Diagnostic::io(path, error);
            match path.to_string_lossy().contains(' ') && path.extension().is_none() {
                true => error.hint("to run text as a script, put -c before it"),
                false => error,
            }
        })?;
        read(&path.display().to_string(), file)
    };
    paths.iter().map(from_file).collect()
}

/// Takes UTF-8, or UTF-16 after a byte order mark.
fn read(name: &str, input: impl Read) -> Result<Arc<Source>> {
    let mut bytes = Vec::new();
    let length = input.take(MAX_SCRIPT_BYTES + 1).read_to_end(&mut bytes);
    if length.map_err(|error| Diagnostic::io(name, error))? as u64 > MAX_SCRIPT_BYTES {
        crate::bail!("{name}: a script is at most {} MB", MAX_SCRIPT_BYTES >> 20);
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let source = Source::new(name, text);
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
