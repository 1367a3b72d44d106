#!/usr/bin/env python3
"""Installs from a fresh clone, deletes the clone, and sends a program round the trip with what is left."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(PROJECT / "tests" / "roundtrip")]

import round_trip  # noqa: E402


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clone, prefix, source = Path(scratch, "clone"), Path(scratch, "prefix"), Path(scratch, "frames.c")
        subprocess.run(["git", "clone", "--quiet", PROJECT.as_uri(), clone], check=True)
        subprocess.run(["make", "install", f"PREFIX={prefix}"], cwd=clone, stdout=subprocess.DEVNULL, check=True)
        shutil.move(clone / "tests/roundtrip/programs/frames.c", source)
        shutil.rmtree(clone)
        round_trip.round_trip(prefix / "bin/decant", source, round_trip.Configuration(), Path(scratch, "trip"))
    print("fresh install: it works without its checkout")


if __name__ == "__main__":
    main()
