//! Tests of the parser and the writer together.

use proptest::prelude::*;

use super::*;
use crate::formats::text::testing::TestFile;
use crate::types::{Member, Type};

fn styled(yson: &[u8], style: Style) -> Vec<u8> {
    let mut out = Vec::new();
    restyle(yson, style, &mut out).unwrap();
    out
}

fn text(yson: &[u8]) -> String {
    String::from_utf8(styled(yson, Style::Text)).unwrap()
}

#[test]
fn text_survives_every_style() {
    let loose =
        br#" <k = v;> { a-b.c = [ +1; -2; 3u; 4.; 1e3; %-inf; %true; true; #; ]; "" = {} } "#;
    let tidy = r#"<"k"="v">{"a-b.c"=[1;-2;3u;4.;1000.;%-inf;%true;"true";#];""={}}"#;
    for style in [Style::Binary, Style::Text, Style::Pretty] {
        assert_eq!(text(&styled(loose, style)), tidy);
    }
}

#[test]
fn rows_end_every_item() {
    let row = |style| {
        let mut out = Vec::new();
        let mut parser = Parser::new(b"{a=1}");
        Writer::for_rows(&mut out, style).copy(&mut parser).unwrap();
        out
    };
    assert_eq!(row(Style::Binary), b"{\x01\x02a=\x02\x02;}");
    assert_eq!(row(Style::Pretty), b"{\n    \"a\" = 1;\n}");
}

