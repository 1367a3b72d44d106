"""States a rule about unsigned quotients and shifts as inequalities, which Z3 decides at any width.

They hold of whole numbers, but are solved over the reals: what has no real solution has no whole one.
"""

from instances import Instance
from language import Rule, Term

OPERATIONS = {"udiv", "shl", "shr", "eq", "ne", "and"}


def shift_count(rule: Rule) -> str | None:
    """The one constant that the rule shifts by, if it is a rule of this kind and uses that for nothing else."""
    terms = [term for part in (rule.pattern, rule.result, rule.condition) if part for term in part.walk()]
    names = {term.name for term in terms if term.kind == "operation"}
    counts = [term.operands[1].name for term in terms if term.name in ("shl", "shr")]
    suits = names <= OPERATIONS and any(term.name == "udiv" for term in rule.pattern.walk()) and len(set(counts)) == 1
    return counts[0] if suits and sum(term.name == counts[0] for term in terms) == len(counts) else None


def differ(x: str, y: str) -> str:
    return f"(or (<= (+ {x} 1) {y}) (<= (+ {y} 1) {x}))"


class IntegerQuery:
    """Unsatisfiable if the rule holds when its shifts move by `count`."""

    def __init__(self, instance: Instance, count: int) -> None:
        rule = instance.rule
        self.instance = instance
        self.factor = 1 << count
        self.names: dict[str, str] = {}
        self.lines: list[str] = []
        if rule.condition:
            self.lines.append(f"(assert {self.truth(rule.condition)})")
        self.lines.append(f"(assert {differ(self.value(rule.pattern), self.value(rule.result))})")

    def __str__(self) -> str:
        return "\n".join(["(push)", *self.lines, "(check-sat-using (then simplify solve-eqs qfnra-nlsat))", "(pop)"])

    def unknown(self, key: str, limit: int) -> str:
        if key not in self.names:
            name = self.names[key] = f"n{len(self.names)}"
            self.lines.append(f"(declare-const {name} Real) (assert (<= 0 {name} {limit - 1}))")
        return self.names[key]

    def quotient(self, x: str, y: str, limit: int) -> str:
        q = self.unknown(f"{x} / {y}", limit)
        bounds = f"(and (<= (* {q} {y}) {x}) (<= (+ {x} 1) (+ (* {q} {y}) {y})))"
        self.lines.append(f"(assert (ite (= {y} 0) (= {q} {limit - 1}) {bounds}))")
        return q

    def truth(self, term: Term) -> str:
        if term.name == "and":
            return f"(and {' '.join(map(self.truth, term.operands))})"
        x, y = map(self.value, term.operands)
        return {"eq": f"(= {x} {y})", "ne": differ(x, y)}[term.name]

    def value(self, term: Term) -> str:
        limit = 1 << self.instance.bits(term)
        if term.kind == "literal":
            return str(int(term.name) % limit)
        if term.kind != "operation":
            return self.unknown(term.name, limit)
        x = self.value(term.operands[0])
        if term.name == "shl":
            kept = limit // self.factor
            return f"(* {self.factor} (- {x} (* {kept} {self.quotient(x, str(kept), limit)})))"
        if term.name == "shr":
            return self.quotient(x, str(self.factor), limit)
        assert term.name == "udiv"
        return self.quotient(x, self.value(term.operands[1]), limit)
