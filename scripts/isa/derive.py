#!/usr/bin/env python3
"""Writes src/validate/isa.txt from what real ptxas accepts. docs/validation.md has its format."""

import argparse
import hashlib
import pickle
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import classes
import features
import forms
import grammar
import needs
from assembler import Header, Ptxas, number
from forms import Form, Judge, statement
from grammar import Section, Words

HERE = Path(__file__).parent
TABLE = HERE.parents[1] / "src/validate/isa.txt"
IN_DOUBT = "?"


@dataclass(frozen=True)
class Probed:
    """All that we learn about a section without regard to targets."""

    section: Section
    forms: dict[Form, list[classes.Class]]
    in_doubt: set[Words]
    overlooked: list[str]


def probe(judges: list[Judge], section: Section, folder: Path) -> Probed:
    """Remembers its result, since a full run takes minutes and an edit touches few sections."""
    saved = folder / hashlib.sha256(repr((judges, section)).encode()).hexdigest()
    if not saved.exists():
        print(section.name, file=sys.stderr)
        found, in_doubt = forms.find(judges[0], section)
        overlooked = classes.overlooked(judges[0], section, found)
        saved.write_bytes(
            pickle.dumps((classes.find(judges, section, found), in_doubt, overlooked))
        )
    return Probed(section, *pickle.loads(saved.read_bytes()))


class Table:
    def __init__(self, grid: needs.Grid, probed: list[Probed]) -> None:
        self.grid = grid
        self.probed = probed
        self.classes: dict[classes.Class, int] = {}
        self.need = cache(grid.describe)
        statements = [
            statement(each.section.spell(form.words), form.operands)
            for each in probed
            for form in each.forms
        ]
        statements += [text for texts in self.extras().values() for text in texts]
        self.accepted = dict(zip(statements, grid.of_statements(statements)))

    def lines(self) -> Iterator[str]:
        yield "# Written by scripts/isa/derive.py. Do not edit."
        yield "versions " + " ".join(self.grid.versions)
        for target in sorted(self.grid.first_versions, key=number):
            yield "target " + needs.corner(
                Header(target, self.grid.first_versions[target])
            )
        for name, module in features.MODULES.items():
            yield f"feature {name}; {self.grid.of_module(module)}"
        yield from self.special_registers()
        for (name, word), texts in self.extras().items():
            if accepted := frozenset[Header]().union(
                *(self.accepted[text] for text in texts)
            ):
                yield f"modifier {name} {word}; {self.need(accepted)}"
        sections = [line for each in self.probed for line in self.section(each)]
        for words, index in self.classes.items():
            yield f"class {index}; {classes.describe(words)}"
        yield from sections

    def extras(self) -> dict[tuple[str, str], list[str]]:
        """Statements that have each modifier outside the slots. Any one accepted counts."""
        found = defaultdict(list)
        for each in (each for each in self.probed if each.section.extras):
            section = each.section
            for group in classes.groups(section, each.forms):
                plainest = max(group, key=lambda form: form.words.count("-"))
                for form in [plainest, *classes.sample(group)]:
                    for word in section.extras:
                        opcode = f"{section.spell(form.words)}.{word}"
                        found[section.name, word].append(
                            statement(opcode, form.operands)
                        )
        return found

    def special_registers(self) -> Iterator[str]:
        types = ["pred", "b16", "b32", "b64"]
        moves = [
            f"mov.{t} {t},{name};" for name in features.SPECIAL_REGISTERS for t in types
        ]
        results = iter(self.grid.of_statements(moves))
        for name in features.SPECIAL_REGISTERS:
            accepted = {t: headers for t, headers in zip(types, results) if headers}
            need = self.need(frozenset[Header]().union(*accepted.values()))
            name, dot, component = name.partition(".")
            yield f"special {name} {needs.special_kind(accepted)}{dot}{component}; {need}"

    def section(self, probed: Probed) -> Iterator[str]:
        section = probed.section
        outcomes: dict[str, dict[Words, None]] = defaultdict(dict)
        for form, found in probed.forms.items():
            if accepted := self.accepted[
                statement(section.spell(form.words), form.operands)
            ]:
                outcomes[f"{self.need(accepted)}; {self.operands(form, found)}"][
                    form.words
                ] = None
        if not outcomes:
            print(f"ptxas takes no form of {section.name}", file=sys.stderr)
            return
        outcomes[IN_DOUBT] = dict.fromkeys(sorted(probed.in_doubt))
        slots = (
            ":" * (slot.mark == ":") + "|".join(slot.words) for slot in section.slots
        )
        yield " ".join(["instruction", section.name, *slots])
        for outcome, combinations in outcomes.items():
            for row in merge(section, list(combinations)):
                yield f"{row}; {outcome}".rstrip()

    def operands(self, form: Form, found: list[classes.Class]) -> str:
        words = []
        for operand, taken in zip(form.operands, found):
            length = re.search(r"\*(\d+)", operand)
            if length and operand.startswith("["):
                words.append(f"[{length[1]}]")
            else:
                index = self.classes.setdefault(taken, len(self.classes))
                vector = length[0] if length and length[1] != "1" else ""
                words.append(f"{index}{vector}{'|' * ('|' in operand)}")
        return " ".join(words + ["..."] * ("~" in form.operands))


def merge(section: Section, combinations: list[Words]) -> Iterator[str]:
    """Joins rows that differ in one slot, for each slot in turn."""
    rows = combinations
    for index, slot in reversed(list(enumerate(section.slots))):
        joined = defaultdict(set)
        for row in rows:
            joined[row[:index], row[index + 1 :]].add(row[index])
        rows = []
        for (before, after), words in joined.items():
            choice = "|".join(word for word in slot.words if word in words)
            rows.append(
                (*before, "*" if len(words) == len(slot.words) else choice, *after)
            )
    return map(" ".join, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("newest", type=Path, help="the newest ptxas")
    parser.add_argument(
        "older", type=Path, nargs="*", help="others, whose operands are allowed too"
    )
    parser.add_argument("--cache", type=Path, default=HERE.parents[1] / "target/isa")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    programs = [Ptxas(path.resolve()) for path in [options.newest, *options.older]]
    judges = [Judge.of(program) for program in programs]
    sections = grammar.read(HERE / "instructions.txt")
    probed = [probe(judges, section, options.cache) for section in sections]
    table = Table(needs.Grid(programs[0]), probed)
    TABLE.write_text("".join(f"{line}\n" for line in table.lines()))
    overlooked = [text for each in probed for text in each.overlooked[:3]]
    if overlooked:
        sys.exit(
            "\n".join(
                ["ptxas also takes these; add them to instructions.txt:", *overlooked]
            )
        )


if __name__ == "__main__":
    main()
