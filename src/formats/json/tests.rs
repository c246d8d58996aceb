//! JSON files and parameters, clean and broken.

use proptest::prelude::*;

use super::*;
use crate::columns::Column;
use crate::formats::text::testing::{TestFile, seeded};
use crate::formats::{Inference, display};
use crate::types::{Member, Type};

fn file(content: &str) -> TestFile {
    TestFile::new(open_in, ".json", content)
}

fn read(content: &str) -> String {
    file(content).read()
}

/// The type and values of a column that holds the given values.
fn column(values: &[&str]) -> String {
    let lines = values.iter().map(|value| format!("{{\"v\":{value}}}\n"));
    read(&lines.collect::<String>()).replace('\n', "; ")
}

#[test]
fn lines_arrays_and_indented_objects_read_alike() {
    let spellings = [
        "{\"b\":1}\n{\"a\":\"},\\\"\",\"b\":2}\n{}\n",
        "\u{feff}{\"b\": 1, \"a\": null}\r\n\r\n{\"b\": 2, \"\\u0061\": \"},\\\"\"}\r\n{ }",
        "{\n \"b\": 1\n}\n{\n \"a\": \"},\\\"\",\n \"b\": 2\n}{}",
        " [{\"b\":1},\n{\"a\":\"},\\\"\",\"b\":2}\n,{}\n]\n",
    ];
    for text in spellings {
        let table = "b: Int64? | a: String?\n1 | NULL\n2 | },\"\nNULL | NULL";
        assert_eq!(read(text), table, "{text}");
    }
    assert_eq!((read(""), read("[ ]")), Default::default());
}

