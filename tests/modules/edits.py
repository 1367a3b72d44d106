"""Edits a small program at random, and compares each cached run with a full one."""

import os
import random
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

BUILDS = [["gcc", "-O1"], ["gcc", "-O2", "-fno-pie", "-no-pie"], ["gcc", "-O1", "-m32"], ["clang", "-O1"]]
STATEMENTS = ["n += p->f{field} * {number};", "p->f{field} = n ^ {number};", 'printf("text {number} %d\\n", n);',
              "n += totals[(n + {number}) & 7]++;", "for (; p->next; p = p->next) n += p->f{field};",
              "switch (n) {{ case 0: return puts(\"s{number}\"); case 1: n = {number}; break; case 2: n = p->f0; break;"
              " case 3: p->f1++; break; case 4: return {number}; }}", "if (n == {number}) abort();"]


@dataclass
class Function:
    extra_parameter: bool = False
    body: list[str] = field(default_factory=list)
    calls: dict[int, int] = field(default_factory=dict)  # callee -> the constant that it is given


class Subject:
    """The program, and the notes on it."""

    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.functions: dict[int, Function] = {}
        self.notes: dict[int, str] = {}
        self.made = 0
        for _ in range(10):
            self.add_function()

    def statement(self) -> str:
        return self.chance.choice(STATEMENTS).format(field=self.chance.randrange(4), number=self.chance.randrange(999))

    def add_function(self) -> None:
        callees = self.chance.sample(sorted(self.functions), min(2, len(self.functions)))
        self.made += 1
        self.functions[self.made] = Function(False, [self.statement(), self.statement()], dict.fromkeys(callees, 1))

    def edit(self) -> None:
        number = self.chance.choice(sorted(self.functions))
        function, kind = self.functions[number], self.chance.randrange(7)
        if kind == 0:
            function.body[self.chance.randrange(2)] = self.statement()
        elif kind == 1:
            function.extra_parameter = not function.extra_parameter
        elif kind == 2:
            function.calls = {callee: self.chance.randrange(500) for callee in function.calls}
        elif kind == 3:
            function.body[1] = f'puts("{"x" * self.chance.randrange(40)}");'
        elif kind == 4 or len(self.functions) < 6:
            self.add_function()
        elif kind == 5:
            del self.functions[number]
        else:
            self.notes[number] = self.chance.choice(["name {} named_%d" % self.chance.randrange(99), "comment {} why",
                                                     "local {} @arg1 item", "noreturn {}", "comment {}+1 here"])

    def call(self, callee: int, constant: int) -> str:
        if callee not in self.functions:
            return ""
        return f"n += f{callee}(p, {constant}{', n' * self.functions[callee].extra_parameter});"

    def source(self) -> str:
        text = "#include <stdio.h>\n#include <stdlib.h>\nstruct s { struct s *next; int f0, f1; long f2; char f3; };"
        text += "int totals[8];\n"
        for number, function in self.functions.items():
            calls = "".join(self.call(*call) for call in function.calls.items())
            extra = ", int m) { n -= m;" if function.extra_parameter else ") {"
            text += f"__attribute__((noinline)) int f{number}(struct s *p, int n{extra}"
            text += f"{function.body[0]} {calls} {function.body[1]} return n; }}\n"
        calls = "".join(self.call(number, 2) for number in self.functions)
        return text + f"int main(int n, char **v) {{ struct s *p = (struct s *)v; {calls} return n; }}\n"

    def write(self, build: list[str], folder: Path) -> None:
        """Leaves `program`, stripped, and `notes` in the folder."""
        (folder / "source.c").write_text(self.source(), encoding="utf-8")
        subprocess.run([*build, "-w", "source.c", "-o", "program"], cwd=folder, check=True)
        symbols = subprocess.check_output(["nm", "program"], cwd=folder, text=True)
        places = {int(number): f"0x{address}" for address, number in re.findall(r"(\w+) T f(\d+)\n", symbols)}
        notes = [note.format(places[number]) for number, note in self.notes.items() if number in places]
        (folder / "notes").write_text("\n".join(notes), encoding="utf-8")
        subprocess.run(["strip", "program"], cwd=folder, check=True)


def decompile(folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([os.path.abspath(os.environ["DECANT"]), "decompile", "program", "--notes", "notes", "--json",
                           *options], cwd=folder, capture_output=True, text=True, check=True)


def compare_edits(seed: int, count: int, folder: Path) -> tuple[int, int, int]:
    """How many edits gave other bytes with the cache, and how many functions were reused and redone."""
    subject, different, reused, redone = Subject(seed), 0, 0, 0
    for step in range(count + 1):
        subject.write(BUILDS[seed % len(BUILDS)], folder)
        cached = decompile(folder, "--cache", "cache", "--stats", f"-j{1 + step % 3}")
        different += cached.stdout != decompile(folder, "-j1").stdout
        counts = re.findall(r"(\d+) changed, (\d+) affected, (\d+) reused", cached.stderr)[0]
        reused += int(counts[2])
        redone += (int(counts[0]) + int(counts[1])) * (step > 0)
        subject.edit()
    return different, reused, redone
