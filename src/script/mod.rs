//! Runs scripts: statements, actions and epochs. This is the library's entry point.
//!
//! Statements are checked one by one, and their plans wait until a COMMIT or the end of the script
//! runs them together.

mod epoch;
mod explain;
mod inspect;
mod output;
mod partitions;
mod rehearsal;
mod statements;
mod summary;
mod trace;
mod writes;

use std::path::PathBuf;
use std::sync::Arc;

use crate::cache::Cache;
use crate::check::{Checker, Lifetime, Scope};
use crate::columns::Batch;
use crate::config::Config;
use crate::engine::{Progress, Purpose};
use crate::external::Catalog;
use crate::formats::{Encoder, Inference, MemoryTable, Table};
use crate::functions::Run;
use crate::storage::Tree;
use crate::syntax::ast::Statement;
use crate::syntax::{Kind, Source, parse_script};
use crate::types::Member;
use crate::{Diagnostic, Result};
pub use inspect::{Browser, Size};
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

/// What is known of a result before its rows.
#[derive(Clone)]
pub struct Heading {
    pub label: Option<String>,
    pub columns: Vec<Member>,
    /// Whether it is meant to be taken in at a glance, as that of SUMMARIZE is.
    pub is_summary: bool,
}

/// Where results and warnings go.
pub trait Results {
    /// Starts the next result. The one before it has been finished.
    fn begin(&mut self, heading: &Heading) -> Result<Box<dyn Encoder>>;

    /// Takes the first rows of a long result ahead of `begin`. Their types may yet prove wrong.
    fn glimpse(&mut self, _heading: &Heading, _rows: &Batch) {}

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

/// Gives the table that `_` stands for at present.
type LastResult = dyn Fn() -> Result<Arc<dyn Table>>;

/// Stays on the thread that made it.
pub struct Session {
    tree: Tree,
    checker: Checker,
    /// As the last transaction that succeeded left them.
    scope: Scope,
    temporary: Temporary,
    last_result: Option<Box<LastResult>>,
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
            last_result: None,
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

    /// Checks a script without running it, and gives what a cluster would refuse in it.
    pub fn check(
        &mut self,
        source: Arc<Source>,
        results: &mut dyn Results,
    ) -> Result<Vec<Diagnostic>> {
        let statements = parse_script(source)?;
        let outcome = self.rehearse(Purpose::Check, Inference::Full, results, |runner| {
            runner.each_statement(&statements, Lifetime::Transaction)
        });
        if let Err(error) = outcome {
            results.warn(rehearsal::as_warning(error)?);
        }
        Ok(self.checker.take_refusals())
    }

    /// Makes `stdin` a table, for when it holds neither the script nor the user's typing.
    pub fn supply_stdin(&mut self) {
        self.checker.supplied.piped = Some(Arc::default());
    }

    /// Makes `_` the table that `last` gives at the start of each transaction.
    pub fn supply_last_result(&mut self, last: impl Fn() -> Result<Arc<dyn Table>> + 'static) {
        self.last_result = Some(Box::new(last));
    }

    pub fn progress(&self) -> Arc<Progress> {
        self.checker.engine.progress.clone()
    }

    /// Lets the scripts in pools end by themselves.
    pub fn close(&mut self) -> Result<()> {
        self.checker.catalog.close()
    }

    pub fn stats(&self) -> Stats {
        Stats {
            rows_read: self.checker.engine.rows_read(),
            cache_hits: self.checker.engine.cache.hits(),
        }
    }

    fn fix_last_result(&mut self) {
        self.checker.supplied.last_result = self.last_result.as_ref().map(|last| last());
    }

    /// Follows statements in a transaction that runs nothing and is never committed.
    fn rehearse<T>(
        &mut self,
        purpose: Purpose,
        inference: Inference,
        results: &mut dyn Results,
        work: impl FnOnce(&mut Runner<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        self.fix_last_result();
        let transaction = self.tree.begin()?;
        let mut output = Output::new(results, Arc::default());
        self.checker.begin(self.scope.clone(), new_run(), inference);
        self.checker.engine.purpose = purpose;
        let temporary = self.temporary.clone();
        let outcome = work(&mut Runner::new(
            &mut self.checker,
            transaction,
            temporary,
            &mut output,
        ));
        self.checker.engine.purpose = Purpose::Run;
        self.checker.engine.cache.end_transaction();
        output.release().and(outcome)
    }

    /// Tries column types from samples of text files first, and starts again if one is wrong.
    fn transact(
        &mut self,
        statements: &[Statement],
        lifetime: Lifetime,
        results: &mut dyn Results,
    ) -> Result<()> {
        self.fix_last_result();
        let run = new_run();

        let mut output = Output::new(results, self.checker.engine.guesses.clone());
        let mut attempt = |inference| {
            self.checker.begin(self.scope.clone(), run, inference);
            // A rehearsal that panicked at the prompt has not put this back.
            self.checker.engine.purpose = Purpose::Run;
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

fn new_run() -> Run {
    Run {
        now: chrono::Utc::now().timestamp_micros(),
        seed: rand::random(),
    }
}
