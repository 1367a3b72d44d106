"""Runs the built program, and builds the files that the tests give it."""

import functools
import json
import os
import pty
import subprocess
import tempfile
from pathlib import Path
from typing import Any

DECANT = os.path.abspath(os.environ["DECANT"])
SOURCE = Path(__file__).with_name("greeter.c")
_FOLDER = tempfile.TemporaryDirectory(prefix="decant-")


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_FOLDER.name))


@functools.cache
def greeter(*flags: str, compiler: str = "gcc") -> Path:
    path = new_folder() / "greeter"
    subprocess.run([compiler, "-O2", *flags, SOURCE, "-o", path], check=True)
    return path


def decant(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run([DECANT, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


def output(*arguments: object) -> str:
    result = decant(*arguments)
    if result.returncode:
        raise AssertionError(f"exit status {result.returncode}: {result.stderr}")
    return result.stdout


def report(command: str, path: Path) -> Any:
    return json.loads(output(command, path, "--json"))


def on_terminal(*arguments: object, **environment: str) -> str:
    """All that the program shows when both of its streams are a terminal."""
    screen, device = pty.openpty()
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    shown = b""
    with subprocess.Popen([DECANT, *map(str, arguments)], stdout=device, stderr=device,
                          env={**inherited, "TERM": "xterm", **environment}):
        os.close(device)
        try:
            while chunk := os.read(screen, 65536):
                shown += chunk
        except OSError:  # how Linux reports that the other side has closed
            pass
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


def symbols(path: Path) -> dict[str, tuple[int, int]]:
    """The address and size of each function that has a size, according to nm."""
    rows = map(str.split, subprocess.check_output(["nm", "-S", path], text=True).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4 and row[2] in "tT"}
