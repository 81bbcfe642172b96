"""Times the bot on a pull request in a real Gitea, with an empty cache and then a full one.

Usage: time_bot.py BASE_FOLDER HEAD_FOLDER COMMAND..., with gitea on PATH. The command is `ptxlint ci`,
or a container's that is given the host's network, /tmp, and the variables GITHUB_* and PTXLINT_*.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gitea import open_pull_request, running


def main() -> None:
    base, head, *command = sys.argv[1:]
    with (
        running() as gitea,
        open_pull_request(gitea, Path(base)).job(Path(head)) as job,
        tempfile.TemporaryDirectory() as workspace,
        tempfile.TemporaryDirectory() as cache,
    ):
        folders = {"GITHUB_WORKSPACE": workspace, "PTXLINT_CACHE_DIR": cache}
        variables = os.environ | job.variables(Path(workspace)) | folders
        for state in ("empty", "full"):
            started = time.monotonic()
            run = subprocess.run(
                command, env=variables, cwd=workspace, capture_output=True, check=False
            )
            assert run.returncode in (0, 1), run.stderr
            print(f"{state} cache: {time.monotonic() - started:.2f} s")


if __name__ == "__main__":
    main()
