"""Decompiling against objdump -d: time, use of cores, memory and latency."""

import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import corpus
from engine import debian_file
from figures import DECANT, Figure

MIB = 1 << 20
LARGE = 10 * MIB


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    memory: int


def cost_of(command: list[str | Path], runs: int) -> Cost:
    """The best of a few runs, since other work on the machine only ever adds time."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss * 1024))
    return Cost(min(c.cpu for c in costs), min(c.wall for c in costs), min(c.memory for c in costs))


def whole_file(path: Path, most_ratio: float) -> Iterator[Figure]:
    size = path.stat().st_size
    runs = 1 if size > LARGE else 3
    one, two = (cost_of([DECANT, "decompile", path, f"-j{threads}"], runs) for threads in (1, 2))
    ratio = one.cpu / cost_of(["objdump", "-d", path], runs).cpu
    yield Figure(f"CPU time over that of objdump -d, {path.name}", round(ratio, 2), at_most=most_ratio,
                 detail=f"{one.cpu:.2f} s")
    speed_up = one.wall / two.wall
    yield Figure(f"two cores over one, {path.name}", round(speed_up, 2), at_least=1.8,
                 detail=f"serial share {2 / speed_up - 1:.0%}, by Amdahl's law")
    yield Figure(f"peak MiB, {path.name}", two.memory // MIB, at_most=100 + 20 * size // MIB)
    if size > LARGE:
        part = cost_of([DECANT, "decompile", path, "-f", "main", "-j1"], runs)
        yield Figure(f"-f main over the whole file, {path.name}", round(part.cpu / one.cpu, 3), at_most=0.1)


def measure() -> Iterator[Figure]:
    small = cost_of([DECANT, "decompile", corpus.binary_package("sysvbanner") / "usr/bin/banner"], 10)
    yield Figure("milliseconds for a 15 KB program", round(1000 * small.wall, 1), at_most=20)
    programs = {"bash": "bash", "libsqlite3-0": "libsqlite3.so*", "python3.11-minimal": "python3.11"}
    for package, pattern in programs.items():
        yield from whole_file(debian_file(package, pattern), 2.5)
    yield from whole_file(debian_file("cpp-12", "cc1"), 3)
