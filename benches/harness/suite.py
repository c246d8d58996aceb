"""Describes a benchmark: its data, and the same question put to each engine."""

import re
import shutil
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from harness.answers import RowOrder
from harness.engines import Peer, Query, Shell, Yql


@dataclass(frozen=True)
class Case:
    """One question. Its queries name files relative to the suite's data folder."""

    name: str
    yql: Yql | Shell
    peers: Sequence[Peer]
    order: RowOrder = RowOrder.ANY
    # For work that writes into the folder `out`: reads its answer from there.
    written: Query | None = None


@dataclass(frozen=True)
class Suite:
    """Cases over one data set, which `make_data` writes into an empty folder."""

    name: str
    description: str
    make_data: Callable[[Path], None]
    cases: Sequence[Case]
    # Very short cases need more runs for a steady median.
    run_multiplier: int = 1
    # Suites that give the same name here share their data.
    data_name: str = ""

    def narrowed(self, pattern: re.Pattern[str], peers: Collection[str]) -> Self:
        """Keeps the given peers, and the matching cases that one of them can check."""
        cases = [
            replace(case, peers=[peer for peer in case.peers if peer.name in peers])
            for case in self.cases
            if pattern.search(f"{self.name}/{case.name}")
        ]
        return replace(self, cases=[case for case in cases if case.peers])

    def data_folder(self, parent: Path) -> Path:
        """Makes the data on first use. An interrupted attempt is started over."""
        folder = parent / (self.data_name or self.name)
        if not folder.exists():
            print(f"Making the data in {folder}", file=sys.stderr)
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            self.make_data(partial)
            partial.rename(folder)
        return folder
