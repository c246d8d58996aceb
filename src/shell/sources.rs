//! Reads the text of scripts.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Result;
use crate::syntax::Source;

const STDIN: &str = "<stdin>";

pub fn from_argument(text: &str) -> Arc<Source> {
    Source::new("<command>", text)
}

pub fn from_stdin() -> Result<Arc<Source>> {
    Source::read_from(STDIN, std::io::stdin())
}

pub fn from_files(paths: &[PathBuf]) -> Result<Vec<Arc<Source>>> {
    let from_file = |path: &PathBuf| {
        if path.as_os_str() == "-" {
            return from_stdin();
        }
        let is_text = path.to_string_lossy().contains(' ') && path.extension().is_none();
        Source::read(path).map_err(|error| match is_text && !path.exists() {
            true => error.hint("to run text as a script, put -c before it"),
            false => error,
        })
    };
    paths.iter().map(from_file).collect()
}
