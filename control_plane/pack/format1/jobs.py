"""Lowers a format-1 job group. Its five ways to make rows become axes, and its ways to remove them become drops."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from control_plane.model import program as compiled
from control_plane.model.catalog import STAGES, TARGETS
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Edits, Entry, Lookup, Ref, Rule, Table, Test
from control_plane.model.given import input_slot
from control_plane.model.program import Axis, Drop, Finding, State, Switch, Use
from control_plane.pack.format1.facts import NOTHING, Find, Lowering, PackFacts, flag, only_if
from control_plane.pack.format1.schema import Rules, names_in, texts_of
from control_plane.pack.symbols import Circular

_STATES: dict[str, State] = {
    "require": "required",
    "run": "on",
    "on-demand": "on-demand",
    "off": "off",
    "forbid": "forbidden",
    "prebuilt": "prebuilt",
}


class JobLowering:
    """One group. A name in its rows is, in this order: a URL that it consumes, a line's `set`, a loop's item,
    a `per_row` table, something of the source row, or a fact of the pack."""

    def __init__(self, rules: Rules, facts: PackFacts, group: str, earlier: Mapping[str, "JobLowering"]) -> None:
        self._rules, self._facts, self._symbols, self._group = rules, facts, facts.symbols, group
        job = self._job = rules.jobs[group]
        self._home, self._source = f"job:{group}", earlier.get(job.rows_from)
        above = self._source.level if self._source else RUN if job.per == "run" else PLATFORM
        has_targets = job.per == "target" or (job.per == "stage" and not self._source)
        self.level: str = TARGET if has_targets or any(line.per_target for line in job.lines.values()) else above

        loops = [*["stage"] * (job.per == "stage" and not self._source), *job.each, *["line"] * bool(job.lines)]
        passed_on = self._source.passed_on.items() if self._source else ()
        self._inherited = {name: slot for name, slot in passed_on if name not in job.per_row}
        self._inherited |= {"verified": self._give("verified")} if self._source else {}
        self._loops = {name: self._give(name) for name in loops}
        self._tables = {name: self._declare("table", name, partial(self._table, name)) for name in job.per_row}
        set_keys = {key: None for line in job.lines.values() for key in line.set}
        self._sets = {key: self._declare("set", key, partial(self._set, key)) for key in set_keys}
        self._urls = {key: self._declare("url", key, partial(self._url, key)) for key in job.consumed()}
        self._cells = {key: self._declare("cell", key, partial(self._cell, key)) for key in job.keys}
        self.passed_on: dict[str, str] = self._inherited | self._loops | self._sets | self._cells

    def job(self) -> compiled.Job:
        job, of_run = self._job, self._facts.at(RUN)
        return compiled.Job(
            at=f"jobs.{self._group}",
            level=self._home,
            help=job.help,
            needs=tuple(job.needs),
            switches=tuple(Switch(of_run.rule(choice), _STATES[choice.action]) for choice in job.decide),
            rows_from=job.rows_from,
            axes=tuple(self._axes()),
            stage=self._find("stage", self.level) if job.per == "stage" else "",
            drops=tuple(self._drops()),
            cells=self._cells,
            uses=tuple(self._use(key) for key in self._urls),
            consumed=self._rules.consumed(self._group),
            verified_by=job.verified_by,
            verified=self._inherited.get("verified", ""),
            named_by=tuple(job.named_by),
            runner_key=job.runner_key,
            featured=job.featured,
        )

    def findings(self) -> Iterator[Finding]:
        job, at = self._job, f"jobs.{self._group}"
        if self._lacks_last_entry():
            message = f"No entry turns {self._group} off when none applies, so it runs then too."
            yield Finding(f"{at}.decide", f'{message} Add {{ action = "off" }} as the last entry.', "warning")
        for index, (name, axis) in enumerate(job.each.items()):
            used = {self._find_early(fact, self.level) for item in texts_of(axis) for fact in names_in(item)}
            later = {self._loops[other] for other in [*list(job.each)[index:], "line"] if other in self._loops}
            if self._symbols.reads(used) & later:
                yield Finding(
                    f"{at}.each.{name}", "It depends on a loop that comes after it, so it is empty. Reorder them."
                )

    def _lacks_last_entry(self) -> bool:
        """Whether `decide` reads as "only when", although a group also runs when no entry applies."""
        decide = self._job.decide
        actions = {choice.action if choice.clauses() else "" for choice in decide}
        # `require` also pulls producers in, so it has a use in a group that otherwise follows them.
        followed = self._job.rows_from if "run" in actions else self._rules.graph()[self._group]
        if "" in actions or ("require" in actions and followed):
            return False
        # "Run for this path, and else off for that one" is an exception to the second entry, and runs in doubt.
        tested = [(choice.action, {name for clause in choice.clauses() for name in clause}) for choice in decide]
        turns_off = {name for action, names in tested if action in ("off", "on-demand") for name in names}
        return any(action in ("run", "require") and not names & turns_off for action, names in tested)

    # Names

    def _give(self, name: str) -> str:
        return self._symbols.give(f"{self._home}:loop:{name}", name, self._home)

    def _declare(self, sort: str, name: str, table: Callable[[], Table]) -> str:
        slot, at = f"{self._home}:{sort}:{name}", f"jobs.{self._group}.per_row.{name}"
        return self._symbols.declare(slot, lambda: self._symbols.define(slot, name, self._home, table(), at))

    def _find(self, name: str, level: str) -> str:
        return self._unless_circular(self._urls[name]) if name in self._urls else self._find_before_urls(name, level)

    def _find_before_urls(self, name: str, level: str) -> str:
        return self._sets.get(name) or self._find_without_sets(name, level)

    def _find_without_sets(self, name: str, level: str) -> str:
        own = self._loops.get(name) or self._tables.get(name) or self._inherited.get(name)
        return own or self._of_pack(name, level)

    def _find_early(self, name: str, level: str, *, sees_loops: bool = False) -> str:
        """For `each` and `set`, a row's own fact counts only where nothing outside the row has its name."""
        outside = (sees_loops and self._loops.get(name)) or self._inherited.get(name) or self._of_pack(name, level)
        return outside if outside != NOTHING else self._unless_circular(self._find_before_urls(name, level))

    def _of_pack(self, name: str, level: str) -> str:
        """A target's fact that hides one of the platform gives way to it again in a row with no target."""
        slot, above = self._facts.find(name, level), self._facts.find(name, PLATFORM)
        if level != TARGET or above in (slot, NOTHING):
            return slot
        either = (Entry(Ref(slot), only_if(Test(TARGET, True))), Entry(Ref(above)))
        return self._symbols.define(f"{self._home}:either:{name}", name, self._home, either)

    def _unless_circular(self, slot: str) -> str:
        try:
            self._symbols[slot]
        except Circular:
            return NOTHING
        return slot

    def _lowering(self, find: Find) -> Lowering:
        return Lowering(self._symbols, find, self.level)

    def _is_line(self, *names: str) -> Test:
        return Test(self._loops["line"], names)

    # Facts

    def _table(self, name: str) -> Table:
        return self._lowering(self._find).table(self._job.per_row[name])

    def _cell(self, key: str) -> Table:
        return (Entry(Ref(self._find(key, self.level))),)

    def _set(self, key: str) -> Table:
        lowering = self._lowering(partial(self._find_early, sees_loops=True))
        lines = ((name, line) for name, line in self._job.lines.items() if key in line.set)
        entries = [Entry(lowering.value(line.set[key]), only_if(self._is_line(name))) for name, line in lines]
        return *entries, Entry(Ref(self._unless_circular(self._find_without_sets(key, self.level))))

    def _use(self, key: str) -> Use:
        job, lowering, slot = self._job, self._lowering(self._find_before_urls), f"{self._home}:url:{key}"
        lines = [name for name, line in job.lines.items() if key in line.consumes]
        applies = (Entry(True),) if key in job.consumes else flag(only_if(self._is_line(*lines)))
        source = job.supplied.get(key, "")
        inputs = [self._rules.inputs[name] for name in names_in(source) if name in self._rules.inputs]
        filled = tuple((f"{{{name}}}", Ref(lowering.slot(name))) for spec in inputs for name in spec.placeholders)
        supplied = Entry(lowering.value(source), edits=Edits(replace=filled) if filled else None)
        return Use(
            key,
            job.consumed()[key],
            self._symbols.define(f"{slot}:applies", key, self._home, applies),
            self._symbols.define(f"{slot}:supplied", key, self._home, (supplied,)),
        )

    def _url(self, key: str) -> Table:
        use = self._use(key)
        return (
            Entry("", only_if(Test(use.applies, False))),
            Entry(Ref(use.supplied), only_if(Test(use.supplied, True))),
            *self._lowering(self._find).table(self._rules.artifacts()[use.artifact][1].url),
        )

    # Rows

    def _axes(self) -> Iterator[Axis]:
        job, targets = self._job, Ref(TARGETS)
        if not self._source and job.per != "run":
            yield Axis(PLATFORM, (Entry(tuple(self._rules.platforms)),))
        if job.per == "target":
            yield Axis(TARGET, (Entry(targets),))
        elif job.per == "stage" and not self._source:
            stage, look_up = self._loops["stage"], self._symbols.look_up
            yield Axis(stage, (Entry(Ref(look_up("stages of the platform", STAGES, PLATFORM, Lookup(STAGES)))),))
            per_target = look_up(f"{stage}.per_target", "per_target", self._home, Lookup(STAGES, stage, "per_target"))
            yield Axis(TARGET, (Entry(targets, only_if(Test(per_target, True))), Entry(())), optional=True)
        for name, items in job.each.items():
            yield Axis(self._loops[name], (Entry(self._lowering(self._find_early).value(items)),))
        if job.lines:
            yield Axis(self._loops["line"], (Entry(tuple(job.lines)),))
        if for_each := [name for name, line in job.lines.items() if line.per_target]:
            yield Axis(TARGET, (Entry(targets, only_if(self._is_line(*for_each))), Entry(("",))))

    def _drops(self) -> Iterator[Drop]:
        job, lowering = self._job, self._lowering(self._find_before_urls)
        picked = next(
            (input_slot(name) for name, spec in self._rules.inputs.items() if spec.job == self._group), NOTHING
        )
        if job.lines and picked != NOTHING:
            yield Drop(Rule("", "", ((Test(picked, True),),), ((Test(picked, Ref(self._loops["line"])),),)), "never")
        for name, line in job.lines.items():
            # A line that the input names applies whatever its condition says.
            named = [Entry(True, Rule(line.at, when=((Test(picked, name),),)))] * (picked != NOTHING)
            table = (*named, *flag(lowering.rule(line)))
            applies = self._symbols.define(f"{self._home}:line:{name}", name, self._home, table)
            yield Drop(only_if(self._is_line(name), Test(applies, False)), "never")
        yield from (Drop(lowering.rule(rule), "note" if rule.note else "if empty") for rule in job.drop)
        for name, line in job.lines.items():
            for fact, constraint in line.requires.items():
                why, met = (
                    lowering.text(f"{{line}} on {{{fact}}} needs {fact} {constraint}"),
                    Test(lowering.slot(fact), constraint, True),
                )
                yield Drop(Rule(line.at, why, ((self._is_line(name),),), ((met,),)), "warning", f"{fact} {constraint}")
