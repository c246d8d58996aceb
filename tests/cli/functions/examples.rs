//! Runs each function's examples on constants, on columns and on NULL.
//!
//! `YQL_EXAMPLES=word` runs only the functions with the word in a name.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use yql::columns::Batch;
use yql::formats::{Encoder, display};
use yql::functions::{Example, Function, registry};
use yql::script::{Options, Results, Session};
use yql::syntax::{Kind, Source};
use yql::types::Type;
use yql::{Diagnostic, Result};

use super::template::{Input, Template};
use crate::sandbox::Sandbox;

/// The table of the examples of aggregate and window functions.
const ROWS: &str = "[<|n: 1, s: 'a'|>, <|n: 2, s: 'b'|>, <|n: 2, s: NULL|>, <|n: 5, s: 'b'|>]";

#[test]
fn examples_give_their_answers() {
    let word = std::env::var("YQL_EXAMPLES").unwrap_or_default();
    let is_chosen = |function: &&Function| function.names.iter().any(|name| name.contains(&word));
    let functions: Vec<_> = registry::all().filter(is_chosen).collect();
    assert!(!functions.is_empty(), "no function is named like `{word}`");

    let sandbox = Sandbox::new();
    sandbox.put("files/primes.txt", "2\n3\n5\n");
    let mut failures = Vec::new();
    for function in functions {
        for example in function.examples {
            let check = || Runner::new(&sandbox).check(function, example);
            let fault = catch_unwind(AssertUnwindSafe(check)).unwrap_or(Err("a panic".into()));
            failures.extend(
                fault
                    .err()
                    .map(|fault| format!("{}: {fault}", example.query)),
            );
        }
    }
    let (report, count) = (failures.join("\n\n"), failures.len());
    assert!(count == 0, "\n{report}\n\n{count} examples failed");
}

type Verdict<T = ()> = std::result::Result<T, String>;

struct Runner {
    session: Session,
    /// Files are found beside the script.
    script_path: String,
}

impl Runner {
    fn new(sandbox: &Sandbox) -> Self {
        let options = Options {
            cache_dir: None,
            root: sandbox.root.clone(),
            config_dir: sandbox.config_dir(),
            params: Vec::new(),
        };
        Self {
            session: Session::new(options).unwrap(),
            script_path: sandbox.root.join("example.yql").display().to_string(),
        }
    }

    fn check(&mut self, function: &Function, example: &Example) -> Verdict {
        let Example { query, answer } = *example;
        let twice = format!("{answer}; {answer}");
        let all_null =
            format!("ListMap({ROWS}, ($row) -> (<|n: IF(false, $row.n), s: IF(false, $row.s)|>))");
        match Input::of(function, example) {
            Input::Table => self.expect(query, answer),
            Input::Arguments(template) => {
                self.expect(query, answer)?;
                self.check_columns(&template, answer)
            }
            Input::Windows => {
                self.expect(&format!("{query} FROM AS_TABLE({ROWS})"), answer)?;
                self.expect(&format!("{query} FROM AS_TABLE(ListTake({ROWS}, 0))"), "")?;
                self.rows(&format!("{query} FROM AS_TABLE({all_null})"))
                    .map(drop)
            }
            Input::Groups => {
                self.expect(&format!("{query} FROM AS_TABLE({ROWS})"), answer)?;
                let two_copies = format!("(SELECT t.*, [1, 2] AS k FROM AS_TABLE({ROWS}) AS t)");
                self.expect(
                    &format!("{query} FROM {two_copies} FLATTEN BY k GROUP BY k"),
                    &twice,
                )?;
                self.rows(&format!("{query} FROM AS_TABLE(ListTake({ROWS}, 0))"))?;
                self.rows(&format!("{query} FROM AS_TABLE({all_null})"))
                    .map(drop)
            }
        }
    }

    fn check_columns(&mut self, template: &Template, answer: &str) -> Verdict {
        let value = |index| template.argument(index).to_string();
        let columns = template.columns(|columns| {
            let (query, row) = (
                template.over_columns(columns),
                Template::row(columns, value),
            );
            self.is_valid(&format!("{query} FROM AS_TABLE([{row}])"))
        });
        // The first row is cut off so that the columns do not start where their buffers do.
        let over = |rows: [&String; 3]| {
            let [first, second, third] = rows;
            let rows = format!("AS_TABLE([{second}, {first}, {second}, {third}]) LIMIT 3 OFFSET 1");
            format!(
                "{} FROM (SELECT * FROM {rows})",
                template.over_columns(&columns)
            )
        };
        let row = Template::row(&columns, value);
        self.expect(&over([&row; 3]), &[answer; 3].join("; "))?;

        for &nulled in &columns {
            let null = format!("IF(false, {})", value(nulled));
            let null_row = Template::row(&columns, |index| match index == nulled {
                true => null.clone(),
                false => value(index),
            });
            // A function may refuse an Optional, or fail on NULL, but must do so in every form.
            let _ = self.outcome(&template.replacing(&[nulled], |_| "NULL".into()))?;
            let on_null = self.outcome(&template.replacing(&[nulled], |_| null.clone()))?;
            let just = format!("IF(true, {})", value(nulled));
            let on_just = self.outcome(&template.replacing(&[nulled], |_| just.clone()))?;
            if let (Ok(on_null), Ok(on_just)) = (on_null, on_just) {
                let expected = format!("{on_just}; {on_null}; {on_just}");
                self.expect(&over([&row, &null_row, &row]), &expected)?;
            }
        }
        Ok(())
    }

    /// Whether a query passes the checker. None of its rows is computed.
    fn is_valid(&mut self, query: &str) -> bool {
        !matches!(self.outcome(&format!("{query} WHERE id > 0")), Ok(Err(_)))
    }

    fn expect(&mut self, query: &str, answer: &str) -> Verdict {
        match self.rows(query)? {
            rows if rows == answer => Ok(()),
            rows => Err(format!("SELECT {query}\n  gives {rows}\n  for   {answer}")),
        }
    }

    fn rows(&mut self, query: &str) -> Verdict<String> {
        let failed = |error: Diagnostic| format!("SELECT {query}\n  fails: {}", error.message());
        self.outcome(query)?.map_err(failed)
    }

    /// The cells of the only column, or the error that a user may get. A bug is a fault.
    fn outcome(&mut self, query: &str) -> Verdict<Result<String>> {
        let source = Source::new(&self.script_path, format!("SELECT {query}"));
        let mut cells = Cells::default();
        match self.session.run_script(&[source], &mut cells) {
            Ok(()) => Ok(Ok(cells.0.lock().join("; "))),
            Err(bug) if bug.kind() == Kind::Bug => {
                Err(format!("SELECT {query}\n  {}", bug.message()))
            }
            Err(error) => Ok(Err(error)),
        }
    }
}

#[derive(Clone, Default)]
struct Cells(Arc<Mutex<Vec<String>>>);

impl Results for Cells {
    fn begin(&mut self, heading: &yql::script::Heading) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(FirstColumn(
            self.clone(),
            heading.columns[0].ty.clone(),
        )))
    }

    fn warn(&mut self, _: Diagnostic) {}
}

struct FirstColumn(Cells, Type);

impl Encoder for FirstColumn {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let Self(Cells(cells), ty) = self;
        let cell = |row| display::cell(&batch.columns[0], ty, row);
        cells.lock().extend((0..batch.rows).map(cell));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
