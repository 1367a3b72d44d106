"""Every form of instruction against the real processor, at length: as interpreted IR, then as decompiled and rebuilt C.

usage: lifter.py [SEED]
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNS = {
    "lifter_test": {"LIFTER_TRIALS": "400", "LIFTER_LIST": "1"},
    "lifter_round_trip_test": {"LIFTER_STRIDE": "1", "LIFTER_COMPILERS": "gcc -O0,gcc -O2,clang -O0,clang -O2"},
}


def main(arguments: list[str]) -> int:
    build = Path(os.environ.get("DECANT", ROOT / "build" / "decant")).parent
    seed = {"LIFTER_SEED": arguments[0] if arguments else "2"}
    statuses = [
        subprocess.run([build / test], cwd=ROOT, env=os.environ | seed | settings).returncode
        for test, settings in RUNS.items()
    ]
    return 1 if any(statuses) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
