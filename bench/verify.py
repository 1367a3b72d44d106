"""`decant verify`: false alarms on programs that round-trip, and the share of seeded faults that it catches."""

import collections
import gzip
import hashlib
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import corpus
import faults
from corpus import PROJECT, Build
from faults import Fault, Task
from figures import DECANT, Figure, on_all_cores

sys.path += [str(PROJECT / "conformance"), str(PROJECT / "tests" / "roundtrip")]

import csmith  # noqa: E402
import round_trip  # noqa: E402

CSMITH_SEEDS = range(100_014, 100_020)
TRIES_PER_FAULT = 12
LUA_SCRIPT = """
local words, counts = {}, {}
for word in io.read("a"):gmatch("%a+") do words[#words + 1] = word:lower() end
for _, word in ipairs(words) do counts[word] = (counts[word] or 0) + 1 end
table.sort(words, function(x, y) return #x < #y or (#x == #y and x < y) end)
local each = coroutine.wrap(function() for i = 1, #words, 37 do coroutine.yield(i, words[i]) end end)
for i, word in each do print(("%5d %-12s %q %g"):format(i, word:reverse(), counts[word], i / 7 // 0.25 % 3)) end
local shape = setmetatable({}, {__index = function(_, key) return key << 2 | 1 end, __len = function() return 7 end})
print(shape[5], #shape, select("#", table.unpack(words, 1, 9)), pcall(error, "stop"), math.floor(2 ^ 0.5 * 1e4))
print(load("return ... .. 'x'")(12), string.pack("i2z", 258, "ab"):byte(1, -1), utf8.char(955), ("a,b"):gsub(",", ";"))
collectgarbage()
"""
AWK_SCRIPT = '/[Ll]icen[sc]e/ { n[$1] += NF / 3; sub(/e+/, "<&>"); printf "%s %.2f\\n", $0, n[$1] }'
BC_SCRIPT = b"""define f(n) { auto i, p; p = 1; for (i = 2; i <= n; i++) p *= i; return p; }
f(25) / 7; sqrt(2); e(1) - a(1); t[3] = 2 ^ 70 % 1001; if (t[3] > 5 && t[2] == 0) print "yes ", t[3], "\\n"
obase = 16; 48879.5
"""
SED_SCRIPT = r"/^$/d; s/([a-z]+) ([a-z]+)/\2 \u\1/2; y/abc/xyz/; 5,9{H;d}; 20G; /GNU/{N;s/\n/+/;=}; 30l; $a end"
ED_SCRIPT = b"\n.\ng/free/s/e\\(.\\)/<\\1>/g\n3,9m20\n10,12t0\n5,7j\n30,40d\nu\n/GNU/ka\n'a,+3n\n2l\n,p\nQ\n"


@dataclass(frozen=True)
class Subject:
    """A program, how to run it, and how many faults to seed into it."""

    group: str
    name: str
    binary: Path
    fault_count: int
    tasks: Sequence[Task] = (Task(),)


@dataclass
class Outcome:
    """What became of one program. One that does not round-trip has no checks."""

    subject: Subject
    checks: list[dict[str, Any]] = field(default_factory=list)
    variable_alarms: int = 0
    caught: list[Fault] = field(default_factory=list)
    missed: list[Fault] = field(default_factory=list)


def test_programs(scratch: Path) -> Iterator[Subject]:
    """Each of the round trip's own programs, in one of the builds."""
    for i, source in enumerate(sorted((PROJECT / "tests/roundtrip/programs").glob("*.c"))):
        builds = [build for build in round_trip.configurations() if round_trip.applies(source, build)]
        if builds and round_trip.setting(source, "library") is None:
            build = random.Random(i).choice(builds)
            binary = round_trip.build_original(source, build, Path(tempfile.mkdtemp(dir=scratch)))
            yield Subject("test programs", f"{source.stem} {build}", binary, 3)


def other_programs() -> Iterator[Subject]:
    for seed in CSMITH_SEEDS:
        if program := csmith.native_program(seed):
            yield Subject("Csmith", f"seed {seed}", program, 4)
    text = Path("/usr/share/common-licenses/GPL-3").read_bytes()
    packing = [Task(["-1"], text), Task(["-9"], text), Task(["-d"], gzip.compress(text, mtime=0))]
    build = Build("gcc", "O2", "i386")
    yield Subject("tuned on", f"minigzip {build}", corpus.minigzip(build).stripped, 40, [*packing, Task(["-h"], text)])
    for group, package, path, tasks in [
            ("tuned on", "lua5.4", "usr/bin/lua5.4", [Task(["-e", LUA_SCRIPT], text[:6000])]),
            ("tuned on", "mawk", "usr/bin/mawk", [Task([AWK_SCRIPT], text)]),
            ("held out", "bc", "usr/bin/bc", [Task(["-l"], BC_SCRIPT)]),
            ("tuned on", "sed", "bin/sed", [Task(["-E", SED_SCRIPT], text[:6000])]),
            ("held out", "ed", "bin/ed", [Task([], b"a\n" + text[:6000] + ED_SCRIPT)]),
            ("held out", "gzip", "bin/gzip", [Task(["-n", *task.arguments], task.given) for task in packing])]:
        yield Subject(group, path, corpus.binary_package(package) / path, 40, tasks)


