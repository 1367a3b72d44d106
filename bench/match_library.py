"""Naming the C library in a static program, and what indexing, diffing and searching cost."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import corpus
import match_corpus
from figures import DECANT, Figure, timed
from match_corpus import REPORTED, TUNING, true_functions
from matching import CLANG, I386, O0, O3, decant_json, library_of, results_by_address

LARGE_LIBRARY = 1_000_000
FOLDERS_OF_BINARIES = ["/usr/lib/x86_64-linux-gnu", "/usr/bin", "/usr/sbin", "/usr/lib/gcc", "/usr/libexec",
                       "/usr/lib32"]


def c_library_figures(package: match_corpus.Package, build: corpus.Build) -> Iterator[Figure]:
    archive = Path(corpus.run([*build.command(), "-print-file-name=libc.a"]).strip())
    program = corpus.link(f"static-{package.name}", str(build), lambda: [
        *match_corpus.link_command(build, list(match_corpus.objects(package, build).values()), "static"),
        "-static-pie"])
    rows = [line.split() for line in corpus.run(["nm", "--defined-only", archive]).splitlines()]
    in_archive = {row[2].split(".")[0] for row in rows if len(row) == 3}
    results = results_by_address(library_of([archive]), program.stripped)
    verdicts = [(bool(function.names & in_archive), results.get(address, {}).get("suggested_name"), function.names)
                for address, function in true_functions(program.unstripped).items()]
    wanted = [name in names for is_wanted, name, names in verdicts if is_wanted]
    applied = [name in names for _, name, names in verdicts if name]
    yield Figure(f"C library functions named in a static program, {build.arch}", sum(wanted) / len(wanted), 0.9,
                 detail=f"of {len(wanted)}")
    yield Figure(f"Precision of those names, {build.arch}", sum(applied) / len(applied), 0.99)


def everything(build: corpus.Build) -> Path:
    files = [file for package in TUNING + REPORTED for file in match_corpus.objects(package, build).values()]
    sqlite = next(corpus.binary_package("libsqlite3-dev").rglob("libsqlite3.a"))
    return match_corpus.combined("everything", build, [*files, "-Wl,--whole-archive", sqlite,
                                                       "-Wl,--no-whole-archive"]).stripped


def cost_figures() -> Iterator[Figure]:
    first, second = everything(O0), everything(O3)
    sizes = [len(decant_json("functions", file)["functions"]) for file in (first, second)]
    times = timed([DECANT, "diff", first, second, "--json"])
    yield Figure("Seconds to diff two large files", times.wall, at_most=10,
                 detail=f"{sizes[0]} and {sizes[1]} functions, {times.cpu:.1f} s of CPU")
    indexing = timed([DECANT, "index", library_of([Path("/usr/bin/true")]), second]).cpu
    yield Figure("CPU time of index over that of decompile", indexing / timed([DECANT, "decompile", second]).cpu,
                 at_most=1, detail=f"{indexing:.1f} s for {sizes[1]} functions")


def machine_library() -> Path:
    """The machine's own binaries, the largest first, until there are enough functions."""
    def make(folder: Path) -> None:
        files = [file for name in FOLDERS_OF_BINARIES for file in corpus.elf_files(Path(name))]
        files.sort(key=lambda file: -file.stat().st_size)
        while files and (not (folder / "library").exists() or size_of(folder / "library") < LARGE_LIBRARY):
            batch = 1 if files[0].stat().st_size > 1 << 22 else 50
            subprocess.run([DECANT, "index", folder / "library", *files[:batch]], capture_output=True, check=False)
            del files[:batch]

    version = decant_json("features", "/usr/bin/true", "-f", "main")["version"]
    return corpus.cached(f"match/machine-{version}", make) / "library"


def size_of(library: Path) -> int:
    return sum(file["functions"] for file in decant_json("index", library, "--list")["files"])


def search_figures() -> Iterator[Figure]:
    library = machine_library()
    size = size_of(library)
    yield Figure("Functions in the library of the machine's binaries", size, LARGE_LIBRARY,
                 detail=f"{library.stat().st_size // size} bytes each")
    queries = {"libxml2": match_corpus.program(REPORTED[-1], CLANG).stripped, "every package": everything(O3)}
    for name, query in queries.items():
        with subprocess.Popen([DECANT, "search", library, query, "--json"], stdout=subprocess.PIPE) as search:
            assert search.stdout
            count = len(json.load(search.stdout)["results"])
            usage = os.wait4(search.pid, 0)[2]
        yield Figure(f"CPU ms a function to search it, {name}", 1000 * (usage.ru_utime + usage.ru_stime) / count,
                     at_most=5, detail=f"{count} functions")
        yield Figure(f"Peak MiB to search it, {name}", usage.ru_maxrss / 1024, at_most=1024)


def measure() -> Iterator[Figure]:
    for build in (O3, I386):
        yield from c_library_figures(next(package for package in REPORTED if package.name == "mujs"), build)
    yield from cost_figures()
    yield from search_figures()
