# A CMake project, built in NVIDIA's image. The `kernels_ptx` target is an object library:
#
#   add_library(kernels_ptx OBJECT src/attention.cu src/norm.cu)
#   set_target_properties(kernels_ptx PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 80-virtual)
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
    runs-on: ubuntu-latest
    container: nvidia/cuda:12.9.1-devel-ubuntu24.04 # zizmor: ignore[unpinned-images]
    permissions:
      contents: read
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends cmake git
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CUDA_FLAGS=-lineinfo
      - run: cmake --build build --target kernels_ptx --parallel
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ptx
          path: build/CMakeFiles/kernels_ptx.dir/**/*.ptx

  ptxlint:
    needs: build
    # A required check that is skipped passes, so run even if the build has failed.
    if: always()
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
      # Keeps ptxas and its results between runs.
      - uses: actions/cache@0400d5f644dc74513175e3cd8d07132dd4860809 # v4.2.4
        with:
          path: ${{ runner.temp }}/ptxlint
          key: ptxlint-${{ github.sha }}
          restore-keys: ptxlint-
      - uses: ptxlint/action@v1 # zizmor: ignore[unpinned-uses]
        id: ptxlint
        env:
          PTXLINT_CACHE_DIR: ${{ runner.temp }}/ptxlint
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: always() && steps.ptxlint.outputs.html-file
        with:
          name: kernel-report
          path: ${{ steps.ptxlint.outputs.html-file }}
