//! Input past a limit is refused, input below it works, and large work keeps to the memory limit.

use crate::sandbox::Sandbox;

fn listed(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// Sixty names, each of which uses the one before it in the places of `#`.
fn doubling(first: &str, step: &str) -> String {
    let steps = listed(60, "", |n| {
        format!("$n{} = {};", n + 1, step.replace('#', &format!("$n{n}")))
    });
    format!("$n0 = {first}; {steps}")
}

#[test]
fn what_is_past_a_limit_is_refused() {
    for script in [
        format!("SELECT {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
        doubling("'ab'", "# || #") + "SELECT LENGTH($n60)",
        doubling("1", "(#, #)") + "SELECT $n60",
        doubling("($x) -> ($x + 1)", "($x) -> (#(#($x)))") + "SELECT $n60(1)",
        doubling("SELECT 1 AS n", "SELECT * FROM # UNION ALL SELECT * FROM #")
            + "SELECT * FROM $n60",
        "$f = ($f) -> ($f($f)); SELECT $f($f)".into(),
        "SELECT ListLength(ListFromRange(0, 100000000000))".into(),
    ] {
        let outcome = Sandbox::new().pipe(&[], &script);
        outcome.failure(1, "error");
        assert!(!outcome.stderr.contains("internal"), "{}", outcome.stderr);
    }
}

#[test]
fn values_that_outgrow_the_memory_limit_are_refused() {
    for script in [
        doubling("'ab'", "# || #") + "SELECT LENGTH($n60)",
        doubling("[1]", "ListExtend(#, #)") + "SELECT ListLength($n60)",
        doubling("'a text of some length'", "[#, #]") + "SELECT $n60",
        "EVALUATE FOR $n IN ListFromRange(0, 200000000) DO BEGIN $x = 1; END DO".into(),
    ] {
        let outcome = Sandbox::new().pipe(&["--memory-limit", "16M"], &script);
        outcome.failure(1, "cannot be held within the memory limit");
    }
}

#[test]
fn large_scripts_below_the_limits_work() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 10);
    let last_line = |script: String| {
        let output = sandbox.pipe(&["--format", "csv"], script).success();
        output.lines().last().unwrap().to_owned()
    };
    let items = listed(100_000, ",", |n| (2 * n).to_string());
    assert_eq!(
        last_line(format!("SELECT COUNT(*) FROM t WHERE n IN ({items})")),
        "5"
    );
    let columns = listed(5_000, ",", |n| format!("n + {n} AS c{n}"));
    assert_eq!(
        last_line(format!(
            "INSERT INTO w SELECT {columns} FROM t; COMMIT; SELECT MAX(c4999) FROM w"
        )),
        "5008"
    );
    assert_eq!(
        last_line(listed(10_000, ";", |n| format!("SELECT {n}"))),
        "9999"
    );
}

#[test]
fn wide_windows_keys_and_summaries_work() {
    let sandbox = Sandbox::new();
    let table = |name: &str, width| {
        let row = |first: usize| listed(width, ",", |n| (first + n).to_string());
        let names = listed(width, ",", |n| format!("c{n}"));
        sandbox.put(name, format!("{names}\n{}\n{}\n", row(0), row(1)));
        names
    };
    let lines = |script: String| {
        let output = sandbox.pipe(&["--format", "csv"], script).success();
        output.lines().skip(1).map(String::from).collect::<Vec<_>>()
    };
    let names = table("wide.csv", 5_000);
    let sums = listed(5_000, ",", |n| format!("SUM(c{n}) OVER w"));
    assert_eq!(
        lines(format!(
            "SELECT {sums} FROM wide WINDOW w AS (ORDER BY c0) ORDER BY c0"
        ))[1],
        listed(5_000, ",", |n| (2 * n + 1).to_string())
    );
    assert_eq!(
        lines(format!(
            "SELECT {names} FROM wide GROUP BY {names} ORDER BY c0"
        ))[0],
        listed(5_000, ",", |n| n.to_string())
    );

    // This is more than one of SUMMARIZE's blocks.
    table("t.csv", 150);
    let expected = (0..150).map(|n| format!("c{n} Int64?,0,2,{n} … {},,█______█", n + 1));
    assert_eq!(lines("SUMMARIZE t".into()), expected.collect::<Vec<_>>());
    // Every block must see the same rows, also where they are drawn at random.
    let copies = listed(150, ",", |n| format!("r AS c{n}"));
    let drawn = lines(format!(
        "SUMMARIZE SELECT {copies} FROM (SELECT RandomNumber(c0) AS r FROM t)"
    ));
    let facts = drawn.iter().map(|line| line.split_once(' ').unwrap().1);
    assert_eq!(facts.collect::<std::collections::HashSet<_>>().len(), 1);
}

