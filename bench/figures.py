"""What benchmark modules share: the figures that they report, and the way to run Decant."""

import os
import resource
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from corpus import PROJECT

DECANT = os.environ.get("DECANT", str(PROJECT / "build/decant"))
CORES = len(os.sched_getaffinity(0))
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Figure:
    """One measurement. With neither bound it is for information only."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most)

    def __str__(self) -> str:
        bounds = [f"{sign} {bound:g}" for sign, bound in ((">=", self.at_least), ("<=", self.at_most))
                  if bound is not None]
        verdict = "" if not bounds else "met" if self.met() else "MISSED"
        return f"{self.name:<62} {self.value:>9.5g}  {', '.join(bounds):<9} {verdict:<6}  {self.detail}".rstrip()


@dataclass(frozen=True)
class Times:
    """Seconds that a command took."""

    cpu: float
    wall: float


def timed(command: Sequence[str | Path]) -> Times:
    """Runs a command that must succeed, discarding its output. No other child may end meanwhile."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Times(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall)


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result for each item, in order."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, items))
