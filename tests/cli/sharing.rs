//! Shared passes, PARTITIONED_BY and the caches.

use std::fs::{self, File};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::sandbox::Sandbox;

/// Enough for a table to be cached.
const ROWS: u64 = 12_000;

fn csv(rows: u64, factor: u64) -> String {
    let line = |n: u64| format!("{n},{},c{}\n", n * factor % 10, n % 3);
    std::iter::once("n,digit,colour\n".into())
        .chain((0..rows).map(line))
        .collect()
}

#[test]
fn the_statements_of_an_epoch_share_one_pass() {
    let sandbox = Sandbox::new();
    sandbox.put("t.csv", csv(ROWS, 1));
    let script = "SELECT colour, SUM(n) FROM t GROUP BY colour; SELECT n FROM t WHERE digit = 3 ORDER BY n DESC LIMIT 2;
        DISCARD SELECT Ensure(n, n >= 0) FROM t; $top = SELECT MAX(digit) AS m FROM t; SELECT * FROM $top; SELECT m + 1 FROM $top;
        EVALUATE FOR $d IN ListFromRange(0, 10) DO BEGIN $name = 'out/' || CAST($d AS String); INSERT INTO $name SELECT * FROM t WHERE digit = $d END DO";
    assert_eq!(
        sandbox.stat("rows_read", &["--no-cache", "-c", script]),
        ROWS
    );
    sandbox.gives(
        "SELECT COUNT(*), COUNT(DISTINCT TableName()) FROM RANGE(out)",
        "12000,10",
    );
    assert!(
        sandbox
            .query(
                "csv",
                "EXPLAIN DO BEGIN SELECT SUM(n) FROM t; SELECT MAX(digit) FROM t END DO"
            )
            .contains("shared")
    );
}

#[test]
fn any_value_names_a_table_of_its_own() {
    let sandbox = Sandbox::new();
    let insert = "INSERT INTO `dir` WITH PARTITIONED_BY = k SELECT * FROM (VALUES ('a'), ('..'), ('a/b'), (NULL), (''), ('a.csv'), ('%NULL'), ('a')) AS t(k)";
    sandbox.query("csv", insert);
    sandbox.gives(
        "SELECT COUNT(*), COUNT(DISTINCT TableName()) FROM RANGE(dir)",
        "8,7",
    );
    sandbox.query(
        "csv",
        &insert.replace("PARTITIONED_BY = k", "(PARTITIONED_BY = k, TRUNCATE)"),
    );
    sandbox.gives("SELECT COUNT(*) FROM `dir/a`", "2");
    let many = "INSERT INTO many WITH PARTITIONED_BY = k SELECT number % 300 AS k FROM system.numbers LIMIT 900";
    sandbox.prints(
        &format!("ulimit -n 128; yql -c '{many}'; yql list many | wc -l"),
        "300",
    );
}

#[test]
fn a_moved_window_reads_only_its_new_day() {
    let sandbox = Sandbox::new();
    (1..=4).for_each(|day| sandbox.numbers(&format!("days/{day}"), ROWS));
    let window = |first: u8| {
        format!(
            "SELECT k, AVG(n) FROM RANGE(days, '{first}', '{}') GROUP BY k",
            first + 2
        )
    };
    assert_eq!(sandbox.stat("rows_read", &["-c", &window(1)]), 3 * ROWS);
    assert_eq!(sandbox.stat("rows_read", &["-c", &window(2)]), ROWS);
    sandbox.numbers("days/4", 5);
    assert_eq!(sandbox.stat("rows_read", &["-c", &window(2)]), 5);
    for script in [
        format!("PRAGMA yt.QueryCacheMode = 'disable'; {}", window(1)),
        "SELECT SUM(Random(n)) FROM `days/1`".into(),
    ] {
        (0..2).for_each(|_| assert_eq!(sandbox.stat("cache_hits", &["-c", &script]), 0));
    }
    sandbox.run(&["cache", "clear"]).success();
    assert_eq!(sandbox.stat("cache_hits", &["-c", &window(1)]), 0);
}

#[test]
fn a_rewrite_that_keeps_size_and_time_is_seen() {
    let sandbox = Sandbox::new();
    let path = sandbox.put("t.csv", csv(ROWS, 1));
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    sandbox.gives("SELECT MAX(digit) FROM t", "9");
    sandbox.gives("SELECT SUM(digit) FROM t", "54000");
    assert!(sandbox.stat("cache_hits", &["-c", "SELECT MAX(digit) FROM t"]) > 0);
    fs::write(&path, csv(ROWS, 2)).unwrap();
    File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    sandbox.gives("SELECT SUM(digit) FROM t", "48000");
}

#[test]
fn a_damaged_or_unwritable_cache_is_a_miss() {
    let sandbox = Sandbox::new();
    sandbox.put("t.csv", csv(ROWS, 1));
    for damage in [
        "truncate -s -9 {}",
        "dd if=/dev/zero of={} bs=1 seek=40 count=40 conv=notrunc status=none",
    ] {
        sandbox.gives("SELECT SUM(digit) FROM t", "54000");
        sandbox
            .shell(&format!(
                "find $YQL_CACHE_DIR -type f -size +0 -exec {damage} ';'"
            ))
            .success();
    }
    sandbox.gives("SELECT SUM(digit) FROM t", "54000");
    sandbox.prints(
        "YQL_CACHE_DIR=/dev/null/x yql --format csv -c 'SELECT SUM(digit) AS s FROM t'",
        "s\n54000",
    );
}

#[test]
fn random_scripts_agree_with_sharing_and_caching_off() {
    let (sandbox, mut random) = (Sandbox::new(), StdRng::seed_from_u64(6));
    for round in 0..10 {
        let (rows, factor) = (ROWS + random.random_range(0..3), random.random_range(1..9));
        sandbox.put(format!("in/{}.csv", round % 2), csv(rows, factor));
        sandbox.query(
            "csv",
            &format!("INSERT INTO `in/stored` SELECT * FROM `in/{}`", round % 2),
        );
        let mut query = |_| {
            let mut pick = |choices: &[&'static str]| *choices.choose(&mut random).unwrap();
            let (from, filter) = (
                pick(&["`in/0`", "`in/stored`", "RANGE(`in`)"]),
                pick(&["true", "digit > 4", "colour = 'c1'"]),
            );
            match pick(&["colour", "digit", ""]) {
                "" => format!(
                    "SELECT n, digit FROM {from} WHERE {filter} ORDER BY n DESC, digit LIMIT 3;"
                ),
                key => format!(
                    "SELECT {key}, {} AS x FROM {from} WHERE {filter} GROUP BY {key} ORDER BY {key};",
                    pick(&["SUM(n)", "COUNT(DISTINCT digit)", "MAX(digit)"])
                ),
            }
        };
        let queries: Vec<_> = (0..5).map(&mut query).collect();
        let apart = sandbox
            .run(&[
                "--no-cache",
                "--format=csv",
                "-c",
                &queries.join(" COMMIT; "),
            ])
            .success();
        (0..2).for_each(|_| {
            assert_eq!(
                sandbox.query("csv", &queries.concat()),
                apart,
                "{queries:?}"
            )
        });
    }
}
