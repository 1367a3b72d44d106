"""decant serve over loopback: who may ask, what it answers, and how edits are kept."""

import os
import random
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import Refusal, Workbench
from served import MARKUP, new_folder, shop


def decant(*arguments: object) -> str:
    return subprocess.check_output([os.environ["DECANT"], *map(str, arguments)], text=True, stderr=subprocess.DEVNULL)


class Serving(unittest.TestCase):
    def serve(self, *arguments: object, folder: Path | None = None) -> Workbench:
        workbench = Workbench(*arguments, folder=folder or new_folder())
        self.addCleanup(workbench.close)
        return workbench

    def refused(self, status: int, words: str) -> "unittest.case._AssertRaisesContext[Refusal]":
        return self.assertRaisesRegex(Refusal, rf"^\({status}, .*{words}")


class Access(Serving):
    def test_it_listens_on_loopback_alone_with_a_new_token_each_time(self) -> None:
        first, second = self.serve(shop()), self.serve(shop())
        self.assertRegex(first.url, r"^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$")
        self.assertNotEqual(first.address.path, second.address.path)
        tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
        self.assertEqual(re.findall(rf"(\w+):{first.address.port:04X} \w+:0000 0A", tables), ["0100007F"])

    def test_every_path_needs_the_whole_token(self) -> None:
        workbench = self.serve(shop())
        token = workbench.address.path.strip("/")
        for start in ["/", f"/{token[:-1]}/", f"/{token[:-1]}x/", f"/{token}0/", f"/{token}"]:
            for path in ["", "main.js", "api/functions"]:
                self.assertEqual(workbench.request(start + path)[0].status, 403, start + path)

    def test_other_hosts_and_origins_are_refused(self) -> None:
        folder = new_folder()
        workbench = self.serve(shop(), folder=folder)
        own = workbench.address.netloc
        edit = b'{"add": ["name main other"]}'
        for host in ["site.invalid", "127.0.0.1.site.invalid", "localhost:1@site.invalid", ""]:
            self.assertEqual(workbench.request("api/edit", edit, Host=host)[0].status, 403, host)
        for origin in ["http://site.invalid", "null", "http://127.0.0.1:1", f"https://{own}", f"http://{own}0"]:
            self.assertEqual(workbench.request("api/edit", edit, Origin=origin)[0].status, 403, origin)
        self.assertEqual(list(folder.iterdir()), [])
        for host in [own, "localhost:8400"]:
            self.assertEqual(workbench.request("", Host=host, Origin=f"http://{host}")[0].status, 200, host)

    def test_the_page_may_load_nothing_from_elsewhere(self) -> None:
        workbench = self.serve(shop())
        for path in ["", "layout.js", "api/program", "/"]:
            policy = workbench.request(path)[0].headers["Content-Security-Policy"]
            self.assertIn("default-src 'none'", policy)
            self.assertEqual({rule.split(" ", 1)[1] for rule in policy.split("; ")}, {"'none'", "'self'"})

    def test_bad_requests_get_errors(self) -> None:
        workbench = self.serve(shop())
        for path, body, status in [
                ("../shop", None, 404), ("api/nothing", None, 404), ("api/function", None, 404),
                ("api/function?of=0x1", None, 404), ("api/function?of=%ff", None, 404), ("api/matches", None, 404),
                ("api/calls?of=sales", None, 404), ("api/undo", None, 405), ("api/functions", b"{}", 405),
                ("api/edit", b"{", 400), ("api/edit", b'{"add": [1]}', 400), ("api/undo", b"", 422),
                ("api/edit", b" " * (17 << 20), 413)]:
            self.assertEqual(workbench.request(path, body)[0].status, status, path)

    def test_what_cannot_be_used_stops_it_at_the_start(self) -> None:
        folder = new_folder()
        (folder / "bad.notes").write_text("\nnonsense\n")
        taken = self.serve(shop()).address.port
        for arguments, words in [("missing", "missing"), (f"{shop()} missing", "missing"),
                                 (f"{shop()} --library missing", "missing"), (f"{shop()} --port {taken}", "in use"),
                                 (f"{shop()} --notes bad.notes", "line 2")]:
            with self.refused(1, words):
                self.serve(*arguments.split(), folder=folder)


