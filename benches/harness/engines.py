"""Runs one query on each engine and returns its rows."""

import json
import subprocess
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import chdb
import duckdb
import polars as pl

from harness.answers import Rows

Query = Callable[[], Rows]


class Peer(Protocol):
    """A query for another engine. Only calls of the prepared query are timed."""

    name: ClassVar[str]

    def prepare(self) -> AbstractContextManager[Query]: ...


@dataclass(frozen=True)
class Process:
    """A command that prints its rows as JSON lines, timed from start to exit."""

    command: Sequence[str | Path]
    stdin: str = ""

    def __call__(self) -> Rows:
        done = subprocess.run(
            self.command, input=self.stdin, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"exit status {done.returncode}\n{done.stderr.rstrip()}")
        return parse_json_lines(done.stdout)


@dataclass(frozen=True)
class Yql:
    """The arguments and input that hand a script to yql."""

    arguments: Sequence[str | Path]
    stdin: str = ""

    def process(self, binary: Path) -> Process:
        flags = ["--no-cache", "--format", "jsonl"]
        return Process([binary, *flags, *self.arguments], self.stdin)


@dataclass(frozen=True)
class DuckDb:
    """Statements for DuckDB, after an untimed `setup`. The last gives the rows."""

    name: ClassVar[str] = "duckdb"
    sql: str
    setup: str = ""

    @contextmanager
    def prepare(self) -> Iterator[Query]:
        with connect_duckdb() as connection:
            connection.execute(self.setup)
            yield lambda: connection.execute(self.sql).fetchall()


@dataclass(frozen=True)
class DuckDbCli:
    """The arguments and input for DuckDB's own shell."""

    name: ClassVar[str] = "duckdb"
    arguments: Sequence[str]
    stdin: str = ""

    def prepare(self) -> AbstractContextManager[Query]:
        # The `duckdb` in the venv's bin folder is a Python wrapper around this one.
        binary = Path(sysconfig.get_path("platlib")) / "duckdb_cli" / "duckdb"
        flags = ["-no-init", "-jsonlines"]
        return nullcontext(Process([binary, *flags, *self.arguments], self.stdin))


@dataclass(frozen=True)
class ChDb:
    """A query for chDB, the embedded ClickHouse."""

    name: ClassVar[str] = "chdb"
    sql: str

    @contextmanager
    def prepare(self) -> Iterator[Query]:
        with closing(chdb.connect(":memory:")) as connection:
            yield lambda: parse_json_lines(
                connection.query(self.sql, "JSONEachRow").data()
            )


@dataclass(frozen=True)
class Polars:
    """A function that builds a lazy Polars query."""

    name: ClassVar[str] = "polars"
    build: Callable[[], pl.LazyFrame]

    def prepare(self) -> AbstractContextManager[Query]:
        return nullcontext(lambda: self.build().collect().rows())


PEERS = (DuckDb.name, ChDb.name, Polars.name)


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    """Opens an in-memory database that draws no progress bar in the report."""
    return duckdb.connect().execute("SET enable_progress_bar = false")


def parse_json_lines(text: str) -> Rows:
    return [tuple(json.loads(line).values()) for line in text.splitlines()]
