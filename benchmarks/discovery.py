"""Times the whole setup step in Node workspaces, by processor time. docs/development/performance.md has the results.

Usage: python benchmarks/discovery.py [--rounds N] [--turbo COMMAND]... [--members N] [CHECKOUT]...
"""

import argparse
import compileall
import json
import os
import random
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETUP_STEP = Path(sys.executable).parent / "configure_multi_arch_ci"
LOCKS = ("pnpm-lock.yaml", "package-lock.json")
PACK = """\
format = 2
discover = "node"
outputs.affected = "{affected}"
jobs.test = { when = { affected = true }, row.members = "{affected}", run = "make test" }
"""
QUIET_TURBO = {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    """A repository that has a pull request's merge commit checked out, and the variables that describe it."""

    repository: Path
    environ: dict[str, str]

    def processor_seconds(self, command: list[str]) -> float:
        """Run a command, and return what it and its children took."""
        Path(self.environ["GITHUB_OUTPUT"]).write_text("")
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, cwd=self.repository, env=self.environ, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            log.seek(0)
            printed = log.read()
        # A doubt would cut the work short, and so flatter the time.
        if process.returncode or "::warning" in printed:
            sys.exit(f"{shlex.join(command)} failed or warned:\n{printed[-2000:]}")
        return usage.ru_utime + usage.ru_stime

    def affected(self) -> int:
        """Return the number of members that the setup step finds affected."""
        self.processor_seconds([str(SETUP_STEP)])
        found = re.search(r"(?m)^affected=(.*)", Path(self.environ["GITHUB_OUTPUT"]).read_text())
        if not found or not found[1]:
            sys.exit(f"The change in {self.repository.name} affects no member.")
        return len(found[1].split(","))


def git(repository: Path, *arguments: str) -> str:
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", *arguments]
    return subprocess.run(command, cwd=repository, check=True, capture_output=True, text=True).stdout.strip()


def commit(repository: Path, files: dict[str, str]) -> str:
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text, encoding="utf-8")
    git(repository, "add", "-A")
    git(repository, "commit", "-m", "A change")
    return git(repository, "rev-parse", "HEAD")


def with_distinct_names(repository: Path) -> dict[str, str]:
    """Return each manifest that repeats a package's name, with a new one. Turborepo refuses to read it otherwise."""
    seen = set()
    renamed: dict[str, str] = {}
    for path in sorted(repository.glob("**/package.json"), key=lambda path: (len(path.parts), path)):
        text = path.read_text(encoding="utf-8")
        name = re.search(r'"name": "([^"]+)"', text)
        if not name:
            continue
        if name[1] in seen:
            renamed[str(path.relative_to(repository))] = text.replace(name[0], f'"name": "copy-{len(renamed)}"', 1)
        seen.add(name[1])
    return renamed


def pull_request(source: Path, folder: Path, *, changes_lock: bool) -> PullRequest:
    """Clone a workspace, and change a file of its first member under packages/, and perhaps a locked checksum too."""
    repository = folder / source.name
    git(folder, "clone", "--shared", str(source), source.name)
    git(repository, "checkout", "-B", "main")
    settings = {"ci-rules/pack.toml": PACK, "turbo.json": '{"tasks": {"test": {}}}'}
    base = commit(repository, settings | with_distinct_names(repository))

    member = min(repository.glob("packages/*/package.json")).parent.relative_to(repository)
    change = {f"{member}/new.js": "export {}\n"}
    if changes_lock:
        lock = next(name for name in LOCKS if (repository / name).exists())
        before, _, after = (repository / lock).read_text(encoding="utf-8").rpartition("sha512-")
        change[lock] = f"{before}sha512-0000{after[4:]}"
    git(repository, "checkout", "-b", "topic")
    head = commit(repository, change)
    git(repository, "checkout", "--detach", "main")
    git(repository, "merge", "--no-ff", "topic", "-m", "merge")

    here = {"full_name": "example/workspace"}
    ends = {"base": {"ref": "main", "sha": base, "repo": here}, "head": {"ref": "topic", "sha": head, "repo": here}}
    (folder / "event.json").write_text(json.dumps({"pull_request": {"labels": [], **ends}}))
    environ = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_OUTPUT": str(folder / "output"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary"),
        "TURBO_SCM_BASE": base,
    }
    return PullRequest(repository=repository, environ=environ | QUIET_TURBO)


