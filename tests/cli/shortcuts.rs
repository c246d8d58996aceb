//! The engine's shortcuts give the rows that the long way does, on tables of several pieces.

use crate::sandbox::Sandbox;

const ROWS: u64 = 140_000;

fn with_table(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = format!(
        "INSERT INTO `{name}` SELECT n, n * 7919 % 30011 AS mixed, IF(n % 1000 != 7, n % 3) AS tied,
            IF(n % 2 = 0, 'a rather long text, number ', '') || CAST(n AS String) AS text
        FROM (SELECT ListFromRange(0ul, {ROWS}ul) AS n) FLATTEN LIST BY n"
    );
    sandbox.run(&["-c", &rows]).success();
    sandbox
}

#[test]
fn the_first_rows_are_those_of_a_full_sort() {
    let sandbox = with_table("t");
    for order in ["n DESC", "tied", "tied DESC, mixed", "text DESC"] {
        let sorted =
            format!("SELECT n, mixed, tied, text FROM t WHERE n % 5 != 0 ORDER BY {order}");
        // A limit this high is left to the sort.
        let all = sandbox.query("csv", &format!("{sorted} LIMIT 40000"));
        for count in [20, 100] {
            let first = sandbox.query("csv", &format!("{sorted} LIMIT {count}"));
            assert!(
                first.lines().eq(all.lines().take(1 + count)),
                "{order}, {count}"
            );
        }
    }
}

#[test]
fn strings_read_in_place_are_filtered_and_searched() {
    let sandbox = with_table("t.parquet");
    let text = |n: u64| format!("{}{n}", ["a rather long text, number ", ""][n as usize % 2]);
    for (divisor, part) in [(9, "er 12"), (2, "0a ra"), (9, "777")] {
        let kept = (0..ROWS).filter(|n| n % divisor != 1 && text(*n).contains(part));
        let count = format!(
            "SELECT COUNT(*) FROM `t.parquet` WHERE n % {divisor} != 1 AND text LIKE '%{part}%'"
        );
        sandbox.gives(&count, &kept.count().to_string());
    }
}

#[test]
fn groups_that_are_mostly_single_rows_still_merge() {
    let counts = "SELECT size, COUNT(*), SUM(total) FROM (
            SELECT COUNT(*) AS size, SUM(1) AS total
            FROM (SELECT ListFromRange(0ul, 1500000ul) AS n) FLATTEN LIST BY n GROUP BY n % 1400000
        ) GROUP BY size ORDER BY size";
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["--format", "csv", "-c", counts]);
    let printed = crate::sandbox::Outcome::of(command.env("RAYON_NUM_THREADS", "1"), b"").success();
    assert!(
        printed.ends_with("\n1,1300000,1300000\n2,100000,200000\n"),
        "{printed}"
    );
}

#[test]
fn a_join_skips_the_keys_that_one_side_lacks() {
    let sandbox = with_table("t");
    let join = "SELECT COUNT(*), SUM(b.n) FROM t AS a JOIN t AS b ON a.mixed = b.n";
    let total: u64 = (0..ROWS).map(|n| n * 7919 % 30_011).sum();
    sandbox.gives(join, &format!("{ROWS},{total}"));
    assert!(sandbox.stat("rows_read", &["-c", join]) < 2 * ROWS);
}
