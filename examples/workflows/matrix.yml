# One build for each architecture, and one check and one comment for all of them.
# For a comment each, run ptxlint in the matrix job, with `artifact: ptx-${{ matrix.arch }}` and an `id`.
name: Kernels

on:
  push:
    branches: [main] # makes the baseline
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # the last two for ptxlint:accept
  merge_group:

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        arch: [sm_80, sm_90a, sm_120]
    runs-on: ubuntu-latest
    container: nvidia/cuda:12.9.1-devel-ubuntu24.04 # zizmor: ignore[unpinned-images]
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: mkdir build && nvcc -ptx -lineinfo -arch="$ARCH" --output-directory build src/*.cu
        env:
          ARCH: ${{ matrix.arch }}
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ptx-${{ matrix.arch }}
          path: build/*.ptx

  ptxlint:
    needs: build
    # A required check that is skipped passes, so run even if a build has failed.
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read # commits and ptxlint.toml
      actions: read # the artifacts
      pull-requests: write # the comment
      security-events: write # the SARIF upload
    steps:
      - if: needs.build.result != 'success'
        run: exit 1
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: ptxlint/action@v1 # zizmor: ignore[unpinned-uses]
        with:
          artifact: ptx-*
