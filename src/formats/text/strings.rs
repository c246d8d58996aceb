//! Builds a column of strings from the way a text spells them.

use polars_arrow::array::View;

use crate::columns::{Bitmap, BitmapBuilder, Bytes, Column, Layout};

/// Copies what `decode` makes of each spelling, with a buffer at hand. An empty spelling is NULL.
#[inline]
pub fn strings<'t>(
    spellings: impl ExactSizeIterator<Item = &'t [u8]>,
    decode: impl for<'a> Fn(&'a [u8], &'a mut Vec<u8>) -> &'a [u8],
) -> Column {
    let mut views = Vec::with_capacity(spellings.len());
    let (mut long_texts, mut scratch, mut nulls) = (Vec::new(), Vec::new(), Nulls::default());
    for spelling in spellings {
        if spelling.is_empty() {
            nulls.mark(views.len());
        }
        let text = decode(spelling, &mut scratch);
        views.push(inline_view(text).unwrap_or_else(|| {
            let offset = u32::try_from(long_texts.len()).expect("a chunk is far below 4 GiB");
            long_texts.extend_from_slice(text);
            View::new_from_bytes(text, 0, offset)
        }));
    }
    let (validity, dtype) = (nulls.into_validity(views.len()), Layout::Bytes.to_arrow());
    let buffers = (!long_texts.is_empty()).then(|| long_texts.into());
    let buffers = Vec::from_iter(buffers).into();
    // SAFETY: each view holds its text itself, or was made for the place that it has in buffer 0.
    let texts =
        unsafe { Bytes::new_unchecked_unknown_md(dtype, views.into(), buffers, validity, None) };
    Column::from_bytes(texts)
}

/// Which rows are NULL. It is only written at a NULL, since most columns have few.
#[derive(Default)]
pub(super) struct Nulls(BitmapBuilder);

impl Nulls {
    /// Rows must be marked in order.
    pub fn mark(&mut self, row: usize) {
        self.0.extend_constant(row - self.0.len(), true);
        self.0.push(false);
    }

    pub fn into_validity(mut self, rows: usize) -> Option<Bitmap> {
        self.0.extend_constant(rows - self.0.len(), true);
        self.0.into_opt_validity()
    }
}

/// A view that holds a short text itself. Two loads that overlap are faster than a call to copy.
#[inline(always)]
fn inline_view(text: &[u8]) -> Option<View> {
    let length = text.len();
    let last = || Some(u128::from(u32::from_le_bytes(*text.last_chunk()?)) << (8 * (length - 4)));
    let bytes = match length {
        0 => 0,
        1..4 => [0, length / 2, length - 1]
            .into_iter()
            .fold(0, |bytes, at| bytes | u32::from(text[at]) << (8 * at))
            .into(),
        4..8 => u128::from(u32::from_le_bytes(*text.first_chunk()?)) | last()?,
        8..=12 => u128::from(u64::from_le_bytes(*text.first_chunk()?)) | last()?,
        _ => return None,
    };
    let word = |index: u32| ((bytes >> (32 * index)) as u32).to_le();
    Some(View {
        length: length as u32,
        prefix: word(0),
        buffer_idx: word(1),
        offset: word(2),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_take_arrows_own_form() {
        for length in 0..=12 {
            let text = &b"abcdefghijkl"[..length];
            assert_eq!(inline_view(text), Some(View::new_inline(text)));
        }
    }
}
