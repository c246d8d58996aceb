"""Rows in and out as YSON and JSON, against YTsaurus's own client."""

from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import yt_yson_bindings
from yt.wrapper.format import JsonFormat

from harness.answers import Rows
from harness.engines import YT_CLIENT, Calls, Shell, connect_duckdb
from harness.suite import Case, Suite
from suites import log

ROWS = 1_000_000
STREAM = Path("out/stream")


@cache
def rows() -> list[dict[str, Any]]:
    return pl.read_parquet("rows.parquet").to_dicts()


def dump(name: str, source: list[dict[str, Any]], path: Path) -> Rows:
    with path.open("wb") as file:
        if name == "json":
            JsonFormat().dump_rows(source, file, raw=False)
        else:
            yt_yson_bindings.dump(source, file, "binary", "list_fragment")
    return []


def load(name: str, path: Path) -> Rows:
    with path.open("rb") as file:
        parsed = (
            JsonFormat().load_rows(file, raw=False)
            if name == "json"
            else yt_yson_bindings.load(file, yson_type="list_fragment")
        )
        return [(sum(row["user_id"] for row in parsed),)]


def make_data(folder: Path) -> None:
    with connect_duckdb() as connection:
        connection.execute(log.MACROS)
        table = connection.sql(f"FROM log_rows(0, {ROWS})").pl()
    table.write_parquet(folder / "rows.parquet")
    for name in ("yson", "json"):
        dump(name, table.to_dicts(), folder / f"stream.{name}")


def encode(name: str) -> Case:
    spelled = "<format=binary>yson" if name == "yson" else name
    return Case(
        f"encode_{name}",
        Shell(f"$0 read rows --format '{spelled}' > {STREAM}"),
        [Calls(YT_CLIENT, lambda: dump(name, rows(), STREAM))],
        written=lambda: load(name, STREAM),
    )


def decode(name: str) -> Case:
    source = Path(f"stream.{name}")

    def total() -> Rows:
        if not Path("out/table").exists():
            return load(name, source)
        table = pl.scan_parquet("out/table/*.parquet")
        return table.select(pl.col("user_id").sum()).collect().rows()

    return Case(
        f"decode_{name}",
        Shell(f"$0 write out/table --format {name} < {source}"),
        [Calls(YT_CLIENT, lambda: load(name, source))],
        written=total,
    )


SUITE = Suite(
    "streams",
    "1M rows. `yql read` and `yql write` also decode or store the table; the client"
    " only turns Python objects into bytes, or bytes into objects.",
    make_data,
    [encode("yson"), encode("json"), decode("yson"), decode("json")],
)
