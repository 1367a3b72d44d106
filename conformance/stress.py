"""Decompiles code that is built to be costly, at two sizes, and checks that the time grows in step with the size.

usage: stress.py [--count N] [--keep FOLDER] [SHAPE]...
Each run has 2 GiB of data. A function may fail for want of budget; Decant may not crash or stall.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

DECANT = os.environ.get("DECANT", str(Path(__file__).resolve().parent.parent / "build/decant"))
GROWTH = 4
# A run may take this long, or twice what the smaller one would at the same rate.
HARMLESS_SECONDS = 3
STALL_SECONDS = 60
REGISTERS = ["rax", "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "r12"]


def each(count: int, text: str) -> str:
    """The text for each `i` below the count. `next` is one more, `back` counts down, and `any` is random."""
    pick = random.Random(1)
    return "".join(text.format(i=i, next=i + 1, back=count - 1 - i, any=pick.randrange(count),
                               a=pick.choice(REGISTERS), b=pick.choice(REGISTERS)) + "\n" for i in range(count))


def table(count: int) -> str:
    return ".section .rodata; .align 8; table:" + each(count, ".quad l{i}") + ".text;"


SHAPES: dict[str, Callable[[int], str]] = {
    "expression": lambda n: each(n, "imul rax, rdi; xor rax, rsi"),
    "shared_values": lambda n: each(n, "add {a}, {b}; xor {b}, {i}; rol {a}, 5; imul rax, {a}"),
    "stores": lambda n: each(n, "mov {a}, [rdi + 8 * {any}]; mov [rdi + 8 * {i}], {b}"),
    "bytes_of_text": lambda n: each(n, "mov byte ptr [rdi + {i}], 97"),
    "pointer_chain": lambda n: each(n, "mov rdi, [rdi + 8 * {i}]; inc dword ptr [rdi]"),
    "globals": lambda n: f".lcomm data, {8 * n};" + each(n, "add [data + 8 * {any}], rdi; call rsi"),
    "conjunction": lambda n: each(n, "cmp [rdi + 4 * {i}], esi; jne out") + "inc dword ptr [rdx]; out:",
    "comparisons": lambda n: each(n, "cmp edi, {i}; je l{i}") + each(n, "l{i}: mov eax, {any}; ret"),
    "diamonds": lambda n: each(n, "test [rdi + {i}], al; je l{i}; add {a}, {b}; inc rax; l{i}:"),
    "nested_tests": lambda n: each(n, "inc dword ptr [rdi]; je l{i}") + each(n, "inc dword ptr [rsi]; l{back}:"),
    "ladder": lambda n: each(n, "inc dword ptr [rdi]; je l{i}") + each(n, "inc dword ptr [rsi]; l{i}:"),
    "loops": lambda n: each(n, "mov ecx, esi; l{i}: add rax, [rdi + 8 * rcx]; dec ecx; jne l{i}"),
    "nested_loops": lambda n: each(n, "l{i}: inc {a}") + each(n, "add [rdi], {a}; jne l{back}"),
    "tangle": lambda n: each(n, "l{i}: add {a}, {b}; cmp [rdi], {a}; je l{any}"),
    "shared_tails": lambda n: each(n, "cmp [rdi + {i}], al; jne l{i}; call rbx; mov eax, 1; ret; l{i}:"),
    "slots": lambda n: f"sub rsp, {8 * n};" + each(n, "mov [rsp + 8 * {i}], rdi; inc rdi") + "top:"
    + each(n, "add [rsp + 8 * {any}], rax; je l{i}; add rax, [rsp + 8 * {i}]; l{i}:") + f"jne top; add rsp, {8 * n}",
    "escapes": lambda n: f"sub rsp, {16 * n};"
    + each(n, "mov [rsp + 16 * {back}], rax; lea rdi, [rsp + 16 * {back}]; call rbx") + f"add rsp, {16 * n}",
    "pushes": lambda n: each(n, "push rax; call rbx") + f"add rsp, {8 * n}",
    "switch": lambda n: table(n) + f"cmp edi, {n}; jae l0; jmp [table + 8 * rdi];" + each(n, "l{i}: add [rsi], edi"),
    "interpreter": lambda n: table(n) + each(n, "l{i}: add {a}, {b}; mov ebp, [rdi]; inc rdi; jmp [table + 8 * rbp]"),
    "shared_table": lambda n: table(n) + each(n, "call f{i}") + "ret;" + each(n, "f{i}: jmp [table + 8 * rdi]")
    + each(n, "l{i}: inc eax"),
    "flattened": lambda n: "xor ebp, ebp; top:" + each(n, "cmp ebp, {i}; je l{i}") + "ret;"
    + each(n, "l{i}: add [rdi], eax; mov ebp, {next}; mov ecx, {any}; cmove ebp, ecx; jmp top"),
    "call_chain": lambda n: each(n, "f{i}: push rax; add rdi, 8; call f{next}; pop rcx; ret") + f"f{n}: mov eax, [rdi]",
    "call_cycle": lambda n: each(n, "f{i}: push rdi; mov rdi, [rdi + 8 * {i}]; call f{any}; pop rdi; call f{next}; ret")
    + f"f{n}:",
    "tail_calls": lambda n: each(n, "call f{i}") + "ret; f0: mov rax, [rsp + 30000]; mov [rdi], rax; ret;"
    + each(n, "f{next}: inc edi; jmp f{i}"),
    "fatal_chain": lambda n: each(n, "f{i}: push rax; call f{next}; pop rcx; ret") + f"f{n}: ud2",
    "entries": lambda n: each(n, "call l{i}") + "ret;" + each(n, "l{i}: add [rdi], eax"),
    "shared_body": lambda n: each(n, "call f{i}") + "ret; body:" + each(n, "add [rdi], eax") + "pop rax; ret;"
    + each(n, "f{i}: push rax; jmp body"),
    "headers": lambda n: "ret;" + each(n, ".align 8; .long 21, 0x57000000; l{i}: mov qword ptr [rbp], offset l{any};"
                                          "push rax; test bl, 7; je l{next}; jmp [rbx]") + f"l{n}:",
    "noise": lambda n: "ret; .byte " + ",".join(map(str, random.Random(1).randbytes(16 * n))),
}


def assembled(shape: str, count: int, folder: Path) -> Path:
    path = folder / f"{shape}-{count}"
    source = f".intel_syntax noprefix; .globl _start; _start: call work; hlt; work: {SHAPES[shape](count)}\nret\n"
    subprocess.run(["gcc", "-xassembler", "-", "-static", "-nostdlib", "-s", "-o", path], input=source, text=True,
                   check=True)
    return path


def cost(path: Path) -> tuple[float, int]:
    """Processor time, and the exit status."""
    with subprocess.Popen(["prlimit", f"--cpu={STALL_SECONDS}", f"--data={2 << 30}", DECANT, "decompile", "-j1", path],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    return usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)


def keeps_pace(shape: str, count: int, folder: Path) -> bool:
    small, small_status = cost(assembled(shape, count // GROWTH, folder))
    large, status = cost(assembled(shape, count, folder)) if small_status >= 0 else (small, small_status)
    passed = min(small_status, status) >= 0 and large <= max(HARMLESS_SECONDS, 2 * GROWTH * small)
    print(f"{shape:<16}{small:7.2f} s{large:7.2f} s  status {status}  {'' if passed else 'FAILED'}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=32000, help="of the parts in the larger program")
    parser.add_argument("--keep", type=Path, help="leave the programs in this folder")
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        return 0 if all([keeps_pace(shape, arguments.count, folder) for shape in arguments.shapes or SHAPES]) else 1


if __name__ == "__main__":
    sys.exit(main())
