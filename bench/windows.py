"""Windows programs: function starts in stripped PE files, and Wine's own files decompiled.

$DECANT_WINE_SAMPLE, if it is set, is how many of Wine's files to take, by a seeded choice.
$DECANT_MSVC_FILES, if it is set, names a folder of x86-64 files from MSVC, each with its .pdb beside it.
"""

import json
import os
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import corpus
import windows_corpus
from figures import DECANT, Figure, on_all_cores
from starts import score
from sweep import robustness
from windows_corpus import Build

SYMBOL = re.compile(r"\(sec +(\d+)\)\(fl \w+\)\(ty +(\d+)\)\(scl +\d+\) \(nx \d\) (\w+) ([^.\s]\S*)")
EXPORT = re.compile(r"\] +(\w+) Export RVA")
PDB_FUNCTION = re.compile(r"(?:PROC32 .*\n.*|PUB32 .*`(?!__imp_load|__tailMerge)[^`]*`\n.*function.*)addr = 0001:(\d+)")
SECTION = re.compile(r"^ +(\d+) \S+ +\w+ +(\w+)", re.MULTILINE)


def true_starts(path: Path) -> set[int]:
    """The symbols that have a function's type, and the exported ones in .text, since assembly gives none a type.

    A cold part is a piece of another function.
    """
    listing = corpus.run(["objdump", "--section-headers", "--syms", "--private-headers", path])
    sections = {int(index) + 1: int(address, 16) for index, address in SECTION.findall(listing.split("Sections:")[1])}
    base = int(re.findall(r"ImageBase\s+(\w+)", listing)[0], 16)
    exports = {base + int(offset, 16) for offset in EXPORT.findall(listing)}
    symbols = [(sections[int(section)] + int(offset, 16), kind == "20", section == "1")
               for section, kind, offset, name in SYMBOL.findall(listing)
               if int(section) in sections and ".cold" not in name]
    return {address for address, is_typed, in_text in symbols if is_typed or (in_text and address in exports)}


def start_of_code(path: Path) -> int:
    sections = SECTION.findall(corpus.run(["objdump", "--section-headers", path]))
    return int(sections[0][1], 16) if sections else 0


def compared(stripped: Path, truth: set[int]) -> tuple[set[int], set[int]]:
    """Stubs that jump to imports are not listed, and some have symbols that call them functions; those are left out."""
    functions = json.loads(corpus.run([DECANT, "functions", stripped, "--json"]))["functions"]
    with tempfile.NamedTemporaryFile() as text:
        corpus.run(["objcopy", "-O", "binary", "-j", ".text", stripped, text.name])
        code = Path(text.name).read_bytes()
    base = start_of_code(stripped)
    return ({start for start in truth if code[start - base:start - base + 2] != b"\xff\x25"},
            {int(function["address"], 16) for function in functions})


def starts(unstripped: Path, without: list[str]) -> tuple[set[int], set[int]]:
    with tempfile.TemporaryDirectory() as scratch:
        stripped = Path(scratch) / unstripped.name
        corpus.run(["x86_64-w64-mingw32-strip", *(f"-R{name}" for name in without), "-o", stripped, unstripped])
        return compared(stripped, true_starts(unstripped))


def msvc_starts(folder: Path) -> Iterator[tuple[set[int], set[int]]]:
    for path in sorted(folder.iterdir()):
        if path.suffix != ".pdb" and path.with_suffix(".pdb").exists():
            listing = corpus.run(["llvm-pdbutil", "dump", "-symbols", "-publics", path.with_suffix(".pdb")])
            base = start_of_code(path)
            yield compared(path, {base + int(offset) for offset in PDB_FUNCTION.findall(listing)})


def measure() -> Iterator[Figure]:
    files = windows_corpus.wine_files()
    sample = random.Random(1).sample(files, int(os.environ.get("DECANT_WINE_SAMPLE", len(files))))
    for machine, tables in ("x86_64", ".pdata"), ("i686", ".eh_frame"):
        programs = [windows_corpus.unstripped(make(Build(machine)))
                    for make in (windows_corpus.minigzip, windows_corpus.lua)]
        yield score(f"F1, minigzip and Lua, {machine}", [starts(path, []) for path in programs], 0.99)
        bare = [starts(path, [tables]) for path in programs]
        yield score(f"F1, minigzip and Lua, {machine}, no {tables}", bare, 0.99)
    if folder := os.environ.get("DECANT_MSVC_FILES"):
        yield score("F1, MSVC", list(msvc_starts(Path(folder))), 0.99)
    pairs = on_all_cores(lambda path: starts(path, []), sample)
    yield score("F1, Wine", [(truth, found) for truth, found in pairs if truth], 0.99)
    yield from robustness("Wine's", sample, len(files))
