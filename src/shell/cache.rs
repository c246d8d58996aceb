//! `yql cache`.

use std::io::Write;

use crate::cache::Folder;
use crate::config::{Config, folders};
use crate::{Diagnostic, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Action {
    /// Print its folder, size and limit, as JSON
    Info,
    /// Remove every entry
    Clear,
}

pub fn run(action: Action) -> Result<()> {
    let missing = || Diagnostic::invalid("there is no cache folder").hint("set YQL_CACHE_DIR");
    let limit = Config::load(&folders::config())?.cache_bytes();
    let folder = Folder::new(folders::cache().ok_or_else(missing)?, limit);
    match action {
        Action::Clear => folder.clear(),
        Action::Info => {
            let usage = folder.usage()?;
            let info = serde_json::json!({
                "folder": folder.path().to_string_lossy(),
                "entries": usage.entries,
                "bytes": usage.bytes,
                "limit_bytes": limit,
            });
            writeln!(std::io::stdout(), "{info}").map_err(|e| Diagnostic::io("the output", e))
        }
    }
}
