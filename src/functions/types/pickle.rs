//! Serializes values of any type to bytes and back.
//!
//! The format is our own. It ends with a checksum that covers the type, so bytes from elsewhere,
//! or those of another type, are refused and never misread.

use polars_arrow::types::NativeType;

use crate::columns::{Bitmap, BytesBuilder, Column, Layout, with_native};
use crate::functions::lists::check_size;
use crate::functions::rows::push_bytes;
use crate::functions::{Call, Function, builtins, expected, scalar};
use crate::plan::Expr;
use crate::types::Type;
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// A value as bytes that Unpickle can read. They are not the bytes that YTsaurus gives.
    "Pickle" | "StablePickle" = scalar("value", pickle);
    example "StablePickle({1, 2}) == StablePickle({2, 1})" => "true";

    /// The value in the bytes that Pickle gave for one of this type.
    "Unpickle" = scalar("type, bytes", unpickle);
    example "Unpickle(List<Int32?>, Pickle([1, NULL]))" => "[1, NULL]";
};

fn pickle(call: &mut Call<'_>) -> Result<Expr> {
    let value = call.value(0)?;
    let ty = value.ty().clone();
    let checksum = checksum_for(&ty)?;
    Ok(call.kernel([value], Type::String).try_run(move |input| {
        let write = writer(&ty, input.args[0].clone());
        let (mut results, mut bytes) = (BytesBuilder::with_capacity(input.rows), Vec::new());
        for row in 0..input.rows {
            bytes.clear();
            write(row, &mut bytes);
            bytes.extend(checksum(&bytes));
            push_bytes(&mut results, &bytes)?;
        }
        Ok(Column::from_bytes(results.freeze()))
    }))
}

fn unpickle(call: &mut Call<'_>) -> Result<Expr> {
    let ty = call.ty(0)?;
    let (bytes, checksum) = (call.value_as(1, &Type::String)?, checksum_for(&ty)?);
    Ok(call.kernel([bytes], ty.clone()).try_run(move |input| {
        let mut reader = Reader::new(&ty);
        for pickled in input.args[0].bytes().values_iter() {
            let parts = pickled.split_last_chunk();
            let body = parts.filter(|(body, sum)| checksum(body) == **sum);
            if body
                .and_then(|(mut body, _)| reader.read(&mut body))
                .is_none()
            {
                bail!("the bytes are not what Pickle gives here for a value of type {ty}");
            }
        }
        Ok(reader.finish())
    }))
}

fn checksum_for(ty: &Type) -> Result<impl Fn(&[u8]) -> [u8; 4] + use<>> {
    use Type::{Callable, Generic, Resource, Stream, Unit};
    if ty.contains(&mut |ty| matches!(ty, Resource(_) | Callable(_) | Stream(_) | Unit | Generic)) {
        return Err(expected("a type that can be stored", ty));
    }
    let seed = xxhash_rust::xxh3::xxh3_64(ty.to_string().as_bytes());
    Ok(move |body: &[u8]| (xxhash_rust::xxh3::xxh3_64_with_seed(body, seed) as u32).to_le_bytes())
}

/// How a type is written, which follows its column form.
enum Shape {
    /// Takes no bytes.
    Null,
    Optional(Type),
    List(Type),
    Record(Vec<Type>),
    Variant(Vec<Type>),
    Plain(Layout),
}

impl Shape {
    fn of(ty: &Type) -> Self {
        let parts = |ty: &Type| ty.parts().into_iter().cloned().collect::<Vec<_>>();
        match ty.untagged() {
            Type::Null => Self::Null,
            Type::Optional(item) => Self::Optional(Type::clone(item)),
            Type::List(item) => Self::List(Type::clone(item)),
            Type::EmptyList => Self::List(Type::Void),
            Type::EmptyDict => Self::List(Type::tuple([Type::Void, Type::Void])),
            dict @ Type::Dict(..) => Self::List(Type::tuple(parts(dict))),
            record @ (Type::Tuple(_) | Type::Struct(_)) => Self::Record(parts(record)),
            Type::Variant(underlying) => Self::Variant(parts(underlying)),
            plain => Self::Plain(Layout::of(plain)),
        }
    }
}

type Writer = Box<dyn Fn(usize, &mut Vec<u8>)>;

