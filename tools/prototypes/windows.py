"""Writes the table behind src/facts/windows_prototypes.h from MinGW's headers.

Usage: windows.py CLANG HEADERS WORD OUTPUT.c

The table is several times the C library's, so it holds numbers and no pointers: it costs nothing until it is read.
"""

import re
import sys
from dataclasses import replace
from pathlib import Path

from c_types import VOID, CType, Inexpressible, Member, TypeReader, round_up
from generate import Prototype, format_kind, parameter_name
from libclang import EXTERNAL_LINKAGE, Clang, Cursor, CursorKind, Type
from passing import is_aggregate, spread_parameter
from pointer_uses import Declared, PointerUse, pointer_use

SOURCES = [Path(__file__).with_name(name) for name in ("win32.h", "kernel.h")]
TARGETS = {4: "i686-w64-mingw32", 8: "x86_64-w64-mingw32"}
CONVENTIONS = {2: 1, 4: 2, 3: 3}  # libclang's stdcall, thiscall and fastcall -> Convention in facts/ctype.h
KINDS = ["VOID", "BOOL", "INTEGER", "FLOAT", "POINTER", "ARRAY", "VECTOR", "STRUCT", "FUNCTION"]
FORMATS = ["NONE", "PRINTF", "SCANF"]
RETURNS_TWICE = re.compile(r"_*(intrinsic_)?setjmp(3|ex)?")
NO_RETURN = re.compile(r"_?exit|_Exit|quick_exit|abort|longjmp|ExitProcess|ExitThread|KeBugCheck(Ex)?")
# These headers call them so, yet the user can choose to go on.
MAY_RETURN = re.compile(r"_w?assert")
# The first say nothing, and MinGW's <stddef.h>, which the C includes, defines the others in its own way.
PLAIN_INTEGERS = re.compile(r"[TW]?CHAR|OLECHAR|(time(32|64)?|u?intptr|[sr]size|errno|wint|wctype)_t")
RESERVED_STRUCTS = re.compile(r"locale|LC_ID|threadmbcinfo")
# A false claim here gives wrong C; see pointer_uses.py.
SINGLE_STRUCTS = re.compile(
    r"FILETIME|SYSTEMTIME|RECT|MSG|PROCESS_INFORMATION|WIN32_FIND_DATA[AW]|SYSTEM_INFO|PAINTSTRUCT|WNDCLASS(EX)?[AW]"
    r"|U?LARGE_INTEGER|SECURITY_ATTRIBUTES|WSADATA|CPINFO|BY_HANDLE_FILE_INFORMATION|CONSOLE_SCREEN_BUFFER_INFO")
SINGLE_SCALARS = re.compile(
    r"lp(cb|cch|NumberOf|Bytes|ExitCode|ThreadId|Mode|Type|flOldProtect|UsedDefaultChar|FileSizeHigh|TargetHandle"
    r"|DistanceToMoveHigh|dwProcessId|dwDisposition)\w*|p(cb|cch|hk)\w*|ppv(Obj(ect)?)?|ReturnLength|TokenHandle|nSize"
    r"|h(Read|Write)Pipe")


class WindowsTypes(TypeReader):
    def _typedef(self, source: Type) -> CType:
        result = super()._typedef(source)
        is_plain = result.kind == "INTEGER" and PLAIN_INTEGERS.fullmatch(result.name)
        if is_plain and "WCHAR" in result.name.replace("OLE", "W"):
            return replace(result, name="wchar_t")
        return replace(result, name=self.integer(result.size, result.is_signed).name) if is_plain else result

    def _function(self, source: Type) -> CType:
        return replace(super()._function(source), convention=self.convention(source))

    def _record(self, source: Type, size: int) -> CType:
        """A COM interface or a handle is left incomplete: the one leads to hundreds of types, the other is a dummy."""
        spelling = self._spelling(source)
        if RESERVED_STRUCTS.search(spelling):
            return VOID
        is_opaque = re.fullmatch(r"struct (I[A-Z][a-z]\w+|\w+__)", spelling)
        return super()._record(source, 0 if is_opaque else size)

    def convention(self, function: Type) -> int:
        return CONVENTIONS.get(self.clang.number("getFunctionTypeCallingConv", function), 0) if self.word == 4 else 0


def fits_register(ctype: CType) -> bool:
    return ctype.size in (1, 2, 4, 8)


def passed_as(types: WindowsTypes, parameter: Member) -> list[Member]:
    ctype = parameter.type
    if ctype.kind == "ARRAY" or (ctype.kind == "FLOAT" and ctype.size > 8):
        raise Inexpressible
    if not is_aggregate(ctype) or types.word == 4:
        return spread_parameter(types, parameter)
    return [Member(parameter.name, types.integer(ctype.size, False) if fits_register(ctype) else types.pointer(ctype))]


def use_of(name: str, function: CType, index: int) -> PointerUse:
    parameter = function.parameters[index]
    target = parameter.type.target
    if target and target.size and (SINGLE_STRUCTS.fullmatch(target.name) if target.kind == "STRUCT"
                                   else target.size > 2 and SINGLE_SCALARS.fullmatch(parameter.name)):
        is_row = index + 1 < len(function.parameters) and function.parameters[index + 1].name.startswith(("c", "n"))
        if not is_row and not re.search("Register(?!Class)|Notify|Async|WSA(?!Startup)", name):
            return PointerUse(bytes=target.size, forward_only=True)
    use = pointer_use(name, function, index, Declared())
    return use if name.lstrip("_")[:1].islower() or not use.bytes else PointerUse(forward_only=True, kept=True)