class Reading(Serving):
    def test_each_function_is_as_in_the_whole_file(self) -> None:
        workbench, whole = self.serve(shop()), decant("decompile", shop())
        names = ["main", "price_of", MARKUP] * 4
        addresses = workbench.addresses()
        with ThreadPoolExecutor(4) as pool:
            for function in pool.map(workbench.ask, ["function"] * len(names), map(addresses.get, names)):
                self.assertIn(function["c"], whole)
                self.assertEqual(function["blocks"][0]["address"], function["address"])

    def test_references_and_calls(self) -> None:
        workbench = self.serve(shop())
        at = workbench.addresses()
        (call,) = workbench.ask("references", at["price_of"])["incoming"]
        instructions = [each for block in workbench.ask("function", "main")["blocks"] for each in block["instructions"]]
        self.assertEqual([each[0] for each in instructions if each[4] == at["price_of"]], [call["from"]])
        calls = workbench.ask("calls", at["price_of"])
        self.assertEqual([each["name"] for each in calls["callers"]], ["main"])
        self.assertIn("printf", [each["name"] for each in calls["callees"]])
        self.assertIn(["that comes to %d\n", 1], [row[1:] for row in workbench.ask("strings")])
        self.assertIn(["printf", "libc.so.6", 3], workbench.ask("imports"))

    def test_two_files_have_their_changes_first(self) -> None:
        workbench = self.serve(shop(), shop("-DUPDATED"))
        matches = workbench.ask("matches")
        are_same = [each["change"] == "none" for each in matches]
        self.assertEqual(are_same, sorted(are_same))
        changed = next(each for each in matches if each.get("a", {}).get("name") == "price_of")
        self.assertEqual(changed["change"], "logic")
        self.assertRegex(workbench.ask("comparison", changed["a"]["address"])["hunks"], r"\n\+.*nothing costs")
        (added,) = [each["b"] for each in matches if each["change"] == "added"]
        self.assertIn("come again", workbench.ask("other-function", added["address"])["c"])

    def test_names_are_suggested_by_a_library_and_by_the_other_file(self) -> None:
        library = new_folder() / "known.db"
        decant("index", library, shop())
        address = self.serve(shop()).addresses()["price_of"]
        for more in [["--library", str(library)], [str(shop())]]:
            suggestions = self.serve(shop("-s"), *more).ask("suggestions")
            self.assertIn((address, "price_of"), [(each["address"], each["name"]) for each in suggestions])


