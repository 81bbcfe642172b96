"""Reads instructions.txt, which says what to ask ptxas about."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Words = tuple[str, ...]
"""One word for each slot of a section."""

Operands = tuple[str, ...]
"""Operands as instructions.txt writes them, with types and `*v` filled in."""


@dataclass(frozen=True)
class Slot:
    mark: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Section:
    name: str
    slots: tuple[Slot, ...]
    extras: tuple[str, ...]
    templates: tuple[Operands, ...]

    def combinations(self) -> Iterator[Words]:
        return itertools.product(*(slot.words for slot in self.slots))

    def spell(self, words: Words) -> str:
        return ".".join([self.name, *(word for word in words if word != "-")])

    def marked(self, words: Words, marks: str) -> Words:
        pairs = zip(self.slots, words)
        return tuple(word for slot, word in pairs if slot.mark and slot.mark in marks)

    def operand_lists(self, words: Words) -> list[Operands]:
        types = [bits(word) for word in self.marked(words, ":") if bits(word)]
        lanes = next(
            (f"*{word[1]}" for word in words if re.fullmatch(r"v\d", word)), ""
        )

        def register(found: re.Match[str]) -> str:
            width = types[int(found[2])]
            if width == 1:
                return "pred"
            return f"b{min(128, width * 2) if found[1] == 'W' else width}"

        filled = (
            tuple(
                re.sub(r"([TW])(\d)", register, each).replace("*v", lanes)
                for each in operands
            )
            for operands in self.templates
        )
        return list(dict.fromkeys(filled))


def bits(word: str) -> int:
    """The width of the register that holds a type; 0 for a word that is no type."""
    if word == "pred":
        return 1
    found = re.fullmatch(r"(?:(?:[busf]|bf|tf)(\d+)|u?e\dm\d|s2f6)(?:x(\d))?", word)
    if not found:
        return 0
    element = int(found[1] or (4 if word.startswith("e2m1") else 8))
    return max(8, element * int(found[2] or 1))


def read(path: Path) -> list[Section]:
    abbreviations: dict[str, str] = {}
    blocks: list[list[str]] = []
    for line in path.read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        name, equals, text = line.partition(" = ")
        text = re.sub(
            r"\$\w+", lambda found: abbreviations[found[0]], text if equals else line
        )
        if equals:
            abbreviations[name] = text
        elif line.startswith(" "):
            blocks[-1].append(text)
        else:
            blocks.append([text])
    return [section(head, lists) for head, *lists in blocks]


def section(head: str, lists: list[str]) -> Section:
    name, *fields = re.sub(r"m64nN(k\d+)", every_width, head).split()
    slots = [
        Slot(f[0] if f[0] in ":!+" else "", tuple(f.lstrip(":!+").split("|")))
        for f in fields
    ]
    return Section(
        name,
        tuple(slot for slot in slots if slot.mark != "+"),
        tuple(word for slot in slots if slot.mark == "+" for word in slot.words),
        tuple(operands for line in lists for operands in alternatives(line)),
    )


def every_width(shape: re.Match[str]) -> str:
    return "|".join(f"m64n{width}{shape[1]}" for width in range(8, 257, 8))


def alternatives(line: str) -> Iterator[Operands]:
    choices = [
        ["-"] * word.startswith("?") + word.removeprefix("?").split("/")
        for word in line.split()
    ]
    for operands in itertools.product(*choices):
        yield tuple(operand for operand in operands if operand != "-")
