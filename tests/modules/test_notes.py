"""Each kind of note changes the C as it should, and a bad one is reported."""

import re
import unittest
from pathlib import Path

from sample import DECANT, behaviour, compiled, decant, must, new_folder, rebuilt, refusal, report, run

SOURCE = """
#include <stdio.h>
struct item { struct item *next; int weight; char tag; };
int total, history[8];
void outside(int) __attribute__((weak));
__attribute__((noinline)) int weigh(struct item *item, int scale) {
    int sum = 0;
    for (; item; item = item->next) sum += item->weight * scale + item->tag;
    return sum;
}
int main(int argc, char **argv) {
    char line[40];
    struct item second = {0, 3, 1}, first = {&second, argc, 2};
    history[argc] = total = weigh(&first, 5);
    if (argc > 7) outside(argc);
    snprintf(line, sizeof line, "%d", total + history[1]);
    return puts(line);
}
"""
PROGRAM = compiled(SOURCE, "-O2")
ADDRESSES = {row[2]: f"0x{int(row[0], 16):x}" for row in map(str.split, must("nm", PROGRAM).splitlines())
             if len(row) == 3}
WEIGH, TOTAL, HISTORY = (ADDRESSES[name] for name in ("weigh", "total", "history"))
must("strip", PROGRAM)


def notes(text: str | bytes) -> Path:
    path = new_folder() / "notes"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def noted(text: str | bytes, program: Path = PROGRAM) -> str:
    return decant("decompile", program, "--notes", notes(text))


def suggestion(c_text: str, kind: str) -> str:
    return re.findall(rf"note: (?:[^;*]*, or )?({kind} 0x\w+[a-z ]*)", c_text)[0].strip()


