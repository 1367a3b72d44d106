"""Obfuscated programs behave the same after the round trip, and read almost as their plain builds do."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "roundtrip"), str(HERE.parents[1] / "bench")]

from obfuscator import ALL, flags  # noqa: E402
from readability import size_of  # noqa: E402
from round_trip import Configuration, decant_path, round_trip  # noqa: E402


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def trip(self, name: str, build: str, settings: str = "", options: str = "") -> str:
        source = self.folder / name
        source.write_text(f"// flags: {' '.join(flags(settings))} {options}\n{(HERE / name).read_text()}")
        configuration = Configuration(*build.split(), symbols="symbols", rebuild_level="-O0")
        return round_trip(decant_path(), source, configuration, self.folder)


class Obfuscator(Case):
    def test_each_transform_is_removed(self) -> None:
        plain = self.trip("subject.c", "clang -O0 -m64 pie")
        self.assertNotIn("/* Removed", plain)
        for settings, comment, most in [("substitute", "substituted arithmetic", 1.03), ("junk", "", 1.1),
                                        ("bogus", "opaque predicate", 1.1), ("flatten", "flattening", 1.1),
                                        (ALL, "flattening", 1.1)]:
            with self.subTest(settings):
                text = self.trip("subject.c", "clang -O0 -m64 pie", f"{settings},seed=1")
                self.assertRegex(text, rf"/\* Removed: .*{comment}")
                self.assertNotIn("/* Suspected", text)
                self.assertLessEqual(size_of(text).tokens, most * size_of(plain).tokens)

    def test_other_builds_behave_the_same(self) -> None:
        for build, settings in [("clang -O2 -m64 pie", f"{ALL},junk,seed=2"),
                                ("clang -O0 -m32 pie", f"{ALL},junk,seed=3"),
                                ("clang -O2 -m32 no-pie", f"{ALL},late,seed=4"),
                                ("clang -O1 -m64 no-pie", "flatten,global-state,seed=5"),
                                ("clang -O0 -m64 pie", f"{ALL},held-out,seed=6")]:
            with self.subTest(f"{build} {settings}"):
                self.assertRegex(self.trip("subject.c", build, settings), r"/\* Removed: control-flow flattening")

    def test_flattening_keeps_a_computed_goto_working(self) -> None:
        self.assertIn("Removed: control-flow flattening", self.trip("threaded.c", "clang -O0 -m64 pie", "flatten"))

    def test_option_shows_the_code_as_it_is(self) -> None:
        removed = self.trip("subject.c", "clang -O0 -m64 pie", "bogus,flatten,seed=1")
        shown = subprocess.run([decant_path(), "decompile", "--no-deobfuscate", self.folder / "original/program"],
                               capture_output=True, text=True, check=True).stdout
        self.assertNotIn("/* Removed", shown)
        self.assertGreater(shown.count("opaque_x"), 10)
        self.assertGreater(size_of(shown).tokens, 2 * size_of(removed).tokens)


class BySource(Case):
    def check(self, text: str) -> None:
        def function(name: str) -> str:
            part = next(part for part in text.split("\n}\n") if re.search(rf"\b{name}\(.*\) {{\n", part))
            return part.split("\n\n/*")[-1]

        self.assertRegex(function("sum_in_memory"), r"return [^^&]* \+ [^^&]*;")
        self.assertRegex(function("linear"), r"return (\(uint32_t\))?\(?arg\d \| arg\d\)?;")
        self.assertRegex(function("product"), r"return (\(uint32_t\))?\(?arg\d \* arg\d\)?;")
        self.assertRegex(function("computed_constant"), r"return (0x1234|4660);")
        self.assertNotIn("if (", function("opaque"))
        self.assertNotIn("bogus", function("opaque"))
        self.assertNotIn("switch", function("flattened"))
        self.assertRegex(function("less_by_sign"), r"return (\(int\))?arg\d [<>] (\(int\))?arg\d;")
        self.assertRegex(function("unequal_by_sign"), r"return arg\d != arg\d;")
        for name in ("by_labels", "above_counter", "read_past_array"):
            self.assertNotRegex(function(name), "switch|goto|Suspected")
        self.assertIn('"hidden"', function("stack_string"))
        self.assertIn("stack_string()", function("computed_jumps"))
        self.assertNotRegex(function("false_calls"), "(?i)warning|sub_|goto")
        self.assertEqual(text.count('"kept: '), 5)
        self.assertNotIn("Removed", function("counting_loop"))
        self.assertRegex(function("virtualised"), "Suspected: .*virtual machine")
        self.assertRegex(function("packed"), "Suspected: .*unpacks")

    def test_unoptimised(self) -> None:
        text = self.trip("by_source.c", "gcc -O0 -m64 pie")
        self.check(text)
        self.assertRegex(text, r"Suspected: .*flattened.*\n.*steered_by_callee")

    def test_calls_over_junk_are_jumps(self) -> None:
        no_unwind = "-s -fno-asynchronous-unwind-tables"
        for build, options in [("gcc -O0 -m64 pie", ""), ("gcc -O2 -m64 pie", no_unwind),
                               ("gcc -O0 -m32 pie", no_unwind), ("gcc -O2 -m32 no-pie", "")]:
            with self.subTest(build):
                text = self.trip("false_calls.c", build, options=options)
                self.assertIn('puts("called over")', text)
                self.assertNotIn("warning", text)

    def test_optimised(self) -> None:
        self.check(self.trip("by_source.c", "gcc -O1 -m64 pie"))
