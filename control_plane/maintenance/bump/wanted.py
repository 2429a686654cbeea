"""What should be open for one submodule: a bump here, and a back-reference upstream."""

import datetime
import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from control_plane.errors import ControlPlaneError, InputError, ServiceError, clip
from control_plane.maintenance.bump.back_reference import (
    Pin,
    find_pins,
    lines_naming,
    move_pins,
    pinned_commits,
)
from control_plane.maintenance.bump.body import BumpSummary
from control_plane.maintenance.bump.plans import BumpPlanner
from control_plane.maintenance.bump.proposals import Branch, Description, Proposal, State
from control_plane.maintenance.bump.repository import Comparison, PullRequest, Relation, Repository, Series
from control_plane.model.bumps import BackReference, bump_branch
from control_plane.model.facts import Facts

# A run may be deleted, never start, or stay queued for good. After this long, a back-reference goes on without it.
MAX_WAIT_FOR_RUN = datetime.timedelta(days=2)
PinnedFiles = dict[str, tuple[str, list[Pin]]]  # Each file's text and pins, by its path.


@dataclass(frozen=True, kw_only=True)
class Submodule:
    path: str
    planner: BumpPlanner
    home: Repository
    upstream: Repository
    server_url: str
    date: str

    def bump(self) -> tuple[Repository, State]:
        """Read what is open for this submodule in the home repository, and work out what should be."""
        spec = self.planner.program.bump[self.path]
        base = self.home.default_branch()
        tip = self.home.tip(base)
        pin = self.home.gitlink(self.path, tip)
        if not pin:
            raise ServiceError(f"{self.path} is not a submodule of {self.home.name}; correct the pack")
        latest = self.upstream.tip(spec.branch)
        comparison = self.upstream.compare(pin, latest)
        state = State(self.home.name, None, spec.labels)
        if comparison.relation == Relation.IDENTICAL:
            state.notes.append(f"the pin {pin[:7]} is current")
        elif comparison.relation == Relation.BEHIND:
            state.notes.append(f"the pin {pin[:7]} is ahead of upstream")
        else:
            state.wanted = Proposal(
                branch=bump_branch(self.path, latest),
                title=f"Bump {self.path} from {pin[:7]} to {latest[:7]}",
                describe=cache(partial(self._describe, base, tip, pin, latest, comparison)),
                base=base,
                parent=tip,
                tree=[{"path": self.path, "mode": "160000", "type": "commit", "sha": latest}],
            )
        why_stale = partial(self._why_stale, base, pin, latest)
        series = Series(bump_branch(self.path, ""), base, tip, why_stale, self._moves_only_the_pin)
        return self.home, self.home.observe(state, series)

    def _why_stale(self, base: str, pin: str, latest: str, pull: PullRequest, branch: Branch) -> str:
        """Say why a bump's pull request should be closed, or return empty text."""
        titled = re.fullmatch(r"Bump .+ from ([0-9a-f]{7}) to [0-9a-f]{7}", pull.title)
        if titled:
            pin_has_moved = titled[1] != pin[:7]
        else:
            pin_has_moved = bool(branch.start) and self.home.gitlink(self.path, branch.start) != pin
        if pin_has_moved:
            return f"Closing: `{base}` now pins {pin[:7]}, so this bump is stale."
        if not branch.own:
            return ""
        # To merge it would pin a commit that upstream no longer keeps.
        proposed = self.home.gitlink(self.path, branch.tip)
        if self.upstream.relation(proposed, latest) not in (Relation.IDENTICAL, Relation.AHEAD):
            return f"Closing: {proposed[:7]} is no longer on upstream's branch."
        return ""

    def _moves_only_the_pin(self, branch: str, _start: str, end: str, paths: Sequence[str]) -> bool:
        return list(paths) == [self.path] and branch == bump_branch(self.path, self.home.gitlink(self.path, end))

    def _describe(self, base: str, tip: str, pin: str, latest: str, comparison: Comparison) -> Description:
        facts = Facts(event="pull_request").changing(
            changed_paths=[self.path],
            changed_submodules=[self.path],
            labels=list(self.planner.program.bump[self.path].labels),
            repository=self.home.name,
            head_ref=bump_branch(self.path, latest),
            base_ref=base,
            date=self.date,
        )
        try:
            runs, why_unplanned = self.planner.runs(self.home, tip, facts), ""
        except InputError as error:  # Asking again would not help, and the bump is worth having without its figures.
            runs, why_unplanned = [], str(error)
        if self.upstream.is_private and not self.home.is_private:
            comparison = replace(comparison, commits=())  # Anyone can read the body, and the log with the preview.
        summary = BumpSummary(
            path=self.path,
            upstream_url=f"{self.server_url}/{self.upstream.name}",
            pin=pin,
            latest=latest,
            comparison=comparison,
            runs=runs,
            why_unplanned=why_unplanned,
        )
        return summary.describe()

    def back_reference(self, spec: BackReference) -> tuple[Repository, State]:
        """Read what is open upstream to point back at the home repository, and work out what should be."""
        home, upstream = self.home, self.upstream
        base = self.planner.program.bump[self.path].branch
        newest = home.tip(home.default_branch())
        commit, tip = home.last_change(self.path, newest), upstream.tip(base)
        files = self._pinned_files(spec, tip)
        behind = self._behind(files, commit)
        state = State(upstream.name, None)
        prefix = bump_branch(home.name.partition("/")[2].lower(), "")
        if not behind:
            state.notes.append(f"{upstream.name} already points at {commit[:7]} or later")
        else:
            moves_key = any(p.kind == "commit_key" and p.value in behind for _, pins in files.values() for p in pins)
            names_run = bool(spec.run_id_key) and moves_key
            if names_run and (built := home.first_built(spec.workflow, commit, newest)) != commit:
                commit, behind = built, self._behind(files, built)
            run_id, remark = self._baseline(spec, commit) if names_run else ("", "")
            if run_id is None:
                state.notes.append(remark)
                return upstream, state
            tree = self._edits(spec, files, behind, commit, run_id if moves_key else None)
            state.notes += self._left_behind(files, tree, behind)
            link = f"[{commit[:7]}]({self.server_url}/{home.name}/commit/{commit})"
            body = f"Points CI at {link} of {home.name}, which has the bump of `{self.path}`. {remark}".strip()
            state.wanted = Proposal(
                branch=prefix + commit[:7],
                title=f"Update {home.name} to {commit[:7]}",
                describe=partial(Description, body=body),
                base=base,
                parent=tip,
                tree=tree,
            )

        def why_stale(pull: PullRequest, _branch: Branch) -> str:
            if state.wanted and pull.head.ref == state.wanted.branch:
                return ""
            return f"Closing: a later commit of {home.name} takes the place of this one."

        def is_untouched(_branch: str, start: str, end: str, paths: Sequence[str]) -> bool:
            return bool(paths) and files.keys() >= {*paths} and self._only_pins_differ(spec, paths, start, end)

        return upstream, upstream.observe(state, Series(prefix, base, tip, why_stale, is_untouched))

    def _edits(
        self, spec: BackReference, files: PinnedFiles, behind: set[str], commit: str, run_id: str | None
    ) -> list[dict[str, str]]:
        """The entries of a git tree in which the pins have moved. With no `run_id`, that one stays."""
        tree = []
        for path, (text, pins) in files.items():
            values = {pin: commit for pin in pins if pin.kind != "run_id_key" and pin.value in behind}
            values |= {pin: run_id for pin in pins if pin.kind == "run_id_key" and run_id is not None}
            if values:
                moved = move_pins(text, values, self.date)
                self._commits(spec, f"the edited {path}", moved)  # It must still parse.
                tree.append({"path": path, "mode": "100644", "type": "blob", "content": moved})
        return tree

    def _left_behind(self, files: PinnedFiles, tree: list[dict[str, str]], behind: set[str]) -> list[str]:
        texts = {path: text for path, (text, _) in files.items()} | {entry["path"]: entry["content"] for entry in tree}
        advice = "in a comment or in a file that is not valid YAML; move it by hand if it matters"
        return [
            f"line {line} of {path} in {self.upstream.name} still names the old commit, {advice}"
            for path, text in texts.items()
            for line in lines_naming(text, behind)
        ]

    def _only_pins_differ(self, spec: BackReference, paths: Sequence[str], start: str, end: str) -> bool:
        def without_pins(path: str, text: str) -> str:
            return move_pins(text, dict.fromkeys(find_pins(text, path, commits, spec), ""), "0000-00-00")

        try:
            versions = {path: [self.upstream.text(path, commit) for commit in (start, end)] for path in paths}
            commits = {c for path, texts in versions.items() for text in texts for c in self._commits(spec, path, text)}
            return all(without_pins(path, old) == without_pins(path, new) for path, (old, new) in versions.items())
        except ControlPlaneError as error:
            if isinstance(error, ServiceError) and error.status != 404:
                raise
            return False  # Someone added, deleted or broke a file.

    def _commits(self, spec: BackReference, path: str, text: str) -> set[str]:
        return pinned_commits(text, f"{path} in {self.upstream.name}", self.home.names, spec)

    def _behind(self, files: PinnedFiles, commit: str) -> set[str]:
        """The pinned commits to move. One that someone has already moved past `commit` is not moved back."""
        pinned = {pin.value for _, pins in files.values() for pin in pins if pin.kind != "run_id_key"}
        return {value for value in sorted(pinned) if self._is_behind(value, commit)}

    def _is_behind(self, pinned: str, commit: str) -> bool:
        if not pinned:
            return True
        relation = self.home.relation(commit, pinned)
        if relation == Relation.UNRELATED:
            where = f"{self.upstream.name} pins {clip(pinned, 60)}, which {self.home.name} does not have"
            raise ControlPlaneError(f"{where}; correct that pin by hand")
        return relation in (Relation.BEHIND, Relation.DIVERGED)

    def _baseline(self, spec: BackReference, commit: str) -> tuple[str | None, str]:
        """Return the id of a successful run of the commit, with a remark. It is None if one may still come."""
        runs = self.home.push_runs(spec.workflow, commit)
        passed = [run.id for run in runs if (run.status, run.conclusion) == ("completed", "success")]
        if passed:
            return str(max(passed)), f"Its baseline is run {max(passed)}."
        if runs:
            awaited_since = [run.created_at for run in runs if run.status != "completed"]
        else:
            awaited_since = [self.home.date_of(commit)]
        now = datetime.datetime.now(datetime.UTC)
        if any(now - since < MAX_WAIT_FOR_RUN for since in awaited_since):
            return None, f"the back-reference waits for {spec.workflow} to finish on {commit[:7]}"
        return "", "GitHub has no successful run of that commit, so the baseline run id is emptied."

    def _pinned_files(self, spec: BackReference, tip: str) -> PinnedFiles:
        files: PinnedFiles = {}
        readable, commits = {}, set[str]()
        for pattern in spec.files:
            folder, _, name = pattern.rpartition("/")
            for found in fnmatch.filter(self.upstream.folder(folder, tip), name):
                text = self.upstream.text(path := f"{folder}/{found}".lstrip("/"), tip)
                # A broken workflow that has nothing to do with this repository must not stop the others.
                try:
                    commits |= self._commits(spec, path, text)
                    readable[path] = text
                except ControlPlaneError:
                    if found == name or any(home in text.lower() for home in self.home.names):
                        raise
                    files[path] = text, []
        files |= {path: (text, find_pins(text, path, commits, spec)) for path, text in readable.items()}
        kinds = {pin.kind for _, pins in files.values() for pin in pins}
        absent = [key for kind, key in spec.keys.items() if kind not in kinds]
        if absent or not kinds:
            what = " or ".join(absent) or f"pin of {self.home.name}"
            where = f"{', '.join(spec.files)} of {self.upstream.name}"
            raise ControlPlaneError(f"found no {what} in {where}; add it there, or correct the pack's back_reference")
        return files
