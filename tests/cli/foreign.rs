//! Parquet and Arrow files that other programs wrote.

use crate::sandbox::{Sandbox, repository};

fn with_fixture(name: &str) -> Sandbox {
    let (sandbox, fixture) = (
        Sandbox::new(),
        repository().join("tests/fixtures").join(name),
    );
    let extension = fixture.extension().unwrap().display();
    sandbox.put(format!("t.{extension}"), std::fs::read(&fixture).unwrap());
    sandbox
}

#[test]
fn every_foreign_type_has_its_yql_type() {
    for fixture in ["types.parquet", "types.arrow"] {
        let sandbox = with_fixture(fixture);
        for (column, ty, value) in [
            ("unsigned", "Uint64", "18446744073709551615"),
            ("half", "Float", "1.5"),
            ("text", "String", r#""é""#),
            ("coded", "String", r#""x""#),
            ("id", "Uuid", r#""00000000-0000-0000-0000-000000000001""#),
            ("money", "Decimal(35,2)", "-1.25"),
            ("day", "Date", r#""2020-01-02""#),
            ("old_days", "List<Date32?>", r#"["1900-01-02"]"#),
            ("seconds", "Timestamp", r#""1970-01-01T00:00:01Z""#),
            ("millis", "Timestamp64", r#""1969-12-31T23:59:59.999000Z""#),
            ("nanos", "Timestamp", r#""1970-01-01T00:00:00.000001Z""#),
            ("span", "Interval", r#""PT0.002S""#),
            ("record", "Struct<a:String?,z:Int8>", r#"{"a":"x","z":1}"#),
            ("pairs", "Dict<String,Int32?>", r#"{"a":null,"b":1}"#),
        ] {
            let output = sandbox.query(
                "jsonl",
                &format!("SELECT EnsureType(`{column}`, {ty}?) AS v FROM t"),
            );
            assert_eq!(
                output,
                format!("{{\"v\":{value}}}\n{{\"v\":null}}\n"),
                "{fixture}"
            );
        }
        let script = "SELECT EnsureType(required, Int32) AS a, `nothing` AS b FROM t";
        assert_eq!(sandbox.query("csv", script), "a,b\n1,\n2,\n");
    }
}

#[test]
fn a_value_that_would_change_is_an_error_in_its_column() {
    for fixture in ["types.parquet", "types.arrow"] {
        let sandbox = with_fixture(fixture);
        for (column, message) in [
            ("bad_nanos", "it holds a time that is finer than"),
            ("bad_decimal", "it holds a decimal of more than 35 digits"),
            ("bad_scale", "no YQL type can hold its values"),
            ("bad_map", "it holds a map with the same key twice"),
        ] {
            let outcome = sandbox.run(&["-c", &format!("SELECT {column} FROM t")]);
            outcome.failure(1, &format!("column `{column}`: {message}"));
        }
        let script = "SELECT bad_nanos AS n FROM t WITH COLUMNS Struct<bad_nanos:Int64?>";
        assert_eq!(sandbox.query("csv", script), "n\n1\n\n");
    }
}

#[test]
fn old_and_new_ways_to_write_parquet_are_read() {
    for (fixture, columns, row) in [
        (
            "int96.parquet",
            "*",
            "2020-01-02T03:04:05.000006Z,9999-01-01T00:00:00Z",
        ),
        ("codecs.parquet", "*", "none,snappy,gzip,brotli,lz4,zstd"),
        ("duckdb.parquet", "span, v.typed_value", "P3D,1"),
    ] {
        let output = with_fixture(fixture).query("csv", &format!("SELECT {columns} FROM t"));
        assert_eq!(output.lines().nth(1), Some(row));
    }
}

#[test]
fn a_long_row_group_is_read_in_pieces() {
    let script = "SELECT COUNT(*), SUM(n), COUNT_IF(twice != 2 * n) FROM t;
        SELECT twice FROM t WHERE n % 200000 == 199999";
    let output = with_fixture("long_group.parquet").query("csv", script);
    assert!(
        output.ends_with("600000,179999700000,0\ntwice\n399998\n799998\n1199998\n"),
        "{output}"
    );
}

#[test]
fn statistics_skip_row_groups() {
    let sandbox = Sandbox::new();
    let rows = "SELECT n FROM AS_TABLE(ListMap(ListFromRange(0, 300000), ($n) -> (<|n: $n|>)))";
    sandbox.query("csv", &format!("INSERT INTO t {rows}"));
    let outcome = sandbox.run(&[
        "--stats",
        "--format=csv",
        "-c",
        "SELECT n FROM t WHERE n == 131072",
    ]);
    assert!(
        outcome.stderr.contains("\"rows_read\":131072"),
        "{}",
        outcome.stderr
    );
    assert_eq!(outcome.success(), "n\n131072\n");
}
