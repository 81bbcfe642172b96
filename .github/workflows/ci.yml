name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

jobs:
  test:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked

  # The action, built from the Dockerfile, must block a spill.
  action:
    runs-on: ubuntu-24.04
    if: github.event_name == 'pull_request'
    permissions:
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository]
        id: ptxlint
        continue-on-error: true
        with:
          path: tests/fixtures/scenarios/spills-under-launch-bounds/head
          baseline-path: tests/fixtures/scenarios/spills-under-launch-bounds/base
          comment: false
          sarif: false
      - run: test "$VERDICT" = blocked
        env:
          VERDICT: ${{ steps.ptxlint.outputs.verdict }}
