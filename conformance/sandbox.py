"""Runs a shell script where it can do no harm: rebuilt programs such as rm and dd may be wrong.

The script runs without privileges or a network, among its own processes. All is read-only but /tmp, which is private
and starts empty. Paths are the same on every run, so output that names them can be compared.
"""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

NOBODY = "65534"
SCRATCH_BYTES = 1 << 30
MEMORY_BYTES = 4 << 30
OUTPUT_BYTES = 1 << 24
TIMED_OUT = -1


@dataclass(frozen=True)
class Result:
    status: int
    output: str


def run(script: str, folders: dict[str, Path], seconds: int) -> Result:
    """Each folder appears under /tmp by its name. /tmp/bin comes first among both programs and libraries."""
    command = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--unshare-net",
               "--unshare-ipc", "--unshare-uts", "--die-with-parent", "--new-session", "--tmpfs", "/run"]
    for scratch in ("/tmp", "/dev/shm"):
        command += ["--perms", "1777", "--size", str(SCRATCH_BYTES), "--tmpfs", scratch]
    for name, folder in folders.items():
        command += ["--ro-bind", str(folder), f"/tmp/{name}"]
    command += ["--chdir", "/tmp", "prlimit", f"--data={MEMORY_BYTES}", "--core=0"]
    if os.geteuid() == 0:
        command += ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups", "--no-new-privs"]
    prologue = ("mkdir work home && cd work || exit\n"
                "export HOME=/tmp/home PATH=/tmp/bin:$PATH LD_LIBRARY_PATH=/tmp/bin\n")
    command += ["env", "--default-signal", "/bin/sh", "-c", prologue + script]
    # A pipe, since programs that reopen /dev/stdout or seek in it would see a file's past.
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(["head", "-c", str(OUTPUT_BYTES)], stdin=subprocess.PIPE, stdout=output) as limiter:
            assert limiter.stdin
            os.fchmod(limiter.stdin.fileno(), 0o666)
            try:
                status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=limiter.stdin,
                                        stderr=subprocess.STDOUT, timeout=seconds, check=False,
                                        env={"PATH": "/usr/bin:/bin", "LC_ALL": "C", "TZ": "UTC0"}).returncode
            except subprocess.TimeoutExpired:
                status = TIMED_OUT
        output.seek(0)
        return Result(status, output.read().decode("latin-1"))
