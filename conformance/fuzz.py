"""Fuzzes Decant's own parsers and its whole pipeline with libFuzzer, under ASan and UBSan.

usage: fuzz.py [--seconds N] [TARGET]...
The corpus and any findings stay in build/fuzz, so a later run goes on from there.
"""

import argparse
import re
import resource
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/fuzz"
SOURCES = ROOT / "tests/formats"
TARGETS = sorted(path.stem for path in (ROOT / "tests/fuzz").glob("*.c"))
# Older clang does not define the macro that gives arenas their red zones.
FLAGS = ("-gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all "
         "-fsanitize-recover=pointer-overflow -D__SANITIZE_ADDRESS__")
# The end of an empty list, which GCC allows. Clang cannot leave it out of its other checks of pointers.
HARMLESS = "applying zero offset to null pointer"
SMALL = ["-s", "-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro"]
NOTES = """name 0x10000 parse
comment 0x10004 why
struct pair { int a; char *b[4]; union { long c; double d; }; };
prototype 0x10000 int parse(struct pair *p, void (*f)(int), ...);
noreturn 0x10010
jump 0x10020 0x10030 0x10040
"""


def compiled(compiler: str, source: str, *flags: str) -> bytes:
    path = BUILD / "seed.exe"
    subprocess.run([compiler, "-O2", SOURCES / source, *flags, "-o", path], check=True)
    return path.read_bytes()


def section(contents: bytes, name: str) -> bytes:
    path = BUILD / "seed.exe"
    path.write_bytes(contents)
    subprocess.run(["objcopy", "-O", "binary", "-j", name, path], check=True)
    return path.read_bytes()


def with_handlers(machine: str) -> list[bytes]:
    """An object file in MSVC's style, and the library that is linked from it."""
    code = compiled("clang", "../windows/exceptions.cpp", f"--target={machine}-pc-windows-msvc", "-c")
    subprocess.run(["lld-link", "/dll", "/noentry", "/nodefaultlib", "/safeseh:no", "/force:unresolved",
                    BUILD / "seed.exe", f"/out:{BUILD}/seed.dll"], check=True, stderr=subprocess.DEVNULL)
    return [code, (BUILD / "seed.dll").read_bytes()]


def handler_tables() -> list[bytes]:
    """Scopes, then C++ in both forms, where tests/fuzz/unwind.c puts them: from offset 0x1000, with code at 0x1080."""
    code = 0x1080
    scopes = struct.pack("<9I", 2, code, code + 8, 1, code + 9, code, code + 16, code + 32, 0)
    plain = struct.pack("<22I", 0x1004, 0x19930522, 1, 0x1020, 1, 0x1028, 1, 0x1050, 2 ** 32 - 1, code,
                        0, 0, 0, 1, 0x103c, 0, 0, 0, code, 8, code, 0)
    packed = struct.pack("<IBIII BBIB BBBBI BBIB BBB", 0x1004, 0x18, 0x1011, 0x1018, 0x1027, 2, 10, code, 16,
                         2, 0, 0, 0, 0x1020, 2, 0x10, code, 8, 2, 4, 2)
    return [table.ljust(256, b"\0") for table in (scopes, plain, packed)]


def programs() -> list[bytes]:
    return [compiled("gcc", "bare.c", "-shared", "-fPIC", "-nostdlib", *SMALL),
            compiled("gcc", "bare.c", "-m32", "-static", "-nostdlib", "-Wl,-e,entry", *SMALL),
            compiled("gcc", "go_like.s", "-static", "-nostdlib", *SMALL),
            compiled("g++", "shapes.cpp", *SMALL),
            *(compiled(f"{machine}-w64-mingw32-gcc", "bare.c", "-shared", "-nostdlib", "-s", "-Wl,-e,0")
              for machine in ("x86_64", "i686")),
            *with_handlers("x86_64"), *with_handlers("i686")]


def seeds(target: str) -> list[bytes]:
    if target == "notes":
        return [line.encode() for line in [NOTES, *NOTES.splitlines()]]
    if target == "ir_text":
        cases = (ROOT / "tests/opt/cases.txt").read_bytes()
        return re.findall(rb"^function.*?(?=^---|^===)", cases, re.DOTALL | re.MULTILINE)
    if target == "unwind":
        program = compiled("g++", "shapes.cpp")
        return [*(section(program, name) for name in (".eh_frame", ".gcc_except_table")), *handler_tables()]
    objects = [compiled(compiler, "bare.c", "-c") for compiler in ("gcc", "x86_64-w64-mingw32-gcc")]
    if target == "pipeline":
        return [*programs(), objects[0], section(objects[0], ".text")]
    member = f"{'bare.o/':<48}{len(objects[0]):<10}`\n".encode()
    names = re.findall(rb'{"([?_][^"]+)"', (ROOT / "tests/unit/demangle_test.c").read_bytes())
    return [*programs(), *objects, *names, b"!<arch>\n" + member + objects[0]]


def build(targets: list[str]) -> None:
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "--log-level=WARNING", "-DCMAKE_C_COMPILER=clang",
                    "-DCMAKE_BUILD_TYPE=Fuzz", "-DDECANT_SANITIZE=OFF", f"-DCMAKE_C_FLAGS={FLAGS}"], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", *(f"fuzz_{target}" for target in targets)], check=True,
                   stdout=subprocess.DEVNULL)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def survives(target: str, seconds: int) -> bool:
    corpus = BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    before = processor_seconds()
    # With so many edges, keeping up the entropic schedule takes three quarters of the time.
    done = subprocess.run([BUILD / f"fuzz_{target}", corpus, f"-max_total_time={seconds}", "-timeout=60",
                           "-entropic=0", "-rss_limit_mb=2048", f"-artifact_prefix={BUILD}/{target}-"],
                          stderr=subprocess.PIPE, text=True, errors="replace")
    lines = [line for line in done.stderr.splitlines() if not re.match(r'#\d+\t|"|\tNEW_FUNC', line)]
    faults = [line for line in lines if "runtime error" in line and HARMLESS not in line]
    print(f"{target}, {(processor_seconds() - before) / 60:.1f} minutes of processor time:",
          "\n".join(lines[-60:] if done.returncode else faults + lines[-1:]), flush=True)
    return not done.returncode and not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20 * 60, help="for each target")
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    arguments = parser.parse_args()
    targets = arguments.targets or TARGETS
    build(targets)
    return 0 if all([survives(target, arguments.seconds) for target in targets]) else 1


if __name__ == "__main__":
    sys.exit(main())
