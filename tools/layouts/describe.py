"""Writes a table of the fields of each struct that src/cache/layout.h names, and of all that those lead to.

Usage: describe.py CLANG SOURCE_FOLDER OUTPUT_FOLDER
"""

import re
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from libclang import Clang, Cursor, CursorKind, Type, TypeKind
from meanings import (ADDRESSES, COMPLETE, CONDITIONS, COUNTS, FIRST_ORIGINS, FUNCTIONS, HEADERS, NAMES, OWN, SINGLE,
                      UNREAD)

OPTIONS = ["-xc", "-D_GNU_SOURCE"]


@dataclass(frozen=True)
class Part:
    """One row of a table: see LayoutPart."""

    kind: str
    offset: int
    size: int
    name: str
    target: str = "NULL"
    count: str = "NULL"
    condition: str = "NULL"
    owner: int = 0
    is_own: bool = False

    def row(self) -> str:
        return (f'    {{PART_{self.kind}, {self.offset}, {self.size}, {self.owner}, {int(self.is_own)}, '
                f'{self.target}, {self.count}, {self.condition}, "{self.name}"}},')


def joined(parts: list[Part]) -> list[Part]:
    """With each run of plain bytes as one part."""
    result: list[Part] = []
    for part in parts:
        last = result[-1] if result else None
        if (last and last.kind == part.kind == "BYTES" and last.offset + last.size == part.offset
                and last.condition == part.condition == "NULL" and last.is_own == part.is_own):
            result[-1] = replace(last, size=last.size + part.size)
        else:
            result.append(part)
    return result


class Describer:
    def __init__(self, clang: Clang, roots: set[str], unread: dict[str, set[str]]) -> None:
        self.clang = clang
        self.unread = unread
        self.roots = roots
        self.functions: dict[str, str] = {}
        self.tables: dict[str, str] = {}

    def symbol(self, name: str) -> str:
        return f"layout_of_{name}" if name in self.roots else f"inner_{name}"

    def declaration(self, name: str) -> str:
        return f"{'' if name in self.roots else 'static '}const Layout {self.symbol(name)}"

    def canonical(self, type_: Type) -> Type:
        return self.clang.type("getCanonicalType", type_)

    def size(self, type_: Type) -> int:
        return self.clang.long_number("Type_getSizeOf", type_)

    def spelling(self, type_: Type) -> str:
        return re.sub(r"\b(const|struct) ", "", self.clang.text("getTypeSpelling", type_))

    def function(self, role: str, path: str, expression: str, owner: str = "") -> str:
        name = f"{role}_{path.replace('.', '_')}"
        self.functions[name] = (f"static size_t {name}(const void *owner) {{\n"
                                f"    const {owner or path.split('.')[0]} *x = owner;\n    return {expression};\n}}")
        return name

    def layout(self, type_: Type, path: str = "") -> str:
        """The address of the table for a type. That of a number depends on the field that holds it."""
        is_record = self.canonical(type_).kind == TypeKind.RECORD
        name = self.spelling(self.canonical(type_)) if is_record else path.replace(".", "_")
        if name not in self.tables:
            self.tables[name] = ""
            parts = joined(self.parts(type_, 0, name if is_record else path))
            if not is_record and path in CONDITIONS:
                parts = self.conditional(parts[0], path, 0, self.spelling(self.canonical(type_)))
            rows = "\n".join(part.row() for part in parts)
            is_plain = all(part.kind == "BYTES" for part in parts)
            self.tables[name] = (f"static const LayoutPart parts_of_{name}[] = {{\n{rows}\n}};\n"
                                 f"{self.declaration(name)} = {{{self.size(type_)}, parts_of_{name}, {len(parts)}, "
                                 f"{int(is_plain)}}};")
        return f"&{self.symbol(name)}"

    def pointer(self, type_: Type, offset: int, path: str) -> Part:
        target = self.clang.type("getPointeeType", self.canonical(type_))
        part = Part("OPAQUE", offset, self.size(type_), path)
        if path in COUNTS:
            return replace(part, kind="POINTER", target=self.layout(target, path),
                           count=self.function("count", path, COUNTS[path]))
        if self.spelling(target) in SINGLE:
            return replace(part, kind="POINTER", target=self.layout(target))
        return replace(part, kind="NAME" if path in NAMES else "STRING") if self.spelling(target) == "char" else part

    def number(self, type_: Type, offset: int, path: str) -> Part:
        name, size = path.split(".")[-1], self.size(type_)
        kind = ("ORIGIN" if self.spelling(type_) == "Origin" or (name == "origin" and size == 4) else
                "ADDRESS" if {name, path} & ADDRESSES and size == 8 else
                "FUNCTION" if name in FUNCTIONS and size == 4 else "BYTES")
        return Part(kind, offset, size, path)

    def conditional(self, part: Part, path: str, start: int, owner: str = "") -> list[Part]:
        """The part where its condition holds, and plain bytes where it does not."""
        return [replace(part, owner=start, condition=self.function("has", path, CONDITIONS[path], owner)),
                Part("BYTES", part.offset, part.size, path, owner=start,
                     condition=self.function("lacks", path, f"!({CONDITIONS[path]})", owner))]

    def field(self, cursor: Cursor, owner: str, start: int, in_union: bool) -> list[Part]:
        name = self.clang.text("getCursorSpelling", cursor)
        path = f"{owner}.{name}" if name.isidentifier() else owner
        if name in self.unread.get(owner, ()):
            return []
        offset = start + self.clang.long_number("Cursor_getOffsetOfField", cursor) // 8
        parts = self.parts(self.clang.type("getCursorType", cursor), offset, path)
        if path in FIRST_ORIGINS:
            parts[0] = replace(parts[0], kind="ORIGIN")
        if path in COUNTS:
            parts = [replace(parts[0], owner=start)]
        elif path in CONDITIONS and parts[0].kind != "VEC":
            parts[:1] = self.conditional(parts[0], path, start)[:1 if in_union else 2]
        elif in_union and any(part.kind != "BYTES" for part in parts):
            parts = [replace(part, kind="OPAQUE") for part in parts]
        return [replace(part, is_own=True) for part in parts] if path in OWN else parts

    def record(self, type_: Type, offset: int, path: str) -> list[Part]:
        fields = self.clang.fields(type_)
        if [self.clang.text("getCursorSpelling", field) for field in fields] == ["at", "count", "cap"]:
            item = self.clang.type("getPointeeType", self.clang.type("getCursorType", fields[0]))
            return [Part("VEC", offset, self.size(type_), path, self.layout(item, path))]
        name = self.spelling(type_)
        if name == "Map":
            return [Part("MAP", offset, self.size(type_), path)]
        is_union = self.clang.cursor("getTypeDeclaration", type_).kind == CursorKind.UNION
        parts = [part for field in fields
                 for part in self.field(field, name if name.isidentifier() else path, offset, is_union)]
        if name.isidentifier() or "." in path:
            return parts
        return [replace(part, owner=0) for part in parts]  # the members of a nameless union are its owner's

    def parts(self, type_: Type, offset: int, path: str) -> list[Part]:
        plain = self.canonical(type_)
        if plain.kind == TypeKind.POINTER:
            return [self.pointer(type_, offset, path)]
        if plain.kind == TypeKind.RECORD:
            return self.record(plain, offset, path)
        if plain.kind == TypeKind.ARRAY:
            item = self.clang.type("getArrayElementType", plain)
            return [part for at in range(0, self.size(plain), self.size(item))
                    for part in self.parts(item, offset + at, path)]
        return [self.number(type_, offset, path)]


