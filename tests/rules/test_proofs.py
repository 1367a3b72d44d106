"""Proves every algebraic rule with Z3, at every combination of widths that it can match."""

import subprocess
import unittest
from collections.abc import Iterator

from instances import Instance, instances
from language import Rule, Term, read_rules
from smt import Statement, number

# A bound on work, not on time, so that the outcome does not depend on the machine's load.
PRELUDE = "(set-option :rlimit 50000000)\n"
TACTIC = "(then simplify solve-eqs (using-params simplify :som true :flat true) {})"
SHIFTS = ("shl", "shr", "sar", "rol")


def cases(statement: Statement) -> Iterator[str]:
    """Premises that cover every input. Z3 is slow on products and on chains of shifts until one constant is fixed."""
    pattern = statement.instance.rule.pattern
    condition = statement.instance.rule.condition
    bits = statement.instance.bits(pattern)
    counted = [term.operands[0] for term in condition.walk() if term.name == "popcount"] if condition else []
    if counted and pattern.name in ("mul", "udiv", "urem"):
        powers = [f"(= v_{counted[0].name} {number(1 << power, bits)})" for power in range(bits)]
        yield from powers
        yield f"(not (or {' '.join(powers)}))"
    elif pattern.name in SHIFTS and pattern.operands[0].name in SHIFTS and is_constant(pattern.operands[1]):
        low_bits = f"(bvand v_{pattern.operands[1].name} {number(bits - 1, bits)})"
        yield from (f"(= {low_bits} {number(count, bits)})" for count in range(bits))
    else:
        yield "true"


def is_constant(term: Term) -> bool:
    return term.kind == "constant"


def query(statement: Statement, case: str) -> str:
    """Unsatisfiable if the claim holds."""
    lines = [f"(declare-const {name} (_ BitVec {bits}))" for name, bits in statement.variables.items()]
    lines += [f"(assert {fact})" for fact in (*statement.premises, case, f"(not {statement.claim})")]
    solver = "qffp" if "to_fp" in statement.claim else "simplify bit-blast aig sat"
    return "\n".join(["(push)", *lines, f"(check-sat-using {TACTIC.format(solver)})", "(pop)"])


def solve(queries: list[str]) -> list[str]:
    output = subprocess.run(["z3", "-in"], input=PRELUDE + "\n".join(queries), text=True, capture_output=True).stdout
    answers = output.splitlines()
    if len(answers) != len(queries):
        raise AssertionError(output[:2000])
    return answers


def unproved(rules: list[Rule]) -> list[str]:
    asked: list[tuple[Instance, str]] = []
    for rule in rules:
        for instance in instances(rule):
            statement = Statement(instance)
            asked += [(instance, query(statement, case)) for case in cases(statement)]
    answers = solve([text for _, text in asked])
    return sorted({f"{instance}: {answer}" for (instance, _), answer in zip(asked, answers) if answer != "unsat"})


class Proofs(unittest.TestCase):
    maxDiff = None

    def test_every_rule_holds_at_every_width(self) -> None:
        rules = read_rules()
        self.assertEqual([rule.name for rule in rules if not any(instances(rule))], [])
        self.assertEqual(unproved(rules), [])
