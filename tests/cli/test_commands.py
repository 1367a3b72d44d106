"""What each command reports, against the source of greeter.c, nm and readelf."""

import collections
import hashlib
import math
import re
import subprocess
import unittest
from typing import Any

from driver import greeter, new_folder, output, report, symbols

BUILDS = [("-fPIE", "-pie"), ("-m32", "-fPIE", "-pie"), ("-fno-pie", "-no-pie"), ("-m32", "-fno-pie", "-no-pie"),
          ("-fPIE", "-pie", "-fno-plt")]


def users(items: list[Any], key: str) -> dict[str, list[str]]:
    return {item[key]: sorted(function["name"] for function in item["functions"]) for item in items}


class Info(unittest.TestCase):
    def test_it_describes_the_file(self) -> None:
        for flags in BUILDS:
            path = greeter(*flags)
            info = report("info", path)
            self.assertEqual((info["format"], info["kind"], info["stripped"]), ("ELF", "executable", False))
            self.assertEqual(info["architecture"], "x86" if "-m32" in flags else "x86-64")
            self.assertEqual(info["position_independent"], "-pie" in flags)
            self.assertEqual(info["needed"], ["libc.so.6"])
            for name in ["md5", "sha1", "sha256"]:
                self.assertEqual(info["hashes"][name], hashlib.new(name, path.read_bytes()).hexdigest())
            self.assertIn(f"Build ID: {info['build_id']}\n", subprocess.getoutput(f"readelf -n {path}"))
            self.assertIn({"address": hex(symbols(path)["main"][0]), "kind": "main"}, info["entry_points"])

    def test_entropy_is_in_bits_per_byte(self) -> None:
        for segment in report("info", greeter())["segments"]:
            data = greeter().read_bytes()[segment["file_offset"]:][:segment["file_size"]]
            shares = [count / len(data) for count in collections.Counter(data).values()]
            self.assertAlmostEqual(segment["entropy"], -sum(share * math.log2(share) for share in shares), places=2)

    def test_it_names_the_compiler(self) -> None:
        self.assertIn("GCC", report("info", greeter())["compiler"])
        self.assertIn("clang", report("info", greeter(compiler="clang"))["compiler"])

    def test_it_tells_the_compiler_from_the_code_alone(self) -> None:
        for compiler, name in [("gcc", "GCC"), ("clang", "Clang")]:
            path = new_folder() / "anonymous"
            original = greeter("-m32", "-O0", compiler=compiler)
            subprocess.run(["strip", "-R", ".comment", original, "-o", path], check=True)
            self.assertEqual(report("info", path)["compiler"], name)


class Lists(unittest.TestCase):
    def test_functions_match_the_symbols_and_leave_out_stubs(self) -> None:
        for flags in BUILDS:
            path = greeter(*flags)
            functions = report("functions", path)["functions"]
            for name in ["main", "greet", "leave", "choose"]:
                address, size = symbols(path)[name]
                self.assertIn({"address": hex(address), "size": size, "name": name}, functions)
            names = subprocess.getoutput(f"nm --defined-only {path}").split()
            self.assertEqual([function for function in functions if function["name"] not in names], [])

    def test_a_stripped_file_has_main_and_names_made_from_addresses(self) -> None:
        names = {function["address"]: function["name"] for function in report("functions", greeter("-s"))["functions"]}
        self.assertEqual(names[hex(symbols(greeter())["main"][0])], "main")
        address = symbols(greeter())["greet"][0]
        self.assertEqual(names[hex(address)], f"sub_{address:x}")

    def test_strings_come_with_their_users(self) -> None:
        for flags in BUILDS:
            with self.subTest(flags):
                strings = users(report("strings", greeter(*flags))["strings"], "text")
                self.assertEqual(strings["hello, %s: %d\n"], ["greet"])
                self.assertEqual(strings["goodbye by way of a pointer"], ["leave"])
                self.assertEqual(strings["ab"], ["choose"])
                self.assertEqual(strings["nothing refers to this"], [])
                self.assertIn('\033[2J\033[1;1H"*/ café\r', strings)

    def test_imports_come_with_their_users(self) -> None:
        for flags in BUILDS:
            with self.subTest(flags):
                imports = report("imports", greeter(*flags))["imports"]
                self.assertEqual(users(imports, "name")["rand"], ["choose", "greet"])
                self.assertEqual(users(imports, "name")["stderr"], ["greet"])
                stderr = next(item for item in imports if item["name"] == "stderr")
                self.assertEqual((stderr["kind"], stderr["library"]), ("data", "libc.so.6"))


class Code(unittest.TestCase):
    def test_disasm_resolves_names_and_strings(self) -> None:
        for flags in BUILDS:
            with self.subTest(flags):
                listing = output("disasm", greeter(*flags), "-f", "greet")
                self.assertRegex(listing, r"call .*; rand\n")
                self.assertIn("; stderr\n", listing)
                self.assertIn(r'; "hello, %s: %d\n"', listing)

    def test_disasm_shows_the_instructions_that_objdump_does(self) -> None:
        theirs = "".join(subprocess.getoutput(f"objdump --no-show-raw-insn --disassemble={part} {greeter()}")
                         for part in ["choose", "choose.cold"])
        ours = output("disasm", greeter(), "-f", "choose")
        self.assertEqual(re.findall(r"^    0x(\w+)", ours, re.MULTILINE),
                         re.findall(r"^ +(\w+):\t(?!nop|xchg|cs nop|data16)", theirs, re.MULTILINE))
        self.assertRegex(ours, r"has 5 entries\n    ;   0: block_")

    def test_every_way_to_name_a_function_selects_it(self) -> None:
        address = symbols(greeter())["greet"][0]
        expected = output("disasm", greeter("-s"), "-f", hex(address))
        self.assertTrue(expected.startswith(f"sub_{address:x}:\n"))
        self.assertEqual(output("disasm", greeter("-s"), "-f", f"sub_{address:x}", "-f", hex(address)), expected)
        self.assertEqual(output("disasm", greeter("-s"), "-f", hex(address + 5)), expected)
        for function in report("functions", greeter("-s"))["functions"]:
            self.assertIn(f"    {function['address']} ", output("disasm", greeter("-s"), "-f", function["name"]))

    def test_ir_is_optimised_unless_asked_otherwise(self) -> None:
        first, last = (output("ir", greeter("-O0"), "-f", "choose", "--stage", stage) for stage in ["ssa", "opt"])
        self.assertEqual(output("ir", greeter("-O0"), "-f", "choose"), last)
        self.assertLess(len(last), len(first))

    def test_decompile_defines_only_the_selected_functions_and_compiles(self) -> None:
        source = new_folder() / "part.c"
        output("decompile", greeter(), "-f", "main", "-f", "leave", "-o", source)
        subprocess.run(["gcc", "-w", "-c", source.name], cwd=source.parent, check=True)
        self.assertEqual(set(symbols(source.with_suffix(".o"))), {"main", "leave"})
