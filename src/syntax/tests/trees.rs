//! The shape of the trees: precedence, and the constructs that look alike.

use super::{expr, parse, statement};
use crate::syntax::ast::*;
use crate::syntax::{Keyword, Source, parse_type};

/// Puts brackets around every operation in the text of `expr`.
fn bracketed(expr: &Expr) -> String {
    let children: Vec<&Expr> = match &expr.kind {
        ExprKind::Unary { operand: value, .. }
        | ExprKind::IsNull { value, .. }
        | ExprKind::In { value, .. } => {
            vec![value]
        }
        ExprKind::Binary { left, right, .. } => vec![left, right],
        ExprKind::Logical { operands, .. } => operands.iter().collect(),
        ExprKind::Like { value, pattern, .. } => vec![value, pattern],
        ExprKind::Between {
            value, low, high, ..
        } => vec![value, low, high],
        _ => return expr.span.text().to_owned(),
    };
    let (mut text, start) = (expr.span.text().to_owned(), expr.span.range().start);
    for child in children.into_iter().rev() {
        let range = child.span.range();
        text.replace_range(range.start - start..range.end - start, &bracketed(child));
    }
    format!("[{text}]")
}

#[test]
fn precedence() {
    for expected in [
        "[a OR [b AND [c XOR d]]]",
        "[a AND b AND c]",
        "[[a - b] - [c * [d || e]]]",
        "[[NOT a] == b]",
        "[[-a.b(c)] * d]",
        "[[a ?? 0] > 1]",
        "[a ?? [b ?? [-c]]]",
        "[[a | b] ?? [c & [d + 1]]]",
        "[[[[a << b] >> c] |<< d] >>| e]",
        "[[a < b] = [c >= d]]",
        "[[a BETWEEN [b + 1] AND c] AND d]",
        "[[a || b] NOT LIKE [c || d]]",
        "[[[a + b] IN c] OR [d IS NOT NULL]]",
        "[[a IS NOT DISTINCT FROM [b + 1]] XOR c]",
        "[list < 3]",
    ] {
        assert_eq!(
            bracketed(&expr(&expected.replace(['[', ']'], ""))),
            expected
        );
    }
}

#[test]
fn brackets_mean_what_their_contents_say() {
    for (text, kind) in [
        ("($a)", "Variable"),
        ("($a,)", "Tuple"),
        ("()", "Tuple"),
        ("(values, b)", "Tuple"),
        ("(1 AS a)", "Struct"),
        ("<||>", "Struct"),
        ("($a, $b?) -> ($a)", "Lambda"),
        ("((SELECT 1))", "Subquery"),
        ("((SELECT 1) UNION ALL (SELECT 2))", "Subquery"),
        ("(SELECT 1) UNION SELECT 2", "Subquery"),
        ("((SELECT 1) + 1)", "Binary"),
        ("{}", "Dict"),
        ("{1, 2}", "Set"),
        ("Int32", "Identifier"),
        ("Int32??", "Type"),
        ("Int32??0", "Binary"),
        ("Dict<String,List<Int32>>", "Type"),
        ("Decimal(5, 2)?", "Type"),
        ("Decimal('1', 5, 2)", "Call"),
    ] {
        assert!(format!("{:?}", expr(text).kind).starts_with(kind), "{text}");
    }
}

#[test]
fn parentheses_after_in_make_a_list_even_of_one() {
    let items = |text| match expr(text).kind {
        ExprKind::In {
            collection: Collection::Items(items),
            ..
        } => Some(items.len()),
        _ => None,
    };
    assert_eq!(
        ["a IN ()", "a IN ($b)", "a IN COMPACT (1, 2,)"].map(items),
        [Some(0), Some(1), Some(2)]
    );
    assert_eq!(
        [
            "a IN $b",
            "a IN compact",
            "a IN (SELECT 1)",
            "a IN ($b, $c).0"
        ]
        .map(items),
        [None; 4]
    );
}

#[track_caller]
fn query(text: &str) -> Query {
    let StatementKind::Query { query, .. } = statement(text) else {
        panic!("not a query: {text}")
    };
    *query
}

#[track_caller]
fn select(text: &str) -> Select {
    let QueryBody::Select(select) = query(text).body else {
        panic!("not a SELECT: {text}")
    };
    *select
}

fn outline(query: &Query) -> String {
    let body = match &query.body {
        QueryBody::Combine {
            op,
            quantifier,
            operands,
        } => {
            format!(
                "{op:?}{quantifier:?}({})",
                operands.iter().map(outline).collect::<Vec<_>>().join(" ")
            )
        }
        _ => "q".to_owned(),
    };
    body + if query.limit.is_some() {
        "-limited"
    } else {
        ""
    }
}

