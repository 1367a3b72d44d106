"""The cache changes no byte of a result, and is never trusted."""

import contextlib
import os
import re
import sqlite3
import subprocess
import unittest
from pathlib import Path

from edits import BUILDS, Subject, compare_edits
from sample import DECANT, decant, modules, new_folder, refusal, report, run

PROGRAM = "/usr/bin/true"


class Edits(unittest.TestCase):
    def test_cached_runs_equal_full_ones(self) -> None:
        for seed, build in enumerate(BUILDS):
            with self.subTest(build):
                different, reused, _ = compare_edits(seed, 8, new_folder())
                self.assertEqual(different, 0)
                self.assertGreater(reused, 16)

    def test_calls_through_one_variable_stay_alike_when_it_moves(self) -> None:
        folder = new_folder()
        for step, padding in enumerate((8, 20000)):
            (folder / "hook.c").write_text(f"""int puts(const char *); long (*volatile hook)(long);
                const char padding[{padding}] = "x";
                __attribute__((noipa)) long bounding(long n) {{ puts("b"); return hook(n) + 1; }}
                long forwarding(long n) {{ return hook(n) * {3 + step}; }}
                long (*volatile entry)(long) = forwarding;
                int main(int n) {{ return bounding(n) + padding[n]; }}""")
            subprocess.run(["gcc", "-O2", "-w", "hook.c", "-o", "hook"], cwd=folder, check=True)
            cached = decant("decompile", folder / "hook", "--cache", folder / "cache")
            self.assertEqual(cached, decant("decompile", folder / "hook"))
            self.assertIn("forwarding(long arg1) {", cached)

    def test_every_field_is_described(self) -> None:
        """A pointer that tools/layouts/meanings.py does not explain would keep functions out of the cache."""
        cache = new_folder() / "cache"
        for options in (["--inline"], []):
            first = decant("decompile", *modules(), *options, "--cache", cache)
            again = run(DECANT, "decompile", *modules(), *options, "--cache", cache, "--stats")
            self.assertEqual(again.stdout, first)
            self.assertIn("0 changed, 0 affected", again.stderr)


class Reuse(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = new_folder()
        self.subject = Subject(7)

    def cached(self, *arguments: object) -> str:
        """Gives the statistics of a run, which must agree with a full one."""
        done = run(DECANT, *arguments, "--json", "--cache", self.folder / "cache", "--stats")
        self.assertEqual(done.stdout, decant(*arguments, "--json"))
        return done.stderr

    def test_names_and_comments_need_no_link(self) -> None:
        notes = self.folder / "notes"
        first, second = (each["address"] for each in report("decompile", PROGRAM)["functions"][4:6])
        self.assertIn("link", self.cached("decompile", PROGRAM))
        for text in (f"name {first} quoted_first", f"name {first} x1\nname {second} other\ncomment {second} why"):
            notes.write_text(text)
            self.assertNotIn("link", self.cached("decompile", PROGRAM, "--notes", notes))
        for text in (f"name {first} puts", f"prototype {first} long other(char *text)", ""):
            notes.write_text(text)
            self.assertIn("link", self.cached("decompile", PROGRAM, "--notes", notes))

    def test_a_new_name_goes_into_the_stored_text(self) -> None:
        self.subject.write(BUILDS[0], self.folder)
        self.cached("decompile", self.folder / "program")
        self.subject.notes[1] = "name {} wq_renamed"
        self.subject.write(BUILDS[0], self.folder)
        counts = self.cached("decompile", self.folder / "program", "--notes", self.folder / "notes")
        self.assertIn("0 changed, 0 affected", counts)

    def test_density_follows_code_that_has_moved(self) -> None:
        for build in BUILDS:
            for step in range(3):
                self.subject.write(build, self.folder)
                counts = self.cached("density", self.folder / "program", "--no-libraries")
                self.subject.functions[min(self.subject.functions)].body[0] += f"n += totals[n & {step}] * 77;"
                if step and "-m32" not in build:
                    changed, affected, reused = map(int, re.findall(r"\d+", counts)[:3])
                    self.assertGreater(reused, 2 * (changed + affected), build)


class Distrust(unittest.TestCase):
    def setUp(self) -> None:
        self.cache = new_folder() / "cache"
        self.expected = decant("decompile", PROGRAM, "--cache", self.cache)

    def check(self) -> str:
        done = run(DECANT, "decompile", PROGRAM, "--cache", self.cache)
        self.assertEqual((done.returncode, done.stdout), (0, self.expected))
        return done.stderr

    def test_damage(self) -> None:
        whole = self.cache.read_bytes()
        for contents in (whole[:len(whole) // 2], whole[:100] + bytes(len(whole) - 100),
                         whole[:20000] + whole[20000:].replace(b"return", b"retarn")):
            self.cache.write_bytes(contents)
            self.check()

    def test_another_version_and_a_lock(self) -> None:
        with contextlib.closing(sqlite3.connect(self.cache, isolation_level=None)) as other:
            other.execute("PRAGMA user_version = 1")
            self.assertIn("another version", self.check())
            other.execute("BEGIN EXCLUSIVE")
            self.assertIn("locked", self.check())

    def test_a_kill_as_the_file_grows(self) -> None:
        for size in (0, 1, 40000, 100000, 200000):
            self.cache.unlink()
            with subprocess.Popen([DECANT, "decompile", PROGRAM, "--cache", self.cache, "-o", os.devnull]) as victim:
                while victim.poll() is None and not (self.cache.exists() and self.cache.stat().st_size >= size):
                    os.sched_yield()
                victim.kill()
            self.check()

    def test_other_files_are_left_alone(self) -> None:
        text, database = self.cache.with_name("text"), self.cache.with_name("database")
        text.write_text("precious\n" * 20)
        with contextlib.closing(sqlite3.connect(database, isolation_level=None)) as other:
            other.execute("CREATE TABLE blocks (x)")
        for path in (text, database):
            before = Path(path).read_bytes()
            self.assertIn("not one of Decant's caches", refusal("decompile", PROGRAM, "--cache", path))
            self.assertEqual(path.read_bytes(), before)
