"""The TPC-H queries on ten times the data, for how time and memory grow."""

from functools import partial
from pathlib import Path

from harness.answers import RowOrder
from harness.engines import DuckDbCli, Yql
from harness.suite import Case, Suite
from suites import tpch


def scaled(file: Path) -> str:
    """The standard divides query 11's fraction by the scale factor."""
    return file.read_text().replace("* 0.0001", "* 0.00001")


def query(script: Path) -> Case:
    standard = DuckDbCli([], tpch.VIEWS + scaled(script.with_suffix(".sql")))
    return Case(script.stem, Yql([], scaled(script)), [standard], RowOrder.EXACT)


SUITE = Suite(
    "tpch10",
    "The same at scale factor 10, against DuckDB's native shell, whose heap can be"
    " sampled as ours is.",
    partial(tpch.make_data, scale=10),
    [query(script) for script in tpch.SCRIPTS],
)
