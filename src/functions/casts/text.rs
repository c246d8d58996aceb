//! Casts to and from the types that are held as bytes. A failure is NULL.

use super::{is_valid_text, wrapped};
use crate::columns::{Bitmap, BytesBuilder, Column, Layout, Native};
use crate::functions::documents::normal_json;
use crate::types::{Type, text};

pub(super) fn recast(column: &Column, from: &Type, to: &Type) -> Column {
    let result = match Layout::of(from) {
        Layout::Bytes if *from != Type::Uuid => parse(column, to),
        _ => print(column, from),
    };
    result.masked(column.validity())
}

fn print(column: &Column, from: &Type) -> Column {
    if let Some(write) = text::integer_writer(from) {
        return print_each(
            wrapped(column, &Layout::I128).values().iter().copied(),
            write,
        );
    }
    match from {
        Type::Bool => print_each(column.bits().iter(), text::write_bool),
        Type::Float => print_each(column.values().iter().copied(), text::write_float),
        Type::Double => print_each(column.values().iter().copied(), text::write_double),
        _ => print_each(column.bytes().values_iter(), text::write_uuid),
    }
}

fn print_each<T>(
    values: impl ExactSizeIterator<Item = T>,
    write: impl Fn(T, &mut Vec<u8>),
) -> Column {
    let (mut texts, mut text) = (BytesBuilder::with_capacity(values.len()), Vec::new());
    for value in values {
        text.clear();
        write(value, &mut text);
        texts.push_value_ignore_validity(&text);
    }
    Column::from_bytes(texts.freeze())
}

fn parse(column: &Column, to: &Type) -> Column {
    if let Some(read) = text::integer_parser(to) {
        return wrapped(&parse_each(column, read), &Layout::of(to));
    }
    let texts = column.bytes().values_iter();
    match to {
        Type::Bool => wrapped(
            &parse_each(column, |text| text::parse_bool(text).map(u8::from)),
            &Layout::Bits,
        ),
        Type::Float => parse_each(column, text::parse_float),
        Type::Double => parse_each(column, text::parse_double),
        Type::JsonDocument => {
            let mut documents = BytesBuilder::with_capacity(column.len());
            for text in texts {
                let normal = normal_json(text).ok();
                documents.push(
                    normal
                        .as_deref()
                        .map(Vec::as_slice)
                        .or_else(|| is_valid_text(to, text).then_some(text)),
                );
            }
            Column::from_bytes(documents.freeze())
        }
        Type::Uuid => {
            let mut uuids = BytesBuilder::with_capacity(column.len());
            texts.for_each(|text| uuids.push(text::parse_uuid(text)));
            Column::from_bytes(uuids.freeze())
        }
        _ => column.masked(Some(
            &texts
                .map(|text| is_valid_text(to, text))
                .collect::<Bitmap>(),
        )),
    }
}

fn parse_each<T: Native>(column: &Column, read: impl Fn(&[u8]) -> Option<T>) -> Column {
    Column::from_options(column.bytes().values_iter().map(read))
}