fn writer(ty: &Type, column: Column) -> Writer {
    let writers = |types: Vec<Type>, fields: &[Column]| -> Vec<Writer> {
        let fields = types.iter().zip(fields);
        fields
            .map(|(ty, field)| writer(ty, field.clone()))
            .collect()
    };
    match Shape::of(ty) {
        Shape::Null => Box::new(|_, _| {}),
        Shape::Optional(item) => {
            let (valid, write) = (column.valid_rows(), writer(&item, column.unwrapped(&item)));
            Box::new(move |row, out| {
                out.push(valid.get_bit(row).into());
                if valid.get_bit(row) {
                    write(row, out);
                }
            })
        }
        Shape::List(item) => {
            let lists = column.lists();
            let write = writer(&item, lists.items().clone());
            Box::new(move |row, out| {
                out.extend((lists.range(row).len() as u32).to_le_bytes());
                lists.range(row).for_each(|item| write(item, out));
            })
        }
        Shape::Record(types) => {
            let fields = writers(types, &column.fields());
            Box::new(move |row, out| fields.iter().for_each(|write| write(row, out)))
        }
        Shape::Variant(types) => {
            let (indexes, alternatives) = (column.field(0), writers(types, &column.fields()[1..]));
            Box::new(move |row, out| {
                let index = indexes.values::<u32>()[row];
                out.extend(index.to_le_bytes());
                alternatives[index as usize](row, out);
            })
        }
        Shape::Plain(Layout::Bytes) => Box::new(move |row, out| {
            let bytes = column.bytes().value(row);
            out.extend((bytes.len() as u32).to_le_bytes());
            out.extend(bytes);
        }),
        Shape::Plain(layout) => with_native!(layout,
            T => Box::new(move |row, out| {
                out.extend(NativeType::to_le_bytes(&column.values::<T>()[row]));
            }),
            _ => Box::new(move |row, out| out.push(column.bits().get_bit(row).into()))),
    }
}

/// Collects the values that were read for one part of a type.
struct Reader {
    shape: Shape,
    rows: usize,
    parts: Vec<Reader>,
    /// For each row, a list's or a string's length, a variant's index or an Optional's flag.
    counts: Vec<u32>,
    bytes: Vec<u8>,
}

impl Reader {
    fn new(ty: &Type) -> Self {
        let shape = Shape::of(ty);
        let parts = match &shape {
            Shape::Optional(item) | Shape::List(item) => vec![Self::new(item)],
            Shape::Record(types) | Shape::Variant(types) => types.iter().map(Self::new).collect(),
            Shape::Null | Shape::Plain(_) => Vec::new(),
        };
        Self {
            shape,
            rows: 0,
            parts,
            counts: Vec::new(),
            bytes: Vec::new(),
        }
    }

    fn read(&mut self, input: &mut &[u8]) -> Option<()> {
        self.rows += 1;
        let count = match &self.shape {
            Shape::Null => return Some(()),
            Shape::Record(_) => return self.parts.iter_mut().try_for_each(|part| part.read(input)),
            Shape::Plain(layout) if *layout != Layout::Bytes => {
                let width = with_native!(layout, T => size_of::<T>(), _ => 1);
                self.bytes.extend(input.split_off(..width)?);
                return Some(());
            }
            Shape::Optional(_) => u32::from(*input.split_off_first()? != 0),
            _ => u32::from_le_bytes(input.split_off(..4)?.try_into().ok()?),
        };
        self.counts.push(count);
        match self.shape {
            Shape::Variant(_) => self.parts.get_mut(count as usize)?.read(input),
            Shape::Plain(_) => {
                self.bytes.extend(input.split_off(..count as usize)?);
                Some(())
            }
            _ => {
                check_size([self.parts[0].rows as u64, count.into()]).ok()?;
                (0..count).try_for_each(|_| self.parts[0].read(input))
            }
        }
    }

    fn finish(self) -> Column {
        let Self {
            rows,
            counts,
            bytes,
            ..
        } = self;
        let mut parts: Vec<_> = self.parts.into_iter().map(Self::finish).collect();
        let lengths = counts.iter().map(|&count| count as usize);
        let rows_with = |wanted| lengths.clone().map(|n| n == wanted).collect::<Bitmap>();
        match self.shape {
            Shape::Null => Column::nulls(&Type::Null, rows),
            Shape::Optional(item) => parts.remove(0).just(&item).scatter(&rows_with(1)),
            Shape::List(_) => Column::from_lists(lengths, parts.remove(0)),
            Shape::Record(_) => Column::from_fields(rows, parts),
            Shape::Variant(_) => {
                let spread = parts.iter().enumerate();
                let mut fields: Vec<_> = spread.map(|(i, c)| c.scatter(&rows_with(i))).collect();
                fields.insert(0, Column::from_vec(counts));
                Column::from_fields(rows, fields)
            }
            Shape::Plain(Layout::Bytes) => {
                let (mut rest, mut texts) = (&*bytes, BytesBuilder::with_capacity(rows));
                lengths.for_each(|length| texts.push(rest.split_off(..length)));
                Column::from_bytes(texts.freeze())
            }
            Shape::Plain(layout) => with_native!(layout,
                T => {
                    let (numbers, _) = bytes.as_chunks();
                    Column::from_vec(numbers.iter().map(|n| <T>::from_le_bytes(*n)).collect())
                },
                _ => Column::from_bits(bytes.iter().map(|&byte| byte != 0).collect())),
        }
    }
}
