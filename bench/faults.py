"""Seeds faults into decompiled C, and finds out by running it which of them change what the program does."""

import random
import re
import subprocess
import sys
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from corpus import PROJECT

sys.path.append(str(PROJECT / "tests" / "roundtrip"))

import round_trip  # noqa: E402

STRING = re.compile(r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'')
HEADING = re.compile(r"^[A-Za-z_].*?(\w+)\([^=]*\{$")
DEFINITION = re.compile(r"^(?P<heading>\w[^\n(=]*?(?P<name>\w+)\([^{};]*\)) \{\n.*?^\}$", re.M | re.S)
LONGEST_INLINED = 40  # lines
# Each finds the one expression of a line that may be changed.
EXPRESSIONS = [re.compile(pattern) for pattern in (
    r"^ +(?:\} )?(?:else )?(?:if|while|switch) \((.*)\)(?: \{|;)?$",
    r"^ +for \([^;]*; ([^;]+);.*$",
    r"^ +return (.*);$",
    r"^ +(?:\w+ )+\**\w+ = ([^{].*);$",
    r"^ +((?!\w+ [*\w(]|break|continue|return)[^}].*);$")]
SWAPS = {"comparison": {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="},
         "arithmetic": {"+": "-", "-": "+", "*": "+", "/": "%", "%": "/", "+=": "-=", "-=": "+="},
         "bits": {"&": "|", "|": "&", "^": "|", "<<": ">>", ">>": "<<", "|=": "^=", "&=": "|=", "^=": "|="},
         "logic": {"&&": "||", "||": "&&"}}
CASTS = {"uint8_t": "char", "char": "uint8_t", "uint16_t": "short", "short": "uint16_t", "uint32_t": "int",
         "int": "short", "uint64_t": "uint32_t", "long": "int"}
LOCAL = re.compile(r"(?<![\w.>])(?:arg|[a-z])\d*\b")
DECLARATION = "#ifndef VERSION_SCRIPT\nstatic int fault_;\n#endif\n#line 1\n"
# Chooses a fault by the number in the environment, before anything else runs.
CHOOSER = """
#ifndef VERSION_SCRIPT
extern char *read_environment_(const char *) __asm__("getenv");
__attribute__((constructor(101))) static void choose_fault_(void) {
    for (const char *digit = read_environment_("FAULT"); *digit; digit++) fault_ = 10 * fault_ + *digit - '0';
}
#endif
"""


@dataclass(frozen=True)
class Fault:
    """One expression, and what it becomes."""

    function: str
    kind: str
    line: int
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Task:
    """One way to run a program."""

    arguments: Sequence[str] = ()
    given: bytes = b""


def blank_strings(text: str) -> str:
    return STRING.sub(lambda found: found[0][0] * len(found[0]), text)


def whole_lines(text: str) -> list[str]:
    """The file, with each wrapped statement on one line again."""
    lines: list[str] = []
    goes_on = False
    for line in text.splitlines():
        if goes_on:
            lines[-1] += " " + line.strip()
        else:
            lines.append(line)
        bare = blank_strings(lines[-1])
        goes_on = bare.startswith("    ") and "/*" not in bare and (
            bare.count("(") > bare.count(")") or re.search(r" [-+*/%&|^<>=!?:]+$", bare) is not None)
    return lines


def changes(expression: str, is_statement: bool) -> Iterator[tuple[str, int, int, str]]:
    """Each as its kind, where it starts and ends, and the new text."""
    bare = blank_strings(expression)
    for found in re.finditer(r"(?<= )[-+*/%<>=!&|^]+(?= )", bare):
        yield from ((kind, *found.span(), swaps[found[0]]) for kind, swaps in SWAPS.items() if found[0] in swaps)
    for found in re.finditer(r"(?<![\w.])(0x[0-9a-f]+|\d+)(?=[UL]*\b(?!\.))", bare):
        yield "constant", *found.span(), hex(int(found[0], 16 if "x" in found[0] else 10) ^ 1)
    for found in re.finditer(r"!(?!=)", bare):
        yield "logic", *found.span(), ""
    for found in re.finditer(rf"(?<=\()({'|'.join(CASTS)})(?=\))", bare):
        yield "cast", *found.span(), CASTS[found[0]]
    for found in re.finditer(r'(?<=")[A-Za-z]', expression):
        if bare[found.start()] == '"':
            yield "text", *found.span(), found[0].swapcase()
    names = list(LOCAL.finditer(bare))
    for found, other in zip(names, names[1:]):
        if found[0] != other[0]:
            yield "variable", *other.span(), found[0]
    if is_statement:
        yield "deletion", 0, len(expression), "(void)0"


def possible_faults(lines: list[str], functions: set[str], chance: random.Random) -> list[Fault]:
    """At most one for each line, in random order. Each kind that a line allows is as likely as another."""
    faults, function = [], ""
    for number, line in enumerate(lines):
        if heading := HEADING.match(line):
            function = heading[1]
        elif line == "}":
            function = ""
        found = next(filter(None, (pattern.match(line) for pattern in EXPRESSIONS)), None)
        if function not in functions or not found:
            continue
        options = list(changes(found[1], found.re is EXPRESSIONS[-1]))
        if options:
            wanted = chance.choice(sorted({option[0] for option in options}))
            kind, start, end, text = chance.choice([option for option in options if option[0] == wanted])
            faults.append(Fault(function, kind, number, *found.span(1), found[1][:start] + text + found[1][end:]))
    chance.shuffle(faults)
    return faults


def with_faults(lines: list[str], faults: Sequence[Fault]) -> str:
    edited = list(lines)
    for fault in faults:
        edited[fault.line] = lines[fault.line][:fault.start] + fault.text + lines[fault.line][fault.end:]
    return "\n".join(edited) + "\n"


def small_callees(text: str) -> dict[str, set[str]]:
    """For each function, those within two calls of it whose bodies the original may have inlined."""
    bodies = {found["name"]: found[0] for found in DEFINITION.finditer(text)}
    small = {name for name, body in bodies.items() if body.count("\n") <= LONGEST_INLINED}
    callees = {name: small.intersection(re.findall(r"(\w+)\(", body)) for name, body in bodies.items()}
    return {name: called.union(*(callees[each] for each in called)) - {name} for name, called in callees.items()}


def without_bodies(text: str, unwanted: Container[str]) -> str:
    """The file with the unwanted functions declared and not defined, which compiles many times faster."""
    return DEFINITION.sub(lambda found: found["heading"] + ";" if found["name"] in unwanted else found[0], text)


def build_switchable(lines: list[str], faults: list[Fault], folder: Path) -> list[Fault]:
    """Builds one program that holds them all, after Untch et al. (ISSTA 1993). Gives those that compile."""
    line = round_trip.BUILD_LINE.search("\n".join(lines))
    assert line
    source = folder / next(word for word in line[1].split() if word.endswith(".c"))
    while True:
        switches = [Fault(fault.function, fault.kind, fault.line, fault.start, fault.end,
                          f"(fault_ == {fault.line} ? ({fault.text}) : ({lines[fault.line][fault.start:fault.end]}))")
                    for fault in faults]
        source.write_text(DECLARATION + with_faults(lines, switches) + CHOOSER)
        done = subprocess.run(["sh", "-c", f"{line[1]} -w -o program"], cwd=folder, capture_output=True, text=True,
                              check=False)
        if not done.returncode:
            return faults
        wrong = {int(number) - 1 for number in re.findall(r"\.c:(\d+):", done.stderr)}
        if not any(fault.line in wrong for fault in faults):
            raise RuntimeError(f"{source} does not compile:\n{done.stderr[:2000]}")
        faults = [fault for fault in faults if fault.line not in wrong]


def behaviour(program: Path, task: Task, fault: int = 0) -> tuple[int, bytes]:
    """A program that runs or writes on and on is stopped."""
    output = program.parent / "output"
    with output.open("wb") as file:
        done = subprocess.run(["prlimit", "--cpu=1", "--core=0", "--fsize=4000000", "--as=2000000000", "./program",
                               *task.arguments], cwd=program.parent, input=task.given, stdout=file, stderr=file,
                              env={"FAULT": str(fault)}, check=False, timeout=round_trip.TIME_LIMIT)
    return done.returncode, output.read_bytes()
