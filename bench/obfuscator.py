"""How to compile with tools/obfuscator, which the build leaves beside the program."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

from corpus import PROJECT, Build
from figures import DECANT

ALL = "substitute,bogus,flatten"


def flags(settings: str) -> list[str]:
    """For clang. No settings give the plain build."""
    plugin = Path(DECANT).resolve().parent / "libobfuscator.so"
    return [f"-fplugin={plugin}", f"-fpass-plugin={plugin}", "-mllvm", f"-obfuscate={settings}"] if settings else []


@functools.cache
def version() -> str:
    """Keeps what an older obfuscator built out of use."""
    sources = sorted((PROJECT / "tools/obfuscator").iterdir())
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]


@dataclass(frozen=True)
class Obfuscated(Build):
    compiler: str = "clang"
    settings: str = ALL

    def __str__(self) -> str:
        return f"{super().__str__()}-{self.settings.replace(',', '-').replace('=', '')}-{version()}"

    def command(self, shared: bool = False) -> list[str]:
        return [*super().command(shared), *flags(self.settings)]
