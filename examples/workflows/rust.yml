# Kernels written in Rust: a `cdylib` crate in `kernels/`, built for NVPTX by nightly rustc.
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
      # A fixed date, or the compiler's changes would be blamed on pull requests.
      - run: >-
          rustup toolchain install nightly-2026-04-01 --profile minimal
          --target nvptx64-nvidia-cuda --component llvm-tools,llvm-bitcode-linker
      - run: cargo +nightly-2026-04-01 build --release --target nvptx64-nvidia-cuda
        working-directory: kernels
        env:
          RUSTFLAGS: -C target-cpu=sm_80
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ptx
          path: kernels/target/nvptx64-nvidia-cuda/release/*.ptx
      - uses: ptxlint/action@v1 # zizmor: ignore[unpinned-uses]
