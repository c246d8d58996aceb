//! The adapter that lifts a Rust function of one row to columns, and reads its YQL type from its
//! Rust signature.

use std::borrow::Cow;

use polars_arrow::array::{Array, BooleanArray, ListArray, PrimitiveArray};

use crate::Result;
use crate::columns::{Bitmap, BitmapBuilder, BytesBuilder, Column, downcast, inline_view};
use crate::types::Type;

/// Runs a body on each row of a kernel's input, whose arguments may be broadcast.
///
/// `per_row!(input, (text: &[u8], limit: Option<u64>) -> bool { ... })` is a `Result<Column>`.
/// Only an `Option` argument may be NULL.
macro_rules! per_row {
    ($input:expr, ($($arg:ident: $ty:ty),* $(,)?) -> $result:ty $body:block) => {{
        let input: &$crate::plan::Input<'_> = $input;
        #[allow(unused_mut, unused_variables)]
        let mut columns = input.args.iter();
        $(let $arg = $crate::functions::rows::Cursor::<$ty>::new(columns.next());)*
        $crate::functions::rows::collect(input.rows, |_row| -> $result {
            $(let $arg: $ty = $arg.get(_row);)*
            $body
        })
    }};
}
pub(crate) use per_row;

/// A Rust type that can be read from a column.
pub trait Argument<'a>: Sized {
    type Reader;

    fn ty() -> Type;
    fn reader(array: &'a dyn Array) -> Self::Reader;
    fn read(reader: &Self::Reader, row: usize) -> Self;
}

/// A Rust type that can be written to a column.
pub trait Output: Sized {
    type Builder;
    const CAN_FAIL: bool = false;

    fn ty() -> Type;
    fn builder(rows: usize) -> Self::Builder;
    fn push(self, builder: &mut Self::Builder) -> Result<()>;
    /// Adds an arbitrary value, to lie under a NULL.
    fn push_filler(builder: &mut Self::Builder);
    fn finish(builder: Self::Builder) -> Column;
}

/// Reads a column whose one row may stand for all.
pub struct Cursor<'a, T: Argument<'a>> {
    reader: T::Reader,
    /// Zero for a column of one row, so that every row reads that one without a branch.
    row_mask: usize,
}

