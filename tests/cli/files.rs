//! Files as people have them: what is said about them, folders of them, and workbooks.

use crate::sandbox::{Sandbox, repository};

/// The rows as CSV, and what was said on standard error.
#[track_caller]
fn read(sandbox: &Sandbox, script: &str) -> (String, String) {
    let outcome = sandbox.run(&["--format", "csv", "-c", script]);
    let said = outcome.stderr.clone();
    (outcome.success(), said)
}

#[test]
fn a_doubtful_reading_is_a_warning_until_a_hint_settles_it() {
    let cases = [
        (
            "Sales\n\na,b\nx,1\n",
            "2 lines above",
            "skip_rows = 2",
            "x,1",
        ),
        (
            "a,b\nx,1\n,\n",
            "nothing but separators",
            "blank_rows = keep",
            "x,1\n,",
        ),
        ("a,b\nx,1\nTotal,1\n", "`Total`", "skip_footer = 1", "x,1"),
        (
            "x,1.5\ny,2\n",
            "looks like a row",
            "header = false",
            "x,1.5\ny,2",
        ),
        (
            "a;b\nx;1.250\n",
            "marks of thousands",
            "decimal = ','",
            "x,1250",
        ),
        (
            "a,b\nx,\"1,2\"\n",
            "decimal comma",
            "decimal = '.'",
            "x,\"1,2\"",
        ),
        (
            "a,b\nx,1\ny,NA\nz,2\n",
            "holds `NA`",
            "nulls = ('NA', '-')",
            "x,1\ny,\nz,2",
        ),
    ];
    for (text, doubt, hint, rows) in cases {
        let sandbox = Sandbox::new();
        sandbox.put("t.csv", text);
        let (_, said) = read(&sandbox, "SELECT * FROM t");
        let name = hint.split(' ').next().unwrap();
        assert!(said.contains(doubt) && said.contains(name), "{said}");
        let (found, said) = read(&sandbox, &format!("SELECT * FROM t WITH {hint}"));
        assert_eq!(found.split_once('\n').unwrap().1.trim_end(), rows);
        assert_eq!(said, "");
    }
}

#[test]
fn a_column_that_is_not_used_raises_nothing() {
    let sandbox = Sandbox::new();
    sandbox.put("t.csv", "a,b,day\nx,1,1/2/2026\ny,NA,\nz,2,\n");
    assert_eq!(read(&sandbox, "SELECT a FROM t").1, "");
    let outcome = sandbox.run(&["-c", "SELECT day FROM t"]);
    outcome.failure(
        1,
        "line 2: the date `1/2/2026` in column `day` is ambiguous",
    );
    outcome.failure(1, "date_order");
}

#[test]
fn a_late_date_settles_the_order_of_all() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "t.csv",
        format!("d\n{}1/13/2026\n", "1/2/2026\n".repeat(40_000)),
    );
    assert_eq!(
        read(&sandbox, "SELECT MIN(d) AS d FROM t").0,
        "d\n2026-01-02\n"
    );
}

#[test]
fn a_hint_that_would_do_nothing_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.put("t.jsonl", "{\"a\":1}");
    for (hint, message) in [
        ("separator = ';'", "means nothing for the format of `t`"),
        ("encoding = 'klingon'", "takes a name such as"),
        ("ragged", "takes one value"),
        ("seperator = ';'", "did you mean `separator`"),
    ] {
        let script = format!("SELECT * FROM t WITH {hint}");
        sandbox.run(&["-c", &script]).failure(1, message);
    }
}

#[test]
fn types_hold_across_the_files_of_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.put("c/1.csv", "code,n\n420,1\n");
    sandbox.put("c/2.csv", "n,code\n18446744073709551615,00420\n");
    let rows = read(&sandbox, "SELECT code, n FROM RANGE(c) ORDER BY n").0;
    assert_eq!(rows, "code,n\n420,1\n00420,18446744073709551615\n");
    sandbox.put("j/1.jsonl", r#"{"n":1,"v":1,"s":{"a":1}}"#);
    sandbox.put("j/2.jsonl", r#"{"n":2,"v":"x","s":{"b":2}}"#);
    let rows = sandbox.query("jsonl", "SELECT v, s.b AS b FROM RANGE(j) ORDER BY n");
    assert_eq!(rows, "{\"v\":1,\"b\":null}\n{\"v\":\"x\",\"b\":2}\n");
}

#[test]
fn what_we_write_reads_back() {
    let rows = r#"AS_TABLE([
        <|n: 1, s: "=1+1", d: Date("2026-01-31"), t: Timestamp("2026-01-31T10:00:00.250000Z"), x: 0.1, b: true|>,
        <|n: -2, s: "", d: NULL, t: NULL, x: 1e300, b: false|>,
        <|n: 3, s: " _x0041_\x01<&\r\n\"é", d: NULL, t: NULL, x: NULL, b: NULL|>,
        <|n: NULL, s: NULL, d: NULL, t: NULL, x: NULL, b: NULL|>])"#;
    let sandbox = Sandbox::new();
    let select = |table: &str| read(&sandbox, &format!("SELECT b, d, n, s, t, x FROM {table}"));
    for table in ["`a.csv`", "`b.tsv.gz`", "`c.xlsx`", "`d.jsonl`"] {
        read(
            &sandbox,
            &format!("INSERT INTO {table} SELECT * FROM {rows}"),
        );
        assert_eq!(select(table), select(rows), "{table}");
    }
}

#[test]
fn a_workbook_keeps_text_and_long_numbers() {
    let sandbox = Sandbox::new();
    let insert = |id| format!("INSERT INTO `t.xlsx` SELECT '42' AS code, {id}l AS id;");
    read(&sandbox, &(insert(9_007_199_254_740_993_i64) + &insert(1)));
    let rows = sandbox.query("jsonl", "SELECT * FROM t");
    assert_eq!(
        rows,
        "{\"code\":\"42\",\"id\":\"9007199254740993\"}\n{\"code\":\"42\",\"id\":\"1\"}\n"
    );
    sandbox.run(&["-c", &insert(2)]).failure(1, "WITH TRUNCATE");
    let bytes = r#"INSERT INTO `u.xlsx` SELECT "\xff" AS s"#;
    sandbox.run(&["-c", bytes]).failure(1, "row 1, column `s`");
}

#[test]
fn a_workbook_of_another_program_is_read() {
    let sandbox = Sandbox::new();
    let book = std::fs::read(repository().join("tests/fixtures/report.xlsx")).unwrap();
    sandbox.put("report.xlsx", &book);
    let (rows, said) = read(&sandbox, "SELECT * FROM report");
    let expected = "item,zip,day,at,clock,price,double
rope,00420,2026-01-31,2026-01-31T10:30:00Z,10:30:00,0.1,0.2
bold nail,73011,1950-02-01,,,3,6
";
    assert_eq!(rows, expected);
    assert!(
        said.contains("not 'Notes'") && said.contains("3 lines"),
        "{said}"
    );
    assert_eq!(
        read(&sandbox, "SELECT * FROM report WITH sheet = Notes").0,
        "note\nhello\n"
    );

    for length in [10, book.len() / 2] {
        sandbox.put("report.xlsx", &book[..length]);
        let outcome = sandbox.run(&["-c", "SELECT * FROM report"]);
        outcome.failure(1, "report.xlsx: the file is not an xlsx workbook");
    }
}
