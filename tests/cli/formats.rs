//! How each output format spells each kind of value.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const TWO_ROWS: &str = r#"
    SELECT * FROM (VALUES (1, Just("a|b\n")), (-200, NULL)) AS t(n, s) ORDER BY n DESC"#;

/// Checks the text of each expression, which is what is left of the output without `around` it.
#[track_caller]
fn assert_spellings(format: &str, around: [&str; 2], cases: &[(&str, &str)]) {
    let script = cases.iter().map(|(e, _)| format!("SELECT {e} AS v;\n"));
    let expected = cases.iter().map(|(_, text)| around.join(text));
    let output = Sandbox::new().query(format, &script.collect::<String>());
    assert_eq!(output, expected.collect::<String>());
}

#[test]
fn table_shows_types_and_aligns_numbers() {
    let expected = r"
┌───────┬─────────┐
│     n │ s       │
│ Int32 │ String? │
├───────┼─────────┤
│     1 │ a|b\n   │
│  -200 │ NULL    │
└───────┴─────────┘
2 rows
";
    assert_eq!(Sandbox::new().query("table", TWO_ROWS), expected[1..]);
}

#[test]
fn each_format_frames_its_rows() {
    let sandbox = Sandbox::new();
    for (format, expected) in [
        ("csv", "n,s\n1,\"a|b\n\"\n-200,\n"),
        ("tsv", "n\ts\n1\t\"a|b\n\"\n-200\t\n"),
        (
            "json",
            "[\n{\"n\":1,\"s\":\"a|b\\n\"},\n{\"n\":-200,\"s\":null}\n]\n",
        ),
        (
            "yson",
            "{\"n\"=1;\"s\"=\"a|b\\n\";};\n{\"n\"=-200;\"s\"=#;};\n",
        ),
        (
            "markdown",
            "| n | s |\n| --: | --- |\n| 1 | a\\|b\\\\n |\n| -200 | NULL |\n",
        ),
        (
            "vertical",
            "── row 1 ──\nn: 1\ns: a|b\\n\n── row 2 ──\nn: -200\ns: NULL\n2 rows\n",
        ),
    ] {
        assert_eq!(sandbox.query(format, TWO_ROWS), expected);
    }
}

#[test]
fn an_empty_result_is_still_a_document() {
    let sandbox = Sandbox::new();
    let script = "SELECT n FROM (SELECT 1 AS n) WHERE n > 1";
    for (format, expected) in [("csv", "n\n"), ("json", "[]\n"), ("jsonl", "")] {
        assert_eq!(sandbox.query(format, script), expected);
    }
    assert!(sandbox.query("table", script).ends_with("0 rows\n"));
}

#[test]
fn labels_are_for_people_only() {
    let sandbox = Sandbox::new();
    let script = "SELECT 1 AS n INTO RESULT one; SELECT 2 AS n";
    assert_eq!(sandbox.query("jsonl", script), "{\"n\":1}\n{\"n\":2}\n");
    let table = sandbox.query("table", script);
    assert!(table.starts_with("one:\n┌") && table.contains("1 row\n\n┌"));
}

#[test]
fn csv_keeps_null_and_empty_text_apart() {
    let cases = [
        ("NULL", ""),
        ("''", r#""""#),
        (r#"'say "a", b'"#, r#""say ""a"", b""#),
        ("['a', 'b']", r#""[""a"",""b""]""#),
        (
            "TzDate('2020-01-02,Asia/Tokyo')",
            r#""2020-01-02,Asia/Tokyo""#,
        ),
        ("Yson('[1;%true]')", "[1;%true]"),
    ];
    assert_spellings("csv", ["v\n", "\n"], &cases);
}

#[test]
fn json_is_always_valid() {
    let cases = [
        ("18446744073709551615ul", "18446744073709551615"),
        ("[0.1, 0.0 / 0.0, -1.0 / 0.0]", r#"[0.1,"nan","-inf"]"#),
        ("(0.1f, Decimal('-1.50', 5, 2))", "[0.1,-1.5]"),
        (r"['é\x01', '\xFF']", r#"["é\u0001",{"$base64":"/w=="}]"#),
        (
            "Timestamp('2020-01-02T03:04:05.5Z')",
            r#""2020-01-02T03:04:05.500000Z""#,
        ),
        ("Interval('PT90S')", r#""PT1M30S""#),
        ("<|b: Just(Just(1)), a: Void()|>", r#"{"a":null,"b":1}"#),
        (
            "({'k': 1}, {1: 'v'}, {1, 2}, {}, [])",
            r#"[{"k":1},[[1,"v"]],[1,2],{},[]]"#,
        ),
        (r"{'\xFF': 1}", r#"[[{"$base64":"/w=="},1]]"#),
        ("(AsVariant(1, 'a'), AsEnum('b'))", r#"[{"a":1},"b"]"#),
        (r"Json('[1,\n2]')", "[1,2]"),
        (
            r#"Yson('<a=1>{"$b"=[2u;#]}')"#,
            r#"{"$attributes":{"a":1},"$value":{"$$b":[2,null]}}"#,
        ),
    ];
    assert_spellings("jsonl", ["{\"v\":", "}\n"], &cases);
}

#[test]
fn yson_follows_ytsaurus() {
    let cases = [
        ("(1u, 1.0, true)", "[1u;1.;%true;]"),
        ("(Date('1970-01-03'), Date32('1969-12-31'))", "[2u;-1;]"),
        ("Decimal('1', 5, 4)", r#""\x80\0'\x10""#),
        ("Just(Nothing(Int32?))", "[#;]"),
        ("{'k': <|a: 1|>}", r#"[["k";{"a"=1;};];]"#),
        ("AsVariant(1, 'a')", r#"["a";1;]"#),
    ];
    assert_spellings("yson", ["{\"v\"=", ";};\n"], &cases);
    let binary = Sandbox::new().query("<format=binary>yson", "SELECT 1 AS a");
    assert_eq!(binary, "{\x01\x02a=\x02\x02;};");
}

#[test]
fn yql_json_holds_types_and_rows() {
    let script = r"SELECT Just(1) AS z, Date('1970-01-03') AS d, ('\xFF', Void()) AS t,
        Yson('<a=%true>2u') AS y, {1: Decimal('1.5', 5, 2)} AS m";
    let output = Sandbox::new().query("yql-json", script);
    let data = |name| json!(["DataType", name]);
    let columns = json!([
        ["z", ["OptionalType", data("Int32")]],
        ["d", data("Date")],
        ["t", ["TupleType", [data("String"), ["VoidType"]]]],
        ["y", data("Yson")],
        [
            "m",
            ["DictType", data("Int32"), ["DataType", "Decimal", "5", "2"]]
        ],
    ]);
    let attributes = json!({"a": {"$type": "boolean", "$value": "true"}});
    let yson = json!({"$attributes": attributes, "$type": "uint64", "$value": "2"});
    let row = json!([["1"], "2", [["/w=="], "Void"], yson, [["1", "1.5"]]]);
    assert_eq!(
        serde_json::from_str::<Value>(&output).unwrap(),
        json!({"Type": ["ListType", ["StructType", columns]], "Data": [row]})
    );
}
