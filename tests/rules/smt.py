"""States a rule at given widths in SMT-LIB, with the meanings of src/ir/eval.c.

Floating-point results are compared as numbers, so all NaNs count as one.
"""

from typing import NamedTuple

from instances import FLOATING, Instance
from language import Term

DIRECT = {"add": "bvadd", "sub": "bvsub", "mul": "bvmul", "scaled": "bvmul", "and": "bvand", "or": "bvor",
          "xor": "bvxor", "not": "bvnot", "neg": "bvneg", "udiv": "bvudiv"}
TESTS = {"eq": "=", "ne": "distinct", "ult": "bvult", "ule": "bvule", "slt": "bvslt", "sle": "bvsle",
         "feq": "fp.eq", "flt": "fp.lt", "fle": "fp.leq"}
SHIFTS = {"shl": "bvshl", "shr": "bvlshr", "sar": "bvashr"}
CHOICES = {"smin": "bvslt", "smax": "bvsgt", "umin": "bvult", "umax": "bvugt"}
FLOAT_ARITHMETIC = {"fadd": "fp.add RNE", "fsub": "fp.sub RNE", "fmul": "fp.mul RNE", "fdiv": "fp.div RNE",
                    "fsqrt": "fp.sqrt RNE", "fneg": "fp.neg", "fabs": "fp.abs"}
TO_FLOAT = {32: "(_ to_fp 8 24)", 64: "(_ to_fp 11 53)", 80: "(_ to_fp 15 64)"}


class Formula(NamedTuple):
    text: str
    bits: int
    is_float: bool = False

    def as_bits(self) -> str:
        return f"(fp.to_ieee_bv {self.text})" if self.is_float else self.text

    def as_float(self) -> str:
        if self.is_float:
            return self.text
        # The x87 format stores its leading bit; the standard's formats do not.
        x = self.text
        return f"({TO_FLOAT[self.bits]} {f'(concat {part(x, 64, 16)} {part(x, 0, 63)})' if self.bits == 80 else x})"


def number(value: int, bits: int) -> str:
    return f"(_ bv{value % (1 << bits)} {bits})"


def part(x: str, position: int, bits: int) -> str:
    return f"((_ extract {position + bits - 1} {position}) {x})"


def resized(x: str, source: int, bits: int, signed: bool = False) -> str:
    return part(x, 0, bits) if bits <= source else f"((_ {'sign' if signed else 'zero'}_extend {bits - source}) {x})"


def flag(condition: str) -> str:
    return f"(ite {condition} #b1 #b0)"


def count_ones(x: str, bits: int) -> str:
    """A running count, which a SAT solver follows far more easily than one long sum."""
    narrow = min(bits, 8)
    total = number(0, narrow)
    for position in range(bits):
        total = f"(let ((n {total})) (ite (= {part(x, position, 1)} #b1) (bvadd n {number(1, narrow)}) n))"
    return resized(total, narrow, bits)


def count_zeros(x: str, positions: list[int]) -> str:
    bits = len(positions)
    result = number(bits, bits)
    for count, position in reversed(list(enumerate(positions))):
        result = f"(ite (= {part(x, position, 1)} #b1) {number(count, bits)} {result})"
    return result


def integer_operation(name: str, bits: int, source: int, by_products: bool) -> str:
    """The operation on inputs that are named x and y."""
    count = f"(bvand y {number(bits - 1, bits)})"
    zero = number(0, bits)
    if name == "shl" and by_products:
        return f"(bvmul x (bvshl {number(1, bits)} {count}))"
    if name in SHIFTS:
        return f"({SHIFTS[name]} x {count})"
    if name == "rol":
        rotated = "x"
        for at in range(bits.bit_length() - 1):
            rotated = f"(let ((x {rotated})) (ite (= {part('y', at, 1)} #b1) ((_ rotate_left {1 << at}) x) x))"
        return rotated
    if name in TESTS:
        return flag(f"({TESTS[name]} x y)")
    if name in ("urem", "srem"):  # as C defines it
        quotient = "(bvudiv x y)" if name == "urem" else integer_operation("sdiv", bits, source, by_products)
        return f"(bvsub x (bvmul {quotient} y))"
    if name in CHOICES:
        return f"(ite ({CHOICES[name]} x y) x y)"
    if name in ("zext", "sext", "trunc"):
        return resized("x", source, bits, name == "sext")
    if name in ("umulh", "smulh"):
        x, y = (resized(operand, bits, 2 * bits, name == "smulh") for operand in "xy")
        return part(f"(bvmul {x} {y})", bits, bits)
    if name == "popcount":
        return count_ones("x", bits)
    if name in ("clz", "ctz"):
        return count_zeros("x", sorted(range(bits), reverse=name == "clz"))
    if name == "bswap":
        return f"(concat {' '.join(part('x', at, 8) for at in range(0, bits, 8))})" if bits > 8 else "x"
    return {"sdiv": f"(ite (= y {zero}) {number(-1, bits)} (bvsdiv x y))",
            "abs": f"(ite (bvslt x {zero}) (bvneg x) x)",
            "select": "(ite (= x #b1) y z)"}[name]


