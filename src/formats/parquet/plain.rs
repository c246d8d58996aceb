//! Reads plainly encoded strings where they lie in their pages. Polars' decoder copies each.

use polars_buffer::Buffer;
use polars_parquet::parquet::encoding::Encoding;
use polars_parquet::parquet::page::{DataPage, split_buffer};
use polars_parquet::parquet::read::BasicDecompressor;

use crate::columns::{Column, view_of};

/// All values of a flat column chunk without a dictionary. Gives nothing for one that has a NULL,
/// another encoding or a fault, which are left to the general decoder.
pub fn strings(mut pages: BasicDecompressor) -> Option<Column> {
    let (mut views, mut buffers) = (Vec::new(), Vec::new());
    while let Some(page) = pages.next() {
        let page = page.ok().filter(|page| is_plain(page.page().header()))?;
        let mut page = page.decompress(&mut pages).ok()?;
        let (count, mut start) = (page.num_values(), values_start(&page)?);
        let bytes = std::mem::take(page.buffer_mut());
        views.reserve(count.min(bytes.len()));
        // A NULL takes no room among the values, so a page with one ends too soon.
        for _ in 0..count {
            let (length, rest) = bytes[start..].split_first_chunk()?;
            let text = rest.get(..u32::from_le_bytes(*length) as usize)?;
            views.push(view_of(text, buffers.len() as u32, start as u32 + 4));
            start += 4 + text.len();
        }
        buffers.push(Buffer::from(bytes));
    }
    // SAFETY: each view was made from the bytes that it points to, and a page is under 2 GiB.
    Some(unsafe { Column::from_views(views, buffers.into()) })
}

fn is_plain(header: &polars_parquet::parquet::page::DataPageHeader) -> bool {
    header.encoding().try_into().ok() == Some(Encoding::Plain)
}

/// Where the values begin, after the levels.
fn values_start(page: &DataPage) -> Option<usize> {
    Some(page.buffer().len() - split_buffer(page).ok()?.values.len())
}