#[test]
fn a_column_widens_without_loss() {
    let cases: [(&[&str], _); 13] = [
        (&["null"], "Null; NULL"),
        (&["1", "2.5", "NaN"], "Double?; 1; 2.5; nan"),
        (
            &["0.5", "9007199254740993"],
            "String?; 0.5; 9007199254740993",
        ),
        (&[r#""1""#, r#""true""#], "String?; 1; true"),
        (&[r#""2026-01-31""#, "null"], "Date?; 2026-01-31; NULL"),
        (&[r#""2026-01-31""#, r#""""#], "String?; 2026-01-31; "),
        (
            &[r#""\u00e9\ud83d\ude00\/\ud83d!""#],
            "String?; é😀/\u{fffd}!",
        ),
        (
            &["1", r#""NaN""#, "[-Infinity]"],
            r#"Json?; 1; "NaN"; ["-Infinity"]"#,
        ),
        (
            &["[]", "[1,null]", "null"],
            "List<Int64?>?; []; [1, NULL]; NULL",
        ),
        (&["[1]", "[true]"], "List<Json?>?; [1]; [true]"),
        (
            &[r#"{"y":1}"#, "null", r#"{"x":[true]}"#],
            "Struct<'x':List<Bool?>?,'y':Int64?>?; <|x: NULL, y: 1|>; NULL; <|x: [true], y: NULL|>",
        ),
        (&["{}"], "Struct<>?; <||>"),
        (
            &[r#"{"x":1}"#, r#"{"x":1,"x":2}"#],
            r#"Json?; {"x":1}; {"x":1,"x":2}"#,
        ),
    ];
    for (values, expected) in cases {
        assert_eq!(column(values), format!("v: {expected}"));
    }
}

#[test]
fn objects_with_ever_new_keys_stay_json() {
    let objects: Vec<_> = (0..300).map(|key| format!("{{\"k{key}\":1}}")).collect();
    let objects: Vec<_> = objects.iter().map(String::as_str).collect();
    assert!(column(&objects).starts_with("v: Json?; {\"k0\":1}; "));
}

#[test]
fn a_fault_names_its_line_and_cause() {
    let deep = format!("{{}}\n{{\"a\":{}", "[".repeat(1000));
    let cases = [
        (
            "{}\n{\"a\":1\n{}\n",
            "2: invalid JSON: expected `,` or `}`, found `{}`",
        ),
        (
            "{}\n{\"a\":\"x}\n{}\n",
            "2: invalid JSON: a string is not closed",
        ),
        (
            "{\"a\":tru}",
            "1: invalid JSON: expected a value, found `tru}`",
        ),
        (
            "{\"a\":01}",
            "1: invalid JSON: expected `,` or `}`, found `1}`",
        ),
        (
            "{}\n\n7\n",
            "3: invalid JSON: expected an object, found `7`",
        ),
        (
            "[{},\n{}",
            "2: invalid JSON: expected `,` or `]`, found the end of the text",
        ),
        (
            "[{}]\n[{},{}]",
            "2: invalid JSON: expected the end of the text, found `[{},{}]`",
        ),
        ("{\"a\":1,\"a\":2}", "1: an object has the key `a` twice"),
        (&deep, "2: the JSON is nested more than 64 levels deep"),
    ];
    for (text, fault) in cases {
        assert_eq!(read(text), format!("line {fault}"));
    }
}

#[test]
fn declared_types_replace_inferred_ones() {
    let mut file = file("{\"n\":\"7\",\"d\":{\"k\":1}}\n{\"n\":300}\n");
    let dict = Type::dict(Type::String, Type::Int8).optional();
    file.declared = vec![Member::new("n", Type::Int16), Member::new("d", dict)];
    let table = "n: Int16 | d: Dict<String,Int8>?\n7 | {\"k\": 1}\n300 | NULL";
    assert_eq!(file.read(), table);
    file.declared = vec![Member::new("n", Type::Int8)];
    let error = "line 2: column `n` holds `300`, which is not a value of Int8";
    assert_eq!(file.read(), error);
    file.declared = vec![Member::new("d", Type::Json)];
    let error = "line 2: column `d` has no value, but its type is Json";
    assert_eq!(file.read(), error);
}

#[test]
fn parameters_follow_their_type() {
    let point = || {
        let members = [("x", Type::Int32), ("y", Type::Bool.optional())];
        Type::structure(members.map(|(name, ty)| Member::new(name, ty)))
    };
    let maybe_list = || Type::list(Type::Int32).optional();
    let cases = [
        (
            Type::Uint64,
            "\"18446744073709551615\"",
            "18446744073709551615",
        ),
        (Type::Double, " 1e2 ", "100"),
        (Type::Date, "\"19509\"", "2023-06-01"),
        (Type::Date, "\"2023-06-01\"", "2023-06-01"),
        (Type::Interval, "1500000", "PT1.5S"),
        (Type::String, "[\"aGk=\"]", "hi"),
        (Type::String.optional(), "[\"aGk=\"]", "aGk="),
        (Type::Json, "{\"a\": 1}", "{\"a\": 1}"),
        (Type::Yson, r#""{a=1}""#, r#"{"a"=1}"#),
        (Type::Yson, r#""{a=""#, r#"`"{a="` is not a value of Yson"#),
        (Type::Yson, r#"{"$$a": [1, null]}"#, r#"{"$a"=[1;#]}"#),
        (
            Type::Yson,
            r#"{"$type": "uint64", "$value": "2", "$attributes": {"a": true}}"#,
            r#"<"a"=%true>2u"#,
        ),
        (maybe_list(), "[[1]]", "[1]"),
        (maybe_list(), "[1]", "[1]"),
        (maybe_list(), "null", "NULL"),
        (point(), "{\"x\": \"1\"}", "<|x: 1, y: NULL|>"),
        (point(), "[1, true]", "<|x: 1, y: true|>"),
        (
            Type::dict(Type::Int8, Type::Utf8),
            "[[2, \"b\"], [-1, \"a\"]]",
            "{-1: \"a\", 2: \"b\"}",
        ),
        (Type::dict(Type::Int8, Type::Void), "[2, 1]", "{1, 2}"),
        (Type::Int8, "128", "`128` is not a value of Int8"),
        (
            Type::list(Type::Int8),
            "[1, null]",
            "`null` is not a value of Int8",
        ),
        (
            point(),
            "{}",
            "`{}` is not a value of Struct<'x':Int32,'y':Bool?>: `x` is missing",
        ),
        (
            Type::String,
            "abc",
            "invalid JSON: expected a value, found `abc`",
        ),
    ];
    for (ty, text, expected) in cases {
        let shown = match parse_value(text, &ty) {
            Ok(value) => display::cell(&Column::from_values(&ty, [&value]), &ty, 0),
            Err(error) => error.to_string(),
        };
        assert_eq!(shown, expected);
    }
    let variant = Type::Variant(point().into());
    let read = |text| parse_value(text, &variant).unwrap();
    assert_eq!(read("[[\"y\"], true]"), read("[\"1\", [true]]"));
}

fn object(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let members = prop::collection::btree_map("\"[abc]\"", value, 0..3);
    (members, "\n?").prop_map(|(members, blank)| {
        let members: Vec<_> = members.iter().map(|(k, v)| format!("{k}:{v}")).collect();
        format!("{{{}}}", members.join(&format!(",{blank}")))
    })
}

fn value() -> impl Strategy<Value = String> {
    let scalar = r#"(null|null|1|1|-2|0\.5|true|"2026-01-31"|"[a,{\]]{0,20}")"#;
    scalar.prop_recursive(3, 8, 2, |inner| {
        let items = prop::collection::vec(inner.clone(), 0..3);
        prop_oneof![
            items.prop_map(|items| format!("[{}]", items.join(","))),
            object(inner)
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_piece_size_and_inference_give_the_same_table(
        objects in prop::collection::vec(object(value()), 0..6),
        sample in 0_usize..80,
        piece in 1_usize..100,
    ) {
        let lines = file(&objects.join("\n"));
        let table = lines.read();
        prop_assert_eq!(table.split('\n').count() > objects.len(), true);
        prop_assert_eq!(&lines.read_in(Sizes { sample, piece }, Inference::Sample), &table);
        prop_assert_eq!(read(&format!("[{}]", objects.join(","))), table);
    }

    #[test]
    fn a_damaged_line_is_read_exactly_when_it_is_json(
        object in object(value()),
        place in any::<prop::sample::Index>(),
        damage in r#"[{}\[\]",:\\0e. ]?"#,
    ) {
        let (mut text, at) = (object.clone(), place.index(object.len()));
        text.replace_range(at..=at, &damage);
        let values = serde_json::Deserializer::from_str(&text).into_iter();
        let is_json = values.collect::<Result<Vec<serde_json::Map<_, _>>, _>>().is_ok();
        let found = file(&text).read_in(Sizes::USUAL, Inference::Full);
        prop_assert_eq!(!found.starts_with("line "), is_json, "{}", found);
    }
}
