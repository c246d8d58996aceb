//! UDAF and CREATE FUNCTION.

use std::fs;

use crate::sandbox::Sandbox;

#[test]
fn lambdas_aggregate_under_groups_and_windows() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 200_000);
    let sum = "$sum = AggregationFactory('UDAF', ($x) -> ([$x]), ($s, $x) -> ([Unwrap($s[0]) + $x]), ($a, $b) -> ([Unwrap($a[0] + $b[0])]), ($s) -> ($s[0]),
        ($s) -> (CAST(Unwrap($s[0]) AS String)), ($text) -> ([Unwrap(CAST($text AS Int64))]));";
    sandbox.gives(&format!("{sum} SELECT COUNT_IF(a = b) FROM (SELECT AGGREGATE_BY(n, $sum) AS a, SUM(n) AS b FROM t GROUP BY k)"), "7");
    sandbox.gives(
        &format!("{sum} SELECT AGGREGATE_BY(DISTINCT n % 3, $sum) FROM t"),
        "3",
    );
    sandbox.gives(
        &format!("{sum} SELECT AGGREGATE_BY(n, $sum) OVER (ORDER BY n) FROM t WHERE n < 4"),
        "0\n1\n3\n6",
    );
    sandbox.refuses(
        "SELECT UDAF(n, ($x) -> ($x), ($s, $x) -> ('a'), ($a, $b) -> ($a)) FROM t",
        "`add` gives String, but `create` gives Int64",
    );
}

#[test]
fn stored_functions_outlive_the_process() {
    let sandbox = Sandbox::new();
    sandbox.gives(
        "CREATE FUNCTION a_plus_b AS (a, b) -> a + b; SELECT a_plus_b(1, 2)",
        "3",
    );
    let text = "CREATE FUNCTION a_plus_b AS (a, b) -> (a + b)";
    assert_eq!(
        fs::read_to_string(
            sandbox
                .config_dir()
                .join("user_defined/function_a_plus_b.sql")
        )
        .unwrap()
        .trim_end(),
        text
    );
    sandbox.gives(
        "SELECT create_query FROM system.functions WHERE origin = 'SQLUserDefined'",
        &format!("\"{text}\""),
    );
    sandbox.gives("CREATE FUNCTION contains AS (string, value) -> position(string, value) > 0; SELECT contains('Test', 'T')", "true");
    sandbox.gives("CREATE OR REPLACE FUNCTION a_plus_b AS (a, b) -> SUM(a) + b; SELECT a_plus_b(x, 1) FROM (VALUES (1), (2)) AS t(x)", "4");
    sandbox.query("csv", "DROP FUNCTION a_plus_b");
    sandbox.refuses("SELECT a_plus_b(1, 2)", "a_plus_b");
}

#[test]
fn a_stored_function_leaves_no_trace_in_the_plan() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 3);
    let plan = |value: &str| {
        sandbox.query("csv", &format!("CREATE OR REPLACE FUNCTION f AS (a, b) -> a + b; EXPLAIN SELECT {value} * 2 AS x FROM t WHERE {value} > 5"))
    };
    assert_eq!(plan("f(n, 1)"), plan("(n + 1)"));
}

#[test]
fn bad_definitions_are_refused_and_not_stored() {
    let sandbox = Sandbox::new();
    for (script, message) in [
        ("CREATE FUNCTION f AS x -> f(x)", "recursive"),
        (
            "CREATE FUNCTION f AS x -> g(x); CREATE FUNCTION g AS x -> f(x)",
            "recursive",
        ),
        ("CREATE FUNCTION f AS x -> x + y", "`y` is not a parameter"),
        ("CREATE FUNCTION length AS x -> x", "built-in"),
        (
            "CREATE FUNCTION f AS x -> x; CREATE FUNCTION f AS x -> x",
            "already exists",
        ),
        (
            "CREATE FUNCTION f AS x -> x; SELECT f(1, 2)",
            "cannot take 2",
        ),
    ] {
        sandbox.refuses(script, message);
    }
    sandbox.gives(
        "SELECT COUNT(*) FROM system.functions WHERE origin != 'System'",
        "0",
    );
}
