"""One grouped aggregate over a web server's log, in three text formats."""

from collections.abc import Callable

import polars as pl

from harness.engines import ChDb, DuckDb, Polars, Yql
from harness.suite import Case, Suite
from suites import log

AGGREGATE = """
    SELECT
        country,
        COUNT(*) AS requests,
        AVG(duration_ms) AS mean_ms,
        MAX(duration_ms) AS max_ms
    FROM {source}
    WHERE status = 200
    GROUP BY country
"""


def aggregate(rows: pl.LazyFrame) -> pl.LazyFrame:
    duration = pl.col("duration_ms")
    return (
        rows.filter(pl.col("status") == 200)
        .group_by("country")
        .agg(requests=pl.len(), mean_ms=duration.mean(), max_ms=duration.max())
    )


def over(name: str, file: str, scan: Callable[[str], pl.LazyFrame]) -> Case:
    return Case(
        name,
        Yql(["-c", AGGREGATE.format(source=f"`{file}`")]),
        [
            DuckDb(AGGREGATE.format(source=f"'{file}'")),
            ChDb(AGGREGATE.format(source=f"file('{file}')")),
            Polars(lambda: aggregate(scan(file))),
        ],
    )


SUITE = Suite(
    "csv",
    "A filtered, grouped aggregate over a log: 10M rows of CSV (800 MB), 1M rows of"
    " gzipped CSV, and 2M JSON lines. No engine is told the schema.",
    log.make_data,
    [
        over("plain", "log.csv", pl.scan_csv),
        over("gzip", "tenth.csv.gz", pl.scan_csv),
        over("jsonl", "fifth.jsonl", pl.scan_ndjson),
    ],
    data_name=log.NAME,
)
