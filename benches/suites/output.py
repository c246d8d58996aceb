"""Copies a table into a file."""

from collections.abc import Callable

import polars as pl

from harness.answers import Rows
from harness.engines import Calls, ChDb, DuckDb, Yql, connect_duckdb
from harness.suite import Case, Suite
from suites import log


def into(extension: str, chdb: str, sink: Callable[[pl.LazyFrame, str], None]) -> Case:
    file = f"out/copy.{extension}"

    def with_polars() -> Rows:
        sink(pl.scan_parquet("log.parquet"), file)
        return []

    def totals() -> Rows:
        query = f"SELECT COUNT(*), SUM(user_id), MAX(url) FROM '{file}'"
        with connect_duckdb() as connection:
            return connection.sql(query).fetchall()

    return Case(
        extension,
        Yql(["-c", f"INSERT INTO `{file}` SELECT * FROM `log.parquet`"]),
        [
            DuckDb(f"COPY (FROM 'log.parquet') TO '{file}'"),
            ChDb(
                f"INSERT INTO FUNCTION file('{file}', '{chdb}')"
                " SELECT * FROM file('log.parquet')"
            ),
            Calls("polars", with_polars),
        ],
        written=totals,
    )


SUITE = Suite(
    "output",
    "10M rows from Parquet into a file. Only yql waits until the file is on disk.",
    log.make_data,
    [
        into("csv", "CSVWithNames", pl.LazyFrame.sink_csv),
        into("jsonl", "JSONEachRow", pl.LazyFrame.sink_ndjson),
        into("parquet", "Parquet", pl.LazyFrame.sink_parquet),
    ],
    data_name=log.NAME,
)
