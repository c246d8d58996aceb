//! Functions that make a list from other things, and a tuple from a list.

use num_traits::AsPrimitive;

use super::{List, check_size};
use crate::columns::{Column, Layout, with_native};
use crate::functions::{Call, Function, builtins, convert, expected, operators, scalar, unify};
use crate::plan::{Expr, Input};
use crate::types::calendar::{Kind, Temporal};
use crate::types::{Type, Value, decimal};
use crate::{Result, bail};

pub const FUNCTIONS: &[Function] = builtins! {
    /// The list `[]`, whose items have no type.
    "EmptyList" = scalar("", |_| Ok(super::empty_list()));
    example "FormatType(TypeOf(EmptyList()))" => "EmptyList";

    /// An empty list with items of the given type.
    "ListCreate" = scalar("type", list_create);
    example "FormatType(TypeOf(ListCreate(Int32?)))" => "List<Int32?>";

    /// The numbers or dates from `start` up to but without `end`. The step is 1 unless given,
    /// which for a Date is a day, for a Datetime a second and for a Timestamp a microsecond.
    "ListFromRange" = scalar("start, end, step?", list_from_range);
    example "ListFromRange(1, 4)" => "[1, 2, 3]";
    example "ListFromRange(1, 0, -0.25)" => "[1, 0.75, 0.5, 0.25]";
    example "ListFromRange(Date('2024-02-01'), Date('2024-02-10'), Interval('P1W'))"
        => "[2024-02-01, 2024-02-08]";

    /// A list of `count` copies of a value.
    "ListReplicate" = scalar("value, count", list_replicate);
    example "ListReplicate('a', 2)" => r#"["a", "a"]"#;

    /// The elements of a tuple as a list of their common type.
    "ListFromTuple" = scalar("tuple", list_from_tuple);
    example "ListFromTuple((1, 2.5))" => "[1, 2.5]";

    /// The items of a list as a tuple. The query fails if there are not `length` of them.
    "ListToTuple" = scalar("list, length", list_to_tuple);
    example "ListToTuple([1, 2], 2)" => "(1, 2)";
};

/// The most elements that ListToTuple gives, since each is a part of the result's type.
const MAX_TUPLE_LENGTH: i128 = 1 << 16;

fn list_create(call: &mut Call<'_>) -> Result<Expr> {
    let ty = Type::list(call.type_or_text(0)?);
    Ok(Expr::constant(ty, Value::List(Vec::new())))
}

fn list_from_range(call: &mut Call<'_>) -> Result<Expr> {
    let values = call.values(0)?;
    if values.iter().any(|value| *value.ty() == Type::Null) {
        let known = values.iter().find(|value| *value.ty() != Type::Null);
        let ty = known.map(|known| Type::list(known.ty().required().clone()).optional());
        return Ok(Expr::constant(ty.unwrap_or(Type::Null), Value::Null));
    }
    Expr::lift(&values, |values| {
        let has_float = values.iter().any(|value| value.ty().is_float());
        let mut args = unify(if has_float { values } else { &values[..2] })?;
        let item = args[0].ty().clone();
        let (step, counting) = step_of(&item, args.get(2).or(values.get(2)))?;
        args.truncate(2);
        args.push(step);
        let kernel = call.kernel(args, Type::list(item));
        Ok(kernel.try_run(move |input| match counting {
            Counting::Floats => float_ranges(input),
            _ => integer_ranges(input, counting),
        }))
    })
}

#[derive(Clone, Copy)]
enum Counting {
    Floats,
    Integers,
    Decimals,
    Times(Temporal),
}

/// Checks the step for a range of `item`s, or supplies the default one.
fn step_of(item: &Type, step: Option<&Expr>) -> Result<(Expr, Counting)> {
    let (default, counting) = match (item, Temporal::of(item)) {
        (_, Some(time)) => {
            let unit = Expr::integer(Type::Interval64, time.unit.micros());
            (unit, Counting::Times(time))
        }
        (Type::Decimal { scale, .. }, _) => {
            let one = Expr::integer(item.clone(), decimal::power_of_ten(*scale));
            (one, Counting::Decimals)
        }
        _ if item.is_float() => {
            let one = Expr::constant(item.clone(), Value::Float(1.0));
            (one, Counting::Floats)
        }
        _ if item.is_integer() => (Expr::integer(Type::Int64, 1), Counting::Integers),
        _ => return Err(expected("numbers or dates", item)),
    };
    let step = match step {
        None => default,
        Some(step) if item.is_integer() && step.ty().is_integer() => step.clone(),
        Some(step) => convert(step, default.ty()).map_err(|error| error.context("the step"))?,
    };
    Ok((step, counting))
}

fn widened<Wide: Copy + 'static>(column: &Column) -> Vec<Wide>
where
    i128: AsPrimitive<Wide>,
    f64: AsPrimitive<Wide>,
{
    match column.layout() {
        Layout::F32 | Layout::F64 => with_native!(column.layout(), T => {
            let each = column.values::<T>().iter();
            each.map(|value| AsPrimitive::<f64>::as_(*value).as_()).collect()
        }, _ => Vec::new()),
        layout => with_native!(layout, T => {
            let each = column.values::<T>().iter();
            each.map(|value| AsPrimitive::<i128>::as_(*value).as_()).collect()
        }, _ => Vec::new()),
    }
}

