# Save as .gitlab-ci.yml. For a note in the merge request, add a masked, unprotected CI/CD variable
# PTXLINT_TOKEN with an access token of the `api` scope.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH # makes the baseline

ptx:
  stage: build
  image: nvidia/cuda:12.9.1-devel-ubuntu24.04
  script:
    - mkdir build
    - nvcc -ptx -lineinfo -arch=sm_80 --output-directory build src/*.cu
  artifacts:
    paths: [build/]
    expire_in: 90 days

ptxlint:
  stage: test
  image:
    name: ghcr.io/ptxlint/action:v1
    entrypoint: [""]
  needs: [ptx]
  script:
    - ptxlint ci --artifact ptx --path build
  artifacts:
    when: always
    paths: [ptxlint.html, ptxlint.json, ptxlint.sarif]
    reports:
      codequality: gl-code-quality-report.json
