"""Lambdas, windows, joins and sorts."""

import polars as pl

from harness.suite import Suite
from suites import log

RUNNING_SUM = """
    SELECT SUM(running % 1000) FROM (
        SELECT SUM(status) OVER (
            PARTITION BY user_id % 1000 ORDER BY request_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
        ) AS running FROM {t}
    )
"""
SELF_JOIN = """
    SELECT a.country, COUNT(*), SUM(b.status) FROM {t} AS a
    JOIN {t} AS b ON a.user_id = b.request_id GROUP BY a.country
"""
MIDDLE_OF_SORT = """
    SELECT request_id, duration_ms FROM {t}
    ORDER BY duration_ms, request_id LIMIT 10 OFFSET 5000000
"""


def part_lengths(rows: pl.LazyFrame) -> pl.LazyFrame:
    part = pl.element()
    parts = pl.col("url").str.split("/").list.filter(part != "")
    return rows.select(parts.list.eval(part.str.len_bytes()).list.sum().sum())


def running_sum(rows: pl.LazyFrame) -> pl.LazyFrame:
    sums = pl.col("status").cast(pl.Int64).cum_sum()
    running = sums.over(pl.col("user_id") % 1000, order_by="request_id")
    return rows.select((running % 1000).sum())


def self_join(rows: pl.LazyFrame) -> pl.LazyFrame:
    right = rows.select("request_id", "status")
    left = rows.select("user_id", "country")
    joined = left.join(right, left_on="user_id", right_on="request_id")
    return joined.group_by("country").agg(pl.len(), pl.col("status").sum())


SUITE = Suite(
    "everyday",
    "Over 10M rows of Parquet: list lambdas on split URLs, a running sum in 1,000"
    " partitions, a join of the table to itself, and a full sort, which Polars is spared:"
    " it takes that for a top-k of five million.",
    log.make_data,
    [
        log.case(
            "lambdas",
            """SELECT SUM(ListSum(ListMap(
                ListFilter(String::SplitToList(url, "/"), ($part) -> ($part != "")),
                ($part) -> (LENGTH($part))
            ))) FROM {t}""",
            part_lengths,
            duckdb="""SELECT SUM(list_sum(list_transform(
                list_filter(string_split(url, '/'), lambda part: part != ''),
                lambda part: strlen(part)
            ))) FROM {t}""",
            chdb="""SELECT SUM(arraySum(arrayMap(part -> length(part),
                arrayFilter(part -> part != '', splitByChar('/', assumeNotNull(url)))
            ))) FROM {t}""",
        ),
        log.case("running_sum", RUNNING_SUM, running_sum),
        log.case("self_join", SELF_JOIN, self_join),
        log.case("sort", MIDDLE_OF_SORT, None),
    ],
    data_name=log.NAME,
)
