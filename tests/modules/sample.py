"""Builds the sample program's modules, and runs Decant and what it writes."""

import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

DECANT = os.path.abspath(os.environ["DECANT"])
SOURCES = Path(__file__).with_name("program")
MEMBERS = ["deeper_member_with_a_long_name", "unneeded", "needed"]
_FOLDER = tempfile.TemporaryDirectory(prefix="decant-")


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_FOLDER.name))


def run(*command: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=120, check=False)


def must(*command: object, cwd: Path | None = None) -> str:
    done = run(*command, cwd=cwd)
    if done.returncode:
        raise AssertionError(f"{command} gave status {done.returncode}: {done.stderr[-2000:]}")
    return done.stdout


def decant(*arguments: object) -> str:
    return must(DECANT, *arguments)


def refusal(*arguments: object) -> str:
    done = run(DECANT, *arguments)
    if done.returncode != 1 or done.stdout:
        raise AssertionError(f"{arguments} gave status {done.returncode}: {done.stderr}")
    return done.stderr


def report(*arguments: object) -> Any:
    return json.loads(decant(*arguments, "--json"))


def compiled(source: str, *flags: str, name: str = "program") -> Path:
    folder = new_folder()
    (folder / "source.c").write_text(source)
    must("gcc", "-w", "source.c", *flags, "-o", name, cwd=folder)
    return folder / name


@functools.cache
def modules(command: str = "gcc -O2") -> list[Path]:
    """Two objects and an archive."""
    folder = new_folder()
    must(*command.split(), "-w", "-fcommon", "-c", *sorted(SOURCES.glob("*.c")), cwd=folder)
    must("ar", "rcs", "libparts.a", *(f"{name}.o" for name in MEMBERS), cwd=folder)
    return [folder / "main.o", folder / "parts.o", folder / "libparts.a"]


def behaviour(program: Path, *arguments: str) -> tuple[int, str, str]:
    done = run(program, *arguments)
    return done.returncode, done.stdout, done.stderr


def rebuilt(*arguments: object) -> Path:
    """Decompiles to rebuilt.c, and gives what its own build line makes of that."""
    folder = new_folder()
    decant("decompile", *arguments, "-o", folder / "rebuilt.c")
    line = re.findall(r"^ \*   (cc .*)$", (folder / "rebuilt.c").read_text(), re.MULTILINE)[0]
    must("sh", "-c", f"{line} -O1 -w -o rebuilt", cwd=folder)
    return folder / "rebuilt"
