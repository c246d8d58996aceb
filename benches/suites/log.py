"""A web server's log, which several suites read."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from harness.answers import RowOrder
from harness.engines import ChDb, DuckDb, Peer, Polars, Yql, connect_duckdb
from harness.suite import Case

NAME = "log"
DAYS = 31
DAY_ROWS = 1_000_000
ROWS = {
    "log.csv": 10_000_000,
    "log.parquet": 10_000_000,
    "tenth.csv.gz": 1_000_000,
    "fifth.jsonl": 2_000_000,
}

# Each field hashes the row number with its own salt, so the data never varies.
MACROS = """
    CREATE MACRO draw(i, salt, size) AS (hash(i * 8 + salt) % size)::BIGINT;
    CREATE MACRO pick(i, salt, items) AS items[1 + draw(i, salt, len(items))];
    CREATE MACRO log_rows(first, size) AS TABLE SELECT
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
    FROM range(first, first + size) AS numbers(i);
"""

DOCUMENTS = """
    SELECT to_json({user: {id: user_id, country: country}, url: url, status: status})
        ::VARCHAR AS body
    FROM log_rows(0, 2000000)
"""


def make_data(folder: Path) -> None:
    (folder / "days").mkdir()
    files = {file: f"FROM log_rows(0, {rows})" for file, rows in ROWS.items()}
    files["documents.parquet"] = DOCUMENTS
    for day in range(DAYS):
        rows = f"FROM log_rows({day * DAY_ROWS}, {DAY_ROWS})"
        files[f"days/{day + 1:02}.parquet"] = rows
    with connect_duckdb() as connection:
        connection.execute(MACROS)
        for file, query in files.items():
            connection.execute(f"COPY ({query}) TO ?", [str(folder / file)])


def case(
    name: str,
    yql: str,
    polars: Callable[[pl.LazyFrame], pl.LazyFrame] | None,
    duckdb: str = "",
    chdb: str = "",
    file: str = "log.parquet",
) -> Case:
    """A query over `{t}`. A peer that is given no text of its own gets yql's."""
    peers: list[Peer] = [
        DuckDb((duckdb or yql).replace("{t}", f"'{file}'")),
        ChDb((chdb or duckdb or yql).replace("{t}", f"file('{file}')")),
    ]
    if polars:
        peers.append(Polars(lambda: polars(pl.scan_parquet(file))))
    script = Yql(["-c", yql.replace("{t}", f"`{file}`")])
    return Case(name, script, peers, RowOrder.ANY)
