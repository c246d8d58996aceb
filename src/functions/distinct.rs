//! Does costly work once for each distinct argument, where a column has few: patterns and types.

use crate::Result;
use crate::columns::{Column, KeySet, first_rows};
use crate::plan::Input;

/// The rows of some columns, numbered by their values.
pub struct Distinct {
    /// For each row, its place in `firsts`.
    pub ids: Vec<u32>,
    /// The first row with each value.
    pub firsts: Vec<u32>,
}

impl Distinct {
    /// There must be at least one column.
    pub fn of(columns: &[Column]) -> Self {
        let ids = KeySet::default().insert(columns);
        let firsts = first_rows(&ids, 0);
        Self { ids, firsts }
    }
}

/// Runs a kernel on the distinct rows of its arguments, which may be broadcast. It must take no
/// lambda and no float, since 0 and -0 count as one value.
pub fn once_per_distinct(
    run: impl Fn(&Input<'_>) -> Result<Column> + Send + Sync + 'static,
) -> impl Fn(&Input<'_>) -> Result<Column> + Send + Sync + 'static {
    move |input| {
        let varying = input.args.iter().filter(|arg| arg.len() > 1);
        let varying: Vec<_> = varying.cloned().collect();
        if varying.is_empty() {
            return Ok(run(&Input { rows: 1, ..*input })?.expand(input.rows));
        }
        let Distinct { ids, firsts } = Distinct::of(&varying);
        let narrow = |arg: &Column| match arg.len() {
            1 => arg.clone(),
            _ => arg.take(&firsts),
        };
        let results = run(&Input {
            rows: firsts.len(),
            args: &input.args.iter().map(narrow).collect::<Vec<_>>(),
            lambdas: input.lambdas,
        })?;
        Ok(results.take(&ids))
    }
}
