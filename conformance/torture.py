#!/usr/bin/env python3
"""Sends GCC's gcc.c-torture/execute programs, from Debian's gcc-12-source, round the trip.

Each is built by gcc and clang, at -O0 and -O2, for x86-64 and i386, and stripped. Those that pass natively count.
"""

import argparse
import itertools
import random
import re
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(PROJECT / "bench"), str(PROJECT / "tests" / "roundtrip")]

import corpus  # noqa: E402
import round_trip  # noqa: E402
from round_trip import Configuration, RoundTripError  # noqa: E402

TARGET = 0.995
BUILDS = list(itertools.product(["gcc", "clang"], ["-O0", "-O2"], ["-m64", "-m32"]))
REBUILDS = list(itertools.product(["gcc", "clang"], ["-O0", "-O2"]))


@dataclass(frozen=True)
class Trial:
    source: Path
    configuration: Configuration

    def __str__(self) -> str:
        return f"{self.source.stem}:{self.configuration}"


def programs() -> list[Path]:
    def unpack(folder: Path) -> None:
        archive = next(corpus.binary_package("gcc-12-source").rglob("gcc-12*.tar.xz"))
        corpus.run(["tar", "-xf", archive, "-C", folder, "--strip-components=3", "--wildcards",
                    "*/testsuite/gcc.c-torture/execute/*", "*/testsuite/gcc.dg/tree-ssa/*.h"])
    return sorted((corpus.cached("torture", unpack) / "gcc.c-torture" / "execute").glob("*.c"))


def trials() -> list[Trial]:
    """Every program in every build. Position independence and the rebuilding compiler take turns."""
    return [Trial(source, Configuration(*build, "no-pie" if (i + k // 2) % 3 == 0 else "pie", "stripped",
                                        *REBUILDS[(i + k + k // 4) % 4]))
            for i, source in enumerate(programs()) for k, build in enumerate(BUILDS)]


def native_program(trial: Trial) -> Path | None:
    """The stripped original, if it builds and passes. Both outcomes are kept in the corpus."""
    def build(folder: Path) -> None:
        text = trial.source.read_text(errors="replace")
        options = re.findall(r'dg-(?:additional-)?options +(?:{ *)?"([^"]*)" *}', text)
        try:
            round_trip.step("building", [*trial.configuration.command(), *shlex.split(" ".join(options)),
                                         str(trial.source), "-lm", "-o", "program"], folder)
            passes = round_trip.behaviour(folder)[0] == 0
        except RoundTripError:
            passes = False
        if not passes:
            (folder / "program").unlink(missing_ok=True)
    name = "".join(trial.configuration.words()[:4])
    program = corpus.cached(f"torture-built/{name}/{trial.source.stem}", build) / "program"
    return program if program.exists() else None


def attempt(trial: Trial, keep: Path | None) -> str | None:
    """What went wrong, "" if nothing did, or None if the program does not count."""
    original = native_program(trial)
    if not original:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep / str(trial).replace(":", "_") if keep else Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            text = round_trip.decompile(round_trip.decant_path(), original, folder / "decompiled.c")
            (folder / "decompiled.c").write_text(text + round_trip.ADDED_CODE)
            round_trip.rebuild(folder / "decompiled.c", folder / "program", trial.configuration.rebuilder,
                               trial.configuration.rebuild_level)
            status = round_trip.behaviour(folder)[0]
        except RoundTripError as error:
            return " ".join(str(error).splitlines()[:3])[:240]
    return f"status {status}" if status else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="programs, or trials as the failures name them; default: all")
    parser.add_argument("--sample", type=int, metavar="N", help="only N trials, chosen by the seed")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-j", "--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each trial's files here")
    arguments = parser.parse_args()
    names = set(arguments.names)
    chosen = [trial for trial in trials() if not names or {trial.source.stem, str(trial)} & names]
    if arguments.sample:
        chosen = random.Random(arguments.seed).sample(chosen, min(arguments.sample, len(chosen)))
    counted = failed = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for trial, fault in zip(chosen, pool.map(lambda trial: attempt(trial, arguments.keep), chosen)):
            counted += fault is not None
            if fault:
                failed += 1
                print(trial, fault, flush=True)
    share = 1 - failed / max(counted, 1)
    print(f"c-torture: {counted - failed} of {counted} pass after the round trip, {share:.2%} (target {TARGET:.1%})")
    return 0 if share >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
