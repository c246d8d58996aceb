//! Mutates valid input, and expects an answer or an error: never a bug, a panic or a hang.
//!
//! `YQL_FUZZ=N` runs N times as many cases.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use yql::formats::Encoder;
use yql::functions::registry;
use yql::script::{Heading, Options, Results, Session};
use yql::syntax::{Kind, Source, tokenize};
use yql::{Diagnostic, Result};

use crate::sandbox::{Sandbox, repository_files};

fn cases(count: usize) -> std::ops::Range<usize> {
    0..count * std::env::var("YQL_FUZZ").map_or(1, |times| times.parse().unwrap())
}

/// Replaces, drops, repeats or adds a few parts.
fn mutated<T: Clone>(random: &mut StdRng, original: &[T], spares: &[T]) -> Vec<T> {
    let mut parts = original.to_vec();
    for _ in 0..random.random_range(1..3) {
        let (at, spare) = (
            random.random_range(0..parts.len()),
            spares.choose(random).unwrap().clone(),
        );
        match random.random_range(0..8) {
            0 if parts.len() > 1 => drop(parts.remove(at)),
            1 => parts.insert(at, parts[at].clone()),
            2 => parts.insert(at, spare),
            _ => parts[at] = spare,
        }
    }
    parts
}

/// Gives the bug that a script runs into, if any.
fn bug_in(sandbox: &Sandbox, script: &str) -> Option<String> {
    let run = || {
        let options = Options {
            root: sandbox.root.clone(),
            config_dir: sandbox.config_dir(),
            cache_dir: None,
            params: Vec::new(),
        };
        Session::new(options)?.run_script(&[Source::new("fuzz", script)], &mut AsJson)
    };
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)) {
        Ok(Err(error)) if error.kind() == Kind::Bug => {
            Some(format!("{script}\n  {}", error.message()))
        }
        Ok(_) => None,
        Err(_) => Some(format!("{script}\n  panics")),
    }
}

struct AsJson;

impl Results for AsJson {
    fn begin(&mut self, heading: &Heading) -> Result<Box<dyn Encoder>> {
        use yql::formats::output::{Format, encoder};
        Ok(encoder(
            Format::Jsonl,
            Box::new(std::io::sink()),
            &heading.columns,
        ))
    }

    fn warn(&mut self, _: Diagnostic) {}
}

fn assert_none(bugs: impl Iterator<Item = String>) {
    let bugs: Vec<_> = bugs.collect();
    assert!(bugs.is_empty(), "{}", bugs.join("\n\n"));
}

#[test]
fn mutated_scripts() {
    let (sandbox, random) = (Sandbox::new(), &mut StdRng::seed_from_u64(1));
    let examples = registry::all().filter(|function| !function.names[0].contains("Argon2"));
    let examples = examples.map(|function| format!("SELECT {}", function.examples[0].query));
    let golden = repository_files("tests/golden", "test").into_iter();
    let golden: String = golden
        .map(|file| std::fs::read_to_string(file).unwrap() + "\n")
        .collect();
    let script_of = |case: &str| {
        case.lines()
            .filter_map(|line| line.strip_prefix("> "))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let words = |text: String| {
        tokenize(&text)
            .into_iter()
            .map(|token| (token.kind, text[token.range].to_owned()))
            .collect::<Vec<_>>()
    };
    let scripts = examples
        .chain(golden.split("\n\n").map(script_of))
        .map(words);
    let scripts: Vec<_> = scripts.filter(|script| !script.is_empty()).collect();
    let extremes = "NULL [] {} '' -1 0 255ut 1e308 9223372036854775807 18446744073709551615ul Just(NULL) Nothing(Int32?) Void() (1,) <||> Int32";
    let all_words: Vec<_> = scripts.concat();
    assert_none(cases(3000).filter_map(|_| {
        let mut script = scripts.choose(random).unwrap().clone();
        let at = random.random_range(0..script.len());
        let alike = |word: &&(_, String)| word.0 == script[at].0;
        // Most changes keep the grammar, so that they reach the checker and the functions.
        match random.random_range(0..4) {
            0 => script = mutated(random, &script, &all_words),
            1 => script[at].1 = all_words.sample(random, 200).find(alike)?.1.clone(),
            _ => {
                let literals = script.iter_mut().filter(|word| {
                    word.1
                        .starts_with(|c: char| c == '\'' || c.is_ascii_digit())
                });
                let mut literals: Vec<_> = literals.collect();
                let at = at % literals.len().max(1);
                literals.get_mut(at)?.1 = extremes
                    .split(' ')
                    .collect::<Vec<_>>()
                    .choose(random)?
                    .to_string();
            }
        }
        let text = script
            .iter()
            .map(|word| &*word.1)
            .collect::<Vec<_>>()
            .join(" ");
        bug_in(&sandbox, &text.replace("> =", ">=").replace("? ?", "??"))
    }));
}

#[test]
fn mutated_files() {
    let (sandbox, random) = (Sandbox::new(), &mut StdRng::seed_from_u64(2));
    let rows = "SELECT n, 'a,\"b\"' AS s, [Just(1.5), NULL] AS l, Date('2026-01-31') AS d FROM AS_TABLE([<|n: 1|>, <|n: -20|>])";
    for extension in [
        "csv", "tsv", "jsonl", "json", "yson", "csv.gz", "parquet", "arrow", "xlsx",
    ] {
        let name = format!("t.{extension}");
        sandbox.query("csv", &format!("INSERT INTO `{name}` {rows}"));
        let original = std::fs::read(sandbox.root.join(&name)).unwrap();
        assert_none(cases(150).filter_map(|_| {
            let changed = mutated(
                random,
                &original,
                b"\0\x01\x02\x7F\xFF\xC3\"'\\,;|\t\r\n {}[]<>=#%:.-9e",
            );
            sandbox.put(&name, &changed);
            let bug = bug_in(&sandbox, &format!("SELECT * FROM `{name}`"))?;
            Some(format!(
                "{bug}\n  on {}",
                changed[..changed.len().min(300)].escape_ascii()
            ))
        }));
    }
}

#[test]
fn mutated_rich_paths() {
    let (sandbox, random) = (Sandbox::new(), &mut StdRng::seed_from_u64(3));
    sandbox.numbers("t", 20);
    sandbox.prints("yql sort --src t --dst t --sort-by n", "");
    let original =
        br#"<columns=[n;k];ranges=[{lower_limit={row_index=1}}]>//t{n,"k"}[#1:#5,(1,"a"):7u,:]"#;
    for _ in cases(60) {
        let start = if random.random() { 0 } else { 52 };
        let path = mutated(random, &original[start..], b"<>{}[]()#:,;=\"\\-9u/@%.");
        let outcome = sandbox.run(&["read", "--", str::from_utf8(&path).unwrap()]);
        assert!(
            matches!(outcome.status, Some(0 | 1)) && !outcome.stderr.contains("internal"),
            "{outcome:?}"
        );
    }
}
