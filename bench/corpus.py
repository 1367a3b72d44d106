"""Builds and caches the programs that the benchmarks measure, from Debian's binary and source packages.

Everything lives under $DECANT_CORPUS (build-corpus/ by default) and is made on first use. Several processes may share
the folder. Nothing is installed and the machine's apt configuration is only read.
"""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
ROOT = Path(os.environ.get("DECANT_CORPUS", PROJECT / "build-corpus")).resolve()
ARCH_FLAGS = {"x86-64": "-m64", "i386": "-m32"}


def run(command: Sequence[str | Path], cwd: Path | None = None) -> str:
    """Runs a command that must succeed, and gives its output."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The corpus's folder `name`, which `make` fills the first time. One that fails leaves nothing behind."""
    folder = ROOT / name
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(folder)
    return folder


def _apt_get(state: Path) -> list[str]:
    settings = {"Dir::Etc::SourceList": state / "sources.list", "Dir::Etc::SourceParts": state / "none",
                "Dir::State::Lists": state / "lists", "Dir::Cache": state / "cache", "Debug::NoLocking": "true"}
    return ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]


def _index_sources(state: Path) -> None:
    """Makes a private apt state with a deb-src line for each Debian repository that the machine uses."""
    lines = run(["apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)",
                 "Origin: Debian", "Identifier: Packages"])
    if not lines.strip():
        raise RuntimeError("apt knows no Debian repository; run `apt-get update` first")
    (state / "sources.list").write_text("\n".join(sorted(set(lines.splitlines()))) + "\n", encoding="utf-8")
    for name in ("none", "lists/partial", "cache/archives/partial"):
        (state / name).mkdir(parents=True)
    run([*_apt_get(state), "update"])


def source_package(name: str) -> Path:
    """The unpacked and patched tree of a Debian source package. Copy it before building in it."""
    def make(folder: Path) -> None:
        run([*_apt_get(cached("apt", _index_sources)), "source", "--download-only", "--only-source", name], folder)
        run(["dpkg-source", "--no-check", "-x", next(folder.glob("*.dsc")), "tree"], folder)

    return cached(f"source/{name}", make) / "tree"


def binary_package(name: str) -> Path:
    """The files of a Debian binary package, as they would lie under /."""
    def make(folder: Path) -> None:
        run(["apt-get", "-qq", "download", name], folder)
        run(["dpkg-deb", "-x", next(folder.glob("*.deb")), "tree"], folder)

    return cached(f"binary/{name}", make) / "tree"


def code_bytes(path: Path) -> int:
    sections = (line.split() for line in run(["size", "-A", path]).splitlines())
    return sum(int(words[1]) for words in sections if words[:1] == [".text"])


def elf_files(tree: Path) -> list[Path]:
    """The ELF files under a folder, without links to them."""
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return [path for path in sorted(tree.rglob("*")) if path.is_file() and not path.is_symlink() and is_elf(path)]


@dataclass(frozen=True)
class Build:
    """One way to compile a program."""

    compiler: str = "gcc"
    level: str = "O2"
    arch: str = "x86-64"
    pie: bool = True

    def __str__(self) -> str:
        return f"{self.compiler}-{self.level}-{self.arch}{'' if self.pie else '-nopie'}"

    def command(self, shared: bool = False) -> list[str]:
        position = ["-fPIC", "-shared"] if shared else ["-fPIE", "-pie"] if self.pie else ["-fno-pie", "-no-pie"]
        return [self.compiler, f"-{self.level}", ARCH_FLAGS[self.arch], *position, "-w"]


@dataclass(frozen=True)
class Program:
    """One linked file, three times over."""

    unstripped: Path
    stripped: Path
    no_unwind: Path  # stripped, and without its unwind tables


def link(name: str, variant: str, command: Callable[[], Sequence[str | Path]]) -> Program:
    """The output of a compiler command, which is asked for only if the corpus lacks that output."""
    def program_in(folder: Path) -> Program:
        return Program(folder / f"{name}.unstripped", folder / name, folder / f"{name}.no-unwind")

    def make(folder: Path) -> None:
        files = program_in(folder)
        run([*command(), "-o", files.unstripped])
        run(["strip", "-o", files.stripped, files.unstripped])
        run(["strip", "-R", ".eh_frame", "-R", ".eh_frame_hdr", "-o", files.no_unwind, files.unstripped])

    return program_in(cached(f"built/{name}/{variant}", make))


def _zlib_arguments() -> list[str | Path]:
    tree = source_package("zlib")
    return ["-DHAVE_UNISTD_H", "-DHAVE_HIDDEN", "-D_LARGEFILE64_SOURCE=1", f"-I{tree}", *sorted(tree.glob("*.c"))]


def minigzip_arguments() -> list[str | Path]:
    return [*_zlib_arguments(), source_package("zlib") / "test/minigzip.c"]


def minigzip(build: Build) -> Program:
    """zlib's small gzip, with all of zlib linked in."""
    return link("minigzip", str(build), lambda: [*build.command(), *minigzip_arguments()])


def libz(build: Build) -> Program:
    """zlib as a shared library."""
    return link("libz.so", str(build), lambda: [*build.command(shared=True), *_zlib_arguments()])


def lua_arguments() -> list[str | Path]:
    sources = source_package("lua5.4") / "src"
    # Debian's patches include a header that its packaging generates.
    headers = cached("lua-headers", lambda folder: (folder / "lua5.4-deb-multiarch.h").write_text(
        '#define DEB_HOST_MULTIARCH "x86_64-linux-gnu"\n', encoding="utf-8"))
    files = [path for path in sorted(sources.glob("*.c")) if path.name != "luac.c"]
    return ["-DLUA_USE_POSIX", "-DLUA_COMPAT_5_3", f"-I{headers}", *files]


def lua(build: Build) -> Program:
    """The Lua 5.4 interpreter."""
    return link("lua", str(build), lambda: [*build.command(), *lua_arguments(), "-lm"])


def empty_main() -> Path:
    return cached("empty-main", lambda folder: (folder / "main.c").write_text(
        "int main(void) { return 0; }\n", encoding="utf-8")) / "main.c"


def whole_archive(package: str, archive: str) -> Program:
    """Debian's own build of a static library, linked whole into a program that uses and exports none of it."""
    def command() -> list[str | Path]:
        return ["gcc", "-no-pie", empty_main(), "-Wl,--whole-archive", next(binary_package(package).rglob(archive)),
                "-Wl,--no-whole-archive,--warn-unresolved-symbols,--allow-multiple-definition", "-lm"]

    return link(Path(archive).stem, "whole-archive", command)
