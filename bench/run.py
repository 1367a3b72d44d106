"""Runs each benchmark in this folder, or only those named, and prints each figure beside its target.

A benchmark is a module with a function `measure`, which takes nothing and yields figures.Figure objects.
"""

import importlib
import sys
from pathlib import Path


def main(names: list[str]) -> int:
    modules = {path.stem: importlib.import_module(path.stem) for path in sorted(Path(__file__).parent.glob("*.py"))}
    benchmarks = {name: module for name, module in modules.items() if hasattr(module, "measure")}
    if not benchmarks.keys() >= set(names):
        print(f"usage: run.py [BENCHMARK]...\nbenchmarks: {', '.join(benchmarks)}", file=sys.stderr)
        return 2
    missed = 0
    for name in names or benchmarks:
        print(f"== {name}: {str(benchmarks[name].__doc__).splitlines()[0]}", flush=True)
        for figure in benchmarks[name].measure():
            print(figure, flush=True)
            missed += not figure.met()
    print(f"Targets missed: {missed}" if missed else "Every target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
