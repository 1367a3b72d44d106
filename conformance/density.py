"""Every indirect branch that a run takes must be an edge of the static graph of `decant density`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILDS = [
    ("transfers.c", "gcc -O2"), ("transfers.c", "gcc -O2 -m32"), ("transfers.c", "clang -O1 -fno-pie -no-pie"),
    ("transfers.c", "gcc -O0 -static"), ("transfers.c", "gcc -Os -m32 -static -fno-pie"),
    ("throws.cpp", "g++ -O2 -static-libstdc++ -static-libgcc"), ("throws.cpp", "clang++ -O2 -fno-pie -static"),
]
COMMANDS = [
    ["bash", "-c", "f() { return 1; }; f || echo ${PATH%:*}"], ["find", "include", "-name", "*.h"],
    ["grep", "-cE", "(gcc|clang)+", "packages.txt"], ["sort", "-k2", "packages.txt"],
]


def check(checker: Path, label: str, command: list[str]) -> bool:
    result = subprocess.run([checker, *command], cwd=ROOT, env={"PATH": "/usr/bin:/bin"}, capture_output=True,
                            text=True)
    print(f"{label}: {result.stdout or result.stderr}", end="", flush=True)
    return result.returncode == 0


def main() -> int:
    checker = Path(os.environ.get("DECANT", ROOT / "build" / "decant")).absolute().with_name("density_edges")
    passed = [check(checker, command[0], command) for command in COMMANDS]
    with tempfile.TemporaryDirectory() as folder:
        for source, compiler in BUILDS:
            program = f"{folder}/program"
            subprocess.run([*compiler.split(), "-s", ROOT / "tests/density" / source, "-o", program], check=True)
            passed.append(check(checker, f"{source}, {compiler}", [program]))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
