//! Runs the scripts in `tests/golden/*.test` and compares what they give with what follows them.
//!
//! ```text
//! # A comment says which rule the case shows.
//! @file shop/prices.csv
//! | item,price
//! | tea,3
//! @param least=2
//! > DECLARE $least AS Int32;
//! > SELECT item, price FROM `shop/prices` WHERE price >= $least;
//! ---
//! item: String? | price: Int64?
//! tea | 3
//! ```
//!
//! A blank line ends a case. Each case is one script in a new session, and the cases of a file
//! share one root. `@file` writes the `|` lines after it there, and `@param` is `--param`.
//! After `---` come the results, warnings and error in the order of their appearance, or `ok`.
//!
//! `YQL_GOLDEN=word` runs only the files whose names hold the word. `YQL_REWRITE=1` replaces the
//! expected text by the actual: read the diff afterwards.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use yql::columns::Batch;
use yql::formats::view::Field;
use yql::formats::{Encoder, display};
use yql::script::{Heading, Options, Results, Session};
use yql::syntax::{Colour, Kind, Source};
use yql::types::Member;
use yql::{Diagnostic, Result};

use crate::sandbox::{Sandbox, repository_files};

const STACK_BYTES: usize = 1 << 30;

#[test]
fn golden_scripts() {
    let word = std::env::var("YQL_GOLDEN").unwrap_or_default();
    let mut files = repository_files("tests/golden", "test");
    files.retain(|path| path.file_name().unwrap().to_string_lossy().contains(&word));
    assert!(!files.is_empty(), "no golden file is named like `{word}`");

    // Plain threads, since the engine has its own uses for rayon's.
    let (files, failures) = (Mutex::new(files), Mutex::new(Vec::new()));
    let work = || {
        for path in std::iter::from_fn(|| files.lock().pop()) {
            let found = run_file(&path);
            failures.lock().extend(found);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, work).unwrap();
        }
    });
    let failures = failures.into_inner();
    let (report, count) = (failures.join("\n\n"), failures.len());
    assert!(count == 0, "\n{report}\n\n{count} golden cases failed");
}

/// Returns a report for each case that fails.
fn run_file(path: &Path) -> Vec<String> {
    let rewrite = std::env::var_os("YQL_REWRITE").is_some_and(|value| value == "1");
    let text = std::fs::read_to_string(path).unwrap();
    let sandbox = Sandbox::new();
    let (mut failures, mut rewritten, mut line) = (Vec::new(), Vec::new(), 1);
    let lines: Vec<_> = text.lines().collect();
    for block in lines.split(|line| line.is_empty()) {
        let place = format!("{}:{line}", path.display());
        line += block.len() + 1;
        let mut halves = block.splitn(2, |line| *line == "---");
        let (input, expected) = (halves.next().unwrap(), halves.next().unwrap_or_default());
        let (shown, expected) = (input.join("\n"), expected.join("\n"));
        match Case::parse(input).and_then(|case| case.run(&sandbox)) {
            Ok(None) if expected.is_empty() => {
                rewritten.extend((!input.is_empty()).then_some(shown))
            }
            Ok(Some(actual)) if rewrite || actual == expected => {
                rewritten.push(format!("{shown}\n---\n{actual}"));
            }
            outcome => {
                let actual = outcome.map_or_else(|fault| fault, Option::unwrap_or_default);
                failures.push(format!(
                    "{place}\n{shown}\n--- expected\n{expected}\n--- actual\n{actual}"
                ));
                rewritten.push(block.join("\n"));
            }
        }
    }
    let rewritten = rewritten.join("\n\n") + "\n";
    if rewrite && rewritten != text {
        std::fs::write(path, rewritten).unwrap();
    }
    failures
}

#[derive(Default)]
struct Case {
    files: Vec<(String, String)>,
    params: Vec<(String, String)>,
    script: String,
}

impl Case {
    fn parse(lines: &[&str]) -> Result<Self, String> {
        let mut case = Self::default();
        for line in lines.iter().filter(|line| !line.starts_with('#')) {
            let (tag, rest) = line.split_once(' ').unwrap_or((line, ""));
            match (tag, case.files.last_mut(), rest.split_once('=')) {
                (">", ..) => case.script += &format!("{rest}\n"),
                ("|", Some((_, contents)), _) => *contents += &format!("{rest}\n"),
                ("@file", ..) => case.files.push((rest.into(), String::new())),
                ("@param", _, Some((name, json))) => case.params.push((name.into(), json.into())),
                _ => return Err(format!("a golden file cannot have the line `{line}`")),
            }
        }
        Ok(case)
    }

    /// What the script prints, if there is a script. A bug is never an expected result.
    fn run(self, sandbox: &Sandbox) -> Result<Option<String>, String> {
        for (path, contents) in &self.files {
            sandbox.put(path, contents);
        }
        if self.script.is_empty() {
            return Ok(None);
        }
        let options = Options {
            root: sandbox.root.clone(),
            config_dir: sandbox.config_dir(),
            cache_dir: None,
            params: self.params,
        };
        let sources = [Source::new("script", self.script)];
        let mut transcript = Transcript::default();
        let run = || Session::new(options)?.run_script(&sources, &mut transcript);
        match catch_unwind(AssertUnwindSafe(run)).map_err(|_| "a panic, printed above")? {
            Ok(()) => {}
            Err(bug) if bug.kind() == Kind::Bug => return Err(bug.render(Colour::Never)),
            Err(error) => transcript.warn(error),
        }
        let text = transcript.0.lock().join("\n");
        let text = text.replace(sandbox.root.to_str().unwrap(), "ROOT");
        let lines = text.lines().map(str::trim_end).filter(|l| !l.is_empty());
        let text = lines.collect::<Vec<_>>().join("\n");
        Ok(Some(if text.is_empty() { "ok".into() } else { text }))
    }
}

#[derive(Clone, Default)]
struct Transcript(Arc<Mutex<Vec<String>>>);

impl Results for Transcript {
    fn begin(&mut self, Heading { label, columns, .. }: &Heading) -> Result<Box<dyn Encoder>> {
        let heading = |column: &Member| format!("{}: {}", column.name, column.ty);
        let headings: Vec<_> = columns.iter().map(heading).collect();
        let label = label.as_ref().map(|label| format!("[{label}]"));
        Ok(Box::new(Rows {
            transcript: self.clone(),
            columns: columns.to_vec(),
            lines: label.into_iter().chain([headings.join(" | ")]).collect(),
        }))
    }

    fn warn(&mut self, warning: Diagnostic) {
        self.0.lock().push(warning.render(Colour::Never));
    }
}

/// One result. It counts only once finished, as the rows before a failure depend on timing.
struct Rows {
    transcript: Transcript,
    columns: Vec<Member>,
    lines: Vec<String>,
}

impl Encoder for Rows {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let fields = Field::of_batch(batch, &self.columns);
        for row in 0..batch.rows {
            let cell = |field: &Field| match display::line(&field.view, row) {
                text if text.is_empty() || text.trim() != text => format!("\"{text}\""),
                text => text,
            };
            let cells: Vec<_> = fields.iter().map(cell).collect();
            self.lines.push(cells.join(" | "));
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.transcript.0.lock().extend(self.lines);
        Ok(())
    }
}
