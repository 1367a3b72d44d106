"""The Windows programs that are measured: MinGW's builds of zlib and Lua, and Wine's own files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import corpus

WINE_FILES = Path("/usr/lib/x86_64-linux-gnu/wine/x86_64-windows")


@dataclass(frozen=True)
class Build:
    machine: str = "x86_64"
    level: str = "O2"
    compiler: str = "gcc"

    def __str__(self) -> str:
        return f"mingw-{self.compiler}-{self.level}-{self.machine}"

    def tool(self, name: str) -> str:
        return f"{self.machine}-w64-mingw32-{name}"

    def compiler_command(self) -> list[str]:
        if self.compiler == "gcc":
            return [self.tool("gcc")]
        libraries = Path(corpus.run([self.tool("gcc"), "-print-libgcc-file-name"]).strip()).parent
        return ["clang", f"--target={self.machine}-w64-mingw32", f"-L{libraries}"]


def link(name: str, build: Build, arguments: Callable[[], Sequence[str | Path]]) -> Path:
    """The stripped file. The one with symbols lies beside it, with `unstripped-` before its name."""
    def make(folder: Path) -> None:
        corpus.run([*build.compiler_command(), f"-{build.level}", "-w", *arguments(), "-o", folder / name])
        corpus.run(["cp", folder / name, folder / f"unstripped-{name}"])
        corpus.run([build.tool("strip"), folder / name])

    return corpus.cached(f"built/{name}/{build}", make) / name


def unstripped(stripped: Path) -> Path:
    return stripped.with_name(f"unstripped-{stripped.name}")


def _zlib_arguments() -> list[str | Path]:
    tree = corpus.source_package("zlib")
    return ["-DHAVE_UNISTD_H", f"-I{tree}", *sorted(tree.glob("*.c"))]


def minigzip(build: Build) -> Path:
    return link("minigzip.exe", build, lambda: [*_zlib_arguments(), corpus.source_package("zlib") / "test/minigzip.c"])


def zlib_library(build: Build) -> Path:
    return link("libz.dll", build, lambda: ["-shared", *_zlib_arguments()])


def zlib_example(build: Build) -> Path:
    """zlib's own test program, which imports libz.dll."""
    tree = corpus.source_package("zlib")
    return link("example.exe", build, lambda: [f"-I{tree}", tree / "test/example.c", zlib_library(build)])


def lua(build: Build) -> Path:
    return link("lua.exe", build, lambda: [word for word in corpus.lua_arguments() if word != "-DLUA_USE_POSIX"])


def wine_files() -> list[Path]:
    """Every PE file of Debian's 64-bit Wine."""
    return sorted(path for path in WINE_FILES.iterdir() if path.is_file() and path.suffix != ".a")


def stripped_wine_file(name: str) -> Path:
    def make(folder: Path) -> None:
        corpus.run(["x86_64-w64-mingw32-strip", "-o", folder / name, WINE_FILES / name])
    return corpus.cached(f"built/wine-{name}", make) / name
