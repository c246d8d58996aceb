//! Declares the aggregate functions.
//!
//! An example without a FROM runs over `n` = 1, 2, 2, 5 and `s` = "a", "b", NULL, "b".

use super::moments::Data::{Population, Sample};
use super::numeric::Logic;
use super::{
    best, collect, factory, frequent, histogram, moments, numeric, over_distinct, percentile,
    sketch, udaf,
};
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

    /// Lists the `count` most frequent values (1 unless given) with their frequencies. Where there
    /// are very many distinct values, only `buffer` of them are tracked and the result is approximate.
    "TOPFREQ" | "MODE" = aggregate("value, count?, buffer?", frequent::most_frequent);
    example "MODE(s)" => "[<|Frequency: 2, Value: \"b\"|>]";

    /// Estimates the number of distinct values with HyperLogLog. The precision is from 4 to 18.
    "CountDistinctEstimate" | "HyperLogLog" | "HLL" =
        aggregate("value, precision?", sketch::estimate_distinct);
    example "HLL(n)" => "3";

    /// The variance of a sample.
    "VARIANCE" | "VARIANCE_SAMPLE" | "SAMPLE_VARIANCE" | "VAR_SAMP" | "VAR_S" =
        aggregate("value", |call, states| moments::variance(call, states, Sample));
    example "VARIANCE(3 * n)" => "27";

    /// The variance of a whole population.
    "VARIANCE_POPULATION" | "POPULATION_VARIANCE" | "VARPOP" | "VAR_P" =
        aggregate("value", |call, states| moments::variance(call, states, Population));
    example "VARPOP(3 * n)" => "20.25";

    /// The standard deviation of a sample.
    "STDDEV" | "STDDEV_SAMPLE" | "SAMPLE_STDDEV" | "STDDEVSAMP" | "STDDEV_S" =
        aggregate("value", |call, states| moments::deviation(call, states, Sample));
    example "STDDEV(n)" => "1.7320508075688772";

    /// The standard deviation of a whole population.
    "STDDEV_POPULATION" | "POPULATION_STDDEV" | "STDDEV_POP" | "STDDEV_P" =
        aggregate("value", |call, states| moments::deviation(call, states, Population));
    example "STDDEV_POPULATION(3 * n)" => "4.5";

    /// The covariance of a sample. NULL counts as zero.
    "COVARIANCE" | "COVAR" | "COVARIANCE_SAMPLE" | "COVAR_SAMP" | "COVAR_S" =
        aggregate("value, other", |call, states| moments::covariance(call, states, Sample));
    example "COVARIANCE(n, 2 * n)" => "6";

    /// The covariance of a whole population. NULL counts as zero.
    "COVARIANCE_POPULATION" | "COVAR_POP" | "COVAR_P" =
        aggregate("value, other", |call, states| moments::covariance(call, states, Population));
    example "COVARIANCE_POPULATION(n, 2 * n)" => "4.5";

    /// Pearson's correlation. NULL counts as zero.
    "CORRELATION" | "CORR" = aggregate("value, other", moments::correlation);
    example "CORRELATION(n, -n)" => "-1";

    /// Estimates with a t-digest the value below which a share of the values lie (0.5 unless
    /// given). A tuple, struct or list of shares gives one of values.
    "PERCENTILE" | "MEDIAN" = aggregate("value, share?", percentile::percentile);
    example "MEDIAN(n)" => "2";
    example "PERCENTILE(n, [0.25, 0.75])" => "[1.5, 3.5]";

    /// An approximate histogram of at most `bins` bins (100 unless given). The name says how
    /// neighbouring bins are joined; a second argument that is a constant integer is `bins`.
    "HISTOGRAM" | "AdaptiveWardHistogram" | "AdaptiveDistanceHistogram" | "AdaptiveWeightHistogram"
    | "BlockWardHistogram" | "BlockWeightHistogram" =
        aggregate("value, weight?, bins?", histogram::adaptive);
    example "HISTOGRAM(n, 2).Bins[1]" => "<|Frequency: 1, Position: 5|>";

    /// Like HISTOGRAM, with each frequency the percentage of the weight up to and in that bin.
    "HistogramCDF" | "AdaptiveWardHistogramCDF" | "AdaptiveDistanceHistogramCDF"
    | "AdaptiveWeightHistogramCDF" | "BlockWardHistogramCDF" | "BlockWeightHistogramCDF" =
        aggregate("value, weight?, bins?", histogram::adaptive);
    example "HistogramCDF(n).Bins[1].Frequency" => "75";

    /// An exact histogram whose bins are multiples of `step` (10 unless given). Values beyond
    /// `min` and `max` count as those. With CDF, frequencies are running percentages.
    "LinearHistogram" | "LinearHistogramCDF" = aggregate("value, step?, min?, max?", histogram::fixed);
    example "LinearHistogram(n, 5).Bins[0]" => "<|Frequency: 3, Position: 0|>";

    /// Like LinearHistogram, with bins that are powers of `base` (10 unless given).
    "LogarithmicHistogram" | "LogHistogram" | "LogarithmicHistogramCDF" | "LogHistogramCDF" =
        aggregate("value, base?, min?, max?", histogram::fixed);
    example "LogHistogram(n, 2).Max" => "4";

    /// An aggregate of your own. `create(item)` starts a state, `add(state, item)` and
    /// `merge(state, state)` extend it, and `result(state)` reads it; `default` is for no values.
    "UDAF" = aggregate(
        "value, create, add, merge, result?, serialize?, deserialize?, default?", udaf::udaf);
    example "UDAF(n, ($x) -> ($x), ($p, $x) -> ($p * $x), ($p, $q) -> ($p * $q))" => "20";

    /// Applies an aggregation factory. One of an aggregate of two values takes them as a tuple.
    "AGGREGATE_BY" = aggregate("value, factory", factory::aggregate_by);
    example "AGGREGATE_BY((s, n), AggregationFactory('MIN_BY'))" => "a";

    /// Applies an aggregation factory to each field of a tuple or struct, or each place of a list.
    "MULTI_AGGREGATE_BY" = aggregate("values, factory", factory::multi_aggregate_by);
    example "MULTI_AGGREGATE_BY((n, s), AggregationFactory('COUNT'))" => "(4, 3)";
    example "MULTI_AGGREGATE_BY([n, -n], AggregationFactory('MAX'))" => "[5, -1]";
};
