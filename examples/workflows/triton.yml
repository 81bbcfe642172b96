# Triton kernels. `compile_kernels.py` is yours: it calls `triton.compile` for each specialisation
# with `target=GPUTarget("cuda", 90, 32)`, which needs no GPU.
name: Kernels

on:
  push:
    branches: [main] # makes the baseline
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # the last two for ptxlint:accept
  merge_group:

permissions: {}

jobs:
  ptx:
    runs-on: ubuntu-latest
    permissions:
      contents: read # commits and ptxlint.toml
      actions: read # the artifacts
      pull-requests: write # the comment
      security-events: write # the SARIF upload
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: |
          python3 -m venv .venv
          .venv/bin/pip install --requirement requirements.txt
          .venv/bin/python compile_kernels.py
        env:
          TRITON_CACHE_DIR: triton-cache
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ptx
          # Each .json gives the block size and the shared memory of the .ptx beside it.
          path: |
            triton-cache/**/*.ptx
            triton-cache/**/*.json
      - uses: ptxlint/action@v1 # zizmor: ignore[unpinned-uses]
