//! Converts between columns and [`Value`]s, for constants.

use num_traits::AsPrimitive;

use super::{Bitmap, Bytes, Column, Layout, with_native};
use crate::types::{Type, Value};

impl Column {
    pub fn from_values<'a>(ty: &Type, values: impl IntoIterator<Item = &'a Value>) -> Self {
        build(&Layout::of(ty), &values.into_iter().collect::<Vec<_>>())
    }

    pub fn value(&self, row: usize) -> Value {
        self.slice(row, 1).to_values().remove(0)
    }

    pub fn to_values(&self) -> Vec<Value> {
        let mut values: Vec<Value> = match self.layout() {
            Layout::Bits => self.bits().iter().map(Value::Bool).collect(),
            Layout::F32 => self.numbers::<f32>(|value| Value::Float(value.into())),
            Layout::F64 => self.numbers::<f64>(Value::Float),
            Layout::Bytes => {
                let texts = self.bytes().iter().map(Option::unwrap_or_default);
                texts.map(|text| Value::Bytes(text.to_vec())).collect()
            }
            Layout::List(_) => {
                let lists = self.lists();
                let mut items = lists.items().to_values().into_iter();
                let lengths = lists.ranges().map(|range| range.len());
                let list = |length| Value::List(items.by_ref().take(length).collect());
                lengths.map(list).collect()
            }
            Layout::Fields(_) => {
                let fields = self.fields();
                let fields = fields.iter().map(|field| field.to_values().into_iter());
                let mut fields: Vec<_> = fields.collect();
                let record =
                    |_| Value::Fields(fields.iter_mut().flat_map(Iterator::next).collect());
                (0..self.len()).map(record).collect()
            }
            integer => with_native!(integer,
                T => self.numbers::<T>(|value| Value::Int(value.as_())),
                _ => Vec::new()),
        };
        if let Some(valid) = self.validity() {
            (!valid)
                .true_idx_iter()
                .for_each(|row| values[row] = Value::Null);
        }
        values
    }

    fn numbers<T: super::Native>(&self, wrap: fn(T) -> Value) -> Vec<Value> {
        self.values().iter().copied().map(wrap).collect()
    }
}

fn build(layout: &Layout, values: &[&Value]) -> Column {
    let each = || values.iter().copied();
    let column = match layout {
        Layout::Bits => Column::from_bits(each().map(|v| *v == Value::Bool(true)).collect()),
        Layout::Bytes => {
            let texts: Vec<_> = each().map(|v| v.as_bytes().unwrap_or_default()).collect();
            Column::from_bytes(Bytes::from_slice_values(texts))
        }
        Layout::List(item) => {
            let items: Vec<_> = each().flat_map(Value::items).collect();
            Column::from_lists(each().map(|v| v.items().len()), build(item, &items))
        }
        Layout::Fields(fields) => {
            let field = |(index, layout)| {
                let parts = each().map(|v| v.items().get(index).unwrap_or(&Value::Null));
                build(layout, &parts.collect::<Vec<_>>())
            };
            Column::from_fields(values.len(), fields.iter().enumerate().map(field).collect())
        }
        number => with_native!(number, T => {
            let number = |value: &Value| match value {
                Value::Float(float) => float.as_(),
                other => other.as_int().unwrap_or_default().as_(),
            };
            Column::from_vec::<T>(each().map(number).collect())
        }, _ => Column::unit(values.len())),
    };
    column.with_validity(Bitmap::opt_from_iter(each().map(|v| *v != Value::Null)))
}
