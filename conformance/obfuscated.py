#!/usr/bin/env python3
"""Sends obfuscated builds of zlib, Lua and Csmith's programs round the trip."""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(PROJECT / "bench"), str(PROJECT / "tests" / "roundtrip")]

import corpus  # noqa: E402
import engine  # noqa: E402
import round_trip  # noqa: E402
from obfuscator import ALL, Obfuscated, flags  # noqa: E402
from round_trip import Configuration, RoundTripError  # noqa: E402

WORKLOADS = PROJECT / "conformance/workloads"
SETTINGS = ["substitute", "bogus", "flatten", "junk", ALL, f"{ALL},junk", f"{ALL},late"]
BUILDS = list(itertools.product(["-O0", "-O2"], ["-m64", "-m64", "-m32"], ["", ",harder", ",held-out"]))
# Obfuscated code is several times the size, and the optimiser is slow on it.
CSMITH_OPTIONS = ["--max-funcs", "2", "--max-block-depth", "3", "--max-expr-complexity", "5"]
NATIVE_SECONDS = 1


def try_csmith(seed: int, folder: Path) -> bool:
    """False if the obfuscated program does not build, or does not end."""
    level, machine, variants = BUILDS[seed % len(BUILDS)]
    settings = f"{SETTINGS[seed % len(SETTINGS)]}{variants},seed={seed}"
    configuration = Configuration("clang", level, machine, "pie" if seed % 5 else "no-pie", rebuild_level="-O0")
    source, original = folder / "source.c", folder / "original"
    text = corpus.run(["csmith", "--seed", str(seed), *CSMITH_OPTIONS], folder)
    source.write_text(f"// flags: -I/usr/include/csmith {' '.join(flags(settings))}\n{text}")
    original.mkdir(exist_ok=True)
    try:
        binary = round_trip.build_original(source, configuration, original)
        subprocess.run(["prlimit", f"--cpu={NATIVE_SECONDS}", "--core=0", binary], capture_output=True, check=True)
    except (RoundTripError, subprocess.CalledProcessError):
        return False
    try:
        round_trip.round_trip_built(round_trip.decant_path(), binary, configuration, folder)
    except RoundTripError as error:
        raise RoundTripError(f"{configuration} {settings}: {error}") from error
    return True


def csmith_failures(seeds: Iterator[int], count: int, keep: Path | None) -> int:
    counted = failed = tried = 0
    for seed in itertools.takewhile(lambda _: counted < count, seeds):
        tried += 1
        with tempfile.TemporaryDirectory() as scratch:
            try:
                counted += try_csmith(seed, keep.resolve() if keep else Path(scratch))
            except RoundTripError as error:
                counted += 1
                failed += 1
                print(seed, " ".join(str(error).splitlines()[:3])[:300], flush=True)
        if tried % 50 == 0:
            print(f"{counted} programs so far", flush=True)
    print(f"csmith: {counted} programs from {tried} seeds, {failed} mismatched (target 0)")
    return failed


def lua_behaviour(program: Path) -> bytes:
    """The workload's output. Fails unless it runs to its end, since two programs that stop early agree on little."""
    with tempfile.TemporaryDirectory() as folder:
        corpus.run(["sh", "-e", WORKLOADS / "inputs.sh"], Path(folder))
        done = subprocess.run(["lua", WORKLOADS / "language.lua"], executable=program, cwd=folder, capture_output=True,
                              stdin=subprocess.DEVNULL, timeout=round_trip.TIME_LIMIT, check=False)
    if done.returncode:
        raise RoundTripError(f"{program} stopped with status {done.returncode}: {done.stderr[:200]!r}")
    return done.stdout


def program_failures() -> int:
    failed = 0
    builds = [Obfuscated(level="O0", settings=f"{ALL},junk,held-out"), Obfuscated(level="O2", settings=f"{ALL},late")]
    for build, (make, behaviour) in itertools.product(builds, [(corpus.minigzip, engine.gzip_workload),
                                                               (corpus.lua, lua_behaviour)]):
        original = make(build).stripped
        with tempfile.TemporaryDirectory() as scratch:
            source, rebuilt = Path(scratch) / "out.c", Path(scratch) / "rebuilt"
            try:
                expected = behaviour(original)
                round_trip.decompile(round_trip.decant_path(), original, source)
                round_trip.rebuild(source, rebuilt, level="-O0")
                outcome = "same" if behaviour(rebuilt) == expected else "DIFFERENT"
            except (RoundTripError, subprocess.TimeoutExpired) as error:
                outcome = str(error)
        failed += outcome != "same"
        print(f"{original.name} {build}: {outcome}", flush=True)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="only these Csmith programs")
    parser.add_argument("--only", choices=["csmith", "programs"])
    parser.add_argument("--first", type=int, default=1, help="the first seed (default: %(default)s)")
    parser.add_argument("--count", type=int, default=500, help="how many programs that end (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the last seed's files here")
    arguments = parser.parse_args()
    failed = 0 if arguments.seeds or arguments.only == "csmith" else program_failures()
    if arguments.only != "programs":
        seeds = iter(arguments.seeds) if arguments.seeds else itertools.count(arguments.first)
        failed += csmith_failures(seeds, arguments.count, arguments.keep)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
