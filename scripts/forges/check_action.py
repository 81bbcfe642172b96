"""Builds the image and runs the action through `uses: ./` under act, against a real Gitea.

Needs podman, act and gitea on PATH, and the Dockerfile's base images (see base-images.sh).
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitea import ROOT, SCENARIO, SPILLING, Job, open_pull_request, running, wait_for

LARGEST_IMAGE = 150_000_000
ONLY_AS_NOBODY = '#!/bin/sh\n[ "$(/usr/bin/id -u)" = 65534 ] && exec /ptxas "$@"\n'
WORKFLOW = """
on: pull_request
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./
        id: ptxlint
        continue-on-error: true
        with: { sarif-file: out/kernels.sarif, missing-baseline: Fail }
      - run: |
          test '${{ steps.ptxlint.outcome }} ${{ steps.ptxlint.outputs.verdict }}' = 'failure blocked'
          grep -q PTX002 out/kernels.sarif
"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def engine(folder: Path) -> Iterator[str]:
    """Podman behind Docker's API, which is what act speaks."""
    socket = folder / "engine.sock"
    with subprocess.Popen(
        ["podman", "system", "service", "--time=0", f"unix://{socket}"]
    ) as service:
        try:
            wait_for("podman", socket.exists)
            yield f"unix://{socket}"
        finally:
            service.terminate()


def run_action(job: Job, folder: Path) -> None:
    checkout = folder / "ptxlint"
    for name in output("git", "-C", ROOT, "ls-files").splitlines():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    (folder / "workflow.yml").write_text(WORKFLOW)
    variables = job.variables(folder)
    command = ["act", "pull_request", "--workflows", str(folder / "workflow.yml")]
    command += [
        "--eventpath",
        variables.pop("GITHUB_EVENT_PATH"),
        "--secret",
        "GITHUB_TOKEN",
    ]
    command += [
        "--platform",
        "ubuntu-latest=debian:bookworm-slim",
        "--pull=false",
        "--rm",
    ]
    # Its own servers would otherwise listen beyond loopback.
    command += [
        "--no-cache-server",
        "--artifact-server-addr",
        "127.0.0.1",
        "--container-daemon-socket",
        "-",
    ]
    secret = {"GITHUB_TOKEN": variables.pop("GITHUB_TOKEN")}
    command += [f"--env={name}={value}" for name, value in variables.items()]
    command.append(f"--env=SHA_REF={variables['GITHUB_SHA']}")
    with engine(folder) as address:
        own = {
            "DOCKER_HOST": address,
            "ACT_DISABLE_VERSION_CHECK": "1",
            "XDG_CACHE_HOME": str(folder),
        }
        subprocess.run(command, env=os.environ | own | secret, cwd=checkout, check=True)


def check_image() -> None:
    [image] = json.loads(
        output("podman", "images", "--format=json", "--filter=reference=*dockeraction*")
    )
    print(f"image: {image['Size'] / 1e6:.0f} MB unpacked")
    assert image["Size"] < LARGEST_IMAGE
    # GitLab's runner needs sh and grep.
    script = "! find / -xdev -name 'ptxas*' | grep ."
    output("podman", "run", "--rm", "--entrypoint=sh", image["Id"], "-c", script)
    with tempfile.TemporaryDirectory() as cache:
        mounts = [f"--volume={cache}:/cache", "--env=PTXLINT_CACHE_DIR=/cache"]
        for state in ("installing ptxas", "with its cache"):
            print(f"the container, {state}: {compare(image['Id'], *mounts):.1f} s")

        [ptxas] = Path(cache).glob("ptxas-*/ptxas")
        guard = Path(cache, "guard")
        guard.write_text(ONLY_AS_NOBODY)
        guard.chmod(0o755)
        mounts = [f"--volume={ptxas}:/ptxas:ro", f"--volume={guard}:/guard:ro"]
        compare(image["Id"], *mounts, "--env=PTXLINT_PTXAS=/guard")


def compare(image: str, *options: str) -> float:
    """Finds the scenario's spill in a container, and returns the seconds that it took."""
    command = ["podman", "run", "--rm", f"--volume={SCENARIO}:/scenario:ro", *options]
    arguments = ["--ptxas", "--baseline", "/scenario/base", "/scenario/head"]
    started = time.monotonic()
    assert "PTX002" in output(*command, image, *arguments)
    return time.monotonic() - started


def main() -> None:
    with running() as gitea, tempfile.TemporaryDirectory() as folder:
        with open_pull_request(gitea).job(SPILLING) as job:
            run_action(job, Path(folder))
        [comment] = gitea.comments()
        assert "lorenz96" in comment["body"], comment
    check_image()


if __name__ == "__main__":
    main()
