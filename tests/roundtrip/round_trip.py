#!/usr/bin/env python3
"""Builds a C program, strips and decompiles it, rebuilds it with the C file's own build line, and compares the runs.

A program may set its build in comments, each on a line of its own:
    // flags: -lm -msse4.2       added to the original's build
    // only: -m64 gcc            builds that lack one of these words are skipped
    // cpu: avx2                 it is skipped on a processor without these
    // library: -Wl,...          it is built twice: with -DLIBRARY and these flags as the shared library that goes
                                 round the trip, and without as the program that uses it
"""

import argparse
import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT = 120
RUN_LIMIT = 10
BUILD_LINE = re.compile(r"^ \*   (cc .*)$", re.MULTILINE)
# Added to each rebuilt file, so that nothing in it keeps the address that it had.
ADDED_CODE = """
#ifndef VERSION_SCRIPT
__attribute__((used)) static const char added_text_[5000] = "added";
__attribute__((used)) static char added_data_[5000] = "added";
__attribute__((used)) static int added_code_(int i) { return added_text_[i] + added_data_[i]++; }
#endif
"""


class RoundTripError(Exception):
    """A step failed, or the rebuilt program behaved differently."""


@dataclass(frozen=True)
class Configuration:
    compiler: str = "gcc"
    level: str = "-O2"
    machine: str = "-m64"
    position: str = "pie"
    symbols: str = "stripped"
    rebuilder: str = "gcc"
    rebuild_level: str = "-O2"

    def words(self) -> list[str]:
        return [self.compiler, self.level, self.machine, self.position, self.symbols]

    def command(self) -> list[str]:
        """To build the original with."""
        position = ["-fpie", "-pie"] if self.position == "pie" else ["-fno-pie", "-no-pie"]
        return [self.compiler, self.level, self.machine, *position, "-w", *["-s"] * (self.symbols == "stripped")]

    def __str__(self) -> str:
        return ",".join([*self.words(), self.rebuilder, self.rebuild_level])


