"""Each program in idioms/ goes round the trip, and its C must read as its comments say:

    // builds: gcc,-O3,-m64 clang,-O2,-m32     how it is compiled; ROUND_TRIPS=all also runs the others, unread
    // name has: REGEX                         the function's body, with white space as single blanks, matches
    // name lacks gcc -m64: REGEX              it does not, in the builds that have these words
"""

import os
import re
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from round_trip import Configuration, RoundTripError, applies, configurations, decant_path, round_trip, setting

PROGRAMS = Path(__file__).parent / "idioms"
EXPECTATION = re.compile(r"^// ([\w,]+) (has|lacks)([^:\n]*): (.*)$", re.MULTILINE)


def body_of(name: str, text: str) -> str:
    found = re.search(rf"^\w[^\n]*\b{name}_?(\([^;{{]*\) {{\n.*?)^}}", text, re.MULTILINE | re.DOTALL)
    return " ".join(found[1].split()) if found else ""


def faults_of(source: Path, configuration: Configuration, is_read: bool) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            text = round_trip(decant_path(), source, configuration, Path(scratch))
        except RoundTripError as error:
            return [str(error)]
    faults = []
    for names, verb, words, pattern in EXPECTATION.findall(source.read_text()) if is_read else []:
        for name in names.split(",") if set(words.split()) <= set(configuration.words()) else []:
            body = body_of(name, text)
            if not body or bool(re.search(pattern, body)) != (verb == "has"):
                faults.append(f"{name} {verb} {pattern}, but is: {body[:900]}")
    return faults


def trips_of(source: Path) -> list[tuple[Path, Configuration, bool]]:
    read = [Configuration(*build.split(","), symbols="symbols", rebuild_level="-O0")
            for build in setting(source, "builds") or []]
    others = configurations() if os.environ.get("ROUND_TRIPS") == "all" else []
    return [(source, each, each in read) for each in read + others if applies(source, each)]


class IdiomsTest(unittest.TestCase):
    def test_programs_read_as_their_source(self) -> None:
        trips = [trip for source in sorted(PROGRAMS.glob(os.environ.get("IDIOMS", "*") + ".c"))
                 for trip in trips_of(source)]
        self.assertTrue(trips)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for (source, configuration, _), faults in zip(trips, pool.map(lambda trip: faults_of(*trip), trips)):
                with self.subTest(f"{source.name} -c {configuration}"):
                    if faults:
                        self.fail("\n".join(faults))
