"""Shared libraries, inlining across modules, and a file for each module."""

import shutil
import unittest

from sample import DECANT, SOURCES, behaviour, decant, modules, must, new_folder, rebuilt, report, run

LIBRARY = """
int level = 4; const char *greeting = "hello"; _Thread_local int calls = 7;
int hook(void) { return 1; }
static int table[4] = {1, 2, 3, 4}; static _Thread_local int hidden = 2;
int pick(int n) {
    switch (n) { case 0: return table[level & 3]; case 1: return hook(); case 2: return "text"[level & 3];
                 case 3: return ++table[calls & 3]; case 4: return hidden++; case 5: return level; }
    return 0;
}
_Noreturn void exit(int);
_Noreturn void stop(int status) { for (int n = 0; n < level + 2; n++) status += pick(n); exit(status + calls++); }
"""
USER = """
int puts(const char *); extern int level; extern const char *greeting; extern _Thread_local int calls;
_Thread_local int own = 30; void stop(int);
int hook(void) { return 20; }
int main(void) { level++; calls++; puts(greeting); stop(own++); return puts("never"); }
"""


class Libraries(unittest.TestCase):
    def test_a_program_and_its_library_become_one(self) -> None:
        for machine in (["-m64"], ["-m32"], ["-m32", "-fno-pie", "-no-pie"]):
            with self.subTest(machine):
                self.join(machine)

    def test_the_libraries_may_be_far_larger_than_the_program(self) -> None:
        self.assertIn("fputs_unlocked", decant("functions", "/usr/bin/true", "--with-libraries"))

    def join(self, machine: list[str]) -> None:
        root = new_folder()
        (root / "library.c").write_text(LIBRARY)
        (root / "user.c").write_text(USER)
        must("gcc", "-O2", machine[0], "-shared", "-fPIC", "library.c", "-o", "libsample.so", cwd=root)
        must("gcc", "-O2", *machine, "user.c", "-L.", "-lsample", "-Wl,-rpath,$ORIGIN", "-o", "user", cwd=root)
        whole = rebuilt(root / "user", "--with-libraries", "--whole-program")
        self.assertEqual(behaviour(whole), behaviour(root / "user"))
        self.assertNotIn("never", whole.with_suffix(".c").read_text())

        sysroot = new_folder()
        (sysroot / "usr/lib").mkdir(parents=True)
        shutil.move(root / "libsample.so", sysroot / "usr/lib")
        self.assertIn("libsample.so was not found", run(DECANT, "decompile", root / "user", "--with-libraries").stderr)
        graph = report("callgraph", root / "user", "--with-libraries", "--sysroot", sysroot)["functions"]
        self.assertEqual([node["module"] for node in graph if node["name"] == "stop"],
                         [str(sysroot / "usr/lib/libsample.so")])


class Outputs(unittest.TestCase):
    def setUp(self) -> None:
        program = new_folder() / "program"
        must("gcc", *modules(), "-o", program)
        self.expected = behaviour(program)

    def test_inlining(self) -> None:
        program = rebuilt(*modules(), "--whole-program", "--inline")
        self.assertEqual(behaviour(program), self.expected)
        for name in ("from_archive", "deeper"):
            self.assertIn(name, decant("decompile", *modules(), "--whole-program"))
            self.assertNotIn(name, program.with_suffix(".c").read_text())

    def test_the_other_commands_take_modules_too(self) -> None:
        self.assertRegex(run(DECANT, "verify", *modules()).stdout, r"agrees +from_archive")
        self.assertIn("from_archive", decant("features", *modules()))
        self.assertIn("x86-64", decant("info", *modules()))
        library = new_folder() / "library"
        decant("index", library, "/usr/bin/true")
        decant("search", library, *modules())

    def test_a_file_for_each_module(self) -> None:
        folder = new_folder() / "out"
        decant("decompile", *modules(), "--whole-program", "-o", f"{folder}/")
        self.assertEqual({path.name for path in folder.iterdir()},
                         {path.name for path in SOURCES.iterdir()} - {"unneeded.c"} | {"program.h", "Makefile"})
        must("make", "CFLAGS=-w", cwd=folder)
        self.assertEqual(behaviour(folder / "program"), self.expected)
        self.assertRegex((folder / "parts.c").read_text(), r"\nstatic [^\n(]*helper")
