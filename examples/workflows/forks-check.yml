# The second of the two. It may write, so it only reads the artifact and runs nothing of the fork's.
# To gate, make the `ptxlint` status that it sets a required check.
name: Check kernels

on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [Build kernels]
    types: [completed]

permissions: {}

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      contents: read # commits and ptxlint.toml
      actions: read # the artifacts
      pull-requests: write # the comment
      security-events: write # the SARIF upload
      statuses: write # the verdict, on the pull request's head
    steps:
      # The default branch, in which findings look for their source files.
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: ptxlint/action@v1 # zizmor: ignore[unpinned-uses]