impl<'a, T: Argument<'a>> Cursor<'a, T> {
    pub fn new(column: Option<&'a Column>) -> Self {
        let column = column.expect("a kernel gets each argument that it reads");
        let row_mask = if column.len() == 1 { 0 } else { usize::MAX };
        Self {
            reader: T::reader(column.array()),
            row_mask,
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> T {
        T::read(&self.reader, row & self.row_mask)
    }
}

/// Builds a column from a function of the row's index.
#[inline]
pub fn collect<T: Output>(rows: usize, mut value: impl FnMut(usize) -> T) -> Result<Column> {
    let mut builder = T::builder(rows);
    for row in 0..rows {
        value(row).push(&mut builder)?;
    }
    Ok(T::finish(builder))
}

/// Makes `$rust` an argument and a result of YQL type `$ty`, held as the number `$native`.
/// For a newtype, `$wrap` and `$unwrap` convert.
macro_rules! number_type {
    ($rust:ty, $native:ty, $ty:expr, $wrap:expr, $unwrap:expr) => {
        impl<'a> $crate::functions::rows::Argument<'a> for $rust {
            type Reader = &'a [$native];

            fn ty() -> $crate::types::Type {
                $ty
            }

            fn reader(array: &'a dyn polars_arrow::array::Array) -> Self::Reader {
                $crate::functions::rows::numbers(array)
            }

            #[inline]
            fn read(reader: &Self::Reader, row: usize) -> Self {
                $wrap(reader[row])
            }
        }

        impl $crate::functions::rows::Output for $rust {
            type Builder = Vec<$native>;

            fn ty() -> $crate::types::Type {
                $ty
            }

            fn builder(rows: usize) -> Self::Builder {
                Vec::with_capacity(rows)
            }

            #[inline]
            fn push(self, builder: &mut Self::Builder) -> $crate::Result<()> {
                builder.push($unwrap(self));
                Ok(())
            }

            fn push_filler(builder: &mut Self::Builder) {
                builder.push(Default::default());
            }

            fn finish(builder: Self::Builder) -> $crate::columns::Column {
                $crate::columns::Column::from_vec(builder)
            }
        }
    };
}
#[allow(unused_imports)]
pub(crate) use number_type;

pub fn numbers<T: crate::columns::Native>(array: &dyn Array) -> &[T] {
    downcast::<PrimitiveArray<T>>(array).values()
}

macro_rules! plain_numbers {
    ($($rust:ty => $ty:ident),*) => {
        $(number_type!($rust, $rust, Type::$ty, std::convert::identity, std::convert::identity);)*
    };
}
plain_numbers!(i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, u8 => Uint8, u16 => Uint16,
    u32 => Uint32, u64 => Uint64, f32 => Float, f64 => Double);

impl<'a> Argument<'a> for bool {
    type Reader = &'a Bitmap;

    fn ty() -> Type {
        Type::Bool
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        downcast::<BooleanArray>(array).values()
    }

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Self {
        reader.get_bit(row)
    }
}

impl Output for bool {
    type Builder = BitmapBuilder;

    fn ty() -> Type {
        Type::Bool
    }

    fn builder(rows: usize) -> Self::Builder {
        BitmapBuilder::with_capacity(rows)
    }

    #[inline]
    fn push(self, builder: &mut Self::Builder) -> Result<()> {
        builder.push(self);
        Ok(())
    }

    fn push_filler(builder: &mut Self::Builder) {
        builder.push(false);
    }

    fn finish(builder: Self::Builder) -> Column {
        Column::from_bits(builder.freeze())
    }
}

/// Makes `$rust`, with lifetime `'a`, an argument of YQL type `$ty`; `$wrap` gets the bytes.
macro_rules! bytes_argument {
    ($rust:ty, $ty:expr, $wrap:expr) => {
        impl<'a> $crate::functions::rows::Argument<'a> for $rust {
            type Reader = &'a $crate::columns::Bytes;

            fn ty() -> $crate::types::Type {
                $ty
            }

            fn reader(array: &'a dyn polars_arrow::array::Array) -> Self::Reader {
                $crate::columns::downcast(array)
            }

            #[inline]
            fn read(reader: &Self::Reader, row: usize) -> Self {
                $wrap(reader.value(row))
            }
        }
    };
}
#[allow(unused_imports)]
pub(crate) use bytes_argument;

/// Makes `$rust` a result of YQL type `$ty`; `$bytes` borrows the bytes from `$value`.
macro_rules! bytes_output {
    ($rust:ty, $ty:expr, $value:ident => $bytes:expr) => {
        impl $crate::functions::rows::Output for $rust {
            type Builder = $crate::columns::BytesBuilder;

            fn ty() -> $crate::types::Type {
                $ty
            }

            fn builder(rows: usize) -> Self::Builder {
                $crate::columns::BytesBuilder::with_capacity(rows)
            }

            #[inline]
            fn push(self, builder: &mut Self::Builder) -> $crate::Result<()> {
                let $value = self;
                $crate::functions::rows::push_bytes(builder, $bytes)
            }

            fn push_filler(builder: &mut Self::Builder) {
                builder.push_value_ignore_validity([]);
            }

            fn finish(builder: Self::Builder) -> $crate::columns::Column {
                $crate::columns::Column::from_bytes(builder.freeze())
            }
        }
    };
}
#[allow(unused_imports)]
pub(crate) use bytes_output;

/// The longest string that a function may build.
pub const MAX_STRING_BYTES: usize = 1 << 30;

#[inline(always)]
pub fn push_bytes(builder: &mut BytesBuilder, bytes: &[u8]) -> Result<()> {
    let Some(view) = inline_view(bytes) else {
        return push_long(builder, bytes);
    };
    // In a debug build, Polars would check the total below against every view, on each push.
    if cfg!(debug_assertions) {
        builder.push_view(view, &[]);
        return Ok(());
    }
    // SAFETY: the view refers to no buffer, it is counted, and these builders keep no validity.
    unsafe {
        builder.views_mut().push(view);
        builder.set_total_bytes_len(builder.total_bytes_len() + bytes.len());
    }
    Ok(())
}

fn push_long(builder: &mut BytesBuilder, bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_STRING_BYTES {
        crate::bail!(
            "a string of {} bytes is over the limit of 1 GiB",
            bytes.len()
        );
    }
    builder.push_value_ignore_validity(bytes);
    Ok(())
}

/// Every way into a Utf8 column validates, so this fails only for what lies under a NULL.
fn utf8(bytes: &[u8]) -> &str {
    simdutf8::basic::from_utf8(bytes).unwrap_or_default()
}

bytes_argument!(&'a [u8], Type::String, std::convert::identity);
bytes_argument!(&'a str, Type::Utf8, utf8);
bytes_output!(&[u8], Type::String, text => text);
bytes_output!(Vec<u8>, Type::String, text => &text);
bytes_output!(Cow<'_, [u8]>, Type::String, text => &text);
bytes_output!(&str, Type::Utf8, text => text.as_bytes());
bytes_output!(String, Type::Utf8, text => text.as_bytes());
bytes_output!(Cow<'_, str>, Type::Utf8, text => text.as_bytes());

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    type Reader = (Option<&'a Bitmap>, T::Reader);

    fn ty() -> Type {
        T::ty().optional()
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        (array.validity(), T::reader(array))
    }

    #[inline]
    fn read((validity, reader): &Self::Reader, row: usize) -> Self {
        let present = validity.is_none_or(|valid| valid.get_bit(row));
        present.then(|| T::read(reader, row))
    }
}

/// `T` must not be an `Option` itself.
impl<T: Output> Output for Option<T> {
    type Builder = (BitmapBuilder, T::Builder);
    const CAN_FAIL: bool = T::CAN_FAIL;

    fn ty() -> Type {
        T::ty().optional()
    }

    fn builder(rows: usize) -> Self::Builder {
        (BitmapBuilder::with_capacity(rows), T::builder(rows))
    }

    #[inline]
    fn push(self, builder: &mut Self::Builder) -> Result<()> {
        let Some(value) = self else {
            Self::push_filler(builder);
            return Ok(());
        };
        builder.0.push(true);
        value.push(&mut builder.1)
    }

    fn push_filler((validity, values): &mut Self::Builder) {
        validity.push(false);
        T::push_filler(values);
    }

    fn finish((validity, values): Self::Builder) -> Column {
        T::finish(values).with_validity(validity.into_opt_validity())
    }
}

/// An error fails the query.
impl<T: Output> Output for Result<T> {
    type Builder = T::Builder;
    const CAN_FAIL: bool = true;

    fn ty() -> Type {
        T::ty()
    }

    fn builder(rows: usize) -> Self::Builder {
        T::builder(rows)
    }

    #[inline]
    fn push(self, builder: &mut Self::Builder) -> Result<()> {
        self?.push(builder)
    }

    fn push_filler(builder: &mut Self::Builder) {
        T::push_filler(builder);
    }

    fn finish(builder: Self::Builder) -> Column {
        T::finish(builder)
    }
}

/// A YQL list, since `Vec<u8>` is a String.
pub struct List<T>(pub Vec<T>);

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<'a, T: Argument<'a>> Argument<'a> for List<T> {
    type Reader = (&'a ListArray<i64>, T::Reader);

    fn ty() -> Type {
        Type::list(T::ty())
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        let lists = downcast::<ListArray<i64>>(array);
        (lists, T::reader(&**lists.values()))
    }

    fn read((lists, items): &Self::Reader, row: usize) -> Self {
        let (start, end) = lists.offsets().start_end(row);
        (start..end).map(|item| T::read(items, item)).collect()
    }
}

impl<T: Output> Output for List<T> {
    type Builder = (Vec<usize>, T::Builder);
    const CAN_FAIL: bool = T::CAN_FAIL;

    fn ty() -> Type {
        Type::list(T::ty())
    }

    fn builder(rows: usize) -> Self::Builder {
        (Vec::with_capacity(rows), T::builder(rows))
    }

    fn push(self, (lengths, items): &mut Self::Builder) -> Result<()> {
        lengths.push(self.0.len());
        self.0.into_iter().try_for_each(|item| item.push(items))
    }

    fn push_filler((lengths, _): &mut Self::Builder) {
        lengths.push(0);
    }

    fn finish((lengths, items): Self::Builder) -> Column {
        Column::from_lists(lengths, T::finish(items))
    }
}

impl<A: Output, B: Output> Output for (A, B) {
    type Builder = (A::Builder, B::Builder);
    const CAN_FAIL: bool = A::CAN_FAIL || B::CAN_FAIL;

    fn ty() -> Type {
        Type::tuple([A::ty(), B::ty()])
    }

    fn builder(rows: usize) -> Self::Builder {
        (A::builder(rows), B::builder(rows))
    }

    fn push(self, (first, second): &mut Self::Builder) -> Result<()> {
        self.0.push(first)?;
        self.1.push(second)
    }

    fn push_filler((first, second): &mut Self::Builder) {
        A::push_filler(first);
        B::push_filler(second);
    }

    fn finish((first, second): Self::Builder) -> Column {
        let first = A::finish(first);
        Column::from_fields(first.len(), vec![first, B::finish(second)])
    }
}
