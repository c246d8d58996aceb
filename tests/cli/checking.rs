//! `yql check`, SUMMARIZE, and data on standard input.

use crate::sandbox::Sandbox;

fn check(sandbox: &Sandbox, flags: &[&str], script: &str) -> crate::sandbox::Outcome {
    sandbox.pipe(&[&["check", "-"], flags].concat(), script)
}

#[test]
fn checking_follows_writes_without_making_them() {
    let sandbox = Sandbox::new();
    let script =
        "INSERT INTO t SELECT 1 AS n; COMMIT; INSERT INTO u SELECT n + 1 AS m FROM t; COMMIT;";
    check(&sandbox, &["--portable"], script).success();
    check(&sandbox, &[], &format!("{script} SELECT n FROM u")).failure(1, "`n`");
    check(
        &sandbox,
        &[],
        &format!("{script} INSERT INTO u SELECT 'a' AS m"),
    )
    .failure(1, "cannot write `u`");
    check(
        &sandbox,
        &[],
        &format!("{script} DROP TABLE u; COMMIT; SELECT * FROM u"),
    )
    .failure(1, "no table `u`");
    check(&sandbox, &[], "CREATE FUNCTION f AS (x) -> x; SELECT f(1)").success();
    assert_eq!(std::fs::read_dir(&sandbox.root).unwrap().count(), 0);
    assert!(!sandbox.config_dir().exists());
}

#[test]
fn checking_says_where_data_stops_it() {
    let sandbox = Sandbox::new();
    sandbox.put("jobs.csv", "path\nnowhere\n");
    let script = "$path = SELECT path FROM jobs;\nSELECT * FROM EACH([Unwrap($path)]);";
    check(&sandbox, &[], script).failure(0, "checking stops here");
    let declared = "DECLARE $name AS String;";
    check(&sandbox, &[], &format!("{declared} SELECT * FROM $name"))
        .failure(0, "the value of `$name`");
    check(
        &sandbox,
        &[],
        &format!("{declared} SELECT $name || 'a'; SELECT $name + 1"),
    )
    .failure(1, "String");
}

#[test]
fn portability_flags_what_a_cluster_lacks() {
    let sandbox = Sandbox::new();
    sandbox.put("t.csv", "n\n1\n");
    for script in [
        "SELECT * FROM `t.csv`",
        "SELECT * FROM t WITH separator = ';'",
        "SUMMARIZE t",
        "SELECT toString(1)",
        "SELECT * FROM system.functions",
        "INSERT INTO parts WITH PARTITIONED_BY = n SELECT * FROM t",
        "EVALUATE FOR $n IN ListFromRange(0, 501) DO EMPTY_ACTION()",
        "INSERT INTO `days/1` SELECT 1 AS n; COMMIT; SELECT * FROM RANGE(days)",
    ] {
        check(&sandbox, &[], script).success();
        check(&sandbox, &["--portable"], script).failure(1, "a cluster would refuse");
    }
}

#[test]
fn a_summary_is_exact_and_fits_eighty_columns() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "t.jsonl",
        r#"{"n":1,"s":"a","l":[1]} {"n":1,"s":"b"} {"n":9,"s":"b"} {}"#,
    );
    let expected =
        "n Int64?,1,2,1 … 9,1 ×2,█______▄\ns String?,1,2,a … b,b ×2,\nl List<Int64?>?,3,,,,";
    sandbox.gives("SUMMARIZE t", expected);
    let every_type = "SUMMARIZE SELECT Decimal('1.5', 5, 2) AS a, Interval('P1D') AS b, NULL AS c, 1e308 AS d, \
        TzDate('2020-01-01,UTC') AS e, Json('1') AS f, Just(Just(1)) AS g, true AS h, 'x'u AS i, 0.0 / 0 AS j";
    let drawn = sandbox.query("table", every_type);
    assert!(
        drawn.lines().all(|line| line.chars().count() <= 80) && drawn.ends_with("10 rows\n"),
        "{drawn}"
    );
}

#[test]
fn piped_data_is_a_table_in_any_format() {
    let sandbox = Sandbox::new();
    let total = "yql --format jsonl -c 'SELECT SUM(n) AS n FROM stdin'";
    for format in ["csv", "tsv", "json", "jsonl", "yson"] {
        let rows = format!(
            "yql --format {format} -c 'SELECT * FROM AS_TABLE([<|n: 1, s: \"a\"|>, <|n: 2, s: \"b\"|>])'"
        );
        sandbox.prints(&format!("{rows} | {total}"), r#"{"n":3}"#);
        sandbox.prints(&format!("{rows} | gzip | {total}"), r#"{"n":3}"#);
    }
    sandbox.query("csv", "INSERT INTO `t.parquet` SELECT 3 AS n");
    sandbox.prints(&format!("{total} < root/t.parquet"), r#"{"n":3}"#);
    sandbox
        .pipe(&["-c", "SELECT * FROM stdin"], "a,b\n1,2\n1,2,3\n")
        .failure(1, "stdin.csv");
    sandbox.put("stdin.csv", "n\n5\n");
    sandbox.prints(&format!("echo 0 | {total}"), r#"{"n":5}"#);
}
