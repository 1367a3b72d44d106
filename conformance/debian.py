#!/usr/bin/env python3
"""Sends Debian's shipped, stripped programs round the trip, and tests them beside the originals.

Each package is put to its own test suite where it ships one, and to a workload in conformance/workloads. A test
counts if the original passes it, or for a workload gives the same output twice. The rebuilt program must do the same.
"""

import argparse
import difflib
import hashlib
import itertools
import json
import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(PROJECT / "bench"), str(PROJECT / "tests" / "roundtrip")]

import corpus  # noqa: E402
import debian_builds  # noqa: E402
import debian_subjects  # noqa: E402
import round_trip  # noqa: E402
import sandbox  # noqa: E402
from debian_subjects import Case, Subject  # noqa: E402
from sandbox import Result  # noqa: E402

COREUTILS_TARGET = 100
BATCH_TARGET = 0.9
LEAST_OUTPUT = 200


def libraries(package: str) -> list[Path]:
    """The unpacked library packages that `package` needs and this machine lacks."""
    def ask(folder: Path) -> None:
        (folder / "plan").write_text(corpus.run(["apt-get", "-s", "--no-install-recommends", "install", package]))
    plan = (corpus.cached(f"needs/{package}", ask) / "plan").read_text()
    return [corpus.binary_package(name) for name in re.findall(r"^Inst (lib\S+) \(", plan, re.MULTILINE)]


def gather(subject: Subject, folder: Path) -> list[Path]:
    """Copies the programs and all that they load into one folder, and gives the copies of those to be rebuilt."""
    folder.mkdir(parents=True, exist_ok=True)
    own = [corpus.binary_package(name) for name in subject.packages]
    chosen = []
    copied = set()
    for tree in dict.fromkeys([*own, *(tree for name in subject.packages for tree in libraries(name))]):
        files = corpus.elf_files(tree)
        for path in files:
            if path.name in copied:
                continue
            copied.add(path.name)
            shutil.copyfile(path, folder / path.name)
            (folder / path.name).chmod(0o755)
            if tree in own and (not subject.only or any(path.match(pattern) for pattern in subject.only)):
                chosen.append(folder / path.name)
        for link in tree.rglob("*"):
            if link.is_symlink() and link.resolve() in files and not (folder / link.name).exists():
                (folder / link.name).symlink_to(link.resolve().name)
    if subject.own_build:
        program = debian_builds.build(*subject.own_build)
        (folder / program.name).unlink(missing_ok=True)
        return [Path(shutil.copy(program, folder))]
    return chosen


@dataclass
class Verdict:
    files: list[str]
    unbuilt: list[str] = field(default_factory=list)
    counted: list[Case] = field(default_factory=list)
    failed: list[Case] = field(default_factory=list)

    def passed(self) -> bool:
        return bool(self.counted) and not self.unbuilt and not self.failed


class Trial:
    """One subject, in a folder that holds original/, rebuilt/, the C files and a log of each failure."""

    def __init__(self, subject: Subject, folder: Path, compiler: str, level: str) -> None:
        self.subject, self.folder, self.compiler, self.level = subject, folder, compiler, level
        self.files = gather(subject, folder / "original")
        shutil.rmtree(folder / "rebuilt", ignore_errors=True)
        shutil.copytree(folder / "original", folder / "rebuilt", symlinks=True)

    def rebuild(self, original: Path) -> bool:
        """If it fails, the original stays in its place, so that the package's other programs can still be tested."""
        c_file = self.folder / f"{original.name}.c"
        try:
            text = round_trip.decompile(round_trip.decant_path(), original, c_file)
            c_file.write_text(text + round_trip.ADDED_CODE)
            key = hashlib.sha256(f"{self.compiler}{self.level}{text}".encode()).hexdigest()[:16]
            built = self.folder / f"{original.name}.{key}"
            if not built.exists():
                search = f"-L{original.parent} -Wl,-rpath-link,{original.parent}"
                round_trip.rebuild(c_file, built, self.compiler, f"{self.level} {search}")
            shutil.copyfile(built, self.folder / "rebuilt" / original.name)
        except round_trip.RoundTripError as error:
            print(f"{self.subject.name}: {original.name}: {' '.join(str(error).splitlines()[:3])[:300]}", flush=True)
            return False
        return True

    def run(self, case: Case, variant: str) -> Result:
        folders = {"bin": self.folder / variant, "package": corpus.binary_package(self.subject.packages[0])}
        return sandbox.run(case.script, folders | self.subject.folders, self.subject.seconds)

    def expected(self, case: Case) -> Result:
        def record(folder: Path) -> None:
            (folder / "result").write_text(json.dumps(asdict(self.run(case, "original"))))
        inputs = b"".join(path.read_bytes() for path in sorted(debian_subjects.WORKLOADS.iterdir())
                          if f"/tmp/workloads/{path.name}" in case.script)
        key = hashlib.sha256(case.script.encode() + inputs).hexdigest()[:16]
        recorded = corpus.cached(f"expected/{self.subject.name}/{key}", record) / "result"
        return Result(**json.loads(recorded.read_text()))

    def agrees(self, case: Case) -> bool | None:
        """None if the test does not count: the original skips it, fails it, or does not repeat itself."""
        def same(result: Result) -> bool:
            return result.status == expected.status and (case.checks_itself or result.output == expected.output)

        expected = self.expected(case)
        if expected.status == sandbox.TIMED_OUT or (case.checks_itself and expected.status):
            return None
        if case.name == "workload" and (len(expected.output) < LEAST_OUTPUT or "status 127" in expected.output):
            return None
        actual = self.run(case, "rebuilt")
        if same(actual):
            return True
        if not same(self.run(case, "original")):
            return None
        log = self.folder / f"{case.name.replace('/', '_')}.log"
        difference = difflib.unified_diff(expected.output.split("\n"), actual.output.split("\n"), lineterm="")
        log.write_text(actual.output if case.checks_itself else "\n".join(difference), encoding="latin-1")
        print(f"{self.subject.name}: {case.name} differs", flush=True)
        return False


