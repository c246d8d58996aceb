"""One grouped aggregate over a web server's log, in three text formats."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from harness.engines import ChDb, DuckDb, Polars, Yql, connect_duckdb
from harness.suite import Case, Suite

ROWS = {"log.csv": 10_000_000, "tenth.csv.gz": 1_000_000, "fifth.jsonl": 2_000_000}

# Each field hashes the row number with its own salt, so the data never varies.
LOG = """
    CREATE MACRO draw(i, salt, size) AS (hash(i * 8 + salt) % size)::BIGINT;
    CREATE MACRO pick(i, salt, items) AS items[1 + draw(i, salt, len(items))];
    CREATE MACRO log_rows(size) AS TABLE SELECT
        strftime(TIMESTAMP '2026-03-01' + to_seconds(i // 4), '%Y-%m-%dT%H:%M:%SZ')
            AS ts,
        i + 1 AS request_id,
        draw(i, 0, 1000000) AS user_id,
        pick(i, 1, ['US', 'US', 'US', 'US', 'DE', 'DE', 'IN', 'IN', 'BR', 'GB', 'FR',
                    'JP', 'CA', 'AU', 'ES', 'IT', 'NL', 'PL', 'SE', 'MX']) AS country,
        'https://example.com/' || pick(i, 2, ['item', 'search', 'cart', 'help'])
            || '/' || draw(i, 3, 100000) AS url,
        pick(i, 4, [200, 200, 200, 200, 200, 200, 200, 302, 404, 500]) AS status,
        draw(i, 5, 1000000) / 1000 AS duration_ms
    FROM range(size) AS numbers(i);
"""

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


def make_data(folder: Path) -> None:
    with connect_duckdb() as connection:
        connection.execute(LOG)
        for file, rows in ROWS.items():
            connection.execute(
                f"COPY (FROM log_rows({rows})) TO ?", [str(folder / file)]
            )


def aggregate(log: pl.LazyFrame) -> pl.LazyFrame:
    duration = pl.col("duration_ms")
    return (
        log.filter(pl.col("status") == 200)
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
    make_data,
    [
        over("plain", "log.csv", pl.scan_csv),
        over("gzip", "tenth.csv.gz", pl.scan_csv),
        over("jsonl", "fifth.jsonl", pl.scan_ndjson),
    ],
)
