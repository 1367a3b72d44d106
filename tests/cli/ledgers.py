"""Builds of ledger.c, for the tests of matching."""

import functools
import subprocess
from dataclasses import dataclass
from pathlib import Path

from driver import new_folder, output, symbols


@dataclass(frozen=True)
class Ledger:
    named: Path
    stripped: Path
    names: dict[str, str]  # by address, as JSON spells it

    def address(self, name: str) -> str:
        return next(address for address, known in self.names.items() if known == name)


@functools.cache
def ledger(*flags: str, compiler: str = "gcc", renamed: str = "") -> Ledger:
    """`renamed` becomes the symbol of deposit."""
    named, stripped = new_folder() / "ledger", new_folder() / "stripped"
    subprocess.run([compiler, "-O2", "-w", *flags, Path(__file__).with_name("ledger.c"), "-o", named], check=True)
    names = {hex(address): name.split(".")[0] for name, (address, _) in symbols(named).items()}
    if renamed:
        subprocess.run(["objcopy", f"--redefine-sym=deposit={renamed}", named], check=True)
    subprocess.run(["strip", named, "-o", stripped], check=True)
    return Ledger(named, stripped, names)


def library_of(*files: Path) -> Path:
    path = new_folder() / "library"
    output("index", path, *files)
    return path
