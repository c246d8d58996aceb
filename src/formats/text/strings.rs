//! Builds a column of strings from the way a text spells them.

use crate::columns::{Bitmap, BitmapBuilder, Column, view_of};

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
        let offset = u32::try_from(long_texts.len()).expect("a chunk is far below 4 GiB");
        let view = view_of(text, 0, offset);
        if !view.is_inline() {
            long_texts.extend_from_slice(text);
        }
        views.push(view);
    }
    let validity = nulls.into_validity(views.len());
    let buffers = (!long_texts.is_empty()).then(|| long_texts.into());
    // SAFETY: each view holds its text itself, or was made for the place that it has in buffer 0.
    unsafe { Column::from_views(views, Vec::from_iter(buffers).into()) }.with_validity(validity)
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
