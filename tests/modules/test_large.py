"""What is done differently once a program is large: data in several tasks, and -f without every summary."""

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