def configurations() -> list[Configuration]:
    """Every original build once, with the ways to rebuild it taken in turn."""
    builds = itertools.product(["gcc", "clang"], ["-O0", "-O1", "-O2", "-O3", "-Os"], ["-m64", "-m32"],
                               ["pie", "no-pie"])
    rebuilds = list(itertools.product(["gcc", "clang"], ["-O0", "-O2"]))
    return [Configuration(*build, "symbols" if i % 7 == 3 else "stripped", *rebuilds[(i + i // 4) % 4])
            for i, build in enumerate(builds)]


def setting(source: Path, name: str) -> list[str] | None:
    found = re.search(rf"^// {name}:(.*)$", source.read_text(errors="replace"), re.MULTILINE)
    return shlex.split(found.group(1)) if found else None


def applies(source: Path, configuration: Configuration) -> bool:
    features = set(Path("/proc/cpuinfo").read_text().split())
    return (set(setting(source, "only") or []) <= set(configuration.words())
            and set(setting(source, "cpu") or []) <= features)


def step(what: str, command: list[str], directory: Path) -> str:
    """Runs a tool, and gives what it wrote to standard error."""
    try:
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace",
                              timeout=TIME_LIMIT, check=False)
    except subprocess.TimeoutExpired as error:
        raise RoundTripError(f"{what} took too long") from error
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "warning" not in line and not line.startswith(" ")]
        raise RoundTripError(f"{what} failed with status {done.returncode}:\n" + "\n".join(errors[:12]))
    return done.stderr


def decompile(decant: Path, binary: Path, c_file: Path) -> str:
    step("decompiling", [str(decant), "decompile", str(binary), "-o", str(c_file)], c_file.parent)
    text = c_file.read_text(errors="replace")
    failure = re.search(r"/\* FAILED to decompile.*", text)
    if failure:
        raise RoundTripError(failure.group(0))
    return text


def rebuild(c_file: Path, output: Path, compiler: str = "gcc", level: str = "-O2") -> None:
    """Runs the build line of a decompiled file."""
    found = BUILD_LINE.search(c_file.read_text(errors="replace"))
    if not found:
        raise RoundTripError("the C file has no build line")
    line = re.sub(r"(^|\| )cc ", rf"\g<1>{compiler} ", found.group(1))
    step("rebuilding", ["sh", "-c", f"{line} {level} -w -o {shlex.quote(str(output))}"], c_file.parent)


def behaviour(directory: Path) -> tuple[int, bytes, bytes]:
    try:
        done = subprocess.run(["./program"], cwd=directory, capture_output=True, stdin=subprocess.DEVNULL,
                              env={"LD_LIBRARY_PATH": str(directory)}, timeout=RUN_LIMIT, check=False)
    except subprocess.TimeoutExpired as error:
        raise RoundTripError(f"the {directory.name} program did not end") from error
    return done.returncode, done.stdout, done.stderr


def describe_difference(expected: tuple[int, bytes, bytes], actual: tuple[int, bytes, bytes]) -> str:
    lines = itertools.zip_longest((expected[1] + expected[2]).splitlines(), (actual[1] + actual[2]).splitlines())
    first = next((f"; line {i}: {x!r} became {y!r}" for i, (x, y) in enumerate(lines, 1) if x != y), "")
    return f"status {expected[0]} became {actual[0]}{first}"


def build_original(source: Path, configuration: Configuration, directory: Path) -> Path:
    """Gives the file that is to go round the trip."""
    command = [*configuration.command(), str(source), *(setting(source, "flags") or [])]
    library = setting(source, "library")
    if library is not None:
        flags = [flag.replace("$DIR", str(source.parent)) for flag in library]
        code = [word for word in command if not word.endswith("pie")]
        step("building", [*code, "-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,libsample.so", *flags,
                          "-o", "libsample.so"], directory)
        command.append("libsample.so")
    step("building", [*command, "-o", "program"], directory)
    return directory / ("program" if library is None else "libsample.so")


def round_trip(decant: Path, source: Path, configuration: Configuration, directory: Path) -> str:
    """Gives the decompiled C, which is also left in `directory`. Raises RoundTripError."""
    (directory / "original").mkdir(parents=True, exist_ok=True)
    binary = build_original(source.resolve(), configuration, directory / "original")
    return round_trip_built(decant, binary, configuration, directory)


def round_trip_built(decant: Path, binary: Path, configuration: Configuration, directory: Path) -> str:
    """The same for what build_original gave."""
    original, rebuilt, c_file = binary.parent, directory / "rebuilt", directory / "decompiled.c"
    rebuilt.mkdir(exist_ok=True)
    expected = behaviour(original)
    text = decompile(decant.resolve(), binary, c_file)
    c_file.write_text(text + ADDED_CODE)
    rebuild(c_file, rebuilt / binary.name, configuration.rebuilder, configuration.rebuild_level)
    if binary.name != "program":
        (rebuilt / "program").unlink(missing_ok=True)
        (rebuilt / "program").hardlink_to(original / "program")
    actual = behaviour(rebuilt)
    if actual != expected:
        raise RoundTripError(describe_difference(expected, actual))
    return text


def decant_path() -> Path:
    return Path(os.environ.get("DECANT", Path(__file__).parents[2] / "build" / "decant"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path, metavar="FILE.c")
    parser.add_argument("-c", "--configuration", default=str(Configuration()), help="default: %(default)s")
    parser.add_argument("-a", "--all", action="store_true", help="try every configuration")
    parser.add_argument("-k", "--keep", type=Path, metavar="DIR", help="leave the last trip's files here")
    arguments = parser.parse_args()
    chosen = configurations() if arguments.all else [Configuration(*arguments.configuration.split(","))]
    tried = failed = 0
    for source, configuration in itertools.product(arguments.sources, chosen):
        if not applies(source, configuration):
            continue
        tried += 1
        with tempfile.TemporaryDirectory() as scratch:
            try:
                round_trip(decant_path(), source, configuration, (arguments.keep or Path(scratch)).resolve())
            except RoundTripError as error:
                failed += 1
                print(f"{source} -c {configuration}: {error}", flush=True)
    print(f"{tried - failed} of {tried} passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
