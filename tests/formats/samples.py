"""Builds the files that the tests of formats use, and runs Decant on them."""

import functools
import os
import resource
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
DECANT = os.path.abspath(os.environ["DECANT"])
CAN_LIMIT_MEMORY = b"__asan_init" not in Path(DECANT).read_bytes()  # which reserves terabytes
_FOLDER = tempfile.TemporaryDirectory(prefix="decant-")


def new_path(name: str = "file") -> Path:
    return Path(tempfile.mkdtemp(dir=_FOLDER.name)) / name


def saved(contents: bytes, name: str = "file") -> Path:
    path = new_path(name)
    path.write_bytes(contents)
    return path


@functools.cache
def built(source: str | Path, *flags: str, compiler: str = "gcc") -> Path:
    path = new_path()
    subprocess.run([compiler, "-O2", "-w", HERE / source, *flags, "-o", path], check=True)
    return path


def from_text(text: str, *flags: str, suffix: str = ".c", compiler: str = "gcc") -> Path:
    return built(saved(text.encode(), "source" + suffix), *flags, compiler=compiler)


def decant(*arguments: object, memory: int = 2 << 30) -> subprocess.CompletedProcess[str]:
    """With that much data, and a minute of processor time."""
    def limit() -> None:
        if CAN_LIMIT_MEMORY:
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return subprocess.run([DECANT, *map(str, arguments)], capture_output=True, text=True, preexec_fn=limit)


def decompiled(path: Path, *options: str) -> str:
    result = decant("decompile", path, *options)
    if result.returncode or "FAILED" in result.stdout:
        raise AssertionError(f"exit status {result.returncode}: {result.stderr}")
    return result.stdout


def rebuilt(text: str, *flags: str) -> Path:
    return from_text(text, "-fno-strict-aliasing", "-fwrapv", *flags)


def printed(program: Path) -> bytes:
    return subprocess.run([program], capture_output=True, timeout=60).stdout
