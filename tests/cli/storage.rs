//! Transactions between real processes.

use std::process::Stdio;
use std::time::Instant;

use crate::sandbox::{Outcome, Sandbox};

fn shell(sandbox: &Sandbox, commands: &str, script: &str) -> Outcome {
    Outcome::of(
        sandbox.program("bash").args(["-c", commands]),
        script.as_bytes(),
    )
}

fn count(sandbox: &Sandbox, source: &str) -> u64 {
    let output = sandbox.query("csv", &format!("SELECT COUNT(*) AS n FROM {source}"));
    output["n\n".len()..].trim().parse().unwrap()
}

/// Adds a row to each of so many tables.
fn insert_into_many(tables: usize) -> String {
    format!(
        "EVALUATE FOR $n IN ListFromRange(0, {tables}) DO BEGIN
            $name = 'd/' || CAST($n AS String);
            INSERT INTO $name SELECT $n AS n;
        END DO"
    )
}

#[test]
fn an_error_undoes_every_write_before_it() {
    let sandbox = Sandbox::new();
    sandbox.query(
        "csv",
        "INSERT INTO a SELECT 1 AS n; INSERT INTO b SELECT 1 AS n",
    );
    let script = "INSERT INTO a SELECT 2 AS n; DROP TABLE b; INSERT INTO `c.csv` SELECT 3 AS n;
        COMMIT; SELECT Ensure(n, n < 2, 'too large') FROM a";
    sandbox.run(&["-c", script]).failure(1, "too large");
    assert_eq!([count(&sandbox, "a"), count(&sandbox, "b")], [1, 1]);
    assert!(!sandbox.root.join("c.csv").exists());
}

#[test]
fn attributes_outlast_truncation_but_not_a_drop() {
    let sandbox = Sandbox::new();
    let replace = "INSERT INTO t WITH TRUNCATE SELECT 1 AS n";
    for (script, is_kept) in [
        (replace.to_owned(), "true"),
        (format!("DROP TABLE t; COMMIT; {replace}"), "false"),
        (
            format!("DROP TABLE t; COMMIT; {replace}; COMMIT; {replace}"),
            "false",
        ),
    ] {
        sandbox.query("csv", replace);
        sandbox.prints(
            &format!("yql set //t/@owner me; yql -c '{script}'; yql exists //t/@owner"),
            is_kept,
        );
    }
}

#[test]
fn a_killed_script_lands_whole_or_not_at_all() {
    let (sandbox, script) = (Sandbox::new(), insert_into_many(20));
    let start = Instant::now();
    sandbox.query("csv", &script);
    let duration = start.elapsed();
    for step in 1..=20 {
        let mut child = sandbox.command(&["-c", &script]).spawn().unwrap();
        std::thread::sleep(duration * step / 16);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(count(&sandbox, "RANGE(d)"), 20 * count(&sandbox, "`d/0`"));
    }
}

#[test]
fn a_write_that_runs_out_of_room_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.query("csv", "INSERT INTO small SELECT 1 AS n");
    for table in [
        "big",
        "big.parquet",
        "big.arrow",
        "big.csv",
        "big.json.gz",
        "big.tsv.zst",
    ] {
        let script = format!(
            "INSERT INTO small SELECT 2 AS n;
            INSERT INTO `{table}` SELECT Random(n) AS r
            FROM AS_TABLE(ListMap(ListFromRange(0, 5000), ($n) -> (<|n: $n|>)))"
        );
        let outcome = shell(&sandbox, "trap '' XFSZ; ulimit -f 16; yql", &script);
        outcome.failure(1, &format!("cannot write `{table}`"));
        outcome.failure(1, "File too large");
        assert_eq!(count(&sandbox, "RANGE(``)"), 1);
    }
}

