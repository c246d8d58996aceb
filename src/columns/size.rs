//! How much memory a column takes.

use polars_arrow::array::{Array, ListArray, StructArray};
use polars_arrow::datatypes::PhysicalType;

use super::{Bytes, Column, Layout, downcast, with_native};

impl Column {
    /// About what the rows take when they share their memory with no others.
    pub fn used_bytes(&self) -> usize {
        let rows = self.len();
        match self.layout() {
            Layout::Bytes => 16 * rows + self.bytes().total_bytes_len(),
            Layout::List(_) => 8 * rows + self.lists().items().used_bytes(),
            Layout::Fields(_) => self.fields().iter().map(Self::used_bytes).sum(),
            layout => with_native!(layout, T => size_of::<T>() * rows, _ => rows.div_ceil(8)),
        }
    }

    /// Roughly what its rows would take as [`Value`](crate::types::Value)s.
    pub fn value_bytes(&self) -> usize {
        4 * self.used_bytes()
    }

    /// Roughly what it keeps alive. This does not look at the rows, and so costs nearly nothing.
    pub fn held_bytes(&self) -> usize {
        held_bytes(self.array())
    }
}

fn held_bytes(array: &dyn Array) -> usize {
    let inner = match array.dtype().to_physical_type() {
        PhysicalType::BinaryView => downcast::<Bytes>(array).total_buffer_len(),
        PhysicalType::LargeList => held_bytes(&**downcast::<ListArray<i64>>(array).values()),
        PhysicalType::Struct => {
            let fields = downcast::<StructArray>(array).values().iter();
            fields.map(|field| held_bytes(&**field)).sum()
        }
        _ => 0,
    };
    8 * array.len() + inner
}