def read_prototype(types: WindowsTypes, name: str, cursor: Cursor) -> Prototype:
    clang = types.clang
    source = clang.type("getCursorType", cursor)
    parameters: list[Member] = []
    for index in range(clang.number("Cursor_getNumArguments", cursor)):
        argument = clang.cursor("Cursor_getArgument", cursor, index)
        parameters += passed_as(types, Member(parameter_name(clang, argument),
                                              types.parameter(clang.type("getCursorType", argument))))
    result = replace(types.read(clang.type("getResultType", source)), is_const=False)
    if result.kind != "VOID" and not fits_register(result):
        raise Inexpressible
    variadic = bool(parameters) and clang.number("isFunctionTypeVariadic", source) == 1
    function = CType("FUNCTION", target=types.integer(result.size, False) if is_aggregate(result) else result,
                     parameters=tuple(parameters), variadic=variadic, convention=types.convention(source))
    sizes = [round_up(parameter.type.size, 4) for parameter in parameters]
    in_registers = sizes.count(4) and min(sizes.count(4), function.convention - 1)
    pops = sum(sizes) - 4 * in_registers if function.convention else 0
    no_return = "noreturn))" in clang.text("getTypeSpelling", source).rpartition(") __attribute__((")[2]
    kind = "PRINTF" if name.startswith("DbgPrint") and variadic else format_kind(name, function)
    return Prototype(function, tuple(use_of(name, function, index) for index in range(len(parameters))),
                     "NONE" if "scanf_s" in name else kind, pops,
                     bool((no_return or NO_RETURN.fullmatch(name)) and not MAY_RETURN.fullmatch(name)),
                     bool(RETURNS_TWICE.fullmatch(name)))


class Table:
    """Records of 32-bit words, as src/facts/windows_prototypes.c reads them. Each refers to others by their index."""

    def __init__(self) -> None:
        self.words = [0]
        self.strings = {"": 0}
        self.string_bytes = 1
        self.places: dict[object, int] = {}
        self.rows: dict[str, list[int]] = {}

    def string(self, text: str) -> int:
        if text not in self.strings:
            self.strings[text] = self.string_bytes
            self.string_bytes += len(text) + 1
        return self.strings[text]

    def type(self, types: TypeReader, ctype: CType | None) -> int:
        if not ctype or ctype in self.places:
            return self.places.get(ctype, 0)
        members = types.members[ctype.name] if ctype.kind == "STRUCT" else ctype.parameters
        place = self.places[ctype] = len(self.words)
        self.words += [0] * (5 + 3 * len(members))
        traits = ctype.is_signed | ctype.is_const << 1 | ctype.variadic << 2 | bool(members) << 3
        record = [KINDS.index(ctype.kind) | traits << 8 | ctype.convention << 16, ctype.size, self.string(ctype.name),
                  self.type(types, ctype.target), len(members) or ctype.count]
        for member in members:
            record += [self.string(member.name), self.type(types, member.type), member.offset]
        self.words[place:place + len(record)] = record
        return place

    def uses(self, uses: tuple[PointerUse, ...]) -> int:
        if uses not in self.places:
            self.places[uses] = len(self.words)
            for use in uses:
                traits = use.forward_only | use.kept << 1 | use.only_returned << 2
                self.words += [use.bytes, use.length_in | traits << 8]
        return self.places[uses]

    def add(self, types: TypeReader, name: str, prototype: Prototype) -> None:
        traits = FORMATS.index(prototype.format) | prototype.no_return << 2 | prototype.returns_twice << 3
        self.rows[name] = [self.string(name), self.type(types, prototype.type), self.uses(prototype.uses),
                           traits | prototype.pops << 8]

    def source(self, word: int) -> str:
        rows = ("{%d,%d,%d,%d}," % tuple(row) for _, row in sorted(self.rows.items()))
        strings = (f'"{text}\\0"' for text in self.strings)
        return "\n".join([
            "/* Generated by tools/prototypes/windows.py. */", '#include "facts/windows_table.h"',
            "static const WindowsRow rows[] = {", *rows, "};",
            "static const uint32_t words[] = {", *(f"{number}," for number in self.words), "};",
            "static const char strings[] =", *strings, ";",
            f"const WindowsTable windows_table{word * 8} = {{rows, {len(self.rows)}, words, strings}};\n"])


def main(program: str, headers: str, word: int, output: str) -> None:
    clang, table = Clang(program), Table()
    options = ["-xc", "-std=gnu11", "-fno-builtin", "-w", "-nostdlibinc", f"--target={TARGETS[word]}",
               "-isystem", headers, "-isystem", f"{headers}/ddk"]
    for source in SOURCES:
        declarations = clang.parse(source, options)
        types = WindowsTypes(clang, declarations, word)
        for cursor in declarations:
            if cursor.kind != CursorKind.FUNCTION or clang.number("getCursorLinkage", cursor) != EXTERNAL_LINKAGE:
                continue
            name = clang.text("getCursorSpelling", cursor)
            if name not in table.rows and not name.endswith(("_Proxy", "_Stub")):
                try:
                    table.add(types, name, read_prototype(types, name, cursor))
                except Inexpressible:
                    continue
    Path(output).write_text(table.source(word))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4])