class Kinds(unittest.TestCase):
    def test_names(self) -> None:
        path = notes(f"name {WEIGH} sum_weights\nname puts say\n")
        self.assertRegex(decant("decompile", PROGRAM, "--notes", path, "-f", "sum_weights"), r"sum_weights\(.*\) {")
        self.assertIn("sum_weights", decant("functions", PROGRAM, "--notes", path))
        self.assertIn("say(", decant("decompile", PROGRAM, "--notes", path))
        self.assertEqual(behaviour(rebuilt(PROGRAM, "--notes", path)), behaviour(PROGRAM))

    def test_comments_stay_comments(self) -> None:
        site = report("xrefs", PROGRAM, "puts")["xrefs"][0]["incoming"][0]["from"]
        path = notes(f"comment {WEIGH} adds up */ oops /* \x1b[0m ??/\\nsecond # line\\\\\ncomment {site} the end\n"
                     f"comment {TOTAL} a sum\n")
        text = decant("decompile", PROGRAM, "--notes", path)
        self.assertIn("/* adds up * / oops / *  [0m ?? /\n * second # line\\ */\nstatic", text)
        self.assertRegex(text, r"/\* the end \*/\n.*puts\(")
        self.assertIn("/* a sum */", text)
        self.assertEqual(behaviour(rebuilt(PROGRAM, "--notes", path)), behaviour(PROGRAM))

    def test_locals_keep_their_names_when_others_change(self) -> None:
        path = new_folder() / "new"
        rows = [row.split() for row in decant("notes", PROGRAM, "--locals", WEIGH).splitlines()]
        buffer = re.findall("@frame.*", decant("notes", PROGRAM, "--locals", "main"))[0].split()
        decant("notes", PROGRAM, "--notes", path, "--add", f"local {WEIGH} {rows[-1][1]} running",
               "--add", f"local {WEIGH} {rows[1][1]} {rows[0][1]}", "--add", f"local main {buffer[1]} while")
        self.assertIn(f"local {WEIGH} {rows[-1][0]} running\n", path.read_text())
        after = [row.split()[1] for row in decant("notes", PROGRAM, "--notes", path, "--locals", WEIGH).splitlines()]
        self.assertEqual((after[-1], after[1], len(set(after))), ("running", rows[0][1], len(rows)))
        self.assertIn(" while_2", decant("decompile", PROGRAM, "--notes", path))
        self.assertEqual(behaviour(rebuilt(PROGRAM, "--notes", path)), behaviour(PROGRAM))

    def test_prototypes_and_structs(self) -> None:
        path = notes("struct item { struct item *next; int weight; char tag; };\n"
                     f"prototype {WEIGH} int weigh(struct item *list, int scale)\nvariable {HISTORY} int history[8]\n")
        text = decant("decompile", PROGRAM, "--notes", path)
        for expected in ("int weigh(struct item *list, int scale)", "->weight", "int history[8]"):
            self.assertIn(expected, text)
        self.assertEqual(behaviour(rebuilt(PROGRAM, "--notes", path)), behaviour(PROGRAM))

    def test_no_return(self) -> None:
        self.assertIn("_Noreturn", noted("noreturn outside\n"))
        self.assertNotIn("snprintf", noted(f"noreturn {WEIGH}\n"))
        site = report("xrefs", PROGRAM, "snprintf")["xrefs"][0]["incoming"][0]["from"]
        self.assertNotIn("puts", noted(f"noreturn {site}\n"))

    def test_function_starts(self) -> None:
        program = compiled('int main() {} __asm__(".text; first: mov $1, %ecx; inner: mov $7, %eax; ret");', "-O2")
        inner = next(row for row in must("nm", program).splitlines() if row.endswith(" inner")).split()[0]
        self.assertNotIn("inner(", decant("decompile", program))
        self.assertRegex(noted(f"function 0x{inner}\n", program), r"inner\(void\) {\n    return 7;")

    def test_data_extents(self) -> None:
        self.assertRegex(noted(f"data {HISTORY} 32\n"), rf"static \w+ data_{HISTORY[2:]}\[8\]")

    def test_jump_targets(self) -> None:
        program = compiled('int pick(long); int main(int n, char **v) { return pick(n - 1); }'
                           '__asm__(".text; .type pick, @function; pick: push %rbx; imul $8, %rdi, %rdi;'
                           'add base(%rip), %rdi; jmp *%rdi; .p2align 4; one: mov $3, %eax; pop %rbx; ret; nop;'
                           'two: mov $4, %eax; pop %rbx; ret; .size pick, . - pick;'
                           '.data; base: .quad one; .text");', "-O2")
        site = re.findall(r"^ *(\w+):.*jmp +\*%rdi", must("objdump", "-d", program), re.MULTILINE)[0]
        rebuilt_program = rebuilt(program, "--notes", notes(f"jump 0x{site} one two\n"))
        self.assertEqual((behaviour(rebuilt_program)[0], behaviour(rebuilt_program, "x")[0]), (3, 4))

    def test_conventions(self) -> None:
        heading = "__attribute__((fastcall)) int f(int a, int b, int c)"
        library = compiled(heading + "{ return a * b - c; }", "-c", "-m32", "-O2")
        user = compiled(heading + "; int main() { return f(5, 7, 2); }", "-c", "-m32")
        program = new_folder() / "program"
        must("gcc", "-m32", user, rebuilt(library, "--notes", notes("convention f fastcall\n")), "-o", program)
        self.assertEqual(behaviour(program)[0], 33)


class Warnings(unittest.TestCase):
    def settle(self, program: Path, kind: str) -> str:
        before = decant("decompile", program)
        note = suggestion(before, kind)
        after = noted(note, program)
        self.assertNotIn(note, after)
        return after

    def test_an_unresolved_jump(self) -> None:
        self.settle(compiled('int main() { __asm__("push %rax; jmp *%rdi"); }', "-O2"), "jump")

    def test_an_unknown_instruction(self) -> None:
        self.assertIn("swapgs", self.settle(compiled('int main() { __asm__("swapgs"); }', "-O2"), "accept"))

    def test_a_word_that_may_be_a_pointer(self) -> None:
        program = compiled("int cells[8], *volatile keep = cells; char *word = (char *)cells + 5;"
                           "int main() { return *keep + *word; }", "-O2", "-no-pie", "-fno-pie", "-s")
        number = re.findall(r"may be the number (0x\w+)", decant("decompile", program))[0]
        self.assertNotIn(number, self.settle(program, "pointer"))
        self.assertRegex(self.settle(program, "number"), f"{number}|{int(number, 16)}")


