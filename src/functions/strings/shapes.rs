//! Arguments and results that let a function of text do without an allocation per row.

use std::cell::Cell;
use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;

use polars_arrow::array::{Array, ListArray};

use crate::columns::{Bytes, Column, downcast};
use crate::functions::distinct::Distinct;
use crate::functions::rows::{Argument, List, MAX_STRING_BYTES, Output, bytes_output};
use crate::types::Type;
use crate::{Result, bail};

/// The largest buffer that a thread keeps between rows.
const KEPT_BYTES: usize = 1 << 16;

thread_local! {
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A String result, written into the memory that the row before has given back.
pub struct Buffer(Vec<u8>);

/// A String result that is often a part of an argument.
pub enum Text<'a> {
    Borrowed(&'a [u8]),
    Built(Buffer),
}

bytes_output!(Buffer, Type::String, buffer => &buffer);
bytes_output!(Text<'_>, Type::String, text => &text);

impl Buffer {
    #[inline]
    pub fn new() -> Self {
        Self(SPARE.take())
    }

    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        let mut buffer = Self::new();
        buffer.extend_from_slice(bytes);
        buffer
    }

    /// Appends where the result may be far longer than the arguments.
    #[inline]
    pub fn try_extend(&mut self, bytes: &[u8]) -> Result<()> {
        if self.len() + bytes.len() > MAX_STRING_BYTES {
            bail!("the result is over the limit of 1 GiB for a string");
        }
        self.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    pub fn push_char(&mut self, character: char) {
        self.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }

    /// The target of `write!`, which cannot fail here.
    pub fn write_fmt(&mut self, arguments: std::fmt::Arguments<'_>) {
        std::io::Write::write_fmt(&mut self.0, arguments).expect("a vector takes any bytes");
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if (1..=KEPT_BYTES).contains(&self.0.capacity()) {
            self.0.clear();
            SPARE.set(std::mem::take(&mut self.0));
        }
    }
}

impl FromIterator<u8> for Buffer {
    #[inline]
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut buffer = Self::new();
        buffer.extend(bytes);
        buffer
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl Deref for Text<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Built(buffer) => buffer,
        }
    }
}

/// `T`, declared with Utf8 where it has String. A result must really be UTF-8.
pub struct Utf8<T>(pub T);

fn with_utf8(ty: &Type) -> Type {
    match ty {
        Type::String => Type::Utf8,
        Type::Optional(item) => with_utf8(item).optional(),
        Type::List(item) => Type::list(with_utf8(item)),
        other => other.clone(),
    }
}

impl FromIterator<char> for Utf8<Buffer> {
    fn from_iter<I: IntoIterator<Item = char>>(characters: I) -> Self {
        let mut buffer = Buffer::new();
        characters
            .into_iter()
            .for_each(|character| buffer.push_char(character));
        Self(buffer)
    }
}

impl<'a, T: Argument<'a>> Argument<'a> for Utf8<T> {
    type Reader = T::Reader;

    fn ty() -> Type {
        with_utf8(&T::ty())
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        T::reader(array)
    }

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Self {
        Self(T::read(reader, row))
    }
}

impl<T: Output> Output for Utf8<T> {
    type Builder = T::Builder;
    const CAN_FAIL: bool = T::CAN_FAIL;

    fn ty() -> Type {
        with_utf8(&T::ty())
    }

    fn builder(rows: usize) -> Self::Builder {
        T::builder(rows)
    }

    #[inline]
    fn push(self, builder: &mut Self::Builder) -> Result<()> {
        self.0.push(builder)
    }

    fn push_filler(builder: &mut Self::Builder) {
        T::push_filler(builder);
    }

    fn finish(builder: Self::Builder) -> Column {
        T::finish(builder)
    }
}

/// A list that is read or written as it is iterated.
pub struct Items<I>(pub I);

/// Iterates over one row of a column of lists.
pub struct Reading<'a, T: Argument<'a>> {
    reader: T::Reader,
    places: Range<usize>,
}

impl<'a, T: Argument<'a>> Iterator for Reading<'a, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        Some(T::read(&self.reader, self.places.next()?))
    }
}

impl<'a, T: Argument<'a, Reader: Copy>> Argument<'a> for Reading<'a, T> {
    type Reader = (&'a ListArray<i64>, T::Reader);

    fn ty() -> Type {
        <List<T> as Argument>::ty()
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        List::<T>::reader(array)
    }

    #[inline]
    fn read(&(lists, reader): &Self::Reader, row: usize) -> Self {
        let (start, end) = lists.offsets().start_end(row);
        Self {
            reader,
            places: start..end,
        }
    }
}

impl<T: Output, I: Iterator<Item = T>> Output for Items<I> {
    type Builder = <List<T> as Output>::Builder;
    const CAN_FAIL: bool = T::CAN_FAIL;

    fn ty() -> Type {
        List::<T>::ty()
    }

    fn builder(rows: usize) -> Self::Builder {
        List::<T>::builder(rows)
    }

    #[inline]
    fn push(mut self, (lengths, items): &mut Self::Builder) -> Result<()> {
        lengths.push(
            self.0
                .try_fold(0, |length, item| item.push(items).map(|()| length + 1))?,
        );
        Ok(())
    }

    fn push_filler(builder: &mut Self::Builder) {
        List::<T>::push_filler(builder);
    }

    fn finish(builder: Self::Builder) -> Column {
        List::<T>::finish(builder)
    }
}

/// What can be worked out from a string, such as a searcher for it.
pub trait Prepare<'a> {
    fn prepare(text: &'a [u8]) -> Self;
}

/// A String argument that is prepared once for each distinct value.
pub type Prepared<T> = Rc<T>;

impl<'a, T: Prepare<'a>> Argument<'a> for Prepared<T> {
    type Reader = (Vec<u32>, Vec<Self>);

    fn ty() -> Type {
        Type::String
    }

    fn reader(array: &'a dyn Array) -> Self::Reader {
        let texts: &Bytes = downcast(array);
        let Distinct { ids, firsts } = Distinct::of(&[Column::from_array(array.to_boxed())]);
        let prepare = |&row: &u32| Rc::new(T::prepare(texts.value(row as usize)));
        (ids, firsts.iter().map(prepare).collect())
    }

    #[inline]
    fn read((ids, prepared): &Self::Reader, row: usize) -> Self {
        prepared[ids[row] as usize].clone()
    }
}
