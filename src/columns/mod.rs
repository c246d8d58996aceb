//! Columns of values, held in Polars' Arrow arrays, and what every stage does with them.
//!
//! A [`Column`] does not know its YQL type; [`Layout`] says which form each type takes. Reading a
//! column in another form than it has is a bug, and panics.

mod ids;
mod key_set;
mod layout;
mod lists;
mod order;
mod order_words;
mod packed;
mod row_order;
mod rows;
mod size;
mod slots;
mod values;
mod views;

use polars_arrow::array::{Array, BooleanArray, PrimitiveArray, StructArray, new_null_array};
use polars_arrow::compute::utils::combine_validities_and;

pub use key_set::{KeySet, first_rows, key_hashes};
pub use layout::Layout;
pub(crate) use layout::with_native;
pub use lists::Lists;
pub use order::{Direction, sort_keys, sorted_dicts};
pub use order_words::{OrderWords, float_word};
pub use polars_arrow::array::BinaryViewArray as Bytes;
pub use polars_arrow::bitmap::{Bitmap, BitmapBuilder};
pub use polars_arrow::types::NativeType as Native;
pub use row_order::{RowOrder, by_group, changes, sorted_rows};
pub use rows::{NO_ROW, set_before, set_rows};
pub use views::{Substrings, inline_view, view_of};

use crate::types::Type;

/// Builds [`Bytes`]: `push_value`, `push_null`, then `freeze`.
pub type BytesBuilder = polars_arrow::array::MutableBinaryViewArray<[u8]>;

/// Values of one type. Cloning and slicing share the data.
#[derive(Clone, Debug)]
pub struct Column(Box<dyn Array>);

/// Rows as columns of equal length. There may be rows but no columns.
#[derive(Clone, Debug)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Column>,
}

impl Column {
    /// Wraps an array that is already in a form of [`Layout`].
    pub fn from_array(array: Box<dyn Array>) -> Self {
        Self(array)
    }

    pub fn from_vec<T: Native>(values: Vec<T>) -> Self {
        Self(PrimitiveArray::from_vec(values).boxed())
    }

    pub fn from_options<T: Native>(values: impl IntoIterator<Item = Option<T>>) -> Self {
        Self(PrimitiveArray::from_iter(values).boxed())
    }

    pub fn from_bits(bits: Bitmap) -> Self {
        Self(BooleanArray::from(bits).boxed())
    }

    pub fn from_bytes(bytes: Bytes) -> Self {
        Self(bytes.boxed())
    }

    /// A column of tuples or structs.
    pub fn from_fields(rows: usize, fields: Vec<Self>) -> Self {
        if fields.is_empty() {
            return Self::unit(rows);
        }
        let dtype = layout::arrow_struct(fields.iter().map(|field| field.0.dtype().clone()));
        let arrays = fields.into_iter().map(Self::into_array).collect();
        Self(StructArray::new(dtype, rows, arrays, None).boxed())
    }

    /// A column of Void.
    pub fn unit(rows: usize) -> Self {
        Self::from_bits(Bitmap::new_zeroed(rows))
    }

    /// NULLs in the form of `ty`. For a type that cannot be NULL they serve as placeholders.
    pub fn nulls(ty: &Type, rows: usize) -> Self {
        Self(new_null_array(Layout::of(ty).to_arrow(), rows))
    }

    pub fn empty(ty: &Type) -> Self {
        Self::nulls(ty, 0).with_validity(None)
    }

    pub fn array(&self) -> &dyn Array {
        &*self.0
    }

    pub fn into_array(self) -> Box<dyn Array> {
        self.0
    }

    pub fn layout(&self) -> Layout {
        Layout::of_arrow(self.0.dtype())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn values<T: Native>(&self) -> &[T] {
        downcast::<PrimitiveArray<T>>(self.array()).values()
    }

    pub fn bits(&self) -> &Bitmap {
        downcast::<BooleanArray>(self.array()).values()
    }

    /// The rows of a Bool column that are true, and so not NULL.
    pub fn true_rows(&self) -> Bitmap {
        match self.validity() {
            Some(valid) => self.bits() & valid,
            None => self.bits().clone(),
        }
    }

    pub fn bytes(&self) -> &Bytes {
        downcast(self.array())
    }

    pub fn field(&self, index: usize) -> Self {
        Self(downcast::<StructArray>(self.array()).values()[index].clone())
    }

    /// The fields of a tuple or struct column, which are none for an empty one.
    pub fn fields(&self) -> Vec<Self> {
        let record = self.0.as_any().downcast_ref::<StructArray>();
        let arrays = record.map_or(&[][..], StructArray::values);
        arrays.iter().cloned().map(Self).collect()
    }

    /// The rows that are not NULL, or `None` where no row is NULL.
    pub fn validity(&self) -> Option<&Bitmap> {
        self.0.validity().filter(|valid| valid.unset_bits() > 0)
    }

    /// The rows that are not NULL.
    pub fn valid_rows(&self) -> Bitmap {
        let all = || Bitmap::new_with_value(true, self.len());
        self.validity().cloned().unwrap_or_else(all)
    }

    pub fn is_valid(&self, row: usize) -> bool {
        self.0.is_valid(row)
    }

    /// Replaces the record of which rows are NULL.
    pub fn with_validity(&self, validity: Option<Bitmap>) -> Self {
        Self(self.0.with_validity(validity))
    }

    /// Also makes NULL the rows that are unset in `keep`.
    pub fn masked(&self, keep: Option<&Bitmap>) -> Self {
        self.with_validity(combine_validities_and(self.validity(), keep))
    }

    /// Turns a column of `item` into a column of `item?` without NULLs.
    pub fn just(self, item: &Type) -> Self {
        if item.is_nullable() {
            Self::from_fields(self.len(), vec![self])
        } else {
            self
        }
    }

    /// Turns a column of `item?` into a column of `item`. Rows that were NULL are arbitrary.
    pub fn unwrapped(self, item: &Type) -> Self {
        if item.is_nullable() {
            self.field(0)
        } else {
            self
        }
    }
}

impl Batch {
    pub fn empty<'a>(types: impl IntoIterator<Item = &'a Type>) -> Self {
        let columns = types.into_iter().map(Column::empty).collect();
        Self { rows: 0, columns }
    }
}

/// Views an array as the concrete kind that its type's [`Layout`] promises.
pub fn downcast<A: Array>(array: &dyn Array) -> &A {
    let concrete = array.as_any().downcast_ref();
    concrete.unwrap_or_else(|| unreachable!("a column has the wrong form {:?}", array.dtype()))
}
