"""Thousands of small Parquet tables, read together and one by one."""

from pathlib import Path

import polars as pl

from harness.engines import ChDb, DuckDb, Polars, Yql, connect_duckdb
from harness.suite import Case, Suite

TABLES = 2_000
ROWS_PER_TABLE = 2_000

# Each field hashes the row number with its own salt, so the data never varies.
SALES = """
    SELECT
        i AS sale_id,
        (hash(i * 4) % 100000)::BIGINT AS user_id,
        'region-' || hash(i * 4 + 1) % 20 AS region,
        hash(i * 4 + 2) % 100000 / 100 AS amount
    FROM range(?) AS numbers(i)
"""

BY_REGION = """
    SELECT region, COUNT(*) AS sales, SUM(amount) AS revenue
    FROM {source}
    GROUP BY region
"""

PER_TABLE = "SELECT COUNT(*) AS sales, SUM(amount) AS revenue FROM {source}"
TOTALS = "SELECT COUNT(*), SUM(sales), SUM(revenue), MAX(revenue) FROM {source}"

YQL_LOOP = f"""
    DEFINE ACTION $summarize($number) AS
        $path = "sales/" || CAST($number AS String);
        INSERT INTO @t {PER_TABLE.format(source="$path")};
    END DEFINE;

    EVALUATE FOR $number IN ListFromRange(0, {TABLES}) DO $summarize($number);
    COMMIT;
    {TOTALS.format(source="@t")};
"""

DUCKDB_LOOP = ";".join(
    [
        "BEGIN",
        "CREATE OR REPLACE TEMP TABLE t (sales BIGINT, revenue DOUBLE)",
        *(
            "INSERT INTO t " + PER_TABLE.format(source=f"'sales/{number}.parquet'")
            for number in range(TABLES)
        ),
        "COMMIT",
        TOTALS.format(source="t"),
    ]
)


def make_data(folder: Path) -> None:
    with connect_duckdb() as connection:
        sales = connection.sql(SALES, params=[TABLES * ROWS_PER_TABLE]).pl()
    (folder / "sales").mkdir()
    for number, table in enumerate(sales.iter_slices(ROWS_PER_TABLE)):
        table.write_parquet(folder / f"sales/{number}.parquet", compression="snappy")


def by_region() -> pl.LazyFrame:
    return (
        pl.scan_parquet("sales/*.parquet")
        .group_by("region")
        .agg(sales=pl.len(), revenue=pl.col("amount").sum())
    )


SUITE = Suite(
    "tables",
    f"{TABLES:,} Parquet tables of {ROWS_PER_TABLE:,} rows: one aggregate over all of"
    " them, and a loop that inserts each table's aggregate into a temporary table.",
    make_data,
    [
        Case(
            "range",
            Yql(["-c", BY_REGION.format(source='RANGE("sales")')]),
            [
                DuckDb(BY_REGION.format(source="'sales/*.parquet'")),
                ChDb(BY_REGION.format(source="file('sales/*.parquet')")),
                Polars(by_region),
            ],
        ),
        Case("loop", Yql(["-c", YQL_LOOP]), [DuckDb(DUCKDB_LOOP)]),
    ],
)
