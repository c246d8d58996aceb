//! Types the syntax tree: expressions become [`Term`]s, and queries become [`Relation`]s.
//!
//! Lambdas and subquery templates are inlined at each call. The checker changes no table and
//! prints nothing: [`script`](crate::script) decides what becomes of the plans.

mod call;
mod cogroup;
mod combinators;
mod combine;
mod declare;
mod executables;
mod expr;
mod fields;
mod files;
mod flatten;
mod folder;
mod from;
mod group_keys;
mod grouping;
mod import;
mod insert;
mod join;
mod json;
mod lambda;
mod literal;
mod partitions;
mod portability;
mod pragma;
mod process;
mod projection;
mod python;
mod query;
mod relation;
mod row;
mod schemas;
mod scope;
mod script_tables;
mod select;
mod settings;
mod stored;
mod supplied;
mod system;
mod table_functions;
mod tables;
mod unrolling;
mod window;

use std::path::PathBuf;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

pub use declare::{Action, Lifetime};
pub use insert::Insertion;
pub use relation::Relation;
pub use scope::Scope;
pub use script_tables::DEFINITION;
pub use supplied::Supplied;
pub use table_functions::table_functions;
pub use tables::{Foreseen, Tables, Target};

use crate::config::{Config, Pragmas};
use crate::engine::Engine;
use crate::external::Catalog;
use crate::formats::Inference;
use crate::functions::{Context, RowPart, Run, Term};
use crate::plan::{Expr, Plan};
use crate::types::Value;
use crate::{Diagnostic, Result, Span, bail};
use row::Row;
use settings::WarningAction;

pub struct Checker {
    pub engine: Engine,
    pub catalog: Catalog,
    pub supplied: Supplied,
    config: Config,
    /// The JSON text of each `--param`, by name.
    params: HashMap<String, String>,
    declared_params: HashSet<String>,
    place: Place,
    attempt: Attempt,
}

/// Where in the script the checker is.
#[derive(Clone, Default)]
struct Place {
    scope: Scope,
    /// The tables as this point of the script sees them.
    tables: Option<Rc<Tables>>,
    /// The row that column names refer to.
    row: Option<Rc<Row>>,
    /// The row of the query around this one. It only serves to explain an error.
    outer_row: Option<Rc<Row>>,
    /// Inside the value of a `$name`, whose lambdas may be called anywhere and so get no row.
    is_named: bool,
}

/// What holds for one run of one transaction.
struct Attempt {
    number: u64,
    run: Run,
    inference: Inference,
    warnings: Vec<Diagnostic>,
    warned: HashSet<(Option<Span>, String)>,
    /// Warnings about how a column of a file was read, which wait until the script uses it.
    doubts: Vec<(std::sync::Arc<str>, Diagnostic)>,
    /// What a cluster would refuse.
    refusals: indexmap::IndexMap<(Span, String), Diagnostic>,
    /// The plans of DISCARD statements inside subquery templates.
    discarded: Vec<Plan>,
    /// What each library exports; nothing yet for one that is being read.
    libraries: HashMap<PathBuf, Option<import::Exports>>,
    /// How many calls deep the checker is, and how many expressions it has inlined.
    depth: usize,
    steps: usize,
}

impl Attempt {
    fn new(number: u64, run: Run, inference: Inference) -> Self {
        Self {
            number,
            run,
            inference,
            warnings: Vec::new(),
            warned: HashSet::new(),
            doubts: Vec::new(),
            refusals: indexmap::IndexMap::new(),
            discarded: Vec::new(),
            libraries: HashMap::new(),
            depth: 0,
            steps: 0,
        }
    }
}

impl Checker {
    pub fn new(config: Config, catalog: Catalog, params: Vec<(String, String)>) -> Self {
        Self {
            engine: Engine::default(),
            catalog,
            supplied: Supplied::default(),
            config,
            params: params.into_iter().collect(),
            declared_params: HashSet::new(),
            place: Place::default(),
            attempt: Attempt::new(0, Run { now: 0, seed: 0 }, Inference::Full),
        }
    }

    /// Starts a transaction with these names in scope. Their values are worked out anew.
    pub fn begin(&mut self, scope: Scope, run: Run, inference: Inference) {
        self.engine.guesses.clear();
        self.catalog.begin();
        self.place = Place {
            scope,
            ..Place::default()
        };
        self.attempt = Attempt::new(self.attempt.number + 1, run, inference);
    }

    /// Starts an epoch, in which queries read these tables.
    pub fn read_from(&mut self, tables: Tables) {
        self.place.tables = Some(Rc::new(tables));
    }

    /// The names and settings in force.
    pub fn scope(&mut self) -> &mut Scope {
        &mut self.place.scope
    }

    /// Starts the count of inlined expressions again, as each statement does.
    pub fn start_statement(&mut self) {
        self.attempt.steps = 0;
    }

    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        self.raise_doubts();
        std::mem::take(&mut self.attempt.warnings)
    }

    /// The plans that subquery templates asked to have run for their checks alone.
    pub fn take_discarded(&mut self) -> Vec<Plan> {
        std::mem::take(&mut self.attempt.discarded)
    }

    /// The parameters that were given a value and that no DECLARE has asked for.
    pub fn undeclared_params(&self) -> impl Iterator<Item = &String> {
        self.params
            .keys()
            .filter(|name| !self.declared_params.contains(*name))
    }

    fn at<T>(&mut self, place: Place, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let before = std::mem::replace(&mut self.place, place);
        let result = crate::with_stack(|| work(self));
        self.place = before;
        result
    }

    /// The checker behind the context that a lambda or template is called with.
    fn of(cx: &mut dyn Context) -> &mut Self {
        (cx as &mut dyn std::any::Any)
            .downcast_mut()
            .expect("only the checker calls its lambdas")
    }
}

impl Context for Checker {
    fn constant(&mut self, expr: &Expr) -> Result<Value> {
        if !expr.is_closed() {
            bail!(
                "the value must be known before the query runs, so it cannot depend on a column or a lambda's argument"
            );
        }
        self.engine.constant(expr)
    }

    fn value(&mut self, term: Term) -> Result<Expr> {
        match term {
            Term::Value(value) => Ok(value),
            other => relation::as_value(&other),
        }
    }

    fn defined_call(&mut self, lambda: &str, arguments: Vec<Term>, span: &Span) -> Result<Term> {
        self.call_definition(lambda, arguments, span)
    }

    fn row(&mut self, part: RowPart) -> Result<Expr> {
        self.row_part(part)
    }

    fn pragmas(&self) -> &Pragmas {
        &self.place.scope.settings.pragmas
    }

    fn run(&self) -> Run {
        self.attempt.run
    }

    fn warn(&mut self, code: u32, warning: Diagnostic) -> Result<()> {
        let message = format!("{} (code {code})", warning.message());
        let restated = |make: fn(String) -> Diagnostic| {
            let placed = warning
                .span()
                .into_iter()
                .fold(make(message.clone()), Diagnostic::at);
            warning.hints().iter().fold(placed, Diagnostic::hint)
        };
        match self.place.scope.settings.warning_action(code) {
            WarningAction::Error => return Err(restated(Diagnostic::invalid)),
            WarningAction::Default
                if self
                    .attempt
                    .warned
                    .insert((warning.span().cloned(), message.clone())) =>
            {
                self.attempt.warnings.push(restated(Diagnostic::warning));
            }
            _ => {}
        }
        Ok(())
    }

    fn file(&mut self, name: &str) -> Result<PathBuf> {
        self.place.scope.settings.file(name)
    }
}
