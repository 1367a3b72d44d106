"""Function starts in stripped files, against the symbols of the unstripped build."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import corpus
from corpus import Build, Program
from figures import DECANT, Figure, on_all_cores

# Debian's builds of these, as (package, archive).
ARCHIVES = [("libsqlite3-dev", "libsqlite3.a"), ("libexpat1-dev", "libexpat.a"), ("libpcre2-dev", "libpcre2-8.a"),
            ("liblzma-dev", "liblzma.a"), ("libxml2-dev", "libxml2.a"), ("libtiff-dev", "libtiff.a"),
            ("libfreetype-dev", "libfreetype.a"), ("libarchive-dev", "libarchive.a"), ("tcl8.6-dev", "libtcl8.6.a"),
            ("libpng-dev", "libpng16.a"), ("libzstd-dev", "libzstd.a"), ("libjpeg62-turbo-dev", "libjpeg.a")]
ZLIB_BUILDS = [Build(compiler, level, arch, pie=level != "O3") for compiler in ("gcc", "clang")
               for level in ("O0", "O2", "O3", "Os") for arch in corpus.ARCH_FLAGS]
LUA_BUILDS = [Build("gcc", "O0", "i386"), Build("gcc", "O2", "i386"), Build("gcc", "O2"),
              Build("clang", "O2", pie=False), Build("clang", "Os", "i386")]


def true_starts(path: Path) -> set[int]:
    """A cold part is a piece of another function, so to report it as one is a mistake."""
    rows = [line.split() for line in corpus.run(["readelf", "--syms", "--wide", path]).splitlines()]
    return {int(row[1], 16) for row in rows if len(row) > 7 and row[3] in ("FUNC", "IFUNC") and row[6] != "UND"
            and not re.search(r"\.cold(\.|$)", row[7])}


def found_starts(path: Path) -> set[int]:
    """PLT entries have no symbols to be judged by, so they count neither way."""
    headers = corpus.run(["readelf", "--sections", "--wide", path])
    stubs = [range(int(start, 16), int(start, 16) + int(size, 16))
             for start, size in re.findall(r"\.plt\S*\s+PROGBITS\s+(\w+) \w+ (\w+)", headers)]
    functions = json.loads(corpus.run([DECANT, "functions", path, "--json"]))["functions"]
    starts = {int(function["address"], 16) for function in functions}
    return {start for start in starts if not any(start in section for section in stubs)}


def score(name: str, pairs: list[tuple[set[int], set[int]]], target: float) -> Figure:
    right = sum(len(truth & found) for truth, found in pairs)
    missed = sum(len(truth - found) for truth, found in pairs)
    false = sum(len(found - truth) for truth, found in pairs)
    return Figure(name, 2 * right / (2 * right + missed + false), at_least=target,
                  detail=f"{len(pairs)} files, {right + missed} functions, {missed} missed, {false} false")


def compare(group: str, programs: list[Program]) -> Iterator[Figure]:
    truths = [true_starts(program.unstripped) for program in programs]
    with_tables = [found_starts(program.stripped) for program in programs]
    without = [found_starts(program.no_unwind) for program in programs]
    yield score(f"F1, {group}", list(zip(truths, with_tables)), 0.999)
    yield score(f"F1, {group}, no unwind tables", list(zip(truths, without)), 0.99)


def measure() -> Iterator[Figure]:
    yield from compare("minigzip", on_all_cores(corpus.minigzip, ZLIB_BUILDS))
    yield from compare("Lua", on_all_cores(corpus.lua, LUA_BUILDS))
    yield from compare("unreferenced libraries", [corpus.whole_archive(*archive) for archive in ARCHIVES])
