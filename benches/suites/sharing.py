"""Several statements over one table, which yql reads once."""

from collections.abc import Callable

import polars as pl

from harness.answers import Rows
from harness.engines import Calls, DuckDb, Yql, connect_duckdb
from harness.suite import Case, Suite
from suites import log

REPORTS = [
    "SELECT country, COUNT(*) FROM {t} GROUP BY country",
    "SELECT status, AVG(duration_ms) FROM {t} WHERE country = 'US' GROUP BY status",
    "SELECT country, MAX(duration_ms) FROM {t} WHERE status = 500 GROUP BY country",
    "SELECT status, SUM(user_id) FROM {t} WHERE duration_ms > 900 GROUP BY status",
    "SELECT COUNT(*), MIN(user_id) FROM {t} WHERE status = 404",
]
USED_COLUMNS = "country, status, duration_ms, user_id"


def polars_reports(rows: pl.LazyFrame) -> Rows:
    country, status = pl.col("country"), pl.col("status")
    duration, user = pl.col("duration_ms"), pl.col("user_id")
    reports = [
        rows.group_by(country).agg(pl.len()),
        rows.filter(country == "US").group_by(status).agg(duration.mean()),
        rows.filter(status == 500).group_by(country).agg(duration.max()),
        rows.filter(duration > 900).group_by(status).agg(user.sum()),
        rows.filter(status == 404).select(pl.len(), user.min()),
    ]
    return [row for frame in pl.collect_all(reports) for row in frame.rows()]


def duckdb_reports(setup: str) -> Rows:
    with connect_duckdb() as connection:
        connection.execute(setup)
        queries = (report.format(t="t") for report in REPORTS)
        return [row for query in queries for row in connection.sql(query).fetchall()]


def reports(
    name: str, file: str, kept: str, scan: Callable[[str], pl.LazyFrame]
) -> Case:
    setup = f"CREATE TEMP {kept} t AS SELECT {USED_COLUMNS} FROM '{file}'"
    script = ";".join(report.format(t=f"`{file}`") for report in REPORTS)
    return Case(
        name,
        Yql(["-c", script]),
        [
            Calls("duckdb", lambda: duckdb_reports(setup)),
            Calls("polars", lambda: polars_reports(scan(file))),
        ],
    )


SPLIT = """
    EVALUATE FOR $part IN ListFromRange(0, 10) DO BEGIN
        $path = "out/" || CAST($part AS String);
        INSERT INTO $path SELECT * FROM `log.parquet` WHERE user_id % 10 = $part;
    END DO;
"""
PARTITIONED_COPY = """
    COPY (SELECT *, user_id % 10 AS part FROM 'log.parquet')
    TO 'out' (FORMAT parquet, PARTITION_BY (part))
"""


def parts_written() -> Rows:
    query = """
        SELECT MIN(user_id % 10), COUNT(*), SUM(request_id)
        FROM 'out/*/*.parquet' GROUP BY parse_dirpath(filename)
    """
    with connect_duckdb() as connection:
        return connection.sql(query).fetchall()


SUITE = Suite(
    "sharing",
    "Five reports with different keys and filters over 10M rows, and ten filtered"
    " INSERTs against a partitioned COPY. Each peer goes its fastest way.",
    log.make_data,
    [
        reports("reports_csv", "log.csv", "TABLE", pl.scan_csv),
        reports("reports_parquet", "log.parquet", "VIEW", pl.scan_parquet),
        Case(
            "ten_inserts",
            Yql(["-c", SPLIT]),
            [DuckDb(PARTITIONED_COPY)],
            written=parts_written,
        ),
    ],
    data_name=log.NAME,
)
