"""The time to start, answer a trivial query and exit, in each way to pass a script."""

from pathlib import Path

from harness.engines import DuckDbCli, Yql
from harness.suite import Case, Suite

SCRIPT = "SELECT 1"
FILE = "one.yql"


def make_data(folder: Path) -> None:
    (folder / FILE).write_text(SCRIPT)


SUITE = Suite(
    "startup",
    "`SELECT 1` as a whole process, against DuckDB's native shell, with ten times"
    " the runs.",
    make_data,
    [
        Case("command", Yql(["-c", SCRIPT]), [DuckDbCli(["-c", SCRIPT])]),
        Case("pipe", Yql([], stdin=SCRIPT), [DuckDbCli([], stdin=SCRIPT)]),
        Case("file", Yql([FILE]), [DuckDbCli(["-f", FILE])]),
    ],
    run_multiplier=10,
)
