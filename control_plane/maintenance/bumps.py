"""What should be open for one submodule: a bump here, and a back-reference upstream."""

import fnmatch
import re
from dataclasses import dataclass

from control_plane.errors import ControlPlaneError, ServiceError, clip
from control_plane.maintenance.back_reference import (
    BackReference,
    Pin,
    find_pins,
    lines_naming,
    move_pins,
    pinned_commits,
)
from control_plane.maintenance.proposals import Proposal, State
from control_plane.maintenance.repository import PullRequest, Repository, Series
from control_plane.model.facts import RunFacts
from control_plane.planning.labels import bump_branch
from control_plane.planning.planner import Planner
from control_plane.report.coverage import target_table
from control_plane.report.document import to_markdown
from control_plane.report.overview import group_table, opening

BODY_BYTES = 60_000
PinnedFiles = dict[str, tuple[str, list[Pin]]]  # Each file's text and pins, by its path.


@dataclass
class Submodule:
    path: str
    planner: Planner
    home: Repository
    upstream: Repository
    server_url: str
    date: str

    def bump(self) -> tuple[Repository, State]:
        spec, home = self.planner.program.bump[self.path], self.home
        base = home.default_branch()
        tip = home.tip(base)
        pin, latest = home.gitlink(self.path, tip), self.upstream.tip(spec.branch)
        state = State(
            home.name, None, spec.labels, why_stale=f"Closing: `{base}` now pins {pin[:7]}, so this bump is stale."
        )
        relation = self.upstream.relation(pin, latest)
        if relation in ("identical", "behind"):
            state.notes.append(f"the pin {pin[:7]} is {'current' if relation == 'identical' else 'ahead of upstream'}")
        else:
            branch, title = bump_branch(self.path, latest), f"Bump {self.path} from {pin[:7]} to {latest[:7]}"
            gitlink = {"path": self.path, "mode": "160000", "type": "commit", "sha": latest}
            body = self._body(pin, latest, branch, base, diverged=relation == "diverged")
            state.wanted = Proposal(branch, title, body, base, tip, [gitlink])

        def is_stale(pull: PullRequest, start: str) -> bool:
            if named := re.fullmatch(r"Bump \S+ from ([0-9a-f]{7}) to [0-9a-f]{7}", pull.title):
                return named[1] != pin[:7]
            return bool(start) and home.gitlink(self.path, start) != pin

        def is_untouched(branch: str, _start: str, end: str, paths: list[str]) -> bool:
            return paths == [self.path] and branch == bump_branch(self.path, home.gitlink(self.path, end))

        return home, home.observe(state, Series(bump_branch(self.path, ""), base, tip, is_stale, is_untouched))

    def _body(self, pin: str, latest: str, branch: str, base: str, *, diverged: bool) -> str:
        facts = RunFacts("pull_request").changing(
            changed_paths=[self.path],
            changed_submodules=[self.path],
            repository=self.home.name,
            head_ref=branch,
            base_ref=base,
            date=self.date,
        )
        evaluation = self.planner.evaluate(facts)
        link = f"{self.server_url}/{self.upstream.name}/compare/{pin}...{latest}"
        caution = "\n\nThe present pin is not on that branch: check that none of its commits is lost." * diverged
        plan = to_markdown([opening(evaluation), target_table(evaluation), group_table(evaluation)], BODY_BYTES)
        purpose = f"Bumps `{self.path}` to the tip of its upstream branch: [{pin[:7]}...{latest[:7]}]({link})."
        return f"{purpose}{caution}\n\n{plan}"

    def back_reference(self, spec: BackReference) -> tuple[Repository, State]:
        home, upstream = self.home, self.upstream
        base = self.planner.program.bump[self.path].branch
        newest = home.tip(home.default_branch())
        commit, tip = home.last_change(self.path, newest), upstream.tip(base)
        files = self._pinned_files(spec, tip)
        behind = self._behind(files, commit)
        state = State(
            upstream.name, None, why_stale=f"Closing: a later commit of {home.name} takes the place of this one."
        )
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
            state.wanted = Proposal(prefix + commit[:7], f"Update {home.name} to {commit[:7]}", body, base, tip, tree)
        current = state.wanted.branch if state.wanted else ""

        def is_untouched(_branch: str, start: str, end: str, paths: list[str]) -> bool:
            return bool(paths) and files.keys() >= {*paths} and self._only_pins_differ(spec, paths, start, end)

        series = Series(prefix, base, tip, lambda pull, _: pull.head.ref != current, is_untouched)
        return upstream, upstream.observe(state, series)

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

    def _only_pins_differ(self, spec: BackReference, paths: list[str], start: str, end: str) -> bool:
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
        try:
            return not pinned or self.home.relation(commit, pinned) in ("behind", "diverged")
        except ServiceError as error:
            if error.status != 404:
                raise
            where = f"{self.upstream.name} pins {clip(pinned, 60)}, which {self.home.name} does not have"
            raise ControlPlaneError(f"{where}; correct that pin by hand") from None

    def _baseline(self, spec: BackReference, commit: str) -> tuple[str | None, str]:
        """The id of a successful run of the commit; empty if none will come, None if one still may."""
        runs = self.home.push_runs(spec.workflow, commit)
        if good := [run.id for run in runs if (run.status, run.conclusion) == ("completed", "success")]:
            return str(max(good)), f"Its baseline is run {max(good)}."
        if not runs or any(run.status != "completed" for run in runs):
            return None, f"the back-reference waits for {spec.workflow} to finish on {commit[:7]}"
        return "", "No run of that commit succeeded, so the baseline run id is emptied."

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
        absent = [key for kind, key in spec if kind.endswith("_key") and key and kind not in kinds]
        if absent or not kinds:
            what = " or ".join(absent) or f"pin of {self.home.name}"
            where = f"{', '.join(spec.files)} of {self.upstream.name}"
            raise ControlPlaneError(f"found no {what} in {where}; add it there, or correct the pack's back_reference")
        return files
