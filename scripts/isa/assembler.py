"""Asks ptxas about many statements in one run, and reads its errors by line."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TYPES = "pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 f32 f64"
REGISTER_TYPES = TYPES.split()

# Each register is named after its type.
PROLOGUE = "\n".join(
    [
        *(
            f".{space} .align 16 .b8 {space}_array[64]; .{space} .b32 {space}_word;"
            for space in ("global", "shared", "const")
        ),
        ".func callee() { ret; }",
        ".entry kernel(.param .b64 param_input) {",
        *(f".reg .{name} {name};" for name in REGISTER_TYPES),
        ".local .align 16 .b8 local_array[64]; .local .b32 local_word;",
        ".param .align 16 .b8 param_array[64];",
        "label: ret;",
        "table: .branchtargets label;",
    ]
)
LINES_PER_RUN = 50_000
ERROR = re.compile(
    r"^ptxas [^\n]*?, line (\d+); (?:error|fatal) *: ([^\n]*)", re.MULTILINE
)

Errors = tuple[str, ...]


@dataclass(frozen=True)
class Header:
    target: str
    version: str

    def __str__(self) -> str:
        return f".version {self.version}\n.target {self.target}\n.address_size 64\n"


@dataclass(frozen=True)
class Ptxas:
    path: Path

    @cache  # noqa: B019
    def help(self) -> str:
        return self.output("--help")

    def output(self, *arguments: str) -> str:
        return subprocess.check_output([self.path, *arguments], text=True)

    def newest_version(self) -> str:
        _, log = self.run(Header("sm_80", "99.0"), "")
        return str(re.findall(r"current version is '(.+?)'", log)[0])

    def architectures(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"'sm_(\d+[af]?)'", self.help())))

    def architecture(self, target: str) -> str:
        """What to assemble a target for: itself, its new name, or the next that ptxas still has."""
        name, known = target.removeprefix("sm_"), self.architectures()
        later = sorted(
            int(each) for each in known if each.isdigit() and int(each) > number(target)
        )
        choices = [name, name.replace("101", "110"), *map(str, later), name]
        return next((each for each in choices if each in known), name)

    def run(self, header: Header, text: str, kind: str = "compute") -> tuple[bool, str]:
        """Whether it accepts a module, and its log. For `compute` it generates no code."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "p").write_text(f"{header}{text}\n")
            architecture = f"-arch={kind}_{self.architecture(header.target)}"
            # It writes each message in several pieces, which a file takes faster than a pipe.
            with Path(folder, "log").open("w+") as log:
                command = [str(self.path), "-w", architecture, "p"]
                status = subprocess.run(
                    command, cwd=folder, stderr=log, check=False
                ).returncode
                log.seek(0)
                return status == 0, log.read()

    def errors(self, header: Header, statements: Sequence[str]) -> list[Errors]:
        """The errors of each statement. After a fatal one or a crash, a new run goes on."""
        first_line = f"{header}{PROLOGUE}\n".count("\n") + 1
        found: list[Errors] = []
        size = LINES_PER_RUN
        while batch := statements[len(found) : len(found) + size]:
            # The stray name keeps ptxas from its later passes, and shows that it read to the end.
            _, log = self.run(header, "\n".join([PROLOGUE, *batch, "bra the_end; }"]))
            errors: list[Errors] = [()] * (len(batch) + 1)
            done = 0
            for line, message in ERROR.findall(log):
                index = int(line) - first_line
                if 0 <= index <= len(batch):
                    errors[index] += (message,)
                    done = max(done, min(index + 1, len(batch)))
            if not done and len(batch) == 1:
                errors[0], done = (f"crash: {log.strip()[-200:]}",), 1
            found += errors[:done]
            size = min(LINES_PER_RUN, max(4 * done, 500)) if done else len(batch) // 2
        return found


def number(target: str) -> int:
    return int(re.sub(r"\D", "", target))
