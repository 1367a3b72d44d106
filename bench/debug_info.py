"""Reads the functions and types of a file's DWARF, from what readelf prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import corpus

ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
ATTRIBUTE = re.compile(r"\s+<\w+>\s+DW_AT_(\w+)\s*: (?:\([^)]*\): )?(.*)")
TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
RECORDS = ("structure_type", "union_type")


@dataclass(eq=False)
class Entry:
    """One debugging information entry."""

    tag: str
    by_offset: dict[int, "Entry"]
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Entry"] = field(default_factory=list)

    def text(self, name: str) -> str:
        if name not in self.attributes and "abstract_origin" in self.attributes:
            return self.by_offset[int(self.attributes["abstract_origin"].strip("<>"), 16)].text(name)
        return self.attributes.get(name, "").strip()

    def number(self, name: str) -> int:
        return int(self.text(name).split()[0], 0) if self.text(name) else 0

    def type(self) -> "Entry | None":
        """Without typedefs and qualifiers; None for void."""
        found = self.by_offset[int(self.text("type").strip("<>"), 16)] if self.text("type") else None
        return found.type() if found and found.tag in TRANSPARENT else found

    def size(self, word: int) -> int:
        element = self.type()
        if self.tag != "array_type" or not element:
            return self.number("byte_size") or word * (self.tag == "pointer_type")
        size = element.size(word)
        for bound in self.children:
            size *= bound.number("count") or bound.number("upper_bound") + bool(bound.text("upper_bound"))
        return size

    def parameters(self) -> list["Entry"]:
        origin = self.attributes.get("abstract_origin")
        declared = self.by_offset[int(origin.strip("<>"), 16)] if origin else self
        return [child for child in declared.children if child.tag == "formal_parameter"]


def entries(path: Path) -> Iterator[Entry]:
    by_offset: dict[int, Entry] = {}
    path_down: list[Entry] = []
    for line in corpus.run(["readelf", "--debug-dump=info", path]).splitlines():
        if found := ENTRY.match(line):
            entry = by_offset[int(found[2], 16)] = Entry(found[3], by_offset)
            del path_down[int(found[1]):]
            if path_down:
                path_down[-1].children.append(entry)
            path_down.append(entry)
        elif found := ATTRIBUTE.match(line):
            path_down[-1].attributes[found[1]] = found[2]
    yield from by_offset.values()
