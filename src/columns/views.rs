//! Builds columns of strings that point into bytes which are already in memory.

use std::ops::Range;

use polars_arrow::array::View;
use polars_arrow::datatypes::ArrowDataType;
use polars_buffer::Buffer;

use super::{Bytes, Column};

/// Takes one part of each of some strings, without copying the long ones.
pub struct Substrings<'a> {
    texts: &'a Bytes,
    views: Vec<View>,
}

impl<'a> Substrings<'a> {
    pub fn of(texts: &'a Bytes) -> Self {
        let views = Vec::with_capacity(texts.len());
        Self { texts, views }
    }

    /// Adds a part of the text in `row`.
    #[inline]
    pub fn push(&mut self, row: usize, part: Range<usize>) {
        let whole = self.texts.views()[row];
        let offset = whole.offset.wrapping_add(part.start as u32);
        let text = &self.texts.value(row)[part];
        self.views.push(view_of(text, whole.buffer_idx, offset));
    }

    pub fn finish(self) -> Column {
        // SAFETY: a long part lies within a long text, whose own view says where that is.
        unsafe { Column::from_views(self.views, self.texts.data_buffers().clone()) }
    }
}

impl Column {
    /// # Safety
    /// Each view must come from [`view_of`], for the very bytes at that place in `buffers`.
    pub unsafe fn from_views(views: Vec<View>, buffers: Buffer<Buffer<u8>>) -> Self {
        let dtype = ArrowDataType::BinaryView;
        // SAFETY: the caller vouches for the views.
        Self::from_bytes(unsafe {
            Bytes::new_unchecked_unknown_md(dtype, views.into(), buffers, None, None)
        })
    }
}

/// The view of a text that lies at `offset` in a buffer. A short text needs neither.
#[inline(always)]
pub fn view_of(text: &[u8], buffer: u32, offset: u32) -> View {
    inline_view(text).unwrap_or_else(|| View {
        length: text.len() as u32,
        prefix: text.first_chunk().copied().map_or(0, u32::from_le_bytes),
        buffer_idx: buffer,
        offset,
    })
}

/// The view of a text that fits in it. Two overlapping loads take a third of the time of a copy.
#[inline(always)]
pub fn inline_view(bytes: &[u8]) -> Option<View> {
    #[inline(always)]
    fn ends<const N: usize>(bytes: &[u8], word: impl Fn([u8; N]) -> u128) -> Option<u128> {
        Some(word(*bytes.first_chunk()?) | word(*bytes.last_chunk()?) << (8 * (bytes.len() - N)))
    }
    let text = match bytes.len() {
        13.. => return None,
        8.. => ends(bytes, |part| u64::from_le_bytes(part).into())?,
        4.. => ends(bytes, |part| u32::from_le_bytes(part).into())?,
        2.. => ends(bytes, |part| u16::from_le_bytes(part).into())?,
        1 => bytes[0].into(),
        0 => 0,
    };
    Some(bytemuck::cast(text << 32 | bytes.len() as u128))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn parts_equal_their_copies(rows in prop::collection::vec(("[a-z]{0,30}", 0..9usize, 0..9usize), 0..9)) {
            let texts = Bytes::from_slice_values(Vec::from_iter(rows.iter().map(|row| row.0.as_bytes())));
            let (mut parts, mut copies) = (Substrings::of(&texts), Vec::new());
            for (row, (text, before, after)) in rows.iter().enumerate() {
                let end = text.len().saturating_sub(*after);
                parts.push(row, end.min(*before)..end);
                copies.push(&text.as_bytes()[end.min(*before)..end]);
            }
            prop_assert_eq!(parts.finish().bytes().clone(), Bytes::from_slice_values(copies));
        }
    }
}
