//! Numbers, strings, quoted names and comments.

use super::{bound_value, error, expr, parse};
use crate::syntax::ast::{ExprKind, IntegerSuffix, Literal, StringSuffix};
use crate::syntax::{Keyword, Kind, Symbol, TokenKind, tokenize};

#[track_caller]
fn literal(text: &str) -> Literal {
    let ExprKind::Literal(literal) = expr(text).kind else {
        panic!("not a literal: {text}")
    };
    literal
}

#[test]
fn numbers() {
    let integer = |magnitude, suffix| Literal::Integer { magnitude, suffix };
    for (text, expected) in [
        ("010", integer(10, None)),
        ("18446744073709551615", integer(u64::MAX, None)),
        ("0x1eUL", integer(30, Some(IntegerSuffix::Uint64))),
        ("0x1f", integer(31, None)),
        ("0o17t", integer(15, Some(IntegerSuffix::Int8))),
        ("0b101us", integer(5, Some(IntegerSuffix::Uint16))),
        ("7u", integer(7, Some(IntegerSuffix::Uint32))),
        ("2.", Literal::Double(2.0)),
        ("25e-1", Literal::Double(2.5)),
        ("0.1f", Literal::Float(0.1)),
        ("1.E2F", Literal::Float(100.0)),
    ] {
        assert_eq!(literal(text), expected, "{text}");
    }
}

#[test]
fn strings() {
    for (text, bytes, suffix) in [
        (r#"'a\'"'"#, &b"a'\""[..], None),
        (r#""\t\n\x41\101\xff\d""#, b"\t\nAA\xffd", None),
        (
            r#""\u00e9\U0001F600"u"#,
            "é😀".as_bytes(),
            Some(StringSuffix::Utf8),
        ),
        ("@@a\\n@@@@b\n@@J", b"a\\n@@b\n", Some(StringSuffix::Json)),
        ("@@@@y", b"", Some(StringSuffix::Yson)),
        ("@@mail@@@", b"mail@", None),
        ("'-- /*'s", b"-- /*", Some(StringSuffix::String)),
    ] {
        assert_eq!(
            literal(text),
            Literal::String {
                bytes: bytes.to_vec(),
                suffix
            },
            "{text}"
        );
    }
}

#[test]
fn bad_literals() {
    for (text, message) in [
        ("18446744073709551616", "does not fit in 64 bits"),
        ("1f", "malformed number"),
        ("1e", "malformed number"),
        ("0b12", "malformed number"),
        ("0x", "no digits in base 16"),
        (r"'\x4'", "two hexadecimal digits"),
        (r"'\0'", "three octal digits"),
        (r"'\ud800'", "a code point"),
        (r"`\xff`", "valid UTF-8"),
    ] {
        let error = error(&format!("SELECT {text}"));
        assert!(error.message().contains(message), "{text}: {error}");
    }
    for text in [
        "SELECT 1p",
        "SELECT 1.5pf8",
        "SELECT 'a'pt",
        "--!syntax_pg\nSELECT 1::text",
    ] {
        assert_eq!(error(text).kind(), Kind::Unsupported, "{text}");
    }
}

#[test]
fn quoted_names() {
    let ExprKind::Identifier(name) = expr(r"`a``b\`\x20c`").kind else {
        panic!()
    };
    assert_eq!((name.text.as_str(), name.is_quoted()), ("a`b` c", true));
}

#[test]
fn the_ansi_lexer_changes_quotes_and_comments() {
    let ansi = |text| {
        bound_value(&format!(
            "--!syntax_v1\n--!ansi_lexer\n$x = /* a /* b */ c */ {text}"
        ))
        .kind
    };
    assert!(matches!(ansi(r#""a""\n""#), ExprKind::Identifier(name) if name.text == r#"a"\n"#));
    assert!(
        matches!(ansi(r"'it''s\'"), ExprKind::Literal(Literal::String { bytes, .. }) if bytes == br"it's\")
    );
    assert!(parse("SELECT /* a /* b */ 1").is_ok());
}

#[test]
fn a_byte_order_mark_a_shebang_and_crlf_are_skipped() {
    assert_eq!(
        parse("\u{feff}#!/usr/bin/env yql\r\nSELECT 1; -- one\r\nSELECT 2;\r\n")
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        error("\u{feff}SELECT )").span().unwrap().to_string(),
        "test.yql:1:8"
    );
}

#[test]
fn the_token_stream_covers_broken_text() {
    let kinds: Vec<_> = tokenize("select $t.0.1 /**/ § 'open")
        .into_iter()
        .map(|token| token.kind)
        .collect();
    let dot = TokenKind::Symbol(Symbol::Dot);
    let member = [
        TokenKind::Variable,
        dot,
        TokenKind::Number,
        dot,
        TokenKind::Number,
    ];
    let broken = [
        TokenKind::Comment,
        TokenKind::Stray,
        TokenKind::Unterminated,
    ];
    assert_eq!(
        kinds,
        [&[TokenKind::Keyword(Keyword::Select)][..], &member, &broken].concat()
    );
}
