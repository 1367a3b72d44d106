"""Lists the widths at which each algebraic rule can match."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools" / "rules"))

from language import COMPARISONS, Rule, Term, Width  # noqa: E402

INTEGER_WIDTHS = (1, 8, 16, 32, 64)
FLOAT_WIDTHS = (32, 64, 80)
ALL_WIDTHS = (*INTEGER_WIDTHS, 80, 128, 256)
FLOATING = {"fadd", "fsub", "fmul", "fdiv", "fneg", "fabs", "fsqrt", "feq", "flt", "fle", "funord"}
TAKE_128_BITS = {"add", "sub", "mul", "neg", "shl", "shr", "sar", "udiv", "sdiv", "urem", "srem", "scaled"}


class Instance(NamedTuple):
    """A rule with every width chosen."""

    rule: Rule
    widths: dict[Width, int]

    def bits(self, term: Term) -> int:
        width = term.width.root()
        return width.bits or self.widths[width]

    def is_well_formed(self, term: Term, identity_allowed: bool = False) -> bool:
        """Follows src/ir/verify_node.c. The builder drops a conversion to the same width, so no pattern meets one."""
        if term.kind != "operation":
            return True
        name, bits, source = term.name, self.bits(term), self.bits(term.operands[0])
        same = identity_allowed and source == bits
        if name in ("zext", "sext"):
            return source < bits or same
        if name == "trunc":
            return source > bits or same
        if name == "fconv":
            return source in FLOAT_WIDTHS and bits in FLOAT_WIDTHS and (source != bits or same)
        if name == "ftoi":
            return source in FLOAT_WIDTHS and bits in INTEGER_WIDTHS[1:]
        if name == "itof":
            return source in INTEGER_WIDTHS and bits in FLOAT_WIDTHS
        if name in FLOATING:
            return source in FLOAT_WIDTHS
        if name in ("and", "or", "xor", "not", "select"):
            return True
        if source == 128:
            return name in TAKE_128_BITS | COMPARISONS
        return source in INTEGER_WIDTHS and (name != "bswap" or source > 1)

    def __str__(self) -> str:
        return f"{self.rule.name} at {'/'.join(map(str, self.widths.values()))} bits"


def instances(rule: Rule) -> Iterator[Instance]:
    free = list(dict.fromkeys(term.width.root() for term in rule.pattern.walk() if not term.width.root().bits))
    for choice in itertools.product(INTEGER_WIDTHS if rule.is_narrow() else ALL_WIDTHS, repeat=len(free)):
        instance = Instance(rule, dict(zip(free, choice)))
        if all(instance.is_well_formed(term) for term in rule.pattern.walk()):
            yield instance
