//! Tests of the parser and the writer together.

use proptest::prelude::*;

use super::*;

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
