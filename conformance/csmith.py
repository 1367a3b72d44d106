#!/usr/bin/env python3
"""Sends Csmith's random programs round the trip, each seed in the next of the 40 builds."""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(PROJECT / "bench"), str(PROJECT / "tests" / "roundtrip")]

import corpus  # noqa: E402
import round_trip  # noqa: E402
from round_trip import Configuration, RoundTripError  # noqa: E402

# Csmith's programs end at once or never, as a rule.
NATIVE_SECONDS = 1


def generate(seed: int, folder: Path) -> Path:
    """Writes the program of that seed, with the flags that it needs."""
    text = subprocess.run(["csmith", "--seed", str(seed)], cwd=folder, capture_output=True, text=True,
                          check=True).stdout
    source = folder / f"seed{seed}.c"
    source.write_text("// flags: -I/usr/include/csmith\n" + text)
    return source


def configuration_of(seed: int) -> Configuration:
    configurations = round_trip.configurations()
    return configurations[seed % len(configurations)]


def native_program(seed: int) -> Path | None:
    """The original, if it builds and ends well. Both outcomes are kept in the corpus."""
    def build(folder: Path) -> None:
        try:
            binary = round_trip.build_original(generate(seed, folder), configuration_of(seed), folder)
            subprocess.run(["prlimit", f"--cpu={NATIVE_SECONDS}", "--core=0", binary], capture_output=True, check=True)
        except (RoundTripError, subprocess.CalledProcessError):
            (folder / "program").unlink(missing_ok=True)
    program = corpus.cached(f"csmith/{seed}", build) / "program"
    return program if program.exists() else None


def attempt(seed: int, keep: Path | None) -> str | None:
    """What went wrong, "" if nothing did, or None if the program does not count."""
    original = native_program(seed)
    if not original:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep.resolve() / str(seed) if keep else Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            round_trip.round_trip_built(round_trip.decant_path(), original, configuration_of(seed), folder)
        except RoundTripError as error:
            return " ".join(str(error).splitlines()[:3])[:240]
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="only these")
    parser.add_argument("--first", type=int, default=100_000, help="the first seed (default: %(default)s)")
    parser.add_argument("--count", type=int, default=2000, help="how many programs that end (default: %(default)s)")
    parser.add_argument("-j", "--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each seed's files here")
    arguments = parser.parse_args()
    counted = failed = tried = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        while not tried or (counted < arguments.count and not arguments.seeds):
            first = arguments.first + tried
            seeds = arguments.seeds or range(first, first + min(100, arguments.count - counted))
            tried += len(seeds)
            for seed, fault in zip(seeds, pool.map(lambda seed: attempt(seed, arguments.keep), seeds)):
                counted += fault is not None
                if fault:
                    failed += 1
                    print(seed, configuration_of(seed), fault, flush=True)
            print(f"csmith: {counted} programs from {tried} seeds, {failed} mismatched (target 0)", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
