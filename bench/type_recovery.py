"""Parameters and struct fields of stripped files, against the DWARF of the unstripped build.

docs/types.md says how each figure is counted.
"""

import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import corpus
import debug_info
import match_corpus
from corpus import Build
from debug_info import RECORDS, Entry
from figures import DECANT, Figure
from match_corpus import Package

Leaf = tuple[int, int]  # offset and size


def sources_of(package: str, *patterns: str, without: tuple[str, ...] = ()) -> list[str | Path]:
    tree = corpus.source_package(package)
    return [path for pattern in patterns for path in sorted(tree.glob(pattern)) if path.name not in without]


MORE_LIBRARIES = [
    Package("lcms2", ["src/*.c"], includes=["include"]),
    Package("hiredis", ["*.c"], r"(test|ssl|dict)\.c"),
    Package("bearssl", [f"src/{part}/*.c" for part in ("ssl", "x509", "hash", "mac", "rand", "aead")],
            includes=["inc", "src"]),
    Package("libwebp", [f"src/{part}/*.c" for part in ("dec", "enc", "utils", "mux", "demux")]),
    Package("libvorbis", ["lib/*.c"], r"(barkmel|psytune|tone)\.c", includes=["include", "lib"],
            headers_from=("libogg-dev", "usr/include")),
]


def library_arguments(name: str) -> list[str | Path]:
    package = next(each for each in match_corpus.TUNING + match_corpus.REPORTED + MORE_LIBRARIES if each.name == name)
    tree = corpus.source_package(name)
    linker = ["-fPIC", "-fuse-ld=lld"] * (package in MORE_LIBRARIES)  # what they leave undefined is imported
    return [*linker, *match_corpus.flags(package, tree), *(tree / path for path in match_corpus.sources(package, tree)),
            corpus.empty_main()]


# The inference is never tuned on these, and only their totals are shown.
HELD_OUT = ["libuv1", "libxml2", "mbedtls", "freetype"]
TUNED_LIBRARIES = ["libyaml", "expat", "jansson", "nghttp2", "libpng1.6", "chipmunk",
                   *(package.name for package in MORE_LIBRARIES)]
PROGRAMS: dict[str, Callable[[], list[str | Path]]] = {
    "minigzip": corpus.minigzip_arguments,
    "lua": corpus.lua_arguments,
    "mujs": lambda: sources_of("mujs", "js*.c", "utf*.c", "regexp.c", "main.c"),
    "bzip2": lambda: sources_of("bzip2", "b[lz]*.c", "*compress.c", "huffman.c", "*table.c",
                                without=("bzip2recover.c",)),
    "cjson": lambda: sources_of("cjson", "cJSON*.c", "test.c"),
    **{name: partial(library_arguments, name) for name in TUNED_LIBRARIES + HELD_OUT},
}
SUBJECTS = [(name, Build()) for name in PROGRAMS if name not in HELD_OUT] + [
    (name, build) for name in ("minigzip", "lua") for build in (Build("clang"), Build(arch="i386"))]


@dataclass
class Tally:
    """Counts of what was right, over any number of programs."""

    counts: Counter[str] = field(default_factory=Counter)

    def note(self, what: str, is_right: bool) -> None:
        self.counts[what] += 1
        self.counts[f"{what} right"] += is_right

    def compare(self, what: str, truth: set[Leaf], found: set[Leaf]) -> None:
        self.counts.update({f"{what} right": len(truth & found), f"{what} true": len(truth),
                            f"{what} found": len(found)})

    def share(self, name: str, what: str, target: float | None) -> Figure:
        right, total = self.counts[f"{what} right"], self.counts[what]
        return Figure(name, right / total, at_least=target, detail=f"{right} of {total}")

    def f1(self, name: str, what: str, target: float | None) -> Figure:
        right, true, found = (self.counts[f"{what} {part}"] for part in ("right", "true", "found"))
        return Figure(name, 2 * right / (true + found), at_least=target,
                      detail=f"precision {right / max(found, 1):.3f}, recall {right / true:.3f}")


def preprocessed(name: str) -> str:
    def make(folder: Path) -> None:
        text = corpus.run(["gcc", "-E", "-P", *PROGRAMS[name]()])
        (folder / "all.i").write_text(text, encoding="utf-8")
        warnings = []
        arguments = PROGRAMS[name]()
        for source in (argument for argument in arguments if isinstance(argument, Path)):
            unit = corpus.run(["gcc", "-E", *(flag for flag in arguments if isinstance(flag, str)), source])
            done = subprocess.run(["gcc", "-fsyntax-only", "-Wunused-parameter", "-xcpp-output", "-"], check=True,
                                  input=re.sub(r"\(void\) ?(\(\w+\)|\w+)(?= ?[;)])", "(void)0", unit), text=True,
                                  capture_output=True, env={"LC_ALL": "C", "PATH": "/usr/bin"})
            warnings.append(done.stderr)
        (folder / "warnings").write_text("".join(warnings), encoding="utf-8")

    folder = corpus.cached(f"uses/{name}", make)
    return "".join((folder / part).read_text(encoding="utf-8") for part in ("all.i", "warnings"))


def unused_parameters(text: str) -> set[tuple[str, str]]:
    unused, function = set(), ""
    for found in re.finditer(r"In function '(\w+)'|unused parameter '(\w+)'", text):
        function = found[1] or function
        if found[2]:
            unused.add((function, found[2]))
    return unused


def kind_of(parameter: Entry) -> str:
    declared = parameter.type()
    assert declared
    if declared.tag == "pointer_type":
        return "pointer"
    return "float" if "float" in declared.text("encoding") else "integer"


