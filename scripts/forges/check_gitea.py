"""Runs `ptxlint ci` in the jobs of a real Gitea. Usage: check_gitea.py PTXLINT, with gitea on PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gitea import CLEAN, SPILLING, Gitea, Job, open_pull_request, running


def check(job: Job, verdict: str, token: str = "") -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(SPILLING / "src", folder / "src")
        own = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GITHUB_")
        }
        variables = (
            own
            | job.variables(folder)
            | {"GITHUB_OUTPUT": str(folder / "output"), "INPUT_TOKEN": token}
        )
        command = [str(Path(sys.argv[1]).resolve()), "ci"]
        run = subprocess.run(
            command,
            env=variables,
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        log = run.stdout + run.stderr
        assert run.returncode == (verdict == "blocked"), log
        assert f"verdict={verdict}\n" in (folder / "output").read_text(), log
        assert "could not" not in log, log
        print(f"{job.context['event_name']} {job.context['sha'][:7]}: {verdict}")
        return log


def only_comment(gitea: Gitea) -> str:
    [comment] = [
        comment
        for comment in gitea.comments()
        if comment["body"].startswith("<!-- ptxlint -->\n")
    ]
    return str(comment["body"])


def main() -> None:
    with running() as gitea:
        runner = open_pull_request(gitea)
        for text in ["first", "second", "third"]:
            gitea.repository("POST", "issues/1/comments", {"body": text})
        with runner.job(SPILLING) as job:
            assert "no code scanning" in check(job, "blocked")
            assert "lorenz96" in only_comment(gitea)

            label = gitea.repository(
                "POST", "labels", {"name": "ptxlint:accept", "color": "#00aa00"}
            )
            # Gitea's times are whole seconds.
            time.sleep(1)
            gitea.repository("POST", "issues/1/labels", {"labels": [label["id"]]})
            check(job, "accepted")

        gitea.commit("again.txt", "again", branch="feature")
        with runner.job(SPILLING) as job:
            assert "older than the last push" in check(job, "blocked")

        gitea.commit("fixed.txt", "fixed", branch="feature")
        with runner.job(CLEAN) as job:
            check(job, "passed")
            assert "lorenz96" not in only_comment(gitea)

        gitea.commit("clean.txt", "clean")
        with runner.job(CLEAN) as job:
            check(job, "passed")
        for number in range(3):
            gitea.commit(f"unbuilt-{number}.txt", "unbuilt")
            runner.build(None)
        gitea.repository("POST", "pulls/1/update")
        with runner.job(SPILLING) as job:
            assert "3 commits earlier" in check(job, "blocked")
            # A person's token may list runs, and so takes other routes.
            assert "3 commits earlier" in check(job, "blocked", gitea.token)
            assert "lorenz96" in only_comment(gitea)


if __name__ == "__main__":
    main()
