//! Runs the samples, and the examples in the README and `docs/`.
//!
//! The examples of one page run in order on one copy of `samples/`:
//!
//! | fence | what must hold |
//! |---|---|
//! | `yql` | the script succeeds, with the copy as its root |
//! | `yql error` | the script fails |
//! | `sh` | each command that calls `yql` succeeds, run from the folder above the copy |
//! | `console` | each command after a `$ ` prints the lines that follow it |

use std::path::Path;

use crate::sandbox::{Outcome, Sandbox, repository, repository_files};

#[test]
fn the_tour_prints_results() {
    let sandbox = Sandbox::with_samples();
    let output = sandbox.run(&["samples/tour.yql"]).success();
    assert!(output.contains(" rows\n"), "{output}");
}

#[test]
fn the_recipes_run_in_order() {
    let sandbox = Sandbox::with_samples();
    let recipes = repository_files("samples/recipes", "yql");
    assert!(!recipes.is_empty());
    for recipe in recipes {
        let copy = recipe.strip_prefix(repository()).unwrap();
        sandbox.run(&[copy.to_str().unwrap()]).success();
    }
}

#[test]
fn documented_examples_run() {
    let pages = [repository_files(".", "md"), repository_files("docs", "md")].concat();
    let failures: Vec<_> = pages.iter().flat_map(|page| run_page(page)).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

/// Returns a report for each example that fails.
fn run_page(page: &Path) -> Vec<String> {
    let sandbox = Sandbox::with_samples();
    let text = std::fs::read_to_string(page).unwrap();
    let (mut lines, mut failures) = (text.lines().zip(1..), Vec::new());
    while let Some((line, number)) = lines.next() {
        let Some(fence) = line.trim_start().strip_prefix("```") else {
            continue;
        };
        let body = lines.by_ref().map(|(line, _)| line);
        let body: Vec<_> = body.take_while(|line| line.trim() != "```").collect();
        if let Err(fault) = run_block(&sandbox, fence, &body) {
            failures.push(format!("{}:{number}: {fault}", page.display()));
        }
    }
    failures
}

fn run_block(sandbox: &Sandbox, fence: &str, mut body: &[&str]) -> Result<(), String> {
    let expect = |status, outcome: Outcome| match outcome.status == Some(status) {
        true => Ok(()),
        false => Err(format!("exit {:?}\n{}", outcome.status, outcome.stderr)),
    };
    match fence {
        "yql" => expect(0, sandbox.pipe(&[], body.join("\n")))?,
        "yql error" => expect(1, sandbox.pipe(&[], body.join("\n")))?,
        "sh" => {
            while !body.is_empty() {
                let command = take_command(&mut body);
                if command.starts_with("yql ") || command.contains("| yql ") {
                    expect(0, run_shell(sandbox, &command))?;
                }
            }
        }
        "console" => {
            while !body.is_empty() {
                let command = take_command(&mut body);
                let command = command.strip_prefix("$ ").ok_or("no `$ ` starts it")?;
                let shown = body.iter().take_while(|line| !line.starts_with("$ "));
                let expected = body.split_off(..shown.count()).unwrap().join("\n");
                let printed = run_shell(sandbox, &format!("exec 2>&1; {command}")).stdout;
                let printed = String::from_utf8_lossy(&printed);
                if printed.trim_end() != expected.trim_end() {
                    return Err(format!("`{command}` prints\n{printed}"));
                }
            }
        }
        _ if fence.starts_with("yql") => return Err(format!("unknown fence `{fence}`")),
        _ => {}
    }
    Ok(())
}

/// Takes lines until the shell finds its quotes closed and no `\` or `|` continues the last one.
fn take_command(lines: &mut &[&str]) -> String {
    let is_whole = |command: &str| {
        let mut check = std::process::Command::new("sh");
        !command.ends_with('\\')
            && Outcome::of(check.arg("-n"), command.as_bytes()).status == Some(0)
    };
    let length = (1..lines.len()).find(|&length| is_whole(&lines[..length].join("\n")));
    let taken = lines.split_off(..length.unwrap_or(lines.len()));
    taken.unwrap().join("\n")
}

fn run_shell(sandbox: &Sandbox, command: &str) -> Outcome {
    let mut shell = sandbox.program("sh");
    Outcome::of(shell.env_remove("YQL_ROOT").args(["-c", command]), b"")
}
