"""The programs that the workbench's tests serve. They are compiled, and never run."""

import functools
import subprocess
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("shop.c")
MARKUP = "<img src=x onerror=alert(1)>"
PLACEHOLDER = "name_that_becomes_markup".ljust(len(MARKUP), "_")
_FOLDER = tempfile.TemporaryDirectory(prefix="decant-")


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_FOLDER.name))


@functools.cache
def shop(*flags: str) -> Path:
    """With markup in one function's name, and in a string."""
    path = new_folder() / "shop"
    subprocess.run(["gcc", "-O1", f"-DMARKED={PLACEHOLDER}", *flags, SOURCE, "-o", path], check=True)
    path.write_bytes(path.read_bytes().replace(PLACEHOLDER.encode(), MARKUP.encode()))
    return path
