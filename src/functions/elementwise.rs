//! Tight loops over columns of numbers, for kernels that pass NULL on by themselves.
//!
//! A slice of one value stands for every row. The loops also run on what lies under a NULL, so
//! the functions given to them must not panic on any value.

use polars_arrow::compute::utils::combine_validities_and;

use crate::columns::{Bitmap, Column, Native};
use crate::plan::{Expr, Input, Kernel, Lambdas, Op};
use crate::types::Type;
use crate::{Diagnostic, Result};

/// Starts a broadcasting kernel whose result is Optional if an argument is. Run it [`strict`].
pub fn strict_kernel<const N: usize>(name: &'static str, args: [Expr; N], ty: Type) -> Kernel {
    let optional = args.iter().any(|arg| arg.ty().is_nullable());
    let ty = if optional { ty.or_null() } else { ty };
    Kernel::new(name, args, ty).broadcasting().detail(())
}

/// Makes the result of `run` NULL wherever an argument is.
pub fn strict(
    run: impl Fn(&[Column]) -> Column + Send + Sync + 'static,
) -> impl Fn(&Input<'_>) -> Column + Send + Sync + 'static {
    move |input| pass_nulls(run(input.args).expand(input.rows), input.args)
}

/// Makes NULL the rows in which one of `args`, which may be broadcast, is NULL.
pub fn pass_nulls(result: Column, args: &[Column]) -> Column {
    args.iter()
        .fold(result, |result, arg| match arg.validity() {
            None => result,
            Some(valid) if valid.len() == result.len() => result.masked(Some(valid)),
            Some(_) => result.with_validity(Some(Bitmap::new_zeroed(result.len()))),
        })
}

/// The rows that are in both sets, where `None` is every row.
pub fn both(left: Option<&Bitmap>, right: Option<&Bitmap>) -> Option<Bitmap> {
    combine_validities_and(left, right)
}

/// Computes a kernel whose arguments are literals, so that its result is a literal too.
pub fn fold(expr: Expr) -> Result<Expr> {
    struct NoLambdas;
    impl Lambdas for NoLambdas {
        fn apply(&self, _: usize, _: &[Column], _: &[u32]) -> Result<Column> {
            Err(Diagnostic::bug("a kernel with a lambda was folded"))
        }
    }

    let column = |arg: &Expr| Some(Column::from_values(arg.ty(), [arg.as_constant()?]));
    let args: Option<Vec<_>> = expr.args().iter().map(column).collect();
    let (Op::Call(routine), Some(args)) = (expr.op(), args) else {
        return Ok(expr);
    };
    let result = (routine.run)(&Input {
        rows: 1,
        args: &args,
        lambdas: &NoLambdas,
    })?;
    if result.value_bytes() >= crate::config::memory::HUGE_BYTES {
        return Ok(expr);
    }
    Ok(Expr::constant(expr.ty().clone(), result.value(0)))
}

/// Applies a function to each number, keeping the NULLs.
#[inline]
pub fn map<T: Native, R: Native>(column: &Column, f: impl Fn(T) -> R) -> Column {
    let values = column.values().iter().map(|&value| f(value));
    Column::from_vec(values.collect()).with_validity(column.validity().cloned())
}

#[inline]
pub fn zip<A: Copy, B: Copy, R: Native>(left: &[A], right: &[B], f: impl Fn(A, B) -> R) -> Column {
    Column::from_vec(match (left, right) {
        (_, &[b]) => left.iter().map(|&a| f(a, b)).collect(),
        (&[a], _) => right.iter().map(|&b| f(a, b)).collect(),
        _ => left.iter().zip(right).map(|(&a, &b)| f(a, b)).collect(),
    })
}

/// Like [`zip`], with NULL where `f` gives nothing. Each of the two passes keeps half of `f`.
#[inline]
pub fn zip_checked<A: Copy, B: Copy, R: Native>(
    left: &[A],
    right: &[B],
    f: impl Fn(A, B) -> Option<R>,
) -> Column {
    let defined = zip_test(left, right, |a, b| f(a, b).is_some());
    zip(left, right, |a, b| f(a, b).unwrap_or_default()).with_validity(Some(defined))
}

#[inline]
pub fn test<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> Bitmap {
    let words = values
        .chunks(64)
        .map(|chunk| pack(chunk.iter().map(|&value| passes(value))));
    bitmap(words.collect(), values.len())
}

#[inline]
pub fn zip_test<A: Copy, B: Copy>(
    left: &[A],
    right: &[B],
    passes: impl Fn(A, B) -> bool,
) -> Bitmap {
    match (left, right) {
        (_, &[b]) => test(left, |a| passes(a, b)),
        (&[a], _) => test(right, |b| passes(a, b)),
        _ => {
            let word = |(a, b): (&[A], &[B])| pack(a.iter().zip(b).map(|(&a, &b)| passes(a, b)));
            bitmap(
                left.chunks(64).zip(right.chunks(64)).map(word).collect(),
                left.len(),
            )
        }
    }
}

/// Packs up to 64 flags. Storing them as bytes first lets the compiler vectorise their loop.
#[inline]
fn pack(flags: impl Iterator<Item = bool>) -> [u8; 8] {
    /// Multiplying by this moves the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut bytes = [[0; 8]; 8];
    for (byte, flag) in bytes.as_flattened_mut().iter_mut().zip(flags) {
        *byte = u8::from(flag);
    }
    bytes.map(|eight| (u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56) as u8)
}

fn bitmap(words: Vec<[u8; 8]>, rows: usize) -> Bitmap {
    Bitmap::from_u8_vec(words.into_flattened(), rows)
}

/// Runs `$body` with `$T` as the Rust integer of an integer type's [`Layout`](crate::columns::Layout).
macro_rules! with_integer {
    ($layout:expr, $T:ident => $body:expr) => {
        $crate::columns::with_native!(@each $layout, $T, $body,
            unreachable!("the column holds no integers"),
            I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
}
pub(crate) use with_integer;

/// Runs `$body` with `$T` as `f32` or `f64`.
macro_rules! with_float {
    ($layout:expr, $T:ident => $body:expr) => {
        $crate::columns::with_native!(@each $layout, $T, $body,
            unreachable!("the column holds no floats"), F32 f32, F64 f64)
    };
}
pub(crate) use with_float;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_bits_agree_with_the_test_at_every_length() {
        for rows in [0, 1, 7, 63, 64, 65, 200] {
            let values: Vec<u32> = (0..rows).collect();
            let expected: Bitmap = values.iter().map(|value| value % 3 == 1).collect();
            assert_eq!(test(&values, |value| value % 3 == 1), expected);
            assert_eq!(
                zip_test(&values, &values, |a, b| (a + b) % 3 == 2),
                expected
            );
        }
    }
}