def made_up_workspace(repository: Path, size: int) -> Path:
    """Commit a pnpm workspace. Each member has five files, up to three other members, and two locked packages."""
    rng = random.Random(1)
    files = {
        "package.json": '{"name": "root", "packageManager": "pnpm@10.0.0"}',
        "pnpm-workspace.yaml": "packages: ['packages/*']",
    }
    importers = ["  .: {}"]
    packages = []
    snapshots = []
    for number in range(size):
        needs = [f"m{other}" for other in rng.sample(range(number), min(number, 3))]
        resolved = {name: ("workspace:*", f"link:../{name}") for name in needs}
        resolved |= dict.fromkeys([f"p{number}", f"p{rng.randrange(size)}"], ("1.0.0", "1.0.0"))
        dependencies = {name: specifier for name, (specifier, _) in resolved.items()}
        files[f"packages/m{number}/package.json"] = json.dumps({"name": f"m{number}", "dependencies": dependencies})
        files |= {f"packages/m{number}/src/{part}.js": "" for part in "abcd"}

        importers += [f"  packages/m{number}:", "    dependencies:"]
        for name, (specifier, version) in resolved.items():
            importers.append(f"      {name}: {{specifier: '{specifier}', version: '{version}'}}")
        packages.append(f"  p{number}@1.0.0: {{resolution: {{integrity: sha512-{rng.randbytes(44).hex()}}}}}")
        beneath = f"p{number // 2}: 1.0.0" if number else ""
        snapshots.append(f"  p{number}@1.0.0: {{dependencies: {{{beneath}}}}}")
    lock = ["lockfileVersion: '9.0'", "importers:", *importers, "packages:", *packages, "snapshots:", *snapshots]
    repository.mkdir()
    git(repository, "init", "-b", "main")
    commit(repository, files | {"pnpm-lock.yaml": "\n".join(lock) + "\n"})
    return repository


def in_turns(runs: list[tuple[PullRequest, list[str]]], rounds: int) -> list[list[float]]:
    """Return the seconds of each run in each round. They take turns, so that a slow spell falls on all."""
    seconds: list[list[float]] = [[] for _ in runs]
    for _ in range(1 + rounds):
        for own, (pull, command) in zip(seconds, runs, strict=True):
            own.append(pull.processor_seconds(command))
    return [own[1:] for own in seconds]  # The first round only warms the caches.


def median_ratio(first: list[float], second: list[float]) -> float:
    return statistics.median(one / other for one, other in zip(first, second, strict=True))


def beside_turbo(checkout: Path, turbos: list[str], rounds: int, *, changes_lock: bool) -> str:
    commands = [[str(SETUP_STEP)], *([*shlex.split(turbo), "ls", "--affected"] for turbo in turbos)]
    with tempfile.TemporaryDirectory() as folder:
        pull = pull_request(checkout, Path(folder), changes_lock=changes_lock)
        affected = pull.affected()
        ours, *others = in_turns([(pull, command) for command in commands], rounds)
    line = f"{statistics.median(ours):.2f} s, with {affected} affected"
    for turbo in others:
        line += f"; turbo {statistics.median(turbo):.2f} s, ratio {median_ratio(ours, turbo):.1f}"
    return line


def tenfold(members: int, rounds: int, *, changes_lock: bool) -> str:
    with tempfile.TemporaryDirectory() as name:
        pulls = []
        for size in (members, 10 * members):
            folder = Path(name, f"pull-{size}")
            folder.mkdir()
            source = made_up_workspace(Path(name, f"workspace-{size}"), size)
            pulls.append(pull_request(source, folder, changes_lock=changes_lock))
        affected = [pull.affected() for pull in pulls]
        few, many = in_turns([(pull, [str(SETUP_STEP)]) for pull in pulls], rounds)
    times = f"{statistics.median(few):.2f} s and {statistics.median(many):.2f} s"
    return f"{times}, with {affected[0]} and {affected[1]} affected; ratio {median_ratio(many, few):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path, metavar="CHECKOUT", help="a clone of a workspace")
    parser.add_argument("--turbo", action="append", default=[], metavar="COMMAND", help="by its absolute path")
    parser.add_argument("--members", type=int, default=300, help="of the smaller made-up workspace; 0 leaves both out")
    parser.add_argument("--rounds", type=int, default=11)
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "control_plane", quiet=1)  # As an installed wheel is.
    for changes_lock in (False, True):
        change = "the lock changed" if changes_lock else "no lock changed"
        for checkout in args.checkouts:
            result = beside_turbo(checkout.resolve(), args.turbo, args.rounds, changes_lock=changes_lock)
            print(f"{checkout.name}, {change}: {result}", flush=True)
        if args.members:
            result = tenfold(args.members, args.rounds, changes_lock=changes_lock)
            print(f"{args.members:,} and {10 * args.members:,} members, {change}: {result}", flush=True)


if __name__ == "__main__":
    main()
