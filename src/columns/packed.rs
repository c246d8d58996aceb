//! A column as compact bytes that read back at nearly the speed of memory, for spill files and
//! the cache. The form is this build's own and does not state the column's layout.

use polars_buffer::Buffer;

use super::{Bitmap, Column, KeySet, Layout, Native, first_rows, view_of, with_native};

/// The first rows show whether a column's texts repeat enough for a dictionary.
const PROBED_ROWS: usize = 2048;

const PLAIN: u8 = 0;
const DICTIONARY: u8 = 1;

impl Column {
    /// Appends the column to `out`.
    pub fn pack(&self, out: &mut Vec<u8>) {
        out.extend(self.len().to_le_bytes());
        out.push(self.validity().is_some().into());
        if let Some(valid) = self.validity() {
            pack_bits(valid, out);
        }
        match self.layout() {
            Layout::Bits => pack_bits(self.bits(), out),
            Layout::I32 => pack_integers(self.values::<i32>().iter().map(|&n| n.into()), out),
            Layout::I64 => pack_integers(self.values::<i64>().iter().copied(), out),
            Layout::Bytes => pack_texts(self, out),
            Layout::List(_) => {
                let lists = self.lists();
                let lengths: Vec<_> = lists.ranges().map(|range| range.len() as i64).collect();
                pack_integers(lengths.iter().copied(), out);
                lists.items().pack(out);
            }
            Layout::Fields(_) => self.fields().iter().for_each(|field| field.pack(out)),
            number => with_native!(number,
                T => out.extend_from_slice(bytemuck::cast_slice(self.values::<T>())),
                _ => {}),
        }
    }

    /// Takes a column off the front of what [`pack`](Self::pack) wrote. Long texts are not copied.
    pub fn unpack(layout: &Layout, bytes: &mut Buffer<u8>) -> Self {
        let rows = usize::from_le_bytes(take_array(bytes));
        let validity = (take_array(bytes) == [1]).then(|| unpack_bits(rows, bytes));
        let column = match layout {
            Layout::Bits => Self::from_bits(unpack_bits(rows, bytes)),
            Layout::I32 => Self::from_vec(unpack_integers(rows, bytes, |n| n as i32)),
            Layout::I64 => Self::from_vec(unpack_integers(rows, bytes, |n| n)),
            Layout::Bytes => unpack_texts(rows, bytes),
            Layout::List(item) => {
                let lengths = unpack_integers(rows, bytes, |n| n as usize);
                Self::from_lists(lengths, Self::unpack(item, bytes))
            }
            Layout::Fields(fields) => {
                let fields = fields.iter().map(|field| Self::unpack(field, bytes));
                Self::from_fields(rows, fields.collect())
            }
            number => with_native!(number,
                T => Self::from_vec(unpack_numbers::<T>(rows, bytes)),
                _ => Self::unit(rows)),
        };
        column.with_validity(validity)
    }
}

fn take(bytes: &mut Buffer<u8>, length: usize) -> Buffer<u8> {
    let taken = bytes.clone().sliced(..length);
    bytes.slice_in_place(length..);
    taken
}

fn take_array<const N: usize>(bytes: &mut Buffer<u8>) -> [u8; N] {
    let taken = take(bytes, N);
    std::array::from_fn(|at| taken[at])
}

fn pack_bits(bits: &Bitmap, out: &mut Vec<u8>) {
    let (bytes, offset, _) = bits.as_slice();
    out.push(offset as u8);
    out.extend_from_slice(&bytes[..(offset + bits.len()).div_ceil(8)]);
}

fn unpack_bits(rows: usize, bytes: &mut Buffer<u8>) -> Bitmap {
    let offset = usize::from(take_array::<1>(bytes)[0]);
    let bits = take(bytes, (offset + rows).div_ceil(8));
    Bitmap::from_u8_slice(&*bits, offset + rows).sliced(offset, rows)
}

fn unpack_numbers<T: Native>(rows: usize, bytes: &mut Buffer<u8>) -> Vec<T> {
    let packed = take(bytes, rows * size_of::<T>());
    let numbers = packed.chunks_exact(size_of::<T>());
    numbers.map(bytemuck::pod_read_unaligned).collect()
}

/// Each as its distance from the least, in as few whole bytes as the greatest needs.
fn pack_integers(values: impl ExactSizeIterator<Item = i64> + Clone, out: &mut Vec<u8>) {
    fn narrowed<const N: usize>(distances: impl ExactSizeIterator<Item = u64>, out: &mut Vec<u8>) {
        out.push(N as u8);
        let start = out.len();
        out.resize(start + N * distances.len(), 0);
        for (slot, distance) in out[start..]
            .as_chunks_mut::<N>()
            .0
            .iter_mut()
            .zip(distances)
        {
            slot.copy_from_slice(&distance.to_le_bytes()[..N]);
        }
    }
    let range = |(low, high): (i64, i64), value: i64| (low.min(value), high.max(value));
    let (low, high) = values.clone().fold((i64::MAX, i64::MIN), range);
    out.extend(low.to_le_bytes());
    let distances = values.map(|value| value.wrapping_sub(low) as u64);
    match high.wrapping_sub(low) as u64 {
        ..=0xff => narrowed::<1>(distances, out),
        0x100..=0xffff => narrowed::<2>(distances, out),
        0x1_0000..=0xffff_ffff => narrowed::<4>(distances, out),
        _ => narrowed::<8>(distances, out),
    }
}

