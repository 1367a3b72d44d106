"""search, the names that it gives to decompile and to other tools, and the dumps of code and features."""

import hashlib
import json
import re
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from driver import decant, greeter, new_folder, output
from ledgers import ledger, library_of

LARGER = {"find_account", "open_account", "deposit", "withdraw", "describe", "print_ledger"}
HOSTILE = '"), __import__("os")._exit(9), ("\n\\\033[2J'


def results(library: Path, file: Path, *options: str) -> dict[str, Any]:
    return {r["address"]: r for r in json.loads(output("search", library, file, "--json", *options))["results"]}


class Search(unittest.TestCase):
    def test_the_best_match_is_the_same_function(self) -> None:
        library = library_of(greeter(), ledger("-O3").named)
        for query in (ledger("-O0"), ledger(compiler="clang")):
            found = results(library, query.stripped, "--top=2")
            for name in LARGER | {"fee_for", "interest", "activity", "age"}:
                best, *rest = found[query.address(name)]["matches"]
                self.assertEqual((best["name"], best["file"], best["address"]),
                                 (name, str(ledger("-O3").named), ledger("-O3").address(name)))
                self.assertTrue(len(rest) < 2 and all(other["score"] < best["score"] for other in rest))
            names = {query.names[a]: r["suggested_name"] for a, r in found.items() if a in query.names}
            self.assertLessEqual(LARGER, set(names.values()))
            self.assertEqual([name for name, given in names.items() if given not in (name, None)], [])

    def test_a_function_that_is_not_there_gets_no_name(self) -> None:
        found = results(library_of(greeter()), ledger().stripped)
        self.assertEqual({found[ledger().address(name)]["suggested_name"] for name in LARGER}, {None})

    def test_a_function_with_hundreds_of_copies_is_still_found(self) -> None:
        folder = new_folder()
        for number in range(210):
            (folder / str(number)).write_bytes(ledger().named.read_bytes() + bytes(number))
        found = results(library_of(folder), ledger("-O0").stripped)
        self.assertEqual(found[ledger("-O0").address("withdraw")]["suggested_name"], "withdraw")

    def test_explain_shows_words_and_neighbours(self) -> None:
        query = ledger("-O0")
        (found,) = results(library_of(ledger().named), query.stripped, "--explain", "-f",
                           query.address("print_ledger")).values()
        self.assertLessEqual({("string", "ledger of %s"), ("import", "printf"), ("uses", "describe"),
                              ("used by", "main")}, {(e["kind"], e["text"]) for e in found["matches"][0]["evidence"]})

    def test_the_summary_puts_the_same_build_first(self) -> None:
        library = library_of(greeter(), ledger("-O0").named, ledger().named)
        files = json.loads(output("search", library, ledger("-DPADDING").stripped, "--summary", "--json"))["files"]
        self.assertEqual(files[0]["file"], str(ledger().named))
        self.assertGreaterEqual(files[0]["identical"], len(LARGER))
        self.assertNotIn(str(greeter()), [file["file"] for file in files])

    def test_a_hostile_name_cannot_reach_the_terminal(self) -> None:
        self.assertNotIn("\033", output("search", library_of(ledger(renamed=HOSTILE).named), ledger().stripped))


class Scripts(unittest.TestCase):
    def scripts(self, tool: str) -> list[str]:
        named, stripped = ledger(renamed=HOSTILE).named, ledger("-no-pie").stripped
        return [output("search", library_of(named), stripped, "--script", tool),
                output("diff", named, stripped, "--script", tool)]

    def check(self, names: dict[int, str]) -> None:
        self.assertEqual(names[int(ledger("-no-pie").address("deposit"), 16)], HOSTILE)
        self.assertEqual(names[int(ledger("-no-pie").address("withdraw"), 16)], "withdraw")

    def test_ida(self) -> None:
        for script in self.scripts("ida"):
            ida = mock.Mock(SN_NOCHECK=1, SN_FORCE=2, get_imagebase=lambda: 0x400000, has_user_name=lambda _: False)
            with mock.patch.dict(sys.modules, ida_bytes=ida, ida_nalt=ida, ida_name=ida):
                self.assertRaisesRegex(RuntimeError, "another file", exec, script, {})
                ida.retrieve_input_file_sha256 = hashlib.sha256(ledger("-no-pie").stripped.read_bytes()).digest
                exec(script, {})
            self.check({call.args[0]: call.args[1] for call in ida.set_name.call_args_list})

    def test_ghidra(self) -> None:
        for script in self.scripts("ghidra"):
            ghidra, functions = mock.Mock(), dict[int, mock.Mock]()
            ghidra.SymbolUtilities.replaceInvalidChars = lambda name, _: name
            ghidra.getExecutableSHA256 = hashlib.sha256(ledger("-no-pie").stripped.read_bytes()).hexdigest
            ghidra.getImageBase().add = lambda offset: 0x400000 + offset
            ghidra.getSymbol().getSource.return_value = ghidra.SourceType.DEFAULT
            with mock.patch.dict(sys.modules, {"ghidra.program.model.symbol": ghidra}):
                exec(script, {"currentProgram": ghidra, "getFunctionAt": lambda address: functions.setdefault(
                    address, mock.Mock(getSymbol=ghidra.getSymbol))})
            self.check({address: function.setName.call_args.args[0] for address, function in functions.items()})


