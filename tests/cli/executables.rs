//! Scripts that speak ClickHouse's protocols.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::sandbox::Sandbox;

const KEY: &str = "while read -r line; do echo \"Key $line\"; done";
const STRINGS: &str = "<argument><type>String</type></argument><return_type>String</return_type><format>TabSeparated</format>";

fn script(sandbox: &Sandbox, body: &str) {
    // Written by another process, so that no thread of ours that forks holds it open.
    let path = sandbox.put(
        sandbox.config_dir().join("user_scripts/draft"),
        format!("#!/bin/bash\n{body}\n"),
    );
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox
        .shell("cd $YQL_CONFIG_DIR/user_scripts; cp draft s.sh")
        .success();
}

fn function(kind: &str, elements: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let xml = format!(
        "<functions><function><type>{kind}</type><name>f</name><command>user_scripts/s.sh</command>{elements}</function></functions>"
    );
    sandbox.put(sandbox.config_dir().join("my_function.xml"), xml);
    script(&sandbox, body);
    sandbox
}

fn dictionary(source: &str, layout: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let xml = format!(
        "<dictionary><name>d</name><source><{source}><format>TabSeparated</format><command>user_scripts/s.sh</command></{source}></source>
        <layout><{layout}/></layout><structure><key><attribute><name>key</name><type>String</type></attribute></key>
        <attribute><name>result</name><type>String</type></attribute></structure></dictionary>"
    );
    sandbox.put(sandbox.config_dir().join("my_dictionary.xml"), xml);
    script(&sandbox, body);
    sandbox
}

#[test]
fn functions_answer_row_by_row() {
    for kind in ["executable", "executable_pool"] {
        let sandbox = function(kind, STRINGS, KEY);
        sandbox.gives(
            "SELECT f('1'), f(2), f(Just('a\\tb'))",
            "Key 1,Key 2,Key a\tb",
        );
        sandbox.gives(
            "SELECT name FROM system.functions WHERE origin = 'ExecutableUserDefined'",
            "f",
        );
        sandbox.refuses("SELECT f(CAST(NULL AS String?))", "`c1` is NULL");
        sandbox.refuses("CREATE FUNCTION f AS x -> x", "an executable function");
    }
    let sandbox = function("executable", STRINGS, "cat");
    sandbox.gives("SELECT COUNT_IF(f(number) = toString(number)) FROM (SELECT * FROM system.numbers LIMIT 150000)", "150000");
}

#[test]
fn a_pool_keeps_its_process_and_sends_chunk_headers() {
    let body =
        "while read rows; do for _ in $(seq $rows); do read line; echo $((++seen)); done; done";
    let sandbox = function(
        "executable_pool",
        &format!("{STRINGS}<send_chunk_header>1</send_chunk_header><pool_size>1</pool_size>"),
        body,
    );
    assert_eq!(
        sandbox.query("jsonl", "SELECT f('a') AS x; COMMIT; SELECT f('b') AS x"),
        "{\"x\":\"1\"}\n{\"x\":\"2\"}\n"
    );
}

#[test]
fn every_format_carries_every_type() {
    let ty = "Tuple(a Array(Nullable(String)), b Map(String, Float64), c DateTime64(3), d Decimal(9, 2), e UUID, f Date, g Bool, h Int8)";
    let value = r#"<|a: ["it's\t\"\\", NULL], b: {"k": 1e21}, c: Timestamp64("2020-01-02T03:04:05.5Z"), d: Decimal("-1.5", 9, 2),
        e: Uuid("f9d5cc3f-f1dc-4d9c-b97e-766e57ca4ccb"), f: Date("2020-01-02"), g: true, h: -3|>"#;
    for format in [
        "TabSeparated",
        "TabSeparatedWithNamesAndTypes",
        "CSV",
        "JSONEachRow",
        "RowBinary",
        "ArrowStream",
    ] {
        let elements = format!(
            "<argument><type>{ty}</type><name>x</name></argument><return_type>{ty}</return_type><return_name>x</return_name><format>{format}</format>"
        );
        for kind in ["executable", "executable_pool"] {
            let sandbox = function(kind, &elements, "cat");
            assert_eq!(
                sandbox.query("jsonl", &format!("SELECT f({value}) AS v")),
                sandbox.query("jsonl", &format!("SELECT {value} AS v")),
                "{format}"
            );
        }
    }
}

#[test]
fn arguments_are_cast_exactly() {
    let sandbox = function(
        "executable",
        "<argument><type>UInt8</type></argument><return_type>UInt8</return_type><format>CSV</format>",
        "cat",
    );
    sandbox.gives("SELECT f('7'), f(2.0)", "7,2");
    for value in ["300", "-1", "1.5", "'x'"] {
        sandbox.refuses(&format!("SELECT f({value})"), "not a value of UInt8");
    }
}

