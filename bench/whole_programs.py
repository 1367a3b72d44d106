"""Objects as whole programs, the share of the serial link, and the cache."""

import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from corpus import PROJECT, binary_package, cached, run, source_package
from figures import DECANT, Figure, timed

EDITS = 200
RUNS = 3
RENAMES = 9
LUA_MAIN = """
void *luaL_newstate(void); void luaL_openlibs(void *); int luaL_loadstring(void *, const char *);
int lua_pcallk(void *, int, int, int, long, void *);
int main(void) {
    void *state = luaL_newstate();
    luaL_openlibs(state);
    return luaL_loadstring(state, "local t = {} for i = 1, 999 do t[i] = ('%5.2f'):format(math.sin(i)) end "
        "table.sort(t) print(table.concat(t):gsub('%d%d', string.reverse)) print(pcall(error, 'no')) "
        "print(coroutine.wrap(function(x) coroutine.yield(x // 3, utf8.char(955)) end)(20))")
        || lua_pcallk(state, 0, 0, 0, 0, 0);
}
"""


def archive(package: str, name: str) -> Path:
    return next(path for path in binary_package(package).rglob(name) if not path.is_symlink())


def main_object(name: str, source: str) -> Path:
    def make(folder: Path) -> None:
        (folder / "main.c").write_text(source, encoding="utf-8")
        run(["gcc", "-O2", "-w", "-c", "main.c"], folder)

    return cached(f"whole-programs/{name}", make) / "main.o"


def round_trips(inputs: list[Path], arguments: list[str], folder: Path) -> bool:
    run(["gcc", *inputs, "-lm", "-o", "original"], folder)
    run([DECANT, "decompile", *inputs, "--whole-program", "-o", "rebuilt.c"], folder)
    line = re.findall(r"^ \*   (cc .*)$", (folder / "rebuilt.c").read_text(encoding="utf-8"), re.MULTILINE)[0]
    run(["sh", "-c", f"{line} -w -o rebuilt"], folder)
    results = [subprocess.run([folder / name, *arguments], capture_output=True, check=False)
               for name in ("original", "rebuilt")]
    return results[0].returncode == results[1].returncode == 0 and results[0].stdout == results[1].stdout


def whole_programs(folder: Path) -> Iterator[Figure]:
    lua = [main_object("lua", LUA_MAIN), archive("liblua5.4-dev", "liblua5.4.a")]
    yield Figure("Lua's objects round-trip", round_trips(lua, [], folder), at_least=1)
    minigzip = (source_package("zlib") / "test/minigzip.c").read_text(encoding="utf-8")
    zlib = [main_object("minigzip", minigzip), archive("zlib1g-dev", "libz.a")]
    yield Figure("zlib's objects round-trip", round_trips(zlib, ["-c", "/usr/bin/ls"], folder), at_least=1)


def random_edits(folder: Path) -> Iterator[Figure]:
    sys.path.append(str(PROJECT / "tests/modules"))
    os.environ["DECANT"] = DECANT
    edits = import_module("edits")
    builds = len(edits.BUILDS)
    different = 0
    for seed in range(100, 100 + builds):
        (folder / str(seed)).mkdir()
        different += edits.compare_edits(seed, EDITS // builds, folder / str(seed))[0]
    yield Figure(f"cached runs that differ, of {EDITS} random edits", different, at_most=0)


def version(library: Path, edit: str, path: Path) -> Path:
    """All of a static library, after a first function whose size decides where the rest goes."""
    source = path.with_suffix(".c")
    source.write_text(f'#include <stdio.h>\nint main(int n) {{ {edit} return puts("start"); }}', encoding="utf-8")
    run(["gcc", "-O2", "-w", "-s", source, "-Wl,--whole-archive", library, "-Wl,--no-whole-archive", "-lm", "-o", path])
    return path


def incremental(name: str, library: Path, folder: Path) -> Iterator[Figure]:
    old = version(library, "", folder / f"{name}-old")
    new = version(library, 'while (n--) printf("%d of them\\n", n * n);', folder / f"{name}-new")
    warm, cache, notes = folder / f"{name}.warm", folder / "cache", folder / "notes"

    def command(program: Path, *options: str | Path) -> list[str | Path]:
        return [DECANT, "decompile", program, "-j1", *options]

    def with_cache(program: Path, *options: str | Path) -> float:
        shutil.copy(warm, cache)
        return timed(command(program, "--cache", cache, *options)).cpu

    run(command(old, "--cache", warm))
    full = min(timed(command(new)).cpu for _ in range(RUNS))
    objdump = min(timed(["objdump", "-d", new]).cpu for _ in range(RUNS))
    yield Figure(f"{name}: CPU s after an edit, cached", min(with_cache(new) for _ in range(RUNS)),
                 at_most=max(full / 7, objdump / 2), detail=f"no cache {full:.3f}, objdump -d {objdump:.3f}")
    shutil.copy(warm, cache)
    plain = subprocess.run(command(new, "--stats"), capture_output=True, text=True, check=True)
    yield Figure(f"{name}: cached output is the same", run(command(new, "--cache", cache)) == plain.stdout, at_least=1)
    share = sum(map(float, re.findall(r"^link.* ([\d.]+)%$", plain.stderr, re.MULTILINE)))
    yield Figure(f"{name}: serial link, % of the time", share, at_most=10)

    def rename(function: str) -> float:
        notes.write_text(f"name 0x{function} renamed_function\n", encoding="utf-8")
        return 1000 * min(with_cache(old, "--notes", notes) for _ in range(RUNS))

    mentions = Counter(re.findall(r"\bsub_([0-9a-f]+)\b", run(command(old))))
    times = [rename(function) for function in random.Random(1).sample(sorted(mentions), RENAMES)]
    yield Figure(f"{name}: CPU ms for a rename, whole file, median", statistics.median(times), at_most=100,
                 detail=f"worst of {RENAMES}: {max(times):.0f}")
    yield Figure(f"{name}: the same for the function that is mentioned most", rename(mentions.most_common(1)[0][0]),
                 at_most=100)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from incremental("Lua", archive("liblua5.4-dev", "liblua5.4.a"), folder)
        yield from incremental("SQLite", archive("libsqlite3-dev", "libsqlite3.a"), folder)
        yield from whole_programs(folder)
        yield from random_edits(folder)
