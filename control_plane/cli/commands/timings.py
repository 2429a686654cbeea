"""Learns how long jobs take from a repository's recent runs, and writes that to timings.toml in the pack."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import groupby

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
from control_plane.model.facts import REPOSITORY
from control_plane.model.program import Program

MAX_RUNS = 1000  # GitHub lists no more for a filtered search.
MAX_UNSEEN = 5  # For each group.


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
    repository, timings, file = _repository(args, rules), Timings(_renames(args.rename)), TimingsFile(rules)
    if not 1 <= args.runs <= MAX_RUNS:
        raise InputError(f"--runs must be from 1 to {MAX_RUNS}, not {args.runs}")
    if not args.dry_run:
        file.check_writable()
    past = PastRuns(repository, rules, args.environment)
    runs = [(name, found) for name in past.workflows(args.workflows) for found in past.newest(name, args.runs)]
    _read(runs, past, DryRun(rules, args.environment), timings)

    for line in _notes(timings, file):
        print(log_line(line), file=sys.stderr)
    if not (learned := timings.minutes()):
        fix = "Try more --runs, another --workflow, or --rename."
        raise ControlPlaneError(f"No duration was learned from {_runs(len(runs))}, so nothing was written. {fix}")
    if args.dry_run:
        print(file.text(learned), end="")
        return 0
    file.write(file.text(learned))
    count = sum(not file.set_by_hand_in(group, key) for group, key in learned)
    print(log_line(f"Read {_runs(len(runs))} of {repository}. Durations written to {file.path}: {count}."))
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
                progress_made = f"{done} of {_runs(len(runs))} had been read; fewer --runs need fewer requests"
                raise ServiceError(f"{error}. Nothing was written. {progress_made}.") from None
            except ServiceError as error:
                if error.status not in (404, 410, 422):
                    raise
                timings.left_out["the run or its commit has been deleted"] += 1


def _notes(timings: Timings, file: TimingsFile) -> Iterator[str]:
    for reason, count in timings.left_out.most_common():
        yield f"Left out of {_runs(count)}: {reason}"
    if timings.unmatched:
        yield "These jobs match none in the plan. If one was renamed, give --rename OLD=NEW."
    for name, samples in sorted(timings.unmatched.items(), key=lambda item: (-sum(item[1]), item[0])):
        yield f"  {clip(name, 300)}: {sum(samples):.1f} minutes in {_runs(len(samples))}"
    for group, jobs in groupby(timings.unseen(), key=lambda job: job[0]):
        names = [name or group for _, name in jobs]
        more = f" and {len(names) - MAX_UNSEEN} more" if len(names) > MAX_UNSEEN else ""
        yield f"No successful job was found for {group}: {', '.join(names[:MAX_UNSEEN])}{more}"
    for (group, name), minutes in sorted(timings.minutes().items()):
        where = file.set_by_hand_in(group, name)
        if where:
            yield f"{where} sets {group} {name or '*'!r}, and that stays. Remove it there to use {minutes:g} minutes."
    for old in timings.unused_renames:
        yield f"warning: no job's name has {old!r} in it, so that --rename did nothing"


def _runs(count: int) -> str:
    return f"{count} run{'s' * (count != 1)}"