fn integer_ranges(input: &Input<'_>, counting: Counting) -> Result<Column> {
    let [starts, mut ends, mut steps] = [0, 1, 2].map(|arg| widened::<i128>(&input.args[arg]));
    for ((&start, end), step) in starts.iter().zip(&mut ends).zip(&mut steps) {
        match counting {
            Counting::Decimals if ![start, *end, *step].into_iter().all(decimal::is_finite) => {
                *step = 0;
            }
            Counting::Times(time) => {
                *step /= i128::from(time.unit.micros());
                if time.kind == Kind::Zoned {
                    // The zone is in the low bits, and every item is in that of the start.
                    *step <<= 16;
                    *end = (*end & !0xffff) | (start & 0xffff);
                }
            }
            _ => {}
        }
    }
    let length = |((start, end), step): ((&i128, &i128), &i128)| {
        let distance = ((end - start) * step.signum()).max(0).unsigned_abs();
        let length = distance.div_ceil(step.unsigned_abs().max(1));
        u64::try_from(length).unwrap_or(u64::MAX)
    };
    let lengths: Vec<_> = starts.iter().zip(&ends).zip(&steps).map(length).collect();
    ranges(input, &lengths, |row, index| {
        starts[row] + i128::from(index) * steps[row]
    })
}

fn float_ranges(input: &Input<'_>) -> Result<Column> {
    let [starts, ends, steps] = [0, 1, 2].map(|arg| widened::<f64>(&input.args[arg]));
    let is_single = input.args[0].layout() == Layout::F32;
    let item = |row: usize, index: u64| match starts[row] + index as f64 * steps[row] {
        item if is_single => f64::from(item as f32),
        item => item,
    };
    let length = |row: usize| {
        let (start, end, step) = (starts[row], ends[row], steps[row]);
        if step == 0.0 || ![start, end, step].into_iter().all(f64::is_finite) {
            return 0;
        }
        let length = ((end - start) / step).ceil() as u64;
        // Rounding can put the last item on the end itself.
        let overshoots = length > 0 && (end - item(row, length - 1)) * step.signum() <= 0.0;
        length - u64::from(overshoots)
    };
    let lengths: Vec<_> = (0..input.rows).map(length).collect();
    ranges(input, &lengths, item)
}

/// Lists of these lengths, in the form of the first argument.
fn ranges<Wide>(
    input: &Input<'_>,
    lengths: &[u64],
    item: impl Fn(usize, u64) -> Wide,
) -> Result<Column>
where
    Wide: AsPrimitive<i8> + AsPrimitive<i16> + AsPrimitive<i32> + AsPrimitive<i64>,
    Wide: AsPrimitive<u8> + AsPrimitive<u16> + AsPrimitive<u32> + AsPrimitive<u64>,
    Wide: AsPrimitive<i128> + AsPrimitive<f32> + AsPrimitive<f64>,
{
    let total = check_size(lengths.iter().copied())?;
    let items = with_native!(input.args[0].layout(), T => {
        let mut items = Vec::<T>::with_capacity(total);
        for (row, &length) in lengths.iter().enumerate() {
            items.extend((0..length).map(|index| AsPrimitive::<T>::as_(item(row, index))));
        }
        Column::from_vec(items)
    }, _ => Column::unit(total));
    let lengths = lengths.iter().map(|&length| length as usize);
    Ok(Column::from_lists(lengths, items))
}

fn list_replicate(call: &mut Call<'_>) -> Result<Expr> {
    let (value, count) = (call.value(0)?, call.value(1)?);
    Expr::lift(&[count], |count| {
        let ty = Type::list(value.ty().clone());
        let args = [value, convert(&count[0], &Type::Uint64)?];
        Ok(call.kernel(args, ty).try_run(|input| {
            let counts = input.args[1].values::<u64>();
            let sizes = counts.iter().zip(input.args[0].weights());
            check_size(sizes.map(|(count, weight)| count.saturating_mul(weight)))?;
            Ok(super::gather(input.rows, &input.args[0], |row, picked| {
                picked.resize(picked.len() + counts[row] as usize, row as u32);
            }))
        }))
    })
}

fn list_from_tuple(call: &mut Call<'_>) -> Result<Expr> {
    Expr::lift(&[call.value(0)?], |tuple| match tuple[0].ty() {
        Type::Tuple(items) => {
            let items: Vec<_> = (0..items.len()).map(|i| tuple[0].field(i)).collect();
            operators::list(&items)
        }
        other => Err(expected("a tuple", other)),
    })
}

fn list_to_tuple(call: &mut Call<'_>) -> Result<Expr> {
    let length = call.integer(1)?;
    if !(0..=MAX_TUPLE_LENGTH).contains(&length) {
        bail!("the length must be from 0 to {MAX_TUPLE_LENGTH}, but is {length}");
    }
    let length = length as usize;
    Expr::lift(&[call.value(0)?], |list| {
        let item = List::of(&list[0])?.map_or(Type::Void, |list| list.item);
        let ty = Type::tuple(vec![item; length]);
        Ok(call.kernel(list.to_vec(), ty).try_run(move |input| {
            let lists = input.args[0].lists();
            if let Some(other) = lists.ranges().find(|range| range.len() != length) {
                bail!("expected a list of length {length}, found {}", other.len());
            }
            let field = |index| {
                let items = (0..input.rows).map(|row| (row * length + index) as u32);
                lists.items().take(&items.collect::<Vec<_>>())
            };
            let fields = (0..length).map(field).collect();
            Ok(Column::from_fields(input.rows, fields))
        }))
    })
}
