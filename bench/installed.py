"""Every x86 ELF file in the machine's program and library folders, decompiled: crashes and failed functions.

$DECANT_INSTALLED_SAMPLE, if it is set, is how many to take, by a seeded choice among those under 200 kB.
"""

import os
import random
from collections.abc import Iterator
from pathlib import Path

from figures import Figure
from sweep import robustness

FOLDERS = ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/libexec", "/usr/local"]
MACHINES = (b"\x03\x00", b"\x3e\x00")
SMALL = 200_000


def is_x86_elf(path: Path) -> bool:
    """Separate debug files hold no code, and x32 is another ABI."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK) or path.is_relative_to("/usr/lib/debug"):
        return False
    with path.open("rb") as file:
        header = file.read(20)
    return header[:4] == b"\x7fELF" and header[18:] in MACHINES and (header[4], header[18]) != (1, 0x3e)


def installed_files() -> list[Path]:
    return sorted(path for folder in FOLDERS for path in Path(folder).rglob("*") if is_x86_elf(path))


def measure() -> Iterator[Figure]:
    files = installed_files()
    count = int(os.environ.get("DECANT_INSTALLED_SAMPLE", 0))
    small = [path for path in files if path.stat().st_size < SMALL]
    yield from robustness("Installed", random.Random(1).sample(small, count) if count else files, len(files))
