"""Static thresholds against traced runs of 30 of Debian's programs, and the time that they take.

Run as a script, it prints the table of docs/density.md before the figures.
"""

import json
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import corpus
from figures import DECANT, Figure, timed

# Short, since each instruction costs a trip through the kernel.
WORKLOADS = [
    "bash -c 'f() { (($1)) && f $(($1 - 1)); }; f 3; echo ${PATH%:*}'", "bzip2 -dc words.bz2", "cat -n words",
    "cmp -l words other", "cut -d ' ' -f 2 words", "dash -c 'for i in 1 2 3; do echo $((i * i)); done'",
    "date -u -d '2001-02-03 + 5 weeks'", "diff -u words other", "du -a .", "find . -name 'w*' -size +0",
    "grep -c 'a.*e' words", "gzip -dc words.gz", "ls -n", "make -rn",
    "mawk '{ n[$1]++ } END { print length(n) }' words",
    "od -t x2 -N 64 words", "patch -o - words words.diff", "perl -e 'print join q(,), sort { $b <=> $a } 1 .. 5'",
    "readelf -h /usr/bin/true", "sed s/a/b/g words", "seq -f %.2f 10", "sha256sum words", "sort -k 2 words",
    "stat -c '%n %s %a' words", "tail -n 3 words", "tar --numeric-owner -cf - words", "uniq -c words", "wc words",
    "xz -dc words.xz", "zstd -dc words.zst",
]
LARGE_PROGRAM = "/usr/bin/python3"
LARGE_SIZE = 700_000


@dataclass(frozen=True)
class Row:
    command: str
    instructions: int
    peak: int
    static_peak: int
    returns_peak: int
    static_returns_peak: int

    def __str__(self) -> str:
        return (f"| `{self.command}` | {self.instructions:,} | {self.peak} | {self.static_peak} | "
                f"{self.static_peak - self.peak} | {self.returns_peak} | {self.static_returns_peak} | "
                f"{self.static_returns_peak - self.returns_peak} |")


def make_inputs(folder: Path) -> None:
    words = [f"{colour} {fruit}\n" for colour in ("red", "green", "pale")
             for fruit in ("apple", "pear", "grape", "fig")]
    (folder / "words").write_text("".join(words))
    (folder / "other").write_text("".join(words).replace("fig", "yam"))
    (folder / "Makefile").write_text("all: a.out\n%.out: words\n\tcp $< $@\n")
    changes = subprocess.run(["diff", "words", "other"], cwd=folder, capture_output=True).stdout
    (folder / "words.diff").write_bytes(changes)
    for packer in ("gzip", "bzip2", "xz", "zstd"):
        corpus.run([packer, "-qk", folder / "words"])


def trace(command: str, folder: Path) -> Row:
    result = subprocess.run([DECANT, "density", "--trace", "--json", "--", *shlex.split(command)], cwd=folder,
                            env={"PATH": "/usr/bin:/bin"}, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    report = json.loads(result.stdout)
    if report["exit_status"] != (command.split()[0] in ("cmp", "diff")):
        raise RuntimeError(f"{command} ended with status {report['exit_status']}")
    return Row(command, report["instructions"], report["peak"], report["static_peak"], report["returns_peak"],
               report["static_returns_peak"])


def trace_all() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        make_inputs(Path(name))
        yield from (trace(command, Path(name)) for command in WORKLOADS)


def tightness(rows: list[Row]) -> Iterator[Figure]:
    gaps = [row.static_peak - row.peak for row in rows]
    returns_gaps = [row.static_returns_peak - row.returns_peak for row in rows]
    yield Figure("runs above their static peak", sum(min(pair) < 0 for pair in zip(gaps, returns_gaps)), at_most=0,
                 detail=f"{len(rows)} programs")
    yield Figure("median gap, peak", statistics.median(gaps), at_most=6, detail=f"{min(gaps)} to {max(gaps)}")
    yield Figure("median gap, returns_peak", statistics.median(returns_gaps), at_most=4,
                 detail=f"{min(returns_gaps)} to {max(returns_gaps)}")


def speed() -> Iterator[Figure]:
    for program, smallest in [(str(shutil.which("bash")), 0), (LARGE_PROGRAM, LARGE_SIZE)]:
        command = [DECANT, "density", program, "--json", "-j", "1"]
        size = json.loads(corpus.run(command))["reachable_instructions"]
        if size < smallest:
            raise RuntimeError(f"{program} has only {size} reachable instructions")
        yield Figure(f"CPU seconds, {Path(program).name} with its libraries", min(timed(command).cpu for _ in range(3)),
                     at_most=2, detail=f"{size} reachable instructions")


def measure() -> Iterator[Figure]:
    yield from tightness(list(trace_all()))
    yield from speed()


if __name__ == "__main__":
    table = []
    for traced in trace_all():
        table.append(traced)
        print(traced, flush=True)
    print(*tightness(table), *speed(), sep="\n")
