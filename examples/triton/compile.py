"""Compiles a Triton kernel's specialisations ahead of time, with no GPU.

Usage: compile.py FOLDER STAGES

Triton leaves each one in a folder named by its hash, as PTX with a `.json` beside it. ptxlint
reads the block size and the shared memory from that file, so upload both.
"""

import os
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def project(
    rows: tl.tensor, weights: tl.tensor, out: tl.tensor, depth: int, TILE: tl.constexpr
) -> None:
    across = tl.arange(0, TILE)
    along = tl.arange(0, 64)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, depth, 64):
        left = tl.load(rows + across[:, None] * depth + start + along[None, :])
        right = tl.load(weights + (start + along[:, None]) * TILE + across[None, :])
        total += tl.dot(left, right)
    tl.store(out + across[:, None] * TILE + across[None, :], total)


def main(folder: Path, stages_of_largest: int) -> None:
    os.environ["TRITON_CACHE_DIR"] = str(folder)
    signature = {"rows": "*fp16", "weights": "*fp16", "out": "*fp32", "depth": "i32"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature))}
    for tile, stages in [(16, 2), (32, 2), (64, stages_of_largest)]:
        source = ASTSource(
            triton.jit(project),
            signature | {"TILE": "constexpr"},
            {"TILE": tile},
            aligned,
        )
        options = {"num_warps": 4, "num_stages": stages, "ptx_version": 87}
        triton.compile(source, target=GPUTarget("cuda", 86, 32), options=options)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
