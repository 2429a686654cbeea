"""Adopts real workflows, and compares the jobs that start before and after, over each clone's last commits.

It needs `make tools`, and a folder in which `npm install picomatch@2 micromatch@4` was run. The clones are not changed.
"""

import re
import subprocess
import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from control_plane.clients.git import Git
from control_plane.gather.fixtures.from_commits import commit_facts
from control_plane.model.discovery import Discovery

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
judge, path_filters, running, same_jobs = (
    import_module(f"support.{name}") for name in ("judge", "path_filters", "running", "same_jobs")
)

COMMITS = 200
FAULTS = ("with a job lost", "with a job gained", "with a red gate")


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", required=True, metavar="DIR", help="where npm installed the two libraries")
    parser.add_argument("workflows", nargs="+", metavar="OWNER/NAME=CLONE/.github/workflows/FILE")
    args = parser.parse_args()
    has_failed = False
    with judge.Judge() as evaluator, closing(path_filters.NodeLibrary(args.libraries)) as library:
        for given in args.workflows:
            repository, _, file = given.partition("=")
            with TemporaryDirectory() as scratch:
                root = copy_of(Path(file).resolve().parents[2], Path(scratch))
                path = root / ".github/workflows" / Path(file).name
                old_text = path.read_text("utf-8-sig")
                running.cli("adopt", path, "--action", "owner/control-plane@v1", cwd=root)
                comparison = same_jobs.Comparison(evaluator, library, root, path.name, old_text, scratch)
                counts = compare(comparison, events(comparison.old, root, repository))
            print(f"{repository} {path.name}: " + ", ".join(f"{number} {what}" for what, number in counts.items()))
            has_failed |= not counts["events"] or any(counts[fault] for fault in FAULTS)
    return int(has_failed)


def copy_of(clone: Path, scratch: Path) -> Path:
    root = scratch / "checkout"
    Git(scratch).run("clone", "--shared", "--no-checkout", str(clone), str(root))
    Git(root).run("read-tree", "HEAD")
    subprocess.run(["git", "checkout-index", "--all"], cwd=root, capture_output=True)  # A clone may lack large files.
    return root


def events(workflow: dict[str, Any], root: Path, repository: str) -> Iterator[Any]:
    """Yield each commit as every event of the workflow: as a push also to a new branch, and as a tag."""
    default_branch = Git(root).default_branch()
    for commit in commit_facts(root, f"HEAD~{COMMITS}..HEAD", Discovery()):
        files = dict.fromkeys(commit["changed_paths"], "modified")
        files |= dict.fromkeys(commit["added_paths"], "added") | dict.fromkeys(commit["deleted_paths"], "deleted")
        for name, filters in workflow["on"].items():
            plain_names = [branch for branch in filters.get("branches", ()) if re.fullmatch(r"[\w./-]+", branch)]
            branch = plain_names[0] if plain_names else default_branch
            shared = {"name": name, "files": files, "branch": branch, "repository": repository}
            yield same_jobs.Event(**shared, label=f"{name} of {commit['id']}")
            if name == "push":
                yield same_jobs.Event(**shared, tag="v1.0.0", label=f"tag of {commit['id']}")
                yield same_jobs.Event(**shared, is_new_branch=True, label=f"new branch at {commit['id']}")


def compare(comparison: Any, all_events: Iterator[Any]) -> Counter[str]:
    """Count the events that start the workflow, and print each one that differs."""
    kinds = ("events", "with a rule that skips", *FAULTS)
    counts = Counter(dict.fromkeys(kinds, 0))
    for event in all_events:
        outcomes = comparison.outcomes(event)
        lost = {job for outcome in outcomes for job in outcome.before - outcome.after}
        gained = {job for outcome in outcomes for job in outcome.after - outcome.before}
        is_red = any(outcome.is_gate_red for outcome in outcomes)
        found = (outcomes, any(outcome.left_out for outcome in outcomes), lost, gained, is_red)
        counts.update(kind for kind, is_so in zip(kinds, found, strict=True) if is_so)
        if lost or gained or is_red:
            print(f"  {event.label}: lost {sorted(lost)}, gained {sorted(gained)}, red gate: {is_red}")
    return counts


if __name__ == "__main__":
    sys.exit(main())
