//! Tests of what the formats share. Each format's spelling is tested through the command line.

use std::io::{self, Read, Seek};

use super::*;
use crate::columns::{Batch, Column};
use crate::types::{Type, Value};

fn numbers(rows: i32) -> (Vec<Member>, Batch) {
    let batch = Batch {
        rows: rows as usize,
        columns: vec![Column::from_vec((0..rows).collect())],
    };
    (vec![Member::new("n", Type::Int32)], batch)
}

fn encoded(format: Format, columns: &[Member], batches: &[&Batch]) -> String {
    let mut file = tempfile::tempfile().unwrap();
    let mut encoder = encoder(format, Box::new(file.try_clone().unwrap()), columns);
    for batch in batches {
        encoder.write(batch).unwrap();
    }
    encoder.finish().unwrap();
    let mut text = String::new();
    file.rewind().unwrap();
    file.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn rows_encoded_in_parallel_keep_their_order() {
    let (columns, batch) = numbers(100_000);
    let text = encoded(
        Format::Json,
        &columns,
        &[&batch.slice(0, 0), &batch, &batch],
    );
    let rows: Vec<serde_json::Value> = serde_json::from_str(&text).unwrap();
    let expected = (0..100_000).chain(0..100_000);
    assert!(
        rows.iter()
            .map(|row| row["n"].as_i64())
            .eq(expected.map(Some))
    );
}

#[test]
fn a_long_table_is_drawn_in_blocks() {
    let (columns, batch) = numbers(10_001);
    let text = encoded(Format::Table, &columns, &[&batch]);
    assert_eq!(text.matches("Int32").count(), 2);
    assert!(text.ends_with("│ 10000 │\n└───────┘\n10001 rows\n"));
}

#[test]
fn one_long_value_does_not_pad_every_row() {
    let mut values = vec![Value::from("a"); 5000];
    values.push(Value::from("~".repeat(100_000).as_str()));
    let batch = Batch {
        rows: values.len(),
        columns: vec![Column::from_values(&Type::String, &values)],
    };
    let text = encoded(Format::Table, &[Member::new("s", Type::String)], &[&batch]);
    assert_eq!(text.matches('~').count(), 100_000);
    assert!(text.len() < 2 << 20);
}

#[test]
fn a_closed_pipe_satisfies_the_encoder() {
    let (columns, batch) = numbers(10_001);
    for format in [Format::Csv, Format::Table] {
        let (_, writer) = io::pipe().unwrap();
        let mut encoder = encoder(format, Box::new(writer), &columns);
        encoder.write(&batch).unwrap();
        assert!(encoder.is_satisfied());
        encoder.finish().unwrap();
    }
}

proptest::proptest! {
    #[test]
    fn csv_quotes_are_doubled(text in r#"["a,]{0,8}"#) {
        let text = text + ",";
        let columns = vec![Column::from_values(&Type::String, [&Value::from(text.as_str())])];
        let batch = Batch { rows: 1, columns };
        let csv = encoded(Format::Csv, &[Member::new("s", Type::String)], &[&batch]);
        assert_eq!(csv, format!("s\n\"{}\"\n", text.replace('"', "\"\"")));
    }
}
