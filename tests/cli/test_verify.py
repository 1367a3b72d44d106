"""`decant verify`: what agrees, what an edit changes, and what it must never do."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any

from driver import decant, new_folder, output

SOURCE = Path(__file__).with_name("checked.c")
# The program's own source stands in for C that a user has rewritten from top to bottom.
EDITS = {
    "needle": ("+ 1001", "+ 1002"),
    "add_up": ("* 1003", "* 1004"),
    "fills_buffer": ("value + (end - text)", "value - (end - text)"),
    "says": ("va_start(arguments, format);", "va_start(arguments, format); va_arg(arguments, long);"),
    "on_the_stack": ("text[length] = 0;", "text[length] = 1;"),
    "scales": ("x > y", "x >= y"),
    "looks_up": ("index & 7", "index & 3"),
    "compares": ('"secret"', '"secreT"'),
}


def build(compiler: str, *flags: str, source: Path = SOURCE) -> Path:
    path = new_folder() / "checked"
    subprocess.run([compiler, *flags, source, "-o", path], check=True)
    return path


def saved(text: str, name: str = "edited.c") -> Path:
    path = new_folder() / name
    path.write_text(text)
    return path


class Verify(unittest.TestCase):
    program: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.program = build("gcc", "-O2")

    def verify(self, *arguments: object, status: int, program: Path | None = None) -> dict[str, Any]:
        """The functions and variables, by name."""
        done = decant("verify", program or self.program, "--json", *arguments)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        report = json.loads(done.stdout)
        return {entry["name"]: entry for entry in report["functions"] + report["variables"]}

    def rewritten(self, *edits: tuple[str, str], status: int) -> dict[str, Any]:
        text = SOURCE.read_text()
        for old, new in edits:
            self.assertEqual(text.count(old), 1, old)
            text = text.replace(old, new)
        return self.verify("--source", saved(text), *(f"-f{name}" for name in EDITS), status=status)

    def test_our_own_c_agrees_and_every_block_is_reached(self) -> None:
        for compiler, flags in [("gcc", ["-O2"]), ("clang", ["-O2", "-m32", "-fno-pie", "-no-pie"]),
                                ("gcc", ["-O0", "-m32"]), ("clang", ["-O0", "-shared", "-fPIC"])]:
            with self.subTest(compiler=compiler, flags=flags):
                found = self.verify("--cc", compiler, status=0, program=build(compiler, *flags))
                self.assertIn("ran too long", found.pop("spins")["reason"])
                self.assertEqual({entry["verdict"] for entry in found.values()}, {"agrees"})
                for name in EDITS:
                    self.assertEqual(found[name]["blocks_reached"], found[name]["blocks"], name)

    def test_a_restored_comparison_or_conversion_agrees(self) -> None:
        source = saved('int is_gif(char *s) { return !__builtin_memcmp(s, "GIF89a", 6); }\n'
                       "int is_dash(char *s) { return s[0] == '-' && !s[1]; }\n"
                       "unsigned long whole(double x) { return x; }\n", "idioms.c")
        program = build("clang", "-O2", "-shared", "-fPIC", source=source)
        self.assertRegex(output("decompile", program), r"(?s)__builtin_memcmp.*__builtin_strcmp")
        self.assertIn(" 0 differ, 0 not checked", output("verify", program))

    def test_other_code_that_does_the_same_agrees(self) -> None:
        helper = "static int twice(int x) { return x ? x + x : 0; }\nAPART int looks_up"
        found = self.rewritten(("APART int looks_up", helper), ("index & 7", "twice(index) >> 1 & 7"), status=0)
        self.assertEqual({name: entry["verdict"] for name, entry in found.items()}, dict.fromkeys(EDITS, "agrees"))

    def test_each_edit_is_found(self) -> None:
        found = self.rewritten(*EDITS.values(), status=3)
        self.assertEqual({name: entry["verdict"] for name, entry in found.items()}, dict.fromkeys(EDITS, "differs"))
        self.assertIn({"name": "argument 2", "value": "0x1e240"}, found["needle"]["input"])
        self.assertRegex(found["add_up"]["reason"], "^on return, 4 bytes at &total hold")

    def test_only_the_edited_functions_and_variables_are_listed(self) -> None:
        found = self.rewritten(("number ^ 85", "number ^ 84"), ("total = 77", "total = 78"), ("17, 19", "17, 21"),
                               ("int length = vf", 'if (*format == 93 && format[5] == 17) abort(); int length = vf'),
                               status=3)
        self.assertEqual({name for name, entry in found.items() if entry.get("verdict") != "agrees"},
                         {"fills_buffer", "says", "looks_up", "total", "primes"})
        self.assertIn("start as 78 instead of 77", found["total"]["reason"])

    def test_what_plain_inputs_would_miss_or_mistake(self) -> None:
        program = build("gcc", "-O2", source=SOURCE.with_name("hidden.c"))
        text = output("decompile", program)
        self.assertIn("checked_alloc(48)", text)
        found = self.verify(status=0, program=program)
        self.assertEqual({name: entry["reason"] for name, entry in found.items() if entry["verdict"] != "agrees"},
                         dict.fromkeys(["jumps", "awaits"], "it makes or awaits a jump between frames"))
        text = re.sub(r"\b200[135]\b", "2000", text).replace("checked_alloc(48)", "checked_alloc(40)")
        found = self.verify("--source", saved(text), status=3, program=program)
        self.assertEqual({name for name, entry in found.items() if entry["verdict"] == "differs"},
                         {"acts", "counts_runs", "finds_class", "makes_node"})

    def test_new_names_are_followed(self) -> None:
        text = re.sub(r"\b(needle|add_up|total)\b", r"my_\1", output("decompile", self.program))
        found = self.verify("--source", saved(text), status=0)
        self.assertEqual([found[name]["verdict"] for name in ("main", "needle", "add_up")], ["agrees"] * 3)

    def test_a_function_that_is_gone_is_not_checked(self) -> None:
        found = self.verify("--source", saved("int main(void) { return 0; }\n"), "-f", "needle", status=0)
        self.assertEqual(found["needle"]["verdict"], "not checked")

    def test_the_text_is_the_same_for_any_thread_count(self) -> None:
        text = output("verify", self.program, "-j1")
        self.assertEqual(text, output("verify", self.program, "-j3"))
        self.assertRegex(text, r"(?m)^0x\w+ +agrees +needle: 100% of \d+ blocks reached$")

    def test_nothing_is_run_and_nothing_is_left(self) -> None:
        folder, mark = new_folder(), new_folder() / "mark"
        line = f"/*\n *   cc -fno-strict-aliasing -m64;touch${{IFS}}{mark} -wrapper touch,{mark} $(touch {mark})\n */\n"
        edited = saved(line + SOURCE.read_text(), "-a b;'.c")
        done = decant("verify", self.program, "-f", "looks_up", f"--source={edited.name}", cwd=edited.parent,
                      env={**os.environ, "TMPDIR": str(folder), "VERIFY_MARK": str(mark)})
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertFalse(mark.exists())
        self.assertEqual(list(folder.iterdir()), [])

    def test_trouble_gets_a_clear_message(self) -> None:
        folder = new_folder()
        for arguments, message in [(["--source", saved("int f( {\n")], r"does not compile: .*edited\.c:1:.*error"),
                                   (["--source", folder / "absent.c"], r"cannot read .*absent\.c: No such file"),
                                   (["--source", folder], "Is a directory"),
                                   (["--cc", folder / "cc"], "cannot start the compiler"),
                                   (["--cc", "true"], "cannot read"),
                                   (["-f", "absent"], "no function named")]:
            done = decant("verify", self.program, *arguments, env={**os.environ, "TMPDIR": str(folder)})
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertRegex(done.stderr, message)
            self.assertEqual(list(folder.iterdir()), [])
