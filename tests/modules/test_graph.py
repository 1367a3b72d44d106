"""callgraph and xrefs."""

import re
import unittest
from typing import Any

from sample import compiled, decant, modules, must, new_folder, refusal, report


def graph(*options: str) -> dict[str, Any]:
    return {node["name"]: node for node in report("callgraph", *modules(), *options)["functions"]}


def names(nodes: list[Any]) -> set[str]:
    return {node["name"] for node in nodes}


class CallGraph(unittest.TestCase):
    def test_calls_cross_modules(self) -> None:
        nodes = graph()
        self.assertEqual(names(nodes["deeper"]["callers"]), {"from_archive"})
        self.assertLessEqual({"scale", "fail", "printf"}, names(nodes["main"]["callees"]))
        self.assertTrue(nodes["from_archive"]["module"].endswith("libparts.a(needed.o)"))
        self.assertTrue(nodes["printf"]["import"])

    def test_summaries_travel_up(self) -> None:
        nodes = graph()
        self.assertEqual([nodes[name]["purity"] for name in ("from_archive", "peek", "apply")],
                         ["const", "pure", "impure"])
        self.assertEqual([nodes[name]["returns"] for name in ("fail", "main")], [False, True])

    def test_entry_values_travel_down(self) -> None:
        nodes = graph("--whole-program")
        self.assertEqual(nodes["scale"]["parameters"][1],
                         {"values": [{"kind": "number", "value": "0xa", "name": None}], "complete": True})
        self.assertEqual(names(nodes["apply"]["parameters"][0]["values"]), {"twice", "helper"})
        self.assertIn("twice", names(nodes["apply"]["callees"]))
        self.assertEqual(nodes["apply"]["unknown_calls"], 0)
        self.assertFalse(graph()["scale"]["parameters"][1]["complete"])

    def test_what_is_unreachable(self) -> None:
        dead = {name for name, node in graph("--whole-program").items() if not node["reachable"]}
        self.assertEqual(dead - {"overridden.overridden"}, {"never_called", "beside_deeper", "peek"})
        self.assertTrue(graph()["peek"]["reachable"])

    def test_dot_keeps_names_as_text(self) -> None:
        source = compiled("void g(void); void f(void) { g(); }", "-c")
        must("objcopy", "--redefine-sym", 'f=a"]; evil [x="\\', source)
        dot = decant("callgraph", source, "--dot")
        self.assertEqual(len(re.findall(r'^    f\w+ \[label="[^"\\]*"(, \w+=\w+)*\];$', dot, re.MULTILINE)), 2)
        self.assertEqual(dot.count(" -> "), 1)


class CrossReferences(unittest.TestCase):
    def test_sites_are_those_of_objdump(self) -> None:
        for flags in (["-pie"], ["-no-pie", "-fno-pie"], ["-m32"]):
            with self.subTest(flags):
                program = compiled('int n; int puts(); int (*hook)() = puts; void f(void) { puts("a text"); n = 1; }'
                                   'int main() { f(); f(); return n; }', *flags)
                listing = must("objdump", "-d", program)
                for name in ("f", "puts"):
                    sites = re.findall(rf"^ *(\w+):.*call .*<{name}(?:@plt)?>", listing, re.MULTILINE)
                    incoming = report("xrefs", program, name)["xrefs"][0]["incoming"]
                    self.assertEqual([r["from"][2:] for r in incoming if r["kind"] == "call"], sites)
                self.assertIn(("hook", "pointer"), [(r["in"], r["kind"]) for r in incoming])
                variable = report("xrefs", program, "n")["xrefs"][0]
                self.assertEqual([(r["in"], r["kind"]) for r in variable["incoming"] if r["kind"] != "address"],
                                 [("f", "write"), ("main", "read")])
                self.assertEqual(report("xrefs", program, variable["subject"]["address"])["xrefs"], [variable])
                for text in ("a text", "tex"):
                    self.assertRegex(decant("xrefs", program, text), r'string "a text"\n    <- 0x\w+ +address f\n')

    def test_nothing_found(self) -> None:
        self.assertIn("nothing is named", refusal("xrefs", *modules(), "no such thing"))
        self.assertIn("No such file", refusal("xrefs", new_folder() / "missing", "main"))
