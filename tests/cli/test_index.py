"""index: what a library holds, whatever happens while it is written."""

import contextlib
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import unittest
from pathlib import Path

from driver import DECANT, decant, greeter, new_folder, output
from ledgers import ledger, library_of


def listed(library: Path) -> list[str]:
    return [file["file"] for file in json.loads(output("index", library, "--list", "--json"))["files"]]


def found(library: Path) -> str:
    return output("search", library, ledger("-O0").stripped, "--json")


def run_sql(library: Path, sql: str) -> None:
    with contextlib.closing(sqlite3.connect(library)) as db:
        db.executescript(sql)


class Contents(unittest.TestCase):
    def test_adding_a_file_twice_changes_nothing(self) -> None:
        library = library_of(ledger().named)
        before = library.read_bytes()
        copy = shutil.copy(ledger().named, new_folder())
        self.assertEqual(output("index", library, ledger().named, copy), "Added 0 files; 2 there already.\n")
        self.assertEqual(library.read_bytes(), before)
        self.assertEqual(os.listdir(library.parent), ["library"])

    def test_removing_a_file_leaves_no_trace_in_searches(self) -> None:
        library = library_of(ledger("-O3").named, ledger().named)
        output("index", library, "--remove", ledger("-O3").named)
        self.assertEqual(listed(library), [str(ledger().named)])
        self.assertEqual(found(library), found(library_of(ledger().named)))
        self.assertEqual(decant("index", library, "--remove", "absent").returncode, 1)

    def test_merged_shards_answer_as_one_library_does(self) -> None:
        merged = new_folder() / "all"
        output("index", merged, "--merge", library_of(greeter()), library_of(ledger().named, greeter()), merged)
        self.assertEqual(found(merged), found(library_of(greeter(), ledger().named)))

    def test_a_folder_is_searched_and_a_bad_file_stops_nothing(self) -> None:
        folder, library = new_folder(), new_folder() / "library"
        (folder / "deep").mkdir()
        (folder / "a-cut").write_bytes(greeter().read_bytes()[:300])
        (folder / "a-text").write_text("words\n", encoding="utf-8")
        (folder / "loop").symlink_to(folder)
        os.mkfifo(folder / "pipe")
        shutil.copy(greeter(), folder / "deep/greeter")
        result = decant("index", library, folder, "absent", ledger().named)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"a-cut: .*\n.*absent: .*\nAdded 2 files; 1 passed over")
        self.assertEqual(listed(library), [str(folder / "deep/greeter"), str(ledger().named)])

    def test_a_path_is_never_special_to_sqlite(self) -> None:
        folder = new_folder()
        for name in (":memory:", "file:x?mode=ro"):
            decant("index", name, greeter(), cwd=folder)
            self.assertEqual(listed(folder / name), [str(greeter())])


class Accidents(unittest.TestCase):
    def test_a_full_disk_loses_nothing(self) -> None:
        library = library_of(ledger().named)
        before = found(library)
        result = decant("index", library, "/usr/bin/ls", greeter(),
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
        self.assertEqual(result.returncode, 1)
        self.assertIn(f"{library}: ", result.stderr)
        self.assertEqual(found(library), before)

    def test_a_kill_loses_nothing_that_was_committed(self) -> None:
        library = library_of(greeter())
        with subprocess.Popen([DECANT, "index", library, ledger().named, "/usr/bin/bash"]) as writer:
            while len(listed(library)) < 2:
                self.assertIn(writer.poll(), (None, 0))
            writer.kill()
        self.assertEqual(listed(library)[:2], [str(greeter()), str(ledger().named)])
        self.assertIn('"open_account"', found(library))

    def test_readers_work_during_a_write(self) -> None:
        library = library_of(ledger().named)
        before = found(library)
        with contextlib.closing(sqlite3.connect(library, isolation_level=None)) as writer:
            writer.executescript("BEGIN EXCLUSIVE; DELETE FROM functions")
            self.assertEqual(found(library), before)

    def test_several_writers_may_start_a_library_at_once(self) -> None:
        library, files = new_folder() / "library", [greeter(), ledger().named, ledger("-O3").named]
        writers = [subprocess.Popen([DECANT, "index", library, file], stdout=subprocess.DEVNULL) for file in files]
        self.assertEqual([writer.wait() for writer in writers], [0, 0, 0])
        self.assertCountEqual(listed(library), map(str, files))


class Strangers(unittest.TestCase):
    def test_another_file_is_refused_and_left_alone(self) -> None:
        program, database = Path(shutil.copy(greeter(), new_folder())), new_folder() / "other.db"
        run_sql(database, "CREATE TABLE mine (x)")
        for path in (program, database):
            before = path.read_bytes()
            self.assertIn("not a Decant library", decant("index", path, greeter()).stderr)
            self.assertEqual(path.read_bytes(), before)

    def test_reading_makes_no_library(self) -> None:
        absent = new_folder() / "absent"
        for call in (["search", absent, greeter()], ["index", absent, "--list"], ["index", absent, "--remove", "x"]):
            self.assertIn("No such file", decant(*call).stderr)
        self.assertFalse(absent.exists())

    def test_versions(self) -> None:
        library = library_of(greeter(), ledger().named)
        run_sql(library, "UPDATE files SET feature_version = 0 WHERE id = 2")
        result = decant("search", library, ledger().stripped)
        self.assertIn("1 outdated file", result.stderr)
        self.assertNotIn("open_account", result.stdout)
        output("index", library, ledger().named)
        self.assertEqual(found(library), found(library_of(greeter(), ledger().named)))
        run_sql(library, "PRAGMA user_version = 99")
        self.assertIn("format 99", decant("search", library, greeter()).stderr)

    def test_damaged_records_give_an_answer_or_an_error(self) -> None:
        original, chance = library_of(ledger("-g").named), random.Random(5)
        damage = [f"UPDATE functions SET {column} = x'{chance.randbytes(size).hex()}'"
                  for column in ("features", "links", "name", "prototype") for size in (0, 6, 9, 54)]
        for sql in [*damage, "DELETE FROM files", "DELETE FROM functions", "UPDATE files SET functions = -1",
                    "DROP TABLE keys", "UPDATE keys_data SET block = x'ffffffffff'"]:
            library = Path(shutil.copy(original, new_folder()))
            run_sql(library, sql)
            for call in (["search", library, "--explain"], ["decompile", "--library", library]):
                result = decant(*call, ledger().stripped, errors="replace")
                self.assertIn(result.returncode, (0, 1), sql)
                self.assertRegex(result.stderr, r"\A(decant: .*\n)*\Z")
