"""Writes the table behind src/facts/prototypes.h from the platform's headers.

Usage: generate.py CLANG OUTPUT.c
"""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from c_types import ARRAY_KINDS, CType, Inexpressible, Member, TypeReader
from libclang import EXTERNAL_LINKAGE, Clang, Cursor, CursorKind
from passing import register_result, spread_parameter
from pointer_uses import Declared, PointerUse, pointer_use

HEADERS = Path(__file__).with_name("platform.h")
OPTIONS = ["-xc", "-std=gnu11", "-O2", "-fno-builtin", "-w", "-D_GNU_SOURCE", "-D_FORTIFY_SOURCE=2"]
RETURNS_TWICE = re.compile(r"_*(sig)?setjmp|_*vfork|getcontext")
PRINTF_LIKE = re.compile(r".*printf.*|_*syslog(_chk)?|(err|warn)x?|error(_at_line)?|argp_(error|failure)")
# Newer C libraries give these functions a second symbol, which also reads binary numbers.
HAS_C23_FORM = re.compile(r"v?[fs]?w?scanf|(str|wcs)to(u?ll?(_l)?|[iu]max)")
# These are also exported with two underscores in front, and the C++ library calls them so.
HAS_RESERVED_FORM = re.compile(r"(str|wcs|isw|tow|wct|nl_)\w+_l|(new|dup|free|use)locale|getauxval|pthread_key_create")
# <math.h> declares each function under a second name too, but the library has only these.
EXPORTED_MATH_HELPERS = re.compile(r"__(fpclassify|signbit|isinf|isnan|finite|iseqsig|issignaling)[fl]?")
KEYWORDS = frozenset("""auto bool break case char const continue default do double else enum extern float for goto if
    inline int long register restrict return short signed sizeof static struct switch typedef union unsigned void
    volatile while asm typeof linux unix""".split())


class Prototype(NamedTuple):
    type: CType
    uses: tuple[PointerUse, ...]
    format: str
    pops: int
    no_return: bool
    returns_twice: bool


def format_kind(name: str, function: CType) -> str:
    last = function.parameters[-1].type.target if function.variadic else None
    if not last or last.name != "char":
        return "NONE"
    return "SCANF" if "scanf" in name else "PRINTF" if PRINTF_LIKE.fullmatch(name) else "NONE"


def access_lengths(clang: Clang, function: Cursor) -> dict[int, int]:
    """Parameter -> the parameter that counts its elements, as platform.h passes on the access attributes."""
    notes = [clang.text("getCursorSpelling", child) for child in clang.children(function)
             if child.kind == CursorKind.ANNOTATION]
    numbers = [re.findall(r"\d+", note) for note in notes]
    return {int(pair[0]): int(pair[1]) for pair in numbers if len(pair) == 2}


def parameter_name(clang: Clang, parameter: Cursor) -> str:
    name = clang.text("getCursorSpelling", parameter).lstrip("_")
    return name if name.isidentifier() and name not in KEYWORDS else ""


def read_parameters(types: TypeReader, function: Cursor) -> list[tuple[Member, Declared]]:
    clang = types.clang
    lengths = access_lengths(clang, function)
    result: list[tuple[Member, Declared]] = []
    for index in range(clang.number("Cursor_getNumArguments", function)):
        cursor = clang.cursor("Cursor_getArgument", function, index)
        source = clang.type("getCursorType", cursor)
        is_array = types.canonical(source).kind in ARRAY_KINDS and types.read(source).kind == "ARRAY"
        declared = Declared(is_array, types.read(source).size if is_array else 0, lengths.get(index + 1, 0))
        parts = spread_parameter(types, Member(parameter_name(clang, cursor), types.parameter(source)))
        if len(parts) > 1:
            lengths = {}  # the attribute's numbers no longer match
        result += [(part, declared) for part in parts]
    return result


def read_prototype(types: TypeReader, name: str, cursor: Cursor) -> Prototype:
    clang = types.clang
    source = clang.type("getCursorType", cursor)
    parameters = read_parameters(types, cursor)
    declared_result = replace(types.read(clang.type("getResultType", source)), is_const=False)
    result = register_result(types, declared_result)
    pops = 0
    if result is None:
        result = types.pointer(declared_result)
        parameters = [(member, declared._replace(length_in=0)) for member, declared in parameters]
        parameters.insert(0, (Member("result", result), Declared(True, declared_result.size)))
        pops = 4 if types.word == 4 else 0
    variadic = bool(parameters) and clang.number("isFunctionTypeVariadic", source) == 1
    function = CType("FUNCTION", target=result, parameters=tuple(member for member, _ in parameters), variadic=variadic)
    uses = tuple(pointer_use(name, function, index, declared) for index, (_, declared) in enumerate(parameters))
    spelling = clang.text("getTypeSpelling", source)
    if "regparm" in spelling:
        raise Inexpressible
    no_return = spelling.endswith("__attribute__((noreturn))")
    return Prototype(function, uses, format_kind(name, function), pops, no_return, bool(RETURNS_TWICE.fullmatch(name)))


