"""Spreads aggregates into the scalars that travel the same way under the System V calling conventions."""

from collections.abc import Iterator

from c_types import CType, Inexpressible, Member, TypeReader, round_up

FLOATS = {4: CType("FLOAT", 4, "float", is_signed=True), 8: CType("FLOAT", 8, "double", is_signed=True)}


def is_aggregate(ctype: CType) -> bool:
    return ctype.kind == "STRUCT" or (ctype.kind == "INTEGER" and ctype.size == 16)


def leaves(types: TypeReader, ctype: CType, offset: int = 0) -> Iterator[Member]:
    if ctype.kind == "STRUCT":
        for member in types.members[ctype.name]:
            yield from leaves(types, member.type, offset + member.offset)
    elif ctype.kind == "ARRAY" and ctype.target:
        for index in range(ctype.count):
            yield from leaves(types, ctype.target, offset + index * ctype.target.size)
    elif is_aggregate(ctype):
        yield Member("", types.integer(8, False), offset)
        yield Member("", types.integer(8, ctype.is_signed), offset + 8)
    else:
        yield Member("", ctype, offset)


def pieces(types: TypeReader, ctype: CType) -> list[CType]:
    """One scalar for each register or stack slot that an aggregate fills."""
    found = list(leaves(types, ctype))
    if all(leaf.type.kind == "FLOAT" and leaf.type.size > 8 for leaf in found):
        return [leaf.type for leaf in found]
    if types.word == 4 and all(leaf.type.size >= 4 for leaf in found):
        return [leaf.type for leaf in found]
    if types.word == 8 and ctype.size > 16:
        raise Inexpressible
    result = []
    for start in range(0, round_up(ctype.size, types.word), types.word):
        inside = [leaf.type for leaf in found if start <= leaf.offset < start + types.word]
        if len(inside) == 1 and inside[0].size <= types.word:
            result.append(inside[0])
        elif types.word == 8 and all(part.kind == "FLOAT" for part in inside):
            result.append(FLOATS[8])
        else:
            result.append(types.integer(types.word, False))
    return result


def spread_parameter(types: TypeReader, parameter: Member) -> list[Member]:
    if not is_aggregate(parameter.type):
        return [parameter]
    parts = pieces(types, parameter.type)
    if len(parts) == 1:
        return [Member(parameter.name, parts[0])]
    return [Member(parameter.name and f"{parameter.name}{number}", part) for number, part in enumerate(parts)]


def register_result(types: TypeReader, result: CType) -> CType | None:
    """What comes back in registers, or None if the result comes back in memory."""
    if not is_aggregate(result):
        return result
    if types.word == 4:
        return types.integer(8, False) if result.name == "struct complex_float" else None
    if result.name == "struct complex_long_double":
        raise Inexpressible  # it comes back on the x87 stack, as no struct does
    if result.size > 16:
        return None
    parts = pieces(types, result)
    if len(parts) == 1:
        return parts[0]
    if result.kind == "STRUCT" and [member.type for member in types.members[result.name]] == parts:
        return result
    name = "struct " + "_".join(part.name.replace(" ", "_") or "pointer" for part in parts)
    return types.struct(name, 16, [Member("low", parts[0]), Member("high", parts[1], 8)])
