"""Gotos and tokens in the decompiled C, against Ghidra's and against the source's."""

import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import corpus
from corpus import Build, Program
from engine import DIALECT, arch_flag, debian_file, succeeds
from figures import DECANT, Figure, on_all_cores


@dataclass(frozen=True)
class Size:
    gotos: int
    tokens: int


# Ghidra 12.2-DEV's decompiler core, with C library prototypes, on Debian 12's files; counted as `size_of` counts.
GHIDRA = {("coreutils", "ls"): Size(713, 85_509), ("zlib1g", "libz.so*"): Size(512, 108_958),
          ("libsqlite3-0", "libsqlite3.so*"): Size(6_299, 1_091_482), ("bash", "bash"): Size(6_066, 744_724)}
SOURCES: list[tuple[Callable[[Build], Program], Callable[[], list[str | Path]]]] = [
    (corpus.minigzip, corpus.minigzip_arguments), (corpus.lua, corpus.lua_arguments)]
BUILDS = [Build("gcc", "O0"), Build("gcc", "O2"), Build("clang", "O2", pie=False), Build("gcc", "O3", pie=False),
          Build("gcc", "O2", "i386")]

LEXEME = re.compile(r"""(?P<comment> /\*.*?\*/ | //[^\n]* )
                      | (?P<quoted> "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' )
                      | \w+ | -> | \+\+ | -- | <<=? | >>=? | && | \|\| | [-+*/%&|^<>=!]= | \S""",
                    re.DOTALL | re.VERBOSE)
LINE_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)


def size_of(text: str) -> Size:
    """Counts within the bodies of functions, old-style definitions included. A quoted literal is two tokens."""
    gotos = tokens = depth = 0
    in_body, previous = False, ""
    for lexeme in LEXEME.finditer(text):
        if lexeme["comment"]:
            continue
        if depth == 0:
            in_body = lexeme[0] == "{" and previous in (")", ";")
        previous = lexeme[0]
        depth += (previous == "{") - (previous == "}")
        if in_body:
            gotos += previous == "goto"
            tokens += 2 if lexeme["quoted"] else 1
    return Size(gotos, tokens)


def total(sizes: list[Size]) -> Size:
    return Size(sum(size.gotos for size in sizes), sum(size.tokens for size in sizes))


def source_size(arguments: list[str | Path]) -> Size:
    """After preprocessing, and without the inline functions of system headers."""
    pieces = LINE_MARKER.split(corpus.run(["gcc", "-E", "-w", *arguments]))
    return size_of("".join(text for name, text in zip(pieces[1::2], pieces[2::2]) if not name.startswith("/usr/")))


def decompiled_size(path: Path) -> Size:
    """Only C that compiles and has every function counts."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "out.c"
        corpus.run([DECANT, "decompile", path, "-o", source])
        text = source.read_text(errors="replace")
        compiles = succeeds(["gcc", *DIALECT, arch_flag(path), "-fsyntax-only", source])
        if "/* FAILED to decompile" in text or not compiles:
            raise RuntimeError(f"the C for {path} is incomplete or does not compile")
        return size_of(text)


def ratios(name: str, ours: Size, theirs: Size, most_gotos: float, most_tokens: float) -> Iterator[Figure]:
    yield Figure(f"gotos, {name}", ours.gotos / theirs.gotos, at_most=most_gotos,
                 detail=f"{ours.gotos} against {theirs.gotos}")
    yield Figure(f"tokens, {name}", ours.tokens / theirs.tokens, at_most=most_tokens,
                 detail=f"{ours.tokens} against {theirs.tokens}")


def measure() -> Iterator[Figure]:
    for (package, pattern), ghidra in GHIDRA.items():
        name = f"{pattern.rstrip('*')}, times Ghidra's"
        yield from ratios(name, decompiled_size(debian_file(package, pattern)), ghidra, 0.4, 0.7)
    source = total([source_size(arguments()) for _, arguments in SOURCES])
    for build in BUILDS:
        ours = total(on_all_cores(decompiled_size, [program(build).stripped for program, _ in SOURCES]))
        most = 1.0 if build.level == "O0" else 1.5
        yield from ratios(f"zlib and Lua, {build}, times the source's", ours, source, most, most)
