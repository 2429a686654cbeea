"""Expands a job group into the rows it could have."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from control_plane.engine.plan import Cell, Row
from control_plane.engine.rules import Drop, Job, Line
from control_plane.engine.run import Run
from control_plane.engine.scope import Scope
from control_plane.engine.values import RUN_ID, Pool, Value, as_list, expand, fill, fill_url, text
from control_plane.errors import InputError

MAX_ROWS = 256  # GitHub's limit for a matrix.
MAX_CANDIDATES = 20_000


@dataclass(eq=False)
class Candidate:
    """A row whose runner and run id are still open."""

    scope: Scope
    cells: dict[str, Cell | Pool]
    needs: set[str]
    producers: dict[str, str]  # URL key to the group that makes it; "" if the user supplied it.
    source: "Candidate | None"
    identity: str = field(init=False)
    _open: list[tuple[str, str | Pool]] = field(init=False)

    def __post_init__(self) -> None:
        self.identity = json.dumps(self.cells, default=str)
        self._open = [
            (key, cell)
            for key, cell in self.cells.items()
            if isinstance(cell, Pool) or (isinstance(cell, str) and RUN_ID in cell)
        ]

    def finish(self, run_id: str) -> Row:
        row: Row = self.cells.copy()  # type: ignore[assignment]
        for key, cell in self._open:
            row[key] = cell.draw(run_id + self.identity) if isinstance(cell, Pool) else cell.replace(RUN_ID, run_id)
        return row


@dataclass
class Expansion:
    rows: list[Candidate] = field(default_factory=list)
    drops: Counter[tuple[str, str]] = field(default_factory=Counter)  # By reason and rule.
    examples: dict[str, tuple[Drop, Scope]] = field(default_factory=dict)  # A dropped row for each rule.
    notes: list[str] = field(default_factory=list)


def row_name(job: Job, row: Mapping[str, Value]) -> str:
    """The few cells that tell a row from its neighbours."""
    cells = (row.get(key, "") for key in job.named_by or job.keys[:3])
    return " ".join(text(cell) for cell in cells if cell != "")


def too_many_rows(group: str, count: str) -> InputError:
    return InputError(
        f"{group} would have {count} rows, and GitHub allows {MAX_ROWS} in a matrix; select fewer targets or versions"
    )


class Expander:
    """Loops, outermost first: `per` or `rows_from`, then `each`, then `lines`."""

    def __init__(self, run: Run, group: str, sources: Sequence[Candidate], verified: set[Candidate]) -> None:
        self._run, self._group, self._job = run, group, run.rules.jobs[group]
        self._sources, self._verified = sources, verified
        self._artifacts = run.rules.artifacts()
        self._url_keys = dict.fromkeys(self._job.consumed(), "")
        self._picked = next((as_list(run.scope[n]) for n, spec in run.rules.inputs.items() if spec.job == group), [])
        self._result = Expansion()
        self._unmet: dict[str, list[str]] = {}

    def expand(self) -> Expansion:
        job = self._job
        for count, (base, values, source, line) in enumerate(self._combinations()):
            if count == MAX_CANDIDATES:
                raise too_many_rows(self._group, f"up to {MAX_CANDIDATES} or more")
            scope = Scope(values, job.per_row, base)
            if line is None or self._line_applies(line, scope):
                self._add(scope, source, line)
        for requirement, names in self._unmet.items():
            message = f"left out {'; '.join(dict.fromkeys(names))}: needs {requirement}"
            self._result.notes.append(message)
            self._run.trace.warn(f"{self._group}: {message}")
        return self._result

    def _bases(self) -> Iterator[tuple[Scope, dict[str, Value], Candidate | None]]:
        job, run = self._job, self._run
        if job.rows_from:
            for source in self._sources:
                known = {**source.scope.given, **{key: source.scope[key] for key in source.cells}}
                values = {key: value for key, value in known.items() if key not in job.per_row}
                values["verified"] = source in self._verified
                base = source.scope.parent
                assert base is not None
                for scope in _targets(base) if job.per == "target" else [base]:
                    yield scope, values, source
        elif job.per == "run":
            yield run.scope, {}, None
        else:
            for name, platform in run.active_platforms().items():
                if job.per != "stage":
                    yield from ((s, {}, None) for s in (platform.targets if job.per == "target" else [platform]))
                    continue
                for stage_name, stage in run.stages.items():
                    if not stage.platforms or name in stage.platforms:
                        for scope in platform.targets if stage.per_target and platform.targets else [platform]:
                            yield scope, {"stage": stage_name}, None

    def _combinations(self) -> Iterator[tuple[Scope, dict[str, Value], Candidate | None, Line | None]]:
        job = self._job
        for base, inherited, source in self._bases():
            outer = Scope(inherited, {}, base)
            for point in product(*(as_list(expand(axis, outer)) for axis in job.each.values())):
                values = inherited | dict(zip(job.each, point, strict=True))
                if not job.lines:
                    yield base, values, source, None
                for name, line in job.lines.items():
                    if self._picked and name not in self._picked:
                        continue
                    for scope in _targets(base) if line.per_target else [base]:
                        own = values | {"line": name}
                        view = Scope(own, {}, scope)
                        yield scope, own | {k: expand(v, view) for k, v in line.set.items()}, source, line

    def _line_applies(self, line: Line, scope: Scope) -> bool:
        if self._picked:
            scope.trace.applied.add(line.at)
            return True
        return scope.applies(line)

    def _add(self, scope: Scope, source: Candidate | None, line: Line | None) -> None:
        job = self._job
        if rule := scope.first(job.drop):
            reason = scope.reason(rule)
            self._result.drops[reason, rule.at] += 1
            self._result.examples.setdefault(rule.at, (rule, scope))
            if rule.note and (note := f"left out: {reason}") not in self._result.notes:
                self._result.notes.append(note)
            return
        for name, specifier in line.requires.items() if line else ():
            if not _satisfies(name, text(scope[name]), specifier):
                requirement = f"{name} {specifier}"
                self._unmet.setdefault(requirement, []).append(f"{scope['line']} on {text(scope[name])}")
                self._result.drops[f"its rows need {requirement}", line.at if line else ""] += 1
                return

        producers = {key: by for key, by in source.producers.items() if key in job.keys} if source else {}
        scope.update(self._url_keys)
        for key, name in (job.consumes | (line.consumes if line else {})).items():
            producer, artifact = self._artifacts[name]
            if supplied := fill(job.supplied.get(key, ""), scope):
                scope[key], producers[key] = fill_url(supplied, scope), ""
            else:
                scope[key], producers[key] = scope.evaluate(artifact.url)[0], producer
        needs = {*job.needs, job.rows_from, *producers.values(), job.verified_by if scope["verified"] else ""}
        cells = {key: _cell(scope[key]) for key in job.keys}
        self._result.rows.append(Candidate(scope, cells, needs - {""}, producers, source))


def _targets(scope: Scope) -> list[Scope]:
    return [scope] if "target" in scope else scope.targets


def _cell(value: Value) -> Cell | Pool:
    if isinstance(value, str):
        return str(value)
    return text(value) if isinstance(value, list) else value


def _satisfies(name: str, version: str, specifier: str) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.version import InvalidVersion, Version

    try:
        # A free-threaded Python is spelt 3.14t.
        return SpecifierSet(specifier).contains(Version(version.removesuffix("t")), prereleases=True)
    except (InvalidSpecifier, InvalidVersion) as error:
        raise InputError(f"cannot test {name} against {specifier!r}: {error}; correct that text") from None
