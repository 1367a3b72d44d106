"""decompile --json: the parts of the C file, and the map from lines to instructions."""

import json
import re
import subprocess
import unittest

from driver import greeter, output, report, symbols


class SourceJson(unittest.TestCase):
    def test_the_parts_make_up_the_file(self) -> None:
        for flags in [(), ("-m32",)]:
            source = report("decompile", greeter(*flags))
            joined = source["preamble"] + "".join("\n" + each["c"] for each in source["functions"]) + source["ending"]
            self.assertEqual(joined, output("decompile", greeter(*flags)))

    def test_prototypes_and_variables_are_those_of_the_c(self) -> None:
        functions = report("decompile", greeter())["functions"]
        for function in functions:
            self.assertIn(function["prototype"] + " {", function["c"])
            for variable in function["variables"]:
                self.assertRegex(function["prototype" if variable["parameter"] else "c"], rf"\b{variable['name']}\b")
        main = next(each for each in functions if each["name"] == "main")
        self.assertEqual(int(main["address"], 16), symbols(greeter())["main"][0])
        self.assertEqual(main["variables"][:2], [{"name": "argc", "type": "int", "parameter": True},
                                                 {"name": "argv", "type": "char **", "parameter": True}])

    def test_each_call_of_an_import_maps_to_a_line_that_makes_it(self) -> None:
        for flags in [("-O0",), ()]:
            path = greeter("-fno-stack-protector", *flags)
            listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", path], text=True)
            starts = {f"0x{address}" for address in re.findall(r"^ +(\w+):", listing, re.M)}
            lines_at: dict[str, list[str]] = {}
            for function in report("decompile", path)["functions"]:
                for entry in function["lines"]:
                    for address in entry["addresses"]:
                        lines_at.setdefault(address, []).append(function["c"].splitlines()[entry["line"] - 1])
            self.assertLessEqual(set(lines_at), starts)
            calls = re.findall(r"^ +(\w+):\s+call +\w+ <([a-z]\w+)@plt>", listing, re.M)
            self.assertTrue(calls)
            for address, name in calls:
                self.assertIn(f"{name}(", "".join(lines_at.get(f"0x{address}", [])), address)

    def test_a_selection_has_only_those_functions(self) -> None:
        (main,) = json.loads(output("decompile", greeter(), "--json", "-f", "main"))["functions"]
        self.assertEqual((main["name"], main["failure"], main["warnings"]), ("main", None, []))
        self.assertTrue([use for use in main["uses"] if use["kind"] == "function" and use["name"] in main["c"]])
