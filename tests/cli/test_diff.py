"""diff: which functions pair up, and which edits count as what kind of change."""

import csv
import json
import unittest
from typing import Any

from driver import decant, output
from ledgers import Ledger, ledger


def diff(a: Ledger, b: Ledger) -> Any:
    return json.loads(output("diff", a.stripped, b.stripped, "--json"))


def changes(*flags: str) -> dict[str, str]:
    """After an edit that also moves all code and data."""
    matches = diff(ledger(), ledger("-DPADDING", *flags))["matches"]
    return {ledger().names[match["a"]]: match["change"] for match in matches if match["changed"]}


class Pairing(unittest.TestCase):
    def test_other_compilers_and_levels_pair_by_name(self) -> None:
        for a, b in [(ledger("-O0"), ledger("-O3")), (ledger(compiler="clang"), ledger("-O3")),
                     (ledger("-m32"), ledger())]:
            pairs = {a.names[m["a"]]: b.names.get(m["b"]) for m in diff(a, b)["matches"] if m["a"] in a.names}
            shared = set(a.names.values()) & set(b.names.values()) - {"_start"}
            self.assertEqual({name: pairs.get(name) for name in shared}, {name: name for name in shared})

    def test_an_inlined_function_is_found_in_its_caller(self) -> None:
        a, b = ledger("-O0"), ledger("-O3")
        result = diff(a, b)
        self.assertEqual(result["only_a"], [a.address("hash_name")])
        self.assertEqual(result["inlined"],
                         [{"side": "a", "function": a.address("hash_name"), "into": b.address("open_account")}])

    def test_moving_everything_changes_nothing(self) -> None:
        for flags in [(), ("-O0",), ("-m32",), ("-fno-pie", "-no-pie")]:
            with self.subTest(flags):
                moved = ledger("-DPADDING", *flags)
                result = diff(ledger(*flags), moved)
                self.assertEqual([match for match in result["matches"] if match["changed"]], [])
                self.assertEqual((result["only_a"], result["changed_data"]), ([], []))
                added = {moved.names.get(address) for address in result["only_b"]} - {None}  # a thunk has no size
                self.assertEqual(added, {"padding"})

    def test_threads_make_no_difference(self) -> None:
        files = ledger("-O0").stripped, ledger("-O3").stripped
        self.assertEqual(output("diff", *files, "-j1", "--json"), output("diff", *files, "-j5", "--json"))


class Changes(unittest.TestCase):
    def test_each_small_edit_is_a_change_of_logic_in_its_function_alone(self) -> None:
        edits = {"deposit": "-DLIMIT=4001", "withdraw": "-DBELOW=<=", "interest": "-DRATE=1.76",
                 "activity": "-DCOUNTED=withdrawals", "age": "-DFIELD=closed", "open_account": "-DCHECK",
                 "print_ledger": '-DGREETING="Ledger of %s\\n"'}
        for name, flag in edits.items():
            with self.subTest(flag):
                self.assertEqual(changes(flag), {name: "logic"})

    def test_another_parameter_is_a_change(self) -> None:
        self.assertEqual(changes("-DCHOSEN=high")["pick"], "logic")

    def test_tables_are_listed_and_a_private_one_marks_its_user(self) -> None:
        self.assertEqual(changes("-DTHIRD_FEE=31"), {"fee_for": "data"})
        result = json.loads(output("diff", ledger().named, ledger("-DTHIRD_FEE=31").stripped, "--json"))
        self.assertEqual([datum["name"] for datum in result["changed_data"]], ["fees", "overdraft_days"])

    def test_logic_comes_before_shifted_fields_and_lines(self) -> None:
        self.assertEqual(changes("-DNEW_LINES"), {"withdraw": "layout"})
        found = changes("-DNEW_FIELD", "-DLIMIT=5")
        self.assertEqual(next(iter(found.items())), ("deposit", "logic"))
        self.assertEqual({found[name] for name in ("withdraw", "interest", "age", "find_account")}, {"layout"})


class Forms(unittest.TestCase):
    def test_the_text_says_what_was_added(self) -> None:
        text = output("diff", ledger().named, ledger("-DCHECK").stripped)
        self.assertRegex(text, r"Changed logic:\n.* open_account -> .*\n(.*\n)? +\+ .*import strlen")

    def test_the_c_differs_only_where_the_source_does(self) -> None:
        a, b = ledger(), ledger("-DPADDING", "-DLIMIT=5000")
        lines = output("diff", a.stripped, b.stripped, "-f", a.address("deposit")).splitlines()[2:]
        edited = [line for line in lines if line[0] in "+-"]
        self.assertEqual(len(edited), 2, lines)
        self.assertEqual(edited[0][1:].replace("4000", "5000"), edited[1][1:])
        self.assertIn("Their C is the same.", output("diff", a.stripped, b.stripped, "-f", "main"))

    def test_a_function_of_the_second_file_may_be_chosen(self) -> None:
        self.assertRegex(output("diff", ledger().stripped, ledger("-DPADDING").named, "-f", "padding"),
                         r"\(absent\)\n.* padding\n@@ -0,0 \+1,\d+ @@\n\+.*padding\(")
        result = decant("diff", ledger().stripped, ledger().named, "-f", "absent")
        self.assertEqual(result.returncode, 1)
        self.assertIn("no function named 'absent'", result.stderr)

    def test_csv_keeps_a_name_from_being_a_formula(self) -> None:
        a = ledger(renamed='+cmd|"a,b"\n')
        rows = list(csv.DictReader(output("diff", a.named, ledger("-DPADDING").named, "--csv").splitlines()))
        self.assertEqual([row["name_a"] for row in rows if row["name_b"] == "deposit"], ['\'+cmd|"a,b"\\n'])
        self.assertEqual([(row["a"], row["name_b"]) for row in rows if row["change"] == "only_b"], [("", "padding")])

    def test_the_file_at_fault_is_named(self) -> None:
        for files in [(__file__, ledger().named), (ledger().named, __file__)]:
            result = decant("diff", *files)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn("test_diff.py", result.stderr)
