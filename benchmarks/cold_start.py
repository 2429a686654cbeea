"""Times the Action's step on a runner that has nothing installed or cached, beside that of an earlier commit.

Both install from the package index that pip is set up for, so this needs the network. GitHub's API is on loopback.
"""

import argparse
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EARLIER = "c12e1bc"  # The latest release.
COMMANDS = ("plan", "chain", "gate")


class NothingFound(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(404)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def git(folder: Path, *arguments: str) -> bytes:
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


def pull_request(checkout: Path) -> dict[str, object]:
    """Makes a repository that has a pull request's merge commit checked out, and gives its payload."""
    shutil.copytree(ROOT / "tests/checkout", checkout)
    for step in ("init -b main", "add -A", "commit -m base", "checkout -b topic"):
        git(checkout, *step.split())
    (checkout / "CMakeLists.txt").write_text("project(x)")
    for step in ("add -A", "commit -m change", "checkout --detach main", "merge --no-ff topic -m merge"):
        git(checkout, *step.split())
    base, head = (
        {"ref": name, "sha": git(checkout, "rev-parse", name).decode().strip(), "repo": {"full_name": "ROCm/TheRock"}}
        for name in ("main", "topic")
    )
    pull = {"number": 1, "labels": [{"name": "ci:build-jax"}], "base": base, "head": head}
    return {"action": "synchronize", "number": 1, "pull_request": pull}


def step(action: Path, command: str, folder: Path, api: str) -> tuple[float, float]:
    """Runs the step in a job of its own, and gives its wall and processor seconds. `plan` leaves the others' needs."""
    with tempfile.TemporaryDirectory() as name:
        job = Path(name)
        for part in ("action", "control_plane", "rules"):  # A runner downloads the Action without byte code.
            shutil.copytree(action / part, job / "action" / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(action / "pyproject.toml", job / "action")
        own = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GH_"))}
        environ = own | {
            "PIP_NO_CACHE_DIR": "1",
            "UV_NO_CACHE": "1",
            "RUNNER_TOOL_CACHE": str(job / "cache"),
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": api,
            "ARTIFACT_STORE_ENDPOINT": api,
            "GITHUB_TOKEN": "not-a-real-token",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REPOSITORY": "ROCm/TheRock",
            "GITHUB_RUN_ID": "1",
            "GITHUB_WORKSPACE": str(folder / "checkout"),
            "GITHUB_OUTPUT": str(job / "output"),
            "GITHUB_STEP_SUMMARY": str(job / "summary"),
            "CONTROL_PLANE_COMMAND": command,
            "CONTROL_PLANE_ARGS": "",
            "CONTROL_PLANE_JOB": "build_jax",
            "CONTROL_PLANE_NEEDS": str(folder / "needs.json"),
            "CONTROL_PLANE_RECORDS": str(job / "records"),
        }
        start = clocks()
        words = [sys.executable, "-I", str(job / "action/action/run.py")]
        done = subprocess.run(words, cwd=folder / "checkout", env=environ, capture_output=True, text=True)
        end = clocks()
        if done.returncode:
            sys.exit(f"{command} failed in {action}:\n{done.stderr}")
        if command == "plan":
            (folder / "needs.json").write_text(json.dumps(all_green((job / "output").read_text())))
        return end[0] - start[0], end[1] - start[1]


def clocks() -> tuple[float, float]:
    used = os.times()
    return time.perf_counter(), used.children_user + used.children_system


def all_green(outputs: str) -> dict[str, object]:
    plan = next(line for line in outputs.splitlines() if '"schema_version"' in line).removeprefix("plan=")
    urls = {"package_find_links_url": "https://a.example/", "tarball_urls": '{"multiarch": "https://a.example/a.tgz"}'}
    groups = {group: {"result": "success", "outputs": urls} for group in json.loads(plan)["jobs"]}
    return {"setup": {"result": "success", "outputs": {"plan": plan}}, **groups}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--against", default=EARLIER, metavar="COMMIT", help="default: %(default)s")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, HTTPServer(("127.0.0.1", 0), NothingFound) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        folder, api = Path(name), f"http://127.0.0.1:{server.server_port}"
        (folder / "event.json").write_text(json.dumps(pull_request(folder / "checkout")))
        with tarfile.open(fileobj=io.BytesIO(git(ROOT, "archive", args.against))) as archive:
            archive.extractall(folder / "earlier", filter="data")
        actions = (folder / "earlier", ROOT)
        times: dict[tuple[Path, str], list[tuple[float, float]]] = {(a, own): [] for own in COMMANDS for a in actions}
        for _ in range(args.rounds):  # In turns, so that a slow spell falls on both.
            for (action, command), seconds in times.items():
                seconds.append(step(action, command, folder, api))
        server.shutdown()
    print(f"Medians of {args.rounds} cold starts with {'uv' if shutil.which('uv') else 'pip'}.")
    for index, clock in enumerate(("wall", "processor")):
        print(f"\n{clock:10}{args.against:>10}{'now':>10}{'ratio':>8}")
        for command in COMMANDS:
            earlier, now = (statistics.median(both[index] for both in times[action, command]) for action in actions)
            print(f"{command:10}{earlier:8.2f} s{now:8.2f} s{now / earlier:8.2f}")


if __name__ == "__main__":
    main()
