//! Declares the aggregate functions.
//!
//! An example without a FROM runs over `n` = 1, 2, 2, 5 and `s` = "a", "b", NULL, "b".

use super::numeric::Logic;
use super::{best, collect, numeric, over_distinct};
use crate::columns::Direction::{Ascending, Descending};
use crate::functions::{Function, aggregate, builtins};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Counts the values that are not NULL. `COUNT(*)` counts rows.
    "COUNT" = aggregate("value?", numeric::count);
    example "COUNT(*)" => "4";
    example "COUNT(s)" => "3";
    example "COUNT(DISTINCT s)" => "2";

    /// Counts the rows for which the condition is true.
    "COUNT_IF" = aggregate("condition", numeric::count_if);
    example "COUNT_IF(s == 'b')" => "2";

    /// Adds up numbers, decimals or intervals. Integers are widened to 64 bits.
    "SUM" = aggregate("value", numeric::sum);
    example "SUM(n)" => "10";

    /// Adds up the values on the rows for which the condition is true.
    "SUM_IF" = aggregate("value, condition", numeric::sum);
    example "SUM_IF(n, s == 'b')" => "7";

    /// The arithmetic mean: a Double for numbers, and of the same type for decimals and intervals.
    "AVG" = aggregate("value", numeric::average);
    example "AVG(n)" => "2.5";

    /// The mean of the values on the rows for which the condition is true.
    "AVG_IF" = aggregate("value, condition", numeric::average);
    example "AVG_IF(n, n > 1)" => "3";

    /// The lowest value.
    "MIN" = aggregate("value", |call, states| best::extreme(call, states, Ascending));
    example "MIN(n)" => "1";

    /// The highest value. NaN is above every number.
    "MAX" = aggregate("value", |call, states| best::extreme(call, states, Descending));
    example "MAX(s)" => "b";

    /// Any one value that is not NULL.
    "SOME" | "SOME_VALUE" = aggregate("value", collect::some);
    example "SOME(IF(n > 2, s))" => "b";

    /// Lists the values that are not NULL, at most `limit` of them unless that is 0.
    "AGGREGATE_LIST" | "AGG_LIST" | "AGGR_LIST" = aggregate("value, limit?", collect::list);
    example "AGGREGATE_LIST(s)" => "[\"a\", \"b\", \"b\"]";

    /// Lists the distinct values that are not NULL, at most `limit` of them unless that is 0.
    "AGGREGATE_LIST_DISTINCT" | "AGG_LIST_DISTINCT" | "AGGR_LIST_DISTINCT" =
        aggregate("value, limit?", |call, states| over_distinct(call, states, collect::list));
    example "AGGREGATE_LIST_DISTINCT(n)" => "[1, 2, 5]";

    /// The value on a row with the lowest key. With a limit, lists the values of such rows.
    "MIN_BY" =
        aggregate("value, key, limit?", |call, states| best::extreme_by(call, states, Ascending));
    example "MIN_BY(s, n)" => "a";

    /// The value on a row with the highest key. With a limit, lists the values of such rows.
    "MAX_BY" =
        aggregate("value, key, limit?", |call, states| best::extreme_by(call, states, Descending));
    example "MAX_BY(n, s, 10)" => "[2, 5]";

    /// Lists the highest values, from the highest down.
    "TOP" = aggregate("value, count", |call, states| best::top(call, states, Descending));
    example "TOP(n, 3)" => "[5, 2, 2]";

    /// Lists the lowest values, from the lowest up.
    "BOTTOM" = aggregate("value, count", |call, states| best::top(call, states, Ascending));
    example "BOTTOM(s, 2)" => "[\"a\", \"b\"]";

    /// Lists the values on the rows with the highest keys.
    "TOP_BY" = aggregate("value, key, count", |call, states| best::top_by(call, states, Descending));
    example "TOP_BY(n, -n, 2)" => "[1, 2]";

    /// Lists the values on the rows with the lowest keys.
    "BOTTOM_BY" =
        aggregate("value, key, count", |call, states| best::top_by(call, states, Ascending));
    example "BOTTOM_BY(s, n, 1)" => "[\"a\"]";

    /// Lists up to `count` values, each as likely to be drawn as any other.
    "RANDOM_SAMPLE" = aggregate("value, count", best::random_sample);
    example "ListLength(RANDOM_SAMPLE(n, 3))" => "3";

    /// One value, drawn at random.
    "RANDOM_VALUE" = aggregate("value", best::random_value);
    example "RANDOM_VALUE(s) IN ('a', 'b')" => "true";

    /// The AND of all values. NULL is not skipped, but stands for unknown.
    "BOOL_AND" | "EVERY" =
        aggregate("condition", |call, states| numeric::logical(call, states, Logic::And));
    example "BOOL_AND(s < 'z')" => "NULL";

    /// The OR of all values. NULL is not skipped, but stands for unknown.
    "BOOL_OR" = aggregate("condition", |call, states| numeric::logical(call, states, Logic::Or));
    example "BOOL_OR(s == 'a')" => "true";

    /// Whether an odd number of values are true; NULL if any is NULL.
    "BOOL_XOR" = aggregate("condition", |call, states| numeric::logical(call, states, Logic::Xor));
    example "BOOL_XOR(n == 2)" => "false";

    /// The bits that are set in every value.
    "BIT_AND" = aggregate("value", |call, states| numeric::bitwise(call, states, Logic::And));
    example "BIT_AND(CAST(n + 8 AS Uint8))" => "8";

    /// The bits that are set in any value.
    "BIT_OR" = aggregate("value", |call, states| numeric::bitwise(call, states, Logic::Or));
    example "BIT_OR(CAST(n AS Uint8))" => "7";

    /// The bits that are set in an odd number of values.
    "BIT_XOR" = aggregate("value", |call, states| numeric::bitwise(call, states, Logic::Xor));
    example "BIT_XOR(CAST(n AS Uint8))" => "4";
};
