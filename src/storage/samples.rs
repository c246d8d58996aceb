//! The rows that a manifest keeps of each chunk, from which a sort picks its partitions.
//!
//! A sample is a YSON list with the start of each string, and `#` for each container.

use crate::columns::{Batch, Column, Layout};
use crate::formats::view::{Cell, Field};
use crate::formats::yson::{self, Modes, Style, Writer};
use crate::types::{Member, Type};

const LONGEST_STRING: usize = 48;
/// Every query reads the manifest, so a chunk with more than this keeps every other sample.
const CHUNK_BYTES: usize = 64 << 10;

/// Takes rows at even distances.
pub struct Sampler {
    usual_distance: usize,
    distance: usize,
    /// How many rows come before the next sample.
    skip: usize,
    samples: Vec<String>,
    bytes: usize,
}

impl Sampler {
    pub fn new(rate: f64) -> Self {
        let distance = rate.recip().round() as usize;
        Self {
            usual_distance: distance,
            distance,
            skip: distance - 1,
            samples: Vec::new(),
            bytes: 0,
        }
    }

    pub fn see(&mut self, batch: &Batch, columns: &[Member]) {
        while self.skip < batch.rows {
            let sample = spell(&batch.slice(self.skip, 1), columns);
            self.bytes += sample.len();
            self.samples.push(sample);
            if self.bytes > CHUNK_BYTES {
                self.samples = self.samples.drain(..).skip(1).step_by(2).collect();
                self.bytes = self.samples.iter().map(String::len).sum();
                self.distance = self.distance.saturating_mul(2);
            }
            self.skip = self.skip.saturating_add(self.distance);
        }
        self.skip -= batch.rows;
    }

    /// Ends a chunk.
    pub fn take(&mut self) -> Vec<String> {
        (self.distance, self.bytes) = (self.usual_distance, 0);
        self.skip = self.skip.min(self.distance - 1);
        std::mem::take(&mut self.samples)
    }
}

/// The samples of each column that has any, in that column's form. They only guide a sort, so
/// samples that cannot be read count as none.
pub fn read<'a>(
    samples: impl Iterator<Item = &'a String>,
    columns: &[Member],
) -> Vec<Option<Column>> {
    let types: Vec<_> = columns.iter().map(|c| sample_type(&c.ty)).collect();
    let rows = yson::read_values(&Type::tuple(types.clone()), samples.map(String::as_bytes));
    let column = |(at, ty)| Some(rows.as_ref().ok().filter(|_| ty != Type::Null)?.field(at));
    types.into_iter().enumerate().map(column).collect()
}

fn sample_type(ty: &Type) -> Type {
    match ty.required() {
        ty if !ty.is_data() || *ty == Type::Yson => Type::Null,
        ty if Layout::of(ty) == Layout::Bytes => Type::String.optional(),
        ty => ty.clone().optional(),
    }
}

fn spell(row: &Batch, columns: &[Member]) -> String {
    let mut text = Vec::new();
    let mut writer = Writer::new(&mut text, Style::Text);
    writer.begin_list();
    for (Field { view, .. }, column) in Field::of_batch(row, columns).iter().zip(columns) {
        writer.item();
        match view.plain(0) {
            _ if sample_type(&column.ty) == Type::Null => writer.entity(),
            Cell::Text(bytes) | Cell::Json(bytes) => {
                writer.string(&bytes[..bytes.len().min(LONGEST_STRING)]);
            }
            _ => Modes::default().write_value(view, 0, &mut writer),
        }
    }
    writer.end_list();
    String::from_utf8_lossy_owned(text)
}