def judge(subject: Subject, arguments: argparse.Namespace, jobs: int) -> Verdict:
    cases = [case for case in subject.cases if re.search(arguments.tests, case.name)]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        trial = Trial(subject, (arguments.keep or Path(scratch)).resolve() / subject.name, arguments.compiler,
                      f"-O{arguments.level}")
        verdict = Verdict([path.name for path in trial.files])
        built = pool.map(trial.rebuild, trial.files)
        verdict.unbuilt = [name for name, is_built in zip(verdict.files, built) if not is_built]
        for case, agrees in zip(cases, pool.map(trial.agrees, cases)):
            verdict.counted += [case] * (agrees is not None)
            verdict.failed += [case] * (agrees is False)
    print(f"{subject.name}: {len(verdict.files) - len(verdict.unbuilt)} of {len(verdict.files)} files rebuilt; "
          f"{len(verdict.counted) - len(verdict.failed)} of {len(verdict.counted)} tests as the original, "
          f"{len(cases) - len(verdict.counted)} not counted", flush=True)
    return verdict


def report_programs(verdict: Verdict) -> bool:
    """A failed test counts against each program that it names, and against all if it names none."""
    programs = {name for name in verdict.files if not name.endswith(".so")}
    wrong = {*verdict.unbuilt, *(name for case in verdict.failed for name in case.programs or programs)}
    print(f"coreutils: {len(programs - wrong)} of {len(programs)} programs pass (target {COREUTILS_TARGET})")
    return len(programs - wrong) >= COREUTILS_TARGET


def judge_batch(name: str, subjects: list[Subject], arguments: argparse.Namespace) -> bool:
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = sum(verdict.passed() for verdict in pool.map(lambda subject: judge(subject, arguments, 1), subjects))
    share = passed / len(subjects)
    print(f"{name}: {passed} of {len(subjects)} packages pass, {share:.0%} (target {BATCH_TARGET:.0%})")
    return share >= BATCH_TARGET


def main() -> int:
    batches = debian_subjects.batches()
    shipped = itertools.chain(debian_subjects.core_workloads(), *batches.values())
    batches["builds"] = list(debian_builds.subjects({subject.name: subject for subject in shipped}, seed=1))
    others = {subject.name: subject for subjects in batches.values() for subject in subjects}
    everything = [*debian_subjects.CORE, *batches]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=everything, help=f"{', '.join(everything)} or a batch's package")
    parser.add_argument("--tests", default="", metavar="REGEX", help="only the tests with such a name")
    parser.add_argument("--compiler", default="gcc", help="to rebuild with")
    parser.add_argument("-O", dest="level", default="2", help="its optimisation level")
    parser.add_argument("-j", "--jobs", type=int, default=2 * len(os.sched_getaffinity(0)))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the C, the programs and the logs here")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*everything, *others}:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    os.umask(0o022)
    met = []
    for name in arguments.names:
        if name in batches:
            met.append(judge_batch(name, batches[name], arguments))
            continue
        verdict = judge(others.get(name) or debian_subjects.CORE[name](), arguments, arguments.jobs)
        met.append(report_programs(verdict) if name == "coreutils" else verdict.passed())
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
