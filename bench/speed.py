"""Decompiling against objdump -d: time, use of cores, memory and latency."""

import functools
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import corpus
import long_functions
import windows_corpus
from engine import debian_file
from figures import DECANT, Figure
from obfuscator import ALL, Obfuscated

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


@functools.cache
def decompiling(path: Path, threads: int = 1) -> Cost:
    return cost_of([DECANT, "decompile", path, f"-j{threads}"], runs_for(path))


def runs_for(path: Path) -> int:
    return 1 if path.stat().st_size > LARGE else 5


def against_objdump(path: Path, name: str, most_ratio: float | None) -> Figure:
    cpu = decompiling(path).cpu
    ratio = cpu / cost_of(["objdump", "-d", path], runs_for(path)).cpu
    return Figure(f"CPU time over that of objdump -d, {name}", round(ratio, 2), at_most=most_ratio,
                  detail=f"{cpu:.2f} s")


def peak_memory(path: Path, name: str) -> Figure:
    return Figure(f"peak MiB, {name}", decompiling(path, 2).memory // MIB,
                  at_most=100 + 20 * path.stat().st_size // MIB)


def whole_file(path: Path, most_ratio: float) -> Iterator[Figure]:
    yield against_objdump(path, path.name, most_ratio)
    speed_up = decompiling(path).wall / decompiling(path, 2).wall
    serial = max(2 / speed_up - 1, 0)
    yield Figure(f"two cores over one, {path.name}", round(speed_up, 2), at_least=1.8,
                 detail=f"serial share {serial:.0%}, so {1 / (serial + (1 - serial) / 64):.0f} times on 64 cores")
    yield peak_memory(path, path.name)


def growth(name: str, small: Path, large: Path) -> Figure:
    sizes = [corpus.code_bytes(path) for path in (small, large)]
    ratio = decompiling(large).cpu / sizes[1] / (decompiling(small).cpu / sizes[0])
    return Figure(f"time per byte, {name}", round(ratio, 2), at_most=1.3,
                  detail=f"{sizes[1] / sizes[0]:.1f} times the code")


def long_function(shape: str) -> Iterator[Figure]:
    small, large = (long_functions.library(shape, instructions) for instructions in (10_000, 100_000))
    yield against_objdump(large, f"one function of {shape}", 2.5)
    yield growth(f"100,000 instructions over 10,000, {shape}", small, large)
    yield peak_memory(large, f"one function of {shape}")


def immediate_ssa(path: Path) -> Figure:
    compared, failed, ours, reference = corpus.run([Path(DECANT).parent / "ssa_timing", path]).split()
    return Figure(f"lifting with the reference SSA over immediate, {path.name}",
                  round(float(reference) / float(ours), 1),
                  detail=f"{compared} functions; {failed} more passed a budget")


def measure() -> Iterator[Figure]:
    small = cost_of([DECANT, "decompile", corpus.binary_package("sysvbanner") / "usr/bin/banner"], 10)
    yield Figure("milliseconds for a 15 KB program", round(1000 * small.wall, 1), at_most=20)
    ls, bash = debian_file("coreutils", "ls"), debian_file("bash", "bash")
    sqlite, python = debian_file("libsqlite3-0", "libsqlite3.so*"), debian_file("python3.11-minimal", "python3.11")
    for path in (bash, sqlite, python, windows_corpus.stripped_wine_file("wined3d.dll")):
        yield from whole_file(path, 2.5)
    yield against_objdump(corpus.lua(Obfuscated(settings=f"{ALL},late")).stripped, "obfuscated Lua", None)
    yield growth("bash over ls", ls, bash)
    for shape in long_functions.SHAPES:
        yield from long_function(shape)
    yield from map(immediate_ssa, (bash, sqlite))

    cc1 = debian_file("cpp-12", "cc1")
    yield from whole_file(cc1, 3)
    part = cost_of([DECANT, "decompile", cc1, "-f", "main", "-j1"], 1)
    yield Figure("-f main over the whole file, cc1", round(part.cpu / decompiling(cc1).cpu, 3), at_most=0.1)
    yield growth("cc1 over python3.11", python, cc1)
    yield from whole_file(debian_file("libllvm14", "libLLVM-14.so*"), 3)
