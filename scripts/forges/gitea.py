"""A throwaway Gitea on loopback, and enough of its runner protocol to play a job."""

import hashlib
import io
import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
import zipfile
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

REPOSITORY = "acme/kernels"
ROOT = Path(__file__).resolve().parents[2]
SCENARIO = ROOT / "tests/fixtures/scenarios/spills-under-launch-bounds"
CLEAN, SPILLING = SCENARIO / "base", SCENARIO / "head"
WORKFLOW = """
on: { push: { branches: [main] }, pull_request: {} }
jobs: { ptx: { runs-on: played, steps: [{ run: make ptx }] } }
"""

T = TypeVar("T")


def send(method: str, url: str, headers: dict[str, str], body: Any = None) -> Any:
    data = (
        body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    )
    request = urllib.request.Request(
        url, data, {"Content-Type": "application/json", **headers}, method=method
    )
    with urllib.request.urlopen(request, timeout=60) as reply:
        return json.loads(reply.read() or "null")


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    for _ in range(240):
        try:
            if found := look():
                return found
        except urllib.error.URLError as error:
            if not isinstance(error.reason, ConnectionError):
                raise
        time.sleep(0.5)
    raise TimeoutError(f"gave up waiting for {what}")


@dataclass
class Gitea:
    url: str
    token: str

    def api(self, method: str, route: str, body: Any = None) -> Any:
        return send(
            method,
            f"{self.url}/api/v1/{route}",
            {"Authorization": f"Bearer {self.token}"},
            body,
        )

    def repository(self, method: str, route: str, body: Any = None) -> Any:
        return self.api(method, f"repos/{REPOSITORY}/{route}", body)

    def commit(self, path: str, text: str, **where: str) -> str:
        """Adds a file on `branch` or `new_branch`, by default on main."""
        body = {"content": b64encode(text.encode()).decode(), **where}
        return str(self.repository("POST", f"contents/{path}", body)["commit"]["sha"])

    def comments(self) -> list[Any]:
        return list(self.repository("GET", "issues/1/comments"))


@dataclass
class Job:
    id: str
    context: dict[str, Any]

    def variables(self, folder: Path) -> dict[str, str]:
        """What a runner would set, with the job's own token."""
        (folder / "event.json").write_text(json.dumps(self.context["event"]))
        names = [
            "api_url",
            "server_url",
            "repository",
            "event_name",
            "sha",
            "ref",
            "run_id",
        ]
        variables = {
            f"GITHUB_{name.upper()}": str(self.context[name]) for name in names
        }
        return variables | {
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_TOKEN": self.context["token"],
        }


class Runner:
    def __init__(self, gitea: Gitea) -> None:
        self.url = gitea.url
        self.identity: dict[str, str] = {}
        token = gitea.repository("POST", "actions/runners/registration-token", {})[
            "token"
        ]
        runner = self.call(
            "Register", {"name": "played", "token": token, "labels": ["played"]}
        )["runner"]
        self.identity = {
            "x-runner-uuid": runner["uuid"],
            "x-runner-token": runner["token"],
        }

    def call(self, procedure: str, body: Any) -> Any:
        return send(
            "POST",
            f"{self.url}/api/actions/runner.v1.RunnerService/{procedure}",
            self.identity,
            body,
        )

    @contextmanager
    def job(self, built: Path | None) -> Iterator[Job]:
        """Takes the next job, uploads that folder's PTX, and finishes the job afterwards."""
        task = wait_for("a job", lambda: self.call("FetchTask", {}).get("task"))
        job = Job(task["id"], task["context"])
        if built:
            self.upload(job, built)
        yield job
        self.call("UpdateTask", {"state": {"id": job.id, "result": "RESULT_SUCCESS"}})

    def build(self, built: Path | None) -> None:
        with self.job(built):
            pass

    def upload(self, job: Job, built: Path) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in built.glob("*.ptx"):
                archive.write(file, file.name)
        data = buffer.getvalue()
        service = f"{self.url}/twirp/github.actions.results.api.v1.ArtifactService"
        headers = {"Authorization": f"Bearer {job.context['gitea_runtime_token']}"}
        artifact = {
            "name": "ptx",
            "workflow_run_backend_id": job.context["run_id"],
            "workflow_job_run_backend_id": job.id,
        }
        created = send(
            "POST", f"{service}/CreateArtifact", headers, artifact | {"version": 4}
        )
        send("PUT", f"{created['signedUploadUrl']}&comp=block", {}, data)
        checksum = {
            "size": len(data),
            "hash": f"sha256:{hashlib.sha256(data).hexdigest()}",
        }
        send("POST", f"{service}/FinalizeArtifact", headers, artifact | checksum)


@contextmanager
def running() -> Iterator[Gitea]:
    with tempfile.TemporaryDirectory() as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # Gitea refuses to run as root.
        user = (
            pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        )
        settings = {
            "server": f"HTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL=http://127.0.0.1:{port}/\nOFFLINE_MODE=true\nDISABLE_SSH=true",
            "database": "DB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL",
            "security": "INSTALL_LOCK=true",
            "cron": "ENABLED=false",
            "cron.update_checker": "ENABLED=false",
            # Short pages, so that every list has several.
            "api": "DEFAULT_PAGING_NUM=2\nMAX_RESPONSE_ITEMS=2",
        }
        sections = "".join(f"[{name}]\n{text}\n" for name, text in settings.items())
        config = Path(folder, "app.ini")
        config.write_text(f"RUN_USER={user.pw_name}\nWORK_PATH={folder}\n{sections}")
        for path in (folder, config):
            shutil.chown(path, user.pw_uid)
        # That user may be unable to reach the folder in which it is installed.
        program = shutil.copy(shutil.which("gitea") or "gitea", folder)

        def start(arguments: str, output: int) -> subprocess.Popen[str]:
            variables = {
                "PATH": os.environ["PATH"],
                "HOME": folder,
                "USER": user.pw_name,
            }
            command = [program, "--config", str(config), *arguments.split()]
            return subprocess.Popen(
                command,
                env=variables,
                user=user.pw_uid,
                cwd=folder,
                stdout=output,
                text=True,
            )

        def admin(arguments: str) -> str:
            process = start(arguments, subprocess.PIPE)
            output = process.communicate()[0]
            assert process.returncode == 0, output
            return output

        admin("migrate")
        admin(
            "admin user create --username acme --email acme@example.invalid --random-password --must-change-password=false"
        )
        token = admin(
            "admin user generate-access-token --username acme --scopes all --raw"
        ).split()[-1]
        with start("web", subprocess.DEVNULL) as server:
            try:
                gitea = Gitea(f"http://127.0.0.1:{port}", token)
                wait_for("Gitea", lambda: gitea.api("GET", "version"))
                yield gitea
            finally:
                server.kill()


def open_pull_request(gitea: Gitea, base: Path = CLEAN) -> Runner:
    """Builds main, and opens pull request 1, whose job is then the next."""
    gitea.api(
        "POST",
        "user/repos",
        {
            "name": "kernels",
            "auto_init": True,
            "default_branch": "main",
            "private": True,
        },
    )
    runner = Runner(gitea)
    gitea.commit(".github/workflows/ci.yml", WORKFLOW)
    runner.build(base)
    gitea.commit(
        "src/ode.cu", (SPILLING / "src/ode.cu").read_text(), new_branch="feature"
    )
    # Main moves on and spills too, so only the merge base shows the regression.
    gitea.commit("later.txt", "later")
    runner.build(SPILLING)
    gitea.repository(
        "POST",
        "pulls",
        {"title": "Grow the state vector", "head": "feature", "base": "main"},
    )
    return runner
