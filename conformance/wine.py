"""Sends MinGW's builds of zlib, Lua and the round-trip programs round the trip, and runs them under Debian's Wine.

Debian's Wine runs only 64-bit programs without a second architecture, so the 32-bit ones are only rebuilt. The part
of 32-bit zlib that needs nothing of Windows is also compiled for Linux, and run there.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(PROJECT / "bench"), str(PROJECT / "tests/roundtrip")]

import corpus  # noqa: E402
import windows_corpus  # noqa: E402
from round_trip import (ADDED_CODE, RoundTripError, decant_path, decompile, describe_difference,  # noqa: E402
                        setting, step)
from windows_corpus import Build  # noqa: E402

WINE = "/usr/lib/wine/wine64"
RUN_LIMIT = 300
BUILDS = [Build(), Build(level="O0"), Build(level="O3"), Build(level="Os"), Build(compiler="clang"), Build("i686"),
          Build("i686", "O0")]
# The round-trip programs that need nothing of Linux.
PORTABLE = ["body_values", "calls_conventions", "calls_variadic", "conditional_store", "data_ends", "data_tables",
            "data_variables", "vector_loops", "wide_arithmetic", "x87_stack"]
Behaviour = tuple[int, bytes, bytes]
Trial = tuple[str, Callable[[Path], None]]


def run_wine(folder: Path, arguments: list[str], given: bytes = b"") -> Behaviour:
    environment = os.environ | {"WINEPREFIX": str(corpus.ROOT / "wine"), "WINEDEBUG": "-all", "DISPLAY": "",
                                "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="}
    # Wine's services outlive the program, and would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        done = subprocess.run([WINE, *arguments], cwd=folder, input=given, stdout=output, stderr=subprocess.DEVNULL,
                              env=environment, timeout=RUN_LIMIT, check=False)
        output.seek(0)
        return done.returncode, output.read(), b""


def rebuild(original: Path, folder: Path, level: str) -> None:
    """Decompiles the file, and builds one of the same name in `folder` with the C file's own build line."""
    c_file = folder / "decompiled.c"
    text = decompile(decant_path().resolve(), original, c_file)
    c_file.write_text(text + ADDED_CODE)
    line = next(line[2:] for line in text.splitlines() if "-w64-mingw32-gcc " in line)
    step("rebuilding", ["sh", "-c", f"{line} -{level} -w -o {shlex.quote(original.name)}"], folder)


def compare(build: Build, files: list[Path], observe: Callable[[Path], Behaviour], scratch: Path) -> None:
    """The first file goes round the trip, and the others are used as they are."""
    original, rebuilt = scratch / "original", scratch / "rebuilt"
    for folder in original, rebuilt:
        folder.mkdir(parents=True, exist_ok=True)
        for file in files[folder is rebuilt:]:
            shutil.copy(file, folder)
    rebuild(files[0], rebuilt, "O1" if build.level == "O0" else "O0")
    if build.machine != "x86_64":
        return
    expected, actual = observe(original), observe(rebuilt)
    if not expected[1]:
        raise RoundTripError(f"the original printed nothing, and ended with status {expected[0]}")
    if actual != expected:
        raise RoundTripError(describe_difference(expected, actual))


def observe_minigzip(folder: Path) -> Behaviour:
    text = b"".join(path.read_bytes() for path in sorted(corpus.source_package("zlib").glob("*.c")))
    packed = [run_wine(folder, ["minigzip.exe", option], text) for option in ("-1", "-9", "-h")]
    unpacked = run_wine(folder, ["minigzip.exe", "-d"], packed[1][1])
    return unpacked[0], b"".join(output for _, output, _ in [*packed, unpacked]), b""


def try_minigzip(build: Build, scratch: Path) -> None:
    compare(build, [windows_corpus.minigzip(build)], observe_minigzip, scratch)


def try_zlib_library(build: Build, scratch: Path) -> None:
    compare(build, [windows_corpus.zlib_library(build), windows_corpus.zlib_example(build)],
            lambda folder: run_wine(folder, ["example.exe"]), scratch)


def try_zlib_on_linux(build: Build, scratch: Path) -> None:
    tree, driver = corpus.source_package("zlib"), str(PROJECT / "conformance/workloads/zlib_in_memory.c")
    decompile(decant_path().resolve(), windows_corpus.zlib_library(build), scratch / "decompiled.c")
    keywords = [f"-D__{name}=__attribute__(({name}))" for name in ("stdcall", "fastcall", "thiscall")]
    common = ["gcc", "-m32", "-w", "-fno-pie", "-no-pie", f"-I{tree}", driver]
    step("building", [*common, *map(str, sorted(tree.glob("*.c"))), "-o", "original"], scratch)
    step("rebuilding", [*common, *keywords, "-fno-strict-aliasing", "-fwrapv", "-fshort-wchar", "decompiled.c",
                        "-Wl,--unresolved-symbols=ignore-all", "-o", "rebuilt"], scratch)
    runs = [subprocess.run([scratch / name], capture_output=True, check=False) for name in ("original", "rebuilt")]
    expected, actual = [(done.returncode, done.stdout, b"") for done in runs]
    if actual != expected or expected[0]:
        raise RoundTripError(describe_difference(expected, actual))


def run_lua(folder: Path) -> Behaviour:
    corpus.run(["sh", "-e", PROJECT / "conformance/workloads/inputs.sh"], folder)
    # An error message lists the search paths, which would name the program's own folder.
    behaviour = run_wine(folder, ["lua.exe", "-e", "package.path='?.lua';package.cpath='?.dll'", "language.lua"])
    if behaviour[0]:
        raise RoundTripError(f"the {folder.name} Lua stopped with status {behaviour[0]}")
    return behaviour


def try_lua(build: Build, scratch: Path) -> None:
    compare(build, [windows_corpus.lua(build), PROJECT / "conformance/workloads/language.lua"], run_lua, scratch)


def try_program(source: Path, build: Build, scratch: Path) -> None:
    program = scratch / "program.exe"
    step("building", [*build.compiler_command(), f"-{build.level}", "-w", "-s", str(source),
                      *(setting(source, "flags") or []), "-o", str(program)], scratch)
    compare(build, [program], lambda folder: run_wine(folder, [program.name]), scratch)


def trials() -> Iterator[Trial]:
    sources = sorted((PROJECT / "conformance/windows").glob("*.c"))
    sources += [PROJECT / f"tests/roundtrip/programs/{name}.c" for name in PORTABLE]
    for build in BUILDS:
        for source in sources:
            yield f"{source.stem} {build}", partial(try_program, source, build)
        yield f"minigzip {build}", partial(try_minigzip, build)
        yield f"libz.dll {build}", partial(try_zlib_library, build)
        if build.machine == "i686":
            yield f"libz.dll on Linux {build}", partial(try_zlib_on_linux, build)
        yield f"lua {build}", partial(try_lua, build)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the trials whose names have all of these")
    parser.add_argument("-k", "--keep", type=Path, metavar="DIR", help="leave the last trip's files here")
    arguments = parser.parse_args()
    chosen = [(name, trial) for name, trial in trials() if all(word in name for word in arguments.words)]
    failed = 0
    for name, trial in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                trial((arguments.keep or Path(scratch)).resolve())
            except RoundTripError as error:
                failed += 1
                print(f"{name}: {error}", flush=True)
    print(f"{len(chosen) - failed} of {len(chosen)} passed")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
