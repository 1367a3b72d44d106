"""Debian's sources, built in the ways that Debian does not: by clang, for i386, without PIE, and at every level."""

import dataclasses
import random
import shlex
from collections.abc import Iterator
from pathlib import Path

import corpus
import round_trip
from debian_subjects import Subject
from round_trip import Configuration

BUILDS_OF_EACH = 4
# The source package, which is also the workload's name; the program; and what to hand the compiler.
PROGRAMS = {
    ("bzip2", "bzip2"): "-D_FILE_OFFSET_BITS=64 bzip2.c blocksort.c bzlib.c *compress.c crctable.c huffman.c rand*.c",
    ("clzip", "clzip"): "-DPROGVERSION='\"1\"' *.c",
    ("ed", "ed"): "-DPROGVERSION='\"1\"' *.c",
    ("figlet", "figlet-figlet"): "-DTLF_FONTS figlet.c zipio.c crc.c inflate.c utf8.c",
    ("lua5.4", "lua5.4"): "-DLUA_USE_POSIX -DLUA_COMPAT_5_3 src/l[!u]*.c src/lu[!a]*.c src/lua.c -lm",
    ("lz4", "lz4"): "-Ilib lib/*.c programs/*.c",
    ("ministat", "ministat"): "ministat.c -lm",
    ("ncompress", "compress"): "-DUTIME_H -DLSTAT -DUSERMEM=800000 compress42.c",
    ("par", "par"): "*.c",
    ("tinyscheme", "tinyscheme"): "-DUSE_MATH=1 -DUSE_DL=0 scheme.c -lm",
    ("tree", "tree"): "-D_FILE_OFFSET_BITS=64 *.c",
    ("unifdef", "unifdef"): "unifdef.c",
}


def build(package: str, program: str, configuration: Configuration) -> Path:
    def make(folder: Path) -> None:
        tree = corpus.source_package(package)
        (folder / "lua5.4-deb-multiarch.h").write_text('#define DEB_HOST_MULTIARCH ""\n')  # Debian's packaging makes it
        words = [path for word in shlex.split(PROGRAMS[package, program])
                 for path in (sorted(map(str, tree.glob(word))) if word.endswith(".c") else [word])]
        corpus.run([*configuration.command(), f"-I{folder}", *words, "-o", folder / program], tree)

    return corpus.cached(f"rebuilt-from-source/{package}/{''.join(configuration.words())}", make) / program


def subjects(shipped: dict[str, Subject], seed: int) -> Iterator[Subject]:
    """Each program's workload, with a build of ours in the place of Debian's."""
    configurations = round_trip.configurations()
    random.Random(seed).shuffle(configurations)
    for i, (package, program) in enumerate(key for key in PROGRAMS for _ in range(BUILDS_OF_EACH)):
        configuration = configurations[i % len(configurations)]
        yield dataclasses.replace(shipped[package], name=f"{package}{''.join(configuration.words())}",
                                  own_build=(package, program, configuration))
