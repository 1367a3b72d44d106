"""The few calls of libclang that reading declarations takes."""

import ctypes
import subprocess
from enum import IntEnum
from pathlib import Path
from typing import Any


class Cursor(ctypes.Structure):
    _fields_ = [("kind", ctypes.c_int), ("extra", ctypes.c_int), ("data", ctypes.c_void_p * 3)]


class Type(ctypes.Structure):
    _fields_ = [("kind", ctypes.c_int), ("data", ctypes.c_void_p * 2)]


class String(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("flags", ctypes.c_uint)]


class CursorKind(IntEnum):
    UNION = 3
    FUNCTION = 8
    TYPEDEF = 20
    ANNOTATION = 406


class TypeKind(IntEnum):
    VOID = 2
    BOOL = 3
    FIRST_UNSIGNED = 4
    FIRST_SIGNED = 13
    LAST_SIGNED = 20
    FLOAT = 21
    LONG_DOUBLE = 23
    COMPLEX = 100
    POINTER = 101
    RECORD = 105
    ENUM = 106
    TYPEDEF = 107
    OLD_FUNCTION = 110
    FUNCTION = 111
    ARRAY = 112
    OPEN_ARRAY = 114
    VARIABLE_ARRAY = 115
    ELABORATED = 119


EXTERNAL_LINKAGE = 4
SKIP_FUNCTION_BODIES = 0x40
ERROR_SEVERITY = 3
CONTINUE = 1

ChildVisitor = ctypes.CFUNCTYPE(ctypes.c_int, Cursor, Cursor, ctypes.c_void_p)
FieldVisitor = ctypes.CFUNCTYPE(ctypes.c_int, Cursor, ctypes.c_void_p)


class Clang:
    """The library that belongs to one clang program. Calls go by their C names, less the prefix."""

    def __init__(self, program: str) -> None:
        self.resources = subprocess.check_output([program, "-print-resource-dir"], text=True).strip()
        folder = Path(self.resources).parent.parent
        candidates = sorted(folder.glob("libclang.so*")) + sorted(folder.glob("libclang-[0-9]*.so*"))
        if not candidates:
            raise SystemExit(f"libclang is not in {folder}")
        self.library = ctypes.CDLL(str(candidates[0]))

    def call(self, result: Any, name: str, *arguments: object) -> Any:
        function = getattr(self.library, "clang_" + name)
        function.restype = result
        return function(*arguments)

    def number(self, name: str, *arguments: object) -> int:
        return int(self.call(ctypes.c_int, name, *arguments))

    def long_number(self, name: str, *arguments: object) -> int:
        return int(self.call(ctypes.c_longlong, name, *arguments))

    def handle(self, name: str, *arguments: object) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.call(ctypes.c_void_p, name, *arguments))

    def type(self, name: str, *arguments: object) -> Type:
        result: Type = self.call(Type, name, *arguments)
        return result

    def cursor(self, name: str, *arguments: object) -> Cursor:
        result: Cursor = self.call(Cursor, name, *arguments)
        return result

    def text(self, name: str, *arguments: object) -> str:
        string = self.call(String, name, *arguments)
        characters: bytes = self.call(ctypes.c_char_p, "getCString", string) or b""
        self.call(None, "disposeString", string)
        return characters.decode()

    def children(self, parent: Cursor) -> list[Cursor]:
        return self._collect("visitChildren", parent, ChildVisitor)

    def fields(self, record: Type) -> list[Cursor]:
        return self._collect("Type_visitFields", record, FieldVisitor)

    def _collect(self, name: str, subject: object, visitor_type: Any) -> list[Cursor]:
        found: list[Cursor] = []

        def visit(cursor: Cursor, *_: object) -> int:
            found.append(cursor)
            return CONTINUE

        self.number(name, subject, visitor_type(visit), None)
        return found

    def parse(self, path: Path, options: list[str]) -> list[Cursor]:
        """Gives the declarations at the top level of a C file, which must have no errors."""
        encoded = [option.encode() for option in [*options, "-resource-dir", self.resources]]
        arguments = (ctypes.c_char_p * len(encoded))(*encoded)
        index = self.handle("createIndex", 0, 0)
        unit = self.handle("parseTranslationUnit", index, bytes(path), arguments, len(encoded), None, 0,
                           SKIP_FUNCTION_BODIES)
        if not unit:
            raise SystemExit(f"clang cannot read {path}")
        for number in range(self.number("getNumDiagnostics", unit)):
            diagnostic = self.handle("getDiagnostic", unit, number)
            if self.number("getDiagnosticSeverity", diagnostic) >= ERROR_SEVERITY:
                raise SystemExit(self.text("formatDiagnostic", diagnostic, 1))
        return self.children(self.cursor("getTranslationUnitCursor", unit))
