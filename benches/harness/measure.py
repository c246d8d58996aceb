"""Checks and times one case on every engine."""

import re
import shutil
import statistics
import subprocess
import time
import timeit
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness.answers import Rows, difference
from harness.engines import Process, Query
from harness.suite import Case

YQL = "yql"
OUTPUT = Path("out")
HEAP_SAMPLE_SECONDS = 0.001
# With fewer samples than this, the peak was probably missed.
MIN_HEAP_SAMPLES = 10


@dataclass
class Outcome:
    """What one case gave. `seconds` holds each engine's median time."""

    name: str
    seconds: dict[str, float] = field(default_factory=dict)
    heap_bytes: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def ratio(self) -> float | None:
        """yql's time over the fastest peer's. A wrong answer earns no ratio."""
        peers = [seconds for name, seconds in self.seconds.items() if name != YQL]
        if self.problems or not peers:
            return None
        return self.seconds[YQL] / min(peers)


def measure(case: Case, binary: Path, runs: int) -> Outcome:
    """Runs each engine once for its answer, which also warms it, then times it."""
    outcome = Outcome(case.name)
    yql = case.yql.process(binary)
    engines: dict[str, AbstractContextManager[Query]] = {
        peer.name: peer.prepare() for peer in case.peers
    }
    engines[YQL] = nullcontext(yql)

    def reset(name: str) -> None:
        shutil.rmtree(OUTPUT, ignore_errors=True)
        OUTPUT.mkdir()
        if name == YQL:
            case.yql.reset(binary)

    answers: dict[str, Rows] = {}
    for name, engine in engines.items():
        try:
            with engine as query:
                reset(name)
                answers[name] = query()
                if case.written:
                    answers[name] = case.written()
                if runs:
                    setup = partial(reset, name)
                    # Parsing what a process printed is our work, not its own.
                    timed = (
                        replace(query, prints_rows=False)
                        if isinstance(query, Process)
                        else query
                    )
                    times = timeit.repeat(timed, setup, number=1, repeat=runs)
                    outcome.seconds[name] = statistics.median(times)
                if runs and isinstance(query, Process):
                    reset(name)
                    if peak := peak_heap(query):
                        outcome.heap_bytes[name] = peak
        except Exception as error:  # noqa: BLE001 - each engine has its own errors.
            outcome.problems.append(f"{name} failed: {error}")

    reference = next(iter(answers), YQL)
    for name, rows in answers.items():
        if name != reference and (
            found := difference(rows, answers[reference], case.order)
        ):
            outcome.problems.append(f"{name} differs from {reference}: {found}")
    return outcome


def peak_heap(process: Process) -> int | None:
    """Samples RssAnon during one more run. Plain RSS would count mapped files."""
    samples = []
    with subprocess.Popen(
        process.command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as child:
        assert child.stdin is not None
        with child.stdin:
            child.stdin.write(process.stdin)
        status = Path(f"/proc/{child.pid}/status")
        while child.poll() is None and status.exists():
            if found := re.search(r"RssAnon:\s*(\d+) kB", status.read_text()):
                samples.append(int(found[1]) * 1024)
            time.sleep(HEAP_SAMPLE_SECONDS)
    return max(samples) if len(samples) >= MIN_HEAP_SAMPLES else None
