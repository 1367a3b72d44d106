"""Obfuscated builds against plain ones: the size of their C, the time that they take, and how well they match."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import corpus
import match_corpus
import matching
from corpus import Build
from engine import debian_file
from figures import DECANT, Figure, on_all_cores, timed
from obfuscator import ALL, Obfuscated
from readability import decompiled_size, total

LABELS = {"substitute": "substitution", "bogus": "bogus flow", "flatten": "flattening", ALL: "all three",
          "junk": "junk"}
SIZED = [package for package in match_corpus.TUNING + match_corpus.REPORTED if package.name in ("zlib", "jansson")]
# The optimiser takes many minutes over the other two once they are obfuscated.
QUERIED = [package for package in match_corpus.REPORTED if package.name not in ("libxml2", "expat")]
TIMING_RUNS = 3


def files(build: Build) -> list[Path]:
    return [program.stripped for program in matching.programs(SIZED, build)]


def tokens(build: Build) -> int:
    return total(on_all_cores(decompiled_size, files(build))).tokens


def seconds(path: Path, options: Sequence[str] = (), runs: int = TIMING_RUNS) -> float:
    return min(timed([DECANT, "decompile", "-j1", path, *options]).cpu for _ in range(runs))


def seconds_per_byte(build: Build) -> float:
    return sum(map(seconds, files(build))) / sum(map(corpus.code_bytes, files(build)))


def size_and_time(level: str) -> Iterator[Figure]:
    plain = Build("clang", level)
    plain_tokens, plain_time = tokens(plain), seconds_per_byte(plain)
    for variants, settings in itertools.product(("", ",harder", ",held-out"), LABELS):
        build = Obfuscated(level=level, settings=settings + variants)
        name = f"{LABELS[settings]}, -{level}{variants.replace(',', ', ')}"
        yield Figure(f"tokens, {name}", tokens(build) / plain_tokens, at_most=1.03 if settings == "substitute" else 1.1)
        yield Figure(f"time per byte, {name}", seconds_per_byte(build) / plain_time, at_most=3)


def recall() -> Iterator[Figure]:
    """The optimiser undoes most substitution, so that is measured without it."""
    for settings in ("substitute", "bogus", "flatten", ALL):
        level = "O0" if settings == "substitute" else "O2"
        query = Obfuscated(level=level, settings=f"{settings},held-out")
        yield matching.recall(query, matching.CLANG, QUERIED).figure(
            f"{LABELS[settings]}, -{level}, held out, in clang -O2", 0.85 if settings == ALL else 0.9)


def cost_on_plain_code() -> Figure:
    paths = [debian_file("bash", "bash"), debian_file("libsqlite3-0", "libsqlite3.so*")]
    choices: list[list[str]] = [[], ["--no-deobfuscate"]]
    # The two take turns, so that both meet the same load on the machine.
    pairs = [[sum(seconds(path, options, 1) for path in paths) for options in choices]
             for _ in range(TIMING_RUNS)]
    return Figure("time on plain code, against --no-deobfuscate",
                  min(pair[0] for pair in pairs) / min(pair[1] for pair in pairs), at_most=1.05)


def measure() -> Iterator[Figure]:
    yield from size_and_time("O0")
    yield from size_and_time("O2")
    yield from recall()
    yield cost_on_plain_code()
