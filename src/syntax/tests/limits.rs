//! Deep input is refused with a clear error, and long flat input is fine.
//!
//! The sizes are such that a quadratic or backtracking parser would not finish.

use super::{error, parse};
use crate::syntax::{MAX_HEIGHT, MAX_NESTING};

/// Each is a prefix, an opener, a core and a closer.
const NESTINGS: [[&str; 4]; 13] = [
    ["SELECT ", "(", "1", ")"],
    ["SELECT ", "f(", "1", ")"],
    ["SELECT ", "-", " 1", ""],
    ["SELECT ", "a ??", " 1", ""],
    ["SELECT ", "a IN (", "1", ")"],
    ["SELECT ", "($x) -> { $y = ", "1", "; RETURN 1 }"],
    ["SELECT ", "f() OVER (ORDER BY", " 1", ")"],
    ["SELECT ", "List<", "Int32", ">"],
    ["SELECT 1 GROUP BY ", "GROUPING SETS (", "a", ")"],
    ["", "(", "SELECT 1", ")"],
    ["", "SELECT * FROM (", "SELECT 1", ")"],
    ["", "EXPLAIN", " SELECT 1", ""],
    ["", "DO BEGIN", " COMMIT", " END DO"],
];

fn nest([prefix, opener, core, closer]: [&str; 4], depth: usize) -> String {
    format!(
        "{prefix}{}{core}{}",
        format!(" {opener}").repeat(depth),
        closer.repeat(depth)
    )
}

#[test]
fn nesting_is_limited() {
    for shape in NESTINGS {
        let allowed = nest(shape, usize::from(MAX_NESTING) / 4);
        assert!(parse(&allowed).is_ok(), "{shape:?}");
        assert!(
            parse(&allowed.replace(shape[2], " = ")).is_err(),
            "{shape:?}"
        );
        let refusal = error(&nest(shape, 20_000));
        assert!(
            refusal.message().contains("nested more than"),
            "{shape:?}: {refusal}"
        );
    }
}

#[test]
fn chains_that_build_tall_trees_are_limited() {
    for (start, link) in [
        ("SELECT a", " + 1"),
        ("SELECT a", ".b"),
        ("SELECT a", " IS NULL"),
        ("SELECT Int32", " ?"),
        ("SELECT * FROM t", ", t"),
    ] {
        assert!(
            parse(&(start.to_owned() + &link.repeat(1000))).is_ok(),
            "{link}"
        );
        assert!(
            error(&(start.to_owned() + &link.repeat(20_000)))
                .message()
                .contains("levels deep"),
            "{link}"
        );
    }
    let alternating =
        "SELECT 1".to_owned() + &" UNION SELECT 1 EXCEPT SELECT 1".repeat(MAX_HEIGHT.into());
    assert!(error(&alternating).message().contains("levels deep"));
}

#[test]
fn heights_add_up_across_parentheses() {
    let chain = " + 1".repeat(usize::from(MAX_HEIGHT) * 2 / 3);
    assert!(parse(&format!("SELECT (1{chain}), (1{chain})")).is_ok());
    assert!(
        error(&format!("SELECT (1{chain}){chain}"))
            .message()
            .contains("levels deep")
    );
}

#[test]
fn flat_input_may_be_long() {
    for (start, item, end, count) in [
        ("SELECT a IN (", "1, ", ")", 100_000),
        ("SELECT (", "$a, ", ")", 20_000),
        ("SELECT a", " OR a = 1 AND b", "", 20_000),
        ("SELECT 1", " UNION ALL SELECT 1", "", 10_000),
        ("VALUES ", "(1, 'a'), ", "", 20_000),
        ("", "$x = $x + 1;\n", "", 10_000),
    ] {
        assert!(
            parse(&format!("{start}{}{end}", item.repeat(count))).is_ok(),
            "{item}"
        );
    }
}
