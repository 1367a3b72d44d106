"""Proves every algebraic rule with Z3, at every combination of widths that it can match."""

import itertools
import subprocess
import unittest
from collections.abc import Iterator

from instances import Instance, instances
from language import Rule, Term, parse_rule, read_rules
from smt import Statement, number
from whole_numbers import IntegerQuery, shift_count

# A bound on work, not on time, so that the outcome does not depend on the machine's load.
PRELUDE = "(set-option :rlimit 50000000)\n"
TACTIC = "(then simplify solve-eqs (using-params simplify :som true :flat true) {})"
PRODUCTS = ("mul", "scaled", "udiv", "urem", "sdiv", "srem")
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


def power_of_two(rule: Rule) -> Term | None:
    """The factor or divisor of a rule that trades a product or quotient for shifts and masks."""
    before, after = ([term for term in side.walk() if term.name in PRODUCTS] for side in (rule.pattern, rule.result))
    if before and not after and rule.condition and before[0].name != "scaled":
        return before[0].operands[1]
    return after[0].operands[1] if after and not before and after[0].name != "mul" else None


def queries_for(instance: Instance) -> Iterator[str]:
    """Together they prove it. Z3 is slow on products, quotients and chains of shifts until a constant is fixed."""
    statement, pattern = Statement(instance), instance.rule.pattern
    bits = instance.bits(pattern)
    power = power_of_two(instance.rule)
    if shift_count(instance.rule):
        yield from (str(IntegerQuery(instance, count)) for count in range(bits))
    elif power and power.kind != "literal":
        yield query(statement, *(f"(not {statement.equals(power, 1 << count)})" for count in range(bits)))
        for case in (Statement(instance, (power, 1 << count)) for count in range(bits)):
            yield query(case, f"(not {case.claim})")
    elif is_shift_chain(pattern) and bits > 8:
        inner = count_cases(statement, pattern.operands[0].operands[1].name, bits)
        holds = f"(=> (and true {' '.join(statement.premises)}) {statement.claim})"
        for outer in count_cases(statement, pattern.operands[1].name, bits):
            yield query(statement, f"(not (and {' '.join(f'(let ({outer} {first}) {holds})' for first in inner)}))")
    else:
        yield query(statement, f"(not {statement.claim})")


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
            asked += [(instance, text) for text in queries_for(instance)]
    answers = solve([text for _, text in asked])
    return sorted({f"{instance}: {answer}" for (instance, _), answer in zip(asked, answers) if answer != "unsat"})


class Proofs(unittest.TestCase):
    maxDiff = None

    def test_every_rule_holds_at_every_width(self) -> None:
        rules = read_rules()
        self.assertEqual([rule.name for rule in rules if not any(instances(rule))], [])
        self.assertEqual(unproved(rules), [])

    def test_false_rules_are_refuted(self) -> None:
        wrong = [("(shl (shl x $a) $b)", "(shl x (add a b))", None),
                 ("(mul x $c)", "(shl x (clz c))", "(eq (popcount c) 1)"),
                 ("(slt (neg x) 0)", "(slt 0 x)", None),
                 ("(udiv (shr x $n) $d)", "(udiv x (shl d n))", "(ne d 0)"),
                 ("(sar x $n)", "(sdiv x (shl 1 n))", None),
                 ("(feq x x)", "1", None),
                 ("(add x 1)", "(or x 1)", "(and (eq (width x) 64) (ne (zeros x) 0))")]
        for pattern, result, condition in wrong:
            instance = list(instances(parse_rule("wrong", pattern, result, condition)))[-1]
            self.assertIn("sat", solve(list(itertools.islice(queries_for(instance), 3))), pattern)
