"""Compiles the algebraic rules into fold_rules(), a matcher keyed by opcode. Usage: generate.py OUTPUT.c"""
from __future__ import annotations

import itertools
import sys
from pathlib import Path

from language import COMMUTATIVE, Rule, Term, Width, read_rules

PRELUDE = """/* Generated from src/ir/rules.txt. */
#include "ir/eval.h"
#include "ir/fold.h"

static inline bool is_op(const Func *f, Ref r, Op op) { return ir_op(f, r) == op && !ir_node(f, r).lane; }
"""


def orderings(term: Term) -> list[Term]:
    """The pattern with its commutative operations every way round that can occur."""
    found = []
    for operands in itertools.product(*map(orderings, term.operands)):
        found.append(Term(term.kind, term.name, list(operands), term.width))
        if term.name in COMMUTATIVE and operands[1].kind not in ("constant", "literal"):
            found.append(Term(term.kind, term.name, list(reversed(operands)), term.width))
    return found


class Matcher:
    """The C for one ordering of one rule: tests that bind names to C expressions, then the result."""

    def __init__(self, rule: Rule, pattern: Term):
        self.tests: list[str] = []
        self.nodes: dict[str, str] = {}
        self.values: dict[str, str] = {}
        self.widths: dict[Width, str] = {pattern.width.root(): "n.bits"}
        self.width_tests: list[str] = []
        self.literal_tests: list[tuple[str, Term]] = []
        self.temporaries = 0
        for index, operand in enumerate(pattern.operands):
            self.match(operand, f"n.in[{index}]")
        if rule.is_narrow():
            self.tests += [f"{bits} <= 64" for width, bits in self.widths.items() if not width.bits]
        self.tests += self.width_tests
        self.tests += [f"ir_value(f, {node}) == {self.value(term)}" for node, term in self.literal_tests]
        if rule.condition:
            self.tests.append(self.value(rule.condition))
        self.result = self.build(rule.result)

    def match(self, term: Term, node: str) -> None:
        bits, width = f"ir_bits(f, {node})", term.width.root()
        if self.widths.setdefault(width, bits) != bits:
            self.width_tests.append(f"{bits} == {self.widths[width]}")
        elif width.bits:
            self.width_tests.append(f"{bits} == {width.bits}")
        if term.kind == "literal":
            self.tests.append(f"ir_is_const(f, {node})")
            self.literal_tests.append((node, term))
        elif term.name == "scaled":
            self.values[term.operands[1].name] = f"fold_factor(f, {node})"
            self.match(term.operands[0], f"fold_unscaled(f, {node})")
        elif term.kind == "operation":
            self.tests.append(f"is_op(f, {node}, OP_{term.name.upper()})")
            for index, operand in enumerate(term.operands):
                self.match(operand, f"ir_input(f, {node}, {index})")
        elif term.name in self.nodes:
            self.tests.append(f"{node} == {self.nodes[term.name]}")
        else:
            self.nodes[term.name] = node
            if term.kind == "constant":
                self.tests.append(f"ir_is_const(f, {node})")
                self.values[term.name] = f"ir_value(f, {node})"

    def bits(self, term: Term) -> str:
        width = term.width.root()
        return str(width.bits) if width.bits else self.widths[width]

    def is_constant(self, term: Term) -> bool:
        return all(part.kind in ("operation", "literal") or part.name in self.values for part in term.walk())

    def value(self, term: Term) -> str:
        """A C expression of type uint64_t."""
        bits = self.bits(term)
        if term.kind == "literal":
            named = {"sign": f"bit_at({bits} - 1)", "top": f"(uint64_t)({bits} - 1)"}
            return named.get(term.name, f"((uint64_t){term.name} & bits_mask({bits}))")
        if term.kind != "operation":
            return self.values[term.name]
        first = term.operands[0]
        if term.name == "width":
            return f"(uint64_t){self.bits(first)}"
        if term.name in ("zeros", "ones"):
            return f"(f->known[{self.nodes[first.name]}].{term.name} & bits_mask({bits}))"
        x, y = self.value(first), self.value(term.operands[1]) if len(term.operands) > 1 else "0"
        return f"eval_integer(OP_{term.name.upper()}, {bits}, {self.bits(first)}, {x}, {y})"

    def build(self, term: Term) -> str:
        """A C expression of type Ref. Operands are made in order, so that node numbers repeat under any compiler."""
        if term.kind != "operation" and term.name in self.nodes:
            return self.nodes[term.name]
        if self.is_constant(term):
            return f"ir_const(f, {self.bits(term)}, {self.value(term)})"
        names = []
        steps = ""
        for operand in term.operands:
            made = self.build(operand)
            self.temporaries += 1
            names.append(f"r{self.temporaries}")
            steps += f"Ref {names[-1]} = {made}; "
        node = f"(Node){{OP_{term.name.upper()}, 0, {self.bits(term)}, {{{', '.join(names)}}}}}"
        return f"({{ {steps}ir_fold(f, {node}); }})"


def generate(rules: list[Rule]) -> str:
    by_operation: dict[str, list[str]] = {}
    for rule in rules:
        for pattern in orderings(rule.pattern):
            matcher = Matcher(rule, pattern)
            test = " && ".join(matcher.tests) or "true"
            line = f"    if ({test}) /* {rule.name} */\n        return {matcher.result};"
            lines = by_operation.setdefault(pattern.name, [])
            if line not in lines:
                lines.append(line)
    out = [PRELUDE]
    for name, lines in by_operation.items():
        out += [f"static Ref rules_for_{name}(Func *f, Node n) {{", *lines, "    return 0;\n}\n"]
    out.append("Ref fold_rules(Func *f, Node n) {\n    switch (n.op) {")
    out += [f"    case OP_{name.upper()}: return rules_for_{name}(f, n);" for name in by_operation]
    out.append("    default: return 0;\n    }\n}\n")
    return "\n".join(out)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(generate(read_rules()))