#[test]
fn set_operators_gather_runs_and_limit_covers_the_whole() {
    for (text, expected) in [
        (
            "q UNION ALL q UNION ALL q LIMIT 1",
            "UnionAll(q q q)-limited",
        ),
        ("q UNION ALL (q LIMIT 1)", "UnionAll(q q-limited)"),
        ("q UNION q UNION ALL q", "UnionAll(UnionDistinct(q q) q)"),
        (
            "q EXCEPT q INTERSECT ALL q",
            "ExceptDistinct(q IntersectAll(q q))",
        ),
        ("((q LIMIT 1))", "q-limited"),
        ("q INTO RESULT r LIMIT 1", "q-limited"),
    ] {
        assert_eq!(
            outline(&query(&text.replace('q', "SELECT 1"))),
            expected,
            "{text}"
        );
    }
}

#[test]
fn limit_with_a_comma_puts_the_offset_first() {
    for text in ["SELECT 1 LIMIT 5, 7", "SELECT 1 LIMIT 7 OFFSET 5"] {
        let limit = query(text).limit.unwrap();
        assert_eq!(
            (limit.count.span.text(), limit.offset.unwrap().span.text()),
            ("7", "5")
        );
    }
}

#[test]
fn group_by_tells_lists_of_keys_from_expressions() {
    let groups = select(
        "SELECT 1 GROUP BY (a, b AS c), (), (a + b) * 2, (a, b) AS pair, cube, CUBE(a, (b, c))",
    )
    .group_by;
    use Grouping::{Cube, Key, Keys};
    assert!(
        matches!(&groups[..], [Keys(_), Keys(_), Key(_), Key(_), Key(_), Cube(cube)] if cube.len() == 2)
    );
}

#[test]
fn join_kinds() {
    use JoinKind::*;
    let text = "FROM a, b LEFT ONLY JOIN ANY c USING (k) RIGHT OUTER JOIN d x ON k JOIN e ON k CROSS JOIN f SELECT 1";
    let joins = select(text).from.unwrap().joins;
    let kinds: Vec<_> = joins
        .iter()
        .map(|join| (join.kind, join.right.any))
        .collect();
    assert_eq!(
        kinds,
        [
            (Cross, false),
            (LeftOnly, true),
            (Right, false),
            (Inner, false),
            (Cross, false)
        ]
    );
}

#[test]
fn schema_columns_are_optional_unless_not_null() {
    let from =
        select("SELECT * FROM t WITH SCHEMA (a Int32, b Int32 NOT NULL, c Int32?, Int32 AS d)")
            .from
            .unwrap();
    let HintValue::Type(TypeExpr {
        kind: TypeKind::Struct(members),
        ..
    }) = &from.first.hints[0].value
    else {
        panic!()
    };
    let levels: Vec<_> = members
        .iter()
        .map(|(_, ty)| format!("{ty:?}").matches("Optional").count())
        .collect();
    assert_eq!(levels, [1, 0, 1, 0]);
}

#[test]
fn keywords_serve_as_names() {
    for keyword in Keyword::ALL {
        let word = keyword.text().to_lowercase();
        statement(&format!(
            "SELECT t.{word} AS {word}, <|{word}: ${word}|> FROM t AS {word}"
        ));
        if !keyword.is_reserved() {
            let text = format!(
                "SELECT {word}, f({word}), {word} FROM t WHERE {word} = 1 GROUP BY {word} ORDER BY {word}"
            );
            assert_eq!(select(&text).items.len(), 3, "{text}");
        }
    }
}

#[test]
fn a_connective_is_an_alias_where_it_cannot_go_on() {
    let items = select("SELECT a group, b end FROM t").items;
    assert!(
        items
            .iter()
            .all(|item| matches!(item, SelectItem::Expr(Aliased { alias: Some(_), .. })))
    );
}

#[test]
fn a_trailing_comma_does_not_swallow_the_next_clause() {
    assert!(query("FROM t SELECT a, ORDER BY a").order_by.is_some());
    assert_eq!(
        parse("DEFINE ACTION $a() AS SELECT 1, END DEFINE; DO $a()")
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn types_parse_as_format_type_prints_them() {
    let ty = |text| parse_type(Source::new("type", text)).map(|ty| ty.kind);
    let Ok(TypeKind::Struct(members)) = ty(r"Struct<'a\'b':Tuple<>,'c':Resource<'x.y'>?>") else {
        panic!()
    };
    assert!(matches!(&members[0].0, Label::Fixed(name) if name.text == "a'b"));

    for text in [
        "Callable<(Int32{Flags:AutoMap},['n':Utf8?])->Bool>",
        "(Int32{AutoMap}, [n: Utf8?]) -> Bool",
    ] {
        let Ok(TypeKind::Callable { parameters, .. }) = ty(text) else {
            panic!("{text}")
        };
        let traits: Vec<_> = parameters
            .iter()
            .map(|it| (it.auto_map, it.optional, it.name.is_some()))
            .collect();
        assert_eq!(traits, [(true, false, false), (false, true, true)]);
    }
    assert_eq!(
        ty("Int32 x").unwrap_err().message(),
        "expected nothing more, found `x`"
    );
}
