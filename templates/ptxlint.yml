spec:
  inputs:
    build-job:
      description: The job whose artifacts hold the PTX or the binaries.
      default: ptx
    path:
      description: Where that job's artifacts land, below the project's folder.
      default: build
    deny:
      description: What fails the job. `regression`, a level, rule codes, or `none`.
      default: regression
    config:
      description: The configuration's path in the repository, if it is not `ptxlint.toml`.
      default: ""
    missing-baseline:
      description: By default a first adoption passes, and a baseline that was lost fails.
      options: ["", pass, fail]
      default: ""
    id:
      description: Keeps the notes of several ptxlint jobs apart.
      default: ""
    arch:
      description: The architecture to judge for, such as `sm_90`. By default each module's target.
      default: ""
    block-size:
      description: Threads in a block, for occupancy. By default each kernel's launch bounds.
      default: ""
    job-name:
      default: ptxlint
    stage:
      default: test
    image:
      default: ghcr.io/ptxlint/action:v1
---
"$[[ inputs.job-name ]]":
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  needs: ["$[[ inputs.build-job ]]"]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # The Code Quality widget compares with the target branch's report.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  # The project's default scripts are for its own image.
  inherit:
    default: [tags, interruptible, retry]
  # As variables, the inputs never reach the shell's parser.
  variables:
    PTXLINT_BUILD_JOB: "$[[ inputs.build-job ]]"
    PTXLINT_HEAD_PATH: "$[[ inputs.path ]]"
    PTXLINT_DENY: "$[[ inputs.deny ]]"
    PTXLINT_CONFIG: "$[[ inputs.config ]]"
    PTXLINT_MISSING_BASELINE: "$[[ inputs.missing-baseline ]]"
    PTXLINT_ID: "$[[ inputs.id ]]"
    PTXLINT_GPU_ARCH: "$[[ inputs.arch ]]"
    PTXLINT_BLOCK_SIZE: "$[[ inputs.block-size ]]"
  script:
    - >-
      ptxlint ci --artifact "$PTXLINT_BUILD_JOB" --path "$PTXLINT_HEAD_PATH" --deny "$PTXLINT_DENY"
      --config "$PTXLINT_CONFIG" --missing-baseline "$PTXLINT_MISSING_BASELINE" --id "$PTXLINT_ID"
      --arch "$PTXLINT_GPU_ARCH" --block-size "$PTXLINT_BLOCK_SIZE" --sarif-file ptxlint.sarif
  artifacts:
    when: always
    paths: [ptxlint.html, ptxlint.json, ptxlint.sarif]
    reports:
      codequality: gl-code-quality-report.json
