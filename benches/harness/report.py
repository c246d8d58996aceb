"""Formats measurements as Markdown."""

import os
import platform
import re
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from harness.engines import PEERS
from harness.measure import YQL, Outcome
from harness.suite import Suite

ABSENT = "-"


def preamble(binary: Path, runs: int) -> str:
    """Names the hardware, the versions and the method."""
    yql = subprocess.run(
        [binary, "--version"], capture_output=True, text=True, check=False
    )
    versions = [yql.stdout.strip() or YQL, *(f"{p} {version(p)}" for p in PEERS)]
    method = (
        f"Median of {runs} after a warm-up. The ratio is yql's time over the fastest"
        " peer's: below 1, yql is faster."
        if runs
        else "Answers checked, nothing timed."
    )
    return f"# Benchmarks\n\n- {hardware()}\n- {', '.join(versions)}\n- {method}"


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.+)", text)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores,"
        f" {memory / 2**30:.0f} GiB, {platform.system()} {platform.release()}"
    )


def section(suite: Suite, outcomes: Sequence[Outcome]) -> str:
    """Gives a suite's table, its mean ratio, and whatever went wrong."""
    used = {peer.name for case in suite.cases for peer in case.peers}
    engines = [YQL, *(peer for peer in PEERS if peer in used)]
    sampled = [e for e in engines if any(e in own.heap_bytes for own in outcomes)]
    header = ["case", *engines, "ratio", *(f"{e} heap" for e in sampled), "answers"]
    lines = [f"\n## {suite.name}\n\n{suite.description}\n", table_row(header)]
    lines.append(table_row(["---", *["---:"] * (len(header) - 2), "---"]))
    lines += [table_row(cells(outcome, engines, sampled)) for outcome in outcomes]

    ratios = [outcome.ratio for outcome in outcomes if outcome.ratio is not None]
    if len(ratios) > 1:
        lines.append(
            f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}"
            f" ({len(ratios)} of {len(outcomes)} cases)."
        )
    lines += [
        f"\n```text\n{suite.name}/{outcome.name}: {problem}\n```"
        for outcome in outcomes
        for problem in outcome.problems
    ]
    return "\n".join(lines)


def cells(
    outcome: Outcome, engines: Sequence[str], sampled: Sequence[str]
) -> list[str]:
    return [
        outcome.name,
        *(duration(outcome.seconds.get(engine)) for engine in engines),
        ABSENT if outcome.ratio is None else f"{outcome.ratio:.2f}",
        *(megabytes(outcome.heap_bytes.get(engine)) for engine in sampled),
        "**FAILED**" if outcome.problems else "agree",
    ]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def megabytes(size: int | None) -> str:
    return ABSENT if size is None else f"{size / 1e6:.0f} MB"


def table_row(texts: Iterable[str]) -> str:
    return f"| {' | '.join(texts)} |"