class Decompile(unittest.TestCase):
    def test_named_c_still_behaves_the_same(self) -> None:
        source, rebuilt = new_folder() / "out.c", new_folder() / "rebuilt"
        library = library_of(ledger("-g", renamed=HOSTILE).named)
        output("decompile", ledger("-O0").stripped, "--library", library, "-o", source)
        self.assertRegex(source.read_text(encoding="utf-8"), r"int withdraw\(struct account \*a, long amount\) \{")
        subprocess.run(["gcc", "-w", "-fno-strict-aliasing", "-fwrapv", source, "-o", rebuilt], check=True)
        arguments = ["ann", "500", "bob", "-3", "ann", "-20"]
        self.assertEqual(subprocess.check_output([rebuilt, *arguments], stderr=subprocess.STDOUT),
                         subprocess.check_output([ledger().named, *arguments], stderr=subprocess.STDOUT))

    def test_a_function_can_be_chosen_by_its_new_name(self) -> None:
        text = output("decompile", ledger("-O0").stripped, "--library", library_of(ledger().named), "-f", "withdraw")
        self.assertRegex(text, r"(?s)withdraw\([^;]*\) \{.* complain_at\(")

    def test_hiding_leaves_the_program_s_own_code(self) -> None:
        source = new_folder() / "out.c"
        library = library_of(Path(subprocess.check_output(["gcc", "-print-file-name=libc.a"], text=True).strip()))
        output("decompile", greeter("-static", "-s"), "--library", library, "--hide-library", "-o", source)
        text = source.read_text(encoding="utf-8")
        self.assertRegex(text, r' fprintf\(.*, "hello, %s: %d\\n", \w+, .*\);')
        self.assertIn(' puts("zero")', text)
        self.assertLess(text.count("\n}\n"), 100)  # of a thousand; gcc's own library is not indexed
        subprocess.run(["gcc", "-w", "-c", source, "-o", "/dev/null"], check=True)


class Dumps(unittest.TestCase):
    def test_the_ir_of_a_function(self) -> None:
        (function,) = json.loads(output("ir", ledger().named, "-f", "activity", "--json"))["functions"]
        nodes, (block,) = function["nodes"], function["blocks"]
        product = nodes[block["values"][0]]
        load, five = (nodes[index] for index in product["inputs"])
        self.assertEqual((block["exit"], product["op"], load["op"], five["value"]), ("return", "mul", "load", "0x5"))

    def test_the_ir_of_a_file_defines_before_it_uses(self) -> None:
        functions = json.loads(output("ir", ledger(renamed=HOSTILE).named, "--json"))["functions"]
        self.assertIn(HOSTILE, [function["name"] for function in functions])
        nodes = [(i, node, function) for function in functions for i, node in enumerate(function.get("nodes", []))]
        self.assertLessEqual({"strcmp", "ledger of %s\n"}, {n.get("import") or n.get("string") for _, n, _ in nodes})
        for index, node, function in nodes:
            self.assertLess(max(node["inputs"], default=-1), len(function["nodes"]) if node["op"] == "phi" else index)

    def test_features_are_the_same_in_another_build(self) -> None:
        def own(file: Path) -> set[tuple[str, int, str | None]]:
            (function,) = json.loads(output("features", file, "-f", "fee_for", "--json"))["functions"]
            return {(f["kind"], f["hash"], f.get("text")) for f in function["features"]}

        shared = own(ledger("-O0").named) & own(ledger().named)
        self.assertLessEqual({("constant", "999"), ("table", None), ("comparison", None), ("load", None)},
                             {(kind, text) for kind, _, text in shared})


class Calls(unittest.TestCase):
    def test_the_examples_in_the_help_work_in_order(self) -> None:
        for command in ("diff", "index", "search", "features"):
            folder, examples = new_folder(), re.findall(r"^  decant (.*)", output(command, "--help"), re.MULTILINE)
            self.assertEqual({decant(*example.split(), cwd=folder).returncode for example in examples}, {0})

    def test_wrong_calls(self) -> None:
        file, library = ledger().stripped, library_of(greeter())
        calls: list[tuple[list[object], int, str]] = [
            (["diff", file, file, "--json", "--csv"], 2, "do not go together"),
            (["search", library, file, "--top", "1001"], 2, "from 1 to 1000"),
            (["index", library], 2, "no FILE"),
            (["decompile", file, "--hide-library"], 2, "needs --library"),
            (["decompile", file, "--library", library, "-o", library], 2, "overwrite"),
            (["decompile", file, "--library", file], 1, "not a Decant library"),
            (["search", library, file, "--without", "strings"], 1, "other features"),
        ]
        for arguments, status, words in calls:
            result = decant(*arguments)
            self.assertEqual((result.returncode, result.stdout), (status, ""), arguments)
            self.assertIn(words, result.stderr)
