"""Learns how long jobs take from a repository's recent runs, and writes that to timings.toml in the pack."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from rich.console import Console
from rich.progress import Progress

from control_plane.cli import options
from control_plane.cli.dry_run import DryRun
from control_plane.clients.github import RateLimited
from control_plane.clients.github_models import Run
from control_plane.common.escaping import log_line
from control_plane.errors import ControlPlaneError, InputError, ServiceError, clip
from control_plane.gather.fixtures.read import to_fixture
from control_plane.gather.history.past_runs import PastRuns, UnknownFacts
from control_plane.maintenance.timings.collect import Timings
from control_plane.maintenance.timings.file import TimingsFile
from control_plane.maintenance.timings.notes import timing_notes
from control_plane.model.facts import REPOSITORY
from control_plane.model.program import Program
from control_plane.report.document.words import count

MAX_RUNS = 1000  # GitHub lists no more for a filtered search.


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--repo", metavar="OWNER/NAME", help="the repository to read (default: the pack's)")
    parser.add_argument(
        "--workflow",
        action="append",
        default=[],
        dest="workflows",  # These are looked up in the repository, and need not be in the pack.
        metavar="FILENAME",
        help="the workflow whose runs to read; repeatable (default: the pack's)",
    )
    parser.add_argument("--runs", type=int, default=20, metavar="N", help="how many of each workflow (default: 20)")
    parser.add_argument(
        "--rename", action="append", default=[], metavar="OLD=NEW", help="replace this text in job names; repeatable"
    )
    parser.add_argument("--dry-run", action="store_true", help="print the file, and write nothing")


def run(args: Namespace) -> int:
    rules = options.rules(args)
    repository = _repository(args, rules)
    timings = Timings(_renames(args.rename))
    file = TimingsFile(rules)
    if not 1 <= args.runs <= MAX_RUNS:
        raise InputError(f"--runs must be from 1 to {MAX_RUNS}, not {args.runs}")
    if not args.dry_run:
        file.check_writable()

    past = PastRuns(repository, rules, args.environment)
    runs = []
    for workflow in past.workflows(args.workflows):
        runs += [(workflow, found) for found in past.newest(workflow, args.runs)]
    _read(runs, past, DryRun(rules, args.environment), timings)
    for note in timing_notes(timings, file):
        print(log_line(note), file=sys.stderr)

    learned = timings.minutes()
    runs_read = count(len(runs), "run")
    if not learned:
        fix = "Try more --runs, another --workflow, or --rename."
        raise ControlPlaneError(f"No duration was learned from {runs_read}, so nothing was written. {fix}")
    if args.dry_run:
        print(file.text(learned), end="")
        return 0
    file.write(file.text(learned))
    written = [key for key in learned if not file.set_by_hand_in(key)]
    print(log_line(f"Read {runs_read} of {repository}. Durations written to {file.path}: {len(written)}."))
    return 0


def _repository(args: Namespace, rules: Program) -> str:
    if args.repo is None and rules.repository == Program.repository:
        raise InputError("The pack names no repository. Give one with --repo OWNER/NAME.")
    repository: str = rules.repository if args.repo is None else args.repo
    if not re.fullmatch(REPOSITORY, repository, re.ASCII):
        raise InputError(f"--repo {clip(repository, 80)!r}: give OWNER/NAME")
    return repository


def _renames(given: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for option in given:
        old, equals, new = option.rpartition("=")
        if not (old and equals) or old in renames:
            raise InputError(f"--rename {clip(option, 80)!r}: write OLD=NEW, and give each OLD once")
        renames[old] = new
    return renames


def _read(runs: Sequence[tuple[str, Run]], past: PastRuns, dry_run: DryRun, timings: Timings) -> None:
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        for done, (workflow, found) in enumerate(progress.track(runs, description="Reading runs")):
            try:
                fixture = to_fixture(f"run {found.id}", past.facts(found, workflow), dry_run.rules, {})
                timings.add(dry_run.evaluate(fixture), past.jobs(found))
            except (UnknownFacts, InputError) as error:
                timings.left_out[str(error)] += 1
            except RateLimited as error:
                progress_made = f"{done} of {count(len(runs), 'run')} had been read; fewer --runs need fewer requests"
                raise ServiceError(f"{error}. Nothing was written. {progress_made}.") from None
            except ServiceError as error:
                if error.status not in (404, 410, 422):
                    raise
                timings.left_out["the run or its commit has been deleted"] += 1