#[test]
fn of_several_workers_one_commits_a_job() {
    let sandbox = Sandbox::new();
    sandbox.query("csv", "INSERT INTO job SELECT 1 AS n");
    let scripts = [
        "INSERT INTO done SELECT * FROM job; COMMIT; DROP TABLE job",
        "INSERT INTO log SELECT 1 AS n",
    ];
    let start = |script: &str| {
        sandbox
            .command(&["-c", script])
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let workers: Vec<_> = scripts.repeat(6).into_iter().map(start).collect();
    let statuses = workers.into_iter().map(|mut worker| worker.wait().unwrap());
    assert_eq!(statuses.filter(|status| status.success()).count(), 7);
    assert_eq!([count(&sandbox, "done"), count(&sandbox, "log")], [1, 6]);
}

#[test]
fn tables_may_outnumber_file_descriptors() {
    let sandbox = Sandbox::new();
    let script = insert_into_many(200) + "; COMMIT; INSERT INTO all_rows SELECT * FROM RANGE(d)";
    shell(&sandbox, "ulimit -n 100; yql", &script).success();
    let script = "SELECT SUM(n) AS n FROM RANGE(d); SELECT SUM(n) AS n FROM all_rows";
    let output = shell(&sandbox, "ulimit -n 100; yql --format csv", script).success();
    assert_eq!(output, "n\n19900\nn\n19900\n");
}

#[test]
fn every_export_can_be_extended_and_read() {
    let sandbox = Sandbox::new();
    let extensions = [
        "parquet", "arrow", "csv", "tsv", "jsonl", "json", "yson", "csv.gz", "json.zst",
    ];
    for (number, extension) in extensions.iter().enumerate() {
        let table = format!("t{number}");
        sandbox.query(
            "csv",
            &format!("INSERT INTO `{table}.{extension}` SELECT 1 AS n, Just('a,b') AS s"),
        );
        sandbox.query("csv", &format!("INSERT INTO {table} SELECT 2 AS n"));
        let output = sandbox.query("csv", &format!("SELECT n, s FROM `{table}.{extension}`"));
        assert_eq!(output, "n,s\n1,\"a,b\"\n2,\n", "{extension}");
    }
    sandbox.put("other.csv", "a;b\n1;2\n");
    for (script, message) in [
        ("INSERT INTO t2 SELECT 1 AS m", "no column `m`"),
        (
            "INSERT INTO other SELECT 1 AS a",
            "delimited in another way",
        ),
    ] {
        sandbox.run(&["-c", script]).failure(1, message);
    }
}

#[test]
fn the_first_format_version_still_opens() {
    let (sandbox, fixtures) = (
        Sandbox::new(),
        crate::sandbox::repository().join("tests/fixtures"),
    );
    sandbox
        .shell(&format!("cp -R '{}/format_1/.' root", fixtures.display()))
        .success();
    let expected = std::fs::read_to_string(fixtures.join("format_1.jsonl")).unwrap();
    assert_eq!(
        sandbox.query("yql-json", "SELECT * FROM every_type"),
        expected
    );
    sandbox.gives(
        "INSERT INTO every_type SELECT * FROM every_type; COMMIT; SELECT COUNT(*) FROM every_type",
        "4",
    );
}

#[test]
fn eight_workers_process_each_task_of_a_queue_once() {
    let sandbox = Sandbox::new();
    let fill = "EVALUATE FOR $n IN ListFromRange(0, 3) DO BEGIN
        $task = 'tasks/' || CAST(ROUND * 3 + $n AS String); INSERT INTO $task SELECT 1 AS n; END DO";
    let work = "$tasks = SELECT AGGREGATE_LIST(Path) FROM FOLDER('tasks');
        EVALUATE FOR $task IN $tasks ?? ListCreate(String) DO BEGIN
            INSERT INTO done SELECT $task AS task, n FROM $task; COMMIT; DROP TABLE $task;
        END DO";
    for round in 0..3 {
        sandbox.query("csv", &fill.replace("ROUND", &round.to_string()));
        let start = |_| {
            sandbox
                .command(&["-c", work])
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        };
        let workers: Vec<_> = (0..8).map(start).collect();
        let statuses = workers.into_iter().map(|mut worker| worker.wait().unwrap());
        assert!(statuses.filter(|status| status.success()).count() > 0);
    }
    sandbox.gives("SELECT COUNT(*), COUNT(DISTINCT task) FROM done", "9,9");
}
