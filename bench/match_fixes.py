"""What `diff` reports for upstream security fixes that Debian carries as patches, each built without and with it."""

import itertools
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import corpus
import match_corpus
from figures import Figure
from match_corpus import Package, true_functions
from matching import O0, O3, decant_json

FIXES_OF_A_PACKAGE = 2


def machine_code(object_file: Path) -> dict[str, str]:
    """Each function's instructions, without the numbers that the compiler gives to labels and copies."""
    code: dict[str, str] = {}
    listing = corpus.run(["objdump", "--disassemble", "--reloc", "--no-show-raw-insn", object_file])
    for name, body in re.findall(r"^\w+ <([^.>]+)[^>]*>:\n((?:.+\n)+)", listing, re.MULTILINE):
        code[name] = code.get(name, "") + re.sub(r"\.(LC)?\d+|\.(rodata|data|bss|text)\S*", "", body)
    return code


def differing(before: Path, after: Path) -> set[str]:
    old, new = machine_code(before), machine_code(after)
    return {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}


@dataclass(frozen=True)
class Fix:
    package: Package
    source: Path
    folder: Path  # holds the source as it was before, and its object files

    def touched(self) -> set[str]:
        return differing(self.folder / "before-O0.o", self.folder / "after-O0.o")


def undo(package: Package, patch: Path) -> Fix | None:
    """Nothing unless the patch changes the code of just one compiled file, and no later patch is in the way."""
    tree = corpus.source_package(package.name)
    pieces = re.split(r"^(?=--- \S+.*\n\+\+\+ )", patch.read_text(encoding="latin-1"), flags=re.MULTILINE)[1:]
    by_file = {Path(piece.splitlines()[1].split()[1].partition("/")[2]): piece for piece in pieces}
    compiled = [source for source in match_corpus.sources(package, tree) if source in by_file]
    if len(compiled) != 1 or any(path.suffix == ".h" for path in by_file):
        return None
    source = compiled[0]

    def make(folder: Path) -> None:
        (folder / source).parent.mkdir(parents=True, exist_ok=True)
        if subprocess.run(["patch", "--reverse", "--force", "--fuzz=0", "--reject-file=-", "-o", folder / source,
                           tree / source], input=by_file[source].encode("latin-1"), capture_output=True,
                          check=False).returncode:
            return
        flags = [*match_corpus.flags(package, tree), f"-I{tree / source.parent}", "-c", str(source), "-o"]
        corpus.run([*O0.command(), "-D__LINE__=0", *flags, folder / "before-O0.o"], folder)
        corpus.run([*O0.command(), "-D__LINE__=0", *flags, folder / "after-O0.o"], tree)
        if Fix(package, source, folder).touched():
            corpus.run([*O3.command(), *flags, folder / "before.o"], folder)

    folder = corpus.cached(f"match/fixes/{package.name}/{patch.name}", make)
    return Fix(package, source, folder) if (folder / "before.o").exists() else None


def fixes(package: Package) -> Iterator[Fix]:
    """The latest ones."""
    folder = corpus.source_package(package.name) / "debian/patches"
    series = (folder / "series").read_text(encoding="utf-8") if (folder / "series").exists() else ""
    names = re.findall(r"^[^#\s]*cve\S*", series, re.MULTILINE | re.IGNORECASE)
    undone = (undo(package, folder / name) for name in reversed(names))
    return itertools.islice(filter(None, undone), FIXES_OF_A_PACKAGE)


@dataclass(frozen=True)
class Outcome:
    functions: int
    touched: set[str]  # whose source the fix changed
    missed: set[str]  # touched, with other machine code, yet not reported
    reported: set[str]  # as added, removed, or changed in more than offsets and line numbers
    false: set[str]  # reported in any way, though neither the source nor the machine code differs


def judge(fix: Fix) -> Outcome:
    objects = match_corpus.objects(fix.package, O3)
    before = match_corpus.combined(f"before-{fix.package.name}-{fix.folder.name}", O3,
                                   list({**objects, fix.source: fix.folder / "before.o"}.values()))
    after = match_corpus.program(fix.package, O3)
    old, new = true_functions(before.unstripped), true_functions(after.unstripped)
    diff = decant_json("diff", before.stripped, after.stripped)

    def names(addresses_a: list[str], addresses_b: list[str]) -> set[str]:
        found = [old.get(int(a, 16)) for a in addresses_a] + [new.get(int(b, 16)) for b in addresses_b]
        return {min(function.names) if function else "?" for function in found}

    def pairs(but: set[str]) -> set[str]:
        matches = [match for match in diff["matches"] if match["change"] not in but]
        return names([match["a"] for match in matches] + diff["only_a"],
                     [match["b"] for match in matches] + diff["only_b"])

    touched, rebuilt = fix.touched(), differing(fix.folder / "before.o", objects[fix.source])
    reported = pairs(but={"none", "layout"})
    return Outcome(len(new), touched, (touched & rebuilt) - reported, reported, pairs(but={"none"}) - rebuilt - touched)


def measure() -> Iterator[Figure]:
    outcomes = [judge(fix) for package in match_corpus.TUNING + match_corpus.REPORTED for fix in fixes(package)]
    touched = sum(len(outcome.touched) for outcome in outcomes)
    yield Figure("Fixes whose changed functions are all reported",
                 sum(bool(outcome.reported) and not outcome.missed for outcome in outcomes), max(len(outcomes), 10),
                 detail=" ".join(name for outcome in outcomes for name in sorted(outcome.missed)))
    yield Figure("Functions reported", sum(len(outcome.reported) for outcome in outcomes),
                 detail=f"of {sum(outcome.functions for outcome in outcomes)}; the source of {touched} changed")
    yield Figure("Functions reported whose machine code is the same", sum(len(outcome.false) for outcome in outcomes),
                 at_most=2, detail=" ".join(name for outcome in outcomes for name in sorted(outcome.false)))