def describe_group(program: str, sources: Path, group: str, roots: set[str], output: Path) -> set[str]:
    """Gives the roots that these headers do not have."""
    includes = "".join(f'#include "{header}"\n' for header in ["cache/layout.h", *HEADERS[group]])
    probe = output.with_suffix(".h")
    probe.write_text(includes, encoding="utf-8")
    clang = Clang(program)
    describer = Describer(clang, roots, {} if group == COMPLETE else UNREAD)
    for cursor in clang.parse(probe, [*OPTIONS, f"-I{sources}", f"-I{sources.parent}/include"]):
        if cursor.kind == CursorKind.TYPEDEF and clang.text("getCursorSpelling", cursor) in roots:
            describer.layout(clang.type("getCursorType", cursor))
    declarations = "".join(f"{describer.declaration(name)};\n" for name in describer.tables if name not in roots)
    tables = "\n\n".join(describer.tables.values())
    functions = [text for name, text in describer.functions.items() if f"{name}," in tables]
    output.write_text("\n\n".join([includes, declarations, *functions, tables]) + "\n", encoding="utf-8")
    return roots - set(describer.tables)


def main(program: str, sources: Path, folder: Path) -> None:
    roots = set(re.findall(r"\blayout_of_(\w+)", (sources / "cache/layout.h").read_text(encoding="utf-8")))
    outputs = [folder / f"layouts_of_{group}.c" for group in HEADERS]
    for group, output in zip(HEADERS, outputs):
        roots = describe_group(program, sources, group, roots, output)
    includes = "".join(f'#include "{output.with_suffix(".h")}"\n' for output in outputs)
    subprocess.run([program, *OPTIONS, f"-I{sources}", f"-I{sources.parent}/include", "-MM", "-MT", outputs[0], "-MF",
                    folder / "layouts.d", "-"], input=includes, text=True, check=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
