"""What is done differently once a program or a function is large."""

import random
import re
import unittest

from sample import behaviour, compiled, decant, rebuilt

LINKS = 12
ROWS = 6000


def chain() -> str:
    """`top` reaches `link0` only through functions that hand its arguments on, and each of them is bulky."""
    lines = ["#define OWN static __attribute__((noipa, regparm(3)))", "volatile int sink;",
             "OWN double link0(int a, int b, double x, int c) { return a * x + b - c; }"]
    for i in range(1, LINKS + 1):
        lines.append(f'OWN void bulk{i}(void) {{ __asm__(".rept 8000; .byte 0x66, 0x90; .endr"); }}')
        lines.append(f"OWN double link{i}(int a, int b, double x, int c) {{ if (sink) {{ bulk{i}(); return 0; }}"
                     f" double y = link{i - 1}(a, b, x, c); sink = 1; return y; }}")
    lines.append(f"__attribute__((noipa)) int top(int n) {{ return link{LINKS}(n, 77, 2.5, 99); }}")
    return "\n".join([*lines, "int main(int count) { return top(count); }"])


def tables() -> str:
    rows = ",".join(f'{{"row {i}", {i * 7}, counts + {i % 50}, {"twice" if i % 3 else "halve"}}}' for i in range(ROWS))
    return f"""#include <stdio.h>
        static int twice(int x) {{ return 2 * x; }}
        static int halve(int x) {{ return x / 2; }}
        static long counts[50];
        struct row {{ const char *name; long number, *count; int (*step)(int); }} rows[] = {{{rows}}};
        int main(void) {{
            {"".join(f"rows[{i}].number++;" for i in range(0, ROWS, 250))}
            for (struct row *volatile r = rows; r < rows + {ROWS}; r++)
                printf("%s %ld\\n", r->name, *r->count += r->step(r->number));
        }}"""


def assembly(*lines: str) -> str:
    """A program whose `work` is that code."""
    text = "".join(f'"{line}\\n"' for line in (".text; .type work, @function; work:", *lines, ".size work, . - work"))
    return f"""long work(long, long, long *); __asm__({text});
        int main(int count) {{ return work(40 * count, 3, &(long){{7}}) & 63; }}"""


def actions(count: int) -> str:
    """As in a generated parser, each has a copy of one test."""
    return assembly(*(f"cmp ${i}, %edi; jne 1f; imul ${i}, %rsi, %rax; add (%rdx), %rax; jns 2f; jmp 3f; 1:"
                      for i in range(count)), "mov %rsi, %rax; 2: mov %rax, (%rdx); ret; 3: incq (%rdx); ret")


def tangle(count: int) -> str:
    """Random jumps, among which eight values live."""
    dice, registers = random.Random(1), ["rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11"]
    pairs = (dice.sample(registers, 2) for _ in range(count))
    return assembly(*(f"mov %rdi, %{name}" for name in registers),
                    *(f".L_{i}: add %{x}, %{y}; cmp (%rdi), %{y}; je .L_{dice.randrange(count)}"
                      for i, (x, y) in enumerate(pairs)), "ret")


class Large(unittest.TestCase):
    def test_a_selected_function_passes_what_distant_callees_need(self) -> None:
        for machine in ("-m64", "-m32"):
            with self.subTest(machine):
                program = compiled(chain(), "-O2", machine)
                whole, part = (re.findall(rf"link{LINKS}\(\w+, \d[^)]*\)", decant("decompile", program, *selection))
                               for selection in ([], ["-f", "top"]))
                self.assertEqual(len(whole), 1)
                self.assertCountEqual(whole[0][:-1].split(", ")[1:], ["77", "99", "2.5"])
                self.assertEqual(part, whole)

    def test_long_tables_are_the_same_for_any_number_of_threads_and_rebuild(self) -> None:
        program = compiled(tables(), "-O2", "-s", "-fno-pie", "-no-pie")
        self.assertEqual(decant("decompile", program, "-j1"), decant("decompile", program, "-j5"))
        self.assertEqual(behaviour(rebuilt(program)), behaviour(program))

    def test_a_function_outlasts_the_budget_for_merging_its_tests(self) -> None:
        for count in (5000, 5001):
            self.assertNotIn("FAILED", decant("decompile", compiled(actions(count))))

    def test_a_long_function_gets_no_more_copies_for_each_jump(self) -> None:
        short, long = (len(re.findall(r"= \w+;", decant("decompile", compiled(tangle(count))))) / count
                       for count in (3000, 12000))
        self.assertLess(long, 1.5 * short)
