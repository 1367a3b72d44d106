"""The cache changes no byte of a result, and is never trusted."""

import contextlib
import os
import sqlite3
import subprocess
import unittest
from pathlib import Path

from edits import BUILDS, compare_edits
from sample import DECANT, decant, modules, new_folder, refusal, run

PROGRAM = "/usr/bin/true"


class Edits(unittest.TestCase):
    def test_cached_runs_equal_full_ones(self) -> None:
        for seed, build in enumerate(BUILDS):
            with self.subTest(build):
                different, reused, _ = compare_edits(seed, 8, new_folder())
                self.assertEqual(different, 0)
                self.assertGreater(reused, 16)

    def test_every_field_is_described(self) -> None:
        """A pointer that tools/layouts/meanings.py does not explain would keep functions out of the cache."""
        cache = new_folder() / "cache"
        for options in (["--inline"], []):
            first = decant("decompile", *modules(), *options, "--cache", cache)
            again = run(DECANT, "decompile", *modules(), *options, "--cache", cache, "--stats")
            self.assertEqual(again.stdout, first)
            self.assertIn("0 changed, 0 affected", again.stderr)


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
