//! Writes files and reads them back.

use std::fs;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::columns::{Batch, Bitmap, Column, Direction, sort_keys};
use crate::formats::MemoryTable;
use crate::types::calendar::{self, Kind, Temporal, Zone};
use crate::types::{NAMED_TYPES, Value, decimal};

const BINARY: [Format; 2] = [Format::Parquet, Format::Arrow];

fn random_type(random: &mut StdRng, depth: usize) -> Type {
    let parts: Vec<_> = (0..3 * depth.min(1))
        .map(|_| random_type(random, depth - 1))
        .collect();
    let some = &parts[..random.random_range(0..=parts.len())];
    let record = |parts: &[Type]| {
        Type::structure(
            parts
                .iter()
                .zip(["b", "$index", "a b"])
                .map(|(ty, name)| Member::new(name, ty.clone())),
        )
    };
    match random.random_range(0..if depth == 0 { 4 } else { 14 }) {
        0 => Type::Decimal {
            precision: [2, 9, 18, 19, 35][random.random_range(0..5)],
            scale: 2,
        },
        1..4 => match &NAMED_TYPES[random.random_range(0..NAMED_TYPES.len())].1 {
            Type::Unit | Type::Generic => Type::String,
            ty => ty.clone(),
        },
        4..7 => parts[0].clone().optional(),
        7 => Type::list(parts[0].clone()),
        8 => Type::dict(parts[0].clone(), parts[1].clone()),
        9 => Type::Tuple(some.into()),
        10 => record(some),
        11 => Type::Variant(Type::Tuple(parts.into()).into()),
        12 => Type::Variant(record(&parts).into()),
        _ => Type::Tagged(parts[0].clone().into(), "tag".into()),
    }
}

fn random_value(random: &mut StdRng, ty: &Type) -> Value {
    let (ty, choice) = (ty.untagged(), random.random_range(0..4));
    if let Some(temporal) = Temporal::of(ty) {
        let count = [*temporal.range().start(), *temporal.range().end(), 1, 2][choice];
        let zone = Zone::named(b"Asia/Tokyo").unwrap();
        return Value::Int(if temporal.kind == Kind::Zoned {
            calendar::pack(count, zone)
        } else {
            count.into()
        });
    }
    let mut value = |ty: &Type| random_value(random, ty);
    match ty {
        Type::Null => Value::Null,
        Type::Optional(_) if choice == 0 => Value::Null,
        Type::Optional(inner) if inner.is_nullable() => Value::Fields(vec![value(inner)]),
        Type::Optional(inner) => value(inner),
        Type::Void => Value::UNIT,
        Type::Bool => Value::Bool(choice > 1),
        Type::Float | Type::Double => Value::Float([-0.0, 0.0, f64::NAN, 1.5][choice]),
        Type::Decimal { precision, .. } => Value::Int(
            [
                decimal::NAN,
                decimal::INFINITY,
                -decimal::INFINITY,
                1 - decimal::power_of_ten(*precision),
            ][choice],
        ),
        Type::Uuid => Value::Bytes((choice as u8..).take(16).collect()),
        Type::String | Type::Yson if choice == 0 => Value::Bytes(vec![0xFF; 100]),
        Type::EmptyList | Type::EmptyDict => Value::List(Vec::new()),
        Type::List(item) => Value::List((0..choice).map(|_| value(item)).collect()),
        Type::Dict(key, payload) => {
            let keys: Vec<_> = (0..choice).map(|_| value(key)).collect();
            let order = sort_keys(
                choice,
                &[(&Column::from_values(key, &keys), Direction::Ascending)],
            )
            .into_array();
            let sorted = std::collections::BTreeMap::from_iter(order.values_iter().zip(keys));
            Value::List(
                sorted
                    .into_values()
                    .map(|key| Value::Fields(vec![key, value(payload)]))
                    .collect(),
            )
        }
        Type::Tuple(_) | Type::Struct(_) => {
            Value::record(ty.parts().into_iter().map(value).collect())
        }
        Type::Variant(underlying) => {
            let parts = underlying.parts().into_iter().enumerate();
            let parts = parts.map(|(index, ty)| {
                if index == choice % 3 {
                    value(ty)
                } else {
                    Value::Null
                }
            });
            Value::Fields(
                [Value::Int(choice as i128 % 3)]
                    .into_iter()
                    .chain(parts)
                    .collect(),
            )
        }
        // These wrap around to the ends of every width.
        _ if ty.is_integer() => Value::Int([-1, 0, i64::MIN.into(), 127][choice]),
        _ => ["", "é", "1", "a text that is too long to lie in a view"][choice].into(),
    }
}

fn write(path: &Path, format: Format, ty: &Type, columns: &[Column]) {
    fs::remove_file(path).ok();
    let mut out = create(path, format, &[Member::new("c", ty.clone())]).unwrap();
    for column in columns {
        let (rows, columns) = (column.len(), vec![column.clone()]);
        out.write(&Batch { rows, columns }).unwrap();
    }
    out.finish().unwrap();
}

