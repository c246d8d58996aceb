"""Work that is like earlier work. This is the one suite in which yql's cache is on."""

from dataclasses import replace

import polars as pl

from harness.engines import ChDb, DuckDb, Polars, Yql
from harness.suite import Case, Suite
from suites import csv, log

OTHER_QUERY = """
    SELECT status, COUNT(*), MIN(duration_ms) FROM `log.csv`
    WHERE country != 'US' GROUP BY status
"""
LAST_DAYS = [f"days/{day:02}.parquet" for day in range(2, log.DAYS + 1)]


def window(first: int) -> str:
    days = f'RANGE("days", "{first:02}", "{first + log.DAYS - 2:02}")'
    return csv.AGGREGATE.format(source=days)


def after(name: str, earlier: list[str]) -> Case:
    script = Yql(["-c", csv.AGGREGATE.format(source="`log.csv`")], "", earlier)
    return replace(csv.over(name, "log.csv", pl.scan_csv), yql=script)


SUITE = Suite(
    "cached",
    "With the cache on: the query of `csv/plain` while it fills an empty cache, the"
    " same after a different query on its columns, and a window of 30 tables of 1M rows"
    " that has moved on by one.",
    log.make_data,
    [
        after("first_query", []),
        after("second_query", [OTHER_QUERY]),
        Case(
            "moved_window",
            Yql(["-c", window(2)], earlier_scripts=[window(1)]),
            [
                DuckDb(csv.AGGREGATE.format(source=f"read_parquet({LAST_DAYS})")),
                ChDb(csv.AGGREGATE.format(source="file('days/{02..31}.parquet')")),
                Polars(lambda: csv.aggregate(pl.scan_parquet(LAST_DAYS))),
            ],
        ),
    ],
    data_name=log.NAME,
)
