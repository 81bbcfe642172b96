"""Finds the targets and versions on which ptxas takes a statement or a directive."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from assembler import Header, Ptxas, number

RETIRED_TARGETS = "20 30 32 35 37 50 52 53 60 61 62 70 72 101 101f 101a"
FIRST_VERSION = "2.3"
"""The first with `.address_size`. What it has is taken to have always been there."""

# Statements that get the same errors under all of these have the same needs.
TELLING = [
    Header("sm_20", "2.3"),
    Header("sm_75", "6.3"),
    Header("sm_90a", "8.0"),
    Header("sm_100a", "8.6"),
    Header("sm_120a", "8.7"),
    Header("sm_110f", "9.0"),
]


def order(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def generation(target: str) -> int:
    """CUDA 13 renamed sm_101 to sm_110."""
    return 110 if number(target) == 101 else number(target)


def provides(have: str, need: str) -> bool:
    """As `Target::provides` does."""
    own, other = generation(have), generation(need)
    if need.endswith("a"):
        return have.endswith("a") and own == other
    if need.endswith("f"):
        return have[-1] in "af" and own // 10 == other // 10 and own >= other
    return own >= other


def portability(target: str) -> tuple[int, int, int]:
    return "fa".find(target[-1]), generation(target), -number(target)


def reaches(header: Header, corner: Header) -> bool:
    return order(header.version) >= order(corner.version) and provides(
        header.target, corner.target
    )


class Grid:
    """Every header that the newest ptxas takes, the most portable first."""

    def __init__(self, ptxas: Ptxas) -> None:
        self.ptxas = ptxas
        self.versions = ptxas.output("--list-version").split()
        probed = self.versions[self.versions.index(FIRST_VERSION) :]
        names = {
            f"sm_{name}" for name in [*RETIRED_TARGETS.split(), *ptxas.architectures()]
        }
        self.headers: list[Header] = []
        self.first_versions: dict[str, str] = {}
        for target in sorted(names, key=portability):
            first = self.first(Header(target, version) for version in probed)
            self.first_versions[target] = first.version
            self.headers += [
                Header(target, each) for each in probed[probed.index(first.version) :]
            ]

    def first(
        self, headers: Iterable[Header], module: str = ".entry k() { ret; }"
    ) -> Header:
        for header in headers:
            is_accepted, log = self.ptxas.run(header, module)
            if is_accepted:
                return header
        raise SystemExit(f"ptxas never takes `{module}`:\n{log}")

    def of_module(self, module: str) -> str:
        """For what stays once it has come."""
        newest = (Header(target, self.versions[-1]) for target in self.first_versions)
        target = self.first(newest, module).target
        return corner(
            self.first((each for each in self.headers if each.target == target), module)
        )

    def of_statements(self, statements: Sequence[str]) -> list[frozenset[Header]]:
        """The headers under which each statement is accepted."""
        keys = list(zip(*(self.ptxas.errors(header, statements) for header in TELLING)))
        examples = dict(zip(keys, statements))
        accepted = self.survey(list(examples.values()))
        frozen = {
            key: frozenset(accepted[example]) for key, example in examples.items()
        }
        return [frozen[key] for key in keys]

    def survey(self, statements: list[str]) -> dict[str, set[Header]]:
        accepted: dict[str, set[Header]] = defaultdict(set)
        for target in self.first_versions:
            *older, newest = (
                header for header in self.headers if header.target == target
            )
            results = dict(zip(statements, self.ptxas.errors(newest, statements)))
            now = {text for text, errors in results.items() if not errors}
            # What the newest version lacks, an older one has only if an error blames the version.
            removed = [
                text for text, errors in results.items() if "version" in str(errors)
            ]
            unseen = now
            for header in [*older, newest]:
                unseen = unseen - self.taken(header, list(unseen))
                for text in (now - unseen) | self.taken(header, removed):
                    accepted[text].add(header)
        return accepted

    def taken(self, header: Header, statements: list[str]) -> set[str]:
        results = self.ptxas.errors(header, statements)
        return {text for text, errors in zip(statements, results) if not errors}

    def describe(self, accepted: frozenset[Header]) -> str:
        """Where it came, and where it went for good. That may allow more, but never less."""
        came: list[Header] = []
        went: list[Header] = []
        for header in self.headers:
            has_come = any(reaches(header, each) for each in came)
            if header in accepted and not has_come:
                came.append(header)
            elif has_come and not any(reaches(header, each) for each in went):
                went += [header] * (not any(reaches(each, header) for each in accepted))
        return " ".join([*map(corner, came), *("-" + corner(each) for each in went)])


def corner(header: Header) -> str:
    if header.version == FIRST_VERSION:
        return f"{header.target}@1.0"
    return f"{header.target}@{header.version}"


def special_kind(accepted_types: Iterable[str]) -> str:
    """The kind of a special register, from the types with which `mov` reads it."""
    widths = " ".join(re.sub(r"^b", "", name) for name in accepted_types)
    return {
        "pred": "special-pred",
        "32": "special32",
        "64": "special64",
        "16 32": "special-index",
        "16 32 64": "special-grid",
    }[widths]
