//! Random values. The arguments only say how often a new one is drawn.

use crate::Result;
use crate::columns::{BytesBuilder, Column};
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::{Expr, Fingerprint, Kernel};
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Draws a Double from 0 up to 1: for each row if an argument reads a column, and otherwise
    /// once a run. Calls with the same arguments give the same number.
    "Random" = scalar("dependency, more...", |call| draw(call, Type::Double, fractions));
    example "Random(1) < 1 AND Random(1) == Random(1)" => "true";

    /// Draws a Uint64, as often as Random draws a Double.
    "RandomNumber" = scalar("dependency, more...", |call| {
        draw(call, Type::Uint64, |rows, next| Column::from_vec((0..rows).map(|_| next()).collect()))
    });
    example "RandomNumber(1) == RandomNumber(2)" => "false";

    /// Draws a version 4 Uuid, as often as Random draws a Double.
    "RandomUuid" = scalar("dependency, more...", |call| draw(call, Type::Uuid, uuids));
    example "SUBSTRING(CAST(RandomUuid(1) AS String), 14, 1)" => "4";
};

/// Makes this many values from a source of random words.
type Generator = fn(usize, &mut dyn FnMut() -> u64) -> Column;

fn draw(call: &mut Call<'_>, ty: Type, generate: Generator) -> Result<Expr> {
    let args = call.values(0)?;
    if args.iter().all(Expr::is_closed) {
        let mut state = Fingerprint::of((call.cx.run().seed, &args));
        let value = generate(1, &mut || {
            state = Fingerprint::of(state);
            state.low_bits()
        });
        return Ok(Expr::constant(ty, value.value(0)));
    }
    let kernel = Kernel::new(call.name, args, ty)
        .broadcasting()
        .volatile()
        .detail(());
    Ok(kernel.run(move |input| {
        let mut words = rand::random_iter();
        generate(input.rows, &mut || words.next().unwrap_or_default())
    }))
}

fn fractions(rows: usize, next: &mut dyn FnMut() -> u64) -> Column {
    let steps = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let fraction = |_| (next() >> (u64::BITS - f64::MANTISSA_DIGITS)) as f64 / steps;
    Column::from_vec((0..rows).map(fraction).collect())
}

fn uuids(rows: usize, next: &mut dyn FnMut() -> u64) -> Column {
    let mut uuids = BytesBuilder::with_capacity(rows);
    for _ in 0..rows {
        let uuid = uuid::Builder::from_random_bytes(bytemuck::cast([next(), next()]));
        uuids.push_value_ignore_validity(uuid.into_uuid().to_bytes_le());
    }
    Column::from_bytes(uuids.freeze())
}