def record_of(parameter: Entry) -> Entry | None:
    declared = parameter.type()
    target = declared.type() if declared and declared.tag == "pointer_type" else None
    return target if target and target.tag in RECORDS and target.children else None


def leaves(entry: Entry | None, word: int, is_wanted: Callable[[str], bool], offset: int = 0) -> set[Leaf]:
    """Of an array, only the first element counts."""
    if entry and entry.tag == "array_type":
        return leaves(entry.type(), word, is_wanted, offset)
    if not entry or entry.tag not in RECORDS:
        return {(offset, entry.size(word))} if entry else set()
    return {leaf for member in entry.children if member.tag == "member" and is_wanted(member.text("name"))
            for leaf in leaves(member.type(), word, is_wanted, offset + member.number("data_member_location") +
                               member.number("data_bit_offset") // 32 * 4)}


def decompiled_functions(path: Path, build: Build) -> dict[str, Entry]:
    """Our C is read as the truth is: from the DWARF that it compiles to, once its bodies are emptied."""
    text = re.sub(r"^(\S[^\n]*\)) \{\n.*?^\}", r"\1 {}", corpus.run([DECANT, "decompile", path]), flags=re.M | re.S)
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "ours.c").write_text(text, encoding="utf-8")
        corpus.run(["gcc", "-g", "-c", "-w", corpus.ARCH_FLAGS[build.arch], "ours.c"], Path(scratch))
        return {entry.text("name"): entry for entry in debug_info.entries(Path(scratch) / "ours.o")
                if entry.tag == "subprogram"}


def true_functions(path: Path) -> tuple[dict[int, Entry], dict[str, Entry]]:
    """By address, and the structs by name. A clone such as f.isra.0 does not take what its DWARF says."""
    rows = [line.split() for line in corpus.run(["nm", "--defined-only", path]).splitlines()]
    names = Counter(row[2] for row in rows)
    addresses = {row[2]: int(row[0], 16) for row in rows if names[row[2]] == 1 and row[2] != "main"}
    everything = list(debug_info.entries(path))
    return ({addresses[entry.text("name")]: entry for entry in everything if entry.tag == "subprogram" and
             entry.text("name") in addresses and (entry.text("low_pc") or entry.text("ranges"))},
            {entry.text("name"): entry for entry in everything if entry.tag in RECORDS and entry.children})


def paired(declared: list[Entry], used: list[Entry], ours: list[Entry],
           word: int) -> Iterator[tuple[Entry, Entry | None]]:
    """Each used parameter with ours. On x86-64 floats have their own registers, so they are matched apart."""
    for floats in (False, True) if word == 8 else (None,):
        every, needed, found = ([each for each in row if floats in (None, kind_of(each) == "float")]
                                for row in (declared, used, ours))
        for index, parameter in enumerate(needed if len(found) == len(needed) else every):
            if parameter in needed:
                yield parameter, found[index] if index < len(found) else None


def score(name: str, build: Build) -> Tally:
    program = corpus.link(name, f"{build}-g", lambda: [
        *build.command(), "-g", *PROGRAMS[name](), "-lm", "-Wl,--unresolved-symbols=ignore-all"])
    source, word, tally = preprocessed(name), 8 if build.arch == "x86-64" else 4, Tally()
    unused, accessed = unused_parameters(source), {"", *re.findall(r"(?:->|\.) ?([A-Za-z_]\w*)", source)}
    ours = decompiled_functions(program.stripped, build)
    truths, records = true_functions(program.unstripped)
    given: dict[Entry, Counter[Entry | None]] = defaultdict(Counter)
    for address, truth in truths.items():
        function = ours.get(f"sub_{address:x}") or ours.get(truth.text("name"))
        declared, found = truth.parameters(), function.parameters() if function else []
        used = [each for each in declared if (truth.text("name"), each.text("name")) not in unused]
        tally.note("counts", function is not None and len(used) <= len(found) <= len(declared))
        for parameter, own in paired(declared, used, found, word):
            tally.note("kinds", own is not None and kind_of(own) == kind_of(parameter))
            record = record_of(parameter)
            if record and "_IO_" not in record.text("name"):
                key = record.text("name") or " ".join(member.text("name") for member in record.children)
                given[records.setdefault(key, record)][record_of(own) if own else None] += 1
    for record, choices in given.items():
        fields = leaves(record, word, accessed.__contains__)
        views = {own: leaves(own, word, lambda member: not re.match("bytes_|padding_", member)) for own in choices}
        commonest = max(choices, key=lambda own: choices[own] if own else 0)
        tally.compare("structs", fields, views[commonest])
        for own in choices.elements():
            tally.compare("parameters", fields, views[own])
            tally.note("shared", own is not None and own is commonest)
    return tally


def totals(tallies: list[Tally], label: str) -> Iterator[Figure]:
    total = Tally(sum((tally.counts for tally in tallies), Counter()))
    yield total.share(f"argument count, {label}", "counts", 0.95)
    yield total.share(f"argument kind, {label}", "kinds", 0.90)
    yield total.f1(f"field F1, over parameters that point to structs, {label}", "parameters", 0.85)
    yield total.f1(f"field F1, each struct once, {label}", "structs", None)
    yield total.share(f"parameters that have their struct's commonest type, {label}", "shared", None)


def measure() -> Iterator[Figure]:
    tallies = [score(name, build) for name, build in SUBJECTS]
    for (name, build), tally in zip(SUBJECTS, tallies):
        yield tally.share(f"argument count, {name} {build}", "counts", None)
        yield tally.share(f"argument kind, {name} {build}", "kinds", None)
        yield tally.f1(f"field F1, {name} {build}", "parameters", None)
    yield from totals(tallies, "tuned on")
    yield from totals([score(name, Build()) for name in HELD_OUT], "held out")
