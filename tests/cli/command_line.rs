//! Flags, the ways to pass a script, exit statuses, pipes and signals.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::sandbox::{Outcome, Sandbox};

/// Prints more than a pipe holds.
const MANY_ROWS: &str =
    "SELECT * FROM AS_TABLE(ListMap(ListFromRange(0, 300000), ($n) -> (<|n: $n|>)));";

#[test]
fn a_script_comes_from_an_argument_a_pipe_or_files() {
    let sandbox = Sandbox::new();
    sandbox.put("first.yql", "$n = 1");
    sandbox.put("second.yql", "SELECT $n AS n");
    let script = "-- A comment comes first.\nSELECT 1 AS n";
    for outcome in [
        sandbox.run(&["-c", script, "--format", "csv"]),
        sandbox.pipe(&["--format=csv"], script),
        sandbox.run(&["root/first.yql", "--format", "csv", "root/second.yql"]),
        sandbox.pipe(&["--format=csv", "-", "root/second.yql"], "$n = 1"),
    ] {
        assert_eq!(outcome.stderr, "");
        assert_eq!(outcome.success(), "n\n1\n");
    }
    assert_eq!(sandbox.pipe(&[], "").success(), "");
}

#[test]
fn a_byte_order_mark_chooses_the_encoding() {
    let sandbox = Sandbox::new();
    let script = "\u{FEFF}SELECT 'ж' AS s";
    let utf16: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [script.as_bytes(), &utf16] {
        assert_eq!(sandbox.pipe(&["--format=csv"], bytes).success(), "s\nж\n");
    }
    let outcome = sandbox.pipe(&[], b"SELECT 1;\nSELECT '\xE9'");
    outcome.failure(1, "not valid UTF-8");
    outcome.failure(1, "<stdin>:2:9");
}

#[test]
fn bad_usage_exits_with_2() {
    let sandbox = Sandbox::new();
    for (arguments, message) in [
        (&["--frmat", "csv"][..], "--format"),
        (&["--format", "xml"], "which takes table, vertical"),
        (&["-c", "SELECT 1", "a.yql"], "cannot be used with"),
        (&["--param", "limit"], "NAME=JSON"),
        (&["--param", "a=1", "--param", "$a=2"], "given twice"),
    ] {
        sandbox.run(arguments).failure(2, message);
    }
}

#[test]
fn a_failed_script_exits_with_1() {
    let sandbox = Sandbox::new();
    sandbox.run(&["none.yql"]).failure(1, "none.yql: No such");
    sandbox.put("bad.yql", "SELECT 1;\nSELECT 1 +;");
    let outcome = sandbox.run(&["root/bad.yql"]);
    outcome.failure(1, "root/bad.yql:2:11");
    assert_eq!(outcome.stdout, b"");
}

#[test]
fn the_root_flag_wins_over_the_variable() {
    let sandbox = Sandbox::new();
    sandbox.put("t.csv", "n\n1\n");
    sandbox.put("inner/t.csv", "n\n2\n");
    let query = ["--format=csv", "-c", "SELECT n FROM t", "--root=root/inner"];
    assert_eq!(sandbox.run(&query[..3]).success(), "n\n1\n");
    assert_eq!(sandbox.run(&query).success(), "n\n2\n");
}

#[test]
fn the_config_maps_clusters_to_folders() {
    let sandbox = Sandbox::new();
    sandbox.put("east/t.csv", "n\n1\n");
    let config = sandbox.config_dir().join("config.toml");
    sandbox.put(&config, "[clusters]\neast = '../root/east'");
    assert_eq!(sandbox.query("csv", "SELECT n FROM east.t"), "n\n1\n");
    sandbox.put(&config, "colour = true");
    let outcome = sandbox.run(&["-c", "SELECT n FROM east.t"]);
    outcome.failure(1, "config.toml:1:1");
}

#[test]
fn parameters_are_json() {
    let script = "DECLARE $city AS String; SELECT $city AS city";
    let arguments = ["--format=csv", "--param", "city=\"a=b\"", "-c", script];
    assert_eq!(Sandbox::new().run(&arguments).success(), "city\na=b\n");
}

#[test]
fn stats_come_last_even_after_an_error() {
    let sandbox = Sandbox::new();
    sandbox.put("t.csv", "n\n1\n2\n");
    for (script, status, rows) in [("SELECT SUM(n) FROM t", 0, 2), ("SELEC", 1, 0)] {
        let outcome = sandbox.run(&["--stats", "--no-cache", "-c", script]);
        assert_eq!(outcome.status, Some(status), "{}", outcome.stderr);
        let last = outcome.stderr.lines().last().unwrap();
        let stats: serde_json::Value = serde_json::from_str(last).unwrap();
        assert!(stats["seconds"].as_f64().unwrap() > 0.0);
        assert_eq!(stats["rows_read"], rows);
        assert_eq!(stats["cache_hits"], 0);
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_the_writes_commit() {
    for format in ["csv", "table"] {
        let sandbox = Sandbox::new();
        let script = format!("{MANY_ROWS} SELECT 1; INSERT INTO t SELECT 7 AS n;");
        let mut child = start_printing(&sandbox, format, &script);
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert_eq!(output.status.code(), Some(0));
        assert_eq!(sandbox.query("csv", "SELECT n FROM t"), "n\n7\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_output_is_an_error() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.program("sh");
    command.args(["-c", "yql -c 'SELECT 1' > /dev/full"]);
    Outcome::of(&mut command, b"").failure(1, "No space left");
}

#[test]
fn ctrl_c_exits_with_130_and_commits_nothing() {
    let sandbox = Sandbox::new();
    let endless = "INSERT INTO t SELECT 7 AS n; SELECT * FROM system.numbers";
    let mut child = start_printing(&sandbox, "vertical", endless);
    interrupt(&child);
    std::io::copy(&mut child.stdout.take().unwrap(), &mut std::io::sink()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(sandbox.run(&["-c", "SELECT n FROM t"]).status, Some(1));
}

#[test]
fn a_second_ctrl_c_ends_a_blocked_script() {
    let sandbox = Sandbox::new();
    let mut child = start_printing(&sandbox, "vertical", MANY_ROWS);
    while child.try_wait().unwrap().is_none() {
        interrupt(&child);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

/// Starts a script, and waits for its first line.
fn start_printing(sandbox: &Sandbox, format: &str, script: &str) -> Child {
    let mut command = sandbox.command(&["--format", format, "-c", script]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.next().is_some(), "the script printed nothing");
    child
}

pub fn interrupt(child: &Child) {
    // SAFETY: the call touches no memory, and the child has not been reaped.
    assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGINT) }, 0);
}