def float_operation(name: str, bits: int, operands: list[Formula]) -> Formula:
    if name == "itof":
        return Formula(f"({TO_FLOAT[bits]} RNE {operands[0].as_bits()})", bits, True)
    x, y = operands[0].as_float(), operands[-1].as_float()
    if name == "fconv":
        return Formula(x if bits == operands[0].bits else f"({TO_FLOAT[bits]} RNE {x})", bits, True)
    if name == "ftoi":
        limit = f"({TO_FLOAT[operands[0].bits]} RNE {1 << bits - 1}.0)"
        least = number(1 << bits - 1, bits)
        return Formula(f"(ite (fp.lt (fp.abs {x}) {limit}) ((_ fp.to_sbv {bits}) RTZ {x}) {least})", bits)
    if name == "funord":
        return Formula(flag(f"(or (fp.isNaN {x}) (fp.isNaN {y}))"), 1)
    if name in TESTS:
        return Formula(flag(f"({TESTS[name]} {x} {y})"), 1)
    return Formula(f"({FLOAT_ARITHMETIC[name]} {' '.join(operand.as_float() for operand in operands)})", bits, True)


class Statement:
    """The variables, premises and claim of one instance."""

    def __init__(self, instance: Instance, fixed: tuple[Term, int] | None = None) -> None:
        """`fixed` limits it to the case in which one term has that value."""
        rule = instance.rule
        self.fixed: tuple[Term, int] | None = None
        self.instance = instance
        self.variables: dict[str, int] = {}
        self.premises: list[str] = []
        # With a product about, a left shift is stated as one too, which suits Z3's polynomial normaliser.
        self.by_products = any(term.name in ("mul", "scaled") for term in rule.pattern.walk())
        if rule.condition:
            condition = self.formula(rule.condition)
            self.premises.append(f"(distinct {condition.text} {number(0, condition.bits)})")
        if fixed:
            self.premises.append(self.equals(*fixed))
            self.fixed = fixed
        before = self.formula(rule.pattern)
        made = [term for term in rule.result.walk() if not is_computed(rule.pattern, term)]
        if not all(instance.is_well_formed(term, True) for term in made):
            self.claim = "false"  # the condition must rule these widths out
            return
        after = self.formula(rule.result)
        if before.is_float or after.is_float:
            self.claim = f"(= {before.as_float()} {after.as_float()})"
        else:
            self.claim = f"(= {before.text} {after.text})"
        if self.by_products:
            self.claim = f"(= (bvsub {before.text} {after.text}) {number(0, before.bits)})"

    def variable(self, name: str, bits: int) -> str:
        self.variables["v_" + name] = bits
        return "v_" + name

    def equals(self, term: Term, value: int) -> str:
        return f"(= {self.formula(term).text} {number(value, self.instance.bits(term))})"

    def formula(self, term: Term) -> Formula:
        name, bits = term.name, self.instance.bits(term)
        if self.fixed and term is self.fixed[0]:
            return Formula(number(self.fixed[1], bits), bits)
        if term.kind == "literal":
            named = {"sign": 1 << bits - 1, "top": bits - 1}
            return Formula(number(named[name] if name in named else int(name), bits), bits)
        if term.kind != "operation":
            return Formula(self.variable(name, bits), bits)
        if name == "width":
            return Formula(number(self.instance.bits(term.operands[0]), bits), bits)
        operands = [self.formula(operand) for operand in term.operands]
        if name in ("zeros", "ones"):
            known = self.variable(f"{name}_{term.operands[0].name}", bits)
            expected = known if name == "ones" else number(0, bits)
            self.premises.append(f"(= (bvand {known} {operands[0].text}) {expected})")
            return Formula(known, bits)
        if name in FLOATING or name in ("fconv", "ftoi", "itof"):
            return float_operation(name, bits, operands)
        texts = [operand.as_bits() for operand in operands]
        if name in DIRECT:
            return Formula(f"({DIRECT[name]} {' '.join(texts)})", bits)
        bindings = " ".join(f"({letter} {text})" for letter, text in zip("xyz", texts))
        return Formula(f"(let ({bindings}) {integer_operation(name, bits, operands[0].bits, self.by_products)})", bits)


def is_computed(pattern: Term, term: Term) -> bool:
    """Whether the matcher works the term out as a number, and makes no node for it."""
    constants = {found.name for found in pattern.walk() if found.kind == "constant"}
    return all(inner.kind in ("operation", "literal") or inner.name in constants for inner in term.walk())
