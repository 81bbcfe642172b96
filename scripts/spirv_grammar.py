#!/usr/bin/env python3
"""Reduces Khronos's SPIR-V grammar to the table that ptxlint embeds.

Usage: spirv_grammar.py SPIRV-Headers/include/spirv/unified1/spirv.core.grammar.json \
           > src/spirv/grammar.tsv
"""

import json
import sys
from pathlib import Path
from typing import Any

Item = dict[str, Any]

COLUMNS = "kind, value (hexadecimal for a bit), names, since, until, capabilities, extensions, operands"


def operand(item: Item) -> str:
    """An optional operand needs no mark, as reading stops with the instruction's words."""
    return str(item["kind"]) + ("*" if item.get("quantifier") == "*" else "")


def row(kind: str, item: Item, capabilities: dict[str, int]) -> str:
    since = item.get("version", "1.0")
    fields = [
        kind,
        str(item.get("opcode", item.get("value"))),
        " ".join([item.get("opname") or item["enumerant"], *item.get("aliases", [])]),
        "-" if since == "None" else since,
        item.get("lastVersion", ""),
        " ".join(str(capabilities[name]) for name in item.get("capabilities", [])),
        " ".join(item.get("extensions", [])),
        " ".join(map(operand, item.get("operands") or item.get("parameters") or [])),
    ]
    return "\t".join(fields).rstrip()


def main() -> None:
    grammar = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    kinds = {
        kind["kind"]: kind.get("enumerants", []) for kind in grammar["operand_kinds"]
    }
    capabilities = {
        name: item["value"]
        for item in kinds["Capability"]
        for name in [item["enumerant"], *item.get("aliases", [])]
    }
    release = "{major_version}.{minor_version} revision {revision}".format(**grammar)
    print(f"# Made by scripts/spirv_grammar.py from the grammar of SPIR-V {release}.")
    print("# Copyright The Khronos Group Inc.; see grammar.LICENSE.")
    print(f"# Columns: {COLUMNS}.")
    for kind, items in {"Op": grammar["instructions"], **kinds}.items():
        for item in items:
            print(row(kind, item, capabilities))


if __name__ == "__main__":
    main()
