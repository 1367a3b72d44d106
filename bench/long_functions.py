"""Single functions of any length, in the shapes that generated code has. They are seeded."""

import random
from collections.abc import Callable
from pathlib import Path

import corpus

VARIABLES = "abcdef"


def expression(dice: random.Random) -> str:
    first, second = dice.sample(VARIABLES, 2)
    operator = dice.choice("+-^|&*")
    return dice.choice([f"{first} {operator} {second}", f"{first} {operator} p[{dice.randrange(64)}]",
                        f"({first} >> {dice.randrange(1, 31)}) {operator} {dice.randrange(1 << 20)}"])


def assignment(dice: random.Random) -> str:
    return f"{dice.choice(VARIABLES)} {dice.choice('+^')}= {expression(dice)};"


def straight(dice: random.Random, index: int) -> str:
    return f"{assignment(dice)} {assignment(dice)} p[{index % 64}] = {expression(dice)};"


def branches(dice: random.Random, index: int) -> str:
    return (f"if (({expression(dice)}) > {index}) {{ {assignment(dice)} }} "
            f"else if (report({expression(dice)}, {index})) goto done;")


def loops(dice: random.Random, _: int) -> str:
    return (f"for (unsigned i = 0; i < {dice.choice(VARIABLES)}; i++) "
            f"{{ p[i] += {expression(dice)}; {assignment(dice)} }}")


def cases(dice: random.Random, index: int) -> str:
    return (f"case {index}: {assignment(dice)} if (report({expression(dice)}, {index})) continue; "
            f"{assignment(dice)} break;")


# How to write one piece, what goes before and after all of them, and about how many instructions a piece takes.
SHAPES: dict[str, tuple[Callable[[random.Random, int], str], str, str, int]] = {
    "straight": (straight, "", "", 11),
    "branches": (branches, "", "", 15),
    "loops": (loops, "", "", 15),
    "switch": (cases, "for (;;) { switch (*p++) {", "default: goto done; } a++; }", 16),
}


def source(shape: str, instructions: int) -> str:
    piece, before, after, size = SHAPES[shape]
    dice = random.Random(1)
    parameters = ", ".join(f"unsigned {name}" for name in VARIABLES)
    return "\n".join(["int report(unsigned, int);", f"unsigned long_function(unsigned *p, {parameters}) {{", before,
                      *(piece(dice, index) for index in range(instructions // size)), after,
                      f"done: return {' + '.join(VARIABLES)};", "}", ""])


def library(shape: str, instructions: int) -> Path:
    """A shared library that holds one function of about that many instructions."""
    def make(folder: Path) -> None:
        (folder / "long.c").write_text(source(shape, instructions), encoding="ascii")
        corpus.run(["gcc", "-Og", "-w", "-s", "-shared", "-fPIC", "long.c", "-o", "long.so"], folder)
    return corpus.cached(f"built/long-{shape}-{instructions}", make) / "long.so"
