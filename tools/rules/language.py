"""Reads src/ir/rules.txt, whose first comment defines the language, and infers the width of every term."""
from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

SOURCE = Path(__file__).resolve().parents[2] / "src" / "ir"
CONVERSIONS = {"zext", "sext", "trunc", "fconv", "ftoi", "itof"}
NAMED_CONSTANTS = {"sign", "top"}


def _operations_with(trait: str) -> set[str]:
    rows = re.findall(r'X\(\w+,\s*"(\w+)",\s*\d,([^)]*)\)', (SOURCE / "ops.h").read_text())
    return {name for name, traits in rows if trait in traits}


COMMUTATIVE = _operations_with("COMMUTES")
COMPARISONS = _operations_with("COMPARES")
ANY_WIDTH = _operations_with("FLOATING") | {"and", "or", "xor", "not", "select", "itof"}


@dataclass(eq=False)
class Width:
    """A class of terms that are equally wide; `bits` is set if the rule fixes the width."""

    bits: int | None = None
    same_as: Width | None = None

    def root(self) -> Width:
        return self.same_as.root() if self.same_as else self

    def unify(self, other: Width) -> None:
        mine, theirs = self.root(), other.root()
        if mine is not theirs:
            if mine.bits and theirs.bits and mine.bits != theirs.bits:
                raise ValueError("widths differ")
            theirs.bits = theirs.bits or mine.bits
            mine.same_as = theirs


@dataclass(eq=False)
class Term:
    """`kind` is "operation", "variable", "constant" (a variable that matches constants) or "literal"."""

    kind: str
    name: str
    operands: list[Term] = field(default_factory=list)
    width: Width = field(default_factory=Width)

    def walk(self) -> Iterator[Term]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


@dataclass
class Rule:
    name: str
    pattern: Term
    result: Term
    condition: Term | None

    def is_narrow(self) -> bool:
        """Whether it applies only up to 64 bits."""
        uses_bits = self.condition and any(term.name in ("zeros", "ones") for term in self.condition.walk())
        values = [*self.pattern.walk(), *self.result.walk()]
        return bool(uses_bits) or any(term.kind != "variable" and term.name not in ANY_WIDTH for term in values)


def _infer(term: Term) -> None:
    operands = term.operands
    if term.name in CONVERSIONS:
        return
    if term.name == "width":
        term.width.unify(Width(64))
        return
    if term.name == "select":
        operands[0].width.unify(Width(1))
        operands = operands[1:]
    for operand in operands:
        operand.width.unify(operands[0].width)
    term.width.unify(Width(1) if term.name in COMPARISONS else operands[0].width)


def _parse_term(tokens: list[str], variables: dict[str, Width]) -> Term:
    token = tokens.pop(0)
    if token != "(":
        if token in NAMED_CONSTANTS or re.fullmatch(r"-?\d+", token):
            return Term("literal", token)
        name = token.lstrip("$")
        return Term("constant" if token[0] == "$" else "variable", name, [], variables.setdefault(name, Width()))
    name, _, like = tokens.pop(0).partition(":")
    term = Term("operation", name)
    if like:
        term.width = Width(int(like)) if like.isdigit() else variables.setdefault(like, Width())
    while tokens[0] != ")":
        term.operands.append(_parse_term(tokens, variables))
    tokens.pop(0)
    _infer(term)
    return term


def parse_rule(name: str, pattern_text: str, result_text: str, condition_text: str | None) -> Rule:
    variables: dict[str, Width] = {}

    def parse(text: str) -> Term:
        return _parse_term(re.findall(r"[()]|[^\s()]+", text), variables)

    rule = Rule(name, parse(pattern_text), parse(result_text), parse(condition_text) if condition_text else None)
    rule.pattern.width.unify(rule.result.width)
    if rule.condition:
        # `top` and `sign` with no width of their own take the pattern's.
        matched = {term.width.root() for term in rule.pattern.walk()}
        for term in rule.condition.walk():
            if term.width.root() not in matched and not term.width.root().bits:
                term.width.unify(rule.pattern.width)
    return rule


def read_rules() -> list[Rule]:
    """Every rule, in order. A rule on `eq` is followed by the same one on `ne`."""
    rules = []
    for number, line in enumerate((SOURCE / "rules.txt").read_text().splitlines(), 1):
        if not line or line.startswith("#"):
            continue
        parts = re.fullmatch(r"([\w-]+):\s+(.*) => (.*?)(?: when (.*))?", line)
        if not parts:
            raise ValueError(f"rules.txt:{number}: not a rule")
        name, pattern, result, condition = parts.groups()
        rules.append(parse_rule(name, pattern, result, condition))
        if pattern.startswith("(eq "):
            rules.append(parse_rule("ne" + name[2:], "(ne" + pattern[3:], f"(not {result})", condition))
    return rules
