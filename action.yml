name: ptxlint
description: Blocks pull requests that make NVIDIA GPU kernels spill, lose occupancy or get slower in other ways. Needs no GPU.
branding:
  icon: cpu
  color: green

inputs:
  token:
    description: The token for artifacts, the comment and the SARIF upload.
    default: ${{ github.token }}
  artifact:
    description: The name of the artifact that holds the PTX or the binaries. Globs and lists take several.
    default: ptx
  path:
    description: Local files, folders or globs in place of this run's artifact.
  baseline-path:
    description: A local file or folder in place of the base commit's artifact.
  deny:
    description: What fails the job. `regression`, a level, rule codes, or `none`.
    default: regression
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  sarif:
    description: Whether to upload the SARIF file to code scanning. The file is written either way.
    default: "true"
  sarif-file:
    description: Where to write SARIF, by default `ptxlint.sarif`, or `ptxlint-ID.sarif`. The JSON and HTML reports go beside it.
  id:
    description: Keeps the comments, files and results of matrix jobs apart.
  config:
    description: The configuration's path in the repository, by default `ptxlint.toml`.
  missing-baseline:
    description: "`pass` or `fail`. By default a first adoption passes, and a baseline that was lost fails."
  baseline-wait:
    description: How many seconds to wait for a base build that is still running.
    default: "60"
  baseline-workflow:
    description: The workflow file that builds the base branch, if it is not the one that builds pull requests.
  arch:
    description: The architecture to judge for, such as `sm_90`. By default each module's target.
  block-size:
    description: Threads in a block, for occupancy. By default each kernel's launch bounds.

outputs:
  verdict:
    description: "`passed`, `accepted`, `blocked` or `no-baseline`. Empty if the check could not finish."
  regressions:
    description: The number of regressions that nobody has accepted.
  sarif-file:
    description: The path of the SARIF report.
  json-file:
    description: The path of the JSON report.
  html-file:
    description: The path of the HTML report.
  comment-url:
    description: The address of the comment, if there is one.

runs:
  using: docker
  # A release replaces this with its prebuilt image.
  image: Dockerfile
  args: [ci]
