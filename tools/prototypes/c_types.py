"""Turns clang's types into the model of src/facts/ctype.h."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from libclang import Clang, Cursor, CursorKind, Type, TypeKind

INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long", 16: "__int128"}
ARRAY_KINDS = (TypeKind.ARRAY, TypeKind.OPEN_ARRAY, TypeKind.VARIABLE_ARRAY)
FUNCTION_KINDS = (TypeKind.FUNCTION, TypeKind.OLD_FUNCTION)
# These say no more than the type that they stand for.
PLAIN_TYPEDEF = re.compile(r"u?int\d+_t|u_\w+|u?quad_t|register_t|u(int|long|short)")


class Inexpressible(Exception):
    """The model has no such type."""


class Member(NamedTuple):
    name: str
    type: "CType"
    offset: int = 0


@dataclass(frozen=True)
class CType:
    """A struct's members are kept apart, under its name, so that no value contains itself."""

    kind: str
    size: int = 0
    name: str = ""
    is_signed: bool = False
    is_const: bool = False
    variadic: bool = False
    target: "CType | None" = None
    parameters: tuple[Member, ...] = ()
    count: int = 0
    convention: int = 0


VOID = CType("VOID", name="void")


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


class TypeReader:
    """Reads the types of one translation unit."""

    def __init__(self, clang: Clang, declarations: list[Cursor], word: int) -> None:
        self.clang = clang
        self.word = word
        self.members: dict[str, tuple[Member, ...]] = {}
        self._read: dict[int, CType] = {}
        self._typedefs: dict[str, str] = {}  # each public typedef -> how its type is spelled
        self._struct_names: dict[str, str] = {}  # how a struct is spelled -> its first public typedef
        for cursor in declarations:
            name = clang.text("getCursorSpelling", cursor) if cursor.kind == CursorKind.TYPEDEF else ""
            if name and not name.startswith("_") and not PLAIN_TYPEDEF.fullmatch(name):
                self._typedefs[name] = self._spelling(clang.type("getCursorType", cursor))
                self._struct_names.setdefault(self._typedefs[name], name)

    def integer(self, size: int, is_signed: bool = True) -> CType:
        name = "long long" if size == 8 and self.word == 4 else INTEGER_NAMES[size]
        return CType("INTEGER", size, name if is_signed else "unsigned " + name, is_signed)

    def pointer(self, target: CType) -> CType:
        return CType("POINTER", self.word, target=target)

    def struct(self, name: str, size: int, members: list[Member]) -> CType:
        self.members[name] = tuple(members)
        return CType("STRUCT", size, name)

    def canonical(self, source: Type) -> Type:
        return self.clang.type("getCanonicalType", source)

    def read(self, source: Type) -> CType:
        identity = source.data[0]
        if identity not in self._read:
            result = self._unqualified(source)
            if self.clang.number("isConstQualifiedType", self.canonical(source)):
                result = replace(result, is_const=True)
            self._read[identity] = result
        return self._read[identity]

    def parameter(self, source: Type) -> CType:
        """Reads a type as it is passed: arrays and functions decay, and qualifiers go."""
        result = self.read(source)
        if result.kind == "ARRAY" and result.target:
            return self.pointer(replace(result.target, is_const=result.is_const or result.target.is_const))
        return self.pointer(result) if result.kind == "FUNCTION" else replace(result, is_const=False)

    def _spelling(self, source: Type) -> str:
        return re.sub(r"^(const |volatile )+", "", self.clang.text("getTypeSpelling", self.canonical(source)))

    def _unqualified(self, source: Type) -> CType:
        clang, kind = self.clang, source.kind
        size = max(clang.long_number("Type_getSizeOf", source), 0)
        if kind == TypeKind.TYPEDEF:
            return self._typedef(source)
        if kind == TypeKind.ELABORATED:
            return self.read(clang.type("Type_getNamedType", source))
        if kind == TypeKind.VOID:
            return VOID
        if kind == TypeKind.BOOL:
            return CType("BOOL", 1, "bool")
        if TypeKind.FIRST_UNSIGNED <= kind <= TypeKind.LAST_SIGNED:
            return self.integer(size, kind >= TypeKind.FIRST_SIGNED)
        if kind == TypeKind.ENUM:
            return self.integer(size)
        if TypeKind.FLOAT <= kind <= TypeKind.LONG_DOUBLE:
            return CType("FLOAT", size, self._spelling(source), is_signed=True)
        if kind == TypeKind.COMPLEX:
            part = self.read(clang.type("getElementType", source))
            members = [Member("real", part), Member("imaginary", part, part.size)]
            return self.struct("struct complex_" + part.name.replace(" ", "_"), size, members)
        if kind == TypeKind.POINTER:
            try:
                return self.pointer(self.read(clang.type("getPointeeType", source)))
            except Inexpressible:
                return self.pointer(VOID)
        if kind in ARRAY_KINDS:
            element = self.read(clang.type("getArrayElementType", source))
            return CType("ARRAY", size, target=element, count=max(clang.long_number("getArraySize", source), 0))
        if kind == TypeKind.RECORD:
            return self._record(source, size)
        if kind in FUNCTION_KINDS:
            return self._function(source)
        if self.canonical(source).kind != kind:
            return self.read(self.canonical(source))
        raise Inexpressible

    def _typedef(self, source: Type) -> CType:
        name = self.clang.text("getTypedefName", source).lstrip("_")
        if name == "builtin_va_list":
            return self.pointer(VOID)
        declaration = self.clang.cursor("getTypeDeclaration", source)
        result = self.read(self.clang.type("getTypedefDeclUnderlyingType", declaration))
        if result.kind == "INTEGER" and self._typedefs.get(name) == self._spelling(source):
            return replace(result, name=name)
        return result

    def _function(self, source: Type) -> CType:
        clang = self.clang
        count = max(clang.number("getNumArgTypes", source), 0)
        parameters = tuple(Member("", self.parameter(clang.type("getArgType", source, i))) for i in range(count))
        variadic = count > 0 and clang.number("isFunctionTypeVariadic", source) == 1
        result = self.read(clang.type("getResultType", source))
        return CType("FUNCTION", target=result, parameters=parameters, variadic=variadic)

    def _record(self, source: Type, size: int) -> CType:
        clang = self.clang
        spelling = self._spelling(source)
        name = self._struct_names.get(spelling, spelling).replace("union ", "struct ")
        is_union = clang.cursor("getTypeDeclaration", source).kind == CursorKind.UNION
        fields = clang.fields(source) if size else []
        if not re.fullmatch(r"(struct )?\w+", name) or name.endswith("SOCKADDR_ARG"):
            first = self.read(clang.type("getCursorType", fields[0])) if is_union else VOID
            return first if first.size == size else self._filler(source, size)
        if name not in self.members:
            self.members[name] = ()
            members = [] if is_union else self._fields(fields, size)
            if size and not members:
                members = [Member("opaque", self._filler(source, size))]
            self.members[name] = tuple(members)
        return CType("STRUCT", size, name)

    def _fields(self, fields: list[Cursor], size: int) -> list[Member]:
        """Gives none unless a plain struct of them would have the same layout."""
        clang = self.clang
        members: list[Member] = []
        end, widest = 0, 1
        for field in fields:
            source = clang.type("getCursorType", field)
            offset = clang.long_number("Cursor_getOffsetOfField", field) // 8
            alignment = max(clang.long_number("Type_getAlignOf", self.canonical(source)), 1)
            if clang.number("Cursor_isBitField", field) or offset != round_up(end, alignment):
                return []
            try:
                member = Member(self._field_name(field), self.read(source), offset)
            except Inexpressible:
                return []
            if member.type.size:
                members.append(member)
            end, widest = offset + member.type.size, max(widest, alignment)
        return members if round_up(end, widest) == size else []

    def _field_name(self, field: Cursor) -> str:
        name = self.clang.text("getCursorSpelling", field)
        if name.isidentifier():
            return name
        return self._field_name(self.clang.fields(self.clang.type("getCursorType", field))[0])

    def _filler(self, source: Type, size: int) -> CType:
        """Integers that take the same room."""
        unit = self.integer(min(self.clang.long_number("Type_getAlignOf", source), self.word))
        return unit if unit.size == size else CType("ARRAY", size, target=unit, count=size // unit.size)
