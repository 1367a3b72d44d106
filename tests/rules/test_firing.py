"""Checks that no rule is dead: that the real matcher reaches each one, past the earlier rules and the other folds."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from instances import ROOT, Instance, instances
from generate import generate
from language import Rule, read_rules

FOLDER_SOURCES = ["base/arena", "base/err", "base/vec", "ir/eval", "ir/ir", "ir/known_bits"]


def traced_matcher(rules: list[Rule]) -> str:
    source = re.sub(r"\) /\* ([\w-]+) \*/\n", r' && rule_fired("\1"))\n', generate(rules))
    return "_Bool rule_fired(const char *name);\n" + source


def pattern_line(instance: Instance) -> str:
    words = [instance.rule.name]
    for term in instance.rule.pattern.walk():
        bits = instance.bits(term)
        name = {"scaled": "mul", "sign": str(1 << bits - 1), "top": str(bits - 1)}.get(term.name, term.name)
        words += [term.kind, name, str(bits)]
    return " ".join(words) + "\n"


class Firing(unittest.TestCase):
    maxDiff = None

    def test_every_rule_fires(self) -> None:
        rules = read_rules()
        lines = [pattern_line(instance) for rule in rules for instance in reversed(list(instances(rule)))]
        sources = [*(ROOT / "src" / f"{name}.c" for name in FOLDER_SOURCES), *(ROOT / "src" / "ir").glob("fold*.c"),
                   ROOT / "tests" / "support" / "random.c", Path(__file__).with_name("fire.c")]
        with tempfile.TemporaryDirectory() as folder:
            matcher, program = Path(folder, "matcher.c"), Path(folder, "fire")
            matcher.write_text(traced_matcher(rules))
            subprocess.run(["cc", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}", f"-I{ROOT / 'tests'}", "-o", program, matcher,
                            *sources, "-lm"], check=True)
            fired = subprocess.check_output([program], input="".join(lines), text=True).split()
        self.assertEqual([rule.name for rule in rules if rule.name not in fired], [])