def symbols(clang: Clang, declarations: list[Cursor]) -> dict[str, Cursor]:
    """Each symbol's first declaration under its own name, or else the first that is renamed to it."""
    own: dict[str, Cursor] = {}
    renamed: dict[str, Cursor] = {}
    for cursor in declarations:
        if cursor.kind == CursorKind.FUNCTION and clang.number("getCursorLinkage", cursor) == EXTERNAL_LINKAGE:
            symbol = clang.text("Cursor_getMangling", cursor)
            (own if symbol == clang.text("getCursorSpelling", cursor) else renamed).setdefault(symbol, cursor)
    return renamed | own


def is_math_twin(name: str, found: dict[str, Prototype]) -> bool:
    if not name.startswith("__") or name[2:] not in found or EXPORTED_MATH_HELPERS.fullmatch(name):
        return False
    function = found[name].type
    return any(ctype and ctype.kind == "FLOAT" for ctype in [function.target, *(p.type for p in function.parameters)])


def read_platform(clang: Clang, word: int) -> tuple[TypeReader, dict[str, Prototype]]:
    declarations = clang.parse(HEADERS, [*OPTIONS, f"-m{word * 8}"])
    types = TypeReader(clang, declarations, word)
    found: dict[str, Prototype] = {}
    for name, cursor in symbols(clang, declarations).items():
        try:
            found[name] = read_prototype(types, name, cursor)
        except Inexpressible:
            continue
    for name in filter(HAS_C23_FORM.fullmatch, list(found)):
        found.setdefault("__isoc23_" + name, found[name])
    found = {name: prototype for name, prototype in found.items() if not is_math_twin(name, found)}
    for name in filter(HAS_RESERVED_FORM.fullmatch, list(found)):
        found.setdefault("__" + name, found[name])
    return types, dict(sorted(found.items()))


def initializer(**fields: object) -> str:
    """A C initializer that leaves out what is zero."""
    given = (f".{name} = {1 if value is True else value}" for name, value in fields.items() if value)
    return "{" + (", ".join(given) or "0") + "}"


def quoted(name: str) -> str:
    return f'"{name}"' if name else ""


class Table:
    """The arrays for one word size. Equal types and equal runs of rows are stored once."""

    def __init__(self, types: TypeReader) -> None:
        self.types = types
        self.rows: dict[str, list[str]] = {"types": [], "members": [], "uses": []}
        self.places: dict[tuple[str, object], str] = {}

    def reserve(self, array: str, key: object, count: int) -> int:
        start = len(self.rows[array])
        self.rows[array] += [""] * count
        self.places[array, key] = f"{array}{self.types.word} + {start}"
        return start

    def type(self, ctype: CType) -> str:
        if ("types", ctype) not in self.places:
            index = self.reserve("types", ctype, 1)
            members = self.types.members[ctype.name] if ctype.kind == "STRUCT" else ctype.parameters
            self.rows["types"][index] = initializer(
                kind="CTYPE_" + ctype.kind, size=ctype.size, name=quoted(ctype.name), is_signed=ctype.is_signed,
                is_const=ctype.is_const, variadic=ctype.variadic, target=ctype.target and self.type(ctype.target),
                members=members and self.members(members), count=len(members) or ctype.count)
        return self.places["types", ctype]

    def members(self, members: tuple[Member, ...]) -> str:
        if ("members", members) not in self.places:
            for index, member in enumerate(members, self.reserve("members", members, len(members))):
                self.rows["members"][index] = initializer(
                    name=quoted(member.name), type=self.type(member.type), offset=member.offset)
        return self.places["members", members]

    def uses(self, uses: tuple[PointerUse, ...]) -> str:
        if ("uses", uses) not in self.places:
            for index, use in enumerate(uses, self.reserve("uses", uses, len(uses))):
                self.rows["uses"][index] = initializer(**use._asdict())
        return self.places["uses", uses]

    def prototype(self, name: str, prototype: Prototype) -> str:
        has_format = prototype.format != "NONE"
        return initializer(
            name=quoted(name), type=self.type(prototype.type), uses=prototype.uses and self.uses(prototype.uses),
            format=has_format and "FORMAT_" + prototype.format, format_index=has_format and len(prototype.uses) - 1,
            pops=prototype.pops, no_return=prototype.no_return, returns_twice=prototype.returns_twice)

    def source(self, prototypes: dict[str, Prototype]) -> str:
        word = self.types.word
        self.rows["prototypes"] = [self.prototype(name, prototype) for name, prototype in prototypes.items()]
        lines = [f"static const CType types{word}[{len(self.rows['types'])}];"]
        for array, element in ("members", "CMember"), ("types", "CType"), ("uses", "PointerUse"), \
                ("prototypes", "Prototype"):
            lines.append(f"static const {element} {array}{word}[] = {{")
            lines += [*(f"    {row}," for row in self.rows[array]), "};"]
        lines.append(f"const PrototypeTable prototype_table{word * 8} = {{prototypes{word}, {len(prototypes)}}};")
        return "\n".join(lines) + "\n"


def main(program: str, output: str) -> None:
    clang = Clang(program)
    text = '/* Generated by tools/prototypes/generate.py. */\n#include "facts/prototype_table.h"\n'
    for word in 4, 8:
        types, prototypes = read_platform(clang, word)
        text += Table(types).source(prototypes)
    Path(output).write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
