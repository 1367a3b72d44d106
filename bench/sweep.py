"""Decompiles many files, smallest first, and counts crashes, stalls and failed functions.

$DECANT_SWEEP_JOURNAL, if it is set, names a file that gets a line of JSON for each input. A later sweep goes on from
there: it skips the inputs that were clean, and tries the others again.
"""

import dataclasses
import hashlib
import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from figures import DECANT, Figure, on_all_cores

# Processor time past which a run counts as a stall: about ten times what dense code needs.
GRACE_SECONDS, SECONDS_PER_MB = 20, 15
# Larger files are taken one at a time, for the memory that each needs.
LARGE = 30_000_000


@dataclasses.dataclass(frozen=True)
class Outcome:
    digest: str
    path: str
    functions: int
    failures: dict[str, int]
    """How many functions failed, by the reason given."""
    crashed: bool
    """Or stalled, or refused the file."""
    seconds: float
    peak_mib: int

    def is_clean(self) -> bool:
        return not self.failures and not self.crashed


def distinct(paths: Iterable[Path]) -> dict[str, Path]:
    """One path for each content, by its digest, smallest first."""
    found: dict[str, Path] = {}
    for path in sorted(paths, key=lambda path: (path.stat().st_size, path)):
        with path.open("rb") as file:
            found.setdefault(hashlib.file_digest(file, "sha1").hexdigest(), path)
    return found


def decompiled(digest: str, path: Path) -> Outcome:
    allowed = GRACE_SECONDS + SECONDS_PER_MB * path.stat().st_size // 1_000_000
    with subprocess.Popen(["prlimit", f"--cpu={allowed}", DECANT, "decompile", "-j1", path],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        marks = subprocess.run(["grep", "-aE", r"^(}$|/\* FAILED to decompile)"], stdin=child.stdout,
                               stdout=subprocess.PIPE, text=True, env={**os.environ, "LC_ALL": "C"}, check=False)
        _, status, usage = os.wait4(child.pid, 0)
    failures = Counter(marks.stdout.splitlines())
    functions = failures.pop("}", 0)
    return Outcome(digest, str(path), functions, dict(failures), status != 0,
                   round(usage.ru_utime + usage.ru_stime, 2), usage.ru_maxrss // 1024)


class Journal:
    def __init__(self) -> None:
        self.path = Path(os.environ.get("DECANT_SWEEP_JOURNAL", os.devnull))
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.latest = {outcome.digest: outcome for outcome in (Outcome(**json.loads(line)) for line in lines)}

    def outcome(self, digest: str, path: Path) -> Outcome:
        if digest in self.latest and self.latest[digest].is_clean():
            return self.latest[digest]
        outcome = decompiled(digest, path)
        with self.path.open("a") as file:
            file.write(json.dumps(dataclasses.asdict(outcome)) + "\n")
        if not outcome.is_clean():
            print(f"{path}:", "crashed, stalled or refused" if outcome.crashed else outcome.failures, flush=True)
        return outcome


def robustness(whose: str, sample: list[Path], total: int) -> Iterator[Figure]:
    journal, files = Journal(), list(distinct(sample).items())
    small = sum(path.stat().st_size < LARGE for _, path in files)
    outcomes = on_all_cores(lambda file: journal.outcome(*file), files[:small])
    outcomes += [journal.outcome(*file) for file in files[small:]]
    functions = sum(outcome.functions for outcome in outcomes)
    failed = sum(sum(outcome.failures.values()) for outcome in outcomes)
    detail = f"{len(sample)} of {total} files, {len(files)} distinct, {functions} functions, {failed} failed"
    yield Figure(f"{whose} files that crash, stall or are refused", sum(outcome.crashed for outcome in outcomes),
                 at_most=0, detail=detail)
    yield Figure(f"{whose} failed functions in 10,000", 10000 * failed / functions, at_most=1, detail=detail)