class Editing(Serving):
    def setUp(self) -> None:
        self.folder = new_folder()
        self.notes = self.folder / "shop.notes"
        self.workbench = self.serve(shop(), folder=self.folder)
        self.price_of = self.workbench.addresses()["price_of"]

    def c(self, function: str = "main") -> str:
        return str(self.workbench.ask("function", function)["c"])

    def whole(self) -> str:
        """Only the whole file makes functions static."""
        return decant("decompile", shop(), "--notes", self.notes).replace("static ", "")

    def test_edits_show_in_callers_and_are_saved_at_once(self) -> None:
        self.workbench.post("edit", add=[f"name {self.price_of} cost"])
        self.assertIn("cost(", self.c())
        self.assertEqual(self.workbench.ask("name", self.price_of), "cost")
        self.workbench.post("edit", add=["typedef int cents;", f"prototype {self.price_of} cents cost(char *label)",
                                         f"comment {self.price_of} in cents"])
        self.assertRegex(self.c(self.price_of), r"(?s)in cents.*cents cost\(char \*label\)")
        self.assertTrue(self.workbench.ask("notes")["is_draft"])
        self.assertFalse(self.workbench.post("settle")["is_draft"])
        self.assertIn(self.c(self.price_of), self.whole())
        self.assertEqual(self.serve(shop(), folder=self.folder).ask("function", "main")["c"], self.c())

    def test_a_draft_shows_new_parameters_in_callers_and_takes_more_edits(self) -> None:
        self.assertNotIn("cost(", self.c())
        prototype = f"prototype {self.price_of} long cost(const char *label, int count)"
        self.assertTrue(self.workbench.post("edit", add=[prototype])["is_draft"])
        self.assertIn("long cost(const char *label, int count)", self.c(self.price_of))
        self.assertRegex(self.c(), r"cost\([^,;]*, ")
        self.workbench.post("settle")
        self.assertTrue(self.workbench.post("edit", add=[prototype.replace("count", "times")])["is_draft"])
        self.assertTrue(self.workbench.post("edit", add=[f"name {self.price_of} charge"])["is_draft"])
        self.assertIn("charge(const char *label, int times)", self.c(self.price_of))
        self.workbench.post("settle")
        self.assertIn(self.c(self.price_of), self.whole())

    def settled(self) -> str:
        self.workbench.post("settle")
        return self.c() + self.c(self.price_of)

    def test_undo_and_redo_retrace_every_step(self) -> None:
        local = self.workbench.ask("function", self.price_of)["variables"][-1]["name"]
        states = [self.c() + self.c(self.price_of)]
        for notes in [["name {} first"], ["name {} second"], [f"local {{}} {local} owed"], ["local {} owed due"],
                      ["typedef int cents;", "prototype {} cents second(char *label)"], ["typedef unsigned cents;"],
                      ["comment {} one\ntwo"], ["comment {}+4 within"]]:
            self.workbench.post("edit", add=[note.replace("{}", self.price_of) for note in notes])
            states.append(self.settled())
        self.assertGreaterEqual(len(set(states)), len(states) - 1)
        saved = self.notes.read_text()
        for expected in reversed(states[:-1]):
            state = self.workbench.post("undo")
            self.assertEqual(self.settled(), expected)
        self.assertEqual(state, {"notes": [], "is_draft": False, "can_undo": False, "can_redo": True})
        for expected in states[1:]:
            self.workbench.post("redo")
            self.assertEqual(self.settled(), expected)
        self.assertEqual(sorted(self.notes.read_text().splitlines()), sorted(saved.splitlines()))

    def test_a_change_with_a_bad_note_is_not_made(self) -> None:
        before = self.c()
        with self.refused(422, "not a C identifier"):
            self.workbench.post("edit", add=[f"name {self.price_of} cost", "name main 1st"])
        self.assertEqual((self.c(), self.workbench.ask("notes")["notes"]), (before, []))
        self.assertFalse(self.notes.exists())

    def test_a_change_that_cannot_be_saved_is_not_made(self) -> None:
        self.workbench = self.serve(shop(), "--notes", self.folder / "missing" / "notes")
        with self.refused(422, "cannot write"):
            self.workbench.post("edit", add=[f"name {self.price_of} cost"])
        self.assertIn("price_of(", self.c())

    def test_what_others_write_to_the_notes_outlasts_edits_and_undo(self) -> None:
        self.workbench.post("edit", add=[f"name {self.price_of} cost"])
        self.notes.write_text(self.notes.read_text() + "# by hand\nname sales takings\n")
        self.workbench.post("edit", add=[f"name {self.price_of} charge"])
        self.workbench.post("undo")
        self.assertIn("# by hand\n", self.notes.read_text())
        self.assertRegex(self.c(self.price_of), r"(?s)cost\(.*takings")

    def test_after_any_edits_the_c_is_as_from_a_fresh_start(self) -> None:
        """Few names are drawn from, so that they clash."""
        chosen = random.Random(1)
        functions = [self.price_of, *(self.workbench.addresses()[name] for name in ["main", MARKUP])]
        sales = self.workbench.ask("references", "sales")["address"]
        self.c()
        for step in range(30):
            name, function = chosen.choice(["one", "two", "one_2", "puts", "sales"]), chosen.choice(functions)
            note = chosen.choice([f"name {function} {name}", f"name {function} new{step}", f"name {sales} {name}",
                                  f"comment {function} {name}", f"variable {sales} unsigned {name}",
                                  f"prototype {self.price_of} int price_of(char *{name})", *[""] * min(step, 2)])
            if note or not self.workbench.ask("notes")["can_undo"]:
                self.workbench.post("edit", add=[note or f"comment {function} first"])
            else:
                self.workbench.post("undo")
            whole = self.whole()
            for each in functions:
                self.assertIn(self.c(each), whole, self.notes.read_text())
