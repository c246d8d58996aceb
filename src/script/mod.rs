//! Runs scripts: statements, scopes, actions and epochs. This is the library's entry point.

use std::path::PathBuf;
use std::sync::Arc;

use crate::formats::Encoder;
use crate::syntax::Source;
use crate::types::Member;
use crate::{Diagnostic, Result};

pub struct Options {
    /// The folder that table names are relative to.
    pub root: PathBuf,
    /// Where `config.toml` is.
    pub config_dir: PathBuf,
    /// The values for DECLARE: a name without its `$`, and JSON text.
    pub params: Vec<(String, String)>,
}

/// Where results and warnings go.
pub trait Results {
    /// Starts the next result. The one before it has been finished.
    fn begin(&mut self, label: Option<&str>, columns: &[Member]) -> Result<Box<dyn Encoder>>;

    fn warn(&mut self, warning: Diagnostic);
}

/// Counts since the session began.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// Rows decoded from tables; reading twice counts twice.
    pub rows_read: u64,
    pub cache_hits: u64,
}

/// Stays on the thread that made it.
pub struct Session {}

impl Session {
    pub fn new(_options: Options) -> Result<Self> {
        Ok(Self {})
    }

    /// Runs the sources, in order, as one script and one transaction.
    pub fn run_script(
        &mut self,
        _sources: &[Arc<Source>],
        _results: &mut dyn Results,
    ) -> Result<()> {
        Err(Diagnostic::unsupported("running a script"))
    }

    /// Runs what was typed at the prompt. Each statement commits by itself, and its names last.
    pub fn run_typed(&mut self, _source: Arc<Source>, _results: &mut dyn Results) -> Result<()> {
        Err(Diagnostic::unsupported("running a statement"))
    }

    pub fn stats(&self) -> Stats {
        Stats::default()
    }
}
