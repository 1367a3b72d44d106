"""Each program in programs/ must behave the same after the round trip.

DECANT names the decompiler. ROUND_TRIPS is how many configurations each program gets (default 2), or "all";
ROUND_TRIP_SEED chooses them.
"""

import os
import random
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from round_trip import Configuration, RoundTripError, applies, configurations, decant_path, round_trip

PROGRAMS = Path(__file__).parent / "programs"


def chosen_configurations(source: Path) -> list[Configuration]:
    possible = [configuration for configuration in configurations() if applies(source, configuration)]
    random.Random(os.environ.get("ROUND_TRIP_SEED", "1") + source.name).shuffle(possible)
    count = os.environ.get("ROUND_TRIPS", "2")
    return possible if count == "all" else possible[:int(count)]


def failure_of(trip: tuple[Path, Configuration]) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            round_trip(decant_path(), *trip, Path(scratch))
        except RoundTripError as error:
            return str(error)
    return None


class RoundTripTest(unittest.TestCase):
    def test_programs_behave_the_same(self) -> None:
        trips = [(source, configuration) for source in sorted(PROGRAMS.glob("*.c"))
                 for configuration in chosen_configurations(source)]
        self.assertTrue(trips)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for (source, configuration), failure in zip(trips, pool.map(failure_of, trips)):
                with self.subTest(f"{source.name} -c {configuration}"):
                    self.assertIsNone(failure)
