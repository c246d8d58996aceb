//! What errors say, where they point and how they are drawn; when the prompt stops waiting.

use super::error;
use crate::syntax::{Colour, Diagnostic, Source, Span, is_complete};

#[test]
fn mistyped_keywords_get_a_suggestion() {
    for (text, typo, keyword) in [
        ("SELEC 1", "SELEC", "SELECT"),
        ("SELECT a FORM t", "FORM", "FROM"),
        ("SELECT * form t", "form", "FROM"),
        ("SELECT * FROM t WHRE x", "WHRE", "WHERE"),
        ("SELECT a FROM t GRUOP BY a", "GRUOP", "GROUP"),
        ("SELECT a FROM t WHERE a ODER BY a", "ODER", "ORDER"),
        (
            "SELECT a FROM t WHERE a BETWEN 1 AND 2",
            "BETWEN",
            "BETWEEN",
        ),
        ("SELECT f() OVER (PARTITON BY a)", "PARTITON", "PARTITION"),
        ("SELECT * FROM a LEFT JION b", "JION", "JOIN"),
        ("INSERT INTO t SELCT 1", "SELCT", "SELECT"),
        ("$x = SELCT a FROM t", "SELCT", "SELECT"),
        (
            "SELECT * FROM t WHERE a IN (SELCT b FROM u)",
            "SELCT",
            "SELECT",
        ),
        ("SELECT CAST(a AS Lst<Int32>)", "Lst", "List"),
    ] {
        let error = error(text);
        assert_eq!(error.span().unwrap().text(), typo, "{text}");
        assert_eq!(
            error.hints(),
            [format!("did you mean `{keyword}`?")],
            "{text}"
        );
    }
    assert!(error("SELECT * FROM orders 5").hints().is_empty());
}

#[test]
fn errors_name_what_was_expected_at_the_farthest_place() {
    for (text, place, message) in [
        (
            "SELECT 1 +",
            "",
            "expected an expression, found the end of the text",
        ),
        (
            "SELECT f(1; SELECT 2",
            ";",
            "expected AS, `,` or `)`, found `;`",
        ),
        (
            "SELECT 1 SELECT 2",
            "SELECT",
            "expected `,` or `;`, found `SELECT`",
        ),
        (
            "SELECT * FROM WHERE a",
            "WHERE",
            "expected a table, found `WHERE`",
        ),
        (
            "SELECT * FROM a JOIN b;",
            ";",
            "expected ON or USING, found `;`",
        ),
        ("SELECT a AS 'b'", "'b'", "expected a name, found a string"),
        (
            "SELECT * FROM logs/today",
            "logs/",
            "a table name with `/` in it goes in backticks",
        ),
        ("SELECT 'open", "'open", "this string is never closed"),
        (
            "SELECT 1 /* open",
            "/* open",
            "this comment is never closed",
        ),
        ("SELECT “a”", "“", "unexpected character `“` (U+201C)"),
        (
            "SELECT CASE WHEN a THEN 1 END",
            "END",
            "CASE needs an ELSE branch",
        ),
        (
            "SELECT (a, b AS c)",
            "b",
            "either every item in parentheses has a name, or none does",
        ),
        (
            "SELECT (x) -> (x)",
            "(x)",
            "the parameters of a lambda are `$names`",
        ),
        (
            "SELECT ($a?, $b) -> (1)",
            "$b",
            "the required parameter $b follows an optional one",
        ),
        (
            "SELECT a IN $b ?? false",
            "?",
            "this operator cannot follow IN or IS NULL",
        ),
        (
            "SELECT 1 LIMIT 1 UNION SELECT 2",
            "UNION",
            "ORDER BY and LIMIT cannot come before UNION",
        ),
        (
            "VALUES (1), (2, 3)",
            "(2, 3)",
            "the rows of VALUES differ in length: this one has 2, the first 1",
        ),
        (
            "SELECT f() OVER (ROWS 1 FOLLOWING)",
            "ROWS 1 FOLLOWING",
            "this frame starts after it ends",
        ),
        ("update t SET a = 1", "update", "UPDATE is not supported"),
    ] {
        let error = error(text);
        assert_eq!(
            (error.span().unwrap().text(), error.message()),
            (place, message),
            "{text}"
        );
    }
}

#[test]
fn a_report_shows_the_line_the_hints_and_the_chain_of_calls() {
    let error = error("SELECT 'é',\r\n  a FORM t");
    let caller = Span::new(&Source::new("main.yql", "DO $run(3);"), 3..10);
    let expected = "\
error: unexpected `FORM`
 --> test.yql:2:5
  |
2 |   a FORM t
  |     ^^^^
  |
  = help: did you mean `FROM`?
note: in $run
 --> main.yql:1:4
  |
1 | DO $run(3);
  |    ^^^^^^^";
    assert_eq!(
        error.within(&caller, "in $run").render(Colour::Never),
        expected
    );
}

#[test]
fn a_report_cuts_long_lines_and_escapes_control_characters() {
    let padding = "語 ".repeat(50_000);
    let source = Source::new("long.yql", format!("{padding}\u{1b}[2J here {padding}"));
    let start = source.text.find("here").unwrap();
    let report = Diagnostic::invalid("bad \u{9b}")
        .at(&Span::new(&source, start..start + 4))
        .render(Colour::Never);
    assert!(
        report.contains("long.yql:1:100006") && report.contains("\\u{1b}[2J here"),
        "{report}"
    );
    assert!(
        report.len() < 1000 && !report.contains(['\u{1b}', '\u{9b}']),
        "{report}"
    );
}

#[test]
fn the_prompt_waits_only_while_more_text_can_help() {
    for text in [
        "SELECT 1;",
        "SELECT 1; -- done",
        "",
        "SELEC",
        "SELECT (1;",
        "DO BEGIN SELECT 1; END DO;",
    ] {
        assert!(is_complete(text), "{text}");
    }
    for text in [
        "SELECT 1",
        "SELECT 1; SELECT",
        "SELECT 1 -- ;",
        "SELECT 1; /* ;",
        "SELECT 'a;",
        "SELECT a, @@b;",
        "$f = () -> { RETURN 1;",
        "DEFINE ACTION $a() AS SELECT 1;",
        "--!ansi_lexer",
    ] {
        assert!(!is_complete(text), "{text}");
    }
}
