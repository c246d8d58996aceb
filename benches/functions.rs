//! Times every function's first example on a million rows, and lists them from the slowest.
//!
//! `cargo bench --bench functions [-- WORD]` keeps to the functions with the word in their name.

#[path = "../tests/cli/functions/template.rs"]
mod template;

use std::time::{Duration, Instant};

use template::{Input, Template};
use yql::formats::Encoder;
use yql::functions::{Function, registry};
use yql::script::{Heading, Options, Results, Session};
use yql::syntax::Source;
use yql::{Diagnostic, Result};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROWS: usize = 1_000_000;
/// A function that takes longer than this on a few rows is not given more.
const SLOW: Duration = Duration::from_millis(20);
const FEW_ROWS: usize = 200;

fn main() -> Result<()> {
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let folder = tempfile::tempdir().map_err(Diagnostic::bug)?;
    let mut session = Session::new(Options {
        root: folder.path().into(),
        config_dir: folder.path().into(),
        cache_dir: None,
        params: Vec::new(),
    })?;
    let is_chosen =
        |function: &&Function| function.names[0].contains(word.as_deref().unwrap_or(""));
    let mut timed = Vec::new();
    for function in registry::all().filter(is_chosen) {
        let mut per_row =
            |rows| Some(time(&mut session, function, rows)?.div_f64(rows as f64 / ROWS as f64));
        let time = match per_row(FEW_ROWS) {
            Some(slow) if slow > SLOW * (ROWS / FEW_ROWS) as u32 => Some(slow),
            _ => per_row(ROWS),
        };
        timed.push((time, function.names[0]));
    }
    timed.sort_by(|a, b| b.cmp(a));
    println!("| function | ms for 1M rows |\n|---|---:|");
    for (time, name) in &timed {
        let time = time.map(|time| format!("{:.1}", time.as_secs_f64() * 1000.0));
        println!(
            "| {name} | {} |",
            time.as_deref().unwrap_or("takes no column")
        );
    }
    Ok(())
}

/// Nothing for a function whose arguments are all known before a query runs.
fn time(session: &mut Session, function: &Function, rows: usize) -> Option<Duration> {
    let example = &function.examples[0];
    let numbers = format!("(SELECT number FROM system.numbers LIMIT {rows})");
    let (table, query) = match Input::of(function, example) {
        Input::Table => return None,
        Input::Groups | Input::Windows => {
            let columns =
                "Unwrap(CAST(number % 1000 AS Int32)) AS n, Just(CAST(number % 7 AS String)) AS s";
            (
                format!("SELECT {columns} FROM {numbers}"),
                example.query.to_owned(),
            )
        }
        Input::Arguments(template) => {
            let row = |columns: &[usize]| Template::row(columns, |at| template.argument(at).into());
            let columns = template.columns(|columns| {
                let (query, row) = (template.over_columns(columns), row(columns));
                run(session, &format!("SELECT {query} FROM AS_TABLE([{row}])")).is_ok()
            });
            columns.first()?;
            let table = format!(
                "SELECT * FROM (SELECT {} AS r FROM {numbers}) FLATTEN COLUMNS",
                row(&columns)
            );
            (table, template.over_columns(&columns))
        }
    };
    run(session, &format!("INSERT INTO @t WITH TRUNCATE {table}")).ok()?;
    let started = Instant::now();
    run(session, &format!("DISCARD SELECT {query} FROM @t")).ok()?;
    Some(started.elapsed())
}

fn run(session: &mut Session, text: &str) -> Result<()> {
    session.run_typed(Source::new("benchmark", text), &mut Nowhere)
}

struct Nowhere;

impl Results for Nowhere {
    fn begin(&mut self, _: &Heading) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(Self))
    }

    fn warn(&mut self, _: Diagnostic) {}
}

impl Encoder for Nowhere {
    fn write(&mut self, _: &yql::columns::Batch) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
