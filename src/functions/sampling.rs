//! The conditions that SAMPLE and TABLESAMPLE filter by.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::columns::Column;
use crate::plan::{Expr, Kernel};
use crate::types::Type;

fn is_chosen(word: u64, fraction: f64) -> bool {
    ((word >> 11) as f64) < fraction * (1_u64 << 53) as f64
}

/// True for about this fraction of the rows. `column` is any column of theirs.
pub fn at_random(column: &Expr, fraction: f64) -> Expr {
    let kernel = Kernel::new("Sample", [column.clone()], Type::Bool).volatile();
    kernel.run(move |input| {
        let words = rand::random_iter().take(input.rows);
        Column::from_bits(words.map(|word| is_chosen(word, fraction)).collect())
    })
}

/// The same, but decided by the seed, the path of the row's table and the row's number there.
pub fn by_seed(path: &Expr, number: &Expr, fraction: f64, seed: u64) -> Expr {
    let kernel = Kernel::new("Sample", [path.clone(), number.clone()], Type::Bool);
    kernel.detail((fraction.to_bits(), seed)).run(move |input| {
        let rows = input.args[0]
            .bytes()
            .values_iter()
            .zip(input.args[1].values::<u64>());
        Column::from_bits(
            rows.map(|(path, &number)| is_sampled(path, number, fraction, seed))
                .collect(),
        )
    })
}

/// Rows are numbered from one. The path is empty where only one table is read, so that a copy of
/// it gives the same sample.
pub fn is_sampled(path: &[u8], number: u64, fraction: f64, seed: u64) -> bool {
    is_chosen(
        xxh3_64_with_seed(&number.to_le_bytes(), xxh3_64_with_seed(path, seed)),
        fraction,
    )
}
