//! Functions that choose among their arguments.

use crate::columns::{Bitmap, Column, Direction, sort_keys};
use crate::functions::elementwise::pass_nulls;
use crate::functions::operators::{self, canonical, compare, compare_data};
use crate::functions::{Call, Function, builtins, expected, scalar, unify};
use crate::plan::{Comparison, Expr};
use crate::types::Type;
use crate::{Diagnostic, Result};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Gives the first argument that is not NULL, as `??` does. Later ones are not computed.
    "COALESCE" | "NVL" = scalar("value, fallbacks...", |call| operators::coalesce(&call.values(0)?));
    example "COALESCE(NULL, 1 / 0, 7)" => "7";

    /// Gives `then` where the condition is true, and elsewhere `otherwise` or NULL. Only the
    /// chosen one is computed.
    "IF" | "IF_STRICT" = scalar("condition, then, otherwise?", |call| {
        let branch = (call.value(0)?, call.value(1)?);
        operators::case(vec![branch], call.optional_value(2)?.unwrap_or_else(Expr::null))
    });
    example "IF(2 > 1, 'more', 'less')" => "more";
    example "IF(2 < 1, 'more')" => "NULL";

    /// Gives NULL where the two are equal, and elsewhere the first.
    "NULLIF" = scalar("value, unwanted", |call| {
        let (value, unwanted) = (call.value(0)?, call.value(1)?);
        operators::case(vec![(compare(Comparison::Equal, &value, &unwanted)?, Expr::null())], value)
    });
    example "NULLIF(0, 0)" => "NULL";
    example "NULLIF(5, 0)" => "5";

    /// Replaces NaN in a Float, Double or Decimal.
    "NANVL" = scalar("number, replacement", replace_nan);
    example "NANVL(0.0 / 0.0, 1.5)" => "1.5";

    /// Gives the greatest argument, or NULL if one is NULL. NaN loses to every number.
    "MAX_OF" | "GREATEST" = scalar("value, more...", |call| extreme(call, Comparison::Greater));
    example "MAX_OF(3, 8.5, 4)" => "8.5";

    /// Gives the least argument, or NULL if one is NULL. NaN loses to every number.
    "MIN_OF" | "LEAST" = scalar("value, more...", |call| extreme(call, Comparison::Less));
    example "MIN_OF('pear', 'fig', 'plum')" => "fig";

    /// Gives the absolute value of a number, Decimal or interval.
    "Abs" = scalar("number", |call| match call.value(0)? {
        null if *null.ty() == Type::Null => Ok(null),
        number => operators::absolute(&number).ok_or_else(|| expected("a number", number.ty())),
    });
    example "Abs(-4.5)" => "4.5";
};

fn replace_nan(call: &mut Call<'_>) -> Result<Expr> {
    let (number, replacement) = (call.value(0)?, call.value(1)?);
    if !matches!(
        number.ty().required(),
        Type::Float | Type::Double | Type::Decimal { .. } | Type::Null
    ) {
        return Err(expected("a Float, Double or Decimal", number.ty()));
    }
    let is_nan = compare(Comparison::NotEqual, &number, &number)?;
    operators::case(vec![(is_nan, replacement)], number)
}

fn extreme(call: &mut Call<'_>, wins: Comparison) -> Result<Expr> {
    let values = call.values(0)?;
    if values.iter().any(|value| *value.ty() == Type::Null) {
        return Ok(Expr::null());
    }
    let values = unify(&values)?;
    let ty = values[0].ty().clone();
    compare(wins, &values[0], &values[0])
        .map_err(|_| Diagnostic::invalid(format!("{ty} has no order")))?;
    Ok(call.kernel(values, ty.clone()).run(move |input| {
        let better = |best: Column, next: &Column| {
            Column::choose(&beats(wins, next, &best, ty.required()), next, &best)
        };
        pass_nulls(
            input.args[1..].iter().fold(input.args[0].clone(), better),
            input.args,
        )
    }))
}

fn beats(wins: Comparison, next: &Column, best: &Column, ty: &Type) -> Bitmap {
    if ty.is_data() {
        let best_is_nan = compare_data(Comparison::NotEqual, (best, ty), (best, ty));
        return &compare_data(wins, (next, ty), (best, ty)) | &best_is_nan;
    }
    let direction = if wins == Comparison::Less {
        Direction::Ascending
    } else {
        Direction::Descending
    };
    let [next, best] =
        [next, best].map(|side| sort_keys(side.len(), &[(&canonical(side, ty), direction)]));
    next.iter()
        .zip(best.iter())
        .map(|(next, best)| next < best)
        .collect()
}
