"""Times yql against DuckDB, chDB and Polars, and checks that their answers agree."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import report
from harness.engines import PEERS
from harness.measure import Outcome, measure
from harness.suite import Suite
from suites import SUITES


def main() -> int:
    """Prints the report. Returns 1 if a query failed or an answer differed."""
    options = parse_options()
    home = Path(os.environ["YQL_BENCH_DIR"]).resolve()
    chosen = [SUITES[name] for name in options.suites or SUITES]
    narrowed = [suite.narrowed(options.only, options.peers) for suite in chosen]
    suites = [suite for suite in narrowed if suite.cases]
    if not suites:
        sys.exit("No case matches these suites, --only and --peers.")

    binary = options.yql or build_release(home)
    # The user's own settings must not change the measurement.
    os.environ["YQL_ROOT"] = "."
    os.environ["YQL_CONFIG_DIR"] = "config"
    os.environ["YQL_CACHE_DIR"] = str(home / "cache")

    print(report.preamble(binary, options.runs), flush=True)
    failed = False
    for suite in suites:
        with contextlib.chdir(suite.data_folder(home / "data")):
            outcomes = list(run_suite(suite, binary, options.runs))
        print(report.section(suite, outcomes), flush=True)
        failed |= any(outcome.problems for outcome in outcomes)
    return int(failed)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)"
    )
    parser.add_argument(
        "--yql",
        type=lambda text: Path(text).resolve(),
        metavar="PATH",
        help="the binary to time (default: build it in release mode)",
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="REGEX",
        help="run only the cases whose suite/case name holds a match",
    )
    parser.add_argument(
        "--runs",
        type=int,
        default=5,
        metavar="N",
        help="timed runs after the warm-up; 0 only checks the answers (default: 5)",
    )
    parser.add_argument(
        "--peers",
        type=lambda text: text.split(","),
        default=PEERS,
        metavar="LIST",
        help=f"the peers to run (default: {','.join(PEERS)})",
    )
    options = parser.parse_args()

    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"unknown suite {min(unknown)!r}; choose from {', '.join(SUITES)}")
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"unknown peer {min(unknown)!r}; choose from {', '.join(PEERS)}")
    if options.runs < 0:
        parser.error("--runs cannot be negative")
    if options.yql and not (options.yql.is_file() and os.access(options.yql, os.X_OK)):
        parser.error(f"--yql: {options.yql} is not an executable file")
    try:
        options.only = re.compile(options.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    return options


def build_release(home: Path) -> Path:
    target = Path(os.environ.get("CARGO_TARGET_DIR", home / "target")).resolve()
    command = ["cargo", "build", "--release", "--locked", "--target-dir", str(target)]
    if subprocess.run(command, cwd=Path(__file__).parents[1], check=False).returncode:
        sys.exit("The release build failed.")
    return target / "release" / "yql"


def run_suite(suite: Suite, binary: Path, runs: int) -> Iterator[Outcome]:
    for case in suite.cases:
        print(f"Running {suite.name}/{case.name}", file=sys.stderr)
        yield measure(case, binary, runs * suite.run_multiplier)


if __name__ == "__main__":
    sys.exit(main())