def verify(binary: Path, *options: str | Path) -> Any:
    done = subprocess.run([DECANT, "verify", binary, "--json", "-j1", *options], capture_output=True, text=True,
                          check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def seeded_faults(subject: Subject, lines: list[str], functions: set[str]) -> list[Fault] | None:
    """Faults that change what the program does when it is run, or None if it does not round-trip without them."""
    def find(folder: Path) -> list[Fault] | None:
        program = Path(shutil.copy(subject.binary, folder / "program"))
        expected = [faults.behaviour(program, task) for task in subject.tasks]

        def behaves(fault: int) -> bool:
            return all(faults.behaviour(program, task, fault) == right for task, right in zip(subject.tasks, expected))

        possible = faults.possible_faults(lines, functions, random.Random(subject.name))
        possible = faults.build_switchable(lines, possible[:TRIES_PER_FAULT * subject.fault_count], folder)
        harmful = (fault for fault in possible if not behaves(fault.line))
        return list(itertools.islice(harmful, subject.fault_count)) if behaves(0) else None

    def save(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            (folder / "faults.json").write_text(json.dumps(find(Path(scratch)), default=astuple))

    recipe = repr((lines, subject.name, subject.tasks, subject.fault_count, Path(faults.__file__).read_text()))
    folder = corpus.cached(f"faults/{hashlib.sha256(recipe.encode()).hexdigest()[:24]}", save)
    saved = json.loads((folder / "faults.json").read_text())
    return None if saved is None else [Fault(*fields) for fields in saved]


def check_alone(binary: Path, text: str, names: set[str], addresses: dict[str, str]) -> Any:
    """The report on some functions, from a file that defines hardly any others."""
    if not names:
        return {"functions": [], "variables": []}
    callees = faults.small_callees(text)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / "edited.c"
        kept = names.union(*(callees.get(name, ()) for name in names))
        source.write_text(faults.without_bodies(text, addresses.keys() - kept))
        return verify(binary, "--source", source, *(f"-f{addresses[name]}" for name in sorted(names)))


def judge(outcome: Outcome, lines: list[str], seeded: list[Fault]) -> None:
    """A file may hold a fault in each function, unless one may run as part of another. An alarm catches none."""
    addresses = {check["name"]: check["address"] for check in outcome.checks}
    quiet = {check["name"] for check in outcome.checks if check["verdict"] != "differs"}
    callees = collections.defaultdict(set, faults.small_callees("\n".join(lines)))
    while seeded:
        batch: dict[str, Fault] = {}
        for fault in seeded:
            if not any(name in callees[fault.function] or fault.function in callees[name] for name in batch):
                batch.setdefault(fault.function, fault)
        seeded = [fault for fault in seeded if batch.get(fault.function) is not fault]
        report = check_alone(outcome.subject.binary, faults.with_faults(lines, list(batch.values())),
                             quiet & batch.keys(), addresses)
        differing = {check["name"] for check in report["functions"] if check["verdict"] == "differs"}
        for name, fault in batch.items():
            (outcome.caught if name in differing else outcome.missed).append(fault)
            if name not in differing:
                print(f"missed: {outcome.subject.name}, {name}: {lines[fault.line].strip()[:150]}"
                      f" became {fault.text[:150]}", file=sys.stderr)


def examine(subject: Subject) -> Outcome:
    lines = faults.whole_lines(corpus.run([DECANT, "decompile", subject.binary]))
    listed = verify(subject.binary, "--source", os.devnull)["functions"]
    addresses = {check["name"]: check["address"] for check in listed}
    seeded = seeded_faults(subject, lines, set(addresses))
    if seeded is None:
        print(f"does not round-trip: {subject.name}", file=sys.stderr)
        return Outcome(subject)
    # Those that will get a fault are first checked without it in the same kind of file, so that only it can be caught.
    outcome, faulty = Outcome(subject), {fault.function for fault in seeded}
    for part in (faulty, addresses.keys() - faulty):
        report = check_alone(subject.binary, faults.with_faults(lines, []), part, addresses)
        outcome.checks += report["functions"]
        outcome.variable_alarms = max(outcome.variable_alarms, len(report["variables"]))
    for check in outcome.checks:
        if check["verdict"] == "differs":
            print(f"alarm: {subject.name}, {check['name']}: {check['reason']}", file=sys.stderr)
    judge(outcome, lines, seeded)
    return outcome


def share(name: str, part: int, whole: int, at_least: float | None = None, at_most: float | None = None) -> Figure:
    return Figure(f"{name}, %", 100 * part / max(whole, 1), at_least, at_most, f"{part} of {whole}")


def figures_of(group: str, outcomes: list[Outcome]) -> Iterator[Figure]:
    checks = [check for outcome in outcomes for check in outcome.checks]
    verdicts = collections.Counter(check["verdict"] for check in checks)
    caught = sum(len(outcome.caught) for outcome in outcomes)
    checked = len(checks) - verdicts["not checked"]
    yield share(f"{group}: round-trip, and so count", sum(bool(outcome.checks) for outcome in outcomes), len(outcomes))
    yield share(f"{group}: seeded faults caught", caught, caught + sum(len(outcome.missed) for outcome in outcomes),
                at_least=95)
    yield share(f"{group}: false alarms", verdicts["differs"] + sum(outcome.variable_alarms for outcome in outcomes),
                checked, at_most=1)
    yield share(f"{group}: functions checked", checked, len(checks))
    yield share(f"{group}: blocks reached", sum(check["blocks_reached"] for check in checks),
                sum(check["blocks"] for check in checks))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = on_all_cores(examine, [*test_programs(Path(scratch)), *other_programs()])
    for group in dict.fromkeys(outcome.subject.group for outcome in outcomes):
        yield from figures_of(group, [outcome for outcome in outcomes if outcome.subject.group == group])
    yield from figures_of("all", outcomes)
    caught = collections.Counter(fault.kind for outcome in outcomes for fault in outcome.caught)
    missed = collections.Counter(fault.kind for outcome in outcomes for fault in outcome.missed)
    for kind in sorted(caught + missed):
        yield share(f"caught, of kind {kind}", caught[kind], caught[kind] + missed[kind])
