# The first of two workflows that give pull requests from forks a comment. It runs their code, with
# no rights. Keep the default checkout: the second takes the build to be of the test merge.
name: Build kernels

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
    container: nvidia/cuda:12.9.1-devel-ubuntu24.04 # zizmor: ignore[unpinned-images]
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: mkdir build && nvcc -ptx -lineinfo -arch=sm_80 --output-directory build src/*.cu
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: ptx
          path: build/*.ptx
