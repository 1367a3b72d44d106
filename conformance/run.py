"""Runs each conformance suite in this folder, or only those named, and fails if any of them does."""

import subprocess
import sys
from pathlib import Path


def main(names: list[str]) -> int:
    runner = Path(__file__).resolve()
    scripts = [path for path in sorted(runner.parent.glob("*.py")) if path != runner]
    suites = {path.stem: path for path in scripts if "__main__" in path.read_text()}
    if not suites or not suites.keys() >= set(names):
        print(f"usage: run.py [SUITE]...\nsuites: {', '.join(suites) or 'none'}", file=sys.stderr)
        return 2
    failed = []
    for name in names or suites:
        print(f"== {name}", flush=True)
        if subprocess.run([sys.executable, suites[name]], cwd=runner.parent.parent).returncode:
            failed.append(name)
    print(f"Failed: {', '.join(failed)}" if failed else "Every suite passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
