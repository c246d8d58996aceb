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

    @property
    def name(self) -> str: ...

    def prepare(self) -> AbstractContextManager[Query]: ...


@dataclass(frozen=True)
class Process:
    """A command that prints its rows as JSON lines, timed from start to exit."""

    command: Sequence[str | Path]
    stdin: str = ""
    prints_rows: bool = True

    def __call__(self) -> Rows:
        done = subprocess.run(
            self.command, input=self.stdin, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"exit status {done.returncode}\n{done.stderr.rstrip()}")
        return parse_json_lines(done.stdout) if self.prints_rows else []


@dataclass(frozen=True)
class Yql:
    """The arguments and input that hand a script to yql."""

    arguments: Sequence[str | Path]
    stdin: str = ""
    # With these, the cache is on: each run finds in it only what they left there.
    earlier_scripts: Sequence[str] | None = None

    def process(self, binary: Path) -> Process:
        cache = ["--no-cache"] if self.earlier_scripts is None else []
        return Process(
            [binary, *cache, "--format", "jsonl", *self.arguments], self.stdin
        )

    def reset(self, binary: Path) -> None:
        if self.earlier_scripts is not None:
            Process([binary, "cache", "clear"], prints_rows=False)()
            for script in self.earlier_scripts:
                Process([binary, "-c", script], prints_rows=False)()


@dataclass(frozen=True)
class Shell:
    """A shell command in which $0 is the binary."""

    text: str

    def process(self, binary: Path) -> Process:
        return Process(["sh", "-c", f"exec {self.text}", binary], prints_rows=False)

    def reset(self, binary: Path) -> None:
        """It leaves nothing that a later run could use."""


@dataclass(frozen=True)
class Calls:
    """Any other use of a peer's Python interface."""

    name: str
    query: Query

    def prepare(self) -> AbstractContextManager[Query]:
        return nullcontext(self.query)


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
    options: str = ""

    @contextmanager
    def prepare(self) -> Iterator[Query]:
        with closing(chdb.connect(f":memory:{self.options}")) as connection:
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


YT_CLIENT = "ytsaurus-yson"
PEERS = (DuckDb.name, ChDb.name, Polars.name, YT_CLIENT)


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    """Opens an in-memory database that draws no progress bar in the report."""
    return duckdb.connect().execute("SET enable_progress_bar = false")


def parse_json_lines(text: str) -> Rows:
    return [tuple(json.loads(line).values()) for line in text.splitlines()]