class Text(unittest.TestCase):
    CLEAN = f"name {WEIGH} sum\nstruct pair {{\n    int a, b;\n}};\ncomment {WEIGH} adds\n"

    def test_other_spellings_read_the_same(self) -> None:
        clean, expected = self.CLEAN, noted(self.CLEAN)
        for text in (clean.replace("\n", "\r\n"), "\ufeff" + clean, clean.replace("\n", "\n\n \t\n"), clean.rstrip(),
                     clean.replace(" ", "\t"), clean.replace("\n", "\r"), clean.replace("0x", "0X"),
                     "# why\n" + clean.replace("sum\n", "sum  # the sum\n"), "decant-notes 1\n" + clean):
            with self.subTest(text):
                self.assertEqual(noted(text), expected)

    def test_a_bad_line_is_reported_with_its_number(self) -> None:
        for text, line, cause in [
                ("rename 0x10 x", 6, "no kind of note"), ("name 0xffffff x", 6, "outside the program"),
                (f"name {TOTAL} 9lives", 6, "not a C identifier"), (f"name {WEIGH} other", 6, "line 1 says otherwise"),
                ("struct b {\n  int x;\n  thing y;\n};", 8, "expected a type"), ("struct b { int x; }", 6, "no ';'"),
                ("prototype sum int f(int", 6, "expected ','"), (f"noreturn {TOTAL}", 6, "not a function"),
                ("name nobody x", 6, "nothing named"), (f"data {TOTAL} 0x7fffffff", 6, "past the end"),
                ("decant-notes 2", 6, "newer Decant"), ("binary sha256:00", 6, "another binary"),
                ("typedef int " + "(*" * 99 + "x" + ")" * 99 + ";", 6, "nested too deeply"),
                ("struct c { struct c inner; };", 6, "size of member")]:
            with self.subTest(text):
                path = notes(self.CLEAN + text)
                self.assertRegex(refusal("decompile", PROGRAM, "--notes", path), f"{path}: line {line}: .*{cause}")
        self.assertIn("not text in UTF-8", refusal("decompile", PROGRAM, "--notes", notes(self.CLEAN.encode("utf-16"))))
        self.assertIn("No such file", refusal("decompile", PROGRAM, "--notes", new_folder() / "missing"))

    def test_a_change_leaves_the_rest_alone(self) -> None:
        path = notes("# mine\n" + self.CLEAN)
        decant("notes", PROGRAM, "--notes", path, "--add", "name sum total_of", "--add", f"comment {TOTAL} one\ntwo",
               "--add", "struct pair { long a; };", "--remove", f"comment {WEIGH}")
        self.assertRegex(path.read_text(), r"\Adecant-notes 1\nbinary build-id:\w+\n\n" + re.escape(
            f"# mine\nname {WEIGH} total_of\nstruct pair {{ long a; }};\ncomment {TOTAL} one\\ntwo\n") + r"\Z")
        before = path.read_text()
        for bad in ("name main 1", f"name main x\nname {TOTAL} y", "prototype main struct nothing f(void)"):
            refusal("notes", PROGRAM, "--notes", path, "--add", f"name {TOTAL} fine", "--add", bad)
        self.assertEqual(path.read_text(), before)
        self.assertIn("another binary", refusal("functions", compiled("int main() {}"), "--notes", path))


class Porting(unittest.TestCase):
    def test_notes_follow_their_subjects(self) -> None:
        grown = SOURCE.replace("int total,", "int more[99] = {1}; int added(int x) { return more[x]++; } int total,")
        newer = compiled(grown.replace("if (argc > 7) outside(argc);", "added(argc);"), "-O2")
        symbols = {row[-1]: f"0x{row[0].lstrip('0')}" for row in map(str.split, must("nm", newer).splitlines())}
        must("strip", newer)
        site = report("xrefs", PROGRAM, "puts")["xrefs"][0]["incoming"][0]["from"]
        local = decant("notes", PROGRAM, "--locals", WEIGH).splitlines()[-1].split()[0]
        path = notes(f"name {WEIGH} sum  # sure\nname {TOTAL} all\ncomment {site} the end\n"
                     f"local sum {local} running\n" "struct s { int a; };\nnoreturn outside\n")
        done = run(DECANT, "diff", PROGRAM, newer, "--port-notes", path)
        self.assertRegex(done.stderr, "line 6: not moved, as .*: noreturn outside")
        for line in (f"name {symbols['weigh']} sum  # sure", f"name {symbols['total']} all", "struct s { int a; };"):
            self.assertIn(line, done.stdout.splitlines())
        self.assertRegex(noted(done.stdout, newer), r"(?s)(?=.*running).*/\* the end \*/\n[^\n]*puts\(")
