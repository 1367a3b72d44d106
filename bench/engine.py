"""Real programs decompile into C that compiles and behaves the same, and how fast."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import corpus
from corpus import Build
from figures import CORES, DECANT, Figure, on_all_cores, timed

DIALECT = ["-fno-strict-aliasing", "-fwrapv", "-w"]
COMPILERS = ("gcc", "clang")
TIMING_RUNS = 3


def debian_file(package: str, pattern: str) -> Path:
    return next(path for path in corpus.elf_files(corpus.binary_package(package)) if path.match(pattern))


def large_files() -> list[Path]:
    return [debian_file("bash", "bash"), debian_file("libsqlite3-0", "libsqlite3.so*"),
            debian_file("coreutils", "sort"), corpus.lua(Build(arch="i386")).stripped]


def arch_flag(path: Path) -> str:
    with path.open("rb") as file:
        return corpus.ARCH_FLAGS["i386" if file.read(5)[4] == 1 else "x86-64"]


def succeeds(command: list[str | Path]) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


@dataclass(frozen=True)
class Outcome:
    """What became of one file. If it did not decompile at all, that counts as a failed function."""

    name: str
    failed_functions: int
    refused_by: list[str]


def decompile_and_compile(path: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "out.c"
        done = subprocess.run([DECANT, "decompile", path, "-o", source], capture_output=True, text=True, check=False)
        if done.returncode:
            return Outcome(path.name, 1, list(COMPILERS))
        failed = sum(int(count) for count in re.findall(r"(\d+) functions? failed", done.stderr))
        flags: list[str | Path] = [*DIALECT, arch_flag(path), "-c", source, "-o", Path(folder) / "out.o"]
        return Outcome(path.name, failed, [compiler for compiler in COMPILERS if not succeeds([compiler, *flags])])


def some_names(names: list[str]) -> str:
    return " ".join(names[:8]) + (" ..." if len(names) > 8 else "")


def compilation(group: str, paths: list[Path]) -> Iterator[Figure]:
    outcomes = on_all_cores(decompile_and_compile, paths)
    yield Figure(f"failed functions, {group}", sum(outcome.failed_functions for outcome in outcomes), at_most=0,
                 detail=some_names([outcome.name for outcome in outcomes if outcome.failed_functions]))
    for compiler in COMPILERS:
        refused = [outcome.name for outcome in outcomes if compiler in outcome.refused_by]
        yield Figure(f"files that {compiler} compiles, {group}", len(paths) - len(refused), at_least=len(paths),
                     detail=some_names(refused))


def gzip_workload(program: Path) -> list[tuple[int, bytes, bytes]]:
    """Exit codes and output for text, binary and empty input, each way, and for a damaged stream."""
    def run(arguments: list[str], data: bytes) -> bytes:
        done = subprocess.run(["minigzip", *arguments], executable=program, input=data, capture_output=True,
                              timeout=60, check=False)
        results.append((done.returncode, done.stdout, done.stderr))
        return done.stdout

    results: list[tuple[int, bytes, bytes]] = []
    text = (corpus.source_package("zlib") / "zlib.h").read_bytes()
    for data in (text, debian_file("coreutils", "sort").read_bytes(), b""):
        for option in ("-1", "-6", "-9", "-f", "-h", "-r"):
            run(["-d"], run([option], data))
    packed = run([], text)
    run(["-d"], packed[:500] + bytes(20) + packed[520:])
    return results


def round_trips(build: Build) -> bool:
    original = corpus.minigzip(build).stripped
    expected = gzip_workload(original)
    with tempfile.TemporaryDirectory() as folder:
        source, rebuilt = Path(folder) / "out.c", Path(folder) / "out"
        try:
            return succeeds([DECANT, "decompile", original, "-o", source]) and all(
                succeeds([compiler, *DIALECT, arch_flag(original), level, source, "-o", rebuilt])
                and gzip_workload(rebuilt) == expected for compiler, level in zip(COMPILERS, ("-O2", "-O0")))
        except subprocess.TimeoutExpired:
            return False


def speed(path: Path) -> Iterator[Figure]:
    """The best of a few runs, since other work on the machine only ever adds time."""
    runs = [(timed([DECANT, "decompile", path]), timed(["objdump", "-d", path])) for _ in range(TIMING_RUNS)]
    ours, theirs = min(run[0].cpu for run in runs), min(run[1].cpu for run in runs)
    yield Figure(f"CPU time over that of objdump -d, {path.name}", round(ours / theirs, 2), at_most=5,
                 detail=f"{ours:.3f} s against {theirs:.3f} s")
    yield Figure(f"cores busy, {path.name}", round(max(run[0].cpu / run[0].wall for run in runs), 2),
                 at_least=0.75 * min(CORES, 2), detail=f"of {CORES}")


def measure() -> Iterator[Figure]:
    for path in large_files():
        yield from speed(path)
    builds = [Build(compiler, level, arch) for compiler in COMPILERS for level in ("O0", "O2")
              for arch in corpus.ARCH_FLAGS]
    broken = [str(build) for build, works in zip(builds, on_all_cores(round_trips, builds)) if not works]
    yield Figure("builds of minigzip that round-trip", len(builds) - len(broken), at_least=len(builds),
                 detail=some_names(broken))
    yield from compilation("coreutils", corpus.elf_files(corpus.binary_package("coreutils")))
    yield from compilation("bash, libz, libsqlite3", [debian_file("bash", "bash"), debian_file("zlib1g", "libz.so*"),
                                                      debian_file("libsqlite3-0", "libsqlite3.so*")])
    i386 = [Build(level=level, arch="i386") for level in ("O0", "O2")]
    yield from compilation("i386 zlib and Lua", [make(build).stripped for make in (corpus.libz, corpus.lua)
                                                 for build in i386])
