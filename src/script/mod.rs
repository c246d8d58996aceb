//! Runs scripts: statements, actions and epochs. This is the library's entry point.
//!
//! Statements are checked one by one, and their plans wait until a COMMIT or the end of the script
//! runs them together.

mod epoch;
mod explain;
mod output;
mod partitions;
mod statements;
mod trace;
mod writes;

use std::path::PathBuf;
use std::sync::Arc;

use crate::cache::Cache;
use crate::check::{Checker, Lifetime, Scope};
use crate::config::Config;
use crate::external::{Catalog, Listed};
use crate::formats::{Encoder, Inference, MemoryTable};
use crate::functions::Run;
use crate::storage::Tree;
use crate::syntax::ast::Statement;
use crate::syntax::{Kind, Source, parse_script};
use crate::types::Member;
use crate::{Diagnostic, Result};
use output::Output;
use statements::Runner;

pub struct Options {
    /// The folder that table names are relative to.
    pub root: PathBuf,
    /// Where `config.toml` is.
    pub config_dir: PathBuf,
    /// Where results may be cached, if anywhere.
    pub cache_dir: Option<PathBuf>,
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

/// The `@` tables, by name.
type Temporary = rpds::HashTrieMapSync<String, Arc<MemoryTable>>;

/// Stays on the thread that made it.
pub struct Session {
    tree: Tree,
    checker: Checker,
    /// As the last transaction that succeeded left them.
    scope: Scope,
    temporary: Temporary,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let config = Config::load(&options.config_dir)?;
        let cache = options
            .cache_dir
            .map(|folder| Cache::new(folder, config.cache_bytes()));
        let tree = Tree::new(&options.root)?.with_replicas(&config.replicas);
        let mut checker = Checker::new(config, Catalog::new(&options.config_dir), options.params);
        checker.engine.cache = cache.unwrap_or_default();
        Ok(Self {
            tree,
            checker,
            scope: Scope::default(),
            temporary: Temporary::default(),
        })
    }

    /// Runs the sources, in order, as one script and one transaction.
    pub fn run_script(&mut self, sources: &[Arc<Source>], results: &mut dyn Results) -> Result<()> {
        let parsed = sources
            .iter()
            .cloned()
            .map(parse_script)
            .collect::<Result<Vec<_>>>()?;
        let statements: Vec<_> = parsed.into_iter().flatten().collect();
        self.transact(&statements, Lifetime::Transaction, results)?;
        for name in self.checker.undeclared_params() {
            results.warn(Diagnostic::warning(format!(
                "--param {name} was not used: the script has no DECLARE ${name}"
            )));
        }
        Ok(())
    }

    /// Runs what was typed at the prompt. Each statement commits by itself, and its names last.
    pub fn run_typed(&mut self, source: Arc<Source>, results: &mut dyn Results) -> Result<()> {
        parse_script(source)?
            .chunks(1)
            .try_for_each(|statement| self.transact(statement, Lifetime::Session, results))
    }

    /// The stored and executable functions that can be called now. It starts no process.
    pub fn user_functions(&mut self) -> Vec<Listed> {
        self.checker.catalog.begin();
        self.checker.catalog.list().0
    }

    /// Lets the scripts in pools end by themselves.
    pub fn close(&mut self) {
        self.checker.catalog.close();
    }

    pub fn stats(&self) -> Stats {
        Stats {
            rows_read: self.checker.engine.rows_read(),
            cache_hits: self.checker.engine.cache.hits(),
        }
    }

    /// Tries column types from samples of text files first, and starts again if one is wrong.
    fn transact(
        &mut self,
        statements: &[Statement],
        lifetime: Lifetime,
        results: &mut dyn Results,
    ) -> Result<()> {
        let run = Run {
            now: chrono::Utc::now().timestamp_micros(),
            seed: rand::random(),
        };
        let mut output = Output::new(results, self.checker.engine.guesses.clone());
        let mut attempt = |inference| {
            self.checker.begin(self.scope.clone(), run, inference);
            output.restart();
            let runner = Runner::new(
                &mut self.checker,
                self.tree.begin()?,
                self.temporary.clone(),
                &mut output,
            );
            runner.run(statements, lifetime)
        };
        let outcome = match attempt(Inference::Sample) {
            Err(error) if error.kind() == Kind::WrongGuess => attempt(Inference::Full),
            outcome => outcome,
        };
        self.checker.engine.cache.end_transaction();
        self.temporary = outcome?;
        self.scope = self.checker.scope().clone();
        Ok(())
    }
}
