"""Times whole processes beside one that only defines a pydantic model. docs/development/performance.md has the results.

Usage: python benchmarks/bench.py [--rounds N] [--history FILE.jsonl] [--timeline FILE.jsonl] [--checkout DIR]
"""

import argparse
import compileall
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
ONE_MODEL = [sys.executable, "-c", "from pydantic import BaseModel\nclass Model(BaseModel):\n    name: str"]
FOLDERS = ("docs", "cmake", "math-libs/BLAS", "external-builds/jax", "build_tools/packaging/linux", "core", "tests")
TIMELINE_OPTIONS = (
    "--timeline",
    "--workflow=multi_arch_ci.yml",
    "--input=job_pruning=true",
    "--input=stage_reuse_mode=reuse-stage",
    "--input=stage_reuse_wait_minutes=300",
)


@dataclass
class Case:
    name: str
    command: list[str]
    folder: Path
    environ: dict[str, str] = field(default_factory=dict)
    slow: bool = False


def measure(case: Case) -> tuple[float, float]:
    """Seconds, and peak memory in MiB."""
    environ = {"PATH": os.environ["PATH"], "HOME": str(case.folder)} | case.environ
    start = time.perf_counter()
    process = subprocess.Popen(case.command, cwd=case.folder, env=environ, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{case.name} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def setup_step(name: str, folder: Path, checkout: Path, changed: str) -> Case:
    """A pull request with the JAX label, checked out as its merge commit."""
    repository = folder / "repository"
    shutil.copytree(checkout, repository, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".git"))
    repository.chmod(0o755)
    (repository / ".github/workflows").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(ROOT / "examples/ci.yml", repository / ".github/workflows/multi_arch_ci.yml")

    def git(*arguments: str) -> str:
        command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", *arguments]
        return subprocess.run(command, cwd=repository, check=True, capture_output=True, text=True).stdout.strip()

    for step in ("init -b main", "add -A", "commit -m base", "checkout -b topic"):
        git(*step.split())
    (repository / changed).write_text("on: push\n")
    for step in ("add -A", "commit -m change", "checkout --detach main", "merge --no-ff topic -m merge"):
        git(*step.split())
    here = {"full_name": "ROCm/TheRock"}
    ends = {
        end: {"ref": ref, "sha": git("rev-parse", ref), "repo": here}
        for end, ref in (("base", "main"), ("head", "topic"))
    }
    (folder / "event.json").write_text(json.dumps({"pull_request": {"labels": [{"name": "ci:build-jax"}], **ends}}))
    environ = {
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_OUTPUT": str(folder / "output"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary"),
    }
    return Case(name, [str(BIN / "configure_multi_arch_ci")], repository, environ)


def write_large_tree(repository: Path, checkout: Path, size: int = 100_000) -> None:
    """Commit a checkout with many more files. Keys need only their entries in git, so none is put on disk."""
    shutil.copytree(checkout, repository, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".git"))
    repository.chmod(0o755)

    def git(*arguments: str, stdin: str = "") -> str:
        command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", *arguments]
        return subprocess.run(command, cwd=repository, input=stdin, check=True, capture_output=True, text=True).stdout

    git("init", "-b", "main")
    git("add", "-A")
    blob = git("hash-object", "-w", "--stdin").strip()
    rng = random.Random(1)
    entries = [f"100644 {blob}\t{path}\n" for path in made_up_paths(rng, size)]
    git("update-index", "--index-info", stdin="".join(entries))
    git("commit", "--quiet", "-m", "many files")


def made_up_paths(rng: random.Random, number: int) -> list[str]:
    return [
        f"{rng.choice(FOLDERS)}/part_{rng.randrange(500)}/file_{n}.{rng.choice(['py', 'md'])}" for n in range(number)
    ]


