"""The 22 TPC-H queries over Parquet. Their texts are in benches/tpch."""

import subprocess
import sysconfig
from pathlib import Path

from harness.answers import RowOrder
from harness.engines import DuckDb, Yql, connect_duckdb
from harness.suite import Case, Suite

QUERIES = Path(__file__).resolve().parents[1] / "tpch"
TABLES = (
    "customer",
    "lineitem",
    "nation",
    "orders",
    "part",
    "partsupp",
    "region",
    "supplier",
)
SCRIPTS = sorted(QUERIES.glob("q*.yql"))
VIEWS = "".join(f"CREATE VIEW {table} AS FROM '{table}.parquet';" for table in TABLES)


def make_data(folder: Path, scale: int = 1) -> None:
    generator = Path(sysconfig.get_path("scripts")) / "tpchgen-cli"
    subprocess.run(
        [
            generator,
            "parquet",
            "--quiet",
            f"--scale-factor={scale}",
            "--output-dir",
            folder,
        ],
        check=True,
    )
    for table in TABLES:
        rewrite_decimals_as_doubles(folder / f"{table}.parquet")


def rewrite_decimals_as_doubles(file: Path) -> None:
    rewritten = file.with_suffix(".doubles")
    with connect_duckdb() as connection:
        table = connection.read_parquet(str(file))
        columns = [
            f"{name}::DOUBLE AS {name}" if column_type.id == "decimal" else name
            for name, column_type in zip(table.columns, table.types, strict=True)
        ]
        table.project(", ".join(columns)).write_parquet(str(rewritten))
    rewritten.replace(file)


def query(script: Path) -> Case:
    standard = DuckDb(script.with_suffix(".sql").read_text(), setup=VIEWS)
    # Every query has an ORDER BY or gives one row.
    return Case(script.stem, Yql([script]), [standard], RowOrder.EXACT)


SUITE = Suite(
    "tpch",
    "Queries derived from TPC-H, at scale factor 1 over Parquet, with money as Double.",
    make_data,
    [query(script) for script in SCRIPTS],
)
