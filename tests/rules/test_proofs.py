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


def query(statement: Statement, *facts: str) -> str:
    """Unsatisfiable if the rule's premises contradict the facts."""
    lines = [f"(declare-const {name} (_ BitVec {bits}))" for name, bits in statement.variables.items()]
    lines += [f"(assert {fact})" for fact in (*statement.premises, *facts)]
    solver = "qffp" if "to_fp" in statement.claim else "simplify bit-blast sat"
    return "\n".join(["(push)", *lines, f"(check-sat-using {TACTIC.format(solver)})", "(pop)"])


def is_shift_chain(pattern: Term) -> bool:
    return all(term.name in SHIFTS and term.operands[1].kind == "constant" for term in (pattern, pattern.operands[0])) \
        and pattern.name == pattern.operands[0].name


def count_cases(statement: Statement, name: str, bits: int) -> list[str]:
    """Bindings of a shift count that fix its low bits in every way, and leave the rest free."""
    low = bits.bit_length() - 1
    upper = statement.variable("upper_" + name, bits - low)
    return [f"(v_{name} (concat {upper} {number(count, low)}))" for count in range(bits)]


def queries_for(statement: Statement) -> Iterator[str]:
    """Together they prove the claim. Z3 is slow on products and chains of shifts until one constant is fixed."""
    pattern, condition = statement.instance.rule.pattern, statement.instance.rule.condition
    bits = statement.instance.bits(pattern)
    denial = f"(not {statement.claim})"
    counted = [term.operands[0] for term in condition.walk() if term.name == "popcount"] if condition else []
    if counted and pattern.name in ("mul", "udiv", "urem"):
        powers = [f"(= v_{counted[0].name} {number(1 << power, bits)})" for power in range(bits)]
        yield query(statement, *(f"(not {power})" for power in powers))
        yield from (query(statement, power, denial) for power in powers)
    elif is_shift_chain(pattern) and bits > 8:
        inner, outer = (count_cases(statement, shift.operands[1].name, bits) for shift in (pattern.operands[0], pattern))
        holds = f"(=> (and true {' '.join(statement.premises)}) {statement.claim})"
        for first in outer:
            every_case = " ".join(f"(let ({first} {second}) {holds})" for second in inner)
            yield query(statement, f"(not (and {every_case}))")
    else:
        yield query(statement, denial)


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
            asked += [(instance, text) for text in queries_for(Statement(instance))]
    answers = solve([text for _, text in asked])
    return sorted({f"{instance}: {answer}" for (instance, _), answer in zip(asked, answers) if answer != "unsat"})


class Proofs(unittest.TestCase):
    maxDiff = None

    def test_every_rule_holds_at_every_width(self) -> None:
        rules = read_rules()
        self.assertEqual([rule.name for rule in rules if not any(instances(rule))], [])
        self.assertEqual(unproved(rules), [])