def write_timeline(file: Path, size: int = 2000) -> None:
    """Write pushes about two hours apart. Two in three go to main, and the others to one of a few pull requests."""
    rng = random.Random(1)
    pushed_at = datetime(2026, 1, 1, tzinfo=UTC)
    lines = []
    for number in range(size):
        pushed_at += timedelta(minutes=rng.randrange(240))
        paths = made_up_paths(rng, rng.randint(1, 3))
        entry: dict[str, object] = {"event": "push", "time": pushed_at.isoformat(), "changed_paths": paths}
        if number % 3 == 0:
            entry |= {"event": "pull_request", "pr": 1 + number // 10}
        lines.append(json.dumps(entry) + "\n")
    file.write_text("".join(lines))


def write_inputs(folder: Path, history: Path | None) -> None:
    rng = random.Random(1)
    changes = [{"event": "pull_request", "changed_paths": made_up_paths(rng, rng.randint(1, 8))} for _ in range(1000)]
    if history:
        changes = [json.loads(line) for line in history.read_text().splitlines()]
    distinct = [change | {"sha": f"{n:040x}", "run_id": str(n + 1)} for n, change in enumerate(changes)]
    for name, records in (("history", changes), ("history10", changes * 10), ("distinct", distinct)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for number in (100_000, 1_000_000):
        change = {"event": "pull_request", "changed_paths": made_up_paths(rng, number)}
        (folder / f"{number}.json").write_text(json.dumps(change))
    write_monorepo(folder, rng)


def write_monorepo(folder: Path, rng: random.Random, size: int = 2000) -> None:
    """Components that each need up to three earlier ones, and a change of five paths for each component."""
    lines = ["format = 2", 'jobs.test = { when = { affected = true }, row.components = "{affected}" }', "[components]"]
    for number in range(size):
        needs = [f"c{other}" for other in rng.sample(range(number), min(number, 3))]
        patterns = [f"group{number % 40}/c{number}/**", "!**/*.md"]
        lines.append(f"c{number} = {{ paths = {json.dumps(patterns)}, needs = {json.dumps(needs)} }}")
    (folder / "monorepo").mkdir()
    (folder / "monorepo/pack.toml").write_text("\n".join(lines))
    owners = [rng.randrange(size // 2, size) for _ in range(5 * size)]
    paths = [f"group{owner % 40}/c{owner}/src/file_{n}.c" for n, owner in enumerate(owners)]
    (folder / "monorepo.json").write_text(json.dumps({"event": "pull_request", "changed_paths": paths}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--history", type=Path, help="fixtures to replay (default: 1,000 made-up changes)")
    parser.add_argument("--timeline", type=Path, help="pushes to play in time (default: 2,000 made-up ones)")
    parser.add_argument("--checkout", type=Path, default=ROOT / "tests/checkout", help="with BUILD_TOPOLOGY.toml")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "control_plane", quiet=1)  # As an installed wheel is.
    with tempfile.TemporaryDirectory() as scratch:
        folder, cli = Path(scratch), str(BIN / "control-plane")
        # In a child, because a process's peak memory starts at its parent's.
        if (child := os.fork()) == 0:
            write_inputs(folder, args.history)
            write_timeline(folder / "timeline.jsonl")
            write_large_tree(folder / "tree", args.checkout)
            os._exit(0)
        os.waitpid(child, 0)
        timeline = args.timeline.resolve() if args.timeline else folder / "timeline.jsonl"
        keys = [sys.executable, str(ROOT / "benchmarks/keys.py")]
        cases = [
            setup_step("setup step", folder / "code", args.checkout, "CMakeLists.txt"),
            setup_step("setup step, a workflow changed", folder / "yaml", args.checkout, ".github/workflows/x.yml"),
            Case("replay, 1,000 changes", [cli, "replay", "history.jsonl"], folder),
            Case("replay, 1,000 changes, as jsonl", [cli, "replay", "history.jsonl", "--format=jsonl"], folder),
            Case("replay, 10,000 changes", [cli, "replay", "history10.jsonl"], folder, slow=True),
            Case(
                "replay, 1,000 changes, each its own commit and run id",
                [cli, "replay", "distinct.jsonl"],
                folder,
                slow=True,
            ),
            Case("replay --timeline", [cli, "replay", str(timeline), *TIMELINE_OPTIONS], args.checkout, slow=True),
            Case("a tree of 100,000 files, without keys", keys, folder / "tree"),
            Case("a tree of 100,000 files, with keys", [*keys, "--keys"], folder / "tree"),
            Case("plan, 100,000 paths", [cli, "plan", "100000.json"], folder),
            Case("plan, 1,000,000 paths", [cli, "plan", "1000000.json"], folder, slow=True),
            Case("plan, 2,000 components and 10,000 paths", [cli, "plan", "monorepo.json", "--rules=monorepo"], folder),
        ]
        baseline = Case("one model", ONE_MODEL, folder)
        print("| Case | Median time | One-model process | Median ratio | Peak memory |\n|---|---|---|---|---|")
        for case in (case for case in cases if args.only in case.name):
            measure(case)
            # In pairs, so that the machine's drift reaches both sides of a ratio alike.
            pairs = [(measure(case), measure(baseline)[0]) for _ in range(5 if case.slow else args.rounds)]
            seconds, alone = statistics.median(own[0] for own, _ in pairs), statistics.median(b for _, b in pairs)
            ratio, memory = statistics.median(own[0] / b for own, b in pairs), max(own[1] for own, _ in pairs)
            print(
                f"| {case.name} | {seconds * 1000:,.0f} ms | {alone * 1000:.0f} ms | {ratio:.2f} | {memory:.0f} MiB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