#[test]
fn a_faulty_script_is_named_with_its_stderr() {
    let numbers = "<argument><type>String</type></argument><return_type>UInt8</return_type><format>TSV</format>";
    for (kind, body, message) in [
        ("executable", "exit 3", "status 3"),
        ("executable", "cat >/dev/null", "gave 0 rows for 1"),
        ("executable", "yes 1", "rows for 1"),
        (
            "executable",
            "echo 300",
            "`300` in `result` is not a value of UInt8",
        ),
        ("executable", "sleep 600", "timed out"),
        ("executable", "yes oops >&2", "timed out"),
        (
            "executable_pool",
            // Bash's own printf would write each line apart.
            "read a; env printf '1\\n2\\n'; cat",
            "more rows",
        ),
        ("executable_pool", "cat >/dev/null", "flush"),
    ] {
        // A slow start must not turn another fault into a time-out.
        let patience = if matches!(message, "timed out" | "flush") {
            3_000
        } else {
            120_000
        };
        let elements = format!("{numbers}<command_read_timeout>{patience}</command_read_timeout>");
        let outcome = function(kind, &elements, &format!("echo oops >&2; {body}"))
            .run(&["-c", "SELECT f('a')"]);
        ["the function `f`", message, "oops"]
            .into_iter()
            .for_each(|text| outcome.failure(1, text));
    }
}

#[test]
fn a_row_that_comes_after_the_last_reply_fails_the_script() {
    let body = "cd $YQL_CONFIG_DIR; await() { until [ -e $1 ]; do sleep 0.01; done; }
        if [ $# = 1 ]; then touch answered; await written; exit; fi
        read a; echo one; await answered; echo two; touch written; cat";
    let script = "SELECT f('a'); COMMIT; SELECT * FROM executable('s.sh wait', 'TabSeparated')";
    let outcome = function("executable_pool", STRINGS, body).run(&["-c", script]);
    outcome.failure(1, "more rows than it was sent");
}

#[test]
fn dictionaries_match_by_key_or_by_position() {
    let lookups = "SELECT dictGet('d', 'result', '1'), dictGetOrDefault('d', 'result', '2', 'none'), dictHas('d', '2'), dictGetOrNull('d', 'result', '2')";
    dictionary("executable", "complex_key_direct", KEY).gives(lookups, "Key 1,Key 2,true,Key 2");
    dictionary("executable_pool", "complex_key_cache", KEY)
        .gives(lookups, "Key 1,Key 2,true,Key 2");
    for layout in [
        "complex_key_direct",
        "complex_key_cache",
        "complex_key_hashed",
    ] {
        dictionary("executable", layout, "printf '9\\tnine\\n1\\tone\\n'")
            .gives(lookups, "one,none,false,");
    }
    dictionary("executable", "complex_key_direct", KEY)
        .refuses("SELECT dictGet('d', 'reslt', '1')", "did you mean `result`");
}

#[test]
fn tables_stream_both_ways() {
    let sandbox = function("executable", STRINGS, KEY);
    sandbox.gives(
        "SELECT * FROM executable('s.sh', 'TabSeparated', (SELECT 1))",
        "Key 1",
    );
    for engine in ["Executable", "ExecutablePool"] {
        sandbox.gives(&format!("CREATE TABLE {engine} (value Nullable(String)) ENGINE={engine}('s.sh', 'TabSeparated', (SELECT 1)); SELECT * FROM {engine}"), "Key 1");
        sandbox.gives(&format!("SELECT * FROM {engine}"), "Key 1");
        sandbox.refuses(
            &format!("INSERT INTO {engine} SELECT 'a' AS value"),
            "come from a script",
        );
    }
    script(&sandbox, "echo \"$1\"; cat <&3; cat");
    let endless = "SELECT SUM(n) FROM (SELECT n FROM executable('s.sh \"5\"', TSV, 'n UInt64', (SELECT * FROM system.numbers), (SELECT 7), SETTINGS check_exit_code=1) LIMIT 5)";
    sandbox.gives(endless, "15");
}

#[test]
fn only_the_user_s_scripts_are_started() {
    let sandbox = function("executable", STRINGS, KEY);
    for name in ["/bin/echo", "../../bin/echo", "user_scripts/../s.sh"] {
        sandbox.refuses(
            &format!("SELECT * FROM executable('{name}', 'TSV')"),
            "is not inside",
        );
    }
    sandbox.query(
        "csv",
        "CREATE TABLE t (value String) ENGINE=Executable('s.sh', 'TSV', (SELECT 1))",
    );
    fs::remove_dir_all(sandbox.config_dir().join("user_defined")).unwrap();
    sandbox.refuses("SELECT * FROM t", "was not created with this config folder");
}