/// The type of the first column, and of each piece the rows whose numbers pass the test.
fn read(path: &Path, format: Format, keep: fn(usize) -> bool) -> Result<(Type, Column)> {
    let table = open(&Location::new(path), format, &EXACTLY)?;
    let Some(Member { ty, .. }) = table.columns().first().cloned() else {
        bail!("{}: no columns", path.display());
    };
    let (mut parts, mut start) = (vec![Column::empty(&ty)], 0);
    for job in table.scan(&[0])? {
        let piece = job?()?;
        let keep: Bitmap = (start..start + piece.rows()).map(keep).collect();
        parts.push(piece.column(0, Some(&keep))?);
        start += piece.rows();
    }
    Ok((ty, Column::concat(&parts)))
}

/// NaN and -0 differ from other values only when printed.
fn printed(column: &Column) -> String {
    format!("{:?}", column.to_values())
}

#[test]
fn every_type_survives_a_write_and_a_read() {
    let folder = tempfile::tempdir().unwrap();
    let (path, random) = (folder.path().join("t"), &mut StdRng::seed_from_u64(1));
    for round in 0..600 {
        let ty = random_type(random, round % 4);
        let values: Vec<_> = (0..=round % 23)
            .map(|_| random_value(random, &ty))
            .collect();
        let column = Column::from_values(&ty, &values).slice(1, values.len() - 1);
        for format in BINARY {
            write(&path, format, &ty, &[column.clone(), column.clone()]);
            for keep in [|_| true, |row| row % 3 == 1] {
                let (found_type, found) =
                    read(&path, format, keep).unwrap_or_else(|e| panic!("{ty}: {e}"));
                let expected = Column::concat(&[column.clone(), column.clone()]);
                let expected = expected.filter(&(0..expected.len()).map(keep).collect());
                assert_eq!(
                    (&found_type, printed(&found)),
                    (&ty, printed(&expected)),
                    "{format}"
                );
            }
        }
    }
}

#[test]
fn bytes_may_follow_many_rows_of_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t");
    let [text, bytes] =
        [b"a", b"\xFF"].map(|v| Column::from_values(&Type::String, [&Value::Bytes(v.into())]));
    for format in BINARY {
        write(
            &path,
            format,
            &Type::String,
            &[text.expand(140_000), bytes.clone()],
        );
        let (_, found) = read(&path, format, |row| row % 70_000 == 0).unwrap();
        assert_eq!(
            printed(&found),
            printed(&Column::concat(&[text.expand(2), bytes.clone()]))
        );
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn a_damaged_file_gives_an_error_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, random) = (folder.path().join("damaged"), &mut StdRng::seed_from_u64(2));
    let ty = Type::tuple([Type::Date, Type::list(Type::String.optional())]).optional();
    let values: Vec<_> = (0..9).map(|_| random_value(random, &ty)).collect();
    for format in BINARY {
        write(&path, format, &ty, &[Column::from_values(&ty, &values)]);
        let intact = fs::read(&path).unwrap();
        for at in 0..intact.len() {
            let mut changed = intact.clone();
            changed[at] ^= 1 << (at % 8);
            for bytes in [&changed, &intact[..at]] {
                fs::write(&path, bytes).unwrap();
                match read(&path, format, |_| true) {
                    Ok(_) => assert_eq!(bytes.len(), intact.len()),
                    Err(error) => assert!(
                        error.message().starts_with(path.to_str().unwrap()),
                        "{error}"
                    ),
                }
            }
        }
    }
}

#[test]
fn rows_join_a_text_in_its_own_notation() {
    let folder = tempfile::tempdir().unwrap();
    let columns = vec![Member::new("n", Type::Int32)];
    let row = Batch {
        rows: 1,
        columns: vec![Column::from_vec(vec![2_i32])],
    };
    let table: Arc<dyn Table> = Arc::new(MemoryTable::new(columns.clone(), [row]));
    for (name, before, after) in [
        ("t.csv", "", "n\n2\n"),
        ("t.csv", "n\r\n01", "n\r\n01\n2\n"),
        ("t.json", " [ ]", "[\n{\"n\":2}\n]\n"),
        ("t.json", "[{\"m\":1} ]\n", "[{\"m\":1},\n{\"n\":2}\n]\n"),
        ("t.json", "{\"m\":1}", "{\"m\":1}\n{\"n\":2}\n"),
        ("t.yson", "{m=1} ", "{m=1};\n{\"n\"=2;};\n"),
    ] {
        let (start, path) = (folder.path().join(name), folder.path().join("out"));
        fs::write(&start, before).unwrap();
        let (format, start) = (Format::split(name).unwrap().1, Location::new(start));
        assemble(
            &path,
            format,
            &columns,
            Some(&start),
            std::slice::from_ref(&table),
        )
        .unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), after);
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_name_gives_its_format() {
    for (name, stem) in [
        ("a.b.csv.gz", Some("a.b")),
        ("a.parquet", Some("a")),
        ("A.CSV", Some("A")),
        ("a.parquet.gz", None),
        (".csv", None),
        ("a.gz", None),
    ] {
        let split = Format::split(name);
        assert_eq!(split.map(|(stem, _)| stem), stem);
        assert!(
            split
                .is_none_or(|(stem, format)| format!("{stem}.{format}").eq_ignore_ascii_case(name))
        );
    }
}