#[test]
fn work_that_spills_gives_the_same_rows() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 200_000);
    let rows =
        "$t = SELECT n, k, IF(n % 11 != 0, n / 2) AS half, CAST(n / 3 AS String) AS third FROM t;";
    let joins = ["INNER", "LEFT", "FULL", "LEFT SEMI", "LEFT ONLY"].map(|kind| {
        format!("SELECT COUNT(*), SUM(a.n) FROM $t AS a {kind} JOIN $t AS b ON a.n = b.half AND a.k = b.k")
    });
    let others = [
        "SELECT COUNT(*), SUM(c * s), MAX(l) FROM (SELECT COUNT(*) AS c, SUM(n) AS s, ListSum(AGG_LIST(n)) AS l FROM $t GROUP BY third, half)",
        "SELECT SUM(s) FROM (SELECT SUM(n) OVER (PARTITION BY third ORDER BY n) AS s FROM $t)",
        "SELECT n FROM $t ORDER BY third DESC, n LIMIT 2 OFFSET 150000",
    ];
    for query in joins.iter().map(String::as_str).chain(others) {
        let script = format!("{rows} {query}");
        let run = |limit| {
            sandbox
                .run(&["--no-cache", "--memory-limit", limit, "-c", &script])
                .success()
        };
        assert_eq!(run("16M"), run("8G"), "{query}");
    }
}

#[test]
fn what_cannot_be_split_says_so() {
    let script = "SELECT MAX(r) FROM (SELECT LAG(number) OVER () AS r FROM (SELECT * FROM system.numbers LIMIT 2000000))";
    let outcome = Sandbox::new().run(&["--memory-limit", "16M", "-c", script]);
    outcome.failure(1, "cannot be held within the memory limit of 16 MB");
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_ends_the_process_with_a_message() {
    let turns = "EVALUATE FOR $n IN ListFromRange(0, 20000000) DO EMPTY_ACTION()";
    // Linux enforces the second, and leaves the first to us.
    for cap in ["-m 100000", "-d 500000"] {
        let script = format!("ulimit {cap}; RAYON_NUM_THREADS=2 yql -c '{turns}'");
        Sandbox::new().shell(&script).failure(1, "memory");
    }
}

#[test]
fn joins_are_ordered_by_their_keys() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 100_000);
    // In the written order it would cross the first two.
    sandbox.gives(
        "SELECT COUNT(*) FROM t AS a, t AS b, t AS c WHERE a.n = c.n AND b.n = c.n AND b.k = '0'",
        "14286",
    );
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.put("t.csv", format!("n\n{}", "1234567\n".repeat(12_000_000)));
    // The pipe holds the query back until the file has been cut. Many threads would read it all ahead.
    let outcome = sandbox.shell(
        "RAYON_NUM_THREADS=2 yql --no-cache --format csv -c 'SELECT * FROM t' | { head -n 1; truncate -s 10 root/t.csv; cat > /dev/null; }",
    );
    outcome.failure(1, "t.csv");
}
