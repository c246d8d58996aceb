//! `yql write`, and YSON as a table format.

use std::io::Write;
use std::process::Stdio;

use crate::command_line::interrupt;
use crate::sandbox::{Outcome, Sandbox};

const SCHEMA: &str = "Struct<id:Uint8, name:Utf8?, note:String?>";

const TWO_ROWS: [(&str, &str); 5] = [
    ("yson", "{name=tea; id=1};\n{id=2}"),
    ("jsonl", "{\"name\":\"tea\",\"id\":1}\n{\"id\":2}"),
    ("json", "{\"name\":\"tea\",\"id\":1} {\"id\":2}"),
    ("csv", "name,id\ntea,1\n,2\n"),
    ("tsv", "name\tid\ntea\t1\n\t2\n"),
];

fn write(sandbox: &Sandbox, format: &str, schema: &str, rows: impl AsRef<[u8]>) -> Outcome {
    sandbox.pipe(
        &["write", "//t", "--format", format, "--schema", schema],
        rows,
    )
}

#[test]
fn rows_replace_the_table_with_or_without_a_schema() {
    let sandbox = Sandbox::new();
    let script = "SELECT id, name, FormatType(TypeOf(id)) AS type FROM t";
    for (format, rows) in TWO_ROWS {
        assert_eq!(write(&sandbox, format, SCHEMA, rows).success(), "");
        assert_eq!(
            sandbox.query("csv", script),
            "id,name,type\n1,tea,Uint8\n2,,Uint8\n"
        );

        sandbox.run(&["remove", "t"]).success();
        sandbox
            .pipe(&["--format", format, "write", "t"], rows)
            .success();
        let output = sandbox.query("csv", script);
        assert!(output.ends_with("\n2,,Int64?\n"), "{output}");
    }
}

#[test]
fn a_bad_row_names_its_line_and_changes_nothing() {
    let sandbox = Sandbox::new();
    write(&sandbox, "yson", SCHEMA, "{id=7}").success();
    let late =
        "{id=1; note=\"a long note, to fill more than one chunk\"};\n".repeat(90_000) + "{id=256}";
    for (format, rows, message) in [
        (
            "yson",
            &*late,
            "row 90001: in `id`: `256` is not a value of Uint8",
        ),
        ("yson", "{id=1};\n{name=a}", "row 2: `id` is missing"),
        ("yson", "{id=1; age=2}", "`age` is not in the schema"),
        ("yson", "{id=1", "found the end of the input"),
        (
            "jsonl",
            "{\"id\":1,\"age\":2}",
            "`age` is not in the schema",
        ),
        ("csv", "id,age\n1,2", "`age` is not in the schema"),
        ("csv", "name\na", "`id` is missing"),
        ("csv", "id\n1\n-1", "the input, line 3"),
    ] {
        write(&sandbox, format, SCHEMA, rows).failure(1, message);
    }
    let inferred = sandbox.pipe(&["write", "t", "--format=yson"], "{id=1};\n2");
    inferred.failure(1, "row 2: expected a map");
    assert_eq!(sandbox.query("csv", "SELECT id FROM t"), "id\n7\n");
}

#[test]
fn an_empty_input_makes_an_empty_table() {
    let sandbox = Sandbox::new();
    sandbox.run(&["write", "t", "--format=yson"]).success();
    assert_eq!(sandbox.run(&["get", "//t/@row_count"]).success(), "0\n");
    for (format, _) in TWO_ROWS {
        write(&sandbox, format, SCHEMA, "").success();
        assert_eq!(sandbox.query("csv", "SELECT * FROM t"), "id,name,note\n");
    }
}

#[test]
fn bad_arguments_are_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["-c", "SELECT 1", "write", "t"])
        .failure(2, "no script");
    write(&sandbox, "table", SCHEMA, "").failure(1, "only for output");
    write(&sandbox, "yson", "Int32", "").failure(1, "must be a Struct");
    write(&sandbox, "yson", "Struct<a:Int33>", "").failure(1, "Int33");
}

#[test]
fn ctrl_c_stops_a_write_that_waits_for_rows() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["write", "t", "--format=yson", "--schema", SCHEMA]);
    let mut child = command
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    // This is more than a pipe holds, so the child is reading by the time it returns.
    input.write_all(&b"{id=1};".repeat(100_000)).unwrap();
    interrupt(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(sandbox.run(&["-c", "SELECT id FROM t"]).status, Some(1));
}

#[test]
fn every_type_survives_each_yson_style() {
    let row = r#"<|
        numbers: (true, -1t, 18446744073709551615ul, 0.1f, -1.0 / 0.0),
        decimals: (Decimal("-1.5", 5, 2), Decimal("nan", 15, 2), Decimal("-inf", 35, 2)),
        texts: ("\xFF\x00;}", "é"u, Json("[1]"), Uuid("00112233-4455-6677-8899-aabbccddeeff")),
        times: (Date("2020-01-02"), Timestamp64("1900-01-02T03:04:05.6Z"), Interval("-PT1S"),
            TzDatetime("2020-01-02T03:04:05,Asia/Tokyo")),
        optionals: [Just(Just(1)), Just(Nothing(Int32?)), NULL],
        node: Yson("<a=1>[#;{b=2u}]"),
        dicts: ({"b": [1], "a": []}, {2, 1}),
        variants: (Variant("x", "1", Variant<Int32, String>), AsVariant(1, "a"), AsEnum("b")),
        singular: (NULL, Void(), [], {}, (), AsTagged(1, "tag"))
    |>"#;
    let sandbox = Sandbox::new();
    let script = format!("SELECT * FROM AS_TABLE([{row}])");
    let schema = sandbox.query(
        "jsonl",
        &format!("SELECT FormatType(TypeOf({row})) AS type"),
    );
    let schema: serde_json::Value = serde_json::from_str(&schema).unwrap();
    for format in ["yson", "<format=binary>yson", "<format=pretty>yson"] {
        let rows = sandbox.run(&["--format", format, "-c", &script]);
        assert_eq!(rows.status, Some(0), "{}", rows.stderr);
        write(
            &sandbox,
            "yson",
            schema["type"].as_str().unwrap(),
            rows.stdout,
        )
        .success();
        assert_eq!(
            sandbox.query("yql-json", "SELECT * FROM t"),
            sandbox.query("yql-json", &script)
        );
    }
}

#[test]
fn yson_files_are_exported_appended_to_and_read() {
    let sandbox = Sandbox::new();
    for name in ["a.yson", "b.yson.gz"] {
        for row in ["1 AS n, ['x'] AS l", "2 AS n, ['y', 'z'] AS l"] {
            sandbox.query("csv", &format!("INSERT INTO `{name}` SELECT {row}"));
        }
        let output = sandbox.query("jsonl", &format!("SELECT n, l FROM {}", &name[..1]));
        assert_eq!(
            output,
            "{\"n\":1,\"l\":[\"x\"]}\n{\"n\":2,\"l\":[\"y\",\"z\"]}\n"
        );
    }
}