fn unpack_integers<T>(rows: usize, bytes: &mut Buffer<u8>, wrap: impl Fn(i64) -> T) -> Vec<T> {
    fn widened<const N: usize, T>(packed: &[u8], mut value: impl FnMut(i64) -> T) -> Vec<T> {
        let each = packed.as_chunks::<N>().0.iter().map(|distance| {
            let mut word = [0; 8];
            word[..N].copy_from_slice(distance);
            value(i64::from_le_bytes(word))
        });
        each.collect()
    }
    let (low, [width]) = (i64::from_le_bytes(take_array(bytes)), take_array(bytes));
    let packed = take(bytes, rows * usize::from(width));
    let value = |distance| wrap(low.wrapping_add(distance));
    match width {
        1 => widened::<1, T>(&packed, value),
        2 => widened::<2, T>(&packed, value),
        4 => widened::<4, T>(&packed, value),
        _ => widened::<8, T>(&packed, value),
    }
}

fn pack_texts(column: &Column, out: &mut Vec<u8>) {
    let repeats = column.len() > PROBED_ROWS && {
        let mut distinct = KeySet::default();
        distinct.insert(&[column.slice(0, PROBED_ROWS)]);
        distinct.len() < PROBED_ROWS * 7 / 8
    };
    if repeats {
        let ids = KeySet::default().insert(std::slice::from_ref(column));
        let distinct = column.take(&first_rows(&ids, 0));
        if distinct.len() < column.len() / 2 {
            out.push(DICTIONARY);
            distinct.pack(out);
            return pack_integers(ids.iter().map(|&id| id.into()), out);
        }
    }
    let texts = column.bytes();
    out.push(PLAIN);
    pack_integers(texts.views().iter().map(|view| view.length.into()), out);
    out.reserve(texts.total_bytes_len());
    texts
        .values_iter()
        .for_each(|text| out.extend_from_slice(text));
}

fn unpack_texts(rows: usize, bytes: &mut Buffer<u8>) -> Column {
    if take_array(bytes) == [DICTIONARY] {
        let distinct = Column::unpack(&Layout::Bytes, bytes).with_validity(None);
        return distinct.take(&unpack_integers(rows, bytes, |id| id as u32));
    }
    let lengths = unpack_integers(rows, bytes, |length| length as usize);
    let (mut views, mut buffers, mut end) = (Vec::with_capacity(rows), Vec::new(), 0);
    for length in lengths {
        // A view's offset has 32 bits.
        if end + length > u32::MAX as usize {
            buffers.push(take(bytes, std::mem::take(&mut end)));
        }
        let text = &bytes[end..end + length];
        views.push(view_of(text, buffers.len() as u32, end as u32));
        end += length;
    }
    buffers.push(take(bytes, end));
    // SAFETY: each view was made above from the very bytes that it points to.
    unsafe { Column::from_views(views, buffers.into()) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::columns::Bytes;

    fn assert_reads_back(column: &Column) {
        let mut packed = Vec::new();
        column.pack(&mut packed);
        let mut bytes = Buffer::from(packed);
        let read = Column::unpack(&column.layout(), &mut bytes);
        assert_eq!(read.to_values(), column.to_values());
        assert!(bytes.is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]

        #[test]
        fn every_form_reads_back(
            rows in prop::collection::vec(
                (any::<Option<i64>>(), -300..300, any::<Option<bool>>(), prop::option::of(".{0,30}")),
                1..40,
            ),
            skipped in 0..9usize,
        ) {
            let texts: Vec<_> = rows.iter().map(|row| row.3.as_ref().map(String::as_bytes)).collect();
            let flags = polars_arrow::array::BooleanArray::from_iter(rows.iter().map(|row| row.2));
            let record = Column::from_fields(rows.len(), vec![
                Column::from_options(rows.iter().map(|row| row.0)),
                Column::from_vec::<i32>(rows.iter().map(|row| row.1).collect()),
                Column::from_vec(rows.iter().map(|row| f64::from(row.1)).collect()),
                Column::from_array(flags.boxed()),
                Column::from_bytes(Bytes::from_slice(texts)),
            ]);
            let skipped = skipped.min(rows.len());
            assert_reads_back(&record.slice(skipped, rows.len() - skipped));
            assert_reads_back(&Column::from_lists([skipped, 0, rows.len() - skipped], record.clone()).slice(1, 2));
            let repeated = (0..2 * PROBED_ROWS).map(|row| (row % rows.len()) as u32);
            assert_reads_back(&record.take(&repeated.collect::<Vec<_>>()));
        }
    }
}
