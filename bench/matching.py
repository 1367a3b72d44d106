"""Finding functions across compilers and optimisation levels: recall, diff, names, and what each evidence is worth."""

import functools
import itertools
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import corpus
import match_corpus
from corpus import Build, Program
from figures import DECANT, Figure, on_all_cores
from match_corpus import REPORTED, TUNING, Function, Package, true_functions

O0, O3, CLANG, I386 = Build("gcc", "O0"), Build("gcc", "O3"), Build("clang", "O2"), Build("gcc", "O2", "i386")
SMALLEST_QUERY = 50
_FOLDER = tempfile.TemporaryDirectory(prefix="decant-")


def decant_json(*arguments: str | Path) -> Any:
    return json.loads(corpus.run([DECANT, *arguments, "--json"]))


def options(without: Sequence[str]) -> list[str]:
    return [f"--without={evidence}" for evidence in without]


def library_of(files: Sequence[Path], without: Sequence[str] = ()) -> Path:
    path = Path(tempfile.mkdtemp(dir=_FOLDER.name)) / "library"
    corpus.run([DECANT, "index", path, *files, *options(without)])
    return path


def programs(packages: Sequence[Package], build: Build) -> list[Program]:
    return on_all_cores(lambda package: match_corpus.program(package, build), packages)


@functools.cache
def pool(build: Build, without: tuple[str, ...] = ()) -> Path:
    """A library of every package, stripped."""
    everything = programs(TUNING + REPORTED, build) + match_corpus.filler()
    return library_of([program.stripped for program in everything], without)


def source_functions(program: Program) -> dict[int, Function]:
    return {address: f for address, f in true_functions(program.unstripped).items() if not f.is_fragment}


def results_by_address(library: Path, file: Path, without: Sequence[str] = ()) -> dict[int, Any]:
    results = decant_json("search", library, file, "--top=2", *options(without))["results"]
    return {int(result["address"], 16): result for result in results}


@dataclass(frozen=True)
class Recall:
    hits: int
    queries: int
    pool_size: int

    def figure(self, name: str, at_least: float | None = None) -> Figure:
        return Figure(f"Recall@1, {name}", self.hits / self.queries, at_least,
                      detail=f"{self.queries} queries, pool of {self.pool_size}")


def recall(query: Build, target: Build, packages: Sequence[Package] = REPORTED,
           without: tuple[str, ...] = ()) -> Recall:
    """Each function that both builds have is a query. One that is not found at all, or ties for first, is a miss."""
    library = pool(target, tuple(evidence for evidence in without if evidence != "context"))
    hits = queries = 0
    for ours, theirs in zip(programs(packages, query), programs(packages, target)):
        truth = source_functions(theirs)
        present = {name for function in truth.values() for name in function.names}
        results = results_by_address(library, ours.stripped, without)
        for address, function in source_functions(ours).items():
            if function.size < SMALLEST_QUERY or not function.names & present:
                continue
            queries += 1
            best, *rest = results.get(address, {}).get("matches") or [None]
            if best and best["file"] == str(theirs.stripped) and all(m["score"] < best["score"] for m in rest):
                found = truth.get(int(best["address"], 16))
                hits += bool(found and found.names & function.names)
    return Recall(hits, queries, sum(file["functions"] for file in decant_json("index", library, "--list")["files"]))


def diff_counts(ours: dict[int, Function], theirs: dict[int, Function], matches: Any, smallest: int) -> list[int]:
    """How many pairs are right, made and possible, among those whose first function has at least that size.
    A pair with a fragment of a function that is also there is wrong."""
    present = {name for function in theirs.values() if not function.is_fragment for name in function.names}
    possible = {f.names for f in ours.values() if f.size >= smallest and f.names & present and not f.is_fragment}
    right, wrong = set(), 0
    for match in matches:
        x, y = ours.get(int(match["a"], 16)), theirs.get(int(match["b"], 16))
        if (x.size < smallest) if x else not y:  # the symbols of start-up code have no size
            continue
        if x and y and x.names & y.names and not x.is_fragment and not y.is_fragment:
            right.add(x.names)
        else:
            wrong += 1
    return [len(right), len(right) + wrong, len(possible)]


def diff_figures(name: str, first: Build, second: Build, at_least: float | None = None) -> Iterator[Figure]:
    diffs = [(true_functions(a.unstripped), true_functions(b.unstripped),
              decant_json("diff", a.stripped, b.stripped)["matches"])
             for a, b in zip(programs(REPORTED, first), programs(REPORTED, second))]
    for sizes, smallest in [(f"{SMALLEST_QUERY} bytes or more", SMALLEST_QUERY), ("every size", 0)]:
        right, made, possible = map(sum, zip(*(diff_counts(*diff, smallest) for diff in diffs)))
        yield Figure(f"diff F1, {name}, {sizes}", 2 * right / (made + possible), at_least,
                     detail=f"{possible} pairs, precision {right / made:.3f}, recall {right / possible:.3f}")


def quarter_of(package: Package, build: Build) -> Program:
    """Every fourth source file, so that the library lacks most functions yet holds their close relations."""
    return match_corpus.combined(f"quarter-{package.name}", build,
                                 list(match_corpus.objects(package, build).values())[1::4])


def name_figures(name: str, indexed: Sequence[Program], packages: Sequence[Package] = REPORTED) -> Iterator[Figure]:
    library = library_of([program.unstripped for program in indexed])
    known = {name for program in indexed for f in true_functions(program.unstripped).values() for name in f.names}
    right = applied = present = queries = 0
    verdicts = []
    for program in programs(packages, O0) + programs(packages, CLANG):
        results = results_by_address(library, program.stripped)
        for address, function in true_functions(program.unstripped).items():
            result = results.get(address, {})
            queries += 1
            present += bool(function.names & known)
            applied += bool(result.get("suggested_name"))
            right += result.get("suggested_name") in function.names
            verdicts += [(match["confidence"], (match["name"] or "").split(".")[0] in function.names)
                         for match in result.get("matches", [])[:1]]
    yield Figure(f"Precision of names, {name}", right / applied, 0.99,
                 detail=f"{queries} functions, {present} in the library, {applied} named")
    yield Figure(f"Share named of those in the library, {name}", right / present)
    tenths = itertools.groupby(sorted(verdicts), lambda verdict: min(int(10 * verdict[0]), 9))
    error = sum(abs(sum(chance - was_right for chance, was_right in group)) for _, group in tenths)
    yield Figure(f"Calibration error, {name}", error / len(verdicts))


def measure() -> Iterator[Figure]:
    labels = {O0: "gcc -O0", O3: "gcc -O3", CLANG: "clang -O2", I386: "i386 gcc -O2"}
    for target, query in [*itertools.permutations((O3, O0, CLANG), 2), (O3, I386)]:
        is_target = target == O3 and query != I386
        yield recall(query, target).figure(f"{labels[query]} in {labels[target]}", 0.9 if is_target else None)
    for without in [("optimiser",), ("strings",), ("context",), ("strings", "context"),
                    ("optimiser", "strings", "context")]:
        yield recall(O0, O3, without=without).figure(f"-O0 in -O3, no {', '.join(without)}",
                                                     0.7 if without == ("strings", "context") else None)
    yield from diff_figures("gcc -O0 against gcc -O3", O0, O3, 0.95)
    yield from diff_figures("clang -O2 against gcc -O3", CLANG, O3)
    others = programs(TUNING, O3) + match_corpus.filler()
    yield from name_figures("whole packages", others + programs(REPORTED, O3))
    yield from name_figures("most not indexed", others + [quarter_of(package, O3) for package in REPORTED])