#[test]
fn escapes_are_not_continued_by_the_next_byte() {
    assert_eq!(
        text(br#""\x01z\x011\xC3z\xC3a\u00e9\t\"\a""#),
        r#""\1z\0011\xC3z\303a\xC3\xA9\t\"\7""#
    );
}

#[test]
fn errors_say_what_and_where() {
    let deep = "[".repeat(100_000);
    for (yson, offset, problem) in [
        ("", 0, "expected a value, found the end"),
        ("[1 2]", 3, "expected `;` or `]`, found `2`"),
        ("[;]", 1, "expected a value"),
        ("{a}", 2, "expected `=`"),
        ("{1=2}", 1, "expected a key"),
        ("<a=1><b=2>3", 5, "expected a value"),
        ("1;", 1, "expected the end"),
        ("9223372036854775808", 0, "not a 64-bit number"),
        ("-1u", 0, "not a 64-bit number"),
        ("%yes", 0, "`%yes` is not %true"),
        ("\"abc", 0, "not closed"),
        ("\x01\x7Eab", 2, "wrong length"),
        (&deep, MAX_DEPTH, "nest more than"),
    ] {
        let error = validate(yson.as_bytes()).unwrap_err();
        assert!(error.problem.contains(problem), "{error}");
        assert_eq!(error.offset, offset, "{error}");
    }
}

proptest! {
    #[test]
    fn scalars_come_back_unchanged(bytes: Vec<u8>, signed: i64, unsigned: u64, double: f64) {
        for style in [Style::Binary, Style::Text] {
            let mut out = Vec::new();
            let mut writer = Writer::new(&mut out, style);
            writer.string(&bytes);
            writer.item();
            writer.int64(signed);
            writer.item();
            writer.uint64(unsigned);
            writer.item();
            writer.double(double);
            let mut parser = Parser::new(&out);
            for token in [
                Token::String((&bytes).into()),
                Token::Int64(signed),
                Token::Uint64(unsigned),
                Token::Double(double),
            ] {
                prop_assert_eq!(parser.next_row(), Ok(true));
                prop_assert_eq!(parser.start(), Ok(token));
            }
            prop_assert_eq!(parser.next_row(), Ok(false));
        }
    }

    #[test]
    fn whatever_is_valid_can_be_restyled(yson in r#"[\[\]{}<>=;#"\\%au1.\x01-\x06]{0,12}"#) {
        let restyled = restyle(yson.as_bytes(), Style::Text, &mut Vec::new());
        prop_assert_eq!(restyled, validate(yson.as_bytes()));
    }
}

fn table(rows: impl AsRef<[u8]>) -> String {
    TestFile::new(table::open_in, ".yson", rows).read()
}

fn declared(ty: Type, values: &[&str]) -> String {
    let rows: String = values.iter().map(|v| format!("{{v={v}}};\n")).collect();
    let mut file = TestFile::new(table::open_in, ".yson", rows);
    file.declared = vec![Member::new("v", ty)];
    let text = file.read();
    let values = text.lines().skip(usize::from(text.starts_with("v: ")));
    values.collect::<Vec<_>>().join("; ")
}

#[test]
fn column_types_hold_for_every_row() {
    let rows = r#"{a=1; b=1; c=1; d=-1; e=[]; f={x=1}; g=<k=1>2; h=#};
        {a=2u; b=0.5; c="};\""; d=18446744073709551615u; e=[%true;#]; f={y=z}};{}"#;
    let expected = [
        "a: Int64? | b: Double? | c: Yson? | d: Yson? | e: List<Bool?>? \
            | f: Struct<'x':Int64?,'y':String?>? | g: Yson? | h: Null",
        r#"1 | 1 | 1 | -1 | [] | <|x: 1, y: NULL|> | <"k"=1>2 | NULL"#,
        r#"2 | 0.5 | "};\"" | 18446744073709551615u | [true, NULL] | <|x: NULL, y: "z"|> | NULL | NULL"#,
        "NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL",
    ];
    assert_eq!(table(rows), expected.join("\n"));
}

#[test]
fn binary_values_may_look_like_punctuation() {
    let row = b"{\x01\x02s=\x01\x08};\"\xFF;n=\x06;};";
    let expected = "s: String? | n: Uint64?".to_owned() + &"\n};\"\\xFF | 59".repeat(9);
    assert_eq!(table(row.repeat(9)), expected);
}

#[test]
fn faults_name_their_line() {
    for (rows, message) in [
        ("{a=1};\n{a=1;b=2;a=3}", "line 2: `a` is given twice"),
        ("{a=1};\n[1]", "line 2: expected a map, found list"),
        ("{a=1}\n{a=2}", "line 2: expected `;`, found `{`"),
        (
            "{a=1};\n{a=\"\\xZ\"};{a=2};",
            "line 2: a string has an invalid escape",
        ),
    ] {
        assert_eq!(table(rows), message);
    }
}

#[test]
fn declared_types_take_every_spelling() {
    let decimal = Type::Decimal {
        precision: 5,
        scale: 4,
    };
    let binary = [
        r#""\x7F\xFF\x95\xD2""#,
        r#""\xFF\xFF\xFF\xFF""#,
        r#""\0\0\0\2""#,
        r#""1.25""#,
    ];
    assert_eq!(declared(decimal, &binary), "-2.7182; nan; -inf; 1.25");
    assert_eq!(
        declared(Type::Date, &["1u", r#""1970-01-03""#]),
        "1970-01-02; 1970-01-03"
    );
    let dict = Type::dict(Type::String, Type::Uint8);
    assert_eq!(
        declared(dict, &["[[b;1];[a;2]]", "{c=3u}"]),
        r#"{"a": 2, "b": 1}; {"c": 3}"#
    );
    let members = [
        Member::new("a", Type::Int8),
        Member::new("b", Type::Utf8.optional()),
    ];
    let record = Type::structure(members);
    assert_eq!(
        declared(record.clone(), &["{a=1}", "[2;x]"]),
        r#"<|a: 1, b: NULL|>; <|a: 2, b: "x"|>"#
    );
    assert_eq!(
        declared(Type::Variant(record.into()), &["[b;x]", "[0;5]"]),
        r#"b("x"); a(5)"#
    );
}

#[test]
fn a_value_that_would_change_is_refused() {
    let decimal = Type::Decimal {
        precision: 2,
        scale: 0,
    };
    for (ty, value) in [
        (Type::Uint8, "256"),
        (Type::Int64, "1."),
        (Type::Int64, "#"),
        (Type::Int64, r#"<"a"=1>1"#),
        (Type::Double, "9007199254740993"),
        (Type::Float, "1e+300"),
        (Type::Date, "-1"),
        (Type::Utf8, r#""\xFF""#),
        (Type::Json, r#""{""#),
        (decimal, r#""100""#),
        (Type::tuple([Type::Int8]), "[1;2]"),
        (Type::Int8.optional().optional(), "1"),
    ] {
        let message = format!("line 1: in `v`: `{value}` is not a value of {ty}");
        assert_eq!(declared(ty, &[value]), message);
    }
    let set = Type::dict(Type::Int8, Type::Void);
    assert_eq!(
        declared(set, &["[]", "[[1;#];[1;#]]"]),
        "line 2: a dictionary has a key twice"
    );
}
